// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The memory of rings, which is the kernel's. */

#include <sys/mman.h>

#include "ring.h"

void *ring_memory_get(struct ibv_context *context, const struct metaroce_ring_info *info)
{
	void *memory = mmap(NULL, info->mmap_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    context->cmd_fd, (off_t)info->mmap_offset);

	return memory == MAP_FAILED ? NULL : memory;
}

void ring_memory_put(void *memory, size_t size)
{
	munmap(memory, size);
}
