// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The adaptive algorithm. It keeps the baseline's reaction to marks, so the two
 * share a link, and once a round trip it decides what the rest should be.
 *
 * Loss is congestion only if there is a queue to overflow. Even the quickest
 * packet of the round must have waited, for as long as it takes to deliver
 * a "backlog" of ours, or a share of a large window. Jitter and stalls leave that
 * minimum alone. A buffer too small to show such a queue gives itself away by the
 * rate of loss, and a long queue of the packets of others makes frequent loss
 * congestion too.
 *
 * Growth is in proportion to the round trip, so that near and far senders gain
 * rate alike. After a few rounds without any sign of a queue it doubles with
 * each further one.
 *
 * The rate hint becomes a window through the base round trip, because the
 * smoothed one would let a queue justify itself. Random loss leaves part of the
 * window waiting for timeouts, and rounding takes part of a small one. Gamma rises
 * to make those parts good, until there is a queue.
 *
 * Flows that collide meet queues and marks while other paths have room. Gamma rises then
 * too. And for its first rounds, or until a loss, a connection grows by a share of its
 * window, which so finds those paths soon. For longer, that would starve senders that do not.
 * A smaller share stays under frequent random loss, which keeps moving flows to other paths.
 *
 * The first bursts of an incast overshoot the hint many times over. The marks
 * and losses that follow bring the window to the hint, and no lower: see follow_hint().
 *
 * A longer route and a queue of our own both raise the round trip. But behind its
 * own queue a connection keeps its rate, so one that has lost half of it, with no
 * mark or loss to blame, takes the round trip that it now sees for its base. It does not
 * if a queue has overflowed at about that round trip: others have then taken its share.
 *
 * overflow.c knows a shallow buffer, and ease.c keeps a marked queue short. Where even
 * the least window is too much, crowd.c paces the connection.
 */
#include "adaptive.h"

#define SHORT_BURST	4
#define FEW_ACKS_QWND	64
#define BACKLOG_SHARE	16
#define CLEAR_ROUNDS	4
#define IDLE_ROUNDS	64
#define GAMMA_STEP	(ONE / 8)
#define MAX_GAMMA	(4 * ONE)
#define MAX_EPSILON	32768
#define SLOW_ROUNDS	2
#define LONG_QUEUE_RTOS	4
#define LOSS_SHARE	2
#define MOST_PER_LOSS	8
#define SHALLOW_SHARE	8
#define WARY_ROUNDS	255
#define WARY_LOSS	(ONE / 8)
#define STEPS_ON_LOSS	3
#define MANY_FLOWS	8
#define HEADER_SHARE	20	/* of the hinted rate, which payload cannot have */
#define YOUNG_ROUNDS	32
#define YOUNG_SHARE	8
#define LOSSY_SHARE	32

/*
 * Whole bursts save a host work, but lose a window's worth of acks with one
 * packet. So they shrink as loss rises, down to an ack for every packet. Those acks
 * load the link too, so a large window does without them for longer.
 */
static void set_bursts(struct metaroce_cc *cc, u32 loss)
{
	u32 burst = cc->settings.min_burst;

	if (loss > SOME_LOSS)
		burst = min_t(u32, burst, loss > FREQUENT_LOSS ? 1 : SHORT_BURST);
	cc->out.min_burst = burst;
	mrt_adaptive_flag(cc, METAROCE_CC_ACK_ALL, loss > FREQUENT_LOSS ||
			  (loss > SOME_LOSS && burst == 1 && cc->in.qwnd < FEW_ACKS_QWND));
}

/*
 * A sender that joins an incast has only ever seen its queue. To keep that from
 * lasting, the configured round trip can take off up to half of a doubtful base.
 */
static void set_hint_rtt(struct metaroce_cc *cc)
{
	if (mrt_adaptive_state(cc)->base_is_sure)
		cc->out.hint_rtt = U32_MAX;
	else
		cc->out.hint_rtt = max_t(u32, cc->settings.default_rtt, cc->out.base_rtt / 2);
}

static bool is_overshot(const struct metaroce_cc *cc)
{
	return cc->in.in_flight > cc->in.qwnd_max;
}

/*
 * With more outstanding than the rate hint allows, marks and losses tell of that excess.
 * They are to remove it, and no more. The least hint, though, says only that our share
 * is no greater.
 *
 * Section 6.3.3 leaves each flow's reduction to its own acks. But while closed flows
 * resend, the others send nothing new, and so get none.
 */
