// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The calls to a connection's algorithm (section 6.2).
 *
 * An algorithm is not trusted. It gets a copy of the signals and the controls, in
 * conn->cc, and the transport takes back only the controls, each within a range.
 * So whatever it writes, the connection keeps a window of qwnd_min, cannot raise
 * its window past the rate hint's, and never pauses for long.
 */
#include "adaptive.h"
#include "internal.h"

#define MOST_EPSILON	(MRT_MAX_QWND / 2)
#define MOST_REDUCTION	(8 * MRT_ONE)
#define LEAST_GAMMA	(MRT_ONE / 4)
#define MOST_GAMMA	(4 * MRT_ONE)
#define MOST_GAP_MS	2000
#define MOST_GAP_RTTS	32
#define KEPT_FLAGS	(METAROCE_CC_ACK_ALL | METAROCE_CC_HINT_AT_ONCE | METAROCE_CC_NO_PROBE | \
			 METAROCE_CC_RESEND_AGAIN)

/* The baseline has no hooks: window.c runs with the parameters as they were set. */
static const struct metaroce_cc_ops baseline = {
	.name = "baseline",
	.abi = METAROCE_CC_ABI,
};

const struct metaroce_cc_ops *const mrt_algorithms[MRT_NUM_ALGORITHMS] = {
	[MRT_CC_BASELINE] = &baseline,
	[MRT_CC_ADAPTIVE] = &mrt_adaptive,
};

static void fill_counts(struct metaroce_cc_counts *to, const struct mrt_cc_counts *counts)
{
	to->delivered = counts->delivered;
	to->marked = counts->marked;
	to->retransmitted = counts->retransmitted;
	to->timed_out = counts->timed_out;
	to->repaired = counts->repaired;
}

static void fill_signals(struct mrt_conn *conn)
{
	struct metaroce_cc_signals *in = &conn->cc.in;
	const struct mrt_window *win = &conn->window;

	in->now = conn->now;
	in->elapsed = conn->now - win->round_at ?: 1;
	fill_counts(&in->counts, &win->counts);
	in->flags = (mrt_in_fast_start(win) ? METAROCE_CC_IN_FAST_START : 0) |
		    (list_empty(&conn->borrowing_flows) ? 0 : METAROCE_CC_IN_REPAIR) |
		    (win->after_silence ? METAROCE_CC_AFTER_SILENCE : 0);
	in->qwnd = win->qwnd;
	in->qwnd_max = win->qwnd_max;
	in->in_flight = conn->outstanding;
	in->target_gbps = win->target_gbps;
	in->min_rtt = win->min_rtt;
	in->srtt = conn->rtt.srtt;
	in->mdev = conn->rtt.mdev;
	in->active_flows = win->active_flows;
}

static void fill_flow_signals(struct metaroce_cc_flow *to, const struct mrt_tx_flow *flow)
{
	if (!flow) {
		memset(to, 0, sizeof(*to));
		return;
	}
	to->last_sent = flow->last_tx;
	fill_counts(&to->counts, &flow->counts);
	to->id = flow->id;
	to->fwnd = flow->fwnd;
	to->in_flight = flow->outstanding;
	to->srtt = flow->rtt.srtt;
	to->mdev = flow->rtt.mdev;
}

/* Fills in conn->cc for a hook. @flow and @event may be NULL. */
static void fill_hook_view(struct mrt_conn *conn, const struct mrt_tx_flow *flow,
			   const struct metaroce_cc_event *event)
{
	const struct mrt_window *win = &conn->window;
	struct metaroce_cc *cc = &conn->cc;

	fill_signals(conn);
	fill_flow_signals(&cc->flow, flow);
	cc->event = event ? *event : (struct metaroce_cc_event){};
	cc->out = (struct metaroce_cc_controls) {
		.qwnd = win->qwnd,
		.fwnd = flow ? flow->fwnd : 0,
		.epsilon = win->epsilon,
		.beta = win->beta,
		.lambda = win->lambda,
		.qwnd_floor = win->qwnd_floor,
		.gamma = win->gamma,
		.omega = win->omega,
		.hint_rtt = win->hint_rtt,
		.protected_flows = win->protected_flows,
		.base_rtt = win->base_rtt,
		.min_burst = win->min_burst,
		.rate_mbps = win->rate_mbps,
		.gap = win->gap,
		.flags = win->flags,
	};
}

