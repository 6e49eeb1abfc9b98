// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a responder does with a bad request (section 5.5). */
#include "lib/fixture.h"

/* Table 8.5: is the latest ack this NAK, of the packet @fsn of message @msn? */
static bool naks(u8 status, u16 fsn, u16 msn)
{
	return last_status() == status && ack(-1)->ack.cum_fsn == fsn && ack(-1)->ack.cdmsn == msn;
}

static bool untouched(void)
{
	return is_zero(host.memory, REGION_LEN) && !host.sent;
}

TEST_F(unit, bad_key_range_or_permission_is_an_access_error_of_one_tag)
{
	static const struct {
		u8 op;
		u32 key;
		s64 at;
	} cases[] = {
		{ MRT_OP_WRITE, KEY_UNKNOWN },
		{ MRT_OP_WRITE, KEY_READ_ONLY },
		{ MRT_OP_WRITE, KEY_RELAXED, -8 },
		{ MRT_OP_WRITE, KEY_RELAXED, REGION_LEN - MTU },
		{ MRT_OP_READ, KEY_UNKNOWN },
		{ MRT_OP_READ, KEY_WRITE_ONLY },
		{ MRT_OP_READ, KEY_ORDERED, REGION_LEN - MTU },
		{ MRT_OP_FETCH_ADD, KEY_READ_ONLY },
		{ MRT_OP_CMP_SWAP, KEY_ORDERED, REGION_LEN },
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		u32 len = (cases[i].op == MRT_OP_WRITE) * MTU;

		start_afresh();
		host_open_at(40, 0);
		peer_data(cases[i].op, .key = cases[i].key, .at = cases[i].at, .tag = 1, .msn = 40,
			  .fsn = 3, .total = 2 * MTU, .len = len, .operand = 1);
		EXPECT_TRUE(naks(MRT_NAK_ACCESS, 3, 40) && untouched())
			TH_LOG("case %u", i);
		EXPECT_EQ(1, ack(-1)->tag);
		EXPECT_EQ(MRT_REMOTE_ACCESS, host.failure[1]);
		EXPECT_EQ(1, failed_tags());
		EXPECT_EQ(1, counter(TX_NAK_ACCESS));
	}
}

TEST_F(unit, forbidden_empty_write_is_a_qp_error)
{
	static const u8 opcodes[] = { MRT_OP_WRITE, MRT_OP_WRITE_IMM };
	u32 i;

	for (i = 0; i < ARRAY_SIZE(opcodes); i++) {
		start_afresh();
		host_open();
		post_recvs(0, 1);
		peer_data(opcodes[i]);
		EXPECT_TRUE(naks(MRT_NAK_INVALID, 0, 0));
		EXPECT_EQ(NUM_TAGS, failed_tags());
		EXPECT_EQ(1, counter(RX_ZERO_LENGTH));
		EXPECT_EQ(1, counter(TX_NAK_INVALID));
	}
}

TEST_F(unit, misaligned_atomic_is_a_qp_error)
{
	host_open();
	peer_data(MRT_OP_FETCH_ADD, .at = 4, .operand = 1);
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 0, 0) && untouched());
	EXPECT_EQ(NUM_TAGS, failed_tags());
}

TEST_F(unit, undefined_or_unsupported_opcode_is_a_qp_error)
{
	static const u8 opcodes[] = { 0xc5, 0xc8, 0xce, 0xd3, 0xd6, 0xd7, 0xdd, 0xde };
	u8 head[MRT_MAX_HEADER] = {};
	u32 i;

	put_unaligned_be32(OUR_QPN, head + 4);
	put_unaligned_be32(PEER_QPN, head + 8);
	for (i = 0; i < ARRAY_SIZE(opcodes); i++) {
		start_afresh();
		host_open();
		head[0] = opcodes[i];
		peer_bytes(head, sizeof(head));
		EXPECT_EQ(MRT_NAK_INVALID, last_status());
		EXPECT_EQ(MRT_INVALID_REQUEST, host.failure[NUM_TAGS - 1]);
		EXPECT_EQ(1, counter(RX_BAD_OPCODE));
	}
}

