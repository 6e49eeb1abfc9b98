// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ibv_wr_*(). The builders return nothing, so the first failure is kept in
 * send_queue.err and ibv_wr_complete() then posts none of the batch.
 */

#include "sq.h"

static struct send_queue *to_sq(struct ibv_qp_ex *ibqp)
{
	return &to_qp(&ibqp->qp_base)->sq;
}

static void wr_start(struct ibv_qp_ex *ibqp)
{
	struct metaroce_qp *qp = to_qp(&ibqp->qp_base);

	qp->sq.err = sq_start(qp);
	qp->sq.sqe = NULL;
}

static int wr_complete(struct ibv_qp_ex *ibqp)
{
	struct metaroce_qp *qp = to_qp(&ibqp->qp_base);
	int err = qp->sq.err;

	if (unlikely(err)) {
		sq_abort(qp);
		return err;
	}
	return sq_submit(qp);
}

static void wr_abort(struct ibv_qp_ex *ibqp)
{
	sq_abort(to_qp(&ibqp->qp_base));
}

/* NULL once the batch has failed. */
static inline struct metaroce_sqe *add_request(struct ibv_qp_ex *ibqp, enum ibv_wr_opcode opcode)
{
	struct send_queue *sq = to_sq(ibqp);

	if (!sq->err)
		sq->err = sq_open_entry(sq, opcode, ibqp->wr_id, ibqp->wr_flags);
	if (unlikely(sq->err))
		return NULL;

	sq->next++;
	return sq->sqe;
}

static inline void add_rdma(struct ibv_qp_ex *ibqp, enum ibv_wr_opcode opcode, uint32_t rkey,
			    uint64_t addr, __be32 imm)
{
	struct metaroce_sqe *sqe = add_request(ibqp, opcode);

	if (!sqe)
		return;
	sqe->imm = imm;
	sqe_set_remote(sqe, rkey, addr);
}

static void wr_rdma_write(struct ibv_qp_ex *ibqp, uint32_t rkey, uint64_t addr)
{
	add_rdma(ibqp, IBV_WR_RDMA_WRITE, rkey, addr, 0);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *ibqp, uint32_t rkey, uint64_t addr, __be32 imm)
{
	add_rdma(ibqp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, addr, imm);
}

static void wr_rdma_read(struct ibv_qp_ex *ibqp, uint32_t rkey, uint64_t addr)
{
	add_rdma(ibqp, IBV_WR_RDMA_READ, rkey, addr, 0);
}

void metarocedv_wr_rdma_read_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
				 __be32 imm_data)
{
	add_rdma(qp, METAROCEDV_WR_RDMA_READ_WITH_IMM, rkey, remote_addr, imm_data);
}

static void wr_send(struct ibv_qp_ex *ibqp)
{
	add_request(ibqp, IBV_WR_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *ibqp, __be32 imm)
{
	struct metaroce_sqe *sqe = add_request(ibqp, IBV_WR_SEND_WITH_IMM);

	if (sqe)
		sqe->imm = imm;
}

static void wr_send_inv(struct ibv_qp_ex *ibqp, uint32_t rkey)
{
	struct metaroce_sqe *sqe = add_request(ibqp, IBV_WR_SEND_WITH_INV);

	if (sqe)
		sqe->invalidate_rkey = rkey;
}

static void wr_local_inv(struct ibv_qp_ex *ibqp, uint32_t rkey)
{
	struct metaroce_sqe *sqe = add_request(ibqp, IBV_WR_LOCAL_INV);

	if (sqe)
		sqe->invalidate_rkey = rkey;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *ibqp, uint32_t rkey, uint64_t addr,
			      uint64_t compare, uint64_t swap)
{
	struct metaroce_sqe *sqe = add_request(ibqp, IBV_WR_ATOMIC_CMP_AND_SWP);

	if (sqe)
		sqe_set_atomic(sqe, rkey, addr, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *ibqp, uint32_t rkey, uint64_t addr, uint64_t add)
{
	struct metaroce_sqe *sqe = add_request(ibqp, IBV_WR_ATOMIC_FETCH_AND_ADD);

	if (sqe)
		sqe_set_atomic(sqe, rkey, addr, add, 0);
}

static void wr_bind_mw(struct ibv_qp_ex *ibqp, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	struct metaroce_sqe *sqe = add_request(ibqp, IBV_WR_BIND_MW);

	if (sqe)
		to_sq(ibqp)->err = sqe_set_bind(sqe, mw, IBV_MW_TYPE_2, rkey, info);
}

/* Whether a setter has a request to act on. */
static inline bool has_request(struct send_queue *sq)
{
	if (unlikely(!sq->sqe && !sq->err))
		sq->err = EINVAL;
	return !sq->err;
}

static void wr_set_ud_addr(struct ibv_qp_ex *ibqp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct send_queue *sq = to_sq(ibqp);

	if (has_request(sq))
		sq->err = sq_set_ud_address(sq, ah, qpn, qkey);
}

static void wr_set_sge_list(struct ibv_qp_ex *ibqp, size_t count, const struct ibv_sge *list)
{
	struct send_queue *sq = to_sq(ibqp);

	if (has_request(sq))
		sq->err = sq_set_sges(sq, list, count);
}

static void wr_set_sge(struct ibv_qp_ex *ibqp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	struct ibv_sge sge = { .addr = addr, .length = length, .lkey = lkey };

	wr_set_sge_list(ibqp, 1, &sge);
}

static void wr_set_inline_data(struct ibv_qp_ex *ibqp, void *data, size_t length)
{
	struct send_queue *sq = to_sq(ibqp);

	if (has_request(sq))
		sq->err = sq_append_inline(sq, data, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *ibqp, size_t count,
				    const struct ibv_data_buf *list)
{
	for (size_t i = 0; i < count; i++)
		wr_set_inline_data(ibqp, list[i].addr, list[i].length);
}

void metaroce_set_wr_ops(struct ibv_qp_ex *ibqp)
{
	ibqp->wr_start = wr_start;
	ibqp->wr_complete = wr_complete;
	ibqp->wr_abort = wr_abort;
	ibqp->wr_rdma_write = wr_rdma_write;
	ibqp->wr_rdma_write_imm = wr_rdma_write_imm;
	ibqp->wr_rdma_read = wr_rdma_read;
	ibqp->wr_send = wr_send;
	ibqp->wr_send_imm = wr_send_imm;
	ibqp->wr_send_inv = wr_send_inv;
	ibqp->wr_local_inv = wr_local_inv;
	ibqp->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ibqp->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ibqp->wr_bind_mw = wr_bind_mw;
	ibqp->wr_set_ud_addr = wr_set_ud_addr;
	ibqp->wr_set_sge = wr_set_sge;
	ibqp->wr_set_sge_list = wr_set_sge_list;
	ibqp->wr_set_inline_data = wr_set_inline_data;
	ibqp->wr_set_inline_data_list = wr_set_inline_data_list;
}
