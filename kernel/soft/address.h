/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The table of addresses, which address.c keeps and addressee.c searches. */
#ifndef MRS_ADDRESS_H
#define MRS_ADDRESS_H

#include <linux/hashtable.h>
#include <net/netns/hash.h>

#include "soft.h"

#define MRS_ADDRESS_HASH_BITS 8

struct mrs_address {
	struct hlist_node node;
	struct mrs_link *link;
	struct mrs_site *site;	/* NULL once it is withdrawn */
	const struct net *net;
	struct in6_addr addr;
	int ifindex;
	int vrf;
	u16 site_id;
	u16 vlan_id;
	bool remembered;	/* see mrs_address_del() */
	struct mrs_port_sockets bound;
	struct socket *member;	/* holds the membership of a multicast group */
	struct rcu_head rcu;
};

extern DECLARE_HASHTABLE(mrs_addresses, MRS_ADDRESS_HASH_BITS);

/*
 * Only the last byte is hashed. Planes with their own subnets change the prefix of an address
 * (see nic/subnet.c), and a packet must find it in the same bucket under any of them.
 */
static inline u32 mrs_address_hash(const struct net *net, const struct in6_addr *addr)
{
	return net_hash_mix(net) + addr->s6_addr[15];
}

#endif /* MRS_ADDRESS_H */
