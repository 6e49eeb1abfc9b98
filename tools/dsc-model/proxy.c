// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The far end of QEMU's x-pci-proxy-dev, as of QEMU 7.2. */
#include <sys/socket.h>
#include <unistd.h>

#include "model.h"

#define MAX_FDS 8

enum request {
	MEMORY_MAP,
	REPLY,
	CONFIG_WRITE,
	CONFIG_READ,
	BAR_WRITE,
	BAR_READ,
	INTERRUPT_FDS,
	RESET,
};

struct header {
	u32 request;
	u64 size;
};

union body {
	struct {
		u64 address[MAX_FDS];
		u64 size[MAX_FDS];
		u64 offset[MAX_FDS];
	} map;
	struct {
		u32 offset;
		u32 value;
		u32 len;
	} config;
	struct {
		u64 address;
		u64 value;
		u32 len;
	} bar;
};

struct message {
	struct header header;
	union body body;
	int fds[MAX_FDS];
	int fd_count;
};

static bool take(int fd, struct message *message)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(message->fds))];
	} control;
	struct iovec iov = { &message->header, sizeof(message->header) };
	struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	u64 size;

	if (recvmsg(fd, &msg, MSG_WAITALL) != sizeof(message->header))
		return false;
	if (CMSG_FIRSTHDR(&msg)) {
		message->fd_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(message->fds, CMSG_DATA(&control.header), message->fd_count * sizeof(int));
	}
	size = message->header.size;
	if (size > sizeof(message->body))
		die("QEMU sent a message of an unknown size");
	return !size || recv(fd, &message->body, size, MSG_WAITALL) == size;
}

static bool reply(int fd, u64 value)
{
	const u64 words[] = { REPLY, sizeof(value), value };

	return write(fd, words, sizeof(words)) == sizeof(words);
}

static bool serve(struct function *fn, int fd, const struct message *message)
{
	const union body *body = &message->body;

	switch (message->header.request) {
	case MEMORY_MAP:
		memory_forget();
		for (int i = 0; i < message->fd_count; i++)
			memory_add(body->map.address[i], body->map.size[i], message->fds[i],
				   body->map.offset[i]);
		return true;
	case CONFIG_WRITE:
		config_write(fn, body->config.offset, body->config.len, body->config.value);
		return reply(fd, 0);
	case CONFIG_READ:
		return reply(fd, config_read(fn, body->config.offset, body->config.len));
	case BAR_WRITE:
		bar_write(fn, body->bar.address, body->bar.len, body->bar.value);
		return reply(fd, 0);
	case BAR_READ:
		return reply(fd, bar_read(fn, body->bar.address, body->bar.len));
	case INTERRUPT_FDS:
		return true;
	case RESET:
		function_reset_all(fn);
		return reply(fd, 0);
	default:
		die("QEMU sent the unknown request %u", message->header.request);
	}
}

bool proxy_serve(struct function *fn, int fd)
{
	struct message message = {};
	bool alive = take(fd, &message) && serve(fn, fd, &message);

	for (int i = 0; i < message.fd_count; i++)
		close(message.fds[i]);
	return alive;
}
