// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Resizing a CQ, and polling it in batches or through the extended interface. */

#include <pthread.h>

#include "lib/harness.h"

PAIR_FIXTURE(cq, pair_open(PAIR, (struct config){}));

/* On a QP in error, each is in the CQ when the post returns. */
static void add_completions(struct ibv_qp *qp, int first, int end)
{
	for (int id = first; id < end; id++)
		post(qp, request(id, IBV_WR_SEND, NOTHING, NOTHING));
}

static void claim_completions(struct ibv_cq *cq, int first, int end)
{
	for (int id = first; id < end; id++)
		expect_wc(cq, id, IBV_WC_WR_FLUSH_ERR);
}

static void up_in_error(struct pair *pair)
{
	pair_create_qps(pair);
	pair_connect(pair);
	must(move_qp(pair->a.qp, IBV_QPS_ERR));
}

TEST_F(cq, poll_returns_no_more_than_it_has_room_for)
{
	struct ibv_wc wc[8] = {};

	up_in_error(PAIR);
	add_completions(A->qp, 1, 8);
	EXPECT_EQ(0, ibv_poll_cq(A->send_cq, 0, wc));
	EXPECT_EQ(4, ibv_poll_cq(A->send_cq, 4, wc));
	EXPECT_EQ(4, wc[3].wr_id);
	EXPECT_EQ(0, wc[4].wr_id);
	EXPECT_EQ(3, ibv_poll_cq(A->send_cq, 8, wc));
	EXPECT_EQ(7, wc[2].wr_id);
}

TEST_F(cq, resize_keeps_unpolled_completions_in_order)
{
	struct ibv_cq *cq = A->send_cq;

	up_in_error(PAIR);
	ASSERT_EQ(0, ibv_resize_cq(cq, 8));
	ASSERT_LT(cq->cqe, 20);

	/* These wrap around the small ring. */
	add_completions(A->qp, 0, 6);
	claim_completions(cq, 0, 6);
	add_completions(A->qp, 6, 14);

	ASSERT_EQ(0, ibv_resize_cq(cq, 100));
	ASSERT_GE(cq->cqe, 100);
	add_completions(A->qp, 14, 106);
	EXPECT_EQ(EINVAL, ibv_resize_cq(cq, 8));
	claim_completions(cq, 6, 100);
	ASSERT_EQ(0, ibv_resize_cq(cq, 8));
	claim_completions(cq, 100, 106);
}

/* The driver copies so many in several steps. */
TEST_F(cq, resize_keeps_thousands_of_completions_in_order)
{
	struct ibv_cq *cq = A->send_cq;

	up_in_error(PAIR);
	ASSERT_EQ(0, ibv_resize_cq(cq, 4096));
	add_completions(A->qp, 0, 500);
	claim_completions(cq, 0, 500);
	add_completions(A->qp, 500, 4500);
	ASSERT_EQ(0, ibv_resize_cq(cq, 10000));
	claim_completions(cq, 500, 4500);
}

static bool stop_resizing;

static void *keep_resizing(void *cq)
{
	uintptr_t count;

	for (count = 0; !__atomic_load_n(&stop_resizing, __ATOMIC_RELAXED); count++) {
		must(ibv_resize_cq(cq, DEFAULT_DEPTH << count % 3));
		usleep(1000);
	}
	return (void *)count;
}

TEST_F(cq, resize_under_traffic_and_polling_loses_nothing)
{
	static const enum ibv_wr_opcode opcode = IBV_WR_SEND;
	pthread_t thread;
	void *resizes;

	pair_create_qps(PAIR);
	pair_connect(PAIR);
	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_resizing, B->recv_cq));
	stream(PAIR, 3000, 64, &opcode, 1, ACCESS_ALL);
	__atomic_store_n(&stop_resizing, true, __ATOMIC_RELAXED);
	ASSERT_EQ(0, pthread_join(thread, &resizes));
	EXPECT_NE(NULL, resizes);
}

static struct ibv_cq_ex *create_extended(const struct end *end)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 16, .wc_flags = IBV_WC_STANDARD_FLAGS };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(end->context, &attr);

	require(cq);
	return cq;
}

TEST_F(cq, extended_cq_reports_every_field)
{
	struct span local = memory_new(A->pd, 77, 0), remote = memory_new(B->pd, 99, ACCESS_ALL);
	struct patience patience = { .what = "a completion" };
	struct ibv_cq_ex *cq = create_extended(B);
	struct ibv_poll_cq_attr attr = {};
	int err;

	B->recv_cq = ibv_cq_ex_to_cq(cq);
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	EXPECT_EQ(ENOENT, ibv_start_poll(cq, &attr));

	message_post(PAIR, &(struct message){ 5, IBV_WR_SEND_WITH_IMM, 0, local, remote });
	while ((err = ibv_start_poll(cq, &attr)) == ENOENT)
		keep_waiting(&patience);
	ASSERT_EQ(0, err);
	EXPECT_EQ(5, cq->wr_id);
	EXPECT_EQ(IBV_WC_SUCCESS, cq->status);
	EXPECT_EQ(IBV_WC_RECV, ibv_wc_read_opcode(cq));
	EXPECT_EQ(77, ibv_wc_read_byte_len(cq));
	EXPECT_EQ(IBV_WC_WITH_IMM, ibv_wc_read_wc_flags(cq));
	EXPECT_EQ(imm_of(5), ibv_wc_read_imm_data(cq));
	EXPECT_EQ(B->qp->qp_num, ibv_wc_read_qp_num(cq));
	EXPECT_EQ(0, ibv_wc_read_vendor_err(cq));
	EXPECT_EQ(0, ibv_wc_read_slid(cq));
	EXPECT_EQ(ENOENT, ibv_next_poll(cq));
	ibv_end_poll(cq);
	expect_success(A->send_cq, 5);
}

TEST_F(cq, extended_poll_consumes_only_what_it_showed)
{
	struct ibv_cq_ex *cq = create_extended(A);
	struct ibv_poll_cq_attr attr = {};

	A->send_cq = ibv_cq_ex_to_cq(cq);
	up_in_error(PAIR);
	add_completions(A->qp, 0, 5);

	ASSERT_EQ(0, ibv_start_poll(cq, &attr));
	EXPECT_EQ(0, cq->wr_id);
	EXPECT_EQ(0, ibv_next_poll(cq));
	EXPECT_EQ(1, cq->wr_id);
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, cq->status);
	ibv_end_poll(cq);
	claim_completions(A->send_cq, 2, 5);
}

TEST_F(cq, timestamps_and_overrun_are_not_supported)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 16,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};

	EXPECT_REFUSAL(EOPNOTSUPP, ibv_create_cq_ex(A->context, &attr));
	attr.wc_flags = 0;
	attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
	attr.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;
	EXPECT_REFUSAL(EOPNOTSUPP, ibv_create_cq_ex(A->context, &attr));
}
