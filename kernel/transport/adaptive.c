// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The adaptive algorithm. It keeps the baseline's reaction to marks, so the two
 * share a link, and once a round trip it decides what the rest should be.
 *
 * Loss is congestion only if there is a queue to overflow. Even the quickest
 * packet of the round must have waited, for as long as it takes to deliver
 * cfg.backlog of ours, or a share of a large window. Jitter and stalls leave that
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
 * The first bursts of an incast overshoot the hint many times over. The marks
 * and losses that follow bring the window to the hint, and no lower.
 *
 * A longer route and a queue of our own both raise the round trip. But behind its
 * own queue a connection keeps its rate, so one that has lost half of it, with no
 * mark or loss to blame, takes the round trip that it now sees for its base. It does not
 * if a queue has overflowed at about that round trip: others have then taken its share.
 *
 * Where even the least window is too much, crowd.c paces the connection.
 */
#include "adaptive.h"

#define C_RANDOM	MRT_C_CC_0	/* rounds whose losses were taken as random */
#define C_CONGESTED	MRT_C_CC_1	/* rounds whose losses were taken as congestion */
#define C_CLEAR		MRT_C_CC_2	/* rounds of faster growth */
#define C_REBASED	MRT_C_CC_3	/* times that the base round trip was forgotten */

#define SHORT_BURST	4
#define BACKLOG_SHARE	16
#define CLEAR_ROUNDS	4
#define IDLE_ROUNDS	64
#define GAMMA_STEP	(MRT_ONE / 8)
#define MAX_GAMMA	(4 * MRT_ONE)
#define MAX_EPSILON	(MRT_MAX_QWND / 2)
#define SLOW_ROUNDS	2
#define LONG_QUEUE_RTOS	4
#define LOSS_SHARE	2
#define MOST_PER_LOSS	8
#define WARY_ROUNDS	255
#define WARY_LOSS	(MRT_ONE / 8)

/*
 * Whole bursts save a host work, but lose a window's worth of acks with one
 * packet. So they shrink as loss rises, down to an ack for every packet.
 */
static void set_bursts(struct mrt_conn *conn, u32 loss)
{
	u32 burst = min(conn->cfg.min_burst, mrt_full_burst(conn));

	if (loss > SOME_LOSS)
		burst = min_t(u32, burst, loss > FREQUENT_LOSS ? 1 : SHORT_BURST);
	conn->window.min_burst = burst;
	conn->window.ack_all = loss > SOME_LOSS && burst == 1;
}

static void adaptive_init(struct mrt_conn *conn)
{
	conn->window.hint_rtt = MRT_RTT_DOUBTFUL_BASE;
	conn->window.trust_hint = true;
	set_bursts(conn, 0);
}

static void track_loss(struct adaptive *state, const struct mrt_cc_counts *counts)
{
	u32 sent = counts->delivered + counts->repaired;
	u32 horizon = max(sent, clamp_t(u32, state->horizon + sent, FIRST_HORIZON, LOSS_HORIZON));

	state->loss = div_u64((u64)state->loss * (horizon - sent) +
			      (u64)counts->repaired * MRT_ONE, horizon);
	state->horizon = min_t(u32, state->horizon + sent, LOSS_HORIZON);
	if (state->loss > (state->wary_rounds ? FREQUENT_LOSS : WARY_LOSS))
		state->wary_rounds = WARY_ROUNDS;
	else if (state->wary_rounds)
		state->wary_rounds--;
}

static bool is_twice_the_base(const struct mrt_window *win, const struct mrt_cc_signals *signals)
{
	return signals->min_rtt / 2 > (u64)win->base_rtt + win->omega;
}

static bool route_has_grown(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	const struct mrt_cc_counts *counts = &signals->counts;
	struct adaptive *state = mrt_adaptive_state(conn);
	u64 rate = div64_u64((u64)counts->delivered * 1000 * NSEC_PER_MSEC, signals->elapsed);

	rate = min_t(u64, rate, U32_MAX);
	state->rate = state->rate - state->rate / 4 + rate / 4;
	state->best_rate = max(state->best_rate, state->rate);
	if (!is_twice_the_base(&conn->window, signals) || rate >= state->best_rate / 2 ||
	    counts->marked || conn->window.gap || state->loss > FREQUENT_LOSS ||
	    signals->min_rtt / 2 < state->overflow_rtt ||
	    (u64)counts->repaired * MRT_ONE > (u64)counts->delivered * FREQUENT_LOSS)
		state->slow_rounds = 0;
	else
		state->slow_rounds++;
	return state->slow_rounds >= SLOW_ROUNDS;
}

static void rebase(struct mrt_conn *conn, u32 base_rtt)
{
	struct adaptive *state = mrt_adaptive_state(conn);

	conn->window.base_rtt = base_rtt;
	conn->window.hint_rtt = MRT_RTT_DOUBTFUL_BASE;
	state->rate = 0;
	state->best_rate = 0;
	state->slow_rounds = 0;
	mrt_count(conn, C_REBASED);
}

/* Little's law: how many of our packets stood in a queue throughout the round. */
static u64 backlog_of(const struct mrt_window *win, const struct mrt_cc_signals *signals)
{
	return div64_u64((u64)(signals->min_rtt - win->base_rtt) * signals->counts.delivered,
			 signals->elapsed);
}

