// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A missing receive: BRNR and its cancel, at both ends (section 4.10). */
#include "lib/fixture.h"

#define BACKOFF		4
#define BACKOFF_NS	(80 * US)

static void post_sends(u8 tag, u32 count)
{
	while (count--)
		post(tag, .kind = MRT_SEND, .len = 8);
}

/* Three Sends of tag 0 have been refused. */
static void hold_three(void)
{
	host_open();
	post_sends(0, 3);
	advance(RTT);
	peer_ack(.cum = NOTHING, .rnr = 0b111, .backoff = BACKOFF);
}

/* The packets of figure 4.12 */
static const struct {
	u8 tag;
	u16 msn;
} figure[] = { {0, 0}, {1, 0}, {2, 0}, {0, 1}, {2, 1}, {1, 1}, {0, 2}, {2, 2} };

static void receive_figure(void)
{
	u32 i;

	host_open();
	post_recvs(0, 3);
	post_recvs(1, 2);
	for (i = 0; i < ARRAY_SIZE(figure); i++)
		peer_send(figure[i].msn, .tag = figure[i].tag);
}

TEST_F(unit, receiver_of_figures_4_12_and_4_13)
{
	receive_figure();
	EXPECT_EQ(MRT_ACK_BRNR | tags[2].rnr_backoff, last_status());
	EXPECT_EQ(1, ack(-1)->ack.cum_fsn);
	EXPECT_EQ(0b011010, ack(-1)->ack.sack[0]);
	EXPECT_EQ(0b100101, ack(-1)->ack.rnr[0]);
	EXPECT_EQ(5, host.recvs_done);
	EXPECT_EQ(6, counter(TX_BRNR));

	post_recvs(2, 3);
	peer_send(0, .tag = 2, .una = 8);
	EXPECT_EQ(MRT_ACK_IN_ORDER, last_status());
	EXPECT_EQ(8, ack(-1)->ack.cum_fsn);
	EXPECT_EQ(2, recv_done(5)->tag);
}

TEST_F(unit, refused_probe_still_clears_what_is_below_its_una)
{
	receive_figure();
	peer_send(0, .tag = 2, .una = 8);
	EXPECT_EQ(7, ack(-1)->ack.cum_fsn);
	EXPECT_EQ(1, ack(-1)->ack.rnr[0]);
}

TEST_F(unit, sender_of_figures_4_12_and_4_13)
{
	u32 i;

	host_open();
	for (i = 0; i < ARRAY_SIZE(figure); i++)
		post_sends(figure[i].tag, 1);
	peer_ack(.cum = 1, .sack = 0b011010, .rnr = 0b100101, .backoff = BACKOFF);
	EXPECT_EQ(5, host.requests_done);
	EXPECT_EQ(3, counter(RX_BRNR_BITS));

	advance(BACKOFF_NS);
	ASSERT_EQ(9, host.sent);
	EXPECT_EQ(8, sent(8)->data.una);
	peer_ack(.cum = 8);
	for (i = 0; i < 3; i++) {
		EXPECT_EQ(8 + i, sent(8 + i)->data.fsn);
		EXPECT_EQ(2, sent(8 + i)->tag);
		EXPECT_EQ(i, sent(8 + i)->data.msn);
		EXPECT_EQ(i, sent(8 + i)->data.csn);
		EXPECT_EQ(MRT_F_ACK_REQ, sent(8 + i)->data.flags);
	}
	EXPECT_EQ(1, counter(TX_BRNR_PROBES));
	EXPECT_EQ(0, counter(TX_RETRANSMITS));
}

/* Section 4.10.2: the sender may already have given the data a new FSN. */
TEST_F(unit, refusal_of_an_fsn_is_not_revoked)
{
	host_open();
	peer_send(0);
	post_recvs(0, 1);
	peer_send(0, .fsn = 0);
	EXPECT_TRUE(is_refused(0));
	EXPECT_EQ(0, host.recvs_done);
}

TEST_F(unit, write_with_immediate_is_refused_from_its_first_packet)
{
	host_open();
	peer_write(0, 0, 2, .op = MRT_OP_WRITE_IMM);
	EXPECT_TRUE(is_refused(0));
	EXPECT_EQ(0, host.writes);
}

TEST_F(unit, window_full_of_refusals_opens_again)
{
	u32 i;

	host_open();
	for (i = 0; i < 256; i++)
		peer_send(i);
	post_recvs(0, 1);
	peer_send(0, .una = 256);
	EXPECT_TRUE(is_acked(256));
}

