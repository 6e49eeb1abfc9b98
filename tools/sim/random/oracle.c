// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The transport's host, which judges each thing that it is asked to do against
 * the plan and against what has happened so far at both ends.
 *
 * Requests and receives are freed as they complete, so that the sanitizer sees
 * any later use of them.
 */
#include <stdlib.h>

#include "world.h"

#define ADDRESS_SHIFT	32
#define KEY_SALT	(0x5a000000 + (world.life << 24))

#define OP_FORMAT	"request %u of queue %td"
#define OP_ARGS(op)	(op)->index, (op)->queue - world.queues
#define expect_op(op, condition, text) expect(condition, OP_FORMAT ": %s", OP_ARGS(op), text)

static struct queue *queue_of(struct mrt_tag *tag)
{
	return container_of(tag, struct queue, tag);
}

static struct op *op_of(struct mrt_msg *msg)
{
	return container_of(msg, struct request, msg)->op;
}

static u64 op_value(const struct op *op, u32 which)
{
	return scramble((u64)(op->queue - world.queues) << 56 | (u64)op->life << 52 |
			(u64)op->index << 32 | which);
}

static u32 op_key(const struct op *op)
{
	return op->index ^ KEY_SALT;
}

static struct op *op_by_key(struct queue *sender, u32 key)
{
	expect((key ^ KEY_SALT) < sender->taken, "key %#x was not sent in this life", key);
	return &sender->ops[key ^ KEY_SALT];
}

static struct op *op_at(struct mrt_tag *tag, u32 key, u64 addr)
{
	struct op *op = op_by_key(queue_of(tag)->peer, key);

	expect_op(op, addr >> ADDRESS_SHIFT == op->index, "wrong address");
	return op;
}

/* @offset is a multiple of the MTU. */
static u8 *make_bytes(const struct op *op, u32 offset, u32 len)
{
	u8 *bytes = must_resize(NULL, len);
	u64 word;
	u32 i;

	for (i = 0; i + sizeof(word) <= len; i += sizeof(word)) {
		word = op_value(op, offset + i);
		memcpy(bytes + i, &word, sizeof(word));
	}
	word = op_value(op, offset + i);
	memcpy(bytes + i, &word, len - i);
	return bytes;
}

static void take_bytes(struct op *op, u32 offset, struct mrt_payload *payload, u32 len)
{
	u32 mtu = op->queue->side->mtu;
	u8 got[MRT_MAX_MTU], *want;
	bool same;

	expect_op(op, !(offset % mtu) && offset < op->len && len == min(op->len - offset, mtu),
		  "bytes are placed out of bounds");
	expect_op(op, !op->placed[offset / mtu], "a packet is placed twice");
	mrt_payload_copy(payload, got, len);
	want = make_bytes(op, offset, len);
	same = !memcmp(got, want, len);
	free(want);
	expect_op(op, same, "wrong bytes");
	op->placed[offset / mtu] = true;
	op->placed_bytes += len;
}

/* A Read changes nothing at the responder, and later requests may pass it. */
static bool is_effective(const struct op *op)
{
	if (op_is_atomic(op))
		return op->ran;
	return op->kind > MRT_WRITE || op->placed_bytes == op->len;
}

static bool earlier_are_effective(const struct op *op)
{
	struct queue *queue = op->queue;

	while (queue->first_ineffective < op->index &&
	       is_effective(&queue->ops[queue->first_ineffective]))
		queue->first_ineffective++;
	return queue->first_ineffective >= op->index;
}

static bool must_be_ordered(const struct op *op)
{
	const struct queue *receiver = op->queue->peer;

	return !op->relaxed && receiver->side->ep.conn.cfg.ordered_placement &&
	       !receiver->tag.unordered_recv;
}

static void *oracle_alloc(struct mrt_conn *conn, size_t size)
{
	if (chance(world.weather.no_memory))
		return NULL;
	world.allocations++;
	return must_alloc(size);
}

static void oracle_free(struct mrt_conn *conn, void *ptr)
{
	world.allocations -= !!ptr;
	free(ptr);
}

static void check_start(struct op *op)
{
	expect_op(op, !(op->flags & MRT_MSG_FENCE) || op->queue->first_incomplete == op->index,
		  "starts before its fence");
	op->sent = true;
}

static enum mrt_status send_data(struct mrt_conn *conn, const struct mrt_pkt *pkt,
				 struct mrt_msg *msg, u32 offset)
{
	struct frame *frame;
	struct op *op;

