/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The seam between verbs and whatever moves packets.
 *
 * Verbs builds and checks all that follows the UDP header, apart from RoCEv2's
 * ICRC, which covers the IP header too. Packets cross the seam, in either
 * direction, with bottom halves disabled. Those that are sent also have the CPU's
 * state to themselves (cpu.c).
 *
 * A device has one struct mrv_backend, which can reach any netdev. The driver of
 * a plane's netdev may claim that plane with a struct mrv_direct, and is then
 * offered its Meta-RoCE packets first.
 */
#ifndef MRV_BACKEND_H
#define MRV_BACKEND_H

#include <linux/if_vlan.h>
#include <linux/in6.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include <net/inet_ecn.h>
#include <net/ipv6.h>

#include "../transport/payload.h"

struct mrv_device;

/* What routing rules and IPsec policies can tell packets of one route apart by. */
struct mrv_selector {
	u16 sport;
	u16 dport;
	u8 tos;
};

/* Where packets go. IPv4 addresses are mapped, as in a GID. */
struct mrv_route {
	struct in6_addr src;
	struct in6_addr dst;
	int ifindex;		/* of the netdev that has @src */
	u8 hop_limit;		/* 0 for the stack's choice */

	struct mrv_selector selector; /* that @cache was looked up with */
	u32 cookie;
	struct dst_entry *cache; /* until mrv_route_forget() */
};

static inline bool mrv_route_is_ipv4(const struct mrv_route *route)
{
	return ipv6_addr_v4mapped(&route->dst);
}

/* Of the IP and UDP headers. */
static inline u32 mrv_route_overhead(const struct mrv_route *route)
{
	return (mrv_route_is_ipv4(route) ? sizeof(struct iphdr) : sizeof(struct ipv6hdr)) +
	       sizeof(struct udphdr);
}

/* Headers, a payload of 8192 bytes that straddles pages, and a trailer. */
#define MRV_FRAME_PIECES 5

/* The payload of one UDP datagram. Each piece holds a reference to its page. */
struct mrv_frame {
	struct mrt_piece pieces[MRV_FRAME_PIECES];
	u32 count;
	u32 len;
	u8 *crc;		/* the last four bytes */
	struct page_frag *stock; /* for its headers and trailer, if it may borrow: see loan.c */
	u16 entropy;
	u8 tos;
	bool control;		/* carries no data, and should not wait behind any */
	bool borrowed;		/* a process can still write to some pieces */
	bool failed;		/* for want of memory */
};

#define MRV_NO_VLAN 0xffff

/* What the encapsulation of received packets says. */
struct mrv_arrival {
	struct mrv_route back;
	const void *ip_header;
	u16 entropy;
	u16 vlan_id;
	u8 plane;
	bool ce;
};

static inline void mrv_arrival_from_ipv4(struct mrv_arrival *arrival, const struct iphdr *ip)
{
	ipv6_addr_set_v4mapped(ip->daddr, &arrival->back.src);
	ipv6_addr_set_v4mapped(ip->saddr, &arrival->back.dst);
	arrival->ce = INET_ECN_is_ce(ip->tos);
}

static inline void mrv_arrival_from_ipv6(struct mrv_arrival *arrival, const struct ipv6hdr *ip)
{
	arrival->back.src = ip->daddr;
	arrival->back.dst = ip->saddr;
	arrival->ce = INET_ECN_is_ce(ipv6_get_dsfield(ip));
}

/* An address that a device answers to. Under RCU. */
struct mrv_address {
	struct hlist_node link;
	struct mrv_device *dev;
	struct in6_addr addr;
	int ifindex;
	u16 vlan_id;
	struct socket *member;	/* holds the membership of a multicast group */
	struct rcu_head rcu;
};

/* A member of the device's bond, or else its netdev. Changes under RTNL. */
struct mrv_plane {
	struct mrv_device *dev;
	struct net_device __rcu *netdev; /* NULL while the number is free */
	const struct mrv_direct __rcu *direct;
	void *backend_data;
	void *direct_data;
	u32 mbps;		/* 0 if unknown */
	u8 index;
	bool up;
	bool drained;
};

struct mrv_backend {
	/* Under RTNL. No send() is under way during del_plane(). */
	int (*add_plane)(struct mrv_plane *plane, struct net_device *netdev);
	void (*del_plane)(struct mrv_plane *plane);

	/* Receive Meta-RoCE on this UDP port instead. May sleep. */
	int (*listen)(struct mrv_device *dev, u16 port);

	/*
	 * Both take the frame's references, and may be given a plane that has
	 * just lost its netdev. send() may keep the frame, but not @route, until
	 * flush(), which follows on the same CPU.
	 */
	void (*send)(struct mrv_plane *plane, struct mrv_route *route, struct mrv_frame *frame);
	void (*send_datagram)(struct mrv_plane *plane, struct mrv_route *route,
			      struct mrv_frame *frame);
	void (*flush)(void);

	/* The device has no users, addresses or planes left. */
	void (*release)(struct mrv_device *dev);
};

struct mrv_direct {
	struct list_head link;

	/*
	 * Under RTNL. No send() is under way during release(), and no call of
	 * mrv_receive() for the plane may be once it has returned.
	 */
	bool (*claim)(struct mrv_plane *plane, struct net_device *netdev);
	void (*release)(struct mrv_plane *plane);

	/* As for struct mrv_backend, to which false leaves the frame. */
	bool (*send)(struct mrv_plane *plane, struct mrv_route *route, struct mrv_frame *frame);
	void (*flush)(struct mrv_plane *plane);
};

/* plane.c: the driver's netdevs come after the first call, and go before the second. */
void mrv_direct_register(struct mrv_direct *direct);
void mrv_direct_unregister(struct mrv_direct *direct);

/* address.c */
struct mrv_address *mrv_address_find(const struct net *net, const struct in6_addr *addr,
				     int ifindex);

/* route.c */
#define MRV_MAX_ENCAPSULATION (VLAN_ETH_HLEN + sizeof(struct ipv6hdr) + sizeof(struct udphdr))

struct dst_entry *mrv_route_get(struct mrv_device *dev, struct mrv_route *route,
				const struct mrv_frame *frame, u16 dport);
u32 mrv_route_mtu(const struct mrv_route *route, struct dst_entry *dst);
void mrv_route_forget(struct mrv_route *route);
void mrv_route_write(const struct mrv_route *route, struct dst_entry *dst, void *to, u8 tos,
		     const struct udphdr *udp);
void mrv_route_seed_checksum(const struct mrv_route *route, struct udphdr *udp);
u32 mrv_route_encapsulate(struct mrv_plane *plane, struct mrv_route *route,
			  const struct mrv_frame *frame, u8 *to);

/* receive.c: @len bytes of Meta-RoCE packets, all but the last of @size bytes. */
void mrv_receive(struct mrv_device *dev, struct mrv_arrival *arrival,
		 struct mrt_payload packets, u32 len, u32 size);

/* ud.c: one RoCEv2 packet, without its ICRC, which was good. */
void mrv_receive_datagram(struct mrv_device *dev, const struct mrv_arrival *arrival,
			  struct mrt_payload packet, u32 len);

/* frame.c */
void mrv_frame_drop(struct mrv_frame *frame);

/* crc.c: zlib's CRC-32 of a prefix, which may be empty, and @len bytes from @at. */
__le32 mrv_crc(const void *prefix, u32 prefix_len, struct mrt_payload *at, u32 len);

#endif /* MRV_BACKEND_H */
