// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The messages of ARP (RFC 826), and of IPv6's neighbour discovery (RFC 4861). */
#include <netinet/icmp6.h>
#include <netinet/if_ether.h>
#include <netinet/ip6.h>

#include "ether.h"

/* A message that still has this hop limit cannot have come through a router. */
#define ND_HOP_LIMIT	255
#define ND_OPTION_UNIT	8

/* A solicitation or an advertisement, with the one option that we send. */
struct nd_packet {
	struct ip6_hdr ip;
	struct nd_neighbor_advert nd;
	struct nd_opt_hdr option;
	u8 mac[ETH_ALEN];
};

static const u8 broadcast[ETH_ALEN] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff };
static const struct in6_addr all_nodes = { .s6_addr = { 0xff, 0x02, [15] = 1 } };

static void send_message(struct ether_plane *plane, const u8 *to, u16 type, const void *message,
			 u32 len)
{
	struct ether_header ethernet = { .ether_type = htons(type) };
	struct mru_buffer buffer;

	if (!plane->ether->driver.allocate(&buffer))
		return;
	memcpy(ethernet.ether_dhost, to, ETH_ALEN);
	memcpy(ethernet.ether_shost, plane->mac, ETH_ALEN);
	memset(buffer.data, 0, ETH_ZLEN);
	memcpy(mempcpy(buffer.data, &ethernet, ETH_HLEN), message, len);
	buffer.len = max_t(u32, ETH_HLEN + len, ETH_ZLEN);
	ether_put_out(plane, &buffer, 1);
}

/* Sends a reply to @mac, or without one broadcasts a request. */
static void send_arp(struct ether_plane *plane, const struct in6_addr *own,
		     const struct in6_addr *other, const u8 *mac)
{
	struct ether_arp arp = { {
		htons(ARPHRD_ETHER), htons(ETH_P_IP), ETH_ALEN, sizeof(arp.arp_spa),
		htons(mac ? ARPOP_REPLY : ARPOP_REQUEST),
	} };

	memcpy(arp.arp_sha, plane->mac, ETH_ALEN);
	memcpy(arp.arp_spa, &own->s6_addr32[3], sizeof(arp.arp_spa));
	memcpy(arp.arp_tpa, &other->s6_addr32[3], sizeof(arp.arp_tpa));
	if (mac)
		memcpy(arp.arp_tha, mac, ETH_ALEN);
	send_message(plane, mac ?: broadcast, ETH_P_ARP, &arp, sizeof(arp));
}

void ether_take_arp(struct ether_plane *plane, const u8 *message, u32 len)
{
	struct in6_addr sender = mru_map_ipv4((struct in_addr){}), target = sender;
	struct ether_arp arp;
	bool asks_for_us;

	if (len < sizeof(arp))
		return;
	memcpy(&arp, message, sizeof(arp));
	if (arp.arp_hrd != htons(ARPHRD_ETHER) || arp.arp_pro != htons(ETH_P_IP) ||
	    arp.arp_hln != ETH_ALEN || arp.arp_pln != sizeof(arp.arp_spa) || arp.arp_sha[0] & 1)
		return;
	memcpy(&sender.s6_addr32[3], arp.arp_spa, sizeof(arp.arp_spa));
	memcpy(&target.s6_addr32[3], arp.arp_tpa, sizeof(arp.arp_tpa));
	/* Another of our planes may be on the same switch. */
	if (ether_plane_owns(plane, &sender))
		return;
	asks_for_us = arp.arp_op == htons(ARPOP_REQUEST) && ether_plane_owns(plane, &target);
	if (asks_for_us)
		send_arp(plane, &target, &sender, arp.arp_sha);
	if (sender.s6_addr32[3])
		ether_learn(plane, &sender, arp.arp_sha, asks_for_us);
}

/* Returns 0 for a @message whose checksum is right. */
static u16 icmpv6_checksum(const struct ip6_hdr *ip, const void *message)
{
	u16 sum = mru_checksum(ip->ip6_plen + htons(IPPROTO_ICMPV6), &ip->ip6_src,
			       sizeof(ip->ip6_src));

	sum = mru_checksum((u16)~sum, &ip->ip6_dst, sizeof(ip->ip6_dst));
	return mru_checksum((u16)~sum, message, ntohs(ip->ip6_plen));
}

