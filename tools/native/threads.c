// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* See threads.h. */
#include <sched.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "../sim/core/util.h"
#include "threads.h"

#define WORKERS 4

struct worker {
	pthread_t thread;
	pthread_mutex_t lock;	/* the fields below, and those of its engines */
	pthread_cond_t changed;
	struct list_head bursts;
	struct list_head engines;
	struct mrn_host_engine *running;
	bool stopping;
};

struct mrn_host_engine {
	struct mrn_engine *engine;
	struct worker *worker;
	struct list_head link;
	u64 timer_at;
	bool scheduled;
	struct rcu_head rcu;
};

bool threads_spraying;

static struct worker workers[WORKERS];
static u32 loss;
static u32 next_worker;

/* Relaxed, so that they hide no race from ThreadSanitizer. */
static u32 receiving;
static u64 overlaps, frames_seen;

u32 get_random_u32(void)
{
	return arc4random();
}

u64 mrn_host_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void msleep(unsigned int ms)
{
	usleep(ms * 1000);
}

void threads_output(struct native_burst *burst)
{
	u64 choice = threads_spraying ? get_random_u32() : scramble(burst->frames->entropy);
	struct worker *worker = &workers[choice % WORKERS];

	pthread_mutex_lock(&worker->lock);
	list_add_tail(&burst->link, &worker->bursts);
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

static void receive_burst(struct native_burst *burst)
{
	u64 number = __atomic_fetch_add(&frames_seen, burst->count, __ATOMIC_RELAXED);
	u32 i, first = 0;

	if (__atomic_fetch_add(&receiving, 1, __ATOMIC_RELAXED))
		__atomic_fetch_add(&overlaps, 1, __ATOMIC_RELAXED);
	for (i = 0; i <= burst->count; i++) {
		if (i < burst->count && scramble(number + i) % 1000 >= loss)
			continue;
		if (i > first)
			native_deliver(burst->from->peer, &burst->frames[first], i - first,
				       burst->datagram, false);
		first = i + 1;
	}
	__atomic_fetch_sub(&receiving, 1, __ATOMIC_RELAXED);
	native_burst_free(burst);
}

static void run_engine(struct worker *worker, struct mrn_host_engine *host)
{
	bool expired = host->timer_at <= mrn_host_now(), scheduled = host->scheduled;

	if (expired)
		host->timer_at = MRT_NEVER;
	host->scheduled = false;
	list_del(&host->link);
	list_add_tail(&host->link, &worker->engines);
	worker->running = host;
	pthread_mutex_unlock(&worker->lock);

	if (expired)
		mrn_conn_expire(host->engine);
	if (scheduled && mrn_engine_poll(host->engine)) {
		mrn_host_schedule(host->engine);
		sched_yield();
	}

	pthread_mutex_lock(&worker->lock);
	worker->running = NULL;
	pthread_cond_broadcast(&worker->changed);
}

/* Runs one engine that is due. If there is none, returns when one will be, and else 0. */
static u64 serve_engines(struct worker *worker)
{
	u64 now = mrn_host_now(), next = now + NSEC_PER_SEC;
	struct mrn_host_engine *host;

	list_for_each_entry(host, &worker->engines, link) {
		if (host->scheduled || host->timer_at <= now) {
			run_engine(worker, host);
			return 0;
		}
		next = min(next, host->timer_at);
	}
	return next;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct native_burst *burst;
	u64 next;

	native_cpu = native_cpu_create();
	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping) {
		next = serve_engines(worker);
		burst = list_first_entry_or_null(&worker->bursts, struct native_burst, link);
		if (burst) {
			list_del(&burst->link);
			pthread_mutex_unlock(&worker->lock);
			receive_burst(burst);
			pthread_mutex_lock(&worker->lock);
		} else if (next) {
			pthread_cond_timedwait(&worker->changed, &worker->lock, &(struct timespec){
				next / NSEC_PER_SEC, next % NSEC_PER_SEC,
			});
		}
	}
	pthread_mutex_unlock(&worker->lock);
	native_cpu_destroy(native_cpu);
	return NULL;
}

void threads_start(u32 loss_permille)
{
	pthread_condattr_t monotonic;
	struct worker *worker;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	loss = loss_permille;
	overlaps = 0;
	native_cpu = native_cpu_create();
	for (worker = workers; worker < workers + WORKERS; worker++) {
		*worker = (struct worker){ .lock = PTHREAD_MUTEX_INITIALIZER };
		pthread_cond_init(&worker->changed, &monotonic);
		INIT_LIST_HEAD(&worker->bursts);
		INIT_LIST_HEAD(&worker->engines);
	}
	for (worker = workers; worker < workers + WORKERS; worker++)
		native_expect(!pthread_create(&worker->thread, NULL, work, worker), "no thread");
}

u64 threads_stop(void)
{
	struct native_burst *burst, *next;
	struct worker *worker;

	for (worker = workers; worker < workers + WORKERS; worker++) {
		pthread_mutex_lock(&worker->lock);
		worker->stopping = true;
		pthread_cond_broadcast(&worker->changed);
		pthread_mutex_unlock(&worker->lock);
		pthread_join(worker->thread, NULL);
	}
	for (worker = workers; worker < workers + WORKERS; worker++)
		list_for_each_entry_safe(burst, next, &worker->bursts, link)
			native_burst_free(burst);
	native_cpu_destroy(native_cpu);
	return overlaps;
}

int mrn_host_engine_start(struct mrn_engine *engine, bool for_process)
{
	u32 number = __atomic_fetch_add(&next_worker, 1, __ATOMIC_RELAXED);
	struct mrn_host_engine *host = shim_zalloc(sizeof(*host));
	struct worker *worker = &workers[number % WORKERS];

	if (!host)
		return -ENOMEM;
	*host = (struct mrn_host_engine){ engine, worker, .timer_at = MRT_NEVER };
	engine->host = host;
	pthread_mutex_lock(&worker->lock);
	list_add_tail(&host->link, &worker->engines);
	pthread_mutex_unlock(&worker->lock);
	return 0;
}

void mrn_host_engine_stop(struct mrn_engine *engine)
{
	struct mrn_host_engine *host = engine->host;
	struct worker *worker = host->worker;

	pthread_mutex_lock(&worker->lock);
	list_del(&host->link);
	while (worker->running == host)
		pthread_cond_wait(&worker->changed, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
	kfree_rcu(host, rcu);
}

void mrn_host_set_timer(struct mrn_engine *engine, u64 at, u64 slack)
{
	struct worker *worker = engine->host->worker;

	pthread_mutex_lock(&worker->lock);
	engine->host->timer_at = at;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

void mrn_host_schedule(struct mrn_engine *engine)
{
	struct worker *worker = engine->host->worker;

	pthread_mutex_lock(&worker->lock);
	engine->host->scheduled = true;
	pthread_cond_broadcast(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

bool mrn_host_is_responsive(struct mrn_engine *engine)
{
	return true;
}
