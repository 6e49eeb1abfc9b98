// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Headers to and from the wire. Every header is a run of big-endian words. */
#include "wire.h"

#define TRANSPORT_MASK	0xe0
#define TRANSPORT_BITS	0xc0
#define VERSION_MASK	0xf000
#define FLOW_MASK	0x0fff
#define PAD_MASK	0x0f
#define PAD_OFFSET	17
#define FLAGS_MASK	(MRT_F_ACK_REQ | MRT_F_RETRANSMIT | MRT_F_TIMEOUT)

#define CANCEL_LEN	20
#define CONTROL_LEN	20
#define VECTOR_LEN	(MRT_SACK_BITS / 8)

enum {
	METH		= 1 << 0,
	RETH		= 1 << 1,
	IMM		= 1 << 2,	/* ImmDt or IETH */
	ATOMIC		= 1 << 3,
	ATOMIC_ACK	= 1 << 4,
	FOREIGN_METH	= 1 << 5,	/* in a packet that we only NAK */
};

#define SLOT(opcode) ((opcode) & ~TRANSPORT_MASK)

/* Table 8.1. The length is the least that the opcode allows. */
static const struct format {
	u8 headers;
	u8 len;
} formats[32] = {
	[SLOT(MRT_OP_SEND)] = { METH, MRT_DATA_LEN },
	[SLOT(MRT_OP_SEND_IMM)] = { METH | IMM, MRT_DATA_LEN + 4 },
	[SLOT(MRT_OP_WRITE_IMM_LAST)] = { METH | RETH | IMM, MRT_DATA_LEN + 20 },
	[SLOT(MRT_OP_SEND_INV)] = { METH | IMM, MRT_DATA_LEN + 4 },
	[SLOT(MRT_OP_SEND_LAST)] = { METH, MRT_DATA_LEN },
	[SLOT(MRT_OP_WRITE)] = { METH | RETH, MRT_DATA_LEN + 16 },
	[SLOT(MRT_OP_WRITE_IMM)] = { METH | RETH, MRT_DATA_LEN + 16 },
	[SLOT(MRT_OP_READ)] = { METH | RETH, MRT_DATA_LEN + 16 },
	[SLOT(MRT_OP_READ_IMM)] = { METH | RETH | IMM, MRT_DATA_LEN + 20 },
	[SLOT(MRT_OP_READ_RESPONSE)] = { METH, MRT_DATA_LEN },
	[SLOT(MRT_OP_RNR_CANCEL)] = { 0, CANCEL_LEN },
	[SLOT(MRT_OP_ACK)] = { 0, MRT_ACK_LEN },
	[SLOT(MRT_OP_ATOMIC_RESPONSE)] = { METH | ATOMIC_ACK, MRT_DATA_LEN + 8 },
	[SLOT(MRT_OP_FETCH_ADD)] = { METH | ATOMIC, MRT_DATA_LEN + 28 },
	[SLOT(MRT_OP_CMP_SWAP)] = { METH | ATOMIC, MRT_DATA_LEN + 28 },
	[SLOT(MRT_OP_CONTROL)] = { 0, CONTROL_LEN },
	/* Reserved for atomics, and reliable control */
	[SLOT(0xd3)] = { FOREIGN_METH },
	[SLOT(0xd6)] = { FOREIGN_METH },
	[SLOT(0xd7)] = { FOREIGN_METH },
	[SLOT(0xde)] = { FOREIGN_METH },
};

static const struct format *format_of(u8 opcode)
{
	return &formats[SLOT(opcode)];
}

bool mrt_opcode_is_data(u8 opcode)
{
	return format_of(opcode)->headers & METH;
}

/* For an opcode that we do not implement: has mrt_parse() read a METH? */
bool mrt_has_foreign_meth(const struct mrt_pkt *pkt)
{
	return (format_of(pkt->opcode)->headers & FOREIGN_METH) &&
	       pkt->len >= MRT_DATA_LEN - MRT_BASE_LEN;
}

static u32 get32(const u8 **p)
{
	*p += 4;
	return get_unaligned_be32(*p - 4);
}

static u64 get64(const u8 **p)
{
	u64 high = get32(p);

	return high << 32 | get32(p);
}

static void get_halves(const u8 **p, u16 *high, u16 *low)
{
	u32 word = get32(p);

	*high = word >> 16;
	*low = word;
}

static void put32(u8 **p, u32 word)
{
	put_unaligned_be32(word, *p);
	*p += 4;
}

static void put64(u8 **p, u64 value)
{
	put32(p, value >> 32);
	put32(p, value);
}

static void put_halves(u8 **p, u16 high, u16 low)
{
	put32(p, (u32)high << 16 | low);
}

