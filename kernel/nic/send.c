// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From the transport's packets to entries of the outbox. */
#include "conn.h"
#include "frame.h"
#include "scratch.h"

/* A shorter payload costs less to copy at once than to come back to. */
#define LEAST_DEFERRED 1024

/* A shorter payload costs less to copy than to carry as a fragment of its own. */
#define LEAST_BORROWED 2048

/* A request that lends its memory needs a buffer of its own, and a short one is not worth it. */
#define LEAST_LENDER SZ_16K

static void address_frame(struct mrn_conn *conn, struct mrn_frame *frame,
			  const struct mrn_route *route, u8 plane, u16 entropy, u8 tos)
{
	mrn_frame_init(frame, conn->engine.dev, route, plane, entropy, tos);
	frame->qpn = conn->engine.qpn;
	frame->confirmed = mrn_conn_is_confirmed(conn, plane);
	frame->vital = !conn->engine.for_process;
	if (frame->framing->encrypts)
		mrn_handshake_stamp(conn, frame);
}

static void address_as_data(struct mrn_conn *conn, struct mrn_frame *frame,
			    const struct mrt_pkt *pkt)
{
	address_frame(conn, frame, mrn_conn_route(conn, pkt->pair), mrn_conn_plane(conn, pkt->pair),
		      pkt->entropy, conn->data_tos);
}

/* The padding up to a whole word, or up to the shortest packet that the framing can carry. */
static u32 pad_len(const struct mrn_frame *frame, const struct mrt_pkt *pkt, u32 header_len)
{
	return max_t(int, mrt_pad_len(pkt), frame->framing->least_len - header_len - pkt->len);
}

/* Returns the padding that must follow the payload. */
static u32 put_headers(struct mrn_frame *frame, const struct mrt_pkt *pkt)
{
	u32 len = mrt_header_len(pkt), pad = pad_len(frame, pkt, len);
	u8 *head = mrn_frame_begin(frame, len);

	if (unlikely(!head))
		return pad;
	mrt_build(pkt, head);
	if (unlikely(pad != mrt_pad_len(pkt)) && mrt_opcode_is_data(pkt->opcode))
		mrt_declare_padding(head, pad);
	return pad;
}

static void put_trailer(struct mrn_outgoing *out, u32 pad)
{
	out->state = mrn_frame_end(&out->frame, pad) ? MRN_OUT_BUILT : MRN_OUT_DROPPED;
}

/*
 * Lets a packet borrow its payload from the request's memory (loan.c), where that is safe.
 *
 * If borrowed memory changes after the mCRC is computed, the packet is lost. So Read responses
 * are copied, because their memory's owner is free to write to it. Retransmissions are copied,
 * so that they get through even if a program reuses its buffer too soon. Framings without an
 * mCRC copy too: PSP would encrypt the memory in place, and raw Ethernet would miss a change.
 */
static void arrange_loan(struct mrn_outgoing *out, const struct mrt_pkt *pkt)
{
	u32 len = mrn_framed_len(out->frame.framing, out->head_len + mrt_pad_len(pkt));
	struct mrn_outbox *outbox = &mrn_host_scratch()->outbox;
	struct mrn_loan *loan;

	out->room = NULL;
	if (!MRN_HOST_LENDS || !out->req || !out->qp->user || out->req->msg.len < LEAST_LENDER ||
	    pkt->len < LEAST_BORROWED || (pkt->data.flags & MRT_F_RETRANSMIT) ||
	    !out->frame.framing->has_crc)
		return;
	loan = mrn_loans_extend(out->qp->engine, &out->req->loans, len);
	if (!loan)
		return;
	out->room = loan->room + loan->used;
	loan->used += len;
	if (loan != outbox->last_loan) {
		mrn_host_buffer_get(loan);
		out->hold = loan;
		outbox->last_loan = loan;
	}
}

/*
 * Notes the key and address of a payload, so that it can be read after the lock is dropped.
 * False if it spans SGEs, or is a resent Read response, which has a fallback if its key is gone.
 */
