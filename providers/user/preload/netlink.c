// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * RDMA's netlink. UCX asks it about each device, and "rdma link" lists devices by it.
 *
 * The program gets a socket of a protocol that any user may send to. We take each request
 * as it is sent, and put the answers into that socket: our own about our device, and the
 * kernel's about the rest.
 */
#include <libmnl/libmnl.h>
#include <unistd.h>

#include "../verbs/verbs.h"
#include "preload.h"

#include <rdma/rdma_netlink.h>

#define STAND_IN	NETLINK_USERSOCK
#define ANSWERS_BYTES	(32 * SZ_1M)

#define GET_DEVICE	RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET)
#define GET_PORT	RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_PORT_GET)

struct exchange {
	int fd;			/* sends to the program's socket */
	u32 port_id;		/* of that */
	u8 buffer[SZ_32K] __aligned(4);
	struct nlmsghdr request[]; /* and its attributes */
};

__thread bool mru_netlink_is_plain;

/*
 * Bit n is set if a descriptor that is n modulo 64 has been a stand-in. Sends on all others skip
 * the system calls of is_stand_in().
 */
static u64 suspects;

static int open_plainly(int domain, int type, int protocol);

REPLACE(int, socket, int domain, int type, int protocol)
{
	int fd, room = ANSWERS_BYTES;

	if (domain != AF_NETLINK || protocol != NETLINK_RDMA || mru_netlink_is_plain)
		return open_plainly(domain, type, protocol);
	fd = open_plainly(domain, type, STAND_IN);
	if (fd >= 0) {
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &room, sizeof(room));
		__atomic_fetch_or(&suspects, BIT_ULL(fd % 64), __ATOMIC_RELAXED);
	}
	return fd;
}

static int open_plainly(int domain, int type, int protocol)
{
	return ORIGINAL(socket, NULL)(domain, type, protocol);
}

static bool has_option(int fd, int name, int wanted)
{
	socklen_t len = sizeof(int);
	int value;

	return !getsockopt(fd, SOL_SOCKET, name, &value, &len) && value == wanted;
}

static bool is_stand_in(int fd)
{
	return READ_ONCE(suspects) >> (u32)fd % 64 & 1 && has_option(fd, SO_DOMAIN, AF_NETLINK) &&
	       has_option(fd, SO_PROTOCOL, STAND_IN);
}

static struct nlmsghdr *begin_answer(struct exchange *exchange, u16 type)
{
	struct nlmsghdr *answer = mnl_nlmsg_put_header(exchange->buffer);

	answer->nlmsg_type = type;
	answer->nlmsg_seq = exchange->request->nlmsg_seq;
	if (type != NLMSG_ERROR && exchange->request->nlmsg_flags & NLM_F_DUMP)
		answer->nlmsg_flags = NLM_F_MULTI;
	return answer;
}

/* Sends the messages in the buffer, which take @len bytes. */
static int deliver_answers(struct exchange *exchange, int len)
{
	struct nlmsghdr *answer = (struct nlmsghdr *)exchange->buffer;

	for (int left = len; mnl_nlmsg_ok(answer, left); answer = mnl_nlmsg_next(answer, &left))
		answer->nlmsg_pid = exchange->port_id;
	return write(exchange->fd, exchange->buffer, len) < 0 ? -ENOBUFS : 0;
}

/* Ends the answers with NLMSG_DONE, an error, or an acknowledgment if one is wanted. */
static int end_answers(struct exchange *exchange, int error)
{
	u16 flags = exchange->request->nlmsg_flags;
	bool dump = flags & NLM_F_DUMP && !error;
	struct nlmsghdr *answer;

	if (!dump && !error && !(flags & NLM_F_ACK))
		return 0;
	answer = begin_answer(exchange, dump ? NLMSG_DONE : NLMSG_ERROR);
	*(struct nlmsgerr *)mnl_nlmsg_put_extra_header(answer, sizeof(struct nlmsgerr)) =
		(struct nlmsgerr){ error, *exchange->request };
	return deliver_answers(exchange, answer->nlmsg_len);
}

static int describe_ours(struct exchange *exchange, struct mru_member *member)
{
	struct nlmsghdr *answer = begin_answer(exchange, exchange->request->nlmsg_type);
	const struct mru_port port = mru_port_now(member);
	bool up = mru_port_is_up(&port);

	mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_DEV_INDEX, MRU_DEVICE_INDEX);
	mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_DEV_NAME, MRU_DEVICE_NAME);
	mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_PORT_INDEX, MRU_PORT_NUM);
	if (answer->nlmsg_type == GET_DEVICE) {
		mnl_attr_put_u8(answer, RDMA_NLDEV_ATTR_DEV_NODE_TYPE, IBV_NODE_CA);
		mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_DEV_PROTOCOL, "roce");
		mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_FW_VERSION, RELEASE);
		mnl_attr_put_u64(answer, RDMA_NLDEV_ATTR_NODE_GUID, be64toh(port.guid));
		mnl_attr_put_u64(answer, RDMA_NLDEV_ATTR_SYS_IMAGE_GUID, be64toh(port.guid));
	} else {
		mnl_attr_put_u8(answer, RDMA_NLDEV_ATTR_PORT_STATE,
				up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
		mnl_attr_put_u8(answer, RDMA_NLDEV_ATTR_PORT_PHYS_STATE,
				up ? MRU_PHYS_LINK_UP : MRU_PHYS_DISABLED);
		mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_NDEV_INDEX, port.home.ifindex);
		mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_NDEV_NAME, port.home.name);
	}
	return deliver_answers(exchange, answer->nlmsg_len);
}

