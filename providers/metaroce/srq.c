// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a shared receive queue. recv.c posts to it. */

#include "metaroce.h"

struct ibv_srq *metaroce_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct {
		VERBS_RESPONSE(create_srq) core;
		struct metaroce_create_srq_resp driver;
	} resp = {};
	VERBS_REQUEST(create_srq) req = {};
	struct metaroce_srq *srq;
	int err;

	srq = calloc(1, sizeof(*srq));
	if (!srq)
		return NULL;

	err = ibv_cmd_create_srq(pd, &srq->ibv, attr, &req, sizeof(req), &resp, sizeof(resp));
	if (err)
		return discard(srq, err);

	err = ring_init(&srq->rq.ring, pd->context, &resp.driver.ring, attr->attr.max_wr);
	if (err) {
		ibv_cmd_destroy_srq(&srq->ibv);
		return discard(srq, err);
	}
	srq->rq.max_sge = attr->attr.max_sge;
	return &srq->ibv;
}

int metaroce_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr)
{
	VERBS_REQUEST(query_srq) req = {};

	return ibv_cmd_query_srq(ibsrq, attr, &req, sizeof(req));
}

/* The kernel may grant more than was asked, and only a query tells how much. */
static int follow_resize(struct ibv_srq *ibsrq, const struct metaroce_ring_info *info,
			 struct ibv_srq_attr *attr)
{
	struct ibv_srq_attr granted;

	if (!metaroce_query_srq(ibsrq, &granted))
		attr->max_wr = granted.max_wr;
	return ring_replace(&to_srq(ibsrq)->rq.ring, ibsrq->context, info, attr->max_wr);
}

int metaroce_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask)
{
	struct metaroce_ring_info info = {};
	struct {
		VERBS_REQUEST(modify_srq) core;
		struct metaroce_modify_srq driver;
	} req = { .driver.ring_info = (uintptr_t)&info };
	struct ring *ring = &to_srq(ibsrq)->rq.ring;
	int err;

	if (!(mask & IBV_SRQ_MAX_WR))
		return ibv_cmd_modify_srq(ibsrq, attr, mask, &req, sizeof(req));

	pthread_spin_lock(&ring->lock);
	err = ibv_cmd_modify_srq(ibsrq, attr, mask, &req, sizeof(req));
	if (!err)
		err = follow_resize(ibsrq, &info, attr);
	pthread_spin_unlock(&ring->lock);
	return err;
}

int metaroce_destroy_srq(struct ibv_srq *ibsrq)
{
	struct metaroce_srq *srq = to_srq(ibsrq);
	int err;

	err = ibv_cmd_destroy_srq(ibsrq);
	if (err)
		return err;

	ring_destroy(&srq->rq.ring);
	free(srq);
	return 0;
}
