// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Failed allocations, and the memory that an idle connection holds. */
#include "lib/fixture.h"

#define PEER_PACKETS 4

static struct {
	u16 fsn;
	bool acked;
} offers[PEER_PACKETS];

/* A Send, an ordered Write and a Read, last packet first and each on a flow of its own. */
static void offer(u32 n)
{
	u16 flow = 10 * n, fsn = offers[n].fsn;
	u32 acks = host.acks;

	if (n == 0)
		peer_data(MRT_OP_READ, .msn = 2, .total = 2 * MTU, .flow = flow, .fsn = fsn);
	else if (n < 3)
		peer_write(1, 2 - n, 2, .flow = flow, .fsn = fsn);
	else
		peer_send(0, .flow = flow, .fsn = fsn);
	if (host.acks == acks)
		return;
	offers[n].acked = is_acked(fsn);
	offers[n].fsn += is_refused(fsn);
}

static void exchange(void)
{
	u32 round, n;

	memset(offers, 0, sizeof(offers));
	post_recvs(0, 1);
	post_packets(3);
	for (round = 0; round < 4; round++) {
		for (n = 0; n < PEER_PACKETS; n++)
			if (!offers[n].acked)
				offer(n);
		peer_ack_all();
		advance(2 * MS);
	}
}

static bool all_arrived(void)
{
	return host.requests_done == 1 && host.recvs_done == 1 && !failed_tags() &&
	       holds(recv_done(0)->buffer, 0, 8) && holds(host.memory, 1, 2 * MTU) &&
	       host.writes == 2 && next_fsn(0) == 3 + 2;
}

TEST_F(unit, any_one_allocation_can_fail)
{
	u32 n, total;

	host_open();
	exchange();
	ASSERT_TRUE(all_arrived());
	total = host.allocs;
	ASSERT_LT(10, total);

	/* The first is that of mrt_conn_open(). */
	for (n = 2; n <= total; n++) {
		start_afresh();
		host.failing_alloc = n;
		host_open();
		exchange();
		EXPECT_TRUE(all_arrived())
			TH_LOG("allocation %u of %u", n, total);
		EXPECT_EQ(1, counter(NO_MEMORY));
	}
}

TEST_F(unit, open_reports_no_memory_and_can_be_repeated)
{
	host.no_memory = true;
	EXPECT_EQ(-ENOMEM, mrt_conn_open(&conn, PEER_QPN, MTU, host.now));
	host.no_memory = false;
	host_open();
	exchange();
	EXPECT_TRUE(all_arrived());
}

/* Section 4.4.1 */
TEST_F(unit, nothing_is_sent_that_could_not_be_resent)
{
	host_open();
	host.no_memory = true;
	post_packets(2);
	advance(50 * MS);
	EXPECT_EQ(0, host.sent);
	host.no_memory = false;
	advance(1 * MS);
	EXPECT_EQ(2, next_fsn(0));
}

TEST_F(unit, nothing_is_acked_that_could_not_be_tracked)
{
	host_open();
	peer_write(0, 0, 2);
	host.no_memory = true;
	peer_write(1, 0, 1, .key = KEY_RELAXED);
	EXPECT_FALSE(is_acked(1));
	EXPECT_EQ(1, host.writes);
}

TEST_F(unit, idle_connection_returns_what_a_burst_took)
{
	size_t resting;
	u32 msn;

	host_open();
	peer_write(0, 0, 1);
	advance(1000 * MS);
	resting = host.bytes_held;
	post_packets(64);
	peer_ack_all();
	for (msn = 200; msn; msn--)
		peer_write(msn, 0, 1);
	EXPECT_EQ(200, ack(-1)->ack.cdmsn);
	advance(1000 * MS);
	EXPECT_EQ(resting, host.bytes_held);
}

TEST_HARNESS_MAIN
