// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A packet of the peer's request: whether to take it, and where it goes (the
 * second and third levels of section 5.5).
 *
 * Ordering. Sends, and Writes to memory with relaxed ordering, are placed as
 * they come. Other Writes and Reads take effect in their turn, and an early
 * packet of such a Write waits in the store. If that is full, its sender is told
 * so, and keeps the packet until there can be room: see reach.c.
 *
 * Errors wait for their turn too, so that earlier messages still succeed. Until
 * then the faulty packet is postponed, as is one that finds no room.
 *
 * The message whose turn it is (doubt.c has the doubt, and deliver.c the draining):
 *
 *	IN_DOUBT <-- whole, if it ends here --- ARRIVING --- much to place --> DRAINING
 *	         --- proof, or the wait ends ->          <-- all is placed ---  |   ^
 *	                                             the host places a part     v   |
 *	                                                                        LENT
 *
 *	any of them -- its delivery fails, and earlier responses are unacked --> FAILING
 *
 * What the tag has refused. It owes an RNR-Cancel once the cause is gone:
 *
 *	ACCEPTING -- a refusal --> REFUSING -- no receive for it --> REFUSING_NO_RECV
 *	          <-- delivered --          <-- one is posted ------
 */
#include "internal.h"

/* How long a tag or a connection makes no progress before it counts as stuck, in rto_min_us. */
#define STUCK_RTOS 64

/* The backoff when we lack room: about the time that a loss takes to repair. */
static u8 room_backoff(const struct mrt_conn *conn)
{
	return clamp_t(int, fls(conn->cfg.rto_min_us / 5) - 1, 1, MRT_MAX_BACKOFF);
}

static bool is_refusing(const struct mrt_tag *tag)
{
	return tag->refusal != MRT_ACCEPTING;
}

static bool lacks_recv(const struct mrt_tag *tag)
{
	return tag->refusal == MRT_REFUSING_NO_RECV;
}

static enum mrt_verdict refuse_packet(struct mrt_tag *tag, const struct mrt_pkt *pkt)
{
	if (!is_refusing(tag) || mrt_before(tag->refused_msn, pkt->data.msn))
		tag->refused_msn = pkt->data.msn;
	if (!is_refusing(tag))
		tag->refusal = MRT_REFUSING;
	tag->cancel_entropy = pkt->entropy;
	return MRT_REFUSE;
}

static bool seems_stuck(const struct mrt_conn *conn, u64 time)
{
	return time >= STUCK_RTOS * mrt_us(conn->cfg.rto_min_us);
}

/*
 * Could @pkt be its sender's oldest unacked packet? A refusal of that one counts
 * against rnr_retry, so it is only for a missing receive, or to end a deadlock.
 */
static bool is_first_in_line(struct mrt_tag *tag, const struct mrt_pkt *pkt)
{
	const struct mrt_inbound *in;
	u16 msn;

	/* The oldest unacked packet of a Write in its turn is placed, and never postponed. */
	if (pkt->data.msn == tag->rx_msn)
		return !pkt->data.posn || mrt_is_withholding(tag);
	for (msn = tag->rx_msn; msn != pkt->data.msn; msn++) {
		in = mrt_inbound_find(tag, msn);
		if (!in || !(in->packets || in->doubtful) ||
		    in->placed + in->kept < (in->packets ?: in->highest))
			return false;
	}
	return true;
}

/*
 * An atomic waits for the ack of our response to a Read with immediate. That response cannot
 * leave if our window is full of packets that the peer postpones for the same reason. One refusal
 * frees the peer's window. A second would be of its probe, and count against rnr_retry.
 */
static bool own_response_is_stuck(const struct mrt_tag *tag)
{
	return !list_empty(&tag->completing) && !is_refusing(tag) &&
	       seems_stuck(tag->conn, mrt_since_progress(tag->conn));
}

