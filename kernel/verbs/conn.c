// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a connection, and its timer.
 *
 * A connection lingers after its last QP. A program may destroy its QP as soon
 * as the last message has arrived, and if the ack of that message is lost, the
 * peer must still get one for its retransmission.
 */
#include "conn.h"

#define LINGER		(2 * HZ)
#define TIMER_SLACK_NS	(50 * NSEC_PER_USEC)
#define DISTANT_NS	(200 * NSEC_PER_MSEC)

static void sends_posted(struct mrv_qp *qp)
{
	mrt_tag_wake(&qp->tag);
}

static void recvs_posted(struct mrv_qp *qp)
{
	u32 waiting = mrv_rq_waiting(qp, &qp->rq);

	if (!waiting)
		return;
	mrv_ring_set_wakeup(&qp->rq.ring, false);
	mrt_recv_posted(&qp->tag, waiting);
}

static void fail(struct mrv_qp *qp)
{
	mrt_tag_abort(&qp->tag, qp->engine->now);
}

/* Those that only return a connection to idle are distant, and can share an interrupt. */
static void start_timer(struct mrv_conn *conn)
{
	u64 deadline = conn->transport.deadline;
	bool lax = !conn->transport.outstanding && deadline > conn->engine.now + DISTANT_NS;

	conn->timer_at = deadline;
	hrtimer_start_range_ns(&conn->timer, deadline, lax ? DISTANT_NS / 8 : TIMER_SLACK_NS,
			       HRTIMER_MODE_ABS_SOFT);
}

static bool work(struct mrv_engine *engine)
{
	struct mrv_conn *conn = mrv_conn(engine);
	struct mrt_conn *transport = &conn->transport;
	u32 spent = 0;

	while (spent < MRV_BUDGET && mrt_can_transmit(transport)) {
		/* Round trips are measured from this. */
		if (spent)
			engine->now = ktime_get_ns();
		spent += max(mrt_transmit(transport, MRT_MAX_BURST, engine->now), 1U);
	}
	/* Under the lock, or another CPU's packets of the same flow could overtake these. */
	if (spent)
		mrv_flush(engine->dev);

	if (transport->deadline < conn->timer_at)
		start_timer(conn);
	return mrt_can_transmit(transport);
}

/* The transport does not mind a call of mrt_expire() before its deadline. */
static void revisit(struct mrv_engine *engine)
{
	u64 at = engine->now + MRV_LOAN_POLL_MS * NSEC_PER_MSEC;
	struct mrv_conn *conn = mrv_conn(engine);

	if (at >= conn->timer_at)
		return;
	conn->timer_at = at;
	hrtimer_start_range_ns(&conn->timer, at, TIMER_SLACK_NS, HRTIMER_MODE_ABS_SOFT);
}

static const struct mrv_engine_ops conn_ops = {
	.sends_posted = sends_posted,
	.recvs_posted = recvs_posted,
	.fail = fail,
	.work = work,
	.revisit = revisit,
};

static enum hrtimer_restart expire(struct hrtimer *timer)
{
	struct mrv_conn *conn = container_of(timer, struct mrv_conn, timer);

	mrv_engine_lock(&conn->engine);
	conn->timer_at = MRT_NEVER;
	mrt_expire(&conn->transport, conn->engine.now);
	mrv_engine_unlock(&conn->engine);
	return HRTIMER_NORESTART;
}

struct mrv_conn *mrv_conn_create(struct mrv_device *dev, struct mrv_tuning *tuning)
{
	struct mrv_conn *conn;
	struct mrt_config cfg;
	int err;

	err = mrv_tune(dev, tuning, NULL, &cfg);
	if (err)
		return ERR_PTR(err);
	conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);
	if (!conn || mrv_qpn_alloc(dev, &conn->engine.qpn)) {
		kfree(conn);
		return ERR_PTR(-ENOMEM);
	}
	conn->tuning = *tuning;
	mrv_engine_init(&conn->engine, dev, &conn_ops);
	mrt_conn_init(&conn->transport, &dev->transport, conn->engine.qpn, &cfg);
	hrtimer_setup(&conn->timer, expire, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	conn->timer_at = MRT_NEVER;
	INIT_LIST_HEAD(&conn->lingering);

	mutex_lock(&dev->mutex);
	list_add_tail(&conn->link, &dev->conns);
	mutex_unlock(&dev->mutex);
	mrv_engine_publish(&conn->engine);
	return conn;
}

/* Under RCU. */
struct mrv_conn *mrv_conn_find(struct mrv_device *dev, u32 qpn)
{
	struct mrv_engine *engine = xa_load(&dev->engines, qpn);

