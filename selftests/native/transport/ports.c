// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Spreading flows over ports, and failing over (section 7.5). */
#include "lib/fixture.h"

#define FLOWS 16

static void have_ports(u16 ports)
{
	device.present_ports = ports;
	device.ready_ports = ports;
}

static u32 flows_on(u32 pair)
{
	u32 i, count = 0;

	for (i = 0; i < conn.num_flows; i++)
		count += conn.flows[i].pair == pair;
	return count;
}

static u32 sent_on(u32 pair, u32 since)
{
	u32 count = 0;

	for (; since < host.sent; since++)
		count += sent(since)->pair == pair;
	return count;
}

/* One round trip, in which the peer hears all but the pairs in @dead. */
static void round_trip(u64 dead)
{
	u32 i;

	advance(RTT);
	for (i = 0; i < conn.num_flows; i++)
		if (conn.flows[i].outstanding && !(dead >> conn.flows[i].pair & 1))
			peer_ack(.flow = i, .cum = next_fsn(i) - 1, .echo = host.now - RTT);
}

static void start(void)
{
	conn.cfg.rto_min_us = 100;
	conn.cfg.port_probe_us = 200;
	conn.cfg.lambda_permille = 125;
	have_ports(0xf);
	saturate(FLOWS, 2);
	conn.window.epsilon = 0;
}

static void run_until_failover(u64 dead)
{
	u32 i;

	for (i = 0; i < 1000 && !counter(PORT_FAILOVERS); i++)
		round_trip(dead);
}

static void answer_probe(void)
{
	struct mrt_pkt reply;

	mrt_reply_echo(&conn.cfg, &conn, &host.probe, &reply);
	peer_packet(&reply);
}

/*
 * Fast start has one port, and opens one flow. Then the ports in @ready are there, and QWND grows
 * from 4 packets to 12. By average_window no other flow would open.
 */
static void grow_from_one_flow(u16 ready)
{
	u32 i;

	conn.cfg.tx_flows = FLOWS;
	conn.cfg.average_window = 64;
	device.present_ports = 0xf;
	device.ready_ports = 0x1;
	saturate(1, 4);
	device.ready_ports = ready;
	for (i = 0; i < 1000 && conn.window.qwnd < 12; i++)
		peer_ack_next(0);
}

TEST_F(unit, growth_opens_a_flow_on_each_unused_port)
{
	grow_from_one_flow(0xf);
	EXPECT_EQ(4, conn.window.active_flows);
	EXPECT_TRUE(sent_on(1, 0) && sent_on(2, 0) && sent_on(3, 0));
}

TEST_F(unit, growth_opens_no_flow_for_a_port_that_is_down)
{
	grow_from_one_flow(0x5);
	EXPECT_EQ(2, conn.window.active_flows);
	EXPECT_EQ(0, sent_on(1, 0) + sent_on(3, 0));
}

TEST_F(unit, flows_take_consecutive_ports)
{
	u32 i;

	start();
	for (i = 0; i < FLOWS; i++)
		EXPECT_EQ((sent(0)->pair + i) % 4, find_sent(i, 0)->pair);
}

TEST_F(unit, the_first_port_differs_between_devices)
{
	u32 seed, seen = 0;

	for (seed = 0; seed < 16; seed++) {
		start_afresh();
		device.seed = seed;
		start();
		seen |= BIT(sent(0)->pair);
	}
	EXPECT_EQ(0xf, seen);
}

TEST_F(unit, fast_start_reaches_every_port)
{
	u32 i;

	have_ports(0xffff);
	open_with_defaults();
	post_packets(1000);
	for (i = 0; i < MRT_MAX_PORTS; i++)
		EXPECT_GT(sent_on(i, 0), 0);
}

TEST_F(unit, acks_report_the_ready_ports_unless_there_is_only_one)
{
	have_ports(1);
	host_open();
	peer_write(0, 0, 1);
	EXPECT_EQ(0, ack(-1)->ack.ports);
	have_ports(0xf);
	device.ready_ports = 0xb;
	peer_write(1, 0, 1);
	EXPECT_EQ(0xb, ack(-1)->ack.ports);
}

