/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A model of the Ethernet functions of an AMD Pensando DSC.
 *
 * Every layout comes from the kernel's own ionic_if.h, and none from the driver
 * under test. What that interface does not allow ends the process. One thread
 * does everything, and host and guest are both little-endian.
 */
#ifndef DSC_MODEL_H
#define DSC_MODEL_H

#include <linux/if_ether.h>
#include <linux/io.h>
#include <linux/pci_regs.h>
#include <stdio.h>

#include <ionic_if.h>
#include <ionic_regs.h>

#define MAX_FUNCTIONS	8
#define VECTORS		16
#define QUEUE_TYPES	(IONIC_QTYPE_TXQ + 1)
#define MAX_QUEUES	8	/* of one type */
#define MAX_FILTERS	32
#define MAX_FRAME	9216
#define VLAN_TAG_LEN	4
#define RSS_ENTRIES	128
#define LINK_MBPS	100000

#define PAGE		4096
#define PAGES_PER_LIF	2
#define DOORBELL_BAR	2
#define DOORBELL_SIZE	(16 * PAGE)
#define MSIX_TABLE	0x6000	/* in BAR 0 */
#define MSIX_PENDING	0x7000

/* Ways to be awkward. Documentation/dsc.md explains each. */
struct settings {
	u32 odd_ids, old_queues, merge, eagain, miss_doorbells;
	u32 loss, duplicate, reorder, corrupt;
	u32 bad_tx_index, bad_rx_index, bad_rx_length, hang, all_ones;
};

struct counters {
	u64 interrupts, eagains, missed_doorbells, merged;
	u64 rx_ring_empty, rx_scattered, tx_gathered, lif_inits;
};

struct queue {
	bool exists;
	bool enabled;
	u8 type;
	u8 version;
	u8 hw_type;
	u32 hw_index;
	u16 pid;
	u16 flags;
	u16 vector;
	u32 size;
	u64 ring, completions, sg_ring;
	u32 head;	/* as the doorbell last said */
	u32 tail;
	u32 completed;	/* since Q_INIT */
	u64 frames, bytes, doorbells;
};

struct filter {
	bool used;
	u8 mac[ETH_ALEN];
};

/* All that LIF_RESET forgets. */
struct lif {
	bool exists;
	u16 hw_index;
	u64 info;
	u64 features;
	u64 last_event;
	u32 mtu;
	u16 rx_mode;
	u16 rss_types;
	u8 rss_key[IONIC_RSS_HASH_KEY_SIZE];
	u8 rss_table[RSS_ENTRIES];
	struct filter filters[MAX_FILTERS];
	struct queue queues[QUEUE_TYPES][MAX_QUEUES];
};

/* All that RESET forgets. */
struct session {
	bool identified;
	bool lif_identified;
	bool initialised;
	bool port_up;
	u64 port_info;
	struct lif lif;
};

struct vector {
	struct ionic_intr control;
	u32 message[PCI_MSIX_ENTRY_SIZE / 4];
	bool pending;
};

struct frame {
	u32 len;
	u8 data[MAX_FRAME];
};

struct function {
	struct function *peer;	/* at the other end of the wire, or NULL */
	u64 random;
	struct session session;
	struct counters count;
	struct settings set;
	int number;
	u32 refusals;		/* of the command in hand */
	union ionic_dev_regs regs;
	struct vector vectors[VECTORS];
	struct frame overtaken;
	u8 config[PCI_CFG_SPACE_SIZE];
	u8 mac[ETH_ALEN];

	bool unplugged;
	bool restarted;		/* since the last INIT */
	bool unnoticed;		/* the driver has sent no RESET since the restart */
	/* Which commands were sent: by admin queue or not, opcode and attribute. */
	bool sent[2][256][256];
};

