// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <math.h>

#include "stall.h"
#include "topology.h"

/* By host */
static struct event *stalls;

static u64 exponential(double mean)
{
	return -mean * log((double)random_in(1, WHOLE) / WHOLE);
}

static u64 gap(void)
{
	return exponential((double)opt.stall * (WHOLE - opt.busy) / opt.busy);
}

static void on_stall(struct event *event)
{
	u64 length = exponential(opt.stall);

	nic_stall(&nics[event - stalls], length);
	event_at(event, sim_now + length + gap());
}

void stalls_start(void)
{
	u32 host;

	if (!opt.stall)
		return;
	stalls = must_alloc(opt.nodes * sizeof(*stalls));
	for (host = 0; host < opt.nodes; host++) {
		stalls[host].fire = on_stall;
		event_at(&stalls[host], gap());
	}
}
