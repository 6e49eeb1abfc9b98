// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The ordering that programs rely on without asking, under faults. Each pattern
 * also runs on the bare protocol, to show that the test can see it broken.
 */

#include "lib/harness.h"

#define SIZE		(32 * KIB)
#define ROUNDS		40
/* Most rounds lose a packet, but the test must also be looking at the time. */
#define BARE_ROUNDS	500

struct buffers {
	struct span source, echo;	/* at the requester */
	struct span target;
};

/* One round of a pattern. Returns whether it saw the order that verbs promises. */
typedef bool pattern_t(const struct pair *pair, const struct buffers *buffers);

static struct span last_word(struct span span)
{
	return part(span, span.length - 8, 8);
}

/* Mostly spins, because a sleep would give a late packet time to arrive. */
static void await_word(struct span word, uint64_t value)
{
	struct patience patience = { .what = "a flag" };

	for (unsigned int spins = 1; load_word(word) != value; spins++)
		if (spins % 4096 == 0)
			keep_waiting(&patience);
}

static bool data_then_flag(const struct pair *pair, const struct buffers *buffers)
{
	struct span source = buffers->source, target = buffers->target;
	bool ordered;

	post_both(pair->a.qp, request(1, IBV_WR_RDMA_WRITE, part(source, 0, SIZE - 8), target),
		  request(2, IBV_WR_RDMA_WRITE, last_word(source), last_word(target)));
	await_word(last_word(target), load_word(last_word(source)));
	ordered = span_as_expected(target);

	expect_success(pair->a.send_cq, 1);
	expect_success(pair->a.send_cq, 2);
	return ordered;
}

static bool last_byte_polling(const struct pair *pair, const struct buffers *buffers)
{
	bool ordered;

	post(pair->a.qp, request(1, IBV_WR_RDMA_WRITE, buffers->source, buffers->target));
	await_word(last_word(buffers->target), load_word(last_word(buffers->source)));
	ordered = span_as_expected(buffers->target);

	expect_success(pair->a.send_cq, 1);
	return ordered;
}

static bool read_after_write(const struct pair *pair, const struct buffers *buffers)
{
	post_both(pair->a.qp, request(1, IBV_WR_RDMA_WRITE, buffers->source, buffers->target),
		  request(2, IBV_WR_RDMA_READ, buffers->echo, buffers->target));
	expect_success(pair->a.send_cq, 1);
	expect_success(pair->a.send_cq, 2);

	expect_anything(buffers->echo);
	return !memcmp(buffers->echo.data, buffers->source.data, SIZE);
}

static bool write_after_write(const struct pair *pair, const struct buffers *buffers)
{
	bool ordered;

	post_both(pair->a.qp, request(1, IBV_WR_RDMA_WRITE, buffers->echo, buffers->target),
		  request(2, IBV_WR_RDMA_WRITE, buffers->source, buffers->target));
	expect_success(pair->a.send_cq, 1);
	expect_success(pair->a.send_cq, 2);

	ordered = span_as_expected(buffers->target);
	expect_anything(buffers->target);
	return ordered;
}

static bool holds(const struct pair *pair, pattern_t *pattern, int rounds)
{
	struct buffers buffers = {
		.source = memory_new(pair->a.pd, SIZE, 0),
		.echo = memory_new(pair->a.pd, SIZE, ACCESS_ALL),
		.target = memory_new(pair->b.pd, SIZE, ACCESS_ALL),
	};

	while (rounds--) {
		refill(buffers.source);
		expect_copy(buffers.target, buffers.source);
		if (!pattern(pair, &buffers))
			return false;
	}
	return true;
}

static bool holds_by_default(struct pair *pair, pattern_t *pattern)
{
	uint64_t kept = lab_counter("rx_kept");
	bool held;

	pair_up(pair, (struct config){ .lossy = true });
	held = holds(pair, pattern, ROUNDS);
	require(lab_counter("rx_kept") > kept);
	return held;
}

static bool holds_on_the_bare_protocol(struct pair *pair, pattern_t *pattern)
{
	pair_up(pair, (struct config){ .lossy = true, .setting = { "ordered_placement", 0 } });
	return holds(pair, pattern, BARE_ROUNDS);
}

LOSSY_FIXTURE(ordering);

TEST_F(ordering, flag_follows_its_data)
{
	EXPECT_TRUE(holds_by_default(PAIR, data_then_flag));
}

