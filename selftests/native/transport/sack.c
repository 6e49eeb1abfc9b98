// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which acks a sender believes, and what it resends for them (sections 4.2.3 and 4.6). */
#include "lib/fixture.h"

/* Leaves FSNs 0 to @fwnd - 1 in flight, in a window that stays as it is. */
static void fill_window(u32 fwnd, u32 packets)
{
	conn.cfg.fast_start_qwnd = fwnd;
	host_open();
	conn.window.epsilon = 0;
	conn.window.lambda = 0;
	post_packets(packets);
	advance(10 * US);
}

/* FSN 0 is acked in 10 us, and FSNs 1 to 4 are in flight as MSN 1. */
static void four_in_flight(void)
{
	host_open();
	measure_rtt(10 * US);
	post_packets(4);
	advance(10 * US);
}

#define suspect_ack(...) peer_ack(.cnp = 3, .rate = 7, __VA_ARGS__)

/* "No field of a discarded acknowledgment is applied." */
static bool nothing_was_applied(void)
{
	return host.requests_done == 1 && host.sent == 5 && conn.outstanding == 4 &&
	       conn.rtt.srtt == 10 * US && conn.rtt.mdev == 5 * US && conn.window.qwnd == 4 &&
	       !conn.window.target_gbps && !counter(RX_ACKS_CNP);
}

static u64 discards(void)
{
	return counter(ACK_BAD_CUM_FSN) + counter(ACK_BAD_MAX_FSN) + counter(ACK_BAD_CDMSN) +
	       counter(ACK_TOO_OLD);
}

TEST_F(unit, good_ack_is_applied)
{
	four_in_flight();
	EXPECT_TRUE(nothing_was_applied());
	suspect_ack(.cum = 4, .cdmsn = 1);
	EXPECT_EQ(2, host.requests_done);
	EXPECT_EQ(7, conn.window.target_gbps);
	EXPECT_EQ(2, counter(RX_ACKS));
	EXPECT_EQ(1, counter(RX_ACKS_CNP));
	EXPECT_EQ(0, discards());
}

TEST_F(unit, max_fsn_before_una_is_stale)
{
	four_in_flight();
	suspect_ack(.cum = 0);
	EXPECT_TRUE(nothing_was_applied());
	EXPECT_EQ(0, discards());
}

TEST_F(unit, old_cumulative_fsn_with_new_max_fsn_is_not_stale)
{
	four_in_flight();
	peer_ack(.cum = NOTHING, .sack = 0b11111);
	EXPECT_EQ(2, host.requests_done);
}

TEST_F(unit, cumulative_fsn_that_was_never_sent_is_discarded)
{
	four_in_flight();
	suspect_ack(.cum = 5);
	EXPECT_TRUE(nothing_was_applied());
	EXPECT_EQ(1, counter(ACK_BAD_CUM_FSN));
}

TEST_F(unit, max_fsn_that_was_never_sent_is_discarded)
{
	four_in_flight();
	suspect_ack(.cum = 2, .sack = 0b100);
	EXPECT_TRUE(nothing_was_applied());
	EXPECT_EQ(1, counter(ACK_BAD_MAX_FSN));
}

/* Section 4.2.3 has only those discard it who complete messages by the CDMSN. */
TEST_F(unit, cdmsn_that_was_never_sent_is_counted_and_the_ack_applied)
{
	four_in_flight();
	peer_ack(.cum = 4, .cdmsn = 2);
	EXPECT_EQ(2, host.requests_done);
	EXPECT_EQ(1, counter(ACK_BAD_CDMSN));
}

TEST_F(unit, cdmsn_of_a_tag_that_we_lack_is_no_ground)
{
	four_in_flight();
	peer_ack(.cum = 4, .tag = 200, .cdmsn = 1000);
	EXPECT_EQ(2, host.requests_done);
}

