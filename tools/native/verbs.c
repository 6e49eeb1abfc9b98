// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A program's end of the NIC: its regions, its QPs and their rings. */
#include "native.h"

#define ALL_RIGHTS (MRN_ACCESS_LOCAL_WRITE | MRN_ACCESS_REMOTE)

void native_ring_alloc(struct mrn_ring *ring)
{
	ring->shared = calloc(1, mrn_ring_size(ring));
	native_expect(ring->shared, "out of memory");
}

/* With a @block_shift, the NIC sees @memory as pages of that size. Returns an ERR_PTR on failure. */
struct mrn_key *native_register(struct native_device *dev, void *memory, size_t len, u32 access,
				u32 block_shift)
{
	struct mrn_range range = { (uintptr_t)memory, len, (uintptr_t)memory, .access = access };
	struct mrn_key *key = mrn_key_create(&dev->pd, MRN_KEY_USER);
	size_t i, count;

	if (IS_ERR(key))
		return key;
	if (block_shift) {
		/* Not by its address, so that a run does not depend on the allocator. */
		range.offset = 0;
		range.block_shift = block_shift;
		count = (len >> block_shift) + 1;
		range.blocks = calloc(count, sizeof(*range.blocks));
		native_expect(range.blocks, "out of memory");
		for (i = 0; i < count; i++)
			range.blocks[i] = memory + (i << block_shift);
	}
	mrn_key_open(key, &range);
	return key;
}

int native_deregister(struct mrn_key *key)
{
	void **blocks = key->type == MRN_KEY_USER ? key->range.blocks : NULL;
	int err = mrn_key_destroy(key);

	if (!err)
		free(blocks);
	return err;
}

static void free_qp(struct native_qp *qp)
{
	free(qp->nic.sq.ring.shared);
	free(qp->nic.rq.ring.shared);
	free(qp->cq.ring.shared);
	free(qp);
}

/* NULL if the NIC refuses. */
struct native_qp *native_qp_create(struct native_device *dev, const struct native_qp_shape *shape)
{
	static const struct mrn_settings none;
	struct native_qp *qp = calloc(1, sizeof(*qp));

	native_expect(qp, "out of memory");
	mrn_cq_init(&qp->cq, true);
	mrn_cq_shape(&qp->cq, &qp->cq.ring, 2 * shape->depth);
	native_ring_alloc(&qp->cq.ring);
	qp->nic = (struct mrn_qp){
		shape->type, true, &dev->pd, &qp->cq, &qp->cq, shape->srq,
	};
	mrn_sq_shape(&qp->nic.sq, shape->depth, shape->max_sge, 0);
	native_ring_alloc(&qp->nic.sq.ring);
	if (!shape->srq) {
		mrn_rq_shape(&qp->nic.rq, shape->depth, shape->max_sge);
		native_ring_alloc(&qp->nic.rq.ring);
	}
	if (!mrn_qp_attach(&qp->nic, &shape->cmd, &none))
		return qp;
	free_qp(qp);
	return NULL;
}

void native_qp_destroy(struct native_qp *qp)
{
	mrn_qp_detach(&qp->nic);
	free_qp(qp);
}

int native_qp_move(struct native_qp *qp, enum mrn_qp_state state)
{
	const struct mrn_qp_attr attr = { .qp_state = state, .qp_access_flags = ALL_RIGHTS };

	return mrn_qp_modify(&qp->nic, &attr, MRN_QP_STATE | MRN_QP_ACCESS_FLAGS, NULL, 0);
}

/* From RESET to RTS, towards the device's peer. Both directions start at @psn, other tags at 0. */
int native_qp_start(struct native_qp *qp, u32 peer_qpn, u32 mtu, u32 psn)
{
	struct native_device *dev = container_of(qp->nic.pd, struct native_device, pd);
	struct mrn_qp_attr attr = {
		.qp_state = MRN_QPS_RTR,
		.av.route = { dev->addr, dev->peer->addr, 1 },
		.dest_qp_num = peer_qpn,
		.sq_psn = psn,
		.rq_psn = psn,
		.path_mtu = fls(mtu) - 8,
		.timeout = 20,
		.retry_cnt = 7,
		.rnr_retry = MRT_RNR_FOREVER,
		.min_rnr_timer = 1,
		.max_rd_atomic = 16,
	};
	int err;

	err = native_qp_move(qp, MRN_QPS_INIT) ?:
	      mrn_qp_modify(&qp->nic, &attr, MRN_QP_STATE | MRN_QP_AV | MRN_QP_PATH_MTU |
			    MRN_QP_DEST_QPN | MRN_QP_RQ_PSN | MRN_QP_MIN_RNR_TIMER, NULL, 0);
	attr.qp_state = MRN_QPS_RTS;
	return err ?: mrn_qp_modify(&qp->nic, &attr, MRN_QP_STATE | MRN_QP_SQ_PSN | MRN_QP_TIMEOUT |
				    MRN_QP_RETRY_CNT | MRN_QP_RNR_RETRY | MRN_QP_MAX_QP_RD_ATOMIC,
				    NULL, 0);
}

/* True if the doorbell must be rung. */
static bool produce(struct mrn_ring *ring, const void *head, size_t head_len, const void *tail,
		    size_t tail_len)
{
	u32 producer = mrn_ring_producer(ring);
	u8 *entry = mrn_ring_entry(ring, producer);

	/* This load also orders our stores after the NIC's reading of the entry's last use. */
	native_expect(producer - mrn_ring_consumer(ring) < ring->depth, "a ring is full");
	memcpy(entry, head, head_len);
	if (tail_len)
		memcpy(entry + head_len, tail, tail_len);
	mrn_ring_produce(ring, producer + 1);
	/* Pairs with mrn_ring_set_wakeup(). */
	smp_mb();
	return READ_ONCE(ring->shared->flags) & METAROCE_RING_NEED_WAKEUP;
}

/* @tail has the SGEs, or the inline data. */
void native_post_send(struct native_qp *qp, const struct metaroce_sqe *sqe, const void *tail)
{
	size_t len = sqe->inline_length + sqe->num_sge * sizeof(struct metaroce_sge);

	if (produce(&qp->nic.sq.ring, sqe, sizeof(*sqe), tail, len))
		mrn_send_doorbell(&qp->nic);
}

void native_post_recv(struct native_qp *qp, u64 wr_id, const struct metaroce_sge *sge, u32 count)
{
	const struct metaroce_rqe rqe = { wr_id, count };
	struct mrn_rq *rq = qp->nic.srq ? &qp->nic.srq->rq : &qp->nic.rq;

	if (produce(&rq->ring, &rqe, sizeof(rqe), sge, count * sizeof(*sge)))
		mrn_recv_doorbell(&qp->nic);
}

bool native_poll(struct native_qp *qp, struct metaroce_cqe *cqe)
{
	struct mrn_ring *ring = &qp->cq.ring;
	u32 consumer = mrn_ring_consumer(ring);

	if (consumer == mrn_ring_producer(ring))
		return false;
	memcpy(cqe, mrn_ring_entry(ring, consumer), sizeof(*cqe));
	mrn_ring_consume(ring, consumer + 1);
	return true;
}
