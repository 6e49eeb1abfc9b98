// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What Linux gives an engine (a connection or a UD QP): a timer, a poller, and memory that is
 * charged to its owner's cgroup.
 */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "../nic/conn.h"
#include "host.h"

/*
 * The largest allocation that may use the memory reserves. Larger ones hold early packets of
 * ordered Writes, of which there can be enough to exhaust the reserves.
 */
#define MOST_FROM_RESERVES SZ_1K

u64 mrn_host_now(void)
{
	return ktime_get_ns();
}

static enum hrtimer_restart engine_timer_expired(struct hrtimer *timer)
{
	mrn_conn_expire(container_of(timer, struct mrn_host_engine, timer)->engine);
	return HRTIMER_NORESTART;
}

void mrn_host_set_timer(struct mrn_engine *engine, u64 at, u64 slack)
{
	hrtimer_start_range_ns(&engine->host->timer, at, slack, HRTIMER_MODE_ABS_SOFT);
}

int mrn_host_engine_start(struct mrn_engine *engine, bool for_process)
{
	struct mrn_host_engine *host = kzalloc(sizeof(*host), GFP_KERNEL_ACCOUNT);

	if (!host)
		return -ENOMEM;
	host->engine = engine;
	host->memcg = for_process ? get_mem_cgroup_from_mm(current->mm) : NULL;
	hrtimer_setup(&host->timer, engine_timer_expired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	INIT_LIST_HEAD(&host->waiting);
	mrh_poller_assign(host);
	engine->host = host;
	return 0;
}

void mrn_host_engine_stop(struct mrn_engine *engine)
{
	struct mrn_host_engine *host = engine->host;

	hrtimer_cancel(&host->timer);
	mrh_poller_remove(host);
	mrh_line_leave(host);
	mem_cgroup_put(host->memcg);
	kfree_rcu(host, rcu);
}

/*
 * An engine runs in softirqs, pollers and other people's processes, so it names
 * the cgroup that pays. An atomic charge may exceed the cgroup's limit, which then
 * reclaims from its processes: a cgroup that is full of page cache stalls no traffic.
 */
static gfp_t gfp_of(const struct mrn_engine *engine, size_t size)
{
	return mrh_gfp(!engine->for_process && size <= MOST_FROM_RESERVES) |
	       (engine->host->memcg ? __GFP_ACCOUNT : 0);
}

void *mrn_host_alloc(struct mrn_engine *engine, size_t size)
{
	struct mem_cgroup *old = set_active_memcg(engine->host->memcg);
	void *memory = kmalloc(size, gfp_of(engine, size));

	set_active_memcg(old);
	return memory;
}

/*
 * May the engine keep freed memory for reuse? Not under KASAN: a module cannot poison it, so a
 * use after free would go unnoticed.
 */
bool mrn_host_shelve(void *memory, size_t size)
{
	return !IS_ENABLED(CONFIG_KASAN);
}

void mrn_host_unshelve(void *memory, size_t size)
{
}

/* The kernel's own memory does not fault. */
bool mrn_host_visit(mrn_visitor visitor, void *context, void *memory, u32 len)
{
	visitor(context, memory, len);
	return true;
}

void *mrn_host_buffer_alloc(struct mrn_engine *engine)
{
	struct mem_cgroup *old = set_active_memcg(engine->host->memcg);
	struct page *page = alloc_page(gfp_of(engine, PAGE_SIZE));

	BUILD_BUG_ON(MRN_BUFFER_SIZE > PAGE_SIZE);
	set_active_memcg(old);
	return page ? page_address(page) : NULL;
}

void mrn_host_buffer_get(void *buffer)
{
	get_page(virt_to_page(buffer));
}

void mrn_host_buffer_put(void *buffer)
{
	put_page(virt_to_page(buffer));
}

bool mrn_host_buffer_is_shared(const void *buffer)
{
	if (page_ref_count(virt_to_page(buffer)) > 1)
		return true;
	/* Order the caller's writes after the last reads of whoever has just put the page. */
	smp_acquire__after_ctrl_dep();
	return false;
}
