// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "doctor": the usual reasons why a program cannot use a device, each with its cure. */
#include <net/if.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "metaroce.h"

#define METAROCE_PORT	2766
#define ROCE_PORT	4791
#define FULL_MTU	4200		/* of a netdev that carries 4096 bytes of payload */
#define ECHO_SHORTFALL	24		/* of an echo's headers, beside those of a Write */
#define AMPLE_MEMLOCK	(64UL << 20)
#define AMPLE_BUFFER	(4 << 20)
#define ECHO_TRIES	3
#define FIRST_SOURCE_PORT 49152
#define PATH_SAMPLES	32		/* source ports that are tried on each plane */
#define WIDE_SAMPLES	10		/* the same, once the first has proved narrow */

enum verdict { OK, WARNING, PROBLEM };

struct exam {
	json_object *findings;
	const char *device;	/* or NULL */
	bool failed;
};

static void __attribute__((format(printf, 4, 5)))
report(struct exam *exam, enum verdict verdict, const char *subject, const char *format, ...)
{
	static const char *const verdicts[] = { "ok", "warning", "problem" };
	json_object *finding = json_object_new_object();
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		err(EXIT_FAILURE, "report");
	va_end(arguments);
	set_text(finding, "verdict", verdicts[verdict]);
	if (exam->device)
		set_text(finding, "device", exam->device);
	set_text(finding, "subject", subject);
	set_text(finding, "text", text);
	json_object_array_add(exam->findings, finding);
	exam->failed |= verdict == PROBLEM;
	free(text);
}

static void check_memlock(struct exam *exam)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY || !geteuid())
		report(exam, OK, "memlock", "no limit");
	else if (limit.rlim_cur >= AMPLE_MEMLOCK)
		report(exam, OK, "memlock", "%lu KiB", limit.rlim_cur >> 10);
	else
		report(exam, WARNING, "memlock",
		       "a process can register only %lu KiB; raise memlock in limits.conf(5)",
		       limit.rlim_cur >> 10);
}

static bool is_taken(int family, uint16_t port)
{
	struct sockaddr_in6 any = { .sin6_family = family, .sin6_port = htons(port) };
	int fd = socket(family, SOCK_DGRAM, 0);
	bool taken;

	if (fd < 0)
		return false;
	taken = bind(fd, (struct sockaddr *)&any, sizeof(any)) && errno == EADDRINUSE;
	close(fd);
	return taken;
}

/* The first device of a namespace takes both. */
static void check_port_is_free(struct exam *exam, uint16_t port)
{
	if (!is_taken(AF_INET, port) && !is_taken(AF_INET6, port))
		report(exam, OK, "port", "UDP port %u is free", port);
	else if (port == ROCE_PORT && !access("/sys/module/rdma_rxe", F_OK))
		report(exam, PROBLEM, "port", "UDP port %u is in use; unload rdma_rxe", port);
	else
		report(exam, PROBLEM, "port", "UDP port %u is in use; 'ss -uap' shows by what",
		       port);
}

static struct ibv_context *open_device(struct exam *exam)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
	struct ibv_context *context = NULL;

	while (device && *device && strcmp(ibv_get_device_name(*device), exam->device) != 0)
		device++;
	if (!device || !*device) {
		report(exam, PROBLEM, "provider",
		       "libibverbs does not list the device; install the provider and load ib_uverbs");
	} else {
		context = ibv_open_device(*device);
		if (context)
			report(exam, OK, "provider", "libibverbs opens the device");
		else
			report(exam, PROBLEM, "provider", "cannot open /dev/infiniband/%s: %s",
			       (*device)->dev_name, strerror(errno));
	}
	if (list)
		ibv_free_device_list(list);
	return context;
}

/* Returns 0 if the netdev has gone. */
static int netdev_mtu(const char *name)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	struct ifreq request = {};

	if (fd < 0)
		err(EXIT_FAILURE, "socket");
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (ioctl(fd, SIOCGIFMTU, &request))
		request.ifr_mtu = 0;
	close(fd);
	return request.ifr_mtu;
}

static void check_member_mtu(struct exam *exam, json_object *plane, const char *bond)
{
	int own = netdev_mtu(text_of(plane, "netdev")), needed = netdev_mtu(bond);

	if (own && own < needed)
		report(exam, PROBLEM, "mtu", "plane %llu (%s) has an MTU of %d; give it %s's %d",
		       number_of(plane, "plane"), text_of(plane, "netdev"), own, bond, needed);
}

static void check_planes(struct exam *exam, json_object *device)
{
	json_object *plane;

	if (!member(device, "planes")) {
		report(exam, PROBLEM, "planes", "the bond %s has no members",
		       text_of(device, "netdev"));
		return;
	}
	for_each(plane, member(device, "planes")) {
		const char *fault = !flag_of(plane, "up") ? "down" :
				    flag_of(plane, "drained") ? "drained" :
				    flag_of(plane, "silent") ? "silent to some peer" : NULL;

		report(exam, fault ? WARNING : OK, "planes", "plane %llu (%s) is %s",
		       number_of(plane, "plane"), text_of(plane, "netdev"), fault ?: "up");
		check_member_mtu(exam, plane, text_of(device, "netdev"));
	}
}

