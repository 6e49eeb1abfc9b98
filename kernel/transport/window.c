// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The windows: fast start, the baseline's reactions, flow activation, and the
 * reduction towards the limit that hint.c sets (sections 6.1, 6.3 and 7.4).
 *
 * Every change of a whole packet goes through mrt_window_set(), which keeps
 * QWND the sum of all FWND.
 *
 *	            a loss, a mark, an ack while more is waiting to be sent,
 *	            a round trip gone by, or QWND at its limit
 *	FAST_START ---------------------------------------------------------> STEADY
 *	           <---------------- idle for fast_start_idle_ms -------------
 *
 * In FAST_START the windows grow with each packet sent. In STEADY only acks move them.
 *
 * The parameters of all these are the algorithm's, whose hooks run ahead of each reaction.
 */
#include "internal.h"

/* The most packets of growth that can be saved up. More would overflow win->fraction. */
#define MOST_SAVED_GROWTH 16384

void mrt_window_set(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 fwnd)
{
	struct mrt_window *win = &conn->window;

	WARN_ON_ONCE(fwnd > conn->cfg.fwnd_max);
	win->qwnd += fwnd - flow->fwnd;
	win->active_flows += !!fwnd - !!flow->fwnd;
	flow->fwnd = fwnd;
	if (flow == win->bootstrap && (!fwnd || fwnd >= conn->cfg.fast_start_burst))
		win->bootstrap = NULL;
	mrt_flow_schedule(conn, flow);
}

static void enter_fast_start(struct mrt_conn *conn)
{
	struct mrt_window *win = &conn->window;
	u32 i;

	for (i = 0; i < conn->num_flows; i++)
		mrt_window_set(conn, &conn->flows[i], 0);
	win->fraction = 0;
	win->phase = MRT_FAST_START;
	win->fast_start_flow = 0;
}

/* Tops the windows up to QWND_min, which a short fast start may not reach. */
static void fill_to_min(struct mrt_conn *conn)
{
	u32 i;

	for (i = 0; i < conn->num_flows && conn->window.qwnd < conn->cfg.qwnd_min; i++) {
		struct mrt_tx_flow *flow = &conn->flows[i];
		u32 fwnd = flow->fwnd + conn->cfg.qwnd_min - conn->window.qwnd;

		mrt_window_set(conn, flow, min(fwnd, conn->cfg.fwnd_max));
	}
}

static void exit_fast_start(struct mrt_conn *conn)
{
	if (!mrt_in_fast_start(&conn->window))
		return;
	conn->window.phase = MRT_STEADY;
	fill_to_min(conn);
}

void mrt_window_init(struct mrt_conn *conn)
{
	conn->window.qwnd_max = max(conn->cfg.fast_start_qwnd, conn->cfg.qwnd_min);
	enter_fast_start(conn);
	mrt_cc_open(conn);
}

/* The peer refuses @flow, so its window goes to one that it accepts. */
void mrt_window_close_flow(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	struct mrt_tx_flow *heir = &conn->flows[flow->id % conn->num_flows];

	mrt_window_set(conn, heir, min_t(u32, heir->fwnd + flow->fwnd, conn->cfg.fwnd_max));
	mrt_window_set(conn, flow, 0);
	if (!mrt_in_fast_start(&conn->window))
		fill_to_min(conn);
}

/* The burst of one flow in fast start: small enough for every usable pair to get one. */
static u32 fast_start_burst(const struct mrt_conn *conn)
{
	u32 pairs = hweight64(conn->ports.usable);

	if (pairs == 1)
		return conn->cfg.fast_start_burst;
	return clamp_t(u32, conn->cfg.fast_start_qwnd / pairs, 1, conn->cfg.fast_start_burst);
}

/* Picks flows in turn, for a burst each (Figure 6.2). NULL when fast start must end. */
static struct mrt_tx_flow *fast_start_pick(struct mrt_conn *conn, u32 *room)
{
	u32 limit = min(conn->window.qwnd_max, conn->cfg.fast_start_qwnd);
	u32 burst = fast_start_burst(conn);
	struct mrt_window *win = &conn->window;
	struct mrt_tx_flow *flow;
	u32 i;

