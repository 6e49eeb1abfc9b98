// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues. */
#include "qp.h"

struct mrv_recv *mrv_srq_take(struct mrv_qp *qp, struct mrv_srq *srq)
{
	struct ib_event event = {
		.device = srq->ibsrq.device,
		.element.srq = &srq->ibsrq,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};
	struct mrv_recv *recv;
	unsigned long flags;
	bool low;

	spin_lock_irqsave(&srq->lock, flags);
	recv = mrv_rq_take(qp, &srq->rq);
	low = srq->limit && mrv_rq_waiting(qp, &srq->rq) < srq->limit;
	if (low)
		srq->limit = 0;
	spin_unlock_irqrestore(&srq->lock, flags);

	if (low && srq->ibsrq.event_handler)
		srq->ibsrq.event_handler(&event, srq->ibsrq.srq_context);
	return recv;
}

static int destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	mrv_ring_destroy(&mrv_srq(ibsrq)->rq.ring);
	mrv_uncharge(mrv_device(ibsrq->device), MRV_RES_SRQ);
	return 0;
}

static int create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct metaroce_create_srq_resp resp = {};
	struct mrv_srq *srq = mrv_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!attr->max_wr || attr->max_wr > MRV_MAX_SRQ_WR || attr->max_sge > METAROCE_MAX_SGE)
		return -EINVAL;
	err = mrv_charge(mrv_device(ibsrq->device), MRV_RES_SRQ);
	if (err)
		return err;

	spin_lock_init(&srq->lock);
	attr->max_sge = max(attr->max_sge, 1U);
	err = mrv_rq_init(&srq->rq, attr->max_wr, attr->max_sge, udata, &resp.ring);
	if (!err && udata)
		err = mrv_respond(udata, &resp, sizeof(resp));
	if (err)
		destroy_srq(ibsrq, udata);
	return err;
}

static int prepare_resize(struct mrv_srq *srq, struct mrv_rq *new, u32 depth,
			  struct ib_udata *udata)
{
	struct metaroce_ring_info info;
	struct metaroce_modify_srq cmd;
	int err;

	if (!depth || depth > MRV_MAX_SRQ_WR)
		return -EINVAL;
	err = mrv_rq_init(new, depth, srq->rq.max_sge, udata, &info);
	if (err || !udata)
		return err;
	err = mrv_read_command(udata, &cmd, sizeof(cmd));
	if (!err && copy_to_user(u64_to_user_ptr(cmd.ring_info), &info, sizeof(info)))
		err = -EFAULT;
	return err;
}

static int modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		      struct ib_udata *udata)
{
	struct mrv_srq *srq = mrv_srq(ibsrq);
	struct mrv_ring *ring = &srq->rq.ring;
	bool resize = mask & IB_SRQ_MAX_WR;
	struct mrv_rq other = {};
	u32 limit;
	int err;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EOPNOTSUPP;
	err = resize ? prepare_resize(srq, &other, attr->max_wr, udata) : 0;
	if (err)
		goto out;

	do {
		spin_lock_irq(&srq->lock);
		limit = mask & IB_SRQ_LIMIT ? attr->srq_limit : srq->limit;
		if (limit > (resize ? attr->max_wr : ring->depth))
			err = -EINVAL;
		else if (resize)
			err = mrv_ring_move(ring, &other.ring, ring->index,
					    mrv_ring_producer(ring));
		if (!err)
			srq->limit = limit;
		spin_unlock_irq(&srq->lock);
	} while (mrv_ring_move_again(&err));
out:
	mrv_ring_destroy(&other.ring);
	return err;
}

static int query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct mrv_srq *srq = mrv_srq(ibsrq);

	spin_lock_irq(&srq->lock);
	attr->max_wr = srq->rq.ring.depth;
	attr->max_sge = srq->rq.max_sge;
	attr->srq_limit = srq->limit;
	spin_unlock_irq(&srq->lock);
	return 0;
}

const struct ib_device_ops mrv_srq_ops = {
	.create_srq = create_srq,
	.destroy_srq = destroy_srq,
	.modify_srq = modify_srq,
	.query_srq = query_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, mrv_srq, ibsrq),
};
