// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The hub's start, its loop and its end. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hub.h"

/* How long a new hub waits for its first client before it ends. */
#define FIRST_CLIENT_NS NSEC_PER_SEC

static int epoll_fd;

/* A failure closes the descriptor. */
int hub_watch(struct hub_watch *watch, u32 events)
{
	int err;

	if (watch->fd < 0)
		return -EMFILE;
	if (!epoll_ctl(epoll_fd, EPOLL_CTL_ADD, watch->fd,
		       &(struct epoll_event){ events, { watch } }))
		return 0;
	err = -errno;
	close(watch->fd);
	watch->fd = -1;
	return err;
}

void hub_rewatch(struct hub_watch *watch, u32 events)
{
	epoll_ctl(epoll_fd, EPOLL_CTL_MOD, watch->fd, &(struct epoll_event){ events, { watch } });
}

/* Closes it too. */
void hub_unwatch(struct hub_watch *watch)
{
	if (watch->fd < 0)
		return;
	epoll_ctl(epoll_fd, EPOLL_CTL_DEL, watch->fd, NULL);
	close(watch->fd);
	watch->fd = -1;
}

static void exit_on_signal(struct hub_watch *signals, u32 events)
{
	struct hub_device *device;

	list_for_each_entry(device, &hub_devices, link)
		hub_sysfs_remove(device);
	_exit(EXIT_SUCCESS);
}

static int open_signals(void)
{
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGHUP);
	sigprocmask(SIG_SETMASK, &ending, NULL);
	signal(SIGPIPE, SIG_IGN);
	return signalfd(-1, &ending, SFD_CLOEXEC);
}

/* Taking the name decides which of several that start at once becomes the hub. */
static int open_listener(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;

	if (!bind(fd, (struct sockaddr *)&address, mru_hub_address(&address)) &&
	    !listen(fd, SOMAXCONN))
		return fd;
	if (errno == EADDRINUSE)
		exit(EXIT_SUCCESS);
	err(EXIT_FAILURE, "cannot listen");
}

/* We have inherited whatever the program had, and must keep none of its pipes open. */
static void shed_inheritance(void)
{
	struct rlimit files;

	closefrom(STDERR_FILENO + 1);
	/* Standard descriptors that it had closed must not become our sockets. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			exit(EXIT_FAILURE);
	umask(0077);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void await_one_event(u64 now, u64 until)
{
	u64 ms = until > now ? DIV_ROUND_UP(until - now, NSEC_PER_MSEC) : 0;
	struct epoll_event event;
	struct hub_watch *watch;

	if (epoll_wait(epoll_fd, &event, 1, until == MRT_NEVER ? -1 : (int)ms) < 1)
		return;
	watch = event.data.ptr;
	watch->ready(watch, event.events);
}

int main(int argc, char **argv)
{
	struct hub_watch listener = { .ready = hub_accept }, signals = { .ready = exit_on_signal };
	u64 first_client_by = mrn_host_now() + FIRST_CLIENT_NS;

	if (argc > 1)
		errx(2, "takes no arguments; 'metaroce run' starts it when it is needed");
	shed_inheritance();
	listener.fd = open_listener();
	if (daemon(false, false))
		err(EXIT_FAILURE, "cannot become a daemon");
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	signals.fd = open_signals();
	if (hub_watch(&listener, EPOLLIN) || hub_watch(&signals, EPOLLIN) || hub_netdevs_watch())
		return EXIT_FAILURE;

	for (;;) {
		u64 now = mrn_host_now(), next = cm_run(now);

		next = min(next, hub_pings_run(now));
		next = min(next, hub_devices_run(now));
		/* The last device has closed the UDP ports, so a successor finds them free. */
		if (!list_empty(&hub_clients) || !list_empty(&hub_devices))
			first_client_by = 0;
		else if (now < first_client_by)
			next = first_client_by;
		else
			return EXIT_SUCCESS;
		await_one_event(now, next);
	}
}
