/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The messages of the InfiniBand CM (IBTA volume 1, chapter 12 and annex A11). */
#ifndef CM_MAD_H
#define CM_MAD_H

#include "../config.h"

enum cm_kind {
	CM_REQ = 0x10,		/* request */
	CM_MRA,			/* "received; the answer will take a while" */
	CM_REJ,			/* reject */
	CM_REP,			/* reply */
	CM_RTU,			/* ready to use */
	CM_DREQ,		/* disconnect */
	CM_DREP,
	CM_SIDR_REQ,		/* look up a UD QP */
	CM_SIDR_REP,
};

/* Reasons in a REJ */
#define CM_REJ_TIMEOUT		4
#define CM_REJ_NO_LISTENER	8
#define CM_REJ_CONSUMER		28

/* Which message a REJ or an MRA is about */
#define CM_ABOUT_REQ	0
#define CM_ABOUT_REP	1
#define CM_ABOUT_OTHER	2

/* Statuses in a SIDR_REP */
#define CM_SIDR_NO_LISTENER	1
#define CM_SIDR_REJECTED	2

/* A QP number or a PSN, and the byte after it. */
#define cm_pack24(number, byte)	htonl((number) << 8 | (byte))
#define cm_high24(word)		(ntohl(word) >> 8)
#define cm_low8(word)		((u8)ntohl(word))

/* How rdma_cm starts the private data of a request. An IPv4 address is in the last four bytes. */
struct cm_ip_header {
	u8 version;
	u8 ip_version;		/* in the high four bits */
	__be16 src_port;
	struct in6_addr src;
	struct in6_addr dst;
};

struct cm_req {
	__be32 own_id;
	__be32 reserved0;
	__be32 service[2];	/* 0, and then the port space and the port */
	__be32 guid[2];
	__be32 reserved1;
	__be32 qkey;
	__be32 qpn_resources;	/* responder resources */
	__be32 initiator_depth;	/* the low byte */
	__be32 service_type;	/* low byte: the peer's CM timeout (5), type (2), flow control */
	__be32 psn_retries;	/* the low byte: our CM timeout (5), retry count (3) */
	__be16 pkey;
	u8 mtu_rnr;		/* MTU (4), unused (1), RNR retry count (3) */
	u8 cm_retries_srq;	/* CM retries (4), SRQ (1), unused (3) */
	__be16 lids[2];
	struct in6_addr own_gid;
	struct in6_addr peer_gid;
	__be32 flow_rate;
	u8 traffic_class;
	u8 hop_limit;
	u8 service_level;
	u8 ack_timeout;		/* the high five bits */
	u8 alternate_path[44];
	struct cm_ip_header ip;
	u8 data[56];
};

struct cm_rep {
	__be32 ids[2];
	__be32 qkey;
	__be32 qpn;
	__be32 reserved;
	__be32 psn;
	u8 responder_resources;
	u8 initiator_depth;
	u8 delay_flow;		/* ack delay (5), failover (2), flow control (1) */
	u8 rnr_srq;		/* RNR retry count (3), SRQ (1), unused (4) */
	__be32 guid[2];
	u8 data[196];
};

struct cm_rej {
	__be32 ids[2];
	u8 about;		/* the high two bits */
	u8 info_len;		/* the high seven */
	__be16 reason;
	u8 info[72];
	u8 data[148];
};

struct cm_mra {
	__be32 ids[2];
	u8 about;		/* the high two bits */
	u8 timeout;		/* the high five */
};

struct cm_dreq {
	__be32 ids[2];
	__be32 peer_qpn;
};

struct cm_sidr_req {
	__be32 own_id;
	__be16 pkey;
	__be16 reserved;
	__be32 service[2];
	struct cm_ip_header ip;
	u8 data[180];
};

struct cm_sidr_rep {
	__be32 peer_id;
	u8 status;
	u8 reserved[3];
	__be32 qpn;
	__be32 service[2];
	__be32 qkey;
	u8 info[72];
	u8 data[136];
};

struct cm_mad {
	u8 base_version;
	u8 class;
	u8 class_version;
	u8 method;
	__be32 status;
	u32 transaction[2];	/* only compared and echoed */
	__be16 kind;
	__be16 reserved;
	__be32 modifier;
	union {
		/* The sender's and then the receiver's, in all but requests and lookups. */
		__be32 ids[2];
		struct cm_req req;
		struct cm_rep rep;
		struct cm_rej rej;
		struct cm_mra mra;
		struct cm_dreq dreq;
		struct cm_sidr_req sidr_req;
		struct cm_sidr_rep sidr_rep;
	};
};

_Static_assert(sizeof(struct cm_mad) == 256 && sizeof(struct cm_req) == 232 &&
	       sizeof(struct cm_rep) == 232 && sizeof(struct cm_rej) == 232 &&
	       sizeof(struct cm_sidr_req) == 232 && sizeof(struct cm_sidr_rep) == 232,
	       "a MAD has 256 bytes");

static inline u64 cm_transaction(const struct cm_mad *mad)
{
	return (u64)mad->transaction[0] << 32 | mad->transaction[1];
}

#endif /* CM_MAD_H */
