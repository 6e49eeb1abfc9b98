// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Routes, and the headers that they give. Packets leave by the netdev that has their source. */
#include <net/addrconf.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ip6_fib.h>
#include <net/lwtunnel.h>
#include <net/neighbour.h>
#include <net/route.h>
#include <net/udp.h>

#include "device.h"

static struct dst_entry *look_up4(struct net *net, const struct mrv_route *route,
				  const struct mrv_selector *selector)
{
	struct flowi4 flow = {
		.flowi4_oif = route->ifindex,
		COMPAT_FLOWI4_TOS(selector->tos),
		.flowi4_proto = IPPROTO_UDP,
		.saddr = route->src.s6_addr32[3],
		.daddr = route->dst.s6_addr32[3],
		.fl4_sport = htons(selector->sport),
		.fl4_dport = htons(selector->dport),
	};
	struct rtable *rt = ip_route_output_key(net, &flow);

	return IS_ERR(rt) ? ERR_CAST(rt) : &rt->dst;
}

static struct dst_entry *look_up6(struct net *net, const struct mrv_route *route,
				  const struct mrv_selector *selector)
{
	struct flowi6 flow = {
		.flowi6_oif = route->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.flowlabel = ip6_make_flowinfo(selector->tos, htonl(selector->sport)),
		.saddr = route->src,
		.daddr = route->dst,
		.fl6_sport = htons(selector->sport),
		.fl6_dport = htons(selector->dport),
	};

	return compat_ip6_dst_lookup_flow(net, NULL, &flow, NULL);
}

static struct dst_entry *look_up(struct net *net, const struct mrv_route *route,
				 const struct mrv_selector *selector)
{
	return mrv_route_is_ipv4(route) ? look_up4(net, route, selector) :
					  look_up6(net, route, selector);
}

static bool has_policies(struct net *net, const struct mrv_route *route)
{
#ifdef CONFIG_XFRM
	if (READ_ONCE(net->xfrm.policy_count[XFRM_POLICY_OUT]))
		return true;
#endif
	return mrv_route_is_ipv4(route) ? fib4_has_custom_rules(net) : fib6_has_custom_rules(net);
}

/* Without routing rules or IPsec policies, one lookup serves all flows and their acks. */
static bool cache_applies(struct net *net, const struct mrv_route *route,
			  const struct mrv_selector *selector)
{
	const struct mrv_selector *cached = &route->selector;

	return !has_policies(net, route) ||
	       (cached->sport == selector->sport && cached->dport == selector->dport &&
		cached->tos == selector->tos);
}

/* The way for @frame to UDP port @dport, or NULL. The reference stays with @route. */
struct dst_entry *mrv_route_get(struct mrv_device *dev, struct mrv_route *route,
				const struct mrv_frame *frame, u16 dport)
{
	const struct mrv_selector selector = { frame->entropy, dport, frame->tos };
	struct dst_entry *dst = route->cache;

	if (likely(dst && cache_applies(dev->net, route, &selector) &&
		   dst_check(dst, route->cookie)))
		return dst;
	mrv_route_forget(route);
	dst = look_up(dev->net, route, &selector);
	if (IS_ERR(dst))
		return NULL;
	route->cache = dst;
	route->selector = selector;
	route->cookie = mrv_route_is_ipv4(route) ? 0 :
			rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	return dst;
}

void mrv_route_forget(struct mrv_route *route)
{
	if (route->cache)
		dst_release(route->cache);
	route->cache = NULL;
}

/* A port has a link-local GID even if its netdev lacks the address, and so any answer. */
static bool has_source(struct net *net, const struct mrv_route *route)
{
	struct net_device *netdev;
	bool found;

	if (mrv_route_is_ipv4(route))
		return true;
	rcu_read_lock();
	netdev = dev_get_by_index_rcu(net, route->ifindex);
	found = netdev && ipv6_chk_addr_and_flags(net, &route->src, netdev, false, 1, 0);
	rcu_read_unlock();
	return found;
}

/* The MTU that the route was configured with, or 0. */
static u32 own_mtu(const struct mrv_route *route, struct dst_entry *dst)
{
	const struct fib6_info *from;

	if (mrv_route_is_ipv4(route))
		return dst_metric_raw(dst, RTAX_MTU);
	from = rcu_dereference(container_of(dst, struct rt6_info, dst)->from);
	return from ? from->fib6_pmtu : 0;
}

/*
 * The MTU of @dst, without what ICMP has taught the stack. The stack keeps one path
 * MTU for a destination, so a single narrow path or plane would close all others,
 * and for minutes after its repair. Only IPsec gives us no way round it.
 */
u32 mrv_route_mtu(const struct mrv_route *route, struct dst_entry *dst)
{
	u32 mtu;

	if (dst_xfrm(dst))
		return dst_mtu(dst);
	rcu_read_lock();
	mtu = min_not_zero(own_mtu(route, dst), READ_ONCE(READ_ONCE(dst->dev)->mtu));
	rcu_read_unlock();
	mtu = min(mtu, IP_MAX_MTU);
	return mtu - lwtunnel_headroom(dst->lwtstate, mtu);
}

/* Returns the longest Meta-RoCE packet that can leave by @route, or why none can. */
int mrv_route_room(struct mrv_device *dev, const struct mrv_route *route, u8 tos)
{
	const struct mrv_selector selector = { MRT_ENTROPY_BASE, READ_ONCE(dev->udp_port), tos };
	struct dst_entry *dst;
	int room;

	if (ipv6_addr_v4mapped(&route->src) != mrv_route_is_ipv4(route))
		return -EINVAL;
	dst = look_up(dev->net, route, &selector);
	if (IS_ERR(dst))
		return PTR_ERR(dst);
	room = mrv_route_mtu(route, dst) - mrv_route_overhead(route);
	dst_release(dst);
	return has_source(dev->net, route) ? max(room, 0) : -EADDRNOTAVAIL;
}

