// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asking the kernel about netdevs, routes and neighbours, and about RDMA devices of any kind. */
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>

#include "../../providers/user/hub/netlink.h"
#include "metaroce.h"

#define MAX_ATTRIBUTE 128

/* A message's attributes by their types. They last until the callback returns. */
struct table {
	const struct nlattr *of[MAX_ATTRIBUTE];
};

static int file_attribute(const struct nlattr *attr, void *table)
{
	if (mnl_attr_get_type(attr) < MAX_ATTRIBUTE)
		((struct table *)table)->of[mnl_attr_get_type(attr)] = attr;
	return MNL_CB_OK;
}

static struct table table_of(const struct nlmsghdr *message, size_t header_len)
{
	struct table table = {};

	mnl_attr_parse(message, header_len, file_attribute, &table);
	return table;
}

static uint32_t number_in(const struct table *table, int type)
{
	return table->of[type] ? mnl_attr_get_u32(table->of[type]) : 0;
}

static const char *text_in(const struct table *table, int type)
{
	return table->of[type] ? mnl_attr_get_str(table->of[type]) : "";
}

static struct in6_addr address_in(const struct table *table, int type)
{
	size_t len = table->of[type] ? mnl_attr_get_payload_len(table->of[type]) : 0;
	struct in6_addr address = {};

	if (len == sizeof(struct in_addr))
		address.s6_addr32[2] = htonl(0xffff);
	if (len == sizeof(struct in_addr) || len == sizeof(address))
		memcpy(address.s6_addr + sizeof(address) - len,
		       mnl_attr_get_payload(table->of[type]), len);
	return address;
}

static int family_of(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address) ? AF_INET : AF_INET6;
}

static void put_address(struct nlmsghdr *request, int type, const struct in6_addr *address)
{
	size_t len = IN6_IS_ADDR_V4MAPPED(address) ? sizeof(struct in_addr) : sizeof(*address);

	mnl_attr_put(request, type, len, address->s6_addr + sizeof(*address) - len);
}

static struct nlmsghdr *begin_request(uint16_t type, bool dump)
{
	static char buffer[512] __aligned(4);
	struct nlmsghdr *request = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | (dump ? NLM_F_DUMP : NLM_F_ACK);
	return request;
}

static int take_netdev(const struct nlmsghdr *message, void *data)
{
	const struct ifinfomsg *header = mnl_nlmsg_get_payload(message);
	struct table table = table_of(message, sizeof(*header)), info = {};
	struct netdev *netdev = data;

	*netdev = (struct netdev){
		header->ifi_index, header->ifi_flags, number_in(&table, IFLA_MTU),
		number_in(&table, IFLA_MASTER),
	};
	if (table.of[IFLA_LINKINFO])
		mnl_attr_parse_nested(table.of[IFLA_LINKINFO], file_attribute, &info);
	strscpy(netdev->kind, text_in(&info, IFLA_INFO_KIND), IF_NAMESIZE);
	strscpy(netdev->kind_of_master, text_in(&info, IFLA_INFO_SLAVE_KIND), IF_NAMESIZE);
	return MNL_CB_OK;
}

struct netdev netdev_named(const char *name)
{
	struct nlmsghdr *request = begin_request(RTM_GETLINK, false);
	struct netdev netdev = {};

	mnl_nlmsg_put_extra_header(request, sizeof(struct ifinfomsg));
	if (strlen(name) >= MAX_NETDEV_NAME)
		return netdev;
	mnl_attr_put_strz(request, strlen(name) < IF_NAMESIZE ? IFLA_IFNAME : IFLA_ALT_IFNAME, name);
	mru_ask_kernel(NETLINK_ROUTE, request, take_netdev, &netdev);
	return netdev;
}

static int take_route(const struct nlmsghdr *message, void *data)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	const struct table table = table_of(message, sizeof(*header));

	*(struct found_route *)data = (struct found_route){
		number_in(&table, RTA_OIF), address_in(&table, RTA_GATEWAY),
		{ address_in(&table, RTA_DST),
		  header->rtm_dst_len + (header->rtm_family == AF_INET ? 96 : 0) },
	};
	return MNL_CB_OK;
}

/*
 * Without ports, as ib_core asks. @source may be NULL, and @ifindex 0. The route that is
 * @as_configured has its own prefix, but no netdev if it has several next hops.
 */
