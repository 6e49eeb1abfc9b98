// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* When a receiver acks, and what it says (sections 4.2, 4.9 and 8.5). */
#include "lib/fixture.h"

/* A packet of a long Write that lands at once, and asks for no ack. */
#define quiet(n, ...) peer_data(MRT_OP_WRITE, .key = KEY_RELAXED, .total = 200 * MTU, .len = MTU, \
				.fsn = (n), .posn = (n) % 200, .flags = 0, __VA_ARGS__)
#define asking(n, ...) quiet(n, .flags = MRT_F_ACK_REQ, __VA_ARGS__)

TEST_F(unit, ack_request_is_answered_on_its_flow)
{
	host_open();
	asking(0, .flow = 5, .tag = 2, .timestamp = 0xfedcba98, .entropy = 0xc123);
	ASSERT_EQ(1, host.acks);
	EXPECT_EQ(MRT_ACK_IN_ORDER, ack(0)->ack.status);
	EXPECT_EQ(5, ack(0)->flow);
	EXPECT_EQ(2, ack(0)->tag);
	EXPECT_EQ(0, ack(0)->ack.cum_fsn);
	EXPECT_EQ(0xfedcba98, ack(0)->timestamp);
	EXPECT_EQ(0xc123, ack(0)->entropy);
	EXPECT_EQ(1, counter(TX_ACKS));
	EXPECT_EQ(1, counter(RX_PACKETS));
	EXPECT_EQ(MTU, counter(RX_BYTES));
	EXPECT_EQ(0, counter(TX_ACKS_SACK) + counter(TX_ACKS_CNP) + counter(RX_OUT_OF_ORDER));
}

TEST_F(unit, packets_in_order_wait_for_the_request)
{
	host_open();
	quiet(0);
	quiet(1);
	EXPECT_EQ(0, host.acks);
	asking(2);
	EXPECT_EQ(2, ack(0)->ack.cum_fsn);
}

TEST_F(unit, end_of_message_is_acked_unasked)
{
	host_open();
	peer_data(MRT_OP_WRITE, .len = MTU, .flags = 0);
	EXPECT_EQ(1, host.acks);
}

TEST_F(unit, batch_shares_one_ack)
{
	host_open();
	asking(0, .more = true);
	asking(1, .more = true);
	asking(2, .timestamp = 77);
	ASSERT_EQ(1, host.acks);
	EXPECT_EQ(2, ack(0)->ack.cum_fsn);
	EXPECT_EQ(77, ack(0)->timestamp);
}

TEST_F(unit, batch_acks_each_flow)
{
	host_open();
	asking(0, .flow = 1, .more = true);
	asking(0, .flow = 63, .posn = 1);
	ASSERT_EQ(2, host.acks);
	EXPECT_EQ(1, ack(0)->flow);
	EXPECT_EQ(63, ack(1)->flow);
}

TEST_F(unit, batch_reports_the_cdmsn_of_each_tag)
{
	host_open();
	peer_data(MRT_OP_WRITE, .tag = 1, .len = 8, .more = true);
	peer_data(MRT_OP_WRITE, .tag = 1, .len = 8, .msn = 1, .more = true);
	peer_data(MRT_OP_WRITE, .tag = 2, .len = 8);
	ASSERT_EQ(2, host.acks);
	EXPECT_EQ(1, ack(0)->tag);
	EXPECT_EQ(1, ack(0)->ack.cdmsn);
	EXPECT_EQ(2, ack(1)->tag);
	EXPECT_EQ(0, ack(1)->ack.cdmsn);
}

TEST_F(unit, gap_is_reported_unasked_and_so_is_its_repair)
{
	host_open();
	quiet(0);
	quiet(2);
	quiet(3);
	quiet(6);
	ASSERT_EQ(3, host.acks);
	EXPECT_EQ(MRT_ACK_SELECTIVE, ack(2)->ack.status);
	EXPECT_EQ(0, ack(2)->ack.cum_fsn);
	EXPECT_EQ(6, ack(2)->ack.max_fsn);
	EXPECT_EQ(0b100110, ack(2)->ack.sack[0]);
	EXPECT_EQ(3, counter(TX_ACKS_SACK));
	EXPECT_EQ(3, counter(RX_OUT_OF_ORDER));

	quiet(1);
	EXPECT_EQ(3, ack(3)->ack.cum_fsn);
	EXPECT_EQ(0b100, ack(3)->ack.sack[0]);
	quiet(5);
	quiet(4);
	EXPECT_EQ(MRT_ACK_IN_ORDER, ack(5)->ack.status);
	EXPECT_EQ(6, ack(5)->ack.cum_fsn);
}

