// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shaping, emptying and replacing a ring. */
#include "ring.h"

/* The bytes that one call of mrn_ring_move() copies. */
#define MOVE_STEP SZ_32K

/* The host then gives it memory. */
void mrn_ring_shape(struct mrn_ring *ring, u32 depth, u32 entry_size)
{
	*ring = (struct mrn_ring){
		.entries = roundup_pow_of_two(max(depth, 1U)),
		.entry_size = entry_size,
		.depth = depth,
	};
}

void mrn_ring_reset(struct mrn_ring *ring)
{
	ring->index = 0;
	ring->wakeup = false;
	WRITE_ONCE(ring->shared->flags, 0);
	WRITE_ONCE(ring->shared->producer, 0);
	WRITE_ONCE(ring->shared->consumer, 0);
}

/**
 * mrn_ring_move() - Take one step towards replacing a ring
 * @ring: the ring in use, whose lock the caller holds
 * @other: its replacement
 * @first: the first entry that is in use now
 * @end: one past the last
 *
 * The lock keeps interrupts off, so a step copies only a few entries. Between
 * steps the caller drops the lock, and the ring goes on being used.
 *
 * Return: 0 once the two rings are exchanged, -EAGAIN if another step must
 * follow, or -EINVAL if the entries do not fit.
 */
int mrn_ring_move(struct mrn_ring *ring, struct mrn_ring *other, u32 first, u32 end)
{
	u32 left;

	if (end - first > min(ring->depth, other->depth))
		return -EINVAL;
	/* The consumer may have overtaken the copy. */
	if (!other->filling || other->index - first > end - first)
		other->index = first;
	for (left = MOVE_STEP / ring->entry_size; left && other->index != end; left--) {
		memcpy(mrn_ring_entry(other, other->index), mrn_ring_entry(ring, other->index),
		       ring->entry_size);
		other->index++;
	}
	other->filling = other->index != end;
	if (other->filling)
		return -EAGAIN;

	other->index = ring->index;
	mrn_ring_consume(other, first);
	mrn_ring_produce(other, end);
	swap(*ring, *other);
	return 0;
}
