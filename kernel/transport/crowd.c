// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The adaptive algorithm in a crowd: on a link that has more senders than its queue has places.
 * Even one packet a round trip is then too much, so a gap between packets takes the place of the
 * window.
 *
 * A crowd shows itself by heavy loss behind a queue, at a small window. Each sender then gets a
 * few acks a second, and learns little from them. So fairness must come from a common start and
 * from small steps. All begin with a gap of several round trips, and each loss widens it by an
 * eighth. It narrows with time, which is the same for all, rather than with acks, of which a
 * fast sender has more.
 *
 * The gap narrows faster once the queue is seen to have drained, and pacing ends at two packets
 * a round trip. A connection that has met a crowd takes every loss behind that queue for
 * congestion. Otherwise the first to return to a window would fill the queue, and keep the
 * others paced.
 *
 * An outage, or a stall of a host, leaves the same signs as a crowd, but only once. So after
 * CALM_GAPS gaps without a loss, a mark or a queue, the gap narrows by large steps. It also does
 * after UNHARMED_PACKETS packets that met only a delay, which may be the length of the path.
 *
 * So does a first burst into a queue that one TCP stream keeps full. That queue never drains, and
 * a paced sender gets next to none of the link. So where the receiver has few senders, the first
 * gap is shorter and fewer unharmed packets are enough.
 *
 * The connections to one host share one gap, which all of their acks steer. They pass it on in
 * their note (peer.c).
 */
#include "adaptive.h"

/* Pacing starts only at a window this small, and this far below the rate hint's. */
#define SMALL_QWND	8
#define HINT_SHARE	16
#define MARKED_ROUNDS	8

/*
 * A first burst that overflows a shallow buffer leaves the signs of a crowd for long after.
 * So each packet delivered earns a credit, each loss at a small window costs several, and
 * a connection that still has so many keeps its window.
 */
#define CREDIT_FOR_WINDOW 8
#define CREDIT_PER_LOSS	3
#define MOST_CREDIT	64

/* No link loses so much at random, so this needs no sign of a queue. */
#define HOPELESS_LOSS	(ONE * 2 / 3)

/* A young connection doubts its base round trip if it loses this many more than HEAVY_LOSS. */
#define CHANCE_LOSSES	5

#define FIRST_GAP_RTTS	8
#define FIRST_GAP_RTTS_AMONG_FEW 2
#define FIRST_GAP_MS	1000
#define MOST_GAP_RTTS	32
#define MOST_GAP_MS	2000

/* A note stays valid for so many gaps. */
#define NOTE_GAPS	4

/* The gap changes by one part in so many... */
#define WIDEN_ON_LOSS	8
#define WIDEN_ON_MARK	128	/* for each gap that passes, as are the next four */
#define NARROW_LEAST	128
#define NARROW_MOST	8
#define NARROW_UNMARKED	2
#define NARROW_CALM	4

#define CALM_GAPS	16
#define UNHARMED_PACKETS 64U
#define UNHARMED_AMONG_FEW 12U
#define EMPTY_SHARE	16

/* It also narrows by a factor of e in about this time, and faster for each ms without a queue. */
#define NARROW_MS	16000
#define DRAINED_MS	2500

static bool is_after_silence(const struct metaroce_cc *cc)
{
	return cc->in.flags & METAROCE_CC_AFTER_SILENCE;
}

/*
 * A queue that others keep full can have been there for all of our samples. But so can
 * a long path that loses packets at random, and a paced sender cannot tell them apart.
 * So the base round trip is doubted only if the connection has lost more than chance
 * allows ever since it began.
 */
static bool may_have_joined_crowd(struct metaroce_cc *cc)
{
	const struct adaptive *state = mrt_adaptive_state(cc);
	u32 packets = max_t(u32, state->horizon, FIRST_HORIZON);

	return !state->base_is_sure && packets < LOSS_HORIZON &&
	       state->loss > HEAVY_LOSS + CHANCE_LOSSES * ONE / packets;
}

/*
 * A queue that is shorter than the least timeout does not count: a few senders that
 * wait for their timeouts are silent for many such round trips, and are no crowd.
 */
static bool sees_queue(struct metaroce_cc *cc)
{
	u64 base = min(cc->out.base_rtt, cc->in.host_rtt);

	if (may_have_joined_crowd(cc))
		base = min(base, cc->settings.default_rtt);
	return cc->in.min_rtt > max(2 * base, cc->settings.rto_min);
}

/*
 * Pacing is only for where the rate hint fails to share the link out: the window is far below
 * it, or it is 1 Gbit/s, the least that it can say.
 */
static bool is_far_below_hint(struct metaroce_cc *cc)
{
	return cc->in.target_gbps <= 1 || cc->in.qwnd <= cc->in.qwnd_max / HINT_SHARE;
}

