/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * One direction of a cable, with the queue of the port that feeds it.
 *
 * The queue is first in, first out, so a frame's arrival at the far end is known
 * when it joins. An ack that overtakes it delays only the data that joins later.
 */
#ifndef SIM_LINK_H
#define SIM_LINK_H

#include "event.h"
#include "frame.h"

/* The frames of one traffic class, by their time of arrival. */
struct lane {
	struct event event;
	struct list_head frames;
	struct link *link;
};

struct link {
	/* The owner's */
	void (*arrive)(struct link *link, struct frame *frame);
	u32 to;			/* a host or a switch */
	u32 plane;
	u64 delay;
	bool from_host;		/* which holds frames back and never drops them */

	double byte_time;	/* 0 in a black hole */
	u64 busy_until;
	struct lane lanes[2];
};

/* Over all links. */
struct link_totals {
	u64 dropped;		/* by a full buffer */
	u64 marked;
	u64 longest_queue;	/* in bytes; the reader may clear it */
};

extern struct link_totals link_totals;

void link_init(struct link *link, double rate);
/* In bit/s. Frames that are queued already keep their times. */
void link_set_rate(struct link *link, double rate);
void link_send(struct link *link, struct frame *frame);

static inline double byte_time_at(double rate)
{
	return 8.0 * SECOND / rate;
}

#endif /* SIM_LINK_H */
