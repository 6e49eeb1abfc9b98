// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reaching the hub, and passing messages. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "message.h"

#define HUB_NAME	"metaroce-hub"
#define ATTACH_TRIES	100
#define RETRY_US	10000

/*
 * Both ends must agree on this. It follows the sizes by itself. Raise the first number when a
 * message changes its meaning but not its size.
 */
#define VERSION		(1 << 28 ^ MRN_NUM_COUNTERS << 20 ^ MRT_NUM_SETTINGS << 14 ^ MESSAGE_LEN)
#define MESSAGE_LEN	offsetof(struct mru_message, num_fds)

union fd_space {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MRU_MAX_FDS * sizeof(int))];
};

/* An abstract name belongs to the network namespace, as the UDP ports do. */
socklen_t mru_hub_address(struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ AF_UNIX, "\0" HUB_NAME };
	return offsetof(struct sockaddr_un, sun_path) + sizeof(HUB_NAME);
}

/* Returns a socket. Anyone can take the name, so the caller must check the @owner. */
int mru_hub_connect(uid_t *owner)
{
	int err, fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	const struct timeval patience = { MRU_HUB_PATIENCE_S };
	socklen_t len = sizeof(struct ucred);
	struct sockaddr_un address;
	struct ucred peer;

	if (fd < 0)
		return -errno;
	/* The timeout is for a listener that never accepts, and so has a full backlog. */
	if (!setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) &&
	    !connect(fd, (struct sockaddr *)&address, mru_hub_address(&address)) &&
	    !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len)) {
		*owner = peer.uid;
		return fd;
	}
	err = -errno;
	close(fd);
	return err;
}

/* An end that closes with a message unread, or before it has accepted, resets the connection. */
static int socket_error(void)
{
	return errno == ECONNRESET ? -EPIPE : -errno;
}

/* Sends the message with its descriptors, which the caller must still close. */
int mru_message_send(int fd, struct mru_message *message, int flags)
{
	struct iovec body = { message, MESSAGE_LEN };
	struct msghdr header = { .msg_iov = &body, .msg_iovlen = 1 };
	size_t len = message->num_fds * sizeof(int);
	union fd_space space = {};

	message->version = VERSION;
	if (len) {
		space.header = (struct cmsghdr){ CMSG_LEN(len), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(&space.header), message->fds, len);
		header.msg_control = &space;
		header.msg_controllen = CMSG_SPACE(len);
	}
	if (TEMP_FAILURE_RETRY(sendmsg(fd, &header, flags | MSG_NOSIGNAL)) < 0)
		return socket_error();
	return 0;
}

void mru_message_close_fds(struct mru_message *message)
{
	while (message->num_fds)
		close(message->fds[--message->num_fds]);
}

/* -EPIPE once the other end has closed, and -EPROTO if it is of another release. */
int mru_message_receive(int fd, struct mru_message *message, int flags)
{
	struct iovec body = { message, MESSAGE_LEN };
	union fd_space space = {};
	struct msghdr header = { NULL, 0, &body, 1, &space, CMSG_LEN(sizeof(message->fds)) };
	ssize_t len;

	message->num_fds = 0;
	len = TEMP_FAILURE_RETRY(recvmsg(fd, &header, flags | MSG_CMSG_CLOEXEC));
	if (len < 0)
		return socket_error();
	if (header.msg_controllen && space.header.cmsg_type == SCM_RIGHTS) {
		message->num_fds = (space.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(message->fds, CMSG_DATA(&space.header), message->num_fds * sizeof(int));
	}
	message->complaint.text[sizeof(message->complaint.text) - 1] = 0;
	if (len == MESSAGE_LEN && message->version == VERSION && !(header.msg_flags & MSG_CTRUNC))
		return 0;
	mru_message_close_fds(message);
	return !len ? -EPIPE : header.msg_flags & MSG_CTRUNC ? -EMFILE : -EPROTO;
}

/* Returns the answer's result. The request's descriptors are closed. */
int mru_message_exchange(int fd, struct mru_message *message)
{
	int err = mru_message_send(fd, message, 0);

	mru_message_close_fds(message);
	return err ?: mru_message_receive(fd, message, 0) ?: message->result;
}

/* Puts our variable that starts with @prefix, if any, at @end of a list. Returns the new end. */
static char **pass_on(char **end, const char *prefix)
{
	for (char **entry = environ; entry && *entry; entry++) {
		if (!strncmp(*entry, prefix, strlen(prefix))) {
			*end = *entry;
			return end + 1;
		}
	}
	return end;
}

/*
 * Returns once some hub is listening: our child exits when it has become a daemon, or has lost
 * the race for the name.
 */
static int start_hub(const char *directory, struct mru_complaint *complaint)
{
	char *environment[3] = {}, **end = environment;
	char path[PATH_MAX];
	int err;
	pid_t pid;

	snprintf(path, sizeof(path), "%s/" HUB_NAME, directory);
	end = pass_on(end, "TMPDIR=");
	/* The hub needs the same libraries as we do. */
	pass_on(end, "LD_LIBRARY_PATH=");
	err = posix_spawn(&pid, path, NULL, NULL, (char *[]){ HUB_NAME, NULL }, environment);
	if (err)
		mru_complain(complaint, "cannot start %s: %s", path, strerror(err));
	else
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return -err;
}

static int attach_by(int fd, uid_t owner, struct mru_message *message)
{
	int err;

	if (owner != geteuid()) {
		mru_complain(&message->complaint,
			     "user %u holds the UDP ports of this network namespace; only one user at a time can",
			     owner);
		return -EADDRINUSE;
	}
	err = mru_message_exchange(fd, message);
	if (err == -EPROTO)
		mru_complain(&message->complaint,
			     "programs of another release of metaroce hold the UDP ports");
	return err;
}

/**
 * mru_hub_attach() - Become a member of the device that the environment describes
 * @directory: has the hub's program, which is started if need be
 * @message: gets the welcome, or else a complaint
 *
 * Return: the connection, which is the membership, or a negative errno.
 */
int mru_hub_attach(const char *directory, struct mru_message *message)
{
	int err = -EPIPE;

	/* A hub that has just become idle ends with our request unread. */
	for (int tries = 0; tries < ATTACH_TRIES && err == -EPIPE; tries++) {
		uid_t owner = 0;
		int fd;

		*message = (struct mru_message){ .type = MRU_ATTACH };
		if (!mru_config_read(&message->config, &message->complaint))
			return -EINVAL;
		if (tries > 1)
			usleep(RETRY_US);
		fd = mru_hub_connect(&owner);
		if (fd == -ECONNREFUSED || fd == -EINTR) {
			err = start_hub(directory, &message->complaint) ?: -EPIPE;
			continue;
		}
		/* Wait for another user's hub to end: we may have been root a moment ago. */
		if (fd >= 0 && owner != geteuid() && tries < ATTACH_TRIES / 2) {
			close(fd);
			continue;
		}
		err = fd < 0 ? fd : attach_by(fd, owner, message);
		if (!err)
			return fd;
		if (fd >= 0)
			close(fd);
	}
	if (!message->complaint.text[0])
		mru_complain(&message->complaint, "cannot reach " HUB_NAME ": %s", strerror(-err));
	return err;
}
