// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tags: separate streams of messages over shared flows (sections 2.2, 5.2.2 and 10.6). */
#include "lib/fixture.h"

TEST_F(unit, all_256_tags_share_the_flows_and_window)
{
	u32 i;

	for (i = NUM_TAGS; i < 256; i++)
		ASSERT_EQ(0, mrt_tag_add(&conn, &tags[i], i));
	host_open();
	for (i = 0; i < 256; i++)
		post(i, .kind = MRT_SEND);
	EXPECT_EQ(conn.cfg.fast_start_qwnd, host.sent);
	for (i = 0; i < 4; i++)
		peer_ack_all();
	for (i = 0; i < 256; i++) {
		EXPECT_EQ(i, sent(i)->tag);
		EXPECT_EQ(i, sent(i)->data.fsn);
		EXPECT_EQ(0, sent(i)->data.msn);
	}
	EXPECT_EQ(256, host.requests_done);
}

TEST_F(unit, tag_number_cannot_be_used_twice)
{
	EXPECT_EQ(-EEXIST, mrt_tag_add(&conn, &tags[NUM_TAGS], 1));
}

TEST_F(unit, each_tag_and_direction_has_its_own_initial_numbers)
{
	host_open();
	mrt_tag_start(&tags[1], 100, 10);
	mrt_tag_expect(&tags[1], 200, 20);
	post(0, .kind = MRT_SEND);
	post(1, .kind = MRT_SEND);
	EXPECT_EQ(0, sent(0)->data.msn);
	EXPECT_EQ(100, sent(1)->data.msn);
	EXPECT_EQ(10, sent(1)->data.csn);
	post_recvs(1, 1);
	peer_send(200, .tag = 1, .csn = 20);
	EXPECT_EQ(MRT_OK, recv_done(0)->status);
}

TEST_F(unit, missing_packet_holds_only_its_own_tag)
{
	host_open();
	post(0, .kind = MRT_SEND);
	post(1, .kind = MRT_SEND);
	peer_ack(.cum = NOTHING, .sack = 0b10);
	ASSERT_EQ(1, host.requests_done);
	EXPECT_EQ(1, request_done(0)->tag);

	post_recvs(0, 2);
	post_recvs(1, 1);
	peer_send(1, .fsn = 1);
	peer_send(0, .tag = 1);
	ASSERT_EQ(1, host.recvs_done);
	EXPECT_EQ(1, recv_done(0)->tag);
}

TEST_F(unit, fence_holds_only_its_own_tag)
{
	host_open();
	post(0, .kind = MRT_SEND);
	post(0, .kind = MRT_SEND, .flags = MRT_MSG_FENCE);
	post(1, .kind = MRT_SEND, .flags = MRT_MSG_FENCE);
	ASSERT_EQ(2, host.sent);
	EXPECT_EQ(1, sent(1)->tag);
}

TEST_F(unit, busy_tags_take_equal_turns)
{
	u32 i, share = 0;

	saturate(1, 8);
	post(1, .kind = MRT_WRITE, .len = 1000 * MTU);
	conn.window.epsilon = 0;
	for (i = 0; i < 100; i++) {
		peer_ack_next(0);
		share += sent(-1)->tag;
	}
	EXPECT_EQ(50, share);
}

TEST_F(unit, long_request_does_not_starve_a_response)
{
	saturate(1, 8);
	conn.window.epsilon = 0;
	peer_data(MRT_OP_READ, .total = 8);
	peer_ack_next(0);
	peer_ack_next(0);
	EXPECT_NE(sent(-1)->opcode == MRT_OP_READ_RESPONSE,
		  sent(-2)->opcode == MRT_OP_READ_RESPONSE);
}

TEST_F(unit, failed_tag_leaves_its_window_to_the_others)
{
	saturate(1, 8);
	post(1, .kind = MRT_SEND);
	peer_nak(sent(-1), MRT_NAK_ACCESS);
	EXPECT_EQ(1, sent(-1)->tag);
	EXPECT_EQ(sent(-1)->data.fsn, sent(-1)->data.una);
	peer_ack_all();
	EXPECT_EQ(MRT_OK, request_done(1)->status);
}

