// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Engines: their numbers and their lock.
 *
 * An engine has no thread. Whoever unlocks it, for a doorbell, a packet or a
 * timer, sends what has become ready, and leaves to a poller only what exceeds
 * the budget.
 *
 * The lock is for deciding. To move many bytes its holder pauses: it drops the lock,
 * and takes it again to commit what it has done. Anything can happen meanwhile, a reset
 * or the end of a QP too, so outbox.c and claim.c let others recall such work.
 */
#include "qp.h"
#include "scratch.h"

/* Reserves a QP number. Packets find nothing there until mrn_engine_publish(). */
int mrn_qpn_alloc(struct mrn_device *dev, u32 *qpn)
{
	int err = xa_alloc_cyclic(&dev->engines, qpn, NULL, dev->qpns, &dev->next_qpn, GFP_KERNEL);

	return min(err, 0);
}

/* @engine has its number, which a failure frees. */
int mrn_engine_init(struct mrn_engine *engine, struct mrn_device *dev,
		    const struct mrn_engine_ops *ops, bool for_process)
{
	int err;

	spin_lock_init(&engine->ack_lock);
	spin_lock_init(&engine->lock);
	engine->ops = ops;
	engine->dev = dev;
	engine->for_process = for_process;
	INIT_LIST_HEAD(&engine->qps);
	INIT_LIST_HEAD(&engine->pool.loans);
	err = mrn_host_engine_start(engine, for_process);
	if (err)
		xa_erase(&dev->engines, engine->qpn);
	return err;
}

void mrn_engine_publish(struct mrn_engine *engine)
{
	/* The slot exists, so this cannot fail. */
	xa_store(&engine->dev->engines, engine->qpn, engine, GFP_KERNEL);
}

/* Unpublishes an engine without QPs. The caller may free it after an RCU grace period. */
void mrn_engine_retire(struct mrn_engine *engine)
{
	xa_erase(&engine->dev->engines, engine->qpn);
	mrn_engine_lock(engine);
	engine->pool.closed = true;
	mrn_pool_empty(engine);
	mrn_engine_unlock_idle(engine);
	mrn_host_engine_stop(engine);
}

void mrn_engine_lock(struct mrn_engine *engine) __acquires(&engine->lock)
{
	mrn_host_enter();
	mrn_engine_resume(engine);
	__acquire(&engine->lock);
}

/* To sparse, the lock stays held through a pause. */
void mrn_engine_pause(struct mrn_engine *engine)
{
	__acquire(&engine->lock);
	mrn_outbox_unlock(engine);
}

void mrn_engine_resume(struct mrn_engine *engine)
{
	spin_lock(&engine->lock);
	__release(&engine->lock);
	engine->now = mrn_host_now();
	engine->flush_budget = MRN_FLUSH_BUDGET;
}

/* Unlocks without sending data. If any is ready, the caller must schedule the engine. */
void mrn_engine_unlock_idle(struct mrn_engine *engine) __releases(&engine->lock)
{
	struct mrn_device *dev = engine->dev;

	/* Acks leave after the unlock, so that a reply to the message does not wait for them. */
	mrn_outbox_unlock(engine);
	mrn_outbox_send_control(dev);
	mrn_host_leave();
}

static void fail_broken_qps(struct mrn_engine *engine)
{
	struct mrn_qp *qp;

	engine->troubled = false;
	list_for_each_entry(qp, &engine->qps, link) {
		if (qp->broken && qp->state != MRN_QPS_ERR) {
			mrn_qp_event(qp, MRN_EVENT_QP_FATAL);
			mrn_qp_fail(qp, NULL);
		}
	}
}

void mrn_engine_unlock(struct mrn_engine *engine) __releases(&engine->lock)
{
	bool more = engine->ops->work(engine);

	if (unlikely(engine->behind)) {
		if (mrn_flush_resume(engine))
			more = true;
		else if (engine->behind)
			engine->ops->revisit(engine, MRN_LOAN_POLL_MS);
	}
	if (unlikely(engine->troubled)) {
		fail_broken_qps(engine);
		more = true;
	}
	if (more)
		mrn_host_schedule(engine);
	mrn_engine_unlock_idle(engine);
}

/* Gives each engine one turn. True if any still owes completions. */
static bool fail_user_qps_once(struct mrn_device *dev)
{
	struct mrn_engine *engine;
	bool behind = false;
	unsigned long qpn;
	struct mrn_qp *qp;

	rcu_read_lock();
	xa_for_each(&dev->engines, qpn, engine) {
		mrn_engine_lock(engine);
		list_for_each_entry(qp, &engine->qps, link)
			if (qp->user)
				mrn_qp_fail(qp, "the device is being removed");
		behind |= engine->behind;
		mrn_engine_unlock(engine);
		cond_resched_rcu();
	}
	rcu_read_unlock();
	return behind;
}

/*
 * Fails the QPs of all processes, for a device that is being removed. Waits for their flushes,
 * but only for a time, because a process can keep posting.
 */
void mrn_fail_user_qps(struct mrn_device *dev)
{
	u64 end = mrn_host_now() + 2ULL * MRN_LOAN_LIMIT_MS * NSEC_PER_MSEC;

	while (fail_user_qps_once(dev) && mrn_host_now() < end)
		msleep(MRN_LOAN_POLL_MS);
}
