// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a QP, its doorbells, and its multicast groups. */
#include "verbs.h"

struct attachment {
	struct list_head link;
	struct in6_addr group;
	u16 lid;
};

static void count_users(struct ibv_qp *ibv, int change)
{
	atomic_add(change, &mru_pd(ibv->pd)->object.users);
	atomic_add(change, &MRU_BEHIND(cq, ibv->send_cq)->object.users);
	atomic_add(change, &MRU_BEHIND(cq, ibv->recv_cq)->object.users);
	if (ibv->srq)
		atomic_add(change, &MRU_BEHIND(srq, ibv->srq)->object.users);
}

static void free_qp(struct mru_qp *qp, struct ibv_context *context)
{
	mru_ring_free(&qp->nic.sq.ring);
	mru_ring_free(&qp->nic.rq.ring);
	mrn_uncharge(mru_nic_of(context), MRN_RES_QP);
	free(qp);
}

static int make_queues(struct mrn_qp *qp, struct ibv_qp_cap *cap,
		       const struct metaroce_create_qp *cmd, struct metaroce_create_qp_resp *resp)
{
	const struct mrn_qp_cap wanted = {
		cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge, cap->max_recv_sge,
		cap->max_inline_data,
	};
	int err = -mrn_qp_shape(qp, &wanted, cmd) ?: mru_ring_alloc(&qp->sq.ring, &resp->sq);

	if (err)
		return err;
	*cap = (struct ibv_qp_cap){
		cap->max_send_wr, qp->srq ? 0 : cap->max_recv_wr, qp->sq.max_sge,
		qp->srq ? 0 : cap->max_recv_sge, qp->sq.max_inline,
	};
	return qp->srq ? 0 : mru_ring_alloc(&qp->rq.ring, &resp->rq);
}

static int attach_qp(struct mrn_qp *qp, const struct metaroce_create_qp *cmd)
{
	const struct metaroce_setting *list = (const void *)(uintptr_t)cmd->settings;
	struct mrn_settings own = {};
	int err = 0;

	for (u32 i = 0; i < cmd->num_settings && !err; i++)
		err = mrn_settings_take(&own, &list[i]);
	return -(err ?: mrn_qp_attach(qp, cmd, &own));
}

int ibv_cmd_create_qp(struct ibv_pd *pd, struct ibv_qp *ibv, struct ibv_qp_init_attr *init,
		      void *req, size_t req_size, void *whole_resp, size_t resp_size)
{
	struct metaroce_create_qp_resp *resp = MRU_DRIVER_PART(typeof(*resp), whole_resp,
							       resp_size);
	struct metaroce_create_qp *cmd = MRU_DRIVER_PART(typeof(*cmd), req, req_size);
	struct ibv_context *context = pd->context;
	struct mru_qp *qp;
	int err;

	if (init->send_cq->context != context || init->recv_cq->context != context ||
	    (init->srq && init->srq->context != context))
		return EINVAL;
	qp = calloc(1, sizeof(*qp));
	if (!qp || mrn_charge(mru_nic_of(context), MRN_RES_QP)) {
		free(qp);
		return ENOMEM;
	}
	INIT_LIST_HEAD(&qp->groups);
	qp->nic = (struct mrn_qp){
		.type = (u32)init->qp_type,
		.user = true,
		.pd = &mru_pd(pd)->nic,
		.send_cq = &MRU_BEHIND(cq, init->send_cq)->nic,
		.recv_cq = &MRU_BEHIND(cq, init->recv_cq)->nic,
		.srq = init->srq ? &MRU_BEHIND(srq, init->srq)->nic : NULL,
		.sq.signal_all = init->sq_sig_all,
	};
	err = make_queues(&qp->nic, &init->cap, cmd, resp) ?:
	      mru_object_add(&qp->object, MRU_QP, context, ibv) ?: attach_qp(&qp->nic, cmd);
	if (err) {
		mru_object_del(&qp->object);
		free_qp(qp, context);
		return err;
	}

	resp->qp_num = qp->nic.visible_num;
	resp->flags = mrn_qp_places_in_order(&qp->nic) ? METAROCE_QP_RESP_ORDERED : 0;
	*ibv = (struct ibv_qp){
		context, init->qp_context, pd, init->send_cq, init->recv_cq, init->srq,
		qp->object.handle, qp->nic.num, IBV_QPS_RESET, init->qp_type,
		PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
	};
	count_users(ibv, 1);
	return 0;
}

