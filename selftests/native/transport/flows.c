// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Entropy, scheduling, activation and the flow NAK (chapter 7, section 8.5.6). */
#include "lib/fixture.h"

static void nak_flow(const struct mrt_pkt *pkt, u16 supported)
{
	peer_ack(.flow = pkt->flow, .cum = pkt->data.fsn, .cdmsn = pkt->data.msn,
		 .status = MRT_NAK_FLOW, .rate = supported);
}

static void grow_to(u32 qwnd)
{
	u32 i;

	for (i = 0; i < 10000 && conn.window.qwnd < qwnd; i++)
		peer_ack_next(0);
}

TEST_F(unit, entropy_comes_from_a_counter_that_wraps_within_the_ephemeral_ports)
{
	u32 i;

	atomic_add(0x3ffc, &device.entropy);
	conn.cfg.tx_flows = 8;
	conn.cfg.fast_start_burst = 1;
	host_open();
	post_packets(16);
	for (i = 0; i < 8; i++) {
		EXPECT_EQ(0xc000 | ((sent(0)->entropy + i) & 0x3fff), sent(i)->entropy);
		EXPECT_EQ(sent(i)->entropy, sent(8 + i)->entropy);
	}
}

TEST_F(unit, only_a_flow_with_room_sends)
{
	u32 before;

	saturate(4, 4);
	conn.window.epsilon = 0;
	before = host.sent;
	peer_ack(.flow = 2, .cum = 1);
	ASSERT_EQ(before + 2, host.sent);
	EXPECT_EQ(2, sent(-1)->flow);
	EXPECT_EQ(2, sent(-2)->flow);
}

TEST_F(unit, flows_with_room_take_turns)
{
	u32 i;

	conn.cfg.burst = 1;
	saturate(4, 4);
	conn.window.epsilon = 0;
	peer_ack_all();
	for (i = 0; i < 16; i++)
		EXPECT_EQ(i % 4, sent((int)i - 16)->flow);
}

TEST_F(unit, lowest_idle_flow_starts_when_the_window_outgrows_the_others)
{
	conn.cfg.tx_flows = 4;
	conn.cfg.average_window = 4;
	saturate(1, 4);
	grow_to(9);
	EXPECT_EQ(0, next_fsn(1));
	grow_to(13);
	EXPECT_EQ(9, conn.flows[0].fwnd);
	EXPECT_EQ(4, conn.flows[1].fwnd);
	EXPECT_EQ(4, next_fsn(1));
	grow_to(14);
	EXPECT_EQ(1, conn.flows[2].fwnd);
	EXPECT_EQ(0, conn.flows[3].fwnd);
}

TEST_F(unit, mark_ends_the_credit_of_a_new_flow)
{
	conn.cfg.tx_flows = 2;
	conn.cfg.average_window = 2;
	conn.cfg.beta_permille = 1000;
	saturate(1, 8);
	grow_to(11);
	ASSERT_EQ(3, conn.flows[1].fwnd);
	peer_ack_next(1, .cnp = 1);
	grow_to(12);
	EXPECT_EQ(2, conn.flows[1].fwnd);
}

TEST_F(unit, flow_without_window_rests_and_returns_at_its_next_fsn)
{
	u16 entropy;

	conn.cfg.beta_permille = 1000;
	conn.cfg.average_window = 1;
	saturate(2, 4);
	entropy = find_sent(1, 0)->entropy;
	peer_ack(.flow = 1, .cum = 3, .cnp = 4);
	EXPECT_EQ(0, conn.flows[1].fwnd);
	EXPECT_EQ(4, next_fsn(1));
	grow_to(5);
	ASSERT_EQ(5, next_fsn(1));
	EXPECT_NE(entropy, find_sent(1, 4)->entropy);
}

TEST_F(unit, flow_without_window_repairs_its_losses_ahead_of_new_data)
{
	conn.cfg.beta_permille = 1000;
	saturate(2, 4);
	peer_ack(.flow = 1, .cum = NOTHING, .sack = 0b1110, .cnp = 3);
	EXPECT_EQ(0, conn.flows[1].fwnd);
	EXPECT_FALSE(is_resent(find_sent(1, 0)));
	peer_ack_next(0);
	EXPECT_TRUE(sent(-2)->flow == 1 && is_resent(sent(-2)));
	EXPECT_TRUE(sent(-1)->flow == 0 && !is_resent(sent(-1)));
}

TEST_F(unit, flow_without_window_does_not_wait_for_a_dead_one)
{
	conn.cfg.beta_permille = 1000;
	conn.cfg.lambda_permille = 125;
	saturate(2, 4);
	peer_ack(.flow = 1, .cum = NOTHING, .sack = 0b1110, .cnp = 4);
	advance(1 * MS);
	EXPECT_EQ(MRT_F_RETRANSMIT, find_sent(1, 0)->data.flags & ~MRT_F_ACK_REQ);
}

