// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues. */
#include "qp.h"

void mrn_host_srq_low(struct mrn_srq *nic)
{
	struct ib_srq *ibsrq = &container_of(nic, struct mrv_srq, nic)->ibsrq;
	struct ib_event event = {
		.device = ibsrq->device,
		.element.srq = ibsrq,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};

	if (ibsrq->event_handler)
		ibsrq->event_handler(&event, ibsrq->srq_context);
}

static int mrv_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	mrv_ring_free(&mrv_nic_srq(ibsrq)->rq.ring);
	mrn_uncharge(mrv_nic(ibsrq->device), MRN_RES_SRQ);
	return 0;
}

static int mrv_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
			  struct ib_udata *udata)
{
	struct metaroce_create_srq_resp resp = {};
	struct mrn_srq *srq = mrv_nic_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!attr->max_wr || attr->max_wr > MRN_MAX_SRQ_WR || attr->max_sge > METAROCE_MAX_SGE)
		return -EINVAL;
	err = mrn_charge(mrv_nic(ibsrq->device), MRN_RES_SRQ);
	if (err)
		return err;

	mrn_srq_init(srq, mrv_nic_pd(ibsrq->pd), attr->max_wr, attr->max_sge);
	attr->max_sge = srq->rq.max_sge;
	err = mrv_ring_alloc(&srq->rq.ring, udata, &resp.ring);
	if (!err && udata)
		err = mrv_respond(udata, &resp, sizeof(resp));
	if (err)
		mrv_destroy_srq(ibsrq, udata);
	return err;
}

static int prepare_resize(struct mrn_srq *srq, struct mrn_rq *new, u32 depth,
			  struct ib_udata *udata)
{
	struct metaroce_ring_info info;
	struct metaroce_modify_srq cmd;
	int err;

	if (!depth || depth > MRN_MAX_SRQ_WR)
		return -EINVAL;
	mrn_rq_shape(new, depth, srq->rq.max_sge);
	err = mrv_ring_alloc(&new->ring, udata, &info);
	if (err || !udata)
		return err;
	err = mrv_read_command(udata, &cmd, sizeof(cmd));
	if (!err && copy_to_user(u64_to_user_ptr(cmd.ring_info), &info, sizeof(info)))
		err = -EFAULT;
	return err;
}

static int mrv_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
			  enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct mrn_srq *srq = mrv_nic_srq(ibsrq);
	bool resize = mask & IB_SRQ_MAX_WR;
	struct mrn_rq other = {};
	int err;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EOPNOTSUPP;
	err = resize ? prepare_resize(srq, &other, attr->max_wr, udata) : 0;
	if (!err) {
		do {
			err = mrn_srq_modify_step(srq, resize ? &other.ring : NULL,
						  mask & IB_SRQ_LIMIT ? &attr->srq_limit : NULL);
		} while (mrv_ring_move_again(&err));
	}
	mrv_ring_free(&other.ring);
	return err;
}

static int mrv_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct mrn_srq *srq = mrv_nic_srq(ibsrq);

	spin_lock_irq(&srq->lock);
	attr->max_wr = srq->rq.ring.depth;
	attr->max_sge = srq->rq.max_sge;
	attr->srq_limit = srq->limit;
	spin_unlock_irq(&srq->lock);
	return 0;
}

const struct ib_device_ops mrv_srq_ops = {
	.create_srq = mrv_create_srq,
	.destroy_srq = mrv_destroy_srq,
	.modify_srq = mrv_modify_srq,
	.query_srq = mrv_query_srq,

	INIT_RDMA_OBJ_SIZE(ib_srq, mrv_srq, ibsrq),
};
