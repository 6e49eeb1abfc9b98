/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * What the module and the provider share: the driver data of uverbs commands,
 * and the rings.
 *
 * Structures grow only at their end. Reserved fields and unknown flags must be
 * zero, and the kernel refuses them otherwise.
 *
 * Rings
 * -----
 * A ring is kernel memory, mapped with mmap() on the uverbs file: a struct
 * metaroce_ring, then a power-of-two number of equal entries. @producer and
 * @consumer count up freely. Entry n lies at n % entries.
 *
 * The producer fills an entry and then store-releases @producer. The consumer
 * load-acquires @producer, reads the entry, and store-releases @consumer. The
 * process produces on send and receive rings, the kernel on completion rings.
 * On a send ring @consumer counts completed work requests, so a queue is full
 * when producer - consumer reaches the depth that it was created with.
 *
 * The kernel reads each entry once and validates its copy. A process that
 * breaks these rules fails its own QP.
 *
 * The doorbell
 * ------------
 * Storing @producer is the doorbell, as long as the kernel is sure to look.
 * When it is not, it sets METAROCE_RING_NEED_WAKEUP:
 *
 *	process				kernel
 *	store @producer			store @flags
 *	full barrier			full barrier
 *	load @flags			load @producer
 *
 * so one side always sees the other. A process that finds the flag set issues
 * the uverbs POST_SEND, POST_RECV or POST_SRQ_RECV command with no work requests.
 * On a shared receive ring that only ends a sender's wait early, and may be left out.
 */
#ifndef METAROCE_ABI_H
#define METAROCE_ABI_H

#include <linux/types.h>

#define METAROCE_ABI_VERSION		1
#define METAROCE_DRIVER_ID		0x4d52

#define METAROCE_MAX_SGE		32
#define METAROCE_MAX_INLINE		512

/* Section 10.6 shows a tag in the high byte of a QP number. */
#define METAROCE_TAG_SHIFT		24

#define METAROCE_RING_NEED_WAKEUP	0x1

struct metaroce_ring {
	__u32 producer;
	__u32 reserved0[31];
	__u32 consumer;
	__u32 reserved1[31];
	__u32 flags;		/* written by the kernel alone */
	__u32 reserved2[31];
	__u8 entries[];
};

struct metaroce_ring_info {
	__aligned_u64 mmap_offset;
	__u32 mmap_size;	/* 0: there is no such ring */
	__u32 entries;
	__u32 entry_size;
	__u32 reserved;
};

/* The layout of struct ibv_sge. */
struct metaroce_sge {
	__aligned_u64 addr;
	__u32 length;
	__u32 lkey;
};

/* Up to METAROCE_WR_SEND_WITH_INV, the values of enum ibv_wr_opcode. */
enum metaroce_wr_opcode {
	METAROCE_WR_WRITE,
	METAROCE_WR_WRITE_WITH_IMM,
	METAROCE_WR_SEND,
	METAROCE_WR_SEND_WITH_IMM,
	METAROCE_WR_READ,
	METAROCE_WR_CMP_SWAP,
	METAROCE_WR_FETCH_ADD,
	METAROCE_WR_LOCAL_INV,
	METAROCE_WR_BIND_MW,
	METAROCE_WR_SEND_WITH_INV,
	METAROCE_WR_READ_WITH_IMM = 0x20,
	METAROCE_WR_REG_MR,	/* kernel consumers only */
};

/* Up to METAROCE_WR_INLINE, the values of enum ibv_send_flags. */
enum metaroce_wr_flags {
	METAROCE_WR_FENCE		= 1 << 0,
	METAROCE_WR_SIGNALED		= 1 << 1,
	METAROCE_WR_SOLICITED		= 1 << 2,
	METAROCE_WR_INLINE		= 1 << 3,
	METAROCE_WR_COMPLETION_FENCE	= 1 << 7,	/* also on receives */
};

/* Followed by @num_sge struct metaroce_sge, or by @inline_length bytes. */
struct metaroce_sqe {
	__aligned_u64 wr_id;
	__u8 opcode;
	__u8 flags;
	__u16 num_sge;
	__u32 inline_length;
	union {
		__be32 imm;
		__u32 invalidate_rkey;
		__u32 new_rkey;		/* BIND_MW, REG_MR */
	};
	__u32 rkey;			/* BIND_MW: the window's present key */
	union {
		struct {
			__aligned_u64 addr;
			__aligned_u64 compare_add;
			__aligned_u64 swap;
		} rdma;
		struct {
			__u32 ah_num;
			__u32 qpn;
			__u32 qkey;
		} ud;
		struct {
			__aligned_u64 addr;
			__aligned_u64 length;
			__u32 mr_lkey;
			__u32 access;	/* enum ibv_access_flags */
		} bind;
	};
};