/*
 * What to say to a packet that cannot be taken yet. @why is MRT_FULL or MRT_DROP.
 *
 * A refusal frees the sender's window, but halts its tag, and section 4.10.2
 * allows it only while no packet of the message is acked. Any other packet keeps
 * its place in that window. If packets that lost their FSN are waiting for such
 * a place, and a timeout has not helped, refusing is the only way out.
 *
 * A sender that knows nothing of our store answers each HRNR with a new copy,
 * which puts off the timeout that may be needed to fill the gap. So copies get
 * an HRNR only while other packets are being taken.
 */
static enum mrt_verdict postpone_packet(struct mrt_tag *tag, const struct mrt_pkt *pkt,
					enum mrt_verdict why, u8 *backoff)
{
	bool idle = seems_stuck(tag->conn, tag->conn->now - tag->accepted_at);
	bool timed_out = pkt->data.flags & MRT_F_TIMEOUT;
	bool stuck = timed_out && (is_refusing(tag) || idle);
	bool unacked = !mrt_inbound_find(tag, pkt->data.msn) && pkt->data.msn != tag->rx_msn;

	mrt_count(tag->conn, MRT_C_RX_POSTPONED);
	if ((stuck || (unacked && (why != MRT_FULL || is_refusing(tag)))) &&
	    (!is_first_in_line(tag, pkt) || (stuck && own_response_is_stuck(tag)))) {
		*backoff = lacks_recv(tag) ? tag->rnr_backoff : room_backoff(tag->conn);
		return refuse_packet(tag, pkt);
	}
	return idle && (pkt->data.flags & MRT_F_RETRANSMIT) ? MRT_DROP : why;
}

static u8 kind_of(u8 opcode)
{
	switch (opcode) {
	case MRT_OP_WRITE:
	case MRT_OP_WRITE_IMM:
	case MRT_OP_WRITE_IMM_LAST:
		return MRT_WRITE;
	case MRT_OP_READ:
	case MRT_OP_READ_IMM:
		return MRT_READ;
	case MRT_OP_FETCH_ADD:
		return MRT_FETCH_ADD;
	case MRT_OP_CMP_SWAP:
		return MRT_CMP_SWAP;
	default:
		return MRT_SEND;
	}
}

static bool carries_imm(u8 opcode)
{
	return opcode == MRT_OP_SEND_IMM || opcode == MRT_OP_WRITE_IMM_LAST ||
	       opcode == MRT_OP_READ_IMM;
}

static bool consumes_recv(u8 opcode)
{
	return kind_of(opcode) == MRT_SEND || opcode == MRT_OP_WRITE_IMM || carries_imm(opcode);
}

/* Fills in a message from the first of its packets to arrive, and checks it. */
static enum mrt_status describe_inbound(struct mrt_tag *tag, struct mrt_inbound *in,
					const struct mrt_pkt *pkt)
{
	const struct mrt_data_hdr *data = &pkt->data;
	struct mrt_conn *conn = tag->conn;
	enum mrt_access access;

	in->kind = kind_of(pkt->opcode);
	in->consumes = consumes_recv(pkt->opcode);
	/* Each earlier message consumes one receive at most, which bounds the CSN. */
	if (in->consumes && (u16)(data->csn - tag->rx_csn) > (u16)(data->msn - tag->rx_msn))
		return MRT_INVALID_REQUEST;
	if (in->kind == MRT_SEND)
		return MRT_OK;

	in->addr = data->addr;
	in->rkey = data->rkey;
	in->len = mrt_is_atomic(in->kind) ? sizeof(u64) : data->length;
	in->packets = in->kind == MRT_WRITE ? mrt_packets_in(conn, in->len) : 1;
	if (!in->len && in->kind == MRT_WRITE && pkt->opcode != MRT_OP_WRITE_IMM_LAST) {
		mrt_count(conn, MRT_C_RX_ZERO_LENGTH);
		return MRT_INVALID_REQUEST;
	}
	if (mrt_packets_in(conn, in->len) > MRT_MAX_PACKETS ||
	    (mrt_is_atomic(in->kind) && in->addr % sizeof(u64)))
		return MRT_INVALID_REQUEST;

	/* An empty Read confirms earlier Writes, whatever the mode (Table 8.2). */
	if (!in->len) {
		in->ordered = in->kind == MRT_READ;
		return MRT_OK;
	}
	access = conn->ops->check_access(tag, in->kind, in->rkey, in->addr, in->len);
	in->ordered = access == MRT_ACCESS_ORDERED && conn->cfg.ordered_placement &&
		      !tag->unordered_recv;
	return access == MRT_ACCESS_DENIED ? MRT_REMOTE_ACCESS : MRT_OK;
}

