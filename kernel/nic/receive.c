// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From received packets to the connection that they are for (section 5.2).
 *
 * A batch is nearly always for one connection, which is then locked once and
 * answers with one ack. The packets are checked and parsed before that (inbox.c),
 * and most payloads are placed while the lock is dropped for a pause (claim.c).
 * So several CPUs can share the work of one connection.
 */
#include "conn.h"
#include "scratch.h"

/* The rate limit on answers to strangers: packets that belong to no open connection. */
#define STRANGER_NS	(500 * NSEC_PER_USEC)
#define STRANGER_BURST	200

struct batch {
	struct mrn_device *dev;
	const struct mrn_arrival *arrival;
	const struct mrn_framing *framing;
	struct mrn_inbox *inbox;
	struct mrn_conn *conn;	/* locked */
	const struct mrn_route *route; /* the connection's own way back, if it has this one */
};

static void leave_conn(struct batch *batch)
{
	struct mrn_conn *conn = batch->conn;

	if (!conn)
		return;
	mrt_receive_done(&conn->transport);
	conn->back = NULL;
	__acquire(&conn->engine.lock);
	if (unlikely(mrn_conn_needs_help(conn))) {
		mrn_host_schedule(&conn->engine);
		mrn_engine_unlock_idle(&conn->engine);
	} else {
		mrn_engine_unlock(&conn->engine);
	}
	batch->conn = NULL;
}

/*
 * Makes the connection's acks go back the way that this batch came. A pause clears conn->back,
 * so this is called again after each.
 */
static void take_over_answers(struct batch *batch)
{
	struct mrn_conn *conn = batch->conn;

	if (conn->back)
		return;
	/* Another CPU's paused batch may have an ack due. Send that by its own plane first. */
	if (conn->receiver != batch)
		mrt_receive_done(&conn->transport);
	conn->receiver = batch;
	batch->route = mrn_conn_route_back(conn, &batch->arrival->back);
	conn->back = batch->route ?: &batch->arrival->back;
}

static struct mrn_conn *enter_conn(struct batch *batch, u32 qpn)
{
	struct mrn_conn *conn = batch->conn;

	if (!conn || conn->engine.qpn != qpn) {
		leave_conn(batch);
		conn = mrn_conn_find(batch->dev, qpn);
		if (!conn)
			return NULL;
		mrn_engine_lock(&conn->engine);
		/* sparse cannot follow a lock that is held while a pointer is set. */
		__release(&conn->engine.lock);
		batch->conn = conn;
	}
	take_over_answers(batch);
	return conn;
}

/*
 * The sender's address may be forged, so that our answers flood a third party. Each
 * answer uses up some time, and they may run only so far ahead of the clock.
 */
static bool may_answer_stranger(struct batch *batch)
{
	atomic64_t *until = &batch->dev->strangers_until;
	u64 used, now = mrn_host_now();

	do {
		used = atomic64_read(until);
		if (used >= now + STRANGER_BURST * STRANGER_NS)
			return false;
	} while (atomic64_cmpxchg(until, used, max(used, now) + STRANGER_NS) != used);
	return true;
}

/* Which address of an echo is unknown to @conn? It has come by none of its routes. */
static enum mrt_echo_error address_error(const struct mrn_conn *conn, const struct mrn_route *back)
{
	u32 i;

	for (i = 0; i < conn->transport.num_pairs; i++)
		if (ipv6_addr_equal(&conn->routes[i].dst, &back->dst))
			return MRT_ECHO_NO_DESTINATION;
	return MRT_ECHO_NO_SOURCE;
}

static noinline_for_stack void answer_echo(struct batch *batch, struct mrn_conn *conn,
					   const struct mrt_pkt *pkt, struct mrt_payload *payload)
{
	/* Without IP, nothing says whether it has come from the connection's peer. */
	bool probe = conn && (batch->route || batch->framing->ethertype) &&
		     pkt->src_qp == conn->transport.peer_qpn;
	struct mrn_device *dev = batch->dev;
	struct mrt_pkt reply;

	if (pkt->len > MRT_MAX_MTU) {
		mrn_count(dev, MRT_C_RX_BAD_LENGTH);
		return;
	}
	mrn_count(dev, MRT_C_RX_ECHO);
	mrt_reply_echo(&dev->config, conn ? &conn->transport : NULL, pkt, &reply);
	if (conn && conn->transport.open && !reply.echo.error && !batch->route &&
	    !batch->framing->ethertype)
		reply.echo.error = address_error(conn, &batch->arrival->back);
	reply.echo.ports = mrt_active_ports(&dev->transport);
	/* Answer by the plane that it came on, even a drained one: the echo tests that plane. */
	if (probe || may_answer_stranger(batch))
		mrn_send_alone(dev, batch->arrival->plane, &batch->arrival->back, &reply, payload);
}

