// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asking the kernel about routes. */
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <unistd.h>

#include "hub.h"

struct found_route {
	int ifindex;		/* of its first next hop */
	u32 mtu;		/* 0 if it sets none */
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

static int ask_kernel(const struct nlmsghdr *request, struct found_route *route)
{
	struct mnl_socket *sock = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	static char buffer[SZ_32K] __aligned(4);
	ssize_t result;
	int err;

	if (!sock)
		return -errno;
	result = mnl_socket_sendto(sock, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(sock, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run(buffer, result, 0, 0, take_route, route);
	}
	err = result ? -errno : 0;
	mnl_socket_close(sock);
	return err;
}

/* That of the default route, of IPv4 or else of IPv6; or else loopback. */
void hub_default_netdev(char name[IF_NAMESIZE])
{
	static const int families[] = { AF_INET, AF_INET6 };
	char buffer[64] __aligned(4);
	struct found_route route = {};

	for (u32 i = 0; i < ARRAY_SIZE(families) && !route.ifindex; i++) {
		struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);

		begin_request(request, families[i], NLM_F_DUMP);
		ask_kernel(request, &route);
	}
	if (!if_indextoname(route.ifindex, name))
		strscpy(name, "lo", IF_NAMESIZE);
}

/* The route as it was configured, without a path MTU that has been learnt. */
int hub_route_room(struct mru_device *dev, const struct mrn_route *wanted)
{
	u32 len = mrn_route_is_ipv4(wanted) ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	char buffer[128] __aligned(4);
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct rtmsg *header = begin_request(request,
					     mrn_route_is_ipv4(wanted) ? AF_INET : AF_INET6, 0);
	struct found_route route = {};

	if (mru_is_on_dpdk(&hub_device(dev)->config))
		return hub_relay_room(hub_device(dev), wanted);
	header->rtm_flags = RTM_F_FIB_MATCH;
	header->rtm_dst_len = 8 * len;
	header->rtm_src_len = 8 * len;
	mnl_attr_put(request, RTA_DST, len, wanted->dst.s6_addr + sizeof(wanted->dst) - len);
	mnl_attr_put(request, RTA_SRC, len, wanted->src.s6_addr + sizeof(wanted->src) - len);
	if (IN6_IS_ADDR_LINKLOCAL(&wanted->dst))
		mnl_attr_put_u32(request, RTA_OIF, wanted->ifindex);
	return ask_kernel(request, &route) ?:
	       (int)(min(route.mtu ?: U32_MAX, hub_device(dev)->port.netdev_mtu) -
		     mrn_route_overhead(wanted));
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
	fd = socket(destination->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	from.v6.sin6_port = 0;
	to.v6.sin6_port = htons(MRU_ROCE_PORT);
	err = bind(fd, &from.any, sizeof(from)) || connect(fd, &to.any, sizeof(to)) ||
	      getsockname(fd, &from.any, &len) ? -errno : 0;
	close(fd);
	from.v6.sin6_port = source->v6.sin6_port;
	if (!err)
		*source = from;
	return err;
}
