/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Planes that each have a subnet of their own: see subnet.c. */
#ifndef MRN_SUBNET_H
#define MRN_SUBNET_H

#include "host.h"

/* A prefix leaves the last byte to the host, so all addresses of one host agree in that. */
#define MRN_MAX_SUBNET_LEN 120

/*
 * Each plane's prefix for IPv6, and then for IPv4. A length of 0 stands for none. Readers take
 * no lock, so a prefix must not change until those who have seen its length are done.
 */
struct mrn_subnets {
	struct mrn_prefix of[MRT_MAX_PORTS][2];
};

const char *mrn_subnets_refuse(const struct mrn_subnets *subnets, const struct mrn_prefix *prefix);
void mrn_subnets_add(struct mrn_subnets *subnets, u8 plane, const struct mrn_prefix *prefix);
void mrn_subnets_clear(struct mrn_subnets *subnets, u8 plane);
bool mrn_subnets_cover(const struct mrn_subnets *subnets, const struct in6_addr *addr);
bool mrn_route_onto_plane(const struct mrn_subnets *subnets, u8 plane, struct mrn_route *route);
bool mrn_route_from_plane(const struct mrn_subnets *subnets, u8 plane, const struct in6_addr *own,
			  struct mrn_route *back);

#endif /* MRN_SUBNET_H */
