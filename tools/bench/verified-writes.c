// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Stream plain RDMA Writes from one device to another, check every byte, and print
 * the goodput.
 *
 * Both ends are in this process, which the lab allows because every namespace sees
 * every device. So a Write is checked as soon as it completes, and a completion that
 * comes before its data is caught.
 */

#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include <infiniband/verbs.h>

#define MIB		(1 << 20)
#define BAD_USAGE	2
#define MAX_DEPTH	4096
#define READS_AT_ONCE	16

/*
 * Successive Writes start at successive words of the source, and come round after this
 * many. It exceeds the depth, so a Write always differs from the one that it replaces.
 */
#define SHIFTS		(MAX_DEPTH + 1)

static const char usage[] =
	"usage: verified-writes [OPTION...] DEVICE GID-INDEX DEVICE GID-INDEX\n"
	"Write from the first device to the second, and check every byte at each completion.\n"
	"\n"
	"  --size BYTES        of each Write, with K or M for KiB or MiB (default: 64K)\n"
	"  --depth N           Writes that are posted at a time (default: 16)\n"
	"  --duration SECONDS  post for this long, or until SIGINT (default: 10)\n"
	"  --rnr-retry N       0 to 7, which is for ever (default: 7)\n"
	"  --read              the first device Reads from the second instead\n"
	"  --relaxed           register the target with IBV_ACCESS_RELAXED_ORDERING\n"
	"\n"
	"The goodput is taken from the first posting to the last completion.\n";

static struct {
	size_t size;
	unsigned int depth, seconds, rnr_retry;
	bool relaxed, read;
} options = { .size = 64 << 10, .depth = 16, .seconds = 10, .rnr_retry = 7 };

struct end {
	struct ibv_context *context;
	int gid_index;
	union ibv_gid gid;
	enum ibv_mtu mtu;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
};

static volatile sig_atomic_t stopping;

static void stop_posting(int number)
{
	stopping = 1;
}

/* For a verb that returns 0 or an errno. */
static void must(int err, const char *what)
{
	if (err)
		error(EXIT_FAILURE, err, "cannot %s", what);
}

/* For a verb that returns an object. */
static void *made(void *object, const char *what)
{
	if (!object)
		error(EXIT_FAILURE, errno, "cannot make %s", what);
	return object;
}

static unsigned long parse_number(const char *name, const char *text, unsigned long least,
				  unsigned long most)
{
	char *suffix;
	unsigned long value = strtoul(text, &suffix, 10);
	int shift = !strcmp(suffix, "K") ? 10 : !strcmp(suffix, "M") ? 20 : 0;

	if (suffix == text || (*suffix && !shift) || value > most >> shift || value < least)
		error(BAD_USAGE, 0, "%s must be from %lu to %lu, not '%s'", name, least, most,
		      text);
	return value << shift;
}

static void parse_options(int argc, char **argv)
{
	static const struct option names[] = {
		{ "size", required_argument, NULL, 's' },
		{ "depth", required_argument, NULL, 't' },
		{ "duration", required_argument, NULL, 'D' },
		{ "rnr-retry", required_argument, NULL, 'r' },
		{ "relaxed", no_argument, NULL, 'x' },
		{ "read", no_argument, NULL, 'R' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "", names, NULL)) != -1) {
		switch (option) {
		case 's':
			options.size = parse_number("--size", optarg, 1, 1024UL * MIB);
			break;
		case 't':
			options.depth = parse_number("--depth", optarg, 1, MAX_DEPTH);
			break;
		case 'D':
			options.seconds = parse_number("--duration", optarg, 1, 1000000);
			break;
		case 'r':
			options.rnr_retry = parse_number("--rnr-retry", optarg, 0, 7);
			break;
		case 'x':
			options.relaxed = true;
			break;
		case 'R':
			options.read = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			exit(BAD_USAGE);
		}
	}
	if (argc - optind != 4) {
		fputs(usage, stderr);
		exit(BAD_USAGE);
	}
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = made(ibv_get_device_list(NULL), "a list of devices");
	struct ibv_device **device = list;
	struct ibv_context *context;

	while (*device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	if (!*device)
		error(BAD_USAGE, 0, "there is no RDMA device '%s'", name);
	context = made(ibv_open_device(*device), "a context");
	ibv_free_device_list(list);
	return context;
}

static void open_end(struct end *end, const char *device, const char *gid_index, size_t length,
		     unsigned int access)
{
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = options.depth, .max_send_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};
	struct ibv_gid_entry entry;
	struct ibv_port_attr port;
	struct ibv_pd *pd;
	void *memory;

	end->gid_index = parse_number("GID-INDEX", gid_index, 0, 255);
	end->context = open_device(device);
	if (ibv_query_gid_ex(end->context, 1, end->gid_index, &entry, 0))
		error(BAD_USAGE, 0, "%s has no GID %d", device, end->gid_index);
	end->gid = entry.gid;
	must(ibv_query_port(end->context, 1, &port), "query the port");
	end->mtu = port.active_mtu;

	pd = made(ibv_alloc_pd(end->context), "a PD");
	end->channel = made(ibv_create_comp_channel(end->context), "a completion channel");
	end->cq = made(ibv_create_cq(end->context, options.depth, NULL, end->channel, 0), "a CQ");
	attr.send_cq = end->cq;
	attr.recv_cq = end->cq;
	end->qp = made(ibv_create_qp(pd, &attr), "a QP");

	/* A shared mapping shows in /proc/PID/map_files, where our own test spoils it. */
	memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		error(EXIT_FAILURE, errno, "cannot allocate %zu bytes", length);
	end->mr = made(ibv_reg_mr(pd, memory, length, access), "a memory region");
}

