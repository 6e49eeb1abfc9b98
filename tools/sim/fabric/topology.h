/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A fat tree of two or three tiers, once for each plane.
 *
 * A switch picks its uplink by a hash of the addresses and the UDP source port,
 * and never learns of a fault. The transport picks the plane.
 */
#ifndef SIM_TOPOLOGY_H
#define SIM_TOPOLOGY_H

#include "nic.h"
#include "options.h"

extern struct nic *nics;

void topology_build(const struct mrt_ops *ops);

static inline u32 leaf_of(u32 host)
{
	return host / (u32)opt.leaf_size;
}

static inline u32 num_leaves(void)
{
	return leaf_of(opt.nodes - 1) + 1;
}

/* Of a frame of @bytes and its ack, through empty queues and the first spine. */
u64 topology_rtt(u32 src, u32 dst, u32 bytes);
/* In bit/s, once the fault has come: of a host, and between a leaf and the others. */
double topology_host_capacity(void);
double topology_leaf_capacity(void);

#endif /* SIM_TOPOLOGY_H */
