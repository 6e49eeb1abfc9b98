// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* How work requests become packets, and complete (chapters 2 and 3, section 4.2.1). */
#include "lib/fixture.h"

static bool asks(int n)
{
	return sent(n)->data.flags & MRT_F_ACK_REQ;
}

TEST_F(unit, each_operation_has_its_opcodes)
{
	static const struct {
		u8 kind, flags, first, last;
	} cases[] = {
		{ MRT_SEND, 0, 0xc0, 0xc4 },
		{ MRT_SEND, MRT_MSG_IMM, 0xc0, 0xc1 },
		{ MRT_SEND, MRT_MSG_INVALIDATE, 0xc0, 0xc3 },
		{ MRT_WRITE, 0, 0xc6, 0xc6 },
		{ MRT_WRITE, MRT_MSG_IMM, 0xc7, 0xc2 },
	};
	u32 i;

	host_open();
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		post(0, .kind = cases[i].kind, .flags = cases[i].flags, .len = 2 * MTU, .imm = 77);
		EXPECT_EQ(cases[i].first, sent(-2)->opcode);
		EXPECT_EQ(cases[i].last, sent(-1)->opcode);
		EXPECT_EQ(!!cases[i].flags, sent(-1)->data.imm == 77);
	}
}

TEST_F(unit, send_last_can_be_turned_off)
{
	conn.cfg.send_last = 0;
	host_open();
	post(0, .kind = MRT_SEND, .len = 8);
	EXPECT_EQ(MRT_OP_SEND, sent(0)->opcode);
}

TEST_F(unit, only_the_last_packet_is_short_at_every_mtu)
{
	u32 mtu;

	for (mtu = 256; mtu <= 8192; mtu *= 2) {
		reopen_with_mtu(mtu);
		post(0, .kind = MRT_SEND, .len = mtu - 1);
		post(0, .kind = MRT_SEND, .len = mtu);
		post(0, .kind = MRT_SEND, .len = mtu + 1);
		ASSERT_EQ(4, host.sent);
		EXPECT_EQ(mtu - 1, sent(0)->len);
		EXPECT_EQ(mtu, sent(1)->len);
		EXPECT_EQ(mtu, sent(2)->len);
		EXPECT_EQ(1, sent(3)->len);
		EXPECT_EQ(1, sent(3)->data.posn);
		EXPECT_EQ(4, counter(TX_PACKETS));
		EXPECT_EQ(3 * mtu, counter(TX_BYTES));
	}
}

TEST_F(unit, every_packet_of_a_write_has_the_same_reth)
{
	u32 i;

	host_open();
	post(0, .kind = MRT_WRITE, .len = 2 * MTU + 5, .addr = 0x1122334455, .rkey = 9);
	for (i = 0; i < 3; i++) {
		EXPECT_EQ(0x1122334455, sent(i)->data.addr);
		EXPECT_EQ(9, sent(i)->data.rkey);
		EXPECT_EQ(2 * MTU + 5, sent(i)->data.length);
	}
}

TEST_F(unit, empty_send_and_write_with_immediate_are_one_packet)
{
	host_open();
	post(0, .kind = MRT_SEND);
	post(0, .kind = MRT_WRITE, .flags = MRT_MSG_IMM);
	ASSERT_EQ(2, host.sent);
	EXPECT_EQ(MRT_OP_WRITE_IMM_LAST, sent(1)->opcode);
	peer_ack_all();
	EXPECT_EQ(2, host.requests_done);
}

TEST_F(unit, msn_counts_messages_and_csn_receives_across_their_wrap)
{
	host_open_at(0xfffe, 0xffff);
	post(0, .kind = MRT_SEND);
	post(0, .kind = MRT_WRITE, .len = 8);
	post(0, .kind = MRT_WRITE, .flags = MRT_MSG_IMM);
	post(0, .kind = MRT_SEND);
	EXPECT_EQ(0xfffe, sent(0)->data.msn);
	EXPECT_EQ(0xffff, sent(0)->data.csn);
	EXPECT_EQ(0, sent(2)->data.msn);
	EXPECT_EQ(0, sent(2)->data.csn);
	EXPECT_EQ(1, sent(3)->data.msn);
	EXPECT_EQ(1, sent(3)->data.csn);
	peer_ack(.cum = 3, .cdmsn = 1);
	EXPECT_EQ(4, host.requests_done);
}

TEST_F(unit, longest_message_ends_at_posn_65535_and_the_fsn_wraps)
{
	u32 rounds;

	host_open();
	post_packets(MRT_MAX_PACKETS);
	post_packets(1);
	for (rounds = 0; rounds < 2000 && host.requests_done < 2; rounds++)
		peer_ack_all();
	ASSERT_EQ(MRT_MAX_PACKETS + 1, host.sent);
	EXPECT_EQ(0xffff, sent(-2)->data.posn);
	EXPECT_EQ(0, sent(-1)->data.fsn);
	EXPECT_EQ(MRT_OK, request_done(1)->status);
}

