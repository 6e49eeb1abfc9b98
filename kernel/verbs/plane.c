// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Planes: the separate networks over which a device spreads its connections. Each is a netdev,
 * and all of a device's planes are of one kind:
 *
 *  - routed: the netdevs that the operator has added, each with its own routes;
 *  - without those, the members of its bond;
 *  - without a bond, its netdev alone.
 *
 * Planes change under RTNL, and senders read them under RCU. A plane keeps its number until it
 * leaves. The transport knows them by two masks, of those that are present and those that
 * are ready. Connections notice a change in them when they next transmit.
 */
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <net/lag.h>

#include "device.h"

static LIST_HEAD(directs);	/* under RTNL */

void mrv_direct_register(struct mrv_direct *direct)
{
	rtnl_lock();
	list_add_tail(&direct->link, &directs);
	rtnl_unlock();
}
EXPORT_SYMBOL_GPL(mrv_direct_register);

void mrv_direct_unregister(struct mrv_direct *direct)
{
	rtnl_lock();
	list_del(&direct->link);
	rtnl_unlock();
}
EXPORT_SYMBOL_GPL(mrv_direct_unregister);

static bool link_is_up(const struct mrv_device *dev, const struct net_device *netdev)
{
	if (!netif_running(netdev) || !netif_carrier_ok(netdev))
		return false;
	/*
	 * net_lag_port_dev_txable() reads the data of a member's rx_handler, which a bond
	 * removes while the member is still on its list.
	 */
	return netdev == dev->netdev || dev->routed ||
	       (rcu_access_pointer(netdev->rx_handler) && net_lag_port_dev_txable(netdev));
}

static u32 mbps_of(struct net_device *netdev)
{
	struct ethtool_link_ksettings settings;

	if (__ethtool_get_link_ksettings(netdev, &settings) ||
	    settings.base.speed == (u32)SPEED_UNKNOWN)
		return 0;
	return settings.base.speed;
}

/* Tells the transport and the operator which planes are present and ready, and their speed. */
static void publish_planes(struct mrv_device *dev)
{
	u16 present = 0, ready = 0;
	struct mrv_plane *plane;
	u64 mbps = 0;

	mrv_for_each_plane(plane, dev) {
		struct net_device *netdev = rtnl_dereference(plane->netdev);

		WRITE_ONCE(plane->up, netdev && link_is_up(dev, netdev));
		if (netdev)
			present |= BIT(plane->index);
		if (plane->up && !plane->drained) {
			ready |= BIT(plane->index);
			mbps += plane->mbps;
		}
	}
	WRITE_ONCE(dev->nic.transport.present_ports, present);
	WRITE_ONCE(dev->nic.transport.ready_ports, ready);
	WRITE_ONCE(dev->nic.transport.link_gbps, min_t(u64, DIV_ROUND_UP_ULL(mbps, 1000), U16_MAX));
	mrv_planes_changed(dev);
}

/* A work item, because ethtool takes the netdev's instance lock, which a notifier may hold. */
static void read_speeds(struct work_struct *work)
{
	struct mrv_device *dev = container_of(work, struct mrv_device, speed_reader);
	struct mrv_plane *plane;

	rtnl_lock();
	mrv_for_each_plane(plane, dev)
		if (plane->up)
			plane->mbps = mbps_of(rtnl_dereference(plane->netdev));
	publish_planes(dev);
	rtnl_unlock();
}

static struct mrv_plane *find_plane(struct mrv_device *dev, const struct net_device *netdev)
{
	struct mrv_plane *plane;

	mrv_for_each_plane(plane, dev)
		if (rtnl_dereference(plane->netdev) == netdev)
			return plane;
	return NULL;
}

static int occupy_plane(struct mrv_plane *plane, struct net_device *netdev)
{
	struct mrv_device *dev = plane->dev;
	struct mrv_direct *direct;
	int err;

	err = dev->backend->add_plane(plane, netdev);
	if (err)
		return err;
	dev_hold(netdev);
	plane->mbps = 0;
	WRITE_ONCE(plane->drained, false);
	mrn_plane_renew(&dev->nic, plane->index);
	rcu_assign_pointer(plane->netdev, netdev);
	/* Invalidates the cached routes. Pairs with the acquire in mrs_way_get(). */
	smp_store_release(&dev->planes_version, dev->planes_version + 1);

	list_for_each_entry(direct, &directs, link) {
		if (direct->claim(plane, netdev)) {
			rcu_assign_pointer(plane->direct, direct);
			break;
		}
	}
	return 0;
}

