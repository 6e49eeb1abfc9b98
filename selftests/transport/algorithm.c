// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a programmable algorithm can see and set (section 6.2). */
#include "internal.h"
#include "lib/fixture.h"

static struct mrt_cc_signals seen;
static struct mrt_cc_counts seen_on_flow_1;
static u32 evaluations;

static void switch_baseline_off(struct mrt_conn *c)
{
	c->window.epsilon = 0;
	c->window.beta = 0;
	c->window.lambda = 0;
}

static void observe(struct mrt_conn *c, const struct mrt_cc_signals *signals)
{
	seen = *signals;
	seen_on_flow_1 = c->flows[1].counts;
	evaluations++;
}

/* The linker puts this in place of the adaptive algorithm. */
const struct mrt_cc_ops __wrap_mrt_adaptive = {
	.name = "observer",
	.init = switch_baseline_off,
	.evaluate = observe,
};

static void start(void)
{
	conn.cfg.algorithm = MRT_CC_ADAPTIVE;
	saturate(2, 8);
}

TEST_F(unit, every_baseline_reaction_can_be_turned_off)
{
	u32 i;

	start();
	for (i = 0; i < 64; i++) {
		peer_ack_next(0, .cnp = i < 32);
		ASSERT_EQ(16, conn.window.qwnd);
	}
	advance(1 * MS);
	EXPECT_EQ(2, counter(TX_RETRANSMITS));
	EXPECT_EQ(16, conn.window.qwnd);
}

TEST_F(unit, evaluation_comes_once_a_round_trip)
{
	u32 i;

	start();
	for (i = 0; i < 100; i++) {
		advance(RTT / 10);
		peer_ack_next(i % 2);
	}
	EXPECT_EQ(10, evaluations);
	EXPECT_EQ(RTT, seen.elapsed);
}

TEST_F(unit, signals_describe_the_connection)
{
	start();
	peer_ack_next(0, .rate = 400, .echo = host.now - RTT / 2);
	advance(2 * RTT);
	host.link_busy = true;
	peer_ack_next(0);
	ASSERT_EQ(1, evaluations);
	EXPECT_EQ(16, seen.qwnd);
	EXPECT_EQ(15, seen.in_flight);
	EXPECT_EQ(MRT_MAX_PACKETS - host.sent, seen.remaining);
	EXPECT_EQ(400, seen.target_gbps);
	EXPECT_EQ(400 * seen.srtt / 8 / MTU, seen.qwnd_max);
	EXPECT_EQ(RTT / 2, seen.min_rtt);
	EXPECT_TRUE(seen.srtt > RTT / 2 && seen.srtt < RTT);
	EXPECT_TRUE(seen.mdev > 0 && seen.mdev < RTT / 2);
}

static bool counts_are(const struct mrt_cc_counts *counts, u32 delivered, u32 marked,
		       u32 retransmitted, u32 timed_out)
{
	return counts->delivered == delivered && counts->marked == marked &&
	       counts->retransmitted == retransmitted && counts->timed_out == timed_out;
}

TEST_F(unit, counts_are_per_flow_and_in_sum_and_cleared_when_read)
{
	start();
	peer_ack(.flow = 1, .cum = 1, .sack = 0b110, .cnp = 2, .echo = host.now - RTT / 2);
	advance(1 * MS);
	peer_ack_next(0);
	EXPECT_TRUE(counts_are(&seen_on_flow_1, 4, 2, 2, 1));
	EXPECT_TRUE(counts_are(&seen.counts, 6, 2, 3, 2));

	advance(RTT);
	peer_ack_next(0);
	EXPECT_TRUE(counts_are(&seen_on_flow_1, 0, 0, 0, 0));
	EXPECT_TRUE(counts_are(&seen.counts, 1, 0, 0, 0));
	EXPECT_EQ(RTT, seen.min_rtt);
}

TEST_F(unit, gamma_and_omega_take_effect_at_the_next_ack)
{
	start();
	conn.window.gamma = 2 * MRT_ONE;
	conn.window.omega = 8 * 8192 - RTT;
	peer_ack_next(0, .rate = 3);
	EXPECT_EQ(2 * 3 * 8, conn.window.qwnd_max);
}

TEST_F(unit, window_set_directly_is_used_at_once)
{
	start();
	mrt_window_set(&conn, &conn.flows[1], 20);
	transmit();
	EXPECT_EQ(28, conn.window.qwnd);
	EXPECT_EQ(20, next_fsn(1));
}

TEST_F(unit, flow_that_a_larger_burst_leaves_without_room_does_not_block_the_others)
{
	u32 before;

	start();
	host.link_busy = true;
	peer_ack_next(0);
	peer_ack(.flow = 1, .cum = 3);
	conn.window.min_burst = 4;
	before = host.sent;
	host.link_busy = false;
	transmit();
	EXPECT_EQ(before + 4, host.sent);
	EXPECT_FALSE(mrt_can_transmit(&conn));
}

TEST_HARNESS_MAIN
