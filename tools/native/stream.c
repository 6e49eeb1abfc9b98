// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A checked stream. Memory that is the program's holds IDLE bytes, and is found so when
 * it is next used. So a byte that the NIC writes too late is seen. One that it sends too
 * late is seen as a bad mCRC, or at the receiver.
 */
#include "../sim/core/util.h"
#include "stream.h"

#define IDLE		0
#define SLACK		64	/* in a slot, for an offset */

static u64 draw(struct stream *stream, u64 least, u64 most)
{
	return least + scramble(++stream->random) % (most - least + 1);
}

/* No byte is IDLE. */
static u64 pattern(u64 salt, u32 word)
{
	return (salt + word) * 0x9e3779b97f4a7c15 | 0x0101010101010101;
}

static u8 pattern_byte(u64 salt, u32 at)
{
	return pattern(salt, at / 8) >> at % 8 * 8;
}

static void fill(u8 *to, u64 salt, u32 len)
{
	u32 at;

	for (at = 0; at + 8 <= len; at += 8)
		memcpy(to + at, &(u64){ htole64(pattern(salt, at / 8)) }, 8);
	for (; at < len; at++)
		to[at] = pattern_byte(salt, at);
}

static void expect_pattern(const u8 *data, u64 salt, u32 len, const char *what)
{
	u32 at = 0;

	while (at + 8 <= len && !memcmp(data + at, &(u64){ htole64(pattern(salt, at / 8)) }, 8))
		at += 8;
	for (; at < len; at++)
		native_expect(data[at] == pattern_byte(salt, at), "byte %u of %u is wrong in %s", at,
			      len, what);
}

static void expect_idle(const u8 *data, u32 len, const char *what)
{
	native_expect(data[0] == IDLE && !memcmp(data, data + 1, len - 1),
		      "%s was written while it was the program's", what);
}

static struct stream_op *op_at(struct stream *stream, u32 index)
{
	return &stream->ops[index % stream->depth];
}

static u8 *slot(struct stream *stream, enum stream_region region, const struct stream_op *op)
{
	return stream->memory[region] + (op - stream->ops) * stream->slot_size;
}

static u8 *bytes(struct stream *stream, enum stream_region region, const struct stream_op *op)
{
	return slot(stream, region, op) + op->offset;
}

static bool is_write(const struct stream_op *op)
{
	return op->kind == STREAM_WRITE || op->kind == STREAM_WRITE_IMM;
}

static bool consumes(const struct stream_op *op)
{
	return op->kind == STREAM_SEND || op->kind == STREAM_WRITE_IMM;
}

static size_t region_size(const struct stream *stream, enum stream_region region)
{
	if (region == STREAM_COUNTER)
		return sizeof(u64);
	return (size_t)stream->slot_size * (region == STREAM_LIBRARY ? 1 : stream->depth);
}

static struct native_device *device_of(struct native_qp *qp)
{
	return container_of(qp->nic.pd, struct native_device, pd);
}

void stream_open(struct stream *stream)
{
	u32 access = MRN_ACCESS_LOCAL_WRITE | MRN_ACCESS_REMOTE |
		     (stream->relaxed ? MRN_ACCESS_RELAXED : 0);
	u32 i;

	stream->slot_size = round_down(stream->most_len + SLACK + 8, 8);
	for (i = 0; i < STREAM_REGIONS; i++) {
		struct native_qp *qp = i == STREAM_LOCAL ? stream->from : stream->to;
		size_t size = region_size(stream, i);

		stream->memory[i] = calloc(1, size);
		native_expect(stream->memory[i], "out of memory");
		stream->keys[i] = native_register(device_of(qp), stream->memory[i], size, access,
						  stream->block_shift);
		native_expect(!IS_ERR(stream->keys[i]), "a region was refused");
		stream->key_values[i] = stream->keys[i]->value;
	}
	fill(stream->memory[STREAM_LIBRARY], 0, stream->slot_size);
}

/* Returns how many SGEs it has cut the request's bytes in @region into. */
static u32 scatter(struct stream *stream, enum stream_region region, const struct stream_op *op,
		   struct metaroce_sge *sge)
{
	u32 i, done = 0, count = draw(stream, 0, 3) ? 1 : draw(stream, 2, STREAM_MAX_SGE);

	if (op->kind == STREAM_FETCH_ADD || stream->whole)
		count = 1;
	for (i = 0; i < count; i++) {
		u32 len = i + 1 < count ? draw(stream, 0, op->len - done) : op->len - done;

		sge[i] = (struct metaroce_sge){
			(uintptr_t)bytes(stream, region, op) + done, len, stream->key_values[region],
		};
		done += len;
	}
	return count;
}

