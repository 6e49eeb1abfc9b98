// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, failing, resetting and destroying QPs, and who may. */

#include <sys/prctl.h>
#include <sys/resource.h>

#include "lib/harness.h"

PAIR_FIXTURE(lifecycle, pair_open(PAIR, (struct config){}));

static void connect_new_qps(struct pair *pair)
{
	pair_create_qps(pair);
	pair_connect(pair);
}

TEST_F(lifecycle, posting_needs_the_right_state)
{
	struct request work = request(1, IBV_WR_SEND, NOTHING, NOTHING);

	pair_create_qps(PAIR);
	EXPECT_EQ(EINVAL, try_post_recv(A->qp, 2, NOTHING));
	EXPECT_EQ(EINVAL, try_post(A->qp, work));
	end_to_init(A);
	EXPECT_EQ(0, try_post_recv(A->qp, 3, NOTHING));
	EXPECT_EQ(EINVAL, try_post(A->qp, work));
	end_to_rtr(A);
	EXPECT_EQ(EINVAL, try_post(A->qp, work));

	end_to_init(B);
	end_to_rtr(B);
	end_to_rts(B);
	post(B->qp, work);
	expect_success(A->recv_cq, 3);
	expect_success(B->send_cq, 1);
}

TEST_F(lifecycle, query_returns_what_was_set)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	PAIR->config.psn = 0x123456;
	PAIR->config.type = IBV_QPT_DRIVER;
	PAIR->config.mtu = IBV_MTU_2048;
	connect_new_qps(PAIR);

	ASSERT_EQ(0, ibv_query_qp(A->qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_CAP, &init));
	EXPECT_EQ(IBV_QPS_RTS, attr.qp_state);
	EXPECT_EQ(IBV_MTU_2048, attr.path_mtu);
	EXPECT_EQ(B->qp->qp_num, attr.dest_qp_num);
	EXPECT_EQ(0x123456, attr.sq_psn);
	EXPECT_EQ(0x123456, attr.rq_psn);
	EXPECT_EQ(ACCESS_REMOTE, attr.qp_access_flags);
	EXPECT_EQ(0, memcmp(&attr.ah_attr.grh.dgid, &B->gid, sizeof(B->gid)));
	EXPECT_EQ(IBV_QPT_DRIVER, init.qp_type);
	EXPECT_GE(init.cap.max_inline_data, MAX_INLINE);
}

TEST_F(lifecycle, error_state_flushes_old_and_new_requests_in_order)
{
	connect_new_qps(PAIR);
	for (int i = 0; i < 8; i++) {
		struct request work = request(i, IBV_WR_SEND, NOTHING, NOTHING);

		if (i == 4)
			ASSERT_EQ(0, move_qp(A->qp, IBV_QPS_ERR));
		work.wr.send_flags = 0;
		post(A->qp, work);
		post_recv(A->qp, i, NOTHING);
	}
	for (int i = 0; i < 8; i++) {
		EXPECT_EQ(A->qp->qp_num, expect_wc(A->send_cq, i, IBV_WC_WR_FLUSH_ERR).qp_num);
		EXPECT_EQ(A->qp->qp_num, expect_wc(A->recv_cq, i, IBV_WC_WR_FLUSH_ERR).qp_num);
	}
}

TEST_F(lifecycle, reset_qp_forgets_its_requests_and_connects_again)
{
	connect_new_qps(PAIR);
	for (int round = 0; round < 3; round++) {
		exercise(PAIR);
		post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
		post_recv(A->qp, 2, NOTHING);
		if (round == 1)
			ASSERT_EQ(0, move_qp(A->qp, IBV_QPS_ERR));

		ASSERT_EQ(0, move_qp(A->qp, IBV_QPS_RESET));
		ASSERT_EQ(0, move_qp(B->qp, IBV_QPS_RESET));
		PAIR->config.psn = noise() & 0xffffff;
		pair_connect(PAIR);
	}
	exercise(PAIR);
	transfer(&(struct pair){ PAIR->config, *B, *A }, IBV_WR_SEND, NOTHING, NOTHING);
}

/* Flushes put the completions of two QPs in one CQ, turn about. */
static void interleave_completions(struct ibv_qp *even, struct ibv_qp *odd)
{
	must(move_qp(even, IBV_QPS_ERR));
	must(move_qp(odd, IBV_QPS_ERR));
	for (int i = 0; i < 9; i++) {
		post(i % 2 ? odd : even, request(i, IBV_WR_SEND, NOTHING, NOTHING));
		post_recv(i % 2 ? odd : even, i, NOTHING);
	}
}

