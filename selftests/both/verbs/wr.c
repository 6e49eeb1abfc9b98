// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting through ibv_wr_*(). */

#include "lib/harness.h"

#define SIZE		(5 * KIB)
#define SEND_OPS	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM | \
			 IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_RDMA_WRITE | \
			 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ | \
			 IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | \
			 IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW)

PAIR_FIXTURE(wr, pair_up(PAIR, (struct config){ .send_ops = SEND_OPS }));

static struct ibv_qp_ex *start(struct ibv_qp *ibqp)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ibqp);

	require(qp);
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static void set_sge(struct ibv_qp_ex *qp, struct span span)
{
	ibv_wr_set_sge(qp, span.lkey, (uintptr_t)span.data, span.length);
}

static void build(struct ibv_qp_ex *qp, const struct message *message)
{
	uint64_t addr = (uintptr_t)message->remote.data;
	uint32_t rkey = message->remote.rkey;
	__be32 imm = imm_of(message->id);

	qp->wr_id = message->id;
	if (message->opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else if (message->opcode == IBV_WR_SEND_WITH_IMM)
		ibv_wr_send_imm(qp, imm);
	else if (message->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, rkey, addr);
	else if (message->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		ibv_wr_rdma_write_imm(qp, rkey, addr, imm);
	else if (message->opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, rkey, addr);
	else
		metarocedv_wr_rdma_read_imm(qp, rkey, addr, imm);
	set_sge(qp, message->local);
}

TEST_F(wr, one_batch_carries_every_transfer)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ, READ_WITH_IMM,
	};
	struct message messages[ARRAY_SIZE(opcodes)];
	struct ibv_qp_ex *qp = start(A->qp);

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		messages[i] = (struct message){
			i, opcodes[i], 0, memory_new(A->pd, SIZE, ACCESS_ALL),
			memory_new(B->pd, SIZE, ACCESS_ALL),
		};
		message_prepare(PAIR, &messages[i]);
		build(qp, &messages[i]);
	}
	ASSERT_EQ(0, ibv_wr_complete(qp));
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		message_complete(PAIR, &messages[i]);
}

TEST_F(wr, lists_of_sges_and_of_inline_data_are_gathered)
{
	struct span local = memory_new(A->pd, 100, 0), remote = memory_new(B->pd, 200, ACCESS_ALL);
	struct span head = part(local, 0, 33), tail = part(local, 33, 67);
	struct ibv_data_buf pieces[] = { { tail.data, tail.length }, { head.data, head.length } };
	struct ibv_sge list[] = { sge_of(tail), sge_of(head) };
	struct ibv_qp_ex *qp = start(A->qp);

	for (int i = 0; i < 2; i++) {
		expect_copy(slot(remote, i, 100), tail);
		expect_copy(part(slot(remote, i, 100), tail.length, 0), head);
		qp->wr_id = i;
		ibv_wr_rdma_write(qp, remote.rkey, (uintptr_t)slot(remote, i, 100).data);
		if (i)
			ibv_wr_set_inline_data_list(qp, 2, pieces);
		else
			ibv_wr_set_sge_list(qp, 2, list);
	}
	ASSERT_EQ(0, ibv_wr_complete(qp));
	expect_success(A->send_cq, 0);
	expect_success(A->send_cq, 1);
}

TEST_F(wr, atomics_take_their_operands)
{
	struct span results = memory_new(A->pd, 16, ACCESS_ALL);
	struct span target = memory_new(B->pd, 8, ACCESS_ALL);
	struct ibv_qp_ex *qp = start(A->qp);

	store_word(target, 10);
	expect_word(slot(results, 0, 8), 10);
	expect_word(slot(results, 1, 8), 15);
	expect_word(target, 99);

	qp->wr_id = 1;
	ibv_wr_atomic_fetch_add(qp, target.rkey, (uintptr_t)target.data, 5);
	set_sge(qp, slot(results, 0, 8));
	qp->wr_id = 2;
	ibv_wr_atomic_cmp_swp(qp, target.rkey, (uintptr_t)target.data, 15, 99);
	set_sge(qp, slot(results, 1, 8));
	ASSERT_EQ(0, ibv_wr_complete(qp));
	expect_success(A->send_cq, 1);
	expect_success(A->send_cq, 2);
}

