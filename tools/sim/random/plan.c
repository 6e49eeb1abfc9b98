// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Draws a world. Each hardship is absent from most runs, so that one does not
 * hide the faults that only another would show.
 */
#include "world.h"

/* One run in so many is long enough to take sequence numbers all the way round. */
#define LONG_RUNS	700
#define LONG_RUN_OPS	70000

static u16 near_wrap(void)
{
	return chance(0.6) ? -random_in(1, 40) : random_u64();
}

static u32 plan_length(u32 mtu, u32 most_packets)
{
	switch (random_in(0, 7)) {
	case 0:
		return 0;
	case 1:
	case 2:
		return random_in(1, 64);
	case 3:
		return mtu * random_in(1, min(most_packets, 3U)) + random_in(0, 2) - 1;
	case 4:
		return mtu * random_in(1, most_packets);
	default:
		return random_in(1, mtu * most_packets);
	}
}

static void plan_op(struct queue *queue, struct op *op, u32 kinds, u32 most_packets,
		    double relaxed)
{
	const struct side *side = queue->side;

	do
		op->kind = pick(MRT_SEND, MRT_SEND, MRT_WRITE, MRT_WRITE, MRT_WRITE, MRT_READ,
				MRT_READ, MRT_FETCH_ADD, MRT_CMP_SWAP, MRT_LOCAL);
	while (!(kinds & BIT(op->kind)));
	op->relaxed = chance(relaxed);
	op->len = op_is_atomic(op) ? sizeof(u64) : 0;
	if (op->kind <= MRT_READ) {
		op->len = most_packets ? plan_length(side->mtu, most_packets) : random_in(1, 8);
		op->flags = chance(0.25) ? MRT_MSG_IMM : 0;
	}
	if (op->kind == MRT_SEND && !op->flags && chance(0.1))
		op->flags = MRT_MSG_INVALIDATE;
	/* Nothing else would tell the oracle which message took the receive. */
	if (op->kind == MRT_SEND && !op->flags && !op->len && queue->peer->tag.shared_recv &&
	    queue->peer->tag.unordered_recv)
		op->flags = MRT_MSG_IMM;

	op->capacity = op->len + pick(0, 0, 1, 5000);
	/* Section 8.8.3: without Send Last, a full packet must fill its buffer. */
	if (op->kind == MRT_SEND && !side->ep.conn.cfg.send_last && op->len &&
	    !(op->len % side->mtu)) {
		op->len -= queue->peer->tag.shared_recv;
		op->capacity = op->len;
	}
	if (most_packets && chance(0.04))
		op->flags |= MRT_MSG_FENCE;
	if (chance(0.1))
		op->flags |= MRT_MSG_COMPLETION_FENCE;
	world.shared_capacity = max(world.shared_capacity, op->len);
}

static void plan_ops(struct queue *queue, u32 count, u32 most_packets)
{
	u32 i, kinds = chance(0.5) ? BIT(MRT_LOCAL + 1) - 1 : random_in(1, BIT(MRT_LOCAL + 1) - 1);
	double relaxed = (double)pick(0, 0, 1, 2) / 2;

	queue->num_ops = count;
	world.requests += count;
	queue->ops = must_alloc(count * sizeof(*queue->ops));
	queue->consumers = must_alloc(count * sizeof(*queue->consumers));
	for (i = 0; i < count; i++) {
		struct op *op = &queue->ops[i];

		op->queue = queue;
		op->life = world.life;
		op->index = i;
		plan_op(queue, op, kinds, most_packets, relaxed);
		op->placed = must_alloc(op->len / queue->side->mtu + 1);
		op->recv_index = queue->num_consumers;
		if (op_consumes(op))
			queue->consumers[queue->num_consumers++] = op;
	}
	queue->post_batch = pick(1, 4, 100000, 100000);
	queue->post_delay = most_packets ? pick(1, 20, 20, 2000) * US : US;
	queue->peer->pool->total += queue->num_consumers;
}

static bool can_have(const struct op *op, enum fault fault)
{
	const struct queue *receiver = op->queue->peer;

	switch (fault) {
	case FAULT_BAD_KEY:
	case FAULT_REVOKED:
		return op->kind != MRT_SEND && op->len;
	case FAULT_SHORT_RECV:
		return op->kind == MRT_SEND && op->len > 1 &&
		       !receiver->tag.shared_recv && op->queue->side->ep.conn.cfg.send_last;
	case FAULT_INVALIDATE:
		return op->flags & MRT_MSG_INVALIDATE;
	case FAULT_LOCAL:
		return op->kind == MRT_LOCAL;
	case FAULT_SOURCE:
		return op->kind <= MRT_WRITE && op->len;
	case FAULT_SINK:
		return op_awaits_response(op) && op->len;
	case FAULT_MISALIGNED:
		return op_is_atomic(op);
	case FAULT_NO_RECV:
		return op_consumes(op) && !receiver->tag.shared_recv;
	default:
		return true;
	}
}

