// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the transport asks of its host, in terms of queues and keys. */
#include "conn.h"
#include "scratch.h"

/* A plane's queue that never drains wakes nobody, so a waiting connection looks again. */
#define ROOM_POLL_MS 100

/* How often a connection under PSP looks whether to greet again. */
#define GREETING_POLL_MS 2

static void *alloc_zeroed(struct mrt_conn *transport, size_t size)
{
	void *object = mrn_pool_get(&mrn_transport_conn(transport)->engine, size);

	return object ? memset(object, 0, size) : NULL;
}

static void free_object(struct mrt_conn *transport, void *object)
{
	mrn_pool_put(&mrn_transport_conn(transport)->engine, object);
}

static u8 *keep_payload(struct mrt_conn *transport, struct mrt_payload *payload, u32 len)
{
	struct mrn_conn *conn = mrn_transport_conn(transport);
	u8 *copy;

	if (conn->copy && len == transport->mtu) {
		copy = *conn->copy;
		*conn->copy = NULL;
		return copy;
	}
	copy = mrn_pool_get_packet(&conn->engine, len);
	if (copy)
		mrt_payload_copy(payload, copy, len);
	return copy;
}

static void free_kept(struct mrt_conn *transport, u8 *data, u32 len)
{
	mrn_pool_put_packet(&mrn_transport_conn(transport)->engine, data, len);
}

static bool may_send(struct mrt_conn *transport, const struct mrt_tx_flow *flow)
{
	struct mrn_conn *conn = mrn_transport_conn(transport);
	struct mrn_engine *engine = &conn->engine;

	if (mrn_outbox_has_flow(conn, flow->id))
		return false;
	if (unlikely(conn->handshake.token) && !mrn_handshake_lets_send(conn)) {
		engine->ops->revisit(engine, GREETING_POLL_MS);
		return false;
	}
	if (likely(mrn_host_has_room(engine, mrn_conn_plane(conn, flow->pair))))
		return true;
	engine->ops->revisit(engine, ROOM_POLL_MS);
	return false;
}

/*
 * Has claim.c already placed the current packet's payload? True only once, because the kept
 * packets that this one unblocks still have to be placed.
 */
static bool was_placed(struct mrt_tag *tag)
{
	struct mrn_conn *conn = mrn_transport_conn(tag->conn);
	bool placed = conn->placed;

	conn->placed = false;
	return placed;
}

/* Takes the first @len bytes of @req as a message of their own. */
static struct mrt_msg *split_request(struct mrn_qp *qp, struct mrn_request *req, u32 len)
{
	size_t size = struct_size(req, sge, req->sqe.num_sge);
	struct mrn_request *part;

	qp->sq.rest = req;
	part = mrn_pool_get(qp->engine, size);
	if (!part) {
		mrn_sq_retry(qp);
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
	struct mrn_qp *qp = mrn_tag_qp(tag);
	struct mrn_request *req;

	req = qp->sq.rest ?: mrn_sq_fetch(qp);
	qp->sq.rest = NULL;
	if (!req)
		return NULL;
	if (likely(req->msg.len <= longest) || req->msg.status)
		return &req->msg;

	/* A message that consumes a receive cannot be split: that would report one part. */
	if (req->msg.kind == MRT_SEND || (req->msg.flags & MRT_MSG_IMM)) {
		req->msg.status = MRT_LOCAL_LENGTH;
		return &req->msg;
	}
	return split_request(qp, req, longest);
}

static enum mrt_status run_local(struct mrt_msg *msg)
{
	const struct metaroce_sqe *sqe = &mrn_request(msg)->sqe;
	struct mrn_qp *qp = mrn_tag_qp(msg->tag);

	if (sqe->opcode == METAROCE_WR_REG_MR)
		return mrn_fast_register(qp, sqe);
	if (sqe->opcode == METAROCE_WR_BIND_MW)
		return mrn_bind_window(qp, sqe);
	return mrn_key_invalidate(qp, sqe->invalidate_rkey, false) ? MRT_OK : MRT_LOCAL_BIND;
}

static enum mrt_status place_response(struct mrt_msg *msg, u32 offset,
				      struct mrt_payload *payload, u32 len)
{
	struct mrn_request *req = mrn_request(msg);
	struct mrn_qp *qp = mrn_tag_qp(msg->tag);

