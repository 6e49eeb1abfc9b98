// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Round trips, timeouts and giving up (sections 4.5, 4.7, 4.8 and 10.4). */
#include "lib/fixture.h"

/* The time until the next packet leaves, or MRT_NEVER. */
static u64 time_to_next_packet(void)
{
	u64 start = host.now;
	u32 before = host.sent;

	while (host.sent == before && conn.deadline != MRT_NEVER)
		advance(conn.deadline > host.now ? conn.deadline - host.now : 0);
	return host.sent == before ? MRT_NEVER : host.now - start;
}

static u64 rto_after_sample(u64 rtt)
{
	host_open();
	measure_rtt(rtt);
	post_packets(1);
	return time_to_next_packet();
}

TEST_F(unit, first_sample_sets_rtt_and_half_as_deviation)
{
	host_open();
	measure_rtt(80 * US);
	EXPECT_EQ(80 * US, conn.rtt.srtt);
	EXPECT_EQ(40 * US, conn.rtt.mdev);
	EXPECT_EQ(80 * US, conn.flows[0].rtt.srtt);
	EXPECT_EQ(40 * US, conn.flows[0].rtt.mdev);
}

/* RFC 6298, item 2.3 */
TEST_F(unit, later_samples_are_smoothed_by_each_alpha)
{
	conn.cfg.flow_rtt_shift = 1;
	host_open();
	measure_rtt(80 * US);
	measure_rtt(160 * US);
	EXPECT_EQ(90 * US, conn.rtt.srtt);
	EXPECT_EQ(120 * US, conn.flows[0].rtt.srtt);
	EXPECT_EQ(50 * US, conn.rtt.mdev);
	measure_rtt(10 * US);
	EXPECT_EQ(80 * US, conn.rtt.srtt);
	EXPECT_EQ(65 * US, conn.flows[0].rtt.srtt);
}

TEST_F(unit, each_flow_has_its_own_rtt)
{
	conn.cfg.tx_flows = 2;
	host_open();
	post_packets(8);
	advance(20 * US);
	peer_ack(.flow = 1, .cum = 3);
	advance(80 * US);
	peer_ack(.flow = 0, .cum = 3);
	EXPECT_EQ(100 * US, conn.flows[0].rtt.srtt);
	EXPECT_EQ(20 * US, conn.flows[1].rtt.srtt);
	EXPECT_EQ(30 * US, conn.rtt.srtt);
}

TEST_F(unit, sample_of_a_retransmission_is_unambiguous)
{
	host_open();
	post_packets(1);
	time_to_next_packet();
	advance(30 * US);
	peer_ack(.cum = 0);
	EXPECT_EQ(30 * US, conn.rtt.srtt);
}

TEST_F(unit, histogram_buckets_grow_by_four)
{
	u32 i;

	conn.cfg.rtt_shift = 0;
	conn.cfg.flow_rtt_shift = 0;
	host_open();
	for (i = 0; i < MRT_RTT_BUCKETS - 1; i++) {
		measure_rtt((4096 << 2 * i) - 1);
		measure_rtt(4096 << 2 * i);
	}
	measure_rtt(150 * MS);
	for (i = 0; i < MRT_RTT_BUCKETS; i++)
		EXPECT_EQ(i ? 2 : 1, conn.rtt_histogram[i]);
}

TEST_F(unit, rto_is_rtt_plus_four_deviations_plus_rho)
{
	conn.cfg.rto_min_us = 10;
	conn.cfg.rto_offset_us = 7;
	EXPECT_EQ((100 + 4 * 50 + 7) * US, rto_after_sample(100 * US));
}

TEST_F(unit, rto_has_a_lower_bound)
{
	conn.cfg.rto_min_us = 5000;
	EXPECT_EQ(5 * MS, rto_after_sample(100 * US));
}

TEST_F(unit, rto_has_an_upper_bound)
{
	conn.cfg.rto_min_us = 10;
	conn.cfg.rto_max_us = 1000;
	EXPECT_EQ(1 * MS, rto_after_sample(900 * US));
}

TEST_F(unit, rto_is_at_least_the_latest_sample)
{
	conn.cfg.rto_min_us = 10;
	conn.cfg.flow_rtt_shift = 8;
	host_open();
	measure_rtt(10 * US);
	measure_rtt(500 * US);
	post_packets(1);
	EXPECT_LE(500 * US, time_to_next_packet());
}

