// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A sender whose receiver is not ready (section 4.10).
 *
 * A BRNR says that the peer has no buffer for a message. The refused packet gives up its FSN,
 * and all requests of its tag halt. When the backoff ends, one packet goes as a probe, and an
 * ack of it opens the tag again. The peer can end the backoff early with an RNR-Cancel:
 *
 *	OPEN --BRNR--> HELD --backoff ends--> PROBE --a packet leaves--> PROBING --ack--> OPEN
 *	                |                       |                          ^
 *	                +------RNR-Cancel-------+--> CANCELLED --a message beyond
 *	                                                         the posted receives
 *
 * A BRNR leads to HELD from any state. An HRNR says that the peer has no QP, or no room for a
 * response. It halts the requests of every tag, whose packets keep their FSNs. Responses flow
 * through both.
 */
#include "internal.h"

static bool packet_precedes(const struct mrt_packet *a, const struct mrt_packet *b)
{
	if (a->msg == b->msg)
		return a->posn < b->posn;
	return mrt_before(a->msg->msn, b->msg->msn);
}

/* Queues a packet that has lost its FSN to be sent under a new one. */
void mrt_rnr_requeue(struct mrt_packet *packet)
{
	struct mrt_tag *tag = packet->msg->tag;
	struct list_head *after = tag->moved.prev;

	if (!mrt_is_response(packet->msg)) {
		/* If it was the probe, nothing would open the tag again. */
		if (tag->rnr_state == MRT_RNR_PROBING && packet->msg->msn == tag->probe_msn)
			tag->rnr_state = MRT_RNR_PROBE;
		mrt_reach_release_all(tag);
		after = tag->refused.prev;
		while (after != &tag->refused &&
		       packet_precedes(packet, list_entry(after, struct mrt_packet, link)))
			after = after->prev;
	}
	list_add(&packet->link, after);
	mrt_tag_wake(tag);
}

/*
 * Does this refusal use up one of rnr_retry? Only a missing receive should. But the peer also
 * refuses for lack of room: a packet that is behind others, or a repeated Read or atomic. So
 * only the tag's oldest unacked packet counts, and only once for each round of probing.
 */
static bool counts_against_retries(const struct mrt_packet *packet)
{
	const struct mrt_msg *msg = packet->msg;

	if (msg->awaited && packet->copies)
		return false;
	return packet->first_in_line && packet->rnr_round == msg->tag->rnr_round;
}

void mrt_rnr_refused(struct mrt_packet *packet, u32 backoff)
{
	struct mrt_msg *msg = packet->msg;
	struct mrt_tag *tag = msg->tag;

	mrt_rnr_requeue(packet);
	if (mrt_is_response(msg))
		return;

	if (counts_against_retries(packet)) {
		tag->rnr_round++;
		if (tag->rnr_retry != MRT_RNR_FOREVER && tag->rnr_count++ >= tag->rnr_retry)
			mrt_request_fail(msg, MRT_RNR_EXCEEDED);
	}
	tag->rnr_state = MRT_RNR_HELD;
	tag->rnr_until = tag->conn->now + backoff;
	mrt_arm(tag->conn, tag->rnr_until);
}

void mrt_rnr_acked(struct mrt_packet *packet)
{
	struct mrt_msg *msg = packet->msg;
	struct mrt_tag *tag = msg->tag;
	struct mrt_packet *refused;

	if (mrt_is_response(msg))
		return;
	if (packet->first_in_line)
		tag->rnr_count = 0;
	if (likely(tag->rnr_state == MRT_RNR_OPEN))
		return;

	/* An ack opens the tag if it is of the probe's message, or of the first refused one. */
	refused = list_first_entry_or_null(&tag->refused, struct mrt_packet, link);
	if ((tag->rnr_state == MRT_RNR_PROBING && msg->msn == tag->probe_msn) ||
	    (refused && refused->msg == msg)) {
		tag->rnr_state = MRT_RNR_OPEN;
		mrt_tag_wake(tag);
	}
}

static bool is_probe(const struct mrt_tag *tag, const struct mrt_msg *msg)
{
	if (tag->rnr_state == MRT_RNR_CANCELLED)
		return mrt_consumes_recv(msg) && mrt_before(tag->posted_csn, msg->csn);
	return tag->rnr_state == MRT_RNR_PROBE;
}

/* May the tag send a packet of a request under a new FSN? */
bool mrt_rnr_admits(const struct mrt_tag *tag)
{
	return !tag->conn->hrnr_until && tag->rnr_state != MRT_RNR_HELD &&
	       tag->rnr_state != MRT_RNR_PROBING;
}

void mrt_rnr_sent(struct mrt_tag *tag, struct mrt_packet *packet)
{
	bool oldest = list_is_first(&packet->order, &tag->reach.unacked);

	packet->rnr_round = tag->rnr_round;
	packet->first_in_line = oldest && list_is_first(&packet->msg->link, &tag->requests);
	if (likely(!is_probe(tag, packet->msg)))
		return;
	/* A probe is first in line even while earlier Reads await their responses. */
	packet->first_in_line = oldest;
	if (tag->rnr_state == MRT_RNR_PROBE)
		mrt_count(tag->conn, MRT_C_TX_BRNR_PROBES);
	tag->rnr_state = MRT_RNR_PROBING;
	tag->probe_msn = packet->msg->msn;
}

void mrt_rnr_expire(struct mrt_tag *tag)
{
	if (tag->rnr_state != MRT_RNR_HELD || !mrt_due(tag->conn, tag->rnr_until))
		return;
	tag->rnr_state = MRT_RNR_PROBE;
	mrt_tag_wake(tag);
}

/* Holds the requests of all tags for @backoff ns. */
void mrt_hrnr_hold(struct mrt_conn *conn, u32 backoff)
{
	bool held = conn->hrnr_until;
	u32 i;

	if (!conn->met_hrnr)
		conn->first_hrnr_at = mrt_running_time(conn);
	conn->met_hrnr = true;
	conn->hrnr_until = conn->now + backoff + 1;
	mrt_arm(conn, conn->hrnr_until);
	for (i = 0; !held && i < conn->num_flows; i++)
		mrt_flow_schedule(conn, &conn->flows[i]);
}

void mrt_hrnr_release(struct mrt_conn *conn)
{
	u32 i;

	conn->hrnr_until = 0;
	conn->hrnr_ended_at = mrt_running_time(conn);
	for (i = 0; i < conn->num_flows; i++)
		mrt_flow_resume(conn, &conn->flows[i]);
	mrt_wake_all(conn);
}

/* An RNR-Cancel ends the backoff of an HRNR, and of its tag's BRNR (section 4.10.1). */
void mrt_handle_cancel(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	struct mrt_tag *tag = mrt_tag_find(conn, pkt->tag);
	bool held = tag && (tag->rnr_state == MRT_RNR_HELD || tag->rnr_state == MRT_RNR_PROBE);

	mrt_count(conn, MRT_C_RX_RNR_CANCEL);
	if (!held && !conn->hrnr_until)
		return;
	if (conn->hrnr_until)
		mrt_hrnr_release(conn);
	if (held) {
		tag->rnr_state = MRT_RNR_CANCELLED;
		tag->posted_csn = pkt->cancel.posted_csn;
		mrt_tag_wake(tag);
	}
	mrt_window_update(conn, pkt->rate);
}
