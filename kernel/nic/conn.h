/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A connection: the transport, with a lock, a timer and routes. */
#ifndef MRN_CONN_H
#define MRN_CONN_H

#include "psp.h"
#include "qp.h"

/* Long bursts that one CPU has sent back to back: see mrn_conn_needs_help(). */
struct mrn_streak {
	const void *cpu;	/* its scratch area, which is only compared */
	u64 next_by;		/* a burst that starts later shows that the CPU has time to spare */
	u32 bursts;
};

struct mrn_conn {
	struct mrn_engine engine;
	struct mrn_paths *paths;
	struct mrn_route *routes; /* while open: one for each pair of ports, or one for all */
	const struct mrn_route *last_route; /* for acks, when @back is NULL */
	const struct mrn_route *back; /* for answers to what is being received, or NULL */
	struct mrn_tuning *tuning; /* apart, so that the rest fits a slab object of 4 KiB */
	u64 timer_at;
	u32 confirmed_at[MRT_MAX_PORTS]; /* when the peer last showed that it hears us there */
	u8 data_tos;
	u8 burst_plane;		/* that the last burst has taken */
	u8 last_plane;		/* by which the peer's data last arrived */
	bool established;	/* a request has arrived since the last reset */

	/* Bytes that move outside the lock */
	struct list_head outboxes;
	struct list_head claims;
	const void *receiver;	/* the batch whose ack may be due; it is only compared */
	u8 **copy;		/* while a packet is handed over: its copy for the store */
	bool placed;		/* meanwhile: claim.c has placed its payload */

	struct mrn_handshake handshake;
	struct mrn_streak streak;
	struct mrt_conn transport;

	/* Under the device's mutex */
	struct list_head link;
	struct list_head lingering;
	u64 linger_until;
};

enum mrn_run_progress {
	MRN_RUN_UNTOUCHED,
	MRN_RUN_PLACED,
	MRN_RUN_COPIED,
	MRN_RUN_RECALLED,	/* its message has ended meanwhile: drop it */
};

/* Received packets that follow each other in one message and one flow. */
struct mrn_run {
	const struct mrt_pkt *first;
	const struct mrt_payload *payloads;
	u8 **copies;
	u32 count;
	enum mrn_run_progress progress;
};

static inline struct mrn_conn *mrn_transport_conn(struct mrt_conn *transport)
{
	return container_of(transport, struct mrn_conn, transport);
}

static inline struct mrn_conn *mrn_conn(struct mrn_engine *engine)
{
	return container_of(engine, struct mrn_conn, engine);
}

static inline u8 mrn_conn_plane(const struct mrn_conn *conn, u8 pair)
{
	return conn->transport.pairs ? conn->transport.pairs[pair].local : pair;
}

static inline struct mrn_route *mrn_conn_route(const struct mrn_conn *conn, u8 pair)
{
	return &conn->routes[conn->transport.pairs ? pair : 0];
}

/* The connection's route that has the same addresses as @back, or NULL. */
static inline const struct mrn_route *mrn_conn_route_back(const struct mrn_conn *conn,
							  const struct mrn_route *back)
{
	u32 i;

	for (i = 0; i < conn->transport.num_pairs; i++)
		if (mrn_same_ends(&conn->routes[i], back))
			return &conn->routes[i];
	return NULL;
}

/* The time in units of about a millisecond. Never 0, which stands for "not yet". */
static inline u32 mrn_conn_ticks(const struct mrn_conn *conn)
{
	return conn->engine.now >> 20 | 1;
}

/* A sign of life from the peer vouches for the way to it for a tenth of a second. */
static inline bool mrn_conn_is_confirmed(const struct mrn_conn *conn, u8 plane)
{
	return conn->confirmed_at[plane] && mrn_conn_ticks(conn) - conn->confirmed_at[plane] < 100;
}

/* The TOS byte for @dscp. It has ECT(0), so that switches mark rather than drop. */
static inline u8 mrn_tos(u32 dscp)
{
	return dscp << 2 | 2;
}

/* conn.c */
struct mrn_conn *mrn_conn_create(struct mrn_device *dev, struct mrn_tuning *tuning,
				 bool for_process);
struct mrn_conn *mrn_conn_find(struct mrn_device *dev, u32 qpn);
int mrn_conn_open(struct mrn_conn *conn, struct mrn_paths *paths, const struct mrn_av *av,
		  u32 peer_qpn, u32 mtu);
bool mrn_conn_needs_help(struct mrn_conn *conn);
void mrn_conn_expire(struct mrn_engine *engine);
void mrn_conn_reset(struct mrn_conn *conn);
void mrn_conn_release(struct mrn_conn *conn);

/* paths.c */
struct mrn_paths *mrn_paths_extend(const struct mrn_paths *old, const struct mrn_end *addresses,
				   u32 count, const struct mrn_route *vector);
int mrn_paths_open(struct mrn_conn *conn, struct mrn_paths *paths, u8 hop_limit);
int mrn_paths_mtu(struct mrn_conn *conn, u32 mtu);
void mrn_paths_close(struct mrn_conn *conn);

/* claim.c */
void mrn_run_prepare(struct mrn_conn *conn, struct mrn_run *run);
void mrn_run_release(struct mrn_conn *conn, struct mrn_run *run);
bool mrn_is_claimed(const struct mrn_conn *conn, const struct mrt_pkt *pkt, u32 count);
void mrn_drain(struct mrn_conn *conn);
void mrn_claims_recall(struct mrn_conn *conn, const struct mrn_qp *qp, const void *owner);

/* services.c */
extern const struct mrt_ops mrn_transport_ops;

/* send.c */
enum mrt_status mrn_send_data(struct mrt_conn *transport, const struct mrt_pkt *pkt,
			      struct mrt_msg *msg, u32 offset);
void mrn_send_control(struct mrt_conn *transport, const struct mrt_pkt *pkt);
int mrn_echo_check(struct mrn_device *dev, u32 room, u32 len);
struct mrt_pkt mrn_echo_request(struct mrn_device *dev, u32 qpn, u32 len, u16 entropy, u64 now);
void mrn_send_alone(struct mrn_device *dev, u8 plane, const struct mrn_route *route,
		    const struct mrt_pkt *pkt, struct mrt_payload *payload);

#endif /* MRN_CONN_H */
