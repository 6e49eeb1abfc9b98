// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tags (section 10.6): several pairs of queues on one connection. */

#include "lib/harness.h"

#define NUM_TAGS	256

static struct ibv_qp_init_attr_ex tag_attr(const struct end *end, uint8_t number)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_for(end);

	attr.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	attr.create_flags = IBV_QP_CREATE_SOURCE_QPN;
	attr.source_qpn = metarocedv_tag_qpn(end->qp->qp_num, number);
	return attr;
}

static struct ibv_qp *try_create_tag(const struct end *end, uint8_t number)
{
	struct ibv_qp_init_attr_ex attr = tag_attr(end, number);

	return ibv_create_qp_ex(end->context, &attr);
}

/* Makes @tag the same as @pair, but for its QPs. */
static void add_tag(struct pair *tag, const struct pair *pair, uint8_t number)
{
	*tag = *pair;
	tag->a.peer = &tag->b;
	tag->b.peer = &tag->a;
	tag->a.qp = try_create_tag(&pair->a, number);
	tag->b.qp = try_create_tag(&pair->b, number);
	require(tag->a.qp && tag->b.qp);
}

static void set_psn(struct ibv_qp *qp, int which, uint32_t psn)
{
	struct ibv_qp_attr attr = { .rq_psn = psn, .sq_psn = psn };

	must(ibv_modify_qp(qp, &attr, which));
}

static void open_with_qps(struct pair *pair, struct config config)
{
	pair_open(pair, config);
	pair_create_qps(pair);
}

NETWORK_FIXTURE(tagged, lab_set_faults(variant->lossy); become_unprivileged());

TEST_F(tagged, unprivileged_user_moves_data_on_256_tags_at_once)
{
	static struct message messages[NUM_TAGS];
	static struct pair tags[NUM_TAGS];
	const size_t size = 5 * KIB;
	struct span local, remote;
	bool seen[NUM_TAGS] = {};

	open_with_qps(PAIR, (struct config){
		.lossy = variant->lossy, .type = IBV_QPT_DRIVER, .depth = 2,
	});
	local = memory_new(A->pd, NUM_TAGS * size, 0);
	remote = memory_new(B->pd, NUM_TAGS * size, ACCESS_ALL);
	tags[0] = *PAIR;
	for (int i = 1; i < NUM_TAGS; i++)
		add_tag(&tags[i], PAIR, i);
	pair_connect(PAIR);

	for (int i = 0; i < NUM_TAGS; i++) {
		ASSERT_EQ(A->qp->qp_num | (uint32_t)i << 24, tags[i].a.qp->qp_num);
		messages[i] = (struct message){
			i, IBV_WR_SEND_WITH_IMM, 0, slot(local, i, size), slot(remote, i, size),
		};
		message_post(&tags[i], &messages[i]);
	}

	for (int i = 0; i < NUM_TAGS; i++) {
		struct ibv_wc sent = await_wc(A->send_cq), received = await_wc(B->recv_cq);

		ASSERT_EQ(IBV_WC_SUCCESS, sent.status);
		ASSERT_EQ(IBV_WC_SUCCESS, received.status);
		EXPECT_EQ(tags[sent.wr_id].a.qp->qp_num, sent.qp_num);
		EXPECT_EQ(tags[received.wr_id].b.qp->qp_num, received.qp_num);
		EXPECT_EQ(imm_of(received.wr_id), received.imm_data);
		EXPECT_FALSE(seen[received.wr_id]);
		seen[received.wr_id] = true;
	}
}

/* Behind the Send waits more than any window, and it is for ordered memory. */
TEST_F(tagged, stalled_tag_does_not_hold_the_others)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE };
	struct span local, remote;
	struct pair stalled;

	open_with_qps(PAIR, (struct config){ .lossy = variant->lossy });
	local = memory_new(A->pd, MIB, 0);
	remote = memory_new(B->pd, MIB, ACCESS_ALL);
	add_tag(&stalled, PAIR, 9);
	pair_connect(PAIR);

	post(stalled.a.qp, request(1000, IBV_WR_SEND, NOTHING, NOTHING));
	post(stalled.a.qp, request(1001, IBV_WR_RDMA_WRITE, local, remote));
	stream(PAIR, 100, 10 * KIB, opcodes, ARRAY_SIZE(opcodes), ACCESS_ALL);

	expect_copy(remote, local);
	post_recv(stalled.b.qp, 1002, NOTHING);
	expect_success(B->recv_cq, 1002);
	expect_success(A->send_cq, 1000);
	expect_success(A->send_cq, 1001);
}

