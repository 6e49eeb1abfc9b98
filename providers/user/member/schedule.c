// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The timers of engines, their turns, and their wait for room in a port. */
#include "member.h"

#define NO_TIMER U32_MAX

/*
 * The most turns and timers in one pass. Acks are read only between passes, and the last
 * connections in a long line would time out waiting for theirs.
 */
#define TURNS	4
#define TIMERS	16

void mru_schedule_init(struct mru_schedule *schedule)
{
	spin_lock_init(&schedule->lock);
	INIT_LIST_HEAD(&schedule->turns);
	for (u32 plane = 0; plane < MRT_MAX_PORTS; plane++)
		INIT_LIST_HEAD(&schedule->waiting[plane]);
}

static void put_timer(struct mru_schedule *schedule, struct mrn_host_engine *host, u32 position)
{
	schedule->timers[position] = host;
	host->position = position;
}

/* Finds the place of @host in the heap, given the hole at @at. */
static void settle_timer(struct mru_schedule *schedule, struct mrn_host_engine *host, u32 at)
{
	struct mrn_host_engine **timers = schedule->timers;
	u32 child;

	for (; at && timers[(at - 1) / 2]->timer_at > host->timer_at; at = (at - 1) / 2)
		put_timer(schedule, timers[(at - 1) / 2], at);
	for (; (child = 2 * at + 1) < schedule->num_timers; at = child) {
		child += child + 1 < schedule->num_timers &&
			 timers[child + 1]->timer_at < timers[child]->timer_at;
		if (timers[child]->timer_at >= host->timer_at)
			break;
		put_timer(schedule, timers[child], at);
	}
	put_timer(schedule, host, at);
}

static void cancel_timer(struct mru_schedule *schedule, struct mrn_host_engine *host)
{
	struct mrn_host_engine *last;

	if (host->position == NO_TIMER)
		return;
	last = schedule->timers[--schedule->num_timers];
	if (last != host)
		settle_timer(schedule, last, host->position);
	host->position = NO_TIMER;
}

void mrn_host_set_timer(struct mrn_engine *engine, u64 at, u64 slack)
{
	struct mru_member *member = mru_member(engine->dev);
	struct mru_schedule *schedule = &member->schedule;
	struct mrn_host_engine *host = engine->host;

	spin_lock(&schedule->lock);
	host->timer_at = at;
	if (!host->stopped)
		settle_timer(schedule, host,
			     host->position == NO_TIMER ? schedule->num_timers++ : host->position);
	spin_unlock(&schedule->lock);
	mru_progress_need(&member->progress, at);
}

void mrn_host_schedule(struct mrn_engine *engine)
{
	struct mru_member *member = mru_member(engine->dev);
	struct mrn_host_engine *host = engine->host;

	spin_lock(&member->schedule.lock);
	if (!host->stopped && list_empty(&host->turn)) {
		list_add_tail(&host->turn, &member->schedule.turns);
		member->schedule.num_turns++;
	}
	spin_unlock(&member->schedule.lock);
	mru_progress_need(&member->progress, 0);
}

bool mrn_host_has_room(struct mrn_engine *engine, u8 plane)
{
	struct mru_member *member = mru_member(engine->dev);
	struct mru_schedule *schedule = &member->schedule;
	struct mrn_host_engine *host = engine->host;
	struct mru_device *dev = &member->dev;

	if (!dev->outlet->is_full || likely(!dev->outlet->is_full(dev, plane)))
		return mru_load_admits(engine);
	spin_lock(&schedule->lock);
	if (!host->stopped && list_empty(&host->waiting))
		list_add_tail(&host->waiting, &schedule->waiting[plane]);
	spin_unlock(&schedule->lock);
	mru_progress_need(&member->progress, 0);
	return false;
}

/* Never hand work to a "poller": the same thread would mostly do it anyway, only later. */
bool mrn_host_is_responsive(struct mrn_engine *engine)
{
	return false;
}

static struct mrn_engine *take_expired(struct mru_schedule *schedule, u64 now)
{
	struct mrn_host_engine *host = schedule->num_timers ? schedule->timers[0] : NULL;

	if (!host || host->timer_at > now)
		return NULL;
	cancel_timer(schedule, host);
	return host->engine;
}

