// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One unchanged QP uses every plane, leaves one that fails, and returns to it. */

#include "planes.h"

#define SPARED	(ALL_PLANES & ~(1U << 2))
#define PORT	"devlink port function set platform/metaroce-mr0/2 state "

FIXTURE_VARIANT(failure)
{
	const char *cause, *cure;
};

PAIR_FIXTURE(failure, pair_up(PAIR, (struct config){ .depth = 16 }));

FIXTURE_VARIANT_ADD(failure, our_link_down) {
	"ip -n h0 link set plane2 down", "ip -n h0 link set plane2 up",
};

FIXTURE_VARIANT_ADD(failure, peers_link_down) {
	"ip -n h1 link set plane2 down", "ip -n h1 link set plane2 up",
};

FIXTURE_VARIANT_ADD(failure, data_vanishes) {
	"tc -n switch2 qdisc add dev h1 root netem loss 100", "tc -n switch2 qdisc del dev h1 root",
};

FIXTURE_VARIANT_ADD(failure, acks_vanish) {
	"tc -n switch2 qdisc add dev h0 root netem loss 100", "tc -n switch2 qdisc del dev h0 root",
};

FIXTURE_VARIANT_ADD(failure, drained) {
	IN_H0 PORT "inactive", IN_H0 PORT "active",
};

FIXTURE_VARIANT_ADD(failure, member_removed) {
	"ip -n h0 link set plane2 nomaster", "ip -n h0 link set plane2 master eth0",
};

TEST_F(failure, is_routed_around_and_the_plane_is_used_again)
{
	await_planes(PAIR, ALL_PLANES);
	under_traffic(PAIR, variant->cause);
	await_planes(PAIR, SPARED);
	under_traffic(PAIR, variant->cure);
	await_planes(PAIR, ALL_PLANES);
}

PAIR_FIXTURE(planes, {});

TEST_F(planes, ipv6_uses_them_all)
{
	pair_up(PAIR, (struct config){ .ipv6 = true, .depth = 16 });
	await_planes(PAIR, ALL_PLANES);
}

TEST_F(planes, host_can_talk_to_itself)
{
	pair_up(PAIR, (struct config){ .same_host = true, .depth = 16 });
	EXPECT_EQ(0, round_of_traffic(PAIR));
}

/* A stalled host can move the flow to another plane, and then both use both. */
TEST_F(planes, acks_take_the_plane_of_their_data)
{
	static const enum ibv_wr_opcode write = IBV_WR_RDMA_WRITE;
	struct meter data, acks;
	unsigned int used;

	pair_up(PAIR, (struct config){ .depth = 1, .setting = { "tx_flows", 1 } });
	data = meter_start(A->host);
	acks = meter_start(B->host);
	stream(PAIR, 200, 4 * KIB, &write, 1, ACCESS_ALL);
	used = meter_read(&acks, IDLE_BYTES);
	EXPECT_NE(0, used);
	EXPECT_EQ(0, used & ~meter_read(&data, IDLE_BYTES));
}
