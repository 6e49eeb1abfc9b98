/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The back end on a Pensando DSC function's own Ethernet queues.
 *
 * A channel is an interrupt vector and the queues that it serves: one to receive,
 * one for Meta-RoCE's data and one for its acks. The first channel also has the
 * queue that the netdev transmits on. Vector 0 serves the admin and notify queues.
 *
 * RTNL covers all commands and every change of state. Nothing that the card
 * writes is used before it has been copied and checked.
 */
#ifndef MRD_DSC_H
#define MRD_DSC_H

#include <linux/if_vlan.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <linux/u64_stats_sync.h>

#include "../soft/route.h"
#include "hw.h"

#define MRD_MAX_CHANNELS	16
#define MRD_MIN_RING		16
#define MRD_DEFAULT_RING	1024
#define MRD_MAX_RING		4096
#define MRD_MAX_FRAME		12288
#define MRD_RX_PAGES		DIV_ROUND_UP(MRD_MAX_FRAME, PAGE_SIZE)
#define MRD_HEADER_ROOM		128
#define MRD_BATCH		NAPI_POLL_WEIGHT

/* Capri and Elba can miss a doorbell. One that has had no effect by now is rung again. */
#define MRD_DOORBELL_DELAY	msecs_to_jiffies(10)

struct mrd_memory {
	void *cpu;
	dma_addr_t dma;
	size_t size;
};

/*
 * The counts wrap freely, and mrd_slot() masks them. One descriptor is never posted, because the
 * card could not tell a full ring from an empty one.
 */
struct mrd_queue {
	struct mrd_memory rings;	/* descriptors, and completions on the next page */
	struct mrd_memory lists;
	void *comps;
	void __iomem *doorbell;
	u64 doorbell_id;
	u32 size;
	u32 head;			/* descriptors posted */
	u32 tail;			/* descriptors completed */
	u32 seen;			/* completions read */
	u32 checked;			/* @tail, when the doorbell was last checked */
	u16 list_size;
	u16 index;
	u16 vector;
	u8 type;
	bool enabled;
};

enum mrd_tx_kind {
	MRD_TX_DATA,
	MRD_TX_ACK,
	MRD_TX_STACK,
	MRD_TX_KINDS
};

struct mrd_tx_slot;

struct mrd_txq {
	spinlock_t lock;		/* for those who post, or ring the doorbell */
	struct mrd_queue q;
	struct mrd_channel *channel;
	struct mrd_tx_slot *slots;
	struct mrd_memory headers;	/* MRD_HEADER_ROOM for each descriptor */
	u32 rung;			/* the head that the card was last told */
	u32 stalls;

	struct u64_stats_sync syncp;	/* under @lock */
	u64_stats_t packets;
	u64_stats_t bytes;
	u64_stats_t doorbells;
} ____cacheline_aligned_in_smp;

struct mrd_rx_slot;

/* Belongs to the channel's NAPI poll. */
struct mrd_rxq {
	struct mrd_queue q;
	struct mrd_rx_slot *slots;
	u32 room;			/* of a slot */

	struct u64_stats_sync syncp;
	u64_stats_t packets;
	u64_stats_t bytes;
	u64_stats_t direct;
};

/* A received frame, in the pages of its descriptor. */
struct mrd_packet {
	struct mrt_piece pieces[MRD_RX_PAGES];
	u32 len;
};

/* Meta-RoCE packets of one flow. All but the last have @size bytes. */
struct mrd_batch {
	struct mrv_plane *plane;	/* NULL while there are none */
	struct mrn_arrival arrival; /* as the headers say */
	struct mrn_route back;	/* as the NIC is to see it */
	u32 size;
	u32 len;
	u32 count;
	u32 piece_count;
	struct mrt_piece pieces[MRD_BATCH * MRD_RX_PAGES];
};

struct mrd_channel {
	struct mrd_function *fn;
	struct napi_struct napi;
	struct timer_list timer;	/* has the poll check the doorbells */
	unsigned long idle_delay;
	bool check_due;
	u16 vector;
	u8 tx_count;
	char name[IFNAMSIZ + 16];
	struct mrd_rxq rx;
	struct mrd_batch batch;
	struct mrd_txq tx[MRD_TX_KINDS];
};

enum mrd_counter {
	MRD_C_TX_DROPPED,
	MRD_C_TX_ERRORS,
	MRD_C_RX_DROPPED,
	MRD_C_RX_ERRORS,
	MRD_C_DOORBELLS_REPEATED,
	MRD_C_RESTARTS,
	MRD_NUM_COUNTERS
};

/* What the firmware says that the function has. */
struct mrd_limits {
	u32 channels;
	u32 pages_per_lif;
	u32 coalesce;
	u32 min_mtu;
	u32 max_mtu;
	u16 rss_entries;
	u16 tx_list_size;
	u8 tx_version;
	u64 features;
};

struct mrd_function {
	struct pci_dev *pdev;
	struct net_device *netdev;
	struct mrv_plane __rcu *plane;	/* that the netdev is, if any */
	void __iomem *regs;
	void __iomem *doorbells;	/* the LIF's page */
	int doorbell_bar;
	struct mrd_limits limits;
	struct mrd_memory port_info;
	struct mrd_memory lif_info;
	struct mrd_memory rss_table;

