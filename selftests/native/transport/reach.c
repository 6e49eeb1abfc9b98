// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A sender whose peer has no room for early packets, and refusals that are not its fault. */
#include "lib/fixture.h"

#define WINDOW	64
#define ROOM	40

/* FSN 0 is missing, the peer has kept ROOM packets, and has had no room for the rest. */
static void overrun(void)
{
	u32 fsn;

	conn.cfg.fast_start_burst = WINDOW;
	host_open();
	post_packets(1000);
	host.link_busy = true;
	peer_ack(.cum = NOTHING, .sack = (BIT_ULL(ROOM) - 1) << 1);
	for (fsn = ROOM + 1; fsn < WINDOW; fsn++)
		peer_nak(find_sent(0, fsn), MRT_ACK_HRNR);
	host.link_busy = false;
	transmit();
}

TEST_F(unit, only_the_missing_packet_goes_to_a_full_store)
{
	u32 i;

	overrun();
	advance(10 * MS);
	ASSERT_LT(WINDOW, host.sent);
	for (i = WINDOW; i < host.sent; i++)
		EXPECT_EQ(0, sent(i)->data.posn);
}

TEST_F(unit, the_rest_follow_once_it_is_acked_and_stay_within_the_store)
{
	u32 before;

	overrun();
	before = host.sent;
	peer_ack(.cum = ROOM);
	EXPECT_EQ(ROOM + 1, sent(before)->data.fsn);
	EXPECT_LT(WINDOW, sent(-1)->data.posn);
	EXPECT_GE(2 * ROOM + 1, sent(-1)->data.posn);
	EXPECT_EQ(0, counter(TX_RETRANSMITS_TIMEOUT));
}

TEST_F(unit, reach_grows_again)
{
	u32 first, i;

	overrun();
	first = tags[0].reach.limit;
	for (i = 0; i < 10; i++)
		peer_ack_all();
	EXPECT_LT(first, tags[0].reach.limit);
}

TEST_F(unit, deferred_packets_go_again_when_an_earlier_one_is_refused)
{
	u32 before;

	overrun();
	before = host.sent;
	peer_ack(.cum = NOTHING, .rnr = 1, .sack = (BIT_ULL(ROOM) - 1) << 1, .backoff = 15);
	EXPECT_EQ(WINDOW - ROOM - 1, host.sent - before);
}

TEST_F(unit, refusal_of_a_packet_behind_another_costs_no_retry)
{
	tags[0].rnr_retry = 0;
	host_open();
	post_packets(2);
	peer_ack(.cum = NOTHING, .rnr = 0b10, .backoff = 1);
	peer_ack(.cum = 0);
	ASSERT_EQ(2, sent(-1)->data.fsn);
	peer_ack(.cum = 2);
	EXPECT_EQ(MRT_OK, request_done(0)->status);
}

TEST_F(unit, nor_does_that_of_a_read_for_want_of_a_slot)
{
	tags[0].rnr_retry = 0;
	host_open();
	post(0, .kind = MRT_READ, .len = 8);
	peer_nak(sent(-1), MRT_ACK_HRNR | 1);
	advance(MS / 10);
	ASSERT_TRUE(is_resent(sent(-1)));
	peer_refuse(sent(-1), .backoff = 1);
	EXPECT_EQ(0, host.requests_done);
}

TEST_F(unit, message_in_turn_is_not_refused_for_want_of_memory)
{
	host_open();
	peer_data(MRT_OP_WRITE, .tag = 1, .len = 8);
	advance(1000 * MS);
	host.no_memory = true;
	peer_write(0, 0, 1, .flags = MRT_F_ACK_REQ | MRT_F_RETRANSMIT | MRT_F_TIMEOUT);
	EXPECT_EQ(1, counter(RX_POSTPONED));
	EXPECT_EQ(0, counter(TX_BRNR));
}

TEST_HARNESS_MAIN
