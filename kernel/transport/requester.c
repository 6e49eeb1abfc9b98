// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A tag's work requests, from their start to their completion (chapter 3).
 *
 * A request is done when all its packets are acked and all of its response has
 * been placed. One that fails halts the tag, but earlier ones still finish, so
 * that completions read as they would on an in-order transport: successes,
 * one error, then flushes.
 */
#include "internal.h"

static bool awaits_response(const struct mrt_msg *msg)
{
	return msg->kind == MRT_READ || mrt_is_atomic(msg->kind) || mrt_is_empty_write(msg);
}

static bool request_is_done(const struct mrt_msg *msg)
{
	return !msg->unacked && !msg->awaited;
}

static struct mrt_msg *oldest_request(struct mrt_tag *tag)
{
	return list_first_entry_or_null(&tag->requests, struct mrt_msg, link);
}

/* An empty Write travels as a Read, but does not count against the program's max_rd_atomic. */
static bool has_read_slot(const struct mrt_conn *conn, const struct mrt_msg *msg)
{
	if (conn->reads >= MRT_MAX_RD_ATOMIC)
		return false;
	return mrt_is_empty_write(msg) ||
	       (u32)(conn->reads - conn->empty_reads) < max(conn->max_rd_atomic, 1U);
}

static void release_read_slot(struct mrt_msg *msg)
{
	struct mrt_conn *conn = msg->tag->conn;

	list_del(&msg->reading);
	conn->reads--;
	conn->empty_reads -= mrt_is_empty_write(msg);
	if (conn->read_slot_wanted) {
		conn->read_slot_wanted = false;
		mrt_wake_all(conn);
	}
}

static bool request_may_start(struct mrt_tag *tag, const struct mrt_msg *msg)
{
	struct mrt_msg *first = oldest_request(tag);

	if (first && (msg->status || (msg->flags & MRT_MSG_FENCE) ||
		      (u16)(tag->next_msn - first->msn) >= MRT_MSN_WINDOW))
		return false;
	if (!msg->status && awaits_response(msg) && !has_read_slot(tag->conn, msg)) {
		tag->conn->read_slot_wanted = true;
		return false;
	}
	return true;
}

static void start_request(struct mrt_tag *tag, struct mrt_msg *msg)
{
	struct mrt_conn *conn = tag->conn;

	list_add_tail(&msg->link, &tag->requests);
	msg->started = mrt_running_time(conn);
	msg->msn = tag->next_msn;
	if (conn->cfg.wqe_timeout_ms)
		mrt_waited(conn, msg->started, mrt_ms(conn->cfg.wqe_timeout_ms));
	if (msg->kind == MRT_LOCAL && !msg->status)
		msg->status = conn->ops->run_local(msg);
	if (msg->status) {
		tag->halted = true;
		tag->halt_msn = msg->msn;
	}
	if (msg->kind == MRT_LOCAL || msg->status)
		return;

	tag->next_msn++;
	if (mrt_consumes_recv(msg))
		msg->csn = tag->next_csn++;
	if (awaits_response(msg)) {
		msg->packets = 1;
		msg->awaited = mrt_packets_in(conn, msg->len);
		list_add_tail(&msg->reading, &tag->reads);
		if (!conn->reads++ && !conn->outstanding)
			mrt_progress(conn);
		conn->history.response_msns |= mrt_msn_bit(msg->msn);
		conn->empty_reads += mrt_is_empty_write(msg);
		if (msg->awaited > 1)
			mrt_expect_data(conn);
	} else {
		msg->packets = mrt_packets_in(conn, msg->len);
	}
	msg->unacked = msg->packets;
	msg->first_place = tag->reach.next_place;
	tag->reach.next_place += msg->packets;
	tag->current_request = msg;
}

/* The request after the current one, if the host has any. */
struct mrt_msg *mrt_request_peek(struct mrt_tag *tag)
{
	if (tag->halted || !tag->sending)
		return NULL;
	if (!tag->pending) {
		tag->pending = tag->conn->ops->next_request(tag);
		if (!tag->pending)
			return NULL;
		memset(&tag->pending->progress, 0, sizeof(tag->pending->progress));
		tag->pending->tag = tag;
	}
	return tag->pending;
}