int ibv_cmd_destroy_qp(struct ibv_qp *ibv)
{
	struct mru_qp *qp = MRU_BEHIND(qp, ibv);

	if (!list_empty(&qp->groups))
		return EBUSY;
	mrn_qp_detach(&qp->nic);
	mru_object_del(&qp->object);
	mru_await_acks(&qp->object, &ibv->mutex, &ibv->cond, &ibv->events_completed,
		       qp->object.async_events);
	count_users(ibv, -1);
	free_qp(qp, ibv->context);
	return 0;
}

int ibv_cmd_post_send(struct ibv_qp *ibv, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	if (unlikely(mru_is_inherited(ibv->context)))
		return EIO;
	mru_program_posts(mru_member_of(ibv->context), &MRU_BEHIND(qp, ibv)->nic);
	return 0;
}

int ibv_cmd_post_recv(struct ibv_qp *ibv, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	if (unlikely(mru_is_inherited(ibv->context)))
		return EIO;
	mrn_recv_doorbell(&MRU_BEHIND(qp, ibv)->nic);
	return 0;
}

static struct attachment *find_attachment(struct mru_qp *qp, const union ibv_gid *gid, u16 lid)
{
	struct attachment *attachment;

	list_for_each_entry(attachment, &qp->groups, link)
		if (!memcmp(&attachment->group, gid, sizeof(*gid)) && attachment->lid == lid)
			return attachment;
	return NULL;
}

static int add_attachment(struct mru_qp *qp, const union ibv_gid *gid, u16 lid)
{
	struct attachment *attachment = malloc(sizeof(*attachment));
	int err;

	if (!attachment)
		return ENOMEM;
	memcpy(&attachment->group, gid, sizeof(*gid));
	attachment->lid = lid;
	err = mru_is_multicast(&attachment->group) ?
	      -mrn_multicast_attach(qp->nic.engine, &attachment->group) : EINVAL;
	if (err)
		free(attachment);
	else
		list_add(&attachment->link, &qp->groups);
	return err;
}

static int remove_attachment(struct mru_qp *qp, struct attachment *attachment)
{
	int err = -mrn_multicast_detach(qp->nic.engine, &attachment->group);

	list_del(&attachment->link);
	free(attachment);
	return err;
}

int ibv_cmd_attach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, u16 lid)
{
	struct mutex *lock = &mru_member_of(ibv->context)->contexts_lock;
	struct mru_qp *qp = MRU_BEHIND(qp, ibv);
	int err;

	if (ibv->qp_type != IBV_QPT_UD)
		return EINVAL;
	mutex_lock(lock);
	err = find_attachment(qp, gid, lid) ? 0 : add_attachment(qp, gid, lid);
	mutex_unlock(lock);
	return err;
}

int ibv_cmd_detach_mcast(struct ibv_qp *ibv, const union ibv_gid *gid, u16 lid)
{
	struct mutex *lock = &mru_member_of(ibv->context)->contexts_lock;
	struct mru_qp *qp = MRU_BEHIND(qp, ibv);
	struct attachment *attachment;
	int err;

	mutex_lock(lock);
	attachment = find_attachment(qp, gid, lid);
	err = attachment ? remove_attachment(qp, attachment) : EINVAL;
	mutex_unlock(lock);
	return err;
}

/* For a context that is closing, which no other thread uses. */
void mru_detach_all_groups(struct ibv_qp *ibv)
{
	struct mru_qp *qp = MRU_BEHIND(qp, ibv);
	struct attachment *attachment, *next;

	list_for_each_entry_safe(attachment, next, &qp->groups, link)
		remove_attachment(qp, attachment);
}