TEST_F(unit, first_rto_does_not_exceed_the_qp_timeout)
{
	conn.cfg.default_rtt_us = 50000;
	conn.first_rto = 4 * MS;
	host_open();
	post_packets(1);
	EXPECT_GE(4 * MS, time_to_next_packet());
}

TEST_F(unit, each_packet_restarts_the_timer)
{
	host_open();
	post_packets(1);
	advance(90 * US);
	post_packets(1);
	EXPECT_EQ(1 * MS, time_to_next_packet());
}

TEST_F(unit, ack_does_not_put_the_timer_off)
{
	host_open();
	post_packets(2);
	advance(600 * US);
	peer_ack(.cum = 0);
	EXPECT_EQ(400 * US, time_to_next_packet());
}

TEST_F(unit, ack_can_bring_the_timer_forward)
{
	conn.cfg.default_rtt_us = 10000;
	host_open();
	post_packets(2);
	advance(10 * US);
	peer_ack(.cum = 0);
	EXPECT_GE(1 * MS, time_to_next_packet());
}

TEST_F(unit, each_flow_has_its_own_timer)
{
	conn.cfg.tx_flows = 2;
	host_open();
	post_packets(4);
	advance(50 * US);
	post_packets(4);
	EXPECT_EQ(950 * US, time_to_next_packet());
	EXPECT_EQ(0, sent(-1)->flow);
	EXPECT_EQ(50 * US, time_to_next_packet());
	EXPECT_EQ(1, sent(-1)->flow);
}

TEST_F(unit, timeout_resends_with_r_and_t_on_new_entropy)
{
	host_open();
	post_packets(3);
	advance(1 * MS);
	ASSERT_EQ(4, host.sent);
	EXPECT_EQ(0, sent(3)->data.fsn);
	EXPECT_EQ(MRT_F_ACK_REQ | MRT_F_RETRANSMIT | MRT_F_TIMEOUT, sent(3)->data.flags);
	EXPECT_NE(sent(0)->entropy, sent(3)->entropy);
	EXPECT_EQ(1, counter(TX_RETRANSMITS));
	EXPECT_EQ(1, counter(TX_RETRANSMITS_TIMEOUT));
	EXPECT_EQ(1, counter(ENTROPY_CHANGES));

	peer_ack_all();
	post_packets(1);
	EXPECT_EQ(3, sent(-1)->data.fsn);
	EXPECT_EQ(sent(3)->entropy, sent(-1)->entropy);
}

TEST_F(unit, entropy_can_outlast_some_timeouts)
{
	conn.cfg.rto_entropy_retries = 2;
	host_open();
	post_packets(1);
	advance(3 * MS);
	EXPECT_EQ(sent(0)->entropy, sent(2)->entropy);
	EXPECT_NE(sent(0)->entropy, sent(3)->entropy);
}

TEST_F(unit, timeout_can_resend_all_whatever_the_window)
{
	conn.cfg.rto_burst = 256;
	host_open();
	post_packets(40);
	advance(1 * MS);
	EXPECT_EQ(80, host.sent);
	EXPECT_GT(40, conn.window.qwnd);
}

TEST_F(unit, backoff_is_linear_and_then_exponential)
{
	static const u32 gaps_ms[] = { 1, 1, 1, 2, 4, 8, 10, 10 };
	u32 i;

	conn.cfg.rto_linear_retries = 2;
	conn.cfg.rto_max_us = 10000;
	host_open();
	post_packets(1);
	for (i = 0; i < ARRAY_SIZE(gaps_ms); i++)
		EXPECT_EQ(gaps_ms[i] * MS, time_to_next_packet());
	peer_ack_all();
	post_packets(1);
	EXPECT_EQ(1 * MS, time_to_next_packet());
}

TEST_F(unit, eager_tail_resends_the_last_packet_once)
{
	u64 wait;

	conn.cfg.eager_tail = 1;
	host_open();
	measure_rtt(100 * US);
	post_packets(3);
	wait = time_to_next_packet();
	EXPECT_LT(100 * US, wait);
	EXPECT_GT(1 * MS, wait);
	ASSERT_EQ(5, host.sent);
	EXPECT_EQ(3, sent(4)->data.fsn);
	EXPECT_EQ(MRT_F_ACK_REQ | MRT_F_RETRANSMIT, sent(4)->data.flags);
	EXPECT_EQ(0, counter(ENTROPY_CHANGES));

	time_to_next_packet();
	EXPECT_EQ(1, counter(TX_RETRANSMITS_TAIL));
	EXPECT_EQ(1, counter(TX_RETRANSMITS_TIMEOUT));
}

