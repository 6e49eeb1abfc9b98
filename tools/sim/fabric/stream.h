/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The application: streams of RDMA Writes or Reads, with no payload but its length. */
#ifndef SIM_STREAM_H
#define SIM_STREAM_H

#include "nic.h"

#define ENDLESS (U64_MAX / 2)

/* One end of a connection. */
struct qp {
	struct endpoint ep;
	struct mrt_tag tag;
	struct qp *remote;
	struct stream *out;
	struct stream *in;
};

/* The data that goes one way over a connection. All sizes are in bytes. */
struct stream {
	struct list_head link;
	struct qp *from;
	struct qp *to;
	struct stream *feeds;	/* may pass on each message that this one delivers */
	void (*on_completion)(struct stream *stream); /* optional */
	struct event wake;
	u64 total;
	u64 ready;		/* how much may be posted so far */
	u64 posted;
	u64 completed;
	u64 arrived;		/* is in the receiver's memory */
	u32 outstanding;	/* requests */
};

extern const struct mrt_ops stream_ops;
extern struct list_head streams;
extern u32 num_streams, streams_finished, failed_qps;

#define for_each_stream(stream) list_for_each_entry(stream, &streams, link)

/* Returns the end at host @a. */
struct qp *qp_connect(u32 a, u32 b);
/* The figures are about the streams that were started, and not those only created. */
struct stream *stream_create(struct qp *from, u64 total, u64 ready);
struct stream *stream_start(struct qp *from, u64 total, u64 ready);
void stream_offer(struct stream *stream, u64 bytes);
bool host_is_rival(u32 host);

static inline u32 host_of(const struct qp *qp)
{
	return qp->ep.nic->id;
}

static inline struct qp *qp_of(struct mrt_conn *conn)
{
	return container_of(conn, struct qp, ep.conn);
}

#endif /* SIM_STREAM_H */
