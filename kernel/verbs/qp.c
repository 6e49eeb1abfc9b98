// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating and destroying QPs. */
#include <linux/delay.h>
#include <linux/memcontrol.h>

#include "conn.h"

#define CREATE_FLAGS (METAROCE_QP_TAG | METAROCE_QP_UNORDERED_SEND | METAROCE_QP_UNORDERED_RECV)

static atomic64_t last_id;

/* Under the engine's lock. */
void mrv_qp_event(struct mrv_qp *qp, enum ib_event_type type)
{
	struct ib_qp *ibqp = &qp->ibqp;
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp, .event = type };

	if (type == IB_EVENT_QP_LAST_WQE_REACHED && mrv_flush_defers_last_wqe(qp))
		return;
	if (ibqp->event_handler && !qp->silent)
		ibqp->event_handler(&event, ibqp->qp_context);
}

static int check_request(const struct ib_qp_init_attr *init, const struct metaroce_create_qp *cmd)
{
	const struct ib_qp_cap *cap = &init->cap;
	bool tuned = cmd->num_settings || cmd->profile[0];
	bool tag = cmd->flags & METAROCE_QP_TAG;

	if (init->qp_type != IB_QPT_RC && init->qp_type != IB_QPT_UD && init->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	if (init->create_flags || (cmd->flags & ~CREATE_FLAGS))
		return -EOPNOTSUPP;

	if (!init->send_cq || !init->recv_cq || cap->max_send_wr > MRV_MAX_WR ||
	    cap->max_send_sge > METAROCE_MAX_SGE || cap->max_inline_data > METAROCE_MAX_INLINE)
		return -EINVAL;
	if (!init->srq && (cap->max_recv_wr > MRV_MAX_WR || cap->max_recv_sge > METAROCE_MAX_SGE))
		return -EINVAL;
	if (init->qp_type != IB_QPT_RC && (cmd->flags || tuned))
		return -EINVAL;
	if (tag ? tuned || cmd->tag >= MRT_MAX_TAGS : cmd->conn_qpn || cmd->tag)
		return -EINVAL;
	return cmd->num_settings > METAROCE_MAX_SETTINGS ? -EINVAL : 0;
}

static int read_settings(struct mrv_settings *settings, const struct metaroce_create_qp *cmd)
{
	const struct metaroce_setting __user *list = u64_to_user_ptr(cmd->settings);
	const struct mrt_setting *setting;
	struct metaroce_setting wanted;
	int err;
	u32 i;

	for (i = 0; i < cmd->num_settings; i++) {
		if (copy_from_user(&wanted, &list[i], sizeof(wanted)))
			return -EFAULT;
		setting = memchr(wanted.name, 0, sizeof(wanted.name)) ?
			  mrt_setting_find(wanted.name) : NULL;
		err = setting ? mrv_settings_put(settings, setting, wanted.value) : -EINVAL;
		if (err)
			return err == -ERANGE ? -EINVAL : err;
	}
	return 0;
}

/* Under the engine's lock. */
static void join(struct mrv_qp *qp, struct mrv_engine *engine, u8 tag)
{
	qp->engine = engine;
	qp->visible_num = engine->qpn | (u32)tag << METAROCE_TAG_SHIFT;
	list_add_tail(&qp->link, &engine->qps);
}

static void join_as_first(struct mrv_qp *qp, struct mrv_engine *engine)
{
	qp->ibqp.qp_num = engine->qpn;
	mrv_engine_lock(engine);
	if (qp->user)
		engine->memcg = get_mem_cgroup_from_mm(current->mm);
	if (!mrv_is_datagram(qp))
		mrt_tag_add(&mrv_conn(engine)->transport, &qp->tag, 0);
	join(qp, engine, 0);
	mrv_engine_unlock(engine);
}

static int start_connection(struct mrv_device *dev, struct mrv_qp *qp,
			    const struct metaroce_create_qp *cmd)
{
	struct mrv_tuning tuning = { .named = cmd->profile[0] };
	struct mrv_conn *conn;
	int err;

	if (strscpy(tuning.profile, cmd->profile, sizeof(tuning.profile)) < 0)
		return -EINVAL;
	err = read_settings(&tuning.own, cmd);
	if (err)
		return err;
	mutex_lock(&dev->mutex);
	tuning.device = dev->config;
	mutex_unlock(&dev->mutex);
	conn = mrv_conn_create(dev, &tuning);
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	join_as_first(qp, &conn->engine);
	return 0;
}

/* Sharing the PD is what entitles a QP to join. */
static int join_as_tag(struct mrv_qp *qp, struct mrv_conn *conn, u8 tag)
{
	struct mrv_engine *engine = &conn->engine;
	struct mrv_qp *first;
	int err = -EINVAL;

	mrv_engine_lock(engine);
	first = list_first_entry_or_null(&engine->qps, struct mrv_qp, link);
	if (first && first->ibqp.pd == qp->ibqp.pd && engine->attr.qp_state == IB_QPS_RESET)
		err = mrt_tag_add(&conn->transport, &qp->tag, tag);
	if (!err)
		join(qp, engine, tag);
	mrv_engine_unlock(engine);
	return err;
}

static int add_tag(struct mrv_device *dev, struct mrv_qp *qp, const struct metaroce_create_qp *cmd)
{
	struct mrv_conn *conn;
	int err;

	err = mrv_qpn_alloc(dev, &qp->ibqp.qp_num);
	if (err)
		return err;
	rcu_read_lock();
	conn = mrv_conn_find(dev, cmd->conn_qpn);
	err = conn ? join_as_tag(qp, conn, cmd->tag) : -EINVAL;
	rcu_read_unlock();
	if (err)
		xa_erase(&dev->engines, qp->ibqp.qp_num);
	return err;
}

static int attach(struct mrv_device *dev, struct mrv_qp *qp, const struct metaroce_create_qp *cmd)
{
	struct mrv_engine *engine;

	if (!mrv_is_datagram(qp)) {
		qp->tag.unordered_send = cmd->flags & METAROCE_QP_UNORDERED_SEND;
		qp->tag.unordered_recv = cmd->flags & METAROCE_QP_UNORDERED_RECV;
		qp->tag.shared_recv = qp->ibqp.srq;
		return cmd->flags & METAROCE_QP_TAG ? add_tag(dev, qp, cmd) :
						      start_connection(dev, qp, cmd);
	}
	engine = mrv_ud_create(dev, qp->ibqp.qp_type == IB_QPT_GSI);
	if (IS_ERR(engine))
		return PTR_ERR(engine);
	join_as_first(qp, engine);
	return 0;
}

static void detach(struct mrv_device *dev, struct mrv_qp *qp)
{
	struct mrv_engine *engine = qp->engine;
	bool last;

	if (qp->ibqp.qp_num != engine->qpn)
		xa_erase(&dev->engines, qp->ibqp.qp_num);

	/* The post that led to the last completion may not have returned yet. */
	spin_lock_irq(&qp->post_lock);
	spin_unlock_irq(&qp->post_lock);

	mrv_engine_lock(engine);
	qp->silent = true;
	if (!mrv_is_datagram(qp))
		mrt_tag_remove(&qp->tag, engine->now);
	mrv_flush_cancel(qp);
	list_del(&qp->link);
	last = list_empty(&engine->qps);
	mrv_engine_unlock(engine);
	WRITE_ONCE(qp->engine, NULL);
	mrv_cq_purge(qp);

	if (last && mrv_is_datagram(qp))
		mrv_ud_destroy(engine);
	else if (last)
		mrv_conn_release(mrv_conn(engine));

	/* The program may reuse the memory of its requests once we return. */
	while (!mrv_loans_collect(&qp->sq.abandoned))
		msleep(MRV_LOAN_POLL_MS);
}

static int destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct mrv_device *dev = mrv_device(ibqp->device);
	struct mrv_qp *qp = mrv_qp(ibqp);

	if (qp->engine)
		detach(dev, qp);
	mrv_ring_destroy(&qp->sq.ring);
	mrv_ring_destroy(&qp->rq.ring);
	mrv_uncharge(dev, MRV_RES_QP);
	return 0;
}

