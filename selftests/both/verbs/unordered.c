// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Unordered completions and the completion fence (section 3.3), which show under loss. */

#include "lib/harness.h"

#define COUNT	DEFAULT_DEPTH
#define SIZE	(10 * KIB)
#define ROUNDS	3

LOSSY_FIXTURE(unordered);

static bool is_fenced(uint64_t id)
{
	return id % 16 == 15;
}

/*
 * Claims COUNT completions, each once and with its bytes in @data. None that is
 * fenced may come early. Returns how many others did.
 */
static unsigned int count_early(struct ibv_cq *cq, struct span data)
{
	bool done[COUNT + 1] = {};
	unsigned int oldest = 0, early = 0;

	for (int i = 0; i < COUNT; i++) {
		struct ibv_wc wc = await_wc(cq);

		require(wc.status == IBV_WC_SUCCESS && wc.wr_id < COUNT && !done[wc.wr_id]);
		require(span_as_expected(slot(data, wc.wr_id, SIZE)));
		require(wc.wr_id == oldest || !is_fenced(wc.wr_id));
		early += wc.wr_id != oldest;
		done[wc.wr_id] = true;
		while (done[oldest])
			oldest++;
	}
	return early;
}

static void post_round(const struct pair *pair, enum ibv_wr_opcode opcode, struct span local,
		       struct span remote)
{
	refill(local);
	if (is_read(opcode))
		expect_copy(local, remote);
	else
		expect_copy(remote, local);

	for (int id = 0; id < COUNT; id++) {
		unsigned int fence = is_fenced(id) ? METAROCEDV_COMPLETION_FENCE : 0;
		struct request work = request(id, opcode, slot(local, id, SIZE),
					      slot(remote, id, SIZE));
		struct ibv_sge sge = sge_of(slot(remote, id, SIZE));
		struct ibv_recv_wr *bad, recv = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

		if (consumes_receive(opcode))
			must(metarocedv_post_recv(pair->b.qp, &recv, fence, &bad));
		work.wr.send_flags |= fence;
		post(pair->a.qp, work);
	}
}

struct early {
	unsigned int sends, receives;
};

static struct early run(struct pair *pair, uint32_t dv_flags, enum ibv_wr_opcode opcode)
{
	struct early early = {};
	struct span local, remote;

	pair_up(pair, (struct config){ .lossy = true, .dv_flags = dv_flags });
	local = memory_new(pair->a.pd, COUNT * SIZE, ACCESS_ALL);
	remote = memory_new(pair->b.pd, COUNT * SIZE, ACCESS_ALL);

	for (int round = 0; round < ROUNDS; round++) {
		post_round(pair, opcode, local, remote);
		if (consumes_receive(opcode))
			early.receives += count_early(pair->b.recv_cq, remote);
		early.sends += count_early(pair->a.send_cq, is_read(opcode) ? local : remote);
	}
	return early;
}

TEST_F(unordered, send_queue_alone_completes_early)
{
	struct early early = run(PAIR, METAROCEDV_QP_UNORDERED_SEND, IBV_WR_SEND);

	EXPECT_GT(early.sends, 0);
	EXPECT_EQ(0, early.receives);
}

TEST_F(unordered, receive_queue_alone_completes_early)
{
	struct early early = run(PAIR, METAROCEDV_QP_UNORDERED_RECV, IBV_WR_SEND);

	EXPECT_EQ(0, early.sends);
	EXPECT_GT(early.receives, 0);
}

TEST_F(unordered, writes_with_imm_complete_early_at_both_ends)
{
	struct early early = run(PAIR, METAROCEDV_QP_UNORDERED_SEND | METAROCEDV_QP_UNORDERED_RECV,
				 IBV_WR_RDMA_WRITE_WITH_IMM);

	EXPECT_GT(early.sends, 0);
	EXPECT_GT(early.receives, 0);
}

TEST_F(unordered, reads_complete_early)
{
	EXPECT_GT(run(PAIR, METAROCEDV_QP_UNORDERED_SEND, IBV_WR_RDMA_READ).sends, 0);
}

/* The responder orders placement here, so it acks packets that are not yet in memory. */
TEST_F(unordered, write_that_completes_is_in_memory)
{
	uint64_t retransmits = lab_counter("tx_retransmits");

	run(PAIR, METAROCEDV_QP_UNORDERED_SEND, IBV_WR_RDMA_WRITE);
	EXPECT_GT(lab_counter("tx_retransmits"), retransmits);
}
