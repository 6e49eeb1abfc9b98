// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The sockets that the hub makes, for its members and for itself. */
#include <linux/filter.h>
#include <netinet/udp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hub.h"

/* The kernel grants as much of this as net.core.rmem_max and wmem_max allow. */
#define BUFFER_BYTES (32 * SZ_1M)

struct option {
	int family;		/* AF_UNSPEC for both */
	int level;
	int name;
	int value;
};

static const struct option for_receiving[] = {
	{ AF_UNSPEC, SOL_SOCKET, SO_RCVBUF, BUFFER_BYTES },
	{ AF_UNSPEC, SOL_UDP, UDP_GRO, 1 },
	{ AF_INET, IPPROTO_IP, IP_PKTINFO, 1 },
	{ AF_INET, IPPROTO_IP, IP_RECVTOS, 1 },
	{ AF_INET, IPPROTO_IP, IP_RECVTTL, 1 },
	{ AF_INET, IPPROTO_IP, IP_MULTICAST_ALL, 0 },
	{ AF_INET6, IPPROTO_IPV6, IPV6_V6ONLY, 1 },
	{ AF_INET6, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1 },
	{ AF_INET6, IPPROTO_IPV6, IPV6_RECVTCLASS, 1 },
	{ AF_INET6, IPPROTO_IPV6, IPV6_RECVHOPLIMIT, 1 },
	{ AF_INET6, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0 },
	/* Hardware sends no UDP checksum: the packet has a CRC of its own. */
	{ AF_INET6, SOL_UDP, UDP_NO_CHECK6_RX, 1 },
	{},
};

/* "Don't fragment", but a learnt path MTU is ignored: it may be that of one path of many. */
static const struct option for_sending[] = {
	{ AF_UNSPEC, SOL_SOCKET, SO_SNDBUF, BUFFER_BYTES },
	{ AF_INET, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE },
	{ AF_INET6, IPPROTO_IPV6, IPV6_V6ONLY, 1 },
	{ AF_INET6, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE },
	{ AF_INET6, IPPROTO_IPV6, IPV6_DONTFRAG, 1 },
	{},
};

static int close_for_errno(int fd)
{
	int err = -errno;

	close(fd);
	return err;
}

/* With @shared, other sockets can bind the same port, but only those of the same user. */
static int open_bound(const union mru_sockaddr *address, const struct option *option, int shared,
		      int ifindex)
{
	int family = address->any.sa_family, fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	for (; option->name; option++)
		if ((!option->family || option->family == family) &&
		    setsockopt(fd, option->level, option->name, &option->value, sizeof(int)))
			return close_for_errno(fd);
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &shared, sizeof(shared)) ||
	    (ifindex && setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &ifindex, sizeof(ifindex))) ||
	    bind(fd, &address->any, sizeof(*address)))
		return close_for_errno(fd);
	return fd;
}

/*
 * A packet socket that receives @ethertype, or with 0 only sends. Receivers join one fanout
 * group, in which ports.c steers each frame to its slot's socket.
 */
static int open_for_frames(u16 ethertype)
{
	int fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, htons(ethertype));
	int size = BUFFER_BYTES, group = PACKET_FANOUT_CBPF << 16 | ethertype;

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, ethertype ? SO_RCVBUF : SO_SNDBUF, &size, sizeof(size)) ||
	    (ethertype && setsockopt(fd, SOL_PACKET, PACKET_FANOUT, &group, sizeof(group))))
		return close_for_errno(fd);
	return fd;
}

int hub_open_listener(const struct mru_endpoint *endpoint, int vrf, bool shared)
{
	if (endpoint->family == AF_PACKET)
		return open_for_frames(mrn_framings[endpoint->encapsulation].ethertype);
	return open_bound(&(union mru_sockaddr){ .v6 = { endpoint->family, htons(endpoint->port) } },
			  for_receiving, shared, vrf);
}

/*
 * Opens a socket that only sends, from the wanted port or else a random one. The port is shared:
 * an ack leaves from the source port of its data, so two processes may want the same.
 */
int hub_open_source(struct mru_device *dev, struct mru_source *source)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	union mru_sockaddr address = { .v6 = { source->family, htons(source->port) } };
	socklen_t len = sizeof(address);
	int fd = -EADDRINUSE;

	if (source->family == AF_PACKET)
		return open_for_frames(0);
	for (u32 tries = 0; fd == -EADDRINUSE && tries < MRU_SOURCES; tries++) {
		u16 port = ntohs(address.v6.sin6_port);

		/* At our own port it would join the group of listeners. */
		if (port >= MRT_ENTROPY_BASE && port != dev->udp_port)
			fd = open_bound(&address, for_sending, true, source->ifindex);
		address.v6.sin6_port = htons(MRT_ENTROPY_BASE | get_random_u32());
	}
	if (fd < 0)
		return fd;
	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &(struct sock_fprog){ 1, &drop },
		       sizeof(struct sock_fprog)) || getsockname(fd, &address.any, &len))
		return close_for_errno(fd);
	source->port = ntohs(address.v6.sin6_port);
	return fd;
}

/* Every socket that has joined gets a copy, and closing it leaves the group. */
int hub_open_group(const struct hub_device *device, const struct in6_addr *group)
{
	struct group_req request = { device->port.home.ifindex };
	union mru_sockaddr address = {};
	int fd;

	mru_sockaddr_make(&address, group, MRU_ROCE_PORT, request.gr_interface);
	memcpy(&request.gr_group, &address, sizeof(address));
	fd = open_bound(&address, for_receiving, true, device->port.vrf);
	if (fd >= 0 && setsockopt(fd, ipv6_addr_v4mapped(group) ? IPPROTO_IP : IPPROTO_IPV6,
				  MCAST_JOIN_GROUP, &request, sizeof(request)))
		return close_for_errno(fd);
	return fd;
}