/*
 * A long base round trip may be mostly a queue that was there when we came. Only its top
 * then shows, in too few packets for backlog_of(), but as a delay that no host causes.
 * A path that is a little longer than the best adds such a delay too, and for good. So it
 * counts only beside a mark, or for a while after much loss, which a full queue causes
 * again if we grow.
 */
static bool shows_top_of_queue(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	u32 base = conn->window.base_rtt;
	u64 least = max_t(u64, base / BACKLOG_SHARE, mrt_us(conn->cfg.rto_min_us) / 2);

	return (signals->counts.marked || mrt_adaptive_state(conn)->wary_rounds) &&
	       base > mrt_us(conn->cfg.default_rtt_us) && signals->min_rtt - base > least;
}

static void set_growth(struct mrt_conn *conn, const struct mrt_cc_signals *signals, bool clear)
{
	struct adaptive *state = mrt_adaptive_state(conn);
	struct mrt_window *win = &conn->window;
	u32 epsilon = conn->cfg.epsilon;
	u64 scaled = div_u64((u64)epsilon * win->base_rtt, mrt_us(conn->cfg.default_rtt_us));

	/*
	 * A sender that joins a standing queue would take it for distance. And where
	 * a queue is most of the round trip, all that share it are equally far.
	 */
	state->marked |= !!signals->counts.marked;
	if ((!state->marked && !state->overflow_rtt) ||
	    (win->hint_rtt == MRT_RTT_BASE && signals->min_rtt / 2 <= win->base_rtt))
		epsilon = clamp_t(u64, scaled, epsilon, MAX_EPSILON);
	if (!clear) {
		state->clear_rounds = 0;
	} else if (state->clear_rounds < CLEAR_ROUNDS) {
		state->clear_rounds++;
	} else {
		epsilon = max(epsilon, min(2 * win->epsilon, signals->qwnd / 2));
		/* A queue that is always full looks clear too, but for its losses. */
		if (state->loss <= FREQUENT_LOSS)
			win->hint_rtt = MRT_RTT_BASE;
		mrt_count(conn, C_CLEAR);
	}
	win->epsilon = epsilon;
}

static void set_gamma(struct mrt_conn *conn, const struct mrt_cc_signals *signals, bool queued)
{
	const struct mrt_cc_counts *counts = &signals->counts;
	u32 least = mrt_from_permille(conn->cfg.gamma_permille);
	struct mrt_window *win = &conn->window;
	u64 bits = (u64)counts->delivered * conn->mtu * 8;
	bool starved = counts->retransmitted ||
		       mrt_adaptive_state(conn)->clear_rounds == CLEAR_ROUNDS;

	if (queued)
		win->gamma = max(win->gamma - GAMMA_STEP, least);
	else if (starved && signals->qwnd >= signals->qwnd_max && !mrt_window_overshot(conn) &&
		 bits < signals->target_gbps * signals->elapsed)
		win->gamma = min_t(u32, win->gamma + GAMMA_STEP, MAX_GAMMA);
}

/*
 * Senders that give up one packet for each loss keep a queue full to its last place, and
 * take each place again as they leave it. Whoever is paced or new would never get one.
 */
static u32 cost_of_loss(const struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	u32 lambda = mrt_from_permille(conn->cfg.lambda_permille);

	if (signals->min_rtt < LONG_QUEUE_RTOS * mrt_us(conn->cfg.rto_min_us))
		return lambda;
	return lambda * clamp_t(u32, signals->qwnd / LOSS_SHARE, 1, MOST_PER_LOSS);
}

static void adaptive_evaluate(struct mrt_conn *conn, const struct mrt_cc_signals *signals)
{
	const struct mrt_cc_counts *counts = &signals->counts;
	struct adaptive *state = mrt_adaptive_state(conn);
	struct mrt_window *win = &conn->window;
	bool crowded, congested, queued;
	u64 backlog, allowed;

	/* The route may have changed, and after a pause we have no queue on it. */
	if (route_has_grown(conn, signals) ||
	    (signals->elapsed > (u64)IDLE_ROUNDS * signals->srtt && !counts->retransmitted))
		rebase(conn, signals->min_rtt);

	track_loss(state, counts);
	crowded = mrt_crowd_is_present(conn, signals);
	backlog = backlog_of(win, signals);
	allowed = max(conn->cfg.backlog, signals->qwnd / BACKLOG_SHARE);
	congested = backlog > allowed || state->loss > HEAVY_LOSS || crowded ||
		    shows_top_of_queue(conn, signals) ||
		    (state->loss > FREQUENT_LOSS && is_twice_the_base(win, signals) &&
		     signals->min_rtt - win->base_rtt >
		     LONG_QUEUE_RTOS * mrt_us(conn->cfg.rto_min_us));
	queued = congested || counts->marked;
	if (counts->retransmitted)
		mrt_count(conn, congested ? C_CONGESTED : C_RANDOM);

	if (congested && counts->repaired && !state->slow_rounds)
		state->overflow_rtt = signals->min_rtt;
	win->lambda = congested ? cost_of_loss(conn, signals) : 0;
	set_growth(conn, signals, !queued && 2 * backlog <= allowed);
	set_gamma(conn, signals, queued);
	set_bursts(conn, state->loss);
	mrt_crowd_set_gap(conn, signals);
	if (crowded || win->gap)
		win->epsilon = win->gap ? 0 : 1;
}

const struct mrt_cc_ops mrt_adaptive = {
	.name = "adaptive",
	.paces = true,
	.init = adaptive_init,
	.evaluate = adaptive_evaluate,
};
