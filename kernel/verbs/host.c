// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the transport asks of its host, in terms of queues and keys. */
#include "conn.h"
#include "memory.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static struct mrv_request *to_request(struct mrt_msg *msg)
{
	return container_of(msg, struct mrv_request, msg);
}

static struct mrv_recv *to_recv(struct mrt_recv *recv)
{
	return container_of(recv, struct mrv_recv, recv);
}

static void *alloc(struct mrt_conn *transport, size_t size)
{
	struct mrv_conn *conn = container_of(transport, struct mrv_conn, transport);

	return mrv_engine_alloc(&conn->engine, size, __GFP_ZERO);
}

static void release(struct mrt_conn *transport, void *ptr)
{
	kfree(ptr);
}

/* Takes the first @len bytes of @req as a message of their own. */
static struct mrt_msg *split(struct mrv_qp *qp, struct mrv_request *req, u32 len)
{
	size_t size = struct_size(req, sge, req->sqe.num_sge);
	struct mrv_request *part;

	qp->sq.rest = req;
	part = mrv_engine_alloc(qp->engine, size, 0);
	if (!part) {
		mrv_sq_retry(qp);
		return NULL;
	}
	memcpy(part, req, size);
	INIT_LIST_HEAD(&part->loans);
	part->last = false;
	part->msg.len = len;

	req->offset += len;
	req->msg.addr += len;
	req->msg.len -= len;
	req->msg.flags = MRT_MSG_COMPLETION_FENCE;
	return &part->msg;
}

static struct mrt_msg *next_request(struct mrt_tag *tag)
{
	u32 longest = MRT_MAX_PACKETS * tag->conn->mtu;
	struct mrv_qp *qp = mrv_tag_qp(tag);
	struct mrv_request *req;

	req = qp->sq.rest ?: mrv_sq_fetch(qp);
	qp->sq.rest = NULL;
	if (!req)
		return NULL;
	if (likely(req->msg.len <= longest) || req->msg.status)
		return &req->msg;

	/* A receive would report the length of one part. */
	if (req->msg.kind == MRT_SEND || (req->msg.flags & MRT_MSG_IMM)) {
		req->msg.status = MRT_LOCAL_LENGTH;
		return &req->msg;
	}
	return split(qp, req, longest);
}

static enum mrt_status run_local(struct mrt_msg *msg)
{
	const struct metaroce_sqe *sqe = &to_request(msg)->sqe;
	struct mrv_qp *qp = mrv_tag_qp(msg->tag);

	if (sqe->opcode == METAROCE_WR_REG_MR)
		return mrv_fast_register(qp, sqe);
	if (sqe->opcode == METAROCE_WR_BIND_MW)
		return mrv_bind_window(qp, sqe);
	return mrv_key_invalidate(qp, sqe->invalidate_rkey, false) ? MRT_OK : MRT_LOCAL_BIND;
}

static enum mrt_status place_response(struct mrt_msg *msg, u32 offset,
				      struct mrt_payload *payload, u32 len)
{
	struct mrv_request *req = to_request(msg);
	struct mrv_qp *qp = mrv_tag_qp(msg->tag);

	return mrv_sges_scatter(qp, qp->ibqp.pd, req->sge, req->sqe.num_sge, req->offset + offset,
				payload, len);
}

static void complete_request(struct mrt_msg *msg)
{
	mrv_sq_complete(mrv_tag_qp(msg->tag), to_request(msg), msg->status);
}

static void complete_recv(struct mrt_tag *tag, struct mrt_recv *recv)
{
	struct ib_wc wc = { .opcode = IB_WC_RECV, .byte_len = recv->len };

	if (recv->kind == MRT_WRITE)
		wc.opcode = IB_WC_RECV_RDMA_WITH_IMM;
	else if (recv->kind == MRT_READ)
		wc.opcode = METAROCE_WC_RECV_READ_WITH_IMM;

	if (recv->flags & MRT_MSG_IMM) {
		wc.wc_flags = IB_WC_WITH_IMM;
		wc.ex.imm_data = cpu_to_be32(recv->imm);
	} else if (recv->flags & MRT_MSG_INVALIDATE) {
		wc.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ex.invalidate_rkey = recv->imm;
	}
	wc.src_qp = tag->conn->peer_qpn;
	/* The wire has no solicited bit, and a missing event is worse than a spare one. */
	mrv_recv_complete(mrv_tag_qp(tag), to_recv(recv), recv->status, &wc, true);
}

static struct mrt_recv *next_recv(struct mrt_tag *tag)
{
	struct mrv_qp *qp = mrv_tag_qp(tag);
	struct mrv_recv *recv = mrv_recv_fetch(qp);

	if (unlikely(!recv) && !qp->ibqp.srq) {
		mrv_ring_set_wakeup(&qp->rq.ring, true);
		recv = mrv_recv_fetch(qp);
	}
	return recv ? &recv->recv : NULL;
}

static u32 recvs_waiting(struct mrt_tag *tag)
{
	struct mrv_qp *qp = mrv_tag_qp(tag);

	return mrv_rq_waiting(qp, &qp->rq);
}

