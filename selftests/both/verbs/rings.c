// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A process that scribbles on its rings harms only itself. */

#include <inttypes.h>

#include "lib/harness.h"
#include "lib/mappings.h"
#include "metaroce-abi.h"

FIXTURE(rings)
{
	struct pair pair, bystander;
};

FIXTURE_SETUP(rings)
{
	pair_up(PAIR, (struct config){});
	pair_add_connection(&self->bystander, PAIR);
}

FIXTURE_TEARDOWN(rings)
{
	exercise(&self->bystander);
	pair_close(PAIR);
}

/* The ring whose first entry has @wr_id. Every kind of entry starts with one. */
static struct metaroce_ring *find_ring(uint64_t wr_id)
{
	struct mapping rings[MAX_MAPPINGS];
	size_t count = list_mappings(rings);

	for (size_t i = 0; i < count; i++) {
		struct metaroce_ring *ring = rings[i].start;

		if (!memcmp(ring->entries, &wr_id, sizeof(wr_id)))
			return ring;
	}
	fail("no ring starts with %#" PRIx64, wr_id);
}

/* The Send is held by RNR, so no CQ has its id. */
static struct metaroce_ring *find_send_ring(const struct pair *pair)
{
	uint64_t id = noise();

	post(pair->a.qp, request(id, IBV_WR_SEND, NOTHING, NOTHING));
	return find_ring(id);
}

/* Both QPs come back empty, with their rings where they were. */
static void reconnect(struct pair *pair)
{
	must(move_qp(pair->a.qp, IBV_QPS_RESET));
	must(move_qp(pair->b.qp, IBV_QPS_RESET));
	pair_connect(pair);
}

/* The provider appends a request of its own, and rings the doorbell for both. */
static void post_behind(const struct pair *pair)
{
	post(pair->a.qp, request(2, IBV_WR_RDMA_WRITE, NOTHING, NOTHING));
}

TEST_F(rings, impossible_send_entry_fails_its_qp)
{
	static const struct metaroce_sqe entries[] = {
		{ .opcode = 0x77 },
		{ .opcode = METAROCE_WR_REG_MR },
		{ .opcode = METAROCE_WR_SEND, .num_sge = UINT16_MAX },
		{ .opcode = METAROCE_WR_SEND, .flags = METAROCE_WR_INLINE, .inline_length = ~0U },
		{ .opcode = METAROCE_WR_READ, .flags = METAROCE_WR_INLINE, .inline_length = 8 },
		{ .opcode = METAROCE_WR_SEND, .flags = 1 << 5 },
	};
	struct metaroce_ring *ring = find_send_ring(PAIR);

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		struct metaroce_sqe *sqe = (void *)ring->entries;

		reconnect(PAIR);
		*sqe = entries[i];
		sqe->wr_id = 100 + i;
		ring->producer = 1;
		post_behind(PAIR);

		expect_wc(A->send_cq, 100 + i, IBV_WC_LOC_QP_OP_ERR);
		expect_wc(A->send_cq, 2, IBV_WC_WR_FLUSH_ERR);
	}
	reconnect(PAIR);
	exercise(PAIR);
}

TEST_F(rings, impossible_send_index_fails_its_qp)
{
	struct metaroce_ring *ring = find_send_ring(PAIR);

	reconnect(PAIR);
	ring->consumer = 0x40000000;
	ring->producer = 0x40000000;
	post_behind(PAIR);
	await_qp_state(A->qp, IBV_QPS_ERR);

	reconnect(PAIR);
	exercise(PAIR);
}

static struct metaroce_ring *post_and_find_receive(const struct pair *pair)
{
	uint64_t id = noise();

	post_recv(pair->b.qp, id, NOTHING);
	return find_ring(id);
}

TEST_F(rings, impossible_receive_entry_fails_its_qp)
{
	struct metaroce_rqe *rqe = (void *)post_and_find_receive(PAIR)->entries;

	rqe->num_sge = UINT16_MAX;
	post(A->qp, request(1, IBV_WR_SEND, memory_new(A->pd, 64, 0), NOTHING));
	expect_wc(B->recv_cq, rqe->wr_id, IBV_WC_LOC_QP_OP_ERR);
	expect_wc(A->send_cq, 1, IBV_WC_REM_OP_ERR);
}

TEST_F(rings, impossible_receive_index_fails_its_qp)
{
	post_and_find_receive(PAIR)->producer = 0x40000000;
	post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
	await_qp_state(B->qp, IBV_QPS_ERR);

	reconnect(PAIR);
	exercise(PAIR);
}

TEST_F(rings, impossible_completion_index_fails_its_cq)
{
	struct ibv_cq *shared = B->recv_cq;
	struct ibv_cq *cq = ibv_create_cq(B->context, 16, NULL, NULL, 0);
	struct metaroce_ring *receives;
	struct ibv_wc wc;
	uint64_t id;

	ASSERT_NE(NULL, cq);
	B->recv_cq = cq;
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	B->recv_cq = shared;

	receives = post_and_find_receive(PAIR);
	id = ((struct metaroce_rqe *)receives->entries)->wr_id;
	post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
	expect_success(A->send_cq, 1);
	expect_success(cq, id);

	/* That leaves the id in the CQ alone. */
	memset(receives->entries, 0, sizeof(id));
	find_ring(id)->consumer = 0x40000000;
	EXPECT_GT(0, ibv_poll_cq(cq, 1, &wc));

	post_recv(B->qp, 2, NOTHING);
	post(A->qp, request(3, IBV_WR_SEND, NOTHING, NOTHING));
	EXPECT_EQ(cq, await_event(B, IBV_EVENT_CQ_ERR).element.cq);
	reconnect(PAIR);
}
