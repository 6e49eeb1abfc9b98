// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * dsc-model QTEST-FD CONTROL-FD PROXY-FD...
 *
 * Serves one function on each proxy socket until QEMU goes. A wire joins
 * function 0 to 1, 2 to 3, and so on. "tools/vm/run --dsc" starts it.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#include "model.h"

/* How long a frame waits to be overtaken. */
#define REORDER_MS 1

enum { QTEST, CONTROL, FIRST_PROXY };

static struct function functions[MAX_FUNCTIONS];
static struct pollfd sockets[FIRST_PROXY + MAX_FUNCTIONS];
static int count;

static int parse_fd(const char *text)
{
	char *end;
	long fd = strtol(text, &end, 10);

	if (end == text || *end || fd != (int)fd || fcntl(fd, F_GETFD) < 0)
		die("'%s' is not an open file descriptor", text);
	return fd;
}

static bool serve(void)
{
	int timeout = -1, ready;

	for (int i = 0; i < count; i++)
		if (functions[i].overtaken.len)
			timeout = REORDER_MS;
	ready = poll(sockets, FIRST_PROXY + count, timeout);
	if (ready < 0 && errno != EINTR)
		die("poll: %m");
	if (ready < 0)
		return true;

	if (sockets[QTEST].revents && !qtest_collect())
		return false;
	if (sockets[CONTROL].revents && !control_serve(functions, count, sockets[CONTROL].fd))
		return false;
	for (int i = 0; i < count; i++)
		if (sockets[FIRST_PROXY + i].revents &&
		    !proxy_serve(&functions[i], sockets[FIRST_PROXY + i].fd))
			return false;

	/* QEMU has its answers, so the guest runs on meanwhile, as it would beside a card. */
	for (int i = 0; i < count; i++) {
		function_run(&functions[i]);
		if (!ready)
			wire_release(&functions[i]);
	}
	for (int i = 0; i < count; i++)
		interrupt_deliver(&functions[i]);
	return true;
}

int main(int argc, char **argv)
{
	count = argc - 1 - FIRST_PROXY;
	if (count < 1 || count > MAX_FUNCTIONS)
		die("usage: dsc-model QTEST-FD CONTROL-FD PROXY-FD... (at most %d)", MAX_FUNCTIONS);

	for (int i = 1; i < argc; i++)
		sockets[i - 1] = (struct pollfd){ .fd = parse_fd(argv[i]), .events = POLLIN };
	qtest_attach(sockets[QTEST].fd);
	for (int i = 0; i < count; i++) {
		function_init(&functions[i], i);
		if ((i ^ 1) < count)
			functions[i].peer = &functions[i ^ 1];
	}

	signal(SIGPIPE, SIG_IGN);
	while (serve())
		;
	return 0;
}
