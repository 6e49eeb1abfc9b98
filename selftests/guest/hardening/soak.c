// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Moves verified data until SIGTERM, for soak.sh: on one connection that lasts,
 * and on others that come and go.
 */

#include <inttypes.h>
#include <signal.h>

#include "lib/require.h"
#include "lib/work.h"

#define MESSAGES 100

static volatile sig_atomic_t stopping;

static void stop(int number)
{
	stopping = true;
}

static void move_data(const struct pair *pair)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ, READ_WITH_IMM,
	};

	stream(pair, MESSAGES, 64UL << noise() % 11, opcodes, sizeof(opcodes) / sizeof(*opcodes),
	       noise() % 2 ? ACCESS_ALL : ACCESS_RELAXED);
}

int main(void)
{
	struct pair lasting, passing;
	uint64_t rounds;

	signal(SIGTERM, stop);
	lab_init();
	pair_up(&lasting, (struct config){ .depth = 16 });
	pair_open(&passing, (struct config){ .depth = 16, .ipv6 = true });

	for (rounds = 0; !stopping; rounds++) {
		move_data(&lasting);
		move_data(&(struct pair){ lasting.config, lasting.b, lasting.a });

		passing.config.psn = noise() & 0xffffff;
		pair_create_qps(&passing);
		pair_connect(&passing);
		move_data(&passing);
		must(ibv_destroy_qp(passing.a.qp));
		must(ibv_destroy_qp(passing.b.qp));
	}
	pair_close(&lasting);
	pair_close(&passing);
	printf("# %" PRIu64 " messages on %" PRIu64 " connections\n", rounds * 3 * MESSAGES, rounds + 1);
	return !rounds;
}
