// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory windows, and local and remote invalidation. The responder binds them. */

#include "lib/harness.h"

#define SIZE	(9 * KIB)

FIXTURE(window)
{
	struct pair pair;
	struct span local;
	struct span middle;	/* of a region that allows no remote access itself */
};

FIXTURE_SETUP(window)
{
	pair_up(PAIR, (struct config){});
	self->local = memory_new(A->pd, SIZE, ACCESS_ALL);
	self->middle = slot(memory_new(B->pd, 3 * SIZE,
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND), 1, SIZE);
}

FIXTURE_TEARDOWN(window)
{
	pair_close(PAIR);
}

static struct ibv_mw *new_window(const struct end *end, enum ibv_mw_type type)
{
	struct ibv_mw *mw = ibv_alloc_mw(end->pd, type);

	require(mw);
	return mw;
}

/* Posts request 1, and returns @span with the window's new key. */
static struct span post_bind(const struct end *end, struct ibv_mw *mw, struct span span, int access)
{
	struct ibv_mw_bind bind = {
		.wr_id = 1,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = {
			span.buffer ? span.buffer->mr : NULL, (uintptr_t)span.data, span.length,
			access,
		},
	};
	struct request work = request(1, IBV_WR_BIND_MW, NOTHING, NOTHING);
	static uint8_t key_byte = 0x40;

	if (mw->type == IBV_MW_TYPE_1) {
		must(ibv_bind_mw(end->qp, mw, &bind));
		span.rkey = mw->rkey;
		return span;
	}

	/* Like most programs, this never writes the key back to @mw. */
	span.rkey = (mw->rkey & ~0xff) | key_byte++;
	work.wr.bind_mw.mw = mw;
	work.wr.bind_mw.rkey = span.rkey;
	work.wr.bind_mw.bind_info = bind.bind_info;
	post(end->qp, work);
	return span;
}

static struct span bind_window(const struct end *end, struct ibv_mw *mw, struct span span,
			       int access)
{
	span = post_bind(end, mw, span, access);
	require(expect_success(end->send_cq, 1).opcode == IBV_WC_BIND_MW);
	return span;
}

static struct request invalidation(enum ibv_wr_opcode opcode, struct span local, uint32_t rkey)
{
	struct request work = request(2, opcode, local, NOTHING);

	work.wr.invalidate_rkey = rkey;
	return work;
}

static void expect_denial(const struct pair *pair, enum ibv_wr_opcode opcode, struct span local,
			  struct span remote)
{
	post(pair->a.qp, request(3, opcode, local, remote));
	expect_wc(pair->a.send_cq, 3, IBV_WC_REM_ACCESS_ERR);
}

static void reconnect_afresh(struct pair *pair)
{
	pair_create_qps(pair);
	pair_connect(pair);
}

TEST_F(window, grants_its_range_and_rights_and_no_more)
{
	for (int i = 0; i < 6; i++) {
		struct ibv_mw *mw = new_window(B, i % 2 ? IBV_MW_TYPE_2 : IBV_MW_TYPE_1);
		struct span open = bind_window(B, mw, self->middle, IBV_ACCESS_REMOTE_WRITE);

		refill(self->local);
		transfer(PAIR, IBV_WR_RDMA_WRITE, self->local, open);
		refill(self->local);

		open.data += i / 2 - 1;
		expect_denial(PAIR, i / 2 == 1 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, self->local,
			      open);
		ASSERT_EQ(0, ibv_dealloc_mw(mw));
		reconnect_afresh(PAIR);
	}
}

TEST_F(window, type_1_serves_every_qp_of_its_pd)
{
	struct span open = bind_window(B, new_window(B, IBV_MW_TYPE_1), self->middle,
				       IBV_ACCESS_REMOTE_READ);

	reconnect_afresh(PAIR);
	transfer(PAIR, IBV_WR_RDMA_READ, self->local, open);
}

TEST_F(window, type_2_serves_only_the_qp_that_bound_it)
{
	struct span open = bind_window(B, new_window(B, IBV_MW_TYPE_2), self->middle,
				       IBV_ACCESS_REMOTE_READ);

	reconnect_afresh(PAIR);
	expect_denial(PAIR, IBV_WR_RDMA_READ, self->local, open);
}

