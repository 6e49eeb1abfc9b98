// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A device's port, from the state and the addresses of its netdevs. */
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "hub.h"

/* Programs take GID 0 unless they are told otherwise, so the most useful comes first. */
enum rank { RANK_IPV4, RANK_IPV6, RANK_LINK_LOCAL, RANKS };

static struct hub_watch changes;

static void netdevs_changed(struct hub_watch *watch, u32 events)
{
	while (recv(watch->fd, NULL, 0, MSG_DONTWAIT) >= 0 || errno == ENOBUFS)
		;
	hub_devices_follow_netdevs();
}

int hub_netdevs_watch(void)
{
	const struct sockaddr_nl groups = {
		AF_NETLINK, .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR,
	};

	changes = (struct hub_watch){
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), netdevs_changed,
	};
	if (bind(changes.fd, (const struct sockaddr *)&groups, sizeof(groups)))
		return -errno;
	return hub_watch(&changes, EPOLLIN);
}

/* Returns the netdev's speed in Mbit/s, or 0. Any socket will do for these ioctls. */
static u32 read_netdev_state(struct mru_plane *plane, u32 *least_mtu)
{
	struct ethtool_cmd link = { ETHTOOL_GSET };
	struct ifreq request = {};

	memcpy(request.ifr_name, plane->name, sizeof(request.ifr_name));
	plane->ifindex = ioctl(changes.fd, SIOCGIFINDEX, &request) ? 0 : request.ifr_ifindex;
	plane->up = !ioctl(changes.fd, SIOCGIFFLAGS, &request) && request.ifr_flags & IFF_RUNNING;
	if (!ioctl(changes.fd, SIOCGIFMTU, &request))
		*least_mtu = min_t(u32, *least_mtu, request.ifr_mtu);
	request.ifr_data = (void *)&link;
	if (!plane->up || ioctl(changes.fd, SIOCETHTOOL, &request))
		return 0;
	return ethtool_cmd_speed(&link) == (u32)SPEED_UNKNOWN ? 0 : ethtool_cmd_speed(&link);
}

/* An IPv4 address can have a label such as eth0:1. Returns 0 for another netdev's. */
static int ifindex_of(const struct mru_port *port, const char *label)
{
	size_t len = strcspn(label, ":");
	const struct mru_plane *netdevs = port->routed ? &port->home : port->planes;

	for (u32 i = 0; i < (port->routed ? 1 : port->num_planes); i++)
		if (!strncmp(netdevs[i].name, label, len) && !netdevs[i].name[len])
			return netdevs[i].ifindex;
	return 0;
}

static bool read_gid(const struct mru_port *port, const struct ifaddrs *entry, struct mru_gid *gid)
{
	int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

	if (family != AF_INET && family != AF_INET6)
		return false;
	gid->addr = mru_sockaddr_addr((const union mru_sockaddr *)entry->ifa_addr);
	gid->ifindex = ifindex_of(port, entry->ifa_name);
	return gid->ifindex;
}

static enum rank rank_of(const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped(addr) ? RANK_IPV4 :
	       IN6_IS_ADDR_LINKLOCAL(addr) ? RANK_LINK_LOCAL : RANK_IPV6;
}

static void add_gid(struct mru_port *port, const struct mru_gid *gid)
{
	if (mru_port_find(port, &gid->addr, gid->ifindex) >= 0)
		return;
	for (u32 i = 0; i < MRU_MAX_GIDS; i++) {
		if (!port->gids[i].ifindex) {
			port->gids[i] = *gid;
			return;
		}
	}
}

/*
 * An address keeps its index for as long as it lasts. A netdev that is set down loses those of
 * IPv6, but they stay ours while other planes carry their packets.
 */
static void read_gids(struct mru_port *port, const struct ifaddrs *list)
{
	const struct mru_port former = *port;
	struct mru_gid gid;

	for (u32 i = 0; i < MRU_MAX_GIDS; i++)
		if (port->home.up || !mrn_subnets_cover(&port->subnets, &port->gids[i].addr))
			memset(&port->gids[i], 0, sizeof(port->gids[i]));
	for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
		int i = read_gid(port, entry, &gid) ?
				mru_port_find(&former, &gid.addr, gid.ifindex) :
				-1;

		if (i >= 0 && (!port->gids[i].ifindex || former.gids[i].ifindex == gid.ifindex))
			port->gids[i] = gid;
	}
	for (enum rank rank = 0; rank < RANKS; rank++)
		for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next)
			if (read_gid(port, entry, &gid) && rank_of(&gid.addr) == rank)
				add_gid(port, &gid);
}

static __be64 make_guid(const struct mru_port *port, const struct ifaddrs *entry)
{
	u8 mac[8] = {};

	for (; entry; entry = entry->ifa_next)
		if (entry->ifa_addr && entry->ifa_addr->sa_family == AF_PACKET &&
		    !strcmp(entry->ifa_name, port->home.name))
			memcpy(mac, ((struct sockaddr_ll *)entry->ifa_addr)->sll_addr, sizeof(mac));
	return mru_guid_of(mac);
}

static bool has_high_hop_limit(const struct mru_plane *netdev)
{
	char path[64], text[8] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/sys/net/ipv6/conf/%s/hop_limit", netdev->name);
	file = fopen(path, "re");
	if (!file)
		return false;
	if (!fgets(text, sizeof(text), file))
		text[0] = 0;
	fclose(file);
	return strtol(text, NULL, 10) > MRN_MAX_HOPS;
}

/* Brings a port up to date, whose planes have their names. */
int hub_port_read(struct mru_port *port)
{
	struct mru_plane loopback = { "lo" };
	u32 mbps = 0, unused = 0;
	struct ifaddrs *list;

	if (getifaddrs(&list))
		return -errno;
	read_netdev_state(&port->home, &unused);
	read_netdev_state(&loopback, &unused);
	port->lacks_loopback = !loopback.up;
	port->netdev_mtu = U16_MAX;
	port->caps_hops = false;
	for (u32 i = 0; i < port->num_planes; i++) {
		mbps += read_netdev_state(&port->planes[i], &port->netdev_mtu);
		port->caps_hops |= has_high_hop_limit(&port->planes[i]);
	}
	port->gbps = DIV_ROUND_UP(mbps, 1000);
	port->guid = port->guid ?: make_guid(port, list);
	read_gids(port, list);
	freeifaddrs(list);
	return 0;
}