static void receive_control(struct batch *batch, struct mrn_conn *conn, const struct mrt_pkt *pkt,
			    struct mrt_payload *payload)
{
	if (pkt->echo.type == MRT_ECHO_REQUEST)
		answer_echo(batch, conn, pkt, payload);
	else if (pkt->echo.type != MRT_ECHO_RESPONSE)
		mrn_count(batch->dev, MRT_C_RX_BAD_OPCODE);
	else if (conn)
		mrt_receive(&conn->transport, pkt, payload, conn->engine.now);
	else if (pkt->dest_qp == MRN_PING_QPN)
		mrn_host_echo_answered(batch->dev, pkt);
	else
		mrn_count(batch->dev, MRT_C_RX_UNKNOWN_QP);
}

static noinline_for_stack void answer_unknown(struct batch *batch, const struct mrt_pkt *pkt)
{
	const struct mrn_arrival *arrival = batch->arrival;
	struct mrn_device *dev = batch->dev;
	struct mrt_pkt reply;

	mrn_count(dev, MRT_C_RX_UNKNOWN_QP);
	if (!mrt_reply_not_ready(&dev->config, pkt, &reply) || !may_answer_stranger(batch))
		return;
	mrn_count(dev, MRT_C_TX_HRNR);
	reply.ack.ports = mrt_active_ports(&dev->transport);
	mrn_send_alone(dev, mrn_plane_or_other(dev, arrival->plane, pkt->entropy), &arrival->back,
		       &reply, NULL);
}

/* The first request has arrived. rdma_cm needs the event if its last message was lost. */
static void establish_conn(struct mrn_conn *conn)
{
	struct mrn_qp *qp;

	WRITE_ONCE(conn->established, true);
	list_for_each_entry(qp, &conn->engine.qps, link)
		if (qp->state == MRN_QPS_RTR)
			mrn_qp_event(qp, MRN_EVENT_COMM_EST);
}

/* An ack or an echo response shows that its plane works both ways, and ends its silence. */
static void end_silence(struct batch *batch, const struct mrt_pkt *pkt)
{
	bool echo = pkt->opcode == MRT_OP_CONTROL && pkt->echo.type == MRT_ECHO_RESPONSE;

	if ((echo || pkt->opcode == MRT_OP_ACK) &&
	    test_and_clear_bit(batch->arrival->plane, &batch->dev->silent_planes))
		mrn_host_health_changed(batch->dev);
}

/* An ack shows that our packets arrive. So does new data from a flow whose UNA has moved. */
static bool confirms_route(const struct mrt_pkt *pkt)
{
	return pkt->opcode == MRT_OP_ACK || (mrt_opcode_is_data(pkt->opcode) && pkt->data.una &&
					     !(pkt->data.flags & MRT_F_RETRANSMIT));
}

static void note_peer(struct batch *batch, struct mrn_conn *conn, const struct mrt_pkt *pkt)
{
	if (confirms_route(pkt))
		conn->confirmed_at[batch->arrival->plane] = mrn_conn_ticks(conn);
	if (pkt->opcode == MRT_OP_ACK)
		return;
	conn->last_plane = batch->arrival->plane;
	conn->last_route = batch->route ?: conn->last_route;
	conn->engine.received += pkt->opcode != MRT_OP_READ_RESPONSE &&
				 pkt->opcode != MRT_OP_ATOMIC_RESPONSE;
	if (unlikely(!conn->established))
		establish_conn(conn);
}

/* An ack's round trip and marks count for the plane that its flow's data took. */
static void deliver_ack(struct mrn_conn *conn, const struct mrt_pkt *pkt)
{
	struct mrt_conn *transport = &conn->transport;
	u64 with_marks = transport->counters[MRT_C_RX_ACKS_CNP];
	const struct mrt_tx_flow *flow;
	struct mrn_plane *plane;

	mrt_receive(transport, pkt, NULL, conn->engine.now);
	if (pkt->flow >= transport->num_flows || pkt->src_qp != transport->peer_qpn)
		return;
	flow = &transport->flows[pkt->flow];
	plane = &conn->engine.dev->planes[mrn_conn_plane(conn, flow->sent_pair)];
	if (flow->rtt.last)
		mrn_plane_measure(plane, flow->rtt.last);
	if (transport->counters[MRT_C_RX_ACKS_CNP] != with_marks)
		mrn_plane_count(plane, MRN_P_TX_MARKED, pkt->ack.cnp);
}