/* Marks on only some packets, and no loss: a full queue would have marked them all. */
static bool is_held_by_marks(const struct metaroce_cc_counts *counts)
{
	return counts->marked && counts->marked < counts->delivered && !counts->repaired;
}

/*
 * Does the hint show that the receiver has few senders? Only then is delivery a sign of room. In
 * a real crowd a sender that keeps its window loses little too, but locks the others out.
 */
static bool has_few_rivals(const struct metaroce_cc *cc)
{
	return cc->in.target_gbps > 1;
}

static bool path_has_room(struct metaroce_cc *cc)
{
	return has_few_rivals(cc) && mrt_adaptive_state(cc)->loss < HEAVY_LOSS &&
	       !cc->in.counts.repaired && cc->in.counts.delivered > SMALL_QWND / 2;
}

/* Once a round: is the queue of a crowd there now? */
bool mrt_crowd_is_present(struct metaroce_cc *cc)
{
	struct adaptive *state = mrt_adaptive_state(cc);
	bool heavy = state->loss > HEAVY_LOSS || is_after_silence(cc);
	bool met = state->loss > HOPELESS_LOSS || (heavy && sees_queue(cc));

	if (cc->out.gap || (met && cc->in.counts.repaired && is_far_below_hint(cc)))
		state->full_rtt = max(state->full_rtt, cc->in.min_rtt);
	else if (state->loss < SOME_LOSS || path_has_room(cc) || is_held_by_marks(&cc->in.counts))
		state->full_rtt = 0;
	return state->full_rtt && cc->in.min_rtt > state->full_rtt / 2;
}

static bool has_credit(struct metaroce_cc *cc)
{
	return has_few_rivals(cc) && !is_after_silence(cc) &&
	       mrt_adaptive_state(cc)->credit >= CREDIT_FOR_WINDOW;
}

/* The gap with which pacing should start, or 0 if a window will still do. */
static u64 first_gap(struct metaroce_cc *cc)
{
	const struct metaroce_cc_counts *counts = &cc->in.counts;
	struct adaptive *state = mrt_adaptive_state(cc);
	u64 rtts = has_few_rivals(cc) ? FIRST_GAP_RTTS_AMONG_FEW : FIRST_GAP_RTTS;
	u64 most = min(rtts * cc->in.srtt, (u64)FIRST_GAP_MS * NSEC_PER_MSEC);

	if (2 * counts->marked < counts->delivered || cc->in.qwnd > cc->settings.qwnd_min)
		state->marked_rounds = 0;
	else if (state->marked_rounds < MARKED_ROUNDS)
		state->marked_rounds++;

	if ((cc->in.qwnd > SMALL_QWND && !is_after_silence(cc)) ||
	    !is_far_below_hint(cc))
		return 0;
	/*
	 * A small crowd lets an ack through soon, and needs less. The losses that led
	 * to pacing can still be under repair when it ends, and do not start it again.
	 */
	if (state->full_rtt && counts->repaired && state->loss > FREQUENT_LOSS &&
	    !state->recovered && !has_credit(cc))
		return max_t(u64, cc->in.srtt, min(4 * cc->in.elapsed, most));
	return state->marked_rounds == MARKED_ROUNDS ? cc->in.srtt : 0;
}

/* A loss widens the gap only if its packet was sent after the last widening took effect. */
static bool must_widen(const struct mrt_crowd *crowd, u64 lost_at)
{
	s32 since = mrt_crowd_time(lost_at) - crowd->widened_at;

	return since >= (s32)mrt_crowd_time(crowd->gap / 2);
}

/* Is next to none of the crowd's queue left? A loss is then not the crowd's doing. */
static bool queue_is_empty(struct metaroce_cc *cc)
{
	u64 full = mrt_adaptive_state(cc)->full_rtt, least = cc->settings.rto_min;

	return cc->in.min_rtt < max(full / EMPTY_SHARE, full > least ? min(full / 2, least) : 0);
}

/*
 * A change of the gap takes a whole gap to reach every sender. So a queue that is
 * coming back counts long before it is full, if it can be told from the path's length.
 */
static bool meets_crowd_queue(struct metaroce_cc *cc)
{
	return cc->in.min_rtt >= mrt_adaptive_state(cc)->full_rtt / 2 ||
	       (sees_queue(cc) && !queue_is_empty(cc));
}

