// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A connection with several addresses (section 10.8). All under its lock.
 *
 * The addresses all belong to one bond, and do not name a port. So their order does: the nth
 * source leaves by plane n, and the nth destination is the peer's port n. With more addresses
 * than planes, the count wraps.
 */
#include "conn.h"

/* What rdma_cm takes off a link's MTU for RoCE's headers, and the most that it then chooses. */
#define ROCE_OVERHEAD	96
#define ROCE_MAX_MTU	4096

struct mrn_paths {
	/* Pair n is ends[n]. With @pools, every source is paired with every destination. */
	struct mrn_route ends[METAROCE_MAX_ADDRESSES];
	u8 sources;
	u8 destinations;
	bool pools;
	struct mrt_pair pairs[MRT_MAX_PAIRS];
};

static bool has_end(const struct mrn_paths *paths, const struct mrn_route *route, u8 kind)
{
	u32 i, count = kind == METAROCE_ADDRESS_DESTINATION ? paths->destinations : paths->sources;

	for (i = 0; i < count; i++) {
		const struct mrn_route *end = &paths->ends[i];
		bool src = end->ifindex == route->ifindex && end->site == route->site &&
			   ipv6_addr_equal(&end->src, &route->src);
		bool dst = ipv6_addr_equal(&end->dst, &route->dst);

		if ((src || kind == METAROCE_ADDRESS_DESTINATION) &&
		    (dst || kind == METAROCE_ADDRESS_SOURCE))
			return true;
	}
	return false;
}

static int append_address(struct mrn_paths *paths, const struct mrn_route *route, u8 kind)
{
	bool src = kind != METAROCE_ADDRESS_DESTINATION, dst = kind != METAROCE_ADDRESS_SOURCE;
	u32 sources = paths->sources + src, destinations = paths->destinations + dst;
	bool pools = kind != METAROCE_ADDRESS_PAIR;

	if ((paths->sources || paths->destinations) && pools != paths->pools)
		return -EINVAL;
	if (has_end(paths, route, kind))
		return 0;
	if (max(sources, destinations) > METAROCE_MAX_ADDRESSES ||
	    (pools && sources * destinations > MRT_MAX_PAIRS))
		return -ENOSPC;

	if (src) {
		paths->ends[paths->sources].src = route->src;
		paths->ends[paths->sources].ifindex = route->ifindex;
		paths->ends[paths->sources].site = route->site;
	}
	if (dst)
		paths->ends[paths->destinations].dst = route->dst;
	paths->sources = sources;
	paths->destinations = destinations;
	paths->pools = pools;
	return 0;
}

/**
 * mrn_paths_extend() - Add addresses to a copy of those that a connection has
 * @old: what it has, or NULL
 * @addresses: what to add
 * @count: how many
 * @vector: an ordinary address vector to add after them, or NULL
 *
 * Return: the copy, for kfree(), or an ERR_PTR.
 */
struct mrn_paths *mrn_paths_extend(const struct mrn_paths *old, const struct mrn_end *addresses,
				   u32 count, const struct mrn_route *vector)
{
	struct mrn_paths *paths = kzalloc(sizeof(*paths), GFP_ATOMIC | __GFP_ACCOUNT);
	int err = 0;
	u32 i;

	if (!paths)
		return ERR_PTR(-ENOMEM);
	if (old)
		*paths = *old;
	for (i = 0; i < count && !err; i++)
		err = append_address(paths, &addresses[i].route, addresses[i].kind);
	if (!err && vector && paths->pools)
		err = append_address(paths, vector, METAROCE_ADDRESS_SOURCE) ?:
		      append_address(paths, vector, METAROCE_ADDRESS_DESTINATION);
	else if (!err && vector)
		err = append_address(paths, vector, METAROCE_ADDRESS_PAIR);
	if (!err)
		return paths;
	kfree(paths);
	return ERR_PTR(err);
}

/*
 * Fills in pair @n. Consecutive pairs differ at both ends, so that a connection with fewer flows
 * than pairs still uses every port.
 */
static void describe_pair(struct mrn_paths *paths, u32 n, u32 planes, struct mrn_route *route)
{
	u32 src = n % paths->sources;
	u32 dst = paths->pools ? (n / paths->sources + src) % paths->destinations : n;

	route->src = paths->ends[src].src;
	route->ifindex = paths->ends[src].ifindex;
	route->site = paths->ends[src].site;
	route->dst = paths->ends[dst].dst;
	paths->pairs[n].local = src % planes;
	paths->pairs[n].remote = planes > 1 ? dst % planes : dst;
}

/* Gives @conn its routes, and its pairs of ports if there are several routes. */
int mrn_paths_open(struct mrn_conn *conn, struct mrn_paths *paths, u8 hop_limit)
{
	u32 i, count = paths->sources * (paths->pools ? paths->destinations : 1);
	u32 planes = mrn_num_planes(conn->engine.dev);
	struct mrn_route *routes;

	if (!count)
		return -EINVAL;
	routes = kcalloc(count, sizeof(*routes), GFP_ATOMIC | __GFP_ACCOUNT);
	if (!routes)
		return -ENOMEM;
	for (i = 0; i < count; i++) {
		describe_pair(paths, i, planes, &routes[i]);
		routes[i].hop_limit = hop_limit;
	}

	conn->routes = routes;
	conn->last_route = routes;
	conn->transport.num_pairs = count;
	conn->transport.pairs = count > 1 ? paths->pairs : NULL;
	return 0;
}

/*
 * Returns the MTU that the connection gets when it asks for @mtu, or an error.
 *
 * rdma_cm derives its MTU from the netdev's, and leaves room for RoCE's headers
 * only. Where that is too little for ours, both ends take the next smaller MTU.
 */
int mrn_paths_mtu(struct mrn_conn *conn, u32 mtu)
{
	const struct mrn_framing *framing = READ_ONCE(conn->engine.dev->framing);
	u32 i, granted = mtu;

	for (i = 0; i < conn->transport.num_pairs; i++) {
		const struct mrn_route *route = &conn->routes[i];
		int room = mrn_host_route_room(conn->engine.dev, route, conn->data_tos);

		if (room < 0)
			return room;
		if (room >= mrn_framed_len(framing, MRT_MAX_DATA_HEADER + mtu))
			continue;
		if (mtu > ROCE_MAX_MTU || mtu == MRT_MIN_MTU ||
		    room + mrn_outer_len(framing, route) < mtu + ROCE_OVERHEAD)
			return -EINVAL;
		granted = mtu / 2;
	}
	return granted;
}

void mrn_paths_close(struct mrn_conn *conn)
{
	conn->transport.num_pairs = 0;
	kfree(conn->routes);
	conn->routes = NULL;
	conn->last_route = NULL;
	conn->transport.pairs = NULL;
}
