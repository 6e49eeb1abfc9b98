// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "doctor": the usual reasons why a program cannot use a device, each with its cure. */
#include <stdarg.h>
#include <sys/resource.h>
#include <unistd.h>

#include "doctor.h"

#define METAROCE_PORT	2766
#define ROCE_PORT	4791

#define AMPLE_MEMLOCK	(64UL << 20)
#define AMPLE_BUFFER	(4 << 20)

void report(struct exam *exam, enum verdict verdict, const char *subject, const char *format, ...)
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

static void check_plane_mtu(struct exam *exam, json_object *plane, const char *netdev)
{
	unsigned int own = netdev_named(text_of(plane, "netdev")).mtu;
	unsigned int needed = netdev_named(netdev).mtu;

	if (own && own < needed)
		report(exam, PROBLEM, "mtu", "plane %llu (%s) has an MTU of %u; give it %s's %u",
		       number_of(plane, "plane"), text_of(plane, "netdev"), own, netdev, needed);
}

static void check_planes(struct exam *exam, json_object *device)
{
	const char *netdev = text_of(device, "netdev");
	bool here = !flag_of(device, "shared");
	json_object *plane;

	if (!member(device, "planes"))
		report(exam, PROBLEM, "planes", "the bond %s has no members", netdev);
	if (here && !flag_of(device, "routed") && !strcmp(netdev_named(netdev).kind, "dummy"))
		report(exam, PROBLEM, "planes", "%s is a dummy, which leads nowhere; %s for each NIC",
		       netdev, flag_of(device, "in_process") ? "give 'metaroce run' a --plane" :
							       "run 'metaroce plane add NETDEV'");
	for_each(plane, member(device, "planes")) {
		const char *fault = !flag_of(plane, "up") ? "down" :
				    flag_of(plane, "drained") ? "drained" :
				    flag_of(plane, "silent") ? "silent to some peer" :
				    flag_of(plane, "degraded") ? "degraded, as last seen" : NULL;

		report(exam, fault ? WARNING : OK, "planes", "plane %llu (%s) is %s",
		       number_of(plane, "plane"), text_of(plane, "netdev"), fault ?: "up");
		if (here && !(flag_of(device, "in_process") && flag_of(device, "routed")))
			check_plane_mtu(exam, plane, netdev);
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

static bool check_provider(struct exam *exam, json_object *device)
{
	const char *complaint = ask_verbs(device);

	report(exam, complaint ? PROBLEM : OK, "provider", "%s",
	       complaint ?: "libibverbs opens the device");
	return !complaint;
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
		report(exam, PROBLEM, "link", "%s is down, or has no carrier",
		       flag_of(device, "routed") ? "every plane" : netdev);
		return 0;
	}
	report(exam, OK, "link", "%s is up", flag_of(device, "routed") ? "a plane" : netdev);
	if (mtu == 4096)
		report(exam, OK, "mtu", "%u bytes a packet", mtu);
	else
		report(exam, WARNING, "mtu",
		       "%u bytes a packet; an MTU of %u on %s and its network gives 4096, and RTR refuses what does not fit",
		       mtu, full_mtu_of(device), netdev);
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

/* Returns whether the device has a source address for @echo's destination. */
static bool check_route(struct exam *exam, json_object *device, struct echo *echo)
{
	int unroutable = address_source_for(&echo->destination, device, &echo->source);
	bool ours = check_gids(exam, device, &echo->source);
	char text[INET6_ADDRSTRLEN];

	if (unroutable)
		report(exam, PROBLEM, "route", "%s", strerror(unroutable));
	else
		report(exam, ours ? OK : PROBLEM, "route", "leaves from %s%s",
		       address_format(&echo->source, text), ours ? "" : ", which is not on this device");
	return ours && !unroutable;
}

static void check_sockets(struct exam *exam)
{
	check_buffers(exam);
	if (!(netdev_named("lo").flags & IFF_UP))
		report(exam, WARNING, "loopback",
		       "programs of this host reach each other slowly; run: ip link set lo up");
}

/* The echoes can have shown a plane to work again, so this asks afresh. */
static void check_planes_now(struct exam *exam, json_object *device)
{
	json_object *devices = dump_all(METAROCE_CMD_DEVICE_GET, exam->device), *now;

	for_each(now, devices)
		if (number_of(now, "id") == number_of(device, "id"))
			check_planes(exam, now);
	json_object_put(devices);
}

static void check_device(struct exam *exam, json_object *device, const struct in6_addr *peer)
{
	struct echo echo = { .device = device, .timeout_ms = 300 };
	bool reachable = false;
	uint32_t mtu;

	exam->device = text_of(device, "device");
	if (flag_of(device, "in_process") && !flag_of(device, "dpdk"))
		check_sockets(exam);
	if (flag_of(device, "in_process") || check_provider(exam, device)) {
		mtu = check_port(exam, device);
		if (!check_framing(exam, device))
			mtu = 0;
		if (peer) {
			echo.destination = *peer;
			reachable = check_route(exam, device, &echo);
		} else {
			check_gids(exam, device, NULL);
		}
		if (!flag_of(device, "shared"))
			check_subnets(exam, device);
		if (reachable && mtu && check_framing_reaches(exam, &echo))
			check_peer(exam, &echo, mtu);
		check_rdma_cm(exam, device,
			      reachable ? &(struct mrn_route){ echo.source, echo.destination } : NULL);
		check_conntrack(exam, device);
	}
	check_planes_now(exam, device);
}

static void check_module(struct exam *exam, const char *name, json_object **devices)
{
	check_memlock(exam);
	if (netlink_open()) {
		report(exam, PROBLEM, "module",
		       "not loaded; run 'modprobe metaroce', or do without it: 'metaroce run -- metaroce doctor'");
		return;
	}
	report(exam, OK, "module", "loaded");
	json_object_put(*devices);
	*devices = dump_all(METAROCE_CMD_DEVICE_GET, name);
}

static void examine(struct exam *exam, const char *name, const struct in6_addr *peer)
{
	json_object *devices = json_object_new_array(), *device, *plane;

	/* They hold the UDP ports, so the kernel then has no device here. */
	hub_dump(METAROCE_CMD_DEVICE_GET, name, devices);
	for_each(device, devices)
		for_each(plane, member(device, "planes"))
			tidy_answer(plane);
	if (!json_object_array_length(devices))
		check_module(exam, name, &devices);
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