static void apply_windows(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	u32 qwnd = conn->cc.out.qwnd, fwnd = conn->cc.out.fwnd;
	bool sets_qwnd = qwnd != conn->window.qwnd;

	if (mrt_in_fast_start(&conn->window))
		return;
	if (flow && fwnd != flow->fwnd)
		mrt_window_resize_flow(conn, flow, fwnd);
	if (sets_qwnd)
		mrt_window_resize(conn, qwnd);
}

/* Clamps and applies the controls that a hook has left in conn->cc, except for the gap. */
static void apply_controls(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	const struct metaroce_cc_controls *out = &conn->cc.out;
	struct mrt_window *win = &conn->window;

	win->epsilon = min_t(u32, out->epsilon, MOST_EPSILON);
	win->beta = min_t(u32, out->beta, MOST_REDUCTION);
	win->lambda = min_t(u32, out->lambda, MOST_REDUCTION);
	win->qwnd_floor = min(out->qwnd_floor, win->qwnd_max);
	win->gamma = clamp_t(u32, out->gamma, LEAST_GAMMA, MOST_GAMMA);
	win->omega = min(out->omega, max_t(u32, mrt_us(conn->cfg.omega_us), conn->rtt.srtt));
	win->hint_rtt = out->hint_rtt;
	win->protected_flows = out->protected_flows;
	if (unlikely(out->base_rtt != win->base_rtt) && win->min_rtt != U32_MAX)
		win->base_rtt = clamp_t(u32, out->base_rtt, win->base_rtt, win->min_rtt);
	win->min_burst = clamp_t(u32, out->min_burst, 1, MRT_MAX_BURST);
	win->rate_mbps = out->rate_mbps;
	win->flags = out->flags & KEPT_FLAGS;
	apply_windows(conn, flow);
	memcpy(&conn->counters[MRT_C_CC_0], conn->cc.counters,
	       (MRT_C_CC_3 + 1 - MRT_C_CC_0) * sizeof(u64));
}

/* Runs one of the algorithm's hooks, which must exist. @flow and @event may be NULL. */
void mrt_cc_call(struct mrt_conn *conn, void (*hook)(struct metaroce_cc *cc),
		 struct mrt_tx_flow *flow, const struct metaroce_cc_event *event)
{
	fill_hook_view(conn, flow, event);
	hook(&conn->cc);
	apply_controls(conn, flow);
}

/*
 * Runs @start or @round, which get more signals and may set a gap. No other hook may: a new gap
 * restarts the wait for the peer, so a @timeout hook could keep a dead connection alive.
 */
static void call_with_gap(struct mrt_conn *conn, void (*hook)(struct metaroce_cc *cc))
{
	u64 longest = conn->window.longest_rtt, most = mrt_ms(MOST_GAP_MS);
	struct metaroce_cc *cc = &conn->cc;

	fill_hook_view(conn, NULL, NULL);
	cc->in.remaining = mrt_packets_remaining(conn, U32_MAX);
	cc->in.host_rtt = mrt_peer_least_rtt(conn);
	if (mrt_peer_fetch_note(conn, &cc->note))
		cc->in.flags |= METAROCE_CC_HAS_NOTE;
	hook(cc);
	apply_controls(conn, NULL);
	if (longest)
		most = min(most, MOST_GAP_RTTS * longest);
	mrt_pace_set(conn, min_t(u64, cc->out.gap, most));
}

static u32 from_permille(u32 permille)
{
	return permille * MRT_ONE / 1000;
}

