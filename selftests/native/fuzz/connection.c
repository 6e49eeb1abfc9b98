// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Any bytes as the life of one connection.
 *
 * The unit tests' host is the judge. It aborts on a placement outside a buffer
 * or a key, a packet of ours that breaks section 9.2, a loop that does not end,
 * and memory or work that a reset does not give back.
 */
#include <stdio.h>
#include <stdlib.h>

#include "steps.h"

/* Longer conversations only slow the search. */
#define MAX_PACKETS 1500

static void (*const steps[])(struct input *in) = {
	step_mirror, step_mirror, step_mirror, step_request, step_request, step_recv, step_wait,
	step_mishap, step_replay, step_data, step_data, step_response, step_ack, step_nak,
	step_cancel, step_bytes,
};

#define TOTAL(id, name) { MRT_C_##id, #name },

static struct total {
	enum mrt_counter counter;
	const char *name;
	unsigned long long sum;
} totals[] = { MRT_COUNTERS(TOTAL) };

/* Shows how much of the protocol the run has seen. */
static void report(void)
{
	u32 i;

	for (i = 0; i < MRT_NUM_COUNTERS; i++)
		fprintf(stderr, "counter %s %llu\n", totals[i].name, totals[i].sum);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	return atexit(report);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input in = { data, size };
	u32 i;

	host_create();
	peer_reset();
	mirror_reset();
	step_configure(&in);
	step_open(&in);
	while (in.left && host.sent + host.acks < MAX_PACKETS) {
		steps[take8(&in) % ARRAY_SIZE(steps)](&in);
		require(conn.kept_bytes <= conn.cfg.qp_store_kib * 1024);
	}

	for (i = 0; i < MRT_NUM_COUNTERS; i++)
		totals[i].sum += conn.counters[totals[i].counter];
	host_destroy();
	return 0;
}
