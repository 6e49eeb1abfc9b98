// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What "doctor" learns by echo requests. */
#include <unistd.h>

#include "doctor.h"

#define ECHO_SHORTFALL	24		/* of an echo's headers, beside those of a Write */
#define ECHO_TRIES	3
#define PATH_SAMPLES	32		/* source ports that are tried on each plane */
#define WIDE_SAMPLES	10		/* the same, once the first has proved narrow */

/* A plane is degraded if it loses so many of so many echoes. */
#define LOSS_SAMPLES	64
#define MANY_LOST	6

/* It is dead if so many more are lost, with none answered. A lossy one can lose 7 in a row. */
#define LAST_TRIES	8

/* Or if its quickest echo takes so many times that of the best plane, and this much longer. */
#define SLOW_FACTOR	5
#define SLOW_NS		2000000

#define TRACKED_SAMPLES	16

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

/* Returns how many were lost, and stops at MANY_LOST. */
static int sample_plane(struct echo *echo, int *sent, uint64_t *least_rtt)
{
	json_object *answer;
	int lost = 0;

	echo->size = 0;
	for (*sent = 0; *sent < LOSS_SAMPLES && lost < MANY_LOST; ++*sent) {
		if (echo_send(echo, &answer))
			lost++;
		else
			*least_rtt = min_t(uint64_t, *least_rtt, number_of(answer, "rtt_ns"));
		json_object_put(answer);
	}
	return lost;
}

/* Returns its least round trip, or UINT64_MAX. */
static uint64_t check_plane(struct exam *exam, struct echo *echo, json_object *plane, uint32_t mtu)
{
	uint64_t least_rtt = UINT64_MAX;
	json_object *answer;
	int error, sent, lost;
	bool dead;

	echo->plane = number_of(plane, "plane");
	echo->source_port = 0;
	echo->size = 0;
	error = echo_send(echo, &answer);
	json_object_put(answer);
	if (error && error != ETIMEDOUT) {
		report(exam, PROBLEM, "route", "plane %u (%s) cannot send to the peer: %s", echo->plane,
		       text_of(plane, "netdev"), echo_error(echo, error));
		return least_rtt;
	}

	lost = sample_plane(echo, &sent, &least_rtt);
	dead = error && lost == sent && !is_answered(echo, 0, LAST_TRIES);
	if (dead && encapsulation_of(echo->device) != MRN_UDP)
		report(exam, PROBLEM, "peer",
		       "no answer on plane %u; has the peer a device with encapsulation %s%s?",
		       echo->plane, text_of(echo->device, "encapsulation"),
		       encapsulation_of(echo->device) == MRN_PSP ? " and our key" : "");
	else if (dead)
		report(exam, PROBLEM, "peer",
		       "no answer on plane %u; has the peer a device, and does UDP port %llu get through?",
		       echo->plane, number_of(echo->device, "udp_port"));
	else if (lost == MANY_LOST)
		report(exam, PROBLEM, "peer", "plane %u is degraded: it lost %d of %d echoes",
		       echo->plane, lost, sent);
	else
		check_paths(exam, echo, mtu);
	return least_rtt;
}

void check_peer(struct exam *exam, struct echo *echo, uint32_t mtu)
{
	uint64_t rtts[MRT_MAX_PORTS] = {}, best = UINT64_MAX;
	json_object *plane;

	for_each(plane, member(echo->device, "planes")) {
		uint64_t *rtt = &rtts[number_of(plane, "plane") % MRT_MAX_PORTS];

		*rtt = flag_of(plane, "up") ? check_plane(exam, echo, plane, mtu) : UINT64_MAX;
		best = min(best, *rtt);
	}
	for (int i = 0; i < MRT_MAX_PORTS; i++)
		if (rtts[i] != UINT64_MAX && rtts[i] / SLOW_FACTOR > best && rtts[i] - best > SLOW_NS)
			report(exam, WARNING, "peer",
			       "plane %d is degraded: its round trip of %s is %llu times the best", i,
			       duration(rtts[i]), (unsigned long long)(rtts[i] / max(best, 1UL)));
}

/* Negative without conntrack. */
static long count_tracked(void)
{
	FILE *file = fopen("/proc/sys/net/netfilter/nf_conntrack_count", "re");
	char text[32];
	long count;

	if (!file)
		return -1;
	count = fgets(text, sizeof(text), file) ? strtol(text, NULL, 10) : -1;
	fclose(file);
	return count;
}

/* Only root can read the table. But anyone can see it grow with our echoes to ourselves. */
void check_conntrack(struct exam *exam, json_object *device)
{
	json_object *gid = json_object_array_get_idx(member(device, "gids"), 0), *item;
	struct echo echo = { .device = device, .timeout_ms = 300 };
	uint32_t first = getpid() * TRACKED_SAMPLES;
	long before = count_tracked();

	if (before < 0 || !gid || flag_of(device, "dpdk"))
		return;
	for_each(item, member(device, "gids"))
		if (strncmp(text_of(item, "address"), "fe80:", strlen("fe80:")) != 0)
			gid = item;
	address_parse(text_of(gid, "address"), &echo.source);
	echo.destination = echo.source;
	for_each(item, member(device, "planes"))
		if (flag_of(item, "up"))
			echo.plane = number_of(item, "plane");

	/* A firewall may drop them, and then conntrack keeps no entry either. */
	for (int i = 0; i < TRACKED_SAMPLES; i++) {
		echo.source_port = FIRST_SOURCE_PORT | (uint16_t)(first + i);
		if (!is_answered(&echo, 0, 1))
			return;
	}
	if (count_tracked() - before < TRACKED_SAMPLES * 3 / 4) {
		report(exam, OK, "conntrack", "does not track the device's packets");
		return;
	}
	report(exam, WARNING, "conntrack",
	       "has an entry for every flow, and drops packets once its table is full; run: nft 'add table inet metaroce; add chain inet metaroce in { type filter hook prerouting priority raw; }; add chain inet metaroce out { type filter hook output priority raw; }; add rule inet metaroce in udp dport { %u, 4791 } notrack; add rule inet metaroce out udp dport { %u, 4791 } notrack'",
	       wire_port_of(device), wire_port_of(device));
}
