// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>

#include "nic.h"

/* They take no time, so without a bound a run could spin for ever. */
#define MAX_EMPTY_BURSTS 1000000

static void kick(struct nic *nic)
{
	if (!event_pending(&nic->tx))
		event_at(&nic->tx, nic->link_free);
}

void nic_stall(struct nic *nic, u64 duration)
{
	nic->stalled_until = max(nic->stalled_until, sim_now) + duration;
}

static bool put_off(struct nic *nic, struct event *event)
{
	if (nic->stalled_until <= sim_now)
		return false;
	event_at(event, nic->stalled_until);
	return true;
}

void endpoint_update(struct endpoint *ep)
{
	struct nic *nic = ep->nic;
	u64 deadline = ep->conn.deadline;

	if (nic->observe)
		nic->observe(&ep->conn);
	if (list_empty(&ep->ready) && mrt_can_transmit(&ep->conn)) {
		list_add_tail(&ep->ready, &nic->ready);
		kick(nic);
	}
	if (deadline == ep->armed)
		return;
	ep->armed = deadline;
	if (deadline == MRT_NEVER)
		event_cancel(&ep->timer);
	else
		event_at(&ep->timer, (max(deadline, nic->epoch) - nic->epoch) * NS);
}

static void on_timer(struct event *event)
{
	struct endpoint *ep = container_of(event, struct endpoint, timer);

	if (put_off(ep->nic, event))
		return;
	ep->armed = MRT_NEVER;
	mrt_expire(&ep->conn, nic_clock(ep->nic));
	endpoint_update(ep);
}

void endpoint_init(struct endpoint *ep, struct nic *nic, u32 peer, const struct mrt_config *cfg)
{
	u32 qpn = nic->num_endpoints++;

	nic->endpoints = must_resize(nic->endpoints, (qpn + 1) * sizeof(ep));
	nic->endpoints[qpn] = ep;
	mrt_conn_init(&ep->conn, &nic->dev, qpn, cfg);
	ep->nic = nic;
	ep->peer = peer;
	ep->conn.peer_key = peer;
	ep->armed = MRT_NEVER;
	ep->timer.fire = on_timer;
	INIT_LIST_HEAD(&ep->ready);
}

static struct frame *enqueue(struct mrt_conn *conn, const struct mrt_pkt *pkt,
			     struct list_head *queue)
{
	struct endpoint *ep = endpoint_of(conn);
	struct frame *frame = frame_new(pkt, ep->nic->id, ep->peer);

	list_add_tail(&frame->link, queue);
	return frame;
}

struct frame *nic_send_data(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	return enqueue(conn, pkt, &endpoint_of(conn)->nic->data);
}

void nic_send_control(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	struct endpoint *ep = endpoint_of(conn);
	struct frame *frame = enqueue(conn, pkt, &ep->nic->control);

	if (pkt->opcode != MRT_OP_CONTROL)
		frame->plane = ep->data_plane;
	kick(ep->nic);
}

static void answer_echo(struct endpoint *ep, const struct mrt_pkt *request, u8 plane)
{
	struct mrt_pkt reply;

	mrt_reply_echo(&ep->conn.cfg, &ep->conn, request, &reply);
	reply.echo.ports = mrt_active_ports(&ep->nic->dev);
	reply.pair = plane;
	nic_send_control(&ep->conn, &reply);
}

/* Connections take turns by the burst (section 7.2). */
static void fetch_burst(struct nic *nic)
{
	struct endpoint *ep = list_first_entry(&nic->ready, struct endpoint, ready);
	u32 sent = 0;

	list_del_init(&ep->ready);
	if (mrt_can_transmit(&ep->conn))
		sent = mrt_transmit(&ep->conn, MRT_MAX_BURST, nic_clock(nic));
	if (sent) {
		nic->empty_bursts = 0;
		nic_stall(nic, nic->batch_cost + sent * nic->packet_cost);
	} else if (++nic->empty_bursts > MAX_EMPTY_BURSTS) {
		fputs("sim: the transport offers to send, and never does\n", stderr);
		abort();
	}
	endpoint_update(ep);
}