TEST_F(window, rebinding_type_1_revokes_the_old_key)
{
	struct ibv_mw *mw = new_window(B, IBV_MW_TYPE_1);
	struct span old = bind_window(B, mw, self->middle, IBV_ACCESS_REMOTE_READ);
	struct span new = bind_window(B, mw, self->middle, IBV_ACCESS_REMOTE_WRITE);

	transfer(PAIR, IBV_WR_RDMA_WRITE, self->local, new);
	expect_denial(PAIR, IBV_WR_RDMA_READ, self->local, old);
}

TEST_F(window, binding_type_1_to_nothing_closes_it)
{
	struct ibv_mw *mw = new_window(B, IBV_MW_TYPE_1);
	struct span open = bind_window(B, mw, self->middle, IBV_ACCESS_REMOTE_READ);

	open.rkey = bind_window(B, mw, NOTHING, 0).rkey;
	expect_denial(PAIR, IBV_WR_RDMA_READ, self->local, open);
	memory_deregister(self->middle);
}

TEST_F(window, zero_based_window_is_addressed_by_offset)
{
	struct span open = bind_window(B, new_window(B, IBV_MW_TYPE_2), self->middle,
				       IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_ZERO_BASED);
	struct request write = request(2, IBV_WR_RDMA_WRITE, part(self->local, 0, 5000), open);

	write.wr.wr.rdma.remote_addr = 24;
	expect_copy(part(open, 24, 0), part(self->local, 0, 5000));
	post(A->qp, write);
	expect_success(A->send_cq, 2);
}

TEST_F(window, local_invalidate_closes_it_until_the_next_bind)
{
	struct ibv_mw *mw = new_window(B, IBV_MW_TYPE_2);
	struct span open;

	for (int round = 0; round < 2; round++) {
		open = bind_window(B, mw, self->middle, IBV_ACCESS_REMOTE_READ);
		refill(self->local);
		transfer(PAIR, IBV_WR_RDMA_READ, self->local, open);
		post(B->qp, invalidation(IBV_WR_LOCAL_INV, NOTHING, open.rkey));
		EXPECT_EQ(IBV_WC_LOCAL_INV, expect_success(B->send_cq, 2).opcode);
	}
	expect_denial(PAIR, IBV_WR_RDMA_READ, self->local, open);
}

TEST_F(window, another_qp_of_the_pd_can_invalidate_type_2)
{
	struct span open = bind_window(B, new_window(B, IBV_MW_TYPE_2), self->middle,
				       IBV_ACCESS_REMOTE_READ);
	struct pair other;

	pair_add_connection(&other, PAIR);
	post(other.b.qp, invalidation(IBV_WR_LOCAL_INV, NOTHING, open.rkey));
	expect_success(B->send_cq, 2);
	expect_denial(PAIR, IBV_WR_RDMA_READ, self->local, open);
}

TEST_F(window, invalidating_an_unknown_key_fails_the_send)
{
	struct span open = bind_window(B, new_window(B, IBV_MW_TYPE_2), self->middle,
				       IBV_ACCESS_REMOTE_READ);

	post_recv(B->qp, 1, NOTHING);
	post(A->qp, invalidation(IBV_WR_SEND_WITH_INV, NOTHING, open.rkey ^ 1));
	expect_wc(A->send_cq, 2, IBV_WC_REM_ACCESS_ERR);
	EXPECT_NE(IBV_WC_SUCCESS, await_wc(B->recv_cq).status);
}

TEST_F(window, registered_region_cannot_be_invalidated)
{
	struct span region = memory_new(B->pd, SIZE, ACCESS_ALL);

	post(B->qp, invalidation(IBV_WR_LOCAL_INV, NOTHING, region.rkey));
	EXPECT_NE(IBV_WC_SUCCESS, await_wc(B->send_cq).status);
	reconnect_afresh(PAIR);
	transfer(PAIR, IBV_WR_RDMA_WRITE, self->local, region);
}

