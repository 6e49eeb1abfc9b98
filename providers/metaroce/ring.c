// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <errno.h>

#include "ring.h"

static int ring_map(struct ring *ring, struct ibv_context *context,
		    const struct metaroce_ring_info *info, uint32_t depth)
{
	if (!info->mmap_size)
		return 0;

	ring->shared = ring_memory_get(context, info);
	if (!ring->shared)
		return errno;

	ring->mmap_size = info->mmap_size;
	ring->mask = info->entries - 1;
	ring->entry_size = info->entry_size;
	ring->depth = depth;
	return 0;
}

static void ring_unmap(struct ring *ring)
{
	if (ring->shared)
		ring_memory_put(ring->shared, ring->mmap_size);
	ring->shared = NULL;
}

/* A failure leaves nothing to destroy. */
int ring_init(struct ring *ring, struct ibv_context *context,
	      const struct metaroce_ring_info *info, uint32_t depth)
{
	int err;

	ring->shared = NULL;
	err = ring_map(ring, context, info, depth);
	if (!err)
		pthread_spin_init(&ring->lock, PTHREAD_PROCESS_PRIVATE);
	return err;
}

/*
 * Follow a resize, under the lock. The kernel has already left the old ring,
 * so a failure leaves none, and later calls fail instead of going unheard.
 */
int ring_replace(struct ring *ring, struct ibv_context *context,
		 const struct metaroce_ring_info *info, uint32_t depth)
{
	ring_unmap(ring);
	return ring_map(ring, context, info, depth);
}

void ring_destroy(struct ring *ring)
{
	ring_unmap(ring);
	pthread_spin_destroy(&ring->lock);
}
