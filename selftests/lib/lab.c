// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "in-process.h"
#include "lab.h"
#include "require.h"

#define LINK_FAULTS	"--loss 10 --delay 500us --reorder 25 --duplicate 2"
#define ALL_FAULTS	LINK_FAULTS " --corrupt 2"
#define OWN_FAULTS	"loss=10 delay=500us reorder=25 duplicate=2 corrupt=2"
/* On the debug kernel, one message of 65,536 packets can take a minute. */
#define HANG_SECONDS	(lab_on_debug_kernel() ? 180 : 30)
#define BUSY_ROUNDS	50

struct host lab_hosts[2] = { { .name = "h0" }, { .name = "h1" } };

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		fail("%s is not set: start this program through its directory's run.sh", name);
	return value;
}

static const char *host_variable(int number, const char *suffix)
{
	char name[32];

	snprintf(name, sizeof(name), "H%d_%s", number, suffix);
	return variable(name);
}

/* The list is never freed, which keeps its devices alive. */
static struct ibv_device *find_device(const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL);

	require(device);
	for (; *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			return *device;
	fail("no RDMA device %s", name);
}

static FILE *open_counter(const struct host *host, const char *name, const char *mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/%s", host->device->ibdev_path, name);
	return fopen(path, mode);
}

/* ib_core would otherwise serve values up to 10 ms old. */
static void uncache_counters(const struct host *host)
{
	FILE *file = open_counter(host, "lifespan", "w");

	require(file && fputs("0", file) >= 0 && !fclose(file));
}

/* Before the harness forks, so that libibverbs loads its providers only once. */
void lab_init(void)
{
	for (int i = 0; i < 2; i++) {
		lab_hosts[i].ip4 = host_variable(i, "IP4");
		lab_hosts[i].ip6 = host_variable(i, "IP6");
		if (lab_in_process())
			continue;
		lab_hosts[i].device = find_device(host_variable(i, "DEVICE"));
		uncache_counters(&lab_hosts[i]);
	}
	/* The library is for this program, and not for the commands that it runs. */
	if (lab_in_process())
		unsetenv("LD_PRELOAD");
	act_as_user();
}

bool lab_in_process(void)
{
	return getenv("SELFTEST_IN_PROCESS");
}

bool host_is_on_dpdk(const struct host *host)
{
	const char *name = getenv("SELFTEST_DPDK");

	return name && (!strcmp(name, host->name) || getenv("SELFTEST_ONE_HOST"));
}

bool both_ends_share_a_dpdk_port(void)
{
	return getenv("SELFTEST_DPDK") && getenv("SELFTEST_ONE_HOST");
}

static void choose_ports(const struct host *host)
{
	static const char *const names[][2] = {
		{ "METAROCE_DPDK", "DPDK_EAL" }, { "METAROCE_ADDRESSES", "DPDK_ADDRESSES" },
		{ "METAROCE_GATEWAYS", "DPDK_GATEWAYS" }, { "METAROCE_MTU", "DPDK_MTU" },
	};
	bool dpdk = host_is_on_dpdk(host);

	if (!getenv("SELFTEST_DPDK"))
		return;
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		require(!setenv(names[i][0], dpdk ? variable(names[i][1]) : "", true));
	require(!setenv("METAROCE_NETDEVS", dpdk ? "" : "eth0", true));
}

/* A device in the process takes its netdev from the environment when it is first listed. */
struct ibv_device *host_device(const struct host *host)
{
	struct ibv_device *device;
	int home;

	if (host->device)
		return host->device;
	/* A program that is only one end has been started on its host. */
	if (getenv("SELFTEST_STAY"))
		return find_device("mru0");
	home = host_enter(host);
	choose_ports(host);
	device = find_device("mru0");
	host_leave(home);
	return device;
}

bool lab_under_tsan(void)
{
	return !strcmp(getenv("SELFTEST_FLAVOUR") ?: "", "tsan");
}

bool lab_on_debug_kernel(void)
{
	return getenv("DEBUG_KERNEL");
}

