// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The addresses that links answer to.
 *
 * Each GID and each joined multicast group is a struct mrs_address, in one hash table for all
 * links. addressee.c searches it for each arriving batch.
 *
 * ib_core gives a device the addresses of all netdevs above its own, and so those of containers
 * with a macvlan or an ipvlan. A link therefore has a "site" in each namespace where it has an
 * address. Packets of that address go by the routes and the firewall of that namespace. Site 0
 * is the link's own.
 *
 * Each address keeps the link's UDP ports bound in its namespace and VRF. Nothing here keeps a
 * namespace alive: mrs_addresses_evict() clears one that ends.
 */
#include <net/l3mdev.h>
#include <net/sock.h>
#include <rdma/ib_addr.h>

#include "address.h"

/* For writers, and for the links' sites and sockets. It nests inside RTNL and the NIC's mutex. */
static DEFINE_MUTEX(addresses_lock);
DEFINE_HASHTABLE(mrs_addresses, MRS_ADDRESS_HASH_BITS);

static void unbind_ports(struct mrs_port_sockets *bound)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(bound->sockets); i++) {
		if (!IS_ERR_OR_NULL(bound->sockets[i]))
			mrs_sockets_put(bound->sockets[i]);
		WRITE_ONCE(bound->sockets[i], NULL);
	}
}

/* Binds @ports in place of what @bound holds. On failure, @bound stays as it was. */
static int rebind_ports(struct mrs_port_sockets *bound, struct net *net, int vrf, const u16 *ports)
{
	struct mrs_port_sockets old = *bound, new = {};
	int err = 0;
	u32 i;

	for (i = 0; i < MRS_PORTS && !err; i++) {
		new.sockets[i] = mrs_sockets_get(net, vrf, ports[i]);
		err = PTR_ERR_OR_ZERO(new.sockets[i]);
	}
	for (i = 0; i < MRS_PORTS && !err; i++)
		WRITE_ONCE(bound->sockets[i], new.sockets[i]);
	unbind_ports(err ? &new : &old);
	return err;
}

/*
 * A program in a container may hold one of the ports already. That is no error for the GID: the
 * address then receives nothing, and mrs_route_room() refuses to connect from it.
 */
static int bind_address_ports(struct mrs_address *address)
{
	struct net *net = address->site->net;
	int err, vrf = l3mdev_master_ifindex_by_index(net, address->ifindex);

	WRITE_ONCE(address->vrf, vrf);
	err = rebind_ports(&address->bound, net, vrf, address->link->ports);
	if (err)
		unbind_ports(&address->bound);
	return err == -EADDRINUSE ? 0 : err;
}

static struct mrs_site *find_site(struct mrs_link *link, const struct net *net)
{
	struct mrs_site *site;
	unsigned long id;

	xa_for_each(&link->sites, id, site)
		if (net_eq(site->net, net))
			return site;
	return NULL;
}

int mrs_site_in(struct mrv_device *dev, const struct net *net)
{
	const struct mrs_site *site = find_site(mrs_link(dev), net);

	return site ? site->id : -EADDRNOTAVAIL;
}

/*
 * Ids are allocated cyclically, so that a QP whose route names a container that has gone does
 * not come to send in a new one.
 */
static struct mrs_site *get_site(struct mrs_link *link, struct net *net)
{
	struct xa_limit ids = net_eq(net, link->dev.net) ? XA_LIMIT(0, 0) : XA_LIMIT(1, U16_MAX);
	struct mrs_site *site = find_site(link, net);

	if (site) {
		site->users++;
		return site;
	}
	site = kzalloc(sizeof(*site), GFP_KERNEL);
	if (!site)
		return NULL;
	site->net = net;
	site->users = 1;
	site->routes = mrs_routes_create();
	if (site->routes &&
	    xa_alloc_cyclic(&link->sites, &site->id, site, ids, &link->next_site, GFP_KERNEL) >= 0)
		return site;
	mrs_routes_destroy(site->routes);
	kfree(site);
	return NULL;
}

