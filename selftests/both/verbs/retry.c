// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A peer that is not ready, or not there. */

#include <arpa/inet.h>

#include "lib/harness.h"

NETWORK_FIXTURE(rnr, pair_up(PAIR, (struct config){ .lossy = variant->lossy }));

/* Returns once the sender has been refused, has backed off, and has tried again. */
static void await_probes(const struct end *sender)
{
	host_await_counter(sender->host, "tx_brnr_probes",
			   host_counter(sender->host, "tx_brnr_probes") + 3);
}

TEST_F(rnr, send_waits_for_its_receive)
{
	struct span local = memory_new(A->pd, 40 * KIB, 0);
	struct span remote = memory_new(B->pd, 40 * KIB, ACCESS_ALL);

	post(A->qp, request(1, IBV_WR_SEND, local, NOTHING));
	await_probes(A);
	EXPECT_TRUE(cq_is_empty(A->send_cq));

	expect_copy(remote, local);
	post_recv(B->qp, 2, remote);
	EXPECT_EQ(local.length, expect_success(B->recv_cq, 2).byte_len);
	expect_success(A->send_cq, 1);
}

TEST_F(rnr, write_does_not_pass_a_waiting_send)
{
	struct span local = memory_new(A->pd, 10 * KIB, 0);
	struct span remote = memory_new(B->pd, 10 * KIB, ACCESS_ALL);

	post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
	post(A->qp, request(2, IBV_WR_RDMA_WRITE, local, remote));
	await_probes(A);
	EXPECT_TRUE(memory_as_expected());

	expect_copy(remote, local);
	post_recv(B->qp, 3, NOTHING);
	expect_success(B->recv_cq, 3);
	expect_success(A->send_cq, 1);
	expect_success(A->send_cq, 2);
}

TEST_F(rnr, immediates_wait_for_a_receive)
{
	struct span local = memory_new(A->pd, 10 * KIB, ACCESS_ALL);
	struct span remote = memory_new(B->pd, 10 * KIB, ACCESS_ALL);

	for (int read = 0; read < 2; read++) {
		post(A->qp, request(read, read ? READ_WITH_IMM : IBV_WR_RDMA_WRITE_WITH_IMM,
				    local, remote));
		await_probes(A);
		EXPECT_TRUE(cq_is_empty(A->send_cq));

		expect_copy(read ? local : remote, read ? remote : local);
		post_recv(B->qp, 7, NOTHING);
		EXPECT_EQ(imm_of(read), expect_success(B->recv_cq, 7).imm_data);
		expect_success(A->send_cq, read);
		ASSERT_TRUE(memory_as_expected());
		refill(local);
	}
}

TEST_F(rnr, receives_posted_one_at_a_time_match_their_sends)
{
	const size_t size = 9 * KIB, count = 32;
	struct span local = memory_new(A->pd, count * size, 0);
	struct span remote = memory_new(B->pd, count * size, ACCESS_ALL);

	expect_copy(remote, local);
	for (size_t i = 0; i < count; i++)
		post(A->qp, request(i, IBV_WR_SEND, slot(local, i, size), NOTHING));
	for (size_t i = 0; i < count; i++) {
		post_recv(B->qp, i, slot(remote, i, size));
		expect_success(B->recv_cq, i);
		expect_success(A->send_cq, i);
	}
}

TEST_F(rnr, held_sender_still_answers_reads)
{
	struct pair reverse = { PAIR->config, *B, *A };

	post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
	await_probes(A);
	exercise(&reverse);

	post_recv(B->qp, 2, NOTHING);
	expect_success(B->recv_cq, 2);
	expect_success(A->send_cq, 1);
}

PAIR_FIXTURE(retry, {});

TEST_F(retry, posting_a_receive_cancels_the_backoff)
{
	uint64_t cancels;

	pair_up(PAIR, (struct config){});
	cancels = host_counter(A->host, "rx_rnr_cancel");
	post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
	await_probes(A);

	/* A probe that finds the receive first makes the cancel needless. */
	for (int attempt = 0; attempt < 20; attempt++) {
		post_recv(B->qp, 2, NOTHING);
		expect_success(B->recv_cq, 2);
		expect_success(A->send_cq, 1);
		if (host_counter(A->host, "rx_rnr_cancel") > cancels)
			return;
		post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
		await_probes(A);
	}
	fail("no RNR-Cancel reached the sender");
}

TEST_F(retry, exhausted_rnr_retry_fails_the_send_alone)
{
	pair_up(PAIR, (struct config){ .rnr_retry = 2 });
	post(A->qp, request(1, IBV_WR_RDMA_WRITE, NOTHING, NOTHING));
	post(A->qp, request(2, IBV_WR_SEND, NOTHING, NOTHING));
	post(A->qp, request(3, IBV_WR_SEND, NOTHING, NOTHING));

	expect_success(A->send_cq, 1);
	expect_wc(A->send_cq, 2, IBV_WC_RNR_RETRY_EXC_ERR);
	expect_wc(A->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	EXPECT_EQ(IBV_QPS_ERR, qp_state(A->qp));
	EXPECT_EQ(IBV_QPS_RTS, qp_state(B->qp));
}

TEST_F(retry, request_waits_for_a_peer_that_is_not_yet_in_rtr)
{
	struct message write = { .id = 1, .opcode = IBV_WR_RDMA_WRITE };
	uint64_t refusals;

	pair_open(PAIR, (struct config){});
	write.local = memory_new(A->pd, 10 * KIB, 0);
	write.remote = memory_new(B->pd, 10 * KIB, ACCESS_ALL);
	pair_create_qps(PAIR);
	end_to_init(B);
	end_to_init(A);
	end_to_rtr(A);
	end_to_rts(A);

	refusals = host_counter(A->host, "rx_hrnr");
	message_post(PAIR, &write);
	host_await_counter(A->host, "rx_hrnr", refusals + 1);
	end_to_rtr(B);
	message_complete(PAIR, &write);
}

/* The address is on h1's link, where nobody has it. */
TEST_F(retry, silent_peer_ends_in_retry_exceeded)
{
	pair_open(PAIR, (struct config){});
	ASSERT_EQ(1, inet_pton(AF_INET6, "::ffff:10.0.1.99", &B->gid));
	pair_create_qps(PAIR);
	end_to_init(A);
	end_to_rtr(A);
	end_to_rts(A);

	post_recv(A->qp, 1, NOTHING);
	post(A->qp, request(2, IBV_WR_SEND, NOTHING, NOTHING));
	post(A->qp, request(3, IBV_WR_SEND, NOTHING, NOTHING));
	expect_wc(A->send_cq, 2, IBV_WC_RETRY_EXC_ERR);
	expect_wc(A->send_cq, 3, IBV_WC_WR_FLUSH_ERR);
	expect_wc(A->recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
}

/* Programs use it as a keepalive. */
TEST_F(retry, empty_write_fails_when_the_peer_is_gone)
{
	pair_up(PAIR, (struct config){ .setting = { "min_timeout_ms", 500 } });
	ASSERT_EQ(0, ibv_destroy_qp(B->qp));

	post(A->qp, request(1, IBV_WR_RDMA_WRITE, NOTHING, NOTHING));
	expect_wc(A->send_cq, 1, IBV_WC_RETRY_EXC_ERR);
}
