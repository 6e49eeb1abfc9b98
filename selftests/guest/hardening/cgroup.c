// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What connections allocate is charged to the memory cgroup of the process that made them. */

#include <inttypes.h>

#include "lib/harness.h"

#define CONNECTIONS	150
#define DEPTH		64

static int64_t scan(const char *directory, const char *name, const char *format)
{
	char line[512];
	int64_t value;
	FILE *file;

	snprintf(line, sizeof(line), "%s/%s", directory, name);
	file = fopen(line, "r");
	require(file);
	do
		require(fgets(line, sizeof(line), file));
	while (sscanf(line, format, &value) != 1);
	fclose(file);
	return value;
}

struct reading {
	const char *cgroup;
	int64_t all, charged;
};

static struct reading read_memory(const char *cgroup)
{
	return (struct reading){
		.cgroup = cgroup,
		.all = scan("/proc", "meminfo", "SUnreclaim: %" SCNd64) * 1024,
		.charged = scan(cgroup, "memory.stat", "slab_unreclaimable %" SCNd64),
	};
}

/* The kernel has grown by at least @least, and the cgroup has paid for three quarters. */
static void expect_charge(struct reading *before, const char *step, int64_t least)
{
	struct reading now = read_memory(before->cgroup);
	int64_t all = now.all - before->all, charged = now.charged - before->charged;

	if (all < least || charged < all * 3 / 4)
		fail("%s took %" PRId64 " bytes, of which %" PRId64 " were charged", step, all, charged);
	*before = now;
}

/* In one call, so that the driver takes many before it learns that the peer has no receives. */
static void fill_send_queue(struct ibv_qp *qp, struct span local)
{
	struct request send = request(0, IBV_WR_SEND, local, NOTHING);

	send.wr.send_flags = IBV_SEND_INLINE;
	post_many(qp, send, DEPTH);
}

PAIR_FIXTURE(cgroup, pair_open(PAIR, (struct config){
	.depth = DEPTH, .setting = { "tx_flows", 256 },
}));

TEST_F(cgroup, pays_for_flows_and_requests_wherever_they_are_allocated)
{
	const char *cgroup = getenv("TEST_CGROUP");
	static struct pair pairs[CONNECTIONS];
	struct reading reading;
	struct span local;

	/* run.sh has made it. */
	require(cgroup);
	lab_shell("echo %d >%s/cgroup.procs", getpid(), cgroup);
	local = memory_new(A->pd, MAX_INLINE, 0);
	reading = read_memory(cgroup);
	for (int i = 0; i < CONNECTIONS; i++)
		pair_add_connection(&pairs[i], PAIR);
	expect_charge(&reading, "connecting", 4 * MIB);

	/* From here on it is softirqs, pollers and a process outside the cgroup that allocate. */
	lab_shell("echo %d >%s/../cgroup.procs", getpid(), cgroup);
	for (int i = 0; i < CONNECTIONS; i++)
		fill_send_queue(pairs[i].a.qp, local);
	expect_charge(&reading, "sending", MIB);
}
