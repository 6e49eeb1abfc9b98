// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The MAC address of the router behind each member of a bond.
 *
 * The planes' routers may share an IP address, and yet each have a MAC address of its own. The
 * stack has one neighbour entry for the bond, so all but one router would ignore our packets. We
 * therefore send an ARP request or a neighbour solicitation by each member, and watch that
 * member's ingress for the answer. It is kept as a neighbour of the member, where "ip neighbour"
 * shows it and can pin it. The stack itself never uses those entries.
 *
 * If the bond had a valid entry when we asked, the answer is consumed here. Otherwise the bond's
 * entry would keep changing from one router to another.
 */
#include <linux/if_arp.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/ndisc.h>

#include "soft.h"

#define ASK_INTERVAL	(HZ / 10)
#define TRUST		(5 * HZ)	/* ask again after so long without an ack by the plane */

struct arp_answer {
	struct arphdr header;
	u8 mac[ETH_ALEN];
	__be32 address;
} __packed;

struct advertisement {
	struct ipv6hdr ip;
	struct icmp6hdr icmp;
	struct in6_addr target;
};

struct address_option {
	struct nd_opt_hdr header;
	u8 mac[ETH_ALEN];
};

/*
 * Returns the bond's neighbour entry for the gateway, which the caller must release. NULL if the
 * peer is on the link: a host has the same MAC address on all members.
 */
static struct neighbour *gateway_of(const struct mrs_way *way)
{
	struct neighbour *neighbour = mrs_way_neighbour(way);
	const struct in6_addr *peer = &way->route.dst;
	u32 len;

	if (!neighbour)
		return NULL;
	len = neighbour->tbl->key_len;
	if (!(neighbour->dev->flags & (IFF_NOARP | IFF_LOOPBACK)) &&
	    neighbour->dev->addr_len == ETH_ALEN &&
	    memcmp(neighbour->primary_key, peer->s6_addr + sizeof(*peer) - len, len))
		return neighbour;
	neigh_release(neighbour);
	return NULL;
}

static void read_router_entry(struct mrv_plane *plane, struct neighbour *own, bool confirmed,
			      struct mrs_router *router)
{
	u8 state = READ_ONCE(own->nud_state);
	bool doubted;

	router->known = state & NUD_VALID;
	if (router->known)
		neigh_ha_snapshot(router->mac, own, own->dev);
	/* The stack would collect an entry that seems unused. */
	if (time_after(jiffies, READ_ONCE(own->used)))
		WRITE_ONCE(own->used, jiffies);
	if (confirmed)
		neigh_confirm(own);
	doubted = !(state & NUD_PERMANENT) &&
		  time_after(jiffies, READ_ONCE(own->confirmed) + TRUST);
	if (!router->known || doubted)
		router->must_ask = time_after(jiffies,
					      READ_ONCE(mrs_plane(plane)->asked_at) + ASK_INTERVAL);
}

/* @confirmed: the peer has lately shown that this plane works. */
void mrs_router_find(struct mrv_plane *plane, const struct mrs_way *way, bool confirmed,
		     struct mrs_router *router)
{
	struct net_device *member = rcu_dereference(plane->netdev);
	struct neighbour *gateway, *own;

	router->known = false;
	router->must_ask = false;
	if (!netif_is_lag_master(plane->dev->netdev) || !member || member->addr_len != ETH_ALEN)
		return;
	gateway = gateway_of(way);
	if (!gateway)
		return;
	own = __neigh_lookup(gateway->tbl, gateway->primary_key, member, true);
	neigh_release(gateway);
	if (!own)
		return;
	read_router_entry(plane, own, confirmed, router);
	neigh_release(own);
}