TEST_F(unit, max_fsn_before_cumulative_fsn_is_discarded)
{
	four_in_flight();
	suspect_ack(.cum = 4, .max = 3);
	EXPECT_TRUE(nothing_was_applied());
	EXPECT_EQ(1, counter(ACK_BAD_MAX_FSN));
}

TEST_F(unit, ack_older_than_max_ack_age_is_discarded)
{
	u64 limit = 64 * (10 + 5) * US;

	four_in_flight();
	suspect_ack(.cum = 4, .echo = host.now - limit - 1);
	EXPECT_TRUE(nothing_was_applied());
	EXPECT_EQ(1, counter(ACK_TOO_OLD));
	peer_ack(.cum = 4, .echo = host.now - limit);
	EXPECT_EQ(2, host.requests_done);
}

TEST_F(unit, ack_older_than_twice_max_rto_is_discarded)
{
	conn.cfg.rto_max_us = 1000;
	host_open();
	measure_rtt(500 * US);
	post_packets(1);
	peer_ack(.cum = 1, .echo = host.now - 2 * MS - 1);
	EXPECT_EQ(1, counter(ACK_TOO_OLD));
	peer_ack(.cum = 1, .echo = host.now - 2 * MS);
	EXPECT_EQ(2, host.requests_done);
}

TEST_F(unit, ack_on_a_flow_that_we_lack_is_discarded)
{
	four_in_flight();
	suspect_ack(.cum = 4, .flow = 1);
	suspect_ack(.cum = 4, .flow = 4095);
	EXPECT_TRUE(nothing_was_applied());
}

TEST_F(unit, ack_from_another_qp_is_discarded)
{
	four_in_flight();
	suspect_ack(.cum = 4, .src_qp = PEER_QPN + 1);
	EXPECT_TRUE(nothing_was_applied());
	EXPECT_EQ(1, counter(RX_SRC_QP_MISMATCH));
}

/* The FSNs below 32 that have been retransmitted, or ~0 if one was twice. */
static u32 resent(void)
{
	u32 i, set = 0;

	for (i = 0; i < host.sent; i++) {
		if (!is_resent(sent(i)))
			continue;
		if (set & BIT(sent(i)->data.fsn))
			return ~0U;
		set |= BIT(sent(i)->data.fsn);
	}
	return set;
}

/*
 * The figure sends one packet less than the AWND of section 6.1.1 allows, and
 * so resends FSN 6 an ack later. snd.nxt is held to the formula here.
 */
TEST_F(unit, figure_4_8)
{
	fill_window(10, 100);
	EXPECT_EQ(10, next_fsn(0));

	peer_ack(.cum = 1);
	EXPECT_EQ(0, resent());
	EXPECT_EQ(12, next_fsn(0));
	EXPECT_EQ(2, sent(-1)->data.una);

	peer_ack(.cum = 1, .sack = 0b10);
	EXPECT_EQ(BIT(2), resent());
	EXPECT_EQ(13, next_fsn(0));

	peer_ack(.cum = 1, .sack = 0b110);
	EXPECT_EQ(BIT(2), resent());
	EXPECT_EQ(14, next_fsn(0));

	peer_ack(.cum = 1, .sack = 0b100110);
	EXPECT_EQ(BIT(2) | BIT(5), resent() & ~BIT(6));
	EXPECT_EQ(15, next_fsn(0));

	peer_ack(.cum = 1, .sack = 0b1100110);
	EXPECT_EQ(BIT(2) | BIT(5) | BIT(6), resent());
	EXPECT_EQ(16, next_fsn(0));
	EXPECT_EQ(2, sent(-1)->data.una);

	peer_ack(.cum = 4, .sack = 0b11100);
	EXPECT_EQ(BIT(2) | BIT(5) | BIT(6), resent());
	EXPECT_EQ(18, next_fsn(0));
	EXPECT_EQ(5, sent(-1)->data.una);
}