void lab_shell(const char *format, ...)
{
	char *command;
	va_list args;
	int length;

	va_start(args, format);
	length = vasprintf(&command, format, args);
	va_end(args);
	require(length >= 0);

	act_as_root();
	if (system(command))
		fail("'%s' failed", command);
	act_as_user();
	free(command);
}

/* By the lab's switch, or by the devices themselves, which need no netem in the kernel. */
static void put_faults(const char *lab_options, const char *own_faults)
{
	if (lab_in_process())
		lab_shell("for h in h0 h1; do nsenter --net=/run/netns/$h metaroce impair %s; done",
			  own_faults);
	else if (lab_options)
		lab_shell("\"$LAB\" impair %s", lab_options);
	else
		lab_shell("\"$LAB\" clear");
}

/* Raw Ethernet leaves damage to the link's CRC, which a veth does not have. */
bool lab_corrupts(void)
{
	return strcmp(getenv("LAB_FRAMING") ?: "", "ethernet");
}

/* A change takes seconds, so a file tells the next test how the lab was left. */
void lab_set_faults(bool wanted)
{
	const char *mark = variable("LAB_FAULTS_MARK");
	bool present = !access(mark, F_OK);

	if (wanted == present)
		return;
	if (wanted)
		put_faults(lab_corrupts() ? ALL_FAULTS : LINK_FAULTS, OWN_FAULTS);
	else
		put_faults(NULL, "");
	lab_shell(wanted ? ": >\"$LAB_FAULTS_MARK\"" : "rm \"$LAB_FAULTS_MARK\"");
}

/* One way. NULL takes it away again. */
void lab_set_delay(const char *delay)
{
	char options[32], own[32];

	lab_set_faults(false);
	snprintf(options, sizeof(options), "--delay %s", delay ?: "");
	snprintf(own, sizeof(own), "delay=%s", delay ?: "0s");
	put_faults(delay ? options : NULL, own);
}

struct host lab_add_control_device(int number)
{
	struct host host = { .name = lab_hosts[number].name };
	char name[16];

	host.ip4 = host_variable(number, "CONTROL");
	if (lab_in_process()) {
		require(!setenv("METAROCE_NETDEVS", "control", true));
		return host;
	}
	/* A test that failed has left its device behind. */
	snprintf(name, sizeof(name), "mrcontrol%d", number);
	lab_shell("[ ! -e /sys/class/infiniband/%s ] || rdma link delete %s", name, name);
	lab_shell("nsenter --net=/run/netns/%s rdma link add %s type metaroce netdev control",
		  host.name, name);

	host.device = find_device(name);
	uncache_counters(&host);
	return host;
}

void lab_remove_device(const struct host *host)
{
	if (host->device)
		lab_shell("nsenter --net=/run/netns/%s rdma link delete %s", host->name,
			  ibv_get_device_name(host->device));
}

int host_enter(const struct host *host)
{
	int home = open("/proc/thread-self/ns/net", O_RDONLY);
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/run/netns/%s", host->name);
	fd = open(path, O_RDONLY);
	act_as_root();
	require(home >= 0 && fd >= 0 && !setns(fd, CLONE_NEWNET));
	act_as_user();
	close(fd);
	return home;
}

void host_leave(int home)
{
	act_as_root();
	require(!setns(home, CLONE_NEWNET));
	act_as_user();
	close(home);
}

int host_socket(const struct host *host, int domain, int type)
{
	int home = host_enter(host);
	int fd;

	act_as_root();
	fd = socket(domain, type, 0);
	require(fd >= 0);
	host_leave(home);
	return fd;
}

static long this_tick(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_nsec;
}

/* Until the kernel's next tick, ib_core answers with what it has last read. */
static uint64_t kernel_counter(const struct host *host, const char *name)
{
	static __thread long read_at = -1;
	FILE *file = open_counter(host, name, "r");
	uint64_t value;

	while (this_tick() == read_at)
		usleep(500);
	if (!file || fscanf(file, "%" SCNu64, &value) != 1)
		fail("%s has no counter %s", ibv_get_device_name(host->device), name);
	read_at = this_tick();
	fclose(file);
	return value;
}

