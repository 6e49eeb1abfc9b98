/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Packets as they pass between the NIC and its host. The NIC builds and checks all that
 * follows the UDP header, or without IP the Ethernet header. Only RoCEv2's ICRC is the
 * host's, because it covers the IP header too.
 * Include host.h for this.
 */
#ifndef MRN_PACKET_H
#define MRN_PACKET_H

#define MRN_IPV4_LEN	20
#define MRN_IPV6_LEN	40
#define MRN_UDP_LEN	8

/* Section 4.2.1: a higher hop limit would mark a Meta-RoCE packet of IPv6 as a retransmission. */
#define MRN_MAX_HOPS	127

/* Where packets go. IPv4 addresses are mapped, as in a GID. */
struct mrn_route {
	struct in6_addr src;
	struct in6_addr dst;
	int ifindex;		/* of the interface that has @src */
	u8 hop_limit;		/* 0 for the host's choice */
	u16 site;		/* the host's number for the network namespace of @ifindex, or 0 */
};

/* IPv4 is mapped, so its lengths start at 96. */
struct mrn_prefix {
	struct in6_addr addr;
	u32 len;
};

static inline bool mrn_route_is_ipv4(const struct mrn_route *route)
{
	return ipv6_addr_v4mapped(&route->dst);
}

static inline bool mrn_same_ends(const struct mrn_route *a, const struct mrn_route *b)
{
	return a->ifindex == b->ifindex && a->site == b->site &&
	       ipv6_addr_equal(&a->dst, &b->dst) && ipv6_addr_equal(&a->src, &b->src);
}

/* Of the IP and UDP headers. */
static inline u32 mrn_route_overhead(const struct mrn_route *route)
{
	return (mrn_route_is_ipv4(route) ? MRN_IPV4_LEN : MRN_IPV6_LEN) + MRN_UDP_LEN;
}

/* Headers, a payload of 8192 bytes that straddles blocks, and a trailer. */
#define MRN_FRAME_PIECES 5

/* The payload of one UDP datagram or Ethernet frame, and the way that it is to take. */
struct mrn_frame {
	struct mrt_piece pieces[MRN_FRAME_PIECES];
	u32 count;
	u32 len;
	u8 *header;		/* its framing's */
	u8 *trailer;		/* likewise, or a datagram's ICRC */
	u8 marks;		/* a bit for each piece, for the host's own use */
	void *draft;		/* the host's too */

	struct mrn_device *dev;
	const struct mrn_framing *framing;
	const struct mrn_keyring *keyring; /* these two under PSP */
	u64 iv;
	struct mrn_route route;
	u32 qpn;		/* of its sender */
	u16 entropy;
	u16 queue;		/* of the arrivals that it answers, or 0 */
	u16 sequence;		/* counts up along a flow's new packets */
	u8 tos;
	u8 plane;
	bool control;		/* carries no data, and should not wait behind any */
	bool confirmed;		/* the peer has lately shown that this route works */
	bool vital;		/* freeing memory may depend on it, as with a swap device */
	bool borrowed;		/* a process can still write to some pieces */
	bool failed;		/* for want of memory */
};

#define MRN_NO_VLAN 0xffff

/* What the encapsulation of received packets says. */
struct mrn_arrival {
	struct mrn_route back;
	const void *ip_header;
	struct mrn_held *held;	/* the NIC's own: see psp.c */
	u16 entropy;
	u16 queue;		/* the host's name for where they came in, or 0 */
	u16 vlan_id;
	u8 plane;
	u8 encapsulation;	/* by their EtherType or UDP port */
	bool ce;
};

/* What PSP's header says of a received packet. */
struct mrn_seal {
	u64 iv;
	u32 spi;
};

#endif /* MRN_PACKET_H */