	if (was_placed(msg->tag))
		return MRT_OK;
	return mrn_sges_scatter(qp, qp->pd, req->sge, req->sqe.num_sge, req->offset + offset,
				payload, len);
}

static void complete_request(struct mrt_msg *msg)
{
	struct mrn_conn *conn = mrn_transport_conn(msg->tag->conn);
	struct mrn_qp *qp = mrn_tag_qp(msg->tag);

	if (unlikely(msg->status))
		mrn_qp_blame(qp, mrn_status_text(msg->status));
	mrn_outbox_recall(conn, qp, mrn_request(msg));
	mrn_claims_recall(conn, qp, msg);
	mrn_sq_complete(qp, mrn_request(msg), msg->status);
}

static void complete_recv(struct mrt_tag *tag, struct mrt_recv *recv)
{
	struct mrn_wc wc = { .cqe.opcode = MRN_WC_RECV, .cqe.byte_len = recv->len };
	struct mrn_qp *qp = mrn_tag_qp(tag);

	if (unlikely(recv->status))
		mrn_qp_blame(qp, mrn_status_text(recv->status));
	mrn_claims_recall(mrn_transport_conn(tag->conn), qp, recv);

	if (recv->kind == MRT_WRITE)
		wc.cqe.opcode = MRN_WC_RECV_RDMA_WITH_IMM;
	else if (recv->kind == MRT_READ)
		wc.cqe.opcode = METAROCE_WC_RECV_READ_WITH_IMM;

	if (recv->flags & MRT_MSG_IMM) {
		wc.cqe.wc_flags = METAROCE_WC_WITH_IMM;
		wc.cqe.imm = cpu_to_be32(recv->imm);
	} else if (recv->flags & MRT_MSG_INVALIDATE) {
		wc.cqe.wc_flags = METAROCE_WC_WITH_INV;
		wc.cqe.invalidated_rkey = recv->imm;
	}
	wc.cqe.src_qp = tag->conn->peer_qpn;
	/* The wire has no solicited bit, so all count as solicited: a spare event is harmless. */
	mrn_recv_complete(qp, mrn_recv(recv), recv->status, &wc, true);
}

static struct mrt_recv *next_recv(struct mrt_tag *tag)
{
	struct mrn_qp *qp = mrn_tag_qp(tag);
	struct mrn_recv *recv = mrn_recv_fetch(qp);

	if (unlikely(!recv)) {
		if (qp->srq)
			mrn_srq_await(qp);
		else
			mrn_ring_set_wakeup(&qp->rq.ring, true);
		recv = mrn_recv_fetch(qp);
	}
	return recv ? &recv->recv : NULL;
}

static u32 recvs_waiting(struct mrt_tag *tag)
{
	struct mrn_qp *qp = mrn_tag_qp(tag);

	return mrn_rq_waiting(qp, &qp->rq);
}

static enum mrt_status place_send(struct mrt_tag *tag, struct mrt_recv *posted, u32 offset,
				  struct mrt_payload *payload, u32 len)
{
	struct mrn_recv *recv = mrn_recv(posted);
	struct mrn_qp *qp = mrn_tag_qp(tag);