static void occupy_lowest_plane(struct mrv_device *dev, struct net_device *netdev)
{
	struct mrv_plane *plane = find_plane(dev, NULL);

	if (plane && !find_plane(dev, netdev) && occupy_plane(plane, netdev))
		netdev_warn(netdev, "cannot become a Meta-RoCE plane\n");
}

static void vacate_plane(struct mrv_plane *plane)
{
	const struct mrv_direct *direct = rtnl_dereference(plane->direct);
	struct net_device *netdev = rtnl_dereference(plane->netdev);

	RCU_INIT_POINTER(plane->netdev, NULL);
	mrn_subnets_clear(&plane->dev->subnets, plane->index);
	/* As in occupy_plane(). */
	smp_store_release(&plane->dev->planes_version, plane->dev->planes_version + 1);
	publish_planes(plane->dev);
	/* Whoever has seen the netdev may still send, and then flush. */
	synchronize_net();
	RCU_INIT_POINTER(plane->direct, NULL);
	if (direct)
		direct->release(plane);
	plane->dev->backend->del_plane(plane);
	dev_put(netdev);
}

static bool is_still_plane(const struct mrv_device *dev, struct net_device *netdev)
{
	return !dev->planes_closed &&
	       (dev->routed || netdev == dev->netdev ||
		netdev_master_upper_dev_get(netdev) == dev->netdev);
}

/* Under RTNL: follows whatever has happened to the netdev and its members. */
void mrv_planes_update(struct mrv_device *dev)
{
	struct net_device *netdev;
	struct mrv_plane *plane;
	struct list_head *iter;

	mrv_for_each_plane(plane, dev) {
		netdev = rtnl_dereference(plane->netdev);
		if (netdev && !is_still_plane(dev, netdev))
			vacate_plane(plane);
	}
	if (dev->planes_closed)
		return;

	if (dev->routed && !dev->nic.transport.present_ports)
		WRITE_ONCE(dev->routed, false);
	if (!dev->routed && netif_is_lag_master(dev->netdev))
		netdev_for_each_lower_dev(dev->netdev, netdev, iter)
			occupy_lowest_plane(dev, netdev);
	else if (!dev->routed)
		occupy_lowest_plane(dev, dev->netdev);
	publish_planes(dev);
	mrv_port_update(dev);
	schedule_work(&dev->speed_reader);
}

/* Under RTNL, as is mrv_planes_close(). */
void mrv_planes_init(struct mrv_device *dev)
{
	struct mrv_plane *plane;

	mrv_for_each_plane(plane, dev) {
		plane->dev = dev;
		plane->index = plane - dev->planes;
	}
	INIT_WORK(&dev->speed_reader, read_speeds);
	mrv_planes_update(dev);
}

void mrv_planes_close(struct mrv_device *dev)
{
	dev->planes_closed = true;
	mrv_planes_update(dev);
}

/* Under RTNL: @netdev is leaving the namespace. */
void mrv_planes_forget(struct mrv_device *dev, const struct net_device *netdev)
{
	struct mrv_plane *plane = dev->routed ? find_plane(dev, netdev) : NULL;

	if (!plane)
		return;
	vacate_plane(plane);
	mrv_planes_update(dev);
}

static int refuse_plane(struct netlink_ext_ack *extack, int err, const char *why)
{
	if (extack)
		extack->_msg = why;
	return err;
}

static int check_plane_request(struct mrv_device *dev, const struct mrv_plane_request *request,
			       struct net_device *netdev, struct netlink_ext_ack *extack)
{
	const char *why;
	u32 i;

