// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Where the bytes of Sends and Writes land, and when a receive completes (chapter 3). */
#include "lib/fixture.h"

#define relaxed(m, n, count, ...) peer_write(m, n, count, .key = KEY_RELAXED, __VA_ARGS__)

TEST_F(unit, send_is_put_together_from_any_order_at_every_mtu)
{
	u32 mtu;

	for (mtu = 256; mtu <= 8192; mtu *= 2) {
		reopen_with_mtu(mtu);
		post_recvs(0, 1);
		peer_data(MRT_OP_SEND_LAST, .posn = 2, .len = 5, .flow = 2);
		peer_data(MRT_OP_SEND, .posn = 0, .len = mtu);
		EXPECT_EQ(0, host.recvs_done);
		peer_data(MRT_OP_SEND, .posn = 1, .len = mtu, .flow = 1);
		EXPECT_EQ(MRT_OK, recv_done(0)->status);
		EXPECT_EQ(2 * mtu + 5, recv_done(0)->len);
		EXPECT_TRUE(holds(recv_done(0)->buffer, 0, 2 * mtu + 5));
		EXPECT_TRUE(is_zero(recv_done(0)->buffer + 2 * mtu + 5, 2 * mtu - 5));
	}
}

TEST_F(unit, write_lands_at_its_posn_at_every_mtu)
{
	u32 mtu;

	for (mtu = 256; mtu <= 8192; mtu *= 2) {
		reopen_with_mtu(mtu);
		relaxed(0, 1, 0, .total = mtu + 1, .len = 1, .at = 3);
		EXPECT_EQ(3 + mtu, written_at(0));
		relaxed(0, 0, 0, .total = mtu + 1, .at = 3);
		EXPECT_TRUE(holds(host.memory + 3, 0, mtu + 1));
		EXPECT_TRUE(is_zero(host.memory + mtu + 4, 16));
	}
}

TEST_F(unit, reordered_sends_find_their_own_receives)
{
	u32 i;

	host_open();
	post_recvs(0, 3);
	peer_send(2);
	peer_send(1);
	EXPECT_EQ(0, host.recvs_done);
	peer_send(0);
	for (i = 0; i < 3; i++) {
		EXPECT_EQ(i, recv_done(i)->id);
		EXPECT_TRUE(holds(recv_done(i)->buffer, i, 8));
	}
}

TEST_F(unit, receives_match_across_the_wrap_of_msn_and_csn)
{
	host_open_at(0xfffe, 0xffff);
	post_recvs(0, 2);
	peer_send(0, .csn = 0);
	peer_send(0xffff, .csn = 0xffff);
	peer_write(0xfffe, 0, 1);
	EXPECT_TRUE(holds(recv_done(0)->buffer, 0xffff, 8));
	EXPECT_TRUE(holds(recv_done(1)->buffer, 0, 8));
	EXPECT_EQ(0, ack(-1)->ack.cdmsn);
}

TEST_F(unit, each_fsn_is_delivered_once_across_its_wrap)
{
	u32 i;

	host_open();
	for (i = 0; i < 0xffff; i++)
		peer_data(MRT_OP_WRITE, .msn = i, .len = 4);
	relaxed(0, 0, 1, .fsn = 0);
	relaxed(0, 0, 1, .fsn = 0);
	EXPECT_EQ(0xfffe, ack(-1)->ack.cum_fsn);
	relaxed(0xffff, 0, 1, .fsn = 0xffff);
	EXPECT_EQ(0, ack(-1)->ack.cum_fsn);
	EXPECT_EQ(0x10001, host.writes);
}

TEST_F(unit, empty_send_completes_a_receive)
{
	host_open();
	post_recv(0, 0);
	peer_send(0, .len = 0);
	EXPECT_EQ(MRT_OK, recv_done(0)->status);
	EXPECT_EQ(0, recv_done(0)->len);
}

TEST_F(unit, immediate_survives_arriving_first)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_SEND_IMM, .posn = 1, .len = MTU, .imm = 0xa1b2c3d4);
	peer_data(MRT_OP_SEND, .len = MTU);
	EXPECT_EQ(MRT_MSG_IMM, recv_done(0)->flags);
	EXPECT_EQ(0xa1b2c3d4, recv_done(0)->imm);
	EXPECT_EQ(2 * MTU, recv_done(0)->len);
}

/* Figure 3.7 */
TEST_F(unit, write_with_immediate_completes_after_earlier_writes)
{
	host_open();
	post_recv(0, 0);
	relaxed(1, 1, 2, .op = MRT_OP_WRITE_IMM_LAST, .at = MTU, .imm = 5);
	relaxed(1, 0, 2, .op = MRT_OP_WRITE_IMM, .at = MTU);
	EXPECT_TRUE(holds(host.memory + MTU, 1, 2 * MTU));
	EXPECT_EQ(0, host.recvs_done);
	relaxed(0, 0, 1);
	EXPECT_EQ(MRT_WRITE, recv_done(0)->kind);
	EXPECT_EQ(2 * MTU, recv_done(0)->len);
	EXPECT_EQ(5, recv_done(0)->imm);
}