	if (!conn->outstanding)
		win->fast_start_at = conn->now;
	if (win->qwnd >= limit || conn->now - win->fast_start_at > mrt_estimated_rtt(conn))
		return NULL;

	for (i = 0; i < conn->num_flows; i++) {
		win->fast_start_flow %= conn->num_flows;
		flow = &conn->flows[win->fast_start_flow];
		*room = min(burst - flow->outstanding % burst, limit - win->qwnd);
		*room = min(*room, conn->cfg.fwnd_max - flow->outstanding);
		*room = min(*room, mrt_flow_span_room(conn, flow));
		if (*room)
			return flow;
		win->fast_start_flow++;
	}
	return NULL;
}

/* The flow for the next burst of new packets, and how many it can take. */
struct mrt_tx_flow *mrt_window_pick(struct mrt_conn *conn, u32 *room)
{
	u64 idle = mrt_ms(conn->cfg.fast_start_idle_ms);
	struct mrt_tx_flow *flow, *next;

	if (idle && !conn->outstanding && !mrt_in_fast_start(&conn->window) &&
	    conn->now - conn->last_tx >= idle)
		enter_fast_start(conn);
	if (mrt_in_fast_start(&conn->window)) {
		flow = fast_start_pick(conn, room);
		if (flow)
			return flow;
		exit_fast_start(conn);
	}
	list_for_each_entry_safe(flow, next, &conn->ready_flows, ready) {
		*room = mrt_flow_room(conn, flow);
		if (*room)
			return flow;
		/* The algorithm has raised min_burst. The flow's next ack brings it back. */
		list_del_init(&flow->ready);
	}
	return NULL;
}

/* In fast start the windows grow with each packet that they do not cover. */
void mrt_window_sent(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	if (likely(!mrt_in_fast_start(&conn->window)))
		return;
	if (flow->outstanding > flow->fwnd)
		mrt_window_set(conn, flow, flow->outstanding);
	if (!(flow->outstanding % fast_start_burst(conn)))
		conn->window.fast_start_flow++;
}

/* The rate hint leaves the lowest flows a window of fwnd_floor each (section 6.3.3). */
static bool is_protected(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	const struct mrt_window *win = &conn->window;
	u32 floor = conn->cfg.fwnd_floor;

	return flow->fwnd <= floor && win->qwnd > flow->id * floor &&
	       flow->id < win->protected_flows;
}

/* A closed flow resends within the windows of others, so its acks move the largest of those. */
static struct mrt_tx_flow *largest_flow(struct mrt_conn *conn)
{
	struct mrt_tx_flow *largest = conn->flows;
	u32 i;

	for (i = 1; i < conn->num_flows; i++)
		if (conn->flows[i].fwnd >= largest->fwnd)
			largest = &conn->flows[i];
	return largest;
}

/*
 * Takes @amount, in MRT_ONE, from QWND, and its whole packets from @flow. @by_rcn says that the
 * cause is the rate hint, and not a mark or a loss.
 */
static void reduce_window(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 amount, bool by_rcn)
{
	struct mrt_window *win = &conn->window;

	for (win->fraction -= amount; win->fraction < 0; win->fraction += MRT_ONE) {
		if (win->qwnd <= conn->cfg.qwnd_min) {
			mrt_count(conn, MRT_C_QWND_AT_MIN);
			break;
		}
		if (!flow->fwnd || win->qwnd <= win->qwnd_floor)
			break;
		if (by_rcn) {
			if (win->qwnd <= win->qwnd_max || is_protected(conn, flow))
				break;
			mrt_count(conn, MRT_C_RCN_REDUCTIONS);
			if (flow->fwnd == 1)
				mrt_count(conn, MRT_C_RCN_FLOWS_CLOSED);
		}
		mrt_window_set(conn, flow, flow->fwnd - 1);
	}
	win->fraction = max(win->fraction, 0);
}

/* Opens the lowest idle flow on one of these @pairs of ports. Or NULL. */
static struct mrt_tx_flow *open_idle_flow(struct mrt_conn *conn, u64 pairs)
{
	u32 i;

