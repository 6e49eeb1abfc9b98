// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. */
#include <rdma/uverbs_ioctl.h>

#include "qp.h"

void mrv_wc_set_status(struct ib_wc *wc, enum mrt_status status)
{
	static const u8 statuses[] = {
		[MRT_OK] = IB_WC_SUCCESS,
		[MRT_FLUSHED] = IB_WC_WR_FLUSH_ERR,
		[MRT_FLUSHED_EXECUTED] = IB_WC_WR_FLUSH_ERR,
		[MRT_LOCAL_LENGTH] = IB_WC_LOC_LEN_ERR,
		[MRT_LOCAL_PROTECTION] = IB_WC_LOC_PROT_ERR,
		[MRT_LOCAL_OPERATION] = IB_WC_LOC_QP_OP_ERR,
		[MRT_LOCAL_BIND] = IB_WC_MW_BIND_ERR,
		[MRT_BAD_RESPONSE] = IB_WC_BAD_RESP_ERR,
		[MRT_INVALID_REQUEST] = IB_WC_REM_INV_REQ_ERR,
		[MRT_REMOTE_ACCESS] = IB_WC_REM_ACCESS_ERR,
		[MRT_REMOTE_OPERATION] = IB_WC_REM_OP_ERR,
		[MRT_RETRY_EXCEEDED] = IB_WC_RETRY_EXC_ERR,
		[MRT_RNR_EXCEEDED] = IB_WC_RNR_RETRY_EXC_ERR,
		[MRT_WQE_TIMEOUT] = IB_WC_RESP_TIMEOUT_ERR,
		[MRT_LOCAL_ACCESS] = IB_WC_LOC_ACCESS_ERR,
	};

	wc->status = status < ARRAY_SIZE(statuses) ? statuses[status] : IB_WC_GENERAL_ERR;
	wc->vendor_err = status == MRT_FLUSHED_EXECUTED ? METAROCE_VENDOR_ERR_EXECUTED : 0;
}

static u8 user_flags(int flags)
{
	return (flags & IB_WC_GRH ? METAROCE_WC_GRH : 0) |
	       (flags & IB_WC_WITH_IMM ? METAROCE_WC_WITH_IMM : 0) |
	       (flags & IB_WC_WITH_INVALIDATE ? METAROCE_WC_WITH_INV : 0);
}

static void write_entry(struct mrv_cq *cq, struct mrv_qp *qp, struct ib_wc *wc)
{
	void *entry = mrv_ring_entry(&cq->ring, cq->ring.index);

	if (cq->user) {
		*(struct metaroce_cqe *)entry = (struct metaroce_cqe){
			.wr_id = wc->wr_id,
			.qp_num = qp->visible_num,
			.byte_len = wc->byte_len,
			.imm = wc->ex.imm_data,
			.src_qp = wc->src_qp,
			.status = wc->status,
			.opcode = wc->opcode,
			.wc_flags = user_flags(wc->wc_flags),
			.sl = wc->sl,
			.vendor_err = wc->vendor_err,
		};
	} else {
		wc->qp = &qp->ibqp;
		wc->port_num = MRV_PORT;
		*(struct ib_wc *)entry = *wc;
	}
	mrv_ring_produce(&cq->ring, ++cq->ring.index);
}

