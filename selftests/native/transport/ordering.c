// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ordered placement, and the bounded store that it needs. */
#include "lib/fixture.h"

static u32 device_kept(void)
{
	return atomic_read(&device.kept_bytes);
}

/* Every packet of a Write of 64 but its first. Returns how many were kept. */
static u32 overfill(void)
{
	u32 posn;

	host_open();
	for (posn = 1; posn < 64; posn++)
		peer_write(0, posn, 64, .fsn = posn);
	return counter(RX_KEPT);
}

TEST_F(unit, write_lands_in_ascending_order)
{
	u32 i;

	host_open();
	peer_write(0, 3, 4);
	peer_write(0, 1, 4);
	peer_write(0, 2, 4);
	EXPECT_EQ(0, host.writes);
	EXPECT_EQ(3, counter(RX_KEPT));
	peer_write(0, 0, 4);
	for (i = 0; i < 4; i++)
		EXPECT_EQ(i * MTU, written_at(i));
	EXPECT_TRUE(holds(host.memory, 0, 4 * MTU));
	EXPECT_EQ(0, device_kept());
}

TEST_F(unit, last_write_posted_wins)
{
	host_open();
	peer_write(2, 0, 1);
	peer_write(1, 0, 1);
	peer_write(0, 0, 1);
	EXPECT_TRUE(holds(host.memory, 2, MTU));
}

TEST_F(unit, kept_packet_is_acked_but_not_counted_in_cdmsn)
{
	host_open();
	peer_write(1, 0, 1, .fsn = 1);
	EXPECT_TRUE(is_acked(1));
	EXPECT_EQ(0xffff, ack(-1)->ack.cdmsn);
	peer_write(0, 0, 1, .fsn = 0);
	EXPECT_EQ(1, ack(-1)->ack.cdmsn);
}

TEST_F(unit, flag_waits_for_an_earlier_send_and_relaxed_write)
{
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_WRITE, .msn = 2, .len = 8);
	peer_write(1, 0, 1, .key = KEY_RELAXED, .at = MTU);
	EXPECT_EQ(1, host.writes);
	EXPECT_EQ(0, *word_at(0));
	peer_send(0);
	EXPECT_TRUE(holds(host.memory, 2, 8));
}

TEST_F(unit, write_waits_for_an_earlier_atomic)
{
	host_open();
	peer_write(1, 0, 1);
	peer_data(MRT_OP_FETCH_ADD, .operand = 1);
	EXPECT_EQ(0, sent(0)->data.swap_add);
	EXPECT_TRUE(holds(host.memory, 1, MTU));
}

TEST_F(unit, read_waits_for_an_earlier_write_unless_relaxed)
{
	host_open();
	peer_data(MRT_OP_READ, .msn = 1, .total = 8);
	peer_data(MRT_OP_READ, .msn = 2, .total = 8, .key = KEY_RELAXED);
	ASSERT_EQ(1, host.sent);
	EXPECT_EQ(2, sent(0)->data.msn);
	peer_write(0, 0, 1);
	ASSERT_EQ(2, host.sent);
	EXPECT_EQ(1, sent(1)->data.msn);
}

TEST_F(unit, bare_protocol_keeps_nothing)
{
	conn.cfg.ordered_placement = 0;
	EXPECT_EQ(0, overfill());
	EXPECT_EQ(63, host.writes);
}

TEST_F(unit, unordered_completions_keep_nothing)
{
	tags[0].unordered_recv = true;
	EXPECT_EQ(0, overfill());
	EXPECT_EQ(63, host.writes);
}

TEST_F(unit, store_is_bounded_per_connection)
{
	u32 kept;

	conn.cfg.qp_store_kib = 16;
	kept = overfill();
	EXPECT_TRUE(kept >= 8 && kept <= 16);
	EXPECT_GE(16 * 1024, device_kept());
	EXPECT_EQ(kept, ack(-1)->ack.max_fsn);
	EXPECT_EQ(MRT_ACK_HRNR, ack(-2)->ack.status);
	EXPECT_EQ(63, ack(-2)->ack.cum_fsn);
	EXPECT_EQ(63 - kept, counter(RX_STORE_FULL));
	EXPECT_EQ(63 - kept, counter(RX_POSTPONED));
}

TEST_F(unit, store_is_bounded_with_the_rest_of_the_device)
{
	u32 others = (conn.cfg.store_kib - 16) * 1024, kept;

	atomic_add(others, &device.kept_bytes);
	kept = overfill();
	atomic_sub(others, &device.kept_bytes);
	EXPECT_TRUE(kept >= 8 && kept <= 16);
}

