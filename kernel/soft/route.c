// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Routes. Packets leave by the netdev that has their source.
 *
 * Any CPU sends for any connection, without its lock, so each CPU remembers the routes
 * that it has lately used.
 */
#include <net/addrconf.h>
#include <net/ip.h>
#include <net/ip6_fib.h>
#include <net/lwtunnel.h>
#include <net/route.h>

#include "soft.h"

#define CACHE_BITS 6

/* What routing rules and IPsec policies can tell packets of one route apart by. */
struct selector {
	u16 sport;
	u16 dport;
	u16 tos;
};

struct cached_route {
	struct dst_entry *dst;	/* or NULL */
	struct mrn_route route;
	struct selector selector;
	u32 cookie;
};

struct mrs_routes {
	struct cached_route cached[1 << CACHE_BITS];
};

static struct dst_entry *look_up4(struct net *net, const struct mrn_route *route,
				  const struct selector *selector)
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

static struct dst_entry *look_up6(struct net *net, const struct mrn_route *route,
				  const struct selector *selector)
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

static struct dst_entry *look_up(struct net *net, const struct mrn_route *route,
				 const struct selector *selector)
{
	return mrn_route_is_ipv4(route) ? look_up4(net, route, selector) :
					  look_up6(net, route, selector);
}

static bool has_policies(struct net *net, const struct mrn_route *route)
{
#ifdef CONFIG_XFRM
	if (READ_ONCE(net->xfrm.policy_count[XFRM_POLICY_OUT]))
		return true;
#endif
	return mrn_route_is_ipv4(route) ? fib4_has_custom_rules(net) : fib6_has_custom_rules(net);
}

/* The way for @frame to UDP port @dport, or NULL. It lasts until this CPU's next call. */
struct dst_entry *mrs_route_get(struct mrv_device *dev, const struct mrn_frame *frame, u16 dport)
{
	struct selector selector = { MRT_ENTROPY_BASE, dport, frame->tos };
	const struct mrn_route *route = &frame->route;
	struct cached_route *cached;
	struct dst_entry *dst;
	u32 hash;

	/* Without routing rules or IPsec policies, one lookup serves all flows. */
	if (has_policies(dev->net, route))
		selector.sport = frame->entropy;
	hash = ipv6_addr_hash(&route->dst) + rol32(ipv6_addr_hash(&route->src), 7) +
	       (selector.sport << 8) + selector.tos;
	cached = &this_cpu_ptr(mrs_link(dev)->routes)->cached[hash_32(hash, CACHE_BITS)];
	if (likely(cached->dst && mrn_same_ends(&cached->route, route) &&
		   !memcmp(&cached->selector, &selector, sizeof(selector)) &&
		   dst_check(cached->dst, cached->cookie)))
		return cached->dst;

	dst = look_up(dev->net, route, &selector);
	if (IS_ERR(dst))
		return NULL;
	dst_release(cached->dst);
	*cached = (struct cached_route){ dst, *route, selector };
	if (!mrn_route_is_ipv4(route))
		cached->cookie = rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	return dst;
}

struct mrs_routes __percpu *mrs_routes_create(void)
{
	return alloc_percpu(struct mrs_routes);
}

void mrs_routes_destroy(struct mrs_routes __percpu *routes)
{
	int cpu, i;

	if (!routes)
		return;
	for_each_possible_cpu(cpu)
		for (i = 0; i < 1 << CACHE_BITS; i++)
			dst_release(per_cpu_ptr(routes, cpu)->cached[i].dst);
	free_percpu(routes);
}

/* A port has a link-local GID even if its netdev lacks the address, and so any answer. */
static bool has_source(struct net *net, const struct mrn_route *route)
{
	struct net_device *netdev;
	bool found;

	if (mrn_route_is_ipv4(route))
		return true;
	rcu_read_lock();
	netdev = dev_get_by_index_rcu(net, route->ifindex);
	found = netdev && ipv6_chk_addr_and_flags(net, &route->src, netdev, false, 1, 0);
	rcu_read_unlock();
	return found;
}

/* The MTU that the route was configured with, or 0. */
static u32 own_mtu(const struct mrn_route *route, struct dst_entry *dst)
{
	const struct fib6_info *from;

	if (mrn_route_is_ipv4(route))
		return dst_metric_raw(dst, RTAX_MTU);
	from = rcu_dereference(container_of(dst, struct rt6_info, dst)->from);
	return from ? from->fib6_pmtu : 0;
}

/*
 * The MTU of @dst, without what ICMP has taught the stack. The stack keeps one path
 * MTU for a destination, so a single narrow path or plane would close all others,
 * and for minutes after its repair. Only IPsec gives us no way round it.
 */
u32 mrs_route_mtu(const struct mrn_route *route, struct dst_entry *dst)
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
int mrs_route_room(struct mrv_device *dev, const struct mrn_route *route, u8 tos)
{
	const struct selector selector = { MRT_ENTROPY_BASE, READ_ONCE(dev->udp_port), tos };
	struct dst_entry *dst;
	int room;

	if (ipv6_addr_v4mapped(&route->src) != mrn_route_is_ipv4(route))
		return -EINVAL;
	dst = look_up(dev->net, route, &selector);
	if (IS_ERR(dst))
		return PTR_ERR(dst);
	room = mrs_route_mtu(route, dst) - mrn_route_overhead(route);
	dst_release(dst);
	return has_source(dev->net, route) ? max(room, 0) : -EADDRNOTAVAIL;
}

/* For neigh_release(), or NULL. */
struct neighbour *mrs_route_neighbour(const struct mrn_route *route, struct dst_entry *dst)
{
	return dst_neigh_lookup(dst, &route->dst.s6_addr32[mrn_route_is_ipv4(route) ? 3 : 0]);
}
