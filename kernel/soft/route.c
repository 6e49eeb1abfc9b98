// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Routes. Packets leave by the netdev that has their source address, or on a device with routed
 * planes by the plane's netdev. Each plane so has its own route, neighbour and MTU. The result
 * of a lookup is a "way": a dst, and the addresses that packets have on the wire.
 *
 * Any CPU sends for any connection, without its lock, so a connection cannot keep a dst as a
 * socket does. Each CPU has a small cache instead. An entry is good until the stack invalidates
 * its dst, or a plane comes or goes.
 */
#include <net/addrconf.h>
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/ip_fib.h>
#include <net/lwtunnel.h>
#include <net/route.h>
#include <rdma/ib_addr.h>

#include "soft.h"

#define CACHE_BITS 6

/* Of the hashes that choose among the next hops of a route: see look_up6_by_plane(). */
#define HASHES_TO_TRY (8 * MRT_MAX_PORTS)

/* The rest of a cache key: the plane, and all that routing rules and IPsec can match on. */
struct selector {
	u16 sport;
	u16 dport;
	u8 tos;
	u8 plane;
};

struct cached_route {
	struct mrs_way way;	/* its dst may be NULL */
	struct mrn_route named;
	struct selector selector;
	u32 cookie;
	u32 planes_version;
};

struct mrs_routes {
	struct cached_route cached[1 << CACHE_BITS];
};

static struct dst_entry *look_up_route4(struct net *net, const struct mrn_route *route,
					const struct selector *selector, bool by_plane)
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
	struct fib_result result;
	int err = 0;

	if (IS_ERR(rt))
		return ERR_CAST(rt);
	/*
	 * When a lookup names a netdev and finds no route, IPv4 assumes that the peer is on that
	 * link. So ask the FIB itself: a route may forbid the peer, and a routed plane must have
	 * a real route.
	 */
	if (rt->rt_type == RTN_UNICAST && !rt->rt_gw_family)
		err = fib_lookup(net, &flow, &result, 0);
	if (!err || (err == -ENETUNREACH && !by_plane))
		return &rt->dst;
	ip_rt_put(rt);
	return ERR_PTR(err);
}

/*
 * IPv6 only prefers the netdev that a flow names, unless RT6_LOOKUP_F_IFACE is set. Even then,
 * it chooses within a group of next hops, as FRR installs them, by the hash alone. So we try
 * hashes until one leads to the plane's netdev.
 */
static struct dst_entry *look_up6_by_plane(struct net *net, struct flowi6 *flow)
{
	struct dst_entry *dst;
	bool has_route = true;
	u32 i;

	for (i = 1; i <= HASHES_TO_TRY && has_route; i++) {
		flow->mp_hash = i * GOLDEN_RATIO_32 >> 1;
		dst = ip6_route_output_flags(net, NULL, flow, RT6_LOOKUP_F_IFACE);
		has_route = !dst->error;
		if (has_route && READ_ONCE(dst->dev)->ifindex == flow->flowi6_oif)
			return xfrm_lookup_route(net, dst, flowi6_to_flowi(flow), NULL, 0);
		dst_release(dst);
	}
	return ERR_PTR(-ENETUNREACH);
}

static struct dst_entry *look_up_route6(struct net *net, const struct mrn_route *route,
					const struct selector *selector, bool by_plane)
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

	if (by_plane && ipv6_mod_enabled())
		return look_up6_by_plane(net, &flow);
	return compat_ip6_dst_lookup_flow(net, NULL, &flow, NULL);
}

/* Is the destination this host, or somewhere that only the source's own netdev leads? */
static bool needs_no_plane(struct mrv_device *dev, const struct mrn_route *route)
{
	struct in6_addr dst = route->dst;

	if (rdma_is_multicast_addr(&dst) || (ipv6_addr_type(&dst) & IPV6_ADDR_LINKLOCAL))
		return true;
	if (mrn_route_is_ipv4(route))
		return inet_addr_type_dev_table(dev->net, dev->netdev, dst.s6_addr32[3]) ==
		       RTN_LOCAL;
	return ipv6_mod_enabled() && ipv6_chk_addr(dev->net, &dst, dev->netdev, false);
}

/*
 * Gives @route the plane's netdev and addresses, and returns whether it did. Routed planes serve
 * only the addresses of the device's own netdev, and no VLAN or container.
 */
static bool move_onto_plane(struct mrv_plane *plane, struct mrn_route *route)
{
	const struct net_device *netdev = rcu_dereference(plane->netdev);
	struct mrv_device *dev = plane->dev;

	if (!READ_ONCE(dev->routed) || !netdev || route->site ||
	    route->ifindex != dev->netdev->ifindex || needs_no_plane(dev, route) ||
	    !mrn_route_onto_plane(&dev->subnets, plane->index, route))
		return false;
	route->ifindex = netdev->ifindex;
	return true;
}

/*
 * Under RCU. @way has its namespace, and the route as the program named it. On success it has
 * the addresses for the wire, and holds a dst.
 */
static int look_up_way(struct mrv_plane *plane, const struct selector *selector,
		       struct mrs_way *way)
{
	bool by_plane = move_onto_plane(plane, &way->route);

