// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The adaptive algorithm behind a buffer that overflows without ECN marks, and is too shallow
 * for the backlog by which adaptive.c recognises a queue.
 *
 * Two facts tell an overflow from random loss. A buffer overflows only when its queue is near
 * the longest that has been seen, the "top". And random loss is as frequent without a queue as
 * with one. So losses in calm times, when packets meet no queue, are counted apart. Loss near
 * the top is an overflow if it is much more frequent than that. A connection that is wrong about
 * it backs off until the queue has gone, and so measures the calm rate anew.
 *
 * Where the queue is longer than the path, an overflow cuts the window to two fifths, at most once
 * a round trip, so that a TCP stream can live beside us. At the baseline's price of one packet for
 * each loss, that stream would get next to nothing. TCP's own half would leave it under a quarter
 * of a link whose queue is short.
 *
 * A connection that joins such a stream never sees the queue empty, and takes most of it for the
 * path. So whenever a lossy connection has grown further than before, it sounds the path: it
 * sends much less for two rounds. If the round trip falls, the queue was largely its own. If
 * not, it returns to its window at once.
 */
#include "adaptive.h"

/* A delay counts as a queue once it exceeds both omega and 1/8 of the base round trip. */
#define QUEUE_SHARE	8

/* Loss without a queue is averaged over at most, and at least, so many packets. */
#define CALM_HORIZON	1024U
#define FIRST_CALM_HORIZON 64U

/* Behind a long queue that average fades more slowly: a false overflow is costly there. */
#define SLOW_FADE	4096U

/* Loss behind a queue is an overflow if it is so many times as frequent as without one. */
#define CHANCE_FACTOR	2

/* A real queue makes the round trip vary by 1/32 of its delay. A longer route does not. */
#define VARYING_SHARE	32

#define TOP_STEP	8	/* the longest queue moves by one part in so many */
#define TOPPLING_LOSS	(ONE / 5)

#define KEPT_ON_OVERFLOW (ONE * 2 / 5)
#define SLOW_ROUNDS	32	/* of growth by one packet, after such a cut */

#define LEAST_SOUNDED_QWND 8U

/*
 * A sounding leaves this share of the window. The next one waits until the window has grown
 * by that share, or by the factor if the round trip did not fall.
 */
#define SOUNDING_SHARE	4
#define GROWTH_AFTER_MISS 3
#define LOW_ROUNDS	2
#define RETURN_ROUNDS	3

static bool rtt_shows_queue(const struct metaroce_cc *cc, u32 rtt)
{
	return rtt - cc->out.base_rtt > max(cc->out.base_rtt / QUEUE_SHARE, cc->out.omega);
}

/* Is @rtt's queue within a third of the longest that has lasted? */
static bool is_near_top(struct metaroce_cc *cc, u32 rtt)
{
	u64 base = cc->out.base_rtt;

	return 3ULL * rtt >= 2ULL * mrt_adaptive_state(cc)->overflow.top_rtt + base;
}

static bool rtt_varies(const struct metaroce_cc *cc, u32 rtt)
{
	return cc->in.mdev > (rtt - cc->out.base_rtt) / VARYING_SHARE;
}

/*
 * Is loss more frequent than random loss explains? Never in the first LOSS_HORIZON packets,
 * because the losses of the first burst say nothing about the path.
 */
static bool is_beyond_chance(const struct adaptive *state)
{
	const struct mrt_overflow *overflow = &state->overflow;
	u64 packets = max(overflow->calm_packets, FIRST_CALM_HORIZON);

	return state->horizon == LOSS_HORIZON &&
	       state->loss * packets >= (u64)CHANCE_FACTOR * overflow->calm_losses;
}

static void count_calm(struct mrt_overflow *overflow, u32 packets, u32 losses)
{
	overflow->calm_packets += packets;
	overflow->calm_losses += losses * ONE;
	while (overflow->calm_packets > CALM_HORIZON) {
		overflow->calm_packets /= 2;
		overflow->calm_losses /= 2;
	}
}

/*
 * Counts acked packets that met no queue. Near the top, the count of calm losses fades instead:
 * if it is too high it hides every overflow, and the queue never drains to correct it.
 */
void mrt_overflow_note_ack(struct metaroce_cc *cc)
{
	struct mrt_overflow *overflow = &mrt_adaptive_state(cc)->overflow;
	u32 acked = min(cc->event.acked, CALM_HORIZON), rtt = cc->event.rtt;
	u32 fade = rtt / 2 < cc->out.base_rtt ? CALM_HORIZON : SLOW_FADE;

	overflow->last_rtt = rtt;
	overflow->timed_out = false;
	if (!rtt_shows_queue(cc, rtt))
		count_calm(overflow, acked, 0);
	else if (is_near_top(cc, rtt) && rtt_varies(cc, rtt))
		overflow->calm_losses -= (u64)overflow->calm_losses * acked / fade;
}

static bool is_long_and_full(struct metaroce_cc *cc, u32 rtt)
{
	return rtt >= 2ULL * cc->out.base_rtt + cc->out.omega && is_near_top(cc, rtt) &&
	       is_beyond_chance(mrt_adaptive_state(cc));
}

static bool must_cut(struct metaroce_cc *cc)
{
	const struct adaptive *state = mrt_adaptive_state(cc);
	const struct mrt_overflow *overflow = &state->overflow;

	/* A timeout on a path that loses nothing is more likely a host that has stalled. */
	if (overflow->timed_out && state->loss < SOME_LOSS)
		return false;
	/* Marks, heavy loss, a gap and an overshot hint each have their own reaction. */
	if (state->marked || state->loss > HEAVY_LOSS || cc->out.gap ||
	    cc->in.in_flight > cc->in.qwnd_max)
		return false;
	return is_long_and_full(cc, overflow->last_rtt) &&
	       mrt_crowd_time(cc->in.now) - overflow->cut_at >= mrt_crowd_time(cc->in.srtt);
}