TEST_F(unit, eager_tail_is_not_for_a_sender_with_more_data)
{
	conn.cfg.eager_tail = 1;
	host_open();
	measure_rtt(100 * US);
	post_packets(1000);
	EXPECT_EQ(1 * MS, time_to_next_packet());
	EXPECT_EQ(0, counter(TX_RETRANSMITS_TAIL));
}

TEST_F(unit, silence_fails_every_tag_at_the_timeout)
{
	conn.timeout = 50 * MS;
	host_open();
	post_packets(1);
	post_packets(1);
	advance(50 * MS - 1);
	EXPECT_EQ(0, failed_tags());
	advance(1);
	EXPECT_EQ(MRT_RETRY_EXCEEDED, request_done(0)->status);
	EXPECT_EQ(MRT_FLUSHED, request_done(1)->status);
	EXPECT_EQ(NUM_TAGS, failed_tags());
	EXPECT_EQ(1, counter(RETRY_EXCEEDED));
	EXPECT_EQ(MRT_NEVER, time_to_next_packet());
}

TEST_F(unit, progress_renews_the_retry_budget)
{
	u32 i;

	conn.timeout = 50 * MS;
	host_open();
	post_packets(4);
	for (i = 0; i < 4; i++) {
		advance(40 * MS);
		peer_ack(.cum = i, .echo = host.now - 10 * US);
	}
	EXPECT_EQ(MRT_OK, request_done(0)->status);
}

TEST_F(unit, idle_time_is_not_charged_to_the_budget)
{
	conn.timeout = 50 * MS;
	host_open();
	measure_rtt(10 * US);
	advance(1000 * MS);
	post_packets(1);
	advance(49 * MS);
	EXPECT_EQ(0, failed_tags());
}

TEST_F(unit, budget_can_be_endless)
{
	conn.timeout = MRT_NEVER;
	conn.cfg.rto_linear_retries = 0;
	host_open();
	post_packets(1);
	advance(60000 * MS);
	peer_ack_all();
	EXPECT_EQ(MRT_OK, request_done(0)->status);
}

TEST_F(unit, read_that_is_acked_and_never_answered_times_out)
{
	conn.timeout = 50 * MS;
	host_open();
	post(0, .kind = MRT_READ, .len = 8);
	peer_ack_all();
	advance(50 * MS);
	EXPECT_EQ(MRT_RETRY_EXCEEDED, request_done(0)->status);
}

TEST_F(unit, but_not_while_the_peer_is_busy_with_its_own_requests)
{
	u16 msn;

	conn.timeout = 50 * MS;
	host_open();
	post(0, .kind = MRT_READ, .len = 8);
	peer_ack_all();
	for (msn = 0; msn < 4; msn++) {
		advance(40 * MS);
		peer_write(msn, 0, 1);
	}
	EXPECT_EQ(0, host.requests_done);
	advance(50 * MS);
	EXPECT_EQ(MRT_RETRY_EXCEEDED, request_done(0)->status);
}

/* Section 5.3.1: there is no WQE to carry the error. */
TEST_F(unit, unacked_response_raises_an_asynchronous_error)
{
	conn.timeout = 50 * MS;
	host_open();
	peer_data(MRT_OP_READ, .tag = 1, .total = 8);
	advance(50 * MS);
	EXPECT_LT(0, counter(TX_RETRANSMITS_TIMEOUT));
	EXPECT_EQ(MRT_RETRY_EXCEEDED, host.failure[1]);
}

TEST_F(unit, wqe_timeout_fails_only_its_tag)
{
	conn.cfg.wqe_timeout_ms = 20;
	host_open();
	post_packets(1);
	advance(20 * MS - 1);
	EXPECT_EQ(0, host.requests_done);
	advance(1);
	EXPECT_EQ(MRT_WQE_TIMEOUT, request_done(0)->status);
	EXPECT_EQ(1, failed_tags());
}

TEST_F(unit, idle_connection_has_no_deadline)
{
	open_with_defaults();
	EXPECT_EQ(MRT_NEVER, conn.deadline);
	measure_rtt(10 * US);
	peer_data(MRT_OP_WRITE, .len = 8, .rate = 1);
	advance(2000 * MS);
	EXPECT_EQ(MRT_NEVER, conn.deadline);
}

