// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What holds in every test: the rules of section 9.2, and QWND = the sum of FWND. */
#include "rules.h"

static void check_base(const struct mrt_pkt *pkt)
{
	require(pkt->dest_qp == PEER_QPN && pkt->src_qp == OUR_QPN);
}

static void check_write(const struct mrt_pkt *pkt)
{
	u64 end = (u64)pkt->data.posn * host.mtu + pkt->len;
	bool last = end == pkt->data.length;

	require(last || (pkt->len == host.mtu && end < pkt->data.length));
	require(pkt->len || pkt->opcode == MRT_OP_WRITE_IMM_LAST);
	if (pkt->opcode != MRT_OP_WRITE)
		require(last == (pkt->opcode == MRT_OP_WRITE_IMM_LAST));
}

static void check_retransmission(const struct mrt_pkt *pkt)
{
	const struct mrt_pkt *original = find_sent(pkt->flow, pkt->data.fsn);

	require(pkt->data.flags & MRT_F_ACK_REQ);
	require(mrt_before(pkt->data.fsn, next_fsn(pkt->flow)));
	if (!original)
		return;
	require(pkt->opcode == original->opcode && pkt->tag == original->tag);
	require(pkt->data.msn == original->data.msn && pkt->data.posn == original->data.posn);
}

void check_data(const struct mrt_pkt *pkt)
{
	const struct mrt_data_hdr *data = &pkt->data;

	check_base(pkt);
	require(pkt->entropy >= 49152 && pkt->flow < conn.cfg.tx_flows);
	/* The top bit changes with each reset. */
	require(pkt->timestamp == (u32)host.now + conn.former.stamp_flip);
	require(pkt->len <= host.mtu);
	require(!device.link_gbps || pkt->rate <= device.link_gbps);
	require(!mrt_before(data->fsn, data->una));
	if (data->flags & MRT_F_RETRANSMIT)
		check_retransmission(pkt);
	else
		require(data->fsn == next_fsn(pkt->flow) && !(data->flags & MRT_F_TIMEOUT));

	switch (pkt->opcode) {
	case MRT_OP_WRITE:
	case MRT_OP_WRITE_IMM:
	case MRT_OP_WRITE_IMM_LAST:
		check_write(pkt);
		break;
	case MRT_OP_READ:
	case MRT_OP_READ_IMM:
	case MRT_OP_FETCH_ADD:
	case MRT_OP_CMP_SWAP:
	case MRT_OP_ATOMIC_RESPONSE:
		require(!data->posn && !pkt->len);
		break;
	}
}

bool is_cumulative(const struct mrt_pkt *ack)
{
	return ack->ack.status <= 1 || ack->ack.status >> 5 == 2;
}

void check_ack(const struct mrt_pkt *pkt)
{
	const struct mrt_ack_hdr *ack = &pkt->ack;
	u16 span = ack->max_fsn - ack->cum_fsn;
	u32 bit, refused = 0;

	check_base(pkt);
	require(!(ack->status & 0x10) && ack->status <= MRT_NAK_OPERATION);
	if (!is_cumulative(pkt)) {
		require(!span);
		require(ack->status == MRT_NAK_FLOW ? pkt->flow : !pkt->rate);
		return;
	}

	require(span <= MRT_SACK_BITS && !span == !ack->status);
	for (bit = 0; span && bit < MRT_SACK_BITS; bit++) {
		u32 set = mrt_test_bit(ack->sack, bit) + mrt_test_bit(ack->rnr, bit);

		/* In one vector at most, and MaxFSN is the last that is in either. */
		require(set <= (bit < span) && set >= (bit + 1 == span));
		refused += mrt_test_bit(ack->rnr, bit);
	}
	require(!refused == (ack->status <= MRT_ACK_SELECTIVE));
}

void check_cancel(const struct mrt_pkt *pkt)
{
	check_base(pkt);
	require(pkt->opcode == MRT_OP_RNR_CANCEL && pkt->cancel.flows);
}

void check_windows(void)
{
	u32 i, sum = 0;

	if (!conn.open)
		return;
	for (i = 0; i < conn.cfg.tx_flows; i++) {
		require(conn.flows[i].fwnd <= conn.cfg.fwnd_max);
		sum += conn.flows[i].fwnd;
	}
	require(conn.window.qwnd == sum);
}
