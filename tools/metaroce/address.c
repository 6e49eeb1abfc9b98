// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Addresses, with IPv4 mapped into IPv6 as in a GID. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>

#include "metaroce.h"

#define ANY_PORT 2766

bool address_parse(const char *text, struct in6_addr *address)
{
	*address = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
	return inet_pton(AF_INET, text, &address->s6_addr32[3]) == 1 ||
	       inet_pton(AF_INET6, text, address) == 1;
}

const char *address_format(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		return inet_ntop(AF_INET, &address->s6_addr32[3], text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

const char *prefix_format(const struct mrn_prefix *prefix, char text[PREFIX_TEXT])
{
	size_t len = strlen(address_format(&prefix->addr, text));

	snprintf(text + len, PREFIX_TEXT - len, "/%u",
		 prefix->len - (IN6_IS_ADDR_V4MAPPED(&prefix->addr) && prefix->len >= 96 ? 96 : 0));
	return text;
}

/* With NULL, on any netdev of this namespace. */
bool address_is_on(const struct in6_addr *address, const char *netdev)
{
	bool found = false, ipv4 = IN6_IS_ADDR_V4MAPPED(address);
	struct ifaddrs *list;

	if (getifaddrs(&list))
		err(EXIT_FAILURE, "getifaddrs");
	for (const struct ifaddrs *at = list; at && !found; at = at->ifa_next) {
		const struct sockaddr_in6 *v6 = (const void *)at->ifa_addr;
		const struct sockaddr_in *v4 = (const void *)at->ifa_addr;

		/* An IPv4 address can have a label such as eth0:1. */
		at->ifa_name[strcspn(at->ifa_name, ":")] = 0;
		if (!v4 || v4->sin_family != (ipv4 ? AF_INET : AF_INET6) ||
		    (netdev && strcmp(at->ifa_name, netdev) != 0))
			continue;
		found = ipv4 ? v4->sin_addr.s_addr == address->s6_addr32[3] :
			       IN6_ARE_ADDR_EQUAL(&v6->sin6_addr, address);
	}
	freeifaddrs(list);
	return found;
}

static int common_bytes(const struct in6_addr *a, const struct in6_addr *b)
{
	int count = 0;

	while (count < sizeof(*a) && a->s6_addr[count] == b->s6_addr[count])
		count++;
	return count;
}

static int nearest_gid(const struct in6_addr *destination, json_object *device,
		       struct in6_addr *source)
{
	struct in6_addr own;
	json_object *gid;
	int best = -1;

	if (!member(device, "gids") && ask_verbs(device))
		return EADDRNOTAVAIL;
	for_each(gid, member(device, "gids")) {
		address_parse(text_of(gid, "address"), &own);
		if (IN6_IS_ADDR_V4MAPPED(&own) != IN6_IS_ADDR_V4MAPPED(destination) ||
		    IN6_IS_ADDR_LINKLOCAL(&own) != IN6_IS_ADDR_LINKLOCAL(destination) ||
		    common_bytes(&own, destination) <= best)
			continue;
		best = common_bytes(&own, destination);
		*source = own;
	}
	return best < 0 ? ENETUNREACH : 0;
}

/* Sends nothing. A link-local address is taken to be on @netdev. */
static int ask_routes(const struct in6_addr *destination, const struct netdev *netdev,
		      struct in6_addr *source)
{
	int vrf = strcmp(netdev->kind_of_master, "vrf") ? 0 : netdev->master;
	struct sockaddr_in6 name = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(ANY_PORT),
		.sin6_addr = *destination,
		.sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(destination) ? netdev->ifindex : 0,
	};
	int fd = socket(AF_INET6, SOCK_DGRAM, 0), off = 0, error = 0;
	socklen_t length = sizeof(name);

	if (fd < 0)
		return errno;
	if (setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)) ||
	    setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &vrf, sizeof(vrf)) ||
	    connect(fd, (struct sockaddr *)&name, sizeof(name)) ||
	    getsockname(fd, (struct sockaddr *)&name, &length))
		error = errno;
	close(fd);
	*source = name.sin6_addr;
	return error;
}

/*
 * The routes of this namespace know nothing of a device on DPDK, or of one that was moved here
 * without its netdev. Those of routed planes may choose the address of any of them.
 */
int address_source_for(const struct in6_addr *destination, json_object *device,
		       struct in6_addr *source)
{
	bool shared = flag_of(device, "shared");
	const struct netdev netdev = shared ? (struct netdev){} :
					      netdev_named(text_of(device, "netdev"));

	if (!shared && (flag_of(device, "dpdk") || flag_of(device, "routed") || !netdev.ifindex))
		return nearest_gid(destination, device, source);
	return ask_routes(destination, &netdev, source);
}
