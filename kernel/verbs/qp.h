/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* QPs, their queues, and the engines that serve them. */
#ifndef MRV_QP_H
#define MRV_QP_H

#include "ring.h"

/* How long a poller watches a send ring that stays empty. */
#define MRV_POLL_NS	(100 * NSEC_PER_USEC)

/* The packets that one turn of an engine may send. */
#define MRV_BUDGET	64

/* The entries of rings that one turn may flush. */
#define MRV_FLUSH_BUDGET 256

/* A packet that some queue has kept for this long is stuck, and holds up no completion. */
#define MRV_LOAN_LIMIT	(5 * HZ)

/* How often we look whether a loan is over. */
#define MRV_LOAN_POLL_MS 1

struct mrv_engine;
struct mrv_qp;

struct mrv_engine_ops {
	/* These three are not called for a QP in error. */
	void (*sends_posted)(struct mrv_qp *qp);
	void (*recvs_posted)(struct mrv_qp *qp); /* optional */
	void (*fail)(struct mrv_qp *qp);
	/* Sends up to MRV_BUDGET packets. True if there is more to do. */
	bool (*work)(struct mrv_engine *engine);
	/* Has the engine locked and unlocked again soon. Only for one that lends memory. */
	void (*revisit)(struct mrv_engine *engine);
};

/*
 * What a QP number on the wire leads to: a connection with a QP for each tag, or
 * one UD QP. It is freed through RCU. Its QPs are not, and can be reached only
 * through @qps.
 */
struct mrv_engine {
	spinlock_t lock;	/* all below, its QPs' queues, and the transport */
	const struct mrv_engine_ops *ops;
	struct mrv_device *dev;
	struct mem_cgroup *memcg; /* of the process that created it; NULL for the kernel's */
	struct list_head qps;
	struct ib_qp_attr attr;	/* what its QPs share */
	u64 now;		/* since the lock was taken */
	u32 qpn;
	u32 received;		/* counts packets of the peer's requests */
	u32 flush_budget;	/* what this turn has left */
	bool troubled;		/* a QP is @broken */
	bool behind;		/* a QP owes completions: see flush.c */

	/* Under the poller's lock */
	struct mrv_poller *poller;
	struct list_head scheduled;
	bool stopped;

	struct rcu_head rcu;
};

struct mrv_cq {
	struct ib_cq ibcq;
	spinlock_t lock;	/* the fields below */
	struct mrv_ring ring;	/* of struct ib_wc, if the consumer is the kernel */
	u32 purges;		/* each moves entries, behind the back of a resize */
	u8 armed;		/* IB_CQ_SOLICITED, IB_CQ_NEXT_COMP or 0 */
	bool user;
	bool overflowed;
	spinlock_t handler_lock; /* ib_core promises one handler at a time */
};

/* A work request, or a part of one that is too long for a single message. */
struct mrv_request {
	struct mrt_msg msg;
	struct list_head loans;	/* see loan.c */
	struct list_head held;	/* in sq->held */
	u32 transmissions;	/* of its packets, first or not */
	u32 len;		/* of the whole */
	u32 offset;		/* of this part */
	bool last;
	struct metaroce_sqe sqe;
	struct metaroce_sge sge[]; /* or the inline data */
};

struct mrv_recv {
	struct mrt_recv recv;
	u64 wr_id;
	u8 fault;		/* the enum mrt_status of using the buffer */
	u16 num_sge;
	struct metaroce_sge sge[];
};

struct mrv_sq {
	struct mrv_ring ring;
	u32 completed;
	u32 max_sge;
	u32 max_inline;
	bool signal_all;
	bool dry;		/* the engine has found the ring empty, and waits */

	struct mrv_request *rest; /* of a request that is being split */
	u8 part_status;		/* of an earlier part, for the last one to report */

	/* See flush.c */
	struct list_head held;	/* requests that have ended, and have not been completed */
	struct list_head abandoned; /* the loans of requests that will never be */
	bool flushing;

	/* See doorbell.c */
	bool polled;
	u8 streak;
	u32 seen_index;
	u32 seen_received;
	u64 idle_since;
	u64 rung_at;
};

struct mrv_rq {
	struct mrv_ring ring;
	u32 max_sge;
	bool flushing;
};

struct mrv_srq {
	struct ib_srq ibsrq;
	spinlock_t lock;	/* the fields below */
	struct mrv_rq rq;
	u32 limit;
};

struct mrv_qp {
	struct ib_qp ibqp;
	struct mrv_engine *engine;
	struct list_head link;
	struct mrt_tag tag;	/* if RC */
	struct mrv_sq sq;
	struct mrv_rq rq;	/* unless it has an SRQ */
	spinlock_t post_lock;	/* a kernel consumer's end of both rings */
	u64 id;			/* never reused, unlike its number */
	u32 visible_num;	/* with the tag */
	u32 sq_psn;
	u32 rq_psn;
	enum ib_qp_state state;
	bool user;
	bool broken;		/* to be failed before the engine is unlocked */
	bool owes_last_wqe;	/* the event, which follows the flush */
	bool silent;		/* being reset or destroyed: completes nothing */
};

static inline struct mrv_qp *mrv_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct mrv_qp, ibqp);
}

static inline struct mrv_qp *mrv_tag_qp(struct mrt_tag *tag)
{
	return container_of(tag, struct mrv_qp, tag);
}

static inline struct mrv_srq *mrv_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct mrv_srq, ibsrq);
}

static inline struct mrv_cq *mrv_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct mrv_cq, ibcq);
}

