// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Who looks at a ring, and when.
 *
 * While an engine has not found the send ring empty, it will come back for more
 * by itself. Once it has, the process must ring the doorbell, and its request is
 * sent in its own context, which is quickest. But a process that rings again and
 * again would pay a system call and a packet for every request. So after a
 * streak a poller takes the ring over, until it has stayed empty for a while.
 *
 * A process that posts long requests on one connection after another has no
 * streak on any, and would compute every mCRC on its own CPU. It shares those
 * requests with the pollers, and keeps the ones for which they have no room.
 */
#include <linux/sizes.h>

#include "qp.h"

#define STREAK		3
#define LONG_REQUEST	SZ_32K

/* The last doorbell for a long request. The engine may be gone, and is only compared. */
static DEFINE_PER_CPU(const void *, long_engine);
static DEFINE_PER_CPU(u64, long_rung_at);

static void look_at_sends(struct mrv_qp *qp)
{
	if (unlikely(qp->state == IB_QPS_ERR)) {
		mrv_sq_flush(qp);
		return;
	}
	qp->sq.dry = false;
	mrv_ring_set_wakeup(&qp->sq.ring, false);
	qp->engine->ops->sends_posted(qp);
}

static void look_at_recvs(struct mrv_qp *qp)
{
	if (qp->ibqp.srq || !qp->rq.ring.wakeup)
		return;
	if (qp->state == IB_QPS_ERR)
		mrv_rq_flush(qp);
	else if (qp->engine->ops->recvs_posted)
		qp->engine->ops->recvs_posted(qp);
}

/*
 * A process that answers each message with one of its own is not in a streak.
 * Nor is one that sends datagrams: it may await no completion before it destroys
 * their address handle, memory or QP.
 */
static bool in_streak(struct mrv_qp *qp)
{
	struct mrv_engine *engine = qp->engine;
	struct mrv_sq *sq = &qp->sq;
	bool answers = sq->seen_received != engine->received && sq->ring.index - sq->completed < 2;

	sq->seen_received = engine->received;
	if (answers || mrv_is_datagram(qp) || qp->state != IB_QPS_RTS ||
	    (s64)(engine->now - READ_ONCE(sq->rung_at)) > (s64)MRV_POLL_NS)
		sq->streak = 0;
	else if (sq->streak < STREAK)
		sq->streak++;
	return sq->streak == STREAK;
}

static bool has_long_request(struct mrv_qp *qp)
{
	return qp->state == IB_QPS_RTS && !mrv_is_datagram(qp) &&
	       mrt_tag_next_payload(&qp->tag) >= LONG_REQUEST;
}

static bool should_share(struct mrv_engine *engine)
{
	return this_cpu_read(long_engine) != engine &&
	       engine->now - this_cpu_read(long_rung_at) < MRV_POLL_NS &&
	       mrv_poller_has_room(engine);
}

void mrv_send_doorbell(struct mrv_qp *qp)
{
	struct mrv_engine *engine = qp->engine;
	bool hand_over, is_long = false;
	u64 now;

	mrv_engine_lock(engine);
	hand_over = in_streak(qp);
	if (hand_over) {
		qp->sq.polled = true;
		qp->sq.idle_since = 0;
		mrv_ring_set_wakeup(&qp->sq.ring, false);
	} else {
		look_at_sends(qp);
		is_long = has_long_request(qp);
		hand_over = is_long && should_share(engine);
	}
	if (hand_over) {
		spin_unlock(&engine->lock);
		mrv_cpu_leave();
		mrv_poller_schedule(engine);
	} else {
		mrv_engine_unlock(engine);
	}

	/* Unlocking can run the receiver too, and that is no pause of the process's. */
	now = ktime_get_ns();
	WRITE_ONCE(qp->sq.rung_at, now);
	if (is_long) {
		this_cpu_write(long_engine, engine);
		this_cpu_write(long_rung_at, now);
	}
}

void mrv_recv_doorbell(struct mrv_qp *qp)
{
	mrv_engine_lock(qp->engine);
	look_at_recvs(qp);
	mrv_engine_unlock(qp->engine);
}

/* A ring with a backlog counts as idle: acks drive the engine then. */
static void poll_sends(struct mrv_qp *qp)
{
	u64 now = qp->engine->now;
	struct mrv_sq *sq = &qp->sq;

	if (sq->dry && (sq->rest || mrv_sq_waiting(qp))) {
		sq->idle_since = 0;
		look_at_sends(qp);
	} else if (!sq->idle_since || (sq->dry && sq->seen_index != sq->ring.index)) {
		sq->idle_since = now;
	} else if (now - sq->idle_since > MRV_POLL_NS) {
		sq->polled = false;
		WRITE_ONCE(sq->rung_at, now);
		look_at_sends(qp);
	}
	sq->seen_index = sq->ring.index;
}

/* One turn, for a poller. True if a ring is still to be watched. */
bool mrv_engine_poll(struct mrv_engine *engine)
{
	bool watching = false;
	struct mrv_qp *qp;

	mrv_engine_lock(engine);
	list_for_each_entry(qp, &engine->qps, link) {
		/* A kernel consumer's doorbell is to schedule the engine. */
		if (!qp->user)
			look_at_recvs(qp);
		if (qp->sq.polled)
			poll_sends(qp);
		else if (!qp->user)
			look_at_sends(qp);
		watching |= qp->sq.polled;
	}
	mrv_engine_unlock(engine);
	return watching;
}
