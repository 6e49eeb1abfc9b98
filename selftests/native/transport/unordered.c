// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Unordered completions and the completion fence (sections 3.3.2 and 3.3.3). */
#include "lib/fixture.h"

/* Three Sends, of which the peer has acked the last two. */
static void first_of_three_is_missing(u8 second_flags)
{
	host_open();
	post(0, .kind = MRT_SEND);
	post(0, .kind = MRT_SEND, .flags = second_flags);
	post(0, .kind = MRT_SEND);
	peer_ack(.cum = NOTHING, .sack = 0b110);
}

/* Figure 3.5 */
TEST_F(unit, receive_completes_on_arrival_in_its_own_buffer)
{
	tags[0].unordered_recv = true;
	host_open();
	post_recvs(0, 2);
	peer_send(1);
	EXPECT_EQ(1, recv_done(0)->id);
	EXPECT_TRUE(holds(recv_done(0)->buffer, 1, 8));
	EXPECT_EQ(0xffff, ack(-1)->ack.cdmsn);
	peer_send(0);
	EXPECT_EQ(2, host.recvs_done);
	EXPECT_EQ(1, ack(-1)->ack.cdmsn);
}

TEST_F(unit, receive_still_waits_for_all_of_its_own_data)
{
	tags[0].unordered_recv = true;
	host_open();
	post_recvs(0, 2);
	peer_write(1, 1, 2, .op = MRT_OP_WRITE_IMM_LAST, .csn = 1);
	EXPECT_EQ(0, host.recvs_done);
	peer_write(1, 0, 2, .op = MRT_OP_WRITE_IMM, .csn = 1);
	EXPECT_EQ(1, recv_done(0)->id);
}

TEST_F(unit, fenced_receive_waits_and_holds_no_later_one)
{
	tags[0].unordered_recv = true;
	host_open();
	post_recv(0, 8);
	post_recv(0, 8)->fence = true;
	post_recv(0, 8);
	peer_send(1);
	peer_send(2);
	peer_send(0);
	EXPECT_EQ(2, recv_done(0)->id);
	EXPECT_EQ(0, recv_done(1)->id);
	EXPECT_EQ(1, recv_done(2)->id);
}

TEST_F(unit, receive_passes_a_read_with_immediate)
{
	tags[0].unordered_recv = true;
	host_open();
	post_recvs(0, 2);
	peer_data(MRT_OP_READ_IMM, .total = 8);
	peer_send(1);
	EXPECT_EQ(1, recv_done(0)->id);
	peer_ack_all();
	EXPECT_EQ(0, recv_done(1)->id);
}

TEST_F(unit, send_completes_when_acked)
{
	tags[0].unordered_send = true;
	first_of_three_is_missing(0);
	EXPECT_EQ(2, host.requests_done);
	peer_ack_all();
	EXPECT_EQ(0, request_done(2)->id);
}

TEST_F(unit, read_completes_when_answered)
{
	tags[0].unordered_send = true;
	host_open();
	post(0, .kind = MRT_READ, .len = 8);
	post(0, .kind = MRT_READ, .len = 8);
	peer_ack_all();
	EXPECT_EQ(0, host.requests_done);
	peer_data(MRT_OP_READ_RESPONSE, .msn = 1, .len = 8);
	EXPECT_EQ(1, request_done(0)->id);
}

TEST_F(unit, completion_fence_holds_only_its_own_request)
{
	tags[0].unordered_send = true;
	first_of_three_is_missing(MRT_MSG_COMPLETION_FENCE);
	peer_ack_all();
	EXPECT_EQ(2, request_done(0)->id);
	EXPECT_EQ(0, request_done(1)->id);
	EXPECT_EQ(1, request_done(2)->id);
}

TEST_F(unit, execution_fence_waits_for_every_earlier_request)
{
	tags[0].unordered_send = true;
	first_of_three_is_missing(0);
	post(0, .kind = MRT_FETCH_ADD, .len = 8, .flags = MRT_MSG_FENCE);
	EXPECT_EQ(3, next_fsn(0));
	peer_ack_all();
	EXPECT_EQ(MRT_OP_FETCH_ADD, sent(-1)->opcode);
}

TEST_F(unit, mode_belongs_to_one_queue_of_one_tag)
{
	tags[0].unordered_recv = true;
	tags[1].unordered_send = true;
	first_of_three_is_missing(0);
	post_recvs(1, 2);
	peer_send(1, .tag = 1);
	EXPECT_EQ(0, host.requests_done);
	EXPECT_EQ(0, host.recvs_done);
}

TEST_F(unit, error_does_not_complete_a_receive_twice)
{
	tags[0].unordered_recv = true;
	host_open();
	post_recvs(0, 2);
	peer_send(1);
	mrt_tag_abort(&tags[0], host.now);
	ASSERT_EQ(2, host.recvs_done);
	EXPECT_EQ(0, recv_done(1)->id);
	EXPECT_EQ(MRT_FLUSHED, recv_done(1)->status);
}

/* The peer may have acked the second Write and only kept it. */
TEST_F(unit, write_completes_early_only_where_receives_are_unordered_too)
{
	u32 tag;

	tags[0].unordered_send = true;
	tags[1].unordered_send = true;
	tags[1].unordered_recv = true;
	host_open();
	for (tag = 0; tag < 4; tag++)
		post(tag % 2, .kind = MRT_WRITE, .len = 8);
	peer_ack(.cum = NOTHING, .sack = 0b1100);
	ASSERT_EQ(1, host.requests_done);
	EXPECT_EQ(3, request_done(0)->id);
}

TEST_F(unit, invalidation_keeps_its_turn_at_both_ends)
{
	tags[0].unordered_send = true;
	tags[0].unordered_recv = true;
	first_of_three_is_missing(MRT_MSG_INVALIDATE);
	EXPECT_EQ(1, host.requests_done);
	post_recvs(0, 2);
	peer_send(1, .op = MRT_OP_SEND_INV, .imm = KEY_RELAXED);
	EXPECT_EQ(0, host.recvs_done);
}

TEST_HARNESS_MAIN