/*
 * PSP's filter. Without an open connection a packet can place nothing, so all pass but
 * greetings, which must not be answered as echoes.
 */
static bool is_for_transport(struct batch *batch, struct mrn_conn *conn, u32 index)
{
	const struct mrn_inbox *inbox = batch->inbox;

	if (!conn || !conn->transport.open)
		return !mrn_is_greeting(&inbox->packets[index], inbox->payloads[index]);
	return mrn_handshake_admits(conn, batch->arrival, &inbox->packets[index],
				    inbox->payloads[index], &inbox->seals[index]);
}

static void deliver_packet(struct batch *batch, struct mrn_conn *conn, u32 index)
{
	struct mrt_payload *payload = &batch->inbox->payloads[index];
	const struct mrt_pkt *pkt = &batch->inbox->packets[index];

	if (batch->framing->encrypts && !is_for_transport(batch, conn, index))
		return;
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
	} else if (likely(pkt->src_qp == conn->transport.peer_qpn)) {
		note_peer(batch, conn, pkt);
	}
	if (pkt->opcode == MRT_OP_ACK)
		deliver_ack(conn, pkt);
	else if (unlikely(!list_empty(&conn->claims)) && mrt_opcode_is_data(pkt->opcode) &&
		 mrn_is_claimed(conn, pkt, 1))
		conn->transport.counters[MRT_C_RX_DUPLICATE]++;
	else
		mrt_receive(&conn->transport, pkt, payload, conn->engine.now);
}

/* Delivers packets from number @index on, with their bytes moved in a pause. Returns how many. */
static u32 deliver_run(struct batch *batch, struct mrn_conn *conn, u32 index)
{
	struct mrn_inbox *inbox = batch->inbox;
	struct mrn_run run = {
		&inbox->packets[index], &inbox->payloads[index], inbox->copies, inbox->run[index],
	};
	u32 i;

	mrn_run_prepare(conn, &run);
	take_over_answers(batch);
	for (i = 0; i < run.count && run.progress != MRN_RUN_RECALLED; i++) {
		conn->placed = run.progress == MRN_RUN_PLACED;
		conn->copy = run.progress == MRN_RUN_COPIED ? &run.copies[i] : NULL;
		deliver_packet(batch, conn, index + i);
	}
	conn->placed = false;
	conn->copy = NULL;
	mrn_run_release(conn, &run);
	return run.count;
}

/*
 * May the packets from @index on be placed together? That happens before is_for_transport() sees
 * them, so under PSP each must be known to be fresh.
 */
static bool may_run(const struct batch *batch, const struct mrn_conn *conn, u32 index)
{
	const struct mrn_inbox *inbox = batch->inbox;
	u32 i, end = index + inbox->run[index];

	for (i = index; batch->framing->encrypts && i < end; i++)
		if (!mrn_handshake_is_fresh(conn, &inbox->seals[i]))
			return false;
	return inbox->run[index] > 1;
}

static void deliver_inbox(struct batch *batch)
{
	struct mrn_inbox *inbox = batch->inbox;
	u32 index, done;

	for (index = 0; index < inbox->count; index += done) {
		struct mrn_conn *conn = enter_conn(batch, inbox->packets[index].dest_qp);

		done = conn && may_run(batch, conn, index) ? deliver_run(batch, conn, index) : 0;
		if (!done) {
			deliver_packet(batch, conn, index);
			done = 1;
		}
		/*
		 * A drain withholds one packet's ack. Finish it now, or our next ack shows a
		 * hole.
		 */
		if (conn && unlikely(mrt_must_drain(&conn->transport)))
			mrn_drain(conn);
	}
	leave_conn(batch);
}

void mrn_receive(struct mrn_device *dev, const struct mrn_arrival *arrival,
		 struct mrt_payload packets, u32 len, u32 size)
{
	struct batch batch = { dev, arrival, READ_ONCE(dev->framing) };

	if (unlikely(!len)) {
		mrn_count(dev, MRT_C_RX_TOO_SHORT);
		return;
	}
	if (unlikely(batch.framing != &mrn_framings[arrival->encapsulation])) {
		mrn_count_many(dev, MRN_C_RX_WRONG_FRAMING, DIV_ROUND_UP(len, size));
		return;
	}
	mrn_host_enter();
	batch.inbox = &mrn_host_scratch()->inbox;
	while (len) {
		len = mrn_inbox_fill(batch.inbox, dev, arrival, &packets, len, size);
		deliver_inbox(&batch);
	}
	mrn_outbox_send_control(dev);
	mrn_host_leave();
}
