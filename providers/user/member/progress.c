// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A pass over all that a device has to do: packets that have arrived, timers, and engines
 * that want a turn. One thread at a time makes one, which keeps each flow in order.
 * thread.c decides which thread.
 */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "member.h"

#define GROUPS MRU_LISTENERS

/* Most traffic comes by one socket. The others are asked once in so many passes. */
#define THOROUGH_PASSES 8

struct mrn_host_group {
	struct list_head link;
	int fd;
};

void mru_progress_wake(struct mru_progress *progress)
{
	eventfd_write(progress->wakeup, 1);
}

/* Has a pass made by @at. */
void mru_progress_need(struct mru_progress *progress, u64 at)
{
	u64 due = READ_ONCE(progress->due_at);

	while (at < due && !__atomic_compare_exchange_n(&progress->due_at, &due, at, true,
							__ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		;
	/* The thread stores this, and then loads @due_at. */
	if (at < __atomic_load_n(&progress->asleep_until, __ATOMIC_SEQ_CST) &&
	    __atomic_exchange_n(&progress->asleep_until, 0, __ATOMIC_RELAXED))
		mru_progress_wake(progress);
}

static void take_own(void *member, const struct mru_packets *packets)
{
	mru_deliver(&((struct mru_member *)member)->dev, packets);
}

static void take_foreign(void *member, struct mru_message *notice)
{
	mru_message_send(((struct mru_member *)member)->notices, notice, MSG_DONTWAIT);
}

static void take_unicast(void *member, const struct mru_packets *packets)
{
	mru_sort_by_slot(packets, ((struct mru_member *)member)->slot, take_own, take_foreign,
			 member);
}

static u32 read_groups(struct mru_member *member)
{
	struct mru_progress *progress = &member->progress;
	struct epoll_event ready;

	if (epoll_wait(progress->sockets[GROUPS].fd, &ready, 1, 0) < 1)
		return 0;
	return mru_inbox_read(progress->inbox, ready.data.fd, MRU_ROCE_PORT, take_own, member);
}

/* For each version of IP, the hub gives Meta-RoCE's socket and then RoCEv2's. */
static u32 read_socket(struct mru_member *member, u32 index)
{
	struct mru_progress *progress = &member->progress;

	if (index == GROUPS)
		return read_groups(member);
	return mru_inbox_read(progress->inbox, progress->sockets[index].fd,
			      index % 2 ? MRU_ROCE_PORT : member->dev.udp_port, take_unicast,
			      member);
}

static u32 read_sockets(struct mru_member *member, bool thorough)
{
	struct mru_progress *progress = &member->progress;
	u32 bytes = 0;

	if (!thorough && ++progress->passes % THOROUGH_PASSES)
		return read_socket(member, progress->last_heard);
	if (poll(progress->sockets, ARRAY_SIZE(progress->sockets), 0) < 1)
		return 0;
	for (u32 i = ARRAY_SIZE(progress->sockets); i--;) {
		if (!progress->sockets[i].revents)
			continue;
		bytes += read_socket(member, i);
		progress->last_heard = i;
	}
	return bytes;
}

static u32 pass_and_unlock(struct mru_member *member, u64 now, bool thorough)
{
	struct mru_progress *progress = &member->progress;
	u32 bytes;

	mrn_host_enter();
	/* A timer must not take an ack for lost that is waiting in some socket. */
	bytes = read_sockets(member, thorough || READ_ONCE(progress->due_at) - 1 < now);
	if (bytes)
		WRITE_ONCE(progress->heard_at, now);
	if (READ_ONCE(progress->due_at) <= now) {
		__atomic_store_n(&progress->due_at, MRT_NEVER, __ATOMIC_SEQ_CST);
		mru_progress_need(progress, mru_schedule_run(&member->schedule, now));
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
}

/* Takes the @listeners. mru_progress_close() follows, also after a failure. */
int mru_progress_init(struct mru_member *member, const int *listeners, u32 count)
{
	struct mru_progress *progress = &member->progress;

	pthread_mutex_init(&progress->lock, NULL);
	INIT_LIST_HEAD(&progress->groups);
	for (u32 i = 0; i < MRU_LISTENERS; i++)
		progress->sockets[i] = (struct pollfd){ i < count ? listeners[i] : -1, POLLIN };
	progress->sockets[GROUPS] = (struct pollfd){ epoll_create1(EPOLL_CLOEXEC), POLLIN };
	progress->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	progress->inbox = mru_inbox_create();
	progress->due_at = MRT_NEVER;
	progress->reap_at = MRT_NEVER;
	if (progress->sockets[GROUPS].fd < 0 || progress->wakeup < 0)
		return -EMFILE;
	return progress->inbox ? 0 : -ENOMEM;
}

/* Lets go of the UDP ports. */
void mru_progress_stop_listening(struct mru_progress *progress)
{
	struct mrn_host_group *group;

	for (u32 i = 0; i < MRU_LISTENERS; i++) {
		close(progress->sockets[i].fd);
		progress->sockets[i].fd = -1;
	}
	list_for_each_entry(group, &progress->groups, link) {
		close(group->fd);
		group->fd = -1;
	}
}

void mru_progress_close(struct mru_progress *progress)
{
	mru_progress_stop_listening(progress);
	close(progress->sockets[GROUPS].fd);
	close(progress->wakeup);
}

struct mrn_host_group *mrn_host_join(struct mrn_device *nic, const struct in6_addr *addr)
{
	struct mru_message message = { .type = MRU_GROUP, .route.dst = *addr };
	struct mrn_host_group *group = malloc(sizeof(*group));
	struct mru_member *member = mru_member(nic);
	int err = group ? mru_member_request(member, &message) : -ENOMEM;
	struct epoll_event interest = { EPOLLIN, { .fd = message.fds[0] } };

	if (!err && epoll_ctl(member->progress.sockets[GROUPS].fd, EPOLL_CTL_ADD, message.fds[0],
			      &interest))
		err = -errno;
	if (err) {
		mru_message_close_fds(&message);
		free(group);
		return ERR_PTR(err);
	}
	group->fd = message.fds[0];
	pthread_mutex_lock(&member->progress.lock);
	list_add(&group->link, &member->progress.groups);
	pthread_mutex_unlock(&member->progress.lock);
	return group;
}

void mrn_host_part(struct mrn_device *nic, struct mrn_host_group *group)
{
	struct mru_progress *progress = &mru_member(nic)->progress;

	pthread_mutex_lock(&progress->lock);
	epoll_ctl(progress->sockets[GROUPS].fd, EPOLL_CTL_DEL, group->fd, NULL);
	list_del(&group->link);
	pthread_mutex_unlock(&progress->lock);
	close(group->fd);
	free(group);
}
