// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Rate hints in both directions, and the reduction towards them (6.3 and 8.2.1). */
#include "lib/fixture.h"

/* At this round trip and an MTU of 1024, each Gbit/s is one packet of window. */
#define UNIT_RTT 8192

static void hint(u16 flow, u16 gbps)
{
	peer_ack_next(flow, .rate = gbps, .echo = host.now - UNIT_RTT);
}

/* Full windows that have just heard @gbps, and have yet to act on it. */
static void start_at(u32 flows, u32 fwnd, u16 gbps)
{
	conn.cfg.rtt_shift = 0;
	saturate(flows, fwnd);
	conn.window.epsilon = 0;
	hint(0, gbps);
	conn.window.epsilon = conn.cfg.epsilon;
}

static void hints(u32 count, u16 flow, u16 gbps)
{
	while (count--)
		hint(flow, gbps);
}

TEST_F(unit, receiver_shares_its_link_among_those_with_more_to_send)
{
	device.link_gbps = 400;
	host_open();
	peer_write(0, 0, 4, .rate = 400);
	EXPECT_EQ(400, ack(-1)->rate);
	atomic_add(2, &device.senders);
	peer_write(0, 1, 4, .rate = 400);
	EXPECT_EQ(134, ack(-1)->rate);
	peer_write(0, 2, 4, .rate = 0);
	EXPECT_EQ(200, ack(-1)->rate);
	atomic_add(1000, &device.senders);
	peer_write(0, 3, 4, .rate = 0);
	EXPECT_EQ(1, ack(-1)->rate);
	atomic_sub(1002, &device.senders);
}

TEST_F(unit, hint_is_capped_at_what_one_connection_can_take)
{
	conn.cfg.max_target_gbps = 25;
	host_open();
	peer_write(0, 0, 4, .rate = 400);
	EXPECT_EQ(25, ack(-1)->rate);
	device.link_gbps = 400;
	peer_write(0, 1, 4, .rate = 400);
	EXPECT_EQ(25, ack(-1)->rate);
	device.link_gbps = 10;
	peer_write(0, 2, 4, .rate = 400);
	EXPECT_EQ(10, ack(-1)->rate);
}

TEST_F(unit, sender_that_falls_silent_loses_its_share)
{
	host_open();
	peer_write(0, 0, 4, .rate = 1);
	EXPECT_EQ(1, atomic_read(&device.senders));
	advance(1000 * MS);
	EXPECT_EQ(0, atomic_read(&device.senders));
}

TEST_F(unit, reader_counts_a_server_before_its_first_packet)
{
	host_open();
	post(0, .kind = MRT_READ, .len = MTU);
	EXPECT_EQ(0, atomic_read(&device.senders));
	post(0, .kind = MRT_READ, .len = 8 * MTU);
	EXPECT_EQ(1, atomic_read(&device.senders));
	advance(1000 * MS);
	EXPECT_EQ(0, atomic_read(&device.senders));
}

TEST_F(unit, receiver_of_unknown_speed_gives_no_hint)
{
	host_open();
	peer_write(0, 0, 1, .rate = 1);
	EXPECT_EQ(0, ack(0)->rate);
}

TEST_F(unit, desired_rate_is_the_link_in_fast_start)
{
	device.link_gbps = 400;
	host_open();
	post_packets(1000);
	EXPECT_EQ(400, sent(0)->rate);
}

TEST_F(unit, desired_rate_follows_the_window_between_1_and_the_link)
{
	device.link_gbps = 100;
	start_at(1, 16, 0);
	conn.window.epsilon = 0;
	EXPECT_EQ(16, sent(-1)->rate);
	peer_ack_next(0, .echo = host.now - 30 * UNIT_RTT);
	EXPECT_EQ(1, sent(-1)->rate);
	peer_ack_next(0, .echo = host.now - 100);
	EXPECT_EQ(100, sent(-1)->rate);
}

TEST_F(unit, desired_rate_is_zero_within_a_window_of_the_end)
{
	u32 i;

	conn.cfg.fast_start_qwnd = 16;
	host_open();
	conn.window.epsilon = 0;
	post_packets(100);
	for (i = 0; i < 100; i++)
		peer_ack_next(0);
	EXPECT_NE(0, sent(100 - 20)->rate);
	for (i = 100 - 14; i < 100; i++)
		ASSERT_EQ(0, sent(i)->rate);
}