/*
 * Finds the receive for @csn, and leaves it on tag->recvs. Receives for the CSNs
 * that it skips are taken too, which keeps a shared queue from deadlock
 * (section 3.4.1). There, messages get them in the order of their arrival.
 */
static struct mrt_recv *find_recv(struct mrt_tag *tag, u16 csn)
{
	struct mrt_recv *recv;

	while (!mrt_before(csn, tag->taken_csn)) {
		recv = tag->conn->ops->next_recv(tag);
		if (!recv)
			return NULL;
		memset(&recv->result, 0, sizeof(recv->result));
		recv->csn = tag->taken_csn++;
		list_add_tail(&recv->link, &tag->recvs);
		if (lacks_recv(tag))
			tag->refusal = MRT_REFUSING;
	}
	list_for_each_entry(recv, &tag->recvs, link)
		if (tag->shared_recv || recv->csn == csn)
			return recv;
	return NULL;
}

/* @available receives are posted that the transport has not taken. */
void mrt_recv_posted(struct mrt_tag *tag, u32 available)
{
	if (!available || !lacks_recv(tag))
		return;
	tag->refusal = MRT_REFUSING;
	if (tag->cancel_entropy)
		mrt_send_cancel(tag->conn, tag->id, mrt_posted_csn(tag, available),
				tag->cancel_entropy);
	tag->cancel_entropy = 0;
}

/*
 * Can the store take a new ordered Write? Behind a message that we have not seen, or have
 * refused, the wait may be long. The Write then starts only if all of it fits.
 */
static enum mrt_verdict find_room(struct mrt_tag *tag, const struct mrt_inbound *in)
{
	if (in->msn == tag->rx_msn || in->kind != MRT_WRITE || !in->ordered)
		return MRT_ACCEPT;
	if (lacks_recv(tag))
		return MRT_DROP;
	if ((in->msn == tag->rx_unseen_msn && !is_refusing(tag)) ||
	    mrt_store_has_room(tag->conn, in->len))
		return MRT_ACCEPT;
	mrt_count(tag->conn, MRT_C_RX_STORE_FULL);
	return mrt_store_could_hold(tag->conn, in->len) ? MRT_FULL : MRT_DROP;
}

/*
 * Is there a slot for the response to @in? Reads that wait for their turn do not count against
 * the one whose turn it is, or they would deadlock it.
 */
static bool has_response_slot(const struct mrt_tag *tag, const struct mrt_inbound *in)
{
	const struct mrt_conn *conn = tag->conn;
	u32 used = conn->responses + (in->msn == tag->rx_msn ? 0 : conn->waiting_reads);

	return used < conn->cfg.max_responses;
}

/*
 * With no slot for a response: is an HRNR the right answer, rather than a BRNR? It leaves the
 * request in its sender's window, where that can block the very packets that would free a slot.
 * So a retransmission gets another HRNR only while our responses are being acked.
 */
static bool hrnr_will_pass(const struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	if (!(pkt->data.flags & MRT_F_RETRANSMIT))
		return true;
	return conn->responses >= conn->cfg.max_responses &&
	       !seems_stuck(conn, mrt_since_progress(conn));
}