/*
 * Returns the request whose next packet is due. One that sends nothing is run
 * instead, and left for mrt_requests_complete().
 */
struct mrt_msg *mrt_request_next(struct mrt_tag *tag)
{
	if (tag->current_request || !mrt_request_peek(tag) || !request_may_start(tag, tag->pending))
		return tag->current_request;
	start_request(tag, tag->pending);
	tag->pending = NULL;
	if (!tag->current_request)
		mrt_tag_unsettle(tag);
	return tag->current_request;
}

static void return_request(struct mrt_tag *tag, struct mrt_msg *msg)
{
	list_del(&msg->link);
	tag->conn->ops->complete_request(msg);
}

/*
 * An ack does not show that an ordered Write has left the peer's store, or that
 * a key was invalidated. Only the completion of all earlier requests does. A tag
 * with unordered receives has no store, and takes its peer to be the same.
 */
static bool request_may_complete_early(const struct mrt_msg *msg)
{
	const struct mrt_tag *tag = msg->tag;

	if (!tag->unordered_send || tag->halted ||
	    (msg->flags & (MRT_MSG_COMPLETION_FENCE | MRT_MSG_INVALIDATE)))
		return false;
	return msg->kind != MRT_WRITE || !msg->len || tag->unordered_recv;
}

void mrt_request_acked(struct mrt_msg *msg)
{
	mrt_tag_unsettle(msg->tag);
	if (request_is_done(msg) && request_may_complete_early(msg))
		return_request(msg->tag, msg);
}

void mrt_request_fail(struct mrt_msg *msg, enum mrt_status status)
{
	struct mrt_tag *tag = msg->tag;

	mrt_tag_unsettle(tag);
	if (!msg->status)
		msg->status = status;
	if (!tag->halted || mrt_before(msg->msn, tag->halt_msn)) {
		tag->halt_msn = msg->msn;
		tag->abandoning = true;
	}
	tag->halted = true;
	tag->current_request = NULL;
	/* The probe may be abandoned now, so let an earlier refused packet be the next. */
	if (tag->rnr_state == MRT_RNR_PROBING)
		tag->rnr_state = MRT_RNR_PROBE;
	mrt_tag_wake(tag);
}

struct mrt_msg *mrt_request_find(struct mrt_tag *tag, u16 msn)
{
	struct mrt_msg *msg;

	list_for_each_entry(msg, &tag->requests, link)
		if (msg->msn == msn && msg->packets)
			return msg;
	return NULL;
}

/* Completes what is due in order. May fail the tag. */
void mrt_requests_complete(struct mrt_tag *tag)
{
	struct mrt_msg *msg;

	mrt_tag_settled(tag);
	while ((msg = oldest_request(tag))) {
		if (msg->status) {
			mrt_tag_fail(tag, MRT_FLUSHED);
			return;
		}
		if (!request_is_done(msg))
			break;
		return_request(tag, msg);
	}
	/* Drop the packets of doomed requests: earlier ones may need their room in the windows. */
	if (unlikely(tag->abandoning)) {
		tag->abandoning = false;
		mrt_flows_abandon(tag);
	}
	if (tag->pending)
		mrt_tag_wake(tag);
}

/* Has the oldest request report @status. False if there is none. */
bool mrt_requests_blame(struct mrt_tag *tag, enum mrt_status status)
{
	struct mrt_msg *msg = oldest_request(tag);

	if (msg)
		msg->status = status;
	return msg;
}

/* Completes all requests of a failed tag. The first error is reported; the rest are flushed. */
void mrt_requests_flush(struct mrt_tag *tag)
{
	struct mrt_msg *msg, *next;
	bool reported = false;

	list_for_each_entry_safe(msg, next, &tag->requests, link) {
		if (msg->awaited)
			release_read_slot(msg);
		if (msg->status && !reported)
			reported = true;
		else if (!msg->status && request_is_done(msg))
			msg->status = MRT_FLUSHED_EXECUTED;
		else
			msg->status = MRT_FLUSHED;
		return_request(tag, msg);
	}
	if (tag->pending) {
		tag->pending->status = MRT_FLUSHED;
		tag->conn->ops->complete_request(tag->pending);
	}
	tag->pending = NULL;
	tag->current_request = NULL;
	tag->rnr_state = MRT_RNR_OPEN;
}