static void connect_end(const struct end *end, const struct end *peer)
{
	struct ibv_qp_attr attr = {
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
		.max_rd_atomic = READS_AT_ONCE,
		.max_dest_rd_atomic = READS_AT_ONCE,
		.port_num = 1,
		.ah_attr = {
			.grh = { .dgid = peer->gid, .sgid_index = end->gid_index, .hop_limit = 64 },
			.is_global = 1,
			.port_num = 1,
		},
		.path_mtu = end->mtu < peer->mtu ? end->mtu : peer->mtu,
		.dest_qp_num = peer->qp->qp_num,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = options.rnr_retry,
	};
	static const struct {
		enum ibv_qp_state state;
		int mask;
	} steps[] = {
		{ IBV_QPS_INIT, IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT },
		{ IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER },
		{ IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			       IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC },
	};

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
		attr.qp_state = steps[i].state;
		must(ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | steps[i].mask), "connect a QP");
	}
}

/* xorshift64 */
static void fill_with_noise(uint64_t *words, size_t count)
{
	uint64_t state = 0x4d657461526f4345;

	while (count--) {
		state ^= state << 13;
		state ^= state >> 7;
		state ^= state << 17;
		*words++ = state;
	}
}

static uint8_t *source_of(const struct end *sender, uint64_t id)
{
	return (uint8_t *)sender->mr->addr + id % SHIFTS * sizeof(uint64_t);
}

static uint8_t *target_of(const struct end *receiver, uint64_t id)
{
	return (uint8_t *)receiver->mr->addr + id % options.depth * options.size;
}

static void post_write(const struct end *sender, const struct end *receiver, uint64_t id)
{
	struct ibv_sge sge = { (uintptr_t)source_of(sender, id), options.size, sender->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.wr.rdma = { (uintptr_t)target_of(receiver, id), receiver->mr->rkey },
	};

	if (options.read) {
		sge = (struct ibv_sge){ wr.wr.rdma.remote_addr, options.size, receiver->mr->lkey };
		wr.opcode = IBV_WR_RDMA_READ;
		wr.wr.rdma.remote_addr = (uintptr_t)source_of(sender, id);
		wr.wr.rdma.rkey = sender->mr->rkey;
	}
	must(ibv_post_send((options.read ? receiver : sender)->qp, &wr, &bad), "post a request");
}

/* This sleeps, because an emulated guest has no CPU to spare for polling. */
static struct ibv_wc await_completion(const struct end *end)
{
	bool armed = false;
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *context;
	int count;

	while (!(count = ibv_poll_cq(end->cq, 1, &wc))) {
		if (!armed)
			must(ibv_req_notify_cq(end->cq, 0), "arm the CQ");
		else if (!ibv_get_cq_event(end->channel, &cq, &context))
			ibv_ack_cq_events(cq, 1);
		else if (errno != EINTR)
			error(EXIT_FAILURE, errno, "cannot wait for a completion");
		armed = !armed;
	}
	if (count < 0)
		error(EXIT_FAILURE, 0, "cannot poll the CQ");
	return wc;
}

static const char *operation(void)
{
	return options.read ? "Read" : "Write";
}

static void complete_write(const struct end *sender, const struct end *receiver, uint64_t id)
{
	struct ibv_wc wc = await_completion(options.read ? receiver : sender);

	if (wc.status != IBV_WC_SUCCESS)
		error(EXIT_FAILURE, 0, "%s %" PRIu64 " failed: %s", operation(), wc.wr_id,
		      ibv_wc_status_str(wc.status));
	if (wc.wr_id != id)
		error(EXIT_FAILURE, 0, "%s %" PRIu64 " completed before %" PRIu64, operation(),
		      wc.wr_id, id);
	if (memcmp(target_of(receiver, id), source_of(sender, id), options.size) != 0)
		error(EXIT_FAILURE, 0, "%s %" PRIu64 " completed with wrong bytes", operation(),
		      id);
}

static double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void stream(const struct end *sender, const struct end *receiver)
{
	uint64_t posted = 0, completed = 0;
	double started = seconds_now(), seconds;

	do {
		/* A signal may come at any time, and one Write must be there to wait for. */
		while (posted == completed || (!stopping && posted - completed < options.depth))
			post_write(sender, receiver, posted++);
		complete_write(sender, receiver, completed++);
		seconds = seconds_now() - started;
		if (seconds >= options.seconds)
			stopping = 1;
	} while (!stopping || completed < posted);

	printf("%.2f MiB/s: %" PRIu64 " %ss of %zu bytes in %.1f s into %s memory, %s\n",
	       (double)(completed * options.size) / MIB / seconds, completed, operation(),
	       options.size, seconds, options.relaxed ? "relaxed" : "ordered",
	       "every byte checked");
}

int main(int argc, char **argv)
{
	struct end sender, receiver;	/* of the data */
	char **from, **to;
	size_t words;

	parse_options(argc, argv);
	from = argv + optind + 2 * options.read;
	to = argv + optind + 2 * !options.read;

	words = options.size / sizeof(uint64_t) + SHIFTS;
	open_end(&sender, from[0], from[1], words * sizeof(uint64_t),
		 options.read ? IBV_ACCESS_REMOTE_READ : 0);
	open_end(&receiver, to[0], to[1], options.depth * options.size,
		 IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
		 (options.relaxed ? IBV_ACCESS_RELAXED_ORDERING : 0));
	fill_with_noise(sender.mr->addr, words);
	connect_end(&receiver, &sender);
	connect_end(&sender, &receiver);

	signal(SIGINT, stop_posting);
	stream(&sender, &receiver);
	return 0;
}