	if (was_placed(tag))
		return MRT_OK;
	return recv->fault ?: mrn_sges_scatter(qp, mrn_recv_pd(qp), recv->sge, recv->num_sge,
					       offset, payload, len);
}

static enum mrt_access check_access(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey, u64 addr,
				    u32 len)
{
	struct mrn_qp *qp = mrn_tag_qp(tag);
	struct mrn_access access = { qp->id, qp->pd, MRN_ACCESS_REMOTE_ATOMIC };
	int flags;

	if (kind == MRT_WRITE)
		access.rights = MRN_ACCESS_REMOTE_WRITE;
	else if (kind == MRT_READ)
		access.rights = MRN_ACCESS_REMOTE_READ;
	if (!(qp->engine->attr.qp_access_flags & access.rights))
		return MRT_ACCESS_DENIED;

	flags = mrn_key_access(&access, rkey, addr, len);
	if (flags < 0)
		return MRT_ACCESS_DENIED;
	return flags & MRN_ACCESS_RELAXED ? MRT_ACCESS_RELAXED : MRT_ACCESS_ORDERED;
}

static enum mrt_status place_write(struct mrt_tag *tag, u32 rkey, u64 addr,
				   struct mrt_payload *payload, u32 len)
{
	struct mrn_qp *qp = mrn_tag_qp(tag);
	const struct mrn_access access = {
		qp->id, qp->pd, MRN_ACCESS_REMOTE_WRITE, mrn_place_in_order, payload,
	};

	if (was_placed(tag))
		return MRT_OK;
	return mrn_key_access(&access, rkey, addr, len) < 0 ? MRT_REMOTE_ACCESS : MRT_OK;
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
	struct mrn_qp *qp = mrn_tag_qp(tag);
	const struct mrn_access access = {
		qp->id, qp->pd, MRN_ACCESS_REMOTE_ATOMIC, apply_atomic, &op,
	};

	if (mrn_key_access(&access, rkey, addr, sizeof(u64)) < 0)
		return MRT_REMOTE_ACCESS;
	return op.done ? MRT_OK : MRT_INVALID_REQUEST;
}

static enum mrt_status invalidate_rkey(struct mrt_tag *tag, u32 rkey)
{
	return mrn_key_invalidate(mrn_tag_qp(tag), rkey, true) ? MRT_OK : MRT_REMOTE_ACCESS;
}

static void tag_failing(struct mrt_tag *tag)
{
	struct mrn_conn *conn = mrn_transport_conn(tag->conn);

	mrn_outbox_recall(conn, mrn_tag_qp(tag), NULL);
	mrn_claims_recall(conn, mrn_tag_qp(tag), NULL);
}

static void tag_failed(struct mrt_tag *tag, enum mrt_status unreported)
{
	struct mrn_qp *qp = mrn_tag_qp(tag);

	mrn_qp_blame(qp, mrn_status_text(unreported));
	if (unreported == MRT_REMOTE_ACCESS)
		mrn_qp_event(qp, MRN_EVENT_QP_ACCESS_ERR);
	else if (unreported == MRT_INVALID_REQUEST)
		mrn_qp_event(qp, MRN_EVENT_QP_REQ_ERR);
	else if (unreported != MRT_FLUSHED)
		mrn_qp_event(qp, MRN_EVENT_QP_FATAL);
	mrn_qp_failed(qp);
}

static void note_path_event(struct mrt_conn *transport, enum mrt_event event,
			    const struct mrt_tx_flow *flow, u8 pair)
{
	struct mrn_conn *conn = mrn_transport_conn(transport);
	struct mrn_device *dev = conn->engine.dev;
	u8 plane = mrn_conn_plane(conn, pair);

	if (flow)
		mrn_host_trace_path(conn, event, flow, pair);
	else if (event != MRT_EVENT_SILENCE)
		mrn_plane_set_degraded(dev, plane, event == MRT_EVENT_DEGRADED);
	else if (!test_and_set_bit(plane, &dev->silent_planes))
		mrn_host_health_changed(dev);
}

static const struct metaroce_cc_ops *get_algorithm(struct mrt_conn *transport, u32 number)
{
	return mrn_host_algorithm(number);
}

const struct mrt_ops mrn_transport_ops = {
	.alloc = alloc_zeroed,
	.free = free_object,
	.keep = keep_payload,
	.free_kept = free_kept,
	.send_data = mrn_send_data,
	.send_control = mrn_send_control,
	.may_send = may_send,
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
	.invalidate = invalidate_rkey,
	.tag_failing = tag_failing,
	.tag_failed = tag_failed,
	.get_algorithm = get_algorithm,
	.notify = note_path_event,
};