	for (i = 0; i < conn->num_flows; i++) {
		struct mrt_tx_flow *flow = &conn->flows[i];

		if (!flow->fwnd && !flow->outstanding && (pairs & BIT_ULL(flow->pair))) {
			mrt_flow_new_entropy(conn, flow);
			return flow;
		}
	}
	return NULL;
}

/* Opens a flow, if QWND is enough for one more (section 7.4.2). Or NULL. */
static struct mrt_tx_flow *activate_flow(struct mrt_conn *conn)
{
	const struct mrt_window *win = &conn->window;

	if (win->active_flows >= conn->num_flows ||
	    (conn->cfg.average_window * (win->active_flows + 1) >= win->qwnd &&
	     win->qwnd < win->active_flows * conn->cfg.fwnd_max))
		return NULL;
	return open_idle_flow(conn, U64_MAX);
}

/*
 * Opens a flow on a usable pair of ports on which no flow has a window. Or NULL.
 * Waiting for activate_flow() is not enough: marks on the pairs in use can keep QWND too small
 * for another flow, and the others would stay empty for good.
 */
static struct mrt_tx_flow *activate_unused_pair(struct mrt_conn *conn)
{
	u64 unused = conn->ports.usable;
	u32 i;

	for (i = 0; unused && i < conn->num_flows; i++)
		if (conn->flows[i].fwnd)
			unused &= ~BIT_ULL(conn->flows[i].pair);
	return unused ? open_idle_flow(conn, unused) : NULL;
}

/* Which flow takes a whole packet of growth that an ack on @flow has earned? */
static struct mrt_tx_flow *flow_to_grow(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 rtt)
{
	struct mrt_window *win = &conn->window;
	const struct mrt_config *cfg = &conn->cfg;
	bool slow = cfg->skip_slow_flows && conn->rtt.srtt && win->active_flows > 1 &&
		    rtt > (u64)conn->rtt.srtt + conn->rtt.mdev;
	bool eligible = !slow && flow->fwnd && flow->fwnd < cfg->fwnd_max;

	if (conn->ports.count > 1 && flow->fwnd >= MRT_SMALL_WINDOW) {
		struct mrt_tx_flow *opened = activate_unused_pair(conn);

		if (opened) {
			win->bootstrap = opened;
			return opened;
		}
	}
	if (eligible && flow->fwnd < cfg->fast_start_burst)
		return flow;
	if (!win->bootstrap || win->bootstrap->fwnd >= cfg->fwnd_max)
		win->bootstrap = activate_flow(conn);
	return win->bootstrap ?: (eligible ? flow : NULL);
}

static void increase_window(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 acked, u32 rtt)
{
	struct mrt_window *win = &conn->window;
	struct mrt_tx_flow *to;

	win->fraction += div_u64((u64)acked * min(win->epsilon, win->qwnd) * MRT_ONE, win->qwnd);
	for (; win->fraction >= MRT_ONE; win->fraction -= MRT_ONE) {
		if (win->qwnd >= win->qwnd_max) {
			mrt_count(conn, MRT_C_QWND_AT_MAX);
			win->fraction = 0;
			return;
		}
		to = flow_to_grow(conn, flow, rtt);
		if (!to)
			break;
		mrt_window_set(conn, to, to->fwnd + 1);
	}
	/* Growth that no flow could claim is saved up for one round trip at most. */
	win->fraction = min_t(s32, win->fraction,
			      clamp_t(u32, win->epsilon, 1, MOST_SAVED_GROWTH) * MRT_ONE);
}

/* Every flow gives up the same share. What rounding leaves over passes to the next one. */
static void shrink_to(struct mrt_conn *conn, u32 qwnd)
{
	u32 i, old = conn->window.qwnd, rest = old - 1;

	for (i = 0; i < conn->num_flows; i++) {
		rest += conn->flows[i].fwnd * qwnd;
		mrt_window_set(conn, &conn->flows[i], rest / old);
		rest %= old;
	}
}

