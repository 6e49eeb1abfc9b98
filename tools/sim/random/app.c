// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The applications. They wake the transport only where transport.h says that
 * they must, so that a wake-up which it loses is not made good by chance.
 */
#include "internal.h"
#include "world.h"

static u64 maybe_late(double probability)
{
	return sim_now + (chance(probability) ? random_in(0, 2 * MS) : 0);
}

static void on_refill(struct event *event)
{
	struct pool *pool = container_of(event, struct pool, refill);
	u32 room = min(pool->total, pool->completed + pool->limit) - pool->posted;
	struct queue *owner = pool->owner;

	if (!room)
		return;
	pool->posted += chance(0.5) ? room : random_in(1, room);
	event_at(event, sim_now + random_in(0, pool->delay));
	if (!owner || !pool->wanted || owner->failed)
		return;
	pool->wanted = false;
	mrt_recv_posted(&owner->tag, pool->posted - pool->taken);
	endpoint_update(&owner->side->ep);
}

void app_receive_completed(struct pool *pool)
{
	pool->completed++;
	if (!event_pending(&pool->refill))
		event_at(&pool->refill, sim_now + random_in(0, pool->delay));
}

static void start_pool(struct pool *pool)
{
	pool->refill.fire = on_refill;
	event_at(&pool->refill, random_in(0, pool->delay));
}

static void on_post(struct event *event)
{
	struct queue *queue = container_of(event, struct queue, post);
	u32 batch = random_in(1, queue->post_batch);

	if (queue->failed)
		return;
	if (!queue->side->ep.conn.open) {
		event_at(event, sim_now + 50 * US);
		return;
	}
	if (!queue->tag.sending)
		mrt_tag_start(&queue->tag, queue->msn, queue->csn);
	queue->posted = min(queue->posted + batch, queue->num_ops);
	if (queue->posted < queue->num_ops)
		event_at(event, sim_now + random_in(0, queue->post_delay));
	if (queue->asleep)
		mrt_tag_wake(&queue->tag);
	queue->asleep = false;
	endpoint_update(&queue->side->ep);
}

static void on_kill(struct event *event)
{
	struct queue *queue = container_of(event, struct queue, kill);
	u64 now = nic_clock(queue->side->ep.nic);

	if (!queue->added || queue->failed)
		return;
	trace("queue %td is killed", queue - world.queues);
	if (queue->fault == FAULT_REMOVE)
		mrt_tag_remove(&queue->tag, now);
	else
		mrt_tag_abort(&queue->tag, now);
	endpoint_update(&queue->side->ep);
}

/*
 * A tag cannot know that its peer has failed, and holds on to the receives of
 * messages that will never be whole. Its requests must end by themselves, and
 * only then does the application close it.
 */
void app_review(struct queue *queue)
{
	if (queue->peer->failed && !queue->failed && queue->completed == queue->num_ops)
		event_at(&queue->kill, sim_now + MS);
}

static void on_setup(struct event *event)
{
	struct queue *queue = container_of(event, struct queue, setup);

	expect(!mrt_tag_add(&queue->side->ep.conn, &queue->tag, queue->id), "a tag was refused");
	mrt_tag_expect(&queue->tag, queue->peer->msn, queue->peer->csn);
	endpoint_update(&queue->side->ep);
	queue->added = true;
	queue->asleep = true;
	event_at(&queue->post, maybe_late(0.1));
	if (queue->fault >= FAULT_ABORT)
		event_at(&queue->kill, sim_now + random_in(0, 300 * US));
	app_review(queue);
}

/* The wire starts every flow at FSN 0, which is 65,536 packets from a wrap. */
static void skip_to_fsn(struct side *side)
{
	struct mrt_conn *conn = &side->ep.conn;
	u32 i, count = side->peer->ep.conn.cfg.tx_flows;

	for (i = 0; i < conn->num_flows; i++) {
		conn->flows[i].nxt = side->first_fsn;
		conn->flows[i].peer_nxt = side->first_fsn;
	}
	if (!side->peer->first_fsn)
		return;
	conn->rx_flows = must_alloc(count * sizeof(*conn->rx_flows));
	conn->num_rx_flows = count;
	world.allocations++;
	for (i = 0; i < count; i++)
		conn->rx_flows[i].nxt = side->peer->first_fsn;
}

static void on_open(struct event *event)
{
	struct side *side = container_of(event, struct side, open);
	struct endpoint *ep = &side->ep;

	if (mrt_conn_open(&ep->conn, side->peer->ep.conn.qpn, side->mtu, nic_clock(ep->nic))) {
		event_at(event, sim_now + 10 * US);
		return;
	}
	skip_to_fsn(side);
	endpoint_update(ep);
}

void app_start(void)
{
	struct queue *queue;
	struct side *side;

	start_pool(&world.hosts[0].shared);
	start_pool(&world.hosts[1].shared);
	for_each_queue(queue) {
		queue->setup.fire = on_setup;
		queue->post.fire = on_post;
		queue->kill.fire = on_kill;
		start_pool(&queue->own_pool);
		event_at(&queue->setup, maybe_late(queue->id && !world.always_ready ? 0.15 : 0));
	}
	for_each_side(side) {
		side->open.fire = on_open;
		event_at(&side->open, maybe_late(0.15) + 1);
	}
}
