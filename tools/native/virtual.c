// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* See virtual.h. */
#include "virtual.h"

#define CPUS		3
#define EPOCH_NS	(1000 * NSEC_PER_SEC)
#define POLL_DELAY	(5 * US)

/* How far a CPU overtakes at most, and how many times as far on occasion */
#define LEAD_STEPS	8
#define LEAD_TIME	(30 * US)
#define LONG_LEAD	20

struct mrn_host_engine {
	struct mrn_engine *engine;
	struct event timer;
	struct event poll;
	bool stopped;
	struct rcu_head rcu;
};

double virtual_overtaking;
u64 virtual_overtakes;
void (*virtual_interloper)(void);
void (*virtual_locked)(spinlock_t *lock);

static struct native_cpu *cpus[CPUS];
static u32 depth;

void __wrap_spin_lock(spinlock_t *lock)
{
	if (!shim_locks_held && depth + 1 < CPUS && chance(virtual_overtaking)) {
		u32 scale = chance(0.1) ? LONG_LEAD : 1, steps = random_in(1, scale * LEAD_STEPS);
		u64 until = sim_now + random_in(0, scale * LEAD_TIME);

		native_cpu = cpus[++depth];
		if (virtual_interloper)
			virtual_interloper();
		while (steps-- && event_step(until))
			virtual_overtakes++;
		native_cpu = cpus[--depth];
	}
	__real_spin_lock(lock);
	if (virtual_locked)
		virtual_locked(lock);
}

void virtual_start(void)
{
	u32 i;

	events_reset();
	for (i = 0; i < CPUS; i++)
		cpus[i] = native_cpu_create();
	native_cpu = cpus[0];
}

void virtual_stop(void)
{
	u32 i;

	for (i = 0; i < CPUS; i++)
		native_cpu_destroy(cpus[i]);
	events_reset();
}

u32 get_random_u32(void)
{
	return random_u64();
}

u64 mrn_host_now(void)
{
	return EPOCH_NS + sim_now / NS;
}

/* Other CPUs work meanwhile. */
void msleep(unsigned int ms)
{
	u64 until = sim_now + ms * MS;

	native_expect(!shim_locks_held && depth + 1 < CPUS, "a sleep where none is allowed");
	native_cpu = cpus[++depth];
	while (event_step(until))
		;
	native_cpu = cpus[--depth];
	sim_now = max(sim_now, until);
}

static void on_timer(struct event *event)
{
	rcu_read_lock();
	mrn_conn_expire(container_of(event, struct mrn_host_engine, timer)->engine);
	rcu_read_unlock();
}

static void on_poll(struct event *event)
{
	struct mrn_engine *engine = container_of(event, struct mrn_host_engine, poll)->engine;

	rcu_read_lock();
	if (mrn_engine_poll(engine))
		mrn_host_schedule(engine);
	rcu_read_unlock();
}

int mrn_host_engine_start(struct mrn_engine *engine, bool for_process)
{
	engine->host = shim_zalloc(sizeof(*engine->host));
	if (!engine->host)
		return -ENOMEM;
	*engine->host = (struct mrn_host_engine){ engine, { on_timer }, { on_poll } };
	return 0;
}

void mrn_host_engine_stop(struct mrn_engine *engine)
{
	engine->host->stopped = true;
	event_cancel(&engine->host->timer);
	event_cancel(&engine->host->poll);
	kfree_rcu(engine->host, rcu);
}

void mrn_host_set_timer(struct mrn_engine *engine, u64 at, u64 slack)
{
	native_expect(!engine->host->stopped, "a timer is set for an engine that has stopped");
	event_at(&engine->host->timer, (max(at, mrn_host_now() + 1) - EPOCH_NS) * NS);
}

void mrn_host_schedule(struct mrn_engine *engine)
{
	if (!engine->host->stopped && !event_pending(&engine->host->poll))
		event_at(&engine->host->poll, sim_now + POLL_DELAY);
}

bool mrn_host_is_responsive(struct mrn_engine *engine)
{
	return chance(0.5);
}
