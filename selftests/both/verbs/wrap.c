// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ends of the 16-bit sequence spaces: MSN, CSN, FSN and POSN. */

#include "lib/harness.h"

#define SPACE	65536

/* A PSN is CSN << 16 | MSN in 24 bits, so only a long run reaches the CSN's wrap. */
#define HIGHEST_FIRST_CSN	0xff

static const enum ibv_wr_opcode mixed[] = {
	IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ,
	READ_WITH_IMM,
};

static const enum ibv_wr_opcode consuming[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM };

NETWORK_FIXTURE(wrap, {});

TEST_F(wrap, msn_wraps_with_messages_in_flight)
{
	pair_up(PAIR, (struct config){
		.lossy = variant->lossy,
		.psn = HIGHEST_FIRST_CSN << 16 | (SPACE - 100),
	});
	stream(PAIR, 300, 3 * mtu_bytes(PAIR), mixed, ARRAY_SIZE(mixed), ACCESS_ALL);
}

/*
 * Each message is one packet of the only flow, and takes an FSN, an MSN and a
 * CSN. Faults start shortly before the wraps, or getting there would take minutes.
 */
TEST_F(wrap, fsn_and_csn_wrap_on_one_flow)
{
	const unsigned int margin = 300 + HIGHEST_FIRST_CSN;
	uint64_t retransmits, refusals;

	pair_up(PAIR, (struct config){
		.psn = HIGHEST_FIRST_CSN << 16,
		.depth = 256,
		.setting = { "tx_flows", 1 },
	});
	if (lab_on_debug_kernel())
		SKIP(return, "65,536 messages take this kernel too long");
	refusals = lab_counter("tx_brnr");
	stream(PAIR, SPACE - margin, 32, consuming, ARRAY_SIZE(consuming), ACCESS_ALL);
	/* A refused packet takes a second FSN, which would bring the wrap forward. */
	ASSERT_LT(lab_counter("tx_brnr") - refusals, margin / 2);

	lab_set_faults(variant->lossy);
	retransmits = lab_counter("tx_retransmits");
	stream(PAIR, margin + 300, 32, consuming, ARRAY_SIZE(consuming), ACCESS_ALL);
	if (variant->lossy)
		EXPECT_GT(lab_counter("tx_retransmits"), retransmits);
}
