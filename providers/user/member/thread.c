// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Who makes progress: the program while it polls, and otherwise the device's own thread.
 *
 * The target of a Write or a Read calls nothing, so the thread sleeps on the sockets. But
 * when the program polls anyway, each wake-up only takes its CPU away. After a number of
 * those the thread stands by: it ignores the sockets, and looks once a tick whether the
 * program still polls.
 *
 *	             it keeps finding the program at work
 *	   SERVING  -------------------------------------->  STANDING BY
 *	            <--------------------------------------
 *	             no poll lately, or a CQ is armed
 *
 * A program that polls only now and then would wait for a tick each time that it stops.
 * So whenever standing by ends at once, the thread waits twice as long before it tries again.
 */
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "member.h"

#define TICK_NS		NSEC_PER_MSEC
#define LATELY_NS	(200 * NSEC_PER_USEC)
#define TOTALS_NS	(500 * NSEC_PER_MSEC)
#define TIMER_SLACK_NS	(10 * NSEC_PER_USEC)

/*
 * The thread stands by after this many needless wake-ups, its "patience". One that was needed
 * cancels NEEDED_WEIGHT of them. Standing by for LASTING_TICKS resets the patience.
 */
#define LEAST_PATIENCE	16
#define MOST_PATIENCE	4096
#define NEEDED_WEIGHT	4
#define LASTING_TICKS	8

/*
 * Packets that follow each other so closely are a stream, and the next will come sooner than
 * we could sleep and be woken. Waking us would also cost their sender as much as a packet.
 * We spin, and never yield: to a program that spins too, that would give a whole time slice.
 */
#define STREAM_NS	(50 * NSEC_PER_USEC)
#define BULK_BYTES	SZ_16K

/* The shortest that Linux grants. From 6.12 on, waking up with it preempts a spinning program. */
#define SLICE_NS	(100 * NSEC_PER_USEC)

/* Ports that must be polled are asked the less often, the longer they have been quiet. */
#define LEAST_NAP_NS	(20 * NSEC_PER_USEC)
#define NAP_SHARE	16

struct server {
	struct mru_member *member;
	struct pollfd fds[2 + MRU_LISTENERS + 1]; /* wake-ups, notices, and then the sockets */
	u64 notices_read_at;
	u64 totals_sent_at;
	u64 served_at;
	u64 busy_until;
	u32 needless;
	u32 patience;
};

/*
 * Makes a pass in the program's poll. If the poll has @found completions, the pass would only
 * delay them, so it is skipped unless the thread stands by and none has been made of late.
 */
void mru_program_polls(struct mru_member *member, bool found)
{
	struct mru_progress *progress = &member->progress;
	u64 now = mrn_host_now();
	int bytes;

	if (found && (now < READ_ONCE(progress->polled_at) + STREAM_NS ||
		      !READ_ONCE(progress->standing_by)))
		return;
	WRITE_ONCE(progress->polled_at, now);
	WRITE_ONCE(progress->working, true);
	bytes = mru_progress_pass(member, now, false);
	WRITE_ONCE(progress->working, false);
	if (bytes > 0)
		WRITE_ONCE(progress->polled_at, mrn_host_now());
	/* Whoever is making the pass may be waiting for this CPU. */
	if (bytes < 0)
		sched_yield();
	/*
	 * These packets woke the thread too, but it found nothing and never left ppoll(). Count
	 * that as a needless wake-up.
	 */
	else if (bytes && !READ_ONCE(progress->standing_by) &&
		 __atomic_add_fetch(&progress->forestalled, 1, __ATOMIC_RELAXED) == LEAST_PATIENCE)
		mru_progress_wake(progress);
}