TEST_F(lifecycle, reset_and_destroy_purge_only_their_own_completions)
{
	for (int destroy = 0; destroy < 2; destroy++) {
		struct pair other;

		connect_new_qps(PAIR);
		pair_add_connection(&other, PAIR);
		interleave_completions(A->qp, other.a.qp);

		ASSERT_EQ(0, destroy ? ibv_destroy_qp(A->qp) : move_qp(A->qp, IBV_QPS_RESET));
		for (int i = 1; i < 9; i += 2) {
			expect_wc(A->send_cq, i, IBV_WC_WR_FLUSH_ERR);
			expect_wc(A->recv_cq, i, IBV_WC_WR_FLUSH_ERR);
		}
		ASSERT_TRUE(cq_is_empty(A->send_cq));
		ASSERT_TRUE(cq_is_empty(A->recv_cq));
	}
}

/*
 * Any number of the Writes may complete before the destroy. The last is posted after it,
 * so one at least must fail, and by then the sender has stopped trying.
 */
TEST_F(lifecycle, destroyed_qp_writes_no_more)
{
	struct span local = memory_new(A->pd, 4 * MIB, 0);
	struct span remote = memory_new(B->pd, 4 * MIB, ACCESS_ALL);
	uint64_t received = host_counter(B->host, "rx_packets");
	struct pair other;
	struct ibv_wc wc;
	int id = 0;

	connect_new_qps(PAIR);
	pair_add_connection(&other, PAIR);
	post_many(A->qp, request(0, IBV_WR_RDMA_WRITE, local, remote), DEFAULT_DEPTH - 1);
	host_await_counter(B->host, "rx_packets", received + 100);

	ASSERT_EQ(0, ibv_destroy_qp(B->qp));
	refill(remote);
	post(A->qp, request(DEFAULT_DEPTH - 1, IBV_WR_RDMA_WRITE, local, remote));

	do {
		ASSERT_LT(id, DEFAULT_DEPTH);
		wc = await_wc(A->send_cq);
		ASSERT_EQ(id, wc.wr_id);
		id++;
	} while (wc.status == IBV_WC_SUCCESS);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, wc.status);
	while (id < DEFAULT_DEPTH)
		expect_wc(A->send_cq, id++, IBV_WC_WR_FLUSH_ERR);

	EXPECT_TRUE(span_as_expected(remote));
	exercise(&other);
}

TEST_F(lifecycle, objects_in_use_cannot_be_destroyed)
{
	struct ibv_pd *pd = ibv_alloc_pd(A->context);
	struct ibv_cq *cq = ibv_create_cq(A->context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr attr = { .send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC };
	struct ibv_qp *qp;

	ASSERT_TRUE(pd && cq);
	qp = ibv_create_qp(pd, &attr);
	ASSERT_NE(NULL, qp);

	EXPECT_EQ(EBUSY, ibv_destroy_cq(cq));
	EXPECT_EQ(EBUSY, ibv_dealloc_pd(pd));
	EXPECT_EQ(0, ibv_destroy_qp(qp));
	EXPECT_EQ(0, ibv_destroy_cq(cq));
	EXPECT_EQ(0, ibv_dealloc_pd(pd));
}

TEST_F(lifecycle, keys_and_qp_numbers_are_not_soon_reused)
{
	uint32_t keys[300], numbers[ARRAY_SIZE(keys)];
	static char byte;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct ibv_mr *mr = ibv_reg_mr(A->pd, &byte, 1, 0);
		struct ibv_qp *qp = end_create_qp(A);

		require(mr);
		keys[i] = mr->rkey >> 8;
		numbers[i] = qp->qp_num;
		must(ibv_dereg_mr(mr));
		must(ibv_destroy_qp(qp));
		for (size_t earlier = 0; earlier < i; earlier++)
			require(keys[earlier] != keys[i] && numbers[earlier] != numbers[i]);
	}
}

