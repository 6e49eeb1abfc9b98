// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The transmit scheduler (section 7.2).
 *
 * Packets leave in bursts on one flow, which a host can hand to its link as one
 * batch. Retransmissions go first. Tags take turns by the burst, and flows too.
 */
#include "internal.h"

/* What one UDP datagram can hold, and so one batch. */
#define MAX_BURST_BYTES	(0xffff - 128)

/* The packets of a full MTU that one burst can have. */
u32 mrt_full_burst(const struct mrt_conn *conn)
{
	return min(MAX_BURST_BYTES / (conn->mtu + MRT_MAX_HEADER), conn->cfg.burst);
}

/* Has @tag anything to send besides the rest of its current messages? */
bool mrt_tag_has_more(struct mrt_tag *tag)
{
	const struct mrt_msg *response = tag->current_response;

	return !list_empty(&tag->refused) || !list_empty(&tag->moved) ||
	       (response && response->link.next != &tag->responses) || mrt_request_peek(tag);
}

void mrt_tag_wake(struct mrt_tag *tag)
{
	if (!tag->failed && tag->conn->open && list_empty(&tag->ready))
		list_add_tail(&tag->ready, &tag->conn->ready_tags);
}

/* The payload of @tag's next request, in bytes. The host must have woken the tag. */
u32 mrt_tag_next_payload(struct mrt_tag *tag)
{
	const struct mrt_msg *msg = mrt_request_peek(tag);

	return msg && (msg->kind == MRT_SEND || msg->kind == MRT_WRITE) ? msg->len : 0;
}

bool mrt_can_transmit(const struct mrt_conn *conn)
{
	if (unlikely(conn->now < conn->newcomer.wait_until) ||
	    unlikely(conn->now < conn->pace.rate_at) ||
	    (unlikely(mrt_is_paced(conn)) && !mrt_pace_allows(conn)))
		return false;
	if (!list_empty(&conn->resend_flows))
		return true;
	if (unlikely(!list_empty(&conn->borrowing_flows)))
		return conn->travelling < conn->window.qwnd;
	return !list_empty(&conn->ready_tags) &&
	       (mrt_in_fast_start(&conn->window) || !list_empty(&conn->ready_flows));
}

static u8 wire_opcode(const struct mrt_conn *conn, const struct mrt_msg *msg, bool last)
{
	bool imm = msg->flags & MRT_MSG_IMM;

	switch (msg->kind) {
	case MRT_SEND:
		if (!last)
			return MRT_OP_SEND;
		if (msg->flags & MRT_MSG_INVALIDATE)
			return MRT_OP_SEND_INV;
		if (imm)
			return MRT_OP_SEND_IMM;
		return conn->cfg.send_last ? MRT_OP_SEND_LAST : MRT_OP_SEND;
	case MRT_WRITE:
		if (imm)
			return last ? MRT_OP_WRITE_IMM_LAST : MRT_OP_WRITE_IMM;
		return msg->len ? MRT_OP_WRITE : MRT_OP_READ;
	case MRT_READ:
		return imm ? MRT_OP_READ_IMM : MRT_OP_READ;
	case MRT_FETCH_ADD:
		return MRT_OP_FETCH_ADD;
	case MRT_CMP_SWAP:
		return MRT_OP_CMP_SWAP;
	case MRT_READ_RESPONSE:
		return MRT_OP_READ_RESPONSE;
	default:
		return MRT_OP_ATOMIC_RESPONSE;
	}
}

static u32 payload_len(const struct mrt_conn *conn, const struct mrt_packet *packet)
{
	const struct mrt_msg *msg = packet->msg;

	if (msg->kind != MRT_SEND && msg->kind != MRT_WRITE && msg->kind != MRT_READ_RESPONSE)
		return 0;
	return min(msg->len - packet->posn * conn->mtu, conn->mtu);
}

struct burst {
	struct mrt_tx_flow *flow;
	struct mrt_pkt pkt;
	u64 bytes_before;	/* the connection's count when it began */
	struct mrt_msg *faulty;	/* the first whose payload the host could not read */
	enum mrt_status fault;
};

