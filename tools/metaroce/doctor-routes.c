// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What "doctor" asks of the host's addresses and routes.
 *
 * Before a connection exists, ib_core looks its route up once, and knows nothing of planes. It
 * needs that route to leave by the device's own netdev, and a neighbour there that answers.
 */
#include <linux/neighbour.h>

#include "doctor.h"

/* Of our routing table, and of the four rules just before the main table's. */
#define TABLE		2766
#define FIRST_RULE	32762
#define MAIN_RULE	32766

static struct mrn_subnets subnets_of(json_object *device)
{
	struct mrn_subnets subnets = {};
	json_object *plane, *text;
	struct mrn_prefix prefix;

	for_each(plane, member(device, "planes"))
		for_each(text, member(plane, "prefixes"))
			if (mru_parse_prefix(json_object_get_string(text), &prefix) &&
			    !mrn_subnets_refuse(&subnets, &prefix))
				mrn_subnets_add(&subnets, number_of(plane, "plane") % MRT_MAX_PORTS,
						&prefix);
	return subnets;
}

/* Peers send to our address with each plane's prefix, so the host must have those too. */
static void check_aliases(struct exam *exam, json_object *device, const struct mrn_subnets *subnets,
			  const struct in6_addr *own)
{
	char text[INET6_ADDRSTRLEN];
	json_object *plane;

	for_each(plane, member(device, "planes")) {
		u8 number = number_of(plane, "plane") % MRT_MAX_PORTS;
		const char *netdev = text_of(plane, "netdev");
		struct mrn_route route = { *own, *own };

		if (!subnets->of[number][mrn_route_is_ipv4(&route)].len)
			report(exam, PROBLEM, "planes",
			       "plane %u (%s) has no prefix for %s, as the others do; add it again with one",
			       number, netdev, address_format(own, text));
		else if (flag_of(plane, "up") && !flag_of(device, "dpdk") &&
			 mrn_route_onto_plane(subnets, number, &route) &&
			 !address_is_on(&route.src, NULL))
			report(exam, PROBLEM, "planes",
			       "plane %u lacks the address that peers send to; run: ip address add %s dev %s",
			       number, address_format(&route.src, text), netdev);
	}
}

void check_subnets(struct exam *exam, json_object *device)
{
	const struct mrn_subnets subnets = subnets_of(device);
	bool has_subnets = false, covered = false;
	struct in6_addr own;
	json_object *item;

	for_each(item, member(device, "planes"))
		has_subnets |= !!member(item, "prefixes");
	for_each(item, member(device, "gids")) {
		address_parse(text_of(item, "address"), &own);
		if (!mrn_subnets_cover(&subnets, &own))
			continue;
		covered = true;
		check_aliases(exam, device, &subnets, &own);
	}
	if (has_subnets && !covered)
		report(exam, PROBLEM, "planes", "no plane's prefix covers an address of %s",
		       text_of(device, "netdev"));
}

/* The hosts' addresses: those of the peer's route, unless that is for all or for one alone. */
static struct mrn_prefix guess_fabric(const struct mrn_route *ends)
{
	u32 least = mrn_route_is_ipv4(ends) ? 96 : 0;
	struct mrn_prefix shared = {};
	struct found_route route;

	if (!route_find(&ends->src, &ends->dst, 0, true, &route) && route.prefix.len > least &&
	    ipv6_prefix_equal(&route.prefix.addr, &ends->src, route.prefix.len))
		return route.prefix;
	for (u32 i = 0; i < 15 && ends->src.s6_addr[i] == ends->dst.s6_addr[i]; i++) {
		shared.addr.s6_addr[i] = ends->src.s6_addr[i];
		shared.len += 8;
	}
	return shared;
}

/*
 * Only ib_core looks up a route with neither a source nor ports, or by way of the dummy. The rules
 * give just those lookups a route by the dummy, which needs no neighbour, and so no living plane.
 */
