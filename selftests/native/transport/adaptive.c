// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What sets the adaptive algorithm apart from the baseline, and what does not. */
#include "adaptive.h"
#include "internal.h"
#include "lib/fixture.h"

static void start(u32 algorithm, u32 fwnd)
{
	start_afresh();
	conn.cfg.algorithm = algorithm;
	conn.cfg.rto_min_us = 100000;
	conn.cfg.fwnd_max = 100;
	saturate(1, fwnd);
}

/* Acks a window @rtt after it left, with its first @lost packets repaired by SACK. */
static void round_trip(u64 rtt, u32 lost, u8 marks)
{
	u16 last = next_fsn(0) - 1;

	advance(rtt);
	if (lost)
		peer_ack(.cum = next_to_ack(0) - 1, .sack = BIT(lost), .echo = host.now - rtt);
	peer_ack(.cum = last, .cnp = marks, .echo = host.now - rtt);
}

static u32 window_after(u32 rounds, u64 rtt, u32 lost, u8 marks)
{
	while (rounds--)
		round_trip(rtt, lost, marks);
	return conn.window.qwnd;
}

TEST_F(unit, loss_without_a_queue_costs_the_baseline_its_window_but_not_us)
{
	start(MRT_CC_BASELINE, 64);
	EXPECT_GT(48, window_after(20, RTT, 3, 0));
	start(MRT_CC_ADAPTIVE, 64);
	EXPECT_LE(64, window_after(20, RTT, 3, 0));
}

TEST_F(unit, bursts_shrink_by_steps_as_loss_rises)
{
	start(MRT_CC_ADAPTIVE, 64);
	conn.cc.settings.min_burst = 15;
	window_after(2, RTT, 0, 0);
	EXPECT_EQ(15, conn.window.min_burst);
	window_after(20, RTT, 1, 0);
	EXPECT_EQ(4, conn.window.min_burst);
	EXPECT_FALSE(conn.window.flags & METAROCE_CC_ACK_ALL);
	window_after(20, RTT, 8, 0);
	EXPECT_EQ(1, conn.window.min_burst);
	EXPECT_TRUE(conn.window.flags & METAROCE_CC_ACK_ALL);
}

TEST_F(unit, far_sender_grows_no_faster_behind_a_long_marked_queue)
{
	u64 far;

	start(MRT_CC_ADAPTIVE, 64);
	conn.cc.settings.default_rtt = RTT / 5;
	window_after(8, RTT, 0, 0);
	window_after(3, RTT, 0, 1);
	far = conn.window.epsilon;
	window_after(3, 3 * RTT, 0, 1);
	EXPECT_EQ(5 * conn.cfg.epsilon, far);
	EXPECT_EQ(conn.cfg.epsilon, conn.window.epsilon);
}

TEST_F(unit, loss_behind_a_queue_is_congestion)
{
	start(MRT_CC_ADAPTIVE, 64);
	EXPECT_GT(48, window_after(20, 3 * RTT, 3, 0));
}

TEST_F(unit, heavy_loss_is_congestion_even_without_a_queue)
{
	start(MRT_CC_ADAPTIVE, 64);
	EXPECT_GT(48, window_after(8, RTT, 31, 0));
}

TEST_F(unit, marks_shrink_the_window_as_in_the_baseline)
{
	u32 baseline;

	start(MRT_CC_BASELINE, 64);
	baseline = window_after(8, RTT, 0, 10);
	EXPECT_GT(40, baseline);
	start(MRT_CC_ADAPTIVE, 64);
	EXPECT_GE(baseline + 2, window_after(8, RTT, 0, 10));
}

TEST_F(unit, clear_path_fills_faster_than_under_the_baseline)
{
	start(MRT_CC_BASELINE, 8);
	EXPECT_GT(30, window_after(20, RTT, 0, 0));
	start(MRT_CC_ADAPTIVE, 8);
	EXPECT_LT(60, window_after(20, RTT, 0, 0));
}

/* The growth in three rounds of a connection whose only round trip is @rtt. */
static u32 growth_at(u64 rtt, u8 marks)
{
	start_afresh();
	conn.cfg.algorithm = MRT_CC_ADAPTIVE;
	conn.cfg.rto_min_us = 100000;
	conn.cfg.fast_start_qwnd = 32;
	host_open();
	post_packets(1000);
	return window_after(3, rtt, 0, marks) - 32;
}

