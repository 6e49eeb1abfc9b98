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

PAIR_FIXTURE(long_message, pair_up(PAIR, (struct config){ .mtu = IBV_MTU_256 }));

#define TOO_LONG	((SPACE + 2) * 256 + 1)

static void transfer_too_long(const struct pair *pair, enum ibv_wr_opcode opcode)
{
	transfer(pair, opcode, memory_new(pair->a.pd, TOO_LONG, ACCESS_ALL),
		 memory_new(pair->b.pd, TOO_LONG, ACCESS_ALL));
	exercise(pair);
}

TEST_F(long_message, write_of_over_65536_packets_has_one_completion)
{
	transfer_too_long(PAIR, IBV_WR_RDMA_WRITE);
}

TEST_F(long_message, read_of_over_65536_packets_has_one_completion)
{
	transfer_too_long(PAIR, IBV_WR_RDMA_READ);
}

TEST_F(long_message, send_of_over_65536_packets_is_a_length_error)
{
	post_recv(B->qp, 1, memory_new(B->pd, TOO_LONG, ACCESS_ALL));
	post(A->qp, request(2, IBV_WR_SEND, memory_new(A->pd, TOO_LONG, 0), NOTHING));
	expect_wc(A->send_cq, 2, IBV_WC_LOC_LEN_ERR);
}
