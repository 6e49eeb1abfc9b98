/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The connection manager, in the hub. To librdmacm it is the kernel's rdma_cm device, with the
 * commands of <rdma/rdma_user_cm.h>. On the wire it is the InfiniBand CM, as Linux speaks it.
 *
 *	  IDLE -> BOUND -> LISTENING
 *	            |          | a REQ makes a new id
 *	      ADDR_RESOLVED    |
 *	            |          |
 *	     ROUTE_RESOLVED    |
 *	            |          |
 *	        REQ_SENT   REQ_RECEIVED       A lookup of a UD QP ends after these two.
 *	            |          |
 *	      REP_RECEIVED  REP_SENT
 *	            |          |
 *	            ESTABLISHED
 *	            |          |
 *	       DREQ_SENT   DREQ_RECEIVED
 *	            |          |
 *	             TIME_WAIT -> ENDED       A rejection or a timeout ends an id at once.
 *
 * An id that its program has destroyed stays for a moment, to answer messages that are resent.
 */
#ifndef CM_H
#define CM_H

#include "../hub/hub.h"
#include "mad.h"

/* After the C library's struct in6_addr. */
#include <rdma/rdma_user_cm.h>

#define CM_UDP_QKEY	0x01234567
#define CM_HOP_LIMIT	64
#define CM_NO_TWIN	U32_MAX

/* The values of enum rdma_cm_event_type, whose header cannot be included beside the kernel's. */
enum cm_event_type {
	CM_ADDR_RESOLVED,
	CM_ADDR_ERROR,
	CM_ROUTE_RESOLVED,
	CM_ROUTE_ERROR,
	CM_CONNECT_REQUEST,
	CM_CONNECT_RESPONSE,
	CM_CONNECT_ERROR,
	CM_UNREACHABLE,
	CM_REJECTED,
	CM_ESTABLISHED,
	CM_DISCONNECTED,
	CM_DEVICE_REMOVAL,
	CM_MULTICAST_JOIN,
	CM_MULTICAST_ERROR,
	CM_ADDR_CHANGE,
	CM_TIMEWAIT_EXIT,
	CM_ADDRINFO_RESOLVED,
	CM_ADDRINFO_ERROR,
	CM_USER,
	CM_INTERNAL,
};

enum cm_state {
	CM_IS_IDLE,
	CM_IS_BOUND,
	CM_IS_LISTENING,
	CM_IS_ADDR_RESOLVED,
	CM_IS_ROUTE_RESOLVED,
	CM_IS_REQ_SENT,
	CM_IS_REQ_RECEIVED,
	CM_IS_REP_SENT,
	CM_IS_REP_RECEIVED,
	CM_IS_ESTABLISHED,
	CM_IS_DREQ_SENT,
	CM_IS_DREQ_RECEIVED,
	CM_IS_TIME_WAIT,
	CM_IS_ENDED,
	CM_IS_KERNELS,		/* its address is another device's: see kernel.c */
};

struct cm_channel {
	struct hub_watch pipe;	/* the write end */
	struct hub_watch kernel; /* the kernel's own rdma_cm, if there is one */
	struct list_head link;
	struct hub_device *device;
	u64 inode;
	struct list_head events;
};

/* What is agreed for the QPs, from this end's point of view. */
struct cm_terms {
	u32 qpn;
	u32 peer_qpn;
	u32 rq_psn;
	u32 sq_psn;
	u8 mtu;			/* enum ibv_mtu */
	u8 ack_timeout;
	u8 responder_resources;
	u8 initiator_depth;
	u8 retry_count;
	u8 rnr_retry_count;
};

struct cm_id {
	struct list_head link;
	struct hub_device *device;
	struct cm_channel *channel; /* NULL once it has been destroyed */
	u32 handle;		/* also its communication id on the wire */
	u32 twin;		/* the handle of the kernel's id, or CM_NO_TWIN */
	u64 uid;		/* 0 until its request is accepted */
	u32 events_reported;
	enum cm_state state;

