// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Engines: their numbers, their memory and their lock.
 *
 * An engine has no thread. Whoever unlocks it, for a doorbell, a packet or a
 * timer, sends what has become ready, and leaves to a poller only what exceeds
 * the budget.
 */
#include <linux/delay.h>
#include <linux/memcontrol.h>
#include <linux/rcupdate_wait.h>
#include <linux/sched/mm.h>

#include "qp.h"

/* 0 and 1 are the management QPs. */
#define FIRST_QPN 2

void mrv_engine_init(struct mrv_engine *engine, struct mrv_device *dev,
		     const struct mrv_engine_ops *ops)
{
	spin_lock_init(&engine->lock);
	engine->ops = ops;
	engine->dev = dev;
	INIT_LIST_HEAD(&engine->qps);
	mrv_poller_assign(engine);
}

/* The number leads nowhere, until mrv_engine_publish(). xa_erase() frees it. */
int mrv_qpn_alloc(struct mrv_device *dev, u32 *qpn)
{
	return min(xa_alloc_cyclic(&dev->engines, qpn, NULL, XA_LIMIT(FIRST_QPN, MRV_MAX_QPN),
				   &dev->next_qpn, GFP_KERNEL), 0);
}

void mrv_engine_publish(struct mrv_engine *engine)
{
	/* The slot exists, so this cannot fail. */
	xa_store(&engine->dev->engines, engine->qpn, engine, GFP_KERNEL);
}

/* The caller may free it after an RCU grace period. */
void mrv_engine_retire(struct mrv_engine *engine)
{
	xa_erase(&engine->dev->engines, engine->qpn);
	mrv_poller_remove(engine);
	mem_cgroup_put(engine->memcg);
}

/*
 * An engine runs in softirqs, pollers and other people's processes, so it names
 * the cgroup that pays. An atomic charge may exceed the cgroup's limit, which then
 * reclaims from its processes: a cgroup that is full of page cache stalls no traffic.
 */
static gfp_t gfp_of(const struct mrv_engine *engine)
{
	return GFP_ATOMIC | __GFP_NOWARN | (engine->memcg ? __GFP_ACCOUNT : 0);
}

/* Under the engine's lock, as is mrv_engine_alloc_page(). @gfp is 0 or __GFP_ZERO. */
void *mrv_engine_alloc(struct mrv_engine *engine, size_t size, gfp_t gfp)
{
	struct mem_cgroup *old = set_active_memcg(engine->memcg);
	void *memory = kmalloc(size, gfp_of(engine) | gfp);

	set_active_memcg(old);
	return memory;
}

struct page *mrv_engine_alloc_page(struct mrv_engine *engine)
{
	struct mem_cgroup *old = set_active_memcg(engine->memcg);
	struct page *page = alloc_page(gfp_of(engine));

	set_active_memcg(old);
	return page;
}

void mrv_engine_lock(struct mrv_engine *engine) __acquires(&engine->lock)
{
	mrv_cpu_enter();
	spin_lock(&engine->lock);
	engine->now = ktime_get_ns();
	engine->flush_budget = MRV_FLUSH_BUDGET;
}

static void fail_broken_qps(struct mrv_engine *engine)
{
	struct mrv_qp *qp;

	engine->troubled = false;
	list_for_each_entry(qp, &engine->qps, link) {
		if (qp->broken && qp->state != IB_QPS_ERR) {
			mrv_qp_event(qp, IB_EVENT_QP_FATAL);
			mrv_qp_fail(qp);
		}
	}
}

void mrv_engine_unlock(struct mrv_engine *engine) __releases(&engine->lock)
{
	struct mrv_device *dev = engine->dev;
	bool more = engine->ops->work(engine);

	if (unlikely(engine->behind)) {
		if (mrv_flush_resume(engine))
			more = true;
		else if (engine->behind)
			engine->ops->revisit(engine);
	}
	if (unlikely(engine->troubled)) {
		fail_broken_qps(engine);
		more = true;
	}
	if (more)
		mrv_poller_schedule(engine);
	spin_unlock(&engine->lock);
	/* Only an ack can be left. Whoever answers the message need not wait for it to leave. */
	mrv_flush(dev);
	mrv_cpu_leave();
}

/* Gives each engine one turn. True if any still owes completions. */
static bool fail_user_qps_once(struct mrv_device *dev)
{
	struct mrv_engine *engine;
	bool behind = false;
	unsigned long qpn;
	struct mrv_qp *qp;

	rcu_read_lock();
	xa_for_each(&dev->engines, qpn, engine) {
		mrv_engine_lock(engine);
		list_for_each_entry(qp, &engine->qps, link)
			if (qp->user)
				mrv_qp_fail(qp);
		behind |= engine->behind;
		mrv_engine_unlock(engine);
		cond_resched_rcu();
	}
	rcu_read_unlock();
	return behind;
}

/* Waits for their flushes too, but not for ever: a process can keep posting. */
void mrv_fail_user_qps(struct mrv_device *dev)
{
	unsigned long end = jiffies + 2 * MRV_LOAN_LIMIT;

	while (fail_user_qps_once(dev) && time_is_after_jiffies(end))
		msleep(MRV_LOAN_POLL_MS);
}
