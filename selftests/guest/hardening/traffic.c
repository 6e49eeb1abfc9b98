// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keeps a connection busy in both directions, for teardown.sh, and says how it fares:
 *
 *	flowing		requests are completing
 *	flushed		one failed, and all that were posted have completed since
 *	verified	after SIGUSR1, all completed, and the connection moved new data
 */

#include <signal.h>

#include "lib/require.h"
#include "lib/work.h"

#define DEPTH	6
#define LENGTH	(24 * KIB)

struct side {
	struct end *end;
	struct side *peer;
	struct span memory;
	unsigned int posted, completed, receives;
};

static volatile sig_atomic_t stopping;
static bool broken;

static void stop(int number)
{
	stopping = true;
}

static void post_next(struct side *side)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND,
	};
	enum ibv_wr_opcode opcode = opcodes[side->posted % 3];
	struct span local = slot(side->memory, side->posted % DEPTH, LENGTH);
	struct span remote = slot(side->peer->memory, DEPTH + side->posted % DEPTH, LENGTH);

	if (is_send(opcode)) {
		broken = try_post_recv(side->peer->end->qp, 0, remote);
		side->peer->receives += !broken;
	}
	broken = broken || try_post(side->end->qp, request(side->posted, opcode, local, remote));
	side->posted += !broken;
}

/* True while anything is still to complete. */
static bool serve(struct side *side)
{
	struct ibv_wc wc;

	while (!broken && !stopping && side->posted - side->completed < DEPTH)
		post_next(side);
	while (ibv_poll_cq(side->end->send_cq, 1, &wc) == 1) {
		require(wc.wr_id == side->completed++);
		broken |= wc.status;
	}
	while (ibv_poll_cq(side->end->recv_cq, 1, &wc) == 1) {
		require(side->receives--);
		broken |= wc.status;
	}
	return side->posted != side->completed || side->receives;
}

static void run(struct side *a, struct side *b)
{
	struct patience patience = { .what = "a completion" };
	bool flowing = false, failed = false, busy = true;

	while (busy || !(broken || stopping)) {
		unsigned int before = a->completed + b->completed;

		busy = serve(a);
		busy |= serve(b);
		if (a->completed + b->completed != before)
			patience.rounds = 0;
		keep_waiting(&patience);

		if (!flowing && a->completed > DEPTH && b->completed > DEPTH) {
			flowing = true;
			puts("flowing");
		}
		/* The end that is left would take seconds to give up. */
		if (broken && !failed) {
			failed = true;
			move_qp(a->end->qp, IBV_QPS_ERR);
			move_qp(b->end->qp, IBV_QPS_ERR);
		}
	}
}

int main(void)
{
	struct pair pair;
	struct side b, a = { .end = &pair.a, .peer = &b };

	b = (struct side){ .end = &pair.b, .peer = &a };
	setlinebuf(stdout);
	signal(SIGUSR1, stop);
	lab_init();
	pair_up(&pair, (struct config){});
	a.memory = memory_new(pair.a.pd, 2 * LENGTH * DEPTH, ACCESS_ALL);
	b.memory = memory_new(pair.b.pd, 2 * LENGTH * DEPTH, ACCESS_ALL);

	run(&a, &b);
	expect_anything(a.memory);
	expect_anything(b.memory);
	if (!broken)
		exercise(&pair);
	require(memory_as_expected());
	puts(broken ? "flushed" : "verified");
	return 0;
}