TEST_F(unit, growth_scales_with_the_round_trip)
{
	u32 near = growth_at(100 * US, 0);

	EXPECT_LT(0, near);
	EXPECT_LT(4 * near, growth_at(800 * US, 0));
}

TEST_F(unit, standing_queue_is_not_taken_for_distance)
{
	u32 early = growth_at(100 * US, 1);

	EXPECT_EQ(early, growth_at(800 * US, 1));
}

TEST_F(unit, longer_route_after_a_pause_is_not_taken_for_a_queue)
{
	start(MRT_CC_ADAPTIVE, 64);
	window_after(2, RTT, 0, 0);
	advance(10 * MS);
	EXPECT_LE(64, window_after(20, 3 * RTT, 3, 0));
}

/* At 20 Gbit/s, this round trip holds 24 packets. */
static u32 window_under_a_hint(u64 rtt, u32 lost)
{
	start(MRT_CC_ADAPTIVE, 24);
	peer_ack_next(0, .rate = 20);
	return window_after(30, rtt, lost, 0);
}

TEST_F(unit, queue_does_not_raise_the_limit_of_a_rate_hint)
{
	EXPECT_EQ(24, window_under_a_hint(3 * RTT, 0));
}

TEST_F(unit, limit_of_a_rate_hint_makes_room_for_random_loss)
{
	EXPECT_LT(24, window_under_a_hint(RTT + RTT / 4, 2));
}

TEST_F(unit, limit_of_a_rate_hint_rises_on_a_clear_path_that_falls_short_of_it)
{
	EXPECT_LT(24, window_under_a_hint(RTT + RTT / 8, 0));
}

/* Acks a window whose round trip swings about @rtt, as behind a real queue. */
static u32 window_behind_queue(u32 rounds, u64 rtt, u32 lost)
{
	while (rounds--)
		round_trip(rtt + rounds % 2 * RTT / 4, lost, 0);
	return conn.window.qwnd;
}

/*
 * A window of 16 that has been sent 20 times, and is too small for a backlog. Its rounds are
 * slow, so that a queue later on does not look like a longer route.
 */
static void start_shallow(u32 lost)
{
	u32 i;

	start_afresh();
	conn.cfg.algorithm = MRT_CC_ADAPTIVE;
	conn.cfg.rto_min_us = 100000;
	conn.cfg.backlog = 1000;
	conn.cfg.fwnd_max = 16;
	saturate(1, 16);
	for (i = 0; i < 20; i++) {
		advance(11 * RTT);
		round_trip(RTT, lost, 0);
	}
}

TEST_F(unit, overflow_of_a_long_shallow_queue_takes_a_share_of_the_window)
{
	start_shallow(0);
	ASSERT_EQ(16, window_behind_queue(3, 4 * RTT, 0));
	EXPECT_GE(16 * 3 / 5 + 2, window_behind_queue(1, 4 * RTT, 1));
	EXPECT_EQ(1, conn.cc.counters[C_OVERFLOW_CUTS]);
}

TEST_F(unit, loss_that_also_comes_without_a_queue_is_no_overflow)
{
	start_shallow(1);
	window_behind_queue(3, 4 * RTT, 1);
	EXPECT_EQ(0, conn.cc.counters[C_OVERFLOW_CUTS]);
	EXPECT_EQ(16, conn.window.qwnd);
}

TEST_F(unit, loss_far_below_the_longest_queue_is_no_overflow)
{
	start_shallow(0);
	window_behind_queue(30, 12 * RTT, 0);
	EXPECT_EQ(16, window_behind_queue(1, 4 * RTT, 1));
	EXPECT_EQ(RTT, conn.window.base_rtt);
}

/* How often the first packet is sent, if so many @acks, a round trip apart, show it missing. */
static u32 copies_of_a_hole(u32 lost_in_a_round, u32 acks)
{
	u32 before;
	u16 cum;

	start(MRT_CC_ADAPTIVE, 32);
	conn.cfg.fwnd_max = 60;
	window_after(10, RTT, lost_in_a_round, 0);
	before = counter(TX_RETRANSMITS);
	cum = next_to_ack(0) - 1;
	advance(RTT);
	peer_ack(.cum = cum, .sack = 0b10, .echo = host.now - RTT);
	while (--acks) {
		advance(2 * RTT);
		peer_ack(.cum = cum, .sack = 0b110, .echo = host.now - RTT);
	}
	return 1 + counter(TX_RETRANSMITS) - before;
}