	u16 port_space;
	bool datagram;
	bool holds_port;
	bool on_device;		/* and not bound to the wildcard */
	bool reuses_address;
	bool one_family;
	bool has_ack_timeout;
	u8 tos;
	u32 backlog;
	union mru_sockaddr src;
	union mru_sockaddr dst;
	struct mrn_route route;
	struct list_head groups;

	bool passive;
	struct cm_terms terms;
	u32 peer_id;
	u64 transaction;	/* of the peer's last request */
	struct cm_mad last_sent;
	u64 timer_at;		/* 0 for none */
	u64 interval;
	u64 asked_at;		/* when its REQ first left */
	u64 give_up_at;
	u64 quiet_at;		/* no DREQ leaves before this */
};

struct cm_group {
	struct list_head link;
	u32 handle;
	u32 twin;
	u64 uid;
	u32 events_reported;
};

struct cm_event {
	struct list_head link;
	struct cm_id *id;	/* that it is reported on; for a request, the listener */
	struct cm_id *request;	/* the new id, or NULL */
	struct cm_group *group;	/* or NULL */
	struct rdma_ucm_event_resp body;
};

extern struct list_head cm_ids;

static inline u16 cm_port(const union mru_sockaddr *address)
{
	return ntohs(address->v6.sin6_port);
}

/* channel.c. Those that return a u32 say how many events they took from a channel. */
struct cm_channel *cm_channel_find(u64 inode);
void cm_channel_refill(struct cm_channel *channel);
struct cm_event *cm_event_add(struct cm_id *id, enum cm_event_type type, int status);
int cm_event_take(struct cm_channel *channel, struct rdma_ucm_event_resp *body);
u32 cm_events_drop(struct cm_id *id, const struct cm_group *group);
u32 cm_events_move(struct cm_id *id, struct cm_channel *to);
u32 cm_requests_waiting(const struct cm_id *listener);

/* id.c */
struct cm_id *cm_id_create(struct cm_channel *channel, u16 port_space, bool datagram);
struct cm_id *cm_id_find(u32 handle);
u32 cm_id_destroy(struct cm_id *id);
void cm_set_timer(struct cm_id *id, u64 delay);

/* address.c */
int cm_bind(struct cm_id *id, const union mru_sockaddr *address);
int cm_listen(struct cm_id *id, u32 backlog);
int cm_resolve_addr(struct cm_id *id, const union mru_sockaddr *src, const union mru_sockaddr *dst);
int cm_resolve_route(struct cm_id *id);
struct cm_id *cm_find_listener(u16 port_space, const union mru_sockaddr *address);
void cm_describe_route(const struct cm_id *id, struct rdma_ucm_query_route_resp *resp);
void cm_describe_vector(const struct cm_id *id, const struct in6_addr *dst,
			struct ib_uverbs_ah_attr *attr);

/* connection.c: what programs ask for. */
int cm_connect(struct cm_id *id, const struct rdma_ucm_conn_param *param);
int cm_accept(struct cm_id *id, const struct rdma_ucm_conn_param *param);
int cm_reject(struct cm_id *id, u16 reason, const u8 *data, u32 len);
int cm_disconnect(struct cm_id *id);
int cm_establish(struct cm_id *id);
int cm_describe_qp(const struct cm_id *id, u32 state, struct ib_uverbs_qp_attr *attr);
void cm_abandon(struct cm_id *id);
void cm_enter_time_wait(struct cm_id *id);
void cm_expire(struct cm_id *id, u64 now);

/* mad.c */
void cm_mad_begin(struct cm_mad *mad, enum cm_kind kind, u64 transaction, u32 own_id, u32 peer_id);
void cm_mad_send(struct hub_device *device, const struct mrn_route *route, u8 tos,
		 const struct cm_mad *mad);
const struct cm_mad *cm_mad_of(const u8 *packet, u32 len);

/* kernel.c */
void cm_kernel_open(struct cm_channel *channel);
int cm_kernel_command(struct cm_channel *channel, u32 command, void *body, u32 in, u32 out);
void cm_twin_create(struct cm_id *id, const struct rdma_ucm_create_id *request);
void cm_twin_destroy(struct cm_id *id);

#endif /* CM_H */
