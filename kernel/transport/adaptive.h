/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the two files of the adaptive algorithm share. */
#ifndef MRT_ADAPTIVE_H
#define MRT_ADAPTIVE_H

#include "internal.h"

#define HEAVY_LOSS	(MRT_ONE / 4)
#define FREQUENT_LOSS	(MRT_ONE / 32)
#define SOME_LOSS	(MRT_ONE / 500)

/* The loss rate is an average over at most, and at least, so many packets. */
#define LOSS_HORIZON	256
#define FIRST_HORIZON	16

struct adaptive {
	u32 loss;		/* the share of packets that were needed resends, in MRT_ONE */
	u32 horizon;		/* how many packets @loss is about */
	u32 rate;		/* packets delivered a second, smoothed */
	u32 best_rate;		/* since the base round trip was last forgotten */
	u32 full_rtt;		/* behind the queue of a crowd; 0 if none has been met lately */
	u32 overflow_rtt;	/* when a loss was last taken for congestion, or 0 */
	u8 clear_rounds;	/* in a row, without any sign of a queue */
	u8 slow_rounds;		/* in a row, that look like a longer route */
	u8 marked_rounds;	/* in a row, mostly marked although the window is the least */
	u8 unharmed;		/* paced packets in a row, neither lost nor marked */
	u8 wary_rounds;		/* left, in which a small delay may be the top of a queue */
	bool marked;		/* ever */
};

static inline struct adaptive *mrt_adaptive_state(struct mrt_conn *conn)
{
	BUILD_BUG_ON(sizeof(struct adaptive) > sizeof(conn->window.scratch));
	return (struct adaptive *)conn->window.scratch;
}

/* crowd.c */
bool mrt_crowd_is_present(struct mrt_conn *conn, const struct mrt_cc_signals *signals);
void mrt_crowd_set_gap(struct mrt_conn *conn, const struct mrt_cc_signals *signals);

#endif /* MRT_ADAPTIVE_H */
