// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Framings without IP: raw Ethernet and ESUN.
 *
 * Programs still name their peers by IP addresses. The routes say which netdev leads to one,
 * and the neighbour table has its MAC address. No router forwards such a frame, and no IP
 * firewall sees it.
 */
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <net/ip6_fib.h>
#include <net/route.h>

#include "soft.h"

static bool leads_to_this_host(const struct mrs_way *way)
{
	if (mrn_route_is_ipv4(&way->route))
		return container_of(way->dst, struct rtable, dst)->rt_flags & RTCF_LOCAL;
	return container_of(way->dst, struct rt6_info, dst)->rt6i_flags & RTF_LOCAL;
}

static bool has_gateway(const struct mrs_way *way)
{
	if (mrn_route_is_ipv4(&way->route))
		return container_of(way->dst, struct rtable, dst)->rt_uses_gateway;
	return container_of(way->dst, struct rt6_info, dst)->rt6i_flags & RTF_GATEWAY;
}

/* A link-local GID that is made from a MAC address needs neither a route nor a neighbour. */
static int hop_from_gid(struct mrv_plane *plane, struct mrs_hop *hop)
{
	struct net_device *member = rcu_dereference(plane->netdev);

	hop->local = ether_addr_equal_unaligned(hop->mac, hop->netdev->dev_addr);
	if (!hop->local && member && READ_ONCE(plane->dev->routed) &&
	    hop->netdev == plane->dev->netdev)
		hop->netdev = member;
	return 0;
}

static int hop_from_route(struct mrv_plane *plane, const struct mrn_frame *frame,
			  struct mrs_hop *hop)
{
	const struct mrs_way *way = mrs_way_get(plane, frame, MRT_UDP_PORT);

	/* No router, tunnel or IPsec can carry it, and it must not bypass an IPsec policy. */
	if (!way || dst_xfrm(way->dst) || way->dst->lwtstate || has_gateway(way))
		return -ENETUNREACH;
	hop->local = leads_to_this_host(way);
	if (hop->local) {
		memcpy(hop->mac, hop->netdev->dev_addr, ETH_ALEN);
		return 0;
	}
	hop->netdev = READ_ONCE(way->dst->dev);
	if (hop->netdev->type != ARPHRD_ETHER)
		return -ENETUNREACH;
	return mrs_find_next_hop(plane, frame->confirmed, way, hop->mac) ? 0 : -EAGAIN;
}

/*
 * Finds the netdev and the MAC address to which @frame goes. Under RCU. After -EAGAIN, @hop has
 * the netdev, and the stack is still resolving the MAC address.
 */
int mrs_hop_find(struct mrv_plane *plane, const struct mrn_frame *frame, struct mrs_hop *hop)
{
	const struct mrs_site *site = xa_load(&mrs_link(plane->dev)->sites, frame->route.site);

	hop->netdev = site ? dev_get_by_index_rcu(site->net, frame->route.ifindex) : NULL;
	if (!hop->netdev)
		return -EADDRNOTAVAIL;
	if (hop->netdev->type != ARPHRD_ETHER && hop->netdev->type != ARPHRD_LOOPBACK)
		return -ENETUNREACH;
	return mrn_gid_to_mac(&frame->route.dst, hop->mac) ? hop_from_gid(plane, hop) :
							     hop_from_route(plane, frame, hop);
}

/* mrs_route_room() without IP. It also starts resolving the neighbour, ahead of any frame. */
int mrs_hop_room(struct mrv_plane *plane, const struct mrn_route *route, u8 tos)
{
	const struct mrn_frame frame = { .route = *route, .tos = tos, .entropy = MRT_ENTROPY_BASE };
	struct mrs_hop hop;
	int room;

	mrn_host_enter();
	room = mrs_hop_find(plane, &frame, &hop);
	if (!room || room == -EAGAIN)
		room = READ_ONCE(hop.netdev->mtu);
	mrn_host_leave();
	return room;
}

static int ethernet_receive(struct sk_buff *skb, struct net_device *netdev,
			    struct packet_type *type, struct net_device *original)
{
	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;
	/*
	 * A tc action can redirect our own frame to ingress while this CPU is still sending it.
	 * Receiving it now would enter the open batch again, so it goes round by the CPU's
	 * backlog.
	 */
	if (unlikely(mrs_transmitting_plane()))
		return netif_rx(skb);
	if (skb->pkt_type == PACKET_HOST && netdev->addr_len == ETH_ALEN &&
	    skb->mac_len >= ETH_HLEN)
		mrs_receive_frame(skb);
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

static struct packet_type types[] __read_mostly = {
	{ .type = cpu_to_be16(MRN_ETH_P_RAW), .func = ethernet_receive },
	{ .type = cpu_to_be16(MRN_ETH_P_ESUN), .func = ethernet_receive },
};

void mrs_ethernet_init(void)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(types); i++)
		dev_add_pack(&types[i]);
}

void mrs_ethernet_exit(void)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(types); i++)
		dev_remove_pack(&types[i]);
}
