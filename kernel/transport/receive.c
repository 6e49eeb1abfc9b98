// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The receiver's reliability layer: each FSN at most once, and the acks that
 * say so (sections 4.2, 4.9 and the first level of 5.5).
 *
 * The packets of one batch share an ack, as long as they share a flow and a tag.
 */
#include "internal.h"

#define MAX_CDMSN_LAG 0x4000	/* half of what sequence numbers can compare */
#define FIRST_RX_FLOWS 4

/*
 * Section 6.3.1: an even share among those who have said that more will come, and
 * no more than the operator says that one connection can take in.
 */
static u32 target_rate(const struct mrt_conn *conn)
{
	u32 senders = max(atomic_read(&conn->dev->senders), 1);
	u32 share = DIV_ROUND_UP(conn->dev->link_gbps, senders);

	if (!share)
		return conn->cfg.max_target_gbps;
	return min_t(u32, share, conn->cfg.max_target_gbps ?: U16_MAX);
}

void mrt_peer_sending(struct mrt_conn *conn, bool sending)
{
	if (sending == conn->peer_sending)
		return;
	conn->peer_sending = sending;
	atomic_add(sending ? 1 : -1, &conn->dev->senders);
}

static void note_activity(struct mrt_conn *conn)
{
	conn->last_rx = conn->now;
	/* An idle connection frees its memory, so the timer must run. mrt_expire() has the rule. */
	mrt_arm(conn, conn->now + mrt_longest_backoff(conn));
}

/* Counts the peer as a sender once we ask it for a Read, even if its first packets are lost. */
void mrt_expect_data(struct mrt_conn *conn)
{
	note_activity(conn);
	mrt_peer_sending(conn, true);
}

static void control_header(const struct mrt_conn *conn, u8 opcode, struct mrt_pkt *pkt)
{
	memset(pkt, 0, sizeof(*pkt));
	pkt->opcode = opcode;
	pkt->dest_qp = conn->peer_qpn;
	pkt->src_qp = conn->qpn;
	pkt->rate = target_rate(conn);
}

static u16 queue_of(const struct mrt_conn *conn, u16 entropy)
{
	u32 i;

	for (i = 0; i < conn->num_rx_flows; i++)
		if (conn->rx_flows[i].entropy == entropy)
			return conn->rx_flows[i].queue;
	return 0;
}

void mrt_send_cancel(struct mrt_conn *conn, u8 tag, u16 posted_csn, u16 entropy)
{
	struct mrt_pkt pkt;

	control_header(conn, MRT_OP_RNR_CANCEL, &pkt);
	pkt.entropy = entropy;
	pkt.queue = queue_of(conn, entropy);
	pkt.tag = tag;
	pkt.cancel.posted_csn = posted_csn;
	pkt.cancel.flows = min(conn->cfg.rx_flows, 255U);
	mrt_count(conn, MRT_C_TX_RNR_CANCEL);
	conn->ops->send_control(conn, &pkt);
}

static u16 posted_csn(struct mrt_tag *tag)
{
	const struct mrt_ops *ops = tag->conn->ops;
	u32 waiting = !tag->shared_recv && ops->recvs_waiting ? ops->recvs_waiting(tag) : 0;

	return mrt_posted_csn(tag, waiting);
}

/* If we have sent an HRNR, sends the RNR-Cancel that ends its backoff (section 4.10.1). */
void mrt_cancel_hrnr(struct mrt_conn *conn)
{
	struct mrt_tag *first;

	if (likely(!conn->hrnr_entropy))
		return;
	first = mrt_tag_find(conn, 0);
	mrt_send_cancel(conn, 0, first ? posted_csn(first) : 0, conn->hrnr_entropy);
	conn->hrnr_entropy = 0;
}

/*
 * The CDMSN for an ack. A libsoftmetaroce QP that stays in RTR takes 1 for its next MSN, and
 * discards any ack whose CDMSN is not before that. So with cautious_cdmsn we report 0 until the
 * peer has sent a request, before which the value tells it nothing.
 */
static u16 cdmsn_of(const struct mrt_tag *tag)
{
	u16 cdmsn = tag->rx_msn - 1;

	return tag->conn->cfg.cautious_cdmsn && !tag->has_had_request && !mrt_before(cdmsn, 1) ?
	       0 : cdmsn;
}

