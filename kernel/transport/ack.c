// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What a sender does with an acknowledgment (sections 4.2.3, 4.6 and 8.5).
 *
 * An ack is about one flow. A cumulative one covers all FSNs up to cum_fsn, and has two bit
 * vectors for those after it: the packets that were received, and those refused (BRNR). It
 * retires packets, shows holes, and then moves the windows. An HRNR or an error NAK names one
 * packet instead.
 *
 * Every ack echoes the timestamp of the packet that drew it, called "echoed" here. That gives
 * the round trip, and tells which copy of a retransmitted packet has arrived.
 */
#include "internal.h"

/*
 * After so many copies of a packet, only a timeout sends another. The peer may be dropping them
 * for lack of room, and it goes by the T bit to end that: see postpone_packet().
 */
#define MOST_QUICK_COPIES 16

static bool is_cumulative(u8 status)
{
	return status <= MRT_ACK_SELECTIVE || mrt_is_brnr(status);
}

static bool discard_ack(struct mrt_conn *conn, enum mrt_counter why)
{
	mrt_count(conn, why);
	return false;
}

/*
 * Could this be an HRNR from a receiver that has no state for the QP? That may name the FSN
 * before our UNA, in place of the packet that it dropped (section 8.5.3).
 */
static bool may_be_stateless(struct mrt_tx_flow *flow, const struct mrt_ack_hdr *ack)
{
	return mrt_is_hrnr(ack->status) && mrt_backoff_ns(ack->status) &&
	       flow->outstanding && ack->cum_fsn == ack->max_fsn &&
	       (u16)(ack->cum_fsn + 1) == mrt_flow_una(flow);
}

/*
 * Checks an ack's FSNs and age (section 4.2.3). A bad CDMSN is counted but tolerated, because we
 * complete requests by their FSNs and do not rely on it.
 */
static bool ack_is_acceptable(struct mrt_conn *conn, struct mrt_tx_flow *flow,
			      const struct mrt_pkt *pkt, u32 rtt)
{
	const struct mrt_ack_hdr *ack = &pkt->ack;
	struct mrt_tag *tag = mrt_tag_find(conn, pkt->tag);

	if (!mrt_before(ack->cum_fsn, flow->nxt))
		return discard_ack(conn, MRT_C_ACK_BAD_CUM_FSN);
	if (!mrt_before(ack->max_fsn, flow->nxt) || mrt_before(ack->max_fsn, ack->cum_fsn))
		return discard_ack(conn, MRT_C_ACK_BAD_MAX_FSN);
	if (mrt_before(ack->max_fsn, mrt_flow_una(flow)) && !may_be_stateless(flow, ack))
		return false;
	/* The NAK of a response names an MSN from the peer's own sequence. */
	if (is_cumulative(ack->status) && tag && tag->sending &&
	    !mrt_before(ack->cdmsn, tag->next_msn))
		mrt_count(conn, MRT_C_ACK_BAD_CDMSN);
	if (rtt > mrt_flow_max_ack_age(conn, flow)) {
		flow->ack_too_old = true;
		return discard_ack(conn, MRT_C_ACK_TOO_OLD);
	}
	return true;
}

/* @packet is bound to no flow. Finishing its message may fail its tag. */
static void retire_packet(struct mrt_conn *conn, struct mrt_packet *packet)
{
	struct mrt_msg *msg = packet->msg;

	mrt_rnr_acked(packet);
	mrt_reach_acked(packet);
	mrt_packet_put(conn, packet);
	if (--msg->unacked)
		return;
	if (mrt_is_response(msg))
		mrt_response_acked(msg);
	else
		mrt_request_acked(msg);
}

/*
 * Completes the messages that an ack has finished. That can fail the tag and free its packets,
 * so it must wait until the walk of the flow's packets is over.
 */
static void settle_tag(struct mrt_tag *tag)
{
	if (!tag)
		return;
	mrt_requests_complete(tag);
	mrt_deliver(tag);
	mrt_doubt_expire(tag);
}

