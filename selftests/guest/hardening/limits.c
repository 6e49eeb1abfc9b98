// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each number of objects that the device reports can be had, and not one more. */

#include "lib/harness.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	1800

/* The fixture's own, and those of ib_core's management QP. */
#define IN_USE	4

static void *make_pd(const struct end *end)
{
	return ibv_alloc_pd(end->context);
}

static void *make_cq(const struct end *end)
{
	return ibv_create_cq(end->context, 1, NULL, NULL, 0);
}

static void *make_qp(const struct end *end)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_for(end);

	attr.cap = (struct ibv_qp_cap){ 1, 1, 1, 1, 0 };
	return ibv_create_qp_ex(end->context, &attr);
}

static void *make_srq(const struct end *end)
{
	return ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){ .attr = { 1, 1, 0 } });
}

static void *make_mr(const struct end *end)
{
	static char byte;

	return ibv_reg_mr(end->pd, &byte, 1, IBV_ACCESS_LOCAL_WRITE);
}

static void *make_mw(const struct end *end)
{
	return ibv_alloc_mw(end->pd, IBV_MW_TYPE_1);
}

static void *make_ah(const struct end *end)
{
	struct ibv_ah_attr attr = peer_address(end);

	return ibv_create_ah(end->pd, &attr);
}

FIXTURE_VARIANT(objects)
{
	size_t limit;		/* where in struct ibv_device_attr */
	void *(*make)(const struct end *end);
	int (*destroy)(void *object);
};

PAIR_FIXTURE(objects, pair_up(PAIR, (struct config){}));

#define OBJECT(name, verb)						\
	static int destroy_##name(void *object) { return verb(object); }	\
	FIXTURE_VARIANT_ADD(objects, name) {				\
		offsetof(struct ibv_device_attr, max_##name), make_##name, destroy_##name	\
	}

OBJECT(pd, ibv_dealloc_pd);
OBJECT(cq, ibv_destroy_cq);
OBJECT(qp, ibv_destroy_qp);
OBJECT(srq, ibv_destroy_srq);
OBJECT(mr, ibv_dereg_mr);
OBJECT(mw, ibv_dealloc_mw);
OBJECT(ah, ibv_destroy_ah);

TEST_F(objects, limit_is_exact)
{
	struct ibv_device_attr attr;
	int limit, count = 0;
	void **objects;

	ASSERT_EQ(0, ibv_query_device(A->context, &attr));
	memcpy(&limit, (char *)&attr + variant->limit, sizeof(limit));
	objects = calloc(limit + 1, sizeof(*objects));
	require(objects);
	for (; count <= limit; count++) {
		objects[count] = variant->make(A);
		if (!objects[count])
			break;
	}
	EXPECT_EQ(ENOMEM, errno);
	ASSERT_LE(count, limit);
	ASSERT_GE(count, limit - IN_USE);

	ASSERT_EQ(0, variant->destroy(objects[0]));
	objects[0] = variant->make(A);
	ASSERT_NE(NULL, objects[0]);
	EXPECT_REFUSAL(ENOMEM, variant->make(A));
	while (count--)
		must(variant->destroy(objects[count]));
	free(objects);
	exercise(PAIR);
}

PAIR_FIXTURE(multicast, pair_up(PAIR, (struct config){ .type = IBV_QPT_UD }));

static int join(struct ibv_qp *qp, int group)
{
	const union ibv_gid gid = { .raw = { 0xff, 0x0e, [14] = 1 + group / 256, group % 256 } };

	return ibv_attach_mcast(qp, &gid, 0);
}

TEST_F(multicast, groups)
{
	struct ibv_device_attr attr;

	ASSERT_EQ(0, ibv_query_device(A->context, &attr));
	for (int i = 0; i < attr.max_mcast_grp; i++)
		ASSERT_EQ(0, join(A->qp, i));
	EXPECT_EQ(ENOMEM, join(A->qp, attr.max_mcast_grp));
}

TEST_F(multicast, members_of_a_group)
{
	struct ibv_device_attr attr;

	ASSERT_EQ(0, ibv_query_device(A->context, &attr));
	for (int i = 0; i < attr.max_mcast_qp_attach; i++)
		ASSERT_EQ(0, join(end_create_qp(A), 0));
	EXPECT_EQ(ENOMEM, join(A->qp, 0));
}
