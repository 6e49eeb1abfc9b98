// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a QP.
 *
 * To the kernel each tag (section 10.6) is an RC QP with a number of its own.
 * The application sees the connection's number with the tag in the high byte.
 */

#include "sq.h"

#define INIT_ATTR_MASK	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | \
			 IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)

#define UD_SEND_OPS	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define RC_SEND_OPS	(UD_SEND_OPS | IBV_QP_EX_WITH_SEND_WITH_INV | \
			 IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
			 IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | \
			 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_LOCAL_INV | \
			 IBV_QP_EX_WITH_BIND_MW)

struct create_request {
	VERBS_REQUEST(create_qp) core;
	struct metaroce_create_qp driver;
};

struct create_response {
	VERBS_RESPONSE(create_qp) core;
	struct metaroce_create_qp_resp driver;
};

static uint32_t create_flags(const struct ibv_qp_init_attr_ex *attr)
{
	return attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS ? attr->create_flags : 0;
}

static int check_init_attr(const struct ibv_qp_init_attr_ex *attr)
{
	bool datagram = attr->qp_type == IBV_QPT_UD;
	uint64_t send_ops = datagram ? UD_SEND_OPS : RC_SEND_OPS;
	uint32_t flags = datagram ? 0 : IBV_QP_CREATE_SOURCE_QPN;

	if (!datagram && attr->qp_type != IBV_QPT_RC && attr->qp_type != IBV_QPT_DRIVER)
		return EOPNOTSUPP;
	if (attr->comp_mask & ~INIT_ATTR_MASK || create_flags(attr) & ~flags)
		return EOPNOTSUPP;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS && attr->send_ops_flags & ~send_ops)
		return EOPNOTSUPP;
	return attr->send_cq && attr->recv_cq ? 0 : EINVAL;
}

static struct metaroce_connection *find_connection(struct metaroce_context *context, uint32_t qpn)
{
	struct metaroce_connection *connection;

	LIST_FOREACH(connection, &context->connections, link)
		if (connection->qpn == qpn)
			return connection;
	return NULL;
}

static int map_queues(struct metaroce_qp *qp, const struct metaroce_create_qp_resp *resp,
		      const struct ibv_qp_cap *cap)
{
	struct ibv_context *context = qp->verbs.qp.context;
	int err;

	err = ring_init(&qp->sq.ring, context, &resp->sq, cap->max_send_wr);
	if (err)
		return err;

	err = ring_init(&qp->rq.ring, context, &resp->rq, cap->max_recv_wr);
	if (err) {
		ring_destroy(&qp->sq.ring);
		return err;
	}

	qp->sq.max_sge = cap->max_send_sge;
	qp->sq.max_inline = cap->max_inline_data;
	qp->sq.datagram = qp->verbs.qp.qp_type == IBV_QPT_UD;
	qp->sq.opcodes = qp->sq.datagram ? SQ_UD_OPCODES : SQ_RC_OPCODES;
	qp->rq.max_sge = cap->max_recv_sge;
	return 0;
}

/*
 * The plain command carries no create flags, and that matters: ib_core would
 * demand CAP_NET_RAW for IBV_QP_CREATE_SOURCE_QPN.
 */
static struct metaroce_qp *create_in_kernel(struct ibv_pd *pd, struct ibv_qp_init_attr_ex *attr,
					    struct create_request *req)
{
	struct ibv_qp_init_attr init = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type == IBV_QPT_DRIVER ? IBV_QPT_RC : attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
	};
	struct create_response resp = {};
	struct metaroce_qp *qp;
	int err;

	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;

	err = ibv_cmd_create_qp(pd, &qp->verbs.qp, &init, req, sizeof(*req), &resp, sizeof(resp));
	if (err)
		return discard(qp, err);

	err = map_queues(qp, &resp.driver, &init.cap);
	if (err) {
		ibv_cmd_destroy_qp(&qp->verbs.qp);
		return discard(qp, err);
	}

	qp->verbs.qp.qp_type = attr->qp_type;
	qp->verbs.qp.qp_num = resp.driver.qp_num;
	qp->ordered = resp.driver.flags & METAROCE_QP_RESP_ORDERED;
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) {
		qp->verbs.comp_mask = VERBS_QP_EX;
		metaroce_set_wr_ops(&qp->verbs.qp_ex);
	}
	attr->cap = init.cap;
	return qp;
}

static void join_connection(struct metaroce_qp *qp, struct metaroce_connection *connection)
{
	qp->connection = connection;
	LIST_INSERT_HEAD(&connection->tags, qp, link);
}

static struct metaroce_qp *create_connection(struct metaroce_context *context,
					     struct ibv_qp_init_attr_ex *attr,
					     struct create_request *req)
{
	struct metaroce_connection *connection;
	struct metaroce_qp *qp;

	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd)
		return discard(NULL, EINVAL);

	connection = calloc(1, sizeof(*connection));
	if (!connection)
		return NULL;

	qp = create_in_kernel(attr->pd, attr, req);
	if (!qp)
		return discard(connection, errno);

	connection->qpn = qp->verbs.qp.qp_num;
	connection->pd = attr->pd;
	join_connection(qp, connection);

	pthread_mutex_lock(&context->qp_lock);
	LIST_INSERT_HEAD(&context->connections, connection, link);
	pthread_mutex_unlock(&context->qp_lock);
	return qp;
}

