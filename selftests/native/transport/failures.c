// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* How a requester fails, and what is flushed (sections 5.3 and 5.4). */
#include "lib/fixture.h"

static void post_three(void)
{
	u32 i;

	host_open();
	for (i = 0; i < 3; i++)
		post(0, .kind = MRT_WRITE, .len = 8 + i);
}

static bool ended(u8 first, u8 second, u8 third)
{
	return host.requests_done == 3 && request_done(0)->status == first &&
	       request_done(1)->status == second && request_done(2)->status == third;
}

/* Table 8.3, and codes that it does not define */
TEST_F(unit, each_nak_has_its_status_and_counter)
{
	static const struct {
		u8 nak, status, counter;
	} cases[] = {
		{ 0x61, MRT_INVALID_REQUEST, MRT_C_RX_NAK_INVALID },
		{ 0x62, MRT_REMOTE_ACCESS, MRT_C_RX_NAK_ACCESS },
		{ 0x63, MRT_REMOTE_OPERATION, MRT_C_RX_NAK_OPERATION },
		{ 0x64, MRT_REMOTE_OPERATION, MRT_C_RX_NAK_RESERVED },
		{ 0x02, MRT_REMOTE_OPERATION, MRT_C_RX_NAK_RESERVED },
		{ 0xff, MRT_REMOTE_OPERATION, MRT_C_RX_NAK_RESERVED },
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		start_afresh();
		post_three();
		peer_nak(sent(0), cases[i].nak);
		EXPECT_TRUE(ended(cases[i].status, MRT_FLUSHED, MRT_FLUSHED));
		EXPECT_EQ(1, conn.counters[cases[i].counter]);
		EXPECT_EQ(1, failed_tags());
	}
}

/* Section 8.5.3 */
TEST_F(unit, nak_acks_nothing_and_lets_earlier_requests_finish)
{
	post_three();
	peer_nak(sent(1), MRT_NAK_ACCESS);
	EXPECT_EQ(0, host.requests_done);
	peer_ack(.cum = 0);
	EXPECT_TRUE(ended(MRT_OK, MRT_REMOTE_ACCESS, MRT_FLUSHED));
}

TEST_F(unit, nothing_new_starts_behind_an_error)
{
	post_three();
	peer_nak(sent(1), MRT_NAK_ACCESS);
	post_packets(1);
	EXPECT_EQ(3, host.sent);
}

TEST_F(unit, nak_blames_the_message_that_its_cdmsn_names)
{
	post_three();
	peer_ack(.cum = NOTHING, .sack = 0b10);
	peer_ack(.cum = 0, .cdmsn = 1, .status = MRT_NAK_ACCESS);
	EXPECT_TRUE(ended(MRT_OK, MRT_REMOTE_ACCESS, MRT_FLUSHED));
}

TEST_F(unit, nak_of_nothing_outstanding_is_ignored)
{
	post_three();
	peer_ack(.cum = 0);
	peer_nak(sent(0), MRT_NAK_ACCESS);
	peer_ack(.cum = 3, .cdmsn = 1, .status = MRT_NAK_ACCESS);
	peer_ack_all();
	EXPECT_TRUE(ended(MRT_OK, MRT_OK, MRT_OK));
}

/* Section 5.3.3 */
TEST_F(unit, flush_tells_executed_requests_from_the_rest)
{
	post_three();
	peer_ack(.cum = NOTHING, .sack = 0b10);
	mrt_tag_abort(&tags[0], host.now);
	EXPECT_TRUE(ended(MRT_FLUSHED, MRT_FLUSHED_EXECUTED, MRT_FLUSHED));
}

TEST_F(unit, flush_tells_executed_receives_from_the_rest)
{
	host_open();
	post_recvs(0, 2);
	peer_data(MRT_OP_SEND, .len = MTU);
	peer_send(1);
	mrt_tag_abort(&tags[0], host.now);
	EXPECT_EQ(MRT_FLUSHED, recv_done(0)->status);
	EXPECT_EQ(MRT_FLUSHED_EXECUTED, recv_done(1)->status);
}

TEST_F(unit, receives_are_flushed_in_posting_order)
{
	u32 i;

	host_open();
	post_recvs(0, 4);
	peer_data(MRT_OP_SEND, .msn = 3, .csn = 3, .len = MTU);
	peer_data(MRT_OP_SEND, .msn = 1, .csn = 1, .len = MTU);
	mrt_tag_abort(&tags[0], host.now);
	for (i = 0; i < 4; i++)
		EXPECT_EQ(i, recv_done(i)->id);
}

TEST_F(unit, unreadable_payload_is_a_local_error_in_its_turn)
{
	host.unreadable_len = 9;
	post_three();
	peer_ack(.cum = 0);
	EXPECT_EQ(MRT_OK, request_done(0)->status);
	EXPECT_EQ(MRT_LOCAL_PROTECTION, request_done(1)->status);
	EXPECT_EQ(2, host.sent);
}

TEST_F(unit, invalid_request_fails_in_its_turn_and_is_not_sent)
{
	host_open();
	post_packets(1);
	post(0, .kind = MRT_SEND, .status = MRT_LOCAL_OPERATION);
	EXPECT_EQ(0, host.requests_done);
	peer_ack_all();
	EXPECT_EQ(MRT_OK, request_done(0)->status);
	EXPECT_EQ(MRT_LOCAL_OPERATION, request_done(1)->status);
	EXPECT_EQ(1, host.sent);
}