/* Was a retransmission needed? Not after a timeout, if the ack answers an earlier copy. */
static bool was_lost(const struct mrt_packet *packet, u64 echoed)
{
	if (packet->loss == MRT_LOSS_HRNR)
		return false;
	return packet->loss == MRT_LOSS_SACK || echoed >= packet->sent_at;
}

/*
 * Takes what @ack accounts for off the flow. Returns how many were delivered, and
 * adds the copies that they took to *@resent.
 */
static u32 account_acked_packets(struct mrt_conn *conn, struct mrt_tx_flow *flow,
				 const struct mrt_ack_hdr *ack, u64 echoed, u32 *resent)
{
	u32 unsettled[MRT_MAX_TAGS / 32] = {};
	struct mrt_packet *packet, *next;
	u32 i, acked = 0;

	list_for_each_entry_safe(packet, next, &flow->packets, link) {
		u16 bit = packet->fsn - ack->cum_fsn - 1;
		bool covered = !mrt_before(ack->cum_fsn, packet->fsn);
		bool refused;

		if (mrt_before(ack->max_fsn, packet->fsn) || (!covered && bit >= ack->sack_bits))
			break;
		refused = !covered && mrt_test_bit(ack->rnr, bit);
		if (!covered && !refused && !mrt_test_bit(ack->sack, bit))
			continue;

		mrt_set_bit(unsettled, packet->msg->tag->id);
		if (unlikely(packet->missed_at))
			mrt_reorder_hole_filled(conn, packet, echoed);
		mrt_flow_unbind(conn, flow, packet);
		mrt_progress(conn);
		flow->timeouts = 0;
		if (unlikely(packet->copies) && was_lost(packet, echoed)) {
			conn->window.counts.repaired += packet->copies;
			conn->window.after_silence |= conn->pace.silent;
		}
		if (unlikely(packet->copies) && packet->loss != MRT_LOSS_HRNR)
			*resent += packet->copies;
		conn->pace.unanswered = false;
		conn->pace.silent = false;
		if (refused) {
			mrt_count(conn, MRT_C_RX_BRNR_BITS);
			mrt_rnr_refused(packet, mrt_backoff_ns(ack->status));
		} else {
			retire_packet(conn, packet);
			acked++;
		}
	}

	for (i = 0; i < ARRAY_SIZE(unsettled); i++)
		for (; unsettled[i]; unsettled[i] &= unsettled[i] - 1)
			settle_tag(mrt_tag_find(conn, i * 32 + __ffs(unsettled[i])));
	return acked;
}

/*
 * Marks the packets that @ack shows to be lost, and returns how many (section 4.6). The ack
 * answers a packet that was sent at @echoed.
 */
static u32 find_losses(struct mrt_conn *conn, struct mrt_tx_flow *flow,
		       const struct mrt_ack_hdr *ack, u64 echoed)
{
	bool probing = flow->repair == MRT_FLOW_PROBING;
	bool answered = probing && echoed >= flow->probe_time;
	u32 tolerance = flow->fwnd * conn->cfg.sack_tolerance_permille / 1000;
	bool resends_again = conn->cfg.sack_retransmit &&
			     (conn->window.flags & METAROCE_CC_RESEND_AGAIN);
	u16 limit = ack->max_fsn - tolerance;
	struct mrt_packet *packet;
	bool stalled = false, overtaken;
	u32 lost = 0;

	list_for_each_entry(packet, &flow->packets, link) {
		bool hole = mrt_before(packet->fsn, limit) &&
			    (u16)(packet->fsn - ack->cum_fsn - 1) < ack->sack_bits;

		if (!hole && !answered)
			break;
		if (packet->state == MRT_PACKET_LOST || packet->state == MRT_PACKET_DEFERRED)
			continue;
		overtaken = packet->sent_at + mrt_reorder_allowance(conn) < echoed;
		if (packet->state == MRT_PACKET_RESENT &&
		    !(hole && overtaken && resends_again && packet->copies < MOST_QUICK_COPIES)) {
			stalled |= overtaken;
			continue;
		}
		stalled |= overtaken && !conn->cfg.sack_retransmit;
		if (packet->state == MRT_PACKET_RESENT ||
		    (hole && conn->cfg.sack_retransmit && mrt_reorder_is_loss(conn, flow, packet)))
			mrt_flow_lose(flow, packet, MRT_LOSS_SACK);
		else if (answered && packet->sent_at < flow->probe_time)
			mrt_flow_lose(flow, packet, flow->probe_cause);
		else
			continue;
		lost++;
	}
	if (answered || !probing)
		flow->repair = stalled ? MRT_FLOW_STALLED : MRT_FLOW_OPEN;
	return lost;
}