static void burst_begin(struct mrt_conn *conn, struct burst *burst, struct mrt_tx_flow *flow)
{
	struct mrt_pkt *pkt = &burst->pkt;

	burst->flow = flow;
	burst->faulty = NULL;
	burst->bytes_before = conn->counters[MRT_C_TX_BYTES];
	pkt->flow = flow->id;
	pkt->entropy = flow->entropy;
	pkt->pair = flow->pair;
	pkt->ce = false;
	pkt->dest_qp = conn->peer_qpn;
	pkt->src_qp = conn->qpn;
	pkt->timestamp = mrt_timestamp(conn);
	pkt->rate = mrt_desired_rate(conn);
	pkt->data.una = mrt_flow_una(flow);
}

static void emit_packet(struct mrt_conn *conn, struct burst *burst, struct mrt_packet *packet,
			u8 flags)
{
	struct mrt_data_hdr *data = &burst->pkt.data;
	struct mrt_pkt *pkt = &burst->pkt;
	struct mrt_msg *msg = packet->msg;
	enum mrt_status status;

	pkt->opcode = wire_opcode(conn, msg, packet->posn == msg->packets - 1);
	pkt->tag = msg->tag->id;
	pkt->len = payload_len(conn, packet);
	data->fsn = packet->fsn;
	data->posn = packet->posn;
	data->msn = msg->msn;
	data->csn = msg->csn;
	data->flags = flags | (pkt->len < conn->mtu ? MRT_F_ACK_REQ : 0);
	data->imm = msg->imm;
	data->rkey = msg->rkey;
	data->length = msg->len;
	data->addr = msg->addr;
	data->swap_add = msg->swap_add;
	data->compare = msg->kind == MRT_CMP_SWAP ? msg->compare : 0;
	packet->sent_at = conn->now;

	mrt_count(conn, MRT_C_TX_PACKETS);
	conn->counters[MRT_C_TX_BYTES] += pkt->len;
	status = conn->ops->send_data(conn, pkt, msg, packet->posn * conn->mtu);
	if (unlikely(status) && (!burst->faulty || burst->faulty->status)) {
		burst->faulty = msg;
		burst->fault = status;
	}
}

/* The payload of @request could not be read, or with NULL that of one of @tag's responses. */
void mrt_send_failed(struct mrt_tag *tag, struct mrt_msg *request, enum mrt_status status)
{
	if (request) {
		mrt_request_fail(request, status);
		mrt_requests_complete(tag);
	} else {
		mrt_tag_fail(tag, status);
	}
}

/* A second faulty message of the burst is found when it is retransmitted. */
static void burst_end(struct mrt_conn *conn, struct burst *burst)
{
	struct mrt_msg *msg = burst->faulty;

	if (unlikely(mrt_is_paced(conn)))
		mrt_pace_sent(conn);
	if (unlikely(conn->window.rate_mbps))
		mrt_pace_charge(conn, conn->counters[MRT_C_TX_BYTES] - burst->bytes_before);
	mrt_flow_sent(conn, burst->flow);
	list_del_init(&burst->flow->ready);
	list_del_init(&burst->flow->resend);
	mrt_flow_schedule(conn, burst->flow);

	if (unlikely(msg))
		mrt_send_failed(msg->tag, mrt_is_response(msg) ? NULL : msg, burst->fault);
}

