// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receive queues, shared or not: from an entry of the ring to a receive, and its completion. */
#include "memory.h"
#include "qp.h"

void mrn_rq_shape(struct mrn_rq *rq, u32 depth, u32 max_sge)
{
	rq->max_sge = max_sge;
	mrn_ring_shape(&rq->ring, depth,
		       sizeof(struct metaroce_rqe) + max_sge * sizeof(struct metaroce_sge));
}

/* The entries that have not been taken. An impossible producer index fails @qp. */
u32 mrn_rq_waiting(struct mrn_qp *qp, struct mrn_rq *rq)
{
	u32 waiting = mrn_ring_producer(&rq->ring) - rq->ring.index;

	if (likely(waiting <= rq->ring.depth))
		return waiting;
	mrn_qp_break(qp, "the receive ring has an impossible index");
	return 0;
}

static bool rqe_is_valid(const struct mrn_rq *rq, const struct metaroce_rqe *rqe)
{
	return rqe->num_sge <= rq->max_sge && !(rqe->flags & ~METAROCE_WR_COMPLETION_FENCE) &&
	       !memchr_inv(rqe->reserved, 0, sizeof(rqe->reserved));
}

static struct mrn_recv *take_recv(struct mrn_qp *qp, struct mrn_rq *rq)
{
	const struct metaroce_rqe *entry;
	struct metaroce_rqe rqe;
	struct mrn_recv *recv;
	bool valid;

	if (!mrn_rq_waiting(qp, rq))
		return NULL;
	entry = mrn_ring_entry(&rq->ring, rq->ring.index);
	mrn_ring_read(&rqe, entry, sizeof(rqe));
	valid = rqe_is_valid(rq, &rqe);
	if (unlikely(!valid))
		rqe.num_sge = 0;

	recv = mrn_pool_get(qp->engine, struct_size(recv, sge, rqe.num_sge));
	if (unlikely(!recv)) {
		mrn_count(qp->engine->dev, MRT_C_NO_MEMORY);
		return NULL;
	}
	recv->wr_id = rqe.wr_id;
	recv->num_sge = rqe.num_sge;
	recv->fault = valid ? MRT_OK : MRT_LOCAL_OPERATION;
	recv->recv.fence = rqe.flags & METAROCE_WR_COMPLETION_FENCE;
	mrn_ring_read(recv->sge, entry + 1, flex_array_size(recv, sge, rqe.num_sge));
	mrn_ring_consume(&rq->ring, ++rq->ring.index);
	return recv;
}

static struct mrn_recv *take_shared_recv(struct mrn_qp *qp, struct mrn_srq *srq)
{
	struct mrn_recv *recv;
	unsigned long flags;
	bool low;

	spin_lock_irqsave(&srq->lock, flags);
	recv = take_recv(qp, &srq->rq);
	low = srq->limit && mrn_rq_waiting(qp, &srq->rq) < srq->limit;
	if (low)
		srq->limit = 0;
	spin_unlock_irqrestore(&srq->lock, flags);

	if (low)
		mrn_host_srq_low(srq);
	return recv;
}

/*
 * Takes the next receive, or returns NULL. A bad buffer is only noted here, and fails when a
 * payload is placed in it: a Write with immediate can still consume such a receive.
 */
struct mrn_recv *mrn_recv_fetch(struct mrn_qp *qp)
{
	struct mrn_recv *recv = qp->srq ? take_shared_recv(qp, qp->srq) : take_recv(qp, &qp->rq);

	if (!recv)
		return NULL;
	recv->recv.capacity = recv->fault ? MRN_MAX_MESSAGE :
			      min_t(u64, mrn_sges_len(recv->sge, recv->num_sge), MRN_MAX_MESSAGE);
	if (!recv->fault)
		recv->fault = mrn_sges_check(qp, mrn_recv_pd(qp), recv->sge, recv->num_sge,
					     MRN_ACCESS_LOCAL_WRITE);
	return recv;
}