/* function.c */
void function_init(struct function *fn, int number);
void function_reset(struct function *fn);
void function_reset_all(struct function *fn);
void firmware_stop(struct function *fn);
void firmware_start(struct function *fn);
bool firmware_runs(const struct function *fn);
bool function_works(const struct function *fn);
void function_run(struct function *fn);
u32 random_below(struct function *fn, u32 limit);
void die(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
void violation(const struct function *fn, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));
void demand_zero(const struct function *fn, const void *bytes, size_t len, const char *what);

#define demand(fn, condition, ...) ((condition) ? (void)0 : violation(fn, __VA_ARGS__))
#define demand_reserved(fn, field) demand_zero(fn, &(field), sizeof(field), #field)

/* config.c */
void config_reset(struct function *fn);
u32 config_read(struct function *fn, u32 offset, u32 len);
void config_write(struct function *fn, u32 offset, u32 len, u32 value);
u32 config_bar(const struct function *fn, int bar);
u16 config_msix_flags(const struct function *fn);
bool config_is_master(const struct function *fn);

/* memory.c */
void memory_forget(void);
void memory_add(u64 address, u64 size, int fd, u64 offset);
void *dma(const struct function *fn, u64 address, u64 len);

/* registers.c */
u64 bar_read(struct function *fn, u64 address, u32 len);
void bar_write(struct function *fn, u64 address, u32 len, u64 value);

/* interrupt.c */
void interrupt_reset(struct function *fn);
void interrupt_credit(struct function *fn, u32 index);
void interrupt_deliver(struct function *fn);
u32 interrupt_read(struct function *fn, u32 offset);
void interrupt_write(struct function *fn, u32 offset, u32 value);

/* qtest.c */
void qtest_attach(int fd);
void qtest_write(u64 address, u32 value);
bool qtest_collect(void);
void qtest_flush(void);

/* command.c */
void window_run(struct function *fn);
void admin_run(struct function *fn, struct queue *q);
void commands_report(struct function *fn, FILE *to);

/* identity.c, lif.c and queue.c. Each returns the status. */
typedef u8 command_fn(struct function *fn, const void *command, void *completion);
command_fn identify, port_identify, lif_identify, q_identify;
command_fn lif_init, lif_reset, lif_getattr, lif_setattr;
command_fn rx_mode_set, rx_filter_add, rx_filter_del;
command_fn q_init, q_control;

/* identity.c */
#define OFFERED_FEATURES (IONIC_ETH_HW_RX_HASH | IONIC_ETH_HW_RX_CSUM | IONIC_ETH_HW_TX_SG | \
			  IONIC_ETH_HW_RX_SG | IONIC_ETH_HW_TX_CSUM)
u32 queues_offered(u8 type);
u8 newest_version(const struct function *fn, u8 type);

/* lif.c */
struct lif *lif_of(struct function *fn, u16 index);
struct ionic_lif_info *lif_info(struct function *fn);

/* queue.c */
void doorbell_write(struct function *fn, u32 offset, u64 value);
u32 sg_stride(const struct queue *q);
void queue_complete(struct function *fn, struct queue *q, const void *completion);
void notify(struct function *fn, union ionic_notifyq_comp *event);

static inline u32 queue_next(const struct queue *q, u32 index)
{
	return (index + 1) & (q->size - 1);
}

/* transmit.c */
void transmit_run(struct function *fn, struct queue *q);

/* receive.c */
void receive(struct function *fn, const struct frame *frame);

/* packet.c */
struct packet {
	u8 type;		/* enum ionic_pkt_type */
	u8 csum_flags;
	u8 tuple[36];		/* addresses, then ports */
	u32 address_len;	/* of both */
};

u16 ones_sum(const u8 *data, u32 len, u32 sum);
void packet_parse(struct packet *packet, const struct frame *frame);
u32 packet_hash(const struct packet *packet, u16 types, const u8 *key);

/* wire.c */
void link_update(struct function *fn);
void wire_send(struct function *fn, struct frame *frame);
void wire_release(struct function *fn);

/* proxy.c and control.c. Both return false once QEMU has gone. */
bool proxy_serve(struct function *fn, int fd);
bool control_serve(struct function *functions, int count, int fd);

#endif /* DSC_MODEL_H */
