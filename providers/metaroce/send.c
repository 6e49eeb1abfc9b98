// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ibv_post_send() and ibv_bind_mw(). */

#include "sq.h"

static inline int set_payload(struct send_queue *sq, const struct ibv_send_wr *wr)
{
	int err = 0;

	if (unlikely(wr->num_sge < 0))
		return EINVAL;
	if (!(wr->send_flags & IBV_SEND_INLINE))
		return sq_set_sges(sq, wr->sg_list, wr->num_sge);

	for (int i = 0; i < wr->num_sge && !err; i++)
		err = sq_append_inline(sq, (void *)(uintptr_t)wr->sg_list[i].addr,
				       wr->sg_list[i].length);
	return err;
}

static inline int fill_sqe(struct send_queue *sq, const struct ibv_send_wr *wr)
{
	int err = sq_open_entry(sq, wr->opcode, wr->wr_id, wr->send_flags);

	if (unlikely(err))
		return err;

	switch (wr->opcode) {
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case METAROCEDV_WR_RDMA_READ_WITH_IMM:
		sq->sqe->imm = wr->imm_data;
		sqe_set_remote(sq->sqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_READ:
		sqe_set_remote(sq->sqe, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_SEND_WITH_IMM:
		sq->sqe->imm = wr->imm_data;
		break;
	case IBV_WR_SEND_WITH_INV:
		sq->sqe->invalidate_rkey = wr->invalidate_rkey;
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		sqe_set_atomic(sq->sqe, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
			       wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_LOCAL_INV:
		sq->sqe->invalidate_rkey = wr->invalidate_rkey;
		return 0;
	case IBV_WR_BIND_MW:
		return sqe_set_bind(sq->sqe, wr->bind_mw.mw, IBV_MW_TYPE_2, wr->bind_mw.rkey,
				    &wr->bind_mw.bind_info);
	default:
		break;
	}

	if (sq->datagram)
		err = sq_set_ud_address(sq, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					wr->wr.ud.remote_qkey);
	return err ?: set_payload(sq, wr);
}

int metaroce_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct metaroce_qp *qp = to_qp(ibqp);
	struct ibv_send_wr *first = wr;
	int err, doorbell_err;

	for (err = sq_start(qp); wr && !err; wr = wr->next) {
		err = fill_sqe(&qp->sq, wr);
		if (unlikely(err))
			break;
		qp->sq.next++;
	}

	if (unlikely(err))
		*bad_wr = wr;
	if (unlikely(wr == first)) {
		sq_abort(qp);
		return err;
	}

	doorbell_err = sq_submit(qp);
	if (unlikely(doorbell_err)) {
		*bad_wr = first;
		return doorbell_err;
	}
	return err;
}

int metaroce_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	uint32_t rkey = ibv_inc_rkey(mw->rkey);
	struct metaroce_qp *qp = to_qp(ibqp);
	int err;

	err = sq_start(qp);
	if (!err)
		err = sq_open_entry(&qp->sq, IBV_WR_BIND_MW, bind->wr_id, bind->send_flags);
	if (!err)
		err = sqe_set_bind(qp->sq.sqe, mw, IBV_MW_TYPE_1, rkey, &bind->bind_info);
	if (err) {
		sq_abort(qp);
		return err;
	}

	qp->sq.next++;
	err = sq_submit(qp);
	if (!err)
		mw->rkey = rkey;
	return err;
}
