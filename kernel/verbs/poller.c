// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Pollers: workers that give engines turns, round robin, for as long as any has
 * more to send or a ring to watch. All devices share them, and there is one for
 * every two CPUs, because the processes that feed them need a CPU too.
 */
#include <linux/workqueue.h>

#include "qp.h"

/*
 * A poller gives its worker back after this many jiffies. When memory is short, all
 * pollers share the workqueue's one rescuer, and a busy one must not keep it from
 * the poller of a storage connection that would free some.
 */
#define SHIFT 2

struct mrv_poller {
	spinlock_t lock;	/* @engines */
	struct list_head engines;
	struct work_struct work;
} ____cacheline_aligned_in_smp;

static struct workqueue_struct *workqueue;
static struct mrv_poller *pollers;
static unsigned int num_pollers;
static atomic_t next_poller;

static bool enqueue(struct mrv_engine *engine)
{
	struct mrv_poller *poller = engine->poller;
	unsigned long flags;
	bool added;

	spin_lock_irqsave(&poller->lock, flags);
	added = !engine->stopped && list_empty(&engine->scheduled);
	if (added)
		list_add_tail(&engine->scheduled, &poller->engines);
	spin_unlock_irqrestore(&poller->lock, flags);
	return added;
}

static struct mrv_engine *dequeue(struct mrv_poller *poller)
{
	struct mrv_engine *engine;

	spin_lock_irq(&poller->lock);
	engine = list_first_entry_or_null(&poller->engines, struct mrv_engine, scheduled);
	if (engine)
		list_del_init(&engine->scheduled);
	spin_unlock_irq(&poller->lock);
	return engine;
}

static void poller_run(struct work_struct *work)
{
	struct mrv_poller *poller = container_of(work, struct mrv_poller, work);
	unsigned long end = jiffies + SHIFT;
	struct mrv_engine *engine;

	do {
		rcu_read_lock();
		engine = dequeue(poller);
		if (engine && mrv_engine_poll(engine))
			enqueue(engine);
		rcu_read_unlock();
		cond_resched();
	} while (engine && time_before(jiffies, end));

	if (engine)
		queue_work(workqueue, work);
}

void mrv_poller_assign(struct mrv_engine *engine)
{
	engine->poller = &pollers[(unsigned int)atomic_inc_return(&next_poller) % num_pollers];
	INIT_LIST_HEAD(&engine->scheduled);
}

/* From any context. */
void mrv_poller_schedule(struct mrv_engine *engine)
{
	if (enqueue(engine))
		queue_work(workqueue, &engine->poller->work);
}

/* A hint: has its poller at most one engine waiting for a turn? */
bool mrv_poller_has_room(struct mrv_engine *engine)
{
	struct list_head *engines = &engine->poller->engines;

	return READ_ONCE(engines->next) == READ_ONCE(engines->prev);
}

/* A turn that has begun may last until an RCU grace period ends. */
void mrv_poller_remove(struct mrv_engine *engine)
{
	spin_lock_irq(&engine->poller->lock);
	engine->stopped = true;
	list_del_init(&engine->scheduled);
	spin_unlock_irq(&engine->poller->lock);
}

int mrv_pollers_init(void)
{
	unsigned int i;

	num_pollers = max(num_online_cpus() / 2, 1U);
	pollers = kcalloc(num_pollers, sizeof(*pollers), GFP_KERNEL);
	if (!pollers)
		return -ENOMEM;
	/* Storage protocols write pages back through it. */
	workqueue = alloc_workqueue("metaroce", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM | WQ_SYSFS,
				    0);
	if (!workqueue) {
		kfree(pollers);
		return -ENOMEM;
	}

	for (i = 0; i < num_pollers; i++) {
		spin_lock_init(&pollers[i].lock);
		INIT_LIST_HEAD(&pollers[i].engines);
		INIT_WORK(&pollers[i].work, poller_run);
	}
	return 0;
}

void mrv_pollers_exit(void)
{
	destroy_workqueue(workqueue);
	kfree(pollers);
}