static u8 count_retransmission(struct mrt_conn *conn, struct mrt_tx_flow *flow, u8 loss)
{
	u8 flags = MRT_F_ACK_REQ | MRT_F_RETRANSMIT;

	mrt_count(conn, MRT_C_TX_RETRANSMITS);
	/* The peer had this one, so congestion control has no loss to hear of. */
	if (loss == MRT_LOSS_HRNR)
		return flags;
	flow->counts.retransmitted++;
	conn->window.counts.retransmitted++;
	if (loss == MRT_LOSS_SACK) {
		mrt_count(conn, MRT_C_TX_RETRANSMITS_SACK);
	} else if (loss == MRT_LOSS_TAIL) {
		mrt_count(conn, MRT_C_TX_RETRANSMITS_TAIL);
	} else {
		/* A failover spares the wait for a timeout. It counts as one, but has no T bit. */
		mrt_count(conn, MRT_C_TX_RETRANSMITS_TIMEOUT);
		flow->counts.timed_out++;
		conn->window.counts.timed_out++;
		flags |= loss == MRT_LOSS_TIMEOUT ? MRT_F_TIMEOUT : 0;
	}
	return flags;
}

static u32 resend_burst(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 budget)
{
	struct mrt_packet *packet, *next;
	struct burst burst;
	u32 sent = 0;

	budget = min(budget, mrt_flow_resend_room(conn, flow));
	burst_begin(conn, &burst, flow);
	list_for_each_entry_safe(packet, next, &flow->lost, lost) {
		if (sent == budget)
			break;
		if (conn->hrnr_until && !mrt_is_response(packet->msg))
			continue;
		mrt_flow_set_state(flow, packet, MRT_PACKET_RESENT);
		packet->copies += packet->copies < U8_MAX;
		emit_packet(conn, &burst, packet, count_retransmission(conn, flow, packet->loss));
		sent++;
	}
	if (sent)
		burst_end(conn, &burst);
	else
		list_del_init(&flow->resend);	/* until the HRNR ends */
	return sent;
}

static struct mrt_packet *take_first(struct list_head *list)
{
	struct mrt_packet *packet = list_first_entry_or_null(list, struct mrt_packet, link);

	if (packet)
		list_del(&packet->link);
	return packet;
}

static struct mrt_packet *new_packet(struct mrt_conn *conn, struct mrt_msg *msg)
{
	struct mrt_packet *packet = mrt_packet_get(conn);

	if (unlikely(!packet)) {
		conn->retry_at = conn->now + mrt_us(conn->cfg.rto_min_us);
		mrt_arm(conn, conn->retry_at);
		return NULL;
	}
	packet->msg = msg;
	packet->posn = msg->next_posn++;
	if (mrt_is_response(msg))
		INIT_LIST_HEAD(&packet->order);
	else
		list_add_tail(&packet->order, &msg->tag->reach.unacked);
	return packet;
}

static struct mrt_packet *next_response_packet(struct mrt_tag *tag)
{
	struct mrt_packet *packet = take_first(&tag->moved);
	struct mrt_msg *msg = tag->current_response;

	if (packet || !msg)
		return packet;
	packet = new_packet(tag->conn, msg);
	if (msg->next_posn == msg->packets)
		tag->current_response = msg->link.next == &tag->responses ?
					NULL : list_next_entry(msg, link);
	return packet;
}

static struct mrt_packet *next_request_packet(struct mrt_tag *tag)
{
	struct mrt_packet *packet;
	struct mrt_msg *msg;

	if (!mrt_rnr_admits(tag))
		return NULL;
	packet = take_first(&tag->refused);
	if (!packet) {
		msg = mrt_request_next(tag);
		packet = msg && mrt_reach_admits(tag, msg) ? new_packet(tag->conn, msg) : NULL;
		if (!packet)
			return NULL;
		if (msg->next_posn == msg->packets)
			tag->current_request = NULL;
	}
	mrt_rnr_sent(tag, packet);
	return packet;
}

static struct mrt_packet *next_packet(struct mrt_tag *tag)
{
	if (tag->response_turn)
		return next_response_packet(tag) ?: next_request_packet(tag);
	return next_request_packet(tag) ?: next_response_packet(tag);
}

/* Binds up to @room of the tag's packets to @flow. Returns the first. */
static struct mrt_packet *fill_burst(struct mrt_tag *tag, struct mrt_tx_flow *flow, u32 room)
{
	struct mrt_packet *packet, *first = NULL;
	struct mrt_conn *conn = tag->conn;
	u32 bytes = 0;