TEST_F(unit, read_of_more_than_65536_packets_is_invalid)
{
	host_open();
	peer_data(MRT_OP_READ, .total = MRT_MAX_PACKETS * MTU + 1);
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 0, 0) && untouched());
}

TEST_F(unit, send_too_long_fails_its_receive)
{
	host_open();
	post_recv(0, 100);
	post_recv(1, 100);
	peer_send(0, .len = 104);
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 0, 0));
	peer_send(0, .tag = 1, .posn = 0xffff);
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 1, 0));
	EXPECT_EQ(MRT_LOCAL_LENGTH, recv_done(0)->status);
	EXPECT_EQ(MRT_LOCAL_LENGTH, recv_done(1)->status);
	EXPECT_EQ(2, failed_tags());
}

TEST_F(unit, send_that_fills_the_buffer_and_goes_on_is_too_long)
{
	host_open();
	post_recv(0, MTU);
	peer_data(MRT_OP_SEND, .len = MTU);
	peer_send(0, .posn = 1);
	EXPECT_EQ(MRT_LOCAL_LENGTH, recv_done(0)->status);
}

TEST_F(unit, send_that_proved_too_long_does_not_complete_while_its_error_waits)
{
	host_open();
	post_recv(0, MTU);
	peer_data(MRT_OP_READ, .total = 8);
	peer_data(MRT_OP_SEND, .msn = 1, .len = MTU);
	peer_send(1, .csn = 0, .posn = 1, .fsn = 2);
	advance(conn.cfg.min_timeout_ms * MS / 2);
	EXPECT_EQ(0, host.recvs_done);
	peer_ack_all();
	peer_send(1, .csn = 0, .posn = 1, .fsn = 2);
	EXPECT_EQ(MRT_LOCAL_LENGTH, recv_done(0)->status);
}

TEST_F(unit, send_with_packets_beyond_its_last_is_an_error)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_SEND, .posn = 2, .len = MTU);
	peer_send(0, .posn = 1);
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 1, 0));
}

TEST_F(unit, write_packet_beyond_the_message_places_nothing)
{
	host_open();
	peer_write(0, 2, 2, .key = KEY_RELAXED);
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 0, 0));
	peer_data(MRT_OP_WRITE, .tag = 1, .total = 8, .len = 12);
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 1, 0) && untouched());
}

TEST_F(unit, reth_that_changes_within_a_write_is_not_followed)
{
	host_open();
	peer_write(0, 0, 2, .key = KEY_RELAXED);
	peer_write(0, 1, 2, .key = KEY_RELAXED, .at = REGION_LEN);
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 1, 0));
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, operation_that_changes_within_a_message_is_invalid)
{
	host_open();
	peer_write(0, 0, 2);
	peer_send(0, .posn = 1);
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 1, 0));
}

TEST_F(unit, impossible_csn_takes_no_receives)
{
	host_open();
	post_recvs(0, 8);
	peer_send(0, .csn = 5);
	EXPECT_FALSE(is_acked(0));
	EXPECT_EQ(8, recvs_waiting(0));
}

TEST_F(unit, bad_receive_buffer_is_an_operational_error)
{
	host_open();
	post_recvs(0, 1);
	host.memory_fault = MRT_LOCAL_PROTECTION;
	peer_send(0);
	EXPECT_TRUE(naks(MRT_NAK_OPERATION, 0, 0));
	EXPECT_EQ(MRT_LOCAL_PROTECTION, recv_done(0)->status);
	EXPECT_EQ(1, counter(TX_NAK_OPERATION));
}

TEST_F(unit, failed_invalidation_is_an_access_error_of_the_receive)
{
	host_open();
	post_recvs(0, 1);
	host.invalidate_fault = MRT_REMOTE_ACCESS;
	peer_data(MRT_OP_SEND_INV, .len = 8);
	EXPECT_TRUE(naks(MRT_NAK_ACCESS, 0, 0));
	EXPECT_EQ(MRT_REMOTE_ACCESS, recv_done(0)->status);
}

