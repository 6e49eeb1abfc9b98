// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The sockets at which a member's packets arrive. */
#include <sys/epoll.h>
#include <unistd.h>

#include "../member/member.h"
#include "sockets.h"

#define GROUPS MRU_LISTENERS

/* Most traffic comes by one socket. The others are asked once in so many passes. */
#define THOROUGH_PASSES 8

static void take_multicast(void *member, const struct mru_packets *packets)
{
	mru_deliver(&((struct mru_member *)member)->dev, packets);
}

static u32 read_groups(struct mru_member *member)
{
	struct mru_progress *progress = &member->progress;
	struct epoll_event ready;

	if (epoll_wait(progress->sockets[GROUPS].fd, &ready, 1, 0) < 1)
		return 0;
	return mru_inbox_read(progress->inbox, ready.data.fd, MRU_ROCE_PORT, MRN_UDP,
			      take_multicast, member);
}

static u32 read_socket(struct mru_member *member, u32 index)
{
	struct mru_progress *progress = &member->progress;
	struct mru_endpoint endpoint = mru_listener_endpoint(&member->dev, index);
	struct mru_train train;
	u32 bytes;

	if (index == GROUPS)
		return read_groups(member);
	mru_train_init(&train, member);
	bytes = mru_inbox_read(progress->inbox, progress->sockets[index].fd, endpoint.port,
			       endpoint.encapsulation, mru_train_add, &train);
	mru_train_deliver(&train);
	return bytes;
}

static u32 read_sockets(struct mru_member *member, u64 now, bool thorough)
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

static int join_by_socket(struct mru_member *member, struct mrn_host_group *group)
{
	struct mru_message message = { .type = MRU_GROUP, .route.dst = group->addr };
	int err = mru_member_request(member, &message);
	struct epoll_event interest = { EPOLLIN, { .fd = message.fds[0] } };

	if (!err && epoll_ctl(member->progress.sockets[GROUPS].fd, EPOLL_CTL_ADD, message.fds[0],
			      &interest))
		err = -errno;
	if (err)
		mru_message_close_fds(&message);
	else
		group->fd = message.fds[0];
	return err;
}

static void close_group(struct mru_member *member, struct mrn_host_group *group)
{
	epoll_ctl(member->progress.sockets[GROUPS].fd, EPOLL_CTL_DEL, group->fd, NULL);
	close(group->fd);
}

static void close_listeners(struct mru_member *member)
{
	struct mru_progress *progress = &member->progress;
	struct mrn_host_group *group;

	for (u32 i = 0; i < ARRAY_SIZE(progress->sockets); i++) {
		close(progress->sockets[i].fd);
		progress->sockets[i].fd = -1;
	}
	list_for_each_entry(group, &progress->groups, link) {
		close(group->fd);
		group->fd = -1;
	}
}

static const struct mru_intake socket_intake = {
	read_sockets, join_by_socket, close_group, close_listeners,
};

int mru_sockets_start(struct mru_member *member, const int *listeners, u32 count)
{
	struct mru_progress *progress = &member->progress;

	member->intake = &socket_intake;
	for (u32 i = 0; i < count; i++)
		progress->sockets[i].fd = listeners[i];
	progress->sockets[GROUPS].fd = epoll_create1(EPOLL_CLOEXEC);
	if (progress->sockets[GROUPS].fd < 0)
		return -EMFILE;
	progress->inbox = mru_inbox_create();
	return progress->inbox ? mru_senders_create(&member->dev) : -ENOMEM;
}
