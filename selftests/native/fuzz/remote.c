// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The peer, from correct to hostile.
 *
 * A mirror is a correct peer: our packets come back as its requests, and our
 * acks of those as its acks of ours. That takes the fuzzer deep into a
 * conversation for a few bytes. The other steps then bend one field or many.
 */
#include "steps.h"

/* How far back a step looks. The host's logs are much longer. */
#define RECENT 256

static struct stream {
	const struct mrt_pkt *(*packet)(int n);
	const u32 *count;
	u32 next;
} streams[] = {
	{ sent, &host.sent },
	{ ack, &host.acks },
	{ cancel, &host.cancels },
};

void mirror_reset(void)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(streams); i++)
		streams[i].next = *streams[i].count;
}

static struct mrt_pkt reflection(const struct mrt_pkt *pkt)
{
	struct mrt_pkt copy = *pkt;

	copy.dest_qp = OUR_QPN;
	copy.src_qp = PEER_QPN;
	return copy;
}

static const struct mrt_pkt *take_recent(struct input *in, const struct stream *stream)
{
	u8 back = take8(in);

	return *stream->count ? stream->packet(-1 - (int)(back % *stream->count)) : NULL;
}

/* Each of the next few packets of every stream is lost, marked, or arrives. */
void step_mirror(struct input *in)
{
	u8 choice = take8(in), lost = choice & 0x80 ? take8(in) : 0;
	struct stream *stream;
	u32 i;

	for (stream = streams; stream < streams + ARRAY_SIZE(streams); stream++) {
		for (i = 0; i <= (choice & 15) && stream->next < *stream->count; i++) {
			struct mrt_pkt pkt;

			if (*stream->count - stream->next > RECENT)
				stream->next = *stream->count - RECENT;
			pkt = reflection(stream->packet((int)stream->next++));
			pkt.ce = (choice & 0x70) == 0x70;
			if (!(lost >> i % 8 & 1))
				peer_packet(&pkt);
		}
		host.now += US;
	}
}

/* A host picks the connection by the destination QP, and answers control packets itself. */
static void deliver_bytes(u8 *head, u32 len)
{
	put_unaligned_be32(OUR_QPN, head + 4);
	if (head[0] != MRT_OP_CONTROL)
		peer_bytes(head, len);
}

/* An earlier packet arrives late or again, perhaps with a bit of its headers flipped. */
void step_replay(struct input *in)
{
	u8 choice = take8(in), head[MRT_MAX_HEADER] = {};
	const struct mrt_pkt *recent = take_recent(in, &streams[choice % ARRAY_SIZE(streams)]);
	struct mrt_pkt pkt;
	u32 len;

	if (!recent)
		return;
	pkt = reflection(recent);
	len = mrt_build(&pkt, head);
	if (choice & 0x80) {
		u32 bit = take16(in) % (8 * len);

		head[bit / 8] ^= 1 << bit % 8;
	}
	deliver_bytes(head, len + pkt.len + mrt_pad_len(&pkt));
}

static void take_delivery(struct input *in, struct peer_data *data)
{
	u8 choice = take8(in);

	data->flags = choice & (MRT_F_ACK_REQ | MRT_F_RETRANSMIT | MRT_F_TIMEOUT);
	data->more = choice & 1;
	data->ce = choice & 2;
	data->rate = choice & 4 ? take8(in) : 0;
	data->flow = take_near(in, 0) & 0xfff;
	data->fsn = choice & 8 ? take_near(in, 0) : AUTO;
	data->una = choice & 16 ? take_near(in, 0) : AUTO;
	data->src_qp = PEER_QPN;
	data->entropy = PEER_ENTROPY;
}

/* Packet @posn of a message of @total bytes. */
static void take_share(struct input *in, struct peer_data *data, u32 total)
{
	u32 offset;

	data->posn = take_near(in, take8(in) % (total / host.mtu + 1));
	offset = data->posn * host.mtu;
	data->len = take_near(in, offset < total ? min(total - offset, host.mtu) : 0) % 9000;
}

/* A batch must end before anything else happens. */
static void send_batch(struct peer_data *data)
{
	peer_send_data(data);
	if (data->more) {
		data->more = false;
		data->posn++;
		peer_send_data(data);
	}
}