TEST_F(unit, region_that_goes_before_its_response_raises_an_event)
{
	host_open();
	host.unreadable_len = 8;
	peer_data(MRT_OP_READ, .total = 8);
	EXPECT_EQ(MRT_LOCAL_PROTECTION, host.failure[0]);
}

TEST_F(unit, error_waits_for_earlier_messages_to_succeed)
{
	host_open();
	post_recvs(0, 1);
	peer_write(1, 0, 1, .key = KEY_UNKNOWN, .fsn = 1);
	EXPECT_FALSE(is_acked(1));
	peer_send(0, .fsn = 0);
	EXPECT_EQ(MRT_OK, recv_done(0)->status);
	peer_write(1, 0, 1, .key = KEY_UNKNOWN);
	EXPECT_EQ(MRT_NAK_ACCESS, last_status());
}

TEST_F(unit, error_waits_for_an_earlier_read_to_be_answered)
{
	host_open();
	peer_data(MRT_OP_READ, .total = 8);
	peer_write(1, 0, 1, .key = KEY_UNKNOWN);
	EXPECT_EQ(0, failed_tags());
	peer_ack_all();
	peer_write(1, 0, 1, .key = KEY_UNKNOWN, .fsn = 1);
	EXPECT_TRUE(naks(MRT_NAK_ACCESS, 1, 1));
}

TEST_F(unit, failed_atomic_waits_for_an_earlier_one_to_be_answered)
{
	host_open();
	peer_data(MRT_OP_FETCH_ADD, .operand = 1);
	host.memory_fault = MRT_REMOTE_ACCESS;
	peer_data(MRT_OP_FETCH_ADD, .msn = 1, .operand = 1);
	host.memory_fault = MRT_OK;
	peer_data(MRT_OP_FETCH_ADD, .msn = 1, .operand = 1, .fsn = 1);
	peer_data(MRT_OP_FETCH_ADD, .msn = 2, .operand = 1);
	EXPECT_EQ(0, failed_tags());
	EXPECT_FALSE(is_acked(1) || is_acked(2));
	peer_ack_all();
	EXPECT_EQ(MRT_REMOTE_ACCESS, host.failure[0]);
	peer_data(MRT_OP_FETCH_ADD, .msn = 1, .operand = 1, .fsn = 1);
	EXPECT_TRUE(naks(MRT_NAK_ACCESS, 1, 1));
	EXPECT_EQ(1, *word_at(0));
}

TEST_F(unit, failed_atomic_waits_for_the_read_that_it_overtook)
{
	host_open();
	host.memory_fault = MRT_REMOTE_ACCESS;
	peer_data(MRT_OP_FETCH_ADD, .msn = 1, .operand = 1, .fsn = 1);
	peer_data(MRT_OP_READ, .total = 8, .fsn = 0);
	EXPECT_EQ(1, host.sent);
	EXPECT_FALSE(is_acked(0));
	peer_ack_all();
	peer_data(MRT_OP_READ, .total = 8, .fsn = 0);
	EXPECT_TRUE(naks(MRT_NAK_ACCESS, 0, 1));
}

TEST_F(unit, failed_invalidation_waits_for_an_earlier_read_to_be_answered)
{
	host_open();
	post_recvs(0, 1);
	host.invalidate_fault = MRT_REMOTE_ACCESS;
	peer_data(MRT_OP_READ, .total = 8);
	peer_data(MRT_OP_SEND_INV, .msn = 1, .len = 8);
	EXPECT_EQ(0, failed_tags());
	EXPECT_FALSE(is_acked(1));
	peer_ack_all();
	EXPECT_EQ(MRT_REMOTE_ACCESS, recv_done(0)->status);
	peer_data(MRT_OP_SEND_INV, .msn = 1, .len = 8, .fsn = 1);
	EXPECT_TRUE(naks(MRT_NAK_ACCESS, 1, 1));
}

