// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The parent of an RDMA device: a platform device, named after the link.
 *
 * devlink needs one for its handle. And programs expect a "device" link in sysfs,
 * with the netdev under device/net/.
 */
#include <linux/platform_device.h>
#include <linux/rtnetlink.h>

#include "../nic/algorithm.h"
#include "admin.h"

static DEFINE_MUTEX(devices_lock);
static LIST_HEAD(devices);

/* devlink wants its device to have a driver. This one matches none, and is bound by hand. */
static struct platform_driver driver = {
	.driver = { .name = KBUILD_MODNAME, .suppress_bind_attrs = true },
};

int mra_parents_init(void)
{
	return platform_driver_register(&driver);
}

void mra_parents_exit(void)
{
	platform_driver_unregister(&driver);
}

/* Is @net where its netdev is, or where it has been moved to in exclusive mode? */
bool mra_belongs_to(struct mrv_device *dev, const struct net *net)
{
	return net_eq(dev->net, net) || (rdma_dev_access_netns(&dev->ibdev, net) &&
					 !rdma_dev_access_netns(&dev->ibdev, dev->net));
}

/* Returns the device's site in @net (see soft/address.c), or a negative errno. */
int mra_site_in(struct mrv_device *dev, const struct net *net)
{
	int site;

	rcu_read_lock();
	site = dev->backend->site_in(dev, net);
	rcu_read_unlock();
	return site;
}

static bool is_visible(struct mrv_device *dev, const struct net *net)
{
	return mra_belongs_to(dev, net) ||
	       (rdma_dev_access_netns(&dev->ibdev, net) && mra_site_in(dev, net) >= 0);
}

/**
 * mra_device_get() - Find a registered device
 * @net: a namespace that it belongs to, or has an address in
 * @name: its name, or NULL for any
 * @least_index: of those that are left, the one with the lowest index from this
 *
 * Return: the device, for ib_device_put(), or NULL.
 */
struct mrv_device *mra_device_get(const struct net *net, const char *name, u32 least_index)
{
	struct ib_device *ibdev, *best = NULL;
	struct mra_device *mra;

	mutex_lock(&devices_lock);
	list_for_each_entry(mra, &devices, link) {
		ibdev = &mra->dev->ibdev;
		/* Skip a device that is leaving, or overlapping users could delay that for ever. */
		if (!is_visible(mra->dev, net) || READ_ONCE(mra->dev->leaving) ||
		    !ib_device_try_get(ibdev))
			continue;
		if (ibdev->index >= least_index && (!best || ibdev->index < best->index) &&
		    (!name || !strncmp(name, ibdev->name, sizeof(ibdev->name))))
			swap(best, ibdev);
		if (ibdev)
			ib_device_put(ibdev);
	}
	mutex_unlock(&devices_lock);
	return best ? mrv_device(best) : NULL;
}

/* A device stays on the list until its last connection has gone, so this reaches them all. */
void mra_devices_withdraw(const struct metaroce_cc_ops *algorithm)
{
	struct mra_device *mra;

	mutex_lock(&devices_lock);
	list_for_each_entry(mra, &devices, link)
		mrn_algorithm_withdraw(&mra->dev->nic, algorithm);
	mutex_unlock(&devices_lock);
}

/* A device that was renamed keeps its parent's name, so a new one may need a number added. */
static struct platform_device *register_platform_device(const char *link_name)
{
	static DEFINE_MUTEX(naming);
	char name[sizeof(KBUILD_MODNAME) + IB_DEVICE_NAME_MAX];
	struct platform_device *pdev;
	struct device *taken;

	snprintf(name, sizeof(name), KBUILD_MODNAME "-%s", link_name);
	strreplace(name, '/', '!');
	mutex_lock(&naming);
	taken = bus_find_device_by_name(&platform_bus_type, NULL, name);
	pdev = platform_device_register_simple(name, taken ? PLATFORM_DEVID_AUTO :
							     PLATFORM_DEVID_NONE, NULL, 0);
	put_device(taken);
	mutex_unlock(&naming);
	return pdev;
}

static int link_netdev(struct mra_device *mra, struct net_device *netdev)
{
	if (mra->net_link[0])
		sysfs_remove_link(mra->net_dir, mra->net_link);
	strscpy(mra->net_link, netdev->name, sizeof(mra->net_link));
	return sysfs_create_link(mra->net_dir, &netdev->dev.kobj, mra->net_link);
}

static void netdev_renamed(struct mrv_device *dev)
{
	if (link_netdev(dev->admin, dev->netdev))
		ibdev_warn(&dev->ibdev, "cannot show the netdev's new name in sysfs\n");
}

/* mra_detach() follows even if this fails. */
static int mra_attach(struct mrv_device *dev, const char *name)
{
	struct mra_device *mra = kzalloc(sizeof(*mra), GFP_KERNEL);
	int err;

	if (!mra)
		return -ENOMEM;
	mra->dev = dev;
	mutex_init(&mra->bindings_lock);
	INIT_LIST_HEAD(&mra->bindings);
	mutex_lock(&devices_lock);
	list_add_tail(&mra->link, &devices);
	mutex_unlock(&devices_lock);
	/* mra_planes_changed() may look at once. */
	smp_store_release(&dev->admin, mra);
	ib_set_device_ops(&dev->ibdev, &mra_counter_ops);
	ib_set_device_ops(&dev->ibdev, &mra_resource_ops);

	mra->pdev = register_platform_device(name);
	if (IS_ERR(mra->pdev))
		return PTR_ERR(mra->pdev);
	err = device_driver_attach(&driver.driver, &mra->pdev->dev);
	if (err)
		return err;
	dev->ibdev.dev.parent = &mra->pdev->dev;

	mra->net_dir = kobject_create_and_add("net", &mra->pdev->dev.kobj);
	if (!mra->net_dir)
		return -ENOMEM;
	rtnl_lock();
	err = link_netdev(mra, dev->netdev);
	rtnl_unlock();
	return err ?: mra_devlink_create(mra);
}

static void mra_detach(struct mrv_device *dev)
{
	struct mra_device *mra = dev->admin;

	mutex_lock(&devices_lock);
	list_del(&mra->link);
	mutex_unlock(&devices_lock);
	mra_devlink_destroy(mra);
	kobject_put(mra->net_dir);
	platform_device_unregister(mra->pdev);
	mutex_destroy(&mra->bindings_lock);
	kfree(mra);
}

const struct mrv_admin mra_admin = {
	.attach = mra_attach,
	.detach = mra_detach,
	.netdev_renamed = netdev_renamed,
	.planes_changed = mra_planes_changed,
};
