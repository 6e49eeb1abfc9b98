/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* QPs, CQs and SRQs. The host embeds each in an object of its own. */
#ifndef MRN_QP_H
#define MRN_QP_H

#include "engine.h"
#include "profile.h"
#include "ring.h"

/* How long a poller watches a send ring that stays empty. */
#define MRN_POLL_NS	(100 * NSEC_PER_USEC)

/* The values of cqe.sl. Ethernet has no service level, and UCX finds the IP version there. */
#define MRN_SL_IPV6	0
#define MRN_SL_IPV4	2

/* A completion. A process gets only @cqe. */
struct mrn_wc {
	struct metaroce_cqe cqe;
	struct mrn_qp *qp;
	u16 vlan_id;		/* with METAROCE_WC_GRH */
};

enum mrn_arming {
	MRN_UNARMED,
	MRN_ARMED_SOLICITED,
	MRN_ARMED_NEXT,
};

struct mrn_cq {
	spinlock_t lock;	/* the fields below */
	struct mrn_ring ring;	/* of struct mrn_wc, unless it is a process's */
	enum mrn_arming armed;
	bool user;
	bool overflowed;
};

/* A work request, or a part of one that is too long for a single message. */
struct mrn_request {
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

struct mrn_recv {
	struct mrt_recv recv;
	u64 wr_id;
	u8 fault;		/* the enum mrt_status of using the buffer */
	u16 num_sge;
	struct metaroce_sge sge[];
};

/* Who will next look at a send ring. doorbell.c has the diagram. */
enum mrn_sq_state {
	MRN_SQ_ASLEEP,
	MRN_SQ_BUSY,
	MRN_SQ_WATCHED,
	MRN_SQ_WATCHED_BUSY,
};

struct mrn_sq {
	struct mrn_ring ring;
	u32 completed;
	u32 max_sge;
	u32 max_inline;
	bool signal_all;

	struct mrn_request *rest; /* of a request that is being split */
	u8 part_status;		/* of an earlier part, for the last one to report */

	/* See flush.c */
	struct list_head held;	/* requests that have ended, and have not been completed */
	struct list_head abandoned; /* loans of requests that a reset has dropped */
	bool flushing;

	/* See doorbell.c */
	enum mrn_sq_state state;
	u8 streak;
	u32 seen_index;
	u32 seen_received;
	u64 idle_since;
	atomic64_t rung_at;	/* also written without the lock */
};

struct mrn_rq {
	struct mrn_ring ring;
	u32 max_sge;
	bool flushing;
};

struct mrn_srq {
	const struct mrn_pd *pd;
	spinlock_t lock;	/* the fields below */
	struct mrn_rq rq;
	u32 limit;
	struct list_head starved; /* QPs that have found it empty, and owe an RNR-Cancel */
};

struct mrn_qp {
	/* The host sets these, calls mrn_qp_shape(), and then gives the rings their memory. */
	enum mrn_qp_type type;
	bool user;		/* a process writes its rings */
	const struct mrn_pd *pd;
	struct mrn_cq *send_cq;
	struct mrn_cq *recv_cq;
	struct mrn_srq *srq;
	struct mrn_sq sq;
	struct mrn_rq rq;	/* unless it has an SRQ */

