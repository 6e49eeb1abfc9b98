// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The memory of rings. The NIC and the provider each release a ring in their own time, as they
 * would a shared mapping, so it has a reference count.
 */
#include "verbs.h"

#define CACHE_LINE 128

struct block {
	atomic_t holders;
	u8 ring[] __aligned(CACHE_LINE);
};

static struct block *block_of(void *ring)
{
	return container_of(ring, struct block, ring);
}

/* @ring has its number and size of entries. @info gets its address in place of an offset. */
int mru_ring_alloc(struct mrn_ring *ring, struct metaroce_ring_info *info)
{
	size_t size = mrn_ring_size(ring);
	struct block *block;

	if (posix_memalign((void **)&block, CACHE_LINE, sizeof(*block) + size))
		return ENOMEM;
	/* An entry is written before it is read, so its page costs nothing until then. */
	memset(block, 0, sizeof(*block) + sizeof(*ring->shared));
	atomic_set(&block->holders, 1);
	ring->shared = (struct metaroce_ring *)block->ring;
	*info = (struct metaroce_ring_info){
		(uintptr_t)ring->shared, size, ring->entries, ring->entry_size,
	};
	return 0;
}

void mru_ring_free(struct mrn_ring *ring)
{
	if (ring->shared)
		ring_memory_put(ring->shared, 0);
	ring->shared = NULL;
}

void *ring_memory_get(struct ibv_context *context, const struct metaroce_ring_info *info)
{
	void *ring = (void *)(uintptr_t)info->mmap_offset;

	atomic_inc(&block_of(ring)->holders);
	return ring;
}

void ring_memory_put(void *ring, size_t size)
{
	if (!atomic_add_return(-1, &block_of(ring)->holders))
		free(block_of(ring));
}
