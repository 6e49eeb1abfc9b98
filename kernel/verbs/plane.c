// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Planes: the members of the device's bond, or else its netdev alone.
 *
 * A member takes the lowest free number when it joins, and keeps it until it
 * leaves. Connections notice a change when they next transmit.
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

static bool is_up(const struct mrv_device *dev, const struct net_device *netdev)
{
	if (!netif_running(netdev) || !netif_carrier_ok(netdev))
		return false;
	/* A member loses its handler, and with it its state, before it leaves the list. */
	return netdev == dev->netdev ||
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

static void publish(struct mrv_device *dev)
{
	u16 present = 0, ready = 0;
	struct mrv_plane *plane;
	u64 mbps = 0;

	mrv_for_each_plane(plane, dev) {
		struct net_device *netdev = rtnl_dereference(plane->netdev);

		WRITE_ONCE(plane->up, netdev && is_up(dev, netdev));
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

/* ethtool takes the netdev's instance lock, which may be held while a notifier runs. */
static void read_speeds(struct work_struct *work)
{
	struct mrv_device *dev = container_of(work, struct mrv_device, speed_reader);
	struct mrv_plane *plane;

	rtnl_lock();
	mrv_for_each_plane(plane, dev)
		if (plane->up)
			plane->mbps = mbps_of(rtnl_dereference(plane->netdev));
	publish(dev);
	rtnl_unlock();
}

static struct mrv_plane *find(struct mrv_device *dev, const struct net_device *netdev)
{
	struct mrv_plane *plane;

	mrv_for_each_plane(plane, dev)
		if (rtnl_dereference(plane->netdev) == netdev)
			return plane;
	return NULL;
}

static void add(struct mrv_device *dev, struct net_device *netdev)
{
	struct mrv_plane *plane = find(dev, NULL);
	struct mrv_direct *direct;

	if (find(dev, netdev) || !plane)
		return;
	if (dev->backend->add_plane(plane, netdev)) {
		netdev_warn(netdev, "cannot become a Meta-RoCE plane\n");
		return;
	}
	dev_hold(netdev);
	plane->mbps = 0;
	WRITE_ONCE(plane->drained, false);
	clear_bit(plane->index, &dev->nic.silent_planes);
	rcu_assign_pointer(plane->netdev, netdev);

	list_for_each_entry(direct, &directs, link) {
		if (direct->claim(plane, netdev)) {
			rcu_assign_pointer(plane->direct, direct);
			break;
		}
	}
}

static void del(struct mrv_plane *plane)
{
	const struct mrv_direct *direct = rtnl_dereference(plane->direct);
	struct net_device *netdev = rtnl_dereference(plane->netdev);

	RCU_INIT_POINTER(plane->netdev, NULL);
	publish(plane->dev);
	/* Whoever has seen the netdev may still send, and then flush. */
	synchronize_net();
	RCU_INIT_POINTER(plane->direct, NULL);
	if (direct)
		direct->release(plane);
	plane->dev->backend->del_plane(plane);
	dev_put(netdev);
}

static bool belongs(const struct mrv_device *dev, struct net_device *netdev)
{
	return !dev->planes_closed &&
	       (netdev == dev->netdev || netdev_master_upper_dev_get(netdev) == dev->netdev);
}

/* Under RTNL: follows whatever has happened to the netdev and its members. */
void mrv_planes_update(struct mrv_device *dev)
{
	struct net_device *netdev;
	struct mrv_plane *plane;
	struct list_head *iter;

	mrv_for_each_plane(plane, dev) {
		netdev = rtnl_dereference(plane->netdev);
		if (netdev && !belongs(dev, netdev))
			del(plane);
	}
	if (dev->planes_closed)
		return;

	if (netif_is_lag_master(dev->netdev))
		netdev_for_each_lower_dev(dev->netdev, netdev, iter)
			add(dev, netdev);
	else
		add(dev, dev->netdev);
	publish(dev);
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

/* Section 7.5.1: a drained plane still receives. The last one that is ready cannot be. */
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
		publish(plane->dev);
	}
	rtnl_unlock();
	return err;
}

/* False if the number is free. */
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
		info->silent = test_bit(plane->index, &plane->dev->nic.silent_planes);
	}
	rcu_read_unlock();
	return netdev;
}
