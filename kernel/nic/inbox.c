// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From received bytes to parsed packets, before any connection is locked.
 *
 * The good packets of a batch go into the CPU's inbox. Consecutive packets of one message form a
 * run, whose payloads claim.c can place together.
 */
#include "conn.h"
#include "scratch.h"

static bool may_follow_opcode(u8 opcode, u8 before)
{
	if (before == MRT_OP_SEND)
		return opcode == MRT_OP_SEND || opcode == MRT_OP_SEND_LAST ||
		       opcode == MRT_OP_SEND_IMM || opcode == MRT_OP_SEND_INV;
	if (before == MRT_OP_WRITE_IMM)
		return opcode == MRT_OP_WRITE_IMM || opcode == MRT_OP_WRITE_IMM_LAST;
	return opcode == before && (opcode == MRT_OP_WRITE || opcode == MRT_OP_READ_RESPONSE);
}

/* Does @pkt continue @before, in the same message and flow, as mrt_forecast() requires? */
static bool packet_follows(const struct mrt_pkt *pkt, const struct mrt_pkt *before)
{
	const struct mrt_data_hdr *data = &pkt->data, *last = &before->data;
	bool writes = before->opcode == MRT_OP_WRITE || before->opcode == MRT_OP_WRITE_IMM;

	return may_follow_opcode(pkt->opcode, before->opcode) && pkt->len == before->len &&
	       pkt->dest_qp == before->dest_qp && pkt->src_qp == before->src_qp &&
	       pkt->flow == before->flow && pkt->tag == before->tag && data->msn == last->msn &&
	       data->fsn == (u16)(last->fsn + 1) && data->posn == last->posn + 1 &&
	       (!writes || (data->addr == last->addr && data->rkey == last->rkey &&
			    data->length == last->length));
}

static void find_runs(struct mrn_inbox *inbox)
{
	u32 i = inbox->count;

	while (i--) {
		inbox->run[i] = 1;
		if (i + 1 < inbox->count &&
		    packet_follows(&inbox->packets[i + 1], &inbox->packets[i]))
			inbox->run[i] += inbox->run[i + 1];
	}
}

/* Steps @at over a packet of @len bytes, and adds it to the inbox if it is good. */
static void admit_packet(struct mrn_inbox *inbox, struct mrn_device *dev,
			 const struct mrn_arrival *arrival, struct mrt_payload *at, u32 len)
{
	static const u8 reasons[] = {
		[MRT_PARSE_SHORT] = MRT_C_RX_TOO_SHORT,
		[MRT_PARSE_FOREIGN] = MRT_C_RX_BAD_OPCODE,
		[MRT_PARSE_VERSION] = MRT_C_RX_BAD_VERSION,
	};
	const struct mrn_framing *framing = &mrn_framings[arrival->encapsulation];
	struct mrt_payload *payload = &inbox->payloads[inbox->count];
	struct mrt_pkt *pkt = &inbox->packets[inbox->count];
	struct mrn_opening opening = { {}, len, pkt, &inbox->seals[inbox->count] };
	u8 head[MRT_MAX_HEADER];
	int offset;

	if (unlikely(len < mrn_framed_len(framing, MRT_BASE_LEN))) {
		at->offset += len;
		mrn_count(dev, MRT_C_RX_TOO_SHORT);
		return;
	}
	mrt_payload_settle(at);
	opening.packet = *at;
	at->offset += len;
	pkt->entropy = arrival->entropy;
	pkt->queue = arrival->queue;
	pkt->ce = arrival->ce;
	if (framing->open && !framing->open(dev, arrival, &opening))
		return;

	/* Parse a copy of the headers: a sender on this host may still write to the packet. */
	*payload = opening.packet;
	mrt_payload_copy(&opening.packet, head, min_t(u32, opening.len, sizeof(head)));
	offset = mrt_parse(pkt, head, opening.len);
	if (unlikely(offset < 0)) {
		mrn_count(dev, reasons[-offset]);
		return;
	}
	if (framing->trim && mrt_opcode_is_data(pkt->opcode))
		framing->trim(pkt, offset, opening.len);
	payload->offset += offset;
	inbox->count++;
}

static bool inbox_has_room(const struct mrn_inbox *inbox)
{
	return inbox->count < MRN_INBOX_SIZE && inbox->plain_len + MRN_MAX_FRAME <= MRN_PLAIN_SIZE;
}

static void count_for_plane(const struct mrn_inbox *inbox, struct mrn_plane *plane)
{
	u32 i, packets = 0, bytes = 0, marked = 0;

	for (i = 0; i < inbox->count; i++) {
		if (mrt_opcode_is_data(inbox->packets[i].opcode)) {
			packets++;
			bytes += inbox->packets[i].len;
			marked += inbox->packets[i].ce;
		}
	}
	mrn_plane_count(plane, MRN_P_RX_PACKETS, packets);
	mrn_plane_count(plane, MRN_P_RX_BYTES, bytes);
	mrn_plane_count(plane, MRN_P_RX_MARKED, marked);
}

/**
 * mrn_inbox_fill() - Put the next packets of a batch into an inbox, in place of what it held
 * @inbox: this CPU's
 * @dev: the device, whose framing the caller has found to be that of @arrival
 * @arrival: how the packets came
 * @at: the first packet. It is moved past those that are taken.
 * @len: the bytes from there on
 * @size: of each packet but the last
 *
 * Return: the bytes that are left, for which there was no room.
 */
u32 mrn_inbox_fill(struct mrn_inbox *inbox, struct mrn_device *dev,
		   const struct mrn_arrival *arrival, struct mrt_payload *at, u32 len, u32 size)
{
	u32 n;

	inbox->count = 0;
	inbox->plain_len = 0;
	for (; len && inbox_has_room(inbox); len -= n) {
		n = min(len, size);
		admit_packet(inbox, dev, arrival, at, n);
	}
	count_for_plane(inbox, &dev->planes[arrival->plane]);
	find_runs(inbox);
	return len;
}