static void follow_hint(struct metaroce_cc *cc)
{
	bool overshot = is_overshot(cc);

	cc->out.qwnd_floor = overshot && cc->in.target_gbps != 1 ? cc->in.qwnd_max : 0;
	mrt_adaptive_flag(cc, METAROCE_CC_HINT_AT_ONCE,
			  overshot && (cc->in.flags & METAROCE_CC_IN_REPAIR));
}

static void adaptive_init(struct metaroce_cc *cc)
{
	mrt_adaptive_state(cc)->lambda = cc->settings.lambda;
	set_bursts(cc, 0);
}

static void adaptive_ack(struct metaroce_cc *cc)
{
	set_hint_rtt(cc);
	mrt_overflow_note_ack(cc);
	follow_hint(cc);
	/* By section 6.3.3 alone, any number of flows at the floor would protect each other. */
	if (cc->in.qwnd > cc->in.qwnd_max)
		cc->out.protected_flows = cc->in.qwnd_max / cc->settings.fwnd_floor;
}

/* Above the hint each loss costs a whole packet, even if losses are otherwise free. */
static void adaptive_loss(struct metaroce_cc *cc)
{
	u32 excess = cc->in.qwnd - min(cc->in.qwnd, cc->in.qwnd_max), lost = cc->event.lost;

	follow_hint(cc);
	mrt_crowd_note_loss(cc);
	excess = min(excess, lost);
	cc->out.lambda = div_u64((u64)excess * ONE +
				 (u64)(lost - excess) * mrt_adaptive_state(cc)->lambda, lost);
	mrt_overflow_note_loss(cc);
}

/*
 * After an overshoot a full buffer has dropped our packets, and a timeout needs no probe
 * to confirm it. In an incast every flow of every sender would probe at once, and
 * overflow that buffer again.
 */
static void adaptive_timeout(struct metaroce_cc *cc)
{
	mrt_adaptive_state(cc)->overflow.timed_out = true;
	mrt_adaptive_flag(cc, METAROCE_CC_NO_PROBE, is_overshot(cc));
}

static void track_loss(struct adaptive *state, const struct metaroce_cc_counts *counts)
{
	u32 sent = counts->delivered + counts->repaired;
	u32 horizon = max(sent, clamp_t(u32, state->horizon + sent, FIRST_HORIZON, LOSS_HORIZON));

	state->loss = div_u64((u64)state->loss * (horizon - sent) +
			      (u64)counts->repaired * ONE, horizon);
	state->horizon = min_t(u32, state->horizon + sent, LOSS_HORIZON);
	if (state->loss > (state->wary_rounds ? FREQUENT_LOSS : WARY_LOSS))
		state->wary_rounds = WARY_ROUNDS;
	else if (state->wary_rounds)
		state->wary_rounds--;
}

static bool is_twice_the_base(struct metaroce_cc *cc)
{
	return cc->in.min_rtt / 2 > (u64)cc->out.base_rtt + cc->out.omega;
}

static bool route_has_grown(struct metaroce_cc *cc)
{
	const struct metaroce_cc_counts *counts = &cc->in.counts;
	struct adaptive *state = mrt_adaptive_state(cc);
	u64 rate = div64_u64((u64)counts->delivered * 1000 * NSEC_PER_MSEC, cc->in.elapsed);

	rate = min_t(u64, rate, U32_MAX);
	state->rate = state->rate - state->rate / 4 + rate / 4;
	state->best_rate = max(state->best_rate, state->rate);
	if (!is_twice_the_base(cc) || rate >= state->best_rate / 2 ||
	    counts->marked || cc->out.gap || state->loss > FREQUENT_LOSS ||
	    cc->in.min_rtt / 2 < state->overflow_rtt ||
	    (u64)counts->repaired * ONE > (u64)counts->delivered * FREQUENT_LOSS)
		state->slow_rounds = 0;
	else
		state->slow_rounds++;
	return state->slow_rounds >= SLOW_ROUNDS;
}

