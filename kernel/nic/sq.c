// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Send queues: from an entry of the ring to a request of our own, and its completion. */
#include "memory.h"
#include "qp.h"

#define WR_FLAGS (METAROCE_WR_FENCE | METAROCE_WR_SIGNALED | METAROCE_WR_SOLICITED | \
		  METAROCE_WR_INLINE | METAROCE_WR_COMPLETION_FENCE)

/* Who may post an opcode. */
enum {
	USER		= BIT(0),
	KERNEL		= BIT(1),
	ANYONE		= USER | KERNEL,
	DATAGRAM	= BIT(2),
};

static const struct opcode {
	u8 allowed;
	u8 kind;
	u8 flags;
	u8 completion;
} opcodes[] = {
	[METAROCE_WR_WRITE]	     = { ANYONE, MRT_WRITE, 0, MRN_WC_RDMA_WRITE },
	[METAROCE_WR_WRITE_WITH_IMM] = { ANYONE, MRT_WRITE, MRT_MSG_IMM, MRN_WC_RDMA_WRITE },
	[METAROCE_WR_SEND]	     = { ANYONE | DATAGRAM, MRT_SEND, 0, MRN_WC_SEND },
	[METAROCE_WR_SEND_WITH_IMM]  = { ANYONE | DATAGRAM, MRT_SEND, MRT_MSG_IMM, MRN_WC_SEND },
	[METAROCE_WR_SEND_WITH_INV]  = { ANYONE, MRT_SEND, MRT_MSG_INVALIDATE, MRN_WC_SEND },
	[METAROCE_WR_READ]	     = { ANYONE, MRT_READ, 0, MRN_WC_RDMA_READ },
	[METAROCE_WR_READ_WITH_IMM]  = { USER, MRT_READ, MRT_MSG_IMM, MRN_WC_RDMA_READ },
	[METAROCE_WR_CMP_SWAP]	     = { ANYONE, MRT_CMP_SWAP, 0, MRN_WC_COMP_SWAP },
	[METAROCE_WR_FETCH_ADD]	     = { ANYONE, MRT_FETCH_ADD, 0, MRN_WC_FETCH_ADD },
	/* Fenced: earlier requests may have to be resent from the memory that it closes. */
	[METAROCE_WR_LOCAL_INV]	     = { ANYONE, MRT_LOCAL, MRT_MSG_FENCE, MRN_WC_LOCAL_INV },
	[METAROCE_WR_BIND_MW]	     = { USER, MRT_LOCAL, 0, MRN_WC_BIND_MW },
	[METAROCE_WR_REG_MR]	     = { KERNEL, MRT_LOCAL, 0, MRN_WC_REG_MR },
};

static const struct opcode *sqe_opcode(const struct metaroce_sqe *sqe)
{
	static const struct opcode unknown;

	if (sqe->opcode >= ARRAY_SIZE(opcodes))
		return &unknown;
	return &opcodes[array_index_nospec(sqe->opcode, ARRAY_SIZE(opcodes))];
}

/* SGEs and inline data share an entry's space, so @sq may get more of one than it asks for. */
void mrn_sq_shape(struct mrn_sq *sq, u32 depth, u32 max_sge, u32 max_inline)
{
	sq->max_sge = max_t(u32, max_sge, DIV_ROUND_UP(max_inline, sizeof(struct metaroce_sge)));
	sq->max_inline = sq->max_sge * sizeof(struct metaroce_sge);
	mrn_ring_shape(&sq->ring, depth, sizeof(struct metaroce_sqe) + sq->max_inline);
	INIT_LIST_HEAD(&sq->held);
	INIT_LIST_HEAD(&sq->abandoned);
}

void mrn_sq_reset(struct mrn_qp *qp)
{
	struct mrn_sq *sq = &qp->sq;

	mrn_flush_cancel(qp);
	mrn_ring_reset(&sq->ring);
	mrn_ring_set_wakeup(&sq->ring, true);
	sq->completed = 0;
	sq->part_status = MRT_OK;
	sq->state = MRN_SQ_ASLEEP;
	sq->streak = 0;
}

/* The entries that have not been fetched. */
u32 mrn_sq_waiting(struct mrn_qp *qp)
{
	struct mrn_sq *sq = &qp->sq;
	u32 waiting = mrn_ring_producer(&sq->ring) - sq->ring.index;

	if (likely(waiting <= sq->ring.depth - (sq->ring.index - sq->completed)))
		return waiting;
	mrn_qp_break(qp, "the send ring has an impossible index");
	return 0;
}

