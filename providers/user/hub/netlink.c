// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One netlink request and its answers. */
#include <errno.h>
#include <stdint.h>

#include "netlink.h"

/* The most that the kernel puts into one part of a dump. */
#define BUFFER_BYTES 32768

int mru_ask_kernel(int bus, const struct nlmsghdr *request, mnl_cb_t take, void *data)
{
	struct mnl_socket *sock = mnl_socket_open2(bus, SOCK_CLOEXEC);
	static uint32_t buffer[BUFFER_BYTES / sizeof(uint32_t)];
	ssize_t result;
	int err;

	if (!sock)
		return -errno;
	result = mnl_socket_sendto(sock, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(sock, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run(buffer, result, 0, 0, take, data);
	}
	err = result ? -errno : 0;
	mnl_socket_close(sock);
	return err;
}