static void send_ack(struct mrt_conn *conn, struct mrt_rx_flow *flow)
{
	struct mrt_tag *tag = mrt_tag_find(conn, flow->tag);
	struct mrt_pkt pkt;
	u32 i, refused = 0;

	control_header(conn, MRT_OP_ACK, &pkt);
	pkt.flow = flow - conn->rx_flows;
	pkt.entropy = flow->entropy;
	pkt.queue = flow->queue;
	pkt.timestamp = flow->timestamp;
	pkt.tag = flow->tag;
	pkt.ack.cdmsn = tag ? cdmsn_of(tag) : conn->absent_msn[flow->tag] - 1;
	pkt.ack.cum_fsn = flow->nxt - 1;
	pkt.ack.max_fsn = flow->nxt - 1 + flow->span;
	pkt.ack.cnp = flow->marks;
	pkt.ack.ports = mrt_active_ports(conn->dev);
	flow->marks = 0;

	if (flow->span) {
		for (i = 0; i < MRT_SACK_WORDS; i++) {
			pkt.ack.sack[i] = flow->acked[i];
			pkt.ack.rnr[i] = flow->refused[i];
			refused |= flow->refused[i];
		}
		pkt.ack.sack_bits = MRT_SACK_BITS;
		pkt.ack.status = refused ? MRT_ACK_BRNR | flow->backoff : MRT_ACK_SELECTIVE;
		mrt_count(conn, refused ? MRT_C_TX_BRNR : MRT_C_TX_ACKS_SACK);
	}
	mrt_count(conn, MRT_C_TX_ACKS);
	if (pkt.ack.cnp)
		mrt_count(conn, MRT_C_TX_ACKS_CNP);
	conn->ops->send_control(conn, &pkt);
}

void mrt_receive_done(struct mrt_conn *conn)
{
	if (conn->ack_due)
		send_ack(conn, conn->ack_due);
	conn->ack_due = NULL;
}

/* Sends a NAK, after the pending ack for the earlier packets of the batch. */
static void send_nak(struct mrt_conn *conn, struct mrt_pkt *nak)
{
	u8 status = nak->ack.status;

	mrt_receive_done(conn);
	if (mrt_is_hrnr(status))
		mrt_count(conn, MRT_C_TX_HRNR);
	else
		mrt_count(conn, MRT_C_TX_NAK_FLOW + status - MRT_NAK_FLOW);
	nak->ack.ports = mrt_active_ports(conn->dev);
	if (nak->flow < conn->num_rx_flows)
		nak->queue = conn->rx_flows[nak->flow].queue;
	conn->ops->send_control(conn, nak);
}

static void nak_packet(struct mrt_conn *conn, const struct mrt_pkt *pkt, u8 status, u16 msn)
{
	struct mrt_pkt nak;

	mrt_reply_nak(pkt, status, &nak);
	nak.ack.cdmsn = msn;
	if (status == MRT_NAK_FLOW)
		nak.rate = conn->cfg.rx_flows;
	send_nak(conn, &nak);
}

/* Section 5.2.1: flows get their state when they are first used. */
static struct mrt_rx_flow *find_rx_flow(struct mrt_conn *conn, u16 id)
{
	struct mrt_rx_flow *flows;
	u32 count;

	if (likely(id < conn->num_rx_flows))
		return &conn->rx_flows[id];

	count = max_t(u32, roundup_pow_of_two(id + 1), FIRST_RX_FLOWS);
	flows = mrt_alloc(conn, count * sizeof(*flows));
	if (!flows)
		return NULL;
	mrt_receive_done(conn);
	if (conn->rx_flows)
		memcpy(flows, conn->rx_flows, conn->num_rx_flows * sizeof(*flows));
	conn->ops->free(conn, conn->rx_flows);
	conn->rx_flows = flows;
	conn->num_rx_flows = count;
	return &flows[id];
}

static void shift_vector(u32 *vector, u32 count)
{
	u32 i, words = count / 32;

	for (i = 0; i < MRT_SACK_WORDS; i++) {
		u64 low = i + words < MRT_SACK_WORDS ? vector[i + words] : 0;
		u64 high = i + words + 1 < MRT_SACK_WORDS ? vector[i + words + 1] : 0;

		vector[i] = (high << 32 | low) >> (count % 32);
	}
}

/* Moves CumulativeFSN over @count FSNs, and then over those that are acked. */
static void advance_cum_fsn(struct mrt_rx_flow *flow, u32 count)
{
	while (count < flow->span && mrt_test_bit(flow->acked, count))
		count++;
	flow->nxt += count;
	if (!count || !flow->span)
		return;
	shift_vector(flow->acked, count);
	shift_vector(flow->refused, count);
	flow->span -= min_t(u32, count, flow->span);
}

