// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The posting verbs. A process writes its rings itself, and calls these without requests, as its
 * doorbell. For a kernel consumer they write the ring as the provider would. They leave the
 * sending to a poller, because they can be called from any context.
 */
#include "qp.h"

static bool ring_is_full(const struct mrn_ring *ring, u32 producer)
{
	return producer - mrn_ring_consumer(ring) >= ring->depth;
}

static void wake_if_needed(struct mrn_qp *qp, const struct mrn_ring *ring)
{
	/* Pairs with mrn_ring_set_wakeup(). */
	smp_mb();
	if (READ_ONCE(ring->shared->flags) & METAROCE_RING_NEED_WAKEUP)
		mrn_host_schedule(qp->engine);
}

static void copy_sges(void *to, const struct ib_sge *list, int count)
{
	struct metaroce_sge *sge = to;
	int i;

	for (i = 0; i < count; i++)
		sge[i] = (struct metaroce_sge){ list[i].addr, list[i].length, list[i].lkey };
}

static int set_payload(struct mrn_sq *sq, struct metaroce_sqe *sqe, const struct ib_send_wr *wr)
{
	int i;

	if (wr->num_sge < 0 || wr->num_sge > sq->max_sge)
		return -EINVAL;
	if (!(wr->send_flags & IB_SEND_INLINE)) {
		sqe->num_sge = wr->num_sge;
		copy_sges(sqe + 1, wr->sg_list, wr->num_sge);
		return 0;
	}

	sqe->flags |= METAROCE_WR_INLINE;
	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > sq->max_inline - sqe->inline_length)
			return -EINVAL;
		memcpy((u8 *)(sqe + 1) + sqe->inline_length, (void *)(uintptr_t)sge->addr,
		       sge->length);
		sqe->inline_length += sge->length;
	}
	return 0;
}

static int fill_sqe(struct mrn_qp *qp, struct metaroce_sqe *sqe, const struct ib_send_wr *wr)
{
	*sqe = (struct metaroce_sqe){
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.flags = wr->send_flags & (IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED),
		.imm = wr->ex.imm_data,
	};

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		if (mrn_is_datagram(qp)) {
			sqe->ud.ah_num = mrv_ah_num(ud_wr(wr)->ah);
			sqe->ud.qpn = ud_wr(wr)->remote_qpn;
			sqe->ud.qkey = ud_wr(wr)->remote_qkey;
		}
		break;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
		sqe->rkey = rdma_wr(wr)->rkey;
		sqe->rdma.addr = rdma_wr(wr)->remote_addr;
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		sqe->rkey = atomic_wr(wr)->rkey;
		sqe->rdma.addr = atomic_wr(wr)->remote_addr;
		sqe->rdma.compare_add = atomic_wr(wr)->compare_add;
		sqe->rdma.swap = atomic_wr(wr)->swap;
		break;
	case IB_WR_LOCAL_INV:
		return 0;
	case IB_WR_REG_MR:
		sqe->opcode = METAROCE_WR_REG_MR;
		sqe->rkey = reg_wr(wr)->mr->rkey;
		sqe->new_rkey = reg_wr(wr)->key;
		sqe->bind.addr = reg_wr(wr)->mr->iova;
		sqe->bind.length = reg_wr(wr)->mr->length;
		sqe->bind.access = reg_wr(wr)->access & IB_ACCESS_SUPPORTED;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
	return set_payload(&qp->sq, sqe, wr);
}

static int mrv_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad_wr)
{
	struct mrn_qp *qp = mrv_nic_qp(ibqp);
	struct mrn_ring *ring = &qp->sq.ring;
	unsigned long flags;
	u32 producer;
	int err = 0;

	if (qp->user && !wr) {
		mrn_send_doorbell(qp);
		return 0;
	}
	if (qp->user || READ_ONCE(qp->state) < MRN_QPS_RTS) {
		*bad_wr = wr;
		return -EINVAL;
	}

	spin_lock_irqsave(&mrv_qp(ibqp)->post_lock, flags);
	for (producer = mrn_ring_producer(ring); wr; wr = wr->next, producer++) {
		err = ring_is_full(ring, producer) ? -ENOMEM :
		      fill_sqe(qp, mrn_ring_entry(ring, producer), wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	mrn_ring_produce(ring, producer);
	/* Once the lock is dropped, a completion may lead to the QP's destruction. */
	wake_if_needed(qp, ring);
	spin_unlock_irqrestore(&mrv_qp(ibqp)->post_lock, flags);
	return err;
}

static int fill_rq(struct mrn_rq *rq, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr)
{
	u32 producer;
	int err = 0;

	for (producer = mrn_ring_producer(&rq->ring); wr; wr = wr->next, producer++) {
		struct metaroce_rqe *rqe = mrn_ring_entry(&rq->ring, producer);

		if (wr->num_sge < 0 || wr->num_sge > rq->max_sge)
			err = -EINVAL;
		else if (ring_is_full(&rq->ring, producer))
			err = -ENOMEM;
		if (err) {
			*bad_wr = wr;
			break;
		}
		*rqe = (struct metaroce_rqe){ .wr_id = wr->wr_id, .num_sge = wr->num_sge };
		copy_sges(rqe + 1, wr->sg_list, wr->num_sge);
	}
	mrn_ring_produce(&rq->ring, producer);
	return err;
}

static int mrv_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	struct mrn_qp *qp = mrv_nic_qp(ibqp);
	unsigned long flags;
	int err;

	if (qp->user && !wr) {
		mrn_recv_doorbell(qp);
		return 0;
	}
	if (qp->user || ibqp->srq || READ_ONCE(qp->state) == MRN_QPS_RESET) {
		*bad_wr = wr;
		return -EINVAL;
	}

	spin_lock_irqsave(&mrv_qp(ibqp)->post_lock, flags);
	err = fill_rq(&qp->rq, wr, bad_wr);
	wake_if_needed(qp, &qp->rq.ring);
	spin_unlock_irqrestore(&mrv_qp(ibqp)->post_lock, flags);
	return err;
}

static int mrv_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad_wr)
{
	struct mrn_srq *srq = mrv_nic_srq(ibsrq);
	unsigned long flags;
	bool awaited;
	int err;

	if (ibsrq->uobject && !wr) {
		mrn_srq_doorbell(srq);
		return 0;
	}
	if (ibsrq->uobject) {
		*bad_wr = wr;
		return -EINVAL;
	}
	spin_lock_irqsave(&srq->lock, flags);
	err = fill_rq(&srq->rq, wr, bad_wr);
	awaited = srq->rq.ring.wakeup;
	spin_unlock_irqrestore(&srq->lock, flags);
	if (unlikely(awaited))
		mrn_srq_doorbell(srq);
	return err;
}

const struct ib_device_ops mrv_post_ops = {
	.post_recv = mrv_post_recv,
	.post_send = mrv_post_send,
	.post_srq_recv = mrv_post_srq_recv,
};
