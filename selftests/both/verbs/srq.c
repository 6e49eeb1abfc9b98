// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues. */

#include "lib/harness.h"

#define SIZE	(10 * KIB)

static void up_with_srq(struct pair *pair, bool lossy, uint32_t depth)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = depth, .max_sge = 2 } };

	pair_open(pair, (struct config){ .lossy = lossy });
	pair->b.srq = ibv_create_srq(pair->b.pd, &attr);
	require(pair->b.srq && attr.attr.max_wr >= depth);
	pair_create_qps(pair);
	pair_connect(pair);
}

NETWORK_FIXTURE(shared, up_with_srq(PAIR, variant->lossy, 16));

/*
 * Section 3.4.1. A receive comes back only when one completes, so later
 * messages must not take them all from the one that has to complete first.
 */
TEST_F(shared, small_pool_serves_several_qps_without_deadlock)
{
	enum { QPS = 3, POOL = 4, EACH = 40 };
	struct span local = memory_new(A->pd, QPS * EACH * SIZE, 0);
	struct span pool = memory_new(B->pd, POOL * SIZE, ACCESS_ALL);
	unsigned int next[QPS] = {};
	struct pair pairs[QPS];

	for (int q = 0; q < QPS; q++)
		pair_add_connection(&pairs[q], PAIR);
	for (int i = 0; i < POOL; i++)
		ASSERT_EQ(0, try_post_srq(B->srq, i, slot(pool, i, SIZE)));
	for (int id = 0; id < QPS * EACH; id++)
		post(pairs[id % QPS].a.qp,
		     request(id, IBV_WR_SEND_WITH_IMM, slot(local, id, SIZE), NOTHING));

	for (int i = 0; i < QPS * EACH; i++) {
		struct ibv_wc wc = await_wc(B->recv_cq);
		struct span buffer = slot(pool, wc.wr_id, SIZE);
		unsigned int q = 0, id;

		ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
		while (q < QPS && pairs[q].b.qp->qp_num != wc.qp_num)
			q++;
		require(q < QPS);

		id = next[q]++ * QPS + q;
		ASSERT_EQ(imm_of(id), wc.imm_data);
		expect_copy(buffer, slot(local, id, SIZE));
		ASSERT_TRUE(span_as_expected(buffer));
		ASSERT_EQ(0, try_post_srq(B->srq, wc.wr_id, buffer));
	}
	for (int i = 0; i < QPS * EACH; i++)
		ASSERT_EQ(IBV_WC_SUCCESS, await_wc(A->send_cq).status);
}

PAIR_FIXTURE(srq, up_with_srq(PAIR, false, 6));

static struct ibv_srq_attr query(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	must(ibv_query_srq(srq, &attr));
	return attr;
}

static void consume(const struct pair *pair, uint64_t id)
{
	post(pair->a.qp, request(id, IBV_WR_SEND, NOTHING, NOTHING));
	expect_success(pair->b.recv_cq, id);
	expect_success(pair->a.send_cq, id);
}

/* Returns the id after the last that fitted. */
static uint32_t fill(struct ibv_srq *srq, uint32_t id)
{
	int err;

	while (!(err = try_post_srq(srq, id, NOTHING)))
		id++;
	require(err == ENOMEM);
	return id;
}

TEST_F(srq, serves_sends_and_immediates)
{
	struct span local = memory_new(A->pd, SIZE, ACCESS_ALL);

	transfer(PAIR, IBV_WR_SEND, local, memory_new(B->pd, SIZE, ACCESS_ALL));
	transfer(PAIR, IBV_WR_RDMA_WRITE_WITH_IMM, local, memory_new(B->pd, SIZE, ACCESS_ALL));
	transfer(PAIR, READ_WITH_IMM, local, memory_new(B->pd, SIZE, ACCESS_ALL));
}

TEST_F(srq, qp_that_uses_it_takes_no_receives)
{
	EXPECT_EQ(EINVAL, try_post_recv(B->qp, 1, NOTHING));
}

TEST_F(srq, holds_as_many_as_it_reports)
{
	EXPECT_EQ(query(B->srq).max_wr, fill(B->srq, 0));
}

