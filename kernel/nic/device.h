/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A NIC: one port's queues, keys and connections.
 *
 * Lock order:
 *
 *	device->groups_mutex
 *	device->mutex
 *	device->psp.mutex
 *	  mrn_host_enter(), device->groups_lock and engine->lock, in this order
 *	    the lock of a claim or of an outbox, or engine->ack_lock
 *	      srq->lock, key->lock, profiles_lock, psp.held_lock, or a cipher's
 *	        cq->lock
 *
 * Only srq->lock, key->lock and cq->lock may be taken with interrupts off.
 */
#ifndef MRN_DEVICE_H
#define MRN_DEVICE_H

#include "plane.h"

#define MRN_MAX_QP	SZ_64K
#define MRN_MAX_WR	SZ_16K
#define MRN_MAX_CQ	SZ_64K
#define MRN_MAX_CQE	SZ_1M
#define MRN_MAX_SRQ	SZ_16K
#define MRN_MAX_SRQ_WR	SZ_64K
#define MRN_MAX_PD	SZ_64K
#define MRN_MAX_MR	SZ_256K
#define MRN_MAX_MW	SZ_256K
#define MRN_MAX_AH	SZ_64K
#define MRN_MAX_GROUPS	1024
#define MRN_MAX_MEMBERS	64		/* of a multicast group */
#define MRN_MAX_MESSAGE	SZ_2G
#define MRN_MIN_QPN	2		/* 0 and 1 are the management QPs */
#define MRN_MAX_QPN	(MRN_MULTICAST_QPN - 1)
#define MRN_MAX_KEY_INDEX 0xffffff
#define MRN_PING_QPN	0		/* the source of an operator's echo requests */

/* InfiniBand's own numbers */
#define MRN_QPN_MASK		0xffffff
#define MRN_MULTICAST_QPN	0xffffff
#define MRN_GSI_QPN		1		/* carries the connection manager's messages */
#define MRN_GSI_QKEY		0x80010000

/* The NIC's own counters. They are numbered on from the transport's. */
#define MRN_COUNTERS(X)					\
	X(UD_TX_PACKETS, ud_tx_packets)			\
	X(UD_RX_PACKETS, ud_rx_packets)			\
	X(UD_RX_DROPPED, ud_rx_dropped)			\
	X(RX_WRONG_FRAMING, rx_wrong_framing)		\
	X(RX_PSP_BAD, rx_psp_bad)			\
	X(RX_PSP_STALE, rx_psp_stale)

#define MRN_COUNTER_ID(id, name) MRN_C_##id,

enum mrn_counter {
	MRN_C_LAST_OF_TRANSPORT = MRT_NUM_COUNTERS - 1,
	MRN_COUNTERS(MRN_COUNTER_ID)
	MRN_NUM_COUNTERS
};

struct mrn_totals {
	u64 counters[MRN_NUM_COUNTERS];
	u64 rtt_histogram[MRT_RTT_BUCKETS];
	u64 cc_counters[METAROCE_CC_COUNTERS];
};

/* What is counted against the limits above. */
enum mrn_resource {
	MRN_RES_PD,
	MRN_RES_CQ,
	MRN_RES_QP,
	MRN_RES_SRQ,
	MRN_RES_MR,
	MRN_RES_MW,
	MRN_RES_AH,
	MRN_RES_GROUP,
	MRN_NUM_RESOURCES
};

#define MRN_KEY_SLOTS		2
#define MRN_PSP_VERSIONS	2

/* See psp.h. */
struct mrn_psp {
	struct mutex mutex;		/* all down to @visitor_version */
	u8 masters[MRN_KEY_SLOTS][MRN_MASTER_LEN];
	u8 present;			/* a bit for each filled slot; also read unlocked */
	u8 sending;			/* the slot to send under; also read unlocked */
	struct list_head sessions;
	struct mrn_session *alone[MRN_PSP_VERSIONS]; /* for packets of no connection */
	struct mrn_host_cipher *visitor; /* the last that a held packet has needed */
	u32 visitor_spi;
	u8 visitor_version;

	atomic64_t alone_iv;

	spinlock_t held_lock;		/* the next two */
	struct list_head held;
	u32 held_bytes;
};

