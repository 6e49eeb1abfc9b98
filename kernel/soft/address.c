// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which device a destination address belongs to. */
#include <linux/hashtable.h>
#include <net/sock.h>
#include <rdma/ib_addr.h>

#include "soft.h"

static DEFINE_SPINLOCK(addresses_lock);	/* for writers */
static DEFINE_HASHTABLE(addresses, 8);

static int join_group(struct mrs_address *address)
{
	bool ipv4 = ipv6_addr_v4mapped(&address->addr);
	struct ip_mreqn request4 = {
		.imr_multiaddr.s_addr = address->addr.s6_addr32[3],
		.imr_ifindex = address->ifindex,
	};
	struct ipv6_mreq request6 = { address->addr, address->ifindex };
	struct socket *sock;
	int err;

	err = sock_create_kern(address->dev->net, ipv4 ? AF_INET : AF_INET6, SOCK_DGRAM,
			       IPPROTO_UDP, &sock);
	if (err)
		return err;
	if (ipv4)
		err = sock->ops->setsockopt(sock, SOL_IP, IP_ADD_MEMBERSHIP,
					    KERNEL_SOCKPTR(&request4), sizeof(request4));
	else
		err = sock->ops->setsockopt(sock, SOL_IPV6, IPV6_ADD_MEMBERSHIP,
					    KERNEL_SOCKPTR(&request6), sizeof(request6));
	if (err)
		sock_release(sock);
	else
		address->member = sock;
	return err;
}

void *mrs_address_add(struct mrv_device *dev, const struct in6_addr *addr,
		      struct net_device *netdev)
{
	struct mrs_address *address = kzalloc(sizeof(*address), GFP_KERNEL_ACCOUNT);
	int err;

	if (!address)
		return ERR_PTR(-ENOMEM);
	address->dev = dev;
	address->addr = *addr;
	address->ifindex = netdev->ifindex;
	address->vlan_id = rdma_vlan_dev_vlan_id(netdev);
	err = rdma_is_multicast_addr(&address->addr) ? join_group(address) : 0;
	if (err) {
		kfree(address);
		return ERR_PTR(err);
	}

	spin_lock(&addresses_lock);
	hash_add_rcu(addresses, &address->link, ipv6_addr_hash(addr));
	spin_unlock(&addresses_lock);
	return address;
}

void mrs_address_del(void *handle)
{
	struct mrs_address *address = handle;

	spin_lock(&addresses_lock);
	hash_del_rcu(&address->link);
	spin_unlock(&addresses_lock);
	if (address->member)
		sock_release(address->member);
	kfree_rcu(address, rcu);
}

/*
 * Under RCU. A packet can come by another netdev than its address's, as it does
 * through loopback, unless that address is link-local.
 */
struct mrs_address *mrs_address_find(const struct net *net, const struct in6_addr *addr,
				     int ifindex)
{
	struct mrs_address *address, *elsewhere = NULL;

	hash_for_each_possible_rcu(addresses, address, link, ipv6_addr_hash(addr)) {
		if (!net_eq(address->dev->net, net) || !ipv6_addr_equal(&address->addr, addr))
			continue;
		if (address->ifindex == ifindex)
			return address;
		elsewhere = address;
	}
	return ipv6_addr_type(addr) & IPV6_ADDR_LINKLOCAL ? NULL : elsewhere;
}
EXPORT_SYMBOL_GPL(mrs_address_find);
