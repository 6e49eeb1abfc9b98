// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Two QPs that are reset and connected again at once, on a link that still holds their packets. */

#include "lib/harness.h"

#define ROUNDS 12

FIXTURE(reconnect) { struct pair pair; };
FIXTURE_VARIANT(reconnect) { uint32_t psn_step; };
FIXTURE_VARIANT_ADD(reconnect, new_psn) { 0x13579 };
FIXTURE_VARIANT_ADD(reconnect, next_psn) { 1 };
FIXTURE_VARIANT_ADD(reconnect, same_psn) { 0 };

FIXTURE_SETUP(reconnect)
{
	pair_up(PAIR, (struct config){});
	lab_set_delay("10ms");
}

FIXTURE_TEARDOWN(reconnect)
{
	lab_set_delay(NULL);
	pair_close(PAIR);
}

static void start_over(struct pair *pair, uint32_t psn_step)
{
	must(move_qp(pair->a.qp, IBV_QPS_RESET));
	must(move_qp(pair->b.qp, IBV_QPS_RESET));
	pair->config.psn = (pair->config.psn + psn_step) & 0xffffff;
	pair_connect(pair);
}

TEST_F(reconnect, completion_is_for_the_new_write)
{
	struct span local = memory_new(A->pd, 30000, 0);
	struct span remote = memory_new(B->pd, 30000, ACCESS_ALL);

	for (int round = 0; round < ROUNDS; round++) {
		refill(local);
		transfer(PAIR, IBV_WR_RDMA_WRITE, local, remote);
		start_over(PAIR, variant->psn_step);
	}
}

TEST_F(reconnect, request_in_flight_at_the_reset_leaves_no_trace)
{
	struct span local = memory_new(A->pd, 200000, ACCESS_ALL);
	struct span remote = memory_new(B->pd, 200000, ACCESS_ALL);
	struct span old_local = memory_new(A->pd, 200000, ACCESS_ALL);
	struct span old_remote = memory_new(B->pd, 200000, ACCESS_ALL);

	for (int round = 0; round < ROUNDS / 3; round++) {
		enum ibv_wr_opcode opcode = round % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;

		refill(old_local);
		post(A->qp, request(1, opcode, old_local, old_remote));
		start_over(PAIR, variant->psn_step);
		expect_anything(old_local);
		expect_anything(old_remote);

		refill(local);
		transfer(PAIR, opcode, local, remote);
		ASSERT_TRUE(memory_as_expected());
	}
}
