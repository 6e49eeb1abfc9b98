/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the files of the adaptive algorithm share. Like any other algorithm it knows the
 * transport only through metaroce-cc.h.
 *
 *	round		about one round trip, after which the algorithm decides anew
 *	base		the shortest round trip seen: the path without a queue
 *	hint		the rate that the receiver offers, and the window that this allows
 *	epsilon		packets of growth in a round
 *	lambda		packets that a loss takes off the window
 *	gamma		the factor on the hint's window
 *	omega		the delay that a host can cause without any queue
 */
#ifndef MRT_ADAPTIVE_H
#define MRT_ADAPTIVE_H

#include "env.h"
#include "metaroce-cc.h"

#define ONE		METAROCE_CC_ONE

/* Indices into cc->counters */
enum {
	C_RANDOM,		/* rounds whose losses were taken as random */
	C_CONGESTED,		/* rounds whose losses were taken as congestion */
	C_CLEAR,		/* rounds of faster growth */
	C_REBASED,		/* times that the base round trip was forgotten */
	C_OVERFLOW_CUTS,	/* times that an overflow has taken a share off the window */
	C_SOUNDINGS,		/* times that it has looked for a shorter base round trip */
	C_EASED,		/* times that it has tried to shorten a marked queue */
};

#define HEAVY_LOSS	(ONE / 4)
#define FREQUENT_LOSS	(ONE / 32)
#define SOME_LOSS	(ONE / 500)

/* The loss rate is an average over at most, and at least, so many packets. */
#define LOSS_HORIZON	256
#define FIRST_HORIZON	16

/* How the senders on an overfull link are paced. Times are those of mrt_crowd_time(). */
struct mrt_crowd {
	u32 gap;		/* in ns, for each connection; 0 for none */
	u32 updated_at;
	u32 widened_at;
	u32 queued_at;		/* when the queue was last seen to be there */
};

struct mrt_overflow {
	u32 cut_at;		/* by mrt_crowd_time(), or 0 */
	u32 calm_packets;	/* acked or lost lately while there was no queue */
	u32 calm_losses;	/* those of them that were lost, in ONE */
	u32 last_rtt;		/* of the latest ack, or 0 */
	u32 last_min_rtt;	/* of the round before */
	u32 top_rtt;		/* the longest that has lasted for two rounds */
	u32 sound_at;		/* the window that calls for the next sounding */
	u32 sounded_base;	/* the base round trip before the last sounding */
	u32 sounded_qwnd;	/* likewise the window */
	u8 sounding;		/* rounds left of the present sounding */
	u8 slow_rounds;		/* rounds of slow growth left, after a cut */
	bool timed_out;		/* a flow has timed out since the latest ack */
};

/* ease.c has the diagram. */
enum mrt_ease_phase {
	MRT_EASE_COMPETING,
	MRT_EASE_DRAINING,
	MRT_EASE_EASED,
};

struct mrt_ease {
	u32 rate;		/* before the cut */
	u32 rtt;		/* before the cut */
	u16 cut;		/* packets */
	u8 rounds;		/* left until the next phase */
	u8 phase;
};

struct adaptive {
	u32 loss;		/* the share of packets that were needed resends, in ONE */
	u32 horizon;		/* how many packets @loss is about */
	u32 rate;		/* packets delivered a second, smoothed */
	u32 best_rate;		/* since the base round trip was last forgotten */
	u32 overflow_rtt;	/* when a loss was last taken for congestion, or 0 */
	u32 lambda;		/* what a loss costs in this round */
	u8 clear_rounds;	/* in a row, without any sign of a queue */
	u8 slow_rounds;		/* in a row, that look like a longer route */
	u8 wary_rounds;		/* left, in which a small delay may be the top of a queue */
	u8 rounds;		/* so far, while the connection is young */
	bool marked;		/* the connection has seen an ECN mark */
	bool base_is_sure;	/* the path has been seen clear, so its base holds no queue */

	struct mrt_overflow overflow;
	struct mrt_ease ease;

	/* crowd.c */
	bool recovered;		/* pacing has ended, and nothing has been found lost since */
	u8 marked_rounds;	/* in a row, mostly marked although the window is the least */
	u8 unharmed;		/* paced packets in a row, neither lost nor marked */
	u8 credit;		/* see CREDIT_FOR_WINDOW */
	u32 full_rtt;		/* behind the queue of a crowd; 0 if none was met lately */
	u32 paced_losses;	/* in this round */
	u64 paced_since;
	u64 lost_at;		/* when the latest of @paced_losses had left */
	struct mrt_crowd crowd;	/* as this connection last knew it */
};

static inline struct adaptive *mrt_adaptive_state(struct metaroce_cc *cc)
{
	return METAROCE_CC_STATE(cc, struct adaptive);
}

/* Roughly microseconds, so that a time fits a word of a note. */
static inline u32 mrt_crowd_time(u64 time)
{
	return time >> 10;
}

static inline void mrt_adaptive_flag(struct metaroce_cc *cc, u32 flag, bool on)
{
	cc->out.flags = on ? cc->out.flags | flag : cc->out.flags & ~flag;
}

extern const struct metaroce_cc_ops mrt_adaptive;

/* overflow.c */
void mrt_overflow_note_ack(struct metaroce_cc *cc);
void mrt_overflow_note_loss(struct metaroce_cc *cc);
void mrt_overflow_round(struct metaroce_cc *cc);
bool mrt_overflow_is_likely(struct metaroce_cc *cc);

/* ease.c */
void mrt_ease_round(struct metaroce_cc *cc, u64 backlog);

/* crowd.c */
void mrt_crowd_join(struct metaroce_cc *cc);
void mrt_crowd_note_loss(struct metaroce_cc *cc);
bool mrt_crowd_is_present(struct metaroce_cc *cc);
void mrt_crowd_set_gap(struct metaroce_cc *cc);

#endif /* MRT_ADAPTIVE_H */