static void put_site(struct mrs_link *link, struct mrs_site *site)
{
	if (--site->users)
		return;
	xa_erase(&link->sites, site->id);
	synchronize_net();
	mrs_routes_destroy(site->routes);
	kfree(site);
}

static void withdraw_address(struct mrs_address *address)
{
	if (!address->site)
		return;
	hash_del_rcu(&address->node);
	unbind_ports(&address->bound);
	put_site(address->link, address->site);
	address->site = NULL;
}

/* Frees the remembered addresses of @link that equal @addr, or all of them if that is NULL. */
static void forget_remembered(struct mrs_link *link, const struct in6_addr *addr)
{
	struct mrs_address *address;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(mrs_addresses, bucket, next, address, node) {
		if (address->link == link && address->remembered &&
		    (!addr || ipv6_addr_equal(addr, &address->addr))) {
			withdraw_address(address);
			kfree_rcu(address, rcu);
		}
	}
}

void mrs_addresses_forget(struct mrs_link *link)
{
	mutex_lock(&addresses_lock);
	forget_remembered(link, NULL);
	mutex_unlock(&addresses_lock);
}

int mrs_addresses_open(struct mrs_link *link)
{
	int err;

	mutex_lock(&addresses_lock);
	err = get_site(link, link->dev.net) ? 0 : -ENOMEM;
	mutex_unlock(&addresses_lock);
	return err ?: mrs_listen(&link->dev, link->dev.udp_port, link->dev.udp_port);
}

/* Also if mrs_addresses_open() has failed, or was never called. */
void mrs_addresses_close(struct mrs_link *link)
{
	struct mrs_site *own = xa_load(&link->sites, 0);

	mutex_lock(&addresses_lock);
	forget_remembered(link, NULL);
	unbind_ports(&link->bound);
	if (own)
		put_site(link, own);
	mutex_unlock(&addresses_lock);
	WARN_ON_ONCE(!xa_empty(&link->sites));
	xa_destroy(&link->sites);
}

int mrs_listen(struct mrv_device *dev, u16 plain_port, u16 wire_port)
{
	const u16 ports[MRS_PORTS] = { ROCE_V2_UDP_DPORT, plain_port, wire_port };
	struct mrs_link *link = mrs_link(dev);
	struct mrs_address *address;
	unsigned int bucket;
	int err;

	mutex_lock(&addresses_lock);
	err = rebind_ports(&link->bound, dev->net, 0, ports);
	if (!err) {
		memcpy(link->ports, ports, sizeof(ports));
		hash_for_each(mrs_addresses, bucket, address, node)
			if (address->link == link)
				bind_address_ports(address);
	}
	mutex_unlock(&addresses_lock);
	return err;
}

/* @netdev may have joined a VRF, or left one. */
void mrs_addresses_follow_vrf(const struct net_device *netdev)
{
	struct mrs_address *address;
	unsigned int bucket;

	mutex_lock(&addresses_lock);
	hash_for_each(mrs_addresses, bucket, address, node)
		if (net_eq(address->net, dev_net(netdev)) && address->ifindex == netdev->ifindex)
			bind_address_ports(address);
	mutex_unlock(&addresses_lock);
}

/*
 * @net is ending, and the links that it owned are gone. Links of other namespaces must leave it
 * now, because ib_core deletes their GIDs there only later.
 */
void mrs_addresses_evict(const struct net *net)
{
	struct mrs_address *address;
	struct hlist_node *next;
	unsigned int bucket;

	mutex_lock(&addresses_lock);
	hash_for_each_safe(mrs_addresses, bucket, next, address, node)
		if (net_eq(address->net, net) && address->site_id)
			withdraw_address(address);
	mutex_unlock(&addresses_lock);
}

