// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Makes every type of packet that verbs can cause, with the values that run.sh looks for. */

#include "lib/harness.h"

#define SIZE 2049

PAIR_FIXTURE(traffic, pair_open(PAIR, (struct config){ .mtu = IBV_MTU_1024, .psn = 0x70009 }));

TEST_F(traffic, of_every_type)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ, READ_WITH_IMM,
	};
	struct span local = memory_new(A->pd, SIZE, ACCESS_ALL);
	struct span remote = memory_new(B->pd, SIZE, ACCESS_ALL);
	struct span result = part(local, 0, 8), target = part(remote, 0, 8);
	uint64_t hrnr = host_counter(B->host, "tx_hrnr"), brnr = host_counter(B->host, "tx_brnr");
	struct request invalidate = request(4, IBV_WR_SEND_WITH_INV, NOTHING, NOTHING);

	pair_create_qps(PAIR);
	end_to_init(A);
	end_to_rtr(A);
	end_to_rts(A);
	post(A->qp, request(1, IBV_WR_SEND, local, NOTHING));
	host_await_counter(B->host, "tx_hrnr", hrnr + 1);
	end_to_init(B);
	end_to_rtr(B);
	host_await_counter(B->host, "tx_brnr", brnr + 1);
	post_recv(B->qp, 1, remote);
	expect_copy(remote, local);
	expect_success(A->send_cq, 1);
	expect_success(B->recv_cq, 1);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		transfer(PAIR, opcodes[i], local, remote);

	store_word(target, 1000);
	post(A->qp, atomic_request(2, IBV_WR_ATOMIC_FETCH_AND_ADD, result, target, 234, 0));
	post(A->qp, atomic_request(3, IBV_WR_ATOMIC_CMP_AND_SWP, result, target, 1234, 77));
	expect_success(A->send_cq, 2);
	expect_success(A->send_cq, 3);
	expect_word(result, 1234);
	expect_word(target, 77);

	post_recv(B->qp, 4, NOTHING);
	invalidate.wr.invalidate_rkey = 0xbad;
	post(A->qp, invalidate);
	expect_wc(A->send_cq, 4, IBV_WC_REM_ACCESS_ERR);
	EXPECT_NE(IBV_WC_SUCCESS, await_wc(B->recv_cq).status);
}
