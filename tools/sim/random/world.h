/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * One run of the randomised test: two hosts, their connections and tags, and
 * every request that they will make, all drawn from one seed.
 *
 *   plan.c     draws them
 *   network.c  loses, delays, copies and marks frames, cuts planes, stalls hosts
 *   app.c      posts the requests and receives, and breaks what is planned
 *   reset.c    resets the connections under traffic, and starts over
 *   oracle.c   is the transport's host, and judges all that it is asked to do
 *   run.c      checks the invariants on the way, and the state at the end
 *
 * There is no memory. A request's address and key name the request, and its
 * bytes are a function of it and of their offset.
 */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include "nic.h"
#include "search.h"

#define MAX_CONNS	2
#define MAX_TAGS	5
#define MAX_RESETS	3
#define MAX_QUEUES	(2 * MAX_CONNS * MAX_TAGS)

enum fault {
	FAULT_NONE,
	FAULT_BAD_KEY,
	FAULT_SHORT_RECV,
	FAULT_INVALIDATE,
	FAULT_POSTED,		/* the host hands it over in error */
	FAULT_LOCAL,
	FAULT_SOURCE,		/* its payload cannot be read */
	FAULT_SINK,		/* its response cannot be placed */
	FAULT_REVOKED,		/* the key goes after it was checked */
	FAULT_MISALIGNED,	/* fails the whole connection */
	FAULT_NO_RECV,
	FAULT_ABORT,		/* these two are of a tag, and not of a request */
	FAULT_REMOVE,
	NUM_FAULTS
};

struct op {
	struct queue *queue;
	u32 life;
	u32 index;
	u32 recv_index;		/* among the requests that consume a receive */
	u32 len;
	u32 capacity;		/* of its receive, on a private queue */
	u8 kind;
	u8 flags;
	u8 fault;
	bool relaxed;

	u8 *placed;		/* a flag for each packet of payload */
	u32 placed_bytes;
	struct receive *recv;
	u64 original;		/* what the atomic found */
	bool sent;
	bool ran;		/* the atomic, local operation or invalidation */
	bool completed;
	bool received;
};

struct request {
	struct mrt_msg msg;
	struct op *op;
};

struct receive {
	struct mrt_recv recv;
	struct pool *pool;
	struct op *op;
	u32 index;
};

/* A receive queue. The application keeps at most @limit receives out. */
struct pool {
	struct event refill;
	struct queue *owner;	/* NULL if it is shared */
	u64 delay;
	u32 limit;
	u32 total;
	u32 posted;
	u32 taken;
	u32 completed;
	bool wanted;
};

/* A tag at one end, with the requests that it sends. */
struct queue {
	struct mrt_tag tag;
	struct side *side;
	struct queue *peer;
	struct pool *pool;
	struct pool own_pool;
	u8 id;
	u16 msn;
	u16 csn;

	struct op *ops;
	struct op **consumers;	/* by recv_index */
	u32 num_ops;
	u32 num_consumers;
	u64 post_delay;
	u32 post_batch;
	u8 fault;
	bool may_fail;
	bool exact;		/* nothing but its own fault can fail it */

	struct event setup;
	struct event post;
	struct event kill;
	u32 posted;
	u32 taken;
	u32 completed;
	bool added;
	bool asleep;		/* the transport has seen the queue empty */
	bool failed;
	bool erred;		/* a completion has reported an error */
	bool blamed;		/* and one other than a flush */

	/* Each is the first request that is not yet... */
	u32 first_incomplete;
	u32 first_ineffective;	/* in the peer's memory */
	u32 first_unreceived;	/* by recv_index */
};

/* One end of a connection. */
struct side {
	struct endpoint ep;
	struct side *peer;
	struct event open;
	u32 mtu;
	u16 first_fsn;
};

struct host {
	struct nic nic;
	struct pool shared;
	struct event stall;
	struct event link_change;
	u32 stalls;
	u64 last_arrival[8];	/* by path */
};

struct world {
	struct host hosts[2];
	struct side sides[2 * MAX_CONNS];
	struct queue queues[MAX_QUEUES];
	u32 num_sides;
	u32 num_queues;
	u32 shared_capacity;
	struct weather weather;
	struct event freeze;
	struct event reset;
	u64 reset_at;
	u64 requests;		/* planned, in all lives */
	u32 resets_left;
	u32 life;		/* the resets so far */
	bool faulty;		/* the last life has requests that must fail */
	bool always_ready;	/* no receive is ever missing, and rnr_retry is 0 */
	bool runs_nonsense;	/* as its congestion control */
	long allocations;
};

/* What all runs have met, to show that the test is not idle. */
struct coverage {
	u64 counters[MRT_NUM_COUNTERS];
	u64 statuses[MRT_NUM_STATUSES];
	u64 recv_statuses[MRT_NUM_STATUSES];
	u64 kinds[MRT_LOCAL + 1];
	u64 early_completions;
	u64 early_receives;
	u64 fsn_wraps;
	u64 msn_wraps;
	u64 csn_wraps;
};

extern struct world world;
extern struct coverage coverage;

#define for_each_queue(q) \
	for ((q) = world.queues; (q) < world.queues + world.num_queues; (q)++)
#define for_each_side(s) \
	for ((s) = world.sides; (s) < world.sides + world.num_sides; (s)++)

static inline bool op_is_atomic(const struct op *op)
{
	return op->kind == MRT_FETCH_ADD || op->kind == MRT_CMP_SWAP;
}

static inline bool op_consumes(const struct op *op)
{
	return op->kind == MRT_SEND || (op->flags & MRT_MSG_IMM);
}

static inline bool op_awaits_response(const struct op *op)
{
	return op->kind == MRT_READ || op_is_atomic(op) ||
	       (op->kind == MRT_WRITE && !op->len && !op_consumes(op));
}

/* run.c */
void fail(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

#define expect(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

/* plan.c */
void plan_world(void);
void plan_next_life(void);

/* reset.c */
void resets_start(void);
void ops_retire(struct queue *queue);
void ops_free_retired(void);

/* network.c */
void network_start(void);

/* app.c */
void app_start(void);
void app_receive_completed(struct pool *pool);
void app_review(struct queue *queue);

/* oracle.c */
extern const struct mrt_ops oracle_ops;
/* selftests/native/transport/algorithms/nonsense.c */
extern const struct metaroce_cc_ops metaroce_cc_algorithm;

#endif /* SIM_WORLD_H */
