// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The adaptive algorithm alone behind a switch that marks.
 *
 * Growth and marks balance at a queue above the switch's threshold, and every small
 * request on that link waits in it. So a connection with many packets in a long, marked
 * queue eases off: it takes some of them out, and stops growing. If it is alone, the marks
 * end and the link stays busy. If others take the room, it takes its packets back, and
 * competes for a long time before it tries again.
 *
 *	           marks, behind a long queue              the cut has taken effect
 *	COMPETING ----------------------------> DRAINING ----------------------------> EASED
 *	    ^                                                                            |
 *	    +------ a mark, a longer queue, a lower rate, or next to no queue -----------+
 */
#include "adaptive.h"

#define MARKED_ROUNDS	8
#define DRAIN_ROUNDS	3
#define REST_ROUNDS	255

/*
 * A queue is long from 1/2 of the base round trip, and short below 1/8. Easing takes 1/3 of our
 * backlog out of it, and is not worth it for fewer than LEAST_CUT packets.
 */
#define LONG_QUEUE	2
#define SHORT_QUEUE	8
#define EASED_SHARE	3

#define LEAST_CUT	4

/* Losing 1/8 of the rate ends it: one plane can have emptied while the others keep a queue. */
#define LOST_RATE_SHARE	8

static void consider_easing(struct metaroce_cc *cc, struct mrt_ease *ease, u64 backlog)
{
	u32 queue = cc->in.min_rtt - cc->out.base_rtt;

	if (queue < cc->out.base_rtt / LONG_QUEUE || backlog / EASED_SHARE < LEAST_CUT) {
		ease->rounds = max_t(u8, ease->rounds, MARKED_ROUNDS);
	} else if (cc->in.counts.marked && !ease->rounds--) {
		ease->phase = MRT_EASE_DRAINING;
		ease->rounds = DRAIN_ROUNDS;
		ease->rtt = cc->in.min_rtt;
		ease->rate = mrt_adaptive_state(cc)->rate;
		ease->cut = min_t(u64, backlog, cc->in.qwnd) / EASED_SHARE;
		/* overflow.c may have cut the window in this round already. */
		ease->cut = min_t(u32, ease->cut, cc->out.qwnd);
		cc->out.qwnd -= ease->cut;
		cc->counters[C_EASED]++;
	}
}

static void stay_eased(struct metaroce_cc *cc, struct mrt_ease *ease)
{
	if (cc->in.counts.marked || cc->in.min_rtt >= ease->rtt ||
	    mrt_adaptive_state(cc)->rate < ease->rate - ease->rate / LOST_RATE_SHARE) {
		ease->phase = MRT_EASE_COMPETING;
		ease->rounds = REST_ROUNDS;
		cc->out.qwnd += ease->cut;
	} else if (cc->in.min_rtt - cc->out.base_rtt < cc->out.base_rtt / SHORT_QUEUE) {
		ease->phase = MRT_EASE_COMPETING;
		ease->rounds = MARKED_ROUNDS;
	}
}

/* Once a round, in which @backlog of our packets have stood in a queue. */
void mrt_ease_round(struct metaroce_cc *cc, u64 backlog)
{
	struct mrt_ease *ease = &mrt_adaptive_state(cc)->ease;

	if (ease->phase == MRT_EASE_COMPETING)
		consider_easing(cc, ease, backlog);
	else if (ease->phase == MRT_EASE_EASED)
		stay_eased(cc, ease);
	else if (!--ease->rounds)
		ease->phase = MRT_EASE_EASED;
	if (ease->phase != MRT_EASE_COMPETING)
		cc->out.epsilon = 0;
}