/* Writes the IP header, without a checksum, and then @udp. */
void mrv_route_write(const struct mrv_route *route, struct dst_entry *dst, void *to, u8 tos,
		     const struct udphdr *udp)
{
	struct ipv6hdr *ip6 = to;
	struct iphdr *ip = to;

	memcpy(to + mrv_route_overhead(route) - sizeof(*udp), udp, sizeof(*udp));
	if (mrv_route_is_ipv4(route)) {
		/* A packet that is never fragmented needs no id (RFC 6864). */
		*ip = (struct iphdr){
			.version = IPVERSION,
			.ihl = sizeof(*ip) / 4,
			.tos = tos,
			.tot_len = htons(sizeof(*ip) + ntohs(udp->len)),
			.frag_off = htons(IP_DF),
			.ttl = route->hop_limit ?: ip4_dst_hoplimit(dst),
			.protocol = IPPROTO_UDP,
			.saddr = route->src.s6_addr32[3],
			.daddr = route->dst.s6_addr32[3],
		};
		return;
	}
	/* Some switches hash the flow label, and not the ports. */
	ip6_flow_hdr(ip6, tos, htonl(ntohs(udp->source)));
	ip6->payload_len = udp->len;
	ip6->nexthdr = IPPROTO_UDP;
	ip6->hop_limit = route->hop_limit ?: ip6_dst_hoplimit(dst);
	ip6->saddr = route->src;
	ip6->daddr = route->dst;
}

/* For checksum offload. Without a UDP checksum, neither GSO nor the peer's GRO makes a batch. */
void mrv_route_seed_checksum(const struct mrv_route *route, struct udphdr *udp)
{
	if (mrv_route_is_ipv4(route))
		udp->check = ~udp_v4_check(ntohs(udp->len), route->src.s6_addr32[3],
					   route->dst.s6_addr32[3], 0);
	else
		udp->check = ~udp_v6_check(ntohs(udp->len), &route->src, &route->dst, 0);
}

static bool find_next_hop(const struct mrv_route *route, struct dst_entry *dst, u8 *mac)
{
	const void *daddr = &route->dst.s6_addr32[mrv_route_is_ipv4(route) ? 3 : 0];
	struct neighbour *neighbour = dst_neigh_lookup(dst, daddr);
	bool known;

	if (!neighbour)
		return false;
	neigh_event_send(neighbour, NULL);
	known = READ_ONCE(neighbour->nud_state) & NUD_VALID;
	if (known)
		neigh_ha_snapshot(mac, neighbour, neighbour->dev);
	neigh_release(neighbour);
	return known;
}

/**
 * mrv_route_encapsulate() - Write all the headers that a frame needs on Ethernet
 * @plane: by which it leaves
 * @route: where it goes
 * @frame: the frame
 * @to: MRV_MAX_ENCAPSULATION bytes, at an address of the form 4n + 2
 *
 * The UDP checksum is left for the card to complete.
 *
 * Return: their length, or 0 if only the IP stack can send it: to this host,
 * through IPsec, a tunnel or a stacked netdev, or to a neighbour not yet known.
 */
u32 mrv_route_encapsulate(struct mrv_plane *plane, struct mrv_route *route,
			  const struct mrv_frame *frame, u8 *to)
{
	struct mrv_device *dev = plane->dev;
	const struct udphdr udp = {
		.source = htons(frame->entropy),
		.dest = htons(READ_ONCE(dev->udp_port)),
		.len = htons(sizeof(udp) + frame->len),
	};
	struct vlan_ethhdr *eth = (void *)to;
	struct net_device *netdev;
	struct dst_entry *dst;
	u32 len = 0;

	rcu_read_lock();
	dst = mrv_route_get(dev, route, frame, ntohs(udp.dest));
	if (!dst || dst_xfrm(dst) || dst->lwtstate)
		goto out;
	netdev = READ_ONCE(dst->dev);
	if (netdev != dev->netdev &&
	    !(is_vlan_dev(netdev) && netdev->lower_level == dev->netdev->lower_level + 1 &&
	      vlan_dev_real_dev(netdev) == dev->netdev))
		goto out;
	if (netdev->addr_len != ETH_ALEN || !find_next_hop(route, dst, eth->h_dest))
		goto out;

	memcpy(eth->h_source, netdev->dev_addr, ETH_ALEN);
	len = ETH_HLEN;
	if (netdev != dev->netdev) {
		eth->h_vlan_proto = vlan_dev_vlan_proto(netdev);
		eth->h_vlan_TCI = htons(vlan_dev_vlan_id(netdev));
		len = VLAN_ETH_HLEN;
	}
	put_unaligned_be16(mrv_route_is_ipv4(route) ? ETH_P_IP : ETH_P_IPV6, to + len - ETH_TLEN);
	mrv_route_write(route, dst, to + len, frame->tos, &udp);
	if (mrv_route_is_ipv4(route))
		ip_send_check((struct iphdr *)(to + len));
	len += mrv_route_overhead(route);
	mrv_route_seed_checksum(route, (struct udphdr *)(to + len) - 1);
out:
	rcu_read_unlock();
	return len;
}
EXPORT_SYMBOL_GPL(mrv_route_encapsulate);
