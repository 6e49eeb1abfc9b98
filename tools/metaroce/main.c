// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command line. */
#include <getopt.h>
#include <stddef.h>

#include "metaroce.h"

static const char help[] =
	"usage: metaroce [-d DEVICE] [--json] COMMAND\n"
	"       metaroce run [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
	"       metaroce --version\n"
	"\n"
	"Show and tune the Meta-RoCE devices of this network namespace, or give a program one\n"
	"of its own, with no module and no root: see 'metaroce run --help'.\n"
	"\n"
	"  paths [--qp N]     every flow: plane, source port, window, round trip, marks, losses\n"
	"  top [--qp N] [--interval MS] [--count N]\n"
	"                     the same, live, with each flow's rate\n"
	"  ping [--plane N] [--count N] [--interval MS] [--size BYTES] [--timeout MS]\n"
	"       [--qp N] [--source ADDRESS] ADDRESS\n"
	"                     echo requests to a peer's device, on every plane\n"
	"  stats [--prometheus]\n"
	"                     each plane's counters and round trip, and the algorithm's counters\n"
	"  plane [show]       planes, and their state\n"
	"  plane add NETDEV [prefix PREFIX]... [--plane N]\n"
	"                     a routed plane, with its subnet if each has its own\n"
	"  plane del NETDEV\n"
	"  profile [show]     congestion profiles\n"
	"  profile set NAME [PREFIX...] [SETTING=VALUE...]\n"
	"  profile del NAME\n"
	"  algorithm [list]   the kernel's congestion control algorithms\n"
	"  algorithm load FILE.c\n"
	"  algorithm unload NAME\n"
	"                     add one of your own as BPF, or remove it; both need root\n"
	"  set SETTING=VALUE...\n"
	"                     for the device's next connections\n"
	"  key [show]         PSP's two master keys: which is there, and which is sent under\n"
	"  key new [FILE]     make one, into a new file or to standard output\n"
	"  key set 0|1 FILE   accept packets under it\n"
	"  key use 0|1        send under it\n"
	"  key del 0|1\n"
	"  impair [FAULT=VALUE...]\n"
	"                     replace the faults of programs under 'metaroce run', as its --impair\n"
	"  apply [FILE]       make links, planes, settings and profiles as the file describes\n"
	"                     (default: /etc/metaroce/metaroce.conf)\n"
	"  save               print the present state in that form\n"
	"  doctor [ADDRESS]   why is it not working, here or towards ADDRESS?\n"
	"\n"
	"  metaroce profile set far 10.9.0.0/16 rto_max_us=1000000 epsilon=8\n"
	"\n"
	"Changing a kernel device needs CAP_NET_ADMIN. Its counters are in 'rdma statistic', and\n"
	"'devlink dev param' lists its settings. See metaroce(8).\n";

static const struct command {
	const char *name;
	int (*run)(const struct options *options);
	const char *options;
	int least, most;	/* arguments */
} commands[] = {
	{ "paths", run_paths, "q", 0, 0 },
	{ "top", run_top, "qic", 0, 0 },
	{ "ping", run_ping, "pcistqS", 1, 1 },
	{ "stats", run_stats, "P", 0, 0 },
	{ "plane", run_plane, "p", 0, 6 },
	{ "apply", run_apply, "", 0, 1 },
	{ "save", run_save, "", 0, 0 },
	{ "profile", run_profile, "", 0, 200 },
	{ "algorithm", run_algorithm, "", 0, 200 },
	{ "set", run_set, "", 0, 200 },
	{ "key", run_key, "", 0, 3 },
	{ "impair", run_impair, "", 0, 200 },
	{ "doctor", run_doctor, "", 0, 1 },
};

static const struct option long_options[] = {
	{ "device", required_argument, NULL, 'd' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ "qp", required_argument, NULL, 'q' },
	{ "plane", required_argument, NULL, 'p' },
	{ "count", required_argument, NULL, 'c' },
	{ "size", required_argument, NULL, 's' },
	{ "interval", required_argument, NULL, 'i' },
	{ "timeout", required_argument, NULL, 't' },
	{ "source", required_argument, NULL, 'S' },
	{ "prometheus", no_argument, NULL, 'P' },
	{},
};

static const char *name_of(int letter)
{
	const struct option *option = long_options;

	while (option->val != letter)
		option++;
	return option->name;
}

static long read_value(int letter, long least, long most)
{
	char *end;
	long value = strtol(optarg, &end, 0);

	if (end == optarg || *end || value < least || value > most)
		errx(EXIT_USAGE, "--%s: '%s' is not a number from %ld to %ld", name_of(letter),
		     optarg, least, most);
	return value;
}

static void take_option(struct options *options, int letter)
{
	switch (letter) {
	case 'd':
		options->device = optarg;
		break;
	case 'j':
		options->json = true;
		break;
	case 'P':
		options->prometheus = true;
		break;
	case 'S':
		options->source = optarg;
		break;
	case 'q':
		options->qpn = read_value(letter, 0, 0xffffff);
		break;
	case 'p':
		options->plane = read_value(letter, 0, 15);
		break;
	case 'c':
		options->count = read_value(letter, 1, 1000000);
		break;
	case 's':
		options->size = read_value(letter, 0, 8192);
		break;
	case 'i':
		options->interval_ms = read_value(letter, 1, 3600000);
		break;
	case 't':
		options->timeout_ms = read_value(letter, 1, METAROCE_MAX_PING_TIMEOUT_MS);
		break;
	case 'V':
		puts("metaroce " RELEASE);
		exit(EXIT_SUCCESS);
	case 'h':
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	default:
		errx(EXIT_USAGE, "try 'metaroce --help'");
	}
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	if (!strcmp(name, "run"))
		errx(EXIT_USAGE, "run must come first, and its options after it");
	errx(EXIT_USAGE, "no command '%s'; try 'metaroce --help'", name);
}

int main(int argc, char **argv)
{
	struct options options = {
		.qpn = NOT_GIVEN, .plane = NOT_GIVEN, .interval_ms = 1000, .timeout_ms = 1000,
	};
	char given[ARRAY_SIZE(long_options)] = {};
	const struct command *command;
	int letter, status;

	if (argc > 1 && !strcmp(argv[1], "run"))
		return run_program(argc - 1, argv + 1);
	while ((letter = getopt_long(argc, argv, "d:jhVq:p:c:s:i:t:S:", long_options, NULL)) > 0) {
		take_option(&options, letter);
		if (!strchr("dj", letter) && !strchr(given, letter))
			given[strlen(given)] = (char)letter;
	}
	if (optind == argc) {
		fputs(help, stderr);
		return EXIT_USAGE;
	}

	command = find_command(argv[optind]);
	options.argc = argc - optind - 1;
	options.argv = argv + optind + 1;
	for (const char *at = given; *at; at++)
		if (!strchr(command->options, *at))
			errx(EXIT_USAGE, "%s has no option --%s", command->name, name_of(*at));
	if (options.argc < command->least)
		errx(EXIT_USAGE, "%s needs an address", command->name);
	if (options.argc > command->most)
		errx(EXIT_USAGE, "%s: unexpected '%s'", command->name, options.argv[command->most]);

	status = command->run(&options);
	if (fflush(stdout))
		err(EXIT_FAILURE, "standard output");
	return status;
}
