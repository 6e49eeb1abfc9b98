// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdlib.h>

#include "algorithm.h"
#include "stream.h"
#include "topology.h"

/* Hosts do not start in step, to the picosecond. */
#define START_JITTER (100 * NS)

struct list_head streams = { &streams, &streams };
u32 num_streams, streams_finished, failed_qps;

static struct qp *requester_of(struct stream *stream)
{
	return opt.operation == OP_READ ? stream->to : stream->from;
}

static struct stream *posted_on(struct mrt_tag *tag)
{
	return opt.operation == OP_READ ? qp_of(tag->conn)->in : qp_of(tag->conn)->out;
}

static void on_wake(struct event *event)
{
	struct qp *qp = requester_of(container_of(event, struct stream, wake));

	mrt_tag_wake(&qp->tag);
	endpoint_update(&qp->ep);
}

static bool may_post(const struct stream *stream)
{
	return stream->posted < min(stream->ready, stream->total) && stream->outstanding < opt.depth;
}

/* An operation must not call back into the transport, so this takes an event. */
static void wake(struct stream *stream)
{
	if (may_post(stream))
		event_at(&stream->wake, sim_now);
}

void stream_offer(struct stream *stream, u64 bytes)
{
	stream->ready += bytes;
	wake(stream);
}

static void *alloc(struct mrt_conn *conn, size_t size)
{
	return must_alloc(size);
}

static void release(struct mrt_conn *conn, void *ptr)
{
	free(ptr);
}

static enum mrt_status send_data(struct mrt_conn *conn, const struct mrt_pkt *pkt,
				 struct mrt_msg *msg, u32 offset)
{
	nic_send_data(conn, pkt);
	return MRT_OK;
}

static struct mrt_msg *next_request(struct mrt_tag *tag)
{
	struct stream *stream = posted_on(tag);
	struct mrt_msg *msg;

	if (!stream || !may_post(stream))
		return NULL;
	msg = must_alloc(sizeof(*msg));
	msg->kind = opt.operation == OP_READ ? MRT_READ : MRT_WRITE;
	msg->flags = stream->feeds ? MRT_MSG_IMM : 0;
	msg->len = min(min(stream->ready, stream->total) - stream->posted, opt.message);
	stream->posted += msg->len;
	stream->outstanding++;
	return msg;
}

static void complete_request(struct mrt_msg *msg)
{
	struct stream *stream = posted_on(msg->tag);

	stream->outstanding--;
	if (!msg->status) {
		stream->completed += msg->len;
		streams_finished += stream->completed == stream->total;
		wake(stream);
		if (stream->on_completion)
			stream->on_completion(stream);
	}
	free(msg);
}

static struct mrt_recv *next_recv(struct mrt_tag *tag)
{
	return must_alloc(sizeof(struct mrt_recv));
}

static void complete_recv(struct mrt_tag *tag, struct mrt_recv *recv)
{
	struct stream *next = qp_of(tag->conn)->in->feeds;

	if (!recv->status)
		stream_offer(next, recv->len);
	free(recv);
}

static enum mrt_access check_access(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey,
				    u64 addr, u32 len)
{
	return opt.memory == MEMORY_RELAXED ? MRT_ACCESS_RELAXED : MRT_ACCESS_ORDERED;
}

static enum mrt_status place_write(struct mrt_tag *tag, u32 rkey, u64 addr,
				   struct mrt_payload *payload, u32 len)
{
	qp_of(tag->conn)->in->arrived += len;
	return MRT_OK;
}

static enum mrt_status place_response(struct mrt_msg *msg, u32 offset,
				      struct mrt_payload *payload, u32 len)
{
	qp_of(msg->tag->conn)->in->arrived += len;
	return MRT_OK;
}

static void tag_failed(struct mrt_tag *tag, enum mrt_status unreported)
{
	failed_qps++;
}

const struct mrt_ops stream_ops = {
	.alloc = alloc,
	.free = release,
	.send_data = send_data,
	.send_control = nic_send_control,
	.next_request = next_request,
	.place_response = place_response,
	.complete_request = complete_request,
	.complete_recv = complete_recv,
	.next_recv = next_recv,
	.check_access = check_access,
	.place_write = place_write,
	.tag_failed = tag_failed,
	.get_algorithm = algorithm_get,
};

bool host_is_rival(u32 host)
{
	return opt.rival != UNSET && host % 2;
}

static struct qp *qp_create(u32 host, u32 peer)
{
	struct qp *qp = must_alloc(sizeof(*qp));
	struct mrt_config cfg = opt.cfg;

	if (host_is_rival(host))
		cfg.algorithm = opt.rival;
	endpoint_init(&qp->ep, &nics[host], peer, &cfg);
	mrt_tag_add(&qp->ep.conn, &qp->tag, 0);
	qp->tag.rnr_retry = MRT_RNR_FOREVER;
	return qp;
}

static void qp_open(struct qp *qp, struct qp *remote)
{
	qp->remote = remote;
	mrt_tag_expect(&qp->tag, 0, 0);
	mrt_conn_open(&qp->ep.conn, remote->ep.conn.qpn, opt.mtu, nic_clock(qp->ep.nic));
	mrt_tag_start(&qp->tag, 0, 0);
}

struct qp *qp_connect(u32 a, u32 b)
{
	struct qp *near = qp_create(a, b), *far = qp_create(b, a);

	qp_open(near, far);
	qp_open(far, near);
	return near;
}

struct stream *stream_create(struct qp *from, u64 total, u64 ready)
{
	struct stream *stream = must_alloc(sizeof(*stream));

	stream->from = from;
	stream->to = from->remote;
	stream->total = total;
	stream->ready = ready;
	stream->wake.fire = on_wake;
	from->out = stream;
	from->remote->in = stream;
	return stream;
}

struct stream *stream_start(struct qp *from, u64 total, u64 ready)
{
	struct stream *stream = stream_create(from, total, ready);

	list_add_tail(&stream->link, &streams);
	num_streams++;
	event_at(&stream->wake, random_in(0, START_JITTER));
	return stream;
}
