// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Links: devices that "rdma link add" makes on a netdev.
 *
 * A link ends with "rdma link delete", with its netdev, with its namespace or
 * with the module. ib_core fences those against each other.
 */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <rdma/rdma_netlink.h>

#include "soft.h"

/* Nests inside RTNL. The list can also be read under RCU. */
static DEFINE_MUTEX(links_lock);
static LIST_HEAD(links);

/* Does some link have member.c's hooks on @netdev? Under RTNL. links_lock may be held. */
static bool is_hooked(const struct net_device *netdev)
{
	const struct mrv_plane *plane;
	struct mrs_link *link;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(link, &links, entry)
		mrv_for_each_plane(plane, &link->dev)
			found |= rcu_access_pointer(plane->netdev) == netdev &&
				 mrs_plane(plane)->num_hooks;
	rcu_read_unlock();
	return found;
}

/* An sk_buff can note only one plane (see member.c), so devices cannot share a routed one. */
static int add_plane(struct mrv_plane *plane, struct net_device *netdev)
{
	if (plane->dev->routed && is_hooked(netdev))
		return -EBUSY;
	return mrs_backlog_open(&mrs_plane(plane)->backlog, plane->dev->net) ?:
	       mrs_member_hook(plane, netdev);
}

/*
 * An address that mrs_address_del() has remembered outlives its GID, and still leads packets
 * to the device. That must stop when the planes close, before the device cancels its work.
 */
static void del_plane(struct mrv_plane *plane)
{
	mrs_member_unhook(plane);
	if (plane->dev->planes_closed)
		mrs_addresses_forget(mrs_link(plane->dev));
}

static void release_link(struct mrv_device *dev)
{
	struct mrs_link *link = mrs_link(dev);
	u32 i;

	for (i = 0; i < MRT_MAX_PORTS; i++)
		mrs_backlog_close(&link->planes[i].backlog);
	mutex_lock(&links_lock);
	list_del_rcu(&link->entry);
	mutex_unlock(&links_lock);
	synchronize_net();
	mrs_addresses_close(link);
}

static const struct mrv_backend backend = {
	.add_plane = add_plane,
	.del_plane = del_plane,
	.add_address = mrs_address_add,
	.del_address = mrs_address_del,
	.site_in = mrs_site_in,
	.listen = mrs_listen,
	.route_room = mrs_route_room,
	.has_room = mrs_has_room,
	.send = mrs_send,
	.send_datagram = mrs_send_datagram,
	.flush = mrs_flush,
	.release = release_link,
};

static struct mrs_link *find_link(const struct net_device *netdev)
{
	struct mrs_link *link;

	list_for_each_entry(link, &links, entry)
		if (link->dev.netdev == netdev && !link->orphaned)
			return link;
	return NULL;
}

static bool guid_in_use(__be64 guid)
{
	struct mrs_link *link;

	list_for_each_entry(link, &links, entry)
		if (link->dev.ibdev.node_guid == guid)
			return true;
	return false;
}

/*
 * Consumers tell devices apart by their GUIDs. Netdevs in different namespaces can have the same
 * MAC address, so a GUID that is taken gives way to a random one.
 */
static __be64 choose_guid(const struct net_device *netdev)
{
	u8 mac[ETH_ALEN] = {};
	__be64 guid;

	if (netdev->addr_len == ETH_ALEN)
		memcpy(mac, netdev->dev_addr, ETH_ALEN);
	addrconf_addr_eui48((u8 *)&guid, mac);
	while (!is_valid_ether_addr(mac) || guid_in_use(guid)) {
		eth_random_addr(mac);
		addrconf_addr_eui48((u8 *)&guid, mac);
	}
	return guid;
}

/*
 * Under RTNL. A link that is asked for on a VLAN is made on the netdev below, because ib_core
 * gives a device the addresses of its netdev's VLANs too.
 */
static struct mrs_link *create_link(struct net_device *netdev)
{
	struct net *net = dev_net(netdev);
	struct mrs_link *link;
	u32 i;

	if (netdev->reg_state != NETREG_REGISTERED)
		return ERR_PTR(-ENODEV);
	if (is_vlan_dev(netdev))
		netdev = vlan_dev_real_dev(netdev);
	if (!net_eq(dev_net(netdev), net))
		return ERR_PTR(-EXDEV);
	if (find_link(netdev))
		return ERR_PTR(-EEXIST);

	link = ib_alloc_device(mrs_link, dev.ibdev);
	if (!link)
		return ERR_PTR(-ENOMEM);
	for (i = 0; i < MRT_MAX_PORTS; i++)
		mrs_backlog_init(&link->planes[i].backlog);
	xa_init_flags(&link->sites, XA_FLAGS_ALLOC);
	mrv_device_init(&link->dev, &backend, netdev);
	link->dev.ibdev.node_guid = choose_guid(netdev);
	list_add_tail_rcu(&link->entry, &links);
	return link;
}