static bool has_entry(struct mrn_qp *qp)
{
	struct mrn_sq *sq = &qp->sq;

	if (mrn_sq_waiting(qp)) {
		mrn_sq_set_busy(sq);
		return true;
	}
	if (mrn_sq_is_watched(sq)) {
		sq->state = MRN_SQ_WATCHED;
		return false;
	}
	if (!sq->ring.wakeup) {
		mrn_ring_set_wakeup(&sq->ring, true);
		if (mrn_sq_waiting(qp)) {
			sq->state = MRN_SQ_BUSY;
			return true;
		}
	}
	sq->state = MRN_SQ_ASLEEP;
	return false;
}

static bool sqe_is_valid(const struct mrn_qp *qp, const struct metaroce_sqe *sqe)
{
	u8 needed = (qp->user ? USER : KERNEL) | (mrn_is_datagram(qp) ? DATAGRAM : 0);
	const struct opcode *opcode = sqe_opcode(sqe);

	if ((opcode->allowed & needed) != needed || (sqe->flags & ~WR_FLAGS))
		return false;
	if (!(sqe->flags & METAROCE_WR_INLINE))
		return sqe->num_sge <= qp->sq.max_sge && !sqe->inline_length;
	return (opcode->kind == MRT_SEND || opcode->kind == MRT_WRITE) && !sqe->num_sge &&
	       sqe->inline_length <= qp->sq.max_inline;
}

/* Checks the local memory, all of it, so that a faulty request sends nothing. */
static enum mrt_status check_request_memory(struct mrn_qp *qp, struct mrn_request *req)
{
	u8 kind = req->msg.kind;
	u64 len = req->sqe.inline_length + mrn_sges_len(req->sge, req->sqe.num_sge);
	bool atomic = kind == MRT_CMP_SWAP || kind == MRT_FETCH_ADD;

	if (kind == MRT_LOCAL)
		return MRT_OK;
	if (len > MRN_MAX_MESSAGE || (atomic && len < sizeof(u64)))
		return MRT_LOCAL_LENGTH;
	req->len = atomic ? sizeof(u64) : len;
	return mrn_sges_check(qp, qp->pd, req->sge, req->sqe.num_sge,
			      atomic || kind == MRT_READ ? MRN_ACCESS_LOCAL_WRITE : 0);
}

static void describe_request(struct mrn_qp *qp, struct mrn_request *req)
{
	const struct opcode *opcode = sqe_opcode(&req->sqe);
	const struct metaroce_sqe *sqe = &req->sqe;
	struct mrt_msg *msg = &req->msg;

	msg->kind = opcode->kind;
	msg->flags = opcode->flags;
	if (sqe->flags & METAROCE_WR_FENCE)
		msg->flags |= MRT_MSG_FENCE;
	if (sqe->flags & METAROCE_WR_COMPLETION_FENCE)
		msg->flags |= MRT_MSG_COMPLETION_FENCE;
	msg->status = check_request_memory(qp, req);
	msg->len = req->len;
	msg->imm = msg->flags & MRT_MSG_IMM ? be32_to_cpu(sqe->imm) : sqe->invalidate_rkey;
	msg->rkey = sqe->rkey;
	msg->addr = sqe->rdma.addr;
	msg->swap_add = msg->kind == MRT_CMP_SWAP ? sqe->rdma.swap : sqe->rdma.compare_add;
	msg->compare = msg->kind == MRT_CMP_SWAP ? sqe->rdma.compare_add : 0;
}

/**
 * mrn_sq_fetch() - Take the next request from the ring
 * @qp: the QP
 *
 * Return: a request for mrn_sq_complete(), with its status set if it is faulty.
 * After NULL, the engine's sends_posted() tells when to ask again.
 */
struct mrn_request *mrn_sq_fetch(struct mrn_qp *qp)
{
	struct mrn_sq *sq = &qp->sq;
	const struct metaroce_sqe *entry;
	struct mrn_request *req;
	struct metaroce_sqe sqe;
	size_t tail;
	bool valid;

	lockdep_assert_held(&qp->engine->lock);
	if (!has_entry(qp))
		return NULL;
	entry = mrn_ring_entry(&sq->ring, sq->ring.index);
	mrn_ring_read(&sqe, entry, sizeof(sqe));
	valid = sqe_is_valid(qp, &sqe);
	if (unlikely(!valid)) {
		sqe.num_sge = 0;
		sqe.inline_length = 0;
	}

