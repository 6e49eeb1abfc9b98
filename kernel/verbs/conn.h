/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A connection: the transport, with a lock, a timer and routes. */
#ifndef MRV_CONN_H
#define MRV_CONN_H

#include <linux/hrtimer.h>
#include <net/inet_ecn.h>

#include "profile.h"
#include "qp.h"

struct mrv_conn {
	struct mrv_engine engine;
	struct mrv_paths *paths;
	struct mrv_route *routes; /* while open: one for each pair of ports, or one for all */
	struct mrv_route *last_route; /* of them, for what is not data */
	struct mrv_route *back;	/* for answers to what is being received, if none of them */
	struct mrv_tuning tuning;
	struct hrtimer timer;
	u64 timer_at;
	u8 data_tos;
	u8 last_plane;		/* that data came by */
	bool established;	/* a request has arrived since the last reset */
	struct mrt_conn transport;

	/* Under the device's mutex */
	struct list_head link;
	struct list_head lingering;
	unsigned long linger_until;
};

/* One address that an application adds to a connection. */
struct mrv_end {
	struct mrv_route route;
	u8 kind;		/* enum metaroce_address_kind */
};

static inline struct mrv_conn *mrv_conn(struct mrv_engine *engine)
{
	return container_of(engine, struct mrv_conn, engine);
}

static inline u8 mrv_conn_plane(const struct mrv_conn *conn, u8 pair)
{
	return conn->transport.pairs ? conn->transport.pairs[pair].local : pair;
}

static inline struct mrv_route *mrv_conn_route(const struct mrv_conn *conn, u8 pair)
{
	return &conn->routes[conn->transport.pairs ? pair : 0];
}

static inline u8 mrv_tos(u32 dscp)
{
	return dscp << 2 | INET_ECN_ECT_0;
}

/* conn.c */
void mrv_conns_init(struct mrv_device *dev);
void mrv_conns_exit(struct mrv_device *dev);
struct mrv_conn *mrv_conn_create(struct mrv_device *dev, struct mrv_tuning *tuning);
struct mrv_conn *mrv_conn_find(struct mrv_device *dev, u32 qpn);
int mrv_conn_open(struct mrv_conn *conn, struct mrv_paths *paths, const struct ib_global_route *grh,
		  u32 peer_qpn, u32 mtu);
void mrv_conn_reset(struct mrv_conn *conn);
void mrv_conn_release(struct mrv_conn *conn);

/* paths.c */
struct mrv_paths *mrv_paths_extend(const struct mrv_paths *old, const struct mrv_end *addresses,
				   u32 count, const struct mrv_route *vector);
int mrv_paths_open(struct mrv_conn *conn, struct mrv_paths *paths, u8 hop_limit);
int mrv_paths_mtu(struct mrv_conn *conn, u32 mtu);
void mrv_paths_close(struct mrv_conn *conn);

/* host.c */
extern const struct mrt_ops mrv_transport_ops;

/* send.c */
enum mrt_status mrv_send_data(struct mrt_conn *transport, const struct mrt_pkt *pkt,
			      struct mrt_msg *msg, u32 offset);
void mrv_send_control(struct mrt_conn *transport, const struct mrt_pkt *pkt);
void mrv_send_alone(struct mrv_plane *plane, struct mrv_route *route, const struct mrt_pkt *pkt,
		    struct mrt_payload *payload);

#endif /* MRV_CONN_H */
