// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Event channels. Each is a pipe with a byte for each event, and ends when its reader closes. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cm.h"

static struct list_head channels = { &channels, &channels };

static void close_channel(struct hub_watch *pipe, u32 events)
{
	struct cm_channel *channel = container_of(pipe, struct cm_channel, pipe);
	struct cm_id *id;

	/* cm_id_destroy() leaves an id on the list, for cm_run() to free. */
	list_for_each_entry(id, &cm_ids, link)
		if (id->channel == channel)
			cm_id_destroy(id);
	hub_unwatch(&channel->pipe);
	hub_unwatch(&channel->kernel);
	hub_device_put(channel->device);
	list_del(&channel->link);
	free(channel);
}

int cm_open_channel(struct hub_device *device)
{
	struct cm_channel *channel = calloc(1, sizeof(*channel));
	struct stat status;
	int ends[2], err;

	if (!channel || pipe2(ends, O_CLOEXEC)) {
		free(channel);
		return channel ? -EMFILE : -ENOMEM;
	}
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	fstat(ends[1], &status);
	channel->pipe = (struct hub_watch){ ends[1], close_channel };
	err = hub_watch(&channel->pipe, 0);
	if (err) {
		close(ends[0]);
		free(channel);
		return err;
	}
	channel->inode = status.st_ino;
	channel->device = device;
	device->users++;
	INIT_LIST_HEAD(&channel->events);
	cm_kernel_open(channel);
	list_add(&channel->link, &channels);
	return ends[0];
}

struct cm_channel *cm_channel_find(u64 inode)
{
	struct cm_channel *channel;

	list_for_each_entry(channel, &channels, link)
		if (channel->inode == inode)
			return channel;
	return NULL;
}

static bool signal_event(struct cm_channel *channel)
{
	return write(channel->pipe.fd, "", 1) == 1;
}

void cm_channel_refill(struct cm_channel *channel)
{
	struct cm_event *event;
	int bytes = 0;

	ioctl(channel->pipe.fd, FIONREAD, &bytes);
	list_for_each_entry(event, &channel->events, link)
		if (--bytes < 0)
			signal_event(channel);
}

/*
 * Queues an event, and returns it for the caller to fill in. If nobody is to get it, or memory
 * is short, the result is a dummy.
 */
struct cm_event *cm_event_add(struct cm_id *id, enum cm_event_type type, int status)
{
	struct cm_event *event = id->channel && id->uid ? calloc(1, sizeof(*event)) : NULL;
	static struct cm_event nowhere;

	if (!event)
		return &nowhere;
	event->id = id;
	event->body.event = type;
	event->body.status = status;
	list_add_tail(&event->link, &id->channel->events);
	signal_event(id->channel);
	return event;
}

int cm_event_take(struct cm_channel *channel, struct rdma_ucm_event_resp *body)
{
	struct cm_event *event = list_first_entry_or_null(&channel->events, struct cm_event, link);

	if (!event)
		return -EAGAIN;
	*body = event->body;
	if (event->group) {
		body->uid = event->group->uid;
		body->id = event->group->handle;
		event->group->events_reported++;
	} else {
		body->uid = event->id->uid;
		body->id = (event->request ?: event->id)->handle;
		event->id->events_reported++;
	}
	list_del(&event->link);
	free(event);
	return 0;
}

static u32 detach_events(struct cm_id *id, const struct cm_group *group, struct list_head *to)
{
	struct cm_event *event, *next;
	u32 count = 0;

	INIT_LIST_HEAD(to);
	list_for_each_entry_safe(event, next, &id->channel->events, link) {
		if (group ? event->group != group : event->id != id && event->request != id)
			continue;
		list_del(&event->link);
		list_add_tail(&event->link, to);
		count++;
	}
	return count;
}

/*
 * Drops the queued events of @group, or with NULL all those of @id. A connection request that
 * the program has not seen is rejected.
 */
u32 cm_events_drop(struct cm_id *id, const struct cm_group *group)
{
	struct cm_event *event, *next;
	struct list_head dropped;
	u32 count = detach_events(id, group, &dropped);

	list_for_each_entry_safe(event, next, &dropped, link) {
		if (event->request && event->request != id)
			cm_id_destroy(event->request);
		free(event);
	}
	return count;
}

u32 cm_events_move(struct cm_id *id, struct cm_channel *to)
{
	struct list_head moved;
	u32 count = detach_events(id, NULL, &moved);
	struct cm_event *event;

	list_for_each_entry(event, &moved, link)
		if (event->request)
			event->request->channel = to;
	list_splice_tail(&moved, &to->events);
	id->channel = to;
	cm_channel_refill(to);
	return count;
}

u32 cm_requests_waiting(const struct cm_id *listener)
{
	struct cm_event *event;
	u32 count = 0;

	list_for_each_entry(event, &listener->channel->events, link)
		count += event->id == listener && event->request;
	return count;
}
