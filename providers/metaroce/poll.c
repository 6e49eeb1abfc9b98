// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reading completions, through ibv_poll_cq() or ibv_start_poll(). */

#include <assert.h>

#include "metaroce.h"

static_assert(METAROCE_WC_RECV_READ_WITH_IMM == METAROCEDV_WC_RECV_RDMA_READ_WITH_IMM,
	      "opcodes reach the application as the kernel wrote them");

/* How many completions wait from index @next on, or -EIO if the indices are not a ring's. */
static inline int cq_pending(const struct ring *ring, uint32_t next)
{
	uint32_t pending = ring_producer(ring) - next;

	return unlikely(pending > ring->depth) ? -EIO : (int)pending;
}

static inline void cqe_to_wc(const struct metaroce_cqe *cqe, struct ibv_wc *wc)
{
	*wc = (struct ibv_wc){
		.wr_id = cqe->wr_id,
		.status = cqe->status,
		.opcode = cqe->opcode,
		.vendor_err = cqe->vendor_err,
		.byte_len = cqe->byte_len,
		.imm_data = cqe->imm,
		.qp_num = cqe->qp_num,
		.src_qp = cqe->src_qp,
		.wc_flags = cqe->wc_flags,
		.sl = cqe->sl,
	};
}

static inline int poll_ring(struct ring *ring, int room, struct ibv_wc *wc)
{
	uint32_t next = ring_consumer(ring);
	int count = cq_pending(ring, next);

	if (count > room)
		count = room;
	if (count <= 0)
		return count;

	for (int i = 0; i < count; i++)
		cqe_to_wc(ring_entry(ring, next++), &wc[i]);
	ring_consume(ring, next);
	return count;
}

int metaroce_poll_cq(struct ibv_cq *ibcq, int room, struct ibv_wc *wc)
{
	struct ring *ring = &to_cq(ibcq)->ring;
	int count;

	pthread_spin_lock(&ring->lock);
	count = unlikely(!ring->shared) ? -EIO : poll_ring(ring, room, wc);
	pthread_spin_unlock(&ring->lock);
	return count;
}

/*
 * Removes the completions of @qp_num. The kernel may be appending meanwhile, so the others move
 * towards the producer's end, in their order, and the gap behind them is consumed.
 */
static void purge_ring(struct ring *ring, uint32_t qp_num)
{
	uint32_t first = ring_consumer(ring);
	uint32_t purged = 0;

	for (int i = cq_pending(ring, first) - 1; i >= 0; i--) {
		const struct metaroce_cqe *cqe = ring_entry(ring, first + i);

		if (cqe->qp_num == qp_num)
			purged++;
		else if (purged)
			*(struct metaroce_cqe *)ring_entry(ring, first + i + purged) = *cqe;
	}
	ring_consume(ring, first + purged);
}

/* Drop the completions of a QP that the kernel has reset or destroyed. */
void metaroce_purge_cq(struct ibv_cq *ibcq, uint32_t qp_num)
{
	struct ring *ring = &to_cq(ibcq)->ring;

	pthread_spin_lock(&ring->lock);
	if (ring->shared)
		purge_ring(ring, qp_num);
	pthread_spin_unlock(&ring->lock);
}

static struct metaroce_cq *ex_to_cq(struct ibv_cq_ex *ibcq)
{
	return container_of(ibcq, struct metaroce_cq, ibv_ex);
}

static int next_poll(struct ibv_cq_ex *ibcq)
{
	struct metaroce_cq *cq = ex_to_cq(ibcq);
	int pending = cq_pending(&cq->ring, cq->next);

	if (pending <= 0)
		return pending ? -pending : ENOENT;

	/* A long batch must not keep the entries that it is done with from the kernel. */
	ring_consume(&cq->ring, cq->next);
	cq->cqe = ring_entry(&cq->ring, cq->next++);
	ibcq->wr_id = cq->cqe->wr_id;
	ibcq->status = cq->cqe->status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *ibcq, struct ibv_poll_cq_attr *attr)
{
	struct metaroce_cq *cq = ex_to_cq(ibcq);
	int err = EIO;

	if (unlikely(attr->comp_mask))
		return EINVAL;

	pthread_spin_lock(&cq->ring.lock);
	if (cq->ring.shared) {
		cq->next = ring_consumer(&cq->ring);
		err = next_poll(ibcq);
	}
	if (err)
		pthread_spin_unlock(&cq->ring.lock);
	return err;
}

static void end_poll(struct ibv_cq_ex *ibcq)
{
	struct metaroce_cq *cq = ex_to_cq(ibcq);

	ring_consume(&cq->ring, cq->next);
	pthread_spin_unlock(&cq->ring.lock);
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *ibcq)
{
	return ex_to_cq(ibcq)->cqe->opcode;
}

static uint32_t read_vendor_err(struct ibv_cq_ex *ibcq)
{
	return ex_to_cq(ibcq)->cqe->vendor_err;
}

static uint32_t read_byte_len(struct ibv_cq_ex *ibcq)
{
	return ex_to_cq(ibcq)->cqe->byte_len;
}

static __be32 read_imm_data(struct ibv_cq_ex *ibcq)
{
	return ex_to_cq(ibcq)->cqe->imm;
}

static uint32_t read_qp_num(struct ibv_cq_ex *ibcq)
{
	return ex_to_cq(ibcq)->cqe->qp_num;
}

static uint32_t read_src_qp(struct ibv_cq_ex *ibcq)
{
	return ex_to_cq(ibcq)->cqe->src_qp;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *ibcq)
{
	return ex_to_cq(ibcq)->cqe->wc_flags;
}

static uint8_t read_sl(struct ibv_cq_ex *ibcq)
{
	return ex_to_cq(ibcq)->cqe->sl;
}

/* Ethernet has no LIDs, but IBV_WC_STANDARD_FLAGS asks for them. */
static uint32_t read_slid(struct ibv_cq_ex *ibcq)
{
	return 0;
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *ibcq)
{
	return 0;
}

void metaroce_set_poll_ops(struct ibv_cq_ex *ibcq)
{
	ibcq->start_poll = start_poll;
	ibcq->next_poll = next_poll;
	ibcq->end_poll = end_poll;
	ibcq->read_opcode = read_opcode;
	ibcq->read_vendor_err = read_vendor_err;
	ibcq->read_byte_len = read_byte_len;
	ibcq->read_imm_data = read_imm_data;
	ibcq->read_qp_num = read_qp_num;
	ibcq->read_src_qp = read_src_qp;
	ibcq->read_wc_flags = read_wc_flags;
	ibcq->read_sl = read_sl;
	ibcq->read_slid = read_slid;
	ibcq->read_dlid_path_bits = read_dlid_path_bits;
}
