// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink dump of connections and their flows. */
#include <linux/rcupdate_wait.h>

#include "../nic/algorithm.h"
#include "../nic/conn.h"
#include "../verbs/qp.h"
#include "netlink.h"

static bool put_route(struct sk_buff *skb, const struct mrn_route *route)
{
	return nla_put_in6_addr(skb, METAROCE_A_SRC, &route->src) ||
	       nla_put_in6_addr(skb, METAROCE_A_DST, &route->dst);
}

static bool put_window_state(struct sk_buff *skb, u32 window, u32 in_flight,
			     const struct mrt_rtt *rtt)
{
	return nla_put_u32(skb, METAROCE_A_WINDOW, window) ||
	       nla_put_u32(skb, METAROCE_A_IN_FLIGHT, in_flight) ||
	       nla_put_u64_64bit(skb, METAROCE_A_RTT, rtt->srtt, METAROCE_A_PAD);
}

/* A process in a PID namespace that the reader cannot see has no number. */
static bool put_owner(struct sk_buff *skb, struct mrn_qp *qp)
{
	const struct rdma_restrack_entry *res = &container_of(qp, struct mrv_qp, nic)->ibqp.res;
	pid_t pid = res->task ? task_tgid_vnr(res->task) : 0;

	if (!qp->user && res->kern_name)
		return nla_put_string(skb, METAROCE_A_CONSUMER, res->kern_name);
	return pid && nla_put_u32(skb, METAROCE_A_PID, pid);
}

static int fill_conn(struct mra_dump *dump, struct mrn_conn *conn)
{
	const struct mrt_conn *transport = &conn->transport;
	struct sk_buff *skb = dump->skb;
	struct mrn_qp *qp;
	u32 tags = 0;
	bool full;

	list_for_each_entry(qp, &conn->engine.qps, link)
		tags++;
	full = mra_dump_begin(dump, METAROCE_CMD_CONN_GET) ||
	       nla_put_u32(skb, METAROCE_A_QPN, transport->qpn) ||
	       nla_put_u32(skb, METAROCE_A_PEER_QPN, transport->peer_qpn) ||
	       put_route(skb, conn->routes) ||
	       nla_put_u32(skb, METAROCE_A_MTU, transport->mtu) ||
	       nla_put_u32(skb, METAROCE_A_TAGS, tags) ||
	       nla_put_string(skb, METAROCE_A_ALGORITHM, mrn_algorithm_of(transport)) ||
	       nla_put_string(skb, METAROCE_A_PROFILE, conn->tuning->profile) ||
	       put_owner(skb, list_first_entry(&conn->engine.qps, struct mrn_qp, link)) ||
	       put_window_state(skb, transport->window.qwnd, transport->outstanding,
				&transport->rtt) ||
	       nla_put_u32(skb, METAROCE_A_RATE_HINT, transport->window.target_gbps);
	return mra_dump_end(dump, full);
}

static int fill_flow(struct mra_dump *dump, struct mrn_conn *conn, const struct mrt_tx_flow *flow)
{
	const struct mrt_cc_counts *now = &flow->counts, *past = &flow->past_counts;
	struct sk_buff *skb = dump->skb;
	bool full;

	if (!flow->fwnd && !flow->outstanding)
		return 0;
	full = mra_dump_begin(dump, METAROCE_CMD_FLOW) ||
	       nla_put_u32(skb, METAROCE_A_QPN, conn->transport.qpn) ||
	       nla_put_u32(skb, METAROCE_A_FLOW, flow->id) ||
	       nla_put_u32(skb, METAROCE_A_PLANE, mrn_conn_plane(conn, flow->pair)) ||
	       nla_put_u32(skb, METAROCE_A_SRC_PORT, flow->entropy) ||
	       put_route(skb, mrn_conn_route(conn, flow->pair)) ||
	       put_window_state(skb, flow->fwnd, flow->outstanding, &flow->rtt) ||
	       nla_put_u32(skb, METAROCE_A_DELIVERED, past->delivered + now->delivered) ||
	       nla_put_u32(skb, METAROCE_A_MARKED, past->marked + now->marked) ||
	       nla_put_u32(skb, METAROCE_A_RETRANSMITTED,
			   past->retransmitted + now->retransmitted) ||
	       nla_put_u32(skb, METAROCE_A_TIMED_OUT, past->timed_out + now->timed_out);
	return mra_dump_end(dump, full);
}

/* Part 0 is the connection, and part n its flow n - 1. */
static int fill_parts(struct mra_dump *dump, struct mrn_conn *conn)
{
	const struct mrt_conn *transport = &conn->transport;
	const struct net *net = sock_net(dump->skb->sk);
	int err;

	if (!transport->open || list_empty(&conn->engine.qps))
		return 0;
	/* A container that shares the device sees only its own. */
	if (!mra_belongs_to(dump->dev, net) && conn->routes->site != mra_site_in(dump->dev, net))
		return 0;
	for (; dump->part <= transport->num_flows; dump->part++) {
		err = dump->part ? fill_flow(dump, conn, &transport->flows[dump->part - 1]) :
				   fill_conn(dump, conn);
		if (err)
			return err;
	}
	return 0;
}

static int fill_conns(struct mra_dump *dump)
{
	struct mrn_engine *engine;
	struct mrn_conn *conn;
	unsigned long qpn;
	int err = 0;

	rcu_read_lock();
	xa_for_each_start(&dump->dev->nic.engines, qpn, engine, dump->item) {
		conn = mrn_conn_find(&dump->dev->nic, qpn);
		if (!conn)
			continue;
		if (qpn != dump->item)
			dump->part = 0;
		dump->item = qpn;
		spin_lock_bh(&conn->engine.lock);
		err = fill_parts(dump, conn);
		spin_unlock_bh(&conn->engine.lock);
		if (err)
			break;
		cond_resched_rcu();
	}
	rcu_read_unlock();
	return err;
}

int mra_conn_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return mra_dump(skb, cb, fill_conns);
}
