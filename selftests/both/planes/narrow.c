// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A plane whose MTU is too small is a failed one, until it is repaired. */

#include <netinet/in.h>

#include "planes.h"

#define SPARED		(ALL_PLANES & ~(1U << 2))
#define SWITCH_PORT	"ip -n switch2 link set h1 mtu "
#define OWN_NETDEV	"ip -n h0 link set plane2 mtu "

FIXTURE_VARIANT(narrow)
{
	const char *set_mtu;
	bool ipv6, without_icmp;
};

PAIR_FIXTURE(narrow, pair_up(PAIR, (struct config){ .ipv6 = variant->ipv6, .depth = 16 }));

FIXTURE_VARIANT_ADD(narrow, ipv4) { SWITCH_PORT };
FIXTURE_VARIANT_ADD(narrow, ipv6) { SWITCH_PORT, .ipv6 = true };
FIXTURE_VARIANT_ADD(narrow, ipv4_without_icmp) { SWITCH_PORT, .without_icmp = true };
FIXTURE_VARIANT_ADD(narrow, ipv6_without_icmp) { SWITCH_PORT, .ipv6 = true, .without_icmp = true };
FIXTURE_VARIANT_ADD(narrow, own_netdev) { OWN_NETDEV };

/* @verb is "add" or "del". */
static void icmp_filter(const char *verb, bool ipv6)
{
	lab_shell("ip -n switch2 -%d rule %s pref 1 iif lo ipproto %d blackhole", ipv6 ? 6 : 4, verb,
		  ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
}

/* A host that stalls gives every plane another chance, so one clean stretch is enough. */
static void await_probes_in_vain(const struct pair *pair)
{
	struct patience patience = { .what = "probes to leave the plane unused", .rounds = 50 };
	uint64_t since = host_counter(pair->a.host, "tx_port_probes");
	uint64_t probes = since;

	while (probes < since + 3) {
		unsigned int used = round_of_traffic(pair);

		probes = host_counter(pair->a.host, "tx_port_probes");
		if (used & ~SPARED)
			since = probes;
		keep_waiting(&patience);
	}
}

TEST_F(narrow, plane_is_left_until_it_is_repaired)
{
	struct pair during, after;

	await_planes(PAIR, ALL_PLANES);
	if (variant->without_icmp)
		icmp_filter("add", variant->ipv6);
	lab_shell("%s 1500", variant->set_mtu);
	await_planes(PAIR, SPARED);
	await_probes_in_vain(PAIR);
	pair_add_connection(&during, PAIR);
	await_planes(&during, SPARED);

	lab_shell("%s 4200", variant->set_mtu);
	if (variant->without_icmp)
		icmp_filter("del", variant->ipv6);
	await_planes(PAIR, ALL_PLANES);
	pair_add_connection(&after, PAIR);
	await_planes(&after, ALL_PLANES);
}
