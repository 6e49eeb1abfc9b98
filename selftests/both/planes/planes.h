/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What each of the four planes carries. */
#ifndef PLANES_H
#define PLANES_H

#include <sys/wait.h>

#include "lib/harness.h"

#define PLANES		4
#define ALL_PLANES	0xfU

/* More than neighbour discovery sends in a round, and less than one full packet. */
#define IDLE_BYTES	2000
#define PROBE_BYTES	4220

#define IN_H0		"nsenter --net=/run/netns/h0 "

struct meter {
	const struct host *host;
	uint64_t bytes[PLANES];
};

/* The planes by which the host has sent more than @least bytes since the last call. */
static inline unsigned int meter_read(struct meter *meter, uint64_t least)
{
	unsigned int busy = 0;
	char name[16];

	for (int plane = 0; plane < PLANES; plane++) {
		uint64_t before = meter->bytes[plane];

		snprintf(name, sizeof(name), "plane%d", plane);
		meter->bytes[plane] = host_bytes_sent(meter->host, name);
		busy |= (meter->bytes[plane] - before > least) << plane;
	}
	return busy;
}

static inline struct meter meter_start(const struct host *host)
{
	struct meter meter = { .host = host };

	meter_read(&meter, 0);
	return meter;
}

/* The host's probes, and its answers to those of its peer. */
static inline uint64_t probes_sent(const struct host *host)
{
	return host_counter(host, "tx_port_probes") + host_counter(host, "rx_echo");
}

/*
 * Moves verified data, and returns the planes by which @pair->a sent it. The long
 * Write opens flows for them all: short messages may each be acked before the next.
 */
static inline unsigned int round_of_traffic(const struct pair *pair)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_SEND, IBV_WR_RDMA_READ,
	};
	struct span local = memory_new(pair->a.pd, 512 * KIB, 0);
	struct span remote = memory_new(pair->b.pd, 512 * KIB, ACCESS_ALL);
	uint64_t probes = probes_sent(pair->a.host);
	struct meter meter = meter_start(pair->a.host);

	transfer(pair, IBV_WR_RDMA_WRITE, local, remote);
	stream(pair, 16, 48 * KIB, opcodes, ARRAY_SIZE(opcodes), ACCESS_ALL);
	memory_free(local);
	memory_free(remote);
	probes = probes_sent(pair->a.host) - probes;
	return meter_read(&meter, IDLE_BYTES + probes * PROBE_BYTES);
}

static inline void await_planes(const struct pair *pair, unsigned int planes)
{
	struct patience patience = { .what = "traffic to take the right planes", .rounds = 50 };

	while (round_of_traffic(pair) != planes)
		keep_waiting(&patience);
}

static inline void under_traffic(const struct pair *pair, const char *command)
{
	pid_t child = fork();
	int status;

	require(child >= 0);
	if (!child) {
		lab_shell("%s", command);
		_exit(0);
	}
	while (!waitpid(child, &status, WNOHANG))
		round_of_traffic(pair);
	require(!status);
}

#endif /* PLANES_H */
