// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Frames on their way to and from a port. */
#include "ether.h"

#define CAPACITY ARRAY_SIZE(((struct ether_queue *)NULL)->buffers)

struct transfer {
	struct ether_plane *plane;
	struct mru_buffer *buffers;
	u32 count;
	u32 done;
};

void ether_drop(struct mru_ether *ether, const struct mru_buffer *buffers, u32 count)
{
	ether->driver.release(buffers, count);
	mrn_count_many(&ether->member->dev.nic, MRT_C_TX_DROPPED, count);
}

void ether_queue_add(struct mru_ether *ether, struct ether_queue *queue,
		     const struct mru_buffer *buffers, u32 count)
{
	u32 taken = min_t(u32, count, CAPACITY - queue->count);

	for (u32 i = 0; i < taken; i++)
		queue->buffers[(queue->first + queue->count + i) % CAPACITY] = buffers[i];
	WRITE_ONCE(queue->count, queue->count + taken);
	if (unlikely(taken < count))
		ether_drop(ether, buffers + taken, count - taken);
}

/* How many of the oldest lie side by side, up to a burst. */
static u32 first_stretch(const struct ether_queue *queue)
{
	return min_t(u32, min_t(u32, queue->count, MRU_DRIVER_BURST), CAPACITY - queue->first);
}

static void forget_first(struct ether_queue *queue, u32 count)
{
	queue->first = (queue->first + count) % CAPACITY;
	WRITE_ONCE(queue->count, queue->count - count);
}

/* Takes up to a burst. */
u32 ether_queue_take(struct ether_queue *queue, struct mru_buffer *buffers)
{
	u32 count = first_stretch(queue);

	memcpy(buffers, &queue->buffers[queue->first], count * sizeof(*buffers));
	forget_first(queue, count);
	return count;
}

static void call_transmit(void *argument)
{
	struct transfer *transfer = argument;
	const struct ether_plane *plane = transfer->plane;

	transfer->done = plane->ether->driver.transmit(plane->index, transfer->buffers,
						       transfer->count);
}

static void call_receive(void *argument)
{
	struct transfer *transfer = argument;
	const struct ether_plane *plane = transfer->plane;

	transfer->done = plane->ether->driver.receive(plane->index, transfer->buffers,
						      transfer->count);
}

/*
 * When the peer of a memif ends, a thread of DPDK's unmaps the rings without waiting for us.
 * The buffers of that call are then lost, because some may have been freed.
 */
static bool call_driver(void (*call)(void *argument), struct transfer *transfer)
{
	if (unlikely(transfer->plane->ether->closed))
		return true;
	if (transfer->plane->ether->may_fault)
		return mru_guard_all(call, transfer);
	call(transfer);
	return true;
}

/* Returns how many the port has taken. */
static u32 offer_frames(struct ether_plane *plane, const struct mru_buffer *buffers, u32 count)
{
	struct transfer transfer = { plane, (struct mru_buffer *)buffers, count };

	if (!call_driver(call_transmit, &transfer))
		return count;
	plane->has_moved |= transfer.done > 0;
	return transfer.done;
}

void ether_push_backlog(struct ether_plane *plane)
{
	struct ether_queue *backlog = &plane->backlog;
	u32 count, sent;

	do {
		count = first_stretch(backlog);
		sent = count ? offer_frames(plane, &backlog->buffers[backlog->first], count) : 0;
		forget_first(backlog, sent);
	} while (sent && sent == count);
}

/* Takes up to a burst of whole frames. */
void ether_put_out(struct ether_plane *plane, const struct mru_buffer *buffers, u32 count)
{
	u32 sent;

	lockdep_assert_held(&plane->lock);
	if (unlikely(plane->backlog.count))
		ether_push_backlog(plane);
	sent = plane->backlog.count ? 0 : offer_frames(plane, buffers, count);
	if (likely(sent == count))
		return;
	ether_queue_add(plane->ether, &plane->backlog, buffers + sent, count - sent);
	mru_progress_need(&plane->ether->member->progress, 0);
}

/* In a pass. Fills up to a burst of @buffers. */
u32 ether_take_in(struct ether_plane *plane, struct mru_buffer *buffers)
{
	struct transfer transfer = { plane, buffers, MRU_DRIVER_BURST };

	call_driver(call_receive, &transfer);
	return transfer.done;
}