TEST_F(unit, kept_write_that_cannot_land_waits_for_an_earlier_read_to_be_answered)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_READ, .total = 8);
	peer_write(2, 0, 1, .fsn = 2);
	host.memory_fault = MRT_REMOTE_ACCESS;
	peer_send(1, .csn = 0, .len = 0, .fsn = 1);
	EXPECT_EQ(0, failed_tags());
	EXPECT_FALSE(is_acked(1));
	peer_ack_all();
	peer_send(1, .csn = 0, .len = 0, .fsn = 1);
	EXPECT_TRUE(naks(MRT_NAK_ACCESS, 1, 2));
}

/* With the Read's response, its sender could complete both. */
TEST_F(unit, acked_write_that_cannot_land_cuts_off_the_read_that_it_overtook)
{
	host_open();
	peer_write(1, 0, 1, .fsn = 1);
	host.memory_fault = MRT_REMOTE_ACCESS;
	peer_data(MRT_OP_READ, .total = 8, .fsn = 0);
	EXPECT_TRUE(naks(MRT_NAK_ACCESS, 0, 1));
	EXPECT_EQ(0, host.sent);
}

TEST_F(unit, nak_follows_the_ack_of_its_batch)
{
	host_open();
	peer_write(0, 0, 1, .more = true);
	peer_write(1, 0, 1, .key = KEY_UNKNOWN);
	ASSERT_EQ(2, host.acks);
	EXPECT_EQ(MRT_ACK_IN_ORDER, ack(0)->ack.status);
	EXPECT_EQ(0, ack(0)->ack.cum_fsn);
}

TEST_F(unit, lost_nak_is_repeated_for_any_later_packet)
{
	host_open();
	peer_write(0, 0, 1, .key = KEY_UNKNOWN);
	peer_write(1, 0, 1);
	EXPECT_TRUE(naks(MRT_NAK_ACCESS, 1, 0) && untouched());
}

/* Section 5.2.6 */
TEST_F(unit, tag_put_in_error_answers_with_an_operational_error)
{
	host_open();
	mrt_tag_abort(&tags[0], host.now);
	peer_write(0, 0, 1);
	EXPECT_TRUE(naks(MRT_NAK_OPERATION, 0, 0) && untouched());
}

/* A sender abandons the FSNs of a failed tag, and says so in its UNA. */
TEST_F(unit, packets_of_a_failed_tag_do_not_close_the_flow)
{
	u32 fsn;

	host_open();
	mrt_tag_abort(&tags[1], host.now);
	mrt_tag_abort(&tags[2], host.now);
	for (fsn = 0; fsn < 256; fsn++)
		peer_write(0, fsn % 128, 128, .tag = 1 + fsn / 128, .una = fsn & 128);
	peer_write(0, 0, 1, .una = 256);
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, msn_out_of_range_is_refused_harmlessly)
{
	host_open();
	peer_write(0, 0, 1);
	peer_write(0, 0, 1);
	EXPECT_EQ(MRT_ACK_HRNR | conn.cfg.hrnr_backoff, last_status());
	peer_write(1 + MRT_MSN_WINDOW, 0, 1, .key = KEY_UNKNOWN);
	EXPECT_EQ(MRT_ACK_HRNR | conn.cfg.hrnr_backoff, last_status());
	EXPECT_EQ(2, counter(RX_BAD_MSN));
	EXPECT_EQ(1, host.writes);
	peer_write(MRT_MSN_WINDOW, 0, 1, .key = KEY_RELAXED);
	EXPECT_TRUE(is_acked(3));
	EXPECT_FALSE(is_acked(1) || is_acked(2));
}

/* The refused Send may need that packet's place in its sender's window. */
TEST_F(unit, msn_out_of_range_gets_a_brnr_behind_a_refusal)
{
	host_open();
	peer_send(0);
	peer_write(MRT_MSN_WINDOW, 0, 1);
	EXPECT_TRUE(is_refused(1));
}

