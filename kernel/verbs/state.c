// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The states of a QP (sections 10.3 to 10.6).
 *
 * The tags of a connection move together, and engine->attr has their state.
 * Only the error state can be one tag's own.
 */
#include <rdma/ib_cache.h>

#include "conn.h"

#define PSN_MASK	0xffffff
#define MTU_8192	(IB_MTU_4096 + 1)
#define MAX_TIMER	31
#define MAX_RETRIES	7

#define UNSUPPORTED	(~IB_QP_ATTR_STANDARD_BITS | IB_QP_ALT_PATH | IB_QP_CAP)

/* The addresses in a call. */
struct addresses {
	struct mrv_route vector; /* with IB_QP_AV */
	struct mrv_end *list;
	u32 count;
};

/* Under the engine's lock, as is all but mrv_modify_qp(). */
void mrv_qp_fail(struct mrv_qp *qp)
{
	if (qp->state != IB_QPS_ERR)
		qp->engine->ops->fail(qp);
}

/* The engine holds no request or receive of @qp any more. */
void mrv_qp_failed(struct mrv_qp *qp)
{
	WRITE_ONCE(qp->state, IB_QPS_ERR);
	mrv_sq_flush(qp);
	if (qp->ibqp.srq)
		mrv_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	else
		mrv_rq_flush(qp);
}

static void to_error(struct mrv_qp *through)
{
	struct mrv_qp *qp;

	list_for_each_entry(qp, &through->engine->qps, link)
		if (qp == through || !through->tag.id)
			mrv_qp_fail(qp);
}

static void to_reset(struct mrv_qp *through)
{
	struct mrv_engine *engine = through->engine;
	struct mrv_qp *qp;

	list_for_each_entry(qp, &engine->qps, link)
		qp->silent = true;
	if (!mrv_is_datagram(through))
		mrv_conn_reset(mrv_conn(engine));
	memset(&engine->attr, 0, sizeof(engine->attr));

	list_for_each_entry(qp, &engine->qps, link) {
		WRITE_ONCE(qp->state, IB_QPS_RESET);
		mrv_sq_reset(&qp->sq);
		if (!qp->ibqp.srq)
			mrv_ring_reset(&qp->rq.ring);
		mrv_cq_purge(qp);
		qp->sq_psn = 0;
		qp->rq_psn = 0;
		qp->broken = false;
		qp->silent = false;
	}
}

/* Verbs counts in half powers of two from 10 us, with 0 the longest; Table 8.4 from 5 us. */
static u8 rnr_backoff(const struct mrv_qp *qp, u8 min_rnr_timer)
{
	u8 code = min_rnr_timer ? DIV_ROUND_UP(min_rnr_timer, 2) + 1 : MRT_MAX_BACKOFF;

	/* An RNR-Cancel ends the wait when a receive is posted, though not to an SRQ. */
	if (!qp->ibqp.srq)
		code = max_t(u8, code, qp->tag.conn->cfg.brnr_backoff);
	return min_t(u8, code, MRT_MAX_BACKOFF);
}

/* Section 10.4 */
static void set_timeouts(struct mrt_conn *transport, const struct ib_qp_attr *attr)
{
	u64 each = 4096ULL << attr->timeout;
	u64 total = max(each * (attr->retry_cnt + 1),
			(u64)transport->cfg.min_timeout_ms * NSEC_PER_MSEC);

	transport->timeout = attr->timeout ? total : MRT_NEVER;
	transport->first_rto = attr->timeout ? div_u64(total, attr->retry_cnt + 1) : MRT_NEVER;
}

static void move_tag(struct mrv_qp *qp, enum ib_qp_state state)
{
	const struct ib_qp_attr *attr = &qp->engine->attr;
	struct mrt_tag *tag = &qp->tag;

	tag->rnr_backoff = rnr_backoff(qp, attr->min_rnr_timer);
	if (state == IB_QPS_RTS && qp->state != IB_QPS_RTS) {
		tag->rnr_retry = attr->rnr_retry;
		mrt_tag_start(tag, qp->sq_psn, qp->sq_psn >> 16);
	}
}

static void move(struct mrv_qp *qp, enum ib_qp_state state)
{
	if (qp->state == IB_QPS_ERR)
		return;
	if (!mrv_is_datagram(qp))
		move_tag(qp, state);
	WRITE_ONCE(qp->state, state);
	if (state == IB_QPS_RTS) {
		qp->sq.dry = false;
		qp->engine->ops->sends_posted(qp);
	}
}