/* Drops the lock meanwhile. */
static void give_turn(struct mru_schedule *schedule, struct mrn_engine *engine)
{
	spin_unlock(&schedule->lock);
	if (mrn_engine_poll(engine))
		mrn_host_schedule(engine);
	spin_lock(&schedule->lock);
}

/* Returns whether any engine still waits. */
static bool share_room(struct mru_device *dev, struct mru_schedule *schedule)
{
	struct mrn_host_engine *host;
	bool waits = false;

	for (u32 plane = 0; dev->outlet->is_full && plane < mru_port(dev)->num_planes; plane++) {
		struct list_head *line = &schedule->waiting[plane];

		for (u32 left = TURNS; left && !list_empty(line); left--) {
			if (dev->outlet->is_full(dev, plane))
				break;
			host = list_first_entry(line, typeof(*host), waiting);
			list_del_init(&host->waiting);
			give_turn(schedule, host->engine);
		}
		waits |= !list_empty(line);
	}
	return waits;
}

/* No engine gets more than one turn, or a ring that is watched would keep packets waiting. */
static void give_turns(struct mru_schedule *schedule)
{
	u32 left = min_t(u32, schedule->num_turns, TURNS);
	struct mrn_host_engine *host;

	for (; left && schedule->num_turns; left--) {
		host = list_first_entry(&schedule->turns, typeof(*host), turn);
		list_del_init(&host->turn);
		schedule->num_turns--;
		give_turn(schedule, host->engine);
	}
}

u64 mru_schedule_run(struct mru_member *member, u64 now)
{
	struct mru_schedule *schedule = &member->schedule;
	struct mrn_engine *engine;
	u64 next;

	spin_lock(&schedule->lock);
	for (u32 left = TIMERS; left && (engine = take_expired(schedule, now)); left--) {
		spin_unlock(&schedule->lock);
		mrn_conn_expire(engine);
		spin_lock(&schedule->lock);
	}
	give_turns(schedule);
	next = share_room(&member->dev, schedule) || schedule->num_turns ? 0 :
	       schedule->num_timers ? schedule->timers[0]->timer_at : MRT_NEVER;
	spin_unlock(&schedule->lock);
	return next;
}

static bool reserve_timer(struct mru_schedule *schedule)
{
	if (schedule->num_engines == schedule->capacity) {
		void *timers = reallocarray(schedule->timers, 2 * schedule->capacity + 16,
					    sizeof(*schedule->timers));

		if (!timers)
			return false;
		schedule->timers = timers;
		schedule->capacity = 2 * schedule->capacity + 16;
	}
	schedule->num_engines++;
	return true;
}

int mrn_host_engine_start(struct mrn_engine *engine, bool for_process)
{
	struct mru_schedule *schedule = &mru_member(engine->dev)->schedule;
	struct mrn_host_engine *host = malloc(sizeof(*host));
	bool reserved;

	spin_lock(&schedule->lock);
	reserved = host && reserve_timer(schedule);
	spin_unlock(&schedule->lock);
	if (!reserved) {
		free(host);
		return -ENOMEM;
	}
	*host = (struct mrn_host_engine){ engine, .position = NO_TIMER };
	INIT_LIST_HEAD(&host->turn);
	INIT_LIST_HEAD(&host->waiting);
	INIT_LIST_HEAD(&host->in_line);
	engine->host = host;
	return 0;
}

/* A timer or a turn that has begun is in an RCU read section, which the freeing waits for. */
void mrn_host_engine_stop(struct mrn_engine *engine)
{
	struct mru_schedule *schedule = &mru_member(engine->dev)->schedule;
	struct mrn_host_engine *host = engine->host;

	mru_load_forget(engine);
	spin_lock(&schedule->lock);
	host->stopped = true;
	cancel_timer(schedule, host);
	schedule->num_turns -= !list_empty(&host->turn);
	list_del_init(&host->turn);
	list_del_init(&host->waiting);
	schedule->num_engines--;
	spin_unlock(&schedule->lock);
	kfree_rcu(host, rcu);
}

/* The caller holds the NIC's mutex. */
void mrn_host_reap_later(struct mrn_device *nic, u32 delay_ms)
{
	struct mru_progress *progress = &mru_member(nic)->progress;

	if (READ_ONCE(progress->reap_at) != MRT_NEVER)
		return;
	WRITE_ONCE(progress->reap_at, mrn_host_now() + (u64)delay_ms * NSEC_PER_MSEC);
	mru_progress_wake(progress);
}
