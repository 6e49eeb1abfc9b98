// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A wrong key, range or permission ends in the error that verbs defines, and
 * touches no memory. Requests before it succeed, and those after it are flushed.
 */

#include "lib/harness.h"

#define SIZE	(9 * KIB)

static const enum ibv_wr_opcode remote_opcodes[] = {
	IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ, READ_WITH_IMM,
	IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_ATOMIC_CMP_AND_SWP,
};

static const enum ibv_wr_opcode local_opcodes[] = {
	IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
};

enum fault {
	WRONG_KEY,
	KEY_OF_NOTHING,
	BEFORE_THE_START,
	PAST_THE_END,
	WRAPPING_ADDRESS,
	OTHER_PD,
	DEREGISTERED,
	NO_PERMISSION,
	NUM_FAULTS
};

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

static int remote_permission(enum ibv_wr_opcode opcode)
{
	if (is_atomic(opcode))
		return IBV_ACCESS_REMOTE_ATOMIC;
	return is_read(opcode) ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
}

/* @length bytes that may not be used. With NO_PERMISSION they have only @poor_access. */
static struct span faulty_span(const struct end *end, enum fault fault, size_t length,
			       int poor_access)
{
	struct ibv_pd *pd = fault == OTHER_PD ? ibv_alloc_pd(end->context) : end->pd;
	/* An atomic must stay aligned, or that would be its fault. */
	size_t step = length == 8 ? 8 : 1;
	struct span span;

	require(pd);
	span = memory_new(pd, length, fault == NO_PERMISSION ? poor_access : ACCESS_ALL);
	switch (fault) {
	case WRONG_KEY:
		span.lkey ^= 1;
		span.rkey ^= 1;
		break;
	case KEY_OF_NOTHING:
		span.lkey = ~span.lkey;
		span.rkey = ~span.rkey;
		break;
	case BEFORE_THE_START:
		span.data -= step;
		break;
	case PAST_THE_END:
		span.data += step;
		break;
	case WRAPPING_ADDRESS:
		span.data = (uint8_t *)(UINTPTR_MAX - 7);
		break;
	case DEREGISTERED:
		memory_deregister(span);
		break;
	default:
		break;
	}
	return span;
}

static struct request any_request(enum ibv_wr_opcode opcode, struct span local, struct span remote)
{
	if (is_atomic(opcode))
		return atomic_request(2, opcode, local, remote, 1, 1);
	return request(2, opcode, local, remote);
}

