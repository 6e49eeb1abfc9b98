// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UD QPs and multicast, which are plain RoCEv2. */

#include <arpa/inet.h>

#include "lib/harness.h"

#define GRH_SIZE	40
#define MTU		4096
#define MULTICAST_QPN	0xffffff
#define MULTICAST_LID	0xc001

static struct ibv_ah *address(const struct end *end, const union ibv_gid *gid)
{
	struct ibv_ah_attr attr = peer_address(end);
	struct ibv_ah *ah;

	attr.grh.dgid = *gid;
	ah = ibv_create_ah(end->pd, &attr);
	require(ah);
	return ah;
}

static struct request datagram(uint64_t id, enum ibv_wr_opcode opcode, struct span payload,
			       struct ibv_ah *ah, uint32_t qpn)
{
	struct request work = request(id, opcode, payload, NOTHING);

	work.wr.wr.ud.ah = ah;
	work.wr.wr.ud.remote_qpn = qpn;
	work.wr.wr.ud.remote_qkey = QKEY;
	return work;
}

static struct request to_peer(const struct end *end, uint64_t id, struct span payload)
{
	return datagram(id, IBV_WR_SEND, payload, address(end, &end->peer->gid),
			end->peer->qp->qp_num);
}

static struct span post_room(const struct end *end, uint64_t id, size_t length)
{
	struct span room = memory_new(end->pd, GRH_SIZE + length, ACCESS_ALL);

	post_recv(end->qp, id, room);
	return room;
}

static struct ibv_wc expect_datagram(const struct end *end, uint64_t id, struct span room,
				     struct span payload)
{
	struct ibv_wc wc = expect_success(end->recv_cq, id);

	require(wc.opcode == IBV_WC_RECV && wc.wc_flags & IBV_WC_GRH);
	require(wc.byte_len == GRH_SIZE + payload.length);
	require(wc.src_qp == end->peer->qp->qp_num);
	expect_anything(part(room, 0, GRH_SIZE));
	expect_copy(part(room, GRH_SIZE, 0), payload);
	require(span_as_expected(room));
	return wc;
}

static void exchange(const struct end *from, size_t length)
{
	struct span payload = part(memory_new(from->pd, length + 1, 0), 1, length);
	struct span room = post_room(from->peer, 1, MTU);

	post(from->qp, to_peer(from, 2, payload));
	require(expect_success(from->send_cq, 2).opcode == IBV_WC_SEND);
	expect_datagram(from->peer, 1, room, payload);
}

FIXTURE_VARIANT(datagrams)
{
	struct config config;
};

PAIR_FIXTURE(datagrams, pair_up(PAIR, variant->config));

#define UD_CONFIG	.type = IBV_QPT_UD, .send_ops = IBV_QP_EX_WITH_SEND

FIXTURE_VARIANT_ADD(datagrams, ipv4) { { UD_CONFIG } };
FIXTURE_VARIANT_ADD(datagrams, ipv6) { { UD_CONFIG, .ipv6 = true } };
FIXTURE_VARIANT_ADD(datagrams, same_host) { { UD_CONFIG, .same_host = true } };

TEST_F(datagrams, each_size_arrives_behind_a_grh)
{
	static const size_t sizes[] = { 0, 1, 2, 3, 4, 1000, MTU - 1, MTU };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		exchange(A, sizes[i]);
}

TEST_F(datagrams, sender_need_not_wait_before_it_destroys_its_qp)
{
	struct span payload = memory_new(A->pd, 10, 0), room = post_room(B, 0, 10);
	struct request work = to_peer(A, 1, payload);
	unsigned int i;

	for (i = 1; i < DEFAULT_DEPTH; i++)
		post_recv(B->qp, i, room);
	work.wr.send_flags = 0;
	for (i = 0; i < DEFAULT_DEPTH; i++)
		post(A->qp, work);
	must(ibv_destroy_qp(A->qp));
	for (i = 0; i < DEFAULT_DEPTH; i++)
		expect_success(B->recv_cq, i);
	expect_anything(room);
}

