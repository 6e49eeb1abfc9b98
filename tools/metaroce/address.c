// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Addresses, with IPv4 mapped into IPv6 as in a GID. */
#include <arpa/inet.h>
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
static int ask_routes(const struct in6_addr *destination, const char *netdev,
		      struct in6_addr *source)
{
	struct sockaddr_in6 name = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(ANY_PORT),
		.sin6_addr = *destination,
		.sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(destination) ? if_nametoindex(netdev) : 0,
	};
	int fd = socket(AF_INET6, SOCK_DGRAM, 0), off = 0, error = 0;
	socklen_t length = sizeof(name);

	if (fd < 0)
		return errno;
	if (setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)) ||
	    connect(fd, (struct sockaddr *)&name, sizeof(name)) ||
	    getsockname(fd, (struct sockaddr *)&name, &length))
		error = errno;
	close(fd);
	*source = name.sin6_addr;
	return error;
}

/* The kernel knows nothing of a device on DPDK. */
int address_source_for(const struct in6_addr *destination, json_object *device,
		       struct in6_addr *source)
{
	return flag_of(device, "dpdk") ? nearest_gid(destination, device, source) :
					 ask_routes(destination, text_of(device, "netdev"), source);
}
