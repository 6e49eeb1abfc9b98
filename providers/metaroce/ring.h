/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The process's end of a ring. metaroce-abi.h has the contract.
 *
 * The indices live in the ring alone, so the kernel can restart them when it
 * resets a QP.
 */
#ifndef METAROCE_RING_H
#define METAROCE_RING_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#include "metaroce-abi.h"

struct ring {
	pthread_spinlock_t lock;	/* our index, our entries, and the mapping */
	struct metaroce_ring *shared;	/* NULL if there is no ring */
	uint32_t mask;
	uint32_t entry_size;
	uint32_t depth;			/* entries that may be in use at once */
	uint32_t mmap_size;
};

/* mapping.c, or the device in a process. The first returns NULL and sets errno if it fails. */
void *ring_memory_get(struct ibv_context *context, const struct metaroce_ring_info *info);
void ring_memory_put(void *memory, size_t size);

int ring_init(struct ring *ring, struct ibv_context *context,
	      const struct metaroce_ring_info *info, uint32_t depth);
int ring_replace(struct ring *ring, struct ibv_context *context,
		 const struct metaroce_ring_info *info, uint32_t depth);
void ring_destroy(struct ring *ring);

static inline void *ring_entry(const struct ring *ring, uint32_t index)
{
	return ring->shared->entries + (size_t)(index & ring->mask) * ring->entry_size;
}

static inline uint32_t ring_producer(const struct ring *ring)
{
	return __atomic_load_n(&ring->shared->producer, __ATOMIC_ACQUIRE);
}

static inline uint32_t ring_consumer(const struct ring *ring)
{
	return __atomic_load_n(&ring->shared->consumer, __ATOMIC_ACQUIRE);
}

static inline bool ring_is_full(const struct ring *ring, uint32_t producer)
{
	return producer - ring_consumer(ring) >= ring->depth;
}

static inline void ring_consume(struct ring *ring, uint32_t consumer)
{
	__atomic_store_n(&ring->shared->consumer, consumer, __ATOMIC_RELEASE);
}

static inline void ring_produce(struct ring *ring, uint32_t producer)
{
	__atomic_store_n(&ring->shared->producer, producer, __ATOMIC_RELEASE);
}

/* After ring_produce(): whether the kernel must be told. */
static inline bool ring_needs_wakeup(const struct ring *ring)
{
	/* Pairs with the kernel's barrier between setting the flag and looking again. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return __atomic_load_n(&ring->shared->flags, __ATOMIC_RELAXED) & METAROCE_RING_NEED_WAKEUP;
}

/*
 * The doorbell fails with @err once the device is deleted. If that flushed the
 * entries up to @end first, they have their completions, and so were posted.
 */
static inline int ring_doorbell_error(const struct ring *ring, uint32_t end, int err)
{
	return err && (int32_t)(ring_consumer(ring) - end) < 0 ? err : 0;
}

#endif /* METAROCE_RING_H */
