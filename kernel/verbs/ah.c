// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address vectors, and their handles. */
#include <rdma/ib_cache.h>

#include "device.h"

struct mrv_ah {
	struct ib_ah ibah;
	struct mrn_ah nic;
};

static struct mrn_ah *nic_ah(struct ib_ah *ibah)
{
	return &container_of(ibah, struct mrv_ah, ibah)->nic;
}

/*
 * The GID table also has the addresses of containers, on macvlans and ipvlans of the netdev.
 * Only a container's own processes may send from those.
 */
int mrv_route_set_source(struct mrv_device *dev, struct mrn_route *route,
			 const struct ib_gid_attr *gid, bool for_process)
{
	struct net_device *netdev;
	int site = -EADDRNOTAVAIL;

	memcpy(&route->src, &gid->gid, sizeof(route->src));
	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(gid);
	if (!IS_ERR(netdev)) {
		const struct net *net = dev_net(netdev);

		if (!for_process || net_eq(net, dev->net) || net_eq(net, current->nsproxy->net_ns))
			site = dev->backend->site_in(dev, net);
		route->ifindex = netdev->ifindex;
		route->site = site;
	}
	rcu_read_unlock();
	return min(site, 0);
}

int mrv_av_from_attr(struct mrv_device *dev, struct mrn_av *av, const struct rdma_ah_attr *attr,
		     bool for_process)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	int err;

	if (!grh->sgid_attr)
		return -EINVAL;
	*av = (struct mrn_av){
		.route.hop_limit = grh->hop_limit,
		.traffic_class = grh->traffic_class,
		.sgid_index = grh->sgid_index,
		.sl = attr->sl,
		.static_rate = attr->static_rate,
		.flow_label = grh->flow_label,
	};
	memcpy(av->dmac, attr->roce.dmac, sizeof(av->dmac));
	memcpy(&av->route.dst, &grh->dgid, sizeof(av->route.dst));
	err = mrv_route_set_source(dev, &av->route, grh->sgid_attr, for_process);
	if (!err && ipv6_addr_v4mapped(&av->route.src) != mrn_route_is_ipv4(&av->route))
		err = -EINVAL;
	return err;
}

void mrv_av_to_attr(const struct mrn_av *av, struct rdma_ah_attr *attr)
{
	memset(attr, 0, sizeof(*attr));
	if (!av->route.ifindex)
		return;
	attr->type = RDMA_AH_ATTR_TYPE_ROCE;
	attr->port_num = MRV_PORT;
	attr->sl = av->sl;
	attr->static_rate = av->static_rate;
	rdma_ah_set_grh(attr, NULL, av->flow_label, av->sgid_index, av->route.hop_limit,
			av->traffic_class);
	memcpy(&attr->grh.dgid, &av->route.dst, sizeof(attr->grh.dgid));
	memcpy(attr->roce.dmac, av->dmac, sizeof(av->dmac));
}

u32 mrv_ah_num(struct ib_ah *ibah)
{
	return nic_ah(ibah)->num;
}

static int mrv_destroy_ah(struct ib_ah *ibah, u32 destroy_flags)
{
	mrn_ah_del(nic_ah(ibah));
	return 0;
}

static int mrv_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct metaroce_create_ah_resp resp = {};
	struct mrn_ah *ah = nic_ah(ibah);
	int err;

	ah->pd = mrv_nic_pd(ibah->pd);
	err = mrv_av_from_attr(mrv_device(ibah->device), &ah->av, init->ah_attr, udata) ?:
	      mrn_ah_add(ah, init->flags & RDMA_CREATE_AH_SLEEPABLE);
	if (err)
		return err;

	resp.ah_num = ah->num;
	err = udata ? mrv_respond(udata, &resp, sizeof(resp)) : 0;
	if (err)
		mrn_ah_del(ah);
	return err;
}

static int mrv_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	mrv_av_to_attr(&nic_ah(ibah)->av, attr);
	return 0;
}

const struct ib_device_ops mrv_ah_ops = {
	.create_ah = mrv_create_ah,
	.create_user_ah = mrv_create_ah,
	.destroy_ah = mrv_destroy_ah,
	.query_ah = mrv_query_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, mrv_ah, ibah),
};