TEST_F(srq, resize_keeps_posted_receives_in_order)
{
	struct ibv_srq_attr attr = { .max_wr = 100 };
	uint32_t posted, consumed = 0;

	/* The entries then wrap around the old ring. */
	posted = fill(B->srq, 0);
	while (consumed < 5)
		consume(PAIR, consumed++);
	posted = fill(B->srq, posted);

	ASSERT_EQ(0, ibv_modify_srq(B->srq, &attr, IBV_SRQ_MAX_WR));
	ASSERT_GE(attr.max_wr, 100);
	posted = fill(B->srq, posted);
	EXPECT_EQ(query(B->srq).max_wr, posted - consumed);

	attr.max_wr = 4;
	EXPECT_EQ(EINVAL, ibv_modify_srq(B->srq, &attr, IBV_SRQ_MAX_WR));
	while (posted - consumed > 4)
		consume(PAIR, consumed++);
	ASSERT_EQ(0, ibv_modify_srq(B->srq, &attr, IBV_SRQ_MAX_WR));
	while (consumed < posted)
		consume(PAIR, consumed++);
	EXPECT_EQ(query(B->srq).max_wr, fill(B->srq, 0));
}

/*
 * The driver copies so many in several steps. Messages that overtake each other
 * exchange their receives, so only each group of them is in order.
 */
TEST_F(srq, resize_under_traffic_keeps_thousands_of_receives)
{
	struct ibv_srq_attr attr = { .max_wr = 2500 };
	uint32_t posted, id;

	ASSERT_EQ(0, ibv_modify_srq(B->srq, &attr, IBV_SRQ_MAX_WR));
	posted = fill(B->srq, 0);
	for (id = 0; id + 50 <= posted; id += 50) {
		uint64_t seen = 0;

		for (int i = 0; i < 50; i++)
			post(A->qp, request(id + i, IBV_WR_SEND, NOTHING, NOTHING));
		attr.max_wr = id % 100 ? posted : 2 * posted;
		ASSERT_EQ(0, ibv_modify_srq(B->srq, &attr, IBV_SRQ_MAX_WR));
		for (int i = 0; i < 50; i++) {
			struct ibv_wc wc = await_wc(B->recv_cq);

			ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
			ASSERT_LT(wc.wr_id - id, 50);
			seen |= 1ULL << (wc.wr_id - id);
			expect_success(A->send_cq, id + i);
		}
		ASSERT_EQ((1ULL << 50) - 1, seen);
	}
}

TEST_F(srq, limit_fires_once_when_fewer_remain)
{
	struct ibv_srq_attr attr = { .srq_limit = 3 };

	for (int i = 0; i < 5; i++)
		post_recv(B->qp, i, NOTHING);
	ASSERT_EQ(0, ibv_modify_srq(B->srq, &attr, IBV_SRQ_LIMIT));
	EXPECT_EQ(3, query(B->srq).srq_limit);

	consume(PAIR, 0);
	consume(PAIR, 1);
	EXPECT_EQ(0, count_pending_events(B, IBV_EVENT_SRQ_LIMIT_REACHED));
	consume(PAIR, 2);
	EXPECT_EQ(B->srq, await_event(B, IBV_EVENT_SRQ_LIMIT_REACHED).element.srq);
	EXPECT_EQ(0, query(B->srq).srq_limit);
	consume(PAIR, 3);
	EXPECT_EQ(0, count_pending_events(B, IBV_EVENT_SRQ_LIMIT_REACHED));
}

TEST_F(srq, limit_beyond_its_size_is_refused)
{
	struct ibv_srq_attr attr = { .srq_limit = query(B->srq).max_wr + 1 };

	EXPECT_EQ(EINVAL, ibv_modify_srq(B->srq, &attr, IBV_SRQ_LIMIT));
}

TEST_F(srq, failed_qp_reports_its_last_wqe_once_and_leaves_the_rest)
{
	struct pair other;

	pair_add_connection(&other, PAIR);
	post_recv(B->qp, 1, NOTHING);
	ASSERT_EQ(0, move_qp(B->qp, IBV_QPS_ERR));
	EXPECT_EQ(B->qp, await_event(B, IBV_EVENT_QP_LAST_WQE_REACHED).element.qp);

	ASSERT_EQ(0, move_qp(B->qp, IBV_QPS_ERR));
	consume(&other, 1);
	EXPECT_EQ(0, count_pending_events(B, IBV_EVENT_QP_LAST_WQE_REACHED));
}

TEST_F(srq, is_destroyed_only_after_its_qps)
{
	EXPECT_EQ(EBUSY, ibv_destroy_srq(B->srq));
	EXPECT_EQ(0, ibv_destroy_qp(B->qp));
	EXPECT_EQ(0, ibv_destroy_srq(B->srq));
}