TEST_F(unit, lost_retransmission_waits_for_a_timeout_only_while_loss_is_rare)
{
	EXPECT_EQ(2, copies_of_a_hole(0, 2));
	EXPECT_EQ(3, copies_of_a_hole(4, 2));
}

TEST_F(unit, packet_that_is_lost_every_time_waits_for_a_timeout_in_the_end)
{
	EXPECT_EQ(1 + 16, copies_of_a_hole(4, 40));
}

/* Joins an incast with 16 bursts of 4. One packet returns, with a hint worth 4 packets. */
static void overshoot(u32 algorithm, u64 rtt)
{
	start_afresh();
	conn.cfg.algorithm = algorithm;
	conn.cfg.tx_flows = 16;
	conn.cfg.default_rtt_us = RTT / US;
	host_open();
	post_packets(1000);
	host.now += rtt;
	peer_ack(.cum = 0, .rate = 4);
}

TEST_F(unit, first_round_trip_behind_a_queue_does_not_inflate_the_hint)
{
	overshoot(MRT_CC_ADAPTIVE, RTT);
	EXPECT_EQ(4, conn.window.qwnd_max);
	overshoot(MRT_CC_ADAPTIVE, 2 * RTT);
	EXPECT_EQ(4, conn.window.qwnd_max);
	overshoot(MRT_CC_ADAPTIVE, 8 * RTT);
	EXPECT_EQ(19, conn.window.qwnd_max);
}

TEST_F(unit, lost_burst_leaves_the_window_at_the_hint_and_returns_within_it)
{
	overshoot(MRT_CC_BASELINE, RTT);
	advance(1 * MS);
	EXPECT_EQ(16, counter(TX_RETRANSMITS));

	overshoot(MRT_CC_ADAPTIVE, RTT);
	advance(1 * MS);
	EXPECT_EQ(4, conn.window.qwnd);
	EXPECT_EQ(4, counter(TX_RETRANSMITS));
}

TEST_F(unit, lower_hint_is_taken_at_once_while_a_lost_burst_returns)
{
	overshoot(MRT_CC_ADAPTIVE, RTT);
	advance(1 * MS);
	peer_ack_next(sent(-4)->flow, .rate = 1);
	EXPECT_EQ(1, conn.window.qwnd);
	EXPECT_EQ(3, counter(RCN_REDUCTIONS));
}

TEST_F(unit, flows_at_the_floor_do_not_hold_the_window_above_the_hint)
{
	u32 i;

	conn.cfg.algorithm = MRT_CC_ADAPTIVE;
	saturate(4, 2);
	for (i = 0; i < 32; i++)
		if (conn.flows[i % 4].outstanding)
			peer_ack_next(i % 4, .rate = 4);
	EXPECT_EQ(conn.window.qwnd_max, conn.window.qwnd);
	EXPECT_GT(8, conn.window.qwnd);
}

TEST_F(unit, marks_of_an_overshoot_leave_the_window_at_the_hint)
{
	u32 i;

	overshoot(MRT_CC_ADAPTIVE, RTT);
	advance(1 * MS);
	for (i = 0; i < 16; i++)
		peer_ack_next(sent(-4)->flow, .cnp = 1);
	EXPECT_EQ(4, conn.window.qwnd);
}

TEST_F(unit, timeout_in_an_overshoot_probes_a_peer_that_has_fallen_silent)
{
	u32 before;

	overshoot(MRT_CC_ADAPTIVE, RTT);
	advance(20 * MS);
	before = counter(TX_RETRANSMITS_TIMEOUT);
	advance(1 * MS);
	EXPECT_EQ(before + 16, counter(TX_RETRANSMITS_TIMEOUT));
}

TEST_F(unit, pacing_soon_ends_once_the_queue_has_gone)
{
	struct adaptive *state = mrt_adaptive_state(&conn.cc);
	u32 acks = 0;

	start(MRT_CC_ADAPTIVE, 1);
	state->full_rtt = 100 * RTT;
	state->crowd = (struct mrt_crowd){ .gap = 800 * RTT, .queued_at = mrt_crowd_time(host.now) };
	conn.window.longest_rtt = state->full_rtt;
	mrt_pace_set(&conn, state->crowd.gap);
	while (conn.window.gap && acks < 60) {
		advance(RTT);
		if (conn.outstanding) {
			peer_ack_next(0);
			acks++;
		}
	}
	EXPECT_EQ(0, conn.window.gap);
	EXPECT_LT(8, acks);
}

