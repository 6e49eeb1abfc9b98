// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a programmable algorithm can see and set (section 6.2). */
#include "algorithms/nonsense.c" /* NOLINT(bugprone-suspicious-include) */
#include "internal.h"
#include "lib/fixture.h"

static struct metaroce_cc_signals seen;
static struct metaroce_cc_counts seen_on_flow_1;
static u32 evaluations;

/* A letter for each hook that has run, but for those of a round. */
static char hooks[256];
static struct metaroce_cc last;

/* The next ack runs this. */
static void (*on_ack)(struct metaroce_cc *cc);

static void record(const struct metaroce_cc *cc, char letter)
{
	if (strlen(hooks) < sizeof(hooks) - 1)
		hooks[strlen(hooks)] = letter;
	last = *cc;
}

static void observe_init(struct metaroce_cc *cc)
{
	cc->out.epsilon = 0;
	cc->out.beta = 0;
	cc->out.lambda = 0;
	record(cc, 'i');
}

static void observe_start(struct metaroce_cc *cc)
{
	record(cc, 's');
}

static void observe_ack(struct metaroce_cc *cc)
{
	record(cc, 'a');
	if (on_ack)
		on_ack(cc);
	on_ack = NULL;
}

static void observe_mark(struct metaroce_cc *cc)
{
	record(cc, 'm');
}

static void observe_loss(struct metaroce_cc *cc)
{
	record(cc, 'l');
}

static void observe_timeout(struct metaroce_cc *cc)
{
	record(cc, 't');
}

static void observe_flow(struct metaroce_cc *cc)
{
	if (cc->flow.id == 1)
		seen_on_flow_1 = cc->flow.counts;
}

static void observe_round(struct metaroce_cc *cc)
{
	seen = cc->in;
	evaluations++;
}

static const struct metaroce_cc_ops observer = {
	.init = observe_init,
	.start = observe_start,
	.ack = observe_ack,
	.mark = observe_mark,
	.loss = observe_loss,
	.timeout = observe_timeout,
	.flow_round = observe_flow,
	.round = observe_round,
};

static void choose(const struct metaroce_cc_ops *algorithm)
{
	host.algorithm = algorithm;
	conn.cfg.algorithm = MRT_NUM_ALGORITHMS;
}

static void start(void)
{
	choose(&observer);
	saturate(2, 8);
}

static struct metaroce_cc_controls wanted;

static void set_wanted(struct metaroce_cc *cc)
{
	cc->out = wanted;
}

/* Has the algorithm set one control, on an ack of flow 0. */
#define set(control, value) ({			\
	peer_ack_next(0);			\
	wanted = last.out;			\
	wanted.control = (value);		\
	on_ack = set_wanted;			\
	peer_ack_next(0);			\
})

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

static bool counts_are(const struct metaroce_cc_counts *counts, u32 delivered, u32 marked,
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
	conn.cfg.omega_us = 100;
	start();
	set(gamma, 2 * MRT_ONE);
	set(omega, 8 * 8192 - RTT);
	peer_ack_next(0, .rate = 3);
	EXPECT_EQ(2 * 3 * 8, conn.window.qwnd_max);
}