static void on_tx(struct event *event)
{
	struct nic *nic = container_of(event, struct nic, tx);
	struct frame *frame;

	if (list_empty(&nic->control) && list_empty(&nic->data)) {
		if (list_empty(&nic->ready) || put_off(nic, event))
			return;
		fetch_burst(nic);
	}
	frame = frame_take(&nic->control) ?: frame_take(&nic->data);
	if (frame)
		nic->link_free = nic->output(nic, frame);
	event_at(event, nic->link_free);
}

/* Ends the batch of @last if the frame is for another connection. */
static struct endpoint *deliver(struct nic *nic, struct frame *frame, struct endpoint *last)
{
	static const u8 blank[MRT_MAX_MTU];
	struct mrt_piece pieces[2] = { { blank, sizeof(blank) } };
	struct mrt_payload payload = { .piece = pieces };
	struct endpoint *ep;
	struct mrt_pkt pkt;

	if (mrt_parse(&pkt, frame->head, frame->len) < 0 || pkt.dest_qp >= nic->num_endpoints) {
		fputs("sim: the transport built a packet that it cannot read\n", stderr);
		abort();
	}
	pkt.entropy = frame->entropy;
	pkt.queue = 0;
	pkt.ce = frame->ce;
	if (frame->payload) {
		u32 cut = random_in(0, pkt.len);

		pieces[0] = (struct mrt_piece){ frame->payload, cut };
		pieces[1] = (struct mrt_piece){ frame->payload + cut, pkt.len - cut };
	}

	ep = nic->endpoints[pkt.dest_qp];
	if (last && last != ep) {
		mrt_receive_done(&last->conn);
		endpoint_update(last);
	}
	if (!frame->control && frame->plane != ep->data_plane) {
		mrt_receive_done(&ep->conn);
		ep->data_plane = frame->plane;
	}
	nic->receiving = frame;
	if (pkt.opcode == MRT_OP_CONTROL && pkt.echo.type == MRT_ECHO_REQUEST)
		answer_echo(ep, &pkt, frame->plane);
	else
		mrt_receive(&ep->conn, &pkt, &payload, nic_clock(nic));
	nic->receiving = NULL;
	frame_free(frame);
	return ep;
}

static void on_rx(struct event *event)
{
	struct nic *nic = container_of(event, struct nic, rx);
	struct endpoint *ep = NULL;
	struct frame *frame, *next;
	u64 cost = nic->batch_cost;

	if (put_off(nic, event))
		return;
	list_for_each_entry_safe(frame, next, &nic->backlog, link) {
		cost += frame->control ? 0 : nic->packet_cost;
		ep = deliver(nic, frame, ep);
	}
	INIT_LIST_HEAD(&nic->backlog);
	if (ep) {
		mrt_receive_done(&ep->conn);
		endpoint_update(ep);
	}
	nic_stall(nic, cost);
}

void nic_receive(struct nic *nic, struct frame *frame)
{
	list_add_tail(&frame->link, &nic->backlog);
	if (event_pending(&nic->rx))
		return;
	if (nic->coalesce)
		event_at(&nic->rx, sim_now + nic->coalesce);
	else
		on_rx(&nic->rx);
}

void nic_init(struct nic *nic, u32 id)
{
	nic->id = id;
	nic->tx.fire = on_tx;
	nic->rx.fire = on_rx;
	INIT_LIST_HEAD(&nic->ready);
	INIT_LIST_HEAD(&nic->control);
	INIT_LIST_HEAD(&nic->data);
	INIT_LIST_HEAD(&nic->backlog);
}

void nic_destroy(struct nic *nic)
{
	frames_free(&nic->control);
	frames_free(&nic->data);
	frames_free(&nic->backlog);
	free(nic->endpoints);
}
