// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "stats --prometheus": each plane's figures, in the text format that Prometheus scrapes. */
#include "metaroce.h"

static void print_label(const char *name, const char *value)
{
	printf("%s=\"", name);
	for (; *value; value++) {
		if (strchr("\"\\\n", *value))
			putchar('\\');
		putchar(*value == '\n' ? 'n' : *value);
	}
	printf("\",");
}

static void begin_metric(const char *name, const char *type, const char *help)
{
	printf("# HELP metaroce_plane_%s %s.\n# TYPE metaroce_plane_%s %s\n", name, help, name, type);
}

/* Devices in processes all have one name, so their label "id" tells them apart. */
static void begin_sample(const char *name, json_object *device, json_object *plane)
{
	printf("metaroce_plane_%s{", name);
	print_label("device", text_of(device, "device"));
	if (member(device, "id"))
		print_label("id", text_of(device, "id"));
	print_label("netdev", text_of(plane, "netdev"));
	printf("plane=\"%llu\"} ", number_of(plane, "plane"));
}

static void print_counter(json_object *devices, const char *counter, const char *help)
{
	json_object *device, *plane;
	char name[32];

	snprintf(name, sizeof(name), "%s_total", counter);
	begin_metric(name, "counter", help);
	for_each(device, devices) {
		for_each(plane, member(device, "planes")) {
			begin_sample(name, device, plane);
			printf("%llu\n", number_of(member(plane, "counters"), counter));
		}
	}
}

static void print_flag(json_object *devices, const char *name, const char *help)
{
	json_object *device, *plane;

	begin_metric(name, "gauge", help);
	for_each(device, devices) {
		for_each(plane, member(device, "planes")) {
			begin_sample(name, device, plane);
			printf("%d\n", flag_of(plane, name));
		}
	}
}

/* A plane that has never been measured has no sample. */
static void print_round_trips(json_object *devices)
{
	json_object *device, *plane;

	begin_metric("round_trip_seconds", "gauge", "The smoothed round trip, as last measured");
	for_each(device, devices) {
		for_each(plane, member(device, "planes")) {
			if (!number_of(plane, "rtt_ns"))
				continue;
			begin_sample("round_trip_seconds", device, plane);
			printf("%.9f\n", (double)number_of(plane, "rtt_ns") / 1e9);
		}
	}
}

void print_prometheus(json_object *devices)
{
	static const char *const helps[MRN_NUM_PLANE_COUNTERS] = {
		[MRN_P_TX_PACKETS] = "Data packets sent",
		[MRN_P_TX_BYTES] = "Payload bytes sent",
		[MRN_P_TX_RETRANSMITS] = "Data packets sent again",
		[MRN_P_TX_MARKED] = "Data packets sent that peers reported as marked by ECN",
		[MRN_P_RX_PACKETS] = "Data packets received",
		[MRN_P_RX_BYTES] = "Payload bytes received",
		[MRN_P_RX_MARKED] = "Data packets received with a mark of ECN",
	};

	print_flag(devices, "up", "Whether the link is up");
	print_flag(devices, "drained", "Whether the operator has drained the plane");
	print_flag(devices, "silent", "Whether some peer gives no answer on the plane");
	print_flag(devices, "degraded", "Whether the plane loses many packets, or is far slower");
	for (size_t i = 0; i < ARRAY_SIZE(helps); i++)
		print_counter(devices, plane_counter_names[i], helps[i]);
	print_round_trips(devices);
}
