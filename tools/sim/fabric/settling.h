/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * How soon the windows of an incast are fair.
 *
 * A sender's first burst is all that it sends in fast start. Its window is read
 * two round trips after the last of those packets is acked or declared lost. A
 * round trip ends with the first ack of a packet that was sent in it. The early
 * reading waits only for two unloaded round trips, whether acks have come or not.
 *
 * A fair window carries an even share of the link in an unloaded round trip.
 */
#ifndef SIM_SETTLING_H
#define SIM_SETTLING_H

#include "util.h"

struct settling {
	u32 senders;		/* that have been read */
	double worst_error;	/* in packets */
	double worst_early_error;
	u64 last_at;
};

extern struct settling settling;

void settling_watch(void);

#endif /* SIM_SETTLING_H */
