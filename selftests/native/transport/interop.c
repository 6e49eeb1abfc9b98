// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The habits of libsoftmetaroce, and what it needs of a peer. */
#include "lib/fixture.h"

/* The longest that a first Send without Send Last may wait to be believed. */
#define PATIENCE (50 * MS)

TEST_F(unit, plain_send_ends_on_a_short_packet)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_SEND, .posn = 1, .len = 100);
	peer_data(MRT_OP_SEND, .len = MTU);
	EXPECT_EQ(MRT_OK, recv_done(0)->status);
	EXPECT_EQ(MTU + 100, recv_done(0)->len);
}

TEST_F(unit, plain_send_ends_on_a_full_buffer_and_waits_only_once)
{
	open_with_defaults();
	post_recv(0, MTU);
	post_recv(0, MTU);
	peer_data(MRT_OP_SEND, .len = MTU);
	advance(PATIENCE);
	EXPECT_EQ(MRT_OK, recv_done(0)->status);
	peer_data(MRT_OP_SEND, .len = MTU, .msn = 1, .csn = 1);
	EXPECT_EQ(MTU, recv_done(1)->len);
}

TEST_F(unit, plain_send_of_a_power_of_two_is_a_short_packet_too)
{
	open_with_defaults();
	post_recvs(0, 1);
	peer_data(MRT_OP_SEND, .len = 512);
	advance(PATIENCE);
	EXPECT_EQ(512, recv_done(0)->len);
}

TEST_F(unit, plain_send_of_full_packets_does_not_end_early)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_SEND, .len = MTU);
	advance(1000 * MS);
	EXPECT_EQ(0, host.recvs_done);
}

/* Its sender completes both on our ack. */
TEST_F(unit, write_behind_a_plain_send_lands_before_it_is_acked)
{
	host_open();
	post_recv(0, MTU);
	peer_data(MRT_OP_SEND, .len = MTU);
	peer_write(1, 0, 1);
	EXPECT_TRUE(is_acked(1));
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, key_behind_a_plain_send_is_invalid_before_its_send_is_acked)
{
	host_open();
	post_recvs(0, 2);
	peer_data(MRT_OP_SEND, .len = 512);
	ASSERT_EQ(0, host.recvs_done);
	peer_data(MRT_OP_SEND_INV, .msn = 1, .csn = 1, .len = 8, .imm = KEY_RELAXED);
	EXPECT_TRUE(is_acked(1));
	EXPECT_EQ(KEY_RELAXED, host.invalidated);
}

TEST_F(unit, defaults_send_send_last_and_fit_what_it_accepts)
{
	open_with_defaults();
	post(0, .kind = MRT_SEND);
	EXPECT_EQ(MRT_OP_SEND_LAST, sent(0)->opcode);
	EXPECT_GE(64, conn.cfg.tx_flows);
	EXPECT_EQ(24, conn.cfg.data_dscp);
	EXPECT_EQ(46, conn.cfg.ack_dscp);
	peer_write(0, 0, 1, .flow = 7);
	EXPECT_TRUE(is_acked(0));
}

TEST_F(unit, ack_of_a_response_carries_our_cdmsn_as_responder)
{
	host_open();
	mrt_tag_start(&tags[0], 900, 0);
	mrt_tag_expect(&tags[0], 20, 0);
	post(0, .kind = MRT_READ, .len = 8);
	peer_data(MRT_OP_READ_RESPONSE, .msn = 900, .len = 8);
	EXPECT_EQ(19, ack(-1)->ack.cdmsn);
}

TEST_F(unit, max_fsn_covers_a_refused_packet)
{
	host_open();
	peer_send(0, .fsn = 4);
	EXPECT_EQ(4, ack(0)->ack.max_fsn);
}

TEST_F(unit, timeouts_never_give_a_posn_a_second_fsn)
{
	conn.cfg.tx_flows = 4;
	host_open();
	post_packets(2);
	advance(50 * MS);
	EXPECT_LT(10, counter(TX_RETRANSMITS));
	EXPECT_EQ(2, host.sent - counter(TX_RETRANSMITS));
}

TEST_F(unit, una_can_jump_over_fsns_that_never_come)
{
	host_open();
	peer_write(0, 0, 1);
	peer_write(1, 0, 1, .fsn = 200, .una = 200);
	EXPECT_EQ(MRT_ACK_IN_ORDER, last_status());
	EXPECT_EQ(200, ack(-1)->ack.cum_fsn);
}

TEST_F(unit, read_and_atomic_requests_are_acked_explicitly)
{
	host_open();
	host.link_busy = true;
	peer_data(MRT_OP_READ, .total = 8, .flags = 0);
	EXPECT_TRUE(is_acked(0));
	peer_data(MRT_OP_FETCH_ADD, .msn = 1, .flags = 0);
	EXPECT_TRUE(is_acked(1));
}

TEST_F(unit, csn_is_zero_where_no_receive_is_consumed)
{
	u32 i;

	host_open_at(0, 33);
	post_packets(1);
	post(0, .kind = MRT_READ, .len = 8);
	post(0, .kind = MRT_CMP_SWAP, .len = 8);
	post_recvs(0, 1);
	peer_data(MRT_OP_READ_IMM, .csn = 33, .total = 8);
	for (i = 0; i < 4; i++)
		EXPECT_EQ(0, sent(i)->data.csn);
}

TEST_F(unit, response_has_the_tag_and_msn_of_its_request_on_our_own_flow)
{
	host_open_at(77, 0);
	peer_data(MRT_OP_READ, .tag = 3, .msn = 77, .flow = 6, .fsn = 9, .total = 2 * MTU);
	EXPECT_EQ(3, sent(0)->tag);
	EXPECT_EQ(77, sent(0)->data.msn);
	EXPECT_EQ(0, sent(0)->data.posn);
	EXPECT_EQ(0, sent(0)->flow);
	EXPECT_EQ(0, sent(0)->data.fsn);
}

TEST_F(unit, its_rate_hint_of_0xd400_is_no_ground_for_refusal)
{
	device.link_gbps = 100;
	host_open();
	peer_write(0, 0, 1, .rate = 0xd400);
	EXPECT_TRUE(is_acked(0));
	EXPECT_EQ(100, ack(0)->rate);
}

TEST_HARNESS_MAIN