/* Finds what a new message needs. With MRT_DROP or MRT_FULL it must be postponed. */
static enum mrt_verdict admit_inbound(struct mrt_tag *tag, struct mrt_inbound *in,
				      const struct mrt_pkt *pkt)
{
	bool responds = in->kind != MRT_SEND && in->kind != MRT_WRITE;
	enum mrt_verdict verdict = find_room(tag, in);

	if (verdict != MRT_ACCEPT)
		return verdict;
	if (responds && !has_response_slot(tag, in))
		return hrnr_will_pass(tag->conn, pkt) ? MRT_BUSY : MRT_REFUSE;
	if (in->consumes) {
		in->recv = find_recv(tag, pkt->data.csn);
		if (!in->recv) {
			refuse_packet(tag, pkt);
			tag->refusal = MRT_REFUSING_NO_RECV;
			return MRT_REFUSE;
		}
	}
	if (responds) {
		in->response = mrt_alloc(tag->conn, sizeof(*in->response));
		if (!in->response)
			return MRT_DROP;
		in->response->swap_add = pkt->data.swap_add;
		in->response->compare = pkt->data.compare;
		tag->conn->waiting_reads++;
	}
	return MRT_ACCEPT;
}

/* From here on the message owns its receive, and a flush will find both. */
static void commit_inbound(struct mrt_tag *tag, struct mrt_inbound *in)
{
	if (mrt_inbound_find(tag, in->msn))
		return;
	if (in->recv)
		list_del(&in->recv->link);
	mrt_inbound_add(tag, in);
}

static enum mrt_status bad_length(struct mrt_conn *conn)
{
	mrt_count(conn, MRT_C_RX_BAD_LENGTH);
	return MRT_LOCAL_LENGTH;
}

static bool may_be_smaller_mtu(const struct mrt_conn *conn, u32 len)
{
	return !conn->mtu_confirmed && len >= MRT_MIN_MTU && is_power_of_2(len);
}

static enum mrt_status take_send(struct mrt_tag *tag, struct mrt_inbound *in,
				 const struct mrt_pkt *pkt, struct mrt_payload *payload)
{
	struct mrt_conn *conn = tag->conn;
	u32 end = pkt->data.posn + 1, offset = pkt->data.posn * conn->mtu;
	bool marked = pkt->opcode != MRT_OP_SEND, short_packet, last, doubtful;
	u32 len, capacity;
	enum mrt_status status;

	/* Only a faulty sender adds to a message that has completed out of order. */
	if (!in->recv)
		return MRT_INVALID_REQUEST;
	capacity = in->recv->capacity;
	if (pkt->opcode == MRT_OP_SEND_LAST)
		conn->peer_style = MRT_STYLE_MARKS_LAST;
	if (offset > capacity || pkt->len > conn->mtu)
		return bad_length(conn);
	len = min(pkt->len, capacity - offset);
	/* A Send has no length field, so bytes beyond the buffer may be data, not padding. */
	if (conn->cfg.undeclared_padding ? !mrt_length_fits(conn, pkt, len) : pkt->len != len)
		return bad_length(conn);

	short_packet = pkt->len < conn->mtu;
	last = marked || short_packet || offset + len == capacity;
	if ((in->packets && (last || end > in->packets)) || (last && end < in->highest) ||
	    (in->doubtful && (last || end > in->highest)))
		return bad_length(conn);
	doubtful = last && !marked && (!short_packet || may_be_smaller_mtu(conn, pkt->len)) &&
		   conn->peer_style != MRT_STYLE_OMITS_LAST;

	status = len ? conn->ops->place_send(tag, in->recv, offset, payload, len) : MRT_OK;
	if (status)
		return status;
	in->placed++;
	in->highest = max(in->highest, end);
	if (last) {
		in->len = offset + len;
		in->doubtful = doubtful;
		in->packets = doubtful ? 0 : end;
	}
	return MRT_OK;
}

