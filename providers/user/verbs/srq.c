// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues. */
#include "verbs.h"

struct ibv_srq *mru_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr)
{
	struct ibv_srq_init_attr basic = { attr->srq_context, attr->attr };
	struct ibv_srq *srq;

	if (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type != IBV_SRQT_BASIC)
		return discard(NULL, EOPNOTSUPP);
	if (!(attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) || !attr->pd)
		return discard(NULL, EINVAL);
	srq = metaroce_create_srq(attr->pd, &basic);
	attr->attr = basic.attr;
	return srq;
}

static void free_srq(struct mru_srq *srq, struct ibv_context *context)
{
	mru_ring_free(&srq->nic.rq.ring);
	mrn_uncharge(mru_nic_of(context), MRN_RES_SRQ);
	free(srq);
}

int ibv_cmd_create_srq(struct ibv_pd *pd, struct ibv_srq *ibv, struct ibv_srq_init_attr *init,
		       void *req, size_t req_size, void *resp, size_t resp_size)
{
	struct metaroce_create_srq_resp *ours = MRU_DRIVER_PART(typeof(*ours), resp, resp_size);
	struct ibv_srq_attr *attr = &init->attr;
	struct mru_srq *srq;
	int err;

	if (!attr->max_wr || attr->max_wr > MRN_MAX_SRQ_WR || attr->max_sge > METAROCE_MAX_SGE)
		return EINVAL;
	srq = calloc(1, sizeof(*srq));
	if (!srq || mrn_charge(mru_nic_of(pd->context), MRN_RES_SRQ)) {
		free(srq);
		return ENOMEM;
	}
	mrn_srq_init(&srq->nic, &mru_pd(pd)->nic, attr->max_wr, attr->max_sge);
	err = mru_ring_alloc(&srq->nic.rq.ring, &ours->ring) ?:
	      mru_object_add(&srq->object, MRU_SRQ, pd->context, ibv);
	if (err) {
		free_srq(srq, pd->context);
		return err;
	}
	attr->max_sge = srq->nic.rq.max_sge;
	atomic_inc(&mru_pd(pd)->object.users);
	*ibv = (struct ibv_srq){
		pd->context, init->srq_context, pd, srq->object.handle,
		PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
	};
	return 0;
}

int ibv_cmd_modify_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr, int mask, void *req,
		       size_t req_size)
{
	uintptr_t info = MRU_DRIVER_PART(struct metaroce_modify_srq, req, req_size)->ring_info;
	struct mrn_srq *srq = &MRU_BEHIND(srq, ibv)->nic;
	bool resize = mask & IBV_SRQ_MAX_WR;
	struct mrn_rq other = {};
	int err;

	if (mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT))
		return EOPNOTSUPP;
	if (resize) {
		if (!attr->max_wr || attr->max_wr > MRN_MAX_SRQ_WR)
			return EINVAL;
		mrn_rq_shape(&other, attr->max_wr, srq->rq.max_sge);
		if (mru_ring_alloc(&other.ring, (struct metaroce_ring_info *)info))
			return ENOMEM;
	}
	do {
		err = -mrn_srq_modify_step(srq, resize ? &other.ring : NULL,
					   mask & IBV_SRQ_LIMIT ? &attr->srq_limit : NULL);
	} while (err == EAGAIN);
	mru_ring_free(&other.ring);
	return err;
}

int ibv_cmd_query_srq(struct ibv_srq *ibv, struct ibv_srq_attr *attr, void *req, size_t req_size)
{
	struct mrn_srq *srq = &MRU_BEHIND(srq, ibv)->nic;

	spin_lock(&srq->lock);
	*attr = (struct ibv_srq_attr){ srq->rq.ring.depth, srq->rq.max_sge, srq->limit };
	spin_unlock(&srq->lock);
	return 0;
}

int ibv_cmd_destroy_srq(struct ibv_srq *ibv)
{
	struct mru_srq *srq = MRU_BEHIND(srq, ibv);

	if (atomic_read(&srq->object.users))
		return EBUSY;
	mru_object_del(&srq->object);
	mru_await_acks(&srq->object, &ibv->mutex, &ibv->cond, &ibv->events_completed,
		       srq->object.async_events);
	atomic_dec(&mru_pd(ibv->pd)->object.users);
	free_srq(srq, ibv->context);
	return 0;
}

int ibv_cmd_post_srq_recv(struct ibv_srq *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	if (unlikely(mru_is_inherited(ibv->context)))
		return EIO;
	mrn_srq_doorbell(&MRU_BEHIND(srq, ibv)->nic);
	return 0;
}
