/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A host for one connection, in virtual time. It records what the transport
 * sends and completes, and aborts if the transport breaks its side of struct
 * mrt_ops or a rule of section 9.2. Each test is a process of its own, so
 * there is only one host.
 */
#ifndef UNIT_HOST_H
#define UNIT_HOST_H

#include "transport.h"

#define US		1000ULL
#define MS		1000000ULL

#define OUR_QPN		0x111
#define PEER_QPN	0x222
#define MTU		1024
#define NUM_TAGS	4

/* host.memory, as the peer sees it */
#define REGION		0x7f0000000000ULL
#define REGION_LEN	(256 * 1024)

enum key {
	KEY_ORDERED = 0x100,
	KEY_RELAXED,
	KEY_READ_ONLY,
	KEY_WRITE_ONLY,
	KEY_UNKNOWN,
};

struct completion {
	u32 id;			/* requests and receives are each numbered from 0 */
	u32 len;
	u32 imm;
	u8 tag;
	u8 kind;
	u8 flags;
	u8 status;
	u8 *buffer;
};

struct host {
	/* A test may set these. */
	u64 now;
	u32 mtu;
	bool link_busy;		/* nothing is transmitted */
	bool no_memory;
	u32 failing_alloc;	/* counted from 1 */
	u32 unreadable_len;	/* of the messages whose payload cannot be read */
	enum mrt_status memory_fault; /* of every placement, atomic and local operation */
	enum mrt_status invalidate_fault;
	const struct metaroce_cc_ops *algorithm; /* for every number that is not built in */

	/* What has happened */
	u32 sent;		/* data packets */
	u32 acks;		/* NAKs too */
	u32 cancels;
	u32 requests_posted;
	u32 requests_done;
	u32 recvs_posted;
	u32 recvs_done;
	u32 writes;		/* packets placed in @memory */
	u32 locals;
	u32 invalidated;	/* the last key */
	u32 allocs;
	u32 algorithms_held;
	u32 events[MRT_EVENT_RESTORED + 1];
	struct mrt_pkt probe;	/* the last echo request */
	size_t bytes_held;
	enum mrt_status failure[MRT_MAX_TAGS]; /* as told to tag_failed() */
	u8 memory[REGION_LEN];
};

extern struct host host;
extern struct mrt_device device;
extern struct mrt_conn conn;
extern struct mrt_tag *tags;	/* MRT_MAX_TAGS of them */

#define counter(name) conn.counters[MRT_C_##name]
#define require(condition) ((condition) ? (void)0 : host_abort(__func__, #condition))

void host_abort(const char *where, const char *what) __attribute__((noreturn));

/* A test changes conn.cfg and the tags between these two. */
void host_create(void);
void host_open(void);
void host_open_at(u16 msn, u16 csn);
void host_destroy(void);

void transmit(void);
void advance(u64 ns);

/* post(tag, fields of struct mrt_msg) and its kin transmit at once. */
#define post(tag, ...) post_request(tag, &(struct mrt_msg){ __VA_ARGS__ })
void post_request(u8 tag, const struct mrt_msg *msg);
void post_packets(u32 count);
struct mrt_recv *post_recv(u8 tag, u32 capacity);
void post_recvs(u8 tag, u32 count);
u32 recvs_waiting(u8 tag);

/* The latest few thousand records. A negative @n counts from the end. */
const struct mrt_pkt *sent(int n);
const struct mrt_pkt *ack(int n);
const struct mrt_pkt *cancel(int n);
const struct completion *request_done(int n);
const struct completion *recv_done(int n);
u32 written_at(int n);

/* The latest packet with that FSN, or NULL. */
const struct mrt_pkt *find_sent(u16 flow, u16 fsn);
u16 next_fsn(u16 flow);

#endif /* UNIT_HOST_H */
