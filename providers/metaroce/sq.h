/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Building send queue entries, for ibv_post_send() and ibv_wr_*() alike.
 *
 * Between sq_start() and sq_submit() or sq_abort() the caller holds the ring's
 * lock, and the kernel sees none of the new entries.
 */
#ifndef METAROCE_SQ_H
#define METAROCE_SQ_H

#include <assert.h>
#include <string.h>

#include "sge.h"

/* Opcodes and flags reach the kernel as the application wrote them. */
#define SAME_VALUE(ours, verbs)	static_assert((int)(ours) == (int)(verbs), #ours)
SAME_VALUE(METAROCE_WR_SEND_WITH_INV, IBV_WR_SEND_WITH_INV);
SAME_VALUE(METAROCE_WR_INLINE, IBV_SEND_INLINE);
SAME_VALUE(METAROCE_WR_COMPLETION_FENCE, METAROCEDV_COMPLETION_FENCE);

#define SQ_FLAGS		(IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | \
				 IBV_SEND_INLINE | METAROCEDV_COMPLETION_FENCE)

#define SQ_UD_OPCODES		(BIT(IBV_WR_SEND) | BIT(IBV_WR_SEND_WITH_IMM))
#define SQ_INLINE_OPCODES	(SQ_UD_OPCODES | BIT(IBV_WR_SEND_WITH_INV) | \
				 BIT(IBV_WR_RDMA_WRITE) | BIT(IBV_WR_RDMA_WRITE_WITH_IMM))
#define SQ_RC_OPCODES		(SQ_INLINE_OPCODES | BIT(IBV_WR_RDMA_READ) | \
				 BIT(METAROCEDV_WR_RDMA_READ_WITH_IMM) | \
				 BIT(IBV_WR_ATOMIC_CMP_AND_SWP) | \
				 BIT(IBV_WR_ATOMIC_FETCH_AND_ADD) | \
				 BIT(IBV_WR_LOCAL_INV) | BIT(IBV_WR_BIND_MW))

static inline bool opcode_in(uint32_t opcode, uint32_t set)
{
	return opcode < 32 && set & BIT(opcode);
}

/* Takes the lock even if it fails. A QP in error accepts requests, to flush them. */
static inline int sq_start(struct metaroce_qp *qp)
{
	struct send_queue *sq = &qp->sq;

	pthread_spin_lock(&sq->ring.lock);
	if (unlikely(qp->verbs.qp.state < IBV_QPS_RTS || !sq->ring.shared))
		return EINVAL;

	sq->next = ring_producer(&sq->ring);
	return 0;
}

static inline void sq_abort(struct metaroce_qp *qp)
{
	pthread_spin_unlock(&qp->sq.ring.lock);
}

/* Fails only if the doorbell does, which means that the device is gone. */
static inline int sq_submit(struct metaroce_qp *qp)
{
	struct ring *ring = &qp->sq.ring;
	uint32_t end = qp->sq.next;
	struct ibv_send_wr *unused;

	ring_produce(ring, end);
	pthread_spin_unlock(&ring->lock);
	if (!ring_needs_wakeup(ring))
		return 0;
	return ring_doorbell_error(ring, end, ibv_cmd_post_send(&qp->verbs.qp, NULL, &unused));
}

/* Start entry @sq->next, as @sq->sqe. The caller steps @sq->next to keep it. */
static inline int sq_open_entry(struct send_queue *sq, enum ibv_wr_opcode opcode, uint64_t wr_id,
				unsigned int flags)
{
	if (unlikely(!opcode_in(opcode, sq->opcodes) || flags & ~SQ_FLAGS))
		return EINVAL;
	if (unlikely(ring_is_full(&sq->ring, sq->next)))
		return ENOMEM;

	sq->sqe = ring_entry(&sq->ring, sq->next);
	*sq->sqe = (struct metaroce_sqe){
		.wr_id = wr_id,
		.opcode = opcode == METAROCEDV_WR_RDMA_READ_WITH_IMM ?
			  METAROCE_WR_READ_WITH_IMM : (uint8_t)opcode,
		.flags = flags & ~IBV_SEND_INLINE,
		.rdma = {},
	};
	return 0;
}

static inline int sq_set_sges(struct send_queue *sq, const struct ibv_sge *list, size_t count)
{
	if (unlikely(count > sq->max_sge))
		return EINVAL;

	sq->sqe->num_sge = count;
	copy_sges(sq->sqe + 1, list, count);
	return 0;
}

static inline int sq_append_inline(struct send_queue *sq, const void *data, size_t length)
{
	struct metaroce_sqe *sqe = sq->sqe;

	if (unlikely(!opcode_in(sqe->opcode, SQ_INLINE_OPCODES) ||
		     length > sq->max_inline - sqe->inline_length))
		return EINVAL;

	if (length)
		memcpy((char *)(sqe + 1) + sqe->inline_length, data, length);
	sqe->inline_length += length;
	sqe->flags |= METAROCE_WR_INLINE;
	return 0;
}

static inline int sq_set_ud_address(struct send_queue *sq, struct ibv_ah *ah, uint32_t qpn,
				    uint32_t qkey)
{
	if (unlikely(!sq->datagram || !ah))
		return EINVAL;

	sq->sqe->ud.ah_num = to_ah(ah)->ah_num;
	sq->sqe->ud.qpn = qpn;
	sq->sqe->ud.qkey = qkey;
	return 0;
}

static inline void sqe_set_remote(struct metaroce_sqe *sqe, uint32_t rkey, uint64_t addr)
{
	sqe->rkey = rkey;
	sqe->rdma.addr = addr;
}

static inline void sqe_set_atomic(struct metaroce_sqe *sqe, uint32_t rkey, uint64_t addr,
				  uint64_t compare_add, uint64_t swap)
{
	sqe_set_remote(sqe, rkey, addr);
	sqe->rdma.compare_add = compare_add;
	sqe->rdma.swap = swap;
}

/* Each @type of window has a verb of its own. An empty range unbinds, and needs no MR. */
static inline int sqe_set_bind(struct metaroce_sqe *sqe, const struct ibv_mw *mw,
			       enum ibv_mw_type type, uint32_t new_rkey,
			       const struct ibv_mw_bind_info *info)
{
	if (!mw || mw->type != type || (!info->mr && info->length))
		return EINVAL;

	sqe->rkey = mw->rkey;
	sqe->new_rkey = new_rkey;
	sqe->bind.addr = info->addr;
	sqe->bind.length = info->length;
	sqe->bind.mr_lkey = info->mr ? info->mr->lkey : 0;
	sqe->bind.access = info->mw_access_flags;
	return 0;
}

#endif /* METAROCE_SQ_H */
