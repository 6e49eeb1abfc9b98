// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Pollers: workers that give engines turns, round robin, for as long as any has
 * more to send or a ring to watch. All devices share them, and there is one for
 * every two CPUs, because the processes that feed them need a CPU too.
 */
#include <linux/workqueue.h>

#include "host.h"

/*
 * A poller gives its worker back after this many jiffies. When memory is short, all
 * pollers share the workqueue's one rescuer, and a busy one must not keep it from
 * the poller of a storage connection that would free some.
 */
#define SHIFT 2

struct mrh_poller {
	spinlock_t lock;	/* @engines */
	struct list_head engines;
	struct work_struct work;
} ____cacheline_aligned_in_smp;

static struct workqueue_struct *workqueue;
static struct mrh_poller *pollers;
static unsigned int num_pollers;
static atomic_t next_poller;

static bool poller_enqueue(struct mrn_host_engine *host)
{
	struct mrh_poller *poller = host->poller;
	unsigned long flags;
	bool added;

	spin_lock_irqsave(&poller->lock, flags);
	added = !host->stopped && list_empty(&host->scheduled);
	if (added)
		list_add_tail(&host->scheduled, &poller->engines);
	spin_unlock_irqrestore(&poller->lock, flags);
	return added;
}

static struct mrn_host_engine *poller_dequeue(struct mrh_poller *poller)
{
	struct mrn_host_engine *host;

	spin_lock_irq(&poller->lock);
	host = list_first_entry_or_null(&poller->engines, struct mrn_host_engine, scheduled);
	if (host)
		list_del_init(&host->scheduled);
	spin_unlock_irq(&poller->lock);
	return host;
}

static void poll_engine(struct mrn_host_engine *host)
{
	if (mrn_engine_poll(host->engine))
		poller_enqueue(host);
	mrh_line_end_turn(host);
}

static void poller_run(struct work_struct *work)
{
	struct mrh_poller *poller = container_of(work, struct mrh_poller, work);
	unsigned long end = jiffies + SHIFT;
	struct mrn_host_engine *host;

	do {
		rcu_read_lock();
		host = poller_dequeue(poller);
		if (host)
			poll_engine(host);
		rcu_read_unlock();
		cond_resched();
	} while (host && time_before(jiffies, end));

	if (host)
		queue_work(workqueue, work);
}

void mrh_poller_assign(struct mrn_host_engine *host)
{
	host->poller = &pollers[(unsigned int)atomic_inc_return(&next_poller) % num_pollers];
	INIT_LIST_HEAD(&host->scheduled);
}

/* From any context. */
void mrh_poller_schedule(struct mrn_host_engine *host)
{
	if (poller_enqueue(host))
		queue_work(workqueue, &host->poller->work);
}

void mrn_host_schedule(struct mrn_engine *engine)
{
	mrh_poller_schedule(engine->host);
}

/* Would a turn come soon? It would if at most one engine waits at this engine's poller. */
bool mrn_host_is_responsive(struct mrn_engine *engine)
{
	struct list_head *engines = &engine->host->poller->engines;

	return READ_ONCE(engines->next) == READ_ONCE(engines->prev);
}

/* No new turn starts after this. One that has begun ends within an RCU grace period. */
void mrh_poller_remove(struct mrn_host_engine *host)
{
	spin_lock_irq(&host->poller->lock);
	host->stopped = true;
	list_del_init(&host->scheduled);
	spin_unlock_irq(&host->poller->lock);
}

int mrh_pollers_init(void)
{
	unsigned int i;

	num_pollers = max(num_online_cpus() / 2, 1U);
	pollers = kcalloc(num_pollers, sizeof(*pollers), GFP_KERNEL);
	if (!pollers)
		return -ENOMEM;
	/* WQ_MEM_RECLAIM, because storage protocols write pages back through the pollers. */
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

void mrh_pollers_exit(void)
{
	destroy_workqueue(workqueue);
	kfree(pollers);
}