	expect(!queue_of(msg->tag)->failed, "a failed tag sends");
	expect(!(pkt->data.flags & MRT_F_RETRANSMIT) || (pkt->data.flags & MRT_F_ACK_REQ),
	       "a retransmission asks for no ack");
	coverage.fsn_wraps += pkt->data.fsn == U16_MAX;
	coverage.msn_wraps += pkt->data.msn == U16_MAX;
	coverage.csn_wraps += pkt->data.csn == U16_MAX;

	if (msg->kind < MRT_READ_RESPONSE) {
		op = op_of(msg);
		check_start(op);
		if (op->fault == FAULT_SOURCE && offset + pkt->len == op->len)
			return MRT_LOCAL_PROTECTION;
	} else {
		op = op_at(msg->tag, msg->rkey, msg->addr);
		if (op->len ? must_be_ordered(op) : op->kind == MRT_WRITE)
			expect_op(op, earlier_are_effective(op), "is answered before its turn");
		if (op->fault == FAULT_REVOKED)
			return MRT_REMOTE_ACCESS;
	}
	frame = nic_send_data(conn, pkt);
	frame->note = op;
	if (pkt->len)
		frame->payload = make_bytes(op, offset, pkt->len);
	return MRT_OK;
}

static struct mrt_msg *next_request(struct mrt_tag *tag)
{
	struct queue *queue = queue_of(tag);
	struct request *request;
	struct op *op;

	expect(!queue->failed, "a failed tag takes a request");
	queue->asleep = queue->taken == queue->posted;
	if (queue->asleep)
		return NULL;
	op = &queue->ops[queue->taken++];
	/* The transport's part of it is left as rubbish. */
	request = memset(must_alloc(sizeof(*request)), 0xa5, sizeof(*request));
	request->op = op;
	request->msg.kind = op->kind;
	request->msg.flags = op->flags;
	request->msg.status = op->fault == FAULT_POSTED ? MRT_LOCAL_OPERATION : MRT_OK;
	request->msg.len = op->len;
	request->msg.rkey = op_key(op);
	request->msg.imm = op_key(op);
	request->msg.addr = (u64)op->index << ADDRESS_SHIFT | (op->fault == FAULT_MISALIGNED);
	request->msg.swap_add = op_value(op, 0);
	request->msg.compare = op_value(op, 1);
	return &request->msg;
}

static enum mrt_status run_local(struct mrt_msg *msg)
{
	struct op *op = op_of(msg);

	check_start(op);
	expect_op(op, op->kind == MRT_LOCAL && !op->ran, "runs twice");
	op->ran = op->fault != FAULT_LOCAL;
	return op->ran ? MRT_OK : MRT_LOCAL_BIND;
}

static enum mrt_status place_response(struct mrt_msg *msg, u32 offset,
				      struct mrt_payload *payload, u32 len)
{
	struct op *op = op_of(msg);
	u64 original;

	if (op->fault == FAULT_SINK)
		return MRT_LOCAL_PROTECTION;
	if (!op_is_atomic(op)) {
		expect_op(op, op->kind == MRT_READ, "has a response with bytes");
		take_bytes(op, offset, payload, len);
		return MRT_OK;
	}
	expect_op(op, !offset && len == sizeof(original) && !op->placed_bytes,
		  "its result is misplaced");
	mrt_payload_copy(payload, &original, len);
	expect_op(op, op->ran && original == op->original, "wrong original data");
	op->placed_bytes = len;
	return MRT_OK;
}

static enum mrt_status status_for(const struct op *op)
{
	static const u8 statuses[NUM_FAULTS] = {
		[FAULT_BAD_KEY] = MRT_REMOTE_ACCESS,
		[FAULT_SHORT_RECV] = MRT_INVALID_REQUEST,
		[FAULT_INVALIDATE] = MRT_REMOTE_ACCESS,
		[FAULT_POSTED] = MRT_LOCAL_OPERATION,
		[FAULT_LOCAL] = MRT_LOCAL_BIND,
		[FAULT_SOURCE] = MRT_LOCAL_PROTECTION,
		[FAULT_SINK] = MRT_LOCAL_PROTECTION,
		[FAULT_REVOKED] = MRT_REMOTE_ACCESS,
	};

	return statuses[op->fault];
}

static void check_success(struct op *op)
{
	struct queue *queue = op->queue;
	bool early = queue->first_incomplete != op->index;

	expect_op(op, !queue->erred, "succeeds after an error");
	expect_op(op, !op->fault, "succeeds despite its fault");
	expect_op(op, op->sent && op->placed_bytes == op->len,
		  "completes before its bytes are in memory");
	expect_op(op, !early || (queue->tag.unordered_send &&
				 !(op->flags & MRT_MSG_COMPLETION_FENCE)), "completes out of order");
	coverage.early_completions += early;
	coverage.kinds[op->kind]++;
}

