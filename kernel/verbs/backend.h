/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The seam between a device and whatever moves its packets. Packets cross it, in
 * either direction, after mrn_host_enter().
 *
 * A device has one struct mrv_backend, which can reach any netdev. The driver of
 * a plane's netdev may claim that plane with a struct mrv_direct, and is then
 * offered its Meta-RoCE packets first.
 */
#ifndef MRV_BACKEND_H
#define MRV_BACKEND_H

#include <linux/netdevice.h>

#include "../nic/host.h"

struct mrv_device;

/* See plane.c. It changes under RTNL. */
struct mrv_plane {
	struct mrv_device *dev;
	struct net_device __rcu *netdev; /* NULL while the number is free */
	const struct mrv_direct __rcu *direct;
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

	/*
	 * Deliver what is sent to @addr, a GID of @netdev or a multicast group. @netdev can be
	 * in any namespace. Both may sleep. The first returns a handle for the second, or an
	 * ERR_PTR.
	 */
	void *(*add_address)(struct mrv_device *dev, const struct in6_addr *addr,
			     struct net_device *netdev);
	void (*del_address)(void *address);
	/* Under RCU: the value of mrn_route.site for addresses in @net, or -EADDRNOTAVAIL. */
	int (*site_in)(struct mrv_device *dev, const struct net *net);
	/* Receive Meta-RoCE on these UDP ports instead, which may be the same. May sleep. */
	int (*listen)(struct mrv_device *dev, u16 plain_port, u16 wire_port);

	/* As their namesakes in nic/host.h. A plane may just have lost its netdev. */
	int (*route_room)(struct mrv_plane *plane, const struct mrn_route *route, u8 tos);
	bool (*has_room)(struct mrv_plane *plane, struct mrn_engine *engine);
	void (*send)(struct mrv_plane *plane, struct mrn_frame *frame);
	void (*send_datagram)(struct mrv_plane *plane, struct mrn_frame *frame);
	void (*flush)(void);

	/* The device has no users, addresses or planes left. */
	void (*release)(struct mrv_device *dev);
};

struct mrv_direct {
	struct list_head link;

	/*
	 * Under RTNL. No send() is under way during release(), and no call of
	 * mrv_plane_receive() may be once it has returned.
	 */
	bool (*claim)(struct mrv_plane *plane, struct net_device *netdev);
	void (*release)(struct mrv_plane *plane);

	/* As in struct mrv_backend. If send() returns false, the back end sends the frame. */
	bool (*send)(struct mrv_plane *plane, struct mrn_frame *frame);
	void (*flush)(struct mrv_plane *plane);
};

/* plane.c: a driver registers before it creates any netdev, and unregisters after the last. */
void mrv_direct_register(struct mrv_direct *direct);
void mrv_direct_unregister(struct mrv_direct *direct);

/* network.c: mrn_receive(), for the driver of a claimed plane. */
void mrv_plane_receive(struct mrv_plane *plane, struct mrn_arrival *arrival,
		       struct mrt_payload packets, u32 len, u32 size);

#endif /* MRV_BACKEND_H */
