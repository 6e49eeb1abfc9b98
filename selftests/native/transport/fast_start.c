// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Fast start: how it spreads the first packets, and when it ends (section 6.1.3). */
#include "lib/fixture.h"

/* Figure 6.2 */
TEST_F(unit, first_bursts_go_to_one_flow_after_another)
{
	u32 i;

	conn.cfg.tx_flows = 8;
	host_open();
	post_packets(42);
	ASSERT_EQ(42, host.sent);
	for (i = 0; i < 32; i++) {
		EXPECT_EQ(i / 4, sent(i)->flow);
		EXPECT_EQ(i, sent(i)->data.posn);
	}
	EXPECT_EQ(42, conn.window.qwnd);
}

TEST_F(unit, burst_can_be_100)
{
	conn.cfg.tx_flows = 2;
	conn.cfg.fast_start_burst = 100;
	conn.cfg.fast_start_qwnd = 200;
	host_open();
	post_packets(101);
	EXPECT_EQ(100, next_fsn(0));
	EXPECT_EQ(1, next_fsn(1));
}

TEST_F(unit, read_response_starts_fast_too)
{
	host_open();
	peer_data(MRT_OP_READ, .total = 100 * MTU);
	EXPECT_EQ(conn.cfg.fast_start_qwnd, host.sent);
}

TEST_F(unit, ends_at_qwnd_max_and_then_each_flow_waits_for_its_ack)
{
	conn.cfg.tx_flows = 8;
	conn.cfg.fast_start_qwnd = 10;
	host_open();
	post_packets(100);
	EXPECT_EQ(10, host.sent);
	peer_ack_next(1);
	EXPECT_EQ(11, host.sent);
	EXPECT_EQ(1, sent(-1)->flow);
}

TEST_F(unit, ends_at_an_ack_while_data_is_pending)
{
	host_open();
	post_packets(4);
	host.link_busy = true;
	post_packets(100);
	host.link_busy = false;
	peer_ack_next(0);
	EXPECT_EQ(5, host.sent);
}

TEST_F(unit, outlasts_an_ack_while_nothing_is_pending)
{
	host_open();
	measure_rtt(RTT);
	advance(10 * MS);
	post_packets(50);
	EXPECT_EQ(51, host.sent);
}

TEST_F(unit, ends_at_a_mark_even_while_nothing_is_pending)
{
	host_open();
	post_packets(4);
	peer_ack(.cum = 3, .cnp = 2);
	post_packets(50);
	EXPECT_EQ(4 + 3, host.sent);
}

TEST_F(unit, ends_after_the_default_rtt_without_feedback)
{
	host_open();
	post_packets(4);
	advance(conn.cfg.default_rtt_us * US - 1);
	post_packets(4);
	advance(2);
	post_packets(4);
	EXPECT_EQ(8, host.sent);
}

TEST_F(unit, ends_after_the_measured_rtt_once_there_is_one)
{
	host_open();
	measure_rtt(RTT);
	post_packets(4);
	advance(RTT + 1);
	post_packets(4);
	EXPECT_EQ(5, host.sent);
}

TEST_F(unit, respects_a_rate_hint_from_earlier_talk)
{
	host_open();
	post_packets(1);
	advance(8192);
	peer_ack(.cum = 0, .rate = 10);
	post_packets(50);
	EXPECT_EQ(1 + 10, host.sent);
}

/* Fast start has ended with a window of 3. */
static void talk_and_rest(u64 rest)
{
	host_open();
	post_packets(4);
	advance(RTT);
	peer_ack(.cum = 3, .cnp = 2);
	advance(rest - RTT);
	post_packets(50);
}

TEST_F(unit, does_not_return_unless_configured)
{
	talk_and_rest(10000 * MS);
	EXPECT_EQ(4 + 3, host.sent);
}

TEST_F(unit, does_not_return_before_the_idle_interval)
{
	conn.cfg.fast_start_idle_ms = 20;
	talk_and_rest(19 * MS);
	EXPECT_EQ(4 + 3, host.sent);
}

TEST_F(unit, returns_after_the_idle_interval_with_the_same_rtt)
{
	conn.cfg.fast_start_idle_ms = 20;
	talk_and_rest(21 * MS);
	EXPECT_EQ(4 + 50, host.sent);
	EXPECT_EQ(50, conn.window.qwnd);
	EXPECT_EQ(RTT, conn.rtt.srtt);
	EXPECT_EQ(RTT / 2, conn.rtt.mdev);
	EXPECT_EQ(RTT, conn.flows[0].rtt.srtt);
}

TEST_HARNESS_MAIN