static void check_error(struct op *op, enum mrt_status status)
{
	struct queue *queue = op->queue;

	expect(queue->may_fail, OP_FORMAT " fails with status %d", OP_ARGS(op), status);
	expect_op(op, queue->first_incomplete == op->index, "is flushed out of order");
	expect_op(op, !queue->blamed || status <= MRT_FLUSHED_EXECUTED, "reports a second error");
	queue->blamed |= status > MRT_FLUSHED_EXECUTED;
	if (queue->exact && !queue->erred)
		expect(status == status_for(op), OP_FORMAT " with fault %d has status %d",
		       OP_ARGS(op), op->fault, status);
	queue->erred = true;
}

static void complete_request(struct mrt_msg *msg)
{
	struct op *op = op_of(msg);
	struct queue *queue = op->queue;

	trace(OP_FORMAT " completes: kind %d, fault %d, status %d", OP_ARGS(op), op->kind,
	      op->fault, msg->status);
	if (msg->status)
		check_error(op, msg->status);
	else
		check_success(op);
	coverage.statuses[msg->status]++;
	op->completed = true;
	queue->completed++;
	while (queue->first_incomplete < queue->num_ops &&
	       queue->ops[queue->first_incomplete].completed)
		queue->first_incomplete++;
	free(container_of(msg, struct request, msg));
	app_review(queue);
}

static struct mrt_recv *next_recv(struct mrt_tag *tag)
{
	struct queue *queue = queue_of(tag);
	struct pool *pool = queue->pool;
	struct receive *receive;

	if (pool->taken == pool->posted) {
		pool->wanted = true;
		return NULL;
	}
	receive = memset(must_alloc(sizeof(*receive)), 0xa5, sizeof(*receive));
	receive->pool = pool;
	receive->op = NULL;
	receive->index = pool->taken++;
	receive->recv.fence = chance(0.1);
	receive->recv.capacity = pool->owner ? queue->peer->consumers[receive->index]->capacity :
					       world.shared_capacity;
	return &receive->recv;
}

static void match(struct op *op, struct receive *receive)
{
	expect_op(op, !op->received, "is received twice");
	expect_op(op, op->recv ? op->recv == receive : !receive->op, "shares or changes its receive");
	expect_op(op, !receive->pool->owner || receive->index == op->recv_index,
		  "takes the wrong receive");
	op->recv = receive;
	receive->op = op;
}

static enum mrt_status place_send(struct mrt_tag *tag, struct mrt_recv *recv, u32 offset,
				  struct mrt_payload *payload, u32 len)
{
	struct op *op = queue_of(tag)->side->ep.nic->receiving->note;

	expect_op(op, op->life == world.life, "is from before a reset");
	expect_op(op, op->kind == MRT_SEND && op->queue == queue_of(tag)->peer, "is not this Send");
	expect_op(op, offset + len <= recv->capacity, "overruns its receive");
	match(op, container_of(recv, struct receive, recv));
	take_bytes(op, offset, payload, len);
	return MRT_OK;
}

static struct op *received_op(struct queue *sender, const struct receive *receive)
{
	if (receive->op)
		return receive->op;
	if (receive->recv.flags)
		return op_by_key(sender, receive->recv.imm);
	if (receive->pool->owner)
		return sender->consumers[receive->index];
	expect(sender->first_unreceived < sender->num_consumers, "a receive too many completes");
	return sender->consumers[sender->first_unreceived];
}

static void check_received(struct queue *queue, struct receive *receive)
{
	const struct mrt_recv *recv = &receive->recv;
	struct queue *sender = queue->peer;
	struct op *op = received_op(sender, receive);
	bool early = sender->first_unreceived != op->recv_index || !earlier_are_effective(op);

	match(op, receive);
	expect_op(op, op->sent && op_consumes(op) && recv->kind == op->kind && recv->len == op->len &&
		  recv->flags == (op->flags & (MRT_MSG_IMM | MRT_MSG_INVALIDATE)) &&
		  (!recv->flags || recv->imm == op_key(op)), "its receive misreports it");
	expect_op(op, op->placed_bytes == op->len, "is received before its bytes");
	expect_op(op, !(op->flags & MRT_MSG_INVALIDATE) || op->ran, "has invalidated nothing");
	expect_op(op, !early || (queue->tag.unordered_recv && !recv->fence),
		  "is received out of order");
	coverage.early_receives += early;
	op->received = true;
	while (sender->first_unreceived < sender->num_consumers &&
	       sender->consumers[sender->first_unreceived]->received)
		sender->first_unreceived++;
}

