// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The commands of <rdma/rdma_user_cm.h>. Those for InfiniBand's own addresses are refused,
 * and librdmacm then keeps to the ones for IP.
 */
#include <infiniband/verbs.h>

#include "cm.h"

#define MOST_TIMEOUT	31

/* Since Linux 6.18. librdmacm announces by it that it has resolved a name. */
#define CMD_WRITE_EVENT	24

struct written_event {
	u32 id;
	u32 reserved;
	u32 event;
	u32 status;
	u64 argument;
};

union request {
	struct written_event write;
	struct rdma_ucm_create_id create;
	struct rdma_ucm_destroy_id destroy;
	struct rdma_ucm_bind_ip bind;
	struct rdma_ucm_resolve_ip resolve;
	struct rdma_ucm_resolve_route route;
	struct rdma_ucm_query query;
	struct rdma_ucm_connect connect;
	struct rdma_ucm_listen listen;
	struct rdma_ucm_accept accept;
	struct rdma_ucm_reject reject;
	struct rdma_ucm_disconnect disconnect;
	struct rdma_ucm_init_qp_attr qp;
	struct rdma_ucm_set_option option;
	struct rdma_ucm_notify notify;
	struct rdma_ucm_join_ip_mcast join;
	struct rdma_ucm_migrate_id migrate;
};

struct call {
	struct mru_cm_command *command;
	struct cm_channel *channel;
	struct cm_id *id;
	size_t id_at;		/* in the request */
	union request request;
	union {
		u32 number;	/* a new handle, or the events that were reported */
		struct rdma_ucm_query_route_resp route;
		struct ib_uverbs_qp_attr qp;
		struct rdma_ucm_event_resp event;
		union request room_for_a_request;
	} response;
};

/* Gives the command to the id's twin in the kernel's rdma_cm: see kernel.c. */
static int pass_to_twin(struct call *call)
{
	const struct mru_cm_command *command = call->command;

	if (call->id->twin == CM_NO_TWIN)
		return -ENODEV;
	memcpy(&call->response, &call->request, sizeof(call->request));
	memcpy((u8 *)&call->response + call->id_at, &call->id->twin, sizeof(u32));
	return cm_kernel_command(call->channel, command->command, &call->response, command->in,
				 command->out);
}

static int do_create(struct call *call)
{
	const struct rdma_ucm_create_id *request = &call->request.create;
	bool datagram = request->ps == RDMA_PS_IB ? request->qp_type == IBV_QPT_UD :
						    request->ps != RDMA_PS_TCP;
	struct cm_id *id;

	if (request->ps != RDMA_PS_TCP && request->ps != RDMA_PS_UDP && request->ps != RDMA_PS_IB &&
	    request->ps != RDMA_PS_IPOIB)
		return -EINVAL;
	id = cm_id_create(call->channel, request->ps, datagram);
	if (!id)
		return -ENOMEM;
	id->uid = request->uid;
	cm_twin_create(id, request);
	call->response.number = id->handle;
	return 0;
}

static int do_destroy(struct call *call)
{
	call->response.number = call->id->events_reported;
	call->command->stale = cm_id_destroy(call->id);
	return 0;
}

/*
 * Our own device has tried the id's address, with the result @err. If it is ours, the twin goes.
 * If it is not, the twin gets the command, and serves the id from now on.
 */
static int choose_device(struct call *call, int err)
{
	struct cm_id *id = call->id;

	if (id->on_device)
		cm_twin_destroy(id);
	if (err != -ENODEV || id->twin == CM_NO_TWIN)
		return err;
	err = pass_to_twin(call);
	if (!err) {
		id->state = CM_IS_KERNELS;
		id->holds_port = false;
	}
	return err;
}

static int do_bind(struct call *call)
{
	struct cm_id *id = call->id;
	int err = choose_device(call, cm_bind(id, (union mru_sockaddr *)&call->request.bind.addr));

	if (err || id->state == CM_IS_KERNELS || id->twin == CM_NO_TWIN)
		return err;
	/* The wildcard: both have the same port. If the kernel's is taken, ours serves alone. */
	call->request.bind.addr = id->src.v6;
	if (pass_to_twin(call))
		cm_twin_destroy(id);
	return 0;
}

static int do_listen(struct call *call)
{
	struct cm_id *id = call->id;
	int err = id->state == CM_IS_IDLE ? cm_bind(id, &(union mru_sockaddr){ { AF_INET } }) : 0;

	err = err ?: cm_listen(id, call->request.listen.backlog);
	if (!err && pass_to_twin(call))
		cm_twin_destroy(id);
	return err;
}

static int do_resolve_addr(struct call *call)
{
	const struct rdma_ucm_resolve_ip *request = &call->request.resolve;
	int err = cm_resolve_addr(call->id, (const union mru_sockaddr *)&request->src_addr,
				  (const union mru_sockaddr *)&request->dst_addr);

	if (err != -ENODEV || call->id->twin != CM_NO_TWIN)
		return choose_device(call, err);
	cm_event_add(call->id, CM_ADDR_ERROR, err);
	return 0;
}