TEST_F(unit, error_at_the_responder_leaves_the_others_receiving)
{
	host_open();
	peer_write(0, 0, 1, .key = KEY_UNKNOWN);
	peer_write(0, 0, 1, .tag = 1, .una = 1);
	EXPECT_EQ(MRT_ACK_IN_ORDER, last_status());
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, unknown_tag_is_refused_until_it_is_added)
{
	host_open();
	peer_write(0, 0, 1, .tag = 9);
	EXPECT_TRUE(is_refused(0));
	EXPECT_EQ(MRT_ACK_BRNR | conn.cfg.brnr_backoff, last_status());
	EXPECT_EQ(0xffff, ack(-1)->ack.cdmsn);
	ASSERT_EQ(0, mrt_tag_add(&conn, &tags[9], 9));
	mrt_tag_expect(&tags[9], 0, 0);
	ASSERT_EQ(1, host.cancels);
	EXPECT_EQ(9, cancel(0)->tag);
	peer_write(0, 0, 1, .tag = 9, .una = 1);
	EXPECT_TRUE(is_acked(1));
}

TEST_F(unit, refused_messages_of_an_unknown_tag_are_not_called_delivered)
{
	host_open();
	peer_write(40000, 0, 1, .tag = 9);
	peer_write(40001, 0, 1, .tag = 9, .flow = 1);
	EXPECT_EQ(39999, ack(-1)->ack.cdmsn);
	peer_write(45000, 0, 1, .tag = 9);
	EXPECT_EQ(39999, ack(-1)->ack.cdmsn);
}

TEST_F(unit, tag_that_has_gone_keeps_its_cdmsn)
{
	host_open();
	peer_write(0, 0, 1, .tag = 1);
	peer_write(1, 0, 1, .tag = 1);
	peer_write(3, 0, 1, .tag = 1);
	ASSERT_EQ(1, ack(-1)->ack.cdmsn);
	mrt_tag_remove(&tags[1], host.now);

	peer_write(0, 0, 1, .tag = 1, .fsn = 0, .una = 0);
	EXPECT_EQ(1, ack(-1)->ack.cdmsn);
	peer_write(3, 0, 1, .tag = 1, .fsn = 2, .una = 0);
	EXPECT_EQ(1, ack(-1)->ack.cdmsn);
	peer_write(4, 0, 1, .tag = 1, .fsn = 3, .una = 0);
	EXPECT_TRUE(is_refused(3));
	EXPECT_EQ(1, ack(-1)->ack.cdmsn);
}

/* The peer would discard an ack with the old one, as never sent. */
TEST_F(unit, tag_that_has_gone_follows_a_peer_that_starts_anew)
{
	host_open();
	peer_write(0, 0, 1, .tag = 1);
	mrt_tag_remove(&tags[1], host.now);
	peer_write(60000, 0, 1, .tag = 1);
	EXPECT_EQ(59999, ack(-1)->ack.cdmsn);
}

TEST_F(unit, repeated_response_for_a_tag_that_has_gone_is_acked)
{
	host_open();
	peer_write(0, 0, 1, .tag = 1, .flow = 1);
	post(1, .kind = MRT_READ, .len = 8);
	peer_data(MRT_OP_READ_RESPONSE, .tag = 1, .len = 8);
	ASSERT_TRUE(is_acked(0));
	mrt_tag_remove(&tags[1], host.now);
	peer_data(MRT_OP_READ_RESPONSE, .tag = 1, .len = 8, .fsn = 0, .una = 0);
	EXPECT_EQ(MRT_ACK_IN_ORDER, last_status());
	EXPECT_EQ(0, ack(-1)->ack.cum_fsn);
	EXPECT_EQ(0, ack(-1)->ack.cdmsn);
}

TEST_F(unit, one_tag_can_be_reset_alone)
{
	host_open();
	post(0, .kind = MRT_SEND);
	post(1, .kind = MRT_SEND);
	mrt_tag_remove(&tags[1], host.now);
	host.failure[1] = MRT_OK;
	ASSERT_EQ(0, mrt_tag_add(&conn, &tags[1], 1));
	mrt_tag_start(&tags[1], 70, 0);
	post(1, .kind = MRT_SEND);
	EXPECT_EQ(70, sent(2)->data.msn);
	peer_ack_all();
	EXPECT_EQ(MRT_FLUSHED, request_done(0)->status);
	EXPECT_EQ(MRT_OK, request_done(1)->status);
	EXPECT_EQ(MRT_OK, request_done(2)->status);
}

TEST_HARNESS_MAIN