static void draw_op(struct stream *stream, struct stream_op *op)
{
	*op = (struct stream_op){
		.offset = draw(stream, 0, SLACK - 1),
		.len = draw(stream, stream->least_len, stream->most_len),
		.salt = draw(stream, 0, U32_MAX),
		.sending = true,
	};
	do {
		op->kind = draw(stream, 0, STREAM_KINDS - 1);
	} while (!(stream->kinds & BIT(op->kind)));
	/* Half of all fill their last packet, whatever the MTU. */
	if (op->len >= max(stream->least_len, 1U) + 4096 && draw(stream, 0, 1))
		op->len = round_down(op->len, 4096);
	if (op->kind == STREAM_FETCH_ADD)
		op->len = sizeof(u64);
	/* Half of all end with a word that stream_watch() can poll. */
	if (op->kind == STREAM_FETCH_ADD || draw(stream, 0, 1)) {
		op->offset = round_down(op->offset, sizeof(u64));
		op->len = round_down(op->len, sizeof(u64));
	}
	if (op->kind == STREAM_READ)
		op->salt = 0;
	op->receiving = consumes(op);
}

/* False if the stream is full, or has failed. */
bool stream_post(struct stream *stream)
{
	static const struct {
		u8 opcode;
		u8 region;
	} forms[] = {
		[STREAM_SEND] = { METAROCE_WR_SEND },
		[STREAM_WRITE] = { METAROCE_WR_WRITE, STREAM_TARGET },
		[STREAM_WRITE_IMM] = { METAROCE_WR_WRITE_WITH_IMM, STREAM_TARGET },
		[STREAM_READ] = { METAROCE_WR_READ, STREAM_LIBRARY },
		[STREAM_FETCH_ADD] = { METAROCE_WR_FETCH_ADD, STREAM_COUNTER },
	};
	struct stream_op *op = op_at(stream, stream->posted);
	struct metaroce_sge sge[STREAM_MAX_SGE];
	struct metaroce_sqe sqe;
	u8 region;

	if (stream->failed || stream->posted - stream->retired == stream->depth)
		return false;
	expect_idle(slot(stream, STREAM_LOCAL, op), stream->slot_size, "a request's memory");
	draw_op(stream, op);
	if (is_write(op) && stream->keys[STREAM_TARGET])
		expect_idle(slot(stream, STREAM_TARGET, op), stream->slot_size, "a Write's target");
	if (is_write(op) || op->kind == STREAM_SEND)
		fill(bytes(stream, STREAM_LOCAL, op), op->salt, op->len);

	region = forms[op->kind].region;
	sqe = (struct metaroce_sqe){
		.wr_id = stream->posted,
		.opcode = forms[op->kind].opcode,
		.flags = METAROCE_WR_SIGNALED,
		.num_sge = scatter(stream, STREAM_LOCAL, op, sge),
		.imm = stream->posted,
		.rkey = stream->key_values[region],
		.rdma.addr = (uintptr_t)(is_write(op) ? bytes(stream, region, op) :
							stream->memory[region]),
		.rdma.compare_add = 1,
	};
	stream->posted++;
	native_post_send(stream->from, &sqe, sge);
	return true;
}

/* For all requests that have been posted. */
void stream_post_recvs(struct stream *stream)
{
	struct metaroce_sge sge[STREAM_MAX_SGE];

	while (stream->recvs_posted != stream->posted) {
		u32 index = stream->recvs_posted++;
		struct stream_op *op = op_at(stream, index);

		if (!consumes(op))
			continue;
		expect_idle(slot(stream, STREAM_INBOX, op), stream->slot_size, "a receive's memory");
		native_post_recv(stream->to, index, sge,
				 op->kind == STREAM_SEND ? scatter(stream, STREAM_INBOX, op, sge) : 0);
	}
}

static void expect_written(struct stream *stream, struct stream_op *op, const char *when)
{
	if (is_write(op) && !op->seen && stream->keys[STREAM_TARGET])
		expect_pattern(bytes(stream, STREAM_TARGET, op), op->salt, op->len, when);
	op->seen = true;
}

static void expect_written_up_to(struct stream *stream, u32 last, const char *when)
{
	u32 index;

	for (index = stream->retired; index != last + 1; index++)
		expect_written(stream, op_at(stream, index), when);
}

/* True if it succeeded. */
static bool judge(struct stream *stream, struct native_qp *qp, const struct metaroce_cqe *cqe)
{
	native_expect(!cqe->status || stream->may_fail, "request %llu has status %u: %s",
		      cqe->wr_id, cqe->status, READ_ONCE(qp->reason) ?: "");
	stream->failed |= cqe->status;
	return !cqe->status;
}

