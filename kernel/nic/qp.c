// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Giving a QP an engine, and taking it away again. */
#include "conn.h"

#define CREATE_FLAGS (METAROCE_QP_TAG | METAROCE_QP_UNORDERED_SEND | METAROCE_QP_UNORDERED_RECV)

static atomic64_t last_id;

/* Checks what a QP's creator asks for, and shapes the rings. They may grant more than @cap. */
int mrn_qp_shape(struct mrn_qp *qp, const struct mrn_qp_cap *cap,
		 const struct metaroce_create_qp *cmd)
{
	bool tuned = cmd->num_settings || cmd->profile[0];
	bool tag = cmd->flags & METAROCE_QP_TAG;

	if (cmd->flags & ~CREATE_FLAGS)
		return -EOPNOTSUPP;
	if (cap->max_send_wr > MRN_MAX_WR || cap->max_send_sge > METAROCE_MAX_SGE ||
	    cap->max_inline_data > METAROCE_MAX_INLINE)
		return -EINVAL;
	if (!qp->srq && (cap->max_recv_wr > MRN_MAX_WR || cap->max_recv_sge > METAROCE_MAX_SGE))
		return -EINVAL;
	if (mrn_is_datagram(qp) && (cmd->flags || tuned))
		return -EINVAL;
	if (tag ? tuned || cmd->tag >= MRT_MAX_TAGS : cmd->conn_qpn || cmd->tag)
		return -EINVAL;
	if (cmd->num_settings > METAROCE_MAX_SETTINGS)
		return -EINVAL;

	mrn_sq_shape(&qp->sq, cap->max_send_wr, cap->max_send_sge, cap->max_inline_data);
	if (!qp->srq)
		mrn_rq_shape(&qp->rq, cap->max_recv_wr, cap->max_recv_sge);
	return 0;
}

void mrn_qp_event(struct mrn_qp *qp, enum mrn_event event)
{
	lockdep_assert_held(&qp->engine->lock);
	if (event == MRN_EVENT_QP_LAST_WQE_REACHED && mrn_flush_defers_last_wqe(qp))
		return;
	if (!qp->silent)
		mrn_host_qp_event(qp, event);
}

static void join_engine(struct mrn_qp *qp, struct mrn_engine *engine, u8 tag)
{
	lockdep_assert_held(&engine->lock);
	qp->engine = engine;
	qp->visible_num = engine->qpn | (u32)tag << METAROCE_TAG_SHIFT;
	mrn_sq_reset(qp);
	list_add_tail(&qp->link, &engine->qps);
}

static void join_as_first(struct mrn_qp *qp, struct mrn_engine *engine)
{
	qp->num = engine->qpn;
	mrn_engine_lock(engine);
	if (!mrn_is_datagram(qp))
		mrt_tag_add(&mrn_conn(engine)->transport, &qp->tag, 0);
	join_engine(qp, engine, 0);
	mrn_engine_unlock(engine);
}

static int start_connection(struct mrn_qp *qp, const struct metaroce_create_qp *cmd,
			    const struct mrn_settings *own)
{
	struct mrn_tuning tuning = { .named = cmd->profile[0], .own = *own };
	struct mrn_device *dev = qp->pd->dev;
	struct mrn_conn *conn;

	if (strscpy(tuning.profile, cmd->profile, sizeof(tuning.profile)) < 0)
		return -EINVAL;
	mutex_lock(&dev->mutex);
	tuning.device = dev->config;
	mutex_unlock(&dev->mutex);
	conn = mrn_conn_create(dev, &tuning, qp->user);
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	join_as_first(qp, &conn->engine);
	return 0;
}

/* Sharing the PD is what entitles a QP to join. */
static int join_as_tag(struct mrn_qp *qp, struct mrn_conn *conn, u8 tag)
{
	struct mrn_engine *engine = &conn->engine;
	struct mrn_qp *first;
	int err = -EINVAL;

	mrn_engine_lock(engine);
	first = list_first_entry_or_null(&engine->qps, struct mrn_qp, link);
	if (first && first->pd == qp->pd && engine->attr.qp_state == MRN_QPS_RESET)
		err = mrt_tag_add(&conn->transport, &qp->tag, tag);
	if (!err)
		join_engine(qp, engine, tag);
	mrn_engine_unlock(engine);
	return err;
}

