// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The guest's memory, which all functions share. There is no IOMMU. */
#include <inttypes.h>
#include <sys/mman.h>

#include "model.h"

#define MAX_REGIONS 8

static struct region {
	u64 address;
	u64 size;
	u8 *bytes;
} regions[MAX_REGIONS];
static int region_count;

void memory_forget(void)
{
	for (; region_count; region_count--)
		munmap(regions[region_count - 1].bytes, regions[region_count - 1].size);
}

void memory_add(u64 address, u64 size, int fd, u64 offset)
{
	u8 *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	if (bytes == MAP_FAILED)
		die("cannot map the guest's memory: %m");
	if (region_count == MAX_REGIONS)
		die("the guest's memory is in too many pieces");
	regions[region_count++] = (struct region){ address, size, bytes };
}

void *dma(const struct function *fn, u64 address, u64 len)
{
	demand(fn, config_is_master(fn), "DMA without bus mastering");
	demand(fn, address, "DMA at address 0");
	for (const struct region *r = regions; r < regions + region_count; r++)
		if (address >= r->address && len <= r->size &&
		    address - r->address <= r->size - len)
			return r->bytes + (address - r->address);
	violation(fn, "DMA of %" PRIu64 " bytes at %#" PRIx64 ", which is not memory",
		  len, address);
}
