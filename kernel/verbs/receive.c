// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From received bytes to the connection that they are for (section 5.2).
 *
 * A batch is nearly always for one connection, which is then locked once and
 * answers with one ack. The mCRCs are checked before that, so that several CPUs
 * can share the work of one connection.
 */
#include "conn.h"

#define CHUNK BITS_PER_LONG

struct batch {
	struct mrv_device *dev;
	struct mrv_arrival *arrival;
	struct mrv_conn *conn;	/* locked */
	struct mrv_route *route; /* the connection's own way back, if it has this one */
};

static void leave(struct batch *batch)
{
	struct mrv_conn *conn = batch->conn;

	if (!conn)
		return;
	mrt_receive_done(&conn->transport);
	conn->back = NULL;
	__acquire(&conn->engine.lock);
	mrv_engine_unlock(&conn->engine);
	batch->conn = NULL;
}

static struct mrv_route *find_route(struct mrv_conn *conn, const struct mrv_route *back)
{
	struct mrv_route *route;

	for (route = conn->routes; route < conn->routes + conn->transport.num_pairs; route++)
		if (route->ifindex == back->ifindex && ipv6_addr_equal(&route->dst, &back->dst) &&
		    ipv6_addr_equal(&route->src, &back->src))
			return route;
	return NULL;
}

static struct mrv_conn *enter(struct batch *batch, u32 qpn)
{
	struct mrv_route *back = &batch->arrival->back;
	struct mrv_conn *conn = batch->conn;

	if (conn && conn->engine.qpn == qpn)
		return conn;
	leave(batch);
	conn = mrv_conn_find(batch->dev, qpn);
	if (!conn)
		return NULL;

	mrv_engine_lock(&conn->engine);
	/* sparse cannot follow a lock that is held while a pointer is set. */
	__release(&conn->engine.lock);
	batch->route = find_route(conn, back);
	conn->back = batch->route ?: back;
	batch->conn = conn;
	return conn;
}

/* The sender's address may be forged, so that our answers flood a third party. */
static bool may_answer_stranger(struct batch *batch)
{
	return __ratelimit(&batch->dev->strangers);
}

static noinline_for_stack void answer_echo(struct batch *batch, struct mrv_conn *conn,
					   const struct mrt_pkt *pkt, struct mrt_payload *payload)
{
	bool probe = conn && batch->route && pkt->src_qp == conn->transport.peer_qpn;
	struct mrv_device *dev = batch->dev;
	struct mrt_pkt reply;

	if (pkt->len > MRT_MAX_MTU) {
		mrv_count(dev, MRT_C_RX_BAD_LENGTH);
		return;
	}
	mrv_count(dev, MRT_C_RX_ECHO);
	mrt_reply_echo(&dev->config, conn ? &conn->transport : NULL, pkt, &reply);
	reply.echo.ports = mrt_active_ports(&dev->transport);
	/* By the same plane even if it is drained, or the answer would vouch for another. */
	if (probe || may_answer_stranger(batch))
		mrv_send_alone(&dev->planes[batch->arrival->plane], &batch->arrival->back, &reply,
			       payload);
}

static void receive_control(struct batch *batch, struct mrv_conn *conn, const struct mrt_pkt *pkt,
			    struct mrt_payload *payload)
{
	if (pkt->echo.type == MRT_ECHO_REQUEST)
		answer_echo(batch, conn, pkt, payload);
	else if (pkt->echo.type != MRT_ECHO_RESPONSE)
		mrv_count(batch->dev, MRT_C_RX_BAD_OPCODE);
	else if (conn)
		mrt_receive(&conn->transport, pkt, payload, conn->engine.now);
	else if (pkt->dest_qp == MRV_PING_QPN)
		mrv_ping_answered(batch->dev, pkt);
	else
		mrv_count(batch->dev, MRT_C_RX_UNKNOWN_QP);
}

static noinline_for_stack void answer_unknown(struct batch *batch, const struct mrt_pkt *pkt)
{
	struct mrv_arrival *arrival = batch->arrival;
	struct mrv_device *dev = batch->dev;
	struct mrt_pkt reply;

	mrv_count(dev, MRT_C_RX_UNKNOWN_QP);
	if (!mrt_reply_not_ready(&dev->config, pkt, &reply) || !may_answer_stranger(batch))
		return;
	mrv_count(dev, MRT_C_TX_HRNR);
	reply.ack.ports = mrt_active_ports(&dev->transport);
	mrv_send_alone(mrv_plane_or_other(dev, arrival->plane, pkt->entropy), &arrival->back,
		       &reply, NULL);
}

/* A connection manager whose last message was lost waits for this event. */
static void establish(struct mrv_conn *conn)
{
	struct mrv_qp *qp;

	WRITE_ONCE(conn->established, true);
	list_for_each_entry(qp, &conn->engine.qps, link)
		if (qp->state == IB_QPS_RTR)
			mrv_qp_event(qp, IB_EVENT_COMM_EST);
}