TEST_F(datagrams, grh_gives_the_way_back)
{
	struct span payload = memory_new(B->pd, 10, 0);
	struct span room = post_room(B, 1, 0), reply_room = post_room(A, 2, 10);
	struct ibv_ah *ah;
	struct ibv_wc wc;

	post(A->qp, to_peer(A, 3, NOTHING));
	expect_success(A->send_cq, 3);
	wc = expect_datagram(B, 1, room, NOTHING);
	/* UCX tells the IP version from this. */
	if (!variant->config.ipv6)
		EXPECT_EQ(2, wc.sl & 7);

	ah = ibv_create_ah_from_wc(B->pd, &wc, (struct ibv_grh *)room.data, 1);
	ASSERT_NE(NULL, ah);
	post(B->qp, datagram(4, IBV_WR_SEND, payload, ah, wc.src_qp));
	expect_success(B->send_cq, 4);
	expect_datagram(A, 2, reply_room, payload);
	EXPECT_EQ(0, ibv_destroy_ah(ah));
}

PAIR_FIXTURE(ud, pair_up(PAIR, (struct config){ UD_CONFIG }));

TEST_F(ud, immediate_and_gathered_or_inline_data_arrive)
{
	struct span payload = memory_new(A->pd, 6 * 30, 0);

	for (int is_inline = 0; is_inline < 2; is_inline++) {
		struct span room = post_room(B, 1, MTU);
		struct request work = to_peer(A, 2, NOTHING);
		struct ibv_wc wc;

		work.wr.opcode = IBV_WR_SEND_WITH_IMM;
		work.wr.send_flags |= is_inline ? IBV_SEND_INLINE : 0;
		for (work.wr.num_sge = 0; work.wr.num_sge < 6; work.wr.num_sge++)
			work.sge[work.wr.num_sge] = sge_of(slot(payload, work.wr.num_sge, 30));
		post(A->qp, work);
		expect_success(A->send_cq, 2);

		wc = expect_datagram(B, 1, room, payload);
		EXPECT_TRUE(wc.wc_flags & IBV_WC_WITH_IMM);
		EXPECT_EQ(imm_of(2), wc.imm_data);
	}
}

TEST_F(ud, extended_posting_takes_an_address)
{
	struct span payload = memory_new(A->pd, 50, 0), room = post_room(B, 1, 50);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(A->qp);

	ASSERT_NE(NULL, qp);
	ibv_wr_start(qp);
	qp->wr_id = 2;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	ibv_wr_set_ud_addr(qp, address(A, &B->gid), B->qp->qp_num, QKEY);
	ibv_wr_set_inline_data(qp, payload.data, payload.length);
	ASSERT_EQ(0, ibv_wr_complete(qp));
	expect_success(A->send_cq, 2);
	expect_datagram(B, 1, room, payload);
}

TEST_F(ud, receives_come_from_an_srq)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 4, .max_sge = 1 } };

	B->srq = ibv_create_srq(B->pd, &attr);
	ASSERT_NE(NULL, B->srq);
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	exchange(A, 100);
}

TEST_F(ud, wrong_qkey_is_dropped)
{
	struct span payload = memory_new(A->pd, 20, 0), room = post_room(B, 1, MTU);
	struct request wrong = to_peer(A, 2, memory_new(A->pd, 30, 0));

	wrong.wr.wr.ud.remote_qkey ^= 1;
	post(A->qp, wrong);
	post(A->qp, to_peer(A, 3, payload));
	expect_success(A->send_cq, 2);
	expect_success(A->send_cq, 3);
	expect_datagram(B, 1, room, payload);
}

TEST_F(ud, datagram_over_the_mtu_is_a_length_error)
{
	post_room(B, 1, 2 * MTU);
	post(A->qp, to_peer(A, 2, memory_new(A->pd, MTU + 1, 0)));
	expect_wc(A->send_cq, 2, IBV_WC_LOC_LEN_ERR);
}

