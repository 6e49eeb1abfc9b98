// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The port: its netdev's state, speed, MTU and addresses, in the terms of verbs. */
#include <linux/rtnetlink.h>
#include <rdma/ib_mad.h>

#include "device.h"

static bool port_is_active(const struct mrv_device *dev)
{
	const struct mrv_plane *plane;

	if (READ_ONCE(dev->routed)) {
		mrv_for_each_plane(plane, dev)
			if (READ_ONCE(plane->up))
				return true;
		return false;
	}
	return netif_running(dev->netdev) && netif_carrier_ok(dev->netdev);
}

static enum ib_mtu active_mtu(const struct mrv_device *dev)
{
	int overhead = mrn_port_overhead(READ_ONCE(dev->nic.framing));

	return ib_mtu_int_to_enum((int)READ_ONCE(dev->netdev->mtu) - overhead);
}

u32 mrn_host_port_mtu(struct mrn_device *nic)
{
	return ib_mtu_enum_to_int(active_mtu(mrv_device_of(nic)));
}

void mrv_port_update(struct mrv_device *dev)
{
	struct ib_event event = { .device = &dev->ibdev, .element.port_num = MRV_PORT };

	ASSERT_RTNL();
	if (dev->port_active == port_is_active(dev))
		return;
	dev->port_active = !dev->port_active;
	WRITE_ONCE(dev->times_down, dev->times_down + !dev->port_active);
	if (!ib_device_try_get(&dev->ibdev))
		return;
	event.event = dev->port_active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR;
	ib_dispatch_event(&event);
	ib_device_put(&dev->ibdev);
}

/*
 * ib_get_eth_speed() would take RTNL, and warn at each call about a netdev that
 * has no speed.
 */
static void set_port_speed(u32 gbps, struct ib_port_attr *attr)
{
	const struct mrn_rate *rate = mrn_rate_below(gbps);

	attr->active_speed = rate->speed;
	attr->active_width = rate->width;
}

static int mrv_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct mrv_device *dev = mrv_device(ibdev);

	attr->state = port_is_active(dev) ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	if (attr->state == IB_PORT_ACTIVE)
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	else if (netif_running(dev->netdev))
		attr->phys_state = IB_PORT_PHYS_STATE_POLLING;
	else
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = active_mtu(dev);
	attr->phys_mtu = READ_ONCE(dev->netdev->mtu);
	attr->gid_tbl_len = MRV_MAX_GIDS;
	attr->ip_gids = true;
	attr->port_cap_flags = READ_ONCE(dev->port_caps);
	attr->max_msg_sz = MRN_MAX_MESSAGE;
	attr->pkey_tbl_len = 1;
	attr->max_vl_num = 1;
	set_port_speed(READ_ONCE(dev->nic.transport.link_gbps), attr);
	return 0;
}

static int mrv_modify_port(struct ib_device *ibdev, u32 port, int mask,
			   struct ib_port_modify *modify)
{
	struct mrv_device *dev = mrv_device(ibdev);

	if (mask)
		return -EOPNOTSUPP;
	mutex_lock(&dev->nic.mutex);
	WRITE_ONCE(dev->port_caps,
		   (dev->port_caps | modify->set_port_cap_mask) & ~modify->clr_port_cap_mask);
	mutex_unlock(&dev->nic.mutex);
	return 0;
}

static int mrv_get_port_immutable(struct ib_device *ibdev, u32 port,
				  struct ib_port_immutable *port_attr)
{
	port_attr->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	port_attr->gid_tbl_len = MRV_MAX_GIDS;
	port_attr->pkey_tbl_len = 1;
	port_attr->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static enum rdma_link_layer mrv_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static int mrv_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	if (index)
		return -EINVAL;
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

static int mrv_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct mrv_device *dev = mrv_device(attr->device);
	struct net_device *netdev = rcu_dereference_protected(attr->ndev, true);
	struct in6_addr addr;
	void *address;

	memcpy(&addr, &attr->gid, sizeof(addr));
	address = dev->backend->add_address(dev, &addr, netdev);
	if (IS_ERR(address))
		return PTR_ERR(address);
	*context = address;
	return 0;
}

static int mrv_del_gid(const struct ib_gid_attr *attr, void **context)
{
	mrv_device(attr->device)->backend->del_address(*context);
	return 0;
}

const struct ib_device_ops mrv_port_ops = {
	.add_gid = mrv_add_gid,
	.del_gid = mrv_del_gid,
	.get_link_layer = mrv_get_link_layer,
	.get_port_immutable = mrv_get_port_immutable,
	.modify_port = mrv_modify_port,
	.query_pkey = mrv_query_pkey,
	.query_port = mrv_query_port,
	COMPAT_PORT_OPS
};