/* A program that posts on many QPs in a row does not poll, and their acks would wait. */
void mru_program_posts(struct mru_member *member, struct mrn_qp *qp)
{
	struct mru_progress *progress = &member->progress;
	u64 now = mrn_host_now();
	bool in_a_row = now < READ_ONCE(progress->posted_at) + LATELY_NS;

	WRITE_ONCE(progress->posted_at, now);
	WRITE_ONCE(progress->working, true);
	mrn_send_doorbell(qp);
	mru_note_answer(member, now);
	WRITE_ONCE(progress->working, false);
	if (in_a_row && now > READ_ONCE(progress->polled_at) + STREAM_NS)
		mru_program_polls(member, false);
}

void mru_program_may_sleep(struct mru_member *member)
{
	struct mru_progress *progress = &member->progress;

	WRITE_ONCE(progress->waiting, false);
	if (READ_ONCE(progress->standing_by) &&
	    __atomic_exchange_n(&progress->standing_by, false, __ATOMIC_RELAXED))
		mru_progress_wake(progress);
}

static bool has_polled_lately(const struct mru_progress *progress, u64 now)
{
	return now < READ_ONCE(progress->polled_at) + LATELY_NS;
}

static bool program_is_at_work(const struct mru_progress *progress, u64 now)
{
	return (READ_ONCE(progress->waiting) || READ_ONCE(progress->working)) &&
	       has_polled_lately(progress, now);
}

/* The hub is told the counters now and then, so that few are lost if the process is killed. */
static u64 totals_due_at(const struct server *server)
{
	return READ_ONCE(server->member->progress.heard_at) > server->totals_sent_at ?
	       server->totals_sent_at + TOTALS_NS : MRT_NEVER;
}

/* Waits until @until for a wake-up or a notice, and @with_sockets for packets too. */
static void await_events(struct server *server, u64 until, bool with_sockets)
{
	struct mru_member *member = server->member;
	bool orphaned = READ_ONCE(member->state) == MRU_MEMBER_ORPHANED;
	u64 now = mrn_host_now(), ns;
	struct timespec timeout;
	eventfd_t count;
	bool retiring;

	until = min(until, READ_ONCE(member->progress.reap_at));
	until = min(until, totals_due_at(server));
	ns = until > now ? until - now : 0;
	server->fds[1].revents = 0;
	timeout = (struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };
	ppoll(server->fds, orphaned ? 1 : with_sockets ? ARRAY_SIZE(server->fds) : 2,
	      until == MRT_NEVER ? NULL : &timeout, NULL);
	WRITE_ONCE(member->progress.asleep_until, 0);
	/* The hub hangs up if the program closes our descriptors, which wakes us. */
	if ((server->fds[0].revents || server->fds[1].revents) &&
	    !mru_member_has_descriptors(member))
		pthread_exit(NULL);

	server->notices_read_at = mrn_host_now();
	if (server->fds[0].revents)
		eventfd_read(server->fds[0].fd, &count);
	if (server->fds[1].revents)
		mru_member_take_notices(member);
	mru_device_work(&member->dev);
	if (server->notices_read_at >= READ_ONCE(member->progress.reap_at)) {
		WRITE_ONCE(member->progress.reap_at, MRT_NEVER);
		mrn_conns_reap(&member->dev.nic, false);
	}
	retiring = READ_ONCE(member->state) == MRU_MEMBER_RETIRING;
	if (retiring || server->notices_read_at >= totals_due_at(server)) {
		server->totals_sent_at = server->notices_read_at;
		mru_member_send_totals(member);
	}
	if (retiring)
		mru_member_retire(member);
}

static void stand_by(struct server *server)
{
	struct mru_progress *progress = &server->member->progress;
	u32 ticks = 0;

	WRITE_ONCE(progress->standing_by, true);
	do {
		await_events(server, mrn_host_now() + TICK_NS, false);
		ticks++;
	} while (READ_ONCE(progress->standing_by) &&
		 (has_polled_lately(progress, mrn_host_now()) || READ_ONCE(progress->working)));
	WRITE_ONCE(progress->standing_by, false);

	server->needless = 0;
	server->patience = ticks >= LASTING_TICKS ? LEAST_PATIENCE :
			   min_t(u32, 2 * server->patience, MOST_PATIENCE);
}

