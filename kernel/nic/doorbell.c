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
 *	                  doorbell
 *	   ASLEEP  ---------------------->  BUSY
 *	           <----------------------
 *	     |         the ring is empty     ^
 *	     | a streak                      | idle for MRN_POLL_NS
 *	     v                               |
 *	   WATCHED  ---- the poller finds ---+-->  WATCHED_BUSY
 *	            <--- an entry, or none -------
 *
 * Only ASLEEP needs the ring's flag set. WATCHED is also where a lack of memory leads.
 *
 * A process that posts long requests on one connection after another has no
 * streak on any, and would compute every mCRC on its own CPU. It shares those
 * requests with the pollers, and keeps the ones for which they have no room.
 */
#include "qp.h"
#include "scratch.h"

#define STREAK		3
#define LONG_REQUEST	SZ_32K

static void look_at_sends(struct mrn_qp *qp)
{
	lockdep_assert_held(&qp->engine->lock);
	if (unlikely(qp->state == MRN_QPS_ERR)) {
		mrn_sq_flush(qp);
		return;
	}
	mrn_sq_set_busy(&qp->sq);
	mrn_ring_set_wakeup(&qp->sq.ring, false);
	qp->engine->ops->sends_posted(qp);
}

static void look_at_recvs(struct mrn_qp *qp)
{
	if (qp->srq || !qp->rq.ring.wakeup)
		return;
	if (qp->state == MRN_QPS_ERR)
		mrn_rq_flush(qp);
	else if (qp->engine->ops->recvs_posted)
		qp->engine->ops->recvs_posted(qp);
}

/*
 * Has the process rung often enough for a poller to take its ring over? Ping-pong does not
 * count, because a handover would add latency. Nor do datagrams, which must leave before the
 * doorbell returns: a program may destroy their address handle, memory or QP at once.
 */
static bool in_streak(struct mrn_qp *qp)
{
	struct mrn_engine *engine = qp->engine;
	struct mrn_sq *sq = &qp->sq;
	bool answers = sq->seen_received != engine->received && sq->ring.index - sq->completed < 2;

	sq->seen_received = engine->received;
	if (answers || mrn_is_datagram(qp) || qp->state != MRN_QPS_RTS ||
	    (s64)(engine->now - atomic64_read(&sq->rung_at)) > (s64)MRN_POLL_NS)
		sq->streak = 0;
	else if (sq->streak < STREAK)
		sq->streak++;
	return sq->streak == STREAK;
}

static bool has_long_request(struct mrn_qp *qp)
{
	return qp->state == MRN_QPS_RTS && !mrn_is_datagram(qp) &&
	       mrt_tag_next_payload(&qp->tag) >= LONG_REQUEST;
}

static bool should_share(struct mrn_engine *engine)
{
	const struct mrn_scratch *scratch = mrn_host_scratch();

	return scratch->long_engine != engine &&
	       engine->now - scratch->long_rung_at < MRN_POLL_NS && mrn_host_is_responsive(engine);
}

void mrn_send_doorbell(struct mrn_qp *qp)
{
	struct mrn_engine *engine = qp->engine;
	bool hand_over, is_long = false;
	u64 now;

	mrn_engine_lock(engine);
	hand_over = in_streak(qp);
	if (hand_over) {
		qp->sq.state = mrn_sq_is_dry(&qp->sq) ? MRN_SQ_WATCHED : MRN_SQ_WATCHED_BUSY;
		qp->sq.idle_since = 0;
		mrn_ring_set_wakeup(&qp->sq.ring, false);
	} else {
		look_at_sends(qp);
		is_long = has_long_request(qp);
		hand_over = is_long && should_share(engine);
	}
	if (hand_over) {
		mrn_engine_unlock_idle(engine);
		mrn_host_schedule(engine);
	} else {
		mrn_engine_unlock(engine);
	}

	/* Read the clock anew: time spent sending is no pause between the process's posts. */
	now = mrn_host_now();
	atomic64_set(&qp->sq.rung_at, now);
	if (is_long) {
		mrn_host_enter();
		mrn_host_scratch()->long_engine = engine;
		mrn_host_scratch()->long_rung_at = now;
		mrn_host_leave();
	}
}

void mrn_recv_doorbell(struct mrn_qp *qp)
{
	mrn_engine_lock(qp->engine);
	look_at_recvs(qp);
	mrn_engine_unlock(qp->engine);
}

/*
 * Looks at a watched send ring, and stops watching after MRN_POLL_NS without new work. A ring
 * with a backlog counts as idle, because acks then drive the engine.
 */
static void poll_sends(struct mrn_qp *qp)
{
	u64 now = qp->engine->now;
	struct mrn_sq *sq = &qp->sq;
	bool dry = mrn_sq_is_dry(sq);

	if (dry && (sq->rest || mrn_sq_waiting(qp))) {
		sq->idle_since = 0;
		look_at_sends(qp);
	} else if (!sq->idle_since || (dry && sq->seen_index != sq->ring.index)) {
		sq->idle_since = now;
	} else if (now - sq->idle_since > MRN_POLL_NS) {
		sq->state = MRN_SQ_BUSY;
		atomic64_set(&sq->rung_at, now);
		look_at_sends(qp);
	}
	sq->seen_index = sq->ring.index;
}

/* One turn, for a poller. True if a ring is still to be watched. */
bool mrn_engine_poll(struct mrn_engine *engine)
{
	bool watching = false;
	struct mrn_qp *qp;

	mrn_engine_lock(engine);
	list_for_each_entry(qp, &engine->qps, link) {
		if (mrn_srq_has_fed(qp) && qp->state != MRN_QPS_ERR)
			mrt_recv_posted(&qp->tag, 1);
		/* A kernel consumer's doorbell is to schedule the engine. */
		if (!qp->user)
			look_at_recvs(qp);
		if (mrn_sq_is_watched(&qp->sq))
			poll_sends(qp);
		else if (!qp->user)
			look_at_sends(qp);
		watching |= mrn_sq_is_watched(&qp->sq);
	}
	mrn_engine_unlock(engine);
	return watching;
}