static const struct metaroce_cc_ops *find_algorithm(struct mrt_conn *conn)
{
	const struct metaroce_cc_ops *ops = NULL;
	u32 number = conn->cfg.algorithm;

	if (number < MRT_NUM_ALGORITHMS)
		return mrt_algorithms[number];
	if (conn->ops->get_algorithm)
		ops = conn->ops->get_algorithm(conn, number);
	conn->algorithm_is_hosts = ops;
	return ops ?: mrt_algorithms[MRT_CC_ADAPTIVE];
}

void mrt_cc_open(struct mrt_conn *conn)
{
	struct metaroce_cc_settings *settings = &conn->cc.settings;
	const struct mrt_config *cfg = &conn->cfg;
	struct mrt_window *win = &conn->window;

	memset(&conn->cc, 0, offsetof(struct metaroce_cc, counters));
	*settings = (struct metaroce_cc_settings) {
		.default_rtt = mrt_us(cfg->default_rtt_us),
		.rto_min = mrt_us(cfg->rto_min_us),
		.mtu = conn->mtu,
		.qwnd_min = cfg->qwnd_min,
		.fwnd_max = cfg->fwnd_max,
		.fwnd_floor = cfg->fwnd_floor,
		.backlog = cfg->backlog,
		.min_burst = min(cfg->min_burst, mrt_full_burst(conn)),
		.epsilon = cfg->epsilon,
		.beta = from_permille(cfg->beta_permille),
		.lambda = from_permille(cfg->lambda_permille),
		.gamma = from_permille(cfg->gamma_permille),
		.omega = mrt_us(cfg->omega_us),
	};
	win->epsilon = settings->epsilon;
	win->beta = settings->beta;
	win->lambda = settings->lambda;
	win->gamma = settings->gamma;
	win->omega = settings->omega;
	win->protected_flows = MRT_MAX_FLOWS;
	win->min_burst = 1;
	win->base_rtt = U32_MAX;
	win->min_rtt = U32_MAX;
	win->round_at = conn->now;

	conn->algorithm = find_algorithm(conn);
	if (conn->algorithm->init)
		mrt_cc_call(conn, conn->algorithm->init, NULL, NULL);
}

void mrt_cc_close(struct mrt_conn *conn)
{
	if (conn->algorithm_is_hosts && conn->ops->put_algorithm)
		conn->ops->put_algorithm(conn, conn->algorithm);
}

/* The connection would like to send its first packet. */
void mrt_cc_start(struct mrt_conn *conn)
{
	if (conn->algorithm->start)
		call_with_gap(conn, conn->algorithm->start);
}

static void archive_flow_counts(struct mrt_tx_flow *flow)
{
	flow->past_counts.delivered += flow->counts.delivered;
	flow->past_counts.marked += flow->counts.marked;
	flow->past_counts.retransmitted += flow->counts.retransmitted;
	flow->past_counts.timed_out += flow->counts.timed_out;
	memset(&flow->counts, 0, sizeof(flow->counts));
}

/* After an ack: ends the round, if it is due. */
void mrt_cc_round(struct mrt_conn *conn)
{
	const struct metaroce_cc_ops *algorithm = conn->algorithm;
	struct mrt_window *win = &conn->window;
	u32 i;

	if (win->min_rtt == U32_MAX ||
	    (conn->now - win->round_at < conn->rtt.srtt && !win->gap && !win->after_silence))
		return;
	for (i = 0; i < conn->num_flows; i++) {
		if (algorithm->flow_round)
			mrt_cc_call(conn, algorithm->flow_round, &conn->flows[i], NULL);
		archive_flow_counts(&conn->flows[i]);
	}
	if (algorithm->round) {
		call_with_gap(conn, algorithm->round);
		if (conn->cc.out.flags & METAROCE_CC_POST_NOTE)
			mrt_peer_post_note(conn, &conn->cc.note);
	} else if (win->gap) {
		/* Nothing else would end the gap that @start has set. */
		mrt_pace_set(conn, 0);
	}
	win->round_at = conn->now;
	win->min_rtt = U32_MAX;
	win->after_silence = false;
	memset(&win->counts, 0, sizeof(win->counts));
}