static u64 end_of_nap(struct mru_member *member)
{
	const struct mru_progress *progress = &member->progress;
	u64 active_at = max(READ_ONCE(progress->heard_at), READ_ONCE(progress->posted_at));
	u64 now = mrn_host_now();

	if (member->intake->is_busy(member))
		return now;
	return now + clamp_t(u64, (now - active_at) / NAP_SHARE, LEAST_NAP_NS, TICK_NS);
}

static void sleep_until_needed(struct server *server)
{
	struct mru_progress *progress = &server->member->progress;
	u64 due = READ_ONCE(progress->due_at);

	if (server->member->intake->is_busy)
		due = min(due, end_of_nap(server->member));
	/* Pairs with mru_progress_need(). */
	__atomic_store_n(&progress->asleep_until, due, __ATOMIC_SEQ_CST);
	await_events(server, min(due, __atomic_load_n(&progress->due_at, __ATOMIC_SEQ_CST)), true);
}

/*
 * Decides whether to spin for more packets. Two arrivals close together are no stream if the
 * program has just posted: it is about to answer them, and may need this very CPU.
 */
static void note_arrivals(struct server *server, u64 began, u32 bytes)
{
	bool follows = began < server->served_at + STREAM_NS &&
		       began > READ_ONCE(server->member->progress.posted_at) + TICK_NS;

	server->served_at = mrn_host_now();
	if (follows || bytes >= BULK_BYTES)
		server->busy_until = server->served_at + STREAM_NS;
}

/* The start of the kernel's struct sched_attr, whose header clashes with the C library's. */
static void ask_for_short_slices(void)
{
	struct {
		u32 size, policy;
		u64 flags;
		s32 nice;
		u32 priority;
		u64 runtime, deadline, period;
	} attr;

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) || attr.policy != SCHED_OTHER)
		return;
	attr.runtime = SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void *device_thread(void *member)
{
	struct server server = { member, .patience = LEAST_PATIENCE };
	struct mru_progress *progress = &server.member->progress;

	prctl(PR_SET_NAME, MRU_DEVICE_NAME);
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	ask_for_short_slices();
	server.fds[0] = (struct pollfd){ progress->wakeup, POLLIN };
	server.fds[1] = (struct pollfd){ server.member->notices, POLLIN };
	for (u32 i = 0; i < ARRAY_SIZE(progress->sockets); i++)
		server.fds[2 + i] = (struct pollfd){ progress->sockets[i].fd, POLLIN };

	for (bool woken = true;;) {
		u64 now = mrn_host_now();
		bool needless = program_is_at_work(progress, now);
		int bytes = mru_progress_pass(member, now, woken);

		server.needless += __atomic_exchange_n(&progress->forestalled, 0, __ATOMIC_RELAXED);
		if (needless)
			server.needless++;
		else if (bytes > 0)
			server.needless -= min_t(u32, server.needless, NEEDED_WEIGHT);
		if (bytes > 0 && !needless)
			note_arrivals(&server, now, bytes);

		woken = true;
		if (server.needless >= server.patience)
			stand_by(&server);
		else if (bytes < 0)
			await_events(&server, now + LEAST_NAP_NS, false);
		else if (now >= server.busy_until && READ_ONCE(progress->due_at) > now)
			sleep_until_needed(&server);
		else if (now > server.notices_read_at + TICK_NS)
			await_events(&server, 0, false);
		else
			woken = false;
	}
	return NULL;
}

/* As pthread_create(), with all signals blocked: the program's are for its own threads. */
int mru_thread_create(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	sigset_t blocked, before;
	int err;

	sigfillset(&blocked);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	err = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

int mru_thread_start(struct mru_member *member)
{
	pthread_t thread;

	return -(mru_thread_create(&thread, device_thread, member) ?: pthread_detach(thread));
}
