// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Binding an id to an address and a port, and resolving its route. A function that returns
 * -ENODEV has found that the address is not the device's, and has changed nothing, so that the
 * kernel's rdma_cm can still be asked.
 */
#include <arpa/inet.h>

#include "cm.h"

#define FIRST_EPHEMERAL	32768
#define EPHEMERAL_PORTS	28232
#define MAX_BACKLOG	1024

/* A path's packet lifetime is 4.096 us << this, as Linux sets it for RoCE. */
#define PACKET_LIFE	16
#define PATH_EXACTLY	2

static bool is_ip(const union mru_sockaddr *address)
{
	return address->any.sa_family == AF_INET || address->any.sa_family == AF_INET6;
}

static bool is_wildcard(const union mru_sockaddr *address)
{
	return address->any.sa_family == AF_INET ? !address->v4.sin_addr.s_addr :
						   IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

static int gid_of(const struct cm_id *id, const union mru_sockaddr *address)
{
	struct in6_addr addr = mru_sockaddr_addr(address);

	return mru_port_find(&id->device->port, &addr,
			     address->any.sa_family == AF_INET6 ? address->v6.sin6_scope_id : 0);
}

/* As in Linux, loopback names no device. It differs only for a device that is on "lo". */
static bool names_no_device(const struct cm_id *id, const union mru_sockaddr *address)
{
	bool loopback = address->any.sa_family == AF_INET ?
			ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET :
			IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);

	return is_wildcard(address) || (loopback && gid_of(id, address) < 0);
}

static bool binding_covers(const struct cm_id *id, const union mru_sockaddr *bound,
			   const union mru_sockaddr *address)
{
	struct in6_addr own = mru_sockaddr_addr(bound), other = mru_sockaddr_addr(address);

	if (!is_wildcard(bound))
		return ipv6_addr_equal(&own, &other);
	return bound->any.sa_family == address->any.sa_family ||
	       (bound->any.sa_family == AF_INET6 && !id->one_family);
}

static bool is_taken(const struct cm_id *id, const union mru_sockaddr *address, bool to_listen)
{
	struct cm_id *other;

	list_for_each_entry(other, &cm_ids, link) {
		if (other == id || !other->holds_port || other->port_space != id->port_space ||
		    cm_port(&other->src) != cm_port(address))
			continue;
		if (id->reuses_address && other->reuses_address && !to_listen &&
		    other->state != CM_IS_LISTENING)
			continue;
		if (binding_covers(id, address, &other->src) ||
		    binding_covers(other, &other->src, address))
			return true;
	}
	return false;
}

static int take_port(struct cm_id *id, union mru_sockaddr *address)
{
	u32 start = get_random_u32() % EPHEMERAL_PORTS;

	if (cm_port(address))
		return is_taken(id, address, false) ? -EADDRINUSE : 0;
	for (u32 i = 0; i < EPHEMERAL_PORTS; i++) {
		address->v6.sin6_port = htons(FIRST_EPHEMERAL + (start + i) % EPHEMERAL_PORTS);
		if (!is_taken(id, address, true))
			return 0;
	}
	return -EADDRNOTAVAIL;
}

static void settle_on_device(struct cm_id *id, int gid)
{
	id->on_device = true;
	id->route = (struct mrn_route){
		id->device->port.gids[gid].addr, .ifindex = id->device->port.gids[gid].ifindex,
		CM_HOP_LIMIT,
	};
}

int cm_bind(struct cm_id *id, const union mru_sockaddr *wanted)
{
	union mru_sockaddr address = *wanted;
	int err, gid;

	if (!is_ip(&address))
		return -EAFNOSUPPORT;
	if (id->state != CM_IS_IDLE)
		return -EINVAL;
	gid = gid_of(id, &address);
	if (gid < 0 && !names_no_device(id, &address))
		return -ENODEV;
	err = take_port(id, &address);
	if (err)
		return err;
	id->src = address;
	id->holds_port = true;
	id->state = CM_IS_BOUND;
	if (gid >= 0)
		settle_on_device(id, gid);
	return 0;
}

/* @id is bound. */
int cm_listen(struct cm_id *id, u32 backlog)
{
	if (id->state != CM_IS_BOUND)
		return -EINVAL;
	if (is_taken(id, &id->src, true))
		return -EADDRINUSE;
	id->backlog = backlog && backlog < MAX_BACKLOG ? backlog : MAX_BACKLOG;
	id->state = CM_IS_LISTENING;
	return 0;
}

struct cm_id *cm_find_listener(u16 port_space, const union mru_sockaddr *address)
{
	struct cm_id *id;

	list_for_each_entry(id, &cm_ids, link)
		if (id->state == CM_IS_LISTENING && id->port_space == port_space &&
		    cm_port(&id->src) == cm_port(address) &&
		    binding_covers(id, &id->src, address) && gid_of(id, address) >= 0)
			return id;
	return NULL;
}

