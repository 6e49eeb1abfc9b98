// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The adaptive algorithm on a link that has more senders than its queue has
 * places. There a gap between packets takes the place of the window.
 *
 * Such a crowd shows itself by heavy loss behind a queue, at a small window. Each
 * sender then gets a few acks a second, and learns little from them. So fairness
 * must come from a common start and from small steps: all begin with a gap of
 * several round trips, each loss widens it by an eighth, and it narrows with time,
 * which is the same for all, rather than with acks, of which a fast sender has more.
 *
 * It narrows faster once the queue is seen to have drained, and pacing ends at two
 * packets a round trip. A connection that has met a crowd takes every loss behind
 * that queue for congestion, or the first to leave would keep the others paced.
 *
 * An outage, or a stall of a host, leaves the same signs as a crowd, but only once.
 * So after many gaps without a loss, a mark or a queue, the gap narrows by large steps.
 * It does after still more with a queue, which may be only the length of the path.
 *
 * The connections to one host have one gap between them: see peer.c.
 */
#include "adaptive.h"

/* Pacing starts only at a window this small, and this far below the rate hint's. */
#define SMALL_QWND	8
#define HINT_SHARE	16
#define MARKED_ROUNDS	8

/* No link loses so much at random, so this needs no sign of a queue. */
#define HOPELESS_LOSS	(MRT_ONE * 2 / 3)

/* A young connection doubts its base round trip if it loses this many more than HEAVY_LOSS. */
#define CHANCE_LOSSES	5

#define FIRST_GAP_RTTS	8
#define FIRST_GAP_MS	1000
#define MOST_GAP_RTTS	32
#define MOST_GAP_MS	2000

/* The gap changes by one part in so many... */
#define WIDEN_ON_LOSS	8
#define WIDEN_ON_MARK	128	/* for each gap that passes, as are the next four */
#define NARROW_LEAST	128
#define NARROW_MOST	8
#define NARROW_UNMARKED	2
#define NARROW_CALM	4

#define CALM_GAPS	16
#define UNHARMED_PACKETS 64U
#define EMPTY_SHARE	16

/* It also narrows by a factor of e in about this time, and faster for each ms without a queue. */
#define NARROW_MS	16000
#define DRAINED_MS	2500

/*
 * A queue that others keep full can have been there for all of our samples. But so can
 * a long path that loses packets at random, and a paced sender cannot tell them apart.
 * So the base round trip is doubted only if the connection has lost more than chance
 * allows ever since it began.
 */
static bool may_have_joined_crowd(struct mrt_conn *conn)
{
	const struct adaptive *state = mrt_adaptive_state(conn);
	u32 packets = max_t(u32, state->horizon, FIRST_HORIZON);

	return conn->window.hint_rtt == MRT_RTT_DOUBTFUL_BASE && packets < LOSS_HORIZON &&
	       state->loss > HEAVY_LOSS + CHANCE_LOSSES * MRT_ONE / packets;
}

/*
 * A queue that is shorter than the least timeout does not count: a few senders that
 * wait for their timeouts are silent for many such round trips, and are no crowd.
 */
static bool sees_queue(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	u64 base = min(conn->window.base_rtt, mrt_peer_least_rtt(conn));

	if (may_have_joined_crowd(conn))
		base = min(base, mrt_us(conn->cfg.default_rtt_us));
	return signals->min_rtt > max(2 * base, mrt_us(conn->cfg.rto_min_us));
}

/* Otherwise the rate hint shares the link out. It cannot say less than 1 Gbit/s. */
static bool is_far_below_hint(const struct mrt_cc_signals *signals)
{
	return signals->target_gbps <= 1 || signals->qwnd <= signals->qwnd_max / HINT_SHARE;
}

/* A queue that overflows marks every packet, if it marks at all. */
static bool is_held_by_marks(const struct mrt_cc_counts *counts)
{
	return counts->marked && counts->marked < counts->delivered && !counts->repaired;
}

/* Once an evaluation: is the queue of a crowd there now? */
bool mrt_crowd_is_present(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	struct adaptive *state = mrt_adaptive_state(conn);
	bool heavy = state->loss > HEAVY_LOSS || signals->pacing.after_silence;
	bool met = state->loss > HOPELESS_LOSS || (heavy && sees_queue(conn, signals));

	if (conn->window.gap || (met && signals->counts.repaired && is_far_below_hint(signals)))
		state->full_rtt = max(state->full_rtt, signals->min_rtt);
	else if (state->loss < SOME_LOSS || is_held_by_marks(&signals->counts))
		state->full_rtt = 0;
	return state->full_rtt && signals->min_rtt > state->full_rtt / 2;
}