/* Spreads the growth over the flows that have a window, and opens those that it calls for. */
static void grow_to(struct mrt_conn *conn, u32 qwnd)
{
	struct mrt_window *win = &conn->window;
	u32 i, each = min(conn->cfg.average_window, conn->cfg.fwnd_max);

	each = max(each, DIV_ROUND_UP(qwnd, conn->num_flows));
	each = min(max(each, DIV_ROUND_UP(qwnd, max(qwnd / each, 1U))), conn->cfg.fwnd_max);
	for (i = 0; i < 2 * conn->num_flows && win->qwnd < qwnd; i++) {
		struct mrt_tx_flow *flow = &conn->flows[i % conn->num_flows];

		if (flow->fwnd >= each || (!flow->fwnd && i < conn->num_flows))
			continue;
		if (!flow->fwnd && !flow->outstanding)
			mrt_flow_new_entropy(conn, flow);
		mrt_window_set(conn, flow, min(each, flow->fwnd + qwnd - win->qwnd));
	}
}

/* Sets QWND for the algorithm. @qwnd can be any value, and is clamped here. */
void mrt_window_resize(struct mrt_conn *conn, u32 qwnd)
{
	struct mrt_window *win = &conn->window;

	qwnd = max(qwnd, conn->cfg.qwnd_min);
	if (qwnd < win->qwnd)
		shrink_to(conn, qwnd);
	else
		grow_to(conn, min(qwnd, win->qwnd_max));
}

/* Sets one flow's window for the algorithm. @fwnd is clamped too. */
void mrt_window_resize_flow(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 fwnd)
{
	struct mrt_window *win = &conn->window;
	u32 room = win->qwnd_max - min(win->qwnd, win->qwnd_max);

	mrt_window_set(conn, flow, min(fwnd, min(flow->fwnd + room, conn->cfg.fwnd_max)));
	fill_to_min(conn);
}

static void tell_of_ack(struct mrt_conn *conn, struct mrt_tx_flow *flow,
			const struct metaroce_cc_event *event)
{
	const struct metaroce_cc_ops *algorithm = conn->algorithm;

	if (algorithm->ack)
		mrt_cc_call(conn, algorithm->ack, flow, event);
	if (event->marked && algorithm->mark)
		mrt_cc_call(conn, algorithm->mark, flow, event);
}

/* An ack on @flow has delivered @acked packets, and reports @marked CE marks. */
void mrt_window_acked(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 acked,
		      u32 marked, bool limited, u32 rtt)
{
	struct mrt_window *win = &conn->window;

	flow->counts.delivered += acked;
	flow->counts.marked += marked;
	win->counts.delivered += acked;
	win->counts.marked += marked;
	win->min_rtt = min(win->min_rtt, rtt);
	win->base_rtt = min(win->base_rtt, rtt);
	win->longest_rtt = max(win->longest_rtt, rtt);

	if (marked || !list_empty(&conn->ready_tags))
		exit_fast_start(conn);
	tell_of_ack(conn, flow, &(struct metaroce_cc_event) {
		.acked = acked, .marked = marked, .rtt = rtt, .limited = limited,
	});
	if (mrt_in_fast_start(win))
		return;
	if (marked && flow == win->bootstrap)
		win->bootstrap = NULL;
	if (marked && flow->fwnd < MRT_SMALL_WINDOW && flow->path == MRT_PATH_SETTLED)
		flow->path = MRT_PATH_LEAVING;
	if (unlikely(!flow->fwnd && !list_empty(&conn->borrowing_flows)))
		flow = largest_flow(conn);

	/* Section 6.3.4: marks are redundant while the rate hint is reducing us. */
	if (win->qwnd > win->qwnd_max) {
		for (; acked && win->qwnd > win->qwnd_max; acked--)
			reduce_window(conn, flow,
				      win->qwnd > 2 * win->qwnd_max ? MRT_ONE : MRT_ONE / 2, true);
		return;
	}
	if (marked)
		reduce_window(conn, flow, marked * win->beta, false);
	if (limited && acked > marked)
		increase_window(conn, flow, acked - marked, rtt);
}

void mrt_window_lost(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 lost)
{
	struct mrt_window *win = &conn->window;

	exit_fast_start(conn);
	if (conn->algorithm->loss)
		mrt_cc_call(conn, conn->algorithm->loss, flow,
			    &(struct metaroce_cc_event) { .lost = lost });
	if (win->lambda && flow == win->bootstrap)
		win->bootstrap = NULL;
	reduce_window(conn, flow, lost * win->lambda, false);
}