TEST_F(unit, bad_key_with_an_immediate_is_reported_by_its_receive)
{
	static const u8 opcodes[] = { MRT_OP_WRITE_IMM_LAST, MRT_OP_READ_IMM };
	u32 i;

	for (i = 0; i < ARRAY_SIZE(opcodes); i++) {
		start_afresh();
		host_open();
		post_recvs(0, 2);
		peer_data(opcodes[i], .total = 8, .len = i ? 0 : 8, .key = KEY_UNKNOWN);
		EXPECT_EQ(MRT_NAK_ACCESS, last_status());
		ASSERT_EQ(1, host.recvs_done);
		EXPECT_EQ(MRT_LOCAL_ACCESS, recv_done(0)->status);
	}
}

TEST_F(unit, bad_key_with_an_immediate_needs_no_receive_to_fail)
{
	host_open();
	peer_data(MRT_OP_WRITE_IMM_LAST, .len = 8, .key = KEY_UNKNOWN);
	EXPECT_EQ(MRT_NAK_ACCESS, last_status());
	EXPECT_EQ(MRT_REMOTE_ACCESS, host.failure[0]);
}

TEST_F(unit, packet_level_checks_come_before_all_others)
{
	host_open();
	peer_write(0, 0, 1);
	peer_write(1, 0, 1, .key = KEY_UNKNOWN, .fsn = 0, .una = 0);
	peer_write(1, 0, 1, .key = KEY_UNKNOWN, .fsn = 1000);
	EXPECT_EQ(MRT_ACK_IN_ORDER, last_status());
	peer_write(1, 0, 1, .key = KEY_UNKNOWN, .flow = 64);
	EXPECT_EQ(MRT_NAK_FLOW, last_status());
	EXPECT_EQ(0, failed_tags());
}

TEST_F(unit, packet_from_another_qp_is_dropped_in_silence)
{
	host_open();
	peer_write(0, 0, 1, .src_qp = PEER_QPN | 1 << 24);
	EXPECT_TRUE(untouched());
	EXPECT_EQ(0, host.acks);
	EXPECT_EQ(1, counter(RX_SRC_QP_MISMATCH));
}

TEST_F(unit, qp_in_error_before_rtr_does_not_invite_a_retry)
{
	mrt_tag_abort(&tags[0], host.now);
	peer_write(4, 0, 1);
	EXPECT_TRUE(naks(MRT_NAK_OPERATION, 0, 4));
}

/* Its sender would discard a NAK with a stale FSN or timestamp (section 4.2.3). */
TEST_F(unit, nak_of_an_undefined_opcode_is_made_from_our_own_state)
{
	u8 head[MRT_BASE_LEN] = { 0xc5 };

	put_unaligned_be32(OUR_QPN, head + 4);
	put_unaligned_be32(PEER_QPN, head + 8);
	host_open();
	peer_write(0, 0, 1, .timestamp = 55);
	peer_bytes(head, sizeof(head));
	EXPECT_TRUE(naks(MRT_NAK_INVALID, 1, 1));
	EXPECT_EQ(55, ack(-1)->timestamp);
}

TEST_F(unit, una_beyond_its_own_fsn_clears_nothing)
{
	host_open();
	peer_write(0, 0, 1, .fsn = 2, .una = 10);
	peer_write(1, 0, 1, .fsn = 300, .una = 301);
	EXPECT_EQ(NOTHING, ack(-1)->ack.cum_fsn);
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, packet_added_to_a_completed_send_touches_no_buffer)
{
	tags[0].unordered_recv = true;
	host_open();
	post_recvs(0, 2);
	peer_send(1);
	peer_send(1, .posn = 1);
	EXPECT_FALSE(is_acked(1));
	EXPECT_EQ(1, host.recvs_done);
}

TEST_F(unit, csn_used_twice_gets_no_second_buffer)
{
	host_open();
	post_recvs(0, 3);
	peer_send(2, .csn = 1);
	peer_send(1);
	EXPECT_FALSE(is_acked(1));
	EXPECT_EQ(1, recvs_waiting(0));
}

TEST_HARNESS_MAIN