TEST_F(unit, retransmission_is_marked_and_keeps_its_path)
{
	fill_window(8, 8);
	peer_ack(.cum = 0, .sack = 0b10);
	ASSERT_EQ(9, host.sent);
	EXPECT_EQ(1, sent(8)->data.fsn);
	EXPECT_EQ(MRT_F_ACK_REQ | MRT_F_RETRANSMIT, sent(8)->data.flags);
	EXPECT_EQ(sent(1)->entropy, sent(8)->entropy);
	EXPECT_EQ(sent(1)->timestamp + 10 * US, sent(8)->timestamp);
	EXPECT_EQ(1, counter(TX_RETRANSMITS));
	EXPECT_EQ(1, counter(TX_RETRANSMITS_SACK));
	EXPECT_EQ(0, counter(TX_RETRANSMITS_TIMEOUT));
}

TEST_F(unit, hole_that_fills_before_its_turn_is_not_resent)
{
	fill_window(8, 8);
	host.link_busy = true;
	peer_ack(.cum = 0, .sack = 0b10);
	host.link_busy = false;
	peer_ack(.cum = 2);
	EXPECT_EQ(0, resent());
}

TEST_F(unit, lost_retransmission_is_repaired_by_timeout)
{
	u32 i;

	fill_window(8, 1000);
	peer_ack(.cum = NOTHING, .sack = 0b10);
	for (i = 0; i < 3; i++) {
		advance(10 * US);
		peer_ack(.cum = NOTHING, .sack = BIT(next_fsn(0)) - 2);
	}
	EXPECT_EQ(BIT(0), resent());
	advance(1 * MS);
	EXPECT_EQ(0, sent(-1)->data.fsn);
	EXPECT_EQ(2, counter(TX_RETRANSMITS));
}

TEST_F(unit, fsns_never_outrun_the_vector)
{
	struct mrt_pkt pkt = {
		.opcode = MRT_OP_ACK, .dest_qp = OUR_QPN, .src_qp = PEER_QPN,
		.ack = { .status = MRT_ACK_SELECTIVE, .cum_fsn = NOTHING, .cdmsn = 0xffff },
	};
	int fsn;

	fill_window(128, 1000);
	pkt.timestamp = sent(0)->timestamp;
	for (fsn = 1; fsn < min(next_fsn(0), 256); fsn++) {
		mrt_set_bit(pkt.ack.sack, fsn);
		pkt.ack.max_fsn = fsn;
		peer_packet(&pkt);
	}
	/* Section 6.1.1: twice FWND, less the hole. */
	EXPECT_LE(255, next_fsn(0));
	EXPECT_GE(256, next_fsn(0));
}

TEST_F(unit, abbreviated_vector_is_accepted)
{
	fill_window(8, 8);
	peer_ack(.cum = 0, .sack = 0b110, .vector_bytes = 4);
	EXPECT_EQ(BIT(1), resent());
	EXPECT_EQ(5, conn.outstanding);
}

TEST_F(unit, sack_without_its_vector_still_acks_cumulatively)
{
	fill_window(8, 8);
	peer_ack(.cum = 1, .sack = 0b110, .vector_bytes = 0);
	EXPECT_EQ(0, resent());
	EXPECT_EQ(6, conn.outstanding);
}

TEST_F(unit, short_brnr_still_acks_cumulatively)
{
	fill_window(8, 8);
	peer_ack(.cum = 1, .sack = 0b10, .rnr = 0b1, .vector_bytes = 16);
	EXPECT_EQ(6, conn.outstanding);
	EXPECT_EQ(0, counter(RX_BRNR_BITS));
}

TEST_F(unit, brnr_without_rnr_vector_leaves_an_ordinary_hole)
{
	fill_window(8, 8);
	peer_ack(.cum = 1, .sack = 0b10, .rnr = 0b1, .vector_bytes = 32);
	EXPECT_EQ(BIT(2), resent());
}

