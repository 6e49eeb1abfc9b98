// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The peer's messages in MSN order: what happens to each when its turn comes,
 * and the responses and completions that follow (sections 3.3 and 3.4).
 *
 * All that a packet unblocks is delivered before that packet is acked. Its
 * sender completes messages in order, so it never completes one that is still
 * in the store.
 *
 * One packet can unblock hundreds of megabytes. The tag then drains: the timer
 * places them, a part at a time, and that packet's ack waits for the end. A host
 * that sets conn->host_drains does that placing itself, outside its lock.
 *
 * A message can also fail as it is delivered. A failed tag sends no responses, so
 * the failure waits until the earlier ones are acked. Meanwhile the tag acks no
 * request, not even the packet that unblocked the message. A copy draws the NAK.
 */
#include "internal.h"

#define FIRST_INBOUND_SIZE	8
#define DRAIN_BUDGET		256	/* packets */
#define LEAST_LENT		2

static struct mrt_inbound **inbound_slot(struct mrt_tag *tag, u16 msn)
{
	return &tag->inbound[msn & (tag->inbound_size - 1)];
}

struct mrt_inbound *mrt_inbound_find(struct mrt_tag *tag, u16 msn)
{
	return (u16)(msn - tag->rx_msn) < tag->inbound_size ? *inbound_slot(tag, msn) : NULL;
}

static bool grow_inbound_table(struct mrt_tag *tag, u32 needed)
{
	u32 i, size = max_t(u32, roundup_pow_of_two(needed), FIRST_INBOUND_SIZE);
	struct mrt_inbound **table = mrt_alloc(tag->conn, size * sizeof(struct mrt_inbound *));

	if (!table)
		return false;
	for (i = 0; i < tag->inbound_size; i++)
		if (tag->inbound[i])
			table[tag->inbound[i]->msn & (size - 1)] = tag->inbound[i];
	tag->conn->ops->free(tag->conn, tag->inbound);
	tag->inbound = table;
	tag->inbound_size = size;
	return true;
}

/* Allocates a message, and grows the table so that mrt_inbound_add() cannot fail. */
struct mrt_inbound *mrt_inbound_new(struct mrt_tag *tag, u16 msn)
{
	struct mrt_inbound *in = tag->conn->spare_inbound;
	u16 ahead = msn - tag->rx_msn;

	if (ahead >= tag->inbound_size && !grow_inbound_table(tag, ahead + 1))
		return NULL;
	tag->conn->spare_inbound = NULL;
	if (in)
		memset(in, 0, sizeof(*in));
	else
		in = mrt_alloc(tag->conn, sizeof(*in));
	if (!in)
		return NULL;
	INIT_LIST_HEAD(&in->shelves);
	in->msn = msn;
	return in;
}

void mrt_inbound_add(struct mrt_tag *tag, struct mrt_inbound *in)
{
	*inbound_slot(tag, in->msn) = in;
	tag->inbound_count++;
	while (mrt_inbound_find(tag, tag->rx_unseen_msn))
		tag->rx_unseen_msn++;
}

void mrt_inbound_free(struct mrt_tag *tag, struct mrt_inbound *in)
{
	struct mrt_conn *conn = tag->conn;

	if (mrt_inbound_find(tag, in->msn) == in) {
		*inbound_slot(tag, in->msn) = NULL;
		tag->inbound_count--;
	}
	if (in->response) {
		conn->ops->free(conn, in->response);
		conn->waiting_reads--;
	}
	mrt_store_discard(tag, in);
	if (conn->spare_inbound)
		conn->ops->free(conn, in);
	else
		conn->spare_inbound = in;
}

/* Writes packet @posn of the Write @in to memory. */
enum mrt_status mrt_inbound_place(struct mrt_tag *tag, struct mrt_inbound *in, u32 posn,
				  struct mrt_payload *payload)
{
	struct mrt_conn *conn = tag->conn;
	u32 len = mrt_inbound_len_at(conn, in, posn);
	enum mrt_status status = MRT_OK;

	if (len)
		status = conn->ops->place_write(tag, in->rkey, in->addr + posn * conn->mtu, payload,
						len);
	in->placed += !status;
	conn->store_earned += len;
	return status;
}

static void complete_recvs(struct mrt_tag *tag)
{
	struct mrt_recv *recv, *next;

	list_for_each_entry_safe(recv, next, &tag->completing, link) {
		if (!recv->ready)
			break;
		list_del(&recv->link);
		tag->conn->ops->complete_recv(tag, recv);
	}
}

static struct mrt_recv *detach_recv(struct mrt_inbound *in)
{
	struct mrt_recv *recv = in->recv;