static int parse_data(struct mrt_pkt *pkt, const u8 *p, u8 headers)
{
	struct mrt_data_hdr *data = &pkt->data;
	u16 tag_flags;

	memset(data, 0, sizeof(*data));
	get_halves(&p, &data->fsn, &data->una);
	get_halves(&p, &tag_flags, &data->posn);
	get_halves(&p, &data->csn, &data->msn);
	pkt->rate = get32(&p);
	pkt->timestamp = get32(&p);
	pkt->tag = tag_flags >> 8;
	data->flags = tag_flags & FLAGS_MASK;

	if (headers & (RETH | ATOMIC)) {
		data->addr = get64(&p);
		data->rkey = get32(&p);
	}
	if (headers & RETH)
		data->length = get32(&p);
	if (headers & IMM)
		data->imm = get32(&p);
	if (headers & (ATOMIC | ATOMIC_ACK))
		data->swap_add = get64(&p);
	if (headers & ATOMIC)
		data->compare = get64(&p);

	if (headers & FOREIGN_METH)
		return 0;
	if (pkt->len < (tag_flags & PAD_MASK))
		return -MRT_PARSE_SHORT;
	pkt->len -= tag_flags & PAD_MASK;
	return 0;
}

static u32 parse_vector(u32 *vector, const u8 *p, u32 len)
{
	u32 i, words = min_t(u32, len / 4, MRT_SACK_WORDS);

	for (i = 0; i < words; i++)
		vector[i] = get32(&p);
	return words * 32;
}

/* Section 8.5: how the vectors were sent is never a reason to drop an ack. */
static void parse_ack(struct mrt_pkt *pkt, const u8 *p)
{
	struct mrt_ack_hdr *ack = &pkt->ack;
	u16 cnp_tag, status;

	memset(ack, 0, sizeof(*ack));
	get_halves(&p, &cnp_tag, &ack->cum_fsn);
	get_halves(&p, &ack->max_fsn, &status);
	get_halves(&p, &ack->cdmsn, &ack->ports);
	pkt->rate = get32(&p) & U16_MAX;
	pkt->timestamp = get32(&p);
	pkt->tag = cnp_tag;
	ack->cnp = cnp_tag >> 8 & MRT_MAX_CNP;
	ack->status = status >> 8;

	if (ack->status == MRT_ACK_SELECTIVE) {
		ack->sack_bits = parse_vector(ack->sack, p, pkt->len);
	} else if (mrt_is_brnr(ack->status) &&
		   pkt->len >= VECTOR_LEN) {
		ack->sack_bits = parse_vector(ack->sack, p, VECTOR_LEN);
		parse_vector(ack->rnr, p + VECTOR_LEN, pkt->len - VECTOR_LEN);
	}
	pkt->len = 0;
}

static void parse_cancel(struct mrt_pkt *pkt, const u8 *p)
{
	u16 flows_tag;

	get_halves(&p, &flows_tag, &pkt->cancel.posted_csn);
	pkt->cancel.flows = flows_tag >> 8;
	pkt->tag = flows_tag;
	pkt->rate = get32(&p) & U16_MAX;
	pkt->len = 0;
}

static int parse_control(struct mrt_pkt *pkt, const u8 *p)
{
	struct mrt_echo_hdr *echo = &pkt->echo;
	u16 tag_error;

	get_halves(&p, &echo->type, &echo->id);
	pkt->timestamp = get32(&p);
	if (echo->type > MRT_ECHO_RESPONSE)
		return 0;
	if (pkt->len < MRT_ECHO_LEN - CONTROL_LEN)
		return -MRT_PARSE_SHORT;
	pkt->len -= MRT_ECHO_LEN - CONTROL_LEN;

	get_halves(&p, &tag_error, &echo->flows);
	pkt->tag = tag_error >> 8;
	echo->error = tag_error;
	echo->ports = get32(&p);
	return MRT_ECHO_LEN - CONTROL_LEN;
}

/**
 * mrt_parse() - Read a packet's headers
 * @pkt: the result; its @entropy, @queue and @ce are left to the caller
 * @head: the packet's first min(@len, MRT_MAX_HEADER) bytes
 * @len: the packet's length without the mCRC
 *
 * An opcode that we do not implement parses as far as its headers are known,
 * because it is owed a NAK (section 5.5.2).
 *
 * Return: the offset of the payload, or a negative enum mrt_parse_error.
 */