TEST_F(lifecycle, advertised_limits_are_exact)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_for(A);
	struct ibv_srq_init_attr srq = {};
	struct ibv_device_attr device;

	ASSERT_EQ(0, ibv_query_device(A->context, &device));
	attr.cap = (struct ibv_qp_cap){ device.max_qp_wr, device.max_qp_wr, 1, 1, 0 };
	EXPECT_NE(NULL, ibv_create_qp_ex(A->context, &attr));
	attr.cap = (struct ibv_qp_cap){ 1, 1, device.max_sge, device.max_sge, 0 };
	EXPECT_NE(NULL, ibv_create_qp_ex(A->context, &attr));
	EXPECT_NE(NULL, ibv_create_cq(A->context, device.max_cqe, NULL, NULL, 0));
	srq.attr = (struct ibv_srq_attr){ device.max_srq_wr, device.max_srq_sge, 0 };
	EXPECT_NE(NULL, ibv_create_srq(A->pd, &srq));

	srq.attr.max_wr++;
	EXPECT_REFUSAL(EINVAL, ibv_create_srq(A->pd, &srq));
	attr.cap = (struct ibv_qp_cap){ .max_send_wr = device.max_qp_wr + 1 };
	EXPECT_REFUSAL(EINVAL, ibv_create_qp_ex(A->context, &attr));
	attr.cap = (struct ibv_qp_cap){ .max_recv_wr = device.max_qp_wr + 1 };
	EXPECT_REFUSAL(EINVAL, ibv_create_qp_ex(A->context, &attr));
	attr.cap = (struct ibv_qp_cap){ .max_send_wr = 1, .max_send_sge = device.max_sge + 1 };
	EXPECT_REFUSAL(EINVAL, ibv_create_qp_ex(A->context, &attr));
	attr.cap = (struct ibv_qp_cap){ .max_send_wr = 1, .max_inline_data = UINT32_MAX };
	EXPECT_REFUSAL(EINVAL, ibv_create_qp_ex(A->context, &attr));
	EXPECT_REFUSAL(EINVAL, ibv_create_cq(A->context, device.max_cqe + 1, NULL, NULL, 0));
}

TEST_F(lifecycle, unsupported_features_say_so)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_for(A);
	struct ibv_td_init_attr td = {};
	static char page[4096];

	attr.qp_type = IBV_QPT_UC;
	EXPECT_REFUSAL(EOPNOTSUPP, ibv_create_qp_ex(A->context, &attr));
	attr = qp_attr_for(A);
	attr.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	attr.create_flags = IBV_QP_CREATE_SCATTER_FCS;
	EXPECT_REFUSAL(EOPNOTSUPP, ibv_create_qp_ex(A->context, &attr));
	EXPECT_REFUSAL(EOPNOTSUPP, ibv_alloc_td(A->context, &td));
	/* ib_core refuses this before we see it, and in Linux 6.1 with EINVAL. */
	EXPECT_EQ(NULL, ibv_reg_mr(A->pd, page, sizeof(page), IBV_ACCESS_ON_DEMAND));
	EXPECT_TRUE(errno == EOPNOTSUPP || errno == EINVAL);

	connect_new_qps(PAIR);
	EXPECT_EQ(EOPNOTSUPP, move_qp(A->qp, IBV_QPS_SQD));
	exercise(PAIR);
}

/* The child's exit must not take the parent's rings or pages with it. */
TEST_F(lifecycle, connection_survives_a_fork)
{
	struct span local = memory_new(A->pd, 20 * KIB, 0);
	struct span remote = memory_new(B->pd, 20 * KIB, ACCESS_ALL);
	pid_t child;

	connect_new_qps(PAIR);
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	ASSERT_GT(child, 0);

	refill(local);
	refill(remote);
	transfer(PAIR, IBV_WR_RDMA_WRITE, local, remote);
	ASSERT_EQ(0, kill(child, SIGKILL));
	ASSERT_EQ(child, waitpid(child, NULL, 0));
	exercise(PAIR);
}

PAIR_FIXTURE(unprivileged, lab_set_faults(false); become_unprivileged());

TEST_F(unprivileged, user_moves_data)
{
	pair_up(PAIR, (struct config){});
	exercise(PAIR);
}

TEST_F(unprivileged, registration_beyond_rlimit_memlock_is_enomem)
{
	struct rlimit limit = { 256 * KIB, 256 * KIB };
	static char large[MIB];

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	pair_up(PAIR, (struct config){});
	KERNEL_ONLY("only the kernel pins memory");
	EXPECT_REFUSAL(ENOMEM, ibv_reg_mr(A->pd, large, sizeof(large), IBV_ACCESS_LOCAL_WRITE));
	exercise(PAIR);
}