/* A kernel without RDMA has no devices to list, and knows no other request. */
static int relay_to_kernel(struct exchange *exchange, bool lists_devices)
{
	int err, kernel = open_plainly(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
	ssize_t len;

	if (kernel < 0)
		return end_answers(exchange, lists_devices ? 0 : -EOPNOTSUPP);
	err = write(kernel, exchange->request, exchange->request->nlmsg_len) < 0 ? -errno : 0;
	while (!err && (len = recv(kernel, exchange->buffer, sizeof(exchange->buffer),
				   MSG_DONTWAIT)) > 0)
		err = deliver_answers(exchange, len);
	close(kernel);
	return err;
}

static bool names_ours(const struct nlmsghdr *request)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, request, 0)
		if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_DEV_INDEX &&
		    !mnl_attr_validate(attr, MNL_TYPE_U32))
			return mnl_attr_get_u32(attr) == MRU_DEVICE_INDEX;
	return false;
}

static int answer_request(struct exchange *exchange)
{
	const struct nlmsghdr *request = exchange->request;
	bool lists_devices = request->nlmsg_type == GET_DEVICE && request->nlmsg_flags & NLM_F_DUMP;
	struct mru_member *member = lists_devices || names_ours(request) ? mru_member_get() : NULL;

	if (!member || IS_ERR(member))
		return relay_to_kernel(exchange, lists_devices);
	if (request->nlmsg_type != GET_DEVICE && request->nlmsg_type != GET_PORT)
		return end_answers(exchange, request->nlmsg_flags & NLM_F_DUMP ? 0 : -EOPNOTSUPP);
	return describe_ours(exchange, member) ?:
	       lists_devices ? relay_to_kernel(exchange, true) : end_answers(exchange, 0);
}

/*
 * Connects the program's socket and ours to each other. Any user can send to a stand-in until
 * then, so what is already queued there is dropped.
 */
static int join_sockets(struct exchange *exchange, int fd)
{
	struct sockaddr_nl ours = { AF_NETLINK }, theirs = {};
	socklen_t len = sizeof(ours);

	if (bind(exchange->fd, (struct sockaddr *)&ours, len) ||
	    getsockname(exchange->fd, (struct sockaddr *)&ours, &len) ||
	    connect(fd, (struct sockaddr *)&ours, len) ||
	    getsockname(fd, (struct sockaddr *)&theirs, &len) ||
	    connect(exchange->fd, (struct sockaddr *)&theirs, len))
		return -errno;
	while (recv(fd, NULL, 0, MSG_DONTWAIT) >= 0)
		;
	exchange->port_id = theirs.nl_pid;
	return 0;
}

static ssize_t take_request(int fd, const struct iovec *pieces, size_t count)
{
	struct exchange *exchange;
	size_t len = 0;
	int err;

	for (size_t i = 0; i < count; i++)
		len += pieces[i].iov_len;
	exchange = calloc(1, sizeof(*exchange) + len);
	if (!exchange)
		return -1;
	for (u8 *at = (u8 *)exchange->request; count--; pieces++)
		at = mempcpy(at, pieces->iov_base, pieces->iov_len);

	exchange->fd = open_plainly(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, STAND_IN);
	err = mnl_nlmsg_ok(exchange->request, len) ? 0 : -EINVAL;
	err = err ?: join_sockets(exchange, fd) ?: answer_request(exchange);
	close(exchange->fd);
	free(exchange);
	errno = -err;
	return err ? -1 : (ssize_t)len;
}

REPLACE(ssize_t, send, int fd, void *bytes, size_t len, int flags)
{
	return is_stand_in(fd) ? take_request(fd, &(struct iovec){ bytes, len }, 1) :
				 ORIGINAL(send, NULL)(fd, bytes, len, flags);
}

REPLACE(ssize_t, sendto, int fd, void *bytes, size_t len, int flags, const void *to,
	socklen_t to_len)
{
	return is_stand_in(fd) ? take_request(fd, &(struct iovec){ bytes, len }, 1) :
				 ORIGINAL(sendto, NULL)(fd, bytes, len, flags, to, to_len);
}

REPLACE(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags)
{
	return is_stand_in(fd) ? take_request(fd, message->msg_iov, message->msg_iovlen) :
				 ORIGINAL(sendmsg, NULL)(fd, message, flags);
}