/* The gap, which was 80 ms, after a loss at a round trip of @rtt. The crowd's was 20 ms. */
static u32 gap_after_loss(u64 rtt)
{
	u64 now = 1000 * MS;
	u32 then = mrt_crowd_time(now - 80 * MS);
	struct metaroce_cc cc = {
		.settings.rto_min = 5 * MS,
		.in = { .now = now, .min_rtt = rtt, .srtt = rtt, .counts.delivered = 1 },
		.flow.last_sent = now,
		.out = { .gap = 80 * MS, .base_rtt = RTT },
	};

	mrt_adaptive_state(&cc)->full_rtt = 20 * MS;
	mrt_adaptive_state(&cc)->crowd = (struct mrt_crowd){ 80 * MS, then, then, then };
	mrt_crowd_note_loss(&cc);
	mrt_crowd_set_gap(&cc);
	return cc.out.gap;
}

/* Otherwise a stall under random loss would leave a connection paced for good. */
TEST_F(unit, loss_widens_the_gap_only_behind_a_queue)
{
	EXPECT_LT(80 * MS, gap_after_loss(15 * MS));
	EXPECT_GT(80 * MS, gap_after_loss(2 * MS));
}

/* For how long a sender stays paced behind a queue that is always full, but drops none of its own. */
static u64 time_paced(u32 target_gbps)
{
	struct metaroce_cc cc = {
		.settings = { .rto_min = 5 * MS, .default_rtt = 5 * MS },
		.in = { .now = 1000 * MS, .min_rtt = 100 * MS, .srtt = 100 * MS, .elapsed = 300 * MS,
			.qwnd = 2, .qwnd_max = 1000, .target_gbps = target_gbps,
			.counts = { .delivered = 1, .repaired = 1 } },
		.out.base_rtt = 100 * MS,
	};
	u64 start = cc.in.now;

	mrt_adaptive_state(&cc)->full_rtt = cc.in.srtt;
	mrt_adaptive_state(&cc)->loss = ONE / 2;
	mrt_crowd_set_gap(&cc);
	cc.in.counts.repaired = 0;
	while (cc.out.gap) {
		cc.in.now += cc.out.gap;
		mrt_crowd_set_gap(&cc);
	}
	return cc.in.now - start;
}

TEST_F(unit, pacing_beside_one_tcp_stream_ends_sooner_than_in_a_crowd)
{
	EXPECT_LT(0, time_paced(10));
	EXPECT_GT(4000ULL * MS, time_paced(10));
	EXPECT_LT(10000ULL * MS, time_paced(1));
}

/* A sounding has just left a quarter of the window, and easing wants a third of it. */
TEST_F(unit, easing_after_a_sounding_does_not_raise_the_window)
{
	struct metaroce_cc cc = {
		.in = { .qwnd = 120, .min_rtt = 19 * MS, .counts.marked = 1 },
		.out = { .qwnd = 30, .base_rtt = 10 * MS },
	};

	mrt_ease_round(&cc, 120);
	EXPECT_EQ(1, cc.counters[C_EASED]);
	EXPECT_GE(30, cc.out.qwnd);
}

/* The queue stays shorter than it was, and unmarked, as when one of several planes has emptied. */
TEST_F(unit, easing_ends_if_it_costs_rate)
{
	struct metaroce_cc cc = {
		.in = { .qwnd = 120, .min_rtt = 19 * MS, .counts.marked = 1 },
		.out = { .qwnd = 120, .base_rtt = 10 * MS },
	};
	u32 i;

	mrt_adaptive_state(&cc)->rate = 1000;
	mrt_ease_round(&cc, 60);
	cc.in.counts.marked = 0;
	cc.in.min_rtt = 15 * MS;
	mrt_adaptive_state(&cc)->rate = 950;
	for (i = 0; i < 20; i++)
		mrt_ease_round(&cc, 30);
	EXPECT_EQ(100, cc.out.qwnd);
	mrt_adaptive_state(&cc)->rate = 750;
	mrt_ease_round(&cc, 30);
	EXPECT_EQ(120, cc.out.qwnd);
}

TEST_F(unit, paced_packets_do_not_keep_a_flow_on_a_dead_path)
{
	u32 first, changes;

	start(MRT_CC_ADAPTIVE, 100);
	mrt_pace_set(&conn, 30 * MS);
	first = host.sent;
	advance(1000 * MS);
	for (changes = 0; first + 1 < host.sent; first++)
		changes += sent(first)->entropy != sent(first + 1)->entropy;
	EXPECT_LE(3, changes);
}

TEST_HARNESS_MAIN
