/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The part of the Pensando DSC's host interface that we use. The ionic driver's
 * ionic_if.h and ionic_regs.h define it, and selftests/native/dsc/layout.c holds this
 * file to them.
 */
#ifndef MRD_HW_H
#define MRD_HW_H

#include <linux/types.h>

#define MRD_DMA_BITS		52

/* The first memory BAR */
#define MRD_REGS_SIZE		0x8000
#define MRD_REG_SIGNATURE	0x0000
#define MRD_REG_FW_STATUS	0x0007
#define MRD_REG_FW_VERSION	0x000c
#define MRD_REG_CMD_DOORBELL	0x0800
#define MRD_REG_CMD_DONE	0x0804
#define MRD_REG_CMD		0x0808
#define MRD_REG_CMD_COMP	0x0848
#define MRD_REG_CMD_DATA	0x0888
#define MRD_REG_VECTORS		0x2000

#define MRD_SIGNATURE		0x44455649
#define MRD_FW_VERSION_LEN	32
#define MRD_FW_RUNNING		0x01	/* the top four bits count restarts */
#define MRD_CMD_DONE		0x01
#define MRD_CMD_DATA_SIZE	1912

/* Each completion adds a credit, and a vector that has credits asserts. */
struct mrd_vector_regs {
	u32 coalesce;
	u32 mask;
	u32 credits;
	u32 mask_on_assert;
	u32 reserved[4];
};

#define MRD_COALESCE_MAX	0x3f
#define MRD_CREDITS_MASK	0xffff
#define MRD_CREDITS_UNMASK	0x10000
#define MRD_CREDITS_RESTART	0x20000	/* the coalescing timer */

/* The second memory BAR has pages of doorbells, one for each hardware queue type. */
#define MRD_DOORBELL_ID_SHIFT	24
#define MRD_DOORBELL_ID_MAX	0xffffff

enum mrd_opcode {
	MRD_OP_IDENTIFY		= 1,
	MRD_OP_INIT		= 2,
	MRD_OP_RESET		= 3,
	MRD_OP_PORT_IDENTIFY	= 10,
	MRD_OP_PORT_INIT	= 11,
	MRD_OP_PORT_RESET	= 12,
	MRD_OP_PORT_SETATTR	= 14,
	MRD_OP_LIF_IDENTIFY	= 20,
	MRD_OP_LIF_INIT		= 21,
	MRD_OP_LIF_RESET	= 22,
	MRD_OP_LIF_GETATTR	= 23,
	MRD_OP_LIF_SETATTR	= 24,
	MRD_OP_RX_MODE_SET	= 30,
	MRD_OP_RX_FILTER_ADD	= 31,
	MRD_OP_RX_FILTER_DEL	= 32,
	MRD_OP_Q_IDENTIFY	= 39,
	MRD_OP_Q_INIT		= 40,
	MRD_OP_Q_CONTROL	= 41,
};

#define MRD_STATUS_AGAIN	9
#define MRD_STATUS_EXISTS	13

enum mrd_queue_type {
	MRD_Q_ADMIN,
	MRD_Q_NOTIFY,
	MRD_Q_RX,
	MRD_Q_TX,
	MRD_Q_TYPES
};

enum mrd_lif_attr {
	MRD_LIF_STATE		= 0,
	MRD_LIF_MTU		= 2,
	MRD_LIF_MAC		= 3,
	MRD_LIF_FEATURES	= 4,
	MRD_LIF_RSS		= 5,
};

#define MRD_DEVICE_ID_VERSION	2
#define MRD_LIF_ID_VERSION	1
#define MRD_OS_LINUX		1
#define MRD_PORT_STATE		0
#define MRD_PORT_UP		2
#define MRD_LIF_QUIESCE		0
#define MRD_LINK_UP		1
#define MRD_MATCH_MAC		1

#define MRD_F_RX_HASH		0x08
#define MRD_F_RX_CSUM		0x10
#define MRD_F_TX_SG		0x20
#define MRD_F_TX_CSUM		0x80

#define MRD_RSS_KEY_SIZE	40
#define MRD_RSS_ALL_TYPES	0x3f	/* IPv4 and IPv6, with TCP's and UDP's ports */

#define MRD_MODE_UNICAST	0x01
#define MRD_MODE_MULTICAST	0x02
#define MRD_MODE_BROADCAST	0x04
#define MRD_MODE_PROMISC	0x08
#define MRD_MODE_ALLMULTI	0x10

#define MRD_QF_IRQ		0x01
#define MRD_QF_ENABLE		0x02
#define MRD_QF_SG		0x04
#define MRD_Q_DISABLE		0
#define MRD_Q_ENABLE		1

