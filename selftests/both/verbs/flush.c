// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queues that are too deep for the driver to flush in one go. */

#include "lib/harness.h"

#define DEPTH 4096

/* One CQ takes all of A's completions. B posts no receives, so A's Sends stay queued. */
static void up_with_full_send_queue(struct pair *pair, bool srq)
{
	struct end *a = &pair->a;

	pair_open(pair, (struct config){ .depth = DEPTH });
	must(ibv_resize_cq(a->send_cq, 2 * DEPTH));
	a->recv_cq = a->send_cq;
	if (srq) {
		a->srq = ibv_create_srq(a->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
		require(a->srq);
	}
	pair_create_qps(pair);
	pair_connect(pair);
	for (int id = 0; id < DEPTH; id++)
		post(a->qp, request(id, IBV_WR_SEND, NOTHING, NOTHING));
}

PAIR_FIXTURE(flush, {});

TEST_F(flush, completes_all_sends_and_then_all_receives_in_order)
{
	up_with_full_send_queue(PAIR, false);
	for (int id = DEPTH; id < 2 * DEPTH; id++)
		post_recv(A->qp, id, NOTHING);
	must(move_qp(A->qp, IBV_QPS_ERR));
	for (int id = 0; id < 2 * DEPTH; id++)
		expect_wc(A->send_cq, id, IBV_WC_WR_FLUSH_ERR);
}

TEST_F(flush, last_wqe_event_follows_the_last_completion)
{
	static struct ibv_wc wc[DEPTH];

	up_with_full_send_queue(PAIR, true);
	must(move_qp(A->qp, IBV_QPS_ERR));
	await_event(A, IBV_EVENT_QP_LAST_WQE_REACHED);
	EXPECT_EQ(DEPTH, ibv_poll_cq(A->send_cq, DEPTH, wc));
	EXPECT_EQ(0, count_pending_events(A, IBV_EVENT_QP_LAST_WQE_REACHED));
}

TEST_F(flush, reset_ends_it_and_leaves_a_qp_that_works)
{
	up_with_full_send_queue(PAIR, false);
	must(move_qp(A->qp, IBV_QPS_ERR));
	must(move_qp(A->qp, IBV_QPS_RESET));
	EXPECT_TRUE(cq_is_empty(A->send_cq));

	B->qp = end_create_qp(B);
	pair_connect(PAIR);
	exercise(PAIR);
}
