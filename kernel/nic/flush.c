// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Completions that cannot all be given at once. All under the engine's lock.
 *
 * A connection that fails can have millions of entries in the rings of its tags,
 * so one turn of an engine flushes only MRN_FLUSH_BUDGET, and a poller gives it
 * more turns. A request whose memory is still on loan (loan.c) is held, with all
 * that completes after it, and the connection's timer has it looked at again.
 *
 * Either way a QP keeps its order: held requests, the rest of its send ring, and
 * only then its receive ring or the event that its last WQE has been reached.
 */
#include "qp.h"

static bool sends_are_pending(const struct mrn_qp *qp)
{
	return qp->sq.flushing || !list_empty(&qp->sq.held);
}

static void flush_sends(struct mrn_qp *qp)
{
	u32 count, waiting;

	if (!qp->sq.flushing || !list_empty(&qp->sq.held))
		return;
	waiting = mrn_sq_waiting(qp);
	count = min(waiting, qp->engine->flush_budget);
	qp->engine->flush_budget -= count;
	qp->sq.flushing = count < waiting;
	while (count--)
		mrn_sq_flush_one(qp);
}

static void flush_recvs(struct mrn_qp *qp)
{
	u32 count, waiting;

	if (!qp->rq.flushing)
		return;
	waiting = mrn_rq_waiting(qp, &qp->rq);
	count = min(waiting, qp->engine->flush_budget);
	qp->engine->flush_budget -= count;
	qp->rq.flushing = count < waiting;
	while (count--)
		mrn_rq_flush_one(qp);
}

static void release_held(struct mrn_qp *qp)
{
	while (qp->engine->flush_budget && mrn_sq_release_one(qp))
		qp->engine->flush_budget--;
}

static void resume_qp(struct mrn_qp *qp)
{
	release_held(qp);
	flush_sends(qp);
	if (!sends_are_pending(qp)) {
		flush_recvs(qp);
		if (qp->owes_last_wqe) {
			qp->owes_last_wqe = false;
			mrn_qp_event(qp, MRN_EVENT_QP_LAST_WQE_REACHED);
		}
	}
	if (sends_are_pending(qp) || qp->rq.flushing)
		qp->engine->behind = true;
}

/* Goes on with what is left over. True if it stopped only for want of budget. */
bool mrn_flush_resume(struct mrn_engine *engine)
{
	struct mrn_qp *qp;

	lockdep_assert_held(&engine->lock);
	engine->behind = false;
	list_for_each_entry(qp, &engine->qps, link)
		resume_qp(qp);
	return engine->behind && !engine->flush_budget;
}

/* Completes what the engine has not taken, and asks for a doorbell from now on. */
void mrn_sq_flush(struct mrn_qp *qp)
{
	mrn_sq_stop(qp);
	qp->sq.flushing = !qp->silent;
	resume_qp(qp);
}

/* The same for the receive ring. */
void mrn_rq_flush(struct mrn_qp *qp)
{
	mrn_ring_set_wakeup(&qp->rq.ring, true);
	qp->rq.flushing = !qp->silent;
	resume_qp(qp);
}

/* True if the event that the last WQE has been reached must wait. It is then raised here. */
bool mrn_flush_defers_last_wqe(struct mrn_qp *qp)
{
	qp->owes_last_wqe = sends_are_pending(qp);
	return qp->owes_last_wqe;
}

/* For a QP that is being reset or destroyed. Its loans stay in sq.abandoned. */
void mrn_flush_cancel(struct mrn_qp *qp)
{
	struct mrn_request *req, *next;

	list_for_each_entry_safe(req, next, &qp->sq.held, held) {
		list_splice_tail(&req->loans, &qp->sq.abandoned);
		mrn_pool_put(qp->engine, req);
	}
	INIT_LIST_HEAD(&qp->sq.held);
	qp->sq.flushing = false;
	qp->rq.flushing = false;
	qp->owes_last_wqe = false;
}
