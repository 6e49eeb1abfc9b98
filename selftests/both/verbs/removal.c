// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A device can be deleted under a process that holds it open. */

#include "lib/harness.h"

FIXTURE(removal)
{
	struct pair pair;
	struct host host;
};

FIXTURE_SETUP(removal)
{
	self->host = lab_add_control_device(0);
	pair_up(PAIR, (struct config){ .hosts = { &self->host }, .same_host = true });
	exercise(PAIR);
}

FIXTURE_TEARDOWN(removal)
{
	EXPECT_EQ(0, ibv_close_device(A->context));
	EXPECT_EQ(0, ibv_close_device(B->context));
	EXPECT_TRUE(memory_as_expected());
}

TEST_F(removal, deleting_the_link_flushes_open_qps)
{
	post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
	post_recv(A->qp, 2, NOTHING);
	lab_remove_device(&self->host);

	expect_wc(A->send_cq, 1, IBV_WC_WR_FLUSH_ERR);
	expect_wc(A->recv_cq, 2, IBV_WC_WR_FLUSH_ERR);
	await_event(A, IBV_EVENT_DEVICE_FATAL);
	EXPECT_EQ(EIO, try_post(A->qp, request(3, IBV_WR_SEND, NOTHING, NOTHING)));
	EXPECT_EQ(EIO, try_post_recv(A->qp, 4, NOTHING));
	EXPECT_REFUSAL(EIO, ibv_alloc_pd(A->context));
}

TEST_F(removal, deleting_the_link_stops_a_transfer)
{
	struct span local = memory_new(A->pd, 16 * MIB, 0);
	struct span remote = memory_new(B->pd, 16 * MIB, ACCESS_ALL);
	enum ibv_wc_status last = IBV_WC_SUCCESS;

	/* The Send at the end has no receive, so a fast machine cannot finish first. */
	post_many(A->qp, request(0, IBV_WR_RDMA_WRITE, local, remote), DEFAULT_DEPTH - 1);
	post(A->qp, request(DEFAULT_DEPTH - 1, IBV_WR_SEND, NOTHING, NOTHING));
	lab_remove_device(&self->host);
	refill(remote);

	for (int i = 0; i < DEFAULT_DEPTH; i++) {
		struct ibv_wc wc = await_wc(A->send_cq);

		ASSERT_EQ(i, wc.wr_id);
		last = wc.status;
	}
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, last);
}