static int do_resolve_route(struct call *call)
{
	return cm_resolve_route(call->id);
}

static int do_query_route(struct call *call)
{
	cm_describe_route(call->id, &call->response.route);
	return 0;
}

static int do_connect(struct call *call)
{
	return cm_connect(call->id, &call->request.connect.conn_param);
}

static int do_accept(struct call *call)
{
	struct rdma_ucm_accept *request = &call->request.accept;
	struct cm_id *id = call->id;
	u64 uid = request->uid;
	int err;

	request->uid = id->handle;
	err = id->state == CM_IS_KERNELS ? pass_to_twin(call) : cm_accept(id, &request->conn_param);
	if (!err && request->conn_param.valid)
		id->uid = uid;
	return err;
}

static int do_reject(struct call *call)
{
	const struct rdma_ucm_reject *request = &call->request.reject;

	return cm_reject(call->id, request->reason ?: CM_REJ_CONSUMER, request->private_data,
			 request->private_data_len);
}

static int do_disconnect(struct call *call)
{
	return cm_disconnect(call->id);
}

static int do_describe_qp(struct call *call)
{
	return cm_describe_qp(call->id, call->request.qp.qp_state, &call->response.qp);
}

static int do_get_event(struct call *call)
{
	return cm_event_take(call->channel, &call->response.event);
}

static int set_own_option(struct cm_id *id, u32 name, const u8 *value, u32 len)
{
	bool is_set = memchr_inv(value, 0, len);

	if (name > RDMA_OPTION_ID_ACK_TIMEOUT)
		return -EOPNOTSUPP;
	if (len !=
	    (name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT ? 1 : sizeof(int)))
		return -EINVAL;
	if (name == RDMA_OPTION_ID_TOS) {
		id->tos = *value;
	} else if (name == RDMA_OPTION_ID_REUSEADDR) {
		id->reuses_address = is_set;
	} else if (name == RDMA_OPTION_ID_AFONLY) {
		id->one_family = is_set;
	} else {
		if (id->datagram || *value > MOST_TIMEOUT)
			return -EINVAL;
		id->has_ack_timeout = true;
		id->terms.ack_timeout = *value;
	}
	return 0;
}

static int do_set_option(struct call *call)
{
	struct rdma_ucm_set_option *request = &call->request.option;
	int err;

	if (request->optlen > sizeof(call->command->option))
		return -EINVAL;
	request->optval = (uintptr_t)call->command->option;
	err = pass_to_twin(call);
	if (call->id->state == CM_IS_KERNELS)
		return err;
	return request->level != RDMA_OPTION_ID ? -EOPNOTSUPP :
	       set_own_option(call->id, request->optname, call->command->option, request->optlen);
}

static int do_notify(struct call *call)
{
	return call->request.notify.event == IBV_EVENT_COMM_EST ? cm_establish(call->id) : -EINVAL;
}

/* librdmacm attaches the QP when it gets the event, and that is what joins the group. */
static int announce_group(struct cm_id *id, struct cm_group *group,
			  const union mru_sockaddr *address)
{
	struct in6_addr addr = mru_sockaddr_addr(address);
	struct cm_event *event;

	if (!id->datagram || !id->on_device || id->state > CM_IS_ADDR_RESOLVED ||
	    address->any.sa_family != id->src.any.sa_family || !mru_is_multicast(&addr))
		return -EINVAL;
	event = cm_event_add(id, CM_MULTICAST_JOIN, 0);
	event->group = group;
	event->body.param.ud.qp_num = MRN_MULTICAST_QPN;
	event->body.param.ud.qkey = CM_UDP_QKEY;
	cm_describe_vector(id, &addr, &event->body.param.ud.ah_attr);
	return 0;
}

static int do_join(struct call *call)
{
	struct rdma_ucm_join_ip_mcast *request = &call->request.join;
	struct cm_group *group = malloc(sizeof(*group));
	struct cm_id *id = call->id;
	static u32 last_handle;
	int err;

	if (!group)
		return -ENOMEM;
	*group = (struct cm_group){ .handle = ++last_handle, .uid = request->uid };
	request->uid = id->handle;
	err = id->state == CM_IS_KERNELS ? pass_to_twin(call) :
	      announce_group(id, group, (const union mru_sockaddr *)&request->addr);
	if (err) {
		free(group);
		return err;
	}
	group->twin = call->response.number;
	call->response.number = group->handle;
	list_add(&group->link, &id->groups);
	return 0;
}

static int leave_group(struct call *call, struct cm_id *id, struct cm_group *group)
{
	struct rdma_ucm_destroy_id request = { .id = group->twin };

	if (id->state == CM_IS_KERNELS)
		cm_kernel_command(call->channel, RDMA_USER_CM_CMD_LEAVE_MCAST, &request,
				  sizeof(request), sizeof(u32));
	call->command->stale = cm_events_drop(id, group);
	call->response.number = group->events_reported;
	list_del(&group->link);
	free(group);
	return 0;
}