static bool expects_responses(const struct queue *queue, u32 count)
{
	u32 i;

	for (i = 0; i < count; i++)
		if (op_awaits_response(&queue->ops[i]))
			return true;
	return false;
}

/* Can its turn come with no packet of a request: after a Read with immediate, or a doubt? */
static bool can_run_between_packets(const struct op *op)
{
	bool send_last = op->queue->side->ep.conn.cfg.send_last;
	const struct op *earlier;

	for (earlier = op->queue->ops; earlier < op; earlier++)
		if (earlier->kind == MRT_READ ? op_consumes(earlier) :
						earlier->kind == MRT_SEND && !send_last)
			return true;
	return false;
}

static void doom_connection(const struct side *side)
{
	struct queue *queue;

	for_each_queue(queue) {
		if (queue->side == side || queue->side == side->peer) {
			queue->may_fail = true;
			queue->exact = false;
		}
	}
}

/*
 * Section 8.8.3 lets a Send end with the packet that fills its buffer. Only an
 * earlier Send Last shows that this sender would have said so.
 */
static void plan_short_receive(struct op *op)
{
	u32 mtu = op->queue->side->mtu;
	bool marks_last = false;
	struct op *earlier;

	for (earlier = op->queue->ops; earlier < op; earlier++)
		marks_last |= earlier->kind == MRT_SEND &&
			      !(earlier->flags & (MRT_MSG_IMM | MRT_MSG_INVALIDATE));
	op->capacity = chance(0.3) ? op->len - 1 : random_in(0, op->len - 1);
	if (marks_last && chance(0.5))
		op->capacity -= op->capacity % mtu;
	else if (op->capacity && op->capacity % mtu == 0)
		op->capacity--;
}

static void plan_fault(struct queue *queue)
{
	enum fault fault = random_in(FAULT_NONE + 1, NUM_FAULTS - 1);
	struct op *op = queue->ops + random_in(0, queue->num_ops);

	while (op < queue->ops + queue->num_ops && !can_have(op, fault))
		op++;
	if (queue->may_fail || op == queue->ops + queue->num_ops)
		return;

	queue->fault = fault;
	queue->may_fail = true;
	queue->peer->may_fail = true;
	if (fault == FAULT_REMOVE) {
		queue->peer->tag.rnr_retry = random_in(0, 6);
		/* Without its last tag it sends HRNRs until the peer times out. */
		queue->side->ep.conn.cfg.hrnr_backoff = 10;
	}
	if (fault >= FAULT_ABORT)
		return;

	op->fault = fault;
	/* A failed tag NAKs responses, which fails their sender without a culprit. */
	queue->exact = !expects_responses(queue->peer, queue->peer->num_ops);
	/* These can strike after the ack, and then cut off an earlier response. */
	if ((fault == FAULT_REVOKED && !op_is_atomic(op)) || fault == FAULT_INVALIDATE)
		queue->exact &= op->kind != MRT_READ && !expects_responses(queue, op->index);
	/* An atomic may fail when no packet is left to draw the NAK. */
	if (fault == FAULT_REVOKED && op_is_atomic(op))
		queue->exact &= !can_run_between_packets(op);
	if (fault == FAULT_SINK && op_consumes(op))
		queue->exact &= !op->index;
	if (fault == FAULT_SHORT_RECV)
		plan_short_receive(op);
	if (fault == FAULT_MISALIGNED)
		doom_connection(queue->side);
	if (fault == FAULT_NO_RECV) {
		queue->peer->pool->total = op->recv_index;
		queue->tag.rnr_retry = random_in(0, 6);
		queue->exact = false;
	}
}

static void plan_pool(struct pool *pool, struct queue *owner, bool is_long)
{
	pool->owner = owner;
	pool->limit = is_long ? 2000 : pick(1, 3, 100000, 100000);
	pool->delay = is_long ? US : pick(0, 10, 1000) * US;
	if (world.always_ready) {
		pool->limit = U32_MAX / 2;
		pool->delay = 0;
	}
}

static void plan_queue(struct queue *queue, struct side *side, struct queue *peer, u8 id,
		       bool is_long)
{
	queue->side = side;
	queue->peer = peer;
	queue->id = id;
	queue->msn = near_wrap();
	queue->csn = near_wrap();
	queue->tag.shared_recv = chance(0.25);
	queue->tag.rnr_retry = world.always_ready ? 0 : MRT_RNR_FOREVER;
	queue->tag.rnr_backoff = pick(1, 4, 8);
	queue->pool = queue->tag.shared_recv ? &world.hosts[side->ep.nic->id].shared :
					       &queue->own_pool;
	plan_pool(&queue->own_pool, queue, is_long);
}