static void prescribe_rules(struct exam *exam, const char *netdev, const struct mrn_route *ends)
{
	const char *ip = mrn_route_is_ipv4(ends) ? "ip" : "ip -6";
	const struct mrn_prefix fabric = guess_fabric(ends);
	char hosts[PREFIX_TEXT], own[INET6_ADDRSTRLEN];

	prefix_format(&fabric, hosts);
	address_format(&ends->src, own);
	report(exam, PROBLEM, "rdma_cm",
	       "finds no route by %s; if %s covers all hosts, run: %s route replace %s dev %s src %s table %d; %s rule add pref %d oif %s lookup %d; %s rule add pref %d from %s goto %d; %s rule add pref %d dport 1-65534 goto %d; %s rule add pref %d iif lo lookup %d",
	       netdev, hosts, ip, hosts, netdev, own, TABLE, ip, FIRST_RULE, netdev, TABLE, ip,
	       FIRST_RULE + 1, own, MAIN_RULE, ip, FIRST_RULE + 2, MAIN_RULE, ip, FIRST_RULE + 3,
	       TABLE);
}

static bool is_a_plane(json_object *device, const char *netdev)
{
	json_object *plane;

	for_each(plane, member(device, "planes"))
		if (!strcmp(text_of(plane, "netdev"), netdev))
			return true;
	return false;
}

/* An end that connects looks without a source, and one that listens by the device's netdev. */
static void check_dummy(struct exam *exam, const char *name, const struct netdev *netdev,
			const struct mrn_route *ends)
{
	struct found_route active, passive;

	if (!ends) {
		if (!rule_names_netdev(true, name) && !rule_names_netdev(false, name))
			report(exam, WARNING, "rdma_cm",
			       "needs routing rules for %s; 'metaroce doctor ADDRESS' gives them", name);
		return;
	}
	if (route_find(NULL, &ends->dst, 0, false, &active) || active.ifindex != netdev->ifindex ||
	    route_find(&ends->src, &ends->dst, netdev->ifindex, true, &passive) ||
	    passive.ifindex != netdev->ifindex)
		prescribe_rules(exam, name, ends);
	else
		report(exam, OK, "rdma_cm", "has a route by %s, whichever plane is down", name);
}

static void check_gateway(struct exam *exam, const char *name, const struct netdev *netdev,
			  const struct mrn_route *ends)
{
	char text[INET6_ADDRSTRLEN], mac[18] = "ITS-MAC-ADDRESS";
	struct found_route route;

	if (route_find(NULL, &ends->dst, 0, false, &route) || route.ifindex != netdev->ifindex) {
		report(exam, PROBLEM, "rdma_cm",
		       "needs the route to the peer to leave by %s, unless the address moves to a dummy",
		       name);
		return;
	}
	if (IN6_IS_ADDR_UNSPECIFIED(&route.gateway))
		route.gateway = ends->dst;
	if (neighbour_state(&route.gateway, netdev->ifindex, mac) & (NUD_PERMANENT | NUD_NOARP))
		report(exam, OK, "rdma_cm", "has a neighbour on %s, whichever plane is down", name);
	else
		report(exam, WARNING, "rdma_cm",
		       "no connection can start while the plane of %s is down; run: ip neighbour replace %s lladdr %s dev %s nud permanent",
		       name, address_format(&route.gateway, text), mac, name);
}

static void check_vrf(struct exam *exam, const char *name, const struct netdev *netdev,
		      const struct mrn_route *ends)
{
	struct found_route route;

	if (ends && !route_find(NULL, &ends->dst, 0, false, &route) &&
	    route.ifindex == netdev->ifindex)
		report(exam, OK, "rdma_cm", "finds %s in its VRF", name);
	else
		report(exam, WARNING, "rdma_cm",
		       "%s is in a VRF, so a program that connects must give its source address, as 'rping -I' does",
		       name);
}

void check_rdma_cm(struct exam *exam, json_object *device, const struct mrn_route *ends)
{
	const char *name = text_of(device, "netdev");
	const struct netdev netdev = netdev_named(name);

	if (flag_of(device, "in_process") || flag_of(device, "shared") || !netdev.ifindex ||
	    (ends && address_is_on(&ends->dst, NULL)))
		return;
	if (!strcmp(netdev.kind_of_master, "vrf"))
		check_vrf(exam, name, &netdev, ends);
	else if (flag_of(device, "routed") && !(netdev.flags & IFF_UP))
		report(exam, PROBLEM, "rdma_cm",
		       "no connection can start while %s is set down; run: ip link set %s up", name,
		       name);
	else if (flag_of(device, "routed") && !is_a_plane(device, name))
		check_dummy(exam, name, &netdev, ends);
	else if (flag_of(device, "routed") && ends)
		check_gateway(exam, name, &netdev, ends);
}