static int add_tag(struct mrn_qp *qp, const struct metaroce_create_qp *cmd)
{
	struct mrn_device *dev = qp->pd->dev;
	struct mrn_conn *conn;
	int err;

	err = mrn_qpn_alloc(dev, &qp->num);
	if (err)
		return err;
	rcu_read_lock();
	conn = mrn_conn_find(dev, cmd->conn_qpn);
	err = conn ? join_as_tag(qp, conn, cmd->tag) : -EINVAL;
	rcu_read_unlock();
	if (err)
		xa_erase(&dev->engines, qp->num);
	return err;
}

/**
 * mrn_qp_attach() - Bring a QP to life, in the state RESET
 * @qp: zeroed, apart from the fields that the host sets
 * @cmd: what its creator asks for, which mrn_qp_shape() has checked
 * @own: the settings that @cmd points to
 *
 * May sleep, as may mrn_qp_detach().
 *
 * Return: 0, or an error with nothing to undo.
 */
int mrn_qp_attach(struct mrn_qp *qp, const struct metaroce_create_qp *cmd,
		  const struct mrn_settings *own)
{
	struct mrn_engine *engine;

	qp->id = atomic64_inc_return(&last_id);
	INIT_LIST_HEAD(&qp->starved);
	if (!mrn_is_datagram(qp)) {
		qp->tag.unordered_send = cmd->flags & METAROCE_QP_UNORDERED_SEND;
		qp->tag.unordered_recv = cmd->flags & METAROCE_QP_UNORDERED_RECV;
		qp->tag.shared_recv = qp->srq;
		return cmd->flags & METAROCE_QP_TAG ? add_tag(qp, cmd) :
						      start_connection(qp, cmd, own);
	}
	engine = mrn_ud_create(qp->pd->dev, qp->type == MRN_QPT_GSI, qp->user);
	if (IS_ERR(engine))
		return PTR_ERR(engine);
	join_as_first(qp, engine);
	return 0;
}

/* Once this has returned, nothing uses @qp, its rings, or memory on its behalf. */
void mrn_qp_detach(struct mrn_qp *qp)
{
	struct mrn_engine *engine = qp->engine;
	bool last;

	if (qp->num != engine->qpn)
		xa_erase(&engine->dev->engines, qp->num);

	mrn_engine_lock(engine);
	qp->silent = true;
	if (!mrn_is_datagram(qp))
		mrt_tag_remove(&qp->tag, engine->now);
	if (qp->srq)
		mrn_srq_forget(qp);
	mrn_flush_cancel(qp);
	list_del(&qp->link);
	last = list_empty(&engine->qps);
	mrn_engine_unlock(engine);
	WRITE_ONCE(qp->engine, NULL);
	mrn_cq_purge(qp);

	if (last && mrn_is_datagram(qp))
		mrn_ud_destroy(engine);
	else if (last)
		mrn_conn_release(mrn_conn(engine));

	/* The program may reuse the memory of its requests once we return. */
	while (!mrn_loans_collect(NULL, &qp->sq.abandoned))
		msleep(MRN_LOAN_POLL_MS);
}

bool mrn_qp_places_in_order(const struct mrn_qp *qp)
{
	return !mrn_is_datagram(qp) && qp->tag.conn->cfg.ordered_placement &&
	       !qp->tag.unordered_recv;
}

void mrn_qp_query(struct mrn_qp *qp, struct mrn_qp_attr *attr)
{
	struct mrn_engine *engine;

	*attr = (struct mrn_qp_attr){ .qp_state = MRN_QPS_ERR };
	rcu_read_lock();
	engine = mrn_qp_engine_rcu(qp);
	if (engine) {
		mrn_engine_lock(engine);
		*attr = engine->attr;
		attr->qp_state = qp->state;
		attr->sq_psn = qp->sq_psn;
		attr->rq_psn = qp->rq_psn;
		/* mrn_paths_mtu() may have granted less than was asked for. */
		if (!mrn_is_datagram(qp) && qp->tag.conn->open &&
		    qp->tag.conn->mtu < 128U << attr->path_mtu)
			attr->path_mtu--;
		mrn_engine_unlock_idle(engine);
	}
	rcu_read_unlock();
	attr->cur_qp_state = attr->qp_state;
}
