// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From the transport's packets to frames for the back end. */
#include "conn.h"
#include "frame.h"
#include "memory.h"
#include "trace.h"

/* A shorter payload costs less to copy than to carry as a fragment of its own. */
#define LEAST_BORROWED 2048

/* A request that lends its memory needs a page of its own, and a short one is not worth it. */
#define LEAST_LENDER SZ_16K

static void put_headers(struct mrv_frame *frame, const struct mrt_pkt *pkt)
{
	u8 *head = mrv_frame_put(frame, mrt_header_len(pkt));

	if (likely(head))
		mrt_build(pkt, head);
}

static void begin(struct mrv_frame *frame, const struct mrt_pkt *pkt, u8 tos)
{
	mrv_frame_init(frame, pkt->entropy, tos);
	put_headers(frame, pkt);
}

static void finish(struct mrv_plane *plane, struct mrv_route *route, struct mrv_frame *frame,
		   const struct mrt_pkt *pkt)
{
	struct mrt_payload start = { .piece = frame->pieces };

	if (unlikely(!mrv_frame_end(frame, mrt_pad_len(pkt)))) {
		mrv_count(plane->dev, MRT_C_TX_DROPPED);
		return;
	}
	put_unaligned(mrv_crc(NULL, 0, &start, frame->len - MRT_CRC_LEN), (__le32 *)frame->crc);
	mrv_plane_send(plane, route, frame);
}

static void finish_on_pair(struct mrv_conn *conn, struct mrv_frame *frame,
			   const struct mrt_pkt *pkt)
{
	finish(&conn->engine.dev->planes[mrv_conn_plane(conn, pkt->pair)],
	       mrv_conn_route(conn, pkt->pair), frame, pkt);
}

/*
 * Borrowed memory can change after its mCRC is computed, and the packet is then
 * lost. The owner of memory that a peer reads is free to do that, and so is a
 * careless sender, whose retransmission must get through.
 */
static void arrange_loan(struct mrv_frame *frame, const struct mrt_pkt *pkt, struct mrt_msg *msg)
{
	struct mrv_qp *qp = mrv_tag_qp(msg->tag);
	struct mrv_request *req;

	if (msg->kind != MRT_SEND && msg->kind != MRT_WRITE)
		return;
	req = container_of(msg, struct mrv_request, msg);
	req->transmissions++;
	if (qp->user && msg->len >= LEAST_LENDER && pkt->len >= LEAST_BORROWED &&
	    !(pkt->data.flags & MRT_F_RETRANSMIT))
		frame->stock = mrv_loans_extend(qp->engine, &req->loans);
}

static enum mrt_status add_payload(struct mrv_frame *frame, const struct mrt_pkt *pkt,
				   struct mrt_msg *msg, u32 offset)
{
	struct mrv_qp *qp = mrv_tag_qp(msg->tag);
	struct mrv_request *req;

	if (msg->kind == MRT_READ_RESPONSE) {
		const struct mrv_access access = {
			qp, qp->ibqp.pd, IB_ACCESS_REMOTE_READ, mrv_frame_copy, frame,
		};

		return mrv_key_access(&access, msg->rkey, msg->addr + offset, pkt->len) < 0 ?
		       MRT_REMOTE_ACCESS : MRT_OK;
	}
	req = container_of(msg, struct mrv_request, msg);
	return mrv_request_gather(qp, req, req->offset + offset, frame, pkt->len, frame->stock);
}

/*
 * A reader that has all its data tells the owner, who may then revoke the key
 * while we still wait for a lost ack. An empty copy draws that ack again. If the
 * reader does lack the packet, the wrong length fails its Read.
 */
static noinline_for_stack void send_without_payload(struct mrv_conn *conn,
						    const struct mrt_pkt *pkt)
{
	struct mrt_pkt empty = *pkt;
	struct mrv_frame frame;

	empty.len = 0;
	begin(&frame, &empty, conn->data_tos);
	finish_on_pair(conn, &frame, &empty);
}

enum mrt_status mrv_send_data(struct mrt_conn *transport, const struct mrt_pkt *pkt,
			      struct mrt_msg *msg, u32 offset)
{
	struct mrv_conn *conn = container_of(transport, struct mrv_conn, transport);
	struct mrv_frame frame;
	enum mrt_status status;

	if (unlikely(pkt->data.flags & MRT_F_RETRANSMIT))
		trace_metaroce_retransmit(conn, pkt);
	mrv_frame_init(&frame, pkt->entropy, conn->data_tos);
	arrange_loan(&frame, pkt, msg);
	put_headers(&frame, pkt);
	status = pkt->len ? add_payload(&frame, pkt, msg, offset) : MRT_OK;
	if (likely(!status)) {
		finish_on_pair(conn, &frame, pkt);
		return MRT_OK;
	}

	mrv_frame_drop(&frame);
	if (msg->kind != MRT_READ_RESPONSE || !(pkt->data.flags & MRT_F_RETRANSMIT))
		return status;
	send_without_payload(conn, pkt);
	return MRT_OK;
}

void mrv_send_control(struct mrt_conn *transport, const struct mrt_pkt *pkt)
{
	struct mrv_conn *conn = container_of(transport, struct mrv_conn, transport);
	struct mrv_frame frame;

	/* A probe must meet what data would. */
	if (unlikely(pkt->opcode == MRT_OP_CONTROL)) {
		begin(&frame, pkt, conn->data_tos);
		mrv_frame_zero(&frame, pkt->len);
		finish_on_pair(conn, &frame, pkt);
		return;
	}
	begin(&frame, pkt, mrv_tos(transport->cfg.ack_dscp));
	frame.control = true;
	finish(mrv_plane_or_other(conn->engine.dev, conn->last_plane, pkt->entropy),
	       conn->back ?: conn->last_route, &frame, pkt);
}

/* For a packet that no connection sends. The caller flushes. */
void mrv_send_alone(struct mrv_plane *plane, struct mrv_route *route, const struct mrt_pkt *pkt,
		    struct mrt_payload *payload)
{
	struct mrv_frame frame;
	u32 left, n;

	begin(&frame, pkt, mrv_tos(READ_ONCE(plane->dev->config.ack_dscp)));
	frame.control = true;
	for (left = pkt->len; left; left -= n) {
		const u8 *data;

		n = left;
		data = mrt_payload_next(payload, &n);
		mrv_frame_copy(&frame, (void *)data, n);
	}
	finish(plane, route, &frame, pkt);
}