static enum mrt_status place_send(struct mrt_tag *tag, struct mrt_recv *posted, u32 offset,
				  struct mrt_payload *payload, u32 len)
{
	struct mrv_recv *recv = to_recv(posted);
	struct mrv_qp *qp = mrv_tag_qp(tag);

	return recv->fault ?: mrv_sges_scatter(qp, mrv_recv_pd(qp), recv->sge, recv->num_sge,
					       offset, payload, len);
}

static enum mrt_access check_access(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey, u64 addr,
				    u32 len)
{
	struct mrv_qp *qp = mrv_tag_qp(tag);
	struct mrv_access access = { qp, qp->ibqp.pd, IB_ACCESS_REMOTE_ATOMIC };
	int flags;

	if (kind == MRT_WRITE)
		access.rights = IB_ACCESS_REMOTE_WRITE;
	else if (kind == MRT_READ)
		access.rights = IB_ACCESS_REMOTE_READ;
	if (!(qp->engine->attr.qp_access_flags & access.rights))
		return MRT_ACCESS_DENIED;

	flags = mrv_key_access(&access, rkey, addr, len);
	if (flags < 0)
		return MRT_ACCESS_DENIED;
	return flags & IB_ACCESS_RELAXED_ORDERING ? MRT_ACCESS_RELAXED : MRT_ACCESS_ORDERED;
}

static enum mrt_status place_write(struct mrt_tag *tag, u32 rkey, u64 addr,
				   struct mrt_payload *payload, u32 len)
{
	struct mrv_qp *qp = mrv_tag_qp(tag);
	const struct mrv_access access = {
		qp, qp->ibqp.pd, IB_ACCESS_REMOTE_WRITE, mrv_place_in_order, payload,
	};

	return mrv_key_access(&access, rkey, addr, len) < 0 ? MRT_REMOTE_ACCESS : MRT_OK;
}

struct atomic_op {
	enum mrt_kind kind;
	u64 compare;
	u64 *swap_add;
	bool done;
};

/* An aligned address need not be an aligned pointer: a region can start anywhere. */
static void apply_atomic(void *context, void *memory, u32 len)
{
	struct atomic_op *op = context;

	if (len != sizeof(u64) || !IS_ALIGNED((uintptr_t)memory, sizeof(u64)))
		return;
	if (op->kind == MRT_FETCH_ADD)
		*op->swap_add = atomic64_fetch_add(*op->swap_add, memory);
	else
		*op->swap_add = atomic64_cmpxchg(memory, op->compare, *op->swap_add);
	op->done = true;
}

static enum mrt_status run_atomic(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey, u64 addr,
				  u64 compare, u64 *swap_add)
{
	struct atomic_op op = { kind, compare, swap_add };
	struct mrv_qp *qp = mrv_tag_qp(tag);
	const struct mrv_access access = {
		qp, qp->ibqp.pd, IB_ACCESS_REMOTE_ATOMIC, apply_atomic, &op,
	};

	if (mrv_key_access(&access, rkey, addr, sizeof(u64)) < 0)
		return MRT_REMOTE_ACCESS;
	return op.done ? MRT_OK : MRT_INVALID_REQUEST;
}

static enum mrt_status invalidate(struct mrt_tag *tag, u32 rkey)
{
	return mrv_key_invalidate(mrv_tag_qp(tag), rkey, true) ? MRT_OK : MRT_REMOTE_ACCESS;
}

static void tag_failed(struct mrt_tag *tag, enum mrt_status unreported)
{
	struct mrv_qp *qp = mrv_tag_qp(tag);

	if (unreported == MRT_REMOTE_ACCESS)
		mrv_qp_event(qp, IB_EVENT_QP_ACCESS_ERR);
	else if (unreported == MRT_INVALID_REQUEST)
		mrv_qp_event(qp, IB_EVENT_QP_REQ_ERR);
	else if (unreported != MRT_FLUSHED)
		mrv_qp_event(qp, IB_EVENT_QP_FATAL);
	mrv_qp_failed(qp);
}

static void notify(struct mrt_conn *transport, enum mrt_event event,
		   const struct mrt_tx_flow *flow, u8 pair)
{
	struct mrv_conn *conn = container_of(transport, struct mrv_conn, transport);
	struct mrv_device *dev = conn->engine.dev;

	if (event == MRT_EVENT_ENTROPY)
		trace_metaroce_entropy_change(conn, flow, pair);
	else if (event == MRT_EVENT_FAILOVER)
		trace_metaroce_failover(conn, flow, pair);
	else if (!test_and_set_bit(mrv_conn_plane(conn, pair), &dev->silent_planes))
		mrv_planes_changed(dev);
}

const struct mrt_ops mrv_transport_ops = {
	.alloc = alloc,
	.free = release,
	.send_data = mrv_send_data,
	.send_control = mrv_send_control,
	.next_request = next_request,
	.run_local = run_local,
	.place_response = place_response,
	.complete_request = complete_request,
	.complete_recv = complete_recv,
	.next_recv = next_recv,
	.recvs_waiting = recvs_waiting,
	.place_send = place_send,
	.check_access = check_access,
	.place_write = place_write,
	.run_atomic = run_atomic,
	.invalidate = invalidate,
	.tag_failed = tag_failed,
	.notify = notify,
};