/* Only an answer shows that a plane works both ways. */
static void end_silence(struct batch *batch, const struct mrt_pkt *pkt)
{
	bool echo = pkt->opcode == MRT_OP_CONTROL && pkt->echo.type == MRT_ECHO_RESPONSE;

	if ((echo || pkt->opcode == MRT_OP_ACK) &&
	    test_and_clear_bit(batch->arrival->plane, &batch->dev->silent_planes))
		mrv_planes_changed(batch->dev);
}

static void deliver(struct batch *batch, const struct mrt_pkt *pkt, struct mrt_payload *payload)
{
	struct mrv_conn *conn = enter(batch, pkt->dest_qp);

	if (unlikely(READ_ONCE(batch->dev->silent_planes)))
		end_silence(batch, pkt);
	if (unlikely(pkt->opcode == MRT_OP_CONTROL)) {
		receive_control(batch, conn, pkt, payload);
		return;
	}
	if (unlikely(!conn)) {
		answer_unknown(batch, pkt);
		return;
	}

	if (unlikely(!conn->transport.open)) {
		if (!may_answer_stranger(batch))
			return;
		conn->last_plane = batch->arrival->plane;
	} else if (pkt->opcode != MRT_OP_ACK && pkt->src_qp == conn->transport.peer_qpn) {
		conn->last_plane = batch->arrival->plane;
		conn->last_route = batch->route ?: conn->last_route;
		conn->engine.received += pkt->opcode != MRT_OP_READ_RESPONSE &&
					 pkt->opcode != MRT_OP_ATOMIC_RESPONSE;
		if (unlikely(!conn->established))
			establish(conn);
	}
	mrt_receive(&conn->transport, pkt, payload, conn->engine.now);
}

/* @len is without the mCRC. */
static void receive_one(struct batch *batch, struct mrt_payload packet, u32 len)
{
	static const u8 reasons[] = {
		[MRT_PARSE_SHORT] = MRT_C_RX_TOO_SHORT,
		[MRT_PARSE_FOREIGN] = MRT_C_RX_BAD_OPCODE,
		[MRT_PARSE_VERSION] = MRT_C_RX_BAD_VERSION,
	};
	struct mrt_payload start = packet;
	u8 head[MRT_MAX_HEADER];
	struct mrt_pkt pkt;
	int offset;

	/* A sender on this host may still be able to write to the packet. */
	mrt_payload_copy(&start, head, min_t(u32, len, sizeof(head)));
	offset = mrt_parse(&pkt, head, len);
	if (unlikely(offset < 0)) {
		mrv_count(batch->dev, reasons[-offset]);
		return;
	}
	pkt.entropy = batch->arrival->entropy;
	pkt.ce = batch->arrival->ce;
	packet.offset += offset;
	deliver(batch, &pkt, &packet);
}

static bool is_intact(struct mrv_device *dev, struct mrt_payload *at, u32 len)
{
	__le32 computed, sent;

	if (unlikely(len < MRT_BASE_LEN + MRT_CRC_LEN)) {
		at->offset += len;
		mrv_count(dev, MRT_C_RX_TOO_SHORT);
		return false;
	}
	computed = mrv_crc(NULL, 0, at, len - MRT_CRC_LEN);
	mrt_payload_copy(at, &sent, sizeof(sent));
	if (unlikely(computed != sent))
		mrv_count(dev, MRT_C_RX_BAD_CRC);
	return computed == sent;
}

static void receive_chunk(struct batch *batch, struct mrt_payload *packets, u32 len, u32 size)
{
	struct mrt_payload at = *packets;
	unsigned long intact = 0;
	u32 i, done;

	for (i = 0, done = 0; done < len; i++, done += size)
		intact |= (unsigned long)is_intact(batch->dev, packets, min(size, len - done)) << i;

	for (done = 0; intact; intact >>= 1, done += size) {
		if (intact & 1) {
			mrt_payload_settle(&at);
			receive_one(batch, at, min(size, len - done) - MRT_CRC_LEN);
		}
		at.offset += size;
	}
	leave(batch);
}

void mrv_receive(struct mrv_device *dev, struct mrv_arrival *arrival, struct mrt_payload packets,
		 u32 len, u32 size)
{
	struct batch batch = { dev, arrival };
	u32 n;

	if (unlikely(!len))
		mrv_count(dev, MRT_C_RX_TOO_SHORT);
	mrv_cpu_enter();
	for (; len; len -= n) {
		n = min(len, size * CHUNK);
		receive_chunk(&batch, &packets, n, size);
	}
	mrv_flush(dev);
	mrv_cpu_leave();
	mrv_route_forget(&arrival->back);
}
EXPORT_SYMBOL_GPL(mrv_receive);