TEST_F(unit, each_backoff_is_waited_out_exactly)
{
	u32 code;

	host_open();
	post_sends(0, 1);
	for (code = 1; code <= 15; code++) {
		peer_refuse(sent(-1), .backoff = code);
		advance((5 * US << code) - 1);
		EXPECT_EQ(code, host.sent);
		advance(1);
		ASSERT_EQ(code + 1, host.sent);
	}
}

TEST_F(unit, backoff_of_zero_retries_at_once)
{
	host_open();
	post_sends(0, 1);
	peer_refuse(sent(0));
	advance(0);
	EXPECT_EQ(2, host.sent);
}

TEST_F(unit, new_backoff_replaces_the_old_either_way)
{
	host_open();
	post_sends(0, 3);
	advance(RTT);
	peer_ack(.cum = NOTHING, .rnr = 0b1, .backoff = 1);
	peer_ack(.cum = NOTHING, .rnr = 0b11, .backoff = 15);
	advance(100 * US);
	EXPECT_EQ(3, host.sent);
	peer_ack(.cum = NOTHING, .rnr = 0b111, .backoff = 1);
	advance(10 * US);
	EXPECT_EQ(4, host.sent);
}

TEST_F(unit, hold_stops_the_whole_tag_and_no_other)
{
	hold_three();
	post_sends(0, 1);
	post_packets(1);
	EXPECT_EQ(3, host.sent);
	post_sends(1, 3);
	EXPECT_EQ(6, host.sent);
	EXPECT_EQ(3, sent(3)->data.una);
}

TEST_F(unit, held_tag_still_acks_and_responds)
{
	hold_three();
	peer_data(MRT_OP_READ, .total = 8);
	peer_data(MRT_OP_FETCH_ADD, .msn = 1);
	EXPECT_TRUE(is_acked(1));
	EXPECT_EQ(MRT_OP_READ_RESPONSE, sent(3)->opcode);
	EXPECT_EQ(MRT_OP_ATOMIC_RESPONSE, sent(4)->opcode);
}

TEST_F(unit, held_tag_still_repairs_an_earlier_message)
{
	host_open();
	post_sends(0, 2);
	peer_ack(.cum = NOTHING, .rnr = 0b10, .backoff = 15);
	ASSERT_EQ(3, host.sent);
	EXPECT_EQ(0, sent(2)->data.fsn);
}

/* Section 8.5.2 */
TEST_F(unit, tag_field_does_not_say_which_tag_is_held)
{
	host_open();
	post_sends(0, 1);
	peer_refuse(sent(0), .tag = 1, .backoff = 15);
	post_sends(0, 1);
	post_sends(1, 1);
	ASSERT_EQ(2, host.sent);
	EXPECT_EQ(1, sent(1)->tag);
}

TEST_F(unit, lost_probe_is_repaired_by_timeout)
{
	hold_three();
	advance(BACKOFF_NS + 1 * MS);
	ASSERT_EQ(5, host.sent);
	EXPECT_EQ(3, sent(4)->data.fsn);
}

TEST_F(unit, ack_within_the_refused_message_ends_the_hold)
{
	host_open();
	post(0, .kind = MRT_SEND, .len = 2 * MTU);
	peer_ack(.cum = NOTHING, .rnr = 0b01, .sack = 0b10, .backoff = 15);
	ASSERT_EQ(3, host.sent);
	EXPECT_EQ(0, sent(2)->data.posn);
	EXPECT_EQ(2, sent(2)->data.fsn);
}

TEST_F(unit, rnr_retry_counts_rounds_and_fails_one_tag)
{
	u32 i;

	tags[0].rnr_retry = 2;
	hold_three();
	for (i = 0; i < 2; i++) {
		EXPECT_EQ(0, host.requests_done);
		advance(BACKOFF_NS);
		peer_refuse(sent(-1), .backoff = BACKOFF);
	}
	EXPECT_EQ(MRT_RNR_EXCEEDED, request_done(0)->status);
	EXPECT_EQ(MRT_FLUSHED, request_done(2)->status);
	EXPECT_EQ(1, failed_tags());
}

TEST_F(unit, success_renews_the_rnr_retries)
{
	u32 i;

	tags[0].rnr_retry = 1;
	host_open();
	for (i = 0; i < 3; i++) {
		post_sends(0, 1);
		peer_refuse(sent(-1), .backoff = BACKOFF);
		advance(BACKOFF_NS);
		peer_ack_all();
		EXPECT_EQ(MRT_OK, request_done(i)->status);
	}
}