/* The caller holds qp_lock. */
static struct metaroce_qp *create_tag(struct metaroce_context *context,
				      struct ibv_qp_init_attr_ex *attr, struct create_request *req)
{
	struct metaroce_connection *connection;
	struct metaroce_qp *qp;

	connection = find_connection(context, attr->source_qpn & QPN_MASK);
	if (!connection || (attr->comp_mask & IBV_QP_INIT_ATTR_PD && attr->pd != connection->pd))
		return discard(NULL, EINVAL);

	req->driver.flags |= METAROCE_QP_TAG;
	req->driver.conn_qpn = connection->qpn;
	req->driver.tag = tag_of(attr->source_qpn);
	qp = create_in_kernel(connection->pd, attr, req);
	if (qp)
		join_connection(qp, connection);
	return qp;
}

static struct ibv_qp *create_qp(struct ibv_context *ibcontext, struct ibv_qp_init_attr_ex *attr,
				struct create_request *req)
{
	struct metaroce_context *context = to_context(ibcontext);
	int err = check_init_attr(attr);
	struct metaroce_qp *qp;

	if (err)
		return discard(NULL, err);

	if (create_flags(attr) & IBV_QP_CREATE_SOURCE_QPN) {
		pthread_mutex_lock(&context->qp_lock);
		qp = create_tag(context, attr, req);
		pthread_mutex_unlock(&context->qp_lock);
	} else {
		qp = create_connection(context, attr, req);
	}
	return qp ? &qp->verbs.qp : NULL;
}

struct ibv_qp *metaroce_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	struct create_request req = {};

	return create_qp(context, attr, &req);
}

struct ibv_qp *metaroce_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex attr_ex = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.sq_sig_all = attr->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = metaroce_create_qp_ex(pd->context, &attr_ex);

	attr->cap = attr_ex.cap;
	return qp;
}

static int copy_settings(struct metaroce_setting *to, const struct metarocedv_qp_init_attr *from)
{
	if (from->num_settings > METAROCE_MAX_SETTINGS || (from->num_settings && !from->settings))
		return EINVAL;

	for (uint32_t i = 0; i < from->num_settings; i++) {
		const char *name = from->settings[i].name;

		if (!name || strlen(name) >= sizeof(to[i].name))
			return EINVAL;
		memcpy(to[i].name, name, strlen(name) + 1);
		to[i].value = from->settings[i].value;
	}
	return 0;
}

struct ibv_qp *metarocedv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				    const struct metarocedv_qp_init_attr *dv_attr)
{
	struct metaroce_setting settings[METAROCE_MAX_SETTINGS] = {};
	struct create_request req = {};
	int err;

	if (!metarocedv_is_supported(context->device) || dv_attr->comp_mask ||
	    dv_attr->flags & ~(METAROCEDV_QP_UNORDERED_SEND | METAROCEDV_QP_UNORDERED_RECV))
		return discard(NULL, EOPNOTSUPP);

	err = copy_settings(settings, dv_attr);
	if (err)
		return discard(NULL, err);

	if (dv_attr->profile) {
		size_t length = strlen(dv_attr->profile);

		if (!length || length >= sizeof(req.driver.profile))
			return discard(NULL, EINVAL);
		memcpy(req.driver.profile, dv_attr->profile, length + 1);
	}
	if (dv_attr->flags & METAROCEDV_QP_UNORDERED_SEND)
		req.driver.flags |= METAROCE_QP_UNORDERED_SEND;
	if (dv_attr->flags & METAROCEDV_QP_UNORDERED_RECV)
		req.driver.flags |= METAROCE_QP_UNORDERED_RECV;
	if (dv_attr->num_settings) {
		req.driver.num_settings = dv_attr->num_settings;
		req.driver.settings = (uintptr_t)settings;
	}
	return create_qp(context, attr, &req);
}

void metaroce_purge_completions(struct ibv_qp *ibqp)
{
	metaroce_purge_cq(ibqp->send_cq, ibqp->qp_num);
	if (ibqp->recv_cq != ibqp->send_cq)
		metaroce_purge_cq(ibqp->recv_cq, ibqp->qp_num);
}

int metaroce_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		      struct ibv_qp_init_attr *init)
{
	VERBS_REQUEST(query_qp) req = {};

	return ibv_cmd_query_qp(ibqp, attr, mask, init, &req, sizeof(req));
}

/* Only Writes can be placed in order. Sends and Read responses land as their packets arrive. */
int metaroce_query_qp_data_in_order(struct ibv_qp *ibqp, enum ibv_wr_opcode opcode, uint32_t flags)
{
	return to_qp(ibqp)->ordered &&
	       (opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM);
}

static void leave_connection(struct metaroce_qp *qp)
{
	struct metaroce_context *context = to_context(qp->verbs.qp.context);
	struct metaroce_connection *connection = qp->connection;

	pthread_mutex_lock(&context->qp_lock);
	LIST_REMOVE(qp, link);
	if (LIST_EMPTY(&connection->tags)) {
		LIST_REMOVE(connection, link);
		free(connection);
	}
	pthread_mutex_unlock(&context->qp_lock);
}

int metaroce_destroy_qp(struct ibv_qp *ibqp)
{
	struct metaroce_qp *qp = to_qp(ibqp);
	int err;

	err = ibv_cmd_destroy_qp(ibqp);
	if (err)
		return err;

	metaroce_purge_completions(ibqp);
	leave_connection(qp);
	ring_destroy(&qp->sq.ring);
	ring_destroy(&qp->rq.ring);
	free(qp);
	return 0;
}