/* Section 4.6.1, first mode */
TEST_F(unit, without_sack_retransmission_only_holes_time_out)
{
	conn.cfg.sack_retransmit = 0;
	conn.cfg.rto_burst = 256;
	fill_window(8, 8);
	peer_ack(.cum = 0, .sack = 0b1110110);
	EXPECT_EQ(0, resent());
	advance(1 * MS);
	EXPECT_EQ(BIT(1) | BIT(4), resent());
}

/* Section 4.6.1, second mode */
TEST_F(unit, tolerance_delays_by_a_fraction_of_the_window)
{
	conn.cfg.sack_tolerance_permille = 250;
	fill_window(16, 16);
	peer_ack(.cum = NOTHING, .sack = 0b11110);
	EXPECT_EQ(0, resent());
	peer_ack(.cum = NOTHING, .sack = 0b111110);
	EXPECT_EQ(BIT(0), resent());
}

/* FSN 0 is overtaken, resent, and arrives 4 us late after all. FSNs 2 to 7 stay in flight. */
static void meet_reordering(u32 most_permille)
{
	u64 sent_at = host.now;

	conn.cfg.reorder_max_permille = most_permille;
	fill_window(8, 8);
	peer_ack(.cum = NOTHING, .sack = 0b10, .echo = sent_at);
	advance(4 * US);
	peer_ack(.cum = 1, .echo = sent_at);
	peer_ack(.cum = 1, .sack = 0b10, .echo = sent_at);
}

TEST_F(unit, after_reordering_a_hole_waits_half_as_long_again)
{
	meet_reordering(1000);
	advance(5 * US);
	EXPECT_EQ(BIT(0), resent());
	advance(2 * US);
	EXPECT_EQ(BIT(0) | BIT(2), resent());
}

TEST_F(unit, hole_that_fills_within_the_allowance_is_not_resent)
{
	u64 sent_at = host.now;

	meet_reordering(1000);
	advance(5 * US);
	peer_ack(.cum = 3, .echo = sent_at);
	advance(20 * US);
	EXPECT_EQ(BIT(0), resent());
}

TEST_F(unit, allowance_for_reordering_can_be_turned_off)
{
	meet_reordering(0);
	EXPECT_EQ(BIT(0) | BIT(2), resent());
}

TEST_F(unit, hole_that_its_retransmission_fills_earns_no_allowance)
{
	u64 sent_at = host.now, resent_at;

	fill_window(8, 8);
	peer_ack(.cum = NOTHING, .sack = 0b10, .echo = sent_at);
	resent_at = host.now;
	advance(10 * US);
	peer_ack(.cum = 1, .echo = resent_at);
	peer_ack(.cum = 1, .sack = 0b10, .echo = sent_at);
	EXPECT_EQ(BIT(0) | BIT(2), resent());
}

/* Figure 4.10 */
TEST_F(unit, acks_continue_from_the_end_of_a_partial_timeout)
{
	u32 i;

	conn.cfg.rto_burst = 5;
	fill_window(16, 16);
	advance(1 * MS);
	EXPECT_EQ(0x1f, resent());
	for (i = 0; i < 16; i++) {
		advance(1 * US);
		peer_ack(.cum = i);
	}
	ASSERT_EQ(32, host.sent);
	for (i = 0; i < 16; i++)
		EXPECT_EQ(i, sent(16 + i)->data.fsn);
	EXPECT_EQ(1, host.requests_done);
}

TEST_F(unit, timeout_lets_sack_resend_a_hole_again)
{
	fill_window(8, 8);
	peer_ack(.cum = NOTHING, .sack = 0b11111100);
	EXPECT_EQ(BIT(0) | BIT(1), resent());
	advance(1 * MS + 10 * US);
	ASSERT_EQ(11, host.sent);
	EXPECT_EQ(0, sent(10)->data.fsn);
	peer_ack(.cum = 0, .sack = 0b1111110, .echo = sent(10)->timestamp);
	ASSERT_EQ(12, host.sent);
	EXPECT_EQ(1, sent(11)->data.fsn);
}

TEST_HARNESS_MAIN