	list_del_init(&tag->ready);
	tag->response_turn = !tag->response_turn;
	for (; room && bytes + conn->mtu + MRT_MAX_HEADER <= MAX_BURST_BYTES; room--) {
		packet = next_packet(tag);
		if (!packet)
			return first;
		first = first ?: packet;
		bytes += MRT_MAX_DATA_HEADER + MRT_CRC_LEN + payload_len(conn, packet);
		mrt_flow_bind(conn, flow, packet);
		mrt_window_sent(conn, flow);
	}

	/* Stay ready only with more to send: the desired rate and fast start go by that list. */
	if (tag->current_response || !list_empty(&tag->moved) || !list_empty(&tag->refused) ||
	    mrt_request_next(tag))
		mrt_tag_wake(tag);
	return first;
}

static u32 new_burst(struct mrt_conn *conn, u32 budget)
{
	struct mrt_tag *tag = list_first_entry(&conn->ready_tags, struct mrt_tag, ready);
	struct mrt_packet *packet;
	struct mrt_tx_flow *flow;
	struct burst burst;
	u32 room, sent = 0;
	bool ask, always;

	/* A connection that was woken with nothing to send must not wait as a newcomer. */
	if (unlikely(conn->newcomer.active) && !conn->outstanding &&
	    (tag->current_response || mrt_tag_has_more(tag)) && !mrt_newcomer_admit(conn))
		return 0;
	do {
		flow = mrt_window_pick(conn, &room);
		if (!flow)
			return 0;
	} while (!mrt_flow_take_turn(conn, flow));
	/* Section 4.2.1 wants the first packet of a flow's fast start acked. */
	ask = mrt_in_fast_start(&conn->window) && !flow->outstanding;

	packet = fill_burst(tag, flow, min(room, budget));
	if (packet) {
		always = (conn->window.flags & METAROCE_CC_ACK_ALL) ||
			 flow->fwnd < MRT_SMALL_WINDOW;
		burst_begin(conn, &burst, flow);
		while (packet->link.next != &flow->packets) {
			emit_packet(conn, &burst, packet, ask || always ? MRT_F_ACK_REQ : 0);
			packet = list_next_entry(packet, link);
			ask = false;
			sent++;
		}
		emit_packet(conn, &burst, packet, MRT_F_ACK_REQ);
		sent++;
		if (unlikely(conn->newcomer.active))
			mrt_newcomer_sent(conn, sent);
		burst_end(conn, &burst);
	}

	/* The tag has started a request that sends nothing, and which can complete now. */
	if (unlikely(tag->owes_settling)) {
		mrt_tag_wake(tag);
		mrt_requests_complete(tag);
	}
	return sent;
}

static struct mrt_tx_flow *next_to_resend(struct mrt_conn *conn)
{
	if (!list_empty(&conn->resend_flows))
		return list_first_entry(&conn->resend_flows, struct mrt_tx_flow, resend);
	return list_first_entry_or_null(&conn->borrowing_flows, struct mrt_tx_flow, borrow);
}

/**
 * mrt_transmit() - Send one burst
 * @conn: the connection
 * @budget: the most packets to send, at least 1
 * @now: the time
 *
 * Return: the packets sent. A call can do useful work and yet send none, so
 * only mrt_can_transmit() tells whether to go on.
 */
u32 mrt_transmit(struct mrt_conn *conn, u32 budget, u64 now)
{
	struct mrt_tx_flow *flow;

	mrt_set_time(conn, now);
	budget = mrt_is_paced(conn) ? 1 : min(budget, conn->cfg.burst);
	if (unlikely(mrt_ports_changed(conn) || conn->ports.silent || conn->ports.shunned))
		mrt_ports_refresh(conn);
	while ((flow = next_to_resend(conn)))
		if (mrt_flow_take_turn(conn, flow))
			return resend_burst(conn, flow, budget);
	return list_empty(&conn->ready_tags) ? 0 : new_burst(conn, budget);
}