static void complete_recv(struct mrt_tag *tag, struct mrt_recv *recv)
{
	struct receive *receive = container_of(recv, struct receive, recv);
	struct queue *queue = queue_of(tag);

	trace("receive %u of queue %td completes: status %d", receive->index, queue - world.queues,
	      recv->status);
	if (!recv->status)
		check_received(queue, receive);
	else
		expect(queue->may_fail, "a receive fails with status %d", recv->status);
	coverage.recv_statuses[recv->status]++;
	/* A shared queue still owes the other tags their receives. */
	if (recv->status && !receive->pool->owner)
		receive->pool->total++;
	app_receive_completed(receive->pool);
	free(receive);
}

static enum mrt_access check_access(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey, u64 addr,
				    u32 len)
{
	struct op *op = op_at(tag, rkey, addr);

	expect_op(op, kind == op->kind && len == op->len && len, "the wrong access is checked");
	if (op->fault == FAULT_BAD_KEY)
		return MRT_ACCESS_DENIED;
	return op->relaxed ? MRT_ACCESS_RELAXED : MRT_ACCESS_ORDERED;
}

static enum mrt_status place_write(struct mrt_tag *tag, u32 rkey, u64 addr,
				   struct mrt_payload *payload, u32 len)
{
	struct op *op = op_at(tag, rkey, addr);
	u32 offset = addr;

	expect_op(op, op->kind == MRT_WRITE && op->fault != FAULT_BAD_KEY, "may not write");
	if (op->fault == FAULT_REVOKED && offset + len == op->len)
		return MRT_REMOTE_ACCESS;
	if (must_be_ordered(op))
		expect_op(op, earlier_are_effective(op) && offset == op->placed_bytes,
			  "is placed before its turn");
	take_bytes(op, offset, payload, len);
	return MRT_OK;
}

static enum mrt_status run_atomic(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey, u64 addr,
				  u64 compare, u64 *swap_add)
{
	struct op *op = op_at(tag, rkey, addr);

	expect_op(op, kind == op->kind && *swap_add == op_value(op, 0) &&
		  compare == (kind == MRT_CMP_SWAP ? op_value(op, 1) : 0), "wrong operands");
	expect_op(op, !op->ran, "runs twice");
	expect_op(op, earlier_are_effective(op), "runs before its turn");
	if (op->fault == FAULT_REVOKED)
		return MRT_REMOTE_ACCESS;
	op->ran = true;
	op->original = random_u64();
	*swap_add = op->original;
	return MRT_OK;
}

static enum mrt_status invalidate(struct mrt_tag *tag, u32 rkey)
{
	struct op *op = op_by_key(queue_of(tag)->peer, rkey);

	expect_op(op, (op->flags & MRT_MSG_INVALIDATE) && !op->ran, "invalidates wrongly");
	expect_op(op, earlier_are_effective(op), "invalidates before earlier Writes have landed");
	op->ran = op->fault != FAULT_INVALIDATE;
	return op->ran ? MRT_OK : MRT_REMOTE_ACCESS;
}

static void tag_failed(struct mrt_tag *tag, enum mrt_status unreported)
{
	struct queue *queue = queue_of(tag);

	trace("queue %td fails: status %d", queue - world.queues, unreported);
	expect(queue->may_fail, "queue %td fails with status %d", queue - world.queues, unreported);
	expect(!queue->failed, "a tag fails twice");
	expect(queue->completed == queue->taken, "a failed tag holds on to a request");
	queue->failed = true;
	if (queue->peer->added)
		app_review(queue->peer);
}

static const struct metaroce_cc_ops *get_algorithm(struct mrt_conn *conn, u32 number)
{
	return &metaroce_cc_algorithm;
}

const struct mrt_ops oracle_ops = {
	.alloc = oracle_alloc,
	.free = oracle_free,
	.send_data = send_data,
	.send_control = nic_send_control,
	.next_request = next_request,
	.run_local = run_local,
	.place_response = place_response,
	.complete_request = complete_request,
	.complete_recv = complete_recv,
	.next_recv = next_recv,
	.place_send = place_send,
	.check_access = check_access,
	.place_write = place_write,
	.run_atomic = run_atomic,
	.invalidate = invalidate,
	.tag_failed = tag_failed,
	.get_algorithm = get_algorithm,
};