static int do_leave(struct call *call)
{
	struct cm_group *group;
	struct cm_id *id;

	list_for_each_entry(id, &cm_ids, link) {
		if (id->channel != call->channel)
			continue;
		list_for_each_entry(group, &id->groups, link)
			if (group->handle == call->request.destroy.id)
				return leave_group(call, id, group);
	}
	return -ENOENT;
}

static int do_migrate(struct call *call)
{
	struct cm_id *id = call->id;
	int err;

	call->request.migrate.fd = id->channel->kernel.fd;
	err = id->twin == CM_NO_TWIN ? 0 : pass_to_twin(call);
	if (err)
		return err;
	call->response.number = id->events_reported;
	if (id->channel != call->channel)
		call->command->stale = cm_events_move(id, call->channel);
	return 0;
}

static int do_write_event(struct call *call)
{
	const struct written_event *request = &call->request.write;

	if (request->event != CM_USER && request->event != CM_INTERNAL)
		return -EINVAL;
	memcpy(&cm_event_add(call->id, request->event, request->status)->body.param,
	       &request->argument, sizeof(request->argument));
	return 0;
}

#define NO_ID SIZE_MAX
#define AT(member) offsetof(union request, member)

static const struct handler {
	int (*run)(struct call *call);
	size_t id_at;
	bool serves_kernel_ids;	/* otherwise those commands are passed on as they are */
} handlers[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = { do_create, NO_ID },
	[RDMA_USER_CM_CMD_DESTROY_ID] = { do_destroy, AT(destroy.id), true },
	[RDMA_USER_CM_CMD_BIND_IP] = { do_bind, AT(bind.id) },
	[RDMA_USER_CM_CMD_RESOLVE_IP] = { do_resolve_addr, AT(resolve.id) },
	[RDMA_USER_CM_CMD_RESOLVE_ROUTE] = { do_resolve_route, AT(route.id) },
	[RDMA_USER_CM_CMD_QUERY_ROUTE] = { do_query_route, AT(query.id) },
	[RDMA_USER_CM_CMD_CONNECT] = { do_connect, AT(connect.id) },
	[RDMA_USER_CM_CMD_LISTEN] = { do_listen, AT(listen.id) },
	[RDMA_USER_CM_CMD_ACCEPT] = { do_accept, AT(accept.id), true },
	[RDMA_USER_CM_CMD_REJECT] = { do_reject, AT(reject.id) },
	[RDMA_USER_CM_CMD_DISCONNECT] = { do_disconnect, AT(disconnect.id) },
	[RDMA_USER_CM_CMD_INIT_QP_ATTR] = { do_describe_qp, AT(qp.id) },
	[RDMA_USER_CM_CMD_GET_EVENT] = { do_get_event, NO_ID },
	[RDMA_USER_CM_CMD_SET_OPTION] = { do_set_option, AT(option.id), true },
	[RDMA_USER_CM_CMD_NOTIFY] = { do_notify, AT(notify.id) },
	[RDMA_USER_CM_CMD_JOIN_IP_MCAST] = { do_join, AT(join.id), true },
	[RDMA_USER_CM_CMD_LEAVE_MCAST] = { do_leave, NO_ID },
	[RDMA_USER_CM_CMD_MIGRATE_ID] = { do_migrate, AT(migrate.id), true },
	[CMD_WRITE_EVENT] = { do_write_event, AT(write.id), true },
};

static int run_handler(struct call *call, const struct handler *handler)
{
	const struct mru_cm_command *command = call->command;

	call->id_at = handler->id_at;
	if (call->id_at == NO_ID)
		return handler->run(call);
	call->id = cm_id_find(*(u32 *)((u8 *)&call->request + call->id_at));
	if (!call->id || !call->id->channel)
		return -ENOENT;
	if (call->id->channel->inode != (command->former_channel ?: command->channel))
		return -EINVAL;
	if (call->id->state == CM_IS_KERNELS && !handler->serves_kernel_ids)
		return pass_to_twin(call);
	call->id->quiet_at = command->quiet_at;
	return handler->run(call);
}

/* Leaves the response in @command. An older librdmacm's request is shorter, and ends in zeros. */
int cm_command(struct mru_cm_command *command)
{
	struct call call = { command, cm_channel_find(command->channel) };
	int err;

	if (!call.channel)
		return -EBADF;
	if (command->command == MRU_CM_REFILL) {
		cm_channel_refill(call.channel);
		return 0;
	}
	if (command->command >= ARRAY_SIZE(handlers) || !handlers[command->command].run)
		return -EOPNOTSUPP;
	command->in = min_t(u32, command->in, sizeof(call.request));
	command->out = min_t(u32, command->out, sizeof(call.response));
	memset(&call.request, 0, sizeof(call.request));
	memset(&call.response, 0, sizeof(call.response));
	memcpy(&call.request, command->bytes, command->in);
	err = run_handler(&call, &handlers[command->command]);
	memcpy(command->bytes, &call.response, command->out);
	return err;
}