static int mrs_newlink(const char *name, struct net_device *netdev)
{
	struct ib_device *ibdev;
	struct mrs_link *link;
	bool orphaned;
	int err;

	rtnl_lock();
	mutex_lock(&links_lock);
	link = create_link(netdev);
	mutex_unlock(&links_lock);
	rtnl_unlock();
	if (IS_ERR(link))
		return PTR_ERR(link);

	/* From the moment that it is registered, another process can delete it. */
	ibdev = &link->dev.ibdev;
	get_device(&ibdev->dev);
	err = mrs_addresses_open(link) ?: mrv_device_register(&link->dev, name);
	if (err) {
		ib_dealloc_device(ibdev);
		goto out;
	}

	mutex_lock(&links_lock);
	link->registered = true;
	orphaned = link->orphaned;
	mutex_unlock(&links_lock);
	if (orphaned) {
		ib_unregister_device(ibdev);
		err = -ENODEV;
	}
out:
	put_device(&ibdev->dev);
	return err;
}

static struct rdma_link_ops link_ops = {
	.type = "metaroce",
	.newlink = mrs_newlink,
};

/*
 * Every link of the namespace is updated, because a netdev that has just left a bond no longer
 * says which bond that was.
 */
static void update_planes(const struct net_device *netdev, unsigned long event)
{
	bool changed = event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE ||
		       event == NETDEV_CHANGEUPPER || event == NETDEV_CHANGELOWERSTATE;
	struct mrs_link *link;

	list_for_each_entry(link, &links, entry) {
		if (!net_eq(link->dev.net, dev_net(netdev)))
			continue;
		if (changed)
			mrv_planes_update(&link->dev);
		else if (event == NETDEV_UNREGISTER && netdev != link->dev.netdev)
			mrv_planes_forget(&link->dev, netdev);
	}
}

static int mrs_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct mrs_link *link;

	if (event == NETDEV_CHANGEUPPER)
		mrs_addresses_follow_vrf(netdev);
	mutex_lock(&links_lock);
	update_planes(netdev, event);
	link = find_link(netdev);
	if (link && event == NETDEV_UNREGISTER) {
		link->orphaned = true;
		mrv_planes_close(&link->dev);
	}
	if (link && ib_device_try_get(&link->dev.ibdev)) {
		/* Unregistering takes RTNL, which we hold, so it is queued. */
		if (link->orphaned)
			ib_unregister_device_queued(&link->dev.ibdev);
		else
			mrv_netdev_event(&link->dev, event);
		ib_device_put(&link->dev.ibdev);
	}
	mutex_unlock(&links_lock);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = {
	.notifier_call = mrs_netdev_event,
};

static struct ib_device *hold_link_in(const struct net *net)
{
	struct ib_device *ibdev = NULL;
	struct mrs_link *link;

	mutex_lock(&links_lock);
	list_for_each_entry(link, &links, entry) {
		if (link->registered && net_eq(link->dev.net, net)) {
			ibdev = &link->dev.ibdev;
			get_device(&ibdev->dev);
			break;
		}
	}
	mutex_unlock(&links_lock);
	return ibdev;
}

/* A link's sockets and devlink instance must be gone before the namespace's own parts. */
static void __net_exit mrs_net_pre_exit(struct net *net)
{
	struct ib_device *ibdev;

	while ((ibdev = hold_link_in(net))) {
		ib_unregister_device(ibdev);
		put_device(&ibdev->dev);
	}
	mrs_addresses_evict(net);
}

static struct pernet_operations pernet_ops = {
	.pre_exit = mrs_net_pre_exit,
};

int mrs_init(void)
{
	int err;

	err = mrs_zerocopy_init();
	if (err)
		return err;
	err = register_pernet_subsys(&pernet_ops);
	if (err)
		goto err_zerocopy;
	err = register_netdevice_notifier(&notifier);
	if (err)
		goto err_pernet;
	mrs_ethernet_init();
	rdma_link_register(&link_ops);
	return 0;

err_pernet:
	unregister_pernet_subsys(&pernet_ops);
err_zerocopy:
	mrs_zerocopy_exit();
	return err;
}

void mrs_exit(void)
{
	rdma_link_unregister(&link_ops);
	ib_unregister_driver(METAROCE_DRIVER_ID);
	mrs_ethernet_exit();
	unregister_netdevice_notifier(&notifier);
	unregister_pernet_subsys(&pernet_ops);
	mrs_zerocopy_exit();
}
