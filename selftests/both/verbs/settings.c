// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* metarocedv_create_qp(), and settings that belong to one connection. */

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <netpacket/packet.h>

#include "lib/harness.h"

#define UDP_PORT		2766
#define OPCODE_SEND		0xc0
#define OPCODE_SEND_LAST	0xc4

PAIR_FIXTURE(settings, pair_open(PAIR, (struct config){}));

static struct ibv_qp *try_create(const struct end *end, const char *name, uint32_t value)
{
	struct metarocedv_setting setting = { name, value };
	struct metarocedv_qp_init_attr dv_attr = { .num_settings = 1, .settings = &setting };
	struct ibv_qp_init_attr_ex attr = qp_attr_for(end);

	return metarocedv_create_qp(end->context, &attr, &dv_attr);
}

static bool writes_in_order(struct ibv_qp *qp)
{
	require(qp);
	require(!ibv_query_qp_data_in_order(qp, IBV_WR_SEND, 0));
	require(!ibv_query_qp_data_in_order(qp, IBV_WR_RDMA_READ, 0));
	return ibv_query_qp_data_in_order(qp, IBV_WR_RDMA_WRITE, 0);
}

TEST_F(settings, device_is_recognised)
{
	EXPECT_TRUE(metarocedv_is_supported(A->context->device));
}

TEST_F(settings, data_in_order_follows_each_connections_own_setting)
{
#if !defined(__i386__) && !defined(__x86_64__)
	SKIP(return, "libibverbs asks the provider only on x86");
#endif
	EXPECT_TRUE(writes_in_order(end_create_qp(A)));
	EXPECT_FALSE(writes_in_order(try_create(A, "ordered_placement", 0)));
	EXPECT_TRUE(writes_in_order(end_create_qp(A)));

	PAIR->config.dv_flags = METAROCEDV_QP_UNORDERED_RECV;
	EXPECT_FALSE(writes_in_order(end_create_qp(A)));
}

TEST_F(settings, sender_finds_out_how_few_flows_the_receiver_has)
{
	uint64_t refused = host_counter(A->host, "rx_nak_flow");
	struct span local = memory_new(A->pd, MIB, 0);
	struct pair usual;

	pair_add_connection(&usual, PAIR);
	transfer(&usual, IBV_WR_RDMA_WRITE, local, memory_new(B->pd, MIB, ACCESS_ALL));
	EXPECT_EQ(refused, host_counter(A->host, "rx_nak_flow"));

	A->qp = end_create_qp(A);
	B->qp = try_create(B, "rx_flows", 2);
	ASSERT_NE(NULL, B->qp);
	pair_connect(PAIR);
	transfer(PAIR, IBV_WR_RDMA_WRITE, local, memory_new(B->pd, MIB, ACCESS_ALL));
	EXPECT_GT(host_counter(A->host, "rx_nak_flow"), refused);
}

TEST_F(settings, one_flow_suits_a_receiver_with_one)
{
	uint64_t refused = host_counter(A->host, "rx_nak_flow");

	A->qp = try_create(A, "tx_flows", 1);
	B->qp = try_create(B, "rx_flows", 1);
	ASSERT_TRUE(A->qp && B->qp);
	pair_connect(PAIR);
	transfer(PAIR, IBV_WR_RDMA_WRITE, memory_new(A->pd, MIB, 0),
		 memory_new(B->pd, MIB, ACCESS_ALL));
	EXPECT_EQ(refused, host_counter(A->host, "rx_nak_flow"));
}

/* Captures a Send of one packet as it reaches the responder's host. */
static uint8_t opcode_of_first_send(const struct pair *pair)
{
	int fd = host_socket(pair->b.host, AF_PACKET, SOCK_DGRAM);
	struct sockaddr_ll ipv4 = { .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_IP) };
	struct {
		struct iphdr ip;
		struct udphdr udp;
		uint8_t opcode, reserved;
		__be16 version_flow;
		__be32 dest_qp;
	} packet;

	require(!bind(fd, (struct sockaddr *)&ipv4, sizeof(ipv4)));
	transfer(pair, IBV_WR_SEND, memory_new(pair->a.pd, 100, 0),
		 memory_new(pair->b.pd, 200, ACCESS_ALL));
	do {
		require(recv(fd, &packet, sizeof(packet), MSG_DONTWAIT) > 0);
	} while (packet.ip.protocol != IPPROTO_UDP || packet.udp.dest != htons(UDP_PORT) ||
		 packet.dest_qp != htonl(pair->b.qp->qp_num));
	close(fd);
	return packet.opcode;
}

