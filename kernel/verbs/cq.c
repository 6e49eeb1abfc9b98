// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. */
#include <rdma/uverbs_ioctl.h>

#include "qp.h"

void mrn_host_cq_overflowed(struct mrn_cq *nic)
{
	struct ib_cq *ibcq = &container_of(nic, struct mrv_cq, nic)->ibcq;
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

void mrn_host_cq_notify(struct mrn_cq *nic)
{
	struct mrv_cq *cq = container_of(nic, struct mrv_cq, nic);

	if (!cq->ibcq.comp_handler)
		return;
	spin_lock(&cq->handler_lock);
	cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	spin_unlock(&cq->handler_lock);
}

static void set_wc_source(struct ib_wc *wc, const struct mrn_wc *from)
{
	wc->wc_flags |= IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE;
	wc->network_hdr_type = wc->sl == MRN_SL_IPV4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	if (from->vlan_id != MRN_NO_VLAN) {
		wc->wc_flags |= IB_WC_WITH_VLAN;
		wc->vlan_id = from->vlan_id;
	}
}

static void to_ib_wc(struct ib_wc *wc, const struct mrn_wc *from)
{
	const struct metaroce_cqe *cqe = &from->cqe;

	*wc = (struct ib_wc){
		.wr_id = cqe->wr_id,
		.status = cqe->status,
		.opcode = cqe->opcode == MRN_WC_REG_MR ? IB_WC_REG_MR : cqe->opcode,
		.vendor_err = cqe->vendor_err,
		.byte_len = cqe->byte_len,
		.qp = mrv_ibqp(from->qp),
		.ex.imm_data = cqe->imm,
		.src_qp = cqe->src_qp,
		.sl = cqe->sl,
		.port_num = MRV_PORT,
	};
	if (cqe->wc_flags & METAROCE_WC_WITH_IMM)
		wc->wc_flags |= IB_WC_WITH_IMM;
	if (cqe->wc_flags & METAROCE_WC_WITH_INV)
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
	if (cqe->wc_flags & METAROCE_WC_GRH)
		set_wc_source(wc, from);
}

static int mrv_poll_cq(struct ib_cq *ibcq, int room, struct ib_wc *wc)
{
	struct mrn_cq *cq = mrv_nic_cq(ibcq);
	unsigned long flags;
	int count = 0;
	u32 next;

	if (cq->user)
		return -EOPNOTSUPP;
	spin_lock_irqsave(&cq->lock, flags);
	for (next = mrn_ring_consumer(&cq->ring); count < room && next != cq->ring.index; next++)
		to_ib_wc(&wc[count++], mrn_ring_entry(&cq->ring, next));
	mrn_ring_consume(&cq->ring, next);
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

static int mrv_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags notify)
{
	enum mrn_arming arming = notify & IB_CQ_NEXT_COMP ? MRN_ARMED_NEXT : MRN_ARMED_SOLICITED;

	return mrn_cq_arm(mrv_nic_cq(ibcq), arming) && (notify & IB_CQ_REPORT_MISSED_EVENTS);
}

/* Leaves @ring for mrv_ring_free(), also on failure. */
static int make_cq_ring(struct mrn_cq *cq, struct mrn_ring *ring, u32 cqe, struct ib_udata *udata)
{
	struct metaroce_create_cq_resp resp = {};
	int err = mrn_cq_shape(cq, ring, cqe) ?: mrv_ring_alloc(ring, udata, &resp.ring);

	return err || !udata ? err : mrv_respond(udata, &resp, sizeof(resp));
}

static int mrv_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	mrv_ring_free(&mrv_nic_cq(ibcq)->ring);
	mrn_uncharge(mrv_nic(ibcq->device), MRN_RES_CQ);
	return 0;
}

static int mrv_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			 struct COMPAT_CQ_ARGS *args)
{
	struct ib_udata *udata = compat_cq_udata(args);
	struct mrn_cq *cq = mrv_nic_cq(ibcq);
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;
	err = mrn_charge(mrv_nic(ibcq->device), MRN_RES_CQ);
	if (err)
		return err;

	mrn_cq_init(cq, udata);
	spin_lock_init(&container_of(cq, struct mrv_cq, nic)->handler_lock);
	err = make_cq_ring(cq, &cq->ring, attr->cqe, udata);
	if (err)
		mrv_destroy_cq(ibcq, udata);
	else
		ibcq->cqe = cq->ring.depth;
	return err;
}

static int mrv_resize_cq(struct ib_cq *ibcq, COMPAT_CQE cqe, struct ib_udata *udata)
{
	struct mrn_cq *cq = mrv_nic_cq(ibcq);
	struct mrn_ring other = {};
	u32 depth;
	int err;

	err = make_cq_ring(cq, &other, cqe, udata);
	depth = other.depth;
	if (!err) {
		do {
			err = mrn_cq_resize_step(cq, &other);
		} while (mrv_ring_move_again(&err));
	}
	if (!err)
		ibcq->cqe = depth;
	mrv_ring_free(&other);
	return err;
}

const struct ib_device_ops mrv_cq_ops = {
	.create_cq = mrv_create_cq,
	.destroy_cq = mrv_destroy_cq,
	.poll_cq = mrv_poll_cq,
	.req_notify_cq = mrv_req_notify_cq,
	.COMPAT_RESIZE_CQ = mrv_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, mrv_cq, ibcq),
};