/* Frees @recv. @wc has what arrived. */
void mrn_recv_complete(struct mrn_qp *qp, struct mrn_recv *recv, enum mrt_status status,
		       struct mrn_wc *wc, bool solicited)
{
	wc->cqe.wr_id = recv->wr_id;
	mrn_wc_set_status(wc, status);
	/* Verbs reports the peer's access violation as a local one on a receive. */
	if (status == MRT_REMOTE_ACCESS)
		wc->cqe.status = MRN_WC_LOC_ACCESS_ERR;
	mrn_cq_push(qp, qp->recv_cq, wc, solicited);
	mrn_pool_put(qp->engine, recv);
}

/* Flushes the next entry of the ring, of which there must be one. */
void mrn_rq_flush_one(struct mrn_qp *qp)
{
	struct mrn_wc wc = { .cqe.opcode = MRN_WC_RECV, .cqe.status = MRN_WC_WR_FLUSH_ERR };
	struct mrn_ring *ring = &qp->rq.ring;
	const struct metaroce_rqe *entry = mrn_ring_entry(ring, ring->index);

	wc.cqe.wr_id = READ_ONCE(entry->wr_id);
	mrn_ring_consume(ring, ++ring->index);
	mrn_cq_push(qp, qp->recv_cq, &wc, false);
}

/* Under the lock. Each receive wakes one QP, so that the others are not refused again. */
static void feed_starved(struct mrn_srq *srq)
{
	u32 waiting = mrn_ring_producer(&srq->rq.ring) - srq->rq.ring.index;
	struct mrn_qp *qp;

	for (; waiting && !list_empty(&srq->starved); waiting--) {
		qp = list_first_entry(&srq->starved, struct mrn_qp, starved);
		list_del_init(&qp->starved);
		WRITE_ONCE(qp->fed, true);
		mrn_host_schedule(qp->engine);
	}
	mrn_ring_set_wakeup(&srq->rq.ring, !list_empty(&srq->starved));
}

/* Section 4.10.1: @qp has found its SRQ empty, and is to hear of the next receive. */
void mrn_srq_await(struct mrn_qp *qp)
{
	struct mrn_srq *srq = qp->srq;
	unsigned long flags;

	spin_lock_irqsave(&srq->lock, flags);
	if (list_empty(&qp->starved))
		list_add_tail(&qp->starved, &srq->starved);
	mrn_ring_set_wakeup(&srq->rq.ring, true);
	spin_unlock_irqrestore(&srq->lock, flags);
}

void mrn_srq_forget(struct mrn_qp *qp)
{
	unsigned long flags;

	spin_lock_irqsave(&qp->srq->lock, flags);
	list_del_init(&qp->starved);
	spin_unlock_irqrestore(&qp->srq->lock, flags);
}

/* True once after mrn_srq_doorbell() has chosen @qp. */
bool mrn_srq_has_fed(struct mrn_qp *qp)
{
	if (likely(!READ_ONCE(qp->fed)))
		return false;
	WRITE_ONCE(qp->fed, false);
	return true;
}

/* Receives have been posted, and the ring's flag was set. Any context. */
void mrn_srq_doorbell(struct mrn_srq *srq)
{
	unsigned long flags;

	spin_lock_irqsave(&srq->lock, flags);
	feed_starved(srq);
	spin_unlock_irqrestore(&srq->lock, flags);
}

/* The host then gives the ring its memory. */
void mrn_srq_init(struct mrn_srq *srq, const struct mrn_pd *pd, u32 depth, u32 max_sge)
{
	srq->pd = pd;
	spin_lock_init(&srq->lock);
	INIT_LIST_HEAD(&srq->starved);
	mrn_rq_shape(&srq->rq, depth, max(max_sge, 1U));
}

/* Changes the ring to @other and the limit to *@limit, unless NULL. Returns as mrn_ring_move(). */
int mrn_srq_modify_step(struct mrn_srq *srq, struct mrn_ring *other, const u32 *limit)
{
	struct mrn_ring *ring = &srq->rq.ring;
	int err = 0;
	u32 wanted;

	spin_lock_irq(&srq->lock);
	wanted = limit ? *limit : srq->limit;
	if (wanted > (other ?: ring)->depth)
		err = -EINVAL;
	else if (other)
		err = mrn_ring_move(ring, other, ring->index, mrn_ring_producer(ring));
	if (!err)
		srq->limit = wanted;
	mrn_ring_set_wakeup(ring, !list_empty(&srq->starved));
	spin_unlock_irq(&srq->lock);
	return err;
}
