// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The devlink instance, with a port for each plane.
 *
 * Planes change under RTNL, which nests inside devlink's lock. So a work item
 * follows them.
 */
#include <linux/platform_device.h>

#include "admin.h"

static struct mrv_plane *plane_of_port(struct devlink_port *port)
{
	return &mra_of_devlink(port->devlink)->dev->planes[port->index];
}

static int port_state_get(struct devlink_port *port, enum devlink_port_fn_state *state,
			  enum devlink_port_fn_opstate *opstate, struct netlink_ext_ack *extack)
{
	struct mrv_plane_info info = {};

	mrv_plane_describe(plane_of_port(port), &info);
	*state = info.drained ? DEVLINK_PORT_FN_STATE_INACTIVE : DEVLINK_PORT_FN_STATE_ACTIVE;
	*opstate = info.up ? DEVLINK_PORT_FN_OPSTATE_ATTACHED : DEVLINK_PORT_FN_OPSTATE_DETACHED;
	return 0;
}

static int port_state_set(struct devlink_port *port, enum devlink_port_fn_state state,
			  struct netlink_ext_ack *extack)
{
	int err = mrv_plane_drain(plane_of_port(port), state == DEVLINK_PORT_FN_STATE_INACTIVE);

	if (err == -EBUSY)
		NL_SET_ERR_MSG_MOD(extack, "no other plane is up and active");
	return err;
}

COMPAT_DEVLINK_OPS(ops, port_ops, .port_fn_state_get = port_state_get,
		   .port_fn_state_set = port_state_set);

static bool add_port(struct mra_device *mra, unsigned int index)
{
	struct devlink_port_attrs attrs = {
		.flavour = DEVLINK_PORT_FLAVOUR_PHYSICAL,
		.phys.port_number = index,
	};
	struct devlink_port *port = &mra->ports[index];

	memset(port, 0, sizeof(*port));
	devlink_port_attrs_set(port, &attrs);
	if (compat_devlink_port_register(mra->devlink, port, index, port_ops))
		return false;
	devlink_port_type_ib_set(port, &mra->dev->ibdev);
	return true;
}

static void sync_ports(struct mra_device *mra, unsigned long wanted)
{
	unsigned int i;

	for (i = 0; i < MRT_MAX_PORTS; i++) {
		if (!test_bit(i, &wanted) && __test_and_clear_bit(i, &mra->registered_ports)) {
			devlink_port_type_clear(&mra->ports[i]);
			devlink_port_unregister(&mra->ports[i]);
		}
		if (test_bit(i, &wanted) && !test_bit(i, &mra->registered_ports) &&
		    add_port(mra, i))
			__set_bit(i, &mra->registered_ports);
	}
}

static void follow_planes(struct work_struct *work)
{
	struct mra_device *mra = container_of(work, struct mra_device, follow);

	sync_ports(mra, READ_ONCE(mra->dev->nic.transport.present_ports));
	mra_health_update(mra);
}

void mra_planes_changed(struct mrv_device *dev)
{
	struct mra_device *mra = READ_ONCE(dev->admin);

	/* Pairs with mra_devlink_create(). */
	if (mra && smp_load_acquire(&mra->following))
		schedule_work(&mra->follow);
}

int mra_devlink_create(struct mra_device *mra)
{
	struct devlink *devlink;
	int err;

	devlink = devlink_alloc_ns(&ops, sizeof(mra), mra->dev->net, &mra->pdev->dev);
	if (!devlink)
		return -ENOMEM;
	*(struct mra_device **)devlink_priv(devlink) = mra;
	err = mra_params_register(devlink);
	if (err)
		goto err_free;
	mra->reporter = compat_health_reporter_create(devlink, &mra_reporter_ops, mra);
	err = PTR_ERR_OR_ZERO(mra->reporter);
	if (err)
		goto err_params;

	mra->devlink = devlink;
	devlink_register(devlink);
	INIT_WORK(&mra->follow, follow_planes);
	/* Publishes all that follow_planes() uses. */
	smp_store_release(&mra->following, true);
	schedule_work(&mra->follow);
	flush_work(&mra->follow);
	return 0;

err_params:
	mra_params_unregister(devlink);
err_free:
	devlink_free(devlink);
	return err;
}

/* The device has no planes or packets left, so nothing schedules the work again. */
void mra_devlink_destroy(struct mra_device *mra)
{
	if (!mra->devlink)
		return;
	cancel_work_sync(&mra->follow);
	sync_ports(mra, 0);
	devlink_unregister(mra->devlink);
	devlink_health_reporter_destroy(mra->reporter);
	mra_params_unregister(mra->devlink);
	devlink_free(mra->devlink);
}
