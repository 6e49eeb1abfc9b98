// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues (section 3.4.1). */
#include "lib/fixture.h"

/* Tags 0 and 1 share a queue. */
static void open_shared(u32 recvs)
{
	tags[0].shared_recv = true;
	tags[1].shared_recv = true;
	host_open();
	post_recvs(0, recvs);
}

TEST_F(unit, buffers_go_by_arrival_and_completions_by_msn)
{
	open_shared(2);
	peer_send(1);
	peer_send(0);
	EXPECT_EQ(1, recv_done(0)->id);
	EXPECT_TRUE(holds(recv_done(0)->buffer, 0, 8));
	EXPECT_EQ(0, recv_done(1)->id);
	EXPECT_TRUE(holds(recv_done(1)->buffer, 1, 8));
}

TEST_F(unit, every_packet_of_a_message_finds_the_same_buffer)
{
	open_shared(2);
	peer_data(MRT_OP_SEND, .len = MTU);
	peer_send(0, .tag = 1);
	peer_send(0, .posn = 1);
	EXPECT_EQ(1, recv_done(0)->id);
	EXPECT_TRUE(holds(recv_done(1)->buffer, 0, MTU + 8));
}

TEST_F(unit, later_messages_cannot_take_the_last_buffers)
{
	open_shared(3);
	peer_send(3);
	peer_send(2);
	peer_send(1);
	peer_send(0);
	EXPECT_TRUE(is_refused(0));
	EXPECT_EQ(3, host.recvs_done);
}

TEST_F(unit, only_sends_draw_from_the_queue)
{
	open_shared(3);
	peer_write(0, 0, 1);
	peer_data(MRT_OP_READ, .msn = 1, .total = 8);
	peer_send(2, .csn = 0);
	EXPECT_EQ(2, recvs_waiting(0));
}

TEST_F(unit, empty_queue_refuses_its_tags_but_not_a_private_one)
{
	open_shared(0);
	post_recvs(2, 1);
	peer_send(0, .tag = 0);
	peer_send(0, .tag = 1);
	peer_send(0, .tag = 2);
	EXPECT_TRUE(is_refused(0) && is_refused(1) && is_acked(2));
	post_recvs(0, 1);
	peer_send(0, .tag = 1);
	EXPECT_EQ(1, recv_done(1)->tag);
}

/* Section 5.3.4 */
TEST_F(unit, error_flushes_drawn_buffers_and_leaves_the_queue)
{
	open_shared(3);
	peer_data(MRT_OP_SEND, .len = MTU);
	mrt_tag_abort(&tags[0], host.now);
	EXPECT_EQ(MRT_FLUSHED, recv_done(0)->status);
	EXPECT_EQ(2, recvs_waiting(1));
	peer_send(0, .tag = 1);
	EXPECT_EQ(MRT_OK, recv_done(1)->status);
}

TEST_HARNESS_MAIN
