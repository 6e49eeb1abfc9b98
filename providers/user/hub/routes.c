// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asking the kernel about routes and neighbours. */
#include <linux/rtnetlink.h>
#include <unistd.h>

#include "hub.h"
#include "netlink.h"

#define DISCARD_PORT 9

struct found_neighbour {
	u8 mac[6];
	u16 state;		/* 0 if it is not known */
};

struct found_route {
	int ifindex;		/* of its first next hop */
	u32 mtu;		/* 0 if it sets none */
	bool has_gateway;
	bool local;
};

static int take_metric(const struct nlattr *attr, void *data)
{
	if (mnl_attr_get_type(attr) == RTAX_MTU)
		((struct found_route *)data)->mtu = mnl_attr_get_u32(attr);
	return MNL_CB_OK;
}

static int take_attribute(const struct nlattr *attr, void *data)
{
	struct found_route *route = data;

	if (mnl_attr_get_type(attr) == RTA_OIF)
		route->ifindex = mnl_attr_get_u32(attr);
	else if (mnl_attr_get_type(attr) == RTA_MULTIPATH)
		route->ifindex = ((struct rtnexthop *)mnl_attr_get_payload(attr))->rtnh_ifindex;
	else if (mnl_attr_get_type(attr) == RTA_METRICS)
		mnl_attr_parse_nested(attr, take_metric, route);
	else if (mnl_attr_get_type(attr) == RTA_GATEWAY || mnl_attr_get_type(attr) == RTA_VIA)
		route->has_gateway = true;
	return MNL_CB_OK;
}

/* Stops at the answer to a lookup, and in a dump at the best default route. */
static int take_route(const struct nlmsghdr *message, void *data)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);

	if (message->nlmsg_flags & NLM_F_MULTI &&
	    (header->rtm_dst_len || header->rtm_table != RT_TABLE_MAIN ||
	     header->rtm_type != RTN_UNICAST))
		return MNL_CB_OK;
	((struct found_route *)data)->local = header->rtm_type == RTN_LOCAL;
	mnl_attr_parse(message, sizeof(*header), take_attribute, data);
	return MNL_CB_STOP;
}

static struct rtmsg *begin_request(struct nlmsghdr *request, int family, u16 flags)
{
	struct rtmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_type = RTM_GETROUTE;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	header->rtm_family = family;
	return header;
}

/* Names the netdev of the default route, IPv4's before IPv6's, or "lo" if there is none. */
void hub_default_netdev(char name[IF_NAMESIZE])
{
	static const int families[] = { AF_INET, AF_INET6 };
	char buffer[64] __aligned(4);
	struct found_route route = {};

	for (u32 i = 0; i < ARRAY_SIZE(families) && !route.ifindex; i++) {
		struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);

		begin_request(request, families[i], NLM_F_DUMP);
		mru_ask_kernel(NETLINK_ROUTE, request, take_route, &route);
	}
	if (!if_indextoname(route.ifindex, name))
		strscpy(name, "lo", IF_NAMESIZE);
}

struct found_link {
	int master;
	bool in_vrf;
};

static int take_link_attribute(const struct nlattr *attr, void *data)
{
	struct found_link *link = data;
	const struct nlattr *inner;

	if (mnl_attr_get_type(attr) == IFLA_MASTER)
		link->master = mnl_attr_get_u32(attr);
	if (mnl_attr_get_type(attr) != IFLA_LINKINFO)
		return MNL_CB_OK;
	mnl_attr_for_each_nested(inner, attr)
		if (mnl_attr_get_type(inner) == IFLA_INFO_SLAVE_KIND)
			link->in_vrf = !strcmp(mnl_attr_get_str(inner), "vrf");
	return MNL_CB_OK;
}

static int take_link(const struct nlmsghdr *message, void *data)
{
	mnl_attr_parse(message, sizeof(struct ifinfomsg), take_link_attribute, data);
	return MNL_CB_STOP;
}

/* Returns the ifindex of the netdev's VRF, or 0. */
int hub_vrf_of(int ifindex)
{
	char buffer[64] __aligned(4);
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct ifinfomsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	struct found_link link = {};

	request->nlmsg_type = RTM_GETLINK;
	request->nlmsg_flags = NLM_F_REQUEST;
	header->ifi_index = ifindex;
	mru_ask_kernel(NETLINK_ROUTE, request, take_link, &link);
	return link.in_vrf ? link.master : 0;
}