static bool has_plane_up(json_object *device)
{
	json_object *plane;

	for_each(plane, member(device, "planes"))
		if (flag_of(plane, "up"))
			return true;
	return false;
}

/* Adds "mtu", which is 0 while the port is down, and "gids", as the hub gives them. */
static bool ask_verbs(struct exam *exam, json_object *device)
{
	static struct ibv_gid_entry table[1024];
	struct ibv_context *context = open_device(exam);
	char text[INET6_ADDRSTRLEN];
	struct ibv_port_attr port;
	struct in6_addr address;
	ssize_t count;

	if (!context)
		return false;
	if (!ibv_query_port(context, 1, &port) && port.state == IBV_PORT_ACTIVE)
		set_number(device, "mtu", 128U << port.active_mtu);
	json_object_object_add(device, "gids", json_object_new_array());
	count = ibv_query_gid_table(context, table, ARRAY_SIZE(table), 0);
	for (ssize_t i = 0; i < count; i++) {
		json_object *gid = json_object_new_object();

		memcpy(&address, &table[i].gid, sizeof(address));
		set_number(gid, "index", table[i].gid_index);
		set_text(gid, "address", address_format(&address, text));
		json_object_array_add(member(device, "gids"), gid);
	}
	ibv_close_device(context);
	return true;
}

/* A burst that does not fit in the socket's buffer is lost. */
static void check_buffers(struct exam *exam)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0), size = AMPLE_BUFFER;
	socklen_t len = sizeof(size);

	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, len) ||
	    getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, &len))
		err(EXIT_FAILURE, "socket");
	close(fd);
	/* The kernel doubles what it grants, for its own bookkeeping. */
	if (size / 2 >= AMPLE_BUFFER)
		report(exam, OK, "buffers", "a socket may have %d KiB", AMPLE_BUFFER >> 10);
	else
		report(exam, WARNING, "buffers",
		       "a socket may have only %d KiB; for speed, have root run 'sysctl net.core.rmem_max=%d net.core.wmem_max=%d'",
		       size >> 11, AMPLE_BUFFER, AMPLE_BUFFER);
}

/* Returns the MTU in bytes, or 0 if the port is of no use. */
static uint32_t check_port(struct exam *exam, json_object *device)
{
	const char *netdev = text_of(device, "netdev");
	uint32_t mtu = number_of(device, "mtu");

	if (!mtu || (flag_of(device, "in_process") && !has_plane_up(device))) {
		report(exam, PROBLEM, "link", "%s is down, or has no carrier", netdev);
		return 0;
	}
	report(exam, OK, "link", "%s is up", netdev);
	if (mtu == 4096)
		report(exam, OK, "mtu", "%u bytes a packet", mtu);
	else
		report(exam, WARNING, "mtu",
		       "%u bytes a packet; an MTU of %d on %s and its network gives 4096", mtu,
		       FULL_MTU, netdev);
	return mtu;
}

/* Returns whether @wanted, unless it is NULL, is among them. */
static bool check_gids(struct exam *exam, json_object *device, const struct in6_addr *wanted)
{
	bool found = false, routable = false;
	struct in6_addr address;
	json_object *gid;

	for_each(gid, member(device, "gids")) {
		address_parse(text_of(gid, "address"), &address);
		found |= wanted && IN6_ARE_ADDR_EQUAL(&address, wanted);
		if (IN6_IS_ADDR_LINKLOCAL(&address))
			continue;
		routable = true;
		report(exam, OK, "gids", "index %llu is %s", number_of(gid, "index"),
		       text_of(gid, "address"));
	}
	if (!routable)
		report(exam, PROBLEM, "gids",
		       "none can cross a router; give the netdev an address");
	return found;
}

static bool is_answered(struct echo *echo, uint32_t size, int tries)
{
	json_object *answer;
	int error = ETIMEDOUT;

	echo->size = size;
	for (int i = 0; i < tries && error == ETIMEDOUT; i++) {
		error = echo_send(echo, &answer);
		json_object_put(answer);
	}
	return !error;
}

/* The full packet is tried again at the end, so that random loss does not pass for this. */
static bool path_is_narrow(struct echo *echo, uint32_t full)
{
	return !is_answered(echo, full, ECHO_TRIES) && is_answered(echo, 0, ECHO_TRIES) &&
	       !is_answered(echo, full, ECHO_TRIES);
}

static bool some_path_is_wide(struct echo *echo, uint32_t full)
{
	for (int i = 0; i < WIDE_SAMPLES; i++) {
		echo->source_port = FIRST_SOURCE_PORT + i;
		if (is_answered(echo, full, 1))
			return true;
	}
	return false;
}

