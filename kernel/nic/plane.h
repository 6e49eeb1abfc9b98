/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a device knows of each plane, whether or not a connection lives: see plane.c. */
#ifndef MRN_PLANE_H
#define MRN_PLANE_H

#include "host.h"

/* Of data packets and their payloads. A mark is ECN's. Netlink has them in this order. */
#define MRN_PLANE_COUNTERS(X)				\
	X(TX_PACKETS, tx_packets)			\
	X(TX_BYTES, tx_bytes)				\
	X(TX_RETRANSMITS, tx_retransmits)		\
	X(TX_MARKED, tx_marked)				\
	X(RX_PACKETS, rx_packets)			\
	X(RX_BYTES, rx_bytes)				\
	X(RX_MARKED, rx_marked)

#define MRN_PLANE_COUNTER_ID(id, name) MRN_P_##id,

enum mrn_plane_counter {
	MRN_PLANE_COUNTERS(MRN_PLANE_COUNTER_ID)
	MRN_NUM_PLANE_COUNTERS
};

struct mrn_plane {
	atomic64_t counters[MRN_NUM_PLANE_COUNTERS];
	atomic64_t spell;	/* packets sent, and in the upper half those of them resent */
	atomic64_t spell_start;
	u32 rtt;		/* smoothed over all peers, in ns; 0 before the first sample */
	u32 strikes;		/* lossy spells in a row */
	u32 echoes;		/* the operator's, answered in a row */
};

struct mrn_plane_totals {
	u64 counters[MRN_NUM_PLANE_COUNTERS];
	u32 rtt;
	bool silent;
	bool degraded;
};

static inline void mrn_plane_count(struct mrn_plane *plane, enum mrn_plane_counter counter, u64 n)
{
	if (n)
		atomic64_add(n, &plane->counters[counter]);
}

void mrn_plane_renew(struct mrn_device *dev, u8 plane);
void mrn_plane_read(struct mrn_device *dev, u8 plane, struct mrn_plane_totals *totals);
void mrn_plane_measure(struct mrn_plane *plane, u32 rtt);
void mrn_plane_set_degraded(struct mrn_device *dev, u8 plane, bool degraded);
void mrn_plane_judge(struct mrn_device *dev, u8 plane, u32 sent, u32 resent, u64 now);
void mrn_plane_echoed(struct mrn_device *dev, u8 plane, u64 rtt);

#endif /* MRN_PLANE_H */