static void store_attributes(struct mrv_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct ib_qp_attr *stored = &qp->engine->attr;

#define STORE(bit, field) do { if (mask & (bit)) stored->field = attr->field; } while (0)
	STORE(IB_QP_ACCESS_FLAGS, qp_access_flags);
	STORE(IB_QP_QKEY, qkey);
	STORE(IB_QP_AV, ah_attr);
	STORE(IB_QP_PATH_MTU, path_mtu);
	STORE(IB_QP_DEST_QPN, dest_qp_num);
	STORE(IB_QP_TIMEOUT, timeout);
	STORE(IB_QP_RETRY_CNT, retry_cnt);
	STORE(IB_QP_RNR_RETRY, rnr_retry);
	STORE(IB_QP_MIN_RNR_TIMER, min_rnr_timer);
	STORE(IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	STORE(IB_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
#undef STORE
	stored->ah_attr.grh.sgid_attr = NULL;
	if (mask & IB_QP_SQ_PSN)
		qp->sq_psn = attr->sq_psn & PSN_MASK;
	if (mask & IB_QP_RQ_PSN)
		qp->rq_psn = attr->rq_psn & PSN_MASK;
}

/* Section 10.8: addresses gather until RTR. A call that fails adds none. */
static int take_addresses(struct mrv_conn *conn, enum ib_qp_state state,
			  const struct ib_qp_attr *attr, int mask, const struct addresses *given)
{
	static const struct ib_global_route defaults;
	struct mrv_paths *paths;
	int err = 0;

	paths = mrv_paths_extend(conn->paths, given->list, given->count,
				 mask & IB_QP_AV ? &given->vector : NULL);
	if (IS_ERR(paths))
		return PTR_ERR(paths);
	if (state == IB_QPS_RTR)
		err = mrv_conn_open(conn, paths, mask & IB_QP_AV ? &attr->ah_attr.grh : &defaults,
				    attr->dest_qp_num, 128U << attr->path_mtu);
	if (!err)
		swap(conn->paths, paths);
	kfree(paths);
	return err;
}

/* Before the connection opens, because an RNR-Cancel then reports a CSN. */
static void expect_psns(struct mrv_qp *through, u32 own_psn)
{
	struct mrv_qp *qp;

	list_for_each_entry(qp, &through->engine->qps, link) {
		u32 psn = qp == through ? own_psn : qp->rq_psn;

		mrt_tag_expect(&qp->tag, psn, psn >> 16);
	}
}

static int advance(struct mrv_qp *through, enum ib_qp_state state, const struct ib_qp_attr *attr,
		   int mask, const struct addresses *given)
{
	struct mrv_engine *engine = through->engine;
	bool connected = !mrv_is_datagram(through);
	struct mrv_qp *qp;
	int err;

	if (connected && state == IB_QPS_RTR)
		expect_psns(through, attr->rq_psn & PSN_MASK);
	if (connected && (state == IB_QPS_RTR || given->count)) {
		err = take_addresses(mrv_conn(engine), state, attr, mask, given);
		if (err)
			return err;
	}
	store_attributes(through, attr, mask);
	engine->attr.qp_state = state;
	if (connected && state == IB_QPS_RTS) {
		set_timeouts(through->tag.conn, &engine->attr);
		through->tag.conn->max_rd_atomic = engine->attr.max_rd_atomic;
	}
	list_for_each_entry(qp, &engine->qps, link)
		move(qp, state);
	return 0;
}

/* Section 10.6: a tag gets its sequence numbers ahead of the connection's transition. */
static bool sets_only_psn(const struct mrv_qp *qp, int mask)
{
	return !mrv_is_datagram(qp) && ((qp->state == IB_QPS_INIT && mask == IB_QP_RQ_PSN) ||
					(qp->state == IB_QPS_RTR && mask == IB_QP_SQ_PSN));
}

static int transition(struct mrv_qp *qp, const struct ib_qp_attr *attr, int mask,
		      const struct addresses *given)
{
	enum ib_qp_state state = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	bool connected = !mrv_is_datagram(qp);
	/* Addresses from earlier calls will do, and mrv_conn_open() fails without any. */
	int implied = connected && state == IB_QPS_RTR ? IB_QP_AV : 0;

	if (given->count && (!connected || (state != IB_QPS_INIT && state != IB_QPS_RTR)))
		return -EINVAL;
	if (!given->count && sets_only_psn(qp, mask)) {
		store_attributes(qp, attr, mask);
		return 0;
	}
	if (((mask & IB_QP_CUR_STATE) && attr->cur_qp_state != qp->state) ||
	    !ib_modify_qp_is_ok(qp->state, state, qp->ibqp.qp_type, mask | implied))
		return -EINVAL;

	switch (state) {
	case IB_QPS_RESET:
		to_reset(qp);
		return 0;
	case IB_QPS_ERR:
		to_error(qp);
		return 0;
	case IB_QPS_SQD:
		return -EOPNOTSUPP;
	default:
		return advance(qp, state, attr, mask, given);
	}
}

static bool is_in_range(const struct ib_qp_attr *attr, int mask)
{
#define EXCEEDS(bit, field, most) ((mask & (bit)) && (u32)attr->field > (most))
	return !(EXCEEDS(IB_QP_STATE, qp_state, IB_QPS_ERR) ||
		 EXCEEDS(IB_QP_PKEY_INDEX, pkey_index, 0) ||
		 EXCEEDS(IB_QP_PATH_MTU, path_mtu - 1, MTU_8192 - 1) ||
		 EXCEEDS(IB_QP_TIMEOUT, timeout, MAX_TIMER) ||
		 EXCEEDS(IB_QP_MIN_RNR_TIMER, min_rnr_timer, MAX_TIMER) ||
		 EXCEEDS(IB_QP_RETRY_CNT, retry_cnt, MAX_RETRIES) ||
		 EXCEEDS(IB_QP_RNR_RETRY, rnr_retry, MAX_RETRIES) ||
		 EXCEEDS(IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, MRT_MAX_RD_ATOMIC) ||
		 EXCEEDS(IB_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, MRT_MAX_RD_ATOMIC));
#undef EXCEEDS
}

static int resolve(struct mrv_device *dev, const struct metaroce_address *from, struct mrv_end *end)
{
	const struct ib_gid_attr *gid;
	int err;

	if (from->kind > METAROCE_ADDRESS_DESTINATION || memchr_inv(from->reserved, 0,
								    sizeof(from->reserved)))
		return -EOPNOTSUPP;
	end->kind = from->kind;
	memcpy(&end->route.dst, from->dgid, sizeof(end->route.dst));
	if (from->kind == METAROCE_ADDRESS_DESTINATION)
		return 0;

	gid = rdma_get_gid_attr(&dev->ibdev, MRV_PORT, min_t(u32, from->sgid_index, INT_MAX));
	if (IS_ERR(gid))
		return -EINVAL;
	err = mrv_route_set_source(dev, &end->route, gid);
	rdma_put_gid_attr(gid);
	return err;
}

/* Leaves @given->list for kfree(), also on failure. */
static int read_addresses(struct mrv_device *dev, struct ib_udata *udata, struct addresses *given)
{
	const struct metaroce_address __user *list;
	struct metaroce_address address;
	struct metaroce_modify_qp cmd;
	int err;

	err = mrv_read_command(udata, &cmd, sizeof(cmd));
	if (err || cmd.reserved)
		return err ?: -EOPNOTSUPP;
	if (cmd.num_addresses > 2 * METAROCE_MAX_ADDRESSES)
		return -ENOSPC;
	given->list = kcalloc(cmd.num_addresses, sizeof(*given->list), GFP_KERNEL);
	if (!given->list)
		return -ENOMEM;

	list = u64_to_user_ptr(cmd.addresses);
	for (; !err && given->count < cmd.num_addresses; given->count++) {
		if (copy_from_user(&address, &list[given->count], sizeof(address)))
			return -EFAULT;
		err = resolve(dev, &address, &given->list[given->count]);
	}
	return err;
}

int mrv_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct mrv_qp *qp = mrv_qp(ibqp);
	struct mrv_device *dev = qp->engine->dev;
	struct addresses given = {};
	int err;

	if (mask & UNSUPPORTED)
		return -EOPNOTSUPP;
	if (!is_in_range(attr, mask))
		return -EINVAL;
	err = udata ? read_addresses(dev, udata, &given) : 0;
	if (!err && (mask & IB_QP_AV))
		err = mrv_route_init(dev, &given.vector, &attr->ah_attr);
	if (!err) {
		mrv_engine_lock(qp->engine);
		err = transition(qp, attr, mask, &given);
		mrv_engine_unlock(qp->engine);
	}
	kfree(given.list);
	return err;
}