void mrt_requests_expire(struct mrt_tag *tag)
{
	u64 limit = mrt_ms(tag->conn->cfg.wqe_timeout_ms);
	struct mrt_msg *msg = oldest_request(tag);

	if (limit && msg && mrt_waited(tag->conn, msg->started, limit)) {
		mrt_request_fail(msg, MRT_WQE_TIMEOUT);
		mrt_requests_complete(tag);
	}
}

static enum mrt_status take_response(struct mrt_msg *msg, const struct mrt_pkt *pkt,
				     struct mrt_payload *payload)
{
	struct mrt_conn *conn = msg->tag->conn;
	u32 len, offset = pkt->data.posn * conn->mtu;

	if (pkt->opcode != (mrt_is_atomic(msg->kind) ? MRT_OP_ATOMIC_RESPONSE :
						       MRT_OP_READ_RESPONSE))
		return MRT_BAD_RESPONSE;
	if (mrt_is_atomic(msg->kind)) {
		struct mrt_piece piece = { (const u8 *)&msg->swap_add, sizeof(u64) };
		struct mrt_payload original = { .piece = &piece };

		msg->swap_add = pkt->data.swap_add;
		return conn->ops->place_response(msg, 0, &original, sizeof(u64));
	}

	len = min(msg->len - offset, conn->mtu);
	if (pkt->data.posn >= mrt_packets_in(conn, msg->len) ||
	    !mrt_length_fits(conn, pkt, len)) {
		mrt_count(conn, MRT_C_RX_BAD_LENGTH);
		return MRT_BAD_RESPONSE;
	}
	return len ? conn->ops->place_response(msg, offset, payload, len) : MRT_OK;
}

static struct mrt_msg *find_read(struct mrt_tag *tag, u16 msn)
{
	struct mrt_msg *msg;

	list_for_each_entry(msg, &tag->reads, reading)
		if (msg->msn == msn)
			return msg;
	return NULL;
}

/* For mrt_forecast(), which has checked the flow. */
u32 mrt_forecast_response(struct mrt_tag *tag, const struct mrt_pkt *pkt, u32 count,
			  struct mrt_forecast *to)
{
	struct mrt_msg *msg = find_read(tag, pkt->data.msn);

	if (!msg || msg->status || msg->kind != MRT_READ || pkt->opcode != MRT_OP_READ_RESPONSE)
		return 0;
	to->fate = MRT_TO_REQUEST;
	to->msg = msg;
	return mrt_full_packets(msg->len, tag->conn->mtu, pkt->data.posn, count);
}

enum mrt_verdict mrt_handle_response(struct mrt_tag *tag, const struct mrt_pkt *pkt,
				     struct mrt_payload *payload)
{
	struct mrt_msg *msg = find_read(tag, pkt->data.msn);
	enum mrt_status status;

	if (!msg) {
		mrt_count(tag->conn, MRT_C_RX_BAD_MSN);
		return MRT_DROP;
	}
	status = msg->status ?: take_response(msg, pkt, payload);
	if (status) {
		/*
		 * Ack the bad packet, because earlier responses may need its room in the peer's
		 * window. Not for a Read with immediate: the ack would complete the peer's
		 * receive.
		 */
		mrt_request_fail(msg, status);
		if (msg->flags & MRT_MSG_IMM)
			mrt_tag_fail(tag, MRT_FLUSHED);
		mrt_requests_complete(tag);
		return tag->failed ? MRT_NAK : MRT_ACCEPT;
	}

	mrt_progress(tag->conn);
	if (--msg->awaited)
		return MRT_ACCEPT;
	release_read_slot(msg);
	mrt_request_acked(msg);
	mrt_requests_complete(tag);
	return MRT_ACCEPT_LAST;
}