static bool fsn_seen(const struct mrt_rx_flow *flow, u32 bit)
{
	return bit < flow->span &&
	       (mrt_test_bit(flow->acked, bit) || mrt_test_bit(flow->refused, bit));
}

/*
 * The window starts at CumulativeFSN + 1. Refused FSNs that the packet's UNA
 * clears do not count against it, or a window full of them could never move.
 */
static bool in_window(const struct mrt_rx_flow *flow, const struct mrt_data_hdr *data)
{
	u16 bit = data->fsn - flow->nxt;
	u16 cleared = 0;

	if (likely(bit < MRT_SACK_BITS))
		return true;
	if (mrt_before(data->fsn, data->una))
		return false;
	while (mrt_before(flow->nxt + cleared, data->una) && fsn_seen(flow, cleared))
		cleared++;
	return bit - cleared < MRT_SACK_BITS;
}

/* Skips the FSNs before the packet's UNA, which its sender will not resend (section 4.9). */
static void apply_una(struct mrt_rx_flow *flow, const struct mrt_data_hdr *data)
{
	if (mrt_before(flow->nxt, data->una) && !mrt_before(data->fsn, data->una))
		advance_cum_fsn(flow, (u16)(data->una - flow->nxt));
}

/* Notes the FSN of a packet that is in the window. @vector is flow->acked or flow->refused. */
static void record_fsn(struct mrt_rx_flow *flow, const struct mrt_data_hdr *data, u32 *vector)
{
	u16 bit;

	apply_una(flow, data);
	bit = data->fsn - flow->nxt;
	if (likely(!bit && vector == flow->acked)) {
		advance_cum_fsn(flow, 1);
		return;
	}
	mrt_set_bit(vector, bit);
	flow->span = max_t(u16, flow->span, bit + 1);
}

static void count_resent(struct mrt_conn *conn, u8 flags, bool needed)
{
	if (flags & MRT_F_RETRANSMIT)
		mrt_count(conn, needed ? MRT_C_RX_RETRANSMITS_NEEDED :
					 MRT_C_RX_RETRANSMITS_SPURIOUS);
	if (flags & MRT_F_TIMEOUT)
		mrt_count(conn, needed ? MRT_C_RX_TIMEOUTS_NEEDED : MRT_C_RX_TIMEOUTS_SPURIOUS);
}

/* Remembers a request for a tag that does not exist yet, which will owe an RNR-Cancel. */
static void note_missing_tag(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	u16 *msn = &conn->absent_msn[pkt->tag];

	mrt_set_bit(conn->missed_tags, pkt->tag);
	conn->missed_entropy = pkt->entropy;
	conn->history.request_msns |= mrt_msn_bit(pkt->data.msn);
	/* Follow the peer's MSNs, or it would discard our acks for their CDMSN. */
	if ((u16)(pkt->data.msn - *msn) >= MAX_CDMSN_LAG)
		*msn = pkt->data.msn;
}

static enum mrt_verdict dispatch_to_tag(struct mrt_conn *conn, struct mrt_tag *tag,
					const struct mrt_pkt *pkt, struct mrt_payload *payload,
					u8 *backoff)
{
	*backoff = conn->cfg.brnr_backoff;
	/* Section 5.2.2. With no tag left, the QP itself is gone. */
	if (!tag && list_empty(&conn->tags))
		return MRT_BUSY;
	if (tag ? tag->failed : mrt_opcode_is_response(pkt->opcode))
		return MRT_NAK;
	if (!tag) {
		note_missing_tag(conn, pkt);
		return MRT_REFUSE;
	}
	if (mrt_opcode_is_response(pkt->opcode))
		return mrt_handle_response(tag, pkt, payload);
	tag->has_had_request = true;
	return mrt_handle_request(tag, pkt, payload, backoff);
}

