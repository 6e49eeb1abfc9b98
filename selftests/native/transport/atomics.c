// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* FetchAdd and CmpSwap at both ends (sections 3.4.3 and 8.8). */
#include "lib/fixture.h"

#define fetch_add(m, ...) peer_data(MRT_OP_FETCH_ADD, .msn = (m), .operand = 1, __VA_ARGS__)

TEST_F(unit, requester_sends_operands_and_gets_the_original)
{
	u64 original = 0x0102030405060708;

	host_open();
	post(0, .kind = MRT_CMP_SWAP, .len = 8, .addr = 64, .rkey = 3, .swap_add = 5, .compare = 6);
	EXPECT_EQ(0xd5, sent(0)->opcode);
	EXPECT_EQ(64, sent(0)->data.addr);
	EXPECT_EQ(5, sent(0)->data.swap_add);
	EXPECT_EQ(6, sent(0)->data.compare);
	peer_ack_all();
	EXPECT_EQ(0, host.requests_done);
	peer_data(MRT_OP_ATOMIC_RESPONSE, .operand = original);
	EXPECT_EQ(0, memcmp(&original, request_done(0)->buffer, 8));
	EXPECT_TRUE(is_acked(0));
}

/* Section 9.2 */
TEST_F(unit, fetch_add_sends_no_compare_data)
{
	host_open();
	post(0, .kind = MRT_FETCH_ADD, .len = 8, .swap_add = 5, .compare = 6);
	EXPECT_EQ(0xd4, sent(0)->opcode);
	EXPECT_EQ(5, sent(0)->data.swap_add);
	EXPECT_EQ(0, sent(0)->data.compare);
}

TEST_F(unit, fetch_add_answers_with_the_value_before)
{
	host_open_at(30, 0);
	*word_at(16) = 100;
	fetch_add(30, .tag = 2, .at = 16, .operand = 11);
	EXPECT_EQ(111, *word_at(16));
	EXPECT_EQ(MRT_OP_ATOMIC_RESPONSE, sent(0)->opcode);
	EXPECT_EQ(2, sent(0)->tag);
	EXPECT_EQ(30, sent(0)->data.msn);
	EXPECT_EQ(100, sent(0)->data.swap_add);
}

TEST_F(unit, cmp_swap_swaps_only_on_a_match)
{
	host_open();
	*word_at(0) = 7;
	peer_data(MRT_OP_CMP_SWAP, .compare = 8, .operand = 1);
	peer_data(MRT_OP_CMP_SWAP, .compare = 7, .operand = 2, .msn = 1);
	EXPECT_EQ(7, sent(0)->data.swap_add);
	EXPECT_EQ(7, sent(1)->data.swap_add);
	EXPECT_EQ(2, *word_at(0));
}

TEST_F(unit, neither_duplicate_nor_resent_response_runs_it_again)
{
	host_open();
	fetch_add(0);
	fetch_add(0, .fsn = 0, .una = 0);
	advance(1 * MS);
	EXPECT_TRUE(is_resent(sent(1)));
	EXPECT_EQ(0, sent(1)->data.swap_add);
	EXPECT_EQ(1, *word_at(0));
}

/* Figure 3.8, in the bare protocol */
TEST_F(unit, atomic_waits_for_earlier_writes_and_holds_no_later_one)
{
	conn.cfg.ordered_placement = 0;
	host_open();
	peer_write(0, 1, 2, .at = MTU);
	fetch_add(1);
	peer_write(2, 0, 1, .at = 8 * MTU);
	EXPECT_EQ(0, *word_at(0));
	EXPECT_EQ(2, host.writes);
	peer_write(0, 0, 2, .at = MTU);
	EXPECT_EQ(1, *word_at(0));
}

TEST_F(unit, reordered_atomics_run_in_msn_order)
{
	u32 i;

	host_open();
	for (i = 8; i--;)
		fetch_add(i);
	for (i = 0; i < 8; i++) {
		EXPECT_EQ(i, sent(i)->data.msn);
		EXPECT_EQ(i, sent(i)->data.swap_add);
	}
}

TEST_F(unit, atomic_waits_for_a_read_with_immediate_to_complete)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_READ_IMM, .total = 8);
	fetch_add(1);
	EXPECT_EQ(0, *word_at(0));
	peer_ack_all();
	EXPECT_EQ(1, *word_at(0));
	EXPECT_EQ(MRT_OP_ATOMIC_RESPONSE, sent(1)->opcode);
}

TEST_HARNESS_MAIN
