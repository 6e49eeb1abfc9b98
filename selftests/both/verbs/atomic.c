// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Fetch-and-add and compare-and-swap. */

#include "lib/harness.h"

#define ADD	IBV_WR_ATOMIC_FETCH_AND_ADD
#define SWAP	IBV_WR_ATOMIC_CMP_AND_SWP

NETWORK_FIXTURE(atomics, pair_up(PAIR, (struct config){ .lossy = variant->lossy }));

TEST_F(atomics, fetch_add_returns_the_old_value_in_host_order)
{
	struct span result = slot(memory_new(A->pd, 24, ACCESS_ALL), 1, 8);
	struct span target = slot(memory_new(B->pd, 24, ACCESS_ALL), 1, 8);
	struct ibv_wc wc;

	store_word(target, 0x01020304ffffffff);
	expect_word(result, 0x01020304ffffffff);
	expect_word(target, 0x0102031500000001);
	post(A->qp, atomic_request(1, ADD, result, target, 0x1000000002, 0));

	wc = expect_success(A->send_cq, 1);
	EXPECT_EQ(IBV_WC_FETCH_ADD, wc.opcode);
	EXPECT_EQ(8, wc.byte_len);
}

TEST_F(atomics, compare_swap_stores_only_on_a_match)
{
	const uint64_t old = 0x1122334455667788, new = 0x99aabbccddeeff00;
	struct span result = memory_new(A->pd, 8, ACCESS_ALL);
	struct span target = memory_new(B->pd, 8, ACCESS_ALL);

	store_word(target, old);
	expect_word(result, old);
	post(A->qp, atomic_request(1, SWAP, result, target, old ^ 1ULL << 63, new));
	EXPECT_EQ(IBV_WC_COMP_SWAP, expect_success(A->send_cq, 1).opcode);
	ASSERT_TRUE(memory_as_expected());

	refill(result);
	expect_word(result, old);
	expect_word(target, new);
	post(A->qp, atomic_request(2, SWAP, result, target, old, new));
	expect_success(A->send_cq, 2);
}

/* The queue is deeper than max_rd_atomic. */
TEST_F(atomics, pipelined_adds_run_once_each_and_in_order)
{
	const unsigned int count = 300;
	struct span results = memory_new(A->pd, count * 8, ACCESS_ALL);
	struct span target = memory_new(B->pd, 8, ACCESS_ALL);

	store_word(target, 0);
	expect_word(target, count);
	for (unsigned int i = 0; i < count + DEFAULT_DEPTH; i++) {
		if (i >= DEFAULT_DEPTH)
			expect_success(A->send_cq, i - DEFAULT_DEPTH);
		if (i >= count)
			continue;
		expect_word(slot(results, i, 8), i);
		post(A->qp, atomic_request(i, ADD, slot(results, i, 8), target, 1, 0));
	}
}

/* Section 3.2.2, on memory whose Writes are not otherwise ordered. */
TEST_F(atomics, atomic_runs_after_the_writes_before_it)
{
	struct span local = memory_new(A->pd, 32 * KIB, 0);
	struct span result = memory_new(A->pd, 8, ACCESS_ALL);
	struct span remote = memory_new(B->pd, 32 * KIB, ACCESS_RELAXED);
	struct span last = part(remote, remote.length - 8, 8);

	for (int round = 0; round < 20; round++) {
		refill(local);
		expect_copy(remote, local);
		expect_copy(result, part(local, local.length - 8, 8));
		expect_word(last, load_word(part(local, local.length - 8, 8)) + 1);

		post(A->qp, request(1, IBV_WR_RDMA_WRITE, local, remote));
		post(A->qp, atomic_request(2, ADD, result, last, 1, 0));
		expect_success(A->send_cq, 1);
		expect_success(A->send_cq, 2);
		ASSERT_TRUE(memory_as_expected());
	}
}

PAIR_FIXTURE(atomic, pair_up(PAIR, (struct config){}));

TEST_F(atomic, two_connections_lose_no_add)
{
	struct span results = memory_new(A->pd, 8, ACCESS_ALL);
	struct span target = memory_new(B->pd, 8, ACCESS_ALL);
	struct pair other;

	pair_add_connection(&other, PAIR);
	store_word(target, 0);
	expect_word(target, 10 * 2 * DEFAULT_DEPTH);
	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < 2 * DEFAULT_DEPTH; i++)
			post(i % 2 ? A->qp : other.a.qp,
			     atomic_request(1, ADD, results, target, 1, 0));
		for (int i = 0; i < 2 * DEFAULT_DEPTH; i++)
			expect_success(A->send_cq, 1);
	}
	expect_anything(results);
}

TEST_F(atomic, misaligned_target_is_an_invalid_request)
{
	post(A->qp, atomic_request(1, ADD, memory_new(A->pd, 8, ACCESS_ALL),
				   part(memory_new(B->pd, 16, ACCESS_ALL), 4, 8), 1, 0));
	expect_wc(A->send_cq, 1, IBV_WC_REM_INV_REQ_ERR);
	EXPECT_EQ(B->qp, await_event(B, IBV_EVENT_QP_REQ_ERR).element.qp);
}

TEST_F(atomic, longer_result_buffer_gets_the_result_in_its_first_8_bytes)
{
	struct span result = memory_new(A->pd, 24, ACCESS_ALL);
	struct span target = memory_new(B->pd, 8, ACCESS_ALL);

	store_word(target, 7);
	expect_word(part(result, 0, 8), 7);
	expect_word(target, 8);
	post(A->qp, atomic_request(1, ADD, result, target, 1, 0));
	EXPECT_EQ(8, expect_success(A->send_cq, 1).byte_len);
}

TEST_F(atomic, result_buffer_shorter_than_8_bytes_is_a_length_error)
{
	post(A->qp, atomic_request(1, ADD, memory_new(A->pd, 4, ACCESS_ALL),
				   memory_new(B->pd, 8, ACCESS_ALL), 1, 0));
	expect_wc(A->send_cq, 1, IBV_WC_LOC_LEN_ERR);
}