TEST_F(unit, vector_slides_across_words)
{
	u32 fsn;

	host_open();
	quiet(70);
	quiet(199);
	for (fsn = 37; fsn-- > 0;)
		quiet(fsn);
	EXPECT_EQ(36, ack(-1)->ack.cum_fsn);
	EXPECT_EQ(199, ack(-1)->ack.max_fsn);
	for (fsn = 37; fsn < 37 + 256; fsn++)
		EXPECT_EQ(fsn == 70 || fsn == 199, mrt_test_bit(ack(-1)->ack.sack, fsn - 37));
}

/* Figure 4.7 */
TEST_F(unit, echo_is_of_the_latest_arrival)
{
	host_open();
	asking(1, .timestamp = 200);
	asking(0, .timestamp = 100);
	EXPECT_EQ(200, ack(0)->timestamp);
	EXPECT_EQ(100, ack(1)->timestamp);
}

TEST_F(unit, ack_entropy_follows_the_data)
{
	host_open();
	asking(0, .entropy = 0xc001);
	asking(1, .entropy = 0xc002);
	EXPECT_NE(ack(0)->entropy, ack(1)->entropy);
}

TEST_F(unit, acks_keep_to_the_queue_by_which_their_entropy_first_came)
{
	host_open();
	asking(0, .entropy = 0xc001, .queue = 3);
	asking(1, .entropy = 0xc001, .queue = 4);
	asking(2, .entropy = 0xc002, .queue = 5);
	ASSERT_EQ(3, host.acks);
	EXPECT_EQ(3, ack(0)->queue);
	EXPECT_EQ(3, ack(1)->queue);
	EXPECT_EQ(5, ack(2)->queue);
}

TEST_F(unit, cancels_and_naks_leave_by_the_queue_of_the_acks)
{
	host_open();
	peer_send(0, .flow = 1, .queue = 3);
	post_recvs(0, 1);
	ASSERT_EQ(1, host.cancels);
	EXPECT_EQ(3, cancel(0)->queue);

	peer_data(MRT_OP_WRITE, .flow = 1, .tag = 1, .len = 8, .at = REGION_LEN, .queue = 4);
	EXPECT_EQ(MRT_NAK_ACCESS, ack(-1)->ack.status);
	EXPECT_EQ(3, ack(-1)->queue);
}

TEST_F(unit, duplicate_is_acked_and_not_placed)
{
	host_open();
	quiet(0);
	quiet(2);
	quiet(0);
	quiet(2);
	EXPECT_EQ(2, host.writes);
	ASSERT_EQ(3, host.acks);
	EXPECT_EQ(0, ack(2)->ack.cum_fsn);
	EXPECT_EQ(0b10, ack(2)->ack.sack[0]);
	EXPECT_EQ(2, counter(RX_DUPLICATE));
}

TEST_F(unit, duplicate_solicits_the_cdmsn_of_its_tag)
{
	host_open();
	peer_data(MRT_OP_WRITE, .tag = 1, .len = 8);
	peer_data(MRT_OP_WRITE, .tag = 1, .len = 8, .msn = 1, .flow = 1);
	peer_data(MRT_OP_WRITE, .tag = 2, .len = 8);
	peer_data(MRT_OP_WRITE, .tag = 1, .len = 8, .fsn = 0, .una = 0);
	EXPECT_EQ(1, ack(-1)->tag);
	EXPECT_EQ(1, ack(-1)->ack.cdmsn);
}

TEST_F(unit, window_holds_256_packets)
{
	host_open();
	quiet(255);
	EXPECT_EQ(255, ack(0)->ack.max_fsn);
	quiet(256);
	EXPECT_EQ(255, ack(1)->ack.max_fsn);
	EXPECT_EQ(1, host.writes);
	EXPECT_EQ(1, counter(RX_OUT_OF_WINDOW));
}

/* The example of section 4.2.2, with a UNA that section 5.5 forbids us to apply. */
TEST_F(unit, packet_out_of_window_changes_nothing)
{
	host_open();
	quiet(0);
	quiet(1);
	quiet(2);
	quiet(400, .una = 399);
	ASSERT_EQ(1, host.acks);
	EXPECT_EQ(MRT_ACK_IN_ORDER, ack(0)->ack.status);
	EXPECT_EQ(2, ack(0)->ack.cum_fsn);
	EXPECT_EQ(3, host.writes);
}

