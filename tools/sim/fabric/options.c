// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The flags: their defaults, their ranges, and what they must agree on. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "algorithm.h"
#include "options.h"
#include "value.h"

#define WORDS(text, ...) \
	{ .expected = (text), .words = (const char *const[]){ __VA_ARGS__, NULL } }

/* Each connection costs a few KiB, and an all-to-all has one for every pair. */
#define MAX_ALLTOALL_NODES 1024

struct flag {
	const char *name;
	u64 *value;
	const struct value_type *type;
	const char *def;
	const char *least;
	const char *most;
	const char *help;
};

struct options opt;

static const struct value_type switch_type = WORDS("off or on", "off", "on");
static const struct value_type operation_type = WORDS("write or read", "write", "read");
static const struct value_type memory_type = WORDS("ordered or relaxed", "ordered", "relaxed");
static const struct value_type cut_type = WORDS("none, down or silent", "none", "down", "silent");
static const struct value_type profile_type = WORDS("nic or host", "nic", "host");
/* algorithm_find() parses these. */
static const struct value_type algorithm_type = WORDS("baseline, adaptive or FILE.c", NULL);
static const struct value_type workload_type =
	WORDS("permutation, allreduce, alltoall or incast",
	      "permutation", "allreduce", "alltoall", "incast");

static const struct flag flags[] = {
	{ "nodes", &opt.nodes, &count_type, "64", "2", "16384", "hosts" },
	{ "leaf-size", &opt.leaf_size, &count_type, "8", "1", "1024", "hosts on a leaf switch" },
	{ "spines", &opt.spines, &count_type, "8", "1", "256", "uplinks of a leaf" },
	{ "pod-size", &opt.pod_size, &count_type, NULL, "1", "256",
	  "leaves in a pod, and uplinks of a spine; adds a third tier" },
	{ "planes", &opt.planes, &count_type, "1", "1", "16",
	  "copies of the fabric; a host has a port on each" },
	{ "rate", &opt.rate, &rate_type, "400G", "1M", "3200G", "of a host's port" },
	{ "uplink-rate", &opt.uplink_rate, &rate_type, NULL, "1M", "3200G",
	  "of a link between switches (as --rate)" },
	{ "downlink-rate", &opt.downlink_rate, &rate_type, NULL, "1M", "3200G",
	  "from a leaf to a host, which still believes in --rate (as --rate)" },
	{ "rtt", &opt.rtt, &time_type, "10us", "100ns", "2s",
	  "propagation over the longest path and back" },
	{ "skew", &opt.skew, &time_type, "0", "0", "100ms",
	  "each spine adds this much more to a round trip than the one before" },
	{ "buffer", &opt.buffer, &bytes_type, "512KiB", "16KiB", "1GiB", "of a switch port" },
	{ "ecn", &opt.ecn, &switch_type, "on", NULL, NULL, "whether switches mark" },
	{ "ecn-min", &opt.ecn_min, &bytes_type, NULL, "0", "1GiB",
	  "the queue at which marking starts (a fifth of --buffer)" },
	{ "ecn-max", &opt.ecn_max, &bytes_type, NULL, "0", "1GiB",
	  "the queue at which every packet is marked (four fifths)" },
	{ "ack-priority", &opt.ack_priority, &switch_type, "on", NULL, NULL,
	  "whether acks overtake queued data" },
	{ "loss", &opt.loss, &share_type, "0", "0", "100",
	  "percent of packets, data and acks alike, lost at the end of their path" },
	{ "spine-speed", &opt.spine_speed, &share_type, "100", "0", "100",
	  "percent of its rate that the first spine keeps; 0 is a black hole" },
	{ "cut", &opt.cut, &cut_type, "none", NULL, NULL, "how the first plane fails" },
	{ "new-rtt", &opt.new_rtt, &time_type, NULL, "100ns", "2s",
	  "what --rtt becomes when the routes change" },
	{ "fault-at", &opt.fault_at, &time_type, "0", "0", "1000s",
	  "when --spine-speed, --cut or --new-rtt applies" },
	{ "stall", &opt.stall, &time_type, "0", "0", "100ms",
	  "the mean time for which a busy host stops" },
	{ "busy", &opt.busy, &share_type, "20", "0.1", "90", "percent of its time spent in --stall" },

	{ "workload", &opt.workload, &workload_type, "permutation", NULL, NULL, "the traffic" },
	{ "operation", &opt.operation, &operation_type, "write", NULL, NULL, "how data moves" },
	{ "memory", &opt.memory, &memory_type, "ordered", NULL, NULL,
	  "how the memory was registered" },
	{ "senders", &opt.senders, &count_type, NULL, "1", "16384",
	  "how many hosts send, in an incast or a permutation (all)" },
	{ "connections", &opt.connections, &count_type, "1", "1", "16384",
	  "of each sender, in a permutation" },
	{ "size", &opt.size, &bytes_type, "16MiB", "1", "1024GiB", "of each sender's buffer" },
	{ "message", &opt.message, &bytes_type, "512KiB", "1", "512MiB", "of one request" },
	{ "depth", &opt.depth, &count_type, "128", "1", "1024",
	  "requests outstanding on a connection" },
	{ "ping", &opt.ping, &bytes_type, NULL, "1", "256",
	  "also time requests of this size, beside the first sender's" },
	{ "time", &opt.time, &time_type, NULL, "1us", "1000s",
	  "send without end, and measure for this long" },
	{ "warmup", &opt.warmup, &time_type, "0", "0", "1000s", "before --time starts" },
	{ "seed", &opt.seed, &count_type, "1", "0", "4294967295", "one seed gives one run" },

	{ "profile", &opt.profile, &profile_type, "nic", NULL, NULL,
	  "the settings of a NIC, or the driver's defaults" },
	{ "mtu", &opt.mtu, &bytes_type, "4096", "256", "8192", "payload of a packet" },
	{ "algorithm", &opt.algorithm, &algorithm_type, NULL, NULL, NULL,
	  "congestion control (the driver's default)" },
	{ "rival", &opt.rival, &algorithm_type, NULL, NULL, NULL,
	  "the algorithm of every second host" },
};

