// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reads at both ends, with and without immediate (sections 3.2.3, 3.3.1 and 5.4). */
#include "lib/fixture.h"

#define respond(m, ...) peer_data(MRT_OP_READ_RESPONSE, .msn = (m), .len = 8, __VA_ARGS__)

static void post_reads(u8 tag, u32 count)
{
	while (count--)
		post(tag, .kind = MRT_READ, .len = 8);
}

TEST_F(unit, request_is_one_packet_and_its_response_comes_in_any_order)
{
	host_open();
	post(0, .kind = MRT_READ, .len = 2 * MTU + 1, .addr = 0x5000, .rkey = 3);
	ASSERT_EQ(1, host.sent);
	EXPECT_EQ(MRT_OP_READ, sent(0)->opcode);
	EXPECT_EQ(2 * MTU + 1, sent(0)->data.length);
	peer_ack_all();
	respond(0, .posn = 2, .len = 1, .flow = 3);
	respond(0, .posn = 0, .len = MTU);
	respond(0, .posn = 0, .len = MTU, .fsn = 0, .una = 0);
	EXPECT_EQ(0, host.requests_done);
	respond(0, .posn = 1, .len = MTU);
	EXPECT_TRUE(is_acked(1));
	EXPECT_TRUE(holds(request_done(0)->buffer, 0, 2 * MTU + 1));
}

/* Figure 3.4 */
TEST_F(unit, concurrent_reads_complete_in_posting_order)
{
	host_open();
	post_reads(0, 2);
	peer_ack_all();
	respond(1);
	EXPECT_EQ(0, host.requests_done);
	respond(0);
	EXPECT_TRUE(holds(request_done(0)->buffer, 0, 8));
	EXPECT_TRUE(holds(request_done(1)->buffer, 1, 8));
}

TEST_F(unit, response_can_overtake_the_ack_of_its_request)
{
	host_open();
	post_reads(0, 1);
	respond(0);
	peer_ack_all();
	ASSERT_EQ(1, host.requests_done);
	EXPECT_TRUE(holds(request_done(0)->buffer, 0, 8));
}

TEST_F(unit, max_rd_atomic_bounds_reads_and_atomics_of_all_tags)
{
	conn.max_rd_atomic = 2;
	host_open();
	post_reads(0, 1);
	post(1, .kind = MRT_FETCH_ADD, .len = 8);
	post_reads(2, 2);
	peer_ack_all();
	EXPECT_EQ(2, host.sent);
	respond(0);
	ASSERT_EQ(3, host.sent);
	EXPECT_EQ(2, sent(2)->tag);
}

TEST_F(unit, failed_tag_gives_its_read_depth_back)
{
	conn.max_rd_atomic = 1;
	host_open();
	post_reads(0, 1);
	post_reads(1, 1);
	peer_nak(sent(0), MRT_NAK_ACCESS);
	EXPECT_EQ(1, sent(1)->tag);
}

TEST_F(unit, empty_write_travels_as_a_read_beyond_the_depth)
{
	conn.max_rd_atomic = 1;
	host_open();
	post_reads(0, 1);
	post(1, .kind = MRT_WRITE);
	EXPECT_EQ(MRT_OP_READ, sent(1)->opcode);
	EXPECT_EQ(0, sent(1)->data.length);
	peer_ack_all();
	respond(0, .tag = 1, .len = 0);
	EXPECT_EQ(MRT_WRITE, request_done(0)->kind);
	EXPECT_EQ(MRT_OK, request_done(0)->status);
}

TEST_F(unit, response_to_no_request_is_dropped_unacked)
{
	host_open();
	post_packets(1);
	post_reads(0, 1);
	peer_ack_all();
	respond(0);
	respond(2, .op = MRT_OP_ATOMIC_RESPONSE, .len = 0);
	respond(1, .tag = 1);
	respond(1);
	EXPECT_FALSE(is_acked(0) || is_acked(1) || is_acked(2));
	EXPECT_EQ(3, counter(RX_BAD_MSN));
	EXPECT_EQ(MRT_OK, request_done(1)->status);
}

TEST_F(unit, response_that_does_not_fit_its_request_fails_it)
{
	u32 tag;

	host_open();
	for (tag = 0; tag < 4; tag++)
		post_reads(tag, 1);
	respond(0, .tag = 0, .len = 12);
	respond(0, .tag = 1, .len = 4);
	respond(0, .tag = 2, .posn = 1);
	respond(0, .tag = 3, .op = MRT_OP_ATOMIC_RESPONSE, .len = 0);
	for (tag = 0; tag < 4; tag++) {
		EXPECT_EQ(MRT_BAD_RESPONSE, request_done(tag)->status);
		EXPECT_TRUE(is_zero(request_done(tag)->buffer, 8));
	}
}

