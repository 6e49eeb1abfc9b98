// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The UDP, IP and Ethernet headers in front of a frame. The IP stack's path (transmit.c) and a
 * driver that has claimed a plane both get them from here.
 */
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/neighbour.h>
#include <net/route.h>
#include <net/udp.h>

#include "soft.h"

/* Writes the IP header of a batch that starts with @first, without a checksum, and then @udp. */
void mrs_write_headers(const struct mrn_frame *first, const struct mrs_way *way, void *to,
		       const struct udphdr *udp)
{
	const struct mrn_route *route = &way->route;
	u8 hop_limit = first->route.hop_limit;
	struct ipv6hdr *ip6 = to;
	struct iphdr *ip = to;

	memcpy(to + mrn_route_overhead(route) - sizeof(*udp), udp, sizeof(*udp));
	if (mrn_route_is_ipv4(route)) {
		/* GSO counts the id up, and the peer's GRO ends a batch where it jumps. */
		*ip = (struct iphdr){
			.version = IPVERSION,
			.ihl = sizeof(*ip) / 4,
			.tos = first->tos,
			.tot_len = htons(sizeof(*ip) + ntohs(udp->len)),
			.id = htons(first->sequence),
			.frag_off = htons(IP_DF),
			.ttl = hop_limit ?: ip4_dst_hoplimit(way->dst),
			.protocol = IPPROTO_UDP,
			.saddr = route->src.s6_addr32[3],
			.daddr = route->dst.s6_addr32[3],
		};
		return;
	}
	/* The flow label repeats the source port, because some switches hash only the label. */
	ip6_flow_hdr(ip6, first->tos, htonl(ntohs(udp->source)));
	ip6->payload_len = udp->len;
	ip6->nexthdr = IPPROTO_UDP;
	ip6->hop_limit = hop_limit ?: ip6_dst_hoplimit(way->dst);
	if (udp->dest != htons(ROCE_V2_UDP_DPORT))
		ip6->hop_limit = min_t(u8, ip6->hop_limit, MRN_MAX_HOPS);
	ip6->saddr = route->src;
	ip6->daddr = route->dst;
}

/*
 * Puts the pseudo-header's sum into @udp, for offload to complete. Meta-RoCE has a CRC of its
 * own, but without a UDP checksum neither GSO nor the peer's GRO makes a batch.
 */
void mrs_seed_checksum(const struct mrn_route *route, struct udphdr *udp)
{
	if (mrn_route_is_ipv4(route))
		udp->check = ~udp_v4_check(ntohs(udp->len), route->src.s6_addr32[3],
					   route->dst.s6_addr32[3], 0);
	else
		udp->check = ~udp_v6_check(ntohs(udp->len), &route->src, &route->dst, 0);
}

/*
 * Gets the MAC address of the next hop. False if it is not known yet, or if a bond's router is
 * due to be asked for again, which only a packet through the IP stack brings about.
 */
bool mrs_find_next_hop(struct mrv_plane *plane, bool confirmed, const struct mrs_way *way, u8 *mac)
{
	struct neighbour *neighbour = mrs_way_neighbour(way);
	struct mrs_router router;
	bool known;

	if (!neighbour)
		return false;
	if (confirmed)
		neigh_confirm(neighbour);
	neigh_event_send(neighbour, NULL);
	known = READ_ONCE(neighbour->nud_state) & NUD_VALID;
	if (known)
		neigh_ha_snapshot(mac, neighbour, neighbour->dev);
	neigh_release(neighbour);

	mrs_router_find(plane, way, confirmed, &router);
	if (router.known)
		memcpy(mac, router.mac, ETH_ALEN);
	return known && !router.must_ask;
}

/* Returns the length of the Ethernet header, or 0 if @netdev is not the plane's or its VLAN. */
static u32 write_link_header(struct mrv_plane *plane, struct net_device *netdev, u16 type, u8 *to)
{
	struct vlan_ethhdr *eth = (void *)to;
	struct mrv_device *dev = plane->dev;
	struct net_device *base;
	u32 len = ETH_HLEN;

	base = READ_ONCE(dev->routed) ? rcu_dereference(plane->netdev) : dev->netdev;
	if (!base || netdev->addr_len != ETH_ALEN)
		return 0;
	if (netdev != base) {
		if (!is_vlan_dev(netdev) || vlan_dev_real_dev(netdev) != base ||
		    netdev->lower_level != base->lower_level + 1)
			return 0;
		eth->h_vlan_proto = vlan_dev_vlan_proto(netdev);
		eth->h_vlan_TCI = htons(vlan_dev_vlan_id(netdev));
		len = VLAN_ETH_HLEN;
	}
	memcpy(eth->h_source, netdev->dev_addr, ETH_ALEN);
	put_unaligned_be16(type, to + len - ETH_TLEN);
	return len;
}

static u32 encapsulate_without_ip(struct mrv_plane *plane, const struct mrn_frame *frame, u8 *to)
{
	struct mrs_hop hop;

	if (mrs_hop_find(plane, frame, &hop) || hop.local)
		return 0;
	memcpy(to, hop.mac, ETH_ALEN);
	return write_link_header(plane, hop.netdev, frame->framing->ethertype, to);
}

/**
 * mrs_encapsulate() - Write all the headers that a frame needs on Ethernet
 * @plane: by which it leaves
 * @frame: the frame
 * @to: MRS_MAX_ENCAPSULATION bytes, at an address of the form 4n + 2
 *
 * A UDP checksum is left for the card to complete.
 *
 * Return: their length, or 0 if only the IP stack can send it: to this host,
 * through IPsec, a tunnel or a stacked netdev, or to a neighbour not yet known.
 */
u32 mrs_encapsulate(struct mrv_plane *plane, const struct mrn_frame *frame, u8 *to)
{
	const struct mrn_route *route = &frame->route;
	const struct udphdr udp = {
		.source = htons(frame->entropy),
		.dest = htons(mrv_wire_port(plane->dev)),
		.len = htons(sizeof(udp) + frame->len),
	};
	const struct mrs_way *way;
	u32 len;

	if (frame->framing->ethertype)
		return encapsulate_without_ip(plane, frame, to);
	way = mrs_way_get(plane, frame, ntohs(udp.dest));
	if (!way || dst_xfrm(way->dst) || way->dst->lwtstate)
		return 0;
	len = write_link_header(plane, READ_ONCE(way->dst->dev),
				mrn_route_is_ipv4(route) ? ETH_P_IP : ETH_P_IPV6, to);
	if (!len || !mrs_find_next_hop(plane, frame->confirmed, way, to))
		return 0;

	mrs_write_headers(frame, way, to + len, &udp);
	if (mrn_route_is_ipv4(route))
		ip_send_check((struct iphdr *)(to + len));
	len += mrn_route_overhead(route);
	mrs_seed_checksum(&way->route, (struct udphdr *)(to + len) - 1);
	return len;
}
EXPORT_SYMBOL_GPL(mrs_encapsulate);
