// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a completion queue. poll.c reads it. */

#include <limits.h>

#include "metaroce.h"

struct ibv_cq *metaroce_create_cq(struct ibv_context *context, int entries,
				  struct ibv_comp_channel *channel, int vector)
{
	struct {
		VERBS_RESPONSE(create_cq) core;
		struct metaroce_create_cq_resp driver;
	} resp = {};
	VERBS_REQUEST(create_cq) req = {};
	struct metaroce_cq *cq;
	int err;

	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;

	err = ibv_cmd_create_cq(context, entries, channel, vector, &cq->ibv,
				&req, sizeof(req), &resp, sizeof(resp));
	if (err)
		return discard(cq, err);

	err = ring_init(&cq->ring, context, &resp.driver.ring, resp.driver.ring.entries);
	if (err) {
		ibv_cmd_destroy_cq(&cq->ibv);
		return discard(cq, err);
	}
	return &cq->ibv;
}

struct ibv_cq_ex *metaroce_create_cq_ex(struct ibv_context *context,
					struct ibv_cq_init_attr_ex *attr)
{
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	struct ibv_cq *ibcq;

	if (attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS ||
	    flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED ||
	    attr->wc_flags & ~(uint64_t)IBV_WC_STANDARD_FLAGS)
		return discard(NULL, EOPNOTSUPP);
	if (attr->cqe > INT_MAX || attr->comp_vector > INT_MAX)
		return discard(NULL, EINVAL);

	ibcq = metaroce_create_cq(context, (int)attr->cqe, attr->channel, (int)attr->comp_vector);
	if (!ibcq)
		return NULL;

	metaroce_set_poll_ops(&to_cq(ibcq)->ibv_ex);
	return &to_cq(ibcq)->ibv_ex;
}

int metaroce_resize_cq(struct ibv_cq *ibcq, int entries)
{
	struct {
		VERBS_RESPONSE(resize_cq) core;
		struct metaroce_create_cq_resp driver;
	} resp = {};
	VERBS_REQUEST(resize_cq) req = {};
	struct ring *ring = &to_cq(ibcq)->ring;
	int err;

	pthread_spin_lock(&ring->lock);
	err = ibv_cmd_resize_cq(ibcq, entries, &req, sizeof(req), &resp, sizeof(resp));
	if (!err)
		err = ring_replace(ring, ibcq->context, &resp.driver.ring,
				   resp.driver.ring.entries);
	pthread_spin_unlock(&ring->lock);
	return err;
}

int metaroce_destroy_cq(struct ibv_cq *ibcq)
{
	struct metaroce_cq *cq = to_cq(ibcq);
	int err;

	err = ibv_cmd_destroy_cq(ibcq);
	if (err)
		return err;

	ring_destroy(&cq->ring);
	free(cq);
	return 0;
}
