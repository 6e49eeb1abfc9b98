// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. A poll that finds none does the device's work. */
#include "verbs.h"

static int (*provider_start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);

int mru_poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc)
{
	struct mru_member *member = mru_member_of(cq->context);
	int count;

	if (unlikely(mru_is_inherited(cq->context)))
		return -EIO;
	count = metaroce_poll_cq(cq, room, wc);
	mru_program_polls(member, count);
	count = count ?: metaroce_poll_cq(cq, room, wc);
	mru_program_has_polled(member, count);
	return count;
}

static int start_poll_with_progress(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	struct mru_member *member = mru_member_of(cq->context);
	int err;

	if (unlikely(mru_is_inherited(cq->context)))
		return EIO;
	err = READ_ONCE(provider_start_poll)(cq, attr);
	if (err == ENOENT) {
		mru_program_polls(member, false);
		err = READ_ONCE(provider_start_poll)(cq, attr);
	}
	mru_program_has_polled(member, !err);
	return err;
}

int ibv_cmd_req_notify_cq(struct ibv_cq *ibv, int solicited_only)
{
	if (mru_is_inherited(ibv->context))
		return EIO;
	mrn_cq_arm(&MRU_BEHIND(cq, ibv)->nic,
		   solicited_only ? MRN_ARMED_SOLICITED : MRN_ARMED_NEXT);
	mru_program_may_sleep(mru_member_of(ibv->context));
	return 0;
}

struct ibv_cq *mru_create_cq(struct ibv_context *context, int entries, void *cq_context,
			     struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq *cq = metaroce_create_cq(context, entries, channel, vector);

	if (cq)
		cq->cq_context = cq_context;
	return cq;
}

struct ibv_cq_ex *mru_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_cq_ex *cq = metaroce_create_cq_ex(context, attr);

	if (!cq)
		return NULL;
	cq->cq_context = attr->cq_context;
	WRITE_ONCE(provider_start_poll, cq->start_poll);
	cq->start_poll = start_poll_with_progress;
	return cq;
}

/* Leaves @ring for mru_ring_free(), also on failure. */
static int make_cq_ring(struct mru_cq *cq, struct mrn_ring *ring, int entries, void *resp,
			size_t resp_size)
{
	return -mrn_cq_shape(&cq->nic, ring, entries) ?:
	       mru_ring_alloc(ring, &MRU_DRIVER_PART(struct metaroce_create_cq_resp, resp,
						     resp_size)->ring);
}

static void free_cq(struct mru_cq *cq, struct ibv_context *context)
{
	mru_ring_free(&cq->nic.ring);
	mrn_uncharge(mru_nic_of(context), MRN_RES_CQ);
	free(cq);
}

int ibv_cmd_create_cq(struct ibv_context *context, int entries, struct ibv_comp_channel *channel,
		      int vector, struct ibv_cq *ibv, void *req, size_t req_size, void *resp,
		      size_t resp_size)
{
	struct mru_cq *cq;
	int err;

	if (vector < 0 || vector >= context->num_comp_vectors ||
	    (channel && !metarocedv_is_supported(channel->context->device)))
		return EINVAL;
	cq = calloc(1, sizeof(*cq));
	if (!cq || mrn_charge(mru_nic_of(context), MRN_RES_CQ)) {
		free(cq);
		return ENOMEM;
	}
	mrn_cq_init(&cq->nic, true);
	err = make_cq_ring(cq, &cq->nic.ring, entries, resp, resp_size) ?:
	      mru_object_add(&cq->object, MRU_CQ, context, ibv);
	if (err) {
		free_cq(cq, context);
		return err;
	}
	*ibv = (struct ibv_cq){
		context, channel, NULL, cq->object.handle, cq->nic.ring.depth,
		PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
	};
	if (channel)
		__atomic_fetch_add(&channel->refcnt, 1, __ATOMIC_RELAXED);
	return 0;
}

int ibv_cmd_resize_cq(struct ibv_cq *ibv, int entries, void *req, size_t req_size, void *resp,
		      size_t resp_size)
{
	struct mru_cq *cq = MRU_BEHIND(cq, ibv);
	struct mrn_ring other = {};
	int err, depth;

	err = make_cq_ring(cq, &other, entries, resp, resp_size);
	depth = other.depth;
	if (!err) {
		do {
			err = -mrn_cq_resize_step(&cq->nic, &other);
		} while (err == EAGAIN);
	}
	if (!err)
		ibv->cqe = depth;
	mru_ring_free(&other);
	return err;
}

int ibv_cmd_destroy_cq(struct ibv_cq *ibv)
{
	struct mru_cq *cq = MRU_BEHIND(cq, ibv);

	if (atomic_read(&cq->object.users))
		return EBUSY;
	mru_object_del(&cq->object);
	if (ibv->channel) {
		mru_events_purge(&container_of(ibv->channel, struct mru_channel, ibv)->events,
				 &cq->object);
		__atomic_fetch_sub(&ibv->channel->refcnt, 1, __ATOMIC_RELAXED);
	}
	mru_await_acks(&cq->object, &ibv->mutex, &ibv->cond, &ibv->comp_events_completed,
		       cq->object.completion_events);
	mru_await_acks(&cq->object, &ibv->mutex, &ibv->cond, &ibv->async_events_completed,
		       cq->object.async_events);
	free_cq(cq, ibv->context);
	return 0;
}