/* Returns whether the packet calls for an ack. */
static bool receive_new(struct mrt_conn *conn, struct mrt_rx_flow *flow,
			const struct mrt_pkt *pkt, struct mrt_payload *payload)
{
	struct mrt_tag *tag = mrt_tag_find(conn, pkt->tag);
	const struct mrt_data_hdr *data = &pkt->data;
	bool gap = flow->span || data->fsn != flow->nxt;
	enum mrt_verdict verdict;
	u8 backoff;

	verdict = dispatch_to_tag(conn, tag, pkt, payload, &backoff);
	switch (verdict) {
	case MRT_ACCEPT:
	case MRT_ACCEPT_LAST:
		record_fsn(flow, data, flow->acked);
		count_resent(conn, data->flags, true);
		conn->counters[MRT_C_RX_BYTES] += pkt->len;
		if (flow->span)
			mrt_count(conn, MRT_C_RX_OUT_OF_ORDER);
		mrt_peer_sending(conn, pkt->rate);
		/* A response that we await can be queued behind the peer's own requests. */
		if (!conn->outstanding)
			mrt_progress(conn);
		return gap || verdict == MRT_ACCEPT_LAST || (data->flags & MRT_F_ACK_REQ);
	case MRT_WITHHOLD:
		apply_una(flow, data);
		count_resent(conn, data->flags, true);
		conn->counters[MRT_C_RX_BYTES] += pkt->len;
		mrt_peer_sending(conn, pkt->rate);
		return false;
	case MRT_FULL:
		nak_packet(conn, pkt, MRT_ACK_HRNR, data->msn);
		return data->flags & MRT_F_ACK_REQ;
	case MRT_REFUSE:
		record_fsn(flow, data, flow->refused);
		flow->backoff = backoff;
		return true;
	case MRT_BUSY:
		conn->hrnr_entropy = pkt->entropy;
		nak_packet(conn, pkt, MRT_ACK_HRNR | conn->cfg.hrnr_backoff, data->msn);
		return false;
	case MRT_NAK:
		/* The sender abandons NAKed FSNs. Unless we skip them, they fill the window. */
		apply_una(flow, data);
		if (tag && tag->nak_status && !mrt_opcode_is_response(pkt->opcode))
			nak_packet(conn, pkt, tag->nak_status, tag->nak_msn);
		else
			nak_packet(conn, pkt, MRT_NAK_OPERATION, data->msn);
		return false;
	default:
		/* The packet is dropped. An ack that it asks for still covers earlier ones. */
		return data->flags & MRT_F_ACK_REQ;
	}
}

/* Acks the packet that started a drain, unless its sender has given it up meanwhile. */
void mrt_accept_withheld(struct mrt_tag *tag)
{
	struct mrt_rx_flow *flow = &tag->conn->rx_flows[tag->gate_flow];
	const struct mrt_data_hdr data = { .fsn = tag->gate_fsn, .una = flow->nxt };
	u16 bit = data.fsn - flow->nxt;

	if (bit >= MRT_SACK_BITS || fsn_seen(flow, bit))
		return;
	record_fsn(flow, &data, flow->acked);
	flow->tag = tag->id;
	send_ack(tag->conn, flow);
}

static void receive_data(struct mrt_conn *conn, const struct mrt_pkt *pkt,
			 struct mrt_payload *payload)
{
	const struct mrt_data_hdr *data = &pkt->data;
	struct mrt_rx_flow *flow;
	bool ack = true;

	if (unlikely(conn->now < conn->former.until) && mrt_former_data(conn, pkt)) {
		mrt_count(conn, MRT_C_RX_BEFORE_RESET);
		nak_packet(conn, pkt, MRT_ACK_HRNR | conn->cfg.hrnr_backoff, data->msn);
		return;
	}
	if (pkt->flow >= conn->cfg.rx_flows) {
		nak_packet(conn, pkt, MRT_NAK_FLOW, data->msn);
		return;
	}
	flow = find_rx_flow(conn, pkt->flow);
	if (!flow)
		return;
	if (conn->ack_due != flow || flow->tag != pkt->tag)
		mrt_receive_done(conn);

	mrt_count(conn, MRT_C_RX_PACKETS);
	note_activity(conn);
	conn->history.heard_at = conn->now;
	conn->history.timestamp = pkt->timestamp;
	flow->timestamp = pkt->timestamp;
	if (flow->entropy != pkt->entropy)
		flow->queue = pkt->queue;
	flow->entropy = pkt->entropy;
	flow->tag = pkt->tag;

	if (mrt_before(data->fsn, flow->nxt) || fsn_seen(flow, (u16)(data->fsn - flow->nxt))) {
		mrt_count(conn, MRT_C_RX_DUPLICATE);
		count_resent(conn, data->flags, false);
	} else if (!in_window(flow, data)) {
		mrt_count(conn, MRT_C_RX_OUT_OF_WINDOW);
	} else {
		ack = receive_new(conn, flow, pkt, payload);
	}

	if (pkt->ce) {
		mrt_count(conn, MRT_C_RX_ECN_MARKED);
		flow->marks++;
	}
	if (ack || flow->marks == MRT_MAX_CNP)
		conn->ack_due = flow;
	if (flow->marks == MRT_MAX_CNP)
		mrt_receive_done(conn);
}

