// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A connection that is reset and opened again, while packets of its former life still come. */
#include "lib/fixture.h"

#define JUMP		(1U << 31)
#define FAR_MSN		20000
#define LIFETIME	(200 * MS)	/* twice the fixture's rto_max_us */

/* The peer's clock, in the life that it started with. */
static u32 peer_clock(void)
{
	return host.now + 123456789;
}

static void reconnect(u16 msn)
{
	advance(RTT);
	host_destroy();
	peer_reset();
	host_open_at(msn, 0);
	host.writes = 0;
}

static void live_and_reconnect(u16 msn)
{
	host_open();
	peer_write(0, 0, 1, .timestamp = peer_clock());
	reconnect(msn);
}

TEST_F(unit, ack_from_before_a_reset_completes_nothing)
{
	u32 lives, old;

	for (lives = 1; lives <= 2; lives++) {
		start_afresh();
		host_open();
		post_packets(1);
		old = sent(-1)->timestamp;
		reconnect(0);
		if (lives == 2)
			reconnect(0);
		host.requests_done = 0;
		post_packets(1);
		peer_ack(.cum = 0, .cdmsn = 0, .echo = old);
		peer_ack(.cum = 0, .echo = old, .status = MRT_NAK_ACCESS);
		EXPECT_EQ(0, host.requests_done);
		EXPECT_EQ(2, counter(RX_BEFORE_RESET));
		peer_ack(.cum = 0, .cdmsn = 0);
		EXPECT_EQ(MRT_OK, request_done(0)->status);
	}
}

TEST_F(unit, peer_that_is_yet_to_be_reset_completes_nothing)
{
	live_and_reconnect(FAR_MSN);
	post_packets(1);
	peer_ack(.cum = 0, .cdmsn = FAR_MSN - 100);
	EXPECT_EQ(0, host.requests_done);
	peer_ack(.cum = 0, .cdmsn = FAR_MSN);
	EXPECT_EQ(1, host.requests_done);
}

TEST_F(unit, old_data_takes_no_fsn_from_the_new_life)
{
	live_and_reconnect(FAR_MSN);
	peer_write(1, 0, 1, .fsn = 1, .una = 1, .timestamp = peer_clock());
	EXPECT_TRUE(is_hrnr(ack(-1)));
	peer_write(FAR_MSN, 0, 1, .fsn = 0, .timestamp = peer_clock());
	EXPECT_TRUE(holds(host.memory, FAR_MSN, MTU));
	EXPECT_EQ(0, ack(-1)->ack.max_fsn);
}

TEST_F(unit, nor_does_a_peer_that_goes_on_sending_it)
{
	live_and_reconnect(FAR_MSN);
	advance(10 * LIFETIME);
	peer_write(1, 0, 1, .fsn = 1, .una = 1, .timestamp = peer_clock());
	peer_write(FAR_MSN, 0, 1, .fsn = 0, .timestamp = peer_clock());
	EXPECT_TRUE(holds(host.memory, FAR_MSN, MTU));
}

TEST_F(unit, same_psn_is_believed_at_once_if_the_peers_clock_has_jumped)
{
	live_and_reconnect(0);
	peer_write(0, 0, 1, .fsn = 0, .timestamp = peer_clock() - RTT);
	EXPECT_EQ(0, host.writes);
	peer_write(0, 0, 1, .fsn = 0, .timestamp = peer_clock() + JUMP);
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, and_otherwise_once_no_old_packet_can_be_left)
{
	live_and_reconnect(0);
	advance(LIFETIME - 1);
	peer_write(0, 0, 1, .fsn = 0, .timestamp = peer_clock());
	EXPECT_TRUE(is_hrnr(ack(-1)));
	advance(1);
	peer_write(0, 0, 1, .fsn = 0, .timestamp = peer_clock());
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, life_before_the_last_does_not_pass_for_a_jump)
{
	u32 first_life;

	host_open();
	first_life = peer_clock();
	peer_write(0, 0, 1, .timestamp = first_life);
	reconnect(0);
	peer_write(0, 0, 1, .timestamp = peer_clock() + JUMP);
	ASSERT_EQ(1, host.writes);
	reconnect(0);
	peer_write(0, 0, 1, .fsn = 0, .timestamp = first_life);
	EXPECT_EQ(0, host.writes);
	peer_write(0, 0, 1, .fsn = 0, .timestamp = peer_clock());
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, old_response_answers_no_new_read)
{
	host_open();
	post(0, .kind = MRT_READ, .len = 8);
	reconnect(0);
	host.requests_done = 0;
	post(0, .kind = MRT_READ, .len = 8);
	peer_ack(.cum = 0, .cdmsn = 0);
	peer_data(MRT_OP_READ_RESPONSE, .len = 8, .timestamp = peer_clock());
	EXPECT_EQ(0, host.requests_done);
	EXPECT_EQ(1, counter(RX_BEFORE_RESET));
}

TEST_F(unit, another_peer_waits_for_nothing)
{
	mrt_tag_expect(&tags[0], 0, 0);
	ASSERT_EQ(0, mrt_conn_open(&conn, PEER_QPN + 1, MTU, host.now));
	reconnect(0);
	peer_write(0, 0, 1);
	EXPECT_EQ(1, host.writes);
}

TEST_HARNESS_MAIN
