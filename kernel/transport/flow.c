// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A transmit flow: its packet tracker, and what it may send (sections 4.4 to 4.8). Its round trip
 * and its timer are in timeout.c.
 *
 * The tracker lists only the packets that are still unacked. So the first of them is the UNA,
 * and their number is the data in flight. Each packet has a state, in place of the
 * specification's pointers snd.cur and snd.inflate.
 *
 * A flow takes new data only while it is both OPEN and SETTLED, and it returns to both whenever
 * all its packets are acked. Its state of repair:
 *
 *	      an ack shows that a retransmission is lost
 *	OPEN -------------------------------------------> STALLED
 *	 ^ |  <------------ an ack shows none ----------     |
 *	 | |                                                 |
 *	 | +--- timeout, HRNR or failover ---> PROBING <-----+
 *	 +----- an ack echoes the probe's time ---+
 *
 * PROBING: a timeout resends only a few packets. When an ack echoes the time of that probe, all
 * that was sent earlier and is still unacked must be lost. Acks that were merely late echo
 * earlier times, so after a stall of a host only the probe is resent.
 *
 * STALLED: only a timeout may resend a packet a second time, and each new packet would put that
 * timeout off. The other flows carry on. METAROCE_CC_RESEND_AGAIN lets the ack resend it, and so
 * avoids this state for the first MOST_QUICK_COPIES.
 *
 * The state of its path. New packets on a new path could overtake the old ones, which would then
 * look lost, so both other states wait for the flow to drain:
 *
 *	LEAVING <--- ECN mark on a small window --- SETTLED --- other ports ---> MOVED
 *
 * LEAVING: a large window drifts off a congested path, because its other flows grow. A small one
 * has too few flows for that, so the flow takes new entropy once it has drained.
 *
 * Borrowing: heavy loss can close a flow's window while it has packets to resend. Such flows
 * resend within the connection's QWND, ahead of new data. If each could always send one packet,
 * the many flows of an incast would keep the switch's buffer overflowing.
 */
#include "internal.h"

struct mrt_packet *mrt_packet_get(struct mrt_conn *conn)
{
	struct mrt_packet *packet;

	packet = list_first_entry_or_null(&conn->spare_packets, struct mrt_packet, link);
	if (!packet)
		return mrt_alloc(conn, sizeof(*packet));
	list_del(&packet->link);
	return packet;
}

void mrt_packet_put(struct mrt_conn *conn, struct mrt_packet *packet)
{
	list_add(&packet->link, &conn->spare_packets);
}

void mrt_packets_free(struct mrt_conn *conn, struct list_head *list)
{
	struct mrt_packet *packet, *next;

	list_for_each_entry_safe(packet, next, list, link)
		conn->ops->free(conn, packet);
	INIT_LIST_HEAD(list);
}

void mrt_flow_new_entropy(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	flow->entropy = mrt_next_entropy(conn->dev);
}

void mrt_flow_change_path(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	mrt_flow_new_entropy(conn, flow);
	if (flow->path == MRT_PATH_LEAVING)
		flow->path = MRT_PATH_SETTLED;
	mrt_count(conn, MRT_C_ENTROPY_CHANGES);
	mrt_notify(conn, MRT_EVENT_ENTROPY, flow, flow->pair);
}

void mrt_flow_init(struct mrt_conn *conn, struct mrt_tx_flow *flow, u16 id)
{
	INIT_LIST_HEAD(&flow->packets);
	INIT_LIST_HEAD(&flow->lost);
	INIT_LIST_HEAD(&flow->ready);
	INIT_LIST_HEAD(&flow->resend);
	INIT_LIST_HEAD(&flow->borrow);
	flow->id = id;
	mrt_flow_new_entropy(conn, flow);
}

/*
 * How many new FSNs fit into the peer's window of MRT_SACK_BITS. A refused FSN holds that window
 * still until a later packet tells the peer our UNA. The last FSN is saved for that packet, and
 * is used only when nothing else is outstanding.
 */
u32 mrt_flow_span_room(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	u16 span = flow->nxt - flow->peer_nxt;

	if (unlikely(flow->parked))
		return 0;
	if ((flow->repair != MRT_FLOW_OPEN || flow->path != MRT_PATH_SETTLED || flow->num_lost) &&
	    !conn->hrnr_until)
		return 0;
	if (span < MRT_SACK_BITS - 1)
		return MRT_SACK_BITS - 1 - span;
	return !flow->outstanding;
}

/* Requests that an HRNR holds have left the network, and must not keep out responses. */
static u32 flow_in_flight(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	return conn->hrnr_until ? flow->responses : flow->outstanding;
}

/* Does the flow's window keep it from sending a burst? */
bool mrt_flow_limited(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	u32 burst = min_t(u32, conn->window.min_burst, flow->fwnd) ?: 1;

	return flow_in_flight(conn, flow) + burst > flow->fwnd;
}

/* How many new packets the flow may send now: the specification's AWND. */
u32 mrt_flow_room(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	if (mrt_flow_limited(conn, flow))
		return 0;
	return min(flow->fwnd - flow_in_flight(conn, flow), mrt_flow_span_room(conn, flow));
}

/* How many lost packets the flow may resend now: as many as have left its window. */
u32 mrt_flow_resend_room(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	int room = max_t(int, flow->fwnd, 1) - flow->travelling;

	if (mrt_flow_borrows(conn, flow))
		room = conn->window.qwnd - conn->travelling;
	return mrt_flow_is_probing(flow) ? flow->num_lost : clamp_t(int, room, 0, flow->num_lost);
}