/* For netlink. Not every ib_core hides a QP before we destroy it, and then this is NULL. */
static inline struct mrv_engine *mrv_qp_engine_rcu(const struct mrv_qp *qp)
{
	return READ_ONCE(qp->engine);
}

static inline bool mrv_is_datagram(const struct mrv_qp *qp)
{
	return qp->ibqp.qp_type != IB_QPT_RC;
}

static inline struct ib_pd *mrv_recv_pd(const struct mrv_qp *qp)
{
	return qp->ibqp.srq ? qp->ibqp.srq->pd : qp->ibqp.pd;
}

/* For a fault that is found where the transport must not be called. */
static inline void mrv_qp_break(struct mrv_qp *qp)
{
	qp->broken = true;
	qp->engine->troubled = true;
}

/* engine.c */
void mrv_engine_init(struct mrv_engine *engine, struct mrv_device *dev,
		     const struct mrv_engine_ops *ops);
int mrv_qpn_alloc(struct mrv_device *dev, u32 *qpn);
void mrv_engine_publish(struct mrv_engine *engine);
void mrv_engine_retire(struct mrv_engine *engine);
void *mrv_engine_alloc(struct mrv_engine *engine, size_t size, gfp_t gfp);
struct page *mrv_engine_alloc_page(struct mrv_engine *engine);
void mrv_engine_lock(struct mrv_engine *engine) __acquires(&engine->lock);
void mrv_engine_unlock(struct mrv_engine *engine) __releases(&engine->lock);
void mrv_fail_user_qps(struct mrv_device *dev);

/* poller.c */
int mrv_pollers_init(void);
void mrv_pollers_exit(void);
void mrv_poller_assign(struct mrv_engine *engine);
void mrv_poller_schedule(struct mrv_engine *engine);
bool mrv_poller_has_room(struct mrv_engine *engine);
void mrv_poller_remove(struct mrv_engine *engine);

/* doorbell.c */
void mrv_send_doorbell(struct mrv_qp *qp);
void mrv_recv_doorbell(struct mrv_qp *qp);
bool mrv_engine_poll(struct mrv_engine *engine);

/* post.c */
extern const struct ib_device_ops mrv_post_ops;

/* qp.c */
extern const struct ib_device_ops mrv_qp_ops;
void mrv_qp_event(struct mrv_qp *qp, enum ib_event_type type);

/* state.c */
int mrv_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
void mrv_qp_fail(struct mrv_qp *qp);
void mrv_qp_failed(struct mrv_qp *qp);

/* sq.c */
int mrv_sq_init(struct mrv_sq *sq, struct ib_qp_cap *cap, struct ib_udata *udata,
		struct metaroce_ring_info *info);
void mrv_sq_reset(struct mrv_sq *sq);
u32 mrv_sq_waiting(struct mrv_qp *qp);
struct mrv_request *mrv_sq_fetch(struct mrv_qp *qp);
void mrv_sq_complete(struct mrv_qp *qp, struct mrv_request *req, enum mrt_status status);
void mrv_sq_retry(struct mrv_qp *qp);
bool mrv_sq_release_one(struct mrv_qp *qp);
void mrv_sq_stop(struct mrv_qp *qp);
void mrv_sq_flush_one(struct mrv_qp *qp);

/* rq.c */
int mrv_rq_init(struct mrv_rq *rq, u32 depth, u32 max_sge, struct ib_udata *udata,
		struct metaroce_ring_info *info);
u32 mrv_rq_waiting(struct mrv_qp *qp, struct mrv_rq *rq);
struct mrv_recv *mrv_rq_take(struct mrv_qp *qp, struct mrv_rq *rq);
struct mrv_recv *mrv_recv_fetch(struct mrv_qp *qp);
void mrv_recv_complete(struct mrv_qp *qp, struct mrv_recv *recv, enum mrt_status status,
		       struct ib_wc *wc, bool solicited);
void mrv_rq_flush_one(struct mrv_qp *qp);

/* flush.c */
void mrv_sq_flush(struct mrv_qp *qp);
void mrv_rq_flush(struct mrv_qp *qp);
bool mrv_flush_resume(struct mrv_engine *engine);
bool mrv_flush_defers_last_wqe(struct mrv_qp *qp);
void mrv_flush_cancel(struct mrv_qp *qp);

/* loan.c: under the engine's lock, while @loans belongs to one. */
struct page_frag *mrv_loans_extend(struct mrv_engine *engine, struct list_head *loans);
bool mrv_loans_collect(struct list_head *loans);
void mrv_loans_forget(struct list_head *loans);

/* srq.c */
extern const struct ib_device_ops mrv_srq_ops;
struct mrv_recv *mrv_srq_take(struct mrv_qp *qp, struct mrv_srq *srq);

/* cq.c */
extern const struct ib_device_ops mrv_cq_ops;
void mrv_wc_set_status(struct ib_wc *wc, enum mrt_status status);
void mrv_cq_push(struct mrv_qp *qp, struct ib_cq *ibcq, struct ib_wc *wc, bool solicited);
void mrv_cq_purge(struct mrv_qp *qp);

/* ud.c */
struct mrv_engine *mrv_ud_create(struct mrv_device *dev, bool gsi);
void mrv_ud_destroy(struct mrv_engine *engine);

/* multicast.c */
extern const struct ib_device_ops mrv_multicast_ops;
bool mrv_multicast_deliver(struct mrv_device *dev, const struct in6_addr *addr,
			   bool (*deliver)(struct mrv_engine *engine, void *packet), void *packet);

#endif /* MRV_QP_H */
