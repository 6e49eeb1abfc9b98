// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The kernel's own rdma_cm, for the addresses of other devices.
 *
 * Where there is one, each channel has one of the kernel's behind it, and each id a twin there.
 * The id's address decides which of the two serves it. A listener on the wildcard keeps both.
 * The kernel knows a twin by our handle, and its events join ours.
 */
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "../sysfs.h"
#include "cm.h"

/* @body has room for the larger of @in and @out, and gets the response. */
int cm_kernel_command(struct cm_channel *channel, u32 command, void *body, u32 in, u32 out)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		u64 body[MRU_CM_WORDS];
	} request = { { command, in, out } };

	memcpy(request.body, body, in);
	if (out)
		request.body[command == RDMA_USER_CM_CMD_CREATE_ID] = (uintptr_t)body;
	return write(channel->kernel.fd, &request, sizeof(request.header) + in) < 0 ? -errno : 0;
}

void cm_twin_create(struct cm_id *id, const struct rdma_ucm_create_id *request)
{
	union {
		struct rdma_ucm_create_id request;
		struct rdma_ucm_create_id_resp response;
	} body = { *request };

	body.request.uid = id->handle;
	if (id->channel->kernel.fd >= 0 &&
	    !cm_kernel_command(id->channel, RDMA_USER_CM_CMD_CREATE_ID, &body, sizeof(body.request),
			       sizeof(body.response)))
		id->twin = body.response.id;
}

static void destroy_kernel_id(struct cm_channel *channel, u32 handle)
{
	struct rdma_ucm_destroy_id body = { .id = handle };

	cm_kernel_command(channel, RDMA_USER_CM_CMD_DESTROY_ID, &body, sizeof(body),
			  sizeof(struct rdma_ucm_destroy_id_resp));
}

void cm_twin_destroy(struct cm_id *id)
{
	if (id->twin != CM_NO_TWIN)
		destroy_kernel_id(id->channel, id->twin);
	id->twin = CM_NO_TWIN;
}

static struct cm_group *find_twin_group(struct cm_id *id, u32 twin)
{
	struct cm_group *group;

	list_for_each_entry(group, &id->groups, link)
		if (group->twin == twin)
			return group;
	return NULL;
}

static void take_kernel_event(struct hub_watch *watch, u32 events)
{
	struct cm_channel *channel = container_of(watch, struct cm_channel, kernel);
	struct rdma_ucm_event_resp body = {};
	struct cm_id *id, *request = NULL;
	struct cm_event *event;

	if (cm_kernel_command(channel, RDMA_USER_CM_CMD_GET_EVENT, &body,
			      sizeof(struct rdma_ucm_get_event), sizeof(body)))
		return;
	id = cm_id_find(body.uid);
	if (!id || !id->channel)
		return;
	if (body.event == CM_CONNECT_REQUEST) {
		request = cm_id_create(channel, id->port_space, id->datagram);
		if (!request) {
			destroy_kernel_id(channel, body.id);
			return;
		}
		request->state = CM_IS_KERNELS;
		request->twin = body.id;
	}
	event = cm_event_add(id, body.event, body.status);
	event->body = body;
	event->request = request;
	if (body.event == CM_MULTICAST_JOIN || body.event == CM_MULTICAST_ERROR)
		event->group = find_twin_group(id, body.id);
}

void cm_kernel_open(struct cm_channel *channel)
{
	channel->kernel = (struct hub_watch){
		open(MRU_CM_NODE, O_RDWR | O_CLOEXEC | O_NONBLOCK), take_kernel_event,
	};
	hub_watch(&channel->kernel, EPOLLIN);
}
