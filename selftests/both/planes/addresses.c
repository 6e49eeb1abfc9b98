// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multi-port mode: a connection with several addresses (section 10.8). */

#include <arpa/inet.h>

#include "planes.h"

#define PAIR_KIND	METAROCEDV_ADDRESS_PAIR
#define SOURCE		METAROCEDV_ADDRESS_SOURCE
#define DESTINATION	METAROCEDV_ADDRESS_DESTINATION

#define EACH_FLOW	"grep -o '\"plane\"[^}]*'"
#define ABBREVIATE	"sed -E 's/.{8}(.).*(.)\",\"destination\":\"[^\"]*(.)\".*/\\1:\\2>\\3/'"
#define FLOWS		IN_H0 "metaroce -j paths --qp %u|" EACH_FLOW "|" ABBREVIATE "|sort -u|xargs"

static void open_to_init(struct pair *pair)
{
	pair_open(pair, (struct config){ .depth = 16 });
	pair_create_qps(pair);
	end_to_init(&pair->a);
	end_to_init(&pair->b);
}

PAIR_FIXTURE(multiport, open_to_init(PAIR));

static union ibv_gid extra_gid(int host, int n)
{
	union ibv_gid gid;
	char text[32];

	snprintf(text, sizeof(text), "::ffff:10.2.%d.%d", host, n);
	require(inet_pton(AF_INET6, text, &gid) == 1);
	return gid;
}

/* From h0's address @source to h1's address @destination. */
static struct metarocedv_address address(const struct pair *pair, uint32_t kind, int source,
					 int destination)
{
	struct metarocedv_address address = { extra_gid(1, destination), 0, kind };
	union ibv_gid gid, wanted = extra_gid(0, source);

	do {
		address.sgid_index++;
		require(!ibv_query_gid(pair->a.context, 1, (int)address.sgid_index, &gid));
	} while (memcmp(&gid, &wanted, sizeof(gid)) != 0);
	return address;
}

static struct ibv_ah_attr vector_of(struct metarocedv_address address)
{
	struct ibv_ah_attr vector = {
		.grh = { .dgid = address.dgid, .sgid_index = address.sgid_index },
		.is_global = 1,
		.port_num = 1,
	};

	if (address.kind == SOURCE)
		memset(&vector.grh.dgid, 0xff, sizeof(vector.grh.dgid));
	if (address.kind == DESTINATION) {
		vector.grh.sgid_index = UINT8_MAX;
		vector.port_num = UINT8_MAX;
	}
	return vector;
}

static int append(const struct pair *pair, uint32_t kind, int source, int destination)
{
	struct ibv_qp_attr attr = { .ah_attr = vector_of(address(pair, kind, source, destination)) };

	return ibv_modify_qp(pair->a.qp, &attr, IBV_QP_AV);
}

/* With @last as its address vector, or with none. */
static int to_rtr(const struct pair *pair, const struct metarocedv_address *last)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = pair->b.qp->qp_num,
	};

	if (last)
		attr.ah_attr = vector_of(*last);
	return ibv_modify_qp(pair->a.qp, &attr, IBV_QP_STATE | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			     IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER |
			     (last ? IBV_QP_AV : 0));
}

/* The peer knows none of the extra addresses, and must accept them all the same. */
static void go(const struct pair *pair)
{
	end_to_rts(&pair->a);
	end_to_rtr(&pair->b);
	end_to_rts(&pair->b);
}

/* @expected has "plane:source>destination" of each kind of flow, by the addresses' last digits. */
static void await_flows(const struct pair *pair, const char *expected)
{
	struct patience patience = { .what = expected, .rounds = 50 };
	char command[512];

	snprintf(command, sizeof(command), "[ \"$(" FLOWS ")\" = '%s' ]", pair->a.qp->qp_num,
		 expected);
	do {
		keep_waiting(&patience);
		for (int i = 0; i < 4; i++)
			round_of_traffic(pair);
	} while (system(command));
}

TEST_F(multiport, pairs_gather_in_init_and_each_takes_its_plane)
{
	struct metarocedv_address last = address(PAIR, PAIR_KIND, 0, 1);

	must(append(PAIR, PAIR_KIND, 3, 2));
	must(append(PAIR, PAIR_KIND, 1, 0));
	must(append(PAIR, PAIR_KIND, 3, 2));
	must(to_rtr(PAIR, &last));
	go(PAIR);
	await_flows(PAIR, "0:3>2 1:1>0 2:0>1");
}

TEST_F(multiport, pools_give_their_product)
{
	struct metarocedv_address last = address(PAIR, DESTINATION, 0, 3);

	must(append(PAIR, SOURCE, 0, 0));
	must(append(PAIR, SOURCE, 1, 0));
	must(append(PAIR, DESTINATION, 0, 2));
	must(to_rtr(PAIR, &last));
	go(PAIR);
	await_flows(PAIR, "0:0>2 0:0>3 1:1>2 1:1>3");
}

TEST_F(multiport, extension_adds_a_list_and_a_dead_address_is_left)
{
	const struct metarocedv_address list[] = {
		address(PAIR, PAIR_KIND, 0, 0), address(PAIR, PAIR_KIND, 1, 99),
		address(PAIR, PAIR_KIND, 2, 2),
	};

	must(metarocedv_add_addresses(A->qp, list, ARRAY_SIZE(list)));
	must(to_rtr(PAIR, NULL));
	go(PAIR);
	await_flows(PAIR, "0:0>0 2:2>2");
}

TEST_F(multiport, refusals_add_nothing)
{
	struct metarocedv_address list[17];

	EXPECT_EQ(EINVAL, to_rtr(PAIR, NULL));
	for (int i = 0; i < 17; i++)
		list[i] = address(PAIR, PAIR_KIND, 1, 10 + i);
	EXPECT_EQ(ENOSPC, metarocedv_add_addresses(A->qp, list, 17));
	list[1].sgid_index = 500;
	EXPECT_EQ(EINVAL, metarocedv_add_addresses(A->qp, list, 2));
	list[1] = address(PAIR, SOURCE, 1, 1);
	EXPECT_EQ(EINVAL, metarocedv_add_addresses(A->qp, list, 2));

	must(append(PAIR, SOURCE, 2, 0));
	EXPECT_EQ(EINVAL, to_rtr(PAIR, NULL));
	must(append(PAIR, DESTINATION, 0, 3));
	must(to_rtr(PAIR, NULL));
	EXPECT_EQ(EINVAL, append(PAIR, DESTINATION, 0, 1));
	go(PAIR);
	await_flows(PAIR, "0:2>3 1:2>3 2:2>3 3:2>3");
}

TEST_F(multiport, reset_forgets_them)
{
	must(append(PAIR, PAIR_KIND, 1, 1));
	must(move_qp(A->qp, IBV_QPS_RESET));
	EXPECT_EQ(EINVAL, append(PAIR, PAIR_KIND, 1, 1));
	end_to_init(A);
	EXPECT_EQ(EINVAL, to_rtr(PAIR, NULL));
}