TEST_F(unit, tiny_packets_cannot_exceed_the_bound)
{
	u32 msn;

	conn.cfg.qp_store_kib = 16;
	host_open();
	for (msn = 1; msn < 250; msn++)
		peer_data(MRT_OP_WRITE, .msn = msn, .len = 1);
	EXPECT_LT(0, counter(RX_KEPT));
	EXPECT_GE(2 * 16 * 1024, host.bytes_held);
}

/* Section 4.10.2 */
TEST_F(unit, full_store_does_not_refuse_a_partly_acked_message)
{
	conn.cfg.qp_store_kib = 16;
	overfill();
	peer_write(0, 63, 64, .fsn = 63, .flags = MRT_F_RETRANSMIT | MRT_F_TIMEOUT);
	EXPECT_EQ(0, counter(TX_BRNR));
}

TEST_F(unit, full_store_still_takes_the_packet_in_turn)
{
	u32 posn;

	conn.cfg.qp_store_kib = 16;
	overfill();
	for (posn = 0; posn < 64; posn++)
		peer_write(0, posn, 64, .fsn = posn, .una = 0);
	EXPECT_EQ(64, host.writes);
	EXPECT_TRUE(holds(host.memory, 0, 64 * MTU));
}

TEST_F(unit, no_store_at_all_still_makes_progress)
{
	conn.cfg.qp_store_kib = 0;
	host_open();
	peer_write(0, 1, 2, .fsn = 1);
	peer_write(0, 0, 2, .fsn = 0);
	EXPECT_FALSE(is_acked(1));
	peer_write(0, 1, 2, .fsn = 1);
	EXPECT_TRUE(holds(host.memory, 0, 2 * MTU));
}

TEST_F(unit, full_store_does_not_hold_another_tag)
{
	conn.cfg.qp_store_kib = 16;
	overfill();
	peer_write(0, 0, 1, .tag = 1, .flow = 1);
	EXPECT_TRUE(is_acked(0));
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, write_behind_an_rnr_is_refused_and_not_kept)
{
	host_open();
	peer_send(0);
	peer_write(1, 0, 1);
	EXPECT_TRUE(is_refused(1));
	EXPECT_EQ(0, device_kept());
}

TEST_F(unit, write_acked_before_an_rnr_is_not_refused_behind_it)
{
	host_open();
	peer_write(1, 0, 2);
	peer_send(0);
	peer_write(1, 1, 2);
	EXPECT_TRUE(is_refused(1));
	EXPECT_TRUE(is_acked(2));
}

TEST_F(unit, message_refused_for_room_is_invited_back)
{
	conn.cfg.qp_store_kib = 16;
	host_open();
	peer_write(2, 0, 64);
	EXPECT_TRUE(is_refused(0));
	peer_write(0, 0, 1);
	peer_write(1, 0, 1);
	EXPECT_EQ(1, host.cancels);
}

/*
 * A departure from section 4.10.2. The dropped packet holds its place in the
 * sender's window, which the refused Send needs before anything can move.
 */
TEST_F(unit, partly_acked_message_is_refused_to_break_a_deadlock)
{
	conn.cfg.qp_store_kib = 16;
	host_open();
	peer_write(1, 0, 4);
	peer_send(0);
	conn.cfg.qp_store_kib = 0;
	peer_write(1, 1, 4, .fsn = 2);
	EXPECT_FALSE(is_acked(2) || is_refused(2));
	peer_write(1, 1, 4, .fsn = 2, .flags = MRT_F_RETRANSMIT | MRT_F_TIMEOUT);
	EXPECT_TRUE(is_refused(2));
}

/* With both ends in this state, each one's Write fills the window that its response needs. */
TEST_F(unit, write_behind_a_stuck_response_is_refused_to_break_a_deadlock)
{
	const u8 timed_out = MRT_F_RETRANSMIT | MRT_F_TIMEOUT;

	conn.cfg.qp_store_kib = 0;
	host_open();
	post_recvs(0, 1);
	peer_data(MRT_OP_READ_IMM, .total = 8);
	peer_data(MRT_OP_FETCH_ADD, .msn = 1, .operand = 1);
	peer_write(2, 0, 1, .fsn = 2, .flags = timed_out);
	EXPECT_FALSE(is_acked(2) || is_refused(2));
	advance(100ULL * conn.cfg.rto_min_us * US);
	peer_write(2, 0, 1, .fsn = 2, .flags = timed_out | MRT_F_ACK_REQ);
	EXPECT_TRUE(is_refused(2));
}