static void list_if(bool wanted, struct list_head *item, struct list_head *list)
{
	if (!wanted)
		list_del_init(item);
	else if (list_empty(item))
		list_add_tail(item, list);
}

/* Call after any change to the flow's window or packets. */
void mrt_flow_schedule(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	bool borrowing;

	if (!flow->outstanding) {
		if (flow->path == MRT_PATH_LEAVING)
			mrt_flow_change_path(conn, flow);
		flow->repair = MRT_FLOW_OPEN;
		flow->path = MRT_PATH_SETTLED;
	}
	conn->travelling -= flow->travelling;
	flow->travelling = mrt_flow_is_probing(flow) ? 0 : mrt_flow_in_network(flow);
	conn->travelling += flow->travelling;

	borrowing = mrt_flow_borrows(conn, flow);
	list_if(mrt_flow_room(conn, flow), &flow->ready, &conn->ready_flows);
	list_if(borrowing && !flow->parked, &flow->borrow, &conn->borrowing_flows);
	list_if(!borrowing && !flow->parked && mrt_flow_resend_room(conn, flow), &flow->resend,
		&conn->resend_flows);
}

/* Asks the host whether @flow may send a burst now. If not, the flow waits for mrt_unpark(). */
bool mrt_flow_take_turn(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	if (!conn->ops->may_send || likely(conn->ops->may_send(conn, flow)))
		return true;
	WARN_ON_ONCE(flow->parked);
	flow->parked = true;
	conn->parked_flows++;
	mrt_flow_schedule(conn, flow);
	return false;
}

/* Lets the flows that may_send() has refused ask again. */
void mrt_unpark(struct mrt_conn *conn)
{
	struct mrt_tx_flow *flow;

	for (flow = conn->flows; conn->parked_flows; flow++) {
		if (!flow->parked)
			continue;
		flow->parked = false;
		conn->parked_flows--;
		mrt_flow_schedule(conn, flow);
	}
}

void mrt_flow_bind(struct mrt_conn *conn, struct mrt_tx_flow *flow, struct mrt_packet *packet)
{
	if (!conn->outstanding++)
		mrt_progress(conn);
	flow->outstanding++;
	flow->responses += mrt_is_response(packet->msg);
	flow->tail_sent = false;
	packet->copies = 0;
	packet->missed_at = 0;
	packet->flow = flow->id;
	packet->fsn = flow->nxt++;
	packet->state = MRT_PACKET_SENT;
	list_add_tail(&packet->link, &flow->packets);
}

/* Keeps the flow's list and counts in step. The caller lists a packet that it defers. */
void mrt_flow_set_state(struct mrt_tx_flow *flow, struct mrt_packet *packet,
			enum mrt_packet_state state)
{
	if (packet->state == MRT_PACKET_LOST) {
		list_del(&packet->lost);
		flow->num_lost--;
	} else if (unlikely(packet->state == MRT_PACKET_DEFERRED)) {
		list_del(&packet->lost);
		flow->num_deferred--;
	}
	flow->num_deferred += state == MRT_PACKET_DEFERRED;
	if (state == MRT_PACKET_LOST) {
		list_add_tail(&packet->lost, &flow->lost);
		flow->num_lost++;
	}
	packet->state = state;
}

void mrt_flow_unbind(struct mrt_conn *conn, struct mrt_tx_flow *flow, struct mrt_packet *packet)
{
	mrt_flow_set_state(flow, packet, MRT_PACKET_SENT);
	list_del(&packet->link);
	flow->outstanding--;
	flow->responses -= mrt_is_response(packet->msg);
	conn->outstanding--;
}

void mrt_flow_lose(struct mrt_tx_flow *flow, struct mrt_packet *packet, enum mrt_loss loss)
{
	mrt_flow_set_state(flow, packet, MRT_PACKET_LOST);
	packet->loss = loss;
}

static bool is_doomed(const struct mrt_packet *packet, const struct mrt_tag *tag)
{
	const struct mrt_msg *msg = packet->msg;

	if (msg->tag != tag)
		return false;
	return tag->failed || (!mrt_is_response(msg) && !mrt_before(msg->msn, tag->halt_msn));
}

/*
 * Abandons all packets of a failed tag, or those of a halted one's requests that
 * will be flushed. Our UNA will tell the peer to skip their FSNs.
 */
void mrt_flows_abandon(struct mrt_tag *tag)
{
	struct mrt_conn *conn = tag->conn;
	struct mrt_packet *packet, *next;
	u32 i;

	for (i = 0; i < conn->num_flows; i++) {
		struct mrt_tx_flow *flow = &conn->flows[i];

		list_for_each_entry_safe(packet, next, &flow->packets, link) {
			if (!is_doomed(packet, tag))
				continue;
			mrt_flow_unbind(conn, flow, packet);
			list_del(&packet->order);
			conn->ops->free(conn, packet);
		}
		mrt_flow_schedule(conn, flow);
	}
	list_for_each_entry_safe(packet, next, &tag->refused, link) {
		if (!is_doomed(packet, tag))
			continue;
		list_del(&packet->link);
		list_del(&packet->order);
		conn->ops->free(conn, packet);
	}
	if (tag->failed)
		mrt_packets_free(conn, &tag->moved);
}
