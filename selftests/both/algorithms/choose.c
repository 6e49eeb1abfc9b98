// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A program chooses its connection's algorithm by name. The example must be there already. */

#include "lib/harness.h"

FIXTURE(choose)
{
	struct pair pair;
};

FIXTURE_SETUP(choose)
{
}

FIXTURE_TEARDOWN(choose)
{
	pair_close(PAIR);
}

static void use(struct pair *pair, const char *setting, const char *name)
{
	pair_open(pair, (struct config){ .setting = { setting, 0 } });
	pair->a.qp = end_create_qp(&pair->a);
	pair->b.qp = end_create_qp(&pair->b);
	pair_connect(pair);
	transfer(pair, IBV_WR_RDMA_WRITE, memory_new(pair->a.pd, 64 * KIB, 0),
		 memory_new(pair->b.pd, 64 * KIB, ACCESS_ALL));
	lab_shell("nsenter --net=/run/netns/h0 metaroce paths --qp %u | grep -qw %s",
		  pair->a.qp->qp_num, name);
}

static struct ibv_qp *try_create(const struct end *end, const char *name, uint32_t value)
{
	struct metarocedv_setting setting = { name, value };
	struct metarocedv_qp_init_attr dv_attr = { .num_settings = 1, .settings = &setting };
	struct ibv_qp_init_attr_ex attr = qp_attr_for(end);

	return metarocedv_create_qp(end->context, &attr, &dv_attr);
}

TEST_F(choose, loaded_one)
{
	use(PAIR, "algorithm=swift", "swift");
}

TEST_F(choose, built_in_one)
{
	use(PAIR, "algorithm=baseline", "baseline");
}

TEST_F(choose, unknown_name_or_number_is_refused)
{
	pair_open(PAIR, (struct config){});
	EXPECT_REFUSAL(EINVAL, try_create(A, "algorithm=cubic", 0));
	EXPECT_REFUSAL(EINVAL, try_create(A, "algorithm=", 0));
	EXPECT_REFUSAL(EINVAL, try_create(A, "algorithm=swift", 1));
	EXPECT_REFUSAL(EINVAL, try_create(A, "algorithm", 63));
	EXPECT_REFUSAL(EINVAL, try_create(A, "algorithm", 64));
}
