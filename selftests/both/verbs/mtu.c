// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A path whose MTU is too small is a failed one, and a route's own MTU still counts. */

#include "lib/harness.h"

FIXTURE_VARIANT(mtu)
{
	bool ipv6;
};

PAIR_FIXTURE(mtu, {
	pair_open(PAIR, (struct config){ .ipv6 = variant->ipv6, .depth = 16 });
	if (getenv("SELFTEST_ONE_HOST"))
		SKIP(return, "no network lies between the ends");
});

FIXTURE_VARIANT_ADD(mtu, ipv4) { false };
FIXTURE_VARIANT_ADD(mtu, ipv6) { true };

static const char *peer_of(const struct pair *pair)
{
	return pair->config.ipv6 ? pair->b.host->ip6 : pair->b.host->ip4;
}

static void connect_and_stream(const struct pair *pair)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_SEND };
	struct pair added;

	pair_add_connection(&added, pair);
	stream(&added, 64, 64 * KIB, opcodes, ARRAY_SIZE(opcodes), ACCESS_ALL);
}

TEST_F(mtu, one_narrow_path_of_four_is_avoided_and_named)
{
	struct patience patience = { .what = "a flow to meet the narrow path" };
	uint64_t changes = host_counter(A->host, "entropy_changes");

	lab_shell("ip -n switch link set h0-p2 mtu 1500");
	do {
		connect_and_stream(PAIR);
		keep_waiting(&patience);
	} while (host_counter(A->host, "entropy_changes") == changes);
	connect_and_stream(PAIR);
	lab_shell("nsenter --net=/run/netns/h0 metaroce doctor %s | grep -q '^problem.*%s'",
		  peer_of(PAIR), "mtu: on plane 0, the path of UDP source port");

	lab_shell("ip -n switch link set h0-p2 mtu 9000");
	connect_and_stream(PAIR);
}

TEST_F(mtu, route_that_is_configured_too_narrow_is_refused)
{
	const char *gateway = variant->ipv6 ? "fd00::1" : "10.0.0.1";

	if (host_is_on_dpdk(A->host))
		SKIP(return, "DPDK does not go by the kernel's routes");
	pair_create_qps(PAIR);
	end_to_init(A);
	lab_shell("ip -n h0 route add %s via %s mtu 1500", peer_of(PAIR), gateway);
	EXPECT_EQ(EINVAL, try_rtr(A));
	lab_shell("ip -n h0 route del %s", peer_of(PAIR));
	EXPECT_EQ(0, try_rtr(A));
}