TEST_F(unit, una_of_a_duplicate_is_not_applied)
{
	host_open();
	quiet(5);
	quiet(5, .una = 4);
	EXPECT_EQ(NOTHING, ack(1)->ack.cum_fsn);
}

/* Section 4.9 */
TEST_F(unit, lagging_una_does_not_bound_what_is_accepted)
{
	host_open();
	asking(0);
	asking(1, .una = 0xff00);
	EXPECT_EQ(1, ack(1)->ack.cum_fsn);
	EXPECT_EQ(2, host.writes);
}

TEST_F(unit, cnp_counts_marks_since_the_last_ack)
{
	host_open();
	quiet(0, .ce = true);
	quiet(1);
	asking(2, .ce = true);
	asking(3);
	EXPECT_EQ(2, ack(0)->ack.cnp);
	EXPECT_EQ(0, ack(1)->ack.cnp);
	EXPECT_EQ(2, counter(RX_ECN_MARKED));
	EXPECT_EQ(1, counter(TX_ACKS_CNP));
}

TEST_F(unit, marks_belong_to_their_flow)
{
	host_open();
	quiet(0, .ce = true);
	asking(0, .flow = 1, .posn = 1);
	EXPECT_EQ(0, ack(0)->ack.cnp);
}

TEST_F(unit, no_mark_is_lost_to_the_4_bit_field)
{
	u32 i, reported = 0;

	host_open();
	for (i = 0; i < 40; i++)
		quiet(i, .ce = true, .more = true);
	asking(40);
	for (i = 0; i < host.acks; i++)
		reported += ack(i)->ack.cnp;
	EXPECT_EQ(40, reported);
}

/* Figure 4.4 */
TEST_F(unit, cdmsn_is_the_last_message_delivered_in_order)
{
	host_open_at(100, 0);
	peer_data(MRT_OP_WRITE, .key = KEY_RELAXED, .msn = 100, .len = MTU, .total = 2 * MTU);
	EXPECT_EQ(99, ack(-1)->ack.cdmsn);
	peer_data(MRT_OP_WRITE, .key = KEY_RELAXED, .msn = 101, .len = 8);
	EXPECT_EQ(99, ack(-1)->ack.cdmsn);
	peer_data(MRT_OP_WRITE, .key = KEY_RELAXED, .msn = 100, .len = MTU, .total = 2 * MTU,
		  .posn = 1);
	EXPECT_EQ(101, ack(-1)->ack.cdmsn);
}

TEST_F(unit, retransmissions_are_counted_as_needed_or_spurious)
{
	host_open();
	quiet(0, .flags = MRT_F_RETRANSMIT);
	quiet(1, .flags = MRT_F_RETRANSMIT | MRT_F_TIMEOUT);
	quiet(0, .flags = MRT_F_RETRANSMIT, .una = 0);
	quiet(0, .flags = MRT_F_RETRANSMIT | MRT_F_TIMEOUT, .una = 0);
	quiet(1, .flags = MRT_F_RETRANSMIT | MRT_F_TIMEOUT, .una = 0);
	EXPECT_EQ(2, counter(RX_RETRANSMITS_NEEDED));
	EXPECT_EQ(1, counter(RX_TIMEOUTS_NEEDED));
	EXPECT_EQ(3, counter(RX_RETRANSMITS_SPURIOUS));
	EXPECT_EQ(2, counter(RX_TIMEOUTS_SPURIOUS));
}

/* Section 7.4.1 */
TEST_F(unit, idle_flow_remembers_its_cumulative_fsn)
{
	host_open();
	peer_data(MRT_OP_WRITE, .flow = 3, .len = 8);
	advance(10000 * MS);
	peer_data(MRT_OP_WRITE, .flow = 60, .len = 8, .msn = 1);
	peer_data(MRT_OP_WRITE, .flow = 3, .len = 8, .fsn = 0, .una = 0);
	EXPECT_EQ(MRT_ACK_IN_ORDER, ack(-1)->ack.status);
	EXPECT_EQ(0, ack(-1)->ack.cum_fsn);
	EXPECT_EQ(2, host.writes);
}

TEST_HARNESS_MAIN
