// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One seed from start to end. */
#include "world.h"

#define MAX_STREAMS	4
#define PATIENCE	(300 * SECOND)

enum mishap {
	MISHAP_NONE,
	MISHAP_REVOKE,		/* one of a stream's keys */
	MISHAP_FAIL,		/* one of its QPs */
	MISHAP_CUT_SHORT,	/* all QPs are destroyed under traffic */
	NUM_MISHAPS
};

/* Each stream has a tag of the one connection, and runs in either direction. */
struct app {
	struct stream stream;
	struct event tick;
	u64 interval;
	u32 requests;
	bool busy;		/* another CPU has overtaken it */
	bool done;
};

const u32 default_seeds = 800;

static struct native_device *hosts[2];
static struct app apps[MAX_STREAMS];
static struct native_qp *qps[MAX_STREAMS][2];
static u32 num_apps;
static enum mishap mishap;
static u64 mishap_at;
static bool cut_short;

static u64 counters[MRN_NUM_COUNTERS], succeeded[STREAM_KINDS], failed_streams;

static bool is_short_of_memory(void)
{
	return chance(weather.no_memory);
}

static void on_tick(struct event *event)
{
	struct app *app = container_of(event, struct app, tick);
	struct stream *stream = &app->stream;
	u32 batch = random_in(1, stream->depth);

	app->busy = true;
	stream_watch(stream);
	if (stream_poll(stream))
		app->interval = random_in(1, 20) * US;
	else
		app->interval += app->interval / 8;
	while (batch-- && stream->posted < app->requests && stream_post(stream))
		;
	if (chance(0.7))
		stream_post_recvs(stream);
	app->busy = false;

	app->done = stream->failed ? stream->completed == stream->posted :
				     stream->retired == app->requests;
	/* A receiver cannot know that its peer has failed. */
	app->done |= stream->may_fail && stream->completed == app->requests;
	if (!app->done)
		event_at(event, sim_now + app->interval);
}

static bool is_claiming(void)
{
	return !list_empty(&mrn_conn(qps[0][0]->nic.engine)->claims) ||
	       !list_empty(&mrn_conn(qps[0][1]->nic.engine)->claims);
}

/* It strikes while the NIC is in the middle of something, and the program reacts at once. */
static void maybe_strike(void)
{
	struct app *app = &apps[random_in(0, num_apps - 1)];
	u32 i;

	if (sim_now < mishap_at || app->busy || !chance(is_claiming() ? 0.7 : 0.02))
		return;
	mishap_at = U64_MAX;
	trace("mishap %d for stream %td", mishap, app - apps);
	for (i = 0; i < num_apps; i++)
		apps[i].stream.may_fail |= app == apps || app == &apps[i];
	app->busy = true;
	if (mishap == MISHAP_REVOKE)
		stream_revoke(&app->stream, random_in(0, STREAM_LIBRARY));
	else if (mishap == MISHAP_FAIL)
		native_qp_move(chance(0.5) ? app->stream.from : app->stream.to, MRN_QPS_ERR);
	else
		cut_short = true;
	stream_poll(&app->stream);
	app->busy = false;
}

static void plan_hosts(void)
{
	u32 i;

	memset(&weather, 0, sizeof(weather));
	plan_weather(&weather);
	plan_planes(&weather);
	wire_start();
	for (i = 0; i < 2; i++) {
		struct mrt_device *transport;

		hosts[i] = native_device_create(i, wire_output);
		hosts[i]->has_room = wire_has_room;
		plan_config(&hosts[i]->nic.config);
		transport = &hosts[i]->nic.transport;
		transport->present_ports = BIT(weather.planes) - 1;
		transport->ready_ports = transport->present_ports;
	}
	hosts[0]->peer = hosts[1];
	hosts[1]->peer = hosts[0];
}

static void connect_hosts(u32 mtu)
{
	u32 i, host, psn = random_u64();

	for (i = 0; i < num_apps; i++) {
		for (host = 0; host < 2; host++) {
			struct native_qp_shape shape = { MRN_QPT_RC, STREAM_MAX_DEPTH, STREAM_MAX_SGE };

			if (i)
				shape.cmd = (struct metaroce_create_qp){
					METAROCE_QP_TAG, qps[0][host]->nic.num, i,
				};
			qps[i][host] = native_qp_create(hosts[host], &shape);
			native_expect(qps[i][host], "a QP was refused");
		}
	}
	for (host = 0; host < 2; host++)
		native_expect(!native_qp_start(qps[0][host], qps[0][!host]->nic.num, mtu, psn),
			      "a connection does not open");
}

