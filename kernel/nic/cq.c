// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. */
#include "qp.h"

static const struct {
	u8 code;
	const char *text;
} statuses[MRT_NUM_STATUSES] = {
	[MRT_OK]		= { MRN_WC_SUCCESS },
	[MRT_FLUSHED]		= { MRN_WC_WR_FLUSH_ERR },
	[MRT_FLUSHED_EXECUTED]	= { MRN_WC_WR_FLUSH_ERR },
	[MRT_LOCAL_LENGTH]	= { MRN_WC_LOC_LEN_ERR, "a message has the wrong length" },
	[MRT_LOCAL_PROTECTION]	= { MRN_WC_LOC_PROT_ERR, "an lkey does not cover its buffer" },
	[MRT_LOCAL_OPERATION]	= { MRN_WC_LOC_QP_OP_ERR, "a work request is malformed" },
	[MRT_LOCAL_BIND]	= { MRN_WC_MW_BIND_ERR, "a key cannot be bound or invalidated" },
	[MRT_BAD_RESPONSE]	= { MRN_WC_BAD_RESP_ERR, "a response does not fit its request" },
	[MRT_INVALID_REQUEST]	= { MRN_WC_REM_INV_REQ_ERR, "a request is invalid at its target" },
	[MRT_REMOTE_ACCESS]	= { MRN_WC_REM_ACCESS_ERR, "an rkey does not allow the access" },
	[MRT_REMOTE_OPERATION]	= { MRN_WC_REM_OP_ERR, "the peer's QP has failed" },
	[MRT_RETRY_EXCEEDED]	= { MRN_WC_RETRY_EXC_ERR, "the peer does not answer" },
	[MRT_RNR_EXCEEDED]	= { MRN_WC_RNR_RETRY_EXC_ERR, "the peer posts no receive" },
	[MRT_WQE_TIMEOUT]	= { MRN_WC_RESP_TIMEOUT_ERR, "a request outlasted wqe_timeout_ms" },
	[MRT_LOCAL_ACCESS]	= { MRN_WC_LOC_ACCESS_ERR, "an rkey does not allow the access" },
};

/* NULL for a status that is no reason for a QP to fail. */
const char *mrn_status_text(enum mrt_status status)
{
	return statuses[status].text;
}

void mrn_wc_set_status(struct mrn_wc *wc, enum mrt_status status)
{
	wc->cqe.status = statuses[status].code;
	wc->cqe.vendor_err = status == MRT_FLUSHED_EXECUTED ? METAROCE_VENDOR_ERR_EXECUTED : 0;
}

/* The host then shapes its ring, and gives that memory. */
void mrn_cq_init(struct mrn_cq *cq, bool user)
{
	spin_lock_init(&cq->lock);
	cq->user = user;
}

int mrn_cq_shape(const struct mrn_cq *cq, struct mrn_ring *ring, u32 entries)
{
	if (!entries || entries > MRN_MAX_CQE)
		return -EINVAL;
	mrn_ring_shape(ring, roundup_pow_of_two(entries),
		       cq->user ? sizeof(struct metaroce_cqe) : sizeof(struct mrn_wc));
	return 0;
}

static void write_completion(struct mrn_cq *cq, const struct mrn_wc *wc)
{
	void *entry = mrn_ring_entry(&cq->ring, cq->ring.index);

	if (cq->user)
		*(struct metaroce_cqe *)entry = wc->cqe;
	else
		*(struct mrn_wc *)entry = *wc;
	mrn_ring_produce(&cq->ring, ++cq->ring.index);
}

/* A CQ that has overflowed takes no more, and fails each QP that tries. */
void mrn_cq_push(struct mrn_qp *qp, struct mrn_cq *cq, struct mrn_wc *wc, bool solicited)
{
	bool notify = false, overflows = false;
	struct mrn_ring *ring = &cq->ring;
	unsigned long flags;

	if (unlikely(qp->silent))
		return;
	wc->qp = qp;
	wc->cqe.qp_num = qp->visible_num;

	spin_lock_irqsave(&cq->lock, flags);
	if (likely(!cq->overflowed && ring->index - mrn_ring_consumer(ring) < ring->depth)) {
		write_completion(cq, wc);
		notify = cq->armed == MRN_ARMED_NEXT ||
			 (cq->armed == MRN_ARMED_SOLICITED && (solicited || wc->cqe.status));
		if (notify)
			cq->armed = MRN_UNARMED;
	} else {
		overflows = !cq->overflowed;
		cq->overflowed = true;
		mrn_qp_break(qp, "its CQ has overflowed");
	}
	spin_unlock_irqrestore(&cq->lock, flags);

	if (unlikely(overflows))
		mrn_host_cq_overflowed(cq);
	if (notify)
		mrn_host_cq_notify(cq);
}

static void purge_cq(struct mrn_cq *cq, const struct mrn_qp *qp)
{
	struct mrn_ring *ring = &cq->ring;
	unsigned long flags;
	u32 from, to;

	spin_lock_irqsave(&cq->lock, flags);
	to = mrn_ring_consumer(ring);
	for (from = to; from != ring->index; from++) {
		struct mrn_wc *wc = mrn_ring_entry(ring, from);

		if (wc->qp != qp)
			*(struct mrn_wc *)mrn_ring_entry(ring, to++) = *wc;
	}
	ring->purges++;
	ring->index = to;
	mrn_ring_produce(ring, to);
	spin_unlock_irqrestore(&cq->lock, flags);
}

/* Drops the QP's unpolled completions. For a process, the provider does that. */
void mrn_cq_purge(struct mrn_qp *qp)
{
	if (qp->user)
		return;
	purge_cq(qp->send_cq, qp);
	purge_cq(qp->recv_cq, qp);
}

/* Asks for one notification. True if completions are waiting, which cause none. */
bool mrn_cq_arm(struct mrn_cq *cq, enum mrn_arming arming)
{
	unsigned long flags;
	bool waiting;

	spin_lock_irqsave(&cq->lock, flags);
	cq->armed = max(cq->armed, arming);
	waiting = cq->ring.index != mrn_ring_consumer(&cq->ring);
	spin_unlock_irqrestore(&cq->lock, flags);
	return waiting;
}

/* Returns as mrn_ring_move(). A purge between two steps moves entries, so the copy starts over. */
int mrn_cq_resize_step(struct mrn_cq *cq, struct mrn_ring *other)
{
	int err;

	spin_lock_irq(&cq->lock);
	if (other->purges != cq->ring.purges)
		other->filling = false;
	other->purges = cq->ring.purges;
	err = mrn_ring_move(&cq->ring, other, mrn_ring_consumer(&cq->ring), cq->ring.index);
	spin_unlock_irq(&cq->lock);
	return err;
}