static int make_queues(struct mrv_qp *qp, struct ib_qp_init_attr *init, struct ib_udata *udata,
		       struct metaroce_create_qp_resp *resp)
{
	struct ib_qp_cap *cap = &init->cap;
	int err;

	qp->sq.signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	err = mrv_sq_init(&qp->sq, cap, udata, &resp->sq);
	if (err)
		return err;
	if (!init->srq)
		return mrv_rq_init(&qp->rq, cap->max_recv_wr, cap->max_recv_sge, udata, &resp->rq);
	cap->max_recv_wr = 0;
	cap->max_recv_sge = 0;
	return 0;
}

static bool places_in_order(const struct mrv_qp *qp)
{
	return !mrv_is_datagram(qp) && qp->tag.conn->cfg.ordered_placement &&
	       !qp->tag.unordered_recv;
}

static int create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct mrv_device *dev = mrv_device(ibqp->device);
	struct metaroce_create_qp_resp resp = {};
	struct metaroce_create_qp cmd = {};
	struct mrv_qp *qp = mrv_qp(ibqp);
	int err;

	err = udata ? mrv_read_command(udata, &cmd, sizeof(cmd)) : 0;
	if (!err)
		err = check_request(init, &cmd) ?: mrv_charge(dev, MRV_RES_QP);
	if (err)
		return err;

	spin_lock_init(&qp->post_lock);
	qp->id = atomic64_inc_return(&last_id);
	qp->user = udata;
	/* ib_core notes the port only on the tag through which it was given. */
	ibqp->port = MRV_PORT;
	err = make_queues(qp, init, udata, &resp) ?: attach(dev, qp, &cmd);
	if (!err && udata) {
		resp.qp_num = qp->visible_num;
		resp.flags = places_in_order(qp) ? METAROCE_QP_RESP_ORDERED : 0;
		err = mrv_respond(udata, &resp, sizeof(resp));
	}
	if (err)
		destroy_qp(ibqp, udata);
	return err;
}