static void complete_request(struct stream *stream, const struct metaroce_cqe *cqe)
{
	struct stream_op *op = op_at(stream, stream->completed);
	u8 *local = bytes(stream, STREAM_LOCAL, op);

	native_expect(cqe->wr_id == stream->completed && stream->completed != stream->posted,
		      "request %llu completes in place of %u", cqe->wr_id, stream->completed);
	stream->completed++;
	op->sending = false;
	op->doubtful = !judge(stream, stream->from, cqe);
	if (!op->doubtful) {
		stream->succeeded[op->kind]++;
		expect_written(stream, op, "a Write that has completed");
		if (op->kind == STREAM_READ)
			expect_pattern(local, 0, op->len, "a Read");
		if (op->kind == STREAM_FETCH_ADD)
			native_expect(get_unaligned((u64 *)(void *)local) == stream->sum++,
				      "an atomic ran twice, or out of turn");
	}
	memset(local, IDLE, op->len);
}

static void complete_recv(struct stream *stream, const struct metaroce_cqe *cqe)
{
	u32 index = stream->recvs_completed;
	struct stream_op *op;

	if ((s32)(index - stream->retired) < 0)
		index = stream->retired;
	while (index != stream->recvs_posted && !op_at(stream, index)->receiving)
		index++;
	native_expect(cqe->wr_id == index && index != stream->recvs_posted,
		      "receive %llu completes in place of %u", cqe->wr_id, index);
	stream->recvs_completed = index + 1;
	op = op_at(stream, index);
	op->receiving = false;
	if (judge(stream, stream->to, cqe)) {
		native_expect(cqe->byte_len == op->len, "a receive has %u bytes of %u",
			      cqe->byte_len, op->len);
		native_expect(op->kind == STREAM_SEND || cqe->imm == index, "a wrong immediate");
		expect_written_up_to(stream, index, "a Write before a receive");
		if (op->kind == STREAM_SEND)
			expect_pattern(bytes(stream, STREAM_INBOX, op), op->salt, op->len, "a Send");
	}
	memset(bytes(stream, STREAM_INBOX, op), IDLE, op->len);
}

/* True if anything has completed. */
bool stream_poll(struct stream *stream)
{
	struct metaroce_cqe cqe;
	bool any = false;

	for (; native_poll(stream->from, &cqe); any = true)
		complete_request(stream, &cqe);
	for (; native_poll(stream->to, &cqe); any = true)
		complete_recv(stream, &cqe);

	while (stream->retired != stream->recvs_posted) {
		struct stream_op *op = op_at(stream, stream->retired);

		if (op->sending || op->receiving || op->doubtful)
			break;
		if (is_write(op) && stream->keys[STREAM_TARGET])
			memset(bytes(stream, STREAM_TARGET, op), IDLE, op->len);
		stream->retired++;
	}
	return any;
}

/* Only an aligned word is stored as a whole. */
static bool has_landed(struct stream *stream, const struct stream_op *op)
{
	const u8 *end = bytes(stream, STREAM_TARGET, op) + op->len;

	if (!op->len || !IS_ALIGNED(op->offset | op->len, sizeof(u64)))
		return false;
	/* Pairs with the NIC's stores. */
	return smp_load_acquire((const u64 *)end - 1);
}

/* As a program that polls memory: once a Write's last word is there, so is all before it. */
void stream_watch(struct stream *stream)
{
	u32 index;

	if (stream->relaxed || !stream->keys[STREAM_TARGET])
		return;
	for (index = stream->retired; index != stream->posted; index++) {
		struct stream_op *op = op_at(stream, index);

		if (is_write(op) && !op->seen && has_landed(stream, op))
			expect_written_up_to(stream, index, "a Write whose successor has landed");
	}
}

/* The responder's memory is freed at once, so that a sanitizer sees any later access. */
void stream_revoke(struct stream *stream, enum stream_region region)
{
	struct mrn_key *key = stream->keys[region];

	if (!key)
		return;
	stream->may_fail = true;
	stream->keys[region] = NULL;
	native_expect(!native_deregister(key), "a region is busy");
	if (region == STREAM_TARGET || region == STREAM_LIBRARY)
		free(stream->memory[region]);
}

/* Both QPs have been reset or destroyed. */
void stream_close(struct stream *stream)
{
	struct stream_op *op;
	u32 i;

	for (op = stream->ops; op < stream->ops + stream->depth; op++) {
		if (!op->sending)
			expect_idle(slot(stream, STREAM_LOCAL, op), stream->slot_size,
				    "a request's memory");
		if (!op->receiving)
			expect_idle(slot(stream, STREAM_INBOX, op), stream->slot_size,
				    "a receive's memory");
	}
	for (i = 0; i < STREAM_REGIONS; i++) {
		stream_revoke(stream, i);
		if (i != STREAM_TARGET && i != STREAM_LIBRARY)
			free(stream->memory[i]);
	}
}
