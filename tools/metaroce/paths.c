// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "paths" and "top": connections and their flows. */
#include <ctype.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "metaroce.h"

#define CLEAR_SCREEN "\033[H\033[J"

/* Adds "process", unless the process has ended or /proc hides it. */
static void name_process(json_object *connection)
{
	char path[32], name[32];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/comm", (unsigned int)number_of(connection, "pid"));
	file = fopen(path, "re");
	if (!file)
		return;
	if (fgets(name, sizeof(name), file)) {
		name[strcspn(name, "\n")] = 0;
		/* Any user chooses these bytes, and they go to root's terminal. */
		for (char *at = name; *at; at++)
			*at = isprint((unsigned char)*at) ? *at : '?';
		set_text(connection, "process", name);
	}
	fclose(file);
}

/* Each has its flows in "flows". */
static json_object *get_connections(const struct options *options)
{
	json_object *messages = dump_all(METAROCE_CMD_CONN_GET, options->device);
	json_object *connections = json_object_new_array();
	json_object *message, *flows = NULL;

	for_each(message, messages) {
		if (options->qpn != NOT_GIVEN && number_of(message, "qpn") != options->qpn)
			continue;
		if (!member(message, "flow")) {
			name_process(message);
			flows = json_object_new_array();
			json_object_object_add(message, "flows", flows);
			json_object_array_add(connections, json_object_get(message));
		} else if (flows) {
			json_object_object_del(message, "device");
			json_object_object_del(message, "qpn");
			json_object_array_add(flows, json_object_get(message));
		}
	}
	json_object_put(messages);
	return connections;
}

static void print_flow(json_object *flow, json_object *connection, bool rates)
{
	printf("  %4llu %5llu %5llu %6llu %9llu %10s %10llu %8llu %8llu %8llu",
	       number_of(flow, "flow"), number_of(flow, "plane"), number_of(flow, "source_port"),
	       number_of(flow, "window"), number_of(flow, "in_flight"),
	       duration(number_of(flow, "rtt_ns")), number_of(flow, "delivered"),
	       number_of(flow, "marked"), number_of(flow, "retransmitted"),
	       number_of(flow, "timed_out"));
	if (rates)
		printf(" %9llu", number_of(flow, "packets_per_second"));
	if (strcmp(text_of(flow, "source"), text_of(connection, "source")) != 0 ||
	    strcmp(text_of(flow, "destination"), text_of(connection, "destination")) != 0)
		printf("  %s -> %s", text_of(flow, "source"), text_of(flow, "destination"));
	putchar('\n');
}

/* Stops after about @lines. */
static void print_connections(json_object *connections, bool rates, int lines)
{
	json_object *connection, *flow;

	if (!json_object_array_length(connections))
		puts("no connections");
	for_each(connection, connections) {
		lines -= 3;
		if (lines < 0)
			return;
		printf("%s qp %llu %s -> %s qp %llu  mtu %llu  tags %llu  %s%s%s\n",
		       text_of(connection, "device"), number_of(connection, "qpn"),
		       text_of(connection, "source"), text_of(connection, "destination"),
		       number_of(connection, "peer_qpn"), number_of(connection, "mtu"),
		       number_of(connection, "tags"), text_of(connection, "algorithm"),
		       *text_of(connection, "profile") ? "  profile " : "",
		       text_of(connection, "profile"));
		printf("  window %llu  in flight %llu  round trip %s  rate hint %llu Gbit/s",
		       number_of(connection, "window"), number_of(connection, "in_flight"),
		       duration(number_of(connection, "rtt_ns")),
		       number_of(connection, "rate_hint_gbps"));
		if (member(connection, "pid"))
			printf("  process %llu", number_of(connection, "pid"));
		if (member(connection, "process"))
			printf(" (%s)", text_of(connection, "process"));
		if (member(connection, "consumer"))
			printf("  kernel (%s)", text_of(connection, "consumer"));
		putchar('\n');
		if (json_object_array_length(member(connection, "flows")))
			printf("  FLOW PLANE SPORT WINDOW IN-FLIGHT ROUND-TRIP  DELIVERED   MARKED   RESENT TIMEOUTS%s\n",
			       rates ? " PACKETS/S" : "");
		for_each(flow, member(connection, "flows"))
			if (lines-- > 0)
				print_flow(flow, connection, rates);
	}
}

int run_paths(const struct options *options)
{
	json_object *connections = get_connections(options);

	if (options->qpn != NOT_GIVEN && !json_object_array_length(connections))
		errx(EXIT_FAILURE, "no connection has QP number %ld", options->qpn);
	if (options->json)
		print_json(connections);
	else
		print_connections(connections, false, INT_MAX);
	json_object_put(connections);
	return EXIT_SUCCESS;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Gives each flow its rate since @before. Returns what the next call needs as that. */
static json_object *add_rates(json_object *connections, json_object *before, double elapsed)
{
	json_object *now = json_object_new_object();
	json_object *connection, *flow;
	char key[128];

	for_each(connection, connections) {
		uint64_t sum = 0;

		for_each(flow, member(connection, "flows")) {
			uint32_t delivered = number_of(flow, "delivered"), more = 0;

			snprintf(key, sizeof(key), "%s/%llu/%llu", text_of(connection, "device"),
				 number_of(connection, "qpn"), number_of(flow, "flow"));
			if (member(before, key))
				more = delivered - (uint32_t)number_of(before, key);
			set_number(now, key, delivered);
			set_number(flow, "packets_per_second", (uint64_t)(more / elapsed));
			sum += number_of(flow, "packets_per_second");
		}
		set_number(connection, "packets_per_second", sum);
	}
	json_object_put(before);
	return now;
}

static int busiest_first(const void *a, const void *b)
{
	uint64_t x = number_of(*(json_object *const *)a, "packets_per_second");
	uint64_t y = number_of(*(json_object *const *)b, "packets_per_second");

	return (x < y) - (x > y);
}

static void show(const struct options *options, json_object *connections)
{
	struct winsize screen = {};

	json_object_array_sort(connections, busiest_first);
	if (options->json) {
		print_json(connections);
		return;
	}
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen);
	fputs(screen.ws_row ? CLEAR_SCREEN : "\n", stdout);
	print_connections(connections, true, screen.ws_row ? screen.ws_row - 1 : INT_MAX);
}

int run_top(const struct options *options)
{
	json_object *delivered = json_object_new_object();
	double then = 0;

	for (long shown = -1; !options->count || shown < options->count; shown++) {
		json_object *connections;
		double now;

		if (shown >= 0)
			sleep_ms(options->interval_ms);
		connections = get_connections(options);
		now = seconds();
		delivered = add_rates(connections, delivered, now - then);
		then = now;
		if (shown >= 0)
			show(options, connections);
		json_object_put(connections);
	}
	json_object_put(delivered);
	return EXIT_SUCCESS;
}
