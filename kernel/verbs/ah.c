// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address vectors, and the handles by which a send ring names them. */
#include <rdma/ib_cache.h>

#include "device.h"

struct mrv_ah {
	struct ib_ah ibah;
	struct rdma_ah_attr attr;
	struct mrv_route route;
	u32 num;
};

static struct mrv_ah *mrv_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct mrv_ah, ibah);
}

int mrv_route_set_source(struct mrv_device *dev, struct mrv_route *route,
			 const struct ib_gid_attr *gid)
{
	struct net_device *netdev;
	int err = 0;

	memcpy(&route->src, &gid->gid, sizeof(route->src));
	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(gid);
	if (IS_ERR(netdev) || !net_eq(dev_net(netdev), dev->net))
		err = -EADDRNOTAVAIL;
	else
		route->ifindex = netdev->ifindex;
	rcu_read_unlock();
	return err;
}

int mrv_route_init(struct mrv_device *dev, struct mrv_route *route, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	int err;

	if (!grh->sgid_attr)
		return -EINVAL;
	*route = (struct mrv_route){ .hop_limit = grh->hop_limit };
	memcpy(&route->dst, &grh->dgid, sizeof(route->dst));
	err = mrv_route_set_source(dev, route, grh->sgid_attr);
	if (!err && ipv6_addr_v4mapped(&route->src) != mrv_route_is_ipv4(route))
		err = -EINVAL;
	return err;
}

bool mrv_ah_find(const struct ib_pd *pd, u32 ah_num, struct mrv_route *route, u8 *tos)
{
	struct xarray *ahs = &mrv_device(pd->device)->ahs;
	unsigned long flags;
	struct mrv_ah *ah;
	bool found;

	xa_lock_irqsave(ahs, flags);
	ah = xa_load(ahs, ah_num);
	found = ah && ah->ibah.pd == pd;
	if (found) {
		*route = ah->route;
		*tos = ah->attr.grh.traffic_class;
	}
	xa_unlock_irqrestore(ahs, flags);
	return found;
}

u32 mrv_ah_num(struct ib_ah *ibah)
{
	return mrv_ah(ibah)->num;
}

static int add_ah(struct mrv_device *dev, struct mrv_ah *ah, bool may_sleep)
{
	unsigned long flags;
	int err;

	if (may_sleep)
		return xa_alloc_cyclic_irq(&dev->ahs, &ah->num, ah, xa_limit_31b, &dev->next_ah,
					   GFP_KERNEL);
	xa_lock_irqsave(&dev->ahs, flags);
	err = __xa_alloc_cyclic(&dev->ahs, &ah->num, ah, xa_limit_31b, &dev->next_ah, GFP_ATOMIC);
	xa_unlock_irqrestore(&dev->ahs, flags);
	return err;
}

static int destroy_ah(struct ib_ah *ibah, u32 destroy_flags)
{
	struct mrv_device *dev = mrv_device(ibah->device);
	unsigned long flags;

	xa_lock_irqsave(&dev->ahs, flags);
	__xa_erase(&dev->ahs, mrv_ah(ibah)->num);
	xa_unlock_irqrestore(&dev->ahs, flags);
	mrv_uncharge(dev, MRV_RES_AH);
	return 0;
}

static int create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct mrv_device *dev = mrv_device(ibah->device);
	struct metaroce_create_ah_resp resp = {};
	struct mrv_ah *ah = mrv_ah(ibah);
	int err;

	err = mrv_route_init(dev, &ah->route, init->ah_attr) ?: mrv_charge(dev, MRV_RES_AH);
	if (err)
		return err;
	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL;

	err = add_ah(dev, ah, init->flags & RDMA_CREATE_AH_SLEEPABLE);
	if (err < 0) {
		mrv_uncharge(dev, MRV_RES_AH);
		return err;
	}

	resp.ah_num = ah->num;
	err = udata ? mrv_respond(udata, &resp, sizeof(resp)) : 0;
	if (err)
		destroy_ah(ibah, 0);
	return err;
}

static int query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = mrv_ah(ibah)->attr;
	return 0;
}

const struct ib_device_ops mrv_ah_ops = {
	.create_ah = create_ah,
	.create_user_ah = create_ah,
	.destroy_ah = destroy_ah,
	.query_ah = query_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, mrv_ah, ibah),
};
