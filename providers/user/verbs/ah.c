// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address vectors, and their handles. */
#include <netinet/ip.h>

#include "verbs.h"

struct mru_ah {
	struct metaroce_ah provider;
	struct mru_object object;
	struct mrn_ah nic;
};

int mru_route_set_source(struct ibv_context *context, struct mrn_route *route, u32 sgid_index)
{
	struct ibv_gid_entry entry;

	if (mru_query_gid(context, MRU_PORT_NUM, sgid_index, &entry))
		return EINVAL;
	memcpy(&route->src, &entry.gid, sizeof(route->src));
	route->ifindex = entry.ndev_ifindex;
	return 0;
}

int mru_av_from_attr(struct ibv_context *context, struct mrn_av *av, const struct ibv_ah_attr *attr)
{
	const struct ibv_global_route *grh = &attr->grh;

	*av = (struct mrn_av){
		.traffic_class = grh->traffic_class,
		.sgid_index = grh->sgid_index,
		.sl = attr->sl,
		.static_rate = attr->static_rate,
		.flow_label = grh->flow_label,
	};
	memcpy(&av->route.dst, &grh->dgid, sizeof(av->route.dst));
	/*
	 * Only multicast heeds the hop limit. Programs ask for 1 and still expect to cross
	 * routers, because for unicast ib_core takes the route's limit.
	 */
	if (mru_is_multicast(&av->route.dst))
		av->route.hop_limit = grh->hop_limit;
	if (!attr->is_global || attr->port_num != MRU_PORT_NUM ||
	    IN6_IS_ADDR_UNSPECIFIED(&av->route.dst) ||
	    mru_route_set_source(context, &av->route, grh->sgid_index))
		return EINVAL;
	return ipv6_addr_v4mapped(&av->route.src) == mrn_route_is_ipv4(&av->route) ? 0 : EINVAL;
}

void mru_av_to_attr(const struct mrn_av *av, struct ibv_ah_attr *attr)
{
	*attr = (struct ibv_ah_attr){
		.grh = {
			{}, av->flow_label, av->sgid_index, av->route.hop_limit ?: IPDEFTTL,
			av->traffic_class,
		},
		.sl = av->sl,
		.static_rate = av->static_rate,
		.is_global = !!av->route.ifindex,
		.port_num = av->route.ifindex ? MRU_PORT_NUM : 0,
	};
	memcpy(&attr->grh.dgid, &av->route.dst, sizeof(attr->grh.dgid));
}

struct ibv_ah *mru_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct mru_ah *ah = calloc(1, sizeof(*ah));
	int err;

	if (!ah)
		return NULL;
	ah->nic.pd = &mru_pd(pd)->nic;
	err = mru_av_from_attr(pd->context, &ah->nic.av, attr) ?:
	      mru_object_add(&ah->object, MRU_AH, pd->context, ah) ?: -mrn_ah_add(&ah->nic, true);
	if (err) {
		mru_object_del(&ah->object);
		return discard(ah, err);
	}
	atomic_inc(&mru_pd(pd)->object.users);
	ah->provider = (struct metaroce_ah){ { pd->context, pd, ah->object.handle }, ah->nic.num };
	return &ah->provider.ibv;
}

int mru_destroy_ah(struct ibv_ah *ibv)
{
	struct mru_ah *ah = container_of(ibv, struct mru_ah, provider.ibv);

	mrn_ah_del(&ah->nic);
	mru_object_del(&ah->object);
	atomic_dec(&mru_pd(ibv->pd)->object.users);
	mru_free_view(ibv->context, ah);
	return 0;
}

/* The way back to the sender of a datagram. Returns -1 and sets errno if it fails. */
int mru_init_ah_from_wc(struct ibv_context *context, u8 number, struct ibv_wc *wc,
			struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	const struct mru_port port = mru_port_now(mru_member_of(context));
	struct in6_addr own, peer;
	struct iphdr ip;
	int index;

	*attr = (struct ibv_ah_attr){
		.grh.hop_limit = U8_MAX, .sl = wc->sl, .is_global = 1, .port_num = number,
	};
	errno = EINVAL;
	if (!(wc->wc_flags & IBV_WC_GRH) || number != MRU_PORT_NUM)
		return -1;
	if (wc->sl == MRN_SL_IPV4) {
		memcpy(&ip, (u8 *)(grh + 1) - sizeof(ip), sizeof(ip));
		own = mru_map_ipv4((struct in_addr){ ip.daddr });
		peer = mru_map_ipv4((struct in_addr){ ip.saddr });
		attr->grh.traffic_class = ip.tos;
	} else {
		memcpy(&own, &grh->dgid, sizeof(own));
		memcpy(&peer, &grh->sgid, sizeof(peer));
		attr->grh.traffic_class = ntohl(grh->version_tclass_flow) >> 20;
	}
	index = mru_port_find(&port, &own, 0);
	attr->grh.sgid_index = index;
	memcpy(&attr->grh.dgid, &peer, sizeof(peer));
	return index < 0 ? -1 : 0;
}
