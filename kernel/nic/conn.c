// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a connection, and its timer.
 *
 * A connection lingers after its last QP. A program may destroy its QP as soon
 * as the last message has arrived, and if the ack of that message is lost, the
 * peer must still get one for its retransmission.
 */
#include "conn.h"
#include "scratch.h"

#define LINGER_MS	2000
#define TIMER_SLACK_NS	(50 * NSEC_PER_USEC)
#define DISTANT_NS	(200 * NSEC_PER_MSEC)

#define LONG_BURST	SZ_16K
#define LONG_STREAK	8

/*
 * A gap of up to so many times a burst's duration does not end a streak: a saturated CPU spends
 * it on acks, and with both ends on one host on receiving the data too.
 */
#define PAUSE_IN_BURSTS	4

static void conn_sends_posted(struct mrn_qp *qp)
{
	mrt_tag_wake(&qp->tag);
}

static void conn_recvs_posted(struct mrn_qp *qp)
{
	u32 waiting = mrn_rq_waiting(qp, &qp->rq);

	if (!waiting)
		return;
	mrn_ring_set_wakeup(&qp->rq.ring, false);
	mrt_recv_posted(&qp->tag, waiting);
}

static void conn_fail(struct mrn_qp *qp)
{
	mrt_tag_abort(&qp->tag, qp->engine->now);
}

/* A distant deadline with nothing in flight only frees memory, so it gets much slack. */
static void start_timer(struct mrn_conn *conn)
{
	u64 deadline = conn->transport.deadline;
	bool lax = !conn->transport.outstanding && deadline > conn->engine.now + DISTANT_NS;

	conn->timer_at = deadline;
	mrn_host_set_timer(&conn->engine, deadline, lax ? DISTANT_NS / 8 : TIMER_SLACK_NS);
}

static void note_long_burst(struct mrn_conn *conn, u64 began)
{
	struct mrn_streak *streak = &conn->streak;
	u64 now = conn->engine.now;

	if (streak->cpu != mrn_host_scratch() || began > streak->next_by)
		streak->bursts = 0;
	streak->cpu = mrn_host_scratch();
	streak->next_by = now + PAUSE_IN_BURSTS * (now - began);
	streak->bursts++;
}

/*
 * Whichever CPU gets an ack sends that flow's next burst. A card that spreads flows over its
 * queues so spreads the work too, but a single queue or a veth leaves all of it to one CPU.
 * Once that is saturated, a burst now and then goes to a poller, which starts on an idle one.
 */
bool mrn_conn_needs_help(struct mrn_conn *conn)
{
	struct mrn_streak *streak = &conn->streak;

	if (likely(streak->bursts < LONG_STREAK) || streak->cpu != mrn_host_scratch() ||
	    conn->engine.now > streak->next_by || !mrt_can_transmit(&conn->transport) ||
	    !mrn_host_is_responsive(&conn->engine))
		return false;
	streak->bursts = 0;
	return true;
}

static u64 losses_of(const struct mrt_conn *transport)
{
	return transport->counters[MRT_C_TX_RETRANSMITS_SACK] +
	       transport->counters[MRT_C_TX_RETRANSMITS_TIMEOUT] +
	       transport->counters[MRT_C_TX_RETRANSMITS_TAIL];
}

/* Has the transport choose one burst, and counts it for its plane. Returns its packets. */
static u32 choose_burst(struct mrn_conn *conn, u64 *bytes)
{
	struct mrt_conn *transport = &conn->transport;
	u64 resent = transport->counters[MRT_C_TX_RETRANSMITS], lost = losses_of(transport);
	u64 before = transport->counters[MRT_C_TX_BYTES];
	u32 packets = mrt_transmit(transport, MRT_MAX_BURST, conn->engine.now);
	struct mrn_device *dev = conn->engine.dev;
	struct mrn_plane *plane = &dev->planes[conn->burst_plane];

	*bytes = transport->counters[MRT_C_TX_BYTES] - before;
	mrn_plane_count(plane, MRN_P_TX_PACKETS, packets);
	mrn_plane_count(plane, MRN_P_TX_BYTES, *bytes);
	mrn_plane_count(plane, MRN_P_TX_RETRANSMITS,
			transport->counters[MRT_C_TX_RETRANSMITS] - resent);
	/* Count losses against the plane only while the peer answers: it may be dead. */
	if (packets && mrn_conn_is_confirmed(conn, conn->burst_plane))
		mrn_plane_judge(dev, conn->burst_plane, packets, losses_of(transport) - lost,
				conn->engine.now);
	return packets;
}