	in->recv = NULL;
	recv->kind = in->kind;
	recv->flags = in->flags;
	recv->len = in->len;
	recv->imm = in->imm;
	return recv;
}

static bool recv_may_complete_early(const struct mrt_tag *tag, const struct mrt_recv *recv)
{
	return tag->unordered_recv && !recv->fence;
}

static void queue_response(struct mrt_tag *tag, struct mrt_inbound *in)
{
	struct mrt_msg *msg = in->response;
	struct mrt_conn *conn = tag->conn;

	in->response = NULL;
	conn->waiting_reads--;
	conn->responses++;

	msg->kind = in->kind == MRT_READ ? MRT_READ_RESPONSE : MRT_ATOMIC_RESPONSE;
	msg->tag = tag;
	msg->msn = in->msn;
	msg->rkey = in->rkey;
	msg->addr = in->addr;
	msg->len = in->len;
	msg->recv = in->recv;
	msg->packets = mrt_packets_in(conn, in->len);
	msg->unacked = msg->packets;
	list_add_tail(&msg->link, &tag->responses);
	tag->current_response = tag->current_response ?: msg;
	mrt_tag_wake(tag);
}

void mrt_response_acked(struct mrt_msg *msg)
{
	struct mrt_conn *conn = msg->tag->conn;
	struct mrt_recv *recv = msg->recv;

	mrt_tag_unsettle(msg->tag);
	if (recv && recv_may_complete_early(msg->tag, recv)) {
		list_del(&recv->link);
		conn->ops->complete_recv(msg->tag, recv);
	} else if (recv) {
		recv->ready = true;
	}
	complete_recvs(msg->tag);
	list_del(&msg->link);
	conn->responses--;
	conn->ops->free(conn, msg);
	mrt_cancel_hrnr(conn);
}

/* @in is whole. Answers or completes it now, if it need not wait for its turn. */
void mrt_inbound_arrived(struct mrt_tag *tag, struct mrt_inbound *in)
{
	if (in->kind == MRT_READ) {
		if (in->response && !in->ordered && !in->consumes)
			queue_response(tag, in);
	} else if (in->recv && recv_may_complete_early(tag, in->recv) &&
		   !(in->flags & MRT_MSG_INVALIDATE)) {
		tag->conn->ops->complete_recv(tag, detach_recv(in));
	}
}

/* Fails the tag for @in, and chooses the NAK (section 5.5). @in is in turn, and in the table. */
void mrt_inbound_fail(struct mrt_tag *tag, struct mrt_inbound *in, enum mrt_status status)
{
	tag->nak_msn = in->msn;
	if (status == MRT_REMOTE_ACCESS)
		tag->nak_status = MRT_NAK_ACCESS;
	else if (status == MRT_INVALID_REQUEST || status == MRT_LOCAL_LENGTH)
		tag->nak_status = MRT_NAK_INVALID;
	else
		tag->nak_status = MRT_NAK_OPERATION;

	if (status == MRT_INVALID_REQUEST) {
		mrt_tag_fail(tag, status);
		mrt_conn_fail(tag->conn, status);
	} else if (in->recv && in->kind == MRT_SEND) {
		in->recv->status = status;
		mrt_tag_fail(tag, MRT_FLUSHED);
	} else {
		if (in->recv && status == MRT_REMOTE_ACCESS)
			in->recv->status = MRT_LOCAL_ACCESS;
		mrt_tag_fail(tag, status == MRT_LOCAL_LENGTH ? MRT_INVALID_REQUEST : status);
	}
}

/* Is the response to a message before the one in turn still unacked? */
bool mrt_owes_earlier_response(const struct mrt_tag *tag)
{
	const struct mrt_msg *msg;

	list_for_each_entry(msg, &tag->responses, link)
		if (mrt_before(msg->msn, tag->rx_msn))
			return true;
	return false;
}

/*
 * The failure of @in can wait only if its sender cannot complete it meanwhile. An atomic lacks
 * its response. Any other message may be fully acked, and then only a @gated delivery stops it.
 */
static void fail_delivery(struct mrt_tag *tag, struct mrt_inbound *in, enum mrt_status status,
			  bool gated)
{
	if ((gated || mrt_is_atomic(in->kind)) && mrt_owes_earlier_response(tag)) {
		tag->turn = MRT_TURN_FAILING;
		tag->fault = status;
	} else {
		mrt_inbound_fail(tag, in, status);
	}
}

static enum mrt_status execute_inbound(struct mrt_tag *tag, struct mrt_inbound *in)
{
	const struct mrt_ops *ops = tag->conn->ops;
	struct mrt_msg *msg = in->response;
	enum mrt_status status = MRT_OK;