/* @mac is that of @dst, unless this is a group. */
static void send_nd(struct ether_plane *plane, const struct in6_addr *src,
		    const struct in6_addr *dst, const u8 *mac, struct nd_neighbor_advert nd)
{
	bool solicits = nd.nd_na_type == ND_NEIGHBOR_SOLICIT;
	struct nd_packet packet = {
		.ip = {
			.ip6_flow = htonl(6 << 28),
			.ip6_plen = htons(sizeof(packet) - sizeof(packet.ip)),
			.ip6_nxt = IPPROTO_ICMPV6,
			.ip6_hlim = ND_HOP_LIMIT,
			.ip6_src = *src,
			.ip6_dst = *dst,
		},
		nd, { solicits ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR, 1 },
	};
	u8 group_mac[ETH_ALEN];

	memcpy(packet.mac, plane->mac, ETH_ALEN);
	packet.nd.nd_na_cksum = icmpv6_checksum(&packet.ip, (u8 *)&packet + sizeof(packet.ip));
	ether_multicast_mac(dst, group_mac);
	send_message(plane, mac ?: group_mac, ETH_P_IPV6, &packet, sizeof(packet));
}

/* Advertises @own to @asker, or without a @mac to all nodes. */
static void advertise(struct ether_plane *plane, const struct in6_addr *own,
		      const struct in6_addr *asker, const u8 *mac)
{
	struct nd_neighbor_advert nd = { { ND_NEIGHBOR_ADVERT }, *own };

	nd.nd_na_flags_reserved = ND_NA_FLAG_OVERRIDE | (mac ? ND_NA_FLAG_SOLICITED : 0);
	send_nd(plane, own, mac ? asker : &all_nodes, mac, nd);
}

void ether_solicit(struct ether_plane *plane, const struct in6_addr *own,
		   const struct in6_addr *wanted)
{
	const struct in6_addr solicited_node = { .s6_addr = {
		0xff, 0x02, [11] = 1, 0xff, wanted->s6_addr[13], wanted->s6_addr[14],
		wanted->s6_addr[15],
	} };

	if (ipv6_addr_v4mapped(wanted))
		send_arp(plane, own, wanted, NULL);
	else
		send_nd(plane, own, &solicited_node, NULL,
			(struct nd_neighbor_advert){ { ND_NEIGHBOR_SOLICIT }, *wanted });
}

void ether_announce(struct ether_plane *plane, const struct in6_addr *own)
{
	if (ipv6_addr_v4mapped(own))
		send_arp(plane, own, own, NULL);
	else
		advertise(plane, own, NULL, NULL);
}

/* False if the options are malformed. *@mac stays as it is, unless one has that @type. */
static bool find_mac_option(const u8 *at, const u8 *end, u8 type, const u8 **mac)
{
	for (; at < end; at += at[1] * ND_OPTION_UNIT) {
		if (!at[1] || at[1] * ND_OPTION_UNIT > end - at)
			return false;
		if (at[0] == type)
			*mac = at + sizeof(struct nd_opt_hdr);
	}
	return true;
}

/* @frame has an IPv6 header, and ends where that says. */
void ether_take_icmpv6(struct ether_plane *plane, const u8 *frame, u32 len)
{
	const u8 *message = frame + ETH_HLEN + MRN_IPV6_LEN, *end = frame + len, *mac = NULL;
	struct nd_neighbor_advert nd;
	struct ip6_hdr ip;
	bool solicits;

	if (end - message < sizeof(nd) || (end - message) % ND_OPTION_UNIT)
		return;
	memcpy(&ip, frame + ETH_HLEN, sizeof(ip));
	memcpy(&nd, message, sizeof(nd));
	solicits = nd.nd_na_type == ND_NEIGHBOR_SOLICIT;
	if ((!solicits && nd.nd_na_type != ND_NEIGHBOR_ADVERT) || nd.nd_na_code ||
	    ip.ip6_hlim != ND_HOP_LIMIT || icmpv6_checksum(&ip, message) ||
	    ipv6_addr_v4mapped(&nd.nd_na_target) || IN6_IS_ADDR_MULTICAST(&ip.ip6_src) ||
	    !find_mac_option(message + sizeof(nd), end,
			     solicits ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR, &mac))
		return;

	if (!solicits && mac) {
		ether_learn(plane, &nd.nd_na_target, mac, false);
	} else if (solicits && ether_plane_owns(plane, &nd.nd_na_target)) {
		/* A host that checks whether the address is free has none of its own yet. */
		if (IN6_IS_ADDR_UNSPECIFIED(&ip.ip6_src)) {
			advertise(plane, &nd.nd_na_target, NULL, NULL);
			return;
		}
		advertise(plane, &nd.nd_na_target, &ip.ip6_src, mac ?: frame + ETH_ALEN);
		if (mac)
			ether_learn(plane, &ip.ip6_src, mac, true);
	}
}