static int join_group(struct mrs_address *address, struct net *net)
{
	bool ipv4 = ipv6_addr_v4mapped(&address->addr);
	struct ip_mreqn request4 = {
		.imr_multiaddr.s_addr = address->addr.s6_addr32[3],
		.imr_ifindex = address->ifindex,
	};
	struct ipv6_mreq request6 = { address->addr, address->ifindex };
	struct socket *sock;
	int err;

	err = sock_create_kern(net, ipv4 ? AF_INET : AF_INET6, SOCK_DGRAM, IPPROTO_UDP, &sock);
	if (err)
		return err;
	address->member = sock;
	if (ipv4)
		return sock->ops->setsockopt(sock, SOL_IP, IP_ADD_MEMBERSHIP,
					     KERNEL_SOCKPTR(&request4), sizeof(request4));
	return sock->ops->setsockopt(sock, SOL_IPV6, IPV6_ADD_MEMBERSHIP,
				     KERNEL_SOCKPTR(&request6), sizeof(request6));
}

static int publish_address(struct mrs_address *address, struct net *net)
{
	int err = -ENOMEM;

	mutex_lock(&addresses_lock);
	address->site = get_site(address->link, net);
	if (address->site) {
		address->net = net;
		address->site_id = address->site->id;
		err = bind_address_ports(address);
		hash_add_rcu(mrs_addresses, &address->node, mrs_address_hash(net, &address->addr));
		if (!address->site_id)
			forget_remembered(address->link, &address->addr);
	}
	mutex_unlock(&addresses_lock);
	return err;
}

void *mrs_address_add(struct mrv_device *dev, const struct in6_addr *addr,
		      struct net_device *netdev)
{
	struct mrs_address *address = kzalloc(sizeof(*address), GFP_KERNEL_ACCOUNT);
	struct net *net;
	int err;

	if (!address)
		return ERR_PTR(-ENOMEM);
	address->link = mrs_link(dev);
	address->addr = *addr;
	address->vlan_id = rdma_vlan_dev_vlan_id(netdev);
	rcu_read_lock();
	address->ifindex = netdev->ifindex;
	net = maybe_get_net(dev_net(netdev));
	rcu_read_unlock();
	/* The namespace is ending. The GID will soon be deleted, so it stays unpublished. */
	if (!net)
		return address;

	err = rdma_is_multicast_addr(&address->addr) ? join_group(address, net) : 0;
	err = err ?: publish_address(address, net);
	if (err)
		mrs_address_del(address);
	put_net(net);
	return err ? ERR_PTR(err) : address;
}

/*
 * A netdev that is set down loses its IPv6 addresses, and so its GIDs. But connections that use
 * such an address go on by the other planes. So if it lies in a plane's subnet, it stays in the
 * table as "remembered", until it is added again or the planes close.
 */
void mrs_address_del(void *handle)
{
	struct mrs_address *address = handle;
	struct mrv_device *dev = &address->link->dev;
	bool remembered;

	if (address->member)
		sock_release(address->member);
	mutex_lock(&addresses_lock);
	remembered = address->site && !address->site_id && !address->member &&
		     !netif_running(dev->netdev) &&
		     mrn_subnets_cover(&dev->subnets, &address->addr);
	address->remembered = remembered;
	if (!remembered)
		withdraw_address(address);
	mutex_unlock(&addresses_lock);
	if (!remembered)
		kfree_rcu(address, rcu);
}

/* Did binding the UDP ports fail for @addr? Under RCU. */
bool mrs_address_lacks_ports(const struct mrv_device *dev, const struct net *net,
			     const struct in6_addr *addr)
{
	const struct mrs_address *address;

	hash_for_each_possible_rcu(mrs_addresses, address, node, mrs_address_hash(net, addr))
		if (&address->link->dev == dev && net_eq(address->net, net) &&
		    ipv6_addr_equal(&address->addr, addr))
			return !READ_ONCE(address->bound.sockets[0]);
	return false;
}
