// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "run": start a program with the library that gives it a device of its own. */
#include <getopt.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "metaroce.h"

#include "../../providers/user/message.h"

#define LIBRARY_DIRECTORY	"lib/metaroce"
#define LIBRARY			"libmetaroce-user.so"

/* As env(1) has them, so that they differ from the program's own. */
#define EXIT_NOT_STARTED	125
#define EXIT_NOT_EXECUTABLE	126
#define EXIT_NOT_FOUND		127

#define OPTION_DPDK		3
#define OPTION_ALGORITHM	'a'
#define OPTION_KEY		'k'

static const char help[] =
	"usage: metaroce run [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
	"\n"
	"Give a program and its children the verbs device " MRU_DEVICE_NAME ", which runs inside each of\n"
	"them on UDP sockets. It needs no module and no root. Each option can be repeated, and\n"
	"takes a list with commas.\n"
	"\n"
	"  --netdev NETDEV      whose addresses it has; several make planes\n"
	"                       (default: that of the default route, or else lo)\n"
	"  --plane NETDEV[=PREFIX]\n"
	"                       a routed plane, with its subnet if each has its own; --netdev\n"
	"                       then only has the addresses (default: the first plane)\n"
	"  --set SETTING=VALUE  any setting, such as tx_flows=32 or algorithm=baseline\n"
	"  --algorithm FILE.c   compile this congestion control algorithm, and use it; only once\n"
	"  --key FILE           a master key for --set encapsulation=psp; a second is for slot 1\n"
	"  --impair FAULT=VALUE for the packets that it sends: loss, reorder, duplicate or\n"
	"                       corrupt in percent, or delay, such as 500us\n"
	"\n"
	"On DPDK's ports in place of sockets, for one process at a time:\n"
	"\n"
	"  --dpdk 'ARGUMENTS'   for the EAL, with spaces; each port that it finds is a plane\n"
	"  --address ADDRESS/PREFIX\n"
	"                       of IPv4 or IPv6; the device needs at least one\n"
	"  --gateway ADDRESS    the router to other subnets, for each version of IP\n"
	"  --mtu BYTES          of the ports; 4200 carries 4096 (default: their own)\n"
	"  --plane PORT=PREFIX  the subnet of the port with that number, if each has its own\n"
	"\n"
	"  metaroce run --netdev eth0 -- ib_write_bw -R\n"
	"  metaroce run --netdev eth0 --impair loss=1,delay=1ms -- ib_write_bw -R 192.0.2.2\n"
	"  metaroce run --dpdk '-a 0000:17:00.0' --address 192.0.2.1/24 -- ib_write_bw -R\n";

static void append_to_variable(const char *name, const char *separator, const char *item)
{
	const char *former = getenv(name) ?: "";
	char *value;

	if (asprintf(&value, "%s%s%s", former, *former ? separator : "", item) < 0 ||
	    setenv(name, value, true))
		err(EXIT_NOT_STARTED, "%s", name);
	free(value);
}

static void use_algorithm(const char *source)
{
	char *library;

	if (getenv(MRU_ENV_ALGORITHM))
		errx(EXIT_USAGE, "--algorithm is given twice");
	library = compile_to_library(source, EXIT_NOT_STARTED);
	append_to_variable(MRU_ENV_ALGORITHM, "", library);
	free(library);
}

/* The hub reads it, from another directory. */
static void use_key(const char *file)
{
	char path[PATH_MAX];
	struct stat status;

	if (!realpath(file, path) || stat(path, &status))
		err(EXIT_NOT_STARTED, "%s", file);
	if (!S_ISREG(status.st_mode) || strchr(path, '\n'))
		errx(EXIT_USAGE, "%s: --key needs a plain file, with no line end in its name", file);
	append_to_variable(MRU_ENV_KEYS, "\n", path);
}