int route_find(const struct in6_addr *source, const struct in6_addr *destination, int ifindex,
	       bool as_configured, struct found_route *route)
{
	struct nlmsghdr *request = begin_request(RTM_GETROUTE, false);
	struct rtmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	header->rtm_family = family_of(destination);
	header->rtm_flags = as_configured ? RTM_F_FIB_MATCH : 0;
	put_address(request, RTA_DST, destination);
	if (source)
		put_address(request, RTA_SRC, source);
	if (ifindex)
		mnl_attr_put_u32(request, RTA_OIF, ifindex);
	*route = (struct found_route){};
	return -mru_ask_kernel(NETLINK_ROUTE, request, take_route, route);
}

struct search {
	const char *name;
	int found;
};

static int take_rule(const struct nlmsghdr *message, void *data)
{
	const struct table table = table_of(message, sizeof(struct fib_rule_hdr));
	struct search *search = data;

	search->found |= !strcmp(text_in(&table, FRA_OIFNAME), search->name);
	return MNL_CB_OK;
}

/* Is there a routing rule "oif @netdev"? */
bool rule_names_netdev(bool ipv4, const char *netdev)
{
	struct nlmsghdr *request = begin_request(RTM_GETRULE, true);
	struct fib_rule_hdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	struct search search = { netdev };

	header->family = ipv4 ? AF_INET : AF_INET6;
	mru_ask_kernel(NETLINK_ROUTE, request, take_rule, &search);
	return search.found;
}

struct neighbour {
	unsigned int state;
	char *mac;
};

static int take_neighbour(const struct nlmsghdr *message, void *data)
{
	const struct ndmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *attr = table_of(message, sizeof(*header)).of[NDA_LLADDR];
	struct neighbour *neighbour = data;
	const uint8_t *mac;

	neighbour->state = header->ndm_state;
	if (attr && mnl_attr_get_payload_len(attr) == 6) {
		mac = mnl_attr_get_payload(attr);
		snprintf(neighbour->mac, 18, "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
			 mac[3], mac[4], mac[5]);
	}
	return MNL_CB_OK;
}

/* Returns its NUD_ state, or 0. @mac stays as it is unless the neighbour's is known. */
unsigned int neighbour_state(const struct in6_addr *address, int ifindex, char mac[18])
{
	struct nlmsghdr *request = begin_request(RTM_GETNEIGH, false);
	struct ndmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	struct neighbour neighbour = { 0, mac };

	header->ndm_family = family_of(address);
	header->ndm_ifindex = ifindex;
	put_address(request, NDA_DST, address);
	mru_ask_kernel(NETLINK_ROUTE, request, take_neighbour, &neighbour);
	return neighbour.state;
}

static int take_rdma_device(const struct nlmsghdr *message, void *data)
{
	const struct table table = table_of(message, 0);
	struct search *search = data;

	if (!strcmp(text_in(&table, RDMA_NLDEV_ATTR_DEV_NAME), search->name))
		search->found = number_in(&table, RDMA_NLDEV_ATTR_DEV_INDEX);
	return MNL_CB_OK;
}

static struct nlmsghdr *begin_rdma_request(int command)
{
	return begin_request(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), command == RDMA_NLDEV_CMD_GET);
}

/* Returns -1 if there is no such device. */
int rdma_index_of(const char *name)
{
	struct search search = { name, -1 };

	mru_ask_kernel(NETLINK_RDMA, begin_rdma_request(RDMA_NLDEV_CMD_GET), take_rdma_device,
		       &search);
	return search.found;
}

/* These two return 0 or an errno. This one loads the module. */
int rdma_link_add(const char *name, const char *netdev)
{
	struct nlmsghdr *request = begin_rdma_request(RDMA_NLDEV_CMD_NEWLINK);

	mnl_attr_put_strz(request, RDMA_NLDEV_ATTR_DEV_NAME, name);
	mnl_attr_put_strz(request, RDMA_NLDEV_ATTR_LINK_TYPE, "metaroce");
	mnl_attr_put_strz(request, RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
	return -mru_ask_kernel(NETLINK_RDMA, request, NULL, NULL);
}

int rdma_link_delete(const char *name)
{
	int index = rdma_index_of(name);
	struct nlmsghdr *request = begin_rdma_request(RDMA_NLDEV_CMD_DELLINK);

	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, index);
	return -mru_ask_kernel(NETLINK_RDMA, request, NULL, NULL);
}
