// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

#include "require.h"
#include "work.h"

/* Its four bytes differ, so a swap shows. */
__be32 imm_of(uint64_t id)
{
	return htobe32(0xa1b2c3d4 + (uint32_t)id);
}

struct request request(uint64_t id, enum ibv_wr_opcode opcode, struct span local,
		       struct span remote)
{
	return (struct request){
		.wr = {
			.wr_id = id,
			.num_sge = local.buffer ? 1 : 0,
			.opcode = opcode,
			.send_flags = IBV_SEND_SIGNALED,
			.imm_data = imm_of(id),
			.wr.rdma = { (uintptr_t)remote.data, remote.rkey },
		},
		.sge = { sge_of(local) },
	};
}

struct request atomic_request(uint64_t id, enum ibv_wr_opcode opcode, struct span result,
			      struct span target, uint64_t compare_add, uint64_t swap)
{
	struct request atomic = request(id, opcode, result, NOTHING);

	atomic.wr.wr.atomic.remote_addr = (uintptr_t)target.data;
	atomic.wr.wr.atomic.rkey = target.rkey;
	atomic.wr.wr.atomic.compare_add = compare_add;
	atomic.wr.wr.atomic.swap = swap;
	return atomic;
}

int try_post(struct ibv_qp *qp, struct request request)
{
	struct ibv_send_wr *bad = NULL;
	int err;

	request.wr.sg_list = request.sge;
	err = ibv_post_send(qp, &request.wr, &bad);
	require(!err || bad == &request.wr);
	return err;
}

int try_post_recv(struct ibv_qp *qp, uint64_t id, struct span span)
{
	struct ibv_sge sge = sge_of(span);
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = span.buffer ? 1 : 0 };
	struct ibv_recv_wr *bad = NULL;
	int err = ibv_post_recv(qp, &wr, &bad);

	require(!err || bad == &wr);
	return err;
}

int try_post_srq(struct ibv_srq *srq, uint64_t id, struct span span)
{
	struct ibv_sge sge = sge_of(span);
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = span.buffer ? 1 : 0 };
	struct ibv_recv_wr *bad = NULL;
	int err = ibv_post_srq_recv(srq, &wr, &bad);

	require(!err || bad == &wr);
	return err;
}

void post(struct ibv_qp *qp, struct request request)
{
	must(try_post(qp, request));
}

void post_both(struct ibv_qp *qp, struct request first, struct request second)
{
	second.wr.sg_list = second.sge;
	first.wr.next = &second.wr;
	post(qp, first);
}

void post_many(struct ibv_qp *qp, struct request request, int count)
{
	struct ibv_send_wr *bad, *chain = calloc(count, sizeof(*chain));

	require(chain);
	for (int i = 0; i < count; i++) {
		chain[i] = request.wr;
		chain[i].wr_id += i;
		chain[i].sg_list = request.sge;
		chain[i].next = i + 1 < count ? &chain[i + 1] : NULL;
	}
	must(ibv_post_send(qp, chain, &bad));
	free(chain);
}

void post_recv(struct ibv_qp *qp, uint64_t id, struct span span)
{
	if (qp->srq)
		must(try_post_srq(qp->srq, id, span));
	else
		must(try_post_recv(qp, id, span));
}

static struct ibv_wc await_named_wc(struct ibv_cq *cq, const char *what)
{
	struct patience patience = { .what = what };
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		keep_waiting(&patience);
	require(count == 1);
	return wc;
}

struct ibv_wc await_wc(struct ibv_cq *cq)
{
	return await_named_wc(cq, "a completion");
}

bool cq_is_empty(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count = ibv_poll_cq(cq, 1, &wc);

	require(count >= 0);
	if (count)
		fprintf(stderr, "# request %" PRIu64 " completed with '%s'\n", wc.wr_id,
			ibv_wc_status_str(wc.status));
	return !count;
}

struct ibv_wc expect_wc_at(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status,
			   const char *file, int line)
{
	char what[128];
	struct ibv_wc wc;

	/* Streams are too long to format a message for every completion. */
	if (ibv_poll_cq(cq, 1, &wc) != 1) {
		snprintf(what, sizeof(what), "request %" PRIu64 " at %s:%d", id, file, line);
		wc = await_named_wc(cq, what);
	}
	if (wc.wr_id != id || wc.status != status) {
		lab_show_counters();
		fail("%s:%d expected request %" PRIu64 " with '%s', and got %" PRIu64 " with '%s'",
		     file, line, id, ibv_wc_status_str(status), wc.wr_id,
		     ibv_wc_status_str(wc.status));
	}
	return wc;
}

bool is_read(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_READ || opcode == READ_WITH_IMM;
}

bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

