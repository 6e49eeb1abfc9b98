/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * An RDMA device: one port on one netdev.
 *
 * Lock order:
 *
 *	devlink's instance lock
 *	device->groups_mutex
 *	RTNL
 *	rdma_cm's locks, under which it creates and destroys QPs
 *	device->mutex
 *	  the CPU's lock (cpu.c), device->groups_lock and engine->lock, in this order
 *	    srq->lock, key->lock, cq->handler_lock, profiles_lock or pings_lock
 *	      cq->lock, qp->post_lock or the poller's lock
 *
 * Only the last line, srq->lock and key->lock may be taken with interrupts off.
 */
#ifndef MRV_DEVICE_H
#define MRV_DEVICE_H

#include <linux/ratelimit.h>
#include <linux/sizes.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#include "../transport/transport.h"
#include "backend.h"
#include "metaroce-abi.h"

#define MRV_PORT	1
#define MRV_MAX_QP	SZ_64K
#define MRV_MAX_WR	SZ_16K
#define MRV_MAX_CQ	SZ_64K
#define MRV_MAX_CQE	SZ_1M
#define MRV_MAX_SRQ	SZ_16K
#define MRV_MAX_SRQ_WR	SZ_64K
#define MRV_MAX_PD	SZ_64K
#define MRV_MAX_MR	SZ_256K
#define MRV_MAX_MW	SZ_256K
#define MRV_MAX_AH	SZ_64K
#define MRV_MAX_GROUPS	1024
#define MRV_MAX_MEMBERS	64		/* of a multicast group */
#define MRV_MAX_FAST_PAGES 512
#define MRV_MAX_MESSAGE	SZ_2G
#define MRV_MAX_QPN	0xfffffe	/* the next stands for multicast */
#define MRV_PING_QPN	0		/* the source of an operator's echo requests */

/* Those of datagrams follow the transport's. */
#define MRV_COUNTERS(X)					\
	X(UD_TX_PACKETS, ud_tx_packets)			\
	X(UD_RX_PACKETS, ud_rx_packets)			\
	X(UD_RX_DROPPED, ud_rx_dropped)

#define MRV_COUNTER_ID(id, name) MRV_C_##id,

enum mrv_counter {
	MRV_C_LAST_OF_TRANSPORT = MRT_NUM_COUNTERS - 1,
	MRV_COUNTERS(MRV_COUNTER_ID)
	MRV_NUM_COUNTERS
};

struct mrv_totals {
	u64 counters[MRV_NUM_COUNTERS];
	u64 rtt_histogram[MRT_RTT_BUCKETS];
};

/* What is counted against a limit in struct ib_device_attr. */
enum mrv_resource {
	MRV_RES_PD,
	MRV_RES_CQ,
	MRV_RES_QP,
	MRV_RES_SRQ,
	MRV_RES_MR,
	MRV_RES_MW,
	MRV_RES_AH,
	MRV_RES_GROUP,
	MRV_NUM_RESOURCES
};

struct mrv_device {
	struct ib_device ibdev;
	const struct mrv_backend *backend;
	struct net_device *netdev;
	struct net *net;
	void *admin;

	struct mrt_device transport;
	struct ratelimit_state strangers; /* replies to packets for no open connection */
	atomic_t resources[MRV_NUM_RESOURCES];
	atomic64_t counters[MRV_NUM_COUNTERS]; /* of what no connection counts */
	u32 port_caps;
	bool leaving;			/* being unregistered */
	u16 udp_port;			/* changes under @mutex */
	unsigned long silent_planes;	/* to some connection, with no answer by them since */

	/* Under RTNL */
	bool port_active;		/* as last announced */
	bool planes_closed;
	struct work_struct speed_reader;
	struct mrv_plane planes[MRT_MAX_PORTS];

	/* Each is allocated cyclically, so that a number is not soon reused. */
	struct xarray engines;		/* by QP number, under RCU */
	struct xarray keys;		/* by the index in a key, under RCU */
	struct xarray ahs;		/* under its own lock */
	u32 next_qpn;
	u32 next_key;
	u32 next_ah;

	/* Protects the fields below. */
	struct mutex mutex;
	struct mrt_config config;
	struct list_head conns;
	struct list_head lingering;	/* those of them that have no QP, oldest first */
	struct delayed_work reaper;
	struct mrv_totals retired;	/* of connections that are gone */

	struct mutex groups_mutex;	/* makes changes to @groups one at a time */
	rwlock_t groups_lock;		/* @groups, and the members of each */
	struct list_head groups;
	spinlock_t profiles_lock;	/* @profiles */
	struct list_head profiles;
	spinlock_t pings_lock;		/* the two below */
	struct list_head pings;
	u64 next_ping_at;		/* the next turn for a rationed echo request */
};

