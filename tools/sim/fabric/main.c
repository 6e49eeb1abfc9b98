// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One run of the transport on a simulated fabric. tools/sim/sim drives it. */
#include <stdio.h>
#include <time.h>

#include "measure.h"
#include "ping.h"
#include "stall.h"
#include "stream.h"
#include "topology.h"
#include "workload.h"

#define EVENTS_PER_GLANCE (1 << 18)

/* Beyond this, a sum of two times could overflow. */
#define END_OF_TIME (U64_MAX / 4)

/* The wall clock decides only when to print. */
static void glance(void)
{
	static time_t shown;

	if (!opt.progress || shown == time(NULL))
		return;
	shown = time(NULL);
	fprintf(stderr, "\r%s: %.0f%%, %.3f ms simulated\033[K", opt.progress,
		100 * measure_progress(), (double)sim_now / MS);
}

static void on_end(struct event *event)
{
}

/* Stops early when every stream has finished, or one has failed. */
static void run_until(u64 when)
{
	struct event end = { .fire = on_end };
	u64 events = 0;

	event_at(&end, when);
	while (event_pending(&end) && streams_finished < num_streams && !failed_qps) {
		event_step(when);
		/* From here on, the others have more than their share. */
		if (streams_finished)
			measure_shares();
		if (!(events++ % EVENTS_PER_GLANCE))
			glance();
	}
	event_cancel(&end);
}

int main(int argc, char **argv)
{
	options_parse(argc, argv);
	if (opt.dry_run)
		return 0;
	random_seed(opt.seed);
	topology_build(&stream_ops);
	stalls_start();
	workload_start();
	measure_prepare();
	ping_start();

	if (opt.warmup)
		run_until(opt.warmup);
	measure_begin();
	run_until(opt.time == UNSET ? END_OF_TIME : opt.warmup + opt.time);

	if (opt.progress)
		fputs("\r\033[K", stderr);
	measure_report();
	ping_report();
	return 0;
}
