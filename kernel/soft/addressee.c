// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which link an arriving packet is for. All of this runs under RCU. */
#include <net/sock.h>

#include "address.h"

/*
 * Is a packet that came by @plane for @address, or for what that address is in the plane's
 * subnet? If so, @arrival gets the addresses that programs use, and the netdev and site by which
 * to answer.
 */
static bool claim_arrival(const struct mrs_address *address, u8 plane, struct mrn_arrival *arrival)
{
	const struct mrv_device *dev = &address->link->dev;

	if (!ipv6_addr_equal(&address->addr, &arrival->back.src) &&
	    (address->site_id ||
	     !mrn_route_from_plane(&dev->subnets, plane, &address->addr, &arrival->back)))
		return false;
	arrival->back.ifindex = address->ifindex;
	arrival->back.site = address->site_id;
	arrival->vlan_id = address->vlan_id;
	arrival->plane = plane;
	return true;
}

/*
 * mrs_addressee() for a driver that has claimed @plane. It accepts only the addresses of the
 * device's own namespace, and leaves those of containers to the IP stack.
 */
bool mrs_plane_accepts(struct mrv_plane *plane, struct mrn_arrival *arrival)
{
	const struct mrv_device *dev = plane->dev;
	const struct mrs_address *address;

	hash_for_each_possible_rcu(mrs_addresses, address, node,
				   mrs_address_hash(dev->net, &arrival->back.src))
		if (&address->link->dev == dev && !address->site_id &&
		    address->vlan_id == arrival->vlan_id &&
		    claim_arrival(address, plane->index, arrival))
			return true;
	return false;
}
EXPORT_SYMBOL_GPL(mrs_plane_accepts);

/*
 * Ranks links that have the same address, as when a container has a link of its own on a macvlan
 * of ours. The highest gets the packet. What counts first is having the packet's QP, then having
 * the address on the netdev that it came by, and then being older. Every link has QP 1, and
 * rdma_cm uses the oldest device that its namespace may see.
 */
static u64 rank_addressee(const struct mrs_address *address, const struct sk_buff *skb, int ifindex)
{
	struct mrv_device *dev = &address->link->dev;
	bool datagram = mrn_encapsulation_of(ntohs(skb->protocol)) < 0 &&
			udp_hdr(skb)->dest == htons(ROCE_V2_UDP_DPORT);
	/* RoCEv2 and Meta-RoCE have the destination QP number at the same offset. */
	u32 offset = MRN_QPN_OFFSET + (datagram ? 0 : READ_ONCE(dev->nic.framing)->header_len);
	__be32 buffer, *field = skb_header_pointer(skb, offset, sizeof(buffer), &buffer);
	u32 qpn = field ? get_unaligned_be32(field) & MRN_QPN_MASK : 0;
	bool has_qp = qpn == MRN_GSI_QPN ? rdma_dev_access_netns(&dev->ibdev, address->net) :
					   !!xa_load(&dev->nic.engines, qpn);

	return (u64)has_qp << 33 | (u64)(address->ifindex == ifindex) << 32 | ~dev->ibdev.index;
}

/**
 * mrs_addressee() - Find the device that a packet is for
 * @skb: the packet, from the end of its UDP header
 * @sk: the socket that has received it
 * @ifindex: of the netdev that it came by. That need not be its address's, unless the
 *	address is link-local.
 * @arrival: has the packet's addresses, and gets all that follows from them
 *
 * Return: the device, or NULL.
 */
struct mrv_device *mrs_addressee(const struct sk_buff *skb, const struct sock *sk, int ifindex,
				 struct mrn_arrival *arrival)
{
	bool scoped = ipv6_addr_type(&arrival->back.src) & IPV6_ADDR_LINKLOCAL;
	const struct mrs_address *address, *best = NULL;
	const struct mrn_arrival given = *arrival;
	const struct net *net = sock_net(sk);

	hash_for_each_possible_rcu(mrs_addresses, address, node,
				   mrs_address_hash(net, &given.back.src)) {
		u8 plane = mrs_arrival_plane(&address->link->dev, skb);
		struct mrn_arrival claimed = given;

		if (!net_eq(address->net, net) || READ_ONCE(address->vrf) != sk->sk_bound_dev_if ||
		    (scoped && address->ifindex != ifindex) ||
		    !claim_arrival(address, plane, &claimed) ||
		    (best &&
		     rank_addressee(address, skb, ifindex) <= rank_addressee(best, skb, ifindex)))
			continue;
		best = address;
		*arrival = claimed;
	}
	return best ? &best->link->dev : NULL;
}

static bool came_by_plane(const struct mrs_address *address, const struct sk_buff *skb, u8 plane)
{
	const struct mrv_device *dev = &address->link->dev;

	return address->ifindex == dev->netdev->ifindex && !address->site_id &&
	       rcu_access_pointer(dev->planes[plane].netdev) == skb->dev;
}

/*
 * mrs_addressee() for a frame without IP. That has no address to look up, so it is for a device
 * that has any address on the netdev that it came by.
 */
struct mrv_device *mrs_frame_addressee(const struct sk_buff *skb, struct mrn_arrival *arrival)
{
	const struct mrs_address *address, *best = NULL;
	int ifindex = skb->dev->ifindex;
	unsigned int bucket;

	hash_for_each_rcu(mrs_addresses, bucket, address, node) {
		u8 plane = mrs_arrival_plane(&address->link->dev, skb);

		if (!net_eq(address->net, dev_net(skb->dev)) ||
		    (address->ifindex != ifindex && !came_by_plane(address, skb, plane)) ||
		    (best && (best->link == address->link ||
			      rank_addressee(address, skb, ifindex) <=
			      rank_addressee(best, skb, ifindex))))
			continue;
		best = address;
		arrival->back.ifindex = ifindex;
		arrival->back.site = address->site_id;
		arrival->plane = plane;
	}
	return best ? &best->link->dev : NULL;
}
