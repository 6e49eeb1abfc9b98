// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An unprivileged process rewrites its rings at random, while it and another move data. */

#include <pthread.h>

#include "lib/harness.h"
#include "lib/mappings.h"
#include "metaroce-abi.h"

#define POSTS		200
#define LENGTH		(5 * KIB)
#define ENTRY_BYTES	(4 * KIB - sizeof(struct metaroce_ring))

enum { UNHARMED, FAILED, HARMED };

static const enum ibv_wr_opcode opcodes[] = {
	IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE,
};

static struct mapping rings[MAX_MAPPINGS];
static size_t num_rings;

/* Mostly small changes, which leave an entry nearly valid. */
static void scribble(uint64_t dice)
{
	struct metaroce_ring *ring = rings[(dice >> 8) % num_rings].start;
	uint32_t *words[] = { &ring->producer, &ring->consumer, &ring->flags };
	uint32_t value = dice >> 32;

	if (dice % 16 > 2)
		ring->entries[value % ENTRY_BYTES] ^= 1 << (dice >> 4) % 8;
	else
		*words[dice % 16] += dice & 0xe0 ? value % 5 - 2 : value;
}

static void *keep_scribbling(void *seed)
{
	for (;;) {
		scribble((uint64_t)nrand48(seed) << 32 | nrand48(seed));
		usleep(200);
	}
	return NULL;
}

static void empty(const struct end *end)
{
	struct ibv_wc wc[8];

	ibv_poll_cq(end->send_cq, ARRAY_SIZE(wc), wc);
	ibv_poll_cq(end->recv_cq, ARRAY_SIZE(wc), wc);
}

/* Whatever its rings say, nothing outside its regions may change. */
static int one_round(unsigned short round)
{
	static unsigned short seed[3];
	struct span local, remote;
	struct pair pair;
	pthread_t thread;
	bool harmed;

	pair_up(&pair, (struct config){ .depth = 8 });
	local = memory_new(pair.a.pd, 4 * LENGTH, ACCESS_ALL);
	remote = memory_new(pair.b.pd, 4 * LENGTH, ACCESS_ALL);
	num_rings = list_mappings(rings);
	seed[2] = round;
	must(pthread_create(&thread, NULL, keep_scribbling, seed));

	for (int i = 0; i < POSTS; i++) {
		enum ibv_wr_opcode opcode = opcodes[i % ARRAY_SIZE(opcodes)];

		if (consumes_receive(opcode))
			try_post_recv(pair.b.qp, i, slot(remote, 1, LENGTH));
		try_post(pair.a.qp, request(i, opcode, slot(local, 1, LENGTH), slot(remote, 2, LENGTH)));
		empty(&pair.a);
		empty(&pair.b);
		usleep(200);
	}

	harmed = qp_state(pair.a.qp) == IBV_QPS_ERR || qp_state(pair.b.qp) == IBV_QPS_ERR;
	must(move_qp(pair.a.qp, IBV_QPS_ERR));
	must(move_qp(pair.b.qp, IBV_QPS_ERR));
	expect_anything(local);
	expect_anything(remote);
	require(memory_as_expected());
	return harmed ? HARMED : UNHARMED;
}

static void run_rounds(void)
{
	int rounds = getenv("SELFTEST_FULL") ? 200 : 12, harmed = 0;

	become_unprivileged();
	for (int round = 0; round < rounds; round++) {
		pid_t child = fork();
		int status;

		if (!child)
			_exit(one_round(round));
		require(waitpid(child, &status, 0) == child);
		require(WIFEXITED(status) && WEXITSTATUS(status) != FAILED);
		harmed += WEXITSTATUS(status) == HARMED;
	}
	printf("# the kernel failed a QP in %d of %d rounds\n", harmed, rounds);
	fflush(stdout);
	require(harmed);
}

TEST(scribbling_under_traffic_harms_only_the_scribbler)
{
	/* First, so that it inherits none of our rings. */
	pid_t scribbler = fork();
	struct pair pair;
	int status;

	ASSERT_LE(0, scribbler);
	if (!scribbler) {
		run_rounds();
		_exit(0);
	}

	pair_up(&pair, (struct config){ .depth = 8 });
	do {
		stream(&pair, 50, 2 * LENGTH, opcodes, ARRAY_SIZE(opcodes), ACCESS_ALL);
	} while (!waitpid(scribbler, &status, WNOHANG));
	EXPECT_EQ(0, status);
	pair_close(&pair);
}