static void read_options(int argc, char **argv)
{
	static const char *const variables[] = {
		MRU_ENV_NETDEVS, MRU_ENV_SETTINGS, MRU_ENV_IMPAIR, MRU_ENV_DPDK, MRU_ENV_ADDRESSES,
		MRU_ENV_GATEWAYS, MRU_ENV_MTU, MRU_ENV_PLANES,
	};
	static const struct option options[] = {
		{ "netdev", required_argument, NULL, 0 },
		{ "set", required_argument, NULL, 1 },
		{ "impair", required_argument, NULL, 2 },
		{ "dpdk", required_argument, NULL, OPTION_DPDK },
		{ "address", required_argument, NULL, 4 },
		{ "gateway", required_argument, NULL, 5 },
		{ "mtu", required_argument, NULL, 6 },
		{ "plane", required_argument, NULL, 7 },
		{ "algorithm", required_argument, NULL, OPTION_ALGORITHM },
		{ "key", required_argument, NULL, OPTION_KEY },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct mru_complaint complaint;
	struct mru_config config;
	int which;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		setenv(variables[i], "", true);
	unsetenv(MRU_ENV_ALGORITHM);
	unsetenv(MRU_ENV_KEYS);
	while ((which = getopt_long(argc, argv, "+h", options, NULL)) >= 0) {
		if (which == 'h') {
			fputs(help, stdout);
			exit(EXIT_SUCCESS);
		}
		if (which == OPTION_ALGORITHM) {
			use_algorithm(optarg);
			continue;
		}
		if (which == OPTION_KEY) {
			use_key(optarg);
			continue;
		}
		if (which >= ARRAY_SIZE(variables))
			errx(EXIT_USAGE, "try 'metaroce run --help'");
		if (!optarg[strspn(optarg, ", ")])
			errx(EXIT_USAGE, "--%s is empty", options[which].name);
		append_to_variable(variables[which], which == OPTION_DPDK ? " " : ",", optarg);
	}
	if (!mru_config_read(&config, &complaint))
		errx(EXIT_USAGE, "%s", complaint.text);
	if (optind == argc)
		errx(EXIT_USAGE, "run needs a program; try 'metaroce run --help'");
}

/* A directory beside our own, which is bin. An error ends the program with @failure. */
void find_installed(const char *part, char directory[PATH_MAX], int failure)
{
	char self[PATH_MAX];

	if (!realpath("/proc/self/exe", self))
		err(failure, "/proc/self/exe");
	snprintf(directory, PATH_MAX, "%s/%s", dirname(dirname(self)), part);
}

/* LD_PRELOAD cannot hold a path with a space, but the search path can. */
static void add_library(const char *directory)
{
	char library[PATH_MAX + sizeof(LIBRARY)];

	snprintf(library, sizeof(library), "%s/" LIBRARY, directory);
	if (access(library, R_OK))
		err(EXIT_NOT_STARTED, "%s", library);
	if (strpbrk(directory, ":;$"))
		errx(EXIT_NOT_STARTED, "the loader cannot preload from %s", directory);
	if (strstr(getenv("LD_PRELOAD") ?: "", LIBRARY))
		return;
	if (strchr(directory, ' '))
		append_to_variable("LD_LIBRARY_PATH", ":", directory);
	append_to_variable("LD_PRELOAD", ":", strchr(directory, ' ') ? LIBRARY : library);
}

static void require_dpdk_driver(const char *directory)
{
	char driver[PATH_MAX + sizeof(MRU_DPDK_DRIVER)];

	snprintf(driver, sizeof(driver), "%s/" MRU_DPDK_DRIVER, directory);
	if (access(driver, R_OK))
		errx(EXIT_NOT_STARTED,
		     "there is no %s; it comes by 'make dpdk', 'make install-dpdk' or the package metaroce-dpdk",
		     driver);
}

int run_program(int argc, char **argv)
{
	static struct mru_message welcome;
	char directory[PATH_MAX];

	argv[0] = "metaroce run";
	read_options(argc, argv);
	find_installed(LIBRARY_DIRECTORY, directory, EXIT_NOT_STARTED);
	add_library(directory);
	if (*(getenv(MRU_ENV_DPDK) ?: ""))
		require_dpdk_driver(directory);
	/* The program could only say that it finds no device. Our membership ends with the exec. */
	if (mru_hub_attach(directory, &welcome) < 0)
		errx(EXIT_NOT_STARTED, "%s", welcome.complaint.text);
	execvp(argv[optind], argv + optind);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE, "%s", argv[optind]);
}