TEST_F(unit, failed_local_operation_fails_its_tag)
{
	host_open();
	host.memory_fault = MRT_LOCAL_BIND;
	post(0, .kind = MRT_LOCAL);
	EXPECT_EQ(MRT_LOCAL_BIND, request_done(0)->status);
	EXPECT_EQ(1, failed_tags());
}

TEST_F(unit, unwritable_read_buffer_is_a_local_error)
{
	host_open();
	post(0, .kind = MRT_READ, .len = 8);
	host.memory_fault = MRT_LOCAL_PROTECTION;
	peer_data(MRT_OP_READ_RESPONSE, .len = 8);
	EXPECT_EQ(MRT_LOCAL_PROTECTION, request_done(0)->status);
	EXPECT_FALSE(is_acked(0));
}

TEST_F(unit, nak_of_a_response_raises_an_event)
{
	host_open_at(500, 0);
	peer_data(MRT_OP_READ, .msn = 500, .total = 8);
	peer_nak(sent(0), MRT_NAK_OPERATION);
	EXPECT_EQ(MRT_REMOTE_OPERATION, host.failure[0]);
}

TEST_F(unit, failed_tag_stays_silent)
{
	post_three();
	peer_nak(sent(0), MRT_NAK_ACCESS);
	post_packets(1);
	advance(1000 * MS);
	EXPECT_EQ(3, host.sent);
	EXPECT_EQ(MRT_NEVER, conn.deadline);
}

TEST_F(unit, reset_makes_a_failed_connection_new)
{
	post_three();
	peer_write(0, 0, 1, .key = KEY_UNKNOWN);
	host_destroy();
	peer_reset();
	host_open_at(9000, 0);
	post_packets(1);
	peer_write(9000, 0, 1);
	EXPECT_EQ(0, sent(-1)->data.fsn);
	EXPECT_EQ(9000, sent(-1)->data.msn);
	EXPECT_TRUE(is_acked(0));
}

TEST_F(unit, nak_of_a_packet_that_was_already_sacked_is_ignored)
{
	post_three();
	peer_ack(.cum = NOTHING, .sack = 0b10);
	peer_nak(sent(1), MRT_NAK_ACCESS);
	peer_ack_all();
	EXPECT_TRUE(ended(MRT_OK, MRT_OK, MRT_OK));
}

TEST_F(unit, nak_that_names_no_request_blames_its_packet)
{
	post_three();
	peer_ack(.cum = 0, .cdmsn = 999, .status = MRT_NAK_INVALID);
	EXPECT_TRUE(ended(MRT_INVALID_REQUEST, MRT_FLUSHED, MRT_FLUSHED));
}

/* Its responder has failed, so the wait would last until the timeout. */
TEST_F(unit, nak_fails_an_earlier_read_that_is_still_unanswered)
{
	host_open();
	post(0, .kind = MRT_READ, .len = 8);
	post_packets(1);
	peer_ack(.cum = 0);
	peer_nak(sent(1), MRT_NAK_OPERATION);
	EXPECT_EQ(MRT_REMOTE_OPERATION, request_done(0)->status);
	EXPECT_EQ(MRT_FLUSHED, request_done(1)->status);
}

TEST_F(unit, refused_request_ahead_of_an_error_still_finishes)
{
	host_open();
	post(0, .kind = MRT_SEND);
	post_packets(1);
	advance(RTT);
	peer_refuse(sent(0), .backoff = 1);
	advance(10 * US);
	peer_nak(sent(1), MRT_NAK_ACCESS);
	peer_refuse(sent(2), .backoff = 1);
	advance(10 * US);
	peer_ack_all();
	EXPECT_EQ(MRT_OK, request_done(0)->status);
	EXPECT_EQ(MRT_REMOTE_ACCESS, request_done(1)->status);
}

TEST_F(unit, unanswered_read_fails_only_its_tag_while_the_peer_acks)
{
	conn.timeout = 50 * MS;
	host_open();
	post(2, .kind = MRT_READ, .len = 8);
	peer_ack_all();
	advance(50 * MS);
	EXPECT_EQ(1, failed_tags());
}

/* An ack would complete the peer's receive as if the data had been read. */
TEST_F(unit, unwritable_response_of_a_read_with_immediate_is_never_acked)
{
	host_open();
	post_packets(1);
	post(0, .kind = MRT_READ, .flags = MRT_MSG_IMM, .len = 8);
	host.memory_fault = MRT_LOCAL_PROTECTION;
	peer_data(MRT_OP_READ_RESPONSE, .msn = 1, .len = 8);
	EXPECT_EQ(MRT_NAK_OPERATION, last_status());
	EXPECT_EQ(MRT_LOCAL_PROTECTION, request_done(1)->status);
}

TEST_F(unit, connection_with_many_requests_is_flushed_in_parts)
{
	u32 tag, i;

	conn.cfg.tx_flows = 64;
	conn.cfg.fast_start_qwnd = NUM_TAGS * MRT_MSN_WINDOW;
	host_open();
	for (tag = 0; tag < NUM_TAGS; tag++)
		for (i = 0; i < MRT_MSN_WINDOW; i++)
			post(tag, .kind = MRT_WRITE, .len = 8);
	while (!host.requests_done) {
		host.now = conn.deadline;
		mrt_expire(&conn, host.now);
	}
	EXPECT_EQ(MRT_MSN_WINDOW, host.requests_done);
	advance(0);
	EXPECT_EQ(NUM_TAGS * MRT_MSN_WINDOW, host.requests_done);
	EXPECT_EQ(NUM_TAGS, failed_tags());
	EXPECT_EQ(1, counter(RETRY_EXCEEDED));
}

TEST_HARNESS_MAIN