TEST_F(unit, responder_serves_several_reads_at_once)
{
	host_open();
	peer_data(MRT_OP_READ, .total = MTU + 3);
	peer_data(MRT_OP_READ, .total = 8, .msn = 1);
	ASSERT_EQ(3, host.sent);
	EXPECT_EQ(3, sent(1)->len);
	EXPECT_EQ(1, sent(2)->data.msn);
	EXPECT_EQ(1, ack(-1)->ack.cdmsn);
}

TEST_F(unit, duplicate_request_is_answered_once)
{
	host_open();
	peer_data(MRT_OP_READ, .total = 8);
	peer_data(MRT_OP_READ, .total = 8, .fsn = 0, .una = 0);
	EXPECT_EQ(1, host.sent);
}

TEST_F(unit, lost_response_is_resent_by_the_responder)
{
	host_open();
	peer_data(MRT_OP_READ, .total = 3 * MTU);
	peer_ack(.cum = 0, .sack = 0b10);
	EXPECT_TRUE(is_resent(sent(3)));
	EXPECT_EQ(1, sent(3)->data.posn);
}

/* Table 8.2 */
TEST_F(unit, empty_read_needs_no_key_and_confirms_earlier_writes)
{
	conn.cfg.ordered_placement = 0;
	host_open();
	peer_data(MRT_OP_READ, .msn = 1, .key = 0);
	EXPECT_EQ(0, host.sent);
	peer_write(0, 0, 1);
	EXPECT_EQ(MRT_OP_READ_RESPONSE, sent(0)->opcode);
	EXPECT_EQ(0, sent(0)->len);
}

TEST_F(unit, plain_read_holds_no_later_completion)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_READ, .total = 8);
	peer_send(1, .csn = 0);
	EXPECT_EQ(1, host.recvs_done);
}

TEST_F(unit, read_with_immediate_takes_a_csn)
{
	host_open_at(0, 9);
	post(0, .kind = MRT_READ, .flags = MRT_MSG_IMM, .len = 8, .imm = 42);
	post(0, .kind = MRT_SEND);
	EXPECT_EQ(0xcd, sent(0)->opcode);
	EXPECT_EQ(42, sent(0)->data.imm);
	EXPECT_EQ(9, sent(0)->data.csn);
	EXPECT_EQ(10, sent(1)->data.csn);
}

TEST_F(unit, read_with_immediate_completes_when_its_response_is_acked)
{
	host_open();
	post_recvs(0, 2);
	peer_data(MRT_OP_READ_IMM, .total = 2 * MTU, .imm = 42);
	peer_send(1);
	peer_ack(.cum = 0);
	EXPECT_EQ(0, host.recvs_done);
	peer_ack(.cum = 1);
	ASSERT_EQ(2, host.recvs_done);
	EXPECT_EQ(MRT_READ, recv_done(0)->kind);
	EXPECT_EQ(42, recv_done(0)->imm);
	EXPECT_EQ(2 * MTU, recv_done(0)->len);
}

TEST_F(unit, read_with_immediate_needs_a_receive)
{
	host_open();
	peer_data(MRT_OP_READ_IMM, .total = 8);
	EXPECT_TRUE(is_refused(0));
	EXPECT_EQ(0, host.sent);
}

TEST_F(unit, empty_writes_are_bounded_by_the_greatest_depth)
{
	u32 i;

	host_open();
	for (i = 0; i <= MRT_MAX_RD_ATOMIC; i++) {
		post(0, .kind = MRT_WRITE);
		peer_ack_all();
	}
	EXPECT_EQ(MRT_MAX_RD_ATOMIC, host.sent);
	respond(0, .len = 0);
	EXPECT_EQ(MRT_MAX_RD_ATOMIC + 1, host.sent);
}

TEST_F(unit, failed_tag_gives_its_response_slots_back)
{
	conn.cfg.max_responses = 2;
	host_open();
	peer_data(MRT_OP_READ, .total = 8);
	peer_data(MRT_OP_READ, .total = 8, .msn = 2);
	mrt_tag_abort(&tags[0], host.now);
	peer_data(MRT_OP_READ, .tag = 1, .total = 8, .msn = 1);
	peer_data(MRT_OP_READ, .tag = 1, .total = 8, .msn = 2);
	EXPECT_TRUE(is_acked(2) && is_acked(3));
}

TEST_HARNESS_MAIN
