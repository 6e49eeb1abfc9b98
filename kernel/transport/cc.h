/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Congestion control: the windows of section 6.1, and the interface of section
 * 6.2 by which an algorithm steers them.
 */
#ifndef MRT_CC_H
#define MRT_CC_H

#include "config.h"

/* One packet of window, in the fixed point of fractions and reductions. */
#define MRT_ONE 65536

struct mrt_conn;

/* Packets since the last evaluation, of a flow or of the connection. */
struct mrt_cc_counts {
	u32 delivered;
	u32 marked;
	u32 retransmitted;
	u32 timed_out;
	u32 repaired;		/* retransmissions that an ack has shown to be needed */
};

/* What has become of paced packets since the last evaluation. */
struct mrt_cc_pacing {
	u64 lost_at;		/* when the latest one that was lost had left */
	u32 losses;
	bool after_silence;	/* an ack has ended a long silence, and shown that it was loss */
};

/*
 * Section 6.2.2, with times in nanoseconds. The signals of a flow are @fwnd,
 * @outstanding, @counts and @rtt in conn->flows[].
 */
struct mrt_cc_signals {
	struct mrt_cc_counts counts;
	struct mrt_cc_pacing pacing;
	u64 elapsed;		/* since the last evaluation */
	u32 qwnd;
	u32 qwnd_max;
	u32 in_flight;
	u32 remaining;		/* packets never sent, of the messages in progress */
	u32 target_gbps;	/* 0 without a hint */
	u32 min_rtt;		/* since the last evaluation */
	u32 srtt;
	u32 mdev;
};

/*
 * An algorithm acts through the first part of struct mrt_window, and through
 * mrt_window_set() and mrt_pace_set(). It may count what it likes in
 * MRT_C_CC_0 to MRT_C_CC_3.
 */
struct mrt_cc_ops {
	const char *name;
	bool paces;		/* so a newcomer may start with a gap: see peer.c */
	/* Both are optional. Evaluation comes once a round trip, or with each ack if paced. */
	void (*init)(struct mrt_conn *conn);
	void (*evaluate)(struct mrt_conn *conn, const struct mrt_cc_signals *signals);
};

extern const struct mrt_cc_ops mrt_adaptive;
extern const struct mrt_cc_ops *const mrt_algorithms[MRT_NUM_ALGORITHMS];

/* window.c has the diagrams of these two. */
enum mrt_phase {
	MRT_STEADY,
	MRT_FAST_START,
};

enum mrt_hint_rtt {
	MRT_RTT_SMOOTHED,
	MRT_RTT_DOUBTFUL_BASE,
	MRT_RTT_BASE,
};

struct mrt_window {
	/* The algorithm may change these. Zero turns a reaction off. */
	u32 epsilon;
	u32 beta;		/* in MRT_ONE, as are the next two */
	u32 lambda;
	u32 gamma;
	u32 omega;		/* ns */
	u32 base_rtt;		/* each shorter sample lowers it */
	u16 min_burst;		/* a busy flow waits for room for so many packets */
	bool ack_all;		/* every packet asks for an ack */
	enum mrt_hint_rtt hint_rtt; /* section 6.3.2 */
	bool trust_hint;	/* see mrt_window_overshot() */
	u64 scratch[4];

	u32 gap;		/* ns between packets, or 0: see mrt_pace_set() */
	u32 qwnd;		/* the sum of all FWND */
	s32 fraction;		/* in MRT_ONE */
	u32 qwnd_max;
	u32 target_gbps;	/* 0 without a hint */
	u32 min_rtt;		/* since the last evaluation */
	u64 evaluated_at;
	struct mrt_cc_counts counts;
	struct mrt_cc_pacing pacing;

	u64 fast_start_at;
	enum mrt_phase phase;
	u16 fast_start_flow;
	u16 active_flows;
	struct mrt_tx_flow *bootstrap; /* section 7.4.2 */
};

static inline bool mrt_in_fast_start(const struct mrt_window *win)
{
	return win->phase == MRT_FAST_START;
}

static inline u32 mrt_from_permille(u32 permille)
{
	return permille * MRT_ONE / 1000;
}

#endif /* MRT_CC_H */