	if (!netdev || dev->planes_closed)
		return refuse_plane(extack, -ENODEV, "the device's namespace has no such netdev");
	if (netif_is_lag_master(dev->netdev))
		return refuse_plane(extack, -EOPNOTSUPP,
				    "the planes of a device on a bond are its members");
	if (netif_is_lag_port(netdev) || (netdev->flags & IFF_LOOPBACK))
		return refuse_plane(extack, -EINVAL,
				    "loopback and the members of a bond have no routes");
	if (dev->routed && find_plane(dev, netdev))
		return refuse_plane(extack, -EEXIST, "that netdev is a plane already");
	if (dev->routed && request->index >= 0 &&
	    rtnl_dereference(dev->planes[request->index].netdev))
		return refuse_plane(extack, -EEXIST, "another plane has that number");
	if (!find_plane(dev, NULL))
		return refuse_plane(extack, -ENOSPC,
				    "a device has at most " __stringify(MRT_MAX_PORTS) " planes");
	for (i = 0; i < request->num_prefixes; i++) {
		why = mrn_subnets_refuse(&dev->subnets, &request->prefixes[i]);
		if (why)
			return refuse_plane(extack, -EINVAL, why);
	}
	return 0;
}

static int add_routed_plane(struct mrv_device *dev, const struct mrv_plane_request *request,
			    struct net_device *netdev)
{
	struct mrv_plane *plane;
	int err;
	u32 i;

	/* The first routed plane takes the place of the device's own netdev. */
	if (!dev->routed && rtnl_dereference(dev->planes->netdev))
		vacate_plane(dev->planes);
	WRITE_ONCE(dev->routed, true);
	plane = request->index < 0 ? find_plane(dev, NULL) : &dev->planes[request->index];
	for (i = 0; i < request->num_prefixes; i++)
		mrn_subnets_add(&dev->subnets, plane->index, &request->prefixes[i]);
	err = occupy_plane(plane, netdev);
	if (err) {
		mrn_subnets_clear(&dev->subnets, plane->index);
		synchronize_net();
	}
	publish_planes(dev);
	mrv_planes_update(dev);
	return err;
}

int mrv_plane_add(struct mrv_device *dev, const struct mrv_plane_request *request,
		  struct netlink_ext_ack *extack)
{
	struct net_device *netdev;
	int err;

	rtnl_lock();
	netdev = __dev_get_by_name(dev->net, request->netdev);
	err = check_plane_request(dev, request, netdev, extack) ?:
	      add_routed_plane(dev, request, netdev);
	rtnl_unlock();
	if (err == -EBUSY)
		return refuse_plane(extack, err, "that netdev is a plane of another device");
	return err;
}

/* When the last routed plane is deleted, the device's own netdev is its plane again. */
int mrv_plane_del(struct mrv_device *dev, const char *name, struct netlink_ext_ack *extack)
{
	struct net_device *netdev;
	int err = 0;

	rtnl_lock();
	netdev = __dev_get_by_name(dev->net, name);
	if (netdev && dev->routed && find_plane(dev, netdev))
		mrv_planes_forget(dev, netdev);
	else
		err = refuse_plane(extack, -ENOENT, "no such plane has been added");
	rtnl_unlock();
	return err;
}

/*
 * A drained plane carries no new data of ours, but still receives (section 7.5.1). The last
 * plane that is ready cannot be drained.
 */
int mrv_plane_drain(struct mrv_plane *plane, bool drained)
{
	int err = 0;

	rtnl_lock();
	if (!rtnl_dereference(plane->netdev)) {
		err = -ENODEV;
	} else if (drained && plane->dev->nic.transport.ready_ports == BIT(plane->index)) {
		err = -EBUSY;
	} else {
		WRITE_ONCE(plane->drained, drained);
		publish_planes(plane->dev);
	}
	rtnl_unlock();
	return err;
}

/* Fills in @info. False if @plane has no netdev. */
bool mrv_plane_describe(struct mrv_plane *plane, struct mrv_plane_info *info)
{
	struct net_device *netdev;

	rcu_read_lock();
	netdev = rcu_dereference(plane->netdev);
	if (netdev) {
		strscpy(info->name, netdev->name, sizeof(info->name));
		info->direct = rcu_access_pointer(plane->direct);
		info->up = READ_ONCE(plane->up);
		info->drained = READ_ONCE(plane->drained);
		memcpy(info->prefixes, plane->dev->subnets.of[plane->index],
		       sizeof(info->prefixes));
		mrn_plane_read(&plane->dev->nic, plane->index, &info->totals);
	}
	rcu_read_unlock();
	return netdev;
}