static void reset_base_rtt(struct metaroce_cc *cc, u32 base_rtt)
{
	struct adaptive *state = mrt_adaptive_state(cc);

	cc->out.base_rtt = base_rtt;
	state->base_is_sure = false;
	state->rate = 0;
	state->best_rate = 0;
	state->slow_rounds = 0;
	state->overflow.last_rtt = 0;
	state->overflow.top_rtt = 0;
	cc->counters[C_REBASED]++;
}

/* Little's law: how many of our packets stood in a queue throughout the round. */
static u64 backlog_of(struct metaroce_cc *cc)
{
	return div64_u64((u64)(cc->in.min_rtt - cc->out.base_rtt) * cc->in.counts.delivered,
			 cc->in.elapsed);
}

/*
 * A long base round trip may be mostly a queue that was there when we came. Only its top
 * then shows, in too few packets for backlog_of(), but as a delay that no host causes.
 * A path that is a little longer than the best adds such a delay too, and for good. So it
 * counts only beside a mark, or for a while after much loss, which a full queue causes
 * again if we grow.
 */
static bool shows_top_of_queue(struct metaroce_cc *cc)
{
	u32 base = cc->out.base_rtt;
	u64 least = max_t(u64, base / BACKLOG_SHARE, cc->settings.rto_min / 2);

	return (cc->in.counts.marked || mrt_adaptive_state(cc)->wary_rounds) &&
	       base > cc->settings.default_rtt && cc->in.min_rtt - base > least;
}

static void set_growth(struct metaroce_cc *cc, bool clear)
{
	struct adaptive *state = mrt_adaptive_state(cc);
	u32 epsilon = cc->settings.epsilon;
	u64 scaled = div_u64((u64)epsilon * cc->out.base_rtt, cc->settings.default_rtt);

	/*
	 * A sender that joins a standing queue would take it for distance. And where
	 * a queue is most of the round trip, all that share it are equally far.
	 */
	state->marked |= !!cc->in.counts.marked;
	if ((!state->marked && !state->overflow_rtt) ||
	    (state->base_is_sure && cc->in.min_rtt / 2 <= cc->out.base_rtt))
		epsilon = clamp_t(u64, scaled, epsilon, MAX_EPSILON);
	if (!clear) {
		state->clear_rounds = 0;
	} else if (state->clear_rounds < CLEAR_ROUNDS) {
		state->clear_rounds++;
	} else {
		epsilon = max(epsilon, min(2 * cc->out.epsilon, cc->in.qwnd / 2));
		/* A queue that is always full looks clear too, but for its losses. */
		if (state->loss <= FREQUENT_LOSS)
			state->base_is_sure = true;
		cc->counters[C_CLEAR]++;
	}
	cc->out.epsilon = epsilon;
}

/* Is the queue on the quickest of many paths short, and shorter than on the others? */
static bool has_emptier_path(struct metaroce_cc *cc)
{
	u32 base = cc->out.base_rtt;
	u64 least = cc->in.min_rtt - base, usual = cc->in.srtt - min(cc->in.srtt, base);

	return cc->in.active_flows >= MANY_FLOWS && 5 * least < 4 * usual && least < base / 2 &&
	       cc->in.counts.marked * 2 < cc->in.counts.delivered &&
	       mrt_adaptive_state(cc)->loss < HEAVY_LOSS;
}

/* Often, and in ones and twos: a dead path or a full buffer would leave it to timeouts. */
static bool loses_at_random(struct metaroce_cc *cc)
{
	return mrt_adaptive_state(cc)->loss > FREQUENT_LOSS &&
	       2 * cc->in.counts.timed_out < cc->in.counts.retransmitted;
}

static void raise_gamma(struct metaroce_cc *cc, u32 steps)
{
	if (!is_overshot(cc))
		cc->out.gamma = min_t(u32, cc->out.gamma + steps * GAMMA_STEP, MAX_GAMMA);
}