/* With RTM_F_FIB_MATCH, it is the route as it was configured, without a learnt path MTU. */
static int look_up_route(struct hub_device *device, const struct mru_way *way, u32 flags,
			 struct found_route *route)
{
	const struct mru_port *port = &device->port;
	bool ipv4 = mrn_route_is_ipv4(&way->route), by_plane = way->by_plane && port->routed;
	u32 len = ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	char buffer[128] __aligned(4);
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct rtmsg *header = begin_request(request, ipv4 ? AF_INET : AF_INET6, 0);

	header->rtm_flags = flags;
	header->rtm_dst_len = 8 * len;
	mnl_attr_put(request, RTA_DST, len, way->route.dst.s6_addr + sizeof(way->route.dst) - len);
	mnl_attr_put_u16(request, RTA_DPORT, htons(device->dev.wire_port));
	/* If a lookup has a source, IPv6 only prefers the netdev that it names. */
	if (ipv4 || !by_plane) {
		header->rtm_src_len = 8 * len;
		mnl_attr_put(request, RTA_SRC, len,
			     way->route.src.s6_addr + sizeof(way->route.src) - len);
	}
	if (by_plane)
		mnl_attr_put_u32(request, RTA_OIF, port->planes[way->plane].ifindex);
	else if (port->vrf || IN6_IS_ADDR_LINKLOCAL(&way->route.dst))
		mnl_attr_put_u32(request, RTA_OIF, way->route.ifindex);
	return mru_ask_kernel(NETLINK_ROUTE, request, take_route, route);
}

static int take_neighbour(const struct nlmsghdr *message, void *data)
{
	const struct ndmsg *header = mnl_nlmsg_get_payload(message);
	struct found_neighbour *neighbour = data;
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, sizeof(*header)) {
		if (mnl_attr_get_type(attr) != NDA_LLADDR ||
		    mnl_attr_get_payload_len(attr) != sizeof(neighbour->mac))
			continue;
		memcpy(neighbour->mac, mnl_attr_get_payload(attr), sizeof(neighbour->mac));
		neighbour->state = header->ndm_state;
	}
	return MNL_CB_STOP;
}

/* Has the kernel resolve @addr. Without privilege, the only way is to send it a packet. */
static void rouse_neighbour(const struct in6_addr *addr, int ifindex)
{
	union mru_sockaddr to;
	socklen_t len = mru_sockaddr_make(&to, addr, DISCARD_PORT, ifindex);
	int fd = socket(to.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return;
	setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &ifindex, sizeof(ifindex));
	sendto(fd, NULL, 0, MSG_DONTWAIT, &to.any, len);
	close(fd);
}

static int look_up_neighbour(const struct in6_addr *addr, struct mru_hop *hop)
{
	u32 len = ipv6_addr_v4mapped(addr) ? sizeof(struct in_addr) : sizeof(*addr);
	char buffer[128] __aligned(4);
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct ndmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	struct found_neighbour neighbour = {};

	request->nlmsg_type = RTM_GETNEIGH;
	request->nlmsg_flags = NLM_F_REQUEST;
	header->ndm_family = ipv6_addr_v4mapped(addr) ? AF_INET : AF_INET6;
	header->ndm_ifindex = hop->ifindex;
	mnl_attr_put(request, NDA_DST, len, addr->s6_addr + sizeof(*addr) - len);
	mru_ask_kernel(NETLINK_ROUTE, request, take_neighbour, &neighbour);
	if (!neighbour.state || neighbour.state & NUD_STALE)
		rouse_neighbour(addr, hop->ifindex);
	memcpy(hop->mac, neighbour.mac, sizeof(hop->mac));
	return neighbour.state ? 0 : -EAGAIN;
}