/* Does the packet fit this Write, Read or atomic? */
static enum mrt_status check_packet(struct mrt_conn *conn, const struct mrt_inbound *in,
				    const struct mrt_pkt *pkt)
{
	const struct mrt_data_hdr *data = &pkt->data;

	if (in->kind != MRT_WRITE)
		return in->placed || data->posn ? MRT_INVALID_REQUEST : MRT_OK;
	if (data->addr != in->addr || data->rkey != in->rkey || data->length != in->len)
		return MRT_INVALID_REQUEST;
	if (data->posn >= in->packets ||
	    !mrt_length_fits(conn, pkt, mrt_inbound_len_at(conn, in, data->posn)))
		return bad_length(conn);
	return MRT_OK;
}

/* Sets *@verdict if the packet is early, and so for the store. */
static enum mrt_status take_rdma(struct mrt_tag *tag, struct mrt_inbound *in,
				 const struct mrt_pkt *pkt, struct mrt_payload *payload,
				 enum mrt_verdict *verdict)
{
	enum mrt_status status = check_packet(tag->conn, in, pkt);
	u16 posn = pkt->data.posn;

	if (status)
		return status;
	if (in->kind != MRT_WRITE)
		in->placed++;
	else if (mrt_inbound_is_early(tag, in, posn))
		*verdict = mrt_store_keep(tag, in, posn, payload);
	else
		status = mrt_inbound_place(tag, in, posn, payload);
	return status;
}

/*
 * Fails the tag for a faulty message, once it is that message's turn and all earlier responses
 * are acked. Until then the packet is dropped, and will come again.
 */
static enum mrt_verdict reject_inbound(struct mrt_tag *tag, struct mrt_inbound *in,
				       enum mrt_status status)
{
	if (in->msn != tag->rx_msn || mrt_owes_earlier_response(tag))
		return MRT_DROP;
	/* A message with an immediate reports its bad key through its receive, if it has one. */
	if (status == MRT_REMOTE_ACCESS && in->consumes && !mrt_inbound_find(tag, in->msn))
		in->recv = in->recv ?: find_recv(tag, tag->rx_csn);
	commit_inbound(tag, in);
	mrt_inbound_fail(tag, in, status);
	return MRT_NAK;
}

/* Unless it returns MRT_ACCEPT or MRT_NAK, a new @in is still the caller's. */
static enum mrt_verdict take_request_packet(struct mrt_tag *tag, struct mrt_inbound *in, bool first,
					    const struct mrt_pkt *pkt, struct mrt_payload *payload)
{
	enum mrt_status status = MRT_OK;
	enum mrt_verdict verdict;

	if (first)
		status = describe_inbound(tag, in, pkt);
	else if (kind_of(pkt->opcode) != in->kind || consumes_recv(pkt->opcode) != in->consumes)
		status = MRT_INVALID_REQUEST;
	if (status)
		return reject_inbound(tag, in, status);
	verdict = first ? admit_inbound(tag, in, pkt) : MRT_ACCEPT;
	if (verdict != MRT_ACCEPT)
		return verdict;

	if (in->kind == MRT_SEND) {
		status = take_send(tag, in, pkt, payload);
		in->too_long |= status == MRT_LOCAL_LENGTH;
	} else {
		status = take_rdma(tag, in, pkt, payload, &verdict);
	}
	if (status)
		return reject_inbound(tag, in, status);
	if (verdict != MRT_ACCEPT)
		return verdict;

	if (carries_imm(pkt->opcode) || pkt->opcode == MRT_OP_SEND_INV) {
		in->flags = carries_imm(pkt->opcode) ? MRT_MSG_IMM : MRT_MSG_INVALIDATE;
		in->imm = pkt->data.imm;
	}
	if (pkt->len == tag->conn->mtu)
		tag->conn->mtu_confirmed = true;
	tag->accepted_at = tag->conn->now;
	commit_inbound(tag, in);
	return MRT_ACCEPT;
}

