// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A binary heap of events, with its root in slot 1. */
#include <stdlib.h>

#include "event.h"

struct entry {
	u64 when;
	struct event *event;
};

u64 sim_now;

static struct entry *heap;
static u32 count, capacity;

static void put(u32 slot, struct entry entry)
{
	heap[slot] = entry;
	entry.event->slot = slot;
}

static void settle(u32 slot, struct entry entry)
{
	u32 child;

	for (; slot > 1 && entry.when < heap[slot / 2].when; slot /= 2)
		put(slot, heap[slot / 2]);
	for (; (child = 2 * slot) <= count; slot = child) {
		child += child < count && heap[child + 1].when < heap[child].when;
		if (entry.when < heap[child].when)
			break;
		put(slot, heap[child]);
	}
	put(slot, entry);
}

void event_at(struct event *event, u64 when)
{
	if (count + 2 > capacity) {
		capacity = 2 * capacity + 64;
		heap = must_resize(heap, capacity * sizeof(*heap));
	}
	settle(event->slot ?: ++count, (struct entry){ max(when, sim_now), event });
}

void event_cancel(struct event *event)
{
	u32 slot = event->slot;

	if (!slot)
		return;
	event->slot = 0;
	if (slot != count--)
		settle(slot, heap[count + 1]);
}

bool event_step(u64 limit)
{
	struct event *event;

	if (!count || heap[1].when > limit)
		return false;
	event = heap[1].event;
	sim_now = heap[1].when;
	event_cancel(event);
	event->fire(event);
	return true;
}

void events_reset(void)
{
	free(heap);
	heap = NULL;
	count = 0;
	capacity = 0;
	sim_now = 0;
}
