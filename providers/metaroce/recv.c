// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting receives, to a QP or to a shared receive queue. */

#include "sge.h"

static inline int fill_rqe(struct recv_queue *rq, uint32_t index, const struct ibv_recv_wr *wr,
			   unsigned int flags)
{
	struct metaroce_rqe *rqe = ring_entry(&rq->ring, index);

	if (unlikely((uint32_t)wr->num_sge > rq->max_sge))
		return EINVAL;
	if (unlikely(ring_is_full(&rq->ring, index)))
		return ENOMEM;

	*rqe = (struct metaroce_rqe){ .wr_id = wr->wr_id, .num_sge = wr->num_sge, .flags = flags };
	copy_sges(rqe + 1, wr->sg_list, wr->num_sge);
	return 0;
}

/* Publish the list up to its first bad request. The caller holds the ring's lock. */
static inline int post_list(struct recv_queue *rq, struct ibv_recv_wr *wr, unsigned int flags,
			    struct ibv_recv_wr **bad_wr)
{
	uint32_t next;
	int err = 0;

	if (unlikely(!rq->ring.shared)) {
		*bad_wr = wr;
		return EINVAL;
	}

	for (next = ring_producer(&rq->ring); wr; wr = wr->next, next++) {
		err = fill_rqe(rq, next, wr, flags);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	ring_produce(&rq->ring, next);
	return err;
}

static inline int post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, unsigned int flags,
			    struct ibv_recv_wr **bad_wr)
{
	struct recv_queue *rq = &to_qp(ibqp)->rq;
	struct ibv_recv_wr *unused;
	int err, doorbell_err;
	uint32_t end;

	if (unlikely(ibqp->state == IBV_QPS_RESET || !rq->ring.shared)) {
		*bad_wr = wr;
		return EINVAL;
	}

	pthread_spin_lock(&rq->ring.lock);
	err = post_list(rq, wr, flags, bad_wr);
	end = ring_producer(&rq->ring);
	pthread_spin_unlock(&rq->ring.lock);

	if (!ring_needs_wakeup(&rq->ring))
		return err;

	doorbell_err = ring_doorbell_error(&rq->ring, end, ibv_cmd_post_recv(ibqp, NULL, &unused));
	if (unlikely(doorbell_err)) {
		*bad_wr = wr;
		return doorbell_err;
	}
	return err;
}

int metaroce_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return post_recv(ibqp, wr, 0, bad_wr);
}

int metarocedv_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, unsigned int flags,
			 struct ibv_recv_wr **bad_wr)
{
	if (unlikely(!metarocedv_is_supported(qp->context->device) ||
		     flags & ~METAROCEDV_COMPLETION_FENCE)) {
		*bad_wr = wr;
		return EOPNOTSUPP;
	}
	return post_recv(qp, wr, flags, bad_wr);
}

int metaroce_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			   struct ibv_recv_wr **bad_wr)
{
	struct recv_queue *rq = &to_srq(ibsrq)->rq;
	struct ibv_recv_wr *unused;
	bool awaited;
	int err;

	/* A resize changes the ring, so its flag is read under the lock. */
	pthread_spin_lock(&rq->ring.lock);
	err = post_list(rq, wr, 0, bad_wr);
	awaited = rq->ring.shared && ring_needs_wakeup(&rq->ring);
	pthread_spin_unlock(&rq->ring.lock);
	/* A sender waits for a receive. If this fails, it just retries after its backoff. */
	if (unlikely(awaited))
		ibv_cmd_post_srq_recv(ibsrq, NULL, &unused);
	return err;
}
