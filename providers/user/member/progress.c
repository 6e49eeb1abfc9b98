// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A pass over all that a device has to do: packets that have arrived, timers, and engines
 * that want a turn. One thread at a time makes one, which keeps each flow in order.
 * thread.c decides which thread.
 */
#include <sys/eventfd.h>

#include "member.h"

void mru_progress_wake(struct mru_progress *progress)
{
	eventfd_write(progress->wakeup, 1);
}

/* Asks for a pass no later than @at, and wakes the device's thread if it would sleep longer. */
void mru_progress_need(struct mru_progress *progress, u64 at)
{
	u64 due = READ_ONCE(progress->due_at);

	while (at < due && !__atomic_compare_exchange_n(&progress->due_at, &due, at, true,
							__ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		;
	/* sleep_until_needed() stores this and then loads @due_at, so one sees the other. */
	if (at < __atomic_load_n(&progress->asleep_until, __ATOMIC_SEQ_CST) &&
	    __atomic_exchange_n(&progress->asleep_until, 0, __ATOMIC_RELAXED))
		mru_progress_wake(progress);
}

static u32 pass_and_unlock(struct mru_member *member, u64 now, bool thorough)
{
	struct mru_progress *progress = &member->progress;
	u32 bytes;

	mrn_host_enter();
	/* Before timers run, read every socket, or an ack waiting there would count as lost. */
	bytes = member->intake->receive(member, now,
					thorough || READ_ONCE(progress->due_at) - 1 < now);
	if (bytes)
		WRITE_ONCE(progress->heard_at, now);
	if (READ_ONCE(progress->due_at) <= now) {
		__atomic_store_n(&progress->due_at, MRT_NEVER, __ATOMIC_SEQ_CST);
		mru_progress_need(progress, mru_schedule_run(member, now));
		mru_progress_need(progress, mru_release_ack(member, now));
		if (unlikely(READ_ONCE(member->dev.num_delayed)))
			mru_progress_need(progress,
					  mru_impair_release(&member->dev, mrn_host_now()));
	}
	pthread_mutex_unlock(&progress->lock);
	mrn_host_leave();
	return bytes;
}

/* Returns the bytes received, or -1 if another thread is making a pass. */
int mru_progress_pass(struct mru_member *member, u64 now, bool thorough)
{
	if (pthread_mutex_trylock(&member->progress.lock))
		return -1;
	return pass_and_unlock(member, now, thorough);
}

/*
 * For a program that is about to end a connection, or to learn that its peer has. A NIC would
 * by now have sent the acks that it owes, and taken those that have arrived.
 */
void mru_progress_catch_up(struct mru_member *member)
{
	pthread_mutex_lock(&member->progress.lock);
	pass_and_unlock(member, mrn_host_now(), true);
	mru_release_ack(member, MRT_NEVER);
}

int mru_progress_init(struct mru_progress *progress)
{
	pthread_mutex_init(&progress->lock, NULL);
	INIT_LIST_HEAD(&progress->groups);
	for (u32 i = 0; i < ARRAY_SIZE(progress->sockets); i++)
		progress->sockets[i] = (struct pollfd){ -1, POLLIN };
	progress->due_at = MRT_NEVER;
	progress->reap_at = MRT_NEVER;
	progress->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return progress->wakeup < 0 ? -EMFILE : 0;
}

struct mrn_host_group *mrn_host_join(struct mrn_device *nic, const struct in6_addr *addr)
{
	struct mrn_host_group *group = malloc(sizeof(*group));
	struct mru_member *member = mru_member(nic);
	int err;

	if (!group)
		return ERR_PTR(-ENOMEM);
	group->addr = *addr;
	err = member->intake->join ? member->intake->join(member, group) : 0;
	if (err) {
		free(group);
		return ERR_PTR(err);
	}
	pthread_mutex_lock(&member->progress.lock);
	list_add(&group->link, &member->progress.groups);
	pthread_mutex_unlock(&member->progress.lock);
	return group;
}

void mrn_host_part(struct mrn_device *nic, struct mrn_host_group *group)
{
	struct mru_member *member = mru_member(nic);

	pthread_mutex_lock(&member->progress.lock);
	if (member->intake->part)
		member->intake->part(member, group);
	list_del(&group->link);
	pthread_mutex_unlock(&member->progress.lock);
	free(group);
}
