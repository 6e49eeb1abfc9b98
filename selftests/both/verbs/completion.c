// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which requests complete, when, and how a program is told. */

#include "lib/harness.h"

PAIR_FIXTURE(signalling, pair_open(PAIR, (struct config){}));

static struct request unsignalled(struct request work)
{
	work.wr.send_flags &= ~IBV_SEND_SIGNALED;
	return work;
}

/* More rounds than the queue holds, so silent requests must free their entries too. */
TEST_F(signalling, only_signalled_requests_complete)
{
	struct span local = memory_new(A->pd, 16 * KIB, 0);
	struct span remote = memory_new(B->pd, 16 * KIB, ACCESS_ALL);

	pair_create_qps(PAIR);
	pair_connect(PAIR);
	for (int round = 0; round < DEFAULT_DEPTH / 4; round++) {
		refill(local);
		expect_copy(remote, local);
		for (int i = 0; i < 16; i++) {
			struct request work = request(i, IBV_WR_RDMA_WRITE, slot(local, i, KIB),
						      slot(remote, i, KIB));

			post(A->qp, i < 15 ? unsignalled(work) : work);
		}
		expect_success(A->send_cq, 15);
		ASSERT_TRUE(memory_as_expected());
	}
}

TEST_F(signalling, sq_sig_all_completes_every_request)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_for(A);

	attr.sq_sig_all = 1;
	A->qp = ibv_create_qp_ex(A->context, &attr);
	ASSERT_NE(NULL, A->qp);
	B->qp = end_create_qp(B);
	pair_connect(PAIR);

	for (int i = 0; i < 3; i++)
		post(A->qp, unsignalled(request(i, IBV_WR_RDMA_WRITE, NOTHING, NOTHING)));
	for (int i = 0; i < 3; i++)
		expect_success(A->send_cq, i);
}

TEST_F(signalling, unsignalled_request_reports_its_error)
{
	struct span local = memory_new(A->pd, 64, 0);

	pair_create_qps(PAIR);
	pair_connect(PAIR);
	post(A->qp, unsignalled(request(1, IBV_WR_RDMA_WRITE, local, memory_new(B->pd, 64, 0))));
	expect_wc(A->send_cq, 1, IBV_WC_REM_ACCESS_ERR);
}

NETWORK_FIXTURE(fence, pair_up(PAIR, (struct config){ .lossy = variant->lossy }));

TEST_F(fence, fenced_write_sends_what_the_read_before_it_fetched)
{
	struct span staging = memory_new(A->pd, 20 * KIB, ACCESS_RELAXED);
	struct span source = memory_new(B->pd, 20 * KIB, ACCESS_RELAXED);
	struct span copy = memory_new(B->pd, 20 * KIB, ACCESS_RELAXED);
	struct message read = { 1, IBV_WR_RDMA_READ, 0, staging, source };
	struct message write = { 2, IBV_WR_RDMA_WRITE, IBV_SEND_FENCE, staging, copy };

	for (int round = 0; round < 20; round++) {
		refill(source);
		message_post(PAIR, &read);
		message_post(PAIR, &write);
		message_complete(PAIR, &read);
		message_complete(PAIR, &write);
	}
}

PAIR_FIXTURE(channel, pair_up(PAIR, (struct config){}));

static bool take_cq_event(const struct end *end, struct ibv_cq *expected)
{
	struct ibv_cq *cq;
	void *cq_context;

	if (ibv_get_cq_event(end->channel, &cq, &cq_context)) {
		require(errno == EAGAIN);
		return false;
	}
	ibv_ack_cq_events(cq, 1);
	require(cq == expected && cq_context == end);
	return true;
}

static void await_cq_event(const struct end *end, struct ibv_cq *expected)
{
	struct patience patience = { .what = "a CQ event" };

	while (!take_cq_event(end, expected))
		keep_waiting(&patience);
}

TEST_F(channel, armed_cq_fires_once_with_its_completion_ready)
{
	for (int round = 0; round < 3; round++) {
		struct ibv_wc wc;

		ASSERT_EQ(0, ibv_req_notify_cq(A->send_cq, 0));
		EXPECT_FALSE(take_cq_event(A, A->send_cq));
		post(A->qp, request(round, IBV_WR_RDMA_WRITE, NOTHING, NOTHING));
		await_cq_event(A, A->send_cq);
		ASSERT_EQ(1, ibv_poll_cq(A->send_cq, 1, &wc));
		EXPECT_EQ(round, wc.wr_id);

		exercise(PAIR);
		EXPECT_FALSE(take_cq_event(A, A->send_cq));
	}
}

/* The wire has no solicited bit, and a missed event would be a hang. */
TEST_F(channel, every_receive_counts_as_solicited)
{
	ASSERT_EQ(0, ibv_req_notify_cq(B->recv_cq, 1));
	transfer(PAIR, IBV_WR_SEND, NOTHING, NOTHING);
	await_cq_event(B, B->recv_cq);
}

TEST_F(channel, solicited_only_skips_a_send_completion_but_not_an_error)
{
	ASSERT_EQ(0, ibv_req_notify_cq(A->send_cq, 1));
	exercise(PAIR);
	EXPECT_FALSE(take_cq_event(A, A->send_cq));

	ASSERT_EQ(0, move_qp(A->qp, IBV_QPS_ERR));
	post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
	await_cq_event(A, A->send_cq);
	expect_wc(A->send_cq, 1, IBV_WC_WR_FLUSH_ERR);
}

PAIR_FIXTURE(async, pair_open(PAIR, (struct config){}));

TEST_F(async, first_packet_in_rtr_raises_comm_est_once)
{
	pair_create_qps(PAIR);
	end_to_init(B);
	end_to_rtr(B);
	end_to_init(A);
	end_to_rtr(A);
	end_to_rts(A);

	exercise(PAIR);
	EXPECT_EQ(B->qp, await_event(B, IBV_EVENT_COMM_EST).element.qp);
	EXPECT_EQ(0, count_pending_events(B, IBV_EVENT_COMM_EST));
	EXPECT_EQ(0, count_pending_events(A, IBV_EVENT_COMM_EST));
}

TEST_F(async, cq_overflow_raises_cq_err_and_overwrites_nothing)
{
	struct ibv_cq *roomy = A->send_cq;
	struct ibv_cq *small = ibv_create_cq(A->context, 4, NULL, NULL, 0);

	ASSERT_NE(NULL, small);
	ASSERT_LT(small->cqe, DEFAULT_DEPTH);
	A->send_cq = small;
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	A->send_cq = roomy;

	for (int i = 0; i < DEFAULT_DEPTH; i++)
		post(A->qp, request(i, IBV_WR_RDMA_WRITE, NOTHING, NOTHING));
	EXPECT_EQ(small, await_event(A, IBV_EVENT_CQ_ERR).element.cq);
	for (int i = 0; i < small->cqe; i++)
		expect_success(small, i);
}
