// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Resets every connection, and connects the same ends again for another life.
 * What the former life has sent stays in the network, and arrives in the new one.
 */
#include <stdlib.h>

#include "world.h"

/* Frames in the network point to their requests, so these last as long as the run. */
static struct op *retired[MAX_QUEUES * (MAX_RESETS + 1)];
static u32 num_retired;

void ops_retire(struct queue *queue)
{
	u32 i;

	for (i = 0; i < queue->num_ops; i++)
		free(queue->ops[i].placed);
	free(queue->consumers);
	retired[num_retired++] = queue->ops;
}

void ops_free_retired(void)
{
	while (num_retired)
		free(retired[--num_retired]);
}

static bool all_connected(void)
{
	struct queue *queue;

	for_each_queue(queue)
		if (!queue->added || !queue->side->ep.conn.open)
			return false;
	return true;
}

static void empty_pool(struct pool *pool)
{
	expect(pool->completed == pool->taken, "a reset keeps a receive");
	event_cancel(&pool->refill);
	memset_startat(pool, 0, total);
}

static void empty_queue(struct queue *queue)
{
	/* The reset has made the tag new, so it fails once more as it leaves. */
	queue->failed = false;
	mrt_tag_remove(&queue->tag, nic_clock(queue->side->ep.nic));
	empty_pool(&queue->own_pool);
	ops_retire(queue);
}

static void schedule_reset(void)
{
	if (!world.resets_left)
		return;
	world.reset_at = sim_now + random_in(1, chance(0.5) ? 20 * US : 500 * US);
	event_at(&world.reset, world.reset_at);
}

static void on_reset(struct event *event)
{
	struct queue *queue;
	struct side *side;

	if (!all_connected()) {
		schedule_reset();
		return;
	}
	trace("every connection is reset");
	for_each_queue(queue)
		queue->may_fail = true;
	for_each_side(side) {
		mrt_conn_reset(&side->ep.conn);
		endpoint_update(&side->ep);
	}
	for_each_queue(queue)
		empty_queue(queue);
	for_each_queue(queue) {
		event_cancel(&queue->post);
		event_cancel(&queue->kill);
		memset_startat(queue, 0, ops);
	}
	empty_pool(&world.hosts[0].shared);
	empty_pool(&world.hosts[1].shared);

	world.resets_left--;
	world.life++;
	plan_next_life();
	app_start();
	schedule_reset();
}

void resets_start(void)
{
	ops_free_retired();
	world.reset.fire = on_reset;
	schedule_reset();
}
