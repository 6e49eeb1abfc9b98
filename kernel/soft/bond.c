// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Choosing a bond's member, and learning which one a packet came by.
 *
 * Our packets go down the IP stack like any others, so routes, neighbours, VLANs
 * and the firewall apply. A hook on the bond then takes each one past the bond's
 * own choice of member.
 *
 * The bond hides the member from the stack, and an sk_buff has no room to note
 * it. But one softirq takes a packet from the member to our socket, so the CPU
 * can remember. If it is wrong, an ack takes another plane, which does no harm.
 */
#include <linux/netfilter.h>

#include "soft.h"

static DEFINE_PER_CPU(u8, last_member);

static unsigned int note_member(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	const struct mrv_plane *plane = priv;

	__this_cpu_write(last_member, plane->index);
	return NF_ACCEPT;
}

u8 mrs_arrival_plane(const struct mrv_device *dev)
{
	return netif_is_lag_master(dev->netdev) ? __this_cpu_read(last_member) : 0;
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
	u32 packets = skb_shinfo(skb)->gso_segs ?: 1;
	int err;

	if (mrs_transmitting_plane() != plane || !member)
		return NF_ACCEPT;
	if (unlikely(!fits(skb, member))) {
		mrv_count_many(plane->dev, MRT_C_TX_DROPPED, packets);
		kfree_skb(skb);
		return NF_STOLEN;
	}
	skb->dev = member;
	err = dev_queue_xmit(skb);
	if (unlikely(net_xmit_eval(err)))
		mrv_count_many(plane->dev, MRT_C_TX_DROPPED, packets);
	return NF_STOLEN;
}

#define NUM_HOOKS 2

int mrs_add_plane(struct mrv_plane *plane, struct net_device *netdev)
{
	struct mrv_device *dev = plane->dev;
	struct nf_hook_ops *hooks;
	int err;

	if (netdev == dev->netdev)
		return 0;
	hooks = kcalloc(NUM_HOOKS, sizeof(*hooks), GFP_KERNEL);
	if (!hooks)
		return -ENOMEM;
	hooks[0] = (struct nf_hook_ops){
		.hook = note_member, .dev = netdev, .priv = plane,
		.pf = NFPROTO_NETDEV, .hooknum = NF_NETDEV_INGRESS,
	};
	hooks[1] = (struct nf_hook_ops){
		.hook = divert, .dev = dev->netdev, .priv = plane,
		.pf = NFPROTO_NETDEV, .hooknum = NF_NETDEV_EGRESS, .priority = INT_MAX,
	};
	err = nf_register_net_hooks(dev->net, hooks, NUM_HOOKS);
	if (err)
		kfree(hooks);
	else
		plane->backend_data = hooks;
	return err;
}

void mrs_del_plane(struct mrv_plane *plane)
{
	struct nf_hook_ops *hooks = plane->backend_data;

	if (!hooks)
		return;
	nf_unregister_net_hooks(plane->dev->net, hooks, NUM_HOOKS);
	plane->backend_data = NULL;
	kfree(hooks);
}