/* No router forwards a frame without IP. One for this host goes by "lo", whose address is 0. */
int hub_find_hop(struct mru_device *dev, struct mru_hop *hop)
{
	const struct mru_port *port = &hub_device(dev)->port;
	struct mru_way way = { hop->route, .plane = hop->plane % port->num_planes };
	struct found_route route = {};
	int err;

	hop->ifindex = MRU_LOOPBACK;
	memset(hop->mac, 0, sizeof(hop->mac));
	if (way.route.ifindex == MRU_LOOPBACK || mru_port_find(port, &way.route.dst, 0) >= 0)
		return 0;
	if (mrn_gid_to_mac(&way.route.dst, hop->mac)) {
		hop->ifindex = port->planes[way.plane].ifindex;
		return 0;
	}
	memset(hop->mac, 0, sizeof(hop->mac));
	way = mru_way_on_wire(port, &way);
	err = look_up_route(hub_device(dev), &way, 0, &route);
	if (err || route.local)
		return err;
	hop->ifindex = way.by_plane ? port->planes[way.plane].ifindex : route.ifindex;
	return route.has_gateway ? -ENETUNREACH : look_up_neighbour(&way.route.dst, hop);
}

int hub_plane_room(struct hub_device *device, const struct mrn_route *named, u8 plane)
{
	const struct mru_port *port = &device->port;
	const struct mru_way way = mru_way_on_wire(port, &(struct mru_way){ *named, .plane = plane });
	struct found_route route = {};
	int err;

	if (mru_is_on_dpdk(&device->config))
		return hub_relay_room(device, named);
	if (device->dev.nic.framing->ethertype) {
		err = hub_find_hop(&device->dev, &(struct mru_hop){ *named, plane });
		return err && err != -EAGAIN ? err : (int)port->netdev_mtu;
	}
	return look_up_route(device, &way, RTM_F_FIB_MATCH, &route) ?:
	       (int)(min(route.mtu ?: U32_MAX, port->netdev_mtu) - mrn_route_overhead(named));
}

/* Returns the longest frame that any plane can carry by @route, or why none can. */
int hub_route_room(struct mru_device *dev, const struct mrn_route *route)
{
	struct hub_device *device = hub_device(dev);
	int room = hub_plane_room(device, route, 0);

	for (u32 i = 1; (device->port.routed || dev->nic.framing->ethertype) &&
			i < device->port.num_planes; i++)
		room = max(room, hub_plane_room(device, route, i));
	return room;
}

/*
 * With routed planes, the kernel would choose the address of some plane's netdev, which need not
 * be a GID. So this takes the first GID of the destination's kind.
 */
static int choose_routed_source(const struct mru_port *port, const union mru_sockaddr *destination,
				union mru_sockaddr *source)
{
	const struct in6_addr dst = mru_sockaddr_addr(destination);
	const struct in6_addr given = mru_sockaddr_addr(source);

	if (mru_port_find(port, &given, 0) >= 0)
		return 0;
	for (const struct mru_gid *gid = port->gids; gid < port->gids + MRU_MAX_GIDS; gid++) {
		if (gid->ifindex && ipv6_addr_v4mapped(&gid->addr) == ipv6_addr_v4mapped(&dst) &&
		    IN6_IS_ADDR_LINKLOCAL(&gid->addr) == IN6_IS_ADDR_LINKLOCAL(&dst)) {
			mru_sockaddr_make(source, &gid->addr, ntohs(source->v6.sin6_port),
					  gid->ifindex);
			return 0;
		}
	}
	return -ENETUNREACH;
}

/* Sets @source to what the kernel would choose, unless it has an address. Its port stays. */
int hub_route_source(const struct hub_device *device, const union mru_sockaddr *destination,
		     union mru_sockaddr *source)
{
	union mru_sockaddr from = *source, to = *destination;
	socklen_t len = sizeof(from);
	int err, fd;

	if (mru_is_on_dpdk(&device->config))
		return hub_relay_source(device, destination, source);
	if (device->port.routed)
		return choose_routed_source(&device->port, destination, source);
	fd = socket(destination->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	from.v6.sin6_port = 0;
	to.v6.sin6_port = htons(MRU_ROCE_PORT);
	err = setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &device->port.vrf, sizeof(int)) ||
	      bind(fd, &from.any, sizeof(from)) || connect(fd, &to.any, sizeof(to)) ||
	      getsockname(fd, &from.any, &len) ? -errno : 0;
	close(fd);
	from.v6.sin6_port = source->v6.sin6_port;
	if (!err)
		*source = from;
	return err;
}
