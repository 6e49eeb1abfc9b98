/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The kernel's end of a ring. metaroce-abi.h has the contract.
 *
 * The process can rewrite all of @shared, so the geometry and our own index are
 * kept here. A kernel consumer's queues are rings too, but are not mapped.
 */
#ifndef MRV_RING_H
#define MRV_RING_H

#include "device.h"

struct mrv_ring {
	struct metaroce_ring *shared;
	struct rdma_user_mmap_entry *mapping;
	u32 entries;
	u32 entry_size;
	u32 depth;		/* how many entries may be in use */
	u32 index;		/* of the next entry that we read, or write on a CQ */
	bool wakeup;		/* METAROCE_RING_NEED_WAKEUP */
	bool filling;		/* mrv_ring_move() has copied the entries before @index here */
};

int mrv_ring_init(struct mrv_ring *ring, u32 depth, u32 entry_size, struct ib_udata *udata,
		  struct metaroce_ring_info *info);
void mrv_ring_destroy(struct mrv_ring *ring);
void mrv_ring_reset(struct mrv_ring *ring);
int mrv_ring_move(struct mrv_ring *ring, struct mrv_ring *other, u32 first, u32 end);
bool mrv_ring_move_again(int *err);
int mrv_ring_mmap(struct ib_ucontext *ibuc, struct vm_area_struct *vma);
void mrv_ring_mmap_free(struct rdma_user_mmap_entry *entry);

static inline void *mrv_ring_entry(const struct mrv_ring *ring, u32 index)
{
	return ring->shared->entries + (size_t)(index & (ring->entries - 1)) * ring->entry_size;
}

/* Reads an entry once: the compiler may not go back to it for what is in @to. */
static inline void mrv_ring_read(void *to, const void *entry, size_t len)
{
	memcpy(to, entry, len);
	barrier();
}

static inline u32 mrv_ring_producer(const struct mrv_ring *ring)
{
	/* Pairs with the release that follows the writing of an entry. */
	return smp_load_acquire(&ring->shared->producer);
}

static inline u32 mrv_ring_consumer(const struct mrv_ring *ring)
{
	/* Pairs with the release that follows the reading of an entry. */
	return smp_load_acquire(&ring->shared->consumer);
}

static inline void mrv_ring_produce(struct mrv_ring *ring, u32 producer)
{
	/* Publishes the entries before it. */
	smp_store_release(&ring->shared->producer, producer);
}

static inline void mrv_ring_consume(struct mrv_ring *ring, u32 consumer)
{
	/* Gives back the entries before it. */
	smp_store_release(&ring->shared->consumer, consumer);
}

/* The caller looks at the producer once more after turning this on. */
static inline void mrv_ring_set_wakeup(struct mrv_ring *ring, bool wakeup)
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

#endif /* MRV_RING_H */