static bool find_payload_source(struct mrn_outgoing *out, const struct mrt_pkt *pkt,
				struct mrt_msg *msg, u32 offset)
{
	const struct metaroce_sge *sge;

	if (msg->kind == MRT_READ_RESPONSE) {
		out->req = NULL;
		out->key = msg->rkey;
		out->addr = msg->addr + offset;
		return !(pkt->data.flags & MRT_F_RETRANSMIT);
	}
	out->req = mrn_request(msg);
	offset += out->req->offset;
	sge = mrn_sges_seek(out->req->sge, out->req->sqe.num_sge, &offset);
	if (!sge || sge->length - offset < pkt->len)
		return false;
	out->key = sge->lkey;
	out->addr = sge->addr + offset;
	return true;
}

static enum mrt_status copy_payload(struct mrn_frame *frame, const struct mrt_pkt *pkt,
				    struct mrt_msg *msg, u32 offset)
{
	struct mrn_qp *qp = mrn_tag_qp(msg->tag);
	struct mrn_request *req;

	if (msg->kind == MRT_READ_RESPONSE) {
		const struct mrn_access access = {
			qp->id, qp->pd, MRN_ACCESS_REMOTE_READ, mrn_copy_to_frame, frame,
		};

		return mrn_key_access(&access, msg->rkey, msg->addr + offset, pkt->len) < 0 ?
		       MRT_REMOTE_ACCESS : MRT_OK;
	}
	req = mrn_request(msg);
	return mrn_request_gather(qp, req, req->offset + offset, frame, pkt->len);
}

/*
 * Resends a Read response whose key is gone, without payload. The reader may have had all the
 * data, and told the owner, who revoked the key while our ack was lost. The empty duplicate
 * draws that ack again. If the reader does lack the packet, the wrong length fails its Read.
 */
static noinline_for_stack void build_without_payload(struct mrn_outgoing *out,
						     const struct mrt_pkt *pkt)
{
	struct mrt_pkt empty = *pkt;

	empty.len = 0;
	put_trailer(out, put_headers(&out->frame, &empty));
}

static enum mrt_status build_at_once(struct mrn_outgoing *out, const struct mrt_pkt *pkt,
				     struct mrt_msg *msg, u32 offset)
{
	u32 pad = put_headers(&out->frame, pkt);
	enum mrt_status status;

	status = pkt->len ? copy_payload(&out->frame, pkt, msg, offset) : MRT_OK;
	if (likely(!status)) {
		put_trailer(out, pad);
		return MRT_OK;
	}

	mrn_host_frame_drop(&out->frame);
	out->state = MRN_OUT_DROPPED;
	if (msg->kind != MRT_READ_RESPONSE || !(pkt->data.flags & MRT_F_RETRANSMIT))
		return status;
	build_without_payload(out, pkt);
	return MRT_OK;
}

enum mrt_status mrn_send_data(struct mrt_conn *transport, const struct mrt_pkt *pkt,
			      struct mrt_msg *msg, u32 offset)
{
	struct mrn_conn *conn = mrn_transport_conn(transport);
	struct mrn_outgoing *out = mrn_outbox_add_data(conn, pkt->flow);

	if (unlikely(pkt->data.flags & MRT_F_RETRANSMIT))
		mrn_host_trace_retransmit(conn, pkt);
	if (msg->kind == MRT_SEND || msg->kind == MRT_WRITE)
		mrn_request(msg)->transmissions++;
	address_as_data(conn, &out->frame, pkt);
	out->frame.sequence = pkt->data.fsn;
	conn->burst_plane = out->frame.plane;
	if (pkt->len < min_t(u32, transport->mtu, LEAST_DEFERRED) ||
	    !find_payload_source(out, pkt, msg, offset))
		return build_at_once(out, pkt, msg, offset);

