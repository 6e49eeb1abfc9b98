// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A program that finds verbs and the device's addresses the way that NCCL does. */

#include <arpa/inet.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "lib/harness.h"

/* By a handle of libibverbs itself, which a preloaded library does not come before. */
#define LOOK_UP(type, name, version) \
	((type)dlvsym(dlopen("libibverbs.so.1", RTLD_NOW), #name, version))
#define VERB(name) LOOK_UP(typeof(&(name)), name, "IBVERBS_1.1")

static bool file_says(const char *path, const char *expected)
{
	FILE *file = fopen(path, "r");
	char line[64] = "";

	require(file && fgets(line, sizeof(line), file));
	fclose(file);
	return !strcmp(line, expected);
}

TEST(device_and_its_gids_are_found)
{
	struct ibv_context *context;
	struct ibv_device **list;
	char text[PATH_MAX];
	union ibv_gid gid;
	int count;

	host_enter(&lab_hosts[0]);
	list = VERB(ibv_get_device_list)(&count);
	ASSERT_NE(NULL, list);
	ASSERT_GT(count, 0);
	ASSERT_STREQ("mru0", VERB(ibv_get_device_name)(list[count - 1]));
	context = VERB(ibv_open_device)(list[count - 1]);
	ASSERT_NE(NULL, context);

	ASSERT_EQ(0, VERB(ibv_query_gid)(context, 1, 0, &gid));
	EXPECT_STREQ(lab_hosts[0].ip4, inet_ntop(AF_INET, gid.raw + 12, text, sizeof(text)));
	ASSERT_EQ(0, VERB(ibv_query_gid)(context, 1, 1, &gid));
	ASSERT_EQ(1, inet_pton(AF_INET6, lab_hosts[0].ip6, text));
	EXPECT_EQ(0, memcmp(text, gid.raw, sizeof(gid)));
	EXPECT_TRUE(file_says("/sys/class/infiniband/mru0/ports/1/gid_attrs/types/0", "RoCE v2\n"));
	EXPECT_TRUE(file_says("/sys/class/infiniband/mru0/ports/1/gid_attrs/ndevs/0", "eth0\n"));
	EXPECT_NE(NULL, realpath("/sys/class/infiniband/mru0/device", text));

	EXPECT_EQ(0, VERB(ibv_dealloc_pd)(VERB(ibv_alloc_pd)(context)));
	EXPECT_EQ(0, VERB(ibv_close_device)(context));
	VERB(ibv_free_device_list)(list);
}

TEST(verb_that_does_not_exist_is_not_found)
{
	EXPECT_EQ(NULL, LOOK_UP(void *, ibv_open_device, "IBVERBS_0.0"));
	EXPECT_EQ(NULL, LOOK_UP(void *, ibv_no_such_verb, "IBVERBS_1.1"));
}
