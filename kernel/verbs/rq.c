// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receive queues: from an entry of the ring to a receive of our own, and its completion. */
#include "memory.h"
#include "qp.h"

int mrv_rq_init(struct mrv_rq *rq, u32 depth, u32 max_sge, struct ib_udata *udata,
		struct metaroce_ring_info *info)
{
	rq->max_sge = max_sge;
	return mrv_ring_init(&rq->ring, depth,
			     sizeof(struct metaroce_rqe) + max_sge * sizeof(struct metaroce_sge),
			     udata, info);
}

/* The entries that have not been taken. @qp pays for an index that cannot be. */
u32 mrv_rq_waiting(struct mrv_qp *qp, struct mrv_rq *rq)
{
	u32 waiting = mrv_ring_producer(&rq->ring) - rq->ring.index;

	if (likely(waiting <= rq->ring.depth))
		return waiting;
	mrv_qp_break(qp);
	return 0;
}

static bool is_valid(const struct mrv_rq *rq, const struct metaroce_rqe *rqe)
{
	return rqe->num_sge <= rq->max_sge && !(rqe->flags & ~METAROCE_WR_COMPLETION_FENCE) &&
	       !memchr_inv(rqe->reserved, 0, sizeof(rqe->reserved));
}

struct mrv_recv *mrv_rq_take(struct mrv_qp *qp, struct mrv_rq *rq)
{
	const struct metaroce_rqe *entry;
	struct metaroce_rqe rqe;
	struct mrv_recv *recv;
	bool valid;

	if (!mrv_rq_waiting(qp, rq))
		return NULL;
	entry = mrv_ring_entry(&rq->ring, rq->ring.index);
	mrv_ring_read(&rqe, entry, sizeof(rqe));
	valid = is_valid(rq, &rqe);
	if (unlikely(!valid))
		rqe.num_sge = 0;

	recv = mrv_engine_alloc(qp->engine, struct_size(recv, sge, rqe.num_sge), 0);
	if (unlikely(!recv)) {
		mrv_count(qp->engine->dev, MRT_C_NO_MEMORY);
		return NULL;
	}
	recv->wr_id = rqe.wr_id;
	recv->num_sge = rqe.num_sge;
	recv->fault = valid ? MRT_OK : MRT_LOCAL_OPERATION;
	recv->recv.fence = rqe.flags & METAROCE_WR_COMPLETION_FENCE;
	mrv_ring_read(recv->sge, entry + 1, flex_array_size(recv, sge, rqe.num_sge));
	mrv_ring_consume(&rq->ring, ++rq->ring.index);
	return recv;
}

/*
 * A fault in the buffer shows when a message is to be placed in it: one with an
 * immediate and no payload does not mind.
 */
struct mrv_recv *mrv_recv_fetch(struct mrv_qp *qp)
{
	struct ib_srq *ibsrq = qp->ibqp.srq;
	struct mrv_recv *recv;

	recv = ibsrq ? mrv_srq_take(qp, mrv_srq(ibsrq)) : mrv_rq_take(qp, &qp->rq);
	if (!recv)
		return NULL;
	recv->recv.capacity = recv->fault ? MRV_MAX_MESSAGE :
			      min_t(u64, mrv_sges_len(recv->sge, recv->num_sge), MRV_MAX_MESSAGE);
	if (!recv->fault)
		recv->fault = mrv_sges_check(qp, mrv_recv_pd(qp), recv->sge, recv->num_sge,
					     IB_ACCESS_LOCAL_WRITE);
	return recv;
}

/* Frees @recv. @wc has what arrived. */
void mrv_recv_complete(struct mrv_qp *qp, struct mrv_recv *recv, enum mrt_status status,
		       struct ib_wc *wc, bool solicited)
{
	wc->wr_id = recv->wr_id;
	mrv_wc_set_status(wc, status);
	/* It was the peer that broke the rules. */
	if (status == MRT_REMOTE_ACCESS)
		wc->status = IB_WC_LOC_ACCESS_ERR;
	mrv_cq_push(qp, qp->ibqp.recv_cq, wc, solicited);
	kfree(recv);
}

/* Flushes the next entry of the ring, of which there must be one. */
void mrv_rq_flush_one(struct mrv_qp *qp)
{
	struct ib_wc wc = { .opcode = IB_WC_RECV, .status = IB_WC_WR_FLUSH_ERR };
	struct mrv_ring *ring = &qp->rq.ring;
	const struct metaroce_rqe *entry = mrv_ring_entry(ring, ring->index);

	wc.wr_id = READ_ONCE(entry->wr_id);
	mrv_ring_consume(ring, ++ring->index);
	mrv_cq_push(qp, qp->ibqp.recv_cq, &wc, false);
}