static void plan_unordered(struct queue *a, struct queue *b)
{
	if (!chance(0.25))
		return;
	a->tag.unordered_recv = chance(0.6);
	b->tag.unordered_recv = chance(0.6);
	/* A tag that is unordered both ways takes its peer's receives to be so too. */
	a->tag.unordered_send = chance(0.6) && (!a->tag.unordered_recv || b->tag.unordered_recv);
	b->tag.unordered_send = chance(0.6) && (!b->tag.unordered_recv || a->tag.unordered_recv);
}

static void plan_connection(bool is_long)
{
	u32 i, tags = is_long ? 1 : pick(1, 1, 2, 3, MAX_TAGS);
	u32 mtu = pick(256, 256, 256, 256, 512, 1024, 4096, 8192);
	struct side *sides = &world.sides[world.num_sides];
	bool ordered_placement = chance(0.85);

	world.num_sides += 2;
	for (i = 0; i < 2; i++) {
		struct mrt_config cfg;

		plan_config(&cfg);
		cfg.ordered_placement = ordered_placement;
		if (world.runs_nonsense)
			cfg.algorithm = MRT_NUM_ALGORITHMS;
		if (is_long)
			cfg.tx_flows = 1;
		/* Twice this is how long a packet may stay in the network. */
		if (world.resets_left)
			cfg.rto_max_us = 10000;
		endpoint_init(&sides[i].ep, &world.hosts[i].nic, !i, &cfg);
		sides[i].ep.conn.max_rd_atomic = pick(1, 4, MRT_MAX_RD_ATOMIC);
		sides[i].peer = &sides[!i];
		sides[i].mtu = mtu;
		sides[i].first_fsn = chance(0.5) ? near_wrap() : 0;
	}
	for (i = 0; i < tags; i++) {
		struct queue *pair = &world.queues[world.num_queues];
		u8 id = i ? i * 51 + random_in(0, 50) + (i == 4) : 0;

		world.num_queues += 2;
		plan_queue(&pair[0], &sides[0], &pair[1], id, is_long);
		plan_queue(&pair[1], &sides[1], &pair[0], id, is_long);
		plan_unordered(&pair[0], &pair[1]);
	}
}

static void plan_traffic(struct queue *queue)
{
	u32 large = max(600 * 256 / queue->side->mtu, 20U);

	if (chance(0.2))
		plan_ops(queue, 0, 1);
	else if (chance(0.05))
		plan_ops(queue, random_in(1, 4), large);
	else if (chance(0.01))
		plan_ops(queue, random_in(MRT_MSN_WINDOW, 2 * MRT_MSN_WINDOW), 0);
	else
		plan_ops(queue, random_in(1, 40), queue->side->mtu > 1024 ? 3 : pick(2, 6, 20));
}

static void plan_faults(void)
{
	struct queue *queue;

	for_each_queue(queue)
		if (world.faulty && !world.resets_left && chance(0.4))
			plan_fault(queue);
}

/* A program may give the same PSN again, one soon after it, or any other. */
void plan_next_life(void)
{
	struct queue *queue;

	for_each_queue(queue) {
		queue->msn += chance(0.7) ? pick(0, 1, 40) : random_u64();
		queue->csn += chance(0.5) ? 0 : random_u64();
		plan_traffic(queue);
	}
	plan_faults();
}

static void plan_story(bool is_long)
{
	if (is_long)
		return;
	world.faulty = chance(0.35);
	world.always_ready = !world.faulty && chance(0.3);
	if (chance(0.2))
		world.resets_left = random_in(1, MAX_RESETS);
	else if (chance(0.05))
		world.weather.freeze_at = random_in(1, 200 * US);
}

void plan_world(void)
{
	bool is_long = !random_in(0, LONG_RUNS - 1);
	struct queue *queue;
	u32 i;

	plan_story(is_long);
	plan_weather(&world.weather);
	plan_planes(&world.weather);
	for (i = 0; i < 2; i++) {
		struct nic *nic = &world.hosts[i].nic;

		nic_init(nic, i);
		nic->dev.ops = &oracle_ops;
		nic->dev.link_gbps = pick(0, 1, 10, 400);
		nic->dev.seed = random_u64();
		nic->dev.present_ports = BIT(world.weather.planes) - 1;
		nic->dev.ready_ports = nic->dev.present_ports;
		/* Timestamps on the wire have 32 bits. */
		nic->epoch = (random_in(1, 1000) << 32) - random_in(0, 300000);
		nic->coalesce = pick(0, 0, 1, 10) * US;
		plan_pool(&world.hosts[i].shared, NULL, is_long);
	}
	for (i = is_long ? 1 : pick(1, 1, 1, MAX_CONNS); i; i--)
		plan_connection(is_long);

	for_each_queue(queue) {
		if (is_long)
			plan_ops(queue, queue == world.queues ? LONG_RUN_OPS : 100, 0);
		else
			plan_traffic(queue);
	}
	plan_faults();
}