TEST_F(unit, nothing_leaves_by_a_port_that_is_down_and_its_flows_spread)
{
	u32 i, before;

	start();
	before = host.sent;
	device.ready_ports = 0xd;
	for (i = 0; i < 4; i++)
		round_trip(BIT(1));
	EXPECT_EQ(0, sent_on(1, before));
	EXPECT_EQ(4, counter(PORT_FAILOVERS));
	EXPECT_EQ(4, host.events[MRT_EVENT_FAILOVER]);
	EXPECT_EQ(0, counter(ENTROPY_CHANGES));
	EXPECT_GE(min(flows_on(0), min(flows_on(2), flows_on(3))), 5);

	device.ready_ports = 0xf;
	round_trip(0);
	EXPECT_EQ(4, flows_on(1));
}

TEST_F(unit, a_flow_that_has_moved_waits_for_what_went_the_old_way)
{
	u32 before;

	have_ports(3);
	saturate(1, 8);
	device.ready_ports = BIT(!conn.flows[0].pair);
	peer_ack_next(0);
	peer_ack_all();
	device.ready_ports = 3;
	before = host.sent;
	peer_ack_next(0);
	EXPECT_EQ(before, host.sent);
	peer_ack_all();
	ASSERT_GT(host.sent, before);
	EXPECT_EQ(sent(0)->pair, sent(-1)->pair);
}

TEST_F(unit, the_peers_port_fails_at_once_and_returns_after_the_debounce)
{
	conn.cfg.port_debounce_us = 50;
	start();
	peer_ack_next(0, .ports = 0x7);
	EXPECT_EQ(0, flows_on(3));
	advance(49 * US);
	peer_ack_next(1, .ports = 0xf);
	EXPECT_EQ(0, flows_on(3));
	advance(US);
	peer_ack_next(2, .ports = 0xf);
	EXPECT_EQ(4, flows_on(3));
}

TEST_F(unit, ports_that_we_lack_and_an_empty_set_change_nothing)
{
	start();
	peer_ack_next(0, .ports = 0xff);
	peer_ack_next(1, .ports = 0);
	peer_ack_next(2, .ports = 0xf0);
	EXPECT_EQ(0, counter(PORT_FAILOVERS));
}

TEST_F(unit, a_silent_plane_is_left_after_the_migration_limit)
{
	u32 limit;

	for (limit = 0; limit < 4; limit++) {
		start_afresh();
		conn.cfg.port_migration_limit = limit;
		start();
		run_until_failover(BIT(2));
		EXPECT_EQ(0, flows_on(2));
		EXPECT_GT(counter(ENTROPY_CHANGES), limit);
		EXPECT_LE(counter(ENTROPY_CHANGES), 4 * (limit + 1));
	}
}

TEST_F(unit, a_silent_plane_is_probed_and_used_again_once_it_answers)
{
	u32 i, before;

	start();
	run_until_failover(BIT(2));
	for (i = 0; i < 200; i++) {
		before = host.sent;
		round_trip(BIT(2));
		EXPECT_EQ(0, sent_on(2, before));
	}
	EXPECT_EQ(4, counter(TX_PORT_PROBES));
	EXPECT_EQ(2, host.probe.pair);
	EXPECT_EQ(1, host.events[MRT_EVENT_SILENCE]);

	before = host.sent;
	answer_probe();
	round_trip(0);
	round_trip(0);
	EXPECT_EQ(4, flows_on(2));
	EXPECT_GT(sent_on(2, before), 0);
}

TEST_F(unit, a_plane_is_not_blamed_for_what_was_lost_on_another)
{
	u32 home;

	conn.cfg.port_migration_limit = 0;
	have_ports(0x3);
	host_open();
	post_packets(1);
	home = sent(0)->pair;
	advance(1 * MS);
	ASSERT_NE(home, sent(-1)->pair);
	answer_probe();
	advance(1 * MS);
	EXPECT_EQ(home, sent(-1)->pair);
}