uint64_t host_counter(const struct host *host, const char *name)
{
	return host->device ? kernel_counter(host, name) : own_counter(host, name);
}

uint64_t lab_counter(const char *name)
{
	return host_counter(&lab_hosts[0], name) + host_counter(&lab_hosts[1], name);
}

static uint64_t scan_proc(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	char line[512];
	uint64_t value;

	require(file);
	do {
		if (!fgets(line, sizeof(line), file))
			fail("no line of %s matches '%s'", path, format);
	} while (sscanf(line, format, &value) != 1);
	fclose(file);
	return value;
}

uint64_t host_udp_checksum_errors(const struct host *host)
{
	int home = host_enter(host);
	uint64_t errors;

	errors = scan_proc("/proc/thread-self/net/snmp", "Udp: %*u %*u %*u %*u %*u %*u %" SCNu64) +
		 scan_proc("/proc/thread-self/net/snmp6", "Udp6InCsumErrors %" SCNu64);
	host_leave(home);
	return errors;
}

uint64_t host_bytes_sent(const struct host *host, const char *netdev)
{
	int home = host_enter(host);
	char format[64];
	uint64_t bytes;

	snprintf(format, sizeof(format), " %s: %%*u %%*u %%*u %%*u %%*u %%*u %%*u %%*u %%" SCNu64,
		 netdev);
	bytes = scan_proc("/proc/thread-self/net/dev", format);
	host_leave(home);
	return bytes;
}

static uint64_t slab_value(const char *cache, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/kernel/slab/%s/%s", cache, name);
	return scan_proc(path, "%" SCNu64);
}

/* Objects that cannot be reclaimed, without the red zones that slub_debug adds. */
uint64_t kernel_slab_bytes(void)
{
	DIR *directory = opendir("/sys/kernel/slab");
	struct dirent *entry;
	uint64_t bytes = 0;

	require(directory);
	while ((entry = readdir(directory))) {
		const char *cache = entry->d_name;

		if (entry->d_type == DT_DIR && cache[0] != '.' &&
		    !slab_value(cache, "reclaim_account"))
			bytes += slab_value(cache, "objects") * slab_value(cache, "object_size");
	}
	closedir(directory);
	return bytes;
}

void host_await_counter(const struct host *host, const char *name, uint64_t at_least)
{
	struct patience patience = { .what = name };

	while (host_counter(host, name) < at_least)
		keep_waiting(&patience);
}

static void show_counters(const struct host *host)
{
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *directory;

	if (!host->device) {
		lab_shell("nsenter --net=/run/netns/%s metaroce stats | sed 's/^/# /'", host->name);
		return;
	}
	snprintf(path, sizeof(path), "%s/ports/1/hw_counters", host->device->ibdev_path);
	directory = opendir(path);
	if (!directory)
		return;

	fprintf(stderr, "# %s:", host->name);
	while ((entry = readdir(directory))) {
		uint64_t value = entry->d_name[0] == '.' ? 0 : host_counter(host, entry->d_name);

		if (value)
			fprintf(stderr, " %s %" PRIu64, entry->d_name, value);
	}
	fprintf(stderr, "\n");
	closedir(directory);
}

void lab_show_counters(void)
{
	show_counters(&lab_hosts[0]);
	show_counters(&lab_hosts[1]);
}

void keep_waiting(struct patience *patience)
{
	struct timespec now;

	if (patience->rounds++ < BUSY_ROUNDS) {
		sched_yield();
		return;
	}

	usleep(200);
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (patience->rounds == BUSY_ROUNDS + 1)
		patience->since = now.tv_sec;
	if (now.tv_sec - patience->since < HANG_SECONDS)
		return;

	lab_show_counters();
	fail("gave up waiting for %s", patience->what);
}