static bool has_abandoned_loans(struct mrv_engine *engine)
{
	struct mrv_qp *qp;
	bool found = false;

	spin_lock_bh(&engine->lock);
	list_for_each_entry(qp, &engine->qps, link)
		found |= !mrv_loans_collect(&qp->sq.abandoned);
	spin_unlock_bh(&engine->lock);
	return found;
}

/* A reset gives the program the memory of its requests back, without completions. */
static int modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	int err = mrv_modify_qp(ibqp, attr, mask, udata);

	while (has_abandoned_loans(mrv_qp(ibqp)->engine))
		msleep(MRV_LOAN_POLL_MS);
	return err;
}

static int query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct mrv_qp *qp = mrv_qp(ibqp);
	struct mrv_engine *engine;

	rcu_read_lock();
	engine = mrv_qp_engine_rcu(qp);
	if (engine) {
		spin_lock_bh(&engine->lock);
		*attr = engine->attr;
		attr->qp_state = qp->state;
		attr->sq_psn = qp->sq_psn;
		attr->rq_psn = qp->rq_psn;
		/* mrv_paths_mtu() may have granted less than was asked for. */
		if (!mrv_is_datagram(qp) && qp->tag.conn->open &&
		    qp->tag.conn->mtu < 128U << attr->path_mtu)
			attr->path_mtu--;
		spin_unlock_bh(&engine->lock);
	} else {
		*attr = (struct ib_qp_attr){ .qp_state = IB_QPS_ERR };
	}
	rcu_read_unlock();

	attr->cur_qp_state = attr->qp_state;
	attr->port_num = MRV_PORT;
	attr->cap = (struct ib_qp_cap){
		.max_send_wr = qp->sq.ring.depth,
		.max_recv_wr = qp->rq.ring.depth,
		.max_send_sge = qp->sq.max_sge,
		.max_recv_sge = qp->rq.max_sge,
		.max_inline_data = qp->sq.max_inline,
	};
	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->sq.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = MRV_PORT,
	};
	return 0;
}

const struct ib_device_ops mrv_qp_ops = {
	.create_qp = create_qp,
	.destroy_qp = destroy_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, mrv_qp, ibqp),
};