TEST_F(unit, small_flow_that_is_marked_drains_and_takes_another_path)
{
	u16 entropy;

	conn.cfg.beta_permille = 125;
	conn.cfg.qwnd_min = 3;
	saturate(1, 3);
	entropy = sent(-1)->entropy;
	peer_ack_next(0, .cnp = 1);
	peer_ack_next(0);
	EXPECT_EQ(4, next_fsn(0));
	peer_ack_next(0);
	ASSERT_LT(4, next_fsn(0));
	EXPECT_NE(entropy, find_sent(0, 4)->entropy);
	EXPECT_EQ(1, counter(ENTROPY_CHANGES));
}

TEST_F(unit, large_flow_that_is_marked_keeps_its_path)
{
	saturate(1, 8);
	peer_ack_next(0, .cnp = 1);
	peer_ack_all();
	EXPECT_EQ(sent(0)->entropy, sent(-1)->entropy);
}

TEST_F(unit, dead_path_does_not_stop_the_other_flows)
{
	u32 i;

	saturate(2, 4);
	for (i = 0; i < 500; i++) {
		advance(RTT);
		peer_ack_next(0);
	}
	EXPECT_LT(500, next_fsn(0));
	EXPECT_EQ(4, next_fsn(1));
	EXPECT_LT(1, counter(ENTROPY_CHANGES));
}

TEST_F(unit, receiver_takes_any_flow_up_to_its_limit_and_naks_the_rest)
{
	conn.cfg.rx_flows = 8;
	host_open();
	peer_write(0, 0, 1, .flow = 7);
	EXPECT_TRUE(is_acked(0));
	peer_write(1, 0, 1, .flow = 8, .fsn = 2);
	EXPECT_EQ(MRT_NAK_FLOW, last_status());
	EXPECT_EQ(8, ack(-1)->flow);
	EXPECT_EQ(8, ack(-1)->rate);
	EXPECT_EQ(2, ack(-1)->ack.cum_fsn);
	EXPECT_EQ(1, ack(-1)->ack.cdmsn);
	EXPECT_EQ(1, host.writes);
	EXPECT_EQ(1, counter(TX_NAK_FLOW));
}

TEST_F(unit, flow_nak_moves_each_packet_once_to_a_supported_flow)
{
	u32 i, moved = 0;

	conn.cfg.tx_flows = 4;
	host_open();
	post_packets(16);
	nak_flow(sent(12), 2);
	nak_flow(sent(8), 2);
	for (i = 0; i < 4; i++)
		peer_ack_all();
	ASSERT_EQ(24, host.sent);
	for (i = 16; i < 24; i++) {
		EXPECT_GT(2, sent(i)->flow);
		moved |= BIT(sent(i)->data.posn);
	}
	EXPECT_EQ(0xff00, moved);
	EXPECT_EQ(MRT_OK, request_done(0)->status);
	EXPECT_LE(1, counter(RX_NAK_FLOW));
	EXPECT_EQ(0, conn.window.target_gbps);
}

TEST_F(unit, refused_flow_is_never_used_again)
{
	conn.cfg.average_window = 1;
	saturate(2, 4);
	nak_flow(find_sent(1, 0), 1);
	grow_to(20);
	EXPECT_EQ(20, conn.flows[0].fwnd);
	EXPECT_EQ(4, next_fsn(1));
}

TEST_F(unit, flow_nak_moves_responses_too)
{
	conn.cfg.tx_flows = 2;
	host_open();
	peer_data(MRT_OP_READ, .total = 5 * MTU);
	nak_flow(sent(4), 1);
	EXPECT_EQ(0, sent(5)->flow);
	EXPECT_EQ(4, sent(5)->data.posn);
}

TEST_F(unit, flow_0_survives_any_flow_nak)
{
	saturate(2, 4);
	nak_flow(find_sent(0, 1), 0);
	EXPECT_EQ(5, next_fsn(0));
	EXPECT_EQ(4, conn.flows[1].fwnd);
	nak_flow(find_sent(1, 0), 0);
	EXPECT_EQ(9, next_fsn(0));
}

TEST_F(unit, flow_nak_of_a_brnr_probe_frees_the_tag)
{
	conn.cfg.tx_flows = 2;
	conn.cfg.fast_start_burst = 1;
	host_open();
	post(1, .kind = MRT_SEND);
	post(0, .kind = MRT_SEND);
	peer_refuse(sent(1), .backoff = 1);
	advance(10 * US);
	ASSERT_EQ(1, sent(2)->flow);
	nak_flow(sent(2), 1);
	advance(100 * US);
	ASSERT_EQ(4, host.sent);
	EXPECT_EQ(0, sent(3)->flow);
	EXPECT_EQ(0, sent(3)->tag);
}

TEST_HARNESS_MAIN
