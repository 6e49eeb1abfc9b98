// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What "rdma resource show qp -dd" tells of a connection. */
#include <net/netlink.h>
#include <rdma/restrack.h>

#include "../nic/algorithm.h"
#include "../nic/conn.h"
#include "../verbs/qp.h"
#include "admin.h"

static int put_connection(struct sk_buff *msg, const struct mrn_qp *qp)
{
	const struct mrt_conn *conn = qp->tag.conn;
	const struct mrt_window *window = &conn->window;

	return rdma_nl_put_driver_u32(msg, "connection", conn->qpn) ||
	       rdma_nl_put_driver_u32(msg, "tag", qp->tag.id) ||
	       rdma_nl_put_driver_string(msg, "algorithm", mrn_algorithm_of(conn)) ||
	       rdma_nl_put_driver_u32(msg, "flows", window->active_flows) ||
	       rdma_nl_put_driver_u32(msg, "qwnd", window->qwnd) ||
	       rdma_nl_put_driver_u32(msg, "qwnd_max", window->qwnd_max) ||
	       rdma_nl_put_driver_u32(msg, "in_flight", conn->outstanding) ||
	       rdma_nl_put_driver_u32(msg, "srtt_ns", conn->rtt.srtt) ||
	       rdma_nl_put_driver_u32(msg, "mdev_ns", conn->rtt.mdev) ||
	       rdma_nl_put_driver_u32(msg, "rate_hint_gbps", window->target_gbps);
}

static int fill_res_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct mrn_qp *qp = mrv_nic_qp(ibqp);
	struct mrn_engine *engine;
	struct nlattr *nest;
	int full = 0;

	if (mrn_is_datagram(qp))
		return 0;
	nest = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);
	if (!nest)
		return -EMSGSIZE;
	rcu_read_lock();
	engine = mrn_qp_engine_rcu(qp);
	if (engine) {
		spin_lock_bh(&engine->lock);
		full = put_connection(msg, qp);
		spin_unlock_bh(&engine->lock);
	}
	rcu_read_unlock();
	if (full) {
		nla_nest_cancel(msg, nest);
		return -EMSGSIZE;
	}
	nla_nest_end(msg, nest);
	return 0;
}

const struct ib_device_ops mra_resource_ops = {
	.fill_res_qp_entry = fill_res_qp_entry,
};