TEST_F(ud, datagram_longer_than_its_receive_is_a_length_error)
{
	struct span room = post_room(B, 1, 99);

	post(A->qp, to_peer(A, 2, memory_new(A->pd, 100, 0)));
	expect_success(A->send_cq, 2);
	expect_wc(B->recv_cq, 1, IBV_WC_LOC_LEN_ERR);
	expect_anything(room);
	/* It has consumed that receive, and both QPs go on. */
	exchange(A, 100);
}

TEST_F(ud, wrong_lkey_is_a_protection_error)
{
	struct span payload = memory_new(A->pd, 100, 0);

	payload.lkey ^= 1;
	post_room(B, 1, MTU);
	post(A->qp, to_peer(A, 2, payload));
	expect_wc(A->send_cq, 2, IBV_WC_LOC_PROT_ERR);
}

TEST_F(ud, address_of_another_pd_is_an_error)
{
	struct end stranger = *A;

	stranger.pd = ibv_alloc_pd(A->context);
	ASSERT_NE(NULL, stranger.pd);
	post_room(B, 1, MTU);
	post(A->qp, to_peer(&stranger, 2, NOTHING));
	expect_wc(A->send_cq, 2, IBV_WC_LOC_QP_OP_ERR);
}

TEST_F(ud, rdma_and_missing_addresses_are_refused_at_posting)
{
	struct request work = to_peer(A, 1, NOTHING);

	work.wr.opcode = IBV_WR_RDMA_WRITE;
	EXPECT_EQ(EINVAL, try_post(A->qp, work));
	EXPECT_EQ(EINVAL, try_post(A->qp, datagram(1, IBV_WR_SEND, NOTHING, NULL, 2)));
	exchange(A, 1);
}

/* The lab's switch routes no multicast, so this uses the control network. */
FIXTURE(multicast)
{
	struct pair pair;
	struct host hosts[2];
};

FIXTURE_SETUP(multicast)
{
	if (getenv("SELFTEST_DPDK"))
		SKIP(return, "selftests/native/process/dpdk.sh has multicast on DPDK");
	for (int i = 0; i < 2; i++)
		self->hosts[i] = lab_add_control_device(i);
	pair_up(PAIR, (struct config){ UD_CONFIG, .hosts = { &self->hosts[0], &self->hosts[1] } });
}

FIXTURE_TEARDOWN(multicast)
{
	pair_close(PAIR);
	for (int i = 0; i < 2; i++)
		lab_remove_device(&self->hosts[i]);
}

TEST_F(multicast, reaches_attached_qps_on_both_hosts_and_no_detached_one)
{
	struct span payload = memory_new(A->pd, 500, 0);
	struct end members[3];
	struct span rooms[3];
	union ibv_gid group;

	ASSERT_EQ(1, inet_pton(AF_INET6, "::ffff:239.1.2.3", &group));
	for (int i = 0; i < 3; i++) {
		members[i] = i < 2 ? *B : *A;
		members[i].peer = A;
		members[i].recv_cq = ibv_create_cq(members[i].context, 4, NULL, NULL, 0);
		ASSERT_NE(NULL, members[i].recv_cq);
		members[i].qp = end_create_qp(&members[i]);
		end_to_init(&members[i]);
		end_to_rtr(&members[i]);
		ASSERT_EQ(0, ibv_attach_mcast(members[i].qp, &group, MULTICAST_LID));
	}

	for (int gone = 0; gone < 2; gone++) {
		for (int i = 0; i < 3; i++)
			rooms[i] = post_room(&members[i], 1, 500);
		post(A->qp, datagram(2, IBV_WR_SEND, payload, address(A, &group), MULTICAST_QPN));
		expect_success(A->send_cq, 2);
		for (int i = gone; i < 3; i++)
			expect_datagram(&members[i], 1, rooms[i], payload);
		EXPECT_TRUE(cq_is_empty(members[0].recv_cq));
		EXPECT_EQ(gone ? EINVAL : 0, ibv_detach_mcast(members[0].qp, &group, MULTICAST_LID));
	}
}