	tail = sqe.inline_length + sqe.num_sge * sizeof(struct metaroce_sge);
	req = mrn_pool_get(qp->engine, sizeof(*req) + tail);
	if (unlikely(!req)) {
		mrn_sq_retry(qp);
		return NULL;
	}
	INIT_LIST_HEAD(&req->loans);
	req->transmissions = 0;
	req->len = 0;
	req->offset = 0;
	req->last = true;
	req->sqe = sqe;
	mrn_ring_read(req->sge, entry + 1, tail);
	sq->ring.index++;

	describe_request(qp, req);
	if (unlikely(!valid))
		req->msg.status = MRT_LOCAL_OPERATION;
	return req;
}

/* After a failed allocation: has a poller look at the ring again. */
void mrn_sq_retry(struct mrn_qp *qp)
{
	mrn_count(qp->engine->dev, MRT_C_NO_MEMORY);
	qp->sq.state = MRN_SQ_WATCHED;
	qp->sq.idle_since = 0;
	mrn_host_schedule(qp->engine);
}

static void complete_entry(struct mrn_qp *qp, const struct metaroce_sqe *sqe, u32 len,
			   enum mrt_status status)
{
	struct mrn_sq *sq = &qp->sq;
	struct mrn_wc wc;

	/* Whoever sees the completion can post again. */
	mrn_ring_consume(&sq->ring, ++sq->completed);
	if (!status && !sq->signal_all && !(sqe->flags & METAROCE_WR_SIGNALED))
		return;

	wc = (struct mrn_wc){
		.cqe.wr_id = sqe->wr_id,
		.cqe.opcode = sqe_opcode(sqe)->completion,
		.cqe.byte_len = len,
	};
	mrn_wc_set_status(&wc, status);
	mrn_cq_push(qp, qp->send_cq, &wc, false);
}

/* Frees @req. Of a request that was split, the last part reports for all. */
static void report_request(struct mrn_qp *qp, struct mrn_request *req, enum mrt_status status)
{
	struct mrn_sq *sq = &qp->sq;

	if (likely(req->last)) {
		complete_entry(qp, &req->sqe, req->len, sq->part_status ?: status);
		sq->part_status = MRT_OK;
	} else if (!sq->part_status && status != MRT_FLUSHED_EXECUTED) {
		sq->part_status = status;
	}
	mrn_pool_put(qp->engine, req);
}

/* Takes @req, and completes it as soon as no packet can still read its memory. */
void mrn_sq_complete(struct mrn_qp *qp, struct mrn_request *req, enum mrt_status status)
{
	/* If no packet was sent twice, the acks show that all have left. */
	if (!list_empty(&req->loans) && !status && req->transmissions == req->msg.packets)
		mrn_loans_forget(qp->engine, &req->loans);

	if (likely(mrn_loans_collect(qp->engine, &req->loans) && list_empty(&qp->sq.held))) {
		report_request(qp, req, status);
		return;
	}
	req->msg.status = status;
	list_add_tail(&req->held, &qp->sq.held);
	qp->engine->behind = true;
}

/* Completes the first held request. False if there is none, or it must wait longer. */
bool mrn_sq_release_one(struct mrn_qp *qp)
{
	struct mrn_request *req = list_first_entry_or_null(&qp->sq.held, struct mrn_request, held);

	if (!req || !mrn_loans_collect(qp->engine, &req->loans))
		return false;
	list_del(&req->held);
	report_request(qp, req, req->msg.status);
	return true;
}

/* The engine takes no more requests, and asks for a doorbell from now on. */
void mrn_sq_stop(struct mrn_qp *qp)
{
	struct mrn_sq *sq = &qp->sq;

	if (sq->rest)
		mrn_sq_complete(qp, sq->rest, MRT_FLUSHED);
	sq->rest = NULL;
	sq->state = MRN_SQ_ASLEEP;
	mrn_ring_set_wakeup(&sq->ring, true);
}

/* Flushes the next entry of the ring, of which there must be one. */
void mrn_sq_flush_one(struct mrn_qp *qp)
{
	struct mrn_ring *ring = &qp->sq.ring;
	struct metaroce_sqe sqe;

	mrn_ring_read(&sqe, mrn_ring_entry(ring, ring->index++), sizeof(sqe));
	complete_entry(qp, &sqe, 0, MRT_FLUSHED);
}
