// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One seed from start to end. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "world.h"

/* Far more than any run needs that is making progress. */
#define NONSENSE_EVERY 16
#define EVENTS_PER_RUN		3000000
#define EVENTS_PER_REQUEST	2000

struct world world;
struct coverage coverage;
#ifdef __SANITIZE_ADDRESS__
const u32 default_seeds = 800;
#else
const u32 default_seeds = 3200;
#endif

static jmp_buf escape;
static char failure[200];

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(failure, sizeof(failure), format, args);
	va_end(args);
	longjmp(escape, 1);
}

static void check_invariants(struct mrt_conn *conn)
{
	const struct mrt_config *cfg = &conn->cfg;
	const struct mrt_window *win = &conn->window;
	u32 i, fwnd = 0, outstanding = 0, travelling = 0, active = 0;

	if (!conn->open)
		return;
	for (i = 0; i < cfg->tx_flows; i++) {
		const struct mrt_tx_flow *flow = &conn->flows[i];

		expect(flow->fwnd <= (i < conn->num_flows ? cfg->fwnd_max : 0),
		       "flow %u has an FWND of %u", i, flow->fwnd);
		fwnd += flow->fwnd;
		active += !!flow->fwnd;
		outstanding += flow->outstanding;
		travelling += flow->repair == MRT_FLOW_PROBING ? 0 :
			      flow->outstanding - flow->num_lost - flow->num_deferred;
	}
	expect(win->qwnd == fwnd, "QWND is %u, and the sum of FWND %u", win->qwnd, fwnd);
	expect(mrt_in_fast_start(win) ||
	       win->qwnd >= min(cfg->qwnd_min, conn->num_flows * cfg->fwnd_max),
	       "QWND is below QWND_min");
	expect(win->active_flows == active, "the count of active flows is wrong");
	expect(conn->outstanding == outstanding, "the count of outstanding packets is wrong");
	expect(conn->travelling == travelling, "the count of travelling packets is wrong");
	expect(!outstanding || conn->deadline != MRT_NEVER, "packets are out, and no timer runs");
	expect(conn->kept_bytes <= cfg->qp_store_kib * 1024, "the store is over its limit");
	/* Each tag's first in line is admitted without regard to those that wait. */
	expect(conn->responses + conn->waiting_reads <= 2 * cfg->max_responses + MAX_TAGS,
	       "there are too many responses");
}

static void check_queue(const struct queue *queue)
{
	ptrdiff_t id = queue - world.queues;

	if (queue->failed)
		return;
	expect(queue->completed == queue->num_ops, "queue %td is stuck at request %u of %u", id,
	       queue->first_incomplete, queue->num_ops);
	expect(!queue->fault, "queue %td has survived fault %d", id, queue->fault);
	expect(queue->peer->failed || queue->first_unreceived == queue->num_consumers,
	       "message %u of queue %td is never received", queue->first_unreceived, id);
}

static void check_idle(struct mrt_conn *conn)
{
	u32 i;

	expect(conn->deadline == MRT_NEVER && !mrt_can_transmit(conn), "a connection is not idle");
	expect(!conn->outstanding && !conn->reads && !conn->responses && !conn->waiting_reads &&
	       !conn->kept_bytes, "an idle connection holds messages");
	expect(list_empty(&conn->spare_packets), "an idle connection holds spare packets");
	for (i = 0; i < MRT_NUM_COUNTERS; i++)
		coverage.counters[i] += conn->counters[i];
}

static void check_pool(const struct pool *pool)
{
	expect(pool->completed == pool->taken, "a receive is never given back");
}

static void check_end(void)
{
	struct queue *queue;
	struct side *side;
	u32 i;

	for_each_queue(queue)
		check_queue(queue);
	for_each_side(side)
		check_idle(&side->ep.conn);
	for (i = 0; i < ARRAY_SIZE(world.hosts); i++) {
		const struct mrt_device *dev = &world.hosts[i].nic.dev;
		const struct mrt_peer *peer;

		expect(!atomic_read(&dev->senders), "an idle device counts a sender");
		expect(!atomic_read(&dev->kept_bytes), "an idle device keeps bytes");
		for (peer = dev->peers; peer < dev->peers + MRT_PEERS; peer++)
			expect(!atomic_read(&peer->newcomer_packets), "a newcomer has not left");
	}

	for_each_queue(queue)
		queue->may_fail = true;
	for_each_side(side)
		mrt_conn_reset(&side->ep.conn);
	expect(!world.allocations, "%ld allocations leak", world.allocations);
	for_each_queue(queue)
		check_pool(queue->pool);
}

static void free_world(void)
{
	struct queue *queue;
	u32 i;

	for_each_queue(queue)
		ops_retire(queue);
	ops_free_retired();
	for (i = 0; i < ARRAY_SIZE(world.hosts); i++)
		nic_destroy(&world.hosts[i].nic);
}

static void trace_plan(void)
{
	const struct weather *weather = &world.weather;
	struct queue *queue;
	struct side *side;
	u32 i;

	trace("loss %.3f, duplication %.3f, reordering %.3f, failed allocations %.3f",
	      weather->loss, weather->duplication, weather->reordering, weather->no_memory);
	trace("%u planes; plane %u is cut from %llu to %llu us, seen by hosts %x", weather->planes,
	      weather->cut_plane, weather->cut_from / US, weather->cut_until / US,
	      weather->cut_seen_by);
	trace("%u resets, freeze at %llu us%s", world.resets_left, weather->freeze_at / US,
	      world.always_ready ? ", receives always ready" : "");
	for_each_side(side)
		for (i = 0; i < MRT_NUM_SETTINGS; i++)
			trace("host %u qp %u: %s %u", side->ep.nic->id, side->ep.conn.qpn,
			      mrt_settings[i].name,
			      mrt_config_get(&side->ep.conn.cfg, &mrt_settings[i]));
	for_each_queue(queue)
		trace("queue %td: host %u qp %u tag %u, %u requests from msn %u, fault %d%s%s%s",
		      queue - world.queues, queue->side->ep.nic->id, queue->side->ep.conn.qpn,
		      queue->id, queue->num_ops, queue->msn, queue->fault,
		      queue->tag.unordered_send ? ", unordered send" : "",
		      queue->tag.unordered_recv ? ", unordered receive" : "",
		      queue->tag.shared_recv ? ", shared receive" : "");
}

static void simulate(void)
{
	u64 events = 0;

	plan_world();
	trace_plan();
	world.hosts[0].nic.observe = check_invariants;
	world.hosts[1].nic.observe = check_invariants;
	network_start();
	app_start();
	resets_start();
	while (event_step(U64_MAX))
		expect(++events < EVENTS_PER_RUN + world.requests * EVENTS_PER_REQUEST,
		       "the run does not end");
	check_end();
	free_world();
}

/* A run that fails leaks its memory. */
const char *run_seed(u64 seed)
{
	events_reset();
	memset(&world, 0, sizeof(world));
	random_seed(seed);
	world.runs_nonsense = seed % NONSENSE_EVERY == NONSENSE_EVERY - 1;
	if (setjmp(escape))
		return failure;
	simulate();
	events_reset();
	return NULL;
}