/*
 * Counts a loss as calm, or cuts the window for it. The ack that showed the loss is of a packet
 * that met the same queue, so its round trip decides. After a timeout there is no such ack.
 */
void mrt_overflow_note_loss(struct metaroce_cc *cc)
{
	struct mrt_overflow *overflow = &mrt_adaptive_state(cc)->overflow;

	if (!overflow->last_rtt)
		return;
	if (!rtt_shows_queue(cc, overflow->last_rtt)) {
		if (!overflow->timed_out && !cc->flow.counts.timed_out)
			count_calm(overflow, 1, 1);
	} else if (must_cut(cc)) {
		overflow->cut_at = mrt_crowd_time(cc->in.now);
		cc->out.qwnd = (u64)cc->in.qwnd * KEPT_ON_OVERFLOW / ONE;
		cc->out.lambda = 0;
		overflow->slow_rounds = SLOW_ROUNDS;
		cc->counters[C_OVERFLOW_CUTS]++;
	}
}

/* Once a round: would a loss now be an overflow? A switch that marks gives better signs. */
bool mrt_overflow_is_likely(struct metaroce_cc *cc)
{
	const struct adaptive *state = mrt_adaptive_state(cc);
	u32 rtt = cc->in.min_rtt;

	return !state->marked && rtt_shows_queue(cc, rtt) && rtt_varies(cc, rtt) &&
	       is_near_top(cc, max(rtt, cc->in.srtt)) && is_beyond_chance(state);
}

/*
 * Is it time to sound the path? Not if the hint bounds the window, if the queue already shows as
 * more than the base, or if no queue has ever shown.
 */
static bool must_sound(struct metaroce_cc *cc)
{
	const struct adaptive *state = mrt_adaptive_state(cc);
	u32 qwnd = cc->in.qwnd;

	return cc->in.counts.repaired && state->horizon == LOSS_HORIZON && !cc->out.gap &&
	       qwnd >= max(state->overflow.sound_at, LEAST_SOUNDED_QWND) &&
	       qwnd <= cc->in.qwnd_max / 2 && cc->out.base_rtt > cc->out.omega &&
	       cc->in.min_rtt / 2 < cc->out.base_rtt &&
	       rtt_shows_queue(cc, state->overflow.top_rtt);
}

static void sound_path(struct metaroce_cc *cc)
{
	struct mrt_overflow *overflow = &mrt_adaptive_state(cc)->overflow;

	if (!overflow->sounding) {
		if (!must_sound(cc))
			return;
		overflow->sounding = LOW_ROUNDS + RETURN_ROUNDS;
		overflow->sounded_qwnd = cc->in.qwnd;
		overflow->sound_at = cc->in.qwnd * GROWTH_AFTER_MISS;
		overflow->sounded_base = cc->out.base_rtt;
		cc->out.qwnd /= SOUNDING_SHARE;
		cc->out.epsilon = 0;
		cc->counters[C_SOUNDINGS]++;
	} else if (--overflow->sounding > RETURN_ROUNDS) {
		cc->out.epsilon = 0;
	} else if (overflow->sounded_base > cc->out.base_rtt &&
		   rtt_shows_queue(cc, overflow->sounded_base)) {
		/* What seemed to be loss without a queue was behind one. */
		overflow->calm_packets = 0;
		overflow->calm_losses = 0;
		overflow->sound_at = overflow->sounded_qwnd * (SOUNDING_SHARE + 1) / SOUNDING_SHARE;
	} else if (cc->in.qwnd < overflow->sounded_qwnd) {
		cc->out.epsilon = max(cc->out.epsilon, overflow->sounded_qwnd - cc->in.qwnd);
	}
}

/*
 * Tracks the top of the queue. A stall of a host could pass for a higher top, which would hide
 * every later overflow. So a delay must last for two rounds, and after the first burst raises
 * the top only by steps. Heavy loss below the top lowers it again.
 */
static void track_top(struct metaroce_cc *cc)
{
	struct adaptive *state = mrt_adaptive_state(cc);
	struct mrt_overflow *overflow = &state->overflow;
	u32 rtt = min(overflow->last_min_rtt, cc->in.min_rtt);
	u32 top = max(overflow->top_rtt, cc->out.base_rtt);

	if (rtt > top)
		top += state->horizon < LOSS_HORIZON ? rtt - top : min(rtt - top, top / TOP_STEP);
	else if (state->loss > TOPPLING_LOSS && is_beyond_chance(state))
		top -= (top - max(rtt, cc->out.base_rtt)) / TOP_STEP;
	overflow->top_rtt = top;
	overflow->last_min_rtt = cc->in.min_rtt;
}

/* Once a round, after its growth has been set. */
void mrt_overflow_round(struct metaroce_cc *cc)
{
	struct mrt_overflow *overflow = &mrt_adaptive_state(cc)->overflow;

	track_top(cc);
	overflow->slow_rounds -= !!overflow->slow_rounds;
	/* More growth would only lengthen the queue, and take TCP's share of it. */
	if (!cc->in.counts.marked &&
	    (overflow->slow_rounds || is_long_and_full(cc, cc->in.min_rtt)))
		cc->out.epsilon = 1;
	sound_path(cc);
}