/* 0 if a window will still do. */
static u64 first_gap(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	const struct mrt_cc_counts *counts = &signals->counts;
	struct adaptive *state = mrt_adaptive_state(conn);
	u64 most = min((u64)FIRST_GAP_RTTS * signals->srtt, mrt_ms(FIRST_GAP_MS));

	if (2 * counts->marked < counts->delivered || signals->qwnd > conn->cfg.qwnd_min)
		state->marked_rounds = 0;
	else if (state->marked_rounds < MARKED_ROUNDS)
		state->marked_rounds++;

	if ((signals->qwnd > SMALL_QWND && !signals->pacing.after_silence) ||
	    !is_far_below_hint(signals))
		return 0;
	/*
	 * A small crowd lets an ack through soon, and needs less. The losses that led
	 * to pacing can still be under repair when it ends, and do not start it again.
	 */
	if (state->full_rtt && counts->repaired && state->loss > FREQUENT_LOSS &&
	    !conn->pace.recovered)
		return max_t(u64, signals->srtt, min(4 * signals->elapsed, most));
	return state->marked_rounds == MARKED_ROUNDS ? signals->srtt : 0;
}

/* A loss counts only if its packet left late enough to have had the last widening. */
static bool must_widen(const struct mrt_crowd *crowd, const struct mrt_cc_pacing *pacing)
{
	s32 since = mrt_peer_time(pacing->lost_at) - crowd->widened_at;

	return since >= (s32)mrt_peer_time(crowd->gap / 2);
}

/* A loss on a path with next to none of the crowd's queue is not the crowd's doing. */
static bool is_empty(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	u64 full = mrt_adaptive_state(conn)->full_rtt, least = mrt_us(conn->cfg.rto_min_us);

	return signals->min_rtt < max(full / EMPTY_SHARE, full > least ? min(full / 2, least) : 0);
}

/*
 * A change of the gap takes a whole gap to reach every sender. So a queue that is
 * coming back counts long before it is full, if it can be told from the path's length.
 */
static bool is_queued(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	return signals->min_rtt >= mrt_adaptive_state(conn)->full_rtt / 2 ||
	       (sees_queue(conn, signals) && !is_empty(conn, signals));
}

static u64 next_gap(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	const struct mrt_cc_counts *counts = &signals->counts;
	struct adaptive *state = mrt_adaptive_state(conn);
	struct mrt_crowd *crowd = &conn->pace.crowd;
	u32 now = mrt_peer_time(conn->now), gap_us = mrt_peer_time(crowd->gap) + 1;
	u64 gap = crowd->gap, step, by_gaps, by_turns, drained_ms, cut;
	bool overflowed = signals->pacing.losses && !is_empty(conn, signals);

	if (signals->pacing.losses || counts->marked)
		state->unharmed = 0;
	else
		state->unharmed = min(state->unharmed + counts->delivered, UNHARMED_PACKETS);
	if (overflowed || is_queued(conn, signals))
		crowd->queued_at = now;
	if (overflowed && must_widen(crowd, &signals->pacing)) {
		crowd->widened_at = now;
		return gap + gap * min(signals->pacing.losses, 2U) / WIDEN_ON_LOSS;
	}

	/* The gap, times the time since its last update: in gaps, and in turns of feedback. */
	step = gap * min(now - crowd->updated_at, gap_us);
	by_gaps = div_u64(step, gap_us);
	by_turns = div_u64(step, max(gap_us, mrt_peer_time(signals->srtt)));

	/* A switch that marks does so to every packet long before its queue is full. */
	if (state->marked && counts->delivered && !counts->marked && !signals->pacing.losses)
		return gap - by_turns / NARROW_UNMARKED;

	if (state->unharmed == UNHARMED_PACKETS ||
	    (!counts->marked && (now - crowd->queued_at) / CALM_GAPS >= gap_us))
		return gap - by_turns / NARROW_CALM;

	drained_ms = min(now - crowd->queued_at, 60000000U) / 1000;
	cut = by_gaps / NARROW_LEAST + div_u64(step, NARROW_MS * 1000) +
	      div_u64(div_u64(step, 1000) * drained_ms, DRAINED_MS * DRAINED_MS);
	return gap - min(cut, by_turns / NARROW_MOST) +
	       (counts->marked ? by_gaps / WIDEN_ON_MARK : 0);
}

void mrt_crowd_set_gap(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	u64 rtt = max(signals->srtt, mrt_adaptive_state(conn)->full_rtt), gap;
	struct mrt_crowd *crowd = &conn->pace.crowd;
	u32 now = mrt_peer_time(conn->now);

	if (mrt_peer_fetch_crowd(conn) || conn->window.gap) {
		gap = next_gap(conn, signals);
	} else {
		gap = first_gap(conn, signals);
		if (!gap)
			return;
		crowd->widened_at = now;
		crowd->queued_at = now;
	}
	gap = min(gap, min(MOST_GAP_RTTS * rtt, mrt_ms(MOST_GAP_MS)));
	crowd->gap = gap < signals->srtt / 2 ? 0 : gap;
	crowd->updated_at = now;
	mrt_peer_publish_crowd(conn);
	mrt_pace_set(conn, crowd->gap);
}