#define mrv_for_each_plane(plane, dev) \
	for (plane = (dev)->planes; plane < (dev)->planes + MRT_MAX_PORTS; plane++)

struct mrv_plane_info {
	char name[IFNAMSIZ];
	bool direct;
	bool up;
	bool drained;
	bool silent;
};

struct mrv_ping {
	struct mrv_route route;		/* only its addresses */
	u32 plane;
	u32 qpn;
	u32 len;
	u32 timeout_ms;
	u16 entropy;			/* 0 for the device's next */
	bool rationed;			/* the sender is unprivileged */

	u64 rtt;
	struct mrt_echo_hdr answer;
};

struct mrv_ucontext {
	struct ib_ucontext ibuc;
};

/* The operator's view of a device. attach() comes before it is registered. */
struct mrv_admin {
	int (*attach)(struct mrv_device *dev, const char *name);
	void (*detach)(struct mrv_device *dev);
	void (*netdev_renamed)(struct mrv_device *dev);
	/* From any context. */
	void (*planes_changed)(struct mrv_device *dev);
};

static inline struct mrv_device *mrv_device(struct ib_device *ibdev)
{
	return container_of(ibdev, struct mrv_device, ibdev);
}

static inline void mrv_count_many(struct mrv_device *dev, unsigned int counter, u32 count)
{
	atomic64_add(count, &dev->counters[counter]);
}

static inline void mrv_count(struct mrv_device *dev, unsigned int counter)
{
	mrv_count_many(dev, counter, 1);
}

/* device.c */
int mrv_init(const struct mrv_admin *admin);
void mrv_exit(void);
void mrv_device_init(struct mrv_device *dev, const struct mrv_backend *backend,
		     struct net_device *netdev);
int mrv_device_register(struct mrv_device *dev, const char *name);
void mrv_netdev_event(struct mrv_device *dev, unsigned long event);
void mrv_planes_changed(struct mrv_device *dev);
int mrv_set_udp_port(struct mrv_device *dev, u16 port);
int mrv_charge(struct mrv_device *dev, enum mrv_resource resource);
void mrv_uncharge(struct mrv_device *dev, enum mrv_resource resource);
int mrv_read_command(struct ib_udata *udata, void *cmd, size_t size);
int mrv_respond(struct ib_udata *udata, const void *resp, size_t size);

/* cpu.c */
void mrv_cpu_enter(void);
void mrv_cpu_leave(void);

/* port.c */
extern const struct ib_device_ops mrv_port_ops;
void mrv_port_update(struct mrv_device *dev);
u32 mrv_port_mtu(const struct mrv_device *dev);

/* plane.c */
void mrv_planes_init(struct mrv_device *dev);
void mrv_planes_update(struct mrv_device *dev);
void mrv_planes_close(struct mrv_device *dev);
int mrv_plane_drain(struct mrv_plane *plane, bool drained);
bool mrv_plane_describe(struct mrv_plane *plane, struct mrv_plane_info *info);
struct mrv_plane *mrv_plane_or_other(struct mrv_device *dev, u32 index, u32 hash);
void mrv_plane_send(struct mrv_plane *plane, struct mrv_route *route, struct mrv_frame *frame);
void mrv_flush(struct mrv_device *dev);

/* address.c */
struct mrv_address *mrv_address_add(struct mrv_device *dev, const struct in6_addr *addr,
				    struct net_device *netdev);
void mrv_address_del(struct mrv_address *address);

/* route.c */
int mrv_route_room(struct mrv_device *dev, const struct mrv_route *route, u8 tos);

/* ping.c */
int mrv_ping(struct mrv_device *dev, struct mrv_ping *ping);
void mrv_ping_answered(struct mrv_device *dev, const struct mrt_pkt *pkt);

/* ah.c */
extern const struct ib_device_ops mrv_ah_ops;
int mrv_route_set_source(struct mrv_device *dev, struct mrv_route *route,
			 const struct ib_gid_attr *gid);
int mrv_route_init(struct mrv_device *dev, struct mrv_route *route,
		   const struct rdma_ah_attr *attr);
bool mrv_ah_find(const struct ib_pd *pd, u32 ah_num, struct mrv_route *route, u8 *tos);
u32 mrv_ah_num(struct ib_ah *ibah);

/* conn.c */
void mrv_device_totals(struct mrv_device *dev, struct mrv_totals *totals);

/* crc.c */
int mrv_crc_init(void);
void mrv_crc_exit(void);

#endif /* MRV_DEVICE_H */