/* The LIF, the port and the doorbell page are always number 0, so those fields stay clear. */
struct mrd_cmd {
	u8 opcode;
	union {
		u8 bytes[63];
		struct {
			u8 version;
		} identify;
		struct {
			u8 type;
			u8 version;
		} lif_identify;
		struct {
			u8 reserved[7];
			__le64 info;
		} __packed init;	/* of the port or the LIF */
		struct {
			u8 port;
			u8 attr;
			u8 reserved;
			u8 state;
		} port_attr;
		struct {
			u8 attr;
			__le16 lif;
			union {
				u8 state;
				__le32 mtu;
				u8 mac[6];
				__le64 features;
				struct {
					__le16 types;
					u8 key[MRD_RSS_KEY_SIZE];
					u8 reserved[6];
					__le64 table;
				} __packed rss;
			} __packed;
		} __packed lif_attr;
		struct {
			u8 reserved[3];
			__le16 mode;
		} __packed rx_mode;
		struct {
			u8 reserved[7];
			__le16 match;
			u8 mac[6];
		} __packed filter_add;
		struct {
			u8 reserved[3];
			__le32 id;
		} __packed filter_del;
		struct {
			u8 reserved[3];
			u8 type;
			u8 version;
		} q_identify;
		struct {
			u8 reserved[3];
			u8 type;
			u8 version;
			u8 reserved2[2];
			__le32 index;
			__le16 page;
			__le16 vector;
			__le16 flags;
			u8 cos;
			u8 order;
			__le64 descs;
			__le64 comps;
			__le64 lists;
		} __packed q_init;
		struct {
			u8 type;
			__le16 lif;
			__le32 index;
			u8 operation;
		} __packed q_control;
	};
};

/* The top bit of a completion's last byte. It is set on the first lap of the ring. */
#define MRD_COLOR		0x80

/* Of a command, or of transmit descriptors up to and including @index. */
struct mrd_comp {
	u8 status;
	u8 reserved;
	union {
		__le16 index;
		__le16 lif_hw_index;
	};
	union {
		u8 bytes[11];
		u8 mac[6];
		__le32 filter_id;
		__le64 features;
		struct {
			__le32 hw_index;
			u8 hw_type;
		} __packed queue;
	} __packed;
	u8 color;
};

/* These go through the command window's data area. Each is only the start. */
struct mrd_driver_id {
	__le32 os;
	u8 reserved[168];
	char version[32];
};

struct mrd_device_id {
	u8 reserved[12];
	__le32 vectors;
	__le32 pages_per_lif;
	__le32 coalesce_mult;
	__le32 coalesce_div;
};

struct mrd_lif_id {
	u8 reserved[20];
	__le16 rss_entries;
	__le32 min_frame;
	__le32 max_frame;
	u8 reserved2[146];
	__le32 queues[MRD_Q_TYPES];
} __packed;

struct mrd_port_config {
	u8 bytes[256];
};

struct mrd_port_id {
	u8 reserved[128];
	struct mrd_port_config config;
};

struct mrd_queue_id {
	u8 version;
	u8 reserved[19];
	__le16 list_size;
	__le16 list_elems;
};

/* The firmware keeps these two up to date in our memory. */
#define MRD_PORT_INFO_SIZE	4096

struct mrd_lif_info {
	u8 reserved[266];
	__le16 link_status;
	__le32 link_mbps;
	u8 reserved2[304];
	__le64 rx_queue_disabled;
	__le64 rx_queue_empty;
	u8 reserved3[752];
};

/* A notify queue's descriptors are not used. Its events start on the page after them. */
#define MRD_NOTIFY_DESC_SIZE	4
#define MRD_EVENT_RESET		2

struct mrd_event {
	__le64 id;	/* rises */
	__le16 code;
	u8 data[54];
};

/* A descriptor has one buffer, and a list of this many more in a ring beside it. */
#define MRD_LIST_ELEMS		8

struct mrd_list_elem {
	__le64 addr;
	__le16 len;
	u8 reserved[6];
};

#define MRD_TX_VERSION		1	/* has lists of twice the size */
#define MRD_TX_CSUM		0x10
#define MRD_TX_ELEMS_SHIFT	8
#define MRD_TX_ADDR_SHIFT	12

struct mrd_tx_desc {
	__le64 cmd;
	__le16 len;
	__le16 vlan;
	__le16 csum_start;
	__le16 csum_offset;
};

#define MRD_RX_SCATTER		1

struct mrd_rx_desc {
	u8 opcode;
	u8 reserved[5];
	__le16 len;
	__le64 addr;
};

#define MRD_RX_TCP_OK		0x01
#define MRD_RX_UDP_OK		0x04
#define MRD_RX_UDP_BAD		0x08
#define MRD_RX_TUNNEL		0x40	/* in the type */

struct mrd_rx_comp {
	u8 status;
	u8 elems;
	__le16 index;
	__le32 hash;
	__le16 csum;
	__le16 vlan;
	__le16 len;
	u8 csum_flags;
	u8 type_color;
};

#endif /* MRD_HW_H */