static bool conn_work(struct mrn_engine *engine)
{
	struct mrn_conn *conn = mrn_conn(engine);
	struct mrt_conn *transport = &conn->transport;
	bool fresh = true;
	u32 spent = 0;

	if (unlikely(mrt_must_drain(transport)))
		mrn_drain(conn);
	mrt_unpark(transport);
	while (spent < MRN_BUDGET && mrt_can_transmit(transport)) {
		u64 began, sent;

		/* Packets carry this time, so a stale one would inflate the round trip. */
		if (!fresh)
			engine->now = mrn_host_now();
		began = engine->now;
		spent += max(choose_burst(conn, &sent), 1U);
		fresh = mrn_outbox_send_burst(conn);
		if (sent >= LONG_BURST)
			note_long_burst(conn, began);
		/* may_send() may have parked this flow for another CPU during the pause. */
		if (fresh)
			mrt_unpark(transport);
	}

	if (transport->deadline < conn->timer_at)
		start_timer(conn);
	mrn_host_note_load(conn);
	return mrt_can_transmit(transport) || mrt_must_drain(transport);
}

/* Brings the timer forward. An early call of mrt_expire() is harmless. */
static void conn_revisit(struct mrn_engine *engine, u32 ms)
{
	u64 at = engine->now + (u64)ms * NSEC_PER_MSEC;
	struct mrn_conn *conn = mrn_conn(engine);

	if (at >= conn->timer_at)
		return;
	conn->timer_at = at;
	mrn_host_set_timer(engine, at, TIMER_SLACK_NS);
}

static const struct mrn_engine_ops conn_ops = {
	.sends_posted = conn_sends_posted,
	.recvs_posted = conn_recvs_posted,
	.fail = conn_fail,
	.work = conn_work,
	.revisit = conn_revisit,
};

void mrn_conn_expire(struct mrn_engine *engine)
{
	struct mrn_conn *conn = mrn_conn(engine);

	mrn_engine_lock(engine);
	conn->timer_at = MRT_NEVER;
	mrt_expire(&conn->transport, engine->now);
	if (conn->transport.deadline == MRT_NEVER)
		mrn_pool_empty(engine);
	mrn_engine_unlock(engine);
}

struct mrn_conn *mrn_conn_create(struct mrn_device *dev, struct mrn_tuning *tuning,
				 bool for_process)
{
	struct mrn_conn *conn;
	struct mrt_config cfg;
	int err;

	err = mrn_tune(dev, tuning, NULL, &cfg);
	if (err)
		return ERR_PTR(err);
	conn = kzalloc(sizeof(*conn), GFP_KERNEL_ACCOUNT);
	if (!conn)
		return ERR_PTR(-ENOMEM);
	conn->tuning = kzalloc(sizeof(*tuning), GFP_KERNEL_ACCOUNT);
	if (!conn->tuning || mrn_qpn_alloc(dev, &conn->engine.qpn) ||
	    mrn_engine_init(&conn->engine, dev, &conn_ops, for_process)) {
		kfree(conn->tuning);
		kfree(conn);
		return ERR_PTR(-ENOMEM);
	}
	*conn->tuning = *tuning;
	mrt_conn_init(&conn->transport, &dev->transport, conn->engine.qpn, &cfg);
	conn->transport.host_drains = true;
	conn->timer_at = MRT_NEVER;
	INIT_LIST_HEAD(&conn->outboxes);
	INIT_LIST_HEAD(&conn->claims);
	INIT_LIST_HEAD(&conn->lingering);

	mutex_lock(&dev->mutex);
	list_add_tail(&conn->link, &dev->conns);
	mutex_unlock(&dev->mutex);
	mrn_engine_publish(&conn->engine);
	return conn;
}

/* Under RCU. */
struct mrn_conn *mrn_conn_find(struct mrn_device *dev, u32 qpn)
{
	struct mrn_engine *engine = xa_load(&dev->engines, qpn);

	return engine && engine->ops == &conn_ops ? mrn_conn(engine) : NULL;
}

int mrn_conn_open(struct mrn_conn *conn, struct mrn_paths *paths, const struct mrn_av *av,
		  u32 peer_qpn, u32 mtu)
{
	const struct mrn_framing *framing = READ_ONCE(conn->engine.dev->framing);
	struct mrt_conn *transport = &conn->transport;
	int granted, err;

	lockdep_assert_held(&conn->engine.lock);
	if (framing->encrypts && !mrn_psp_has_key(conn->engine.dev))
		return -ENOKEY;
	err = mrn_paths_open(conn, paths, av->route.hop_limit);
	if (err)
		return err;
	mrn_tune(conn->engine.dev, conn->tuning, &conn->routes->dst, &transport->cfg);
	conn->data_tos = mrn_tos(av->traffic_class >> 2 ?: transport->cfg.data_dscp);
	transport->peer_key = ipv6_addr_hash(&conn->routes->dst);
	transport->exact_lengths = framing->exact_lengths;
	granted = mrn_paths_mtu(conn, mtu);
	err = granted < 0 ? granted : mrt_conn_open(transport, peer_qpn, granted, conn->engine.now);
	if (err) {
		mrn_paths_close(conn);
		return err;
	}
	conn->engine.pool.packet_len = granted;
	if (framing->encrypts)
		mrn_handshake_begin(conn);
	return 0;
}