/* Timers of microseconds, and no batches to amortise. */
static void nic_profile(struct mrt_config *cfg)
{
	cfg->tx_flows = 32;
	cfg->burst = 4;
	cfg->min_burst = 1;
	cfg->backlog = 4;
	cfg->fast_start_burst = 4;
	cfg->average_window = 4;
	cfg->qwnd_min = 1;
	cfg->omega_us = 1;
	cfg->default_rtt_us = 10;
	cfg->rto_min_us = 10;
	cfg->rto_offset_us = 2;
	cfg->rto_max_us = 100000;
	cfg->port_debounce_us = 100;
	cfg->port_probe_us = 100;
}

void bad_flag(const char *flag, const char *format, ...)
{
	va_list args;

	fprintf(stderr, "sim: --%s: ", flag);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(2);
}

static u64 parse(const char *name, const struct value_type *type, const char *text)
{
	u64 value;

	if (!value_parse(type, text, &value))
		bad_flag(name, "'%s' is not %s", text, type->expected);
	return value;
}

static const struct flag *find_flag(const char *name)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(flags); i++)
		if (!strcmp(flags[i].name, name))
			return &flags[i];
	return NULL;
}

static void set_flag(const struct flag *flag, const char *text)
{
	u64 value = flag->type == &algorithm_type ? algorithm_find(flag->name, text) :
						    parse(flag->name, flag->type, text);

	if (flag->least && (value < parse(flag->name, flag->type, flag->least) ||
			    value > parse(flag->name, flag->type, flag->most)))
		bad_flag(flag->name, "%s is not from %s to %s", text, flag->least, flag->most);
	*flag->value = value;
}

/* Valid until the next call. */
static const char *flag_of(const struct mrt_setting *setting)
{
	static char name[64];
	char *c;

	snprintf(name, sizeof(name), "%s", setting->name);
	while ((c = strchr(name, '_')))
		*c = '-';
	return name;
}

static void set_setting(const char *name, const char *text)
{
	const struct mrt_setting *setting = mrt_settings;
	u64 value;

	while (strcmp(flag_of(setting), name) != 0)
		if (++setting == mrt_settings + MRT_NUM_SETTINGS)
			bad_flag(name, "there is no such flag; --help lists them");
	value = parse(name, &count_type, text);
	if (value > U32_MAX || mrt_config_set(&opt.cfg, setting, value))
		bad_flag(name, "%s is not from %u to %u", text, setting->min, setting->max);
}

static void help(void)
{
	const struct mrt_setting *setting;
	const struct flag *flag;
	struct mrt_config nic;

	puts("flags of a run, with their defaults:");
	for (flag = flags; flag < flags + ARRAY_SIZE(flags); flag++)
		printf("  --%-13s %-12s %s%s%s\n", flag->name, flag->def ?: "", flag->help,
		       flag->type->words ? ": " : "", flag->type->words ? flag->type->expected : "");

	mrt_config_defaults(&nic);
	nic_profile(&nic);
	printf("\n%-28s %8s %8s\n", "settings of the transport:", "nic", "host");
	for (setting = mrt_settings; setting < mrt_settings + MRT_NUM_SETTINGS; setting++)
		if (!find_flag(flag_of(setting)))
			printf("  --%-24s %8u %8u   %u to %u\n", flag_of(setting),
			       mrt_config_get(&nic, setting), setting->def, setting->min,
			       setting->max);
}

static void default_to(u64 *value, u64 def)
{
	if (*value == UNSET)
		*value = def;
}

