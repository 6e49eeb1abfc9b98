// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shunning a pair of ports that is much worse than the others. */
#include "internal.h"
#include "lib/fixture.h"

#define FLOWS	16
#define PAIRS	4
#define BAD	2

/* What each pair does to its packets. */
static struct {
	u64 rtt;
	u32 lose_one_in;	/* 0 for none */
	u32 seen;
	bool only_data;		/* as a queue that our own data overflows */
} pairs[PAIRS];

static u64 acked_at[FLOWS];

static bool is_lost(u32 pair)
{
	return pairs[pair].lose_one_in && ++pairs[pair].seen % pairs[pair].lose_one_in == 0;
}

/* A flow's packets are all acked a round trip after the last, unless that ack is lost. */
static void answer_data(void)
{
	for (u32 i = 0; i < FLOWS; i++) {
		const struct mrt_tx_flow *flow = &conn.flows[i];
		u64 sent_at = flow->last_tx;

		if (!flow->outstanding || acked_at[i] > sent_at ||
		    host.now < sent_at + pairs[flow->sent_pair].rtt)
			continue;
		acked_at[i] = host.now;
		if (!is_lost(flow->sent_pair))
			peer_ack(.flow = i, .cum = next_fsn(i) - 1, .echo = sent_at);
	}
}

/* All that are out are for one pair. Each answer comes at once, but shows the pair's delay. */
static void answer_probes(u64 *answered)
{
	struct mrt_pkt reply;

	for (; *answered < counter(TX_PORT_PROBES); ++*answered) {
		u32 pair = host.probe.pair;

		mrt_reply_echo(&conn.cfg, &conn, &host.probe, &reply);
		reply.timestamp = host.now - pairs[pair].rtt;
		if (pairs[pair].only_data || !is_lost(pair))
			peer_packet(&reply);
	}
}

/* Returns in what percentage of that time the pair BAD was shunned. */
static u32 run_for(u32 rtts)
{
	u64 answered = counter(TX_PORT_PROBES);
	u32 shunned = 0;

	for (u32 i = 0; i < rtts; i++) {
		advance(RTT);
		answer_data();
		answer_probes(&answered);
		while (host.requests_posted - host.requests_done < 4)
			post_packets(200);
		shunned += conn.ports.shunned >> BAD & 1;
	}
	return 100 * shunned / rtts;
}

static void start(void)
{
	for (u32 i = 0; i < PAIRS; i++)
		pairs[i].rtt = RTT;
	conn.cfg.rto_min_us = 200;
	conn.cfg.rto_offset_us = 0;
	conn.cfg.port_probe_us = 200;
	conn.cfg.eager_tail = 0;
	conn.cfg.fwnd_max = 2;
	conn.cfg.qwnd_min = 2 * FLOWS;
	device.present_ports = BIT(PAIRS) - 1;
	device.ready_ports = BIT(PAIRS) - 1;
	saturate(FLOWS, 2);
}

static u32 flows_on(u32 pair)
{
	u32 count = 0;

	for (u32 i = 0; i < conn.num_flows; i++)
		count += conn.flows[i].pair == pair;
	return count;
}

TEST_F(unit, equal_pairs_are_neither_shunned_nor_probed)
{
	start();
	run_for(1000);
	EXPECT_EQ(0, counter(PORT_FAILOVERS));
	EXPECT_EQ(0, counter(TX_PORT_PROBES));
}

TEST_F(unit, lossy_pair_is_shunned_until_its_repair)
{
	start();
	pairs[BAD].lose_one_in = 5;
	run_for(300);
	EXPECT_EQ(100, run_for(1000));
	EXPECT_EQ(0, flows_on(BAD));
	EXPECT_LT(0, host.events[MRT_EVENT_DEGRADED]);
	pairs[BAD].lose_one_in = 0;
	run_for(600);
	EXPECT_EQ(FLOWS / PAIRS, flows_on(BAD));
	EXPECT_EQ(1, host.events[MRT_EVENT_RESTORED]);
}

TEST_F(unit, slow_pair_is_shunned_until_its_repair)
{
	start();
	pairs[BAD].rtt = 10 * RTT;
	run_for(300);
	EXPECT_EQ(100, run_for(1000));
	pairs[BAD].rtt = RTT;
	run_for(600);
	EXPECT_EQ(FLOWS / PAIRS, flows_on(BAD));
}

TEST_F(unit, twice_the_delay_is_tolerated)
{
	start();
	pairs[BAD].rtt = 2 * RTT;
	EXPECT_EQ(0, run_for(1000));
}

/* The lossy pair carries too little to be judged, or to have a queue as the others do. */
TEST_F(unit, good_pair_is_not_judged_by_the_delay_of_a_lossy_one)
{
	start();
	mrt_grade_acked(&conn, BAD, 8, 2, RTT);
	for (u32 i = 0; i < 100; i++) {
		conn.now += 10 * RTT;
		for (u32 pair = 0; pair < PAIRS; pair++)
			if (pair != BAD)
				mrt_grade_acked(&conn, pair, 8, 0, 10 * RTT);
	}
	EXPECT_EQ(0, conn.ports.shunned);
}

TEST_F(unit, loss_on_all_pairs_shuns_none)
{
	start();
	for (u32 i = 0; i < PAIRS; i++)
		pairs[i].lose_one_in = 5;
	run_for(1000);
	EXPECT_EQ(0, host.events[MRT_EVENT_DEGRADED]);
	EXPECT_EQ(0, conn.ports.shunned);
}

TEST_F(unit, loss_that_ends_with_our_data_is_pardoned)
{
	start();
	pairs[BAD].lose_one_in = 5;
	pairs[BAD].only_data = true;
	EXPECT_GT(10, run_for(4000));
	EXPECT_LT(0, counter(PORT_FAILOVERS));
	EXPECT_EQ(0, host.events[MRT_EVENT_DEGRADED]);
}

TEST_F(unit, shunned_pair_is_used_when_no_other_is_left)
{
	start();
	pairs[BAD].rtt = 10 * RTT;
	run_for(300);
	ASSERT_EQ(0, flows_on(BAD));
	device.ready_ports = BIT(BAD);
	run_for(10);
	EXPECT_EQ(FLOWS, flows_on(BAD));
}

TEST_F(unit, a_setting_turns_it_off)
{
	conn.cfg.shun_ports = 0;
	start();
	pairs[BAD].rtt = 10 * RTT;
	EXPECT_EQ(0, run_for(1000));
}

TEST_HARNESS_MAIN
