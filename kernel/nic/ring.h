/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The NIC's end of a ring. metaroce-abi.h has the contract.
 *
 * The process can rewrite all of @shared, so the geometry and our own index are
 * kept here. A kernel consumer's queues are rings too, but are not mapped.
 */
#ifndef MRN_RING_H
#define MRN_RING_H

#include "device.h"

struct mrn_ring {
	struct metaroce_ring *shared;
	void *mapping;		/* the host's, which also allocates @shared */
	u32 entries;
	u32 entry_size;
	u32 depth;		/* how many entries may be in use */
	u32 index;		/* of the next entry that we read, or write on a CQ */
	bool wakeup;		/* METAROCE_RING_NEED_WAKEUP */
	u32 purges;		/* see mrn_cq_resize_step() */
	bool filling;		/* mrn_ring_move() has copied the entries before @index here */
};

void mrn_ring_shape(struct mrn_ring *ring, u32 depth, u32 entry_size);
void mrn_ring_reset(struct mrn_ring *ring);
int mrn_ring_move(struct mrn_ring *ring, struct mrn_ring *other, u32 first, u32 end);

/* The bytes of zeroed memory that @shared needs. */
static inline size_t mrn_ring_size(const struct mrn_ring *ring)
{
	return sizeof(*ring->shared) + (size_t)ring->entries * ring->entry_size;
}

static inline void *mrn_ring_entry(const struct mrn_ring *ring, u32 index)
{
	return ring->shared->entries + (size_t)(index & (ring->entries - 1)) * ring->entry_size;
}

/* Reads an entry once: the compiler may not go back to it for what is in @to. */
static inline void mrn_ring_read(void *to, const void *entry, size_t len)
{
	memcpy(to, entry, len);
	barrier();
}

static inline u32 mrn_ring_producer(const struct mrn_ring *ring)
{
	/* Pairs with the release that follows the writing of an entry. */
	return smp_load_acquire(&ring->shared->producer);
}

static inline u32 mrn_ring_consumer(const struct mrn_ring *ring)
{
	/* Pairs with the release that follows the reading of an entry. */
	return smp_load_acquire(&ring->shared->consumer);
}

static inline void mrn_ring_produce(struct mrn_ring *ring, u32 producer)
{
	/* Publishes the entries before it. */
	smp_store_release(&ring->shared->producer, producer);
}

static inline void mrn_ring_consume(struct mrn_ring *ring, u32 consumer)
{
	/* Gives back the entries before it. */
	smp_store_release(&ring->shared->consumer, consumer);
}

/* The caller looks at the producer once more after turning this on. */
static inline void mrn_ring_set_wakeup(struct mrn_ring *ring, bool wakeup)
{
	if (ring->wakeup == wakeup)
		return;
	ring->wakeup = wakeup;
	WRITE_ONCE(ring->shared->flags, wakeup ? METAROCE_RING_NEED_WAKEUP : 0);
	if (!wakeup)
		return;
	/* Pairs with the producer's barrier between its index and the flags. */
	smp_mb();
}

#endif /* MRN_RING_H */