TEST_F(window, bind_beyond_what_the_region_allows_fails)
{
	const struct span bad[] = {
		memory_new(B->pd, SIZE, ACCESS_ALL & ~IBV_ACCESS_MW_BIND),
		memory_new(B->pd, SIZE, IBV_ACCESS_MW_BIND),
		part(self->middle, 0, 2 * SIZE + 1),
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(bad); i++) {
		post_bind(B, new_window(B, i % 2 ? IBV_MW_TYPE_2 : IBV_MW_TYPE_1), bad[i / 2],
			  IBV_ACCESS_REMOTE_WRITE);
		expect_wc(B->send_cq, 1, IBV_WC_MW_BIND_ERR);
		reconnect_afresh(PAIR);
	}
}

TEST_F(window, type_2_bind_takes_only_the_low_byte_of_its_key)
{
	struct ibv_mw *mw = new_window(B, IBV_MW_TYPE_2);
	struct request work = request(1, IBV_WR_BIND_MW, NOTHING, NOTHING);
	struct span open = self->middle;

	work.wr.bind_mw.mw = mw;
	work.wr.bind_mw.rkey = 17;
	work.wr.bind_mw.bind_info = (struct ibv_mw_bind_info){
		open.buffer->mr, (uintptr_t)open.data, open.length, IBV_ACCESS_REMOTE_READ,
	};
	post(B->qp, work);
	expect_success(B->send_cq, 1);

	open.rkey = (mw->rkey & ~0xff) | 17;
	transfer(PAIR, IBV_WR_RDMA_READ, self->local, open);
	open.rkey = 17;
	expect_denial(PAIR, IBV_WR_RDMA_READ, self->local, open);
}

TEST_F(window, type_2_cannot_be_bound_twice)
{
	struct ibv_mw *mw = new_window(B, IBV_MW_TYPE_2);

	bind_window(B, mw, self->middle, IBV_ACCESS_REMOTE_READ);
	post_bind(B, mw, self->middle, IBV_ACCESS_REMOTE_WRITE);
	expect_wc(B->send_cq, 1, IBV_WC_MW_BIND_ERR);
}

TEST_F(window, holds_its_region_until_it_is_freed)
{
	struct ibv_mw *mw = new_window(B, IBV_MW_TYPE_1);
	struct span open = bind_window(B, mw, self->middle, IBV_ACCESS_REMOTE_READ);

	ASSERT_EQ(EBUSY, ibv_dereg_mr(self->middle.buffer->mr));
	ASSERT_EQ(0, ibv_dealloc_mw(mw));
	expect_denial(PAIR, IBV_WR_RDMA_READ, self->local, open);
	memory_deregister(self->middle);
}

NETWORK_FIXTURE(invalidate, pair_up(PAIR, (struct config){ .lossy = variant->lossy }));

/* As storage protocols use it. An invalidate that passed the Write would fail it. */
TEST_F(invalidate, send_with_invalidate_closes_the_window_after_earlier_writes)
{
	struct span local = memory_new(A->pd, 32 * KIB, 0);
	struct span region = memory_new(B->pd, 32 * KIB, ACCESS_RELAXED);
	struct span status = memory_new(B->pd, 16, ACCESS_ALL);
	struct ibv_mw *mw = new_window(B, IBV_MW_TYPE_2);
	struct span open;

	for (int round = 0; round < 20; round++) {
		struct ibv_wc wc;

		open = bind_window(B, mw, region, IBV_ACCESS_REMOTE_WRITE);
		refill(local);
		expect_copy(open, local);
		expect_copy(status, part(local, 0, 16));
		post_recv(B->qp, 4, status);
		post(A->qp, request(1, IBV_WR_RDMA_WRITE, local, open));
		post(A->qp, invalidation(IBV_WR_SEND_WITH_INV, part(local, 0, 16), open.rkey));

		wc = expect_success(B->recv_cq, 4);
		EXPECT_EQ(IBV_WC_WITH_INV, wc.wc_flags);
		EXPECT_EQ(open.rkey, wc.invalidated_rkey);
		ASSERT_TRUE(memory_as_expected());
		expect_success(A->send_cq, 1);
		EXPECT_EQ(IBV_WC_SEND, expect_success(A->send_cq, 2).opcode);
	}
	refill(local);
	expect_denial(PAIR, IBV_WR_RDMA_WRITE, local, open);
}