/* A loss-free path: each packet is acked @rtt after it left. */
static void run_path(u64 rtt, u32 next, u64 duration)
{
	u64 end = host.now + duration;

	while (host.now < end && host.requests_done < host.requests_posted) {
		advance(100 * US);
		for (; next < host.sent && (u32)host.now - sent(next)->timestamp >= rtt; next++)
			peer_ack(.flow = sent(next)->flow, .cum = sent(next)->data.fsn,
				 .echo = sent(next)->timestamp);
	}
}

/* MaxAckAge discards every ack of the longer path, timestamp and all. */
TEST_F(unit, round_trip_that_grows_for_good_is_learnt)
{
	open_with_defaults();
	measure_rtt(10 * US);
	post_packets(8);
	run_path(10 * MS, 1, 3000 * MS);
	EXPECT_LT(0, counter(ACK_TOO_OLD));
	ASSERT_EQ(2, host.requests_done);
	EXPECT_EQ(MRT_OK, request_done(1)->status);
}

TEST_F(unit, first_acks_after_a_long_silence_are_believed)
{
	open_with_defaults();
	measure_rtt(10 * US);
	post_packets(8);
	run_path(200 * MS, 1, 201 * MS);
	ASSERT_EQ(2, host.requests_done);
	EXPECT_EQ(MRT_OK, request_done(1)->status);
}

TEST_F(unit, flows_of_a_silent_connection_probe_one_at_a_time)
{
	u32 before;

	open_with_defaults();
	post_packets(1000);
	advance(1000 * MS);
	before = host.sent;
	advance(2000 * MS);
	EXPECT_TRUE(host.sent - before >= 6 && host.sent - before <= 11);
}

TEST_F(unit, defaults_survive_a_stalled_host)
{
	u32 first;

	open_with_defaults();
	measure_rtt(100 * US);
	post_packets(32);
	first = host.sent;
	host.now += 80 * MS;
	run_path(100 * US, 1, 500 * MS);
	EXPECT_LT(1, first);
	ASSERT_EQ(2, host.requests_done);
	EXPECT_EQ(MRT_OK, request_done(1)->status);
}

TEST_F(unit, defaults_outlast_an_outage_but_not_a_dead_link)
{
	open_with_defaults();
	measure_rtt(100 * US);
	post_packets(1);
	advance(2000 * MS);
	run_path(100 * US, host.sent, 1000 * MS);
	EXPECT_EQ(MRT_OK, request_done(1)->status);

	post_packets(1);
	advance(30000 * MS);
	EXPECT_EQ(MRT_RETRY_EXCEEDED, request_done(2)->status);
}

/* The host does not run, and then its timer fires late. */
static void pause_for(u64 ns)
{
	host.now += ns;
	advance(0);
}

TEST_F(unit, pause_of_ours_is_not_the_peers_silence)
{
	u32 before;

	conn.cfg.wqe_timeout_ms = 5000;
	host_open();
	post_packets(1);
	before = host.sent;
	pause_for(6000 * MS);
	EXPECT_EQ(0, host.requests_done);
	EXPECT_LT(before, host.sent);
	advance(3900 * MS);
	EXPECT_EQ(0, host.requests_done);
	advance(200 * MS);
	EXPECT_EQ(MRT_RETRY_EXCEEDED, request_done(0)->status);
}

TEST_F(unit, nor_while_only_a_response_is_awaited)
{
	host_open();
	post(0, .kind = MRT_READ, .len = 8);
	peer_ack_all();
	advance(200 * MS);
	pause_for(6000 * MS);
	peer_data(MRT_OP_READ_RESPONSE, .len = 8);
	EXPECT_EQ(MRT_OK, request_done(0)->status);
}

/* Times on the wire have 32 bits, and half of their range is 2.1 s. */
TEST_F(unit, answered_probe_finds_losses_however_old)
{
	host_open();
	post_packets(3);
	advance(3000 * MS);
	peer_ack(.cum = 0);
	peer_ack(.cum = 1);
	EXPECT_EQ(2, sent(-1)->data.fsn);
	EXPECT_TRUE(is_resent(sent(-1)));
}

TEST_F(unit, timeout_follows_a_round_trip_beyond_the_longest_backoff)
{
	open_with_defaults();
	measure_rtt(1200 * MS);
	ASSERT_EQ(1, host.requests_done);
	post_packets(1);
	advance(1300 * MS);
	EXPECT_EQ(0, counter(TX_RETRANSMITS));
}

TEST_HARNESS_MAIN