TEST_F(unit, message_completes_when_every_flow_has_acked)
{
	conn.cfg.tx_flows = 2;
	host_open();
	post_packets(8);
	peer_ack(.flow = 1, .cum = 3);
	peer_ack(.flow = 0, .cum = 2);
	EXPECT_EQ(0, host.requests_done);
	peer_ack(.flow = 0, .cum = 3);
	EXPECT_EQ(MRT_OK, request_done(0)->status);
}

TEST_F(unit, completions_keep_posting_order)
{
	host_open();
	post_packets(1);
	post_packets(1);
	peer_ack(.cum = NOTHING, .sack = 0b10);
	EXPECT_EQ(0, host.requests_done);
	peer_ack(.cum = 1);
	EXPECT_EQ(0, request_done(0)->id);
	EXPECT_EQ(1, request_done(1)->id);
}

TEST_F(unit, fence_holds_its_request_and_those_behind)
{
	host_open();
	post(0, .kind = MRT_READ, .len = 8);
	post(0, .kind = MRT_SEND, .flags = MRT_MSG_FENCE);
	post(0, .kind = MRT_SEND);
	peer_ack_all();
	EXPECT_EQ(1, host.sent);
	peer_data(MRT_OP_READ_RESPONSE, .len = 8);
	EXPECT_EQ(3, host.sent);
}

TEST_F(unit, local_operation_takes_its_turn_and_no_msn)
{
	host_open();
	post_packets(1);
	post(0, .kind = MRT_LOCAL);
	post_packets(1);
	EXPECT_EQ(1, host.locals);
	EXPECT_EQ(1, sent(1)->data.msn);
	EXPECT_EQ(0, host.requests_done);
	peer_ack_all();
	EXPECT_EQ(MRT_LOCAL, request_done(1)->kind);
}

TEST_F(unit, requests_wait_for_rts)
{
	ASSERT_EQ(0, mrt_conn_open(&conn, PEER_QPN, MTU, host.now));
	post_packets(1);
	EXPECT_EQ(0, host.sent);
	mrt_tag_start(&tags[0], 7, 0);
	post_packets(1);
	EXPECT_EQ(7, sent(0)->data.msn);
}

TEST_F(unit, messages_under_way_stay_within_the_msn_window)
{
	u32 i;

	conn.cfg.tx_flows = 2;
	conn.cfg.fast_start_burst = 1;
	host_open();
	for (i = 0; i < MRT_MSN_WINDOW + 10; i++) {
		post_packets(1);
		if (conn.flows[1].outstanding)
			peer_ack_next(1);
	}
	for (i = 0; i < 100; i++)
		peer_ack(.flow = 1, .cum = next_fsn(1) - 1);
	EXPECT_EQ(MRT_MSN_WINDOW, host.sent);
	peer_ack_all();
	peer_ack_all();
	EXPECT_EQ(MRT_MSN_WINDOW + 10, host.sent);
}

TEST_F(unit, ack_is_requested_first_in_fast_start_and_last_of_all)
{
	conn.cfg.fast_start_burst = 16;
	conn.cfg.tx_flows = 2;
	host_open();
	post_packets(16 + 8);
	EXPECT_TRUE(asks(0));
	EXPECT_FALSE(asks(1));
	EXPECT_TRUE(asks(16));
	EXPECT_FALSE(asks(22));
	EXPECT_TRUE(asks(23));
}

TEST_F(unit, ack_is_requested_at_the_end_of_each_batch_and_of_the_window)
{
	u32 i, first;

	saturate(1, 20);
	conn.window.epsilon = 0;
	first = host.sent;
	peer_ack_all();
	ASSERT_EQ(first + 20, host.sent);
	for (i = 0; i < 20; i++)
		EXPECT_EQ(i == 15 || i == 19, asks(first + i));
}

TEST_F(unit, ack_is_requested_on_every_packet_of_a_small_window)
{
	saturate(1, 3);
	conn.window.epsilon = 0;
	peer_ack_all();
	EXPECT_TRUE(asks(-3) && asks(-2) && asks(-1));
}

TEST_F(unit, ack_is_requested_on_a_short_packet_within_a_batch)
{
	conn.cfg.fast_start_burst = 16;
	host_open();
	host.link_busy = true;
	post(0, .kind = MRT_SEND, .len = 2 * MTU + 1);
	host.link_busy = false;
	post_packets(3);
	EXPECT_FALSE(asks(1));
	EXPECT_TRUE(asks(2));
	EXPECT_FALSE(asks(3));
}

TEST_HARNESS_MAIN