	if (in->flags & MRT_MSG_INVALIDATE)
		status = ops->invalidate(tag, in->imm);
	else if (mrt_is_atomic(in->kind))
		status = ops->run_atomic(tag, in->kind, in->rkey, in->addr, msg->compare,
					 &msg->swap_add);
	if (status)
		return status;

	if (msg)
		queue_response(tag, in);
	if (in->recv) {
		/* A Read with immediate completes once its response is acked. */
		in->recv->ready = in->kind != MRT_READ;
		list_add_tail(&detach_recv(in)->link, &tag->completing);
		complete_recvs(tag);
	}
	return MRT_OK;
}

/* After a delivery: tells the peer that what was refused for want of room can come again. */
static void end_refusal(struct mrt_tag *tag)
{
	if (tag->refusal == MRT_REFUSING && mrt_before(tag->refused_msn, tag->rx_msn))
		tag->refusal = MRT_ACCEPTING;
	if (tag->cancel_entropy && tag->refusal != MRT_REFUSING_NO_RECV && !tag->inbound_count) {
		mrt_send_cancel(tag->conn, tag->id, tag->taken_csn - 1, tag->cancel_entropy);
		tag->cancel_entropy = 0;
	}
}

/* Is it worth the host's while to leave its lock for the kept packets that come next? */
static bool host_should_drain(const struct mrt_conn *conn, const struct mrt_inbound *in)
{
	struct mrt_piece pieces[LEAST_LENT];

	return conn->host_drains && mrt_store_peek(conn, in, pieces, LEAST_LENT) == LEAST_LENT;
}

/*
 * Delivers messages in order. If @gated, their sender completes none of them before we ack the
 * packet at tag->gate_fsn. Kept packets can then be left to a drain, and the result is false.
 */
static bool deliver_messages(struct mrt_tag *tag, bool gated)
{
	enum mrt_status status = MRT_OK;
	u32 budget = DRAIN_BUDGET;
	struct mrt_inbound *in;

	while ((in = mrt_inbound_find(tag, tag->rx_msn))) {
		while (!status && mrt_store_has_next(in)) {
			if (gated && (!budget-- || host_should_drain(tag->conn, in)))
				return false;
			status = mrt_store_place_next(tag, in);
		}
		if (!status) {
			if (!mrt_inbound_whole(in) ||
			    (mrt_is_atomic(in->kind) && !list_empty(&tag->completing)))
				break;
			status = execute_inbound(tag, in);
		}
		if (status) {
			fail_delivery(tag, in, status, gated);
			break;
		}
		tag->rx_csn += in->consumes;
		mrt_inbound_free(tag, in);
		tag->conn->history.request_msns |= mrt_msn_bit(++tag->rx_msn);
		if (tag->turn == MRT_TURN_IN_DOUBT)
			tag->turn = MRT_TURN_ARRIVING;
		end_refusal(tag);
	}
	return true;
}

/* Delivers every message whose turn has come, unless a drain will. May fail the tag. */
void mrt_deliver(struct mrt_tag *tag)
{
	if (!mrt_is_withholding(tag))
		deliver_messages(tag, false);
	else if (tag->turn == MRT_TURN_FAILING && !mrt_owes_earlier_response(tag))
		mrt_inbound_fail(tag, mrt_inbound_find(tag, tag->rx_msn), tag->fault);
}

static void drain_tag(struct mrt_tag *tag)
{
	struct mrt_conn *conn = tag->conn;

	WARN_ON_ONCE(tag->turn == MRT_TURN_LENT);
	list_del_init(&tag->drain);
	if (deliver_messages(tag, true)) {
		if (tag->turn == MRT_TURN_DRAINING)
			tag->turn = MRT_TURN_ARRIVING;
		return;
	}
	tag->turn = MRT_TURN_DRAINING;
	if (conn->host_drains)
		list_add_tail(&tag->drain, &conn->drains);
	else
		mrt_arm(conn, conn->now);
}

/*
 * Delivers what @pkt, of the message in turn, has unblocked. May fail the tag. True if the
 * packet's ack must be withheld, for a drain or for a failure that waits.
 */
bool mrt_deliver_unblocked(struct mrt_tag *tag, const struct mrt_pkt *pkt, enum mrt_kind kind)
{
	if (mrt_is_withholding(tag))
		return false;
	tag->gate_flow = pkt->flow;
	tag->gate_fsn = pkt->data.fsn;
	/* A Read or an atomic is no gate: its sender may take the response for the ack. */
	if (kind == MRT_SEND || kind == MRT_WRITE)
		drain_tag(tag);
	else
		deliver_messages(tag, false);
	return mrt_is_withholding(tag);
}

static void resume_drain(struct mrt_tag *tag)
{
	drain_tag(tag);
	if (!mrt_is_withholding(tag) && !tag->failed)
		mrt_accept_withheld(tag);
}