	bool started;			/* the LIF exists, and takes commands */
	bool up;			/* the channels' queues run; senders read it under RCU */
	bool held;			/* stopped for a PCI reset, or for good */
	bool broken;			/* anyone may set it, to ask for a restart */
	u8 fw_status;			/* as read at the last start; a change means a reset */
	unsigned long restart_after;
	struct delayed_work monitor;
	u64 missed;			/* frames that earlier LIFs had no buffer for */

	struct mrd_queue admin;
	struct mrd_queue notify;
	wait_queue_head_t admin_wait;
	u64 last_event;

	u16 rx_mode;			/* as the card has it */
	bool has_filter;
	__le32 filter_id;

	u32 tx_ring;
	u32 rx_ring;
	u32 channel_count;
	struct mrd_channel *channels;
	atomic_long_t counters[MRD_NUM_COUNTERS];
};

static inline void mrd_count(struct mrd_function *fn, enum mrd_counter counter)
{
	atomic_long_inc(&fn->counters[counter]);
}

static inline struct mrd_vector_regs __iomem *mrd_vector(struct mrd_function *fn, u16 index)
{
	return fn->regs + MRD_REG_VECTORS + index * sizeof(struct mrd_vector_regs);
}

static inline u32 mrd_slot(const struct mrd_queue *q, u32 count)
{
	return count & (q->size - 1);
}

/* command.c */
u8 mrd_fw_status(struct mrd_function *fn);
bool mrd_fw_runs(u8 status);
int mrd_window_command(struct mrd_function *fn, const struct mrd_cmd *cmd, struct mrd_comp *comp,
		       const void *data, size_t len);
int mrd_admin_command(struct mrd_function *fn, const struct mrd_cmd *cmd, struct mrd_comp *comp);

/* queue.c */
int mrd_memory_alloc(struct mrd_function *fn, struct mrd_memory *memory, size_t size);
void mrd_memory_free(struct mrd_function *fn, struct mrd_memory *memory);
int mrd_queue_create(struct mrd_function *fn, struct mrd_queue *q, u32 size);
void mrd_queue_free(struct mrd_function *fn, struct mrd_queue *q);
int mrd_queue_enable(struct mrd_function *fn, struct mrd_queue *q, bool enable);
void mrd_queue_ring(struct mrd_queue *q);
bool mrd_queue_take(struct mrd_queue *q, void *comp);
void mrd_vector_arm(struct mrd_function *fn, u16 index, u32 coalesce);

/* identify.c */
int mrd_identify(struct mrd_function *fn);

/* function.c */
int mrd_function_identify(struct mrd_function *fn);
int mrd_function_start(struct mrd_function *fn);
void mrd_function_stop(struct mrd_function *fn);

/* lif.c */
int mrd_lif_set_features(struct mrd_function *fn);
int mrd_lif_get_mac(struct mrd_function *fn, u8 *mac);
int mrd_lif_set_mac(struct mrd_function *fn, const u8 *mac, bool as_own);
u16 mrd_lif_wanted_mode(const struct mrd_function *fn);
int mrd_lif_set_mode(struct mrd_function *fn);
int mrd_lif_prepare(struct mrd_function *fn);
int mrd_lif_quiesce(struct mrd_function *fn);
u32 mrd_lif_link_mbps(const struct mrd_function *fn);
bool mrd_lif_has_link(const struct mrd_function *fn);
u64 mrd_lif_missed(const struct mrd_function *fn);

/* monitor.c */
void mrd_monitor_init(struct mrd_function *fn);
void mrd_monitor_wake(struct mrd_function *fn);
void mrd_update_carrier(struct mrd_function *fn);
void mrd_break(struct mrd_function *fn, const char *reason);

/* channel.c */
int mrd_channels_alloc(struct mrd_function *fn);
int mrd_up(struct mrd_function *fn);
void mrd_down(struct mrd_function *fn);
void mrd_expect_progress(struct mrd_channel *ch);

/* transmit.c */
int mrd_tx_create(struct mrd_txq *txq);
void mrd_tx_free(struct mrd_txq *txq);
netdev_tx_t mrd_start_xmit(struct sk_buff *skb, struct net_device *netdev);
bool mrd_tx_frame(struct mrd_txq *txq, const void *header, u32 len, struct mrn_frame *frame);
void mrd_tx_flush(struct mrd_txq *txq);
u32 mrd_tx_poll(struct mrd_txq *txq, u32 budget);
bool mrd_tx_check(struct mrd_txq *txq);

/* receive.c */
int mrd_rx_create(struct mrd_channel *ch);
void mrd_rx_free(struct mrd_channel *ch);
u32 mrd_rx_poll(struct mrd_channel *ch, u32 budget);
void mrd_rx_check(struct mrd_channel *ch);

/* steer.c */
bool mrd_steer(struct mrd_channel *ch, const struct mrd_packet *packet);
void mrd_steer_flush(struct mrd_channel *ch);

/* plane.c */
extern struct mrv_direct mrd_direct;

/* netdev.c */
struct mrd_function *mrd_function_of(struct net_device *netdev);
int mrd_netdev_setup(struct mrd_function *fn);
int mrd_reconfigure(struct mrd_function *fn, u32 mtu, u32 tx_ring, u32 rx_ring);

/* ethtool.c */
extern const struct ethtool_ops mrd_ethtool_ops;

#endif /* MRD_DSC_H */
