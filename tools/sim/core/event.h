/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Virtual time, in picoseconds: an ack takes two nanoseconds at 400 Gbit/s.
 * The order of events depends on nothing but the calls made here.
 */
#ifndef SIM_EVENT_H
#define SIM_EVENT_H

#include "util.h"

#define NS 1000ULL
#define US (1000 * NS)
#define MS (1000 * US)
#define SECOND (1000 * MS)

struct event {
	void (*fire)(struct event *event);
	u32 slot;		/* 0 unless it is pending */
};

extern u64 sim_now;

static inline bool event_pending(const struct event *event)
{
	return event->slot;
}

/* Moves the event if it is pending. A time in the past means now. */
void event_at(struct event *event, u64 when);
void event_cancel(struct event *event);
/* Fires the next event, unless there is none up to @limit. */
bool event_step(u64 limit);
/* Forgets all events without touching them, and returns to time 0. */
void events_reset(void);

#endif /* SIM_EVENT_H */