void mrt_drain_expire(struct mrt_tag *tag)
{
	if (tag->turn == MRT_TURN_DRAINING && !tag->conn->host_drains)
		resume_drain(tag);
}

/**
 * mrt_drain_lend() - Borrow kept packets whose turn has come, to place them
 * @conn: a connection for which mrt_must_drain() holds
 * @to: takes the tag, and the key and address of the first byte
 * @pieces: takes the packets, which follow each other in memory
 * @most: room in @pieces
 *
 * The pieces stay valid until mrt_drain_return(), or until the tag starts to fail.
 *
 * Return: how many there are, at least one.
 */
u32 mrt_drain_lend(struct mrt_conn *conn, struct mrt_forecast *to, struct mrt_piece *pieces,
		   u32 most)
{
	struct mrt_tag *tag = list_first_entry(&conn->drains, struct mrt_tag, drain);
	struct mrt_inbound *in = mrt_inbound_find(tag, tag->rx_msn);

	list_del_init(&tag->drain);
	tag->turn = MRT_TURN_LENT;
	to->tag = tag;
	to->fate = MRT_TO_MEMORY;
	to->rkey = in->rkey;
	to->addr = in->addr + in->placed * conn->mtu;
	return mrt_store_peek(conn, in, pieces, most);
}

/*
 * Ends a loan of kept packets, of which the host has @placed so many. If it could place none,
 * the next goes through place_write(), which reports the error.
 */
void mrt_drain_return(struct mrt_tag *tag, u32 placed, u64 now)
{
	struct mrt_inbound *in = mrt_inbound_find(tag, tag->rx_msn);
	enum mrt_status status;

	mrt_set_time(tag->conn, now);
	if (WARN_ON_ONCE(tag->turn != MRT_TURN_LENT))
		return;
	tag->turn = MRT_TURN_DRAINING;
	status = placed ? MRT_OK : mrt_store_place_next(tag, in);
	while (placed--)
		mrt_store_skip_next(tag, in);
	if (status) {
		fail_delivery(tag, in, status, true);
		return;
	}
	resume_drain(tag);
	mrt_doubt_expire(tag);
}

static void flush_recv(struct mrt_tag *tag, struct mrt_recv *recv)
{
	recv->status = recv->status ?: MRT_FLUSHED;
	tag->conn->ops->complete_recv(tag, recv);
}

/* Flushes the receives that no message has claimed, up to that for @csn. */
static void flush_unclaimed(struct mrt_tag *tag, u16 csn)
{
	struct mrt_recv *recv, *next;

	list_for_each_entry_safe(recv, next, &tag->recvs, link) {
		if (!mrt_before(recv->csn, csn))
			break;
		list_del(&recv->link);
		flush_recv(tag, recv);
	}
}

static bool is_executed(const struct mrt_inbound *in)
{
	return mrt_inbound_whole(in) && in->kind != MRT_READ && !(in->flags & MRT_MSG_INVALIDATE);
}

/* Receives are flushed in the order in which they were posted. */
void mrt_responder_flush(struct mrt_tag *tag)
{
	struct mrt_conn *conn = tag->conn;
	struct mrt_recv *recv, *next_recv;
	struct mrt_msg *msg, *next;
	u32 i;

	list_for_each_entry_safe(msg, next, &tag->responses, link) {
		conn->responses--;
		conn->ops->free(conn, msg);
	}
	INIT_LIST_HEAD(&tag->responses);
	tag->current_response = NULL;

	list_for_each_entry_safe(recv, next_recv, &tag->completing, link) {
		recv->status = recv->ready ? MRT_FLUSHED_EXECUTED : MRT_FLUSHED;
		flush_recv(tag, recv);
	}
	INIT_LIST_HEAD(&tag->completing);

	for (i = 0; i < tag->inbound_size; i++) {
		struct mrt_inbound *in = *inbound_slot(tag, tag->rx_msn + i);

		if (in && in->recv) {
			flush_unclaimed(tag, in->recv->csn);
			if (is_executed(in))
				in->recv->status = in->recv->status ?: MRT_FLUSHED_EXECUTED;
			flush_recv(tag, in->recv);
		}
		if (in)
			mrt_inbound_free(tag, in);
	}
	flush_unclaimed(tag, tag->taken_csn);
	tag->turn = MRT_TURN_ARRIVING;
	list_del_init(&tag->drain);
	tag->cancel_entropy = 0;
	mrt_responder_trim(tag);
}

void mrt_responder_trim(struct mrt_tag *tag)
{
	if (tag->inbound_count)
		return;
	tag->conn->ops->free(tag->conn, tag->inbound);
	tag->inbound = NULL;
	tag->inbound_size = 0;
}
