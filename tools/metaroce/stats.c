// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "stats": what does not fit "rdma statistic". */
#include "metaroce.h"

#define BAR_WIDTH 40

static uint64_t element(json_object *array, size_t n)
{
	return json_object_get_uint64(json_object_array_get_idx(array, n));
}

static void print_planes(json_object *planes)
{
	json_object *plane;

	for_each(plane, planes) {
		json_object *counters = member(plane, "counters");

		printf("  ");
		print_plane(plane);
		printf("\n    sent %llu packets, %llu bytes, %llu resent, %llu marked; round trip %s\n",
		       number_of(counters, "tx_packets"), number_of(counters, "tx_bytes"),
		       number_of(counters, "tx_retransmits"), number_of(counters, "tx_marked"),
		       duration(number_of(plane, "rtt_ns")));
		printf("    received %llu packets, %llu bytes, %llu marked\n",
		       number_of(counters, "rx_packets"), number_of(counters, "rx_bytes"),
		       number_of(counters, "rx_marked"));
	}
}

static void print_histogram(json_object *buckets)
{
	size_t count = json_object_array_length(buckets);
	uint64_t most = 1;

	for (size_t i = 0; i < count; i++)
		most = element(buckets, i) > most ? element(buckets, i) : most;
	puts("  round trips");
	for (size_t i = 0; i < count; i++) {
		bool last = i && i == count - 1;
		uint64_t samples = element(buckets, i);

		printf("    %-5s %9s %12llu ", last ? "from" : "below",
		       duration(4096ULL << 2 * (i - last)), (unsigned long long)samples);
		for (uint64_t n = 0; n < samples * BAR_WIDTH / most; n++)
			putchar('#');
		putchar('\n');
	}
}

/* The baseline counts nothing of its own. What a user's algorithm counts, only its source says. */
static void print_algorithm_counters(const char *algorithm, json_object *counters)
{
	static const char *const meanings[] = {
		"rounds whose losses were taken as random",
		"rounds whose losses were taken as congestion",
		"rounds of faster growth",
		"times that the base round trip was forgotten",
		"cuts of the window for a buffer that overflowed",
		"searches for a shorter base round trip",
		"tries to shorten a queue that marks",
	};
	bool built_in = !strcmp(algorithm, "adaptive") || !strcmp(algorithm, "baseline");
	size_t named = built_in ? ARRAY_SIZE(meanings) : 0;

	puts(built_in ? "  the adaptive algorithm" : "  the algorithm's counters that are not 0");
	for (size_t i = 0; i < json_object_array_length(counters); i++) {
		unsigned long long value = element(counters, i);

		if (i < named)
			printf("    cc_%-2zu %22llu %s\n", i, value, meanings[i]);
		else if (value)
			printf("    cc_%-2zu %22llu\n", i, value);
	}
}

static void print_processes(json_object *device)
{
	json_object *pid;

	printf("%s  in processes", flag_of(device, "impaired") ? "  impaired" : "");
	for_each(pid, member(device, "processes"))
		printf(" %d", json_object_get_int(pid));
	putchar('\n');
	if (*text_of(device, "listeners"))
		printf("  rdma_cm listens at%s\n", text_of(device, "listeners"));
}

static void print_counters(json_object *counters)
{
	puts("  counters that are not 0");
	json_object_object_foreach(counters, name, value)
		if (json_object_get_uint64(value))
			printf("    %-28s %llu\n", name, number_of(counters, name));
}

static void print_device(json_object *device)
{
	printf("%s  netdev %s  UDP port %llu  algorithm %s", text_of(device, "device"),
	       text_of(device, "netdev"), number_of(device, "udp_port"),
	       text_of(device, "algorithm"));
	if (encapsulation_of(device) != MRN_UDP)
		printf("  encapsulation %s", text_of(device, "encapsulation"));
	if (flag_of(device, "in_process"))
		print_processes(device);
	else
		printf("  devlink platform/%s\n", text_of(device, "devlink"));
	print_planes(member(device, "planes"));
	print_histogram(member(device, "rtt_histogram"));
	print_algorithm_counters(text_of(device, "algorithm"), member(device, "cc_counters"));
	if (member(device, "counters"))
		print_counters(member(device, "counters"));
}

int run_stats(const struct options *options)
{
	json_object *devices = dump_all(METAROCE_CMD_DEVICE_GET, options->device);
	json_object *device;

	if (options->json && options->prometheus)
		errx(EXIT_USAGE, "choose one of --json and --prometheus");
	if (options->prometheus)
		print_prometheus(devices);
	else if (options->json)
		print_json(devices);
	else if (!json_object_array_length(devices))
		puts("no devices");
	else
		for_each(device, devices)
			print_device(device);
	json_object_put(devices);
	return EXIT_SUCCESS;
}
