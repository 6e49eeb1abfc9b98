// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The states of a QP (sections 10.3 to 10.6).
 *
 * The tags of a connection move together, and engine->attr has their state.
 * Only the error state can be one tag's own.
 */
#include "conn.h"

#define PSN_MASK	0xffffff
#define MTU_8192	6
#define MAX_TIMER	31
#define MAX_RETRIES	7

/* The addresses in a call, besides its address vector. */
struct addresses {
	const struct mrn_end *list;
	u32 count;
};

/* Moves @qp to the error state. @reason may be NULL after mrn_qp_blame(). */
void mrn_qp_fail(struct mrn_qp *qp, const char *reason)
{
	lockdep_assert_held(&qp->engine->lock);
	if (qp->state == MRN_QPS_ERR)
		return;
	mrn_qp_blame(qp, reason);
	qp->engine->ops->fail(qp);
}

/* The engine holds no request or receive of @qp any more. */
void mrn_qp_failed(struct mrn_qp *qp)
{
	lockdep_assert_held(&qp->engine->lock);
	if (!qp->silent && !WARN_ON_ONCE(!qp->fault))
		mrn_host_trace_failure(qp, qp->fault);
	WRITE_ONCE(qp->state, MRN_QPS_ERR);
	mrn_sq_flush(qp);
	if (qp->srq)
		mrn_qp_event(qp, MRN_EVENT_QP_LAST_WQE_REACHED);
	else
		mrn_rq_flush(qp);
}

static void move_to_error(struct mrn_qp *through)
{
	struct mrn_qp *qp;

	list_for_each_entry(qp, &through->engine->qps, link)
		if (qp == through || !through->tag.id)
			mrn_qp_fail(qp, "its owner moved it to the error state");
}

/* Empties the rings of a silent QP, whose tag has been flushed. */
static void clear_qp(struct mrn_qp *qp)
{
	WRITE_ONCE(qp->state, MRN_QPS_RESET);
	mrn_sq_reset(qp);
	if (qp->srq)
		mrn_srq_forget(qp);
	else
		mrn_ring_reset(&qp->rq.ring);
	mrn_cq_purge(qp);
	qp->sq_psn = 0;
	qp->rq_psn = 0;
	qp->has_sq_psn = false;
	qp->has_rq_psn = false;
	qp->fault = NULL;
	qp->broken = false;
	qp->silent = false;
}

static void move_to_reset(struct mrn_qp *through)
{
	struct mrn_engine *engine = through->engine;
	struct mrn_qp *qp;

	list_for_each_entry(qp, &engine->qps, link)
		qp->silent = true;
	if (!mrn_is_datagram(through))
		mrn_conn_reset(mrn_conn(engine));
	memset(&engine->attr, 0, sizeof(engine->attr));

	list_for_each_entry(qp, &engine->qps, link)
		clear_qp(qp);
}

/*
 * Converts verbs' min_rnr_timer to a backoff code (Table 8.4). The timer doubles every two steps
 * from 10 us, and 0 is its longest. The code doubles with each step from 5 us.
 */
static u8 rnr_backoff(const struct mrn_qp *qp, u8 min_rnr_timer)
{
	u8 code = min_rnr_timer ? DIV_ROUND_UP(min_rnr_timer, 2) + 1 : MRT_MAX_BACKOFF;

	/*
	 * A longer backoff costs nothing if posting a receive ends it with an RNR-Cancel. Not so
	 * with an SRQ, for which a provider need not ring the doorbell.
	 */
	if (!qp->srq)
		code = max_t(u8, code, qp->tag.conn->cfg.brnr_backoff);
	return min_t(u8, code, MRT_MAX_BACKOFF);
}

/* Verbs' timeout and retry_cnt together bound the time without progress (section 10.4). */
static void set_timeouts(struct mrt_conn *transport, const struct mrn_qp_attr *attr)
{
	u64 each = 4096ULL << attr->timeout;
	u64 total = max(each * (attr->retry_cnt + 1),
			(u64)transport->cfg.min_timeout_ms * NSEC_PER_MSEC);

	transport->timeout = attr->timeout ? total : MRT_NEVER;
	transport->first_rto = attr->timeout ? div_u64(total, attr->retry_cnt + 1) : MRT_NEVER;
}

static void move_tag(struct mrn_qp *qp, enum mrn_qp_state state)
{
	const struct mrn_qp_attr *attr = &qp->engine->attr;
	struct mrt_tag *tag = &qp->tag;

	tag->rnr_backoff = rnr_backoff(qp, attr->min_rnr_timer);
	/* A profile that goes by the destination is known only now. */
	if (state == MRN_QPS_RTR && !qp->has_rq_psn && tag->conn->cfg.first_msn)
		mrt_tag_expect(tag, tag->conn->cfg.first_msn, 0);
	if (state == MRN_QPS_RTS && qp->state != MRN_QPS_RTS) {
		tag->rnr_retry = attr->rnr_retry;
		mrt_tag_start(tag, qp->has_sq_psn ? qp->sq_psn : tag->conn->cfg.first_msn,
			      qp->sq_psn >> 16);
	}
}