static void settle_fabric(void)
{
	default_to(&opt.uplink_rate, opt.rate);
	default_to(&opt.downlink_rate, opt.rate);
	default_to(&opt.ecn_min, opt.buffer / 5);
	default_to(&opt.ecn_max, max(opt.buffer * 4 / 5, opt.ecn_min));
	if (opt.ecn_max < opt.ecn_min)
		bad_flag("ecn-max", "it is below --ecn-min");
	if (opt.ecn_min > opt.buffer)
		bad_flag("ecn-min", "it is above --buffer, so nothing would be marked");
	if (opt.spine_speed < WHOLE && opt.nodes <= opt.leaf_size)
		bad_flag("spine-speed", "all of --nodes are on one leaf, so no spine is in use");
	if (opt.spine_speed && opt.spine_speed < WHOLE / 1000)
		bad_flag("spine-speed", "it must be 0, or at least 0.1");
	if (!opt.spine_speed && opt.spines * opt.planes == 1)
		bad_flag("spine-speed", "a black hole in the only spine leaves no path");
	if (opt.new_rtt < opt.rtt)
		bad_flag("new-rtt", "it is below --rtt");
	if (opt.cut && opt.planes == 1)
		bad_flag("cut", "it needs two --planes");
	if (opt.cut && opt.spine_speed < WHOLE)
		bad_flag("cut", "it would hide --spine-speed, which strikes the same plane");
}

static void settle_workload(void)
{
	bool collective = opt.workload == ALLREDUCE || opt.workload == ALLTOALL;
	u32 most = opt.nodes - (opt.workload == INCAST);

	if (collective && opt.senders != UNSET)
		bad_flag("senders", "every host takes part in a collective");
	default_to(&opt.senders, most);
	if (opt.senders > most)
		bad_flag("senders", "--nodes leaves room for %u", most);
	if (opt.connections > 1 && opt.workload != PERMUTATION)
		bad_flag("connections", "only a permutation can have several");
	if (collective && opt.size < opt.nodes)
		bad_flag("size", "a collective needs a byte for each of --nodes");
	if (opt.workload == ALLTOALL && opt.nodes > MAX_ALLTOALL_NODES)
		bad_flag("nodes", "an all-to-all takes %d at most", MAX_ALLTOALL_NODES);
	if (opt.workload == ALLREDUCE && opt.operation == OP_READ)
		bad_flag("operation", "an all-reduce is made of writes");
	if (opt.warmup && opt.time == UNSET)
		bad_flag("warmup", "it needs --time");
	if (!is_power_of_2(opt.mtu))
		bad_flag("mtu", "it must be a power of two");
	if (opt.message > opt.mtu * MRT_MAX_PACKETS)
		bad_flag("message", "it takes more than %d packets of --mtu", MRT_MAX_PACKETS);
	if (opt.ping != UNSET && (opt.time == UNSET || opt.ping > opt.message))
		bad_flag("ping", "it needs --time, and a --message of its size or more");
	if (opt.rival != UNSET && opt.senders < 2)
		bad_flag("rival", "it needs two --senders");
}

void options_parse(int argc, char **argv)
{
	const struct flag *flag;
	int i;

	for (flag = flags; flag < flags + ARRAY_SIZE(flags); flag++)
		*flag->value = flag->def ? parse(flag->name, flag->type, flag->def) : UNSET;
	for (i = 1; i < argc; i += 2) {
		if (!strcmp(argv[i], "--help")) {
			help();
			exit(0);
		}
		if (strncmp(argv[i], "--", 2) != 0) {
			fprintf(stderr, "sim: '%s' is not a flag; --help lists them\n", argv[i]);
			exit(2);
		}
		if (i + 1 == argc || !strncmp(argv[i + 1], "--", 2))
			bad_flag(argv[i] + 2, "a value must follow");
		flag = find_flag(argv[i] + 2);
		if (flag)
			set_flag(flag, argv[i + 1]);
	}

	/* Settings override the profile, wherever they stand. */
	mrt_config_defaults(&opt.cfg);
	if (opt.profile == PROFILE_NIC)
		nic_profile(&opt.cfg);
	if (opt.algorithm != UNSET)
		opt.cfg.algorithm = opt.algorithm;
	for (i = 1; i < argc; i += 2) {
		if (!strcmp(argv[i], "--timeline"))
			opt.timeline = argv[i + 1];
		else if (!strcmp(argv[i], "--progress"))
			opt.progress = argv[i + 1];
		else if (!strcmp(argv[i], "--dry-run"))
			opt.dry_run = parse("dry-run", &switch_type, argv[i + 1]);
		else if (!find_flag(argv[i] + 2))
			set_setting(argv[i] + 2, argv[i + 1]);
	}
	settle_fabric();
	settle_workload();
}
