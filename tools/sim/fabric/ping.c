// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>

#include "ping.h"
#include "stream.h"
#include "topology.h"
#include "workload.h"

static struct {
	struct stream *stream;
	struct event next;
	u64 posted_at;
	u64 unloaded;		/* the round trip of one, with no queue anywhere */
	u64 *times;
	u32 count;
} ping;

static void on_next(struct event *event)
{
	ping.posted_at = sim_now;
	stream_offer(ping.stream, opt.ping);
}

/* The pause is random, so that pings do not keep in step with the other traffic. */
static void on_completion(struct stream *stream)
{
	if (ping.posted_at >= opt.warmup) {
		if (!ping.count || is_power_of_2(ping.count))
			ping.times = must_resize(ping.times, 2 * (ping.count + 1) * sizeof(u64));
		ping.times[ping.count++] = sim_now - ping.posted_at;
	}
	event_at(&ping.next, sim_now + random_in(0, ping.unloaded));
}

void ping_start(void)
{
	struct stream *first = list_first_entry(&streams, struct stream, link);
	u32 from = host_of(first->from), to = host_of(first->to);

	if (opt.ping == UNSET)
		return;
	ping.stream = stream_create(qp_connect(from, to), ENDLESS, 0);
	ping.stream->on_completion = on_completion;
	ping.unloaded = topology_rtt(from, to, workload_packet_bytes() - opt.mtu + opt.ping);
	ping.next.fire = on_next;
	event_at(&ping.next, 0);
}

static int compare_times(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

static double percentile(u32 percent)
{
	u64 rank = DIV_ROUND_UP((u64)ping.count * percent, 100);

	return (double)ping.times[rank - 1] / ping.unloaded;
}

void ping_report(void)
{
	if (opt.ping == UNSET)
		return;
	printf("pings %u\n", ping.count);
	if (!ping.count)
		return;
	qsort(ping.times, ping.count, sizeof(u64), compare_times);
	printf("ping_median_rtts %.3f\n", percentile(50));
	printf("ping_p99_rtts %.3f\n", percentile(99));
}