TEST_F(settings, sends_end_with_send_last_by_default)
{
	if (both_ends_share_a_dpdk_port())
		SKIP(return, "what a DPDK port sends to itself cannot be captured");
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	EXPECT_EQ(OPCODE_SEND_LAST, opcode_of_first_send(PAIR));
}

/* Section 8.8.3: the Send then ends with a short packet, or by filling its receive. */
TEST_F(settings, sends_end_without_send_last)
{
	static const size_t sizes[][2] = {
		{ 0, 64 }, { 100, 8192 }, { 1024, 8192 }, { 4096, 4096 }, { 4097, 16384 },
		{ 8192, 8192 },
	};

	if (both_ends_share_a_dpdk_port())
		SKIP(return, "what a DPDK port sends to itself cannot be captured");
	PAIR->config.setting = (struct metarocedv_setting){ "send_last", 0 };
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	EXPECT_EQ(OPCODE_SEND, opcode_of_first_send(PAIR));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		transfer(PAIR, IBV_WR_SEND, part(memory_new(A->pd, 8192, 0), 0, sizes[i][0]),
			 memory_new(B->pd, sizes[i][1], ACCESS_ALL));
}

TEST_F(settings, bad_name_or_value_is_refused)
{
	EXPECT_REFUSAL(EINVAL, try_create(A, "no_such_setting", 1));
	EXPECT_REFUSAL(EINVAL, try_create(A, "a_name_too_long_to_be_any_setting_at_all", 1));
	EXPECT_REFUSAL(EINVAL, try_create(A, NULL, 1));
	EXPECT_REFUSAL(EINVAL, try_create(A, "tx_flows", 0));
	EXPECT_REFUSAL(EINVAL, try_create(A, "tx_flows", 257));
}

TEST_F(settings, profile_for_the_reference_needs_no_operator)
{
	PAIR->config.profile = "libsoftmetaroce";
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	transfer(PAIR, IBV_WR_RDMA_READ, memory_new(A->pd, 8192, ACCESS_ALL),
		 memory_new(B->pd, 8192, ACCESS_ALL));
}

TEST_F(settings, operators_setting_is_refused)
{
	EXPECT_REFUSAL(EPERM, try_create(A, "store_kib", 1024));
	EXPECT_REFUSAL(EPERM, try_create(A, "ack_dscp", 1));
}

TEST_F(settings, tag_or_datagram_qp_takes_no_settings)
{
	struct metarocedv_setting setting = { "tx_flows", 1 };
	struct metarocedv_qp_init_attr dv_attr = { .num_settings = 1, .settings = &setting };
	struct ibv_qp_init_attr_ex attr = qp_attr_for(A);

	attr.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	attr.create_flags = IBV_QP_CREATE_SOURCE_QPN;
	attr.source_qpn = metarocedv_tag_qpn(end_create_qp(A)->qp_num, 1);
	EXPECT_REFUSAL(EINVAL, metarocedv_create_qp(A->context, &attr, &dv_attr));

	PAIR->config.type = IBV_QPT_UD;
	EXPECT_REFUSAL(EINVAL, try_create(A, "tx_flows", 1));
}

TEST_F(settings, unknown_flags_are_not_supported)
{
	struct metarocedv_qp_init_attr dv_attr = { .flags = 1U << 31 };
	struct ibv_qp_init_attr_ex attr = qp_attr_for(A);
	struct ibv_recv_wr *bad, recv = {};

	EXPECT_REFUSAL(EOPNOTSUPP, metarocedv_create_qp(A->context, &attr, &dv_attr));
	dv_attr = (struct metarocedv_qp_init_attr){ .comp_mask = 1 };
	EXPECT_REFUSAL(EOPNOTSUPP, metarocedv_create_qp(A->context, &attr, &dv_attr));
	EXPECT_EQ(EOPNOTSUPP, metarocedv_post_recv(end_create_qp(A), &recv, 1, &bad));
}