TEST_F(tagged, access_error_fails_only_its_tag)
{
	struct pair failing, other;

	open_with_qps(PAIR, (struct config){ .lossy = variant->lossy });
	add_tag(&failing, PAIR, 1);
	add_tag(&other, PAIR, 2);
	pair_connect(PAIR);

	post(failing.a.qp, request(1, IBV_WR_RDMA_WRITE, memory_new(A->pd, 256 * KIB, 0),
				   memory_new(B->pd, 256 * KIB, 0)));
	expect_wc(A->send_cq, 1, IBV_WC_REM_ACCESS_ERR);
	EXPECT_EQ(failing.b.qp, await_event(B, IBV_EVENT_QP_ACCESS_ERR).element.qp);
	EXPECT_EQ(IBV_QPS_ERR, qp_state(failing.a.qp));

	for (int i = 0; i < 5; i++) {
		exercise(PAIR);
		exercise(&other);
	}
}

TEST_F(tagged, failed_tag_is_reset_while_the_others_go_on)
{
	struct pair failing;

	open_with_qps(PAIR, (struct config){ .lossy = variant->lossy });
	add_tag(&failing, PAIR, 1);
	EXPECT_EQ(EINVAL, metarocedv_reset_tag(failing.a.qp, 0x4000, 0x8000));
	pair_connect(PAIR);
	exercise(&failing);
	post_recv(failing.b.qp, 2, NOTHING);
	post(failing.a.qp, request(1, IBV_WR_RDMA_WRITE, memory_new(A->pd, 256 * KIB, 0),
				   memory_new(B->pd, 256 * KIB, 0)));
	expect_wc(A->send_cq, 1, IBV_WC_REM_ACCESS_ERR);
	await_event(B, IBV_EVENT_QP_ACCESS_ERR);

	EXPECT_EQ(EINVAL, metarocedv_reset_tag(failing.a.qp, 0x1000, 0x8000));
	EXPECT_EQ(IBV_QPS_ERR, qp_state(failing.a.qp));
	ASSERT_EQ(0, metarocedv_reset_tag(failing.a.qp, 0x4000, 0x8000));
	ASSERT_EQ(0, metarocedv_reset_tag(failing.b.qp, 0x8000, 0x4000));
	EXPECT_TRUE(cq_is_empty(B->recv_cq));
	EXPECT_EQ(IBV_QPS_RTS, qp_state(failing.a.qp));
	exercise(&failing);
	exercise(PAIR);
}

PAIR_FIXTURE(tags, open_with_qps(PAIR, (struct config){}));

static void require_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	require(qp->state == state);
	require(qp_state(qp) == state);
}

TEST_F(tags, transition_through_any_tag_moves_them_all)
{
	struct pair one, two;

	add_tag(&one, PAIR, 1);
	add_tag(&two, PAIR, 2);

	end_to_init(&one.a);
	require_state(A->qp, IBV_QPS_INIT);
	end_to_rtr(&two.a);
	require_state(one.a.qp, IBV_QPS_RTR);
	end_to_rts(A);
	require_state(two.a.qp, IBV_QPS_RTS);

	end_to_init(B);
	end_to_rtr(B);
	end_to_rts(B);
	exercise(&one);
	exercise(&two);
	exercise(PAIR);
}

TEST_F(tags, error_on_a_tag_is_its_own_and_on_tag_0_everyones)
{
	struct pair one, two;

	add_tag(&one, PAIR, 1);
	add_tag(&two, PAIR, 2);
	pair_connect(PAIR);
	post_recv(one.a.qp, 1, NOTHING);
	post_recv(two.a.qp, 2, NOTHING);

	ASSERT_EQ(0, move_qp(one.a.qp, IBV_QPS_ERR));
	expect_wc(A->recv_cq, 1, IBV_WC_WR_FLUSH_ERR);
	require_state(one.a.qp, IBV_QPS_ERR);
	require_state(two.a.qp, IBV_QPS_RTS);
	exercise(&two);
	exercise(PAIR);

	ASSERT_EQ(0, move_qp(A->qp, IBV_QPS_ERR));
	expect_wc(A->recv_cq, 2, IBV_WC_WR_FLUSH_ERR);
	require_state(two.a.qp, IBV_QPS_ERR);
}