	return engine && engine->ops == &conn_ops ? mrv_conn(engine) : NULL;
}

/* Under the engine's lock, as is mrv_conn_reset(). */
int mrv_conn_open(struct mrv_conn *conn, struct mrv_paths *paths, const struct ib_global_route *grh,
		  u32 peer_qpn, u32 mtu)
{
	struct mrt_conn *transport = &conn->transport;
	int granted, err;

	err = mrv_paths_open(conn, paths, grh->hop_limit);
	if (err)
		return err;
	mrv_tune(conn->engine.dev, &conn->tuning, &conn->routes->dst, &transport->cfg);
	conn->data_tos = mrv_tos(grh->traffic_class >> 2 ?: transport->cfg.data_dscp);
	transport->peer_key = ipv6_addr_hash(&conn->routes->dst);
	granted = mrv_paths_mtu(conn, mtu);
	err = granted < 0 ? granted : mrt_conn_open(transport, peer_qpn, granted, conn->engine.now);
	if (err)
		mrv_paths_close(conn);
	return err;
}

void mrv_conn_reset(struct mrv_conn *conn)
{
	mrt_conn_reset(&conn->transport);
	mrv_paths_close(conn);
	kfree(conn->paths);
	conn->paths = NULL;
	conn->established = false;
}

static void add_counters(struct mrv_totals *totals, const struct mrv_conn *conn)
{
	unsigned int i;

	for (i = 0; i < MRT_NUM_COUNTERS; i++)
		/* Without the connection's lock: a reader must not hold up its traffic. */
		totals->counters[i] += data_race(conn->transport.counters[i]);
	for (i = 0; i < MRT_RTT_BUCKETS; i++)
		/* Likewise. */
		totals->rtt_histogram[i] += data_race(conn->transport.rtt_histogram[i]);
}

void mrv_device_totals(struct mrv_device *dev, struct mrv_totals *totals)
{
	struct mrv_conn *conn;
	unsigned int i;

	mutex_lock(&dev->mutex);
	*totals = dev->retired;
	list_for_each_entry(conn, &dev->conns, link) {
		add_counters(totals, conn);
		cond_resched();
	}
	mutex_unlock(&dev->mutex);
	for (i = 0; i < MRV_NUM_COUNTERS; i++)
		totals->counters[i] += atomic64_read(&dev->counters[i]);
}

static void destroy(struct mrv_conn *conn)
{
	struct mrv_device *dev = conn->engine.dev;

	lockdep_assert_held(&dev->mutex);

	/* Once it is closed, a packet that still finds it sets no deadline. */
	mrv_engine_lock(&conn->engine);
	mrv_conn_reset(conn);
	mrv_engine_unlock(&conn->engine);
	mrv_engine_retire(&conn->engine);
	hrtimer_cancel(&conn->timer);

	add_counters(&dev->retired, conn);
	list_del(&conn->link);
	list_del(&conn->lingering);
	kfree_rcu(conn, engine.rcu);
}

/* Its last QP has left. */
void mrv_conn_release(struct mrv_conn *conn)
{
	struct mrv_device *dev = conn->engine.dev;

	mutex_lock(&dev->mutex);
	if (READ_ONCE(conn->established)) {
		conn->linger_until = jiffies + LINGER;
		list_add_tail(&conn->lingering, &dev->lingering);
		schedule_delayed_work(&dev->reaper, LINGER);
	} else {
		destroy(conn);
	}
	mutex_unlock(&dev->mutex);
}

static void reap(struct work_struct *work)
{
	struct mrv_device *dev = container_of(work, struct mrv_device, reaper.work);
	struct mrv_conn *conn, *next;

	mutex_lock(&dev->mutex);
	list_for_each_entry_safe(conn, next, &dev->lingering, lingering) {
		if (time_is_after_jiffies(conn->linger_until)) {
			schedule_delayed_work(&dev->reaper, LINGER / 4);
			break;
		}
		destroy(conn);
		cond_resched();
	}
	mutex_unlock(&dev->mutex);
}

void mrv_conns_init(struct mrv_device *dev)
{
	INIT_LIST_HEAD(&dev->conns);
	INIT_LIST_HEAD(&dev->lingering);
	INIT_DELAYED_WORK(&dev->reaper, reap);
}

void mrv_conns_exit(struct mrv_device *dev)
{
	struct mrv_conn *conn, *next;

	cancel_delayed_work_sync(&dev->reaper);
	mutex_lock(&dev->mutex);
	list_for_each_entry_safe(conn, next, &dev->lingering, lingering)
		destroy(conn);
	mutex_unlock(&dev->mutex);
}