static u64 next_gap(struct metaroce_cc *cc)
{
	const struct metaroce_cc_counts *counts = &cc->in.counts;
	struct adaptive *state = mrt_adaptive_state(cc);
	struct mrt_crowd *crowd = &state->crowd;
	u32 now = mrt_crowd_time(cc->in.now), gap_us = mrt_crowd_time(crowd->gap) + 1;
	u64 gap = crowd->gap, step, by_gaps, by_turns, drained_ms, cut;
	bool overflowed = state->paced_losses && !queue_is_empty(cc);

	if (state->paced_losses || counts->marked)
		state->unharmed = 0;
	else
		state->unharmed = min(state->unharmed + counts->delivered, UNHARMED_PACKETS);
	if (overflowed || meets_crowd_queue(cc))
		crowd->queued_at = now;
	if (overflowed && must_widen(crowd, state->lost_at)) {
		crowd->widened_at = now;
		return gap + gap * min(state->paced_losses, 2U) / WIDEN_ON_LOSS;
	}

	/* The gap, times the time since its last update: in gaps, and in turns of feedback. */
	step = gap * min(now - crowd->updated_at, gap_us);
	by_gaps = div_u64(step, gap_us);
	by_turns = div_u64(step, max(gap_us, mrt_crowd_time(cc->in.srtt)));

	/* A switch that marks does so to every packet long before its queue is full. */
	if (state->marked && counts->delivered && !counts->marked && !state->paced_losses)
		return gap - by_turns / NARROW_UNMARKED;

	if (state->unharmed >= (has_few_rivals(cc) ? UNHARMED_AMONG_FEW : UNHARMED_PACKETS) ||
	    (!counts->marked && (now - crowd->queued_at) / CALM_GAPS >= gap_us))
		return gap - by_turns / NARROW_CALM;

	drained_ms = min(now - crowd->queued_at, 60000000U) / 1000;
	cut = by_gaps / NARROW_LEAST + div_u64(step, NARROW_MS * 1000) +
	      div_u64(div_u64(step, 1000) * drained_ms, DRAINED_MS * DRAINED_MS);
	return gap - min(cut, by_turns / NARROW_MOST) +
	       (counts->marked ? by_gaps / WIDEN_ON_MARK : 0);
}

/* Takes over the gap of the other connections to this host. False if none of them is paced. */
static bool read_note(struct metaroce_cc *cc)
{
	struct mrt_crowd *crowd = &mrt_adaptive_state(cc)->crowd;

	BUILD_BUG_ON(sizeof(*crowd) != sizeof(cc->note.words));
	if (!(cc->in.flags & METAROCE_CC_HAS_NOTE))
		return false;
	memcpy(crowd, cc->note.words, sizeof(*crowd));
	return true;
}

static void post_note(struct metaroce_cc *cc, const struct mrt_crowd *crowd)
{
	memcpy(cc->note.words, crowd, sizeof(*crowd));
	cc->note.lifetime = (u64)NOTE_GAPS * crowd->gap;
	cc->out.flags |= METAROCE_CC_POST_NOTE;
}

static void apply_gap(struct metaroce_cc *cc, u32 gap)
{
	struct adaptive *state = mrt_adaptive_state(cc);

	if (cc->out.gap)
		state->recovered = !gap;
	else
		state->paced_since = cc->in.now;
	cc->out.gap = gap;
}

/* A new connection to a crowded host starts with the gap of the others. */
void mrt_crowd_join(struct metaroce_cc *cc)
{
	if (read_note(cc))
		apply_gap(cc, mrt_adaptive_state(cc)->crowd.gap);
}

void mrt_crowd_note_loss(struct metaroce_cc *cc)
{
	struct adaptive *state = mrt_adaptive_state(cc);

	state->recovered = false;
	if (cc->in.qwnd <= SMALL_QWND)
		state->credit -= min_t(u8, state->credit, CREDIT_PER_LOSS);
	if (cc->out.gap && cc->flow.last_sent >= state->paced_since) {
		state->paced_losses++;
		state->lost_at = cc->flow.last_sent;
	}
}

void mrt_crowd_set_gap(struct metaroce_cc *cc)
{
	struct adaptive *state = mrt_adaptive_state(cc);
	u64 rtt = max(cc->in.srtt, state->full_rtt), gap;
	struct mrt_crowd *crowd = &state->crowd;
	u32 now = mrt_crowd_time(cc->in.now);

	state->credit = min_t(u32, state->credit + cc->in.counts.delivered, MOST_CREDIT);
	if (read_note(cc) || cc->out.gap) {
		gap = next_gap(cc);
	} else {
		gap = first_gap(cc);
		if (!gap)
			return;
		crowd->widened_at = now;
		crowd->queued_at = now;
	}
	gap = min(gap, min(MOST_GAP_RTTS * rtt, (u64)MOST_GAP_MS * NSEC_PER_MSEC));
	crowd->gap = gap < cc->in.srtt / 2 ? 0 : gap;
	crowd->updated_at = now;
	state->paced_losses = 0;
	post_note(cc, crowd);
	apply_gap(cc, crowd->gap);
}