static void handle_cumulative_ack(struct mrt_conn *conn, struct mrt_tx_flow *flow,
				  const struct mrt_pkt *pkt, u64 echoed)
{
	u32 rtt = conn->now - echoed ?: 1;
	bool limited = mrt_flow_limited(conn, flow);
	const struct mrt_ack_hdr *ack = &pkt->ack;
	u32 acked, lost, resent = 0;

	if (ack->cnp)
		mrt_count(conn, MRT_C_RX_ACKS_CNP);
	if (!mrt_before(ack->cum_fsn, flow->peer_nxt))
		flow->peer_nxt = ack->cum_fsn + 1;

	acked = account_acked_packets(conn, flow, ack, echoed, &resent);
	lost = find_losses(conn, flow, ack, echoed);

	/* Section 6.3.3: the windows move before the round trip does. */
	mrt_window_acked(conn, flow, acked, ack->cnp, limited, rtt);
	if (lost)
		mrt_window_lost(conn, flow, lost);
	mrt_flow_measure(conn, flow, rtt);
	mrt_window_update(conn, pkt->rate);
	/* The packets of a flow that has moved say nothing of its new pair. */
	if (conn->ports.count > 1 && flow->path != MRT_PATH_MOVED)
		mrt_grade_acked(conn, flow->pair, acked, resent, rtt);
}

static struct mrt_packet *find_packet(struct mrt_tx_flow *flow, u16 fsn)
{
	struct mrt_packet *packet;

	list_for_each_entry(packet, &flow->packets, link)
		if (packet->fsn == fsn)
			return packet;
	return NULL;
}

/*
 * An HRNR without a backoff says that the peer's store is full: see reach.c. Any other holds all
 * requests. The peer may have dropped many packets and named only this one, so it is resent as a
 * probe. An HRNR for an earlier copy resends nothing, or the copies would multiply.
 */
static void handle_hrnr(struct mrt_conn *conn, struct mrt_tx_flow *flow,
			struct mrt_packet *packet, u32 backoff, u64 echoed)
{
	bool no_room = !backoff && packet->msg->kind == MRT_WRITE && packet->msg->len;

	conn->pace.silent = false;
	if (!no_room)
		mrt_hrnr_hold(conn, backoff);
	if (mrt_is_response(packet->msg) || echoed < packet->sent_at)
		return;
	flow->timeouts = 0;
	if (no_room) {
		mrt_reach_exceeded(packet);
		return;
	}
	mrt_flow_lose(flow, packet, MRT_LOSS_HRNR);
	flow->repair = MRT_FLOW_PROBING;
	flow->probe_time = conn->now;
	flow->probe_cause = MRT_LOSS_TIMEOUT;
}

/*
 * The peer refuses flow @id, and accepts only @count flows if it says so (section 8.5.6). The
 * packets of the flows that close are sent again on the others.
 */
static void handle_flow_nak(struct mrt_conn *conn, u16 id, u32 count)
{
	struct mrt_packet *packet, *next;
	u32 i, old = conn->num_flows;

	if (!id)
		return;
	conn->num_flows = count && count < id ? count : id;
	for (i = conn->num_flows; i < old; i++) {
		struct mrt_tx_flow *flow = &conn->flows[i];

		list_for_each_entry_safe(packet, next, &flow->packets, link) {
			mrt_flow_unbind(conn, flow, packet);
			mrt_rnr_requeue(packet);
		}
		mrt_window_close_flow(conn, flow);
	}
}

static enum mrt_status nak_to_status(u8 status)
{
	switch (status) {
	case MRT_NAK_INVALID:
		return MRT_INVALID_REQUEST;
	case MRT_NAK_ACCESS:
		return MRT_REMOTE_ACCESS;
	default:
		return MRT_REMOTE_OPERATION;
	}
}