	out->state = MRN_OUT_DEFERRED;
	out->qp = mrn_tag_qp(msg->tag);
	out->len = pkt->len;
	out->head_len = mrt_build(pkt, out->head);
	arrange_loan(out, pkt);
	return MRT_OK;
}

static void put_zeros(struct mrn_frame *frame, u32 len)
{
	static const u8 zeros[256];
	u32 n;

	for (; len; len -= n) {
		n = min_t(u32, len, sizeof(zeros));
		mrn_host_frame_copy(frame, zeros, n);
	}
}

void mrn_send_control(struct mrt_conn *transport, const struct mrt_pkt *pkt)
{
	struct mrn_conn *conn = mrn_transport_conn(transport);
	struct mrn_device *dev = conn->engine.dev;
	struct mrn_outgoing *out;
	u32 pad;

	if (unlikely(conn->handshake.token && !conn->handshake.session)) {
		mrn_handshake_retry(conn);
		return;
	}
	out = mrn_outbox_add_control(dev);
	if (unlikely(!out))
		return;
	if (unlikely(pkt->opcode == MRT_OP_CONTROL)) {
		/* A probe takes the route and DSCP of data, because that is what it tests. */
		address_as_data(conn, &out->frame, pkt);
	} else {
		address_frame(conn, &out->frame, conn->back ?: conn->last_route,
			      mrn_plane_or_other(dev, conn->last_plane, pkt->entropy), pkt->entropy,
			      mrn_tos(transport->cfg.ack_dscp));
		out->frame.queue = pkt->queue;
		out->frame.control = true;
		mrn_host_scratch()->outbox.acker = &conn->engine;
	}
	pad = put_headers(&out->frame, pkt);
	put_zeros(&out->frame, pkt->len);
	put_trailer(out, pad);
}

/* Can an operator's echo of @len bytes leave by a route with that @room? */
int mrn_echo_check(struct mrn_device *dev, u32 room, u32 len)
{
	const struct mrn_framing *framing = READ_ONCE(dev->framing);

	if (framing->encrypts && !mrn_psp_has_key(dev))
		return -ENOKEY;
	if (len > MRT_MAX_MTU || mrn_framed_len(framing, MRT_ECHO_LEN + len) > room)
		return -EINVAL;
	return 0;
}

/* An echo request from no connection, for mrn_send_alone(). @entropy is 0 for any. */
struct mrt_pkt mrn_echo_request(struct mrn_device *dev, u32 qpn, u32 len, u16 entropy, u64 now)
{
	return (struct mrt_pkt){
		.opcode = MRT_OP_CONTROL,
		.dest_qp = qpn,
		.src_qp = MRN_PING_QPN,
		.timestamp = now,
		.len = len,
		.entropy = entropy ?: mrt_next_entropy(&dev->transport),
		.echo = {
			.type = MRT_ECHO_REQUEST,
			.id = (u16)get_random_u32(),
			.flows = READ_ONCE(dev->config.tx_flows),
			.ports = mrt_active_ports(&dev->transport),
		},
	};
}

/* For a packet that no connection sends. mrn_outbox_send_control() lets it leave. */
void mrn_send_alone(struct mrn_device *dev, u8 plane, const struct mrn_route *route,
		    const struct mrt_pkt *pkt, struct mrt_payload *payload)
{
	struct mrn_outgoing *out = mrn_outbox_add_control(dev);
	u32 left, n, pad;

	if (unlikely(!out))
		return;
	mrn_frame_init(&out->frame, dev, route, plane, pkt->entropy,
		       mrn_tos(READ_ONCE(dev->config.ack_dscp)));
	out->frame.control = true;
	if (out->frame.framing->encrypts)
		mrn_psp_stamp_alone(&out->frame);
	pad = put_headers(&out->frame, pkt);
	for (left = pkt->len; left; left -= n) {
		const u8 *data;

		n = left;
		data = mrt_payload_next(payload, &n);
		mrn_host_frame_copy(&out->frame, data, n);
	}
	put_trailer(out, pad);
}