void step_data(struct input *in)
{
	static const u8 opcodes[] = {
		MRT_OP_SEND, MRT_OP_SEND_IMM, MRT_OP_SEND_INV, MRT_OP_SEND_LAST, MRT_OP_WRITE,
		MRT_OP_WRITE_IMM, MRT_OP_WRITE_IMM_LAST, MRT_OP_READ, MRT_OP_READ_IMM,
		MRT_OP_FETCH_ADD, MRT_OP_CMP_SWAP,
	};
	struct peer_data data = { .op = opcodes[take8(in) % ARRAY_SIZE(opcodes)] };

	data.tag = take8(in) % (NUM_TAGS + 1);
	data.msn = take_near(in, tags[data.tag].rx_msn);
	data.csn = take_near(in, tags[data.tag].rx_csn);
	data.total = take_length(in);
	data.key = take_key(in);
	data.at = take_offset(in);
	take_delivery(in, &data);
	take_share(in, &data, data.op < MRT_OP_READ ? data.total : 0);
	send_batch(&data);
}

/* To a recent packet, whether or not that asked for one. */
void step_response(struct input *in)
{
	const struct mrt_pkt *request = take_recent(in, &streams[0]);
	struct peer_data data = {};
	bool atomic;

	if (!request)
		return;
	atomic = (request->opcode >= MRT_OP_FETCH_ADD) != (take8(in) > 0xf0);
	data.op = atomic ? MRT_OP_ATOMIC_RESPONSE : MRT_OP_READ_RESPONSE;
	data.tag = request->tag;
	data.msn = take_near(in, request->data.msn);
	take_delivery(in, &data);
	take_share(in, &data, atomic ? 0 : request->data.length);
	send_batch(&data);
}

void step_ack(struct input *in)
{
	const struct mrt_pkt *cause = take_recent(in, &streams[0]);
	struct peer_ack ack = { .src_qp = PEER_QPN };
	u8 choice = take8(in), rare = take8(in);

	if (!cause)
		return;
	ack.flow = take_near(in, cause->flow) & 0xfff;
	ack.tag = take_near(in, cause->tag);
	ack.cum = take_near(in, choice & 3 ? cause->data.una - 1 : cause->data.fsn);
	ack.sack = choice & 1 ? take16(in) : 0;
	ack.rnr = choice & 2 ? take16(in) : 0;
	ack.backoff = choice & 2 ? take8(in) % 32 : 0;
	ack.cnp = choice & 4 ? take8(in) % 16 : 0;
	ack.rate = choice & 8 ? take_near(in, 1) : 0;
	ack.cdmsn = choice & 16 ? take_near(in, cause->data.msn) : AUTO;
	ack.echo = choice & 32 ? (s64)(u32)(host.now - take32(in)) : AUTO;
	ack.max = rare >> 4 == 15 ? take_near(in, cause->data.fsn) : AUTO;
	ack.status = rare >> 4 == 14 ? take8(in) : AUTO;
	ack.vector_bytes = rare >> 4 == 13 ? take8(in) % 65 : AUTO;
	/* The bytes of a vector that its status does not call for were never built. */
	if (ack.vector_bytes != AUTO)
		ack.status = MRT_ACK_BRNR | ack.backoff;
	peer_send_ack(&ack);
}

void step_nak(struct input *in)
{
	static const u8 codes[] = {
		MRT_ACK_HRNR, MRT_ACK_HRNR | 5, MRT_ACK_HRNR | 31, MRT_NAK_FLOW, MRT_NAK_FLOW,
		MRT_NAK_INVALID, MRT_NAK_ACCESS, MRT_NAK_OPERATION, 0x67,
	};
	const struct mrt_pkt *cause = take_recent(in, &streams[0]);
	u8 status = codes[take8(in) % ARRAY_SIZE(codes)];
	u8 flows = take8(in) % 20;

	if (cause)
		peer_ack(.flow = cause->flow, .tag = cause->tag, .cum = cause->data.fsn,
			 .cdmsn = cause->data.msn, .status = status, .rate = flows);
}

void step_cancel(struct input *in)
{
	u8 tag = take8(in) % (NUM_TAGS + 1);

	peer_cancel(tag, take_near(in, tags[tag].next_csn - 1));
}

/* Anything at all, though most often from the right QP. */
void step_bytes(struct input *in)
{
	u32 i, given = take8(in) % (MRT_MAX_HEADER + 1);
	u32 len = given + (take8(in) & 1 ? take16(in) : 0);
	u8 head[MRT_MAX_HEADER] = {};

	for (i = 0; i < given; i++)
		head[i] = i < 4 || i >= MRT_BASE_LEN ? take8(in) : 0;
	head[0] ^= 0xc0;
	put_unaligned_be32(take_near(in, PEER_QPN), head + 8);
	deliver_bytes(head, len);
}