	way->dst = mrn_route_is_ipv4(&way->route) ?
		   look_up_route4(way->net, &way->route, selector, by_plane) :
		   look_up_route6(way->net, &way->route, selector, by_plane);
	return PTR_ERR_OR_ZERO(way->dst);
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
const struct mrs_way *mrs_way_get(struct mrv_plane *plane, const struct mrn_frame *frame, u16 dport)
{
	struct selector selector = { MRT_ENTROPY_BASE, dport, frame->tos, plane->index };
	const struct mrs_site *site = xa_load(&mrs_link(plane->dev)->sites, frame->route.site);
	/* Pairs with the releases in occupy_plane() and vacate_plane(). */
	u32 hash, version = smp_load_acquire(&plane->dev->planes_version);
	const struct mrn_route *route = &frame->route;
	struct cached_route *cached;
	struct mrs_way way;

	if (unlikely(!site))
		return NULL;
	/* Without routing rules or IPsec policies, one lookup serves all flows. */
	if (has_policies(site->net, route))
		selector.sport = frame->entropy;
	hash = ipv6_addr_hash(&route->dst) + rol32(ipv6_addr_hash(&route->src), 7) +
	       (selector.plane << 24) + (selector.sport << 8) + selector.tos;
	cached = &this_cpu_ptr(site->routes)->cached[hash_32(hash, CACHE_BITS)];
	if (likely(cached->way.dst && mrn_same_ends(&cached->named, route) &&
		   !memcmp(&cached->selector, &selector, sizeof(selector)) &&
		   cached->planes_version == version && dst_check(cached->way.dst, cached->cookie)))
		return &cached->way;

	way = (struct mrs_way){ .net = site->net, .route = *route };
	if (look_up_way(plane, &selector, &way))
		return NULL;
	dst_release(cached->way.dst);
	*cached = (struct cached_route){ way, *route, selector, .planes_version = version };
	if (!mrn_route_is_ipv4(route))
		cached->cookie = rt6_get_cookie(container_of(way.dst, struct rt6_info, dst));
	return &cached->way;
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
			dst_release(per_cpu_ptr(routes, cpu)->cached[i].way.dst);
	free_percpu(routes);
}

/*
 * Is the source really an address of its netdev? ib_core makes a link-local GID even for a
 * netdev that lacks that address, and no answer to it would be delivered.
 */
static bool has_source(struct net *net, const struct mrn_route *route)
{
	struct net_device *netdev = dev_get_by_index_rcu(net, route->ifindex);

	return mrn_route_is_ipv4(route) ||
	       (netdev && ipv6_chk_addr_and_flags(net, &route->src, netdev, false, 1, 0));
}

/* The MTU that the route was configured with, or 0. */
static u32 configured_mtu(const struct mrn_route *route, struct dst_entry *dst)
{
	const struct fib6_info *from;

	if (mrn_route_is_ipv4(route))
		return dst_metric_raw(dst, RTAX_MTU);
	from = rcu_dereference(container_of(dst, struct rt6_info, dst)->from);
	return from ? from->fib6_pmtu : 0;
}

/*
 * The MTU of @way, without what ICMP has taught the stack. The stack keeps one path
 * MTU for a destination, so a single narrow path or plane would close all others,
 * and for minutes after its repair. Only IPsec gives us no way round it.
 */
u32 mrs_way_mtu(const struct mrs_way *way)
{
	struct dst_entry *dst = way->dst;
	u32 mtu;

	if (dst_xfrm(dst))
		return dst_mtu(dst);
	rcu_read_lock();
	mtu = min_not_zero(configured_mtu(&way->route, dst), READ_ONCE(READ_ONCE(dst->dev)->mtu));
	rcu_read_unlock();
	mtu = min(mtu, IP_MAX_MTU);
	return mtu - lwtunnel_headroom(dst->lwtstate, mtu);
}

static int room_at_site(struct mrv_plane *plane, const struct mrs_site *site,
			const struct mrn_route *route, u8 tos)
{
	const struct selector selector = { MRT_ENTROPY_BASE, mrv_wire_port(plane->dev), tos };
	struct mrs_way way = { .net = site->net, .route = *route };
	int room = look_up_way(plane, &selector, &way);

	if (room)
		return room;
	room = mrs_way_mtu(&way) - mrn_route_overhead(route);
	dst_release(way.dst);
	if (mrs_address_lacks_ports(plane->dev, site->net, &route->src))
		return -EADDRINUSE;
	return has_source(site->net, route) ? max(room, 0) : -EADDRNOTAVAIL;
}

/* Returns the longest frame that can leave by @route and @plane, or why none can. */
int mrs_route_room(struct mrv_plane *plane, const struct mrn_route *route, u8 tos)
{
	const struct mrs_site *site;
	int room;

	if (ipv6_addr_v4mapped(&route->src) != mrn_route_is_ipv4(route))
		return -EINVAL;
	if (READ_ONCE(plane->dev->nic.framing)->ethertype)
		return mrs_hop_room(plane, route, tos);
	rcu_read_lock();
	site = xa_load(&mrs_link(plane->dev)->sites, route->site);
	room = site ? room_at_site(plane, site, route, tos) : -EADDRNOTAVAIL;
	rcu_read_unlock();
	return room;
}

/* Returns the next hop's neighbour, which the caller must release, or NULL. */
struct neighbour *mrs_way_neighbour(const struct mrs_way *way)
{
	const struct mrn_route *route = &way->route;

	return dst_neigh_lookup(way->dst, &route->dst.s6_addr32[mrn_route_is_ipv4(route) ? 3 : 0]);
}