/* The caller is sending on @plane, so divert_to_member() sends the request by its member. */
void mrs_router_ask(struct mrv_plane *plane, const struct mrs_way *way)
{
	struct neighbour *gateway = gateway_of(way);
	struct mrs_plane *soft = mrs_plane(plane);
	const struct in6_addr *target;
	struct in6_addr group;
	struct sk_buff *skb;

	WRITE_ONCE(soft->asked_at, jiffies);
	if (!gateway)
		return;
	assign_bit(0, &soft->answer_is_ours, READ_ONCE(gateway->nud_state) & NUD_VALID);
	target = (const void *)gateway->primary_key;
	if (gateway->tbl->family == AF_INET) {
		arp_send(ARPOP_REQUEST, ETH_P_ARP, *(const __be32 *)gateway->primary_key,
			 gateway->dev, way->route.src.s6_addr32[3], NULL, NULL, NULL);
	} else {
		/* An IPv4 route can have an IPv6 gateway. */
		struct in6_addr source = way->route.src;

		if (mrn_route_is_ipv4(&way->route) &&
		    ipv6_dev_get_saddr(way->net, gateway->dev, target, 0, &source))
			goto out;
		addrconf_addr_solict_mult(target, &group);
		skb = ndisc_ns_create(gateway->dev, target, &source, 0);
		if (skb)
			ndisc_send_skb(skb, &group, &source);
	}
out:
	neigh_release(gateway);
}

/*
 * Updates the entry of @member for @address, if mrs_router_find() has made one. True if the
 * answer is to our own request, and the bond has no need of it.
 */
static bool learn_router(struct mrv_plane *plane, struct neigh_table *table, const void *address,
			 struct net_device *member, const u8 *mac)
{
	struct neighbour *own = neigh_lookup(table, address, member);
	struct mrs_plane *soft = mrs_plane(plane);

	if (!own)
		return false;
	if (is_valid_ether_addr(mac) &&
	    !neigh_update(own, mac, NUD_STALE, NEIGH_UPDATE_F_OVERRIDE, 0))
		neigh_confirm(own);
	neigh_release(own);
	return test_and_clear_bit(0, &soft->answer_is_ours) &&
	       time_before(jiffies, READ_ONCE(soft->asked_at) + HZ);
}

static bool overhear_arp(struct mrv_plane *plane, const struct sk_buff *skb)
{
	struct arp_answer answer __aligned(2);
	__be32 address;

	if (skb_copy_bits(skb, 0, &answer, sizeof(answer)) ||
	    answer.header.ar_op != htons(ARPOP_REPLY) || answer.header.ar_pro != htons(ETH_P_IP) ||
	    answer.header.ar_hln != ETH_ALEN || answer.header.ar_pln != sizeof(address))
		return false;
	address = answer.address;
	return learn_router(plane, &arp_tbl, &address, skb->dev, answer.mac);
}

static bool overhear_advertisement(struct mrv_plane *plane, const struct sk_buff *skb)
{
	const struct advertisement *packet;
	struct address_option option;
	struct advertisement copy;

	packet = skb_header_pointer(skb, 0, sizeof(copy), &copy);
	if (likely(!packet || packet->ip.nexthdr != IPPROTO_ICMPV6) ||
	    packet->icmp.icmp6_type != NDISC_NEIGHBOUR_ADVERTISEMENT ||
	    packet->ip.hop_limit != U8_MAX || !ipv6_mod_enabled() ||
	    skb_copy_bits(skb, sizeof(copy), &option, sizeof(option)) ||
	    option.header.nd_opt_type != ND_OPT_TARGET_LL_ADDR)
		return false;
	return learn_router(plane, &nd_tbl, &packet->target, skb->dev, option.mac);
}

/* Sees each packet that comes by a member. True if it is an answer that only we wanted. */
bool mrs_router_overhear(struct mrv_plane *plane, const struct sk_buff *skb)
{
	if (skb->protocol == htons(ETH_P_ARP))
		return overhear_arp(plane, skb);
	return skb->protocol == htons(ETH_P_IPV6) && overhear_advertisement(plane, skb);
}
