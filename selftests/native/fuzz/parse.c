// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Any bytes as one packet. Parsing must read no more than it is promised, and
 * account for every byte. What it accepts must survive being built again.
 */
#include <stdlib.h>

#include "host.h"
#include "input.h"

/* An exact allocation, so that ASan sees a read past the promised bytes. */
static int parse_copy(struct mrt_pkt *pkt, const u8 *data, u32 len)
{
	u32 promised = min_t(u32, len, MRT_MAX_HEADER);
	u8 *head = malloc(promised ?: 1);
	int offset;

	require(head);
	memcpy(head, data, promised);
	memset(pkt, 0, sizeof(*pkt));
	offset = mrt_parse(pkt, head, len);
	free(head);
	return offset;
}

static bool can_build(const struct mrt_pkt *pkt)
{
	if (pkt->opcode == MRT_OP_CONTROL)
		return pkt->echo.type <= MRT_ECHO_RESPONSE;
	return pkt->opcode == MRT_OP_ACK || pkt->opcode == MRT_OP_RNR_CANCEL ||
	       mrt_opcode_is_data(pkt->opcode);
}

static void rebuild(const struct mrt_pkt *pkt)
{
	u32 pad = mrt_opcode_is_data(pkt->opcode) ? mrt_pad_len(pkt) : 0;
	u8 head[MRT_MAX_HEADER] = {};
	struct mrt_pkt again;
	u32 len = mrt_build(pkt, head);

	require(len == mrt_header_len(pkt));
	require(parse_copy(&again, head, len + pkt->len + pad) > 0);
	/* We always send whole vectors. */
	if (pkt->opcode == MRT_OP_ACK)
		again.ack.sack_bits = pkt->ack.sack_bits;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): both began as zeroes. */
	require(!memcmp(pkt, &again, sizeof(again)));
}

/* A stranger's address may be forged, so no answer may be larger than its cause. */
static void answer(const struct mrt_pkt *pkt, u32 len)
{
	struct mrt_config cfg;
	struct mrt_pkt reply;

	mrt_config_defaults(&cfg);
	if (pkt->opcode == MRT_OP_CONTROL && pkt->echo.type == MRT_ECHO_REQUEST)
		mrt_reply_echo(&cfg, NULL, pkt, &reply);
	else if (!mrt_reply_not_ready(&cfg, pkt, &reply))
		return;
	require(reply.dest_qp == pkt->src_qp && reply.src_qp == pkt->dest_qp);
	require(mrt_header_len(&reply) + reply.len <= len);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct mrt_pkt pkt;
	int offset = parse_copy(&pkt, data, size);

	if (offset < 0) {
		require(-offset >= MRT_PARSE_SHORT && -offset <= MRT_PARSE_VERSION);
		return 0;
	}
	require(offset >= MRT_BASE_LEN && offset <= size && pkt.len <= size - offset);
	if (mrt_opcode_is_data(pkt.opcode))
		require(size - offset - pkt.len == (data[17] & 0x0f));
	if (can_build(&pkt))
		rebuild(&pkt);
	answer(&pkt, size);
	return 0;
}
