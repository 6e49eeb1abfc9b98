/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Addresses, routes and IP headers, which a plane's own driver needs too. All under RCU. */
#ifndef MRS_ROUTE_H
#define MRS_ROUTE_H

#include <linux/if_vlan.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include <net/inet_ecn.h>

#include "../verbs/device.h"

#define MRS_MAX_ENCAPSULATION (VLAN_ETH_HLEN + sizeof(struct ipv6hdr) + sizeof(struct udphdr))

static inline void mrs_arrival_from_ipv4(struct mrn_arrival *arrival, const struct iphdr *ip)
{
	ipv6_addr_set_v4mapped(ip->daddr, &arrival->back.src);
	ipv6_addr_set_v4mapped(ip->saddr, &arrival->back.dst);
	arrival->ce = INET_ECN_is_ce(ip->tos);
}

static inline void mrs_arrival_from_ipv6(struct mrn_arrival *arrival, const struct ipv6hdr *ip)
{
	arrival->back.src = ip->daddr;
	arrival->back.dst = ip->saddr;
	arrival->ce = INET_ECN_is_ce(ipv6_get_dsfield(ip));
}

static inline void mrs_arrival_from_ethernet(struct mrn_arrival *arrival, const struct ethhdr *eth,
					     __be16 type)
{
	arrival->back.src = mrn_mac_to_gid(eth->h_dest);
	arrival->back.dst = mrn_mac_to_gid(eth->h_source);
	arrival->encapsulation = mrn_encapsulation_of(ntohs(type));
}

/* addressee.c */
bool mrs_plane_accepts(struct mrv_plane *plane, struct mrn_arrival *arrival);

/* header.c */
u32 mrs_encapsulate(struct mrv_plane *plane, const struct mrn_frame *frame, u8 *to);

#endif /* MRS_ROUTE_H */