static bool has_imm(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM ||
	       opcode == READ_WITH_IMM;
}

bool consumes_receive(enum ibv_wr_opcode opcode)
{
	return is_send(opcode) || has_imm(opcode);
}

void message_prepare(const struct pair *pair, const struct message *message)
{
	if (is_read(message->opcode))
		expect_copy(message->local, part(message->remote, 0, message->local.length));
	else
		expect_copy(message->remote, message->local);

	if (consumes_receive(message->opcode))
		post_recv(pair->b.qp, message->id,
			  is_send(message->opcode) ? message->remote : NOTHING);
}

void message_post(const struct pair *pair, const struct message *message)
{
	struct request work = request(message->id, message->opcode, message->local,
				      message->remote);

	message_prepare(pair, message);
	work.wr.send_flags |= message->flags;
	post(pair->a.qp, work);
}

static void check_field(const struct message *message, const char *name, uint64_t seen,
			uint64_t expected)
{
	if (seen != expected)
		fail("message %" PRIu64 " (opcode %d, %zu bytes): %s is %" PRIu64 ", not %" PRIu64,
		     message->id, message->opcode, message->local.length, name, seen, expected);
}

#define check(seen, expected)	check_field(message, #seen, seen, expected)

static void complete_at_responder(const struct end *end, const struct message *message)
{
	struct ibv_wc wc = expect_success(end->recv_cq, message->id);
	enum ibv_wr_opcode opcode = message->opcode;

	check(wc.opcode, is_send(opcode) ? IBV_WC_RECV :
			 is_read(opcode) ? METAROCEDV_WC_RECV_RDMA_READ_WITH_IMM :
					   IBV_WC_RECV_RDMA_WITH_IMM);
	check(wc.qp_num, end->qp->qp_num);
	check(wc.byte_len, message->local.length);
	check(wc.wc_flags, has_imm(opcode) ? IBV_WC_WITH_IMM : 0);
	if (has_imm(opcode))
		check(wc.imm_data, imm_of(message->id));
}

static void complete_at_requester(const struct end *end, const struct message *message)
{
	struct ibv_wc wc = expect_success(end->send_cq, message->id);
	enum ibv_wr_opcode opcode = message->opcode;

	check(wc.opcode, is_send(opcode) ? IBV_WC_SEND :
			 is_read(opcode) ? IBV_WC_RDMA_READ : IBV_WC_RDMA_WRITE);
	check(wc.qp_num, end->qp->qp_num);
	if (is_read(opcode)) {
		check(wc.byte_len, message->local.length);
		check(wc.wc_flags, 0);
	}
}

void message_complete(const struct pair *pair, const struct message *message)
{
	struct span target = is_read(message->opcode) ? message->local : message->remote;
	bool receive = consumes_receive(message->opcode);

	/* Whichever completion is seen first must already vouch for the bytes. */
	if (receive)
		complete_at_responder(&pair->b, message);
	else
		complete_at_requester(&pair->a, message);
	if (target.buffer)
		check(span_as_expected(target), true);
	if (receive)
		complete_at_requester(&pair->a, message);
}

void transfer(const struct pair *pair, enum ibv_wr_opcode opcode, struct span local,
	      struct span remote)
{
	struct message message = { noise(), opcode, 0, local, remote };

	message_post(pair, &message);
	message_complete(pair, &message);
}

void exercise(const struct pair *pair)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
	};
	size_t length = 2 * mtu_bytes(pair) + 7;
	struct span local = memory_new(pair->a.pd, 3 * length, ACCESS_ALL);
	struct span remote = memory_new(pair->b.pd, 3 * length, ACCESS_ALL);

	for (int i = 0; i < 3; i++)
		transfer(pair, opcodes[i], slot(local, i, length), slot(remote, i, length));
}

void stream(const struct pair *pair, unsigned int count, size_t max_length,
	    const enum ibv_wr_opcode *opcodes, size_t num_opcodes, int access)
{
	unsigned int depth = pair->config.depth;
	struct span local = memory_new(pair->a.pd, depth * max_length, access);
	struct span remote = memory_new(pair->b.pd, depth * max_length, access);
	struct message window[depth];

	for (unsigned int id = 0; id < count + depth; id++) {
		unsigned int index = id % depth;
		struct message *message = &window[index];

		if (id >= depth)
			message_complete(pair, message);
		if (id >= count)
			continue;

		*message = (struct message){
			.id = id,
			.opcode = opcodes[noise() % num_opcodes],
			.local = part(local, index * max_length, 1 + noise() % max_length),
			.remote = slot(remote, index, max_length),
		};
		refill(message->local);
		message_post(pair, message);
	}

	require(memory_as_expected());
	memory_free(local);
	memory_free(remote);
}
