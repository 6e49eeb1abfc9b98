// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connections to the hub, and their requests. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hub.h"

struct list_head hub_clients = { &hub_clients, &hub_clients };

/* Sends @message, and closes its descriptors. A client that does not read loses its answer. */
void hub_answer(struct hub_client *client, struct mru_message *message)
{
	mru_message_send(client->requests.fd, message, MSG_DONTWAIT);
	mru_message_close_fds(message);
}

void hub_client_drop(struct hub_client *client)
{
	if (client->device)
		hub_member_detach(client);
	hub_unwatch(&client->requests);
	list_del(&client->link);
	free(client);
}

bool hub_client_has_hung_up(const struct hub_client *client)
{
	return poll(&(struct pollfd){ client->requests.fd, POLLRDHUP }, 1, 0) > 0;
}

/* A change is for every device, so it can name only an algorithm that all of them have. */
static struct mru_algorithm shared_algorithm(void)
{
	const struct mru_algorithm none = {}, *shared = NULL;
	struct hub_device *device;

	list_for_each_entry(device, &hub_devices, link) {
		if (shared && strcmp(shared->name, device->config.algorithm.name) != 0)
			return none;
		shared = &device->config.algorithm;
	}
	return shared ? *shared : none;
}

static int check_settings(struct mru_message *message)
{
	struct mru_config config = {
		.algorithm = shared_algorithm(), .encapsulation = MRN_NUM_ENCAPSULATIONS,
	};

	message->survey.settings[sizeof(message->survey.settings) - 1] = 0;
	if (message->survey.question == MRU_ASK_TO_IMPAIR ?
	    !mru_config_impair(&config, message->survey.settings, &message->complaint) :
	    !mru_config_set(&config, message->survey.settings, &message->complaint))
		return -EINVAL;
	if (!config.udp_port && config.encapsulation == MRN_NUM_ENCAPSULATIONS)
		return message->survey.slot < MRN_KEY_SLOTS ? 0 : -EINVAL;
	mru_complain(&message->complaint,
		     "only 'metaroce run --set' can choose udp_port and encapsulation");
	return -EBUSY;
}

/*
 * Passes a survey, and the socket for its reports, to every device and member. The asker knows
 * that all have answered when the last copy of that socket is closed.
 */
static int take_survey(struct hub_client *asker, struct mru_message *message)
{
	int err = message->num_fds == 1 ? check_settings(message) : -EINVAL;
	struct hub_client *client, *next;
	struct hub_device *device;

	if (err)
		return err;
	/* A process that has just ended is to be counted among those that are gone. */
	list_for_each_entry_safe(client, next, &hub_clients, link)
		if (client != asker && hub_client_has_hung_up(client))
			hub_client_drop(client);
	list_for_each_entry(device, &hub_devices, link)
		mru_answer_survey(&device->dev, &message->survey, message->fds[0], true);
	list_for_each_entry(client, &hub_clients, link)
		if (client->device)
			mru_message_send(client->notices.fd, message, MSG_DONTWAIT);
	return 0;
}

static int answer_with_fd(struct mru_message *message, int fd)
{
	if (fd >= 0)
		message->fds[message->num_fds++] = fd;
	return min(fd, 0);
}

static int serve_member(struct hub_device *device, struct mru_message *message)
{
	switch (message->type) {
	case MRU_SOURCE:
		return answer_with_fd(message, hub_open_source(&device->dev, &message->source));
	case MRU_GROUP:
		return answer_with_fd(message, hub_open_group(device, &message->route.dst));
	case MRU_ROUTE:
		return hub_route_room(&device->dev, &message->route);
	case MRU_HOP:
		return hub_find_hop(&device->dev, &message->hop);
	case MRU_CHANNEL:
		return answer_with_fd(message, cm_open_channel(device));
	case MRU_CM:
		return cm_command(&message->cm);
	case MRU_PORT:
		return hub_relay_set_port(device, &message->port);
	default:
		return -EOPNOTSUPP;
	}
}

/* Returns -EINPROGRESS if the answer comes later. */
static int serve_request(struct hub_client *client, struct mru_message *message)
{
	int result = message->type == MRU_SURVEY ? take_survey(client, message) : 0;

	mru_message_close_fds(message);
	if (message->type == MRU_SURVEY) {
		explicit_bzero(message->survey.key, sizeof(message->survey.key));
		return result;
	}
	if (message->type == MRU_PING)
		return hub_ping(client, message);
	if (client->device)
		return serve_member(client->device, message);
	if (message->type != MRU_ATTACH || !client->may_attach)
		return -EPERM;
	return hub_member_attach(client, message);
}

static void requests_ready(struct hub_watch *watch, u32 events)
{
	struct hub_client *client = container_of(watch, struct hub_client, requests);
	struct mru_message message = {};
	int err = mru_message_receive(watch->fd, &message, MSG_DONTWAIT);

	if (err == -EAGAIN)
		return;
	if (err && err != -EPROTO && err != -EMFILE) {
		hub_client_drop(client);
		return;
	}
	message.result = err ?: serve_request(client, &message);
	if (message.result != -EINPROGRESS)
		hub_answer(client, &message);
	/* A survey or a welcome can contain PSP's master keys. */
	explicit_bzero(&message, sizeof(message));
}

/* Another user is turned away before we read a byte of theirs. */
void hub_accept(struct hub_watch *listener, u32 events)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
	socklen_t len = sizeof(struct ucred);
	struct hub_client *client = NULL;
	struct ucred peer = {};

	if (fd < 0)
		return;
	if (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) &&
	    (peer.uid == geteuid() || !peer.uid))
		client = malloc(sizeof(*client));
	if (!client) {
		close(fd);
		return;
	}
	*client = (struct hub_client){
		.requests = { fd, requests_ready },
		.may_attach = peer.uid == geteuid(),
		.notices.fd = -1,
	};
	if (hub_watch(&client->requests, EPOLLIN))
		free(client);
	else
		list_add_tail(&client->link, &hub_clients);
}
