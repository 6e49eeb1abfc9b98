// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Planes that each have a subnet of their own (section 10.8).
 *
 * A program names one address of each host. On another plane, that host has the same address
 * but for the plane's prefix: with 10.10.0.0/16 and 10.11.0.0/16, the host 10.10.3.2 is also
 * 10.11.3.2. A packet gets its plane's addresses as it leaves, and the named ones again as it
 * arrives. So the rest of the NIC, and the programs, know only those.
 */
#include "subnet.h"

#define MAPPING_BITS 96

/* NULL if the plane has none for that version of IP. */
static const struct mrn_prefix *prefix_of(const struct mrn_subnets *subnets, u8 plane, bool ipv4)
{
	const struct mrn_prefix *prefix = &subnets->of[plane][ipv4];

	/* Pairs with mrn_subnets_add(). */
	return smp_load_acquire(&prefix->len) ? prefix : NULL;
}

static void replace_prefix(struct in6_addr *addr, const struct in6_addr *prefix, u32 len)
{
	u8 mask = 0xff00 >> len % 8;
	u32 whole = len / 8;

	memcpy(addr->s6_addr, prefix->s6_addr, whole);
	addr->s6_addr[whole] = (prefix->s6_addr[whole] & mask) | (addr->s6_addr[whole] & ~mask);
}

/* Is @addr in the subnet of any plane? */
bool mrn_subnets_cover(const struct mrn_subnets *subnets, const struct in6_addr *addr)
{
	u32 i;

	for (i = 0; i < MRT_MAX_PORTS; i++) {
		const struct mrn_prefix *prefix = prefix_of(subnets, i, ipv6_addr_v4mapped(addr));

		if (prefix && ipv6_prefix_equal(&prefix->addr, addr, READ_ONCE(prefix->len)))
			return true;
	}
	return false;
}

/* Returns why a further plane cannot have @prefix, or NULL if it can. */
const char *mrn_subnets_refuse(const struct mrn_subnets *subnets, const struct mrn_prefix *prefix)
{
	bool ipv4 = ipv6_addr_v4mapped(&prefix->addr);
	struct in6_addr bare = {};
	u32 i;

	if (prefix->len <= (ipv4 ? MAPPING_BITS : 0) || prefix->len > MRN_MAX_SUBNET_LEN)
		return "a plane's prefix has 1 to 24 bits in IPv4, and 1 to 120 in IPv6";
	replace_prefix(&bare, &prefix->addr, prefix->len);
	if (!ipv6_addr_equal(&bare, &prefix->addr))
		return "the prefix has bits set beyond its length";
	for (i = 0; i < MRT_MAX_PORTS; i++) {
		const struct mrn_prefix *other = prefix_of(subnets, i, ipv4);

		if (other && other->len != prefix->len)
			return "the prefixes of all planes must have one length";
	}
	return mrn_subnets_cover(subnets, &prefix->addr) ? "another plane has that prefix" : NULL;
}

void mrn_subnets_add(struct mrn_subnets *subnets, u8 plane, const struct mrn_prefix *prefix)
{
	struct mrn_prefix *own = &subnets->of[plane][!!ipv6_addr_v4mapped(&prefix->addr)];

	own->addr = prefix->addr;
	/* Pairs with prefix_of(). */
	smp_store_release(&own->len, prefix->len);
}

void mrn_subnets_clear(struct mrn_subnets *subnets, u8 plane)
{
	WRITE_ONCE(subnets->of[plane][0].len, 0);
	WRITE_ONCE(subnets->of[plane][1].len, 0);
}

/*
 * Gives @route the addresses that its ends have on @plane. False if one of them is outside the
 * planes' subnets. It is then unchanged, and only the host's ordinary routes can carry it.
 */
bool mrn_route_onto_plane(const struct mrn_subnets *subnets, u8 plane, struct mrn_route *route)
{
	bool ipv4 = mrn_route_is_ipv4(route);
	const struct mrn_prefix *prefix = prefix_of(subnets, plane, ipv4);
	u32 len = prefix ? READ_ONCE(prefix->len) : 0;

	if (!len)
		return !prefix_of(subnets, plane, !ipv4);
	if (!ipv6_prefix_equal(&route->src, &route->dst, len) ||
	    !mrn_subnets_cover(subnets, &route->src))
		return false;
	replace_prefix(&route->src, &prefix->addr, len);
	replace_prefix(&route->dst, &prefix->addr, len);
	return true;
}

/*
 * The reverse, for the way @back of a packet that has come by @plane. False unless it was sent
 * to what our address @own is on that plane.
 */
bool mrn_route_from_plane(const struct mrn_subnets *subnets, u8 plane, const struct in6_addr *own,
			  struct mrn_route *back)
{
	const struct mrn_prefix *prefix = prefix_of(subnets, plane, ipv6_addr_v4mapped(own));
	u32 len = prefix ? READ_ONCE(prefix->len) : 0;
	struct in6_addr alias = *own;

	if (!len)
		return false;
	replace_prefix(&alias, &prefix->addr, len);
	if (!ipv6_addr_equal(&alias, &back->src) || !ipv6_prefix_equal(&alias, &back->dst, len) ||
	    !mrn_subnets_cover(subnets, own))
		return false;
	back->src = *own;
	replace_prefix(&back->dst, own, len);
	return true;
}