static void handle_error_nak(struct mrt_conn *conn, struct mrt_tx_flow *flow,
			     struct mrt_packet *packet, const struct mrt_ack_hdr *ack)
{
	enum mrt_status status = nak_to_status(ack->status);
	struct mrt_msg *msg = packet->msg, *culprit, *unanswered;
	struct mrt_tag *tag = msg->tag;

	if (mrt_is_response(msg)) {
		mrt_tag_fail(tag, MRT_REMOTE_OPERATION);
		return;
	}

	culprit = mrt_request_find(tag, ack->cdmsn) ?: msg;
	mrt_request_fail(culprit, status);
	/* The peer's tag has failed, and will not finish its earlier responses. */
	unanswered = list_first_entry_or_null(&tag->reads, struct mrt_msg, reading);
	if (unanswered && mrt_before(unanswered->msn, culprit->msn))
		mrt_request_fail(unanswered, MRT_REMOTE_OPERATION);
	/* The NAK blames a later message, so this packet itself was placed. */
	if (mrt_before(msg->msn, culprit->msn)) {
		mrt_progress(conn);
		mrt_flow_unbind(conn, flow, packet);
		retire_packet(conn, packet);
	}
	settle_tag(tag);
}

static void handle_nak(struct mrt_conn *conn, struct mrt_tx_flow *flow, const struct mrt_pkt *pkt,
		       u64 echoed)
{
	struct mrt_packet *packet = find_packet(flow, pkt->ack.cum_fsn);
	u8 status = pkt->ack.status;
	bool hrnr = mrt_is_hrnr(status);

	if (hrnr)
		mrt_count(conn, MRT_C_RX_HRNR);
	else if (status >= MRT_NAK_FLOW && status <= MRT_NAK_OPERATION)
		mrt_count(conn, MRT_C_RX_NAK_FLOW + status - MRT_NAK_FLOW);
	else
		mrt_count(conn, MRT_C_RX_NAK_RESERVED);

	if (!packet && may_be_stateless(flow, &pkt->ack)) {
		packet = list_first_entry(&flow->packets, struct mrt_packet, link);
		/* Ignore a late HRNR, about a packet that has got through since. */
		if (echoed < packet->sent_at)
			return;
	}
	if (!packet)
		return;
	if (hrnr)
		handle_hrnr(conn, flow, packet, mrt_backoff_ns(status), echoed);
	else if (status == MRT_NAK_FLOW)
		handle_flow_nak(conn, flow->id, pkt->rate);
	else
		handle_error_nak(conn, flow, packet, &pkt->ack);
}

void mrt_handle_ack(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	u32 rtt = mrt_timestamp(conn) - pkt->timestamp;
	u64 echoed = conn->now - rtt;
	struct mrt_tx_flow *flow;

	mrt_count(conn, MRT_C_RX_ACKS);
	if (pkt->flow >= conn->num_flows) {
		if (pkt->flow >= conn->cfg.tx_flows)
			mrt_count(conn, MRT_C_ACK_BAD_CUM_FSN);
		return;
	}
	flow = &conn->flows[pkt->flow];
	if (unlikely(conn->former.exists) && mrt_former_ack(conn, flow, pkt, rtt)) {
		mrt_count(conn, MRT_C_RX_BEFORE_RESET);
		return;
	}
	if (!ack_is_acceptable(conn, flow, pkt, rtt))
		return;

	if (unlikely(conn->newcomer.active))
		mrt_newcomer_answered(conn, echoed);
	if (is_cumulative(pkt->ack.status))
		handle_cumulative_ack(conn, flow, pkt, echoed);
	else
		handle_nak(conn, flow, pkt, echoed);
	mrt_flow_schedule(conn, flow);

	flow->failures = 0;
	conn->ports.suspect &= ~BIT_ULL(flow->pair);
	if (unlikely(pkt->ack.ports && pkt->ack.ports != conn->ports.remote))
		mrt_ports_learn(conn, pkt->ack.ports);
}