/* Switches choose a packet's path by its source port. */
static void check_paths(struct exam *exam, struct echo *echo, uint32_t mtu)
{
	uint32_t port, full = mtu + ECHO_SHORTFALL;

	for (port = FIRST_SOURCE_PORT; port < FIRST_SOURCE_PORT + PATH_SAMPLES; port++) {
		echo->source_port = port;
		if (path_is_narrow(echo, full))
			break;
	}
	if (port == FIRST_SOURCE_PORT + PATH_SAMPLES)
		report(exam, OK, "peer", "answers on plane %u, with full packets too", echo->plane);
	else if (port > FIRST_SOURCE_PORT || some_path_is_wide(echo, full))
		report(exam, PROBLEM, "mtu",
		       "on plane %u, the path of UDP source port %u loses packets of %u bytes, and others do not; a link on it has a smaller MTU",
		       echo->plane, port, mtu);
	else
		report(exam, PROBLEM, "mtu",
		       "plane %u loses packets of %u bytes; some link has a smaller MTU",
		       echo->plane, mtu);
}

static void check_peer(struct exam *exam, json_object *device, struct echo *echo, uint32_t mtu)
{
	json_object *plane;

	for_each(plane, member(device, "planes")) {
		echo->plane = number_of(plane, "plane");
		echo->source_port = 0;
		if (!flag_of(plane, "up"))
			continue;
		if (is_answered(echo, 0, ECHO_TRIES))
			check_paths(exam, echo, mtu);
		else
			report(exam, PROBLEM, "peer",
			       "no answer on plane %u; has the peer a device, and does UDP port %llu get through?",
			       echo->plane, number_of(device, "udp_port"));
	}
}

static void check_device(struct exam *exam, json_object *device, const struct in6_addr *peer)
{
	struct echo echo = { .device = device, .timeout_ms = 300 };
	char text[INET6_ADDRSTRLEN];
	int unroutable = 0;
	uint32_t mtu;
	bool ours;

	exam->device = text_of(device, "device");
	check_planes(exam, device);
	if (!flag_of(device, "in_process") && !ask_verbs(exam, device))
		return;
	if (flag_of(device, "in_process") && !flag_of(device, "dpdk"))
		check_buffers(exam);
	if (peer) {
		echo.destination = *peer;
		unroutable = address_source_for(peer, device, &echo.source);
	}
	mtu = check_port(exam, device);
	ours = check_gids(exam, device, peer ? &echo.source : NULL);
	if (!peer)
		return;

	if (unroutable) {
		report(exam, PROBLEM, "route", "%s", strerror(unroutable));
		return;
	}
	report(exam, ours ? OK : PROBLEM, "route", "leaves from %s%s",
	       address_format(&echo.source, text), ours ? "" : ", which is not on this device");
	if (ours && mtu && member(device, "planes"))
		check_peer(exam, device, &echo, mtu);
}

static void check_module(struct exam *exam, const char *name, json_object *devices)
{
	check_memlock(exam);
	if (netlink_open()) {
		report(exam, PROBLEM, "module",
		       "not loaded; run 'modprobe metaroce', or do without it: 'metaroce run -- metaroce doctor'");
		return;
	}
	report(exam, OK, "module", "loaded");
	if (name)
		json_object_array_add(devices, the_device(name));
	else
		netlink_dump(METAROCE_CMD_DEVICE_GET, NULL, devices);
}

static void examine(struct exam *exam, const char *name, const struct in6_addr *peer)
{
	json_object *devices = json_object_new_array(), *device;

	/* They hold the UDP ports, so the kernel then has no device here. */
	hub_dump(METAROCE_CMD_DEVICE_GET, name, devices);
	if (!json_object_array_length(devices))
		check_module(exam, name, devices);
	if (!json_object_array_length(devices)) {
		report(exam, PROBLEM, "device",
		       "none in this namespace; run 'rdma link add mr0 type metaroce netdev NETDEV'");
		check_port_is_free(exam, METAROCE_PORT);
		check_port_is_free(exam, ROCE_PORT);
	}
	for_each(device, devices)
		check_device(exam, device, peer);
	json_object_put(devices);
}

int run_doctor(const struct options *options)
{
	struct exam exam = { .findings = json_object_new_array() };
	struct in6_addr peer;
	json_object *finding;

	if (options->argc && !address_parse(options->argv[0], &peer))
		errx(EXIT_USAGE, "'%s' is not an IP address", options->argv[0]);
	examine(&exam, options->device, options->argc ? &peer : NULL);

	if (options->json)
		print_json(exam.findings);
	else
		for_each(finding, exam.findings)
			printf("%-8s %s%s%s: %s\n", text_of(finding, "verdict"),
			       text_of(finding, "device"), member(finding, "device") ? " " : "",
			       text_of(finding, "subject"), text_of(finding, "text"));
	json_object_put(exam.findings);
	return exam.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