TEST_F(unit, failed_tag_empties_its_store)
{
	EXPECT_EQ(63, overfill());
	mrt_tag_abort(&tags[0], host.now);
	EXPECT_EQ(0, device_kept());
	EXPECT_EQ(0, host.writes);
}

TEST_F(unit, kept_write_that_cannot_land_is_reported_under_its_own_msn)
{
	host_open();
	peer_write(1, 0, 1);
	host.memory_fault = MRT_REMOTE_ACCESS;
	post_recvs(0, 1);
	peer_send(0, .len = 0);
	EXPECT_EQ(MRT_OK, recv_done(0)->status);
	EXPECT_EQ(MRT_NAK_ACCESS, last_status());
	EXPECT_EQ(1, ack(-1)->ack.cdmsn);
}

#define LONG_RUN	1000
#define SMALL		8

/* Small Writes with MSNs from 1 on, on other flows than 0. */
static void keep_a_long_run(void)
{
	u32 msn;

	conn.cfg.qp_store_kib = 4096;
	host_open();
	for (msn = 1; msn <= LONG_RUN; msn++)
		peer_data(MRT_OP_WRITE, .msn = msn, .len = SMALL, .flow = 1);
	require(counter(RX_KEPT) == LONG_RUN);
}

TEST_F(unit, long_run_is_placed_in_parts_and_its_key_packet_acked_last)
{
	u32 acks;

	keep_a_long_run();
	acks = host.acks;
	peer_data(MRT_OP_WRITE, .len = SMALL);
	EXPECT_GT(LONG_RUN / 2, host.writes);
	EXPECT_EQ(acks, host.acks);
	peer_data(MRT_OP_WRITE, .len = SMALL, .fsn = 0);
	EXPECT_FALSE(is_acked(0));
	advance(0);
	EXPECT_EQ(LONG_RUN + 1, host.writes);
	EXPECT_TRUE(ack(-1)->flow == 0 && is_acked(0));
	EXPECT_EQ(LONG_RUN, ack(-1)->ack.cdmsn);
}

TEST_F(unit, long_run_that_fails_half_way_leaves_that_packet_unacked)
{
	u32 acks;

	keep_a_long_run();
	acks = host.acks;
	peer_data(MRT_OP_WRITE, .len = SMALL);
	host.memory_fault = MRT_REMOTE_ACCESS;
	advance(0);
	EXPECT_EQ(acks, host.acks);
	peer_data(MRT_OP_WRITE, .len = SMALL, .fsn = 0);
	EXPECT_EQ(MRT_NAK_ACCESS, last_status());
	EXPECT_EQ(host.writes, ack(-1)->ack.cdmsn);
}

/* Early packets of tag 1, until the store takes no more. Returns how many bytes it holds. */
static u32 fill_store(u16 msn)
{
	u32 full = counter(RX_STORE_FULL), n;

	for (n = 0; counter(RX_STORE_FULL) == full; n++)
		peer_write(msn + n / 256, n % 256, 256, .tag = 1, .flow = 1);
	return device_kept();
}

TEST_F(unit, store_grows_with_what_the_connection_delivers)
{
	u32 first = 0, n, run;

	for (run = 0; run < 2; run++) {
		start_afresh();
		conn.cfg.qp_store_kib = 65536;
		conn.cfg.store_kib = 65536;
		host_open();
		for (n = 0; n < run * 8192; n++)
			peer_write(n, 0, 1);
		/* A message that never ends keeps all that follow waiting. */
		peer_write(0, 0, 2, .tag = 1, .flow = 2);
		if (!run)
			first = fill_store(1);
	}
	EXPECT_GE(9 << 20, first);
	EXPECT_LE(first + (7 << 20), fill_store(1));
}

TEST_F(unit, kept_packets_of_a_dead_peer_expire)
{
	overfill();
	advance(conn.cfg.store_timeout_ms * MS / 2);
	peer_write(1, 0, 1);
	advance(conn.cfg.store_timeout_ms * MS - MS);
	EXPECT_LT(0, device_kept());
	advance(2 * MS);
	EXPECT_EQ(0, device_kept());
	EXPECT_EQ(MRT_RETRY_EXCEEDED, host.failure[0]);
	EXPECT_EQ(1, failed_tags());
	EXPECT_EQ(1, counter(RX_STORE_EXPIRED));
}

TEST_HARNESS_MAIN