void mrn_conn_reset(struct mrn_conn *conn)
{
	lockdep_assert_held(&conn->engine.lock);
	mrt_conn_reset(&conn->transport);
	mrn_handshake_end(conn);
	mrn_pool_empty(&conn->engine);
	conn->engine.pool.packet_len = 0;
	memset(conn->confirmed_at, 0, sizeof(conn->confirmed_at));
	mrn_paths_close(conn);
	kfree(conn->paths);
	conn->paths = NULL;
	WRITE_ONCE(conn->established, false);
}

static void add_counters(struct mrn_totals *totals, const struct mrn_conn *conn)
{
	unsigned int i;

	for (i = 0; i < MRT_NUM_COUNTERS; i++)
		/* Without the connection's lock: a reader must not hold up its traffic. */
		totals->counters[i] += data_race(conn->transport.counters[i]);
	for (i = 0; i < MRT_RTT_BUCKETS; i++)
		/* Likewise. */
		totals->rtt_histogram[i] += data_race(conn->transport.rtt_histogram[i]);
	for (i = 0; i < METAROCE_CC_COUNTERS; i++)
		/* Likewise. */
		totals->cc_counters[i] += data_race(((const u64 *)conn->transport.cc.counters)[i]);
}

void mrn_device_totals(struct mrn_device *dev, struct mrn_totals *totals)
{
	struct mrn_conn *conn;
	unsigned int i;

	mutex_lock(&dev->mutex);
	*totals = dev->retired;
	list_for_each_entry(conn, &dev->conns, link) {
		add_counters(totals, conn);
		cond_resched();
	}
	mutex_unlock(&dev->mutex);
	for (i = 0; i < MRN_NUM_COUNTERS; i++)
		totals->counters[i] += atomic64_read(&dev->counters[i]);
}

static void destroy_conn(struct mrn_conn *conn)
{
	struct mrn_device *dev = conn->engine.dev;

	lockdep_assert_held(&dev->mutex);

	/* Once it is closed, a packet that still finds it sets no deadline. */
	mrn_engine_lock(&conn->engine);
	mrn_conn_reset(conn);
	mrn_engine_unlock(&conn->engine);
	mrn_engine_retire(&conn->engine);

	add_counters(&dev->retired, conn);
	list_del(&conn->link);
	list_del(&conn->lingering);
	kfree(conn->tuning);
	kfree_rcu(conn, engine.rcu);
}

/* @conn's last QP has left. It lingers if it has received requests, and is freed otherwise. */
void mrn_conn_release(struct mrn_conn *conn)
{
	struct mrn_device *dev = conn->engine.dev;

	mutex_lock(&dev->mutex);
	if (READ_ONCE(conn->established)) {
		conn->linger_until = mrn_host_now() + (u64)LINGER_MS * NSEC_PER_MSEC;
		list_add_tail(&conn->lingering, &dev->lingering);
		mrn_host_reap_later(dev, LINGER_MS);
	} else {
		destroy_conn(conn);
	}
	mutex_unlock(&dev->mutex);
}

/* Frees the connections that have lingered long enough, or @all. Under the device's mutex. */
void mrn_conns_destroy_lingering(struct mrn_device *dev, bool all)
{
	struct mrn_conn *conn, *next;

	list_for_each_entry_safe(conn, next, &dev->lingering, lingering) {
		if (!all && mrn_host_now() < conn->linger_until) {
			mrn_host_reap_later(dev, LINGER_MS / 4);
			break;
		}
		destroy_conn(conn);
		cond_resched();
	}
}

/* Frees lingering connections as above, and PSP's ended sessions. May sleep. */
void mrn_conns_reap(struct mrn_device *dev, bool all)
{
	mutex_lock(&dev->mutex);
	mrn_conns_destroy_lingering(dev, all);
	mutex_unlock(&dev->mutex);
	mrn_sessions_reap(dev);
}

/* Does any connection of @dev have a QP? */
bool mrn_device_is_connected(struct mrn_device *dev)
{
	struct mrn_conn *conn;

	lockdep_assert_held(&dev->mutex);
	list_for_each_entry(conn, &dev->conns, link)
		if (list_empty(&conn->lingering))
			return true;
	return false;
}
