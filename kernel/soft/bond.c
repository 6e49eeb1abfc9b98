// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Choosing a bond's member, and learning which one a packet came by.
 *
 * Our packets go down the IP stack like any others, so routes, neighbours, VLANs
 * and the firewall apply. A hook on the bond then takes each one past the bond's
 * own choice of member.
 *
 * The bond hides the member from the stack, so a hook on each member notes it in the
 * packet, in bits of tc_index that no qdisc reads. If a tc filter overwrites them, an
 * ack takes another plane, which does no harm.
 */
#include "soft.h"

#define MEMBER_BITS 0xf000

static unsigned int note_member(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	const struct mrv_plane *plane = priv;

	BUILD_BUG_ON(FIELD_MAX(MEMBER_BITS) + 1 != MRT_MAX_PORTS);
	skb->tc_index = (skb->tc_index & ~MEMBER_BITS) | FIELD_PREP(MEMBER_BITS, plane->index);
	return NF_ACCEPT;
}

u8 mrs_arrival_plane(const struct mrv_device *dev, const struct sk_buff *skb)
{
	return netif_is_lag_master(dev->netdev) ? FIELD_GET(MEMBER_BITS, skb->tc_index) : 0;
}

/* The stack has checked only the bond's MTU, and a member can be given a smaller one. */
static bool fits(const struct sk_buff *skb, const struct net_device *member)
{
	u32 len = skb->len - skb_network_offset(skb);

	if (skb_is_gso(skb))
		len = skb_network_header_len(skb) + sizeof(struct udphdr) +
		      skb_shinfo(skb)->gso_size;
	return len <= READ_ONCE(member->mtu);
}

static unsigned int divert(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct mrv_plane *plane = priv;
	struct net_device *member = rcu_dereference(plane->netdev);
	int err;

	if (mrs_transmitting_plane() != plane || !member)
		return NF_ACCEPT;
	if (unlikely(!fits(skb, member))) {
		kfree_skb(skb);
		err = -EMSGSIZE;
	} else {
		skb->dev = member;
		err = dev_queue_xmit(skb);
	}
	if (unlikely(err))
		mrs_transmit_failed(err);
	return NF_STOLEN;
}

int mrs_bond_hook(struct mrv_plane *plane, struct net_device *netdev)
{
	struct mrs_plane *soft = mrs_plane(plane);
	struct mrv_device *dev = plane->dev;
	int err;

	if (netdev == dev->netdev)
		return 0;
	soft->hooks[0] = (struct nf_hook_ops){
		.hook = note_member, .dev = netdev, .priv = plane,
		.pf = NFPROTO_NETDEV, .hooknum = NF_NETDEV_INGRESS,
	};
	soft->hooks[1] = (struct nf_hook_ops){
		.hook = divert, .dev = dev->netdev, .priv = plane,
		.pf = NFPROTO_NETDEV, .hooknum = NF_NETDEV_EGRESS, .priority = INT_MAX,
	};
	err = nf_register_net_hooks(dev->net, soft->hooks, ARRAY_SIZE(soft->hooks));
	soft->hooked = !err;
	return err;
}

void mrs_bond_unhook(struct mrv_plane *plane)
{
	struct mrs_plane *soft = mrs_plane(plane);

	if (soft->hooked)
		nf_unregister_net_hooks(plane->dev->net, soft->hooks, ARRAY_SIZE(soft->hooks));
	soft->hooked = false;
}
