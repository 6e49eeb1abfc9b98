// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Between the addresses of sockets and those of the NIC, in which IPv4 is mapped. */
#include "device.h"

struct in6_addr mru_map_ipv4(struct in_addr addr)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), addr.s_addr } };
}

socklen_t mru_sockaddr_make(union mru_sockaddr *to, const struct in6_addr *addr, u16 port,
			    int ifindex)
{
	bool scoped = IN6_IS_ADDR_LINKLOCAL(addr) || IN6_IS_ADDR_MULTICAST(addr);

	if (ipv6_addr_v4mapped(addr)) {
		to->v4 = (struct sockaddr_in){ AF_INET, htons(port), { addr->s6_addr32[3] } };
		return sizeof(to->v4);
	}
	to->v6 = (struct sockaddr_in6){ AF_INET6, htons(port), 0, *addr, scoped ? ifindex : 0 };
	return sizeof(to->v6);
}

struct in6_addr mru_sockaddr_addr(const union mru_sockaddr *from)
{
	return from->any.sa_family == AF_INET ? mru_map_ipv4(from->v4.sin_addr) :
						from->v6.sin6_addr;
}

bool mru_is_multicast(const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped(addr) ? IN_MULTICAST(ntohl(addr->s6_addr32[3])) :
					  IN6_IS_ADDR_MULTICAST(addr);
}

/* An EUI-64 with "MR" in the middle, so that it differs from the GUID of a card's own device. */
__be64 mru_guid_of(const u8 *mac)
{
	__be64 guid;

	memcpy(&guid, (u8[]){ mac[0] | 2, mac[1], mac[2], 'M', 'R', mac[3], mac[4], mac[5] },
	       sizeof(guid));
	return guid;
}
