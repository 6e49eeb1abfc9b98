/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The peer, which a test plays by hand. Each macro takes the fields that matter
 * to the test, passes the packet through its wire form, and lets the host
 * transmit whatever follows.
 */
#ifndef UNIT_PEER_H
#define UNIT_PEER_H

#include "host.h"

#define AUTO		(-1)
#define PEER_ENTROPY	0xd000

struct peer_data {
	u8 op;
	u8 tag;
	u8 flags;
	u16 flow;
	int fsn;		/* AUTO: one past the flow's highest */
	int una;		/* AUTO: one past our CumulativeFSN */
	u16 msn;
	u16 csn;
	u16 posn;
	u32 len;
	u32 total;		/* the RETH's length; @len if 0 */
	u32 key;
	s64 at;			/* from the start of the region */
	u32 imm;
	u64 operand;
	u64 compare;
	u32 rate;
	u32 timestamp;
	u32 src_qp;
	u16 entropy;
	u16 queue;
	bool ce;
	bool more;		/* the batch goes on */
};

#define peer_data(opcode, ...) peer_send_data(&(struct peer_data){		\
	.op = (opcode), .fsn = AUTO, .una = AUTO, .flags = MRT_F_ACK_REQ,	\
	.key = KEY_ORDERED, .src_qp = PEER_QPN, .entropy = PEER_ENTROPY, __VA_ARGS__ })

/* Packet @n of @count full ones in the Write with MSN @m. */
#define peer_write(m, n, count, ...) peer_data(MRT_OP_WRITE, .msn = (m), .posn = (n),	\
	.len = host.mtu, .total = (count) * host.mtu, __VA_ARGS__)

/* A Send of 8 bytes, whose MSN and CSN are both @n. */
#define peer_send(n, ...) peer_data(MRT_OP_SEND_LAST, .msn = (n), .csn = (n), .len = 8, __VA_ARGS__)

/* Bit n of @sack and @rnr stands for FSN @cum + 1 + n. */
struct peer_ack {
	u16 flow;
	u8 tag;
	u8 cnp;
	u16 cum;
	int max;		/* AUTO: the highest that the ack names */
	int status;		/* AUTO: as the vectors need, with @backoff */
	int cdmsn;		/* AUTO: one that lags far behind */
	s64 echo;		/* AUTO: the timestamp of the packet at MaxFSN */
	int vector_bytes;	/* AUTO: all that the status calls for */
	u64 sack;
	u64 rnr;
	u8 backoff;
	u16 rate;
	u16 ports;
	u32 src_qp;
};

#define peer_ack(...) peer_send_ack(&(struct peer_ack){				\
	.max = AUTO, .status = AUTO, .cdmsn = AUTO, .echo = AUTO,		\
	.vector_bytes = AUTO, .src_qp = PEER_QPN, __VA_ARGS__ })

/* Acks one more packet of flow @f, with a round trip of RTT. */
#define RTT (10 * US)
#define peer_ack_next(f, ...) \
	peer_ack(.flow = (f), .cum = next_to_ack(f), .echo = host.now - RTT, __VA_ARGS__)

/* A BRNR of the packet alone, which is the first that its flow has outstanding. */
#define peer_refuse(pkt, ...) \
	peer_ack(.flow = (pkt)->flow, .cum = (pkt)->data.fsn - 1, .rnr = 1, __VA_ARGS__)

/* The CumulativeFSN of a flow on which nothing has been acked. */
#define NOTHING 0xffff

void peer_send_data(const struct peer_data *data);
void peer_send_ack(const struct peer_ack *ack);
void peer_nak(const struct mrt_pkt *pkt, u8 status);
void peer_ack_all(void);
void peer_cancel(u8 tag, u16 posted_csn);
void peer_bytes(const u8 *head, u32 len);
void peer_packet(const struct mrt_pkt *pkt);
void peer_reset(void);
u16 next_to_ack(u16 flow);

/* Are these the first @len bytes of the peer's message @msn? */
bool holds(const u8 *buffer, u16 msn, u32 len);
bool is_zero(const u8 *buffer, u32 len);

#endif /* UNIT_PEER_H */