struct mrn_device {
	const char *name;		/* the host's, for traces */
	struct mrt_device transport;	/* the host keeps its ports and rate up to date */
	const struct mrn_framing *framing; /* changes under @mutex, while it has no connection */
	struct mrn_psp psp;
	atomic_t resources[MRN_NUM_RESOURCES];
	atomic_t spare_bytes;		/* of packet buffers, in all pools */
	atomic64_t counters[MRN_NUM_COUNTERS]; /* of what no connection counts */
	atomic64_t strangers_until;	/* see may_answer_stranger() */
	unsigned long silent_planes;	/* a connection found them dead; no answer since */
	unsigned long degraded_planes;
	struct mrn_plane planes[MRT_MAX_PORTS];

	/* Each is allocated cyclically, so that a number is not soon reused. */
	struct xarray engines;		/* by QP number, under RCU */
	struct xarray keys;		/* by the index in a key, under RCU */
	struct xarray ahs;		/* under its own lock */
	struct xa_limit qpns;		/* a host that shares its UDP port narrows the range */
	u32 next_qpn;
	u32 next_key;
	u32 next_ah;

	/* Protects the fields below. */
	struct mutex mutex;
	struct mrt_config config;
	struct list_head conns;
	struct list_head lingering;	/* those of them that have no QP, oldest first */
	struct mrn_totals retired;	/* of connections that are gone */

	struct mutex groups_mutex;	/* makes changes to @groups one at a time */
	rwlock_t groups_lock;		/* @groups, and the members of each */
	struct list_head groups;
	spinlock_t profiles_lock;	/* @profiles */
	struct list_head profiles;
};

/* A protection domain. Only its address matters: it is compared, to permit an access. */
struct mrn_pd {
	struct mrn_device *dev;
};

/* An address vector. The NIC keeps the fields after @traffic_class only for queries. */
struct mrn_av {
	struct mrn_route route;
	u8 traffic_class;
	u8 sgid_index;
	u8 sl;
	u8 static_rate;
	u32 flow_label;
	u8 dmac[6];
};

struct mrn_ah {
	const struct mrn_pd *pd;
	struct mrn_av av;
	u32 num;			/* by which a send ring names it */
};

/* A port's rate, as verbs can express it. */
struct mrn_rate {
	u16 gbps;
	u8 speed;
	u8 width;
};

/* One more than the highest plane's number. A device without planes counts as having one. */
static inline u32 mrn_num_planes(const struct mrn_device *dev)
{
	return fls(READ_ONCE(dev->transport.present_ports) | 1);
}

static inline void mrn_count_many(struct mrn_device *dev, unsigned int counter, u32 count)
{
	atomic64_add(count, &dev->counters[counter]);
}

static inline void mrn_count(struct mrn_device *dev, unsigned int counter)
{
	mrn_count_many(dev, counter, 1);
}

/* device.c */
void mrn_device_init(struct mrn_device *dev, const char *name);
void mrn_device_exit(struct mrn_device *dev);
int mrn_charge(struct mrn_device *dev, enum mrn_resource resource);
void mrn_uncharge(struct mrn_device *dev, enum mrn_resource resource);
const struct mrn_rate *mrn_rate_below(u32 gbps);
u8 mrn_plane_or_other(struct mrn_device *dev, u8 plane, u32 hash);

/* ah.c */
int mrn_ah_add(struct mrn_ah *ah, bool may_sleep);
void mrn_ah_del(struct mrn_ah *ah);
bool mrn_ah_find(const struct mrn_pd *pd, u32 num, struct mrn_av *av);

/* conn.c */
void mrn_device_totals(struct mrn_device *dev, struct mrn_totals *totals);
bool mrn_device_is_connected(struct mrn_device *dev);
void mrn_conns_destroy_lingering(struct mrn_device *dev, bool all);
void mrn_conns_reap(struct mrn_device *dev, bool all);

/* receive.c: @len bytes of Meta-RoCE packets, all but the last of @size bytes. */
void mrn_receive(struct mrn_device *dev, const struct mrn_arrival *arrival,
		 struct mrt_payload packets, u32 len, u32 size);

/* ud.c: one RoCEv2 packet, without its ICRC, which was good. After mrn_host_enter(). */
void mrn_receive_datagram(struct mrn_device *dev, const struct mrn_arrival *arrival,
			  struct mrt_payload packet, u32 len);

#endif /* MRN_DEVICE_H */
