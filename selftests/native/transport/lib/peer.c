// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Hand-made packets, on their way into the transport. */
#include <stdlib.h>

#include "peer.h"
#include "rules.h"

#define FLOW_IDS 4096

static struct {
	u16 nxt;
	u16 una;
	u16 to_ack;		/* of the host's flow */
} flows[FLOW_IDS];

void peer_reset(void)
{
	memset(flows, 0, sizeof(flows));
}

u16 next_to_ack(u16 flow)
{
	return flows[flow].to_ack;
}

/* Never 0, and its period divides no MTU. */
static u8 pattern(u16 msn, u32 offset)
{
	return 1 + (offset + 17U * msn) % 251;
}

bool holds(const u8 *buffer, u16 msn, u32 len)
{
	u32 i;

	for (i = 0; i < len; i++)
		if (buffer[i] != pattern(msn, i))
			return false;
	return true;
}

bool is_zero(const u8 *buffer, u32 len)
{
	while (len--)
		if (buffer[len])
			return false;
	return true;
}

static struct mrt_piece make_piece(const struct mrt_pkt *pkt, u32 from, u32 len)
{
	u8 *base = len ? malloc(len) : NULL;
	u32 i;

	for (i = 0; i < len; i++)
		base[i] = pattern(pkt->data.msn, pkt->data.posn * host.mtu + from + i);
	return (struct mrt_piece){ base, len };
}

/* Section 9.2: a flow's CumulativeFSN never goes back. */
static void learn(const struct mrt_pkt *pkt)
{
	u16 una = pkt->ack.cum_fsn + 1;

	if (!is_cumulative(pkt))
		return;
	require(!mrt_before(una, flows[pkt->flow].una));
	flows[pkt->flow].una = una;
}

/* The payload is in two exact allocations, which die with the packet. */
static void deliver(const struct mrt_pkt *pkt, bool more)
{
	struct mrt_piece pieces[] = {
		make_piece(pkt, 0, pkt->len / 3),
		make_piece(pkt, pkt->len / 3, pkt->len - pkt->len / 3),
	};
	struct mrt_payload payload = { .piece = pieces };
	u32 acks = host.acks;

	mrt_receive(&conn, pkt, &payload, host.now);
	free((void *)pieces[0].base);
	free((void *)pieces[1].base);
	if (!more)
		mrt_receive_done(&conn);
	while (acks < host.acks)
		learn(ack(acks++));
	if (!more)
		transmit();
}

void peer_bytes(const u8 *head, u32 len)
{
	struct mrt_pkt pkt = { .entropy = PEER_ENTROPY };

	if (mrt_parse(&pkt, head, len) >= 0)
		deliver(&pkt, false);
}

/* Bytes are missing from the end if @len is not AUTO. */
static void via_wire(const struct mrt_pkt *pkt, int len, bool more)
{
	struct mrt_pkt parsed = { .entropy = pkt->entropy, .queue = pkt->queue, .ce = pkt->ce };
	u8 head[MRT_MAX_HEADER];
	u32 whole = mrt_build(pkt, head) + pkt->len + mrt_pad_len(pkt);

	require(mrt_parse(&parsed, head, len == AUTO ? whole : len) > 0);
	deliver(&parsed, more);
}

void peer_packet(const struct mrt_pkt *pkt)
{
	via_wire(pkt, AUTO, false);
}

void peer_send_data(const struct peer_data *data)
{
	u16 fsn = data->fsn == AUTO ? flows[data->flow].nxt : data->fsn;
	struct mrt_pkt pkt = {
		.opcode = data->op, .tag = data->tag, .flow = data->flow,
		.dest_qp = OUR_QPN, .src_qp = data->src_qp,
		.timestamp = data->timestamp, .rate = data->rate, .len = data->len,
		.entropy = data->entropy, .queue = data->queue, .ce = data->ce,
		.data = {
			.fsn = fsn, .una = data->una == AUTO ? flows[data->flow].una : data->una,
			.posn = data->posn, .csn = data->csn, .msn = data->msn,
			.flags = data->flags, .imm = data->imm, .rkey = data->key,
			.length = data->total ?: data->len, .addr = REGION + data->at,
			.swap_add = data->operand, .compare = data->compare,
		},
	};

	if (!mrt_before(fsn, flows[data->flow].nxt))
		flows[data->flow].nxt = fsn + 1;
	via_wire(&pkt, AUTO, data->more);
}

/* Any CDMSN up to the true one is legal (section 4.2.5). */
static u16 lagging_cdmsn(u8 tag)
{
	return tags[tag].next_msn - 2 * MRT_MSN_WINDOW;
}

void peer_send_ack(const struct peer_ack *ack)
{
	u64 named = ack->sack | ack->rnr;
	u16 max = ack->cum + (named ? 64 - __builtin_clzll(named) : 0);
	struct mrt_pkt pkt = {
		.opcode = MRT_OP_ACK, .tag = ack->tag, .flow = ack->flow,
		.dest_qp = OUR_QPN, .src_qp = ack->src_qp, .rate = ack->rate,
		.ack = {
			.cum_fsn = ack->cum, .max_fsn = ack->max == AUTO ? max : ack->max,
			.cdmsn = ack->cdmsn == AUTO ? lagging_cdmsn(ack->tag) : ack->cdmsn,
			.status = ack->rnr ? MRT_ACK_BRNR | ack->backoff : !!ack->sack,
			.cnp = ack->cnp, .ports = ack->ports,
			.sack = { ack->sack, ack->sack >> 32 }, .rnr = { ack->rnr, ack->rnr >> 32 },
		},
	};
	const struct mrt_pkt *cause = find_sent(ack->flow, pkt.ack.max_fsn);

	if (ack->status != AUTO)
		pkt.ack.status = ack->status;
	else
		flows[ack->flow].to_ack = ack->cum + 1;
	if (ack->echo != AUTO)
		pkt.timestamp = ack->echo;
	else
		pkt.timestamp = cause ? cause->timestamp : host.now;
	via_wire(&pkt, ack->vector_bytes == AUTO ? AUTO : MRT_ACK_LEN + ack->vector_bytes, false);
}

/* Table 8.5: an HRNR or an error NAK. */
void peer_nak(const struct mrt_pkt *pkt, u8 status)
{
	peer_ack(.flow = pkt->flow, .tag = pkt->tag, .cum = pkt->data.fsn, .cdmsn = pkt->data.msn,
		 .status = status);
}

/* Acks what has been sent so far, and not what those acks release. */
void peer_ack_all(void)
{
	bool link_busy = host.link_busy;
	u32 flow;

	host.link_busy = true;
	for (flow = 0; flow < conn.cfg.tx_flows; flow++)
		if (conn.flows[flow].outstanding)
			peer_ack(.flow = flow, .cum = next_fsn(flow) - 1);
	host.link_busy = link_busy;
	transmit();
}

void peer_cancel(u8 tag, u16 posted_csn)
{
	peer_packet(&(struct mrt_pkt){
		.opcode = MRT_OP_RNR_CANCEL, .tag = tag, .dest_qp = OUR_QPN, .src_qp = PEER_QPN,
		.cancel = { .posted_csn = posted_csn, .flows = 64 },
	});
}
