// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A connection that is not ready: HRNR and its cancel, at both ends (section 8.5.6). */
#include "lib/fixture.h"

#define BACKOFF		4
#define BACKOFF_NS	(80 * US)

/* Four packets of tag 0 have each met an HRNR. */
static void hold(u8 backoff)
{
	u32 i;

	host_open();
	post_packets(4);
	advance(RTT);
	for (i = 0; i < 4; i++)
		peer_nak(sent(i), MRT_ACK_HRNR | backoff);
}

/* Two reads have taken every response slot. */
static void fill_slots(void)
{
	conn.cfg.max_responses = 2;
	host_open();
	peer_data(MRT_OP_READ, .total = 8);
	peer_data(MRT_OP_READ, .total = 8, .msn = 1);
}

static void drain(void)
{
	u32 i;

	for (i = 0; i < 10; i++)
		peer_ack_all();
}

/* Table 8.5 */
TEST_F(unit, packet_before_rtr_is_named_in_an_hrnr)
{
	peer_write(9, 0, 1, .tag = 2, .flow = 3, .fsn = 5, .timestamp = 77);
	EXPECT_EQ(MRT_ACK_HRNR | conn.cfg.hrnr_backoff, last_status());
	EXPECT_EQ(3, ack(0)->flow);
	EXPECT_EQ(2, ack(0)->tag);
	EXPECT_EQ(5, ack(0)->ack.cum_fsn);
	EXPECT_EQ(9, ack(0)->ack.cdmsn);
	EXPECT_EQ(77, ack(0)->timestamp);
	EXPECT_EQ(0, host.writes);
	EXPECT_EQ(1, counter(TX_HRNR));
}

TEST_F(unit, control_packets_before_rtr_get_no_answer)
{
	peer_ack(.cum = 0);
	peer_cancel(0, 0);
	EXPECT_EQ(0, host.acks);
}

/* Section 5.2.3 */
TEST_F(unit, unknown_qp_answers_data_and_never_an_ack)
{
	struct mrt_pkt reply, pkt = { .opcode = MRT_OP_SEND, .dest_qp = 1, .src_qp = 2 };

	ASSERT_TRUE(mrt_reply_not_ready(&conn.cfg, &pkt, &reply));
	EXPECT_EQ(MRT_ACK_HRNR | conn.cfg.hrnr_backoff, reply.ack.status);
	EXPECT_EQ(2, reply.dest_qp);
	EXPECT_EQ(1, reply.src_qp);
	pkt.opcode = MRT_OP_ACK;
	EXPECT_FALSE(mrt_reply_not_ready(&conn.cfg, &pkt, &reply));
}

TEST_F(unit, rtr_sends_one_cancel_and_takes_the_same_fsn)
{
	peer_write(0, 0, 1, .tag = 1);
	peer_write(0, 0, 1, .tag = 2);
	host_open();
	ASSERT_EQ(1, host.cancels);
	EXPECT_EQ(0, cancel(0)->tag);
	peer_write(0, 0, 1, .tag = 1, .fsn = 0);
	EXPECT_TRUE(is_acked(0));
}

TEST_F(unit, cancel_after_an_hrnr_has_the_posted_csn_of_tag_0)
{
	post_recvs(0, 2);
	post_recvs(1, 5);
	peer_write(0, 0, 1, .tag = 1);
	host_open_at(0, 0x40);
	EXPECT_EQ(0x41, cancel(0)->cancel.posted_csn);
}

TEST_F(unit, rtr_cancels_nothing_without_an_hrnr)
{
	host_open();
	EXPECT_EQ(0, host.cancels);
}

TEST_F(unit, read_or_atomic_beyond_the_limit_waits_for_a_slot)
{
	fill_slots();
	peer_data(MRT_OP_READ, .total = 8, .msn = 2);
	EXPECT_TRUE(is_hrnr(ack(-1)));
	peer_data(MRT_OP_FETCH_ADD, .tag = 1, .operand = 1);
	EXPECT_TRUE(is_hrnr(ack(-1)));
	EXPECT_EQ(0, *word_at(0));
	EXPECT_EQ(2, host.sent);

	peer_ack_all();
	peer_data(MRT_OP_READ, .total = 8, .msn = 2, .fsn = 2);
	EXPECT_EQ(2, sent(2)->data.msn);
}

TEST_F(unit, free_response_slot_cancels_the_hold)
{
	fill_slots();
	peer_data(MRT_OP_READ, .total = 8, .tag = 1);
	peer_ack_all();
	ASSERT_EQ(1, host.cancels);
	EXPECT_EQ(0, cancel(0)->tag);
}

TEST_F(unit, early_reads_do_not_lock_out_the_one_in_turn)
{
	conn.cfg.max_responses = 2;
	host_open();
	peer_data(MRT_OP_READ, .total = 8, .msn = 2);
	peer_data(MRT_OP_READ, .total = 8, .msn = 1);
	peer_data(MRT_OP_READ, .total = 8, .msn = 0);
	EXPECT_EQ(3, host.sent);
}