/* Posts @bad, whose id is 2, between two good Writes. */
static void expect_failure(const struct pair *pair, struct request bad, enum ibv_wc_status status)
{
	struct span local = memory_new(pair->a.pd, SIZE, 0);
	struct span before = memory_new(pair->b.pd, SIZE, ACCESS_ALL);
	struct span after = memory_new(pair->b.pd, SIZE, ACCESS_ALL);

	expect_copy(before, local);
	post(pair->a.qp, request(1, IBV_WR_RDMA_WRITE, local, before));
	post(pair->a.qp, bad);
	post(pair->a.qp, request(3, IBV_WR_RDMA_WRITE, local, after));

	expect_success(pair->a.send_cq, 1);
	expect_wc(pair->a.send_cq, 2, status);
	expect_wc(pair->a.send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	require(qp_state(pair->a.qp) == IBV_QPS_ERR);
	require(memory_as_expected());

	memory_free(local);
	memory_free(before);
	memory_free(after);
}

/* The receive that was posted for a request that fails its access check. */
static enum ibv_wc_status status_of_receive(enum ibv_wr_opcode opcode)
{
	return consumes_receive(opcode) ? IBV_WC_LOC_ACCESS_ERR : IBV_WC_WR_FLUSH_ERR;
}

static void expect_remote_failure(const struct pair *base, enum ibv_wr_opcode opcode,
				  struct span remote)
{
	struct span local = memory_new(base->a.pd, remote.length, ACCESS_ALL);
	struct pair pair;

	pair_add_connection(&pair, base);
	post_recv(pair.b.qp, 4, NOTHING);
	expect_failure(&pair, any_request(opcode, local, remote), IBV_WC_REM_ACCESS_ERR);

	require(await_event(&pair.b, IBV_EVENT_QP_ACCESS_ERR).element.qp == pair.b.qp);
	expect_wc(pair.b.recv_cq, 4, status_of_receive(opcode));
	require(qp_state(pair.b.qp) == IBV_QPS_ERR);
	memory_free(local);
	if (remote.buffer)
		memory_free(remote);
}

static size_t length_for(enum ibv_wr_opcode opcode)
{
	return is_atomic(opcode) ? 8 : SIZE;
}

static void refuse_remote(const struct pair *pair, enum fault fault)
{
	for (size_t i = 0; i < ARRAY_SIZE(remote_opcodes); i++) {
		enum ibv_wr_opcode opcode = remote_opcodes[i];

		expect_remote_failure(pair, opcode,
				      faulty_span(&pair->b, fault, length_for(opcode),
						  ACCESS_ALL & ~remote_permission(opcode)));
	}
}

NETWORK_FIXTURE(remote, pair_open(PAIR, (struct config){ .lossy = variant->lossy }));

TEST_F(remote, wrong_rkey_is_an_access_error)
{
	refuse_remote(PAIR, WRONG_KEY);
	refuse_remote(PAIR, KEY_OF_NOTHING);
}

TEST_F(remote, range_outside_the_region_is_an_access_error)
{
	refuse_remote(PAIR, BEFORE_THE_START);
	refuse_remote(PAIR, PAST_THE_END);
	refuse_remote(PAIR, WRAPPING_ADDRESS);
}

TEST_F(remote, region_of_another_pd_is_an_access_error)
{
	refuse_remote(PAIR, OTHER_PD);
}

TEST_F(remote, deregistered_region_is_an_access_error)
{
	refuse_remote(PAIR, DEREGISTERED);
}

TEST_F(remote, region_without_the_permission_is_an_access_error)
{
	refuse_remote(PAIR, NO_PERMISSION);
}

PAIR_FIXTURE(protection, pair_open(PAIR, (struct config){}));

TEST_F(protection, qp_without_the_permission_is_an_access_error)
{
	for (size_t i = 0; i < ARRAY_SIZE(remote_opcodes); i++) {
		enum ibv_wr_opcode opcode = remote_opcodes[i];
		struct span local = memory_new(A->pd, length_for(opcode), ACCESS_ALL);
		struct span remote = memory_new(B->pd, length_for(opcode), ACCESS_ALL);
		struct pair pair;

		PAIR->config.denied = remote_permission(opcode);
		pair_add_connection(&pair, PAIR);
		post_recv(pair.b.qp, 4, NOTHING);
		post(pair.a.qp, any_request(opcode, local, remote));

		expect_wc(A->send_cq, 2, IBV_WC_REM_ACCESS_ERR);
		expect_wc(B->recv_cq, 4, status_of_receive(opcode));
		EXPECT_EQ(pair.b.qp, await_event(B, IBV_EVENT_QP_ACCESS_ERR).element.qp);
	}
}

/* What UCX reads to learn that its Writes have landed. */
static const struct span flush_word = { .data = NULL, .length = 8, .rkey = 0xff };

TEST_F(protection, flush_key_reads_as_zeros)
{
	struct span local = memory_new(A->pd, 8, ACCESS_ALL);
	struct pair pair;

	pair_add_connection(&pair, PAIR);
	expect_word(local, 0);
	post(pair.a.qp, request(1, IBV_WR_RDMA_READ, local, flush_word));
	expect_success(A->send_cq, 1);
}

TEST_F(protection, flush_key_opens_nothing_else)
{
	struct span beyond = flush_word, longer = flush_word;

	beyond.data = (uint8_t *)8;
	longer.length = 16;
	expect_remote_failure(PAIR, IBV_WR_RDMA_READ, beyond);
	expect_remote_failure(PAIR, IBV_WR_RDMA_READ, longer);
	expect_remote_failure(PAIR, IBV_WR_RDMA_WRITE, flush_word);
	expect_remote_failure(PAIR, IBV_WR_ATOMIC_FETCH_AND_ADD, flush_word);
}

TEST_F(protection, bad_local_memory_is_a_protection_error)
{
	for (size_t i = 0; i < ARRAY_SIZE(local_opcodes); i++) {
		enum ibv_wr_opcode opcode = local_opcodes[i];
		bool written = is_read(opcode) || is_atomic(opcode);
		struct span remote = memory_new(B->pd, length_for(opcode), ACCESS_ALL);

		/* Reading local memory needs no permission. */
		for (enum fault fault = 0; fault < (written ? NUM_FAULTS : NO_PERMISSION); fault++) {
			struct span local = faulty_span(A, fault, length_for(opcode), 0);
			struct pair pair;

			pair_add_connection(&pair, PAIR);
			post_recv(pair.b.qp, 4, remote);
			expect_failure(&pair, any_request(opcode, local, remote),
				       IBV_WC_LOC_PROT_ERR);
			memory_free(local);
		}
	}
}

TEST_F(protection, bad_second_sge_sends_nothing_of_the_first)
{
	struct span local = memory_new(A->pd, SIZE, 0);
	struct request write = request(2, IBV_WR_RDMA_WRITE, local,
				       memory_new(B->pd, 2 * SIZE, ACCESS_RELAXED));

	pair_create_qps(PAIR);
	pair_connect(PAIR);
	write.sge[write.wr.num_sge++] = sge_of(faulty_span(A, PAST_THE_END, SIZE, 0));
	expect_failure(PAIR, write, IBV_WC_LOC_PROT_ERR);
}

TEST_F(protection, bad_receive_buffer_fails_both_ends)
{
	struct span local = memory_new(A->pd, SIZE, 0);

	for (enum fault fault = 0; fault < NUM_FAULTS; fault++) {
		struct span buffer = faulty_span(B, fault, SIZE, 0);
		struct pair pair;

		pair_add_connection(&pair, PAIR);
		post_recv(pair.b.qp, 4, buffer);
		expect_failure(&pair, request(2, IBV_WR_SEND, local, NOTHING), IBV_WC_REM_OP_ERR);
		expect_wc(B->recv_cq, 4, IBV_WC_LOC_PROT_ERR);
		memory_free(buffer);
	}
}

/* Section 5.2.5 would take the excess of the last two for padding. */
TEST_F(protection, send_longer_than_its_receive_stays_inside_it)
{
	static const size_t sizes[][2] = {
		{ 0, 1 }, { 100, 101 }, { 100, 104 }, { 4096, 4097 }, { 4096, 8192 },
		{ 5000, 64 * KIB }, { 5, 8 }, { 4095, 4096 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct span local = memory_new(A->pd, sizes[i][1], 0);
		struct span room = part(memory_new(B->pd, 64 * KIB, ACCESS_ALL), 0, sizes[i][0]);
		struct pair pair;

		pair_add_connection(&pair, PAIR);
		post_recv(pair.b.qp, 1, room);
		post(pair.a.qp, request(2, IBV_WR_SEND, local, NOTHING));
		expect_wc(B->recv_cq, 1, IBV_WC_LOC_LEN_ERR);
		expect_wc(A->send_cq, 2, IBV_WC_REM_INV_REQ_ERR);
		expect_anything(room);
	}
}

TEST_F(protection, empty_writes_and_reads_need_no_key_or_permission)
{
	struct span nowhere = { .data = (uint8_t *)0x1000, .rkey = 0xdeadbeef };

	PAIR->config.denied = ACCESS_REMOTE;
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	transfer(PAIR, IBV_WR_RDMA_WRITE, NOTHING, nowhere);
	transfer(PAIR, IBV_WR_RDMA_WRITE_WITH_IMM, NOTHING, nowhere);
	transfer(PAIR, IBV_WR_RDMA_READ, NOTHING, nowhere);
	transfer(PAIR, READ_WITH_IMM, NOTHING, nowhere);
}

/*
 * Returns the first error, which must strike a request that was already posted. The transfer
 * can keep this thread from its CPU until the end, so the last request waits behind a Send
 * that has no receive yet.
 */
static enum ibv_wc_status deregister_under(const struct pair *pair, enum ibv_wr_opcode opcode,
					   struct span local, struct span remote)
{
	const struct host *receiver = is_read(opcode) ? pair->a.host : pair->b.host;
	uint64_t received = host_counter(receiver, "rx_packets");
	enum ibv_wc_status first_error = IBV_WC_SUCCESS;

	post_many(pair->a.qp, request(1, opcode, local, remote), DEFAULT_DEPTH - 2);
	post(pair->a.qp, request(2, IBV_WR_SEND, NOTHING, NOTHING));
	post(pair->a.qp, request(3, opcode, local, remote));
	host_await_counter(receiver, "rx_packets", received + 100);
	memory_deregister(remote);
	refill(remote);
	post_recv(pair->b.qp, 4, NOTHING);

	for (int i = 0; i < DEFAULT_DEPTH; i++) {
		struct ibv_wc wc = await_wc(pair->a.send_cq);

		first_error = first_error ?: wc.status;
	}
	must(move_qp(pair->b.qp, IBV_QPS_ERR));
	await_wc(pair->b.recv_cq);
	return first_error;
}

TEST_F(protection, deregistered_region_is_written_no_more)
{
	struct span local = memory_new(A->pd, 4 * MIB, 0);
	struct span remote = memory_new(B->pd, 4 * MIB, ACCESS_ALL);

	pair_create_qps(PAIR);
	pair_connect(PAIR);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR,
		  deregister_under(PAIR, IBV_WR_RDMA_WRITE, local, remote));
}

TEST_F(protection, deregistered_region_is_read_no_more)
{
	struct span local = memory_new(A->pd, 4 * MIB, ACCESS_ALL);
	struct span remote = memory_new(B->pd, 4 * MIB, ACCESS_ALL);

	/* So any byte that the reader gets from after the deregistration is a wrong one. */
	memcpy(local.data, remote.data, local.length);
	expect_anything(local);
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	EXPECT_NE(IBV_WC_SUCCESS, deregister_under(PAIR, IBV_WR_RDMA_READ, local, remote));
}

/* Packets are placed by their number, so the wrong MTU could misplace them silently. */
static void connect_with_mtus(struct pair *pair, const struct pair *base, enum ibv_mtu a_mtu,
			      enum ibv_mtu b_mtu)
{
	struct end *ends[] = { &pair->a, &pair->b };

	*pair = *base;
	pair->a.peer = &pair->b;
	pair->b.peer = &pair->a;
	pair_create_qps(pair);
	for (int i = 0; i < 2; i++) {
		pair->config.mtu = i ? b_mtu : a_mtu;
		ends[i]->config = &pair->config;
		end_to_init(ends[i]);
		end_to_rtr(ends[i]);
		end_to_rts(ends[i]);
	}
}

static void require_nothing_misplaced(struct span to, struct span from)
{
	for (size_t i = 0; i < to.length; i += 256)
		if (!span_as_expected(part(to, i, 256)))
			expect_copy(part(to, i, 256), part(from, i, 256));
	require(memory_as_expected());
}

TEST_F(protection, different_mtus_give_an_error_and_misplace_nothing)
{
	for (int i = 0; i < 6; i++) {
		enum ibv_wr_opcode opcode = local_opcodes[i / 2];
		struct span local = memory_new(A->pd, 16 * KIB, ACCESS_RELAXED);
		struct span remote = memory_new(B->pd, 16 * KIB, ACCESS_RELAXED);
		uint64_t counted = lab_counter("rx_bad_length");
		struct pair pair;

		connect_with_mtus(&pair, PAIR, i % 2 ? IBV_MTU_1024 : IBV_MTU_4096,
				  i % 2 ? IBV_MTU_4096 : IBV_MTU_1024);
		if (is_send(opcode))
			post_recv(pair.b.qp, 1, remote);
		post(pair.a.qp, request(2, opcode, local, remote));

		EXPECT_EQ(is_read(opcode) ? IBV_WC_BAD_RESP_ERR : IBV_WC_REM_INV_REQ_ERR,
			  await_wc(A->send_cq).status);
		if (is_send(opcode))
			expect_wc(B->recv_cq, 1, IBV_WC_LOC_LEN_ERR);
		EXPECT_GT(lab_counter("rx_bad_length"), counted);
		if (is_read(opcode))
			require_nothing_misplaced(local, remote);
		else
			require_nothing_misplaced(remote, local);
	}
}
