// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which settings a connection gets (section 10.2). */

#include "planes.h"

#define PROFILE IN_H0 "metaroce profile "

FIXTURE(profiles)
{
	struct pair pair;
};

FIXTURE_SETUP(profiles)
{
	lab_shell(PROFILE "set wide 10.0.0.0/8 ::/0 tx_flows=2 && "
		  PROFILE "set narrow 10.0.1.0/24 algorithm=baseline tx_flows=1");
}

FIXTURE_TEARDOWN(profiles)
{
	lab_shell(PROFILE "del wide && " PROFILE "del narrow");
	pair_close(PAIR);
}

static void expect_settings(const struct pair *pair, const char *words, int flows)
{
	uint32_t qpn = pair->a.qp->qp_num;

	lab_shell(IN_H0 "metaroce paths --qp %u | grep -q ' %s$'", qpn, words);
	lab_shell("[ $(" IN_H0 "metaroce paths --qp %u | grep -c '^ *[0-9]') = %d ]", qpn, flows);
}

/* The transfer is long enough to open every flow, even if a stall ends the fast start. */
static void up_and_used(struct pair *pair, struct config config)
{
	pair_open(pair, config);
	pair->a.qp = end_create_qp(&pair->a);
	pair->config.profile = NULL;
	pair->b.qp = end_create_qp(&pair->b);
	pair_connect(pair);
	transfer(pair, IBV_WR_RDMA_WRITE, memory_new(pair->a.pd, 4096 * KIB, 0),
		 memory_new(pair->b.pd, 4096 * KIB, ACCESS_ALL));
}

TEST_F(profiles, longest_prefix_wins)
{
	up_and_used(PAIR, (struct config){});
	expect_settings(PAIR, "baseline  profile narrow", 1);
}

TEST_F(profiles, ipv6_goes_by_its_own_prefixes)
{
	up_and_used(PAIR, (struct config){ .ipv6 = true });
	expect_settings(PAIR, "adaptive  profile wide", 2);
}

TEST_F(profiles, application_can_name_one_and_override_it)
{
	up_and_used(PAIR, (struct config){ .profile = "wide", .setting = { "tx_flows", 3 } });
	expect_settings(PAIR, "adaptive  profile wide", 3);
}

TEST_F(profiles, unknown_name_is_refused)
{
	const struct metarocedv_qp_init_attr dv_attr = { .profile = "far" };
	struct ibv_qp_init_attr_ex attr;

	pair_open(PAIR, (struct config){});
	attr = qp_attr_for(A);
	EXPECT_REFUSAL(ENOENT, metarocedv_create_qp(A->context, &attr, &dv_attr));
}