TEST_F(unit, qwnd_max_is_gamma_times_rate_times_rtt_plus_omega)
{
	conn.cfg.gamma_permille = 2000;
	conn.cfg.omega_us = 1024;
	start_at(1, 8, 3);
	EXPECT_EQ(2 * 3 * (1 + 125), conn.window.qwnd_max);
}

TEST_F(unit, hint_is_cut_to_our_own_link)
{
	device.link_gbps = 25;
	start_at(1, 8, 400);
	EXPECT_EQ(25, conn.window.qwnd_max);
}

TEST_F(unit, hint_of_zero_is_ignored)
{
	start_at(1, 8, 20);
	hint(0, 0);
	EXPECT_EQ(20, conn.window.qwnd_max);
}

TEST_F(unit, qwnd_max_is_at_least_qwnd_min)
{
	conn.cfg.qwnd_min = 5;
	start_at(1, 8, 1);
	EXPECT_EQ(5, conn.window.qwnd_max);
}

TEST_F(unit, growth_stops_at_the_target)
{
	start_at(1, 8, 12);
	hints(200, 0, 12);
	EXPECT_EQ(12, conn.window.qwnd);
	EXPECT_LT(0, counter(QWND_AT_MAX));
	EXPECT_EQ(0, counter(RCN_REDUCTIONS));
}

/* Figure 6.5 */
TEST_F(unit, sender_waits_then_halves_then_holds_the_target)
{
	u32 before;

	start_at(1, 64, 16);
	EXPECT_EQ(64, conn.window.qwnd);
	before = host.sent;
	hints(32, 0, 16);
	EXPECT_EQ(32, conn.window.qwnd);
	EXPECT_EQ(before, host.sent);
	hints(16, 0, 16);
	EXPECT_EQ(24, conn.window.qwnd);
	EXPECT_EQ(before + 8, host.sent);
	hints(100, 0, 16);
	EXPECT_EQ(16, conn.window.qwnd);
	EXPECT_EQ(48, counter(RCN_REDUCTIONS));
}

TEST_F(unit, marks_add_nothing_to_the_reduction)
{
	start_at(1, 32, 16);
	peer_ack(.cum = next_to_ack(0) + 7, .cnp = 8);
	EXPECT_EQ(28, conn.window.qwnd);
}

TEST_F(unit, protected_flows_stop_at_the_floor)
{
	u32 flow;

	conn.cfg.fwnd_floor = 3;
	start_at(2, 8, 1);
	for (flow = 0; flow < 2; flow++) {
		hints(20, flow, 1);
		EXPECT_EQ(3, conn.flows[flow].fwnd);
	}
}

/* The example of section 6.3.3: QWND is 10, and must come down to 8. */
TEST_F(unit, high_flow_closes_where_low_ones_are_protected)
{
	conn.cfg.beta_permille = 1000;
	start_at(6, 2, 100);
	peer_ack(.flow = 4, .cum = 1, .cnp = 2);
	conn.window.epsilon = 0;
	hints(4, 3, 8);
	EXPECT_EQ(10, conn.window.qwnd);
	while (conn.flows[5].outstanding && host.sent < 100)
		hint(5, 8);
	EXPECT_EQ(0, conn.flows[5].fwnd);
	EXPECT_EQ(8, conn.window.qwnd);
	EXPECT_EQ(1, counter(RCN_FLOWS_CLOSED));
}

TEST_F(unit, fast_ack_does_not_shrink_its_own_flow)
{
	start_at(2, 8, 16);
	peer_ack_next(1, .rate = 16, .echo = host.now - UNIT_RTT / 4);
	EXPECT_EQ(8, conn.flows[1].fwnd);
	EXPECT_EQ(4, conn.window.qwnd_max);
}

TEST_F(unit, slow_ack_does_not_spare_its_own_flow)
{
	start_at(2, 8, 4);
	peer_ack_next(1, .rate = 4, .echo = host.now - UNIT_RTT * 8);
	EXPECT_EQ(7, conn.flows[1].fwnd);
}

TEST_HARNESS_MAIN
