// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Requests of more packets than one message can have. */

#include "lib/harness.h"

/* At the smallest MTU */
#define LONGEST (65536UL * 256)

PAIR_FIXTURE(long_requests, pair_up(PAIR, (struct config){ .mtu = IBV_MTU_256 }));

TEST_F(long_requests, write_and_read_are_split_under_one_completion)
{
	struct span local = memory_new(A->pd, LONGEST + 300, ACCESS_ALL);
	struct span remote = memory_new(B->pd, LONGEST + 300, ACCESS_ALL);

	transfer(PAIR, IBV_WR_RDMA_WRITE, local, remote);
	refill(remote);
	transfer(PAIR, IBV_WR_RDMA_READ, local, remote);
	exercise(PAIR);
}

TEST_F(long_requests, error_in_the_first_part_is_reported_once)
{
	struct span remote = memory_new(B->pd, 64, ACCESS_ALL);

	post(A->qp, request(1, IBV_WR_RDMA_WRITE, memory_new(A->pd, LONGEST + 1, 0), remote));
	expect_wc(A->send_cq, 1, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(long_requests, those_that_consume_a_receive_are_a_length_error)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM, READ_WITH_IMM,
	};
	struct span local = memory_new(A->pd, LONGEST + 1, ACCESS_ALL);
	struct span remote = memory_new(B->pd, LONGEST + 1, ACCESS_ALL);

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct pair other;

		pair_add_connection(&other, PAIR);
		post(other.a.qp, request(i, opcodes[i], local, remote));
		expect_wc(A->send_cq, i, IBV_WC_LOC_LEN_ERR);
	}
}