static void plan_app(u32 i, u32 mtu)
{
	struct app *app = &apps[i];
	bool way = chance(0.5);

	*app = (struct app){
		.stream = {
			qps[i][way], qps[i][!way], random_u64(),
			.kinds = chance(0.5) ? BIT(STREAM_KINDS) - 1 : random_in(1, 15),
			.depth = pick(1, 2, 4, STREAM_MAX_DEPTH),
			.most_len = min(pick(1, 8, 40) * mtu, 100000),
			.block_shift = pick(0, 12, 12),
			.relaxed = chance(0.3),
		},
		.tick = { on_tick },
		.interval = US,
		.requests = random_in(1, 30),
	};
	stream_open(&app->stream);
	event_at(&app->tick, random_in(0, 50 * US));
}

static bool all_done(void)
{
	u32 i;

	for (i = 0; i < num_apps; i++)
		if (!apps[i].done)
			return false;
	return true;
}

/* The program takes its memory back as soon as the QP that used it is gone. */
static void tear_down(void)
{
	u32 i, kind;

	virtual_interloper = NULL;
	for (i = 0; i < num_apps; i++)
		event_cancel(&apps[i].tick);
	if (chance(0.5))
		native_qp_move(qps[0][chance(0.5)], MRN_QPS_RESET);
	for (i = 0; i < num_apps; i++) {
		struct stream *stream = &apps[i].stream;

		native_expect(!stream->failed || stream->from->reason || stream->to->reason ||
			      !stream->from->nic.state || !stream->to->nic.state,
			      "a QP has failed for no reason");
		native_qp_destroy(stream->to);
		native_qp_destroy(stream->from);
		stream_close(stream);
		failed_streams += stream->failed;
		for (kind = 0; kind < STREAM_KINDS; kind++)
			succeeded[kind] += stream->succeeded[kind];
	}
}

static void check_end(void)
{
	struct mrn_totals totals;
	u32 i, host;

	while (event_step(U64_MAX))
		native_expect(sim_now < 2 * PATIENCE, "the hosts never fall idle");
	virtual_overtaking = 0;
	for (host = 0; host < 2; host++) {
		mrn_conns_reap(&hosts[host]->nic, true);
		mrn_device_totals(&hosts[host]->nic, &totals);
		native_expect(!totals.counters[MRT_C_RX_BAD_CRC], "an mCRC was bad");
		for (i = 0; i < MRN_NUM_COUNTERS; i++)
			counters[i] += totals.counters[i];
	}
	native_device_destroy(hosts[0]);
	native_device_destroy(hosts[1]);
}

/* A run that fails ends the program. */
const char *run_seed(u64 seed)
{
	u32 i, mtu;

	random_seed(seed);
	virtual_start();
	plan_hosts();
	mtu = pick(256, 1024, 4096, 4096, 8192);
	num_apps = random_in(1, MAX_STREAMS);
	connect_hosts(mtu);
	for (i = 0; i < num_apps; i++)
		plan_app(i, mtu);
	cut_short = false;
	mishap = chance(0.4) ? MISHAP_NONE : random_in(1, NUM_MISHAPS - 1);
	mishap_at = mishap ? random_in(0, pick(100, 1000) * US) : U64_MAX;
	virtual_interloper = maybe_strike;

	native_is_short_of_memory = is_short_of_memory;
	virtual_overtaking = rate(0.9, 0.8);
	while (!all_done() && !cut_short && event_step(U64_MAX))
		native_expect(sim_now < PATIENCE, "a stream is stuck");
	tear_down();
	check_end();
	native_is_short_of_memory = NULL;
	virtual_stop();
	return NULL;
}

#define MET_COUNTER(id) met(#id, counters[MRT_C_##id])
#define MET_KIND(id) met(#id, succeeded[STREAM_##id])

void report_coverage(void)
{
	report(MET_KIND(SEND) && MET_KIND(WRITE) && MET_KIND(WRITE_IMM) && MET_KIND(READ) &&
	       MET_KIND(FETCH_ADD) && met("failed streams", failed_streams),
	       "every kind of request completed, and streams failed");
	report(MET_COUNTER(TX_RETRANSMITS_SACK) && MET_COUNTER(TX_RETRANSMITS_TIMEOUT) &&
	       MET_COUNTER(RX_DUPLICATE) && MET_COUNTER(RX_KEPT) && MET_COUNTER(RX_STORE_FULL) &&
	       MET_COUNTER(TX_BRNR) && MET_COUNTER(NO_MEMORY) && MET_COUNTER(TX_DROPPED) &&
	       met("full queues", refusals) && met("overtakes", virtual_overtakes),
	       "every kind of recovery ran, and CPUs overtook each other");
}