/* Followed by @num_sge struct metaroce_sge. */
struct metaroce_rqe {
	__aligned_u64 wr_id;
	__u16 num_sge;
	__u8 flags;
	__u8 reserved[5];
};

/* A receive consumed by a Read with immediate: IBV_WC_DRIVER1 (section 10.7). */
#define METAROCE_WC_RECV_READ_WITH_IMM	135

/* vendor_err of a flushed request that had been executed (section 5.3.3). */
#define METAROCE_VENDOR_ERR_EXECUTED	1

/* The values of enum ibv_wc_flags. */
enum metaroce_wc_flags {
	METAROCE_WC_GRH			= 1 << 0,
	METAROCE_WC_WITH_IMM		= 1 << 1,
	METAROCE_WC_WITH_INV		= 1 << 3,
};

/* @status and @opcode hold the values of struct ibv_wc. */
struct metaroce_cqe {
	__aligned_u64 wr_id;
	__u32 qp_num;		/* with the tag */
	__u32 byte_len;
	union {
		__be32 imm;
		__u32 invalidated_rkey;
	};
	__u32 src_qp;
	__u8 status;
	__u8 opcode;
	__u8 wc_flags;
	__u8 sl;
	__u8 vendor_err;
	__u8 reserved[3];
};

/*
 * Also the response to RESIZE_CQ, which moves unpolled entries to a new ring.
 * The process must not use the old ring from the call on.
 */
struct metaroce_create_cq_resp {
	struct metaroce_ring_info ring;
};

struct metaroce_create_srq_resp {
	struct metaroce_ring_info ring;
};

/*
 * MODIFY_SRQ has no response of its own. A resize moves the posted entries to
 * a new ring, and describes it in the struct metaroce_ring_info at @ring_info.
 */
struct metaroce_modify_srq {
	__aligned_u64 ring_info;
};

struct metaroce_create_ah_resp {
	__u32 ah_num;
	__u32 reserved;
};

/* One transport setting, by the name that devlink gives it; or "algorithm=NAME", and 0. */
struct metaroce_setting {
	char name[28];
	__u32 value;
};

#define METAROCE_MAX_SETTINGS		64
#define METAROCE_PROFILE_NAME_LEN	32

enum metaroce_create_qp_flags {
	/* Add tag @tag to the connection that has the number @conn_qpn. */
	METAROCE_QP_TAG			= 1 << 0,
	METAROCE_QP_UNORDERED_SEND	= 1 << 1,
	METAROCE_QP_UNORDERED_RECV	= 1 << 2,
};

/*
 * The kernel knows a Meta-RoCE QP only as IB_QPT_RC, and each tag by a number
 * of its own. @settings and @profile belong to the connection, so a tag brings
 * neither.
 */
struct metaroce_create_qp {
	__u32 flags;
	__u32 conn_qpn;
	__u32 tag;
	__u32 num_settings;
	__aligned_u64 settings;	/* struct metaroce_setting * */
	char profile[METAROCE_PROFILE_NAME_LEN]; /* empty: by the destination */
};

/* Writes to memory without relaxed ordering take effect in order. */
#define METAROCE_QP_RESP_ORDERED	0x1

struct metaroce_create_qp_resp {
	struct metaroce_ring_info sq;
	struct metaroce_ring_info rq;
	__u32 qp_num;		/* as the application sees it, with the tag */
	__u32 flags;
};

/* Section 10.8. A connection has pairs, or else a pool of each of the other two. */
enum metaroce_address_kind {
	METAROCE_ADDRESS_PAIR,
	METAROCE_ADDRESS_SOURCE,
	METAROCE_ADDRESS_DESTINATION,
};

#define METAROCE_MAX_ADDRESSES		16	/* of each kind */

struct metaroce_address {
	__u8 dgid[16];
	__u32 sgid_index;
	__u8 kind;
	__u8 reserved[3];
};

/* Adds addresses, in a call that leaves the QP in INIT or moves it to RTR. */
struct metaroce_modify_qp {
	__aligned_u64 addresses; /* struct metaroce_address * */
	__u32 num_addresses;
	__u32 flags;
};

/*
 * Resets this tag alone, and returns it to RTS. The mask has the two PSNs and nothing else. The
 * low 16 bits of each, its MSN, must be at least METAROCE_LEAST_MSN_JUMP away from the tag's
 * present MSN, so that no packet from before the reset passes for a new one.
 */
#define METAROCE_MODIFY_RESET_TAG	0x1
#define METAROCE_LEAST_MSN_JUMP		8192

#endif /* METAROCE_ABI_H */