TEST_F(unit, hold_stops_every_tag_until_the_backoff_ends)
{
	hold(BACKOFF);
	post(1, .kind = MRT_SEND);
	advance(BACKOFF_NS - 1);
	EXPECT_EQ(4, host.sent);
	EXPECT_EQ(0, host.requests_done);
	EXPECT_EQ(4, counter(RX_HRNR));
	advance(1 * US);
	EXPECT_EQ(0, sent(4)->data.fsn);
	drain();
	EXPECT_EQ(2, host.requests_done);
}

TEST_F(unit, hold_stops_timeouts_too)
{
	hold(15);
	advance(100 * MS);
	EXPECT_EQ(4, host.sent);
}

TEST_F(unit, new_backoff_replaces_the_old)
{
	hold(15);
	peer_nak(sent(3), MRT_ACK_HRNR | 1);
	advance(11 * US);
	EXPECT_LT(4, host.sent);
}

TEST_F(unit, responses_and_acks_flow_through_the_hold)
{
	hold(15);
	peer_data(MRT_OP_READ, .total = 8);
	peer_data(MRT_OP_FETCH_ADD, .tag = 1);
	EXPECT_TRUE(is_acked(1));
	ASSERT_LE(5, host.sent);
	EXPECT_EQ(MRT_OP_READ_RESPONSE, sent(4)->opcode);
	peer_ack(.cum = NOTHING, .sack = 0b10000);
	EXPECT_EQ(MRT_OP_ATOMIC_RESPONSE, sent(-1)->opcode);
}

TEST_F(unit, one_cancel_restarts_every_tag)
{
	hold(15);
	post(1, .kind = MRT_SEND);
	post(2, .kind = MRT_SEND);
	peer_cancel(0, 0xffff);
	EXPECT_LT(4, host.sent);
	drain();
	EXPECT_EQ(3, host.requests_done);
}

/* Section 5.2.6 lets the peer answer only some of what it drops. */
TEST_F(unit, packets_dropped_in_silence_follow_without_a_timeout)
{
	u32 fsn;

	host_open();
	post_packets(4);
	advance(RTT);
	peer_nak(sent(0), MRT_ACK_HRNR | BACKOFF);
	advance(BACKOFF_NS + RTT);
	for (fsn = 0; fsn < 4; fsn++) {
		ASSERT_TRUE(is_resent(find_sent(0, fsn)));
		peer_ack(.cum = fsn);
	}
}

TEST_F(unit, silence_after_an_hrnr_has_the_usual_bound)
{
	conn.timeout = 10 * MS;
	host_open();
	post_packets(1);
	peer_nak(sent(-1), MRT_ACK_HRNR | 12);
	advance(mrt_backoff_ns(12) + 9 * MS);
	EXPECT_EQ(0, host.requests_done);
	advance(2 * MS);
	EXPECT_EQ(MRT_RETRY_EXCEEDED, request_done(0)->status);
}

TEST_F(unit, endless_hrnr_ends_in_an_error)
{
	u32 i;

	conn.timeout = MS;
	conn.cfg.hrnr_timeout_ms = 10;
	host_open();
	post_packets(1);
	for (i = 0; i < 200 && !host.requests_done; i++) {
		peer_nak(sent(-1), MRT_ACK_HRNR | BACKOFF);
		advance(BACKOFF_NS + RTT);
	}
	EXPECT_LT(100, i);
	EXPECT_EQ(MRT_RETRY_EXCEEDED, request_done(0)->status);
}

TEST_F(unit, resent_read_meets_an_hrnr_again_while_the_slots_drain)
{
	fill_slots();
	peer_data(MRT_OP_READ, .total = 8, .msn = 2, .flags = MRT_F_RETRANSMIT);
	EXPECT_TRUE(is_hrnr(ack(-1)));
}

/*
 * A departure from section 5.5. An HRNR would leave the read in its sender's
 * window, which the missing message may need before any slot can come free.
 */
TEST_F(unit, resent_read_gets_a_brnr_while_the_slots_wait_for_an_earlier_message)
{
	conn.cfg.max_responses = 1;
	host_open();
	peer_data(MRT_OP_READ, .total = 8, .msn = 1);
	peer_data(MRT_OP_READ, .total = 8, .msn = 2);
	EXPECT_TRUE(is_hrnr(ack(-1)));
	peer_data(MRT_OP_READ, .total = 8, .msn = 2, .fsn = 1, .flags = MRT_F_RETRANSMIT);
	EXPECT_TRUE(is_refused(1));
}

TEST_F(unit, qp_whose_tags_are_all_gone_answers_like_an_unknown_one)
{
	u32 i;

	host_open();
	for (i = 0; i < NUM_TAGS; i++)
		mrt_tag_remove(&tags[i], host.now);
	peer_write(0, 0, 1);
	EXPECT_TRUE(is_hrnr(ack(0)));
}

TEST_F(unit, response_that_meets_an_hrnr_is_sent_again)
{
	host_open();
	peer_data(MRT_OP_READ, .total = 8);
	peer_nak(sent(0), MRT_ACK_HRNR | BACKOFF);
	advance(1 * MS);
	ASSERT_EQ(2, host.sent);
	EXPECT_EQ(0, sent(1)->data.fsn);
}

TEST_HARNESS_MAIN
