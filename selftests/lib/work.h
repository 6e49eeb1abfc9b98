/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Work requests and their completions. */
#ifndef VERBS_WORK_H
#define VERBS_WORK_H

#include "pair.h"

#define QKEY		0x11223344
#define READ_WITH_IMM	METAROCEDV_WR_RDMA_READ_WITH_IMM

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge[MAX_SGE + 1];
};

/* A signalled request. Its immediate is imm_of(@id); a Send ignores @remote. */
struct request request(uint64_t id, enum ibv_wr_opcode opcode, struct span local,
		       struct span remote);
struct request atomic_request(uint64_t id, enum ibv_wr_opcode opcode, struct span result,
			      struct span target, uint64_t compare_add, uint64_t swap);
__be32 imm_of(uint64_t id);

/* try_*() return the verb's error, and post*() fail the test on one. */
int try_post(struct ibv_qp *qp, struct request request);
int try_post_recv(struct ibv_qp *qp, uint64_t id, struct span span);
int try_post_srq(struct ibv_srq *srq, uint64_t id, struct span span);
void post(struct ibv_qp *qp, struct request request);
/* In one call, so that the first is not over by the time the second is posted. */
void post_both(struct ibv_qp *qp, struct request first, struct request second);
/* Likewise @count of them, whose ids count up from that of @request. */
void post_many(struct ibv_qp *qp, struct request request, int count);
/* Posts to the QP's SRQ if it has one. */
void post_recv(struct ibv_qp *qp, uint64_t id, struct span span);

struct ibv_wc await_wc(struct ibv_cq *cq);
bool cq_is_empty(struct ibv_cq *cq);

/* The next completion, which must be of request @id and have @status. */
#define expect_wc(cq, id, status)	expect_wc_at(cq, id, status, __FILE__, __LINE__)
#define expect_success(cq, id)		expect_wc(cq, id, IBV_WC_SUCCESS)
struct ibv_wc expect_wc_at(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status,
			   const char *file, int line);

bool is_read(enum ibv_wr_opcode opcode);
bool is_send(enum ibv_wr_opcode opcode);
bool consumes_receive(enum ibv_wr_opcode opcode);

/* One Send, Write or Read by @pair->a, of all of @local, and at the start of @remote. */
struct message {
	uint64_t id;
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	struct span local, remote;
};

/* Posts its receive, and tells the model. message_post() goes on to post the message. */
void message_prepare(const struct pair *pair, const struct message *message);
void message_post(const struct pair *pair, const struct message *message);
/* Checks every field of its completions, and that its bytes were there by then. */
void message_complete(const struct pair *pair, const struct message *message);
void transfer(const struct pair *pair, enum ibv_wr_opcode opcode, struct span local,
	      struct span remote);

/* Sends, Writes and Reads a few packets of new memory: the connection works. */
void exercise(const struct pair *pair);

/* @count messages of up to @max_length bytes, with opcodes from @opcodes, the queue kept full. */
void stream(const struct pair *pair, unsigned int count, size_t max_length,
	    const enum ibv_wr_opcode *opcodes, size_t num_opcodes, int access);

#endif /* VERBS_WORK_H */