void cm_list_listeners(struct mru_device *dev, FILE *to)
{
	char text[INET6_ADDRSTRLEN];
	struct cm_id *id;

	list_for_each_entry(id, &cm_ids, link) {
		if (id->state != CM_IS_LISTENING || id->device != hub_device(dev))
			continue;
		if (id->src.any.sa_family == AF_INET)
			fprintf(to, " %s",
				inet_ntop(AF_INET, &id->src.v4.sin_addr, text, sizeof(text)));
		else
			fprintf(to, " [%s]",
				inet_ntop(AF_INET6, &id->src.v6.sin6_addr, text, sizeof(text)));
		fprintf(to, ":%u", cm_port(&id->src));
	}
}

/* A destination that names no device stands for this host. */
static int address_this_host(const struct cm_id *id, union mru_sockaddr *dst)
{
	const struct mru_gid *gid = id->device->port.gids;

	for (; gid < id->device->port.gids + MRU_MAX_GIDS; gid++) {
		if (gid->ifindex &&
		    ipv6_addr_v4mapped(&gid->addr) == (dst->any.sa_family == AF_INET)) {
			mru_sockaddr_make(dst, &gid->addr, cm_port(dst), gid->ifindex);
			return 0;
		}
	}
	return -ENODEV;
}

int cm_resolve_addr(struct cm_id *id, const union mru_sockaddr *given,
		    const union mru_sockaddr *wanted)
{
	union mru_sockaddr dst = *wanted, src = id->state == CM_IS_BOUND ? id->src : *given;
	int err, gid;

	if (id->state > CM_IS_BOUND || !is_ip(&dst))
		return -EINVAL;
	src.any.sa_family = src.any.sa_family ?: dst.any.sa_family;
	if (src.any.sa_family != dst.any.sa_family)
		return -EINVAL;
	if (names_no_device(id, &src))
		src = (union mru_sockaddr){ .v6 = { src.any.sa_family, src.v6.sin6_port } };
	if ((names_no_device(id, &dst) && address_this_host(id, &dst)) ||
	    (!is_wildcard(&src) && gid_of(id, &src) < 0))
		return -ENODEV;

	err = hub_route_source(id->device, &dst, &src);
	if (err) {
		cm_event_add(id, CM_ADDR_ERROR, err);
		return 0;
	}
	gid = gid_of(id, &src);
	err = gid < 0 ? -ENODEV : id->state == CM_IS_IDLE ? cm_bind(id, &src) : 0;
	if (err)
		return err;
	src.v6.sin6_port = id->src.v6.sin6_port;
	id->src = src;
	id->dst = dst;
	settle_on_device(id, gid);
	id->route.dst = mru_sockaddr_addr(&dst);
	id->state = CM_IS_ADDR_RESOLVED;
	cm_event_add(id, CM_ADDR_RESOLVED, 0);
	return 0;
}

int cm_resolve_route(struct cm_id *id)
{
	if (id->state != CM_IS_ADDR_RESOLVED)
		return -EINVAL;
	id->terms.mtu = fls(mru_port_payload(&id->device->dev, &id->device->port)) - 8;
	if (!id->has_ack_timeout)
		id->terms.ack_timeout = PACKET_LIFE + 1;
	id->state = CM_IS_ROUTE_RESOLVED;
	cm_event_add(id, CM_ROUTE_RESOLVED, 0);
	return 0;
}

void cm_describe_route(const struct cm_id *id, struct rdma_ucm_query_route_resp *resp)
{
	struct ib_user_path_rec *path = resp->ib_route;

	resp->src_addr = id->src.v6;
	resp->dst_addr = id->dst.v6;
	if (!id->on_device)
		return;
	resp->node_guid = id->device->port.guid;
	resp->ibdev_index = MRU_DEVICE_INDEX;
	resp->port_num = 1;
	resp->num_paths = id->state >= CM_IS_ROUTE_RESOLVED;
	*path = (struct ib_user_path_rec){
		.reversible = 1,
		.mtu = id->terms.mtu,
		.pkey = 0xffff,
		.hop_limit = id->route.hop_limit,
		.traffic_class = id->tos,
		.mtu_selector = PATH_EXACTLY,
		.packet_life_time_selector = PATH_EXACTLY,
		.packet_life_time = PACKET_LIFE,
	};
	memcpy(path->sgid, &id->route.src, sizeof(path->sgid));
	memcpy(path->dgid, &id->route.dst, sizeof(path->dgid));
}

void cm_describe_vector(const struct cm_id *id, const struct in6_addr *dst,
			struct ib_uverbs_ah_attr *attr)
{
	*attr = (struct ib_uverbs_ah_attr){
		.grh.sgid_index = mru_port_find(&id->device->port, &id->route.src,
						id->route.ifindex),
		.grh.hop_limit = id->route.hop_limit,
		.grh.traffic_class = id->tos,
		.is_global = 1,
		.port_num = 1,
	};
	memcpy(attr->grh.dgid, dst, sizeof(attr->grh.dgid));
}
