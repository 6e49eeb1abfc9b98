// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Choosing a bond's member, and learning which plane a packet came by.
 *
 * Our packets go down the IP stack like any others, so routes, neighbours, VLANs
 * and the firewall apply. A hook on the bond then takes each one past the bond's
 * own choice of member.
 *
 * A bond, a VRF or a macvlan hides from the stack which netdev a packet came by. So a hook
 * on each plane's netdev notes the plane in the packet, in bits of tc_index that no qdisc
 * reads. No tc filter above the plane's netdev must overwrite them.
 */
#include "soft.h"

#define MEMBER_BITS 0xf000

static unsigned int note_arrival_plane(void *priv, struct sk_buff *skb,
				       const struct nf_hook_state *state)
{
	struct mrv_plane *plane = priv;

	BUILD_BUG_ON(FIELD_MAX(MEMBER_BITS) + 1 != MRT_MAX_PORTS);
	skb->tc_index = (skb->tc_index & ~MEMBER_BITS) | FIELD_PREP(MEMBER_BITS, plane->index);
	if (netif_is_lag_master(plane->dev->netdev) && unlikely(mrs_router_overhear(plane, skb))) {
		consume_skb(skb);
		return NF_STOLEN;
	}
	return NF_ACCEPT;
}

u8 mrs_arrival_plane(const struct mrv_device *dev, const struct sk_buff *skb)
{
	if (!READ_ONCE(dev->routed) && !netif_is_lag_master(dev->netdev))
		return 0;
	return FIELD_GET(MEMBER_BITS, skb->tc_index);
}

/* The stack has checked only the bond's MTU, and a member can be given a smaller one. */
static bool fits_member_mtu(const struct sk_buff *skb, const struct net_device *member)
{
	u32 len = skb->len - skb_network_offset(skb);

	if (skb_is_gso(skb))
		len = skb_network_header_len(skb) + sizeof(struct udphdr) +
		      skb_shinfo(skb)->gso_size;
	return len <= READ_ONCE(member->mtu);
}

static unsigned int divert_to_member(void *priv, struct sk_buff *skb,
				     const struct nf_hook_state *state)
{
	struct mrv_plane *plane = priv;
	struct net_device *member = rcu_dereference(plane->netdev);
	const u8 *router;
	int err;

	if (mrs_transmitting_plane() != plane || !member)
		return NF_ACCEPT;
	router = mrs_transmitting_to();
	err = !fits_member_mtu(skb, member) ? -EMSGSIZE : router ? skb_cow_head(skb, 0) : 0;
	if (unlikely(err)) {
		kfree_skb(skb);
	} else {
		if (router)
			memcpy(skb_eth_hdr(skb)->h_dest, router, ETH_ALEN);
		skb->dev = member;
		err = dev_queue_xmit(skb);
	}
	if (unlikely(err))
		mrs_transmit_failed(err);
	return NF_STOLEN;
}

int mrs_member_hook(struct mrv_plane *plane, struct net_device *netdev)
{
	struct mrs_plane *soft = mrs_plane(plane);
	struct mrv_device *dev = plane->dev;
	unsigned int count = dev->routed ? 1 : ARRAY_SIZE(soft->hooks);
	int err;

	if (netdev == dev->netdev && !dev->routed)
		return 0;
	soft->asked_at = jiffies - HZ;
	soft->hooks[0] = (struct nf_hook_ops){
		.hook = note_arrival_plane, .dev = netdev, .priv = plane,
		.pf = NFPROTO_NETDEV, .hooknum = NF_NETDEV_INGRESS,
	};
	soft->hooks[1] = (struct nf_hook_ops){
		.hook = divert_to_member, .dev = dev->netdev, .priv = plane,
		.pf = NFPROTO_NETDEV, .hooknum = NF_NETDEV_EGRESS, .priority = INT_MAX,
	};
	err = nf_register_net_hooks(dev->net, soft->hooks, count);
	soft->num_hooks = err ? 0 : count;
	return err;
}

void mrs_member_unhook(struct mrv_plane *plane)
{
	struct mrs_plane *soft = mrs_plane(plane);

	nf_unregister_net_hooks(plane->dev->net, soft->hooks, soft->num_hooks);
	soft->num_hooks = 0;
}
