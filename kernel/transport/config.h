/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The transport's settings. A connection copies them when it is created.
 * The defaults suit a host, which can stall for milliseconds; a NIC would have
 * much shorter timers.
 */
#ifndef MRT_CONFIG_H
#define MRT_CONFIG_H

#include "env.h"

#define MRT_MAX_FLOWS	256
#define MRT_MAX_QWND	(MRT_MAX_FLOWS * 256)
#define MRT_MAX_BURST	64

enum mrt_algorithm {
	MRT_CC_BASELINE,
	MRT_CC_ADAPTIVE,
	MRT_NUM_ALGORITHMS
};

/* The numbers from MRT_NUM_ALGORITHMS up to this are the host's to give out. */
#define MRT_MAX_ALGORITHMS 64

/* Who may set it: the operator for a device, or also in a profile, or also a program. */
enum mrt_scope {
	MRT_DEVICE,
	MRT_PROFILE,
	MRT_QP,
};

/* config.c has the default, the range and the scope of each. */
struct mrt_config {
	u32 tx_flows;
	u32 rx_flows;
	u32 burst;		/* packets in one batch */
	u32 min_burst;		/* see struct metaroce_cc_controls */
	u32 algorithm;
	u32 backlog;		/* see adaptive.c */
	u32 epsilon;
	u32 beta_permille;
	u32 lambda_permille;
	u32 gamma_permille;
	u32 omega_us;
	u32 qwnd_min;
	u32 fwnd_max;
	u32 fwnd_floor;
	u32 average_window;	/* a flow opens for each so many packets of QWND */
	u32 skip_slow_flows;
	u32 fast_start_qwnd;
	u32 fast_start_burst;
	u32 fast_start_idle_ms;	/* 0 for never */
	u32 default_rtt_us;
	u32 rtt_shift;		/* each alpha of section 4.5.1 is 2^-shift */
	u32 flow_rtt_shift;
	u32 rto_min_us;
	u32 rto_max_us;
	u32 rto_offset_us;
	u32 rto_burst;		/* packets that a timeout resends */
	u32 rto_linear_retries;
	u32 rto_entropy_retries;
	u32 port_migration_limit;
	u32 port_debounce_us;
	u32 port_probe_us;
	u32 max_ack_age;	/* in round trips */
	u32 sack_retransmit;
	u32 sack_tolerance_permille;
	u32 eager_tail;
	u32 min_timeout_ms;	/* the least wait before a silent peer is given up */
	u32 wqe_timeout_ms;	/* 0 for none */
	u32 send_last;
	u32 ordered_placement;	/* see responder.c */
	u32 brnr_backoff;	/* this and the next are codes: see mrt_backoff_ns() */
	u32 hrnr_backoff;
	u32 max_responses;	/* to reads and atomics, unacked */
	u32 qp_store_kib;	/* for early packets: see store.c */
	u32 store_kib;
	u32 data_dscp;
	u32 ack_dscp;
	u32 max_target_gbps;	/* 0 for no cap on the rate hint */
	u32 undeclared_padding;	/* forgive it at the end of a Send: section 5.2.5 */
	u32 store_timeout_ms;
	u32 reorder_max_permille; /* of the round trip: see reorder.c */
	u32 shun_ports;		/* see grade.c */
	u32 psp_version;	/* 0 for AES-128-GCM, 1 for AES-256-GCM */
	u32 hrnr_timeout_ms;	/* the least time for which HRNRs are retried */
	u32 first_msn;		/* of a tag that was given no PSN */
	u32 cautious_cdmsn;	/* see cdmsn_of() in receive.c */
};

#define MRT_NUM_SETTINGS (sizeof(struct mrt_config) / sizeof(u32))

struct mrt_setting {
	const char *name;
	u32 offset;
	u32 def;
	u32 min;
	u32 max;
	enum mrt_scope scope;
};

extern const struct mrt_setting mrt_settings[MRT_NUM_SETTINGS];

void mrt_config_defaults(struct mrt_config *cfg);
const struct mrt_setting *mrt_setting_find(const char *name);
u32 mrt_config_get(const struct mrt_config *cfg, const struct mrt_setting *setting);
int mrt_config_set(struct mrt_config *cfg, const struct mrt_setting *setting, u32 value);

#endif /* MRT_CONFIG_H */
