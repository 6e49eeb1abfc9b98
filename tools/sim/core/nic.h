/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The transport's host: its clock, timers and transmit scheduler.
 *
 * Like a NIC, it asks the transport for a burst only when the link is free, and
 * sends acks ahead of data. Like a CPU, it can be made to stall, to take packets
 * in batches, and to spend time on them. Its ports are planes.
 */
#ifndef SIM_NIC_H
#define SIM_NIC_H

#include "event.h"
#include "frame.h"
#include "transport.h"

struct nic {
	/* The owner's, with dev.ops and dev.link_gbps */
	struct mrt_device dev;
	u64 epoch;		/* its clock at time 0, in ns */
	u64 coalesce;		/* how long a packet waits for others to join it */
	u64 batch_cost;		/* for a burst sent or a batch received */
	u64 packet_cost;
	/* Takes the frame, and returns when the link is free again. */
	u64 (*output)(struct nic *nic, struct frame *frame);
	/* Optional: called after every call into the transport. */
	void (*observe)(struct mrt_conn *conn);

	u32 id;
	struct endpoint **endpoints; /* by QP number */
	u32 num_endpoints;
	u32 empty_bursts;	/* in a row */
	struct list_head ready;
	struct list_head control;
	struct list_head data;
	struct list_head backlog;
	struct frame *receiving;
	struct event tx;
	struct event rx;
	u64 link_free;
	u64 stalled_until;
};

struct endpoint {
	struct mrt_conn conn;
	struct nic *nic;
	u32 peer;		/* host */
	struct list_head ready;
	struct event timer;
	u64 armed;
	u8 data_plane;		/* by which the last data came */
};

void nic_init(struct nic *nic, u32 id);
void nic_destroy(struct nic *nic);
void nic_stall(struct nic *nic, u64 duration);
void nic_receive(struct nic *nic, struct frame *frame);

static inline u64 nic_clock(const struct nic *nic)
{
	return nic->epoch + sim_now / NS;
}

void endpoint_init(struct endpoint *ep, struct nic *nic, u32 peer, const struct mrt_config *cfg);
/* Must follow every call that the application makes into the transport. */
void endpoint_update(struct endpoint *ep);

static inline struct endpoint *endpoint_of(struct mrt_conn *conn)
{
	return container_of(conn, struct endpoint, conn);
}

/* For struct mrt_ops. The caller may add a payload to the frame. */
struct frame *nic_send_data(struct mrt_conn *conn, const struct mrt_pkt *pkt);
void nic_send_control(struct mrt_conn *conn, const struct mrt_pkt *pkt);

#endif /* SIM_NIC_H */
