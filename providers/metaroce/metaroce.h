/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The provider's objects. Each starts with the libibverbs object that it extends.
 *
 * Lock order: metaroce_context.qp_lock, then one ring's lock.
 */
#ifndef METAROCE_H
#define METAROCE_H

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "metarocedv.h"
#include "private-abi.h"
#include "ring.h"

/* When this is built into the device in a process, the NIC's headers have defined these. */
#ifndef container_of
#define container_of(ptr, type, member)	((type *)((char *)(ptr) - offsetof(type, member)))
#define unlikely(condition)		__builtin_expect(!!(condition), 0)
#define BIT(n)				(1U << (n))
#endif

#define QPN_MASK			(BIT(METAROCE_TAG_SHIFT) - 1)

struct metaroce_context {
	struct verbs_context verbs;
	pthread_mutex_t qp_lock;	/* @connections, and each one's tags */

	LIST_HEAD(, metaroce_connection) connections;
};

struct metaroce_cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ibv_ex;
	};
	struct ring ring;

	/* From ibv_start_poll() to ibv_end_poll(), under the ring's lock. */
	const struct metaroce_cqe *cqe;
	uint32_t next;
};

struct recv_queue {
	struct ring ring;
	uint32_t max_sge;
};

struct send_queue {
	struct ring ring;
	uint32_t max_sge;
	uint32_t max_inline;
	uint32_t opcodes;		/* a bit for each valid enum ibv_wr_opcode */
	bool datagram;

	/* From ibv_wr_start() to ibv_wr_complete(), under the ring's lock. */
	struct metaroce_sqe *sqe;	/* the request being built, or NULL */
	uint32_t next;
	int err;
};

struct metaroce_srq {
	struct ibv_srq ibv;
	struct recv_queue rq;
};

struct metaroce_qp {
	struct verbs_qp verbs;
	struct send_queue sq;
	struct recv_queue rq;
	bool ordered;			/* METAROCE_QP_RESP_ORDERED */
	struct metaroce_connection *connection;

	LIST_ENTRY(metaroce_qp) link;
};

/* The QPs that change state together. A UD QP is alone in one. */
struct metaroce_connection {
	LIST_ENTRY(metaroce_connection) link;
	LIST_HEAD(, metaroce_qp) tags;
	struct ibv_pd *pd;
	uint32_t qpn;
};

struct metaroce_ah {
	struct ibv_ah ibv;
	uint32_t ah_num;
};

static inline struct metaroce_context *to_context(struct ibv_context *context)
{
	return container_of(context, struct metaroce_context, verbs.context);
}

static inline struct metaroce_cq *to_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct metaroce_cq, ibv);
}

static inline struct metaroce_srq *to_srq(struct ibv_srq *srq)
{
	return container_of(srq, struct metaroce_srq, ibv);
}

static inline struct metaroce_qp *to_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct metaroce_qp, verbs.qp);
}

static inline struct metaroce_ah *to_ah(struct ibv_ah *ah)
{
	return container_of(ah, struct metaroce_ah, ibv);
}

static inline uint32_t tag_of(uint32_t qp_num)
{
	return qp_num >> METAROCE_TAG_SHIFT;
}

/* How a verb that returns an object fails. @object may be NULL. */
static inline void *discard(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

/* memory.c */
struct ibv_pd *metaroce_alloc_pd(struct ibv_context *context);
int metaroce_dealloc_pd(struct ibv_pd *pd);
struct ibv_mr *metaroce_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       int access);
int metaroce_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr,
		      size_t length, int access);
int metaroce_dereg_mr(struct verbs_mr *mr);
struct ibv_mw *metaroce_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int metaroce_dealloc_mw(struct ibv_mw *mw);

/* ah.c */
struct ibv_ah *metaroce_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int metaroce_destroy_ah(struct ibv_ah *ibah);

/* cq.c */
struct ibv_cq *metaroce_create_cq(struct ibv_context *context, int entries,
				  struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *metaroce_create_cq_ex(struct ibv_context *context,
					struct ibv_cq_init_attr_ex *attr);
int metaroce_resize_cq(struct ibv_cq *ibcq, int entries);
int metaroce_destroy_cq(struct ibv_cq *ibcq);

/* poll.c */
int metaroce_poll_cq(struct ibv_cq *ibcq, int room, struct ibv_wc *wc);
void metaroce_set_poll_ops(struct ibv_cq_ex *ibcq);
void metaroce_purge_cq(struct ibv_cq *ibcq, uint32_t qp_num);

/* srq.c */
struct ibv_srq *metaroce_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
int metaroce_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask);
int metaroce_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr);
int metaroce_destroy_srq(struct ibv_srq *ibsrq);

/* qp.c */
struct ibv_qp *metaroce_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *metaroce_create_qp_ex(struct ibv_context *context,
				     struct ibv_qp_init_attr_ex *attr);
int metaroce_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		      struct ibv_qp_init_attr *init);
int metaroce_query_qp_data_in_order(struct ibv_qp *ibqp, enum ibv_wr_opcode opcode,
				    uint32_t flags);
int metaroce_destroy_qp(struct ibv_qp *ibqp);
void metaroce_purge_completions(struct ibv_qp *ibqp);

/* modify.c */
int metaroce_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask);

/* send.c */
int metaroce_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int metaroce_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* wr.c */
void metaroce_set_wr_ops(struct ibv_qp_ex *ibqp);

/* recv.c */
int metaroce_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int metaroce_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			   struct ibv_recv_wr **bad_wr);

#endif /* METAROCE_H */