	struct mrn_engine *engine;
	struct list_head link;
	struct list_head starved; /* in its SRQ's list, under that one's lock */
	struct mrt_tag tag;	/* if RC */
	u64 id;			/* never reused, unlike its numbers */
	u32 num;		/* the engine's, unless it has joined as a tag */
	u32 visible_num;	/* the engine's, with the tag */
	u32 sq_psn;
	u32 rq_psn;
	enum mrn_qp_state state;
	const char *fault;	/* the first reason for it to fail */
	bool broken;		/* to be failed before the engine is unlocked */
	bool has_sq_psn;	/* the program has given it */
	bool has_rq_psn;
	bool fed;		/* its SRQ has a receive again; accessed without a lock */
	bool owes_last_wqe;	/* LAST_WQE_REACHED is due after the flush */
	bool silent;		/* being reset or destroyed: completes nothing */
};

/* The sizes of a QP's queues. */
struct mrn_qp_cap {
	u32 max_send_wr;
	u32 max_recv_wr;
	u32 max_send_sge;
	u32 max_recv_sge;
	u32 max_inline_data;
};

/* One address that an application adds to a connection. */
struct mrn_end {
	struct mrn_route route;
	u8 kind;		/* enum metaroce_address_kind */
};

static inline struct mrn_qp *mrn_tag_qp(struct mrt_tag *tag)
{
	return container_of(tag, struct mrn_qp, tag);
}

static inline struct mrn_request *mrn_request(struct mrt_msg *msg)
{
	return container_of(msg, struct mrn_request, msg);
}

static inline struct mrn_recv *mrn_recv(struct mrt_recv *recv)
{
	return container_of(recv, struct mrn_recv, recv);
}

/* The engine of @qp, or NULL if that is being destroyed. Under RCU. */
static inline struct mrn_engine *mrn_qp_engine_rcu(const struct mrn_qp *qp)
{
	return READ_ONCE(qp->engine);
}

static inline bool mrn_is_datagram(const struct mrn_qp *qp)
{
	return qp->type != MRN_QPT_RC;
}

static inline const struct mrn_pd *mrn_recv_pd(const struct mrn_qp *qp)
{
	return qp->srq ? qp->srq->pd : qp->pd;
}

/* The engine has found the ring empty, and does not look again until it is told to. */
static inline bool mrn_sq_is_dry(const struct mrn_sq *sq)
{
	return sq->state == MRN_SQ_ASLEEP || sq->state == MRN_SQ_WATCHED;
}

static inline bool mrn_sq_is_watched(const struct mrn_sq *sq)
{
	return sq->state == MRN_SQ_WATCHED || sq->state == MRN_SQ_WATCHED_BUSY;
}

static inline void mrn_sq_set_busy(struct mrn_sq *sq)
{
	sq->state = mrn_sq_is_watched(sq) ? MRN_SQ_WATCHED_BUSY : MRN_SQ_BUSY;
}

static inline void mrn_qp_blame(struct mrn_qp *qp, const char *reason)
{
	qp->fault = qp->fault ?: reason;
}

/* For a fault that is found where the transport must not be called. */
static inline void mrn_qp_break(struct mrn_qp *qp, const char *reason)
{
	lockdep_assert_held(&qp->engine->lock);
	mrn_qp_blame(qp, reason);
	qp->broken = true;
	qp->engine->troubled = true;
}

/* qp.c */
int mrn_qp_shape(struct mrn_qp *qp, const struct mrn_qp_cap *cap,
		 const struct metaroce_create_qp *cmd);
int mrn_qp_attach(struct mrn_qp *qp, const struct metaroce_create_qp *cmd,
		  const struct mrn_settings *own);
void mrn_qp_detach(struct mrn_qp *qp);
bool mrn_qp_places_in_order(const struct mrn_qp *qp);
void mrn_qp_query(struct mrn_qp *qp, struct mrn_qp_attr *attr);
void mrn_qp_event(struct mrn_qp *qp, enum mrn_event event);

/* state.c */
#define MRN_QP_RESET_TAG BIT(30) /* in a mask, beside verbs' own: METAROCE_MODIFY_RESET_TAG */
int mrn_qp_modify(struct mrn_qp *qp, const struct mrn_qp_attr *attr, u32 mask,
		  const struct mrn_end *addresses, u32 num_addresses);
void mrn_qp_fail(struct mrn_qp *qp, const char *reason);
void mrn_qp_failed(struct mrn_qp *qp);

/* doorbell.c */
void mrn_send_doorbell(struct mrn_qp *qp);
void mrn_recv_doorbell(struct mrn_qp *qp);

/* sq.c */
void mrn_sq_shape(struct mrn_sq *sq, u32 depth, u32 max_sge, u32 max_inline);
void mrn_sq_reset(struct mrn_qp *qp);
u32 mrn_sq_waiting(struct mrn_qp *qp);
struct mrn_request *mrn_sq_fetch(struct mrn_qp *qp);
void mrn_sq_complete(struct mrn_qp *qp, struct mrn_request *req, enum mrt_status status);
void mrn_sq_retry(struct mrn_qp *qp);
bool mrn_sq_release_one(struct mrn_qp *qp);
void mrn_sq_stop(struct mrn_qp *qp);
void mrn_sq_flush_one(struct mrn_qp *qp);

/* rq.c */
void mrn_rq_shape(struct mrn_rq *rq, u32 depth, u32 max_sge);
u32 mrn_rq_waiting(struct mrn_qp *qp, struct mrn_rq *rq);
struct mrn_recv *mrn_recv_fetch(struct mrn_qp *qp);
void mrn_recv_complete(struct mrn_qp *qp, struct mrn_recv *recv, enum mrt_status status,
		       struct mrn_wc *wc, bool solicited);
void mrn_rq_flush_one(struct mrn_qp *qp);
void mrn_srq_await(struct mrn_qp *qp);
void mrn_srq_forget(struct mrn_qp *qp);
bool mrn_srq_has_fed(struct mrn_qp *qp);
void mrn_srq_doorbell(struct mrn_srq *srq);
void mrn_srq_init(struct mrn_srq *srq, const struct mrn_pd *pd, u32 depth, u32 max_sge);
int mrn_srq_modify_step(struct mrn_srq *srq, struct mrn_ring *other, const u32 *limit);

/* flush.c */
void mrn_sq_flush(struct mrn_qp *qp);
void mrn_rq_flush(struct mrn_qp *qp);
bool mrn_flush_resume(struct mrn_engine *engine);
bool mrn_flush_defers_last_wqe(struct mrn_qp *qp);
void mrn_flush_cancel(struct mrn_qp *qp);

/* cq.c */
void mrn_cq_init(struct mrn_cq *cq, bool user);
int mrn_cq_shape(const struct mrn_cq *cq, struct mrn_ring *ring, u32 entries);
const char *mrn_status_text(enum mrt_status status);
void mrn_wc_set_status(struct mrn_wc *wc, enum mrt_status status);
void mrn_cq_push(struct mrn_qp *qp, struct mrn_cq *cq, struct mrn_wc *wc, bool solicited);
void mrn_cq_purge(struct mrn_qp *qp);
bool mrn_cq_arm(struct mrn_cq *cq, enum mrn_arming arming);
int mrn_cq_resize_step(struct mrn_cq *cq, struct mrn_ring *other);

#endif /* MRN_QP_H */