TEST_F(ordering, flag_passes_its_data_without_ordered_placement)
{
	EXPECT_FALSE(holds_on_the_bare_protocol(PAIR, data_then_flag));
}

TEST_F(ordering, last_byte_lands_last)
{
	EXPECT_TRUE(holds_by_default(PAIR, last_byte_polling));
}

TEST_F(ordering, last_byte_lands_early_without_ordered_placement)
{
	EXPECT_FALSE(holds_on_the_bare_protocol(PAIR, last_byte_polling));
}

TEST_F(ordering, read_sees_the_write_before_it)
{
	EXPECT_TRUE(holds_by_default(PAIR, read_after_write));
}

TEST_F(ordering, read_passes_the_write_without_ordered_placement)
{
	EXPECT_FALSE(holds_on_the_bare_protocol(PAIR, read_after_write));
}

TEST_F(ordering, later_write_wins)
{
	EXPECT_TRUE(holds_by_default(PAIR, write_after_write));
}

TEST_F(ordering, earlier_write_can_win_without_ordered_placement)
{
	EXPECT_FALSE(holds_on_the_bare_protocol(PAIR, write_after_write));
}

TEST_F(ordering, relaxed_memory_is_written_without_a_reorder_buffer)
{
	uint64_t kept = lab_counter("rx_kept"), early = lab_counter("rx_out_of_order");

	pair_up(PAIR, (struct config){ .lossy = true });
	transfer(PAIR, IBV_WR_RDMA_WRITE, memory_new(A->pd, MIB, 0),
		 memory_new(B->pd, MIB, ACCESS_RELAXED));
	EXPECT_GT(lab_counter("rx_out_of_order"), early);
	EXPECT_EQ(kept, lab_counter("rx_kept"));
}

/*
 * The receiver offers a buffer in a FIFO entry, whose last field the sender
 * polls. The sender fills it, and an empty Write with immediate says so.
 */
TEST_F(ordering, nccl_fifo_entry_then_bulk_write_then_empty_write_with_imm)
{
	struct span offer, fifo, source, target;

	pair_up(PAIR, (struct config){ .lossy = true });
	offer = memory_new(B->pd, 64, 0);
	fifo = memory_new(A->pd, 8 * 64, ACCESS_ALL);
	source = memory_new(A->pd, 2 * SIZE, 0);
	target = memory_new(B->pd, 2 * SIZE, ACCESS_RELAXED);

	for (int round = 0; round < ROUNDS; round++) {
		struct message entry = {
			1, IBV_WR_RDMA_WRITE, IBV_SEND_INLINE, offer, slot(fifo, round % 8, 64),
		};
		struct pair reverse = { PAIR->config, *B, *A };
		struct request bulk = request(2, IBV_WR_RDMA_WRITE, source, target);

		refill(offer);
		post_recv(B->qp, round, NOTHING);
		message_post(&reverse, &entry);
		await_word(last_word(entry.remote), load_word(last_word(offer)));
		ASSERT_TRUE(span_as_expected(entry.remote));

		refill(source);
		expect_copy(target, source);
		bulk.wr.send_flags = 0;
		post(A->qp, bulk);
		post(A->qp, request(round, IBV_WR_RDMA_WRITE_WITH_IMM, NOTHING, NOTHING));

		EXPECT_EQ(0, expect_success(B->recv_cq, round).byte_len);
		ASSERT_TRUE(span_as_expected(target));
		expect_success(A->send_cq, round);
		message_complete(&reverse, &entry);
	}
}

/* Section 10.7. A retransmission of the response would carry the new bytes. */
TEST_F(ordering, read_with_imm_frees_its_source_when_the_receive_completes)
{
	struct span local, remote;

	pair_up(PAIR, (struct config){ .lossy = true });
	local = memory_new(A->pd, SIZE, ACCESS_ALL);
	remote = memory_new(B->pd, SIZE, ACCESS_ALL);

	for (int round = 0; round < ROUNDS; round++) {
		expect_copy(local, remote);
		post_recv(B->qp, round, NOTHING);
		post(A->qp, request(round, READ_WITH_IMM, local, remote));
		expect_success(B->recv_cq, round);
		refill(remote);
		expect_success(A->send_cq, round);
		ASSERT_TRUE(span_as_expected(local));
	}
}