/* A window that was still bound would fail the next bind. */
TEST_F(wr, window_is_bound_and_invalidated_from_either_end)
{
	struct span window = memory_new(B->pd, SIZE, IBV_ACCESS_MW_BIND);
	struct ibv_mw_bind_info info = {
		window.buffer->mr, (uintptr_t)window.data, SIZE, IBV_ACCESS_REMOTE_READ,
	};
	struct ibv_mw *mw = ibv_alloc_mw(B->pd, IBV_MW_TYPE_2);
	struct ibv_qp_ex *qp;

	ASSERT_NE(NULL, mw);
	window.rkey = ibv_inc_rkey(mw->rkey);
	qp = start(B->qp);
	qp->wr_id = 1;
	ibv_wr_bind_mw(qp, mw, window.rkey, &info);
	ibv_wr_local_inv(qp, window.rkey);
	window.rkey = ibv_inc_rkey(window.rkey);
	ibv_wr_bind_mw(qp, mw, window.rkey, &info);
	ASSERT_EQ(0, ibv_wr_complete(qp));
	for (int i = 0; i < 3; i++)
		expect_success(B->send_cq, 1);
	transfer(PAIR, IBV_WR_RDMA_READ, memory_new(A->pd, SIZE, ACCESS_ALL), window);

	post_recv(B->qp, 2, NOTHING);
	qp = start(A->qp);
	qp->wr_id = 3;
	ibv_wr_send_inv(qp, window.rkey);
	ibv_wr_set_sge_list(qp, 0, NULL);
	ASSERT_EQ(0, ibv_wr_complete(qp));
	EXPECT_EQ(window.rkey, expect_success(B->recv_cq, 2).invalidated_rkey);
	expect_success(A->send_cq, 3);
}

static struct ibv_qp_ex *start_with_a_write(const struct pair *pair)
{
	struct ibv_qp_ex *qp = start(pair->a.qp);

	build(qp, &(struct message){
		1, IBV_WR_RDMA_WRITE, 0, memory_new(pair->a.pd, 64, 0),
		memory_new(pair->b.pd, 64, ACCESS_ALL),
	});
	return qp;
}

TEST_F(wr, aborted_batch_posts_nothing)
{
	ibv_wr_abort(start_with_a_write(PAIR));
	exercise(PAIR);
}

TEST_F(wr, batch_with_a_bad_request_posts_nothing)
{
	static char too_long[4096];
	struct ibv_qp_ex *qp;

	qp = start_with_a_write(PAIR);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, too_long, sizeof(too_long));
	ibv_wr_send(qp);
	EXPECT_EQ(EINVAL, ibv_wr_complete(qp));

	qp = start(A->qp);
	ibv_wr_set_inline_data(qp, too_long, 1);
	EXPECT_EQ(EINVAL, ibv_wr_complete(qp));

	qp = start_with_a_write(PAIR);
	for (int i = 0; i < 4 * DEFAULT_DEPTH; i++)
		ibv_wr_send(qp);
	EXPECT_EQ(ENOMEM, ibv_wr_complete(qp));
	exercise(PAIR);
}

TEST_F(wr, only_supported_operations_can_be_asked_for)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_for(A);

	attr.send_ops_flags = IBV_QP_EX_WITH_TSO;
	EXPECT_REFUSAL(EOPNOTSUPP, ibv_create_qp_ex(A->context, &attr));
	attr.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE;
	attr.qp_type = IBV_QPT_UD;
	EXPECT_REFUSAL(EOPNOTSUPP, ibv_create_qp_ex(A->context, &attr));

	PAIR->config.send_ops = 0;
	EXPECT_EQ(NULL, ibv_qp_to_qp_ex(end_create_qp(A)));
}
