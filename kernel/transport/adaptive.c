// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The adaptive algorithm. It keeps the baseline's reaction to ECN marks, so the two can share a
 * link. Once a round it chooses the other parameters. adaptive.h has the terms.
 *
 * Loss. The baseline shrinks its window for every loss, and so starves on a path that loses
 * packets at random. Here a loss costs nothing unless there is a queue that could have
 * overflowed. The packets that we keep in a queue are, by Little's law,
 *
 *	backlog = (the round's least RTT - base RTT) * delivery rate
 *
 * Jitter and stalls of a host do not raise that least RTT. Loss is congestion if the backlog
 * exceeds both the setting "backlog" and a share of the window. It also is if it is heavy, or
 * frequent behind a long queue of other senders' packets.
 *
 * Growth. Epsilon is in proportion to the base RTT, so that near and far senders gain rate
 * alike. After a few rounds without any sign of a queue it doubles with each further one.
 *
 * The rate hint. It becomes a window through the base RTT: with the smoothed one, a queue would
 * raise the window that causes it. That window can fall short of the hinted rate, when part of
 * it waits for timeouts or is lost to rounding. Gamma then rises, until there is a queue. The
 * first bursts of an incast overshoot the hint many times over, and the marks and losses that
 * follow bring the window down to the hint but no lower: see follow_hint().
 *
 * Collisions. Flows that share a path meet queues and marks while other paths have room. Gamma
 * rises then too. For its first rounds, or until a loss, the connection also grows by a share of
 * its window, which opens flows on those paths soon. For longer, that would starve senders that
 * do not. A smaller share stays under frequent random loss, which keeps moving flows.
 *
 * Route changes. A longer route and a queue of our own both raise the RTT, but behind its own
 * queue a connection keeps its rate. So one that has lost half of its rate, without marks or
 * losses, takes the present RTT for its base. It does not if a queue has overflowed at about
 * that RTT: other senders have then taken its share.
 *
 * overflow.c detects a shallow buffer, and ease.c keeps a marked queue short. Where even the
 * least window is too much, crowd.c paces the connection.
 */
#include "adaptive.h"

#define SHORT_BURST	4	/* packets, under some loss */
#define FEW_ACKS_QWND	64	/* a smaller window asks for every ack sooner */
#define BACKLOG_SHARE	16	/* a backlog of 1/16 of the window is not yet a queue */
#define CLEAR_ROUNDS	4	/* without a queue, before growth doubles */
#define IDLE_ROUNDS	64	/* of pause, after which the base is forgotten */
#define GAMMA_STEP	(ONE / 8)
#define MAX_GAMMA	(4 * ONE)
#define MAX_EPSILON	32768
#define SLOW_ROUNDS	2	/* at half the rate, which show a longer route */
#define LONG_QUEUE_RTOS	4	/* a delay of so many rto_min is a long queue */
#define LOSS_SHARE	2	/* behind one, a loss costs lambda times QWND / 2... */
#define MOST_PER_LOSS	8	/* ...but at most so many times lambda */
#define SHALLOW_SHARE	8	/* behind a shallow buffer it costs 1/8 more */
#define WARY_ROUNDS	255	/* see shows_top_of_queue() */
#define WARY_LOSS	(ONE / 8)
#define STEPS_ON_LOSS	3	/* of gamma, in a round with retransmissions */
#define MANY_FLOWS	8	/* enough to compare their paths */
#define HEADER_SHARE	20	/* of the hinted rate, which payload cannot have */
#define YOUNG_ROUNDS	32	/* for which a window may grow by 1/YOUNG_SHARE */
#define YOUNG_SHARE	8
#define LOSSY_SHARE	32	/* and later, under random loss, by 1/32 */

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
 * Chooses the RTT that turns the hint into a window. A sender that joins an incast has never
 * seen the path without a queue, so its base is too long, and its window would keep that queue
 * up. Until the base is sure it uses default_rtt, or half of the base if that is more.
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
 * While more is in flight than the hint allows, marks and losses come from that excess, and must
 * not take the window below the hint. A hint of 1 Gbit/s gives no such floor: it is the least
 * that the wire can say, and our share may be far smaller.
 *
 * Each flow's own acks normally reduce it to the hint (section 6.3.3). But while closed flows
 * resend, the others send nothing and get no acks, so the cut is then made at once.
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
	/* Protect only as many flows as the hint has room for, or QWND would stay above it. */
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
 * Is there a queue that backlog_of() misses? A long base may be mostly a queue that was there
 * before we came. We then see only its top, as a small delay that is still more than a host
 * causes. A slightly longer path adds such a delay too. So it counts only together with a mark,
 * or for WARY_ROUNDS after much loss.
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
	 * Scale growth by the base only if that is really distance: no queue has ever shown, or
	 * the base is sure and still at least half of the round trip.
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

/* Is loss frequent, and mostly found by acks? A dead path or a full buffer causes timeouts. */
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

/*
 * Adjusts gamma so that the connection reaches the hinted rate. It may raise the epsilon that
 * set_growth() has chosen, and so comes after that.
 */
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
 * Lambda for a congested round. If a loss cost one packet, senders would keep a long queue full,
 * and refill each place as it came free. A paced or new sender would never get one.
 */
static u32 cost_of_loss(struct metaroce_cc *cc)
{
	u32 lambda = cc->settings.lambda;

	if (cc->in.min_rtt >= LONG_QUEUE_RTOS * cc->settings.rto_min)
		return lambda * clamp_t(u32, cc->in.qwnd / LOSS_SHARE, 1, MOST_PER_LOSS);
	/* A shallow queue is missed in some rounds, so losses cost more in the others. */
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
