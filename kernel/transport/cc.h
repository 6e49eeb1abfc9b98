/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Congestion control: the windows of section 6.1, and the transport's side of
 * the interface in metaroce-cc.h by which an algorithm steers them.
 */
#ifndef MRT_CC_H
#define MRT_CC_H

#include "config.h"
#include "metaroce-cc.h"

/* One packet of window, in the fixed point of fractions and reductions. */
#define MRT_ONE METAROCE_CC_ONE

/* Packets since the last round ended, of a flow or of the connection. */
struct mrt_cc_counts {
	u32 delivered;
	u32 marked;
	u32 retransmitted;
	u32 timed_out;
	u32 repaired;		/* retransmissions that an ack has shown to be needed */
};

/* The built-in algorithms. A host can have more: see get_algorithm() in struct mrt_ops. */
extern const struct metaroce_cc_ops *const mrt_algorithms[MRT_NUM_ALGORITHMS];

/* window.c has the diagram. */
enum mrt_phase {
	MRT_STEADY,
	MRT_FAST_START,
};

struct mrt_window {
	/* Those of struct metaroce_cc_controls, after cc.c has brought them into range. */
	u32 epsilon;
	u32 beta;
	u32 lambda;
	u32 qwnd_floor;
	u32 gamma;
	u32 omega;
	u32 hint_rtt;
	u32 protected_flows;
	u32 base_rtt;
	u32 min_burst;
	u32 rate_mbps;
	u32 gap;
	u32 flags;

	u32 qwnd;		/* the sum of all FWND */
	s32 fraction;		/* in MRT_ONE */
	u32 qwnd_max;
	u32 target_gbps;	/* 0 without a hint */
	u32 longest_rtt;

	/* The round so far */
	u64 round_at;		/* when it began */
	u32 min_rtt;
	struct mrt_cc_counts counts;
	bool after_silence;	/* see METAROCE_CC_AFTER_SILENCE */

	u64 fast_start_at;
	enum mrt_phase phase;
	u16 fast_start_flow;
	u16 active_flows;
	struct mrt_tx_flow *bootstrap; /* a newly opened flow, which gets the growth first */
};

static inline bool mrt_in_fast_start(const struct mrt_window *win)
{
	return win->phase == MRT_FAST_START;
}

#endif /* MRT_CC_H */
