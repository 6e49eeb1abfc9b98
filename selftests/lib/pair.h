/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Two ends of a connection, both in this process. */
#ifndef VERBS_PAIR_H
#define VERBS_PAIR_H

#include <infiniband/metarocedv.h>

#include "lab.h"
#include "memory.h"

#define MAX_SGE		8
#define MAX_INLINE	256
#define DEFAULT_DEPTH	64
#define CQ_ENTRIES	1024

/* Zero gives the usual value of each. */
struct config {
	bool lossy;			/* 10% loss, reordering, duplication and corruption */
	bool ipv6;
	bool same_host;
	const struct host *hosts[2];	/* in place of the lab's own devices */
	enum ibv_qp_type type;
	enum ibv_mtu mtu;
	uint32_t psn;
	uint32_t depth;
	uint8_t rnr_retry;		/* usually 7, which is for ever */
	int denied;			/* remote access that the QPs refuse */
	uint64_t send_ops;
	uint32_t dv_flags;
	struct metarocedv_setting setting;
	const char *profile;
};

struct end {
	const struct host *host;
	const struct config *config;
	const struct end *peer;
	struct ibv_context *context;
	union ibv_gid gid;
	int gid_index;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_srq *srq;		/* for QPs created from now on */
	struct ibv_qp *qp;
};

/* Unless a test says otherwise, @a makes the requests and @b responds. */
struct pair {
	struct config config;
	struct end a, b;
};

/* pair_up() is the other three in turn. */
void pair_open(struct pair *pair, struct config config);
void pair_create_qps(struct pair *pair);
void pair_connect(struct pair *pair);
void pair_up(struct pair *pair, struct config config);

/* Fails the test on a wrong byte, or on a completion that it did not claim. */
void pair_close(struct pair *pair);

/* A second connection between the same ends, in @copy. */
void pair_add_connection(struct pair *copy, const struct pair *pair);

struct ibv_qp_init_attr_ex qp_attr_for(const struct end *end);
struct ibv_ah_attr peer_address(const struct end *end);
struct ibv_qp *end_create_qp(const struct end *end);
void end_to_init(const struct end *end);
int try_rtr(const struct end *end);
void end_to_rtr(const struct end *end);
void end_to_rts(const struct end *end);

int move_qp(struct ibv_qp *qp, enum ibv_qp_state state);
/* As the kernel has it. */
enum ibv_qp_state qp_state(struct ibv_qp *qp);
void await_qp_state(struct ibv_qp *qp, enum ibv_qp_state state);

/* Skips events of other types, and acknowledges them all. */
struct ibv_async_event await_event(const struct end *end, enum ibv_event_type type);
unsigned int count_pending_events(const struct end *end, enum ibv_event_type type);

void become_unprivileged(void);

static inline size_t mtu_bytes(const struct pair *pair)
{
	return 128UL << pair->config.mtu;
}

#endif /* VERBS_PAIR_H */