/* mrt_forecast() for a request whose FSNs are new. It must agree with take_request_packet(). */
u32 mrt_forecast_request(struct mrt_tag *tag, const struct mrt_pkt *pkt, u32 count,
			 struct mrt_forecast *to)
{
	struct mrt_inbound *in = mrt_inbound_find(tag, pkt->data.msn);
	u32 mtu = tag->conn->mtu, posn = pkt->data.posn;

	if (!in || kind_of(pkt->opcode) != in->kind || consumes_recv(pkt->opcode) != in->consumes ||
	    tag->turn == MRT_TURN_FAILING)
		return 0;
	if (in->kind == MRT_SEND) {
		if (!in->recv || in->doubtful)
			return 0;
		to->fate = MRT_TO_RECV;
		to->recv = in->recv;
		return mrt_full_packets(in->packets ? in->len : in->recv->capacity, mtu, posn,
					count);
	}
	if (in->kind != MRT_WRITE || check_packet(tag->conn, in, pkt) ||
	    (in->ordered && posn < in->placed))
		return 0;
	to->fate = mrt_inbound_is_early(tag, in, posn) ? MRT_TO_STORE : MRT_TO_MEMORY;
	to->rkey = in->rkey;
	to->addr = in->addr + posn * mtu;
	return mrt_full_packets(in->len, mtu, posn, count);
}

/* *@backoff matters with MRT_REFUSE, and comes in as the device's default. */
enum mrt_verdict mrt_handle_request(struct mrt_tag *tag, const struct mrt_pkt *pkt,
				    struct mrt_payload *payload, u8 *backoff)
{
	u16 msn = pkt->data.msn;
	enum mrt_verdict verdict;
	struct mrt_inbound *in;
	bool first, whole;

	if (unlikely(mrt_is_withholding(tag)) &&
	    (tag->turn == MRT_TURN_FAILING ||
	     (pkt->flow == tag->gate_flow && pkt->data.fsn == tag->gate_fsn)))
		return MRT_DROP;
	/*
	 * An MSN outside the window may be from a peer that has yet to be reset. An HRNR leaves
	 * the flow's state alone. A refusal is needed only behind an earlier one, to free room
	 * in the sender's window.
	 */
	if ((u16)(msn - tag->rx_msn) >= MRT_MSN_WINDOW) {
		mrt_count(tag->conn, MRT_C_RX_BAD_MSN);
		return is_refusing(tag) ? MRT_REFUSE : MRT_BUSY;
	}
	tag->heard_at = mrt_running_time(tag->conn);
	in = mrt_inbound_find(tag, msn);
	first = !in;
	if (first)
		in = mrt_inbound_new(tag, msn);
	if (!in)
		return postpone_packet(tag, pkt, MRT_DROP, backoff);

	verdict = take_request_packet(tag, in, first, pkt, payload);
	if (verdict == MRT_NAK)
		return verdict;
	if (verdict != MRT_ACCEPT) {
		if (first)
			mrt_inbound_free(tag, in);
		if (verdict == MRT_BUSY)
			return verdict;
		*backoff = tag->rnr_backoff;
		return verdict == MRT_REFUSE ? refuse_packet(tag, pkt) :
					       postpone_packet(tag, pkt, verdict, backoff);
	}

	whole = mrt_inbound_whole(in);
	if (whole)
		mrt_inbound_arrived(tag, in);
	if (msn == tag->rx_msn && mrt_deliver_unblocked(tag, pkt, in->kind))
		return MRT_WITHHOLD;
	mrt_doubt_expire(tag);
	if (tag->failed)
		return MRT_NAK;
	return whole || mrt_before(msn, tag->rx_msn) ? MRT_ACCEPT_LAST : MRT_ACCEPT;
}