static void move_qp(struct mrn_qp *qp, enum mrn_qp_state state)
{
	if (qp->state == MRN_QPS_ERR)
		return;
	if (!mrn_is_datagram(qp))
		move_tag(qp, state);
	WRITE_ONCE(qp->state, state);
	if (state == MRN_QPS_RTS) {
		mrn_sq_set_busy(&qp->sq);
		qp->engine->ops->sends_posted(qp);
	}
}

static void store_attributes(struct mrn_qp *qp, const struct mrn_qp_attr *attr, u32 mask)
{
	struct mrn_qp_attr *stored = &qp->engine->attr;

#define STORE(bit, field) do { if (mask & (bit)) stored->field = attr->field; } while (0)
	STORE(MRN_QP_ACCESS_FLAGS, qp_access_flags);
	STORE(MRN_QP_QKEY, qkey);
	STORE(MRN_QP_AV, av);
	STORE(MRN_QP_PATH_MTU, path_mtu);
	STORE(MRN_QP_DEST_QPN, dest_qp_num);
	STORE(MRN_QP_TIMEOUT, timeout);
	STORE(MRN_QP_RETRY_CNT, retry_cnt);
	STORE(MRN_QP_RNR_RETRY, rnr_retry);
	STORE(MRN_QP_MIN_RNR_TIMER, min_rnr_timer);
	STORE(MRN_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	STORE(MRN_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
#undef STORE
	if (mask & MRN_QP_SQ_PSN)
		qp->sq_psn = attr->sq_psn & PSN_MASK;
	if (mask & MRN_QP_RQ_PSN)
		qp->rq_psn = attr->rq_psn & PSN_MASK;
	qp->has_sq_psn |= mask & MRN_QP_SQ_PSN;
	qp->has_rq_psn |= mask & MRN_QP_RQ_PSN;
}

/* Section 10.8: addresses gather until RTR. A call that fails adds none. */
static int take_addresses(struct mrn_conn *conn, enum mrn_qp_state state,
			  const struct mrn_qp_attr *attr, u32 mask, const struct addresses *given)
{
	static const struct mrn_av defaults;
	struct mrn_paths *paths;
	int err = 0;

	paths = mrn_paths_extend(conn->paths, given->list, given->count,
				 mask & MRN_QP_AV ? &attr->av.route : NULL);
	if (IS_ERR(paths))
		return PTR_ERR(paths);
	if (state == MRN_QPS_RTR)
		err = mrn_conn_open(conn, paths, mask & MRN_QP_AV ? &attr->av : &defaults,
				    attr->dest_qp_num, 128U << attr->path_mtu);
	if (!err)
		swap(conn->paths, paths);
	kfree(paths);
	return err;
}

/* Sets each tag's first MSN and CSN. Opening can send an RNR-Cancel, which needs them. */
static void expect_psns(struct mrn_qp *through, u32 own_psn)
{
	struct mrn_qp *qp;

	list_for_each_entry(qp, &through->engine->qps, link) {
		u32 psn = qp == through ? own_psn : qp->rq_psn;

		mrt_tag_expect(&qp->tag, psn, psn >> 16);
	}
}

static int advance_qps(struct mrn_qp *through, enum mrn_qp_state state,
		       const struct mrn_qp_attr *attr, u32 mask, const struct addresses *given)
{
	struct mrn_engine *engine = through->engine;
	bool connected = !mrn_is_datagram(through);
	struct mrn_qp *qp;
	int err;

	if (connected && state == MRN_QPS_RTR)
		expect_psns(through, attr->rq_psn & PSN_MASK);
	if (connected && (state == MRN_QPS_RTR || given->count)) {
		err = take_addresses(mrn_conn(engine), state, attr, mask, given);
		if (err)
			return err;
	}
	store_attributes(through, attr, mask);
	engine->attr.qp_state = state;
	if (connected && state == MRN_QPS_RTS) {
		set_timeouts(through->tag.conn, &engine->attr);
		through->tag.conn->max_rd_atomic = engine->attr.max_rd_atomic;
	}
	list_for_each_entry(qp, &engine->qps, link)
		move_qp(qp, state);
	return 0;
}

/* Section 10.6: a tag gets its sequence numbers ahead of the connection's transition. */
static bool sets_only_psn(const struct mrn_qp *qp, u32 mask)
{
	return !mrn_is_datagram(qp) && ((qp->state == MRN_QPS_INIT && mask == MRN_QP_RQ_PSN) ||
					(qp->state == MRN_QPS_RTR && mask == MRN_QP_SQ_PSN));
}

static int transition_qp(struct mrn_qp *qp, const struct mrn_qp_attr *attr, u32 mask,
			 const struct addresses *given)
{
	enum mrn_qp_state state = mask & MRN_QP_STATE ? attr->qp_state : qp->state;
	bool connected = !mrn_is_datagram(qp);
	/* Addresses from earlier calls will do, and mrn_conn_open() fails without any. */
	u32 implied = connected && state == MRN_QPS_RTR ? MRN_QP_AV : 0;

	if (given->count && (!connected || (state != MRN_QPS_INIT && state != MRN_QPS_RTR)))
		return -EINVAL;
	if (!given->count && sets_only_psn(qp, mask)) {
		store_attributes(qp, attr, mask);
		return 0;
	}
	if (((mask & MRN_QP_CUR_STATE) && attr->cur_qp_state != qp->state) ||
	    !mrn_host_may_move(qp, state, mask | implied))
		return -EINVAL;

	switch (state) {
	case MRN_QPS_RESET:
		move_to_reset(qp);
		return 0;
	case MRN_QPS_ERR:
		move_to_error(qp);
		return 0;
	case MRN_QPS_SQD:
		return -EOPNOTSUPP;
	default:
		return advance_qps(qp, state, attr, mask, given);
	}
}

/* Is @psn so near @old_msn that packets from before a tag's reset could pass for new ones? */
static bool psn_is_near(u32 psn, u16 old_msn)
{
	return (u16)(psn - old_msn + METAROCE_LEAST_MSN_JUMP) < 2 * METAROCE_LEAST_MSN_JUMP;
}

/* Section 5.3.3: one tag of a connection that is ready to send starts afresh, at new PSNs. */
static int reset_tag(struct mrn_qp *qp, const struct mrn_qp_attr *attr, u32 mask)
{
	struct mrn_engine *engine = qp->engine;

	if (mrn_is_datagram(qp) || mask != (MRN_QP_SQ_PSN | MRN_QP_RQ_PSN) ||
	    engine->attr.qp_state != MRN_QPS_RTS || psn_is_near(attr->sq_psn, qp->tag.next_msn) ||
	    psn_is_near(attr->rq_psn, qp->tag.rx_msn))
		return -EINVAL;
	qp->silent = true;
	mrt_tag_reset(&qp->tag, engine->now);
	clear_qp(qp);
	store_attributes(qp, attr, mask);
	mrt_tag_expect(&qp->tag, qp->rq_psn, qp->rq_psn >> 16);
	move_qp(qp, MRN_QPS_RTS);
	return 0;
}

static bool attr_is_in_range(const struct mrn_qp_attr *attr, u32 mask)
{
#define EXCEEDS(bit, field, most) ((mask & (bit)) && (u32)attr->field > (most))
	return !(EXCEEDS(MRN_QP_STATE, qp_state, MRN_QPS_ERR) ||
		 EXCEEDS(MRN_QP_PATH_MTU, path_mtu - 1, MTU_8192 - 1) ||
		 EXCEEDS(MRN_QP_TIMEOUT, timeout, MAX_TIMER) ||
		 EXCEEDS(MRN_QP_MIN_RNR_TIMER, min_rnr_timer, MAX_TIMER) ||
		 EXCEEDS(MRN_QP_RETRY_CNT, retry_cnt, MAX_RETRIES) ||
		 EXCEEDS(MRN_QP_RNR_RETRY, rnr_retry, MAX_RETRIES) ||
		 EXCEEDS(MRN_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, MRT_MAX_RD_ATOMIC) ||
		 EXCEEDS(MRN_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, MRT_MAX_RD_ATOMIC));
#undef EXCEEDS
}

static bool has_abandoned_loans(struct mrn_engine *engine)
{
	struct mrn_qp *qp;
	bool found = false;

	list_for_each_entry(qp, &engine->qps, link)
		found |= !mrn_loans_collect(engine, &qp->sq.abandoned);
	return found;
}

/* May sleep. */
int mrn_qp_modify(struct mrn_qp *qp, const struct mrn_qp_attr *attr, u32 mask,
		  const struct mrn_end *addresses, u32 num_addresses)
{
	const struct addresses given = { addresses, num_addresses };
	struct mrn_engine *engine = qp->engine;
	int err;

	if (!attr_is_in_range(attr, mask))
		return -EINVAL;
	mrn_engine_lock(engine);
	err = mask & MRN_QP_RESET_TAG ? reset_tag(qp, attr, mask & ~MRN_QP_RESET_TAG) :
					transition_qp(qp, attr, mask, &given);
	/* A reset gives the program the memory of its requests back, without completions. */
	while (has_abandoned_loans(engine)) {
		mrn_engine_unlock(engine);
		msleep(MRN_LOAN_POLL_MS);
		mrn_engine_lock(engine);
	}
	mrn_engine_unlock(engine);
	return err;
}
