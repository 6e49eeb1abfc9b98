// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Verified data over four routed planes. routed.sh builds each layout for it. */
#include "planes.h"

/* Plane 0 has the address that a program names, where each plane has a subnet. */
#define SPARED (ALL_PLANES & ~1U)

#define ON_BOTH_PORTS(command) "printf '" command "\\n' 0 1 | tc -n switch -batch -"

FIXTURE(routed)
{
	struct pair pairs[2];
};

FIXTURE_SETUP(routed)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++)
		pair_up(&self->pairs[ipv6], (struct config){ .ipv6 = ipv6, .depth = 16 });
}

FIXTURE_TEARDOWN(routed)
{
	pair_close(&self->pairs[0]);
	pair_close(&self->pairs[1]);
}

static void expect_planes(const struct pair pairs[2], unsigned int planes)
{
	await_planes(&pairs[0], planes);
	await_planes(&pairs[1], planes);
}

static void fail_and_recover(const struct pair pairs[2], const char *cause, const char *cure)
{
	expect_planes(pairs, ALL_PLANES);
	under_traffic(&pairs[0], cause);
	expect_planes(pairs, SPARED);
	under_traffic(&pairs[1], cure);
	expect_planes(pairs, ALL_PLANES);
}

TEST_F(routed, silent_plane_is_left_and_used_again)
{
	fail_and_recover(self->pairs, ON_BOTH_PORTS("qdisc add dev h%d root pfifo limit 0"),
			 ON_BOTH_PORTS("qdisc del dev h%d root"));
}

TEST_F(routed, plane_without_a_carrier_is_left_and_used_again)
{
	fail_and_recover(self->pairs, "\"$LAB\" cut h0/plane0", "\"$LAB\" restore h0/plane0");
}

/* Last, because the netdev loses its routes, and its IPv6 addresses, for good. */
TEST_F(routed, connections_outlive_a_netdev_that_is_set_down)
{
	expect_planes(self->pairs, ALL_PLANES);
	under_traffic(&self->pairs[1], "ip -n h1 link set plane0 down");
	expect_planes(self->pairs, SPARED);
}