TEST_F(unit, window_set_directly_is_used_at_once)
{
	start();
	set(fwnd, 20);
	EXPECT_EQ(28, conn.window.qwnd);
	EXPECT_EQ(20, conn.flows[0].outstanding);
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

TEST_F(unit, hooks_run_in_order_with_their_event_and_flow)
{
	start();
	EXPECT_STREQ("isa", hooks);
	peer_ack(.flow = 1, .cum = 2, .cnp = 2, .echo = host.now - RTT / 2);
	EXPECT_STREQ("isaam", hooks);
	EXPECT_TRUE(last.event.acked == 3 && last.event.marked == 2 && last.event.limited);
	EXPECT_EQ(RTT / 2, last.event.rtt);
	EXPECT_TRUE(last.flow.id == 1 && last.flow.fwnd == 8 && last.flow.in_flight == 5);
	peer_ack(.flow = 1, .cum = 2, .sack = 0b100);
	EXPECT_STREQ("isaamal", hooks);
	EXPECT_TRUE(last.event.lost == 2 && !last.event.acked);
	advance(1 * MS);
	EXPECT_STREQ("isaamaltltl", hooks);
}

TEST_F(unit, qwnd_is_spread_over_the_flows)
{
	conn.cfg.tx_flows = 4;
	conn.cfg.average_window = 8;
	start();
	set(qwnd, 8);
	EXPECT_TRUE(conn.flows[0].fwnd == 4 && conn.flows[1].fwnd == 4);
	set(qwnd, 40);
	EXPECT_TRUE(conn.flows[0].fwnd == 10 && conn.flows[3].fwnd == 10);
	EXPECT_EQ(40, conn.outstanding);
}

TEST_F(unit, windows_stay_between_the_least_and_the_hint)
{
	conn.cfg.qwnd_min = 3;
	start();
	peer_ack_next(0, .rate = 40);
	set(qwnd, U32_MAX);
	EXPECT_EQ(48, conn.window.qwnd);
	set(fwnd, U32_MAX);
	EXPECT_EQ(48, conn.window.qwnd);
	set(qwnd, 0);
	EXPECT_EQ(3, conn.window.qwnd);
	set(fwnd, 0);
	EXPECT_EQ(3, conn.window.qwnd);
}

TEST_F(unit, gamma_and_omega_cannot_undo_the_hint)
{
	start();
	peer_ack_next(0, .rate = 40);
	set(gamma, U32_MAX);
	EXPECT_EQ(4 * 40 * RTT / 8 / MTU, conn.window.qwnd_max);
	set(omega, U32_MAX);
	EXPECT_EQ(8 * 40 * RTT / 8 / MTU, conn.window.qwnd_max);
}

/* The packets that leave in one round trip, after both flows' windows have opened. */
static u32 sent_under_a_limit(u32 rate_mbps)
{
	u32 before;

	start_afresh();
	conn.cfg.burst = 1;
	start();
	host.link_busy = true;
	set(rate_mbps, rate_mbps);
	peer_ack(.flow = 0, .cum = next_fsn(0) - 1, .echo = host.now - RTT);
	peer_ack(.flow = 1, .cum = next_fsn(1) - 1, .echo = host.now - RTT);
	before = host.sent;
	host.link_busy = false;
	transmit();
	advance(RTT);
	return host.sent - before;
}

/* Two packets leave at once. At 8,192 Mbit/s each of the others takes a tenth of RTT. */
TEST_F(unit, rate_limit_spreads_a_window_but_cannot_stop_it)
{
	EXPECT_EQ(16, sent_under_a_limit(0));
	EXPECT_EQ(2 + 10, sent_under_a_limit(8192));
	EXPECT_EQ(2 + 1, sent_under_a_limit(1));
}

static void reset(void)
{
	mrt_conn_reset(&conn);
	memset(host.failure, 0, sizeof(host.failure));
}

static void count(struct metaroce_cc *cc)
{
	cc->counters[1] += 5;
	cc->counters[63]++;
	cc->state[15] = 1;
}

TEST_F(unit, counters_outlive_a_reset_and_state_does_not)
{
	start();
	on_ack = count;
	peer_ack_next(0);
	EXPECT_EQ(5, counter(CC_1));
	reset();
	ASSERT_EQ(0, mrt_conn_open(&conn, PEER_QPN, MTU, host.now));
	EXPECT_TRUE(last.counters[1] == 5 && last.counters[63] == 1 && !last.state[15]);
}

TEST_F(unit, connection_keeps_an_algorithm_that_the_host_withdraws)
{
	start();
	host.algorithm = NULL;
	peer_ack_next(0);
	EXPECT_STREQ("isaa", hooks);
	EXPECT_EQ(1, host.algorithms_held);
	reset();
	EXPECT_EQ(0, host.algorithms_held);
	ASSERT_EQ(0, mrt_conn_open(&conn, PEER_QPN, MTU, host.now));
	EXPECT_STREQ("adaptive", conn.algorithm->name);
}

/* The first packet may wait for 2 s, and each later one for 32 round trips and a quarter more. */
TEST_F(unit, nonsense_neither_stalls_nor_floods)
{
	u32 flow, rounds;

	conn.cfg.tx_flows = 4;
	conn.cfg.fast_start_qwnd = 16;
	choose(&metaroce_cc_algorithm);
	host_open();
	post_packets(20000);
	while (!host.sent)
		advance(RTT);
	for (rounds = 0; !host.requests_done; rounds++) {
		ASSERT_GE(host.sent, rounds / 41);
		ASSERT_GE(8 * 4 * RTT / 8 / MTU, conn.window.qwnd);
		advance(RTT);
		for (flow = 0; flow < 4; flow++)
			if (conn.flows[flow].outstanding)
				peer_ack(.flow = flow, .cum = next_fsn(flow) - 1, .cnp = rounds % 2,
					 .rate = 4, .echo = host.now - RTT, .cdmsn = 0);
	}
	EXPECT_EQ(MRT_OK, request_done(0)->status);
	EXPECT_LT(1000, conn.cc.counters[63]);
}

TEST_F(unit, nonsense_does_not_hide_a_peer_that_has_gone)
{
	conn.timeout = 100 * MS;
	choose(&metaroce_cc_algorithm);
	host_open();
	post_packets(100);
	advance(300 * MS);
	ASSERT_EQ(1, host.requests_done);
	EXPECT_EQ(MRT_RETRY_EXCEEDED, request_done(0)->status);
}

TEST_HARNESS_MAIN
