// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The baseline congestion control (section 6.1). */
#include "lib/fixture.h"

static void ack_each(u32 count, u8 cnp)
{
	while (count--)
		peer_ack_next(0, .cnp = cnp);
}

TEST_F(unit, window_of_clean_acks_adds_one_packet)
{
	saturate(1, 16);
	ack_each(15, 0);
	EXPECT_EQ(16, conn.window.qwnd);
	ack_each(1, 0);
	EXPECT_EQ(17, conn.window.qwnd);
	EXPECT_EQ(17, conn.outstanding);
}

TEST_F(unit, one_ack_of_a_whole_window_adds_epsilon)
{
	conn.cfg.epsilon = 4;
	saturate(1, 16);
	peer_ack_all();
	EXPECT_EQ(20, conn.window.qwnd);
}

TEST_F(unit, epsilon_above_qwnd_adds_one_packet_for_each)
{
	conn.cfg.epsilon = 100;
	saturate(1, 4);
	ack_each(10, 0);
	EXPECT_EQ(14, conn.window.qwnd);
}

TEST_F(unit, window_that_is_not_full_does_not_grow)
{
	u32 i;

	conn.cfg.fast_start_qwnd = 8;
	host_open();
	post_packets(9);
	for (i = 0; i < 100; i++) {
		peer_ack_all();
		post_packets(1);
	}
	EXPECT_GE(9, conn.window.qwnd);
}

TEST_F(unit, growth_stops_at_each_fwnd_max)
{
	u32 most;

	for (most = 64; most <= 256; most *= 2) {
		start_afresh();
		conn.cfg.fwnd_max = most;
		conn.cfg.epsilon = 100;
		saturate(1, 16);
		ack_each(2000, 0);
		EXPECT_EQ(most, conn.flows[0].fwnd);
		/* The last FSN that the vector can name is kept in reserve. */
		EXPECT_EQ(min(most, 255U), conn.outstanding);
	}
}

TEST_F(unit, window_of_marks_takes_off_beta)
{
	u32 beta;

	for (beta = 125; beta <= 500; beta *= 2) {
		start_afresh();
		conn.cfg.beta_permille = beta;
		saturate(1, 32);
		ack_each(32, 1);
		EXPECT_EQ(32 - 32 * beta / 1000, conn.window.qwnd);
	}
}

TEST_F(unit, marks_shrink_only_their_flow)
{
	saturate(2, 8);
	peer_ack(.flow = 1, .cum = 5, .cnp = 6);
	EXPECT_EQ(8, conn.flows[0].fwnd);
	EXPECT_EQ(5, conn.flows[1].fwnd);
}

TEST_F(unit, each_loss_takes_off_lambda_once)
{
	conn.cfg.lambda_permille = 500;
	saturate(2, 16);
	conn.window.epsilon = 0;
	peer_ack(.flow = 1, .cum = NOTHING, .sack = 0b10000);
	peer_ack(.flow = 1, .cum = NOTHING, .sack = 0b110000);
	EXPECT_EQ(16, conn.flows[0].fwnd);
	EXPECT_EQ(14, conn.flows[1].fwnd);
}

TEST_F(unit, timeout_is_a_loss)
{
	conn.cfg.rto_burst = 3;
	saturate(1, 16);
	advance(1 * MS);
	EXPECT_EQ(13, conn.window.qwnd);
}

TEST_F(unit, refusal_is_no_loss_and_frees_the_window)
{
	saturate(1, 8);
	post(1, .kind = MRT_WRITE, .len = 100 * MTU);
	peer_ack(.cum = 0, .rnr = 0b111, .backoff = 15);
	EXPECT_EQ(8, conn.window.qwnd);
	EXPECT_EQ(9 + 3, host.sent);
}

TEST_F(unit, qwnd_min_keeps_the_last_flow_active)
{
	conn.cfg.qwnd_min = 3;
	saturate(1, 8);
	ack_each(40, 1);
	EXPECT_EQ(3, conn.flows[0].fwnd);
	peer_ack_all();
	EXPECT_EQ(3, conn.outstanding);
	EXPECT_LT(0, counter(QWND_AT_MIN));
}

/* Returns the window of a flow whose acks take three times as long as the other's. */
static u32 race_a_slow_flow(void)
{
	u32 i;

	conn.cfg.epsilon = 4;
	saturate(2, 8);
	for (i = 0; i < 400; i++) {
		if (i % 5 == 4)
			peer_ack_next(1, .echo = host.now - 3 * RTT);
		else
			peer_ack_next(0);
	}
	return conn.flows[1].fwnd;
}

TEST_F(unit, slow_flow_leaves_the_increase_to_others)
{
	conn.cfg.skip_slow_flows = 1;
	EXPECT_EQ(8, race_a_slow_flow());
	EXPECT_LT(20, conn.flows[0].fwnd);
}

TEST_F(unit, slow_flow_grows_if_skipping_is_off)
{
	EXPECT_LT(8, race_a_slow_flow());
}

TEST_HARNESS_MAIN
