/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * kernel/nic/ as part of an ordinary program, for tests, fuzzers and profiles.
 *
 *   host.c, frame.c  are the NIC's host, apart from time and the wire
 *   verbs.c          does what the provider and kernel/verbs/ do
 *   stream.c         posts requests, and checks every byte and completion
 *
 * A program links one scheduler, which has the clock, the timers and the pollers:
 * threads.c runs real threads, and virtual.c simulates several CPUs on one.
 */
#ifndef NATIVE_H
#define NATIVE_H

#include "../../kernel/nic/conn.h"
#include "../../kernel/nic/scratch.h"

#define NATIVE_BURST (MRN_OUTBOX_SIZE)

/* Frames of one flow, as they would make one GSO batch. */
struct native_burst {
	struct list_head link;	/* for whoever has it */
	struct native_device *from;
	bool datagram;
	u32 count;
	struct mrn_frame frames[NATIVE_BURST];
};

struct native_device {
	struct mrn_device nic;
	struct mrn_pd pd;
	struct in6_addr addr;
	struct native_device *peer;
	bool wants_psp_work;	/* for its scheduler to call mrn_psp_work() */
	/* Takes the burst. It must not call the NIC before it returns. */
	void (*output)(struct native_burst *burst);
	/* Optional, as mrn_host_has_room(). */
	bool (*has_room)(struct mrn_engine *engine, u8 plane);
};

/* What the kernel has for each CPU. */
struct native_cpu {
	struct mrn_scratch scratch;
	struct native_burst *burst; /* that is being filled, or NULL */
	u8 *stock;		/* a buffer to cut frames from, or NULL */
	u32 stock_used;
	u8 plain[MRN_PLAIN_SIZE];
};

struct native_qp {
	struct mrn_qp nic;
	struct mrn_cq cq;	/* for both queues */
	u32 events;		/* a bit for each enum mrn_event that it has had */
	const char *reason;	/* for which it failed */
};

struct native_qp_shape {
	enum mrn_qp_type type;
	u32 depth;
	u32 max_sge;
	struct mrn_srq *srq;
	struct metaroce_create_qp cmd;
};

/* host.c */
extern __thread struct native_cpu *native_cpu;
extern atomic64_t native_allocations;	/* that the NIC has asked for */
extern bool (*native_is_short_of_memory)(void);

void native_fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
#define native_expect(condition, ...) ((condition) ? (void)0 : native_fail(__VA_ARGS__))

struct native_cpu *native_cpu_create(void);
void native_cpu_destroy(struct native_cpu *cpu);
struct native_device *native_device_create(u8 number, void (*output)(struct native_burst *burst));
void native_device_destroy(struct native_device *dev);
u64 native_counter(struct native_device *dev, unsigned int counter);
bool native_may_allocate(void);

/* frame.c */
void native_cpu_drop_stock(struct native_cpu *cpu);
void native_burst_free(struct native_burst *burst);
struct mrn_arrival native_arrival(const struct mrn_frame *frame);
void native_deliver(struct native_device *to, const struct mrn_frame *frames, u32 count,
		    bool datagram, bool ce);

/* verbs.c */
void native_ring_alloc(struct mrn_ring *ring);
struct mrn_key *native_register(struct native_device *dev, void *memory, size_t len, u32 access,
				u32 block_shift);
int native_deregister(struct mrn_key *key);
struct native_qp *native_qp_create(struct native_device *dev, const struct native_qp_shape *shape);
void native_qp_destroy(struct native_qp *qp);
int native_qp_move(struct native_qp *qp, enum mrn_qp_state state);
int native_qp_start(struct native_qp *qp, u32 peer_qpn, u32 mtu, u32 psn);
void native_post_send(struct native_qp *qp, const struct metaroce_sqe *sqe, const void *tail);
void native_post_recv(struct native_qp *qp, u64 wr_id, const struct metaroce_sge *sge, u32 count);
bool native_poll(struct native_qp *qp, struct metaroce_cqe *cqe);

#endif /* NATIVE_H */