/*
 * An opcode that we do not implement draws a NAK, and fails the connection (section 5.5.2). If
 * the packet's FSN and MSN cannot be parsed, the NAK names those that we expected.
 */
static void receive_unknown(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	struct mrt_tag *tag = mrt_tag_find(conn, 0);
	struct mrt_pkt named = *pkt;

	mrt_count(conn, MRT_C_RX_BAD_OPCODE);
	if (!mrt_has_foreign_meth(pkt)) {
		named.data = (struct mrt_data_hdr){ .msn = tag ? tag->rx_msn : 0 };
		if (pkt->flow < conn->num_rx_flows) {
			named.data.fsn = conn->rx_flows[pkt->flow].nxt;
			named.timestamp = conn->rx_flows[pkt->flow].timestamp;
		}
	}
	nak_packet(conn, &named, MRT_NAK_INVALID, named.data.msn);
	mrt_conn_fail(conn, MRT_INVALID_REQUEST);
}

/* Data for a connection that is not open draws an HRNR, or a NAK if its tag has failed. */
static void receive_closed(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	struct mrt_tag *tag = mrt_tag_find(conn, pkt->tag);

	if (!mrt_opcode_is_data(pkt->opcode))
		return;
	/* Tell former.c of this MSN: more such packets may arrive after we open. */
	if (!conn->former.exists)
		conn->history.request_msns |= mrt_msn_bit(pkt->data.msn);
	if (tag && tag->failed) {
		nak_packet(conn, pkt, MRT_NAK_OPERATION, pkt->data.msn);
		return;
	}
	conn->hrnr_entropy = pkt->entropy;
	nak_packet(conn, pkt, MRT_ACK_HRNR | conn->cfg.hrnr_backoff, pkt->data.msn);
}

/**
 * mrt_forecast() - Say where mrt_receive() would put the payloads of some packets
 * @conn: the connection
 * @pkt: the first
 * @count: how many. They differ only in their flags, and in FSNs and POSNs that
 *	count up; but the last may have its message's closing opcode.
 * @to: takes the answer
 *
 * This changes nothing. It lets a host move the bytes without its lock, and only
 * then hand the packets over, so that no ack or completion can be ahead of them.
 *
 * Return: for how many of the packets the answer holds. The others, such as the
 * first of a message or a duplicate, can only be given to mrt_receive().
 */
u32 mrt_forecast(struct mrt_conn *conn, const struct mrt_pkt *pkt, u32 count,
		 struct mrt_forecast *to)
{
	const struct mrt_rx_flow *flow;
	u32 fresh = 0;
	u16 bit;

	if (!conn->open || pkt->src_qp != conn->peer_qpn || pkt->len != conn->mtu ||
	    pkt->flow >= min_t(u32, conn->num_rx_flows, conn->cfg.rx_flows) ||
	    (conn->now < conn->former.until && mrt_former_data(conn, pkt)))
		return 0;
	flow = &conn->rx_flows[pkt->flow];
	bit = pkt->data.fsn - flow->nxt;
	while (fresh < count && bit + fresh < MRT_SACK_BITS && !fsn_seen(flow, bit + fresh))
		fresh++;

	to->tag = mrt_tag_find(conn, pkt->tag);
	if (!fresh || !to->tag || to->tag->failed)
		return 0;
	if (mrt_opcode_is_response(pkt->opcode))
		return mrt_forecast_response(to->tag, pkt, fresh, to);
	return mrt_forecast_request(to->tag, pkt, fresh, to);
}

/* @pkt has a good mCRC, and names this connection. Of MRT_OP_CONTROL, only echo responses. */
void mrt_receive(struct mrt_conn *conn, const struct mrt_pkt *pkt,
		 struct mrt_payload *payload, u64 now)
{
	mrt_set_time(conn, now);
	if (unlikely(!conn->open))
		receive_closed(conn, pkt);
	else if (unlikely(pkt->src_qp != conn->peer_qpn))
		mrt_count(conn, MRT_C_RX_SRC_QP_MISMATCH);
	else if (mrt_opcode_is_data(pkt->opcode))
		receive_data(conn, pkt, payload);
	else if (pkt->opcode == MRT_OP_ACK)
		mrt_handle_ack(conn, pkt);
	else if (pkt->opcode == MRT_OP_RNR_CANCEL)
		mrt_handle_cancel(conn, pkt);
	else if (pkt->opcode == MRT_OP_CONTROL)
		mrt_handle_echo(conn, pkt);
	else
		receive_unknown(conn, pkt);
}