static void report_overflow(struct ib_cq *ibcq)
{
	struct ib_event event = {
		.device = ibcq->device,
		.element.cq = ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if (ibcq->event_handler)
		ibcq->event_handler(&event, ibcq->cq_context);
}

/* A CQ that has overflowed takes no more, and fails each QP that tries. */
void mrv_cq_push(struct mrv_qp *qp, struct ib_cq *ibcq, struct ib_wc *wc, bool solicited)
{
	bool notify = false, overflows = false;
	struct mrv_cq *cq = mrv_cq(ibcq);
	struct mrv_ring *ring = &cq->ring;
	unsigned long flags;

	if (unlikely(qp->silent))
		return;

	spin_lock_irqsave(&cq->lock, flags);
	if (likely(!cq->overflowed && ring->index - mrv_ring_consumer(ring) < ring->depth)) {
		write_entry(cq, qp, wc);
		notify = cq->armed == IB_CQ_NEXT_COMP || (cq->armed && (solicited || wc->status));
		if (notify)
			cq->armed = 0;
	} else {
		overflows = !cq->overflowed;
		cq->overflowed = true;
		mrv_qp_break(qp);
	}
	spin_unlock_irqrestore(&cq->lock, flags);

	if (unlikely(overflows))
		report_overflow(ibcq);
	if (notify && ibcq->comp_handler) {
		spin_lock(&cq->handler_lock);
		ibcq->comp_handler(ibcq, ibcq->cq_context);
		spin_unlock(&cq->handler_lock);
	}
}

static void purge(struct mrv_cq *cq, struct ib_qp *ibqp)
{
	struct mrv_ring *ring = &cq->ring;
	unsigned long flags;
	u32 from, to;

	spin_lock_irqsave(&cq->lock, flags);
	to = mrv_ring_consumer(ring);
	for (from = to; from != ring->index; from++) {
		struct ib_wc *wc = mrv_ring_entry(ring, from);

		if (wc->qp != ibqp)
			*(struct ib_wc *)mrv_ring_entry(ring, to++) = *wc;
	}
	cq->purges++;
	ring->index = to;
	mrv_ring_produce(ring, to);
	spin_unlock_irqrestore(&cq->lock, flags);
}

/* Drops the QP's unpolled completions. For a process, the provider does that. */
void mrv_cq_purge(struct mrv_qp *qp)
{
	if (qp->user)
		return;
	purge(mrv_cq(qp->ibqp.send_cq), &qp->ibqp);
	purge(mrv_cq(qp->ibqp.recv_cq), &qp->ibqp);
}

static int poll_cq(struct ib_cq *ibcq, int room, struct ib_wc *wc)
{
	struct mrv_cq *cq = mrv_cq(ibcq);
	unsigned long flags;
	int count = 0;
	u32 next;

	if (cq->user)
		return -EOPNOTSUPP;
	spin_lock_irqsave(&cq->lock, flags);
	for (next = mrv_ring_consumer(&cq->ring); count < room && next != cq->ring.index; next++)
		wc[count++] = *(struct ib_wc *)mrv_ring_entry(&cq->ring, next);
	mrv_ring_consume(&cq->ring, next);
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags notify)
{
	struct mrv_cq *cq = mrv_cq(ibcq);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&cq->lock, flags);
	if (cq->armed != IB_CQ_NEXT_COMP)
		cq->armed = notify & IB_CQ_NEXT_COMP ? IB_CQ_NEXT_COMP : IB_CQ_SOLICITED;
	missed = cq->ring.index != mrv_ring_consumer(&cq->ring);
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed && (notify & IB_CQ_REPORT_MISSED_EVENTS);
}

/* Leaves @ring for mrv_ring_destroy(), also on failure. */
static int make_ring(struct mrv_cq *cq, struct mrv_ring *ring, u32 cqe, struct ib_udata *udata)
{
	struct metaroce_create_cq_resp resp = {};
	int err;

	if (!cqe || cqe > MRV_MAX_CQE)
		return -EINVAL;
	err = mrv_ring_init(ring, roundup_pow_of_two(cqe),
			    cq->user ? sizeof(struct metaroce_cqe) : sizeof(struct ib_wc),
			    udata, &resp.ring);
	return err || !udata ? err : mrv_respond(udata, &resp, sizeof(resp));
}

static int destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	mrv_ring_destroy(&mrv_cq(ibcq)->ring);
	mrv_uncharge(mrv_device(ibcq->device), MRV_RES_CQ);
	return 0;
}

static int create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct COMPAT_CQ_ARGS *args)
{
	struct ib_udata *udata = compat_cq_udata(args);
	struct mrv_cq *cq = mrv_cq(ibcq);
	int err;

	if (attr->flags)
		return -EOPNOTSUPP;
	err = mrv_charge(mrv_device(ibcq->device), MRV_RES_CQ);
	if (err)
		return err;

	spin_lock_init(&cq->lock);
	spin_lock_init(&cq->handler_lock);
	cq->user = udata;
	err = make_ring(cq, &cq->ring, attr->cqe, udata);
	if (err)
		destroy_cq(ibcq, udata);
	else
		ibcq->cqe = cq->ring.depth;
	return err;
}

static int replace_ring(struct mrv_cq *cq, struct mrv_ring *other)
{
	u32 purges = 0;
	int err;

	do {
		spin_lock_irq(&cq->lock);
		if (purges != cq->purges)
			other->filling = false;
		purges = cq->purges;
		err = mrv_ring_move(&cq->ring, other, mrv_ring_consumer(&cq->ring), cq->ring.index);
		cq->ibcq.cqe = cq->ring.depth;
		spin_unlock_irq(&cq->lock);
	} while (mrv_ring_move_again(&err));
	return err;
}

static int resize_cq(struct ib_cq *ibcq, COMPAT_CQE cqe, struct ib_udata *udata)
{
	struct mrv_cq *cq = mrv_cq(ibcq);
	struct mrv_ring other = {};
	int err;

	err = make_ring(cq, &other, cqe, udata) ?: replace_ring(cq, &other);
	mrv_ring_destroy(&other);
	return err;
}

const struct ib_device_ops mrv_cq_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.COMPAT_RESIZE_CQ = resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_cq, mrv_cq, ibcq),
};
