/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The packet formats of chapter 8.
 *
 * A packet is headers, payload, padding and the mCRC. The transport never sees
 * a payload on its way out, so the mCRC is its host's job: CRC-32 as in zlib
 * over all that precedes it, stored least significant byte first.
 */
#ifndef MRT_WIRE_H
#define MRT_WIRE_H

#include "env.h"

#define MRT_UDP_PORT		2766
#define MRT_ENTROPY_BASE	0xc000

#define MRT_CRC_LEN		4
#define MRT_BASE_LEN		12
#define MRT_DATA_LEN		32	/* base header and METH */
#define MRT_ACK_LEN		32
#define MRT_ECHO_LEN		28
#define MRT_MAX_HEADER		96	/* a BRNR-NAK */
#define MRT_MAX_DATA_HEADER	52	/* of a packet with payload */
#define MRT_MAX_PAD		3	/* to reach a whole word */

#define MRT_MIN_MTU		256
#define MRT_MAX_MTU		8192
#define MRT_MAX_PACKETS		65536	/* of a message */
#define MRT_MAX_CNP		15

#define MRT_SACK_BITS		256
#define MRT_SACK_WORDS		(MRT_SACK_BITS / 32)

enum mrt_opcode {
	MRT_OP_SEND		= 0xc0,
	MRT_OP_SEND_IMM		= 0xc1,
	MRT_OP_WRITE_IMM_LAST	= 0xc2,
	MRT_OP_SEND_INV		= 0xc3,
	MRT_OP_SEND_LAST	= 0xc4,
	MRT_OP_WRITE		= 0xc6,
	MRT_OP_WRITE_IMM	= 0xc7,
	MRT_OP_READ		= 0xcc,
	MRT_OP_READ_IMM		= 0xcd,
	MRT_OP_READ_RESPONSE	= 0xcf,
	MRT_OP_RNR_CANCEL	= 0xd0,
	MRT_OP_ACK		= 0xd1,
	MRT_OP_ATOMIC_RESPONSE	= 0xd2,
	MRT_OP_FETCH_ADD	= 0xd4,
	MRT_OP_CMP_SWAP		= 0xd5,
	MRT_OP_CONTROL		= 0xdf,
};

/* METH flags */
#define MRT_F_ACK_REQ		0x80
#define MRT_F_RETRANSMIT	0x40
#define MRT_F_TIMEOUT		0x20

/* Table 8.3. The RNR codes carry a backoff in their low bits. */
enum mrt_ack_status {
	MRT_ACK_IN_ORDER	= 0x00,
	MRT_ACK_SELECTIVE	= 0x01,
	MRT_ACK_HRNR		= 0x20,
	MRT_ACK_BRNR		= 0x40,
	MRT_NAK_FLOW		= 0x60,
	MRT_NAK_INVALID		= 0x61,
	MRT_NAK_ACCESS		= 0x62,
	MRT_NAK_OPERATION	= 0x63,
};

#define MRT_ACK_CLASS		0xe0
#define MRT_MAX_BACKOFF		15

enum mrt_control_type {
	MRT_ECHO_REQUEST,
	MRT_ECHO_RESPONSE,
};

/* Table 8.6 */
enum mrt_echo_error {
	MRT_ECHO_OK		= 0,
	MRT_ECHO_NO_QP		= 1,
	MRT_ECHO_NO_TAG		= 3,
	MRT_ECHO_NO_SOURCE	= 4,
	MRT_ECHO_NO_DESTINATION	= 5,
	MRT_ECHO_NO_FLOW	= 6,
};

struct mrt_data_hdr {
	u16 fsn;
	u16 una;
	u16 posn;
	u16 csn;
	u16 msn;
	u8 flags;
	u32 imm;	/* or the key to invalidate */
	u32 rkey;
	u32 length;	/* of the message */
	u64 addr;
	u64 swap_add;	/* or the original data, in a response */
	u64 compare;
};

/* Bit n of a vector stands for FSN cum_fsn + 1 + n. */
struct mrt_ack_hdr {
	u16 cum_fsn;
	u16 max_fsn;
	u16 cdmsn;
	u16 ports;
	u8 cnp;
	u8 status;
	u16 sack_bits;	/* how many of @sack a received ack carried */
	u32 sack[MRT_SACK_WORDS];
	u32 rnr[MRT_SACK_WORDS];
};

struct mrt_cancel_hdr {
	u16 posted_csn;
	u8 flows;
};

struct mrt_echo_hdr {
	u16 type;
	u16 id;
	u16 flows;
	u16 ports;
	u8 error;
};

/* A packet's headers in host order, and what its encapsulation says. */
struct mrt_pkt {
	u8 opcode;
	u8 tag;
	u16 flow;
	u32 dest_qp;
	u32 src_qp;
	u32 timestamp;
	u32 rate;	/* Gbit/s; a flow count in MRT_NAK_FLOW */
	u32 len;	/* of the payload, without declared padding */
	u16 entropy;	/* the UDP source port */
	u16 queue;	/* the host's, by which it came or is to leave; 0 for any */
	u8 pair;	/* of ports, by which a packet of ours is to travel */
	bool ce;
	union {
		struct mrt_data_hdr data;
		struct mrt_ack_hdr ack;
		struct mrt_cancel_hdr cancel;
		struct mrt_echo_hdr echo;
	};
};

enum mrt_parse_error {
	MRT_PARSE_SHORT = 1,
	MRT_PARSE_FOREIGN,
	MRT_PARSE_VERSION,
};

int mrt_parse(struct mrt_pkt *pkt, const u8 *head, u32 len);
u32 mrt_header_len(const struct mrt_pkt *pkt);
u32 mrt_build(const struct mrt_pkt *pkt, u8 *head);
void mrt_declare_padding(u8 *head, u32 pad);
bool mrt_opcode_is_data(u8 opcode);
bool mrt_has_foreign_meth(const struct mrt_pkt *pkt);

/* The zero bytes that follow the payload. */
static inline u32 mrt_pad_len(const struct mrt_pkt *pkt)
{
	return -pkt->len & 3;
}

static inline bool mrt_before(u16 a, u16 b)
{
	return (s16)(a - b) < 0;
}

static inline bool mrt_test_bit(const u32 *vector, u32 n)
{
	return vector[n / 32] >> (n % 32) & 1;
}

static inline void mrt_set_bit(u32 *vector, u32 n)
{
	vector[n / 32] |= 1U << (n % 32);
}

/* Does an ack's @status say that the receiver has no buffer for a message? */
static inline bool mrt_is_brnr(u8 status)
{
	return (status & MRT_ACK_CLASS) == MRT_ACK_BRNR;
}

/* Does an ack's @status say that the receiver has no QP, or no room, for a packet? */
static inline bool mrt_is_hrnr(u8 status)
{
	return (status & MRT_ACK_CLASS) == MRT_ACK_HRNR;
}

/* The backoff that an RNR's @status asks for (Table 8.4). Reserved codes count as the longest. */
static inline u32 mrt_backoff_ns(u8 status)
{
	u32 code = min_t(u32, status & ~MRT_ACK_CLASS, MRT_MAX_BACKOFF);

	return code ? 5000U << code : 0;
}

#endif /* MRT_WIRE_H */