/* After set_growth(), because a young connection with an emptier path grows faster. */
static void reach_for_hint(struct metaroce_cc *cc, bool queued)
{
	const struct metaroce_cc_counts *counts = &cc->in.counts;
	struct adaptive *state = mrt_adaptive_state(cc);
	u64 bits = (u64)counts->delivered * cc->settings.mtu * 8;
	u64 hinted = cc->in.target_gbps * cc->in.elapsed;

	if (has_emptier_path(cc)) {
		if (bits >= hinted - hinted / HEADER_SHARE)
			return;
		if (state->rounds < YOUNG_ROUNDS && !counts->retransmitted)
			cc->out.epsilon = max(cc->out.epsilon, cc->in.qwnd / YOUNG_SHARE);
		else if (loses_at_random(cc))
			cc->out.epsilon = max(cc->out.epsilon, cc->in.qwnd / LOSSY_SHARE);
		if (cc->in.qwnd + cc->out.epsilon >= cc->in.qwnd_max)
			raise_gamma(cc, 1);
	} else if (queued) {
		cc->out.gamma = max(cc->out.gamma - GAMMA_STEP, cc->settings.gamma);
	} else if (cc->in.qwnd >= cc->in.qwnd_max && bits < hinted) {
		if (counts->retransmitted)
			raise_gamma(cc, STEPS_ON_LOSS);
		else if (state->clear_rounds == CLEAR_ROUNDS)
			raise_gamma(cc, 1);
	}
}

/*
 * Senders that give up one packet for each loss keep a queue full to its last place, and
 * take each place again as they leave it. Whoever is paced or new would never get one.
 */
static u32 cost_of_loss(struct metaroce_cc *cc)
{
	u32 lambda = cc->settings.lambda;

	if (cc->in.min_rtt >= LONG_QUEUE_RTOS * cc->settings.rto_min)
		return lambda * clamp_t(u32, cc->in.qwnd / LOSS_SHARE, 1, MOST_PER_LOSS);
	/* In some rounds a shallow queue does not show. The others make up for their losses. */
	return mrt_overflow_is_likely(cc) ? lambda + lambda / SHALLOW_SHARE : lambda;
}

static void adaptive_round(struct metaroce_cc *cc)
{
	const struct metaroce_cc_counts *counts = &cc->in.counts;
	struct adaptive *state = mrt_adaptive_state(cc);
	bool backed_up, crowded, congested, queued;
	u64 backlog, allowed;

	/* The route may have changed, and after a pause we have no queue on it. */
	if (route_has_grown(cc) ||
	    (cc->in.elapsed > (u64)IDLE_ROUNDS * cc->in.srtt && !counts->retransmitted))
		reset_base_rtt(cc, cc->in.min_rtt);

	state->rounds = counts->repaired ? YOUNG_ROUNDS : min(state->rounds + 1, YOUNG_ROUNDS);
	track_loss(state, counts);
	crowded = mrt_crowd_is_present(cc);
	backlog = backlog_of(cc);
	allowed = max(cc->settings.backlog, cc->in.qwnd / BACKLOG_SHARE);
	/* On a fabric that marks, a path with room means that no buffer has overflowed. */
	backed_up = backlog > allowed &&
		    !(state->marked && loses_at_random(cc) && has_emptier_path(cc));
	congested = backed_up || state->loss > HEAVY_LOSS || crowded ||
		    shows_top_of_queue(cc) || mrt_overflow_is_likely(cc) ||
		    (state->loss > FREQUENT_LOSS && is_twice_the_base(cc) &&
		     cc->in.min_rtt - cc->out.base_rtt >
		     LONG_QUEUE_RTOS * cc->settings.rto_min);
	mrt_adaptive_flag(cc, METAROCE_CC_RESEND_AGAIN, !congested && state->loss > FREQUENT_LOSS);
	queued = congested || counts->marked;
	if (counts->retransmitted)
		cc->counters[congested ? C_CONGESTED : C_RANDOM]++;

	if (congested && counts->repaired && !state->slow_rounds)
		state->overflow_rtt = cc->in.min_rtt;
	state->lambda = congested ? cost_of_loss(cc) : 0;
	set_growth(cc, !queued && 2 * backlog <= allowed);
	reach_for_hint(cc, queued);
	set_bursts(cc, state->loss);
	mrt_overflow_round(cc);
	mrt_ease_round(cc, backlog);
	mrt_crowd_set_gap(cc);
	if (crowded || cc->out.gap)
		cc->out.epsilon = cc->out.gap ? 0 : 1;
}

const struct metaroce_cc_ops mrt_adaptive = {
	.name = "adaptive",
	.abi = METAROCE_CC_ABI,
	.init = adaptive_init,
	.start = mrt_crowd_join,
	.ack = adaptive_ack,
	.loss = adaptive_loss,
	.timeout = adaptive_timeout,
	.round = adaptive_round,
};