TEST_F(tags, each_tag_has_sequence_numbers_of_its_own)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct pair tag;

	add_tag(&tag, PAIR, 1);
	PAIR->config.psn = 0x050005;
	for (int i = 0; i < 2; i++) {
		const struct end *end = i ? B : A;
		struct ibv_qp *qp = i ? tag.b.qp : tag.a.qp;

		end_to_init(end);
		set_psn(qp, IBV_QP_RQ_PSN, 0xabfffe);
		end_to_rtr(end);
		set_psn(qp, IBV_QP_SQ_PSN, 0xabfffe);
		require_state(qp, IBV_QPS_RTR);
		end_to_rts(end);
	}

	ASSERT_EQ(0, ibv_query_qp(tag.a.qp, &attr, IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &init));
	EXPECT_EQ(0xabfffe, attr.sq_psn);
	EXPECT_EQ(0xabfffe, attr.rq_psn);
	exercise(&tag);
	exercise(PAIR);
}

TEST_F(tags, reset_empties_every_tag_and_admits_new_ones)
{
	struct pair one, two;

	add_tag(&one, PAIR, 1);
	pair_connect(PAIR);
	exercise(&one);
	post_recv(one.a.qp, 1, NOTHING);
	ASSERT_EQ(0, move_qp(one.a.qp, IBV_QPS_ERR));

	ASSERT_EQ(0, move_qp(A->qp, IBV_QPS_RESET));
	ASSERT_EQ(0, move_qp(one.b.qp, IBV_QPS_RESET));
	EXPECT_TRUE(cq_is_empty(A->recv_cq));
	require_state(one.a.qp, IBV_QPS_RESET);
	require_state(B->qp, IBV_QPS_RESET);

	add_tag(&two, PAIR, 2);
	pair_connect(PAIR);
	exercise(&one);
	exercise(&two);
}

TEST_F(tags, connection_outlives_tag_0)
{
	struct pair tag;

	add_tag(&tag, PAIR, 200);
	pair_connect(PAIR);
	exercise(PAIR);

	ASSERT_EQ(0, ibv_destroy_qp(A->qp));
	ASSERT_EQ(0, ibv_destroy_qp(B->qp));
	exercise(&tag);
	EXPECT_EQ(0, ibv_destroy_qp(tag.a.qp));
}

/* Section 10.6.4 */
TEST_F(tags, tag_that_the_peer_lacks_is_not_ready)
{
	struct ibv_qp *lonely = try_create_tag(A, 3);

	ASSERT_NE(NULL, lonely);
	PAIR->config.rnr_retry = 2;
	pair_connect(PAIR);

	post(lonely, request(1, IBV_WR_RDMA_WRITE, memory_new(A->pd, 64, 0),
			     memory_new(B->pd, 64, ACCESS_ALL)));
	expect_wc(A->send_cq, 1, IBV_WC_RNR_RETRY_EXC_ERR);
	exercise(PAIR);
}

TEST_F(tags, tag_without_a_pd_takes_its_connections)
{
	struct ibv_qp_init_attr_ex attr = tag_attr(A, 1);
	struct ibv_qp *qp;

	attr.comp_mask &= ~IBV_QP_INIT_ATTR_PD;
	attr.pd = NULL;
	qp = ibv_create_qp_ex(A->context, &attr);
	ASSERT_NE(NULL, qp);
	EXPECT_EQ(A->pd, qp->pd);
}

TEST_F(tags, tag_is_refused_without_its_qp_or_pd_or_twice_or_after_init)
{
	struct ibv_qp_init_attr_ex attr = tag_attr(A, 1);

	attr.source_qpn ^= 0x800000;
	EXPECT_REFUSAL(EINVAL, ibv_create_qp_ex(A->context, &attr));

	attr = tag_attr(A, 1);
	attr.pd = ibv_alloc_pd(A->context);
	ASSERT_NE(NULL, attr.pd);
	EXPECT_REFUSAL(EINVAL, ibv_create_qp_ex(A->context, &attr));

	ASSERT_NE(NULL, try_create_tag(A, 1));
	EXPECT_REFUSAL(EEXIST, try_create_tag(A, 1));
	EXPECT_REFUSAL(EEXIST, try_create_tag(A, 0));

	end_to_init(A);
	EXPECT_REFUSAL(EINVAL, try_create_tag(A, 2));
}

TEST_F(tags, datagram_qp_has_no_tags)
{
	PAIR->config.type = IBV_QPT_UD;
	pair_create_qps(PAIR);
	EXPECT_REFUSAL(EOPNOTSUPP, try_create_tag(A, 1));

	PAIR->config.type = IBV_QPT_RC;
	EXPECT_REFUSAL(EINVAL, try_create_tag(A, 1));
}