TEST_F(unit, empty_write_with_immediate_needs_no_key)
{
	host_open();
	post_recv(0, 0);
	peer_data(MRT_OP_WRITE_IMM_LAST, .key = 0, .imm = 5);
	EXPECT_EQ(MRT_OK, recv_done(0)->status);
	EXPECT_EQ(5, recv_done(0)->imm);
}

TEST_F(unit, csn_of_a_plain_write_or_read_is_ignored)
{
	host_open();
	post_recvs(0, 1);
	peer_write(0, 0, 1, .csn = 0x7777);
	peer_data(MRT_OP_READ, .msn = 1, .total = 8, .csn = 0x8888);
	peer_send(2, .csn = 0);
	EXPECT_EQ(2, ack(-1)->ack.cdmsn);
	EXPECT_EQ(MRT_OK, recv_done(0)->status);
}

TEST_F(unit, key_is_invalidated_only_after_earlier_writes)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_SEND_INV, .msn = 1, .len = 8, .imm = KEY_RELAXED);
	EXPECT_EQ(0, host.invalidated);
	relaxed(0, 0, 1);
	EXPECT_EQ(KEY_RELAXED, host.invalidated);
	EXPECT_EQ(MRT_MSG_INVALIDATE, recv_done(0)->flags);
	EXPECT_EQ(KEY_RELAXED, recv_done(0)->imm);
}

/* Section 5.2.5 */
TEST_F(unit, undisclosed_padding_is_dropped_from_each_kind_of_message)
{
	conn.cfg.undeclared_padding = 1;
	host_open();
	post_recv(0, 5);
	peer_send(0, .len = 8);
	EXPECT_EQ(5, recv_done(0)->len);

	peer_data(MRT_OP_WRITE, .msn = 1, .total = 6, .len = 8);
	EXPECT_TRUE(holds(host.memory, 1, 6));
	EXPECT_TRUE(is_zero(host.memory + 6, 2));

	post(0, .kind = MRT_READ, .len = 7);
	peer_ack_all();
	peer_data(MRT_OP_READ_RESPONSE, .len = 8);
	EXPECT_EQ(MRT_OK, request_done(0)->status);
	EXPECT_EQ(0, failed_tags());
}

TEST_F(unit, send_that_is_a_little_too_long_is_a_length_error)
{
	static const u32 cases[][2] = { { 5, 8 }, { 7, 8 }, { MTU - 1, MTU } };
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		start_afresh();
		host_open();
		post_recv(0, cases[i][0]);
		peer_send(0, .len = cases[i][1]);
		EXPECT_EQ(MRT_LOCAL_LENGTH, recv_done(0)->status);
		EXPECT_EQ(MRT_NAK_INVALID, last_status());
	}
}

TEST_F(unit, declared_padding_leaves_no_excuse_for_excess)
{
	conn.cfg.undeclared_padding = 1;
	host_open();
	post_recv(0, 5);
	peer_send(0, .len = 6);
	EXPECT_EQ(MRT_LOCAL_LENGTH, recv_done(0)->status);
}

TEST_F(unit, write_from_a_smaller_mtu_places_nothing)
{
	host_open();
	relaxed(0, 1, 2, .len = MTU / 2);
	relaxed(0, 0, 2, .len = MTU / 2);
	EXPECT_EQ(0, host.writes);
	EXPECT_EQ(MRT_NAK_INVALID, last_status());
	EXPECT_EQ(1, counter(RX_BAD_LENGTH));
}

TEST_F(unit, send_from_a_smaller_mtu_does_not_pass_for_a_short_one)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_SEND, .len = MTU / 2);
	peer_data(MRT_OP_SEND_LAST, .posn = 1, .len = 8);
	EXPECT_EQ(MRT_LOCAL_LENGTH, recv_done(0)->status);
}

TEST_F(unit, send_from_a_larger_mtu_is_a_length_error)
{
	host_open();
	post_recvs(0, 1);
	peer_send(0, .len = 2 * MTU);
	EXPECT_EQ(MRT_LOCAL_LENGTH, recv_done(0)->status);
}

/* The rest of the Send is merely late, and will show that it is too long. */
TEST_F(unit, full_buffer_is_no_end_for_a_peer_that_sends_send_last)
{
	host_open();
	post_recv(0, 8);
	post_recv(0, MTU);
	peer_send(0);
	peer_data(MRT_OP_SEND, .msn = 1, .csn = 1, .len = MTU);
	advance(150 * MS);
	peer_send(1, .posn = 1);
	EXPECT_EQ(MRT_LOCAL_LENGTH, recv_done(1)->status);
}

TEST_HARNESS_MAIN
