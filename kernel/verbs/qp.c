// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating and destroying QPs. */
#include "qp.h"

void mrn_host_qp_event(struct mrn_qp *qp, enum mrn_event type)
{
	struct ib_qp *ibqp = mrv_ibqp(qp);
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp, .event = (u32)type };

	if (ibqp->event_handler)
		ibqp->event_handler(&event, ibqp->qp_context);
}

static int check_init_attr(const struct ib_qp_init_attr *init)
{
	if (init->qp_type != IB_QPT_RC && init->qp_type != IB_QPT_UD && init->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	if (init->create_flags)
		return -EOPNOTSUPP;
	return init->send_cq && init->recv_cq ? 0 : -EINVAL;
}

static int read_settings(struct mrn_settings *settings, const struct metaroce_create_qp *cmd)
{
	const struct metaroce_setting __user *list = u64_to_user_ptr(cmd->settings);
	struct metaroce_setting wanted;
	int err = 0;
	u32 i;

	for (i = 0; i < cmd->num_settings && !err; i++) {
		if (copy_from_user(&wanted, &list[i], sizeof(wanted)))
			return -EFAULT;
		err = mrn_settings_take(settings, &wanted);
	}
	return err;
}

static int mrv_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct mrv_qp *qp = mrv_qp(ibqp);

	/* The post that led to the last completion may not have returned yet. */
	spin_lock_irq(&qp->post_lock);
	spin_unlock_irq(&qp->post_lock);

	if (qp->nic.engine)
		mrn_qp_detach(&qp->nic);
	mrv_ring_free(&qp->nic.sq.ring);
	mrv_ring_free(&qp->nic.rq.ring);
	mrn_uncharge(mrv_nic(ibqp->device), MRN_RES_QP);
	return 0;
}

static int make_queues(struct mrn_qp *qp, struct ib_qp_cap *cap,
		       const struct metaroce_create_qp *cmd, struct ib_udata *udata,
		       struct metaroce_create_qp_resp *resp)
{
	const struct mrn_qp_cap wanted = {
		cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge, cap->max_recv_sge,
		cap->max_inline_data,
	};
	int err;

	err = mrn_qp_shape(qp, &wanted, cmd) ?: mrv_ring_alloc(&qp->sq.ring, udata, &resp->sq);
	if (err)
		return err;
	cap->max_send_sge = qp->sq.max_sge;
	cap->max_inline_data = qp->sq.max_inline;
	if (!qp->srq)
		return mrv_ring_alloc(&qp->rq.ring, udata, &resp->rq);
	cap->max_recv_wr = 0;
	cap->max_recv_sge = 0;
	return 0;
}

static noinline_for_stack int attach_to_engine(struct mrn_qp *qp,
					       const struct metaroce_create_qp *cmd)
{
	struct mrn_settings own = {};

	return read_settings(&own, cmd) ?: mrn_qp_attach(qp, cmd, &own);
}

static int mrv_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct metaroce_create_qp_resp resp = {};
	struct mrn_qp *qp = mrv_nic_qp(ibqp);
	struct metaroce_create_qp cmd = {};
	int err;

	err = udata ? mrv_read_command(udata, &cmd, sizeof(cmd)) : 0;
	if (!err)
		err = check_init_attr(init) ?: mrn_charge(mrv_nic(ibqp->device), MRN_RES_QP);
	if (err)
		return err;

	spin_lock_init(&mrv_qp(ibqp)->post_lock);
	qp->type = (u32)init->qp_type;
	qp->user = udata;
	qp->pd = mrv_nic_pd(ibqp->pd);
	qp->send_cq = mrv_nic_cq(init->send_cq);
	qp->recv_cq = mrv_nic_cq(init->recv_cq);
	qp->srq = init->srq ? mrv_nic_srq(init->srq) : NULL;
	qp->sq.signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	/* ib_core sets the port in a modify, which only one tag of a connection may get. */
	ibqp->port = MRV_PORT;
	err = make_queues(qp, &init->cap, &cmd, udata, &resp) ?: attach_to_engine(qp, &cmd);
	ibqp->qp_num = qp->num;
	if (!err && udata) {
		resp.qp_num = qp->visible_num;
		resp.flags = mrn_qp_places_in_order(qp) ? METAROCE_QP_RESP_ORDERED : 0;
		err = mrv_respond(udata, &resp, sizeof(resp));
	}
	if (err)
		mrv_destroy_qp(ibqp, udata);
	return err;
}

static int mrv_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	return mrn_multicast_attach(mrv_nic_qp(ibqp)->engine, (struct in6_addr *)gid);
}

static int mrv_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	return mrn_multicast_detach(mrv_nic_qp(ibqp)->engine, (struct in6_addr *)gid);
}

const struct ib_device_ops mrv_qp_ops = {
	.attach_mcast = mrv_attach_mcast,
	.create_qp = mrv_create_qp,
	.destroy_qp = mrv_destroy_qp,
	.detach_mcast = mrv_detach_mcast,
	.modify_qp = mrv_modify_qp,
	.query_qp = mrv_query_qp,

	INIT_RDMA_OBJ_SIZE(ib_qp, mrv_qp, ibqp),
};