int mrt_parse(struct mrt_pkt *pkt, const u8 *head, u32 len)
{
	const struct format *format;
	const u8 *p = head;
	u32 word, least;
	int ret = 0;

	if (len < MRT_BASE_LEN)
		return -MRT_PARSE_SHORT;
	word = get32(&p);
	pkt->opcode = word >> 24;
	if ((pkt->opcode & TRANSPORT_MASK) != TRANSPORT_BITS)
		return -MRT_PARSE_FOREIGN;
	if (word & VERSION_MASK)
		return -MRT_PARSE_VERSION;
	format = format_of(pkt->opcode);
	least = format->len ?: MRT_BASE_LEN;
	if (len < least)
		return -MRT_PARSE_SHORT;

	pkt->flow = word & FLOW_MASK;
	pkt->dest_qp = get32(&p);
	pkt->src_qp = get32(&p);
	pkt->len = len - least;
	pkt->tag = 0;
	pkt->rate = 0;
	pkt->timestamp = 0;

	if (format->headers & METH || mrt_has_foreign_meth(pkt))
		ret = parse_data(pkt, p, format->headers);
	else if (pkt->opcode == MRT_OP_ACK)
		parse_ack(pkt, p);
	else if (pkt->opcode == MRT_OP_RNR_CANCEL)
		parse_cancel(pkt, p);
	else if (pkt->opcode == MRT_OP_CONTROL)
		ret = parse_control(pkt, p);
	return ret < 0 ? ret : (int)least + ret;
}

static u32 ack_vectors(const struct mrt_ack_hdr *ack)
{
	if (mrt_is_brnr(ack->status))
		return 2;
	return ack->status == MRT_ACK_SELECTIVE;
}

/* The length that mrt_build() will return. */
u32 mrt_header_len(const struct mrt_pkt *pkt)
{
	if (pkt->opcode == MRT_OP_ACK)
		return MRT_ACK_LEN + ack_vectors(&pkt->ack) * VECTOR_LEN;
	if (pkt->opcode == MRT_OP_CONTROL)
		return MRT_ECHO_LEN;
	return format_of(pkt->opcode)->len;
}

static void build_data(const struct mrt_pkt *pkt, u8 **p, u8 headers)
{
	const struct mrt_data_hdr *data = &pkt->data;

	put_halves(p, data->fsn, data->una);
	put_halves(p, pkt->tag << 8 | data->flags | mrt_pad_len(pkt), data->posn);
	put_halves(p, data->csn, data->msn);
	put32(p, pkt->rate);
	put32(p, pkt->timestamp);

	if (headers & (RETH | ATOMIC)) {
		put64(p, data->addr);
		put32(p, data->rkey);
	}
	if (headers & RETH)
		put32(p, data->length);
	if (headers & IMM)
		put32(p, data->imm);
	if (headers & (ATOMIC | ATOMIC_ACK))
		put64(p, data->swap_add);
	if (headers & ATOMIC)
		put64(p, data->compare);
}

static void build_ack(const struct mrt_pkt *pkt, u8 **p)
{
	const struct mrt_ack_hdr *ack = &pkt->ack;
	u32 i, vectors = ack_vectors(ack);

	put_halves(p, ack->cnp << 8 | pkt->tag, ack->cum_fsn);
	put_halves(p, ack->max_fsn, ack->status << 8);
	put_halves(p, ack->cdmsn, ack->ports);
	put_halves(p, 0, pkt->rate);
	put32(p, pkt->timestamp);
	for (i = 0; vectors > 0 && i < MRT_SACK_WORDS; i++)
		put32(p, ack->sack[i]);
	for (i = 0; vectors > 1 && i < MRT_SACK_WORDS; i++)
		put32(p, ack->rnr[i]);
}

/* Writes @pkt's headers to @head, and returns their length. */
u32 mrt_build(const struct mrt_pkt *pkt, u8 *head)
{
	u8 *p = head;

	put_halves(&p, pkt->opcode << 8, pkt->flow);
	put32(&p, pkt->dest_qp);
	put32(&p, pkt->src_qp);

	switch (pkt->opcode) {
	case MRT_OP_ACK:
		build_ack(pkt, &p);
		break;
	case MRT_OP_RNR_CANCEL:
		put_halves(&p, pkt->cancel.flows << 8 | pkt->tag, pkt->cancel.posted_csn);
		put_halves(&p, 0, pkt->rate);
		break;
	case MRT_OP_CONTROL:
		put_halves(&p, pkt->echo.type, pkt->echo.id);
		put32(&p, pkt->timestamp);
		put_halves(&p, pkt->tag << 8 | pkt->echo.error, pkt->echo.flows);
		put_halves(&p, 0, pkt->echo.ports);
		break;
	default:
		build_data(pkt, &p, format_of(pkt->opcode)->headers);
	}
	return p - head;
}

/* For a data packet that mrt_build() has written, and that gets more padding than it needs. */
void mrt_declare_padding(u8 *head, u32 pad)
{
	head[PAD_OFFSET] = (head[PAD_OFFSET] & ~PAD_MASK) | pad;
}
