/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A device on Ethernet ports of its own, without the kernel. Each port is a plane, and has the
 * device's addresses and gateways, in its own subnet if it has one. This is as much of an IP
 * stack as that needs: UDP without options or fragments, one gateway for each version of IP,
 * ARP and neighbour discovery.
 */
#ifndef MRU_ETHER_H
#define MRU_ETHER_H

#include <net/ethernet.h>

#include "../member/member.h"
#include "driver.h"

#define ETHER_BUCKETS 1024

/* Frames that wait, oldest first. */
struct ether_queue {
	u32 first;
	u32 count;
	struct mru_buffer buffers[1024];
};

struct ether_plane {
	struct mru_ether *ether;
	u8 index;
	u8 mac[ETH_ALEN];
	struct mru_ether_config config; /* with the addresses that it has on the wire */

	spinlock_t lock;	/* sending by the port, and all below */
	struct ether_queue backlog; /* for which the port had no room; its count is read unlocked */
	bool has_moved;		/* the port has taken a frame since the last upkeep */
	u32 num_neighbours;
	u32 num_waiting;	/* frames, for neighbours that are not known */
	struct ether_neighbour *neighbours[ETHER_BUCKETS];
};

struct mru_ether {
	struct mru_member *member;
	struct mru_driver driver;
	u32 mtu;
	u32 num_planes;
	bool may_fault;
	bool closed;		/* under all the locks */

	/* Under progress->lock, which a pass holds: see member/progress.c */
	struct mru_port port;	/* as the hub was last told */
	u64 upkeep_at;
	u64 passed_at;		/* the time of the last pass; also read unlocked */

	spinlock_t looped_lock;	/* @looped, whose count is read unlocked too */
	struct ether_queue looped; /* to this device itself */
	struct ether_plane planes[];
};

/* ports.c. mru_ether_start() fills in @port, and tells the hub of it. */
int mru_ether_start(struct mru_member *member, const struct mru_config *config,
		    const char *directory, struct mru_port *port, struct mru_complaint *complaint);
void mru_ether_close(struct mru_ether *ether);
void ether_upkeep(struct mru_ether *ether, u64 now);

/*
 * queue.c. Those that are given const @buffers take them over. ether_put_out() and
 * ether_push_backlog() need the plane's lock.
 */
void ether_drop(struct mru_ether *ether, const struct mru_buffer *buffers, u32 count);
void ether_queue_add(struct mru_ether *ether, struct ether_queue *queue,
		     const struct mru_buffer *buffers, u32 count);
void ether_put_out(struct ether_plane *plane, const struct mru_buffer *buffers, u32 count);
void ether_push_backlog(struct ether_plane *plane);
u32 ether_queue_take(struct ether_queue *queue, struct mru_buffer *buffers);
u32 ether_take_in(struct ether_plane *plane, struct mru_buffer *buffers);

/* transmit.c */
extern const struct mru_outlet mru_ether_outlet;
void ether_multicast_mac(const struct in6_addr *group, u8 mac[ETH_ALEN]);

/* receive.c */
extern const struct mru_intake mru_ether_intake;

/* neighbours.c: under the plane's lock. */
void ether_send_to(struct ether_plane *plane, const struct mru_way *way, struct mru_buffer *buffers,
		   u32 count);
void ether_learn(struct ether_plane *plane, const struct in6_addr *addr, const u8 mac[ETH_ALEN],
		 bool is_wanted);
void ether_age_neighbours(struct ether_plane *plane, u64 now);

/* discovery.c: under the plane's lock. */
void ether_solicit(struct ether_plane *plane, const struct in6_addr *own,
		   const struct in6_addr *wanted);
void ether_announce(struct ether_plane *plane, const struct in6_addr *own);
void ether_take_arp(struct ether_plane *plane, const u8 *message, u32 len);
void ether_take_icmpv6(struct ether_plane *plane, const u8 *frame, u32 len);

static inline bool ether_owns(const struct mru_ether *ether, const struct in6_addr *addr)
{
	/* No address ever changes. */
	return mru_port_find(&ether->port, addr, 0) >= 0;
}

static inline bool ether_plane_owns(const struct ether_plane *plane, const struct in6_addr *addr)
{
	for (u32 i = 0; i < plane->config.num_addresses; i++)
		if (ipv6_addr_equal(&plane->config.addresses[i].addr, addr))
			return true;
	return ether_owns(plane->ether, addr);
}

#endif /* MRU_ETHER_H */