TEST_F(unit, a_timeout_that_causes_a_failover_keeps_its_t_bit)
{
	conn.cfg.port_migration_limit = 0;
	have_ports(0x3);
	host_open();
	post_packets(1);
	advance(1 * MS);
	ASSERT_NE(sent(0)->pair, sent(-1)->pair);
	EXPECT_TRUE(sent(-1)->data.flags & MRT_F_TIMEOUT);
}

/* One round trip, in which the peer hears every flow but the first. */
static void round_trip_without_flow_0(void)
{
	u32 flow;

	advance(RTT);
	for (flow = 1; flow < FLOWS; flow++)
		peer_ack(.flow = flow, .cum = next_fsn(flow) - 1, .echo = host.now - RTT);
}

TEST_F(unit, a_plane_that_carries_other_flows_and_a_probe_is_not_silent)
{
	u32 i, answered = 0;

	start();
	for (i = 0; i < 200; i++) {
		round_trip_without_flow_0();
		for (; answered < counter(TX_PORT_PROBES); answered++)
			answer_probe();
	}
	EXPECT_GT(counter(ENTROPY_CHANGES), conn.cfg.port_migration_limit + 1);
	EXPECT_GT(answered, 0);
	EXPECT_EQ(0, counter(PORT_FAILOVERS));
}

/* On a narrow plane, the other flows are those that happen to have short packets. */
TEST_F(unit, a_plane_that_carries_other_flows_but_no_probe_is_left)
{
	u32 i, narrow;

	start();
	narrow = conn.flows[0].pair;
	for (i = 0; i < 200 && !counter(PORT_FAILOVERS); i++)
		round_trip_without_flow_0();
	EXPECT_EQ(0, flows_on(narrow));
}

TEST_F(unit, a_probe_is_as_long_as_the_longest_data_packet)
{
	start();
	run_until_failover(BIT(2));
	round_trip(BIT(2));
	ASSERT_GT(counter(TX_PORT_PROBES), 0);
	EXPECT_EQ(MRT_MAX_DATA_HEADER + conn.mtu, mrt_header_len(&host.probe) + host.probe.len);
}

TEST_F(unit, a_dead_peer_is_tried_on_every_plane_and_blames_none)
{
	u32 i, before;

	start();
	run_until_failover(0xf);
	before = host.sent;
	for (i = 0; i < 2000; i++)
		round_trip(0xf);
	for (i = 0; i < 4; i++)
		EXPECT_GT(sent_on(i, before), 0);
	EXPECT_EQ(0, host.events[MRT_EVENT_SILENCE]);
}

TEST_F(unit, a_stray_echo_response_is_ignored)
{
	start();
	host.probe = (struct mrt_pkt){ .dest_qp = PEER_QPN, .src_qp = OUR_QPN, .echo.id = 999 };
	answer_probe();
	EXPECT_EQ(0, failed_tags());
	EXPECT_EQ(4, flows_on(0));
}

TEST_F(unit, failover_keeps_the_port_that_works)
{
	static const struct mrt_pair pairs[] = { { 0, 0 }, { 1, 1 }, { 0, 1 }, { 1, 0 } };
	u8 remote[FLOWS];
	u32 i;

	conn.pairs = pairs;
	conn.num_pairs = ARRAY_SIZE(pairs);
	start();
	for (i = 0; i < FLOWS; i++)
		remote[i] = pairs[conn.flows[i].pair].remote;
	device.ready_ports = 2;
	peer_ack_next(0);
	for (i = 0; i < FLOWS; i++) {
		EXPECT_EQ(1, pairs[conn.flows[i].pair].local);
		EXPECT_EQ(remote[i], pairs[conn.flows[i].pair].remote);
	}
}

TEST_HARNESS_MAIN
