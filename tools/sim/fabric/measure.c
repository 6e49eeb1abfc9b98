// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "link.h"
#include "measure.h"
#include "settling.h"
#include "stream.h"
#include "topology.h"
#include "workload.h"

/* In a timeline, if the run goes at the ideal rate. */
#define SAMPLES 200

/* A run can take far longer than that. Its samples then come half as often after each so many. */
#define SAMPLES_OF_A_PERIOD 1000

static struct {
	u64 at;
	u64 *arrived;		/* by stream */
	u64 counters[MRT_NUM_COUNTERS];
	struct link_totals links;
} start;

static struct {
	bool judged;
	double jain;
	double rival;		/* its mean rate, over that of the others */
} shares;

static struct {
	FILE *file;
	struct event event;
	u64 period;
	u64 arrived;
	u32 samples;
} timeline;

static u64 longest_queue;

static u64 total_arrived(void)
{
	struct stream *stream;
	u64 bytes = 0;

	for_each_stream(stream)
		bytes += stream->arrived;
	return bytes;
}

static u64 total_counter(enum mrt_counter counter)
{
	u64 total = 0;
	u32 host, qpn;

	for (host = 0; host < opt.nodes; host++)
		for (qpn = 0; qpn < nics[host].num_endpoints; qpn++)
			total += nics[host].endpoints[qpn]->conn.counters[counter];
	return total;
}

/* All streams are of one length. */
static double stream_bytes(void)
{
	return list_first_entry(&streams, struct stream, link)->total;
}

static double bit_rate(double bytes, u64 time)
{
	return time ? bytes * 8 * SECOND / time : 0;
}

static u64 take_longest_queue(void)
{
	u64 queue = link_totals.longest_queue;

	longest_queue = max(longest_queue, queue);
	link_totals.longest_queue = 0;
	return queue;
}

static void on_sample(struct event *event)
{
	u32 least = U32_MAX, most = 0;
	u64 arrived = total_arrived();
	struct stream *stream;
	double sum = 0;

	for_each_stream(stream) {
		u32 qwnd = stream->from->ep.conn.window.qwnd;

		least = min(least, qwnd);
		most = max(most, qwnd);
		sum += qwnd;
	}
	if (timeline.file)
		fprintf(timeline.file, "%.3f,%.6g,%.1f,%u,%.2f,%u\n", (double)sim_now / US,
			bit_rate(arrived - timeline.arrived, timeline.period) / 1e9,
			take_longest_queue() / 1024.0, least, sum / num_streams, most);
	timeline.arrived = arrived;
	if (!(++timeline.samples % SAMPLES_OF_A_PERIOD))
		timeline.period *= 2;
	event_at(event, sim_now + timeline.period);
}

static void open_timeline(void)
{
	timeline.file = fopen(opt.timeline, "w");
	if (!timeline.file)
		bad_flag("timeline", "%s: %s", opt.timeline, strerror(errno));
	fputs("time_us,goodput_gbps,longest_queue_kib,least_qwnd,mean_qwnd,most_qwnd\n",
	      timeline.file);
}

/* With a file or without: one event more can change the order of simultaneous ones. */
static void start_sampling(void)
{
	u64 length = opt.time != UNSET ? opt.warmup + opt.time :
		     stream_bytes() * 8 * SECOND / workload_ideal_rate();

	timeline.period = max(length / SAMPLES, opt.rtt);
	timeline.event.fire = on_sample;
	event_at(&timeline.event, timeline.period);
}

void measure_prepare(void)
{
	start.arrived = must_alloc(num_streams * sizeof(*start.arrived));
	if (opt.timeline)
		open_timeline();
	start_sampling();
	if (opt.workload == INCAST)
		settling_watch();
}

void measure_begin(void)
{
	struct stream *stream;
	u32 i = 0;

	start.at = sim_now;
	for_each_stream(stream)
		start.arrived[i++] = stream->arrived;
	for (i = 0; i < MRT_NUM_COUNTERS; i++)
		start.counters[i] = total_counter(i);
	start.links = link_totals;
	link_totals.longest_queue = 0;
	longest_queue = 0;
}

void measure_shares(void)
{
	double sum[2] = {}, count[2] = {}, squares = 0;
	struct stream *stream;
	u32 i = 0;

	if (shares.judged)
		return;
	for_each_stream(stream) {
		double bytes = stream->arrived - start.arrived[i++];
		bool rival = host_is_rival(host_of(stream->from));

		sum[rival] += bytes;
		count[rival]++;
		squares += bytes * bytes;
	}
	shares.judged = true;
	shares.jain = squares ? pow(sum[0] + sum[1], 2) / num_streams / squares : 0;
	shares.rival = sum[0] && count[1] ? sum[1] / count[1] / (sum[0] / count[0]) : 0;
}

double measure_progress(void)
{
	if (opt.time != UNSET)
		return (double)sim_now / (opt.warmup + opt.time);
	return total_arrived() / stream_bytes() / num_streams;
}

static double counted(enum mrt_counter counter)
{
	return total_counter(counter) - start.counters[counter];
}

static void report_packets(const char *name, double packets)
{
	printf("%s_percent %.3f\n", name, 100 * packets / fmax(counted(MRT_C_TX_PACKETS), 1));
}

static void report_settling(void)
{
	printf("unsettled_senders %u\n", num_streams - settling.senders);
	printf("window_error_packets %.2f\n", settling.worst_error);
	printf("early_error_packets %.2f\n", settling.worst_early_error);
	printf("settled_us %.1f\n", (double)settling.last_at / US);
}

/* Those of the senders that run --algorithm, over the whole run. */
static void report_algorithm_counters(void)
{
	struct stream *stream;
	u32 i;

	for (i = 0; i < METAROCE_CC_COUNTERS; i++) {
		unsigned long long sum = 0;

		for_each_stream(stream)
			if (!host_is_rival(host_of(stream->from)))
				sum += stream->from->ep.conn.cc.counters[i];
		if (sum)
			printf("cc_%u %llu\n", i, sum);
	}
}

void measure_report(void)
{
	double bytes = total_arrived(), rate;
	u32 i;

	for (i = 0; i < num_streams; i++)
		bytes -= start.arrived[i];
	rate = bit_rate(bytes, sim_now - start.at);
	measure_shares();
	take_longest_queue();

	printf("time_us %.1f\n", (double)(sim_now - start.at) / US);
	printf("goodput_gbps %.6g\n", rate / 1e9);
	printf("of_ideal_percent %.2f\n", 100 * rate / num_streams / workload_ideal_rate());
	printf("jain %.4f\n", shares.jain);
	if (opt.rival != UNSET)
		printf("rival_share %.3f\n", shares.rival);
	if (opt.workload == INCAST)
		report_settling();
	report_packets("marked", link_totals.marked - start.links.marked);
	report_packets("dropped", link_totals.dropped - start.links.dropped);
	report_packets("resent", counted(MRT_C_TX_RETRANSMITS));
	report_packets("timed_out", counted(MRT_C_TX_RETRANSMITS_TIMEOUT));
	report_packets("spurious", counted(MRT_C_RX_RETRANSMITS_SPURIOUS));
	printf("longest_queue_kib %.0f\n", longest_queue / 1024.0);
	printf("failed_qps %u\n", failed_qps);
	report_algorithm_counters();

	if (timeline.file && fclose(timeline.file))
		bad_flag("timeline", "%s: %s", opt.timeline, strerror(errno));
}