TEST_F(unit, endless_retry_outlasts_the_timeout_and_the_fsn_window)
{
	u32 i;

	conn.timeout = 50 * MS;
	host_open();
	post_sends(0, 1);
	for (i = 0; i < 300; i++) {
		peer_refuse(sent(-1), .backoff = 15);
		advance(5 * US << 15);
	}
	EXPECT_EQ(301, host.sent);
	EXPECT_EQ(0, failed_tags());
}

TEST_F(unit, wqe_timeout_ends_an_endless_retry)
{
	conn.cfg.wqe_timeout_ms = 20;
	host_open();
	post_sends(0, 1);
	peer_refuse(sent(0), .backoff = 15);
	advance(20 * MS);
	EXPECT_EQ(MRT_WQE_TIMEOUT, request_done(0)->status);
}

TEST_F(unit, posting_cancels_once_for_each_refused_tag)
{
	device.link_gbps = 100;
	host_open_at(0, 50);
	peer_send(0, .tag = 1, .csn = 50);
	peer_send(0, .tag = 2, .csn = 50);
	post_recvs(3, 1);
	EXPECT_EQ(0, host.cancels);
	post_recvs(2, 3);
	post_recvs(2, 1);
	post_recvs(1, 1);
	ASSERT_EQ(2, host.cancels);
	EXPECT_EQ(2, cancel(0)->tag);
	EXPECT_EQ(52, cancel(0)->cancel.posted_csn);
	EXPECT_EQ(64, cancel(0)->cancel.flows);
	EXPECT_EQ(100, cancel(0)->rate);
	EXPECT_EQ(1, cancel(1)->tag);
	EXPECT_EQ(50, cancel(1)->cancel.posted_csn);
	EXPECT_EQ(2, counter(TX_RNR_CANCEL));
}

TEST_F(unit, cancel_restarts_the_sender_at_once)
{
	hold_three();
	peer_cancel(0, 2);
	EXPECT_EQ(6, host.sent);
	EXPECT_EQ(1, counter(RX_RNR_CANCEL));
	EXPECT_EQ(0, counter(TX_BRNR_PROBES));
}

TEST_F(unit, cancel_risks_one_message_past_the_posted_csn)
{
	hold_three();
	peer_cancel(0, 0);
	EXPECT_EQ(5, host.sent);
}

TEST_F(unit, cancel_of_another_tag_restarts_nothing)
{
	hold_three();
	peer_cancel(1, 2);
	peer_cancel(200, 2);
	EXPECT_EQ(3, host.sent);
}

TEST_F(unit, cancel_that_finds_no_hold_is_dropped)
{
	host_open();
	peer_cancel(0, 0xffff);
	post_sends(0, 3);
	EXPECT_EQ(3, host.sent);
}

TEST_F(unit, refused_response_takes_a_new_fsn_and_holds_no_request)
{
	host_open();
	peer_data(MRT_OP_READ, .total = 8);
	peer_refuse(sent(0), .backoff = 15);
	EXPECT_EQ(MRT_OP_READ_RESPONSE, sent(1)->opcode);
	EXPECT_EQ(1, sent(1)->data.fsn);
	peer_ack_all();
	post_sends(0, 1);
	EXPECT_EQ(3, host.sent);
}

TEST_F(unit, probe_is_the_earliest_packet_whatever_the_order_of_refusals)
{
	conn.cfg.tx_flows = 3;
	conn.cfg.fast_start_burst = 1;
	host_open();
	post(0, .kind = MRT_SEND, .len = 2 * MTU);
	post_sends(0, 1);
	peer_refuse(sent(2), .backoff = BACKOFF);
	peer_refuse(sent(1), .backoff = BACKOFF);
	peer_refuse(sent(0), .backoff = BACKOFF);
	advance(BACKOFF_NS);
	EXPECT_EQ(0, sent(3)->data.msn);
	EXPECT_EQ(0, sent(3)->data.posn);
}

/* The peer may have lacked only room for it. */
TEST_F(unit, refusal_behind_an_unacked_request_costs_no_retry)
{
	tags[0].rnr_retry = 0;
	host_open();
	post_sends(0, 2);
	peer_ack(.cum = NOTHING, .rnr = 0b10, .backoff = BACKOFF);
	peer_ack(.cum = 0, .rnr = 0b1, .backoff = BACKOFF);
	advance(BACKOFF_NS);
	peer_ack_all();
	EXPECT_EQ(MRT_OK, request_done(1)->status);
}

TEST_HARNESS_MAIN
