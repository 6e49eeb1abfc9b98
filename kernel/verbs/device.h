/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * An RDMA device: a NIC with one port on one netdev.
 *
 * Lock order, around that of nic/device.h:
 *
 *	devlink's instance lock
 *	nic.groups_mutex
 *	RTNL
 *	rdma_cm's locks, under which it creates and destroys QPs
 *	nic.mutex, and down to engine->lock
 *	  cq->handler_lock or pings_lock
 *	    cq->nic.lock or qp->post_lock
 *	      the lock of a line, and then that of a poller
 *
 * Only the last two lines may be taken with interrupts off.
 */
#ifndef MRV_DEVICE_H
#define MRV_DEVICE_H

#include <rdma/ib_verbs.h>

#include "../nic/device.h"
#include "../nic/subnet.h"
#include "backend.h"

#define MRV_PORT		1
#define MRV_MAX_FAST_PAGES	512

/* Kept low: ib_core makes three sysfs files for each entry, in every network namespace. */
#define MRV_MAX_GIDS		128

struct mrv_device {
	struct ib_device ibdev;
	struct mrn_device nic;
	const struct mrv_backend *backend;
	struct net_device *netdev;
	struct net *net;
	void *admin;

	struct delayed_work reaper;	/* of connections that linger */
	struct work_struct psp_worker;
	u32 port_caps;			/* this and @udp_port change under nic.mutex */
	u16 udp_port;
	bool leaving;			/* being unregistered */

	/* Under RTNL */
	bool port_active;		/* as last announced */
	u32 times_down;
	bool planes_closed;
	bool routed;			/* its planes are those that the operator has added */
	u32 planes_version;		/* changes whenever one comes or goes */
	struct mrn_subnets subnets;
	struct work_struct speed_reader;
	struct mrv_plane planes[MRT_MAX_PORTS];
};

/* Where its Meta-RoCE packets go, if UDP carries them. */
static inline u16 mrv_wire_port(const struct mrv_device *dev)
{
	return mrn_framing_port(READ_ONCE(dev->nic.framing), READ_ONCE(dev->udp_port));
}

#define mrv_for_each_plane(plane, dev) \
	for (plane = (dev)->planes; plane < (dev)->planes + MRT_MAX_PORTS; plane++)

struct mrv_plane_info {
	char name[IFNAMSIZ];
	bool direct;
	bool up;
	bool drained;
	struct mrn_prefix prefixes[2];
	struct mrn_plane_totals totals;
};

/* What "metaroce plane add" asks for. */
struct mrv_plane_request {
	const char *netdev;
	int index;			/* negative for the lowest that is free */
	u32 num_prefixes;
	struct mrn_prefix prefixes[2];
};

struct mrv_ucontext {
	struct ib_ucontext ibuc;
};

struct mrv_pd {
	struct ib_pd ibpd;
	struct mrn_pd nic;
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

static inline struct mrv_device *mrv_device_of(struct mrn_device *nic)
{
	return container_of(nic, struct mrv_device, nic);
}

static inline struct mrn_device *mrv_nic(struct ib_device *ibdev)
{
	return &mrv_device(ibdev)->nic;
}

static inline struct mrn_pd *mrv_nic_pd(struct ib_pd *ibpd)
{
	return &container_of(ibpd, struct mrv_pd, ibpd)->nic;
}

/* device.c */
int mrv_init(const struct mrv_admin *admin);
void mrv_exit(void);
void mrv_device_init(struct mrv_device *dev, const struct mrv_backend *backend,
		     struct net_device *netdev);
int mrv_device_register(struct mrv_device *dev, const char *name);
void mrv_netdev_event(struct mrv_device *dev, unsigned long event);
void mrv_planes_changed(struct mrv_device *dev);
int mrv_encapsulation_at(const struct mrv_device *dev, u16 port);
int mrv_set_wire(struct mrv_device *dev, int encapsulation, u16 udp_port);
int mrv_read_command(struct ib_udata *udata, void *cmd, size_t size);
int mrv_respond(struct ib_udata *udata, const void *resp, size_t size);

/* monitor.c */
extern const struct ib_device_ops mrv_monitor_ops;
u64 mrv_firmware_version(void);

/* port.c */
extern const struct ib_device_ops mrv_port_ops;
void mrv_port_update(struct mrv_device *dev);

/* plane.c */
void mrv_planes_init(struct mrv_device *dev);
void mrv_planes_update(struct mrv_device *dev);
void mrv_planes_close(struct mrv_device *dev);
int mrv_plane_add(struct mrv_device *dev, const struct mrv_plane_request *request,
		  struct netlink_ext_ack *extack);
int mrv_plane_del(struct mrv_device *dev, const char *name, struct netlink_ext_ack *extack);
void mrv_planes_forget(struct mrv_device *dev, const struct net_device *netdev);
int mrv_plane_drain(struct mrv_plane *plane, bool drained);
bool mrv_plane_describe(struct mrv_plane *plane, struct mrv_plane_info *info);

/* ah.c */
extern const struct ib_device_ops mrv_ah_ops;
int mrv_route_set_source(struct mrv_device *dev, struct mrn_route *route,
			 const struct ib_gid_attr *gid, bool for_process);
int mrv_av_from_attr(struct mrv_device *dev, struct mrn_av *av, const struct rdma_ah_attr *attr,
		     bool for_process);
void mrv_av_to_attr(const struct mrn_av *av, struct rdma_ah_attr *attr);
u32 mrv_ah_num(struct ib_ah *ibah);

/* mr.c and mw.c */
extern const struct ib_device_ops mrv_mr_ops;
extern const struct ib_device_ops mrv_mw_ops;

#endif /* MRV_DEVICE_H */
