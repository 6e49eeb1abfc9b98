// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * agent DEVICE [PORT]: the application on the device under test.
 *
 * It links to libibverbs alone, and holds one QP with its tags. Each line of input
 * is a command with numbers, and at most one word of hexadecimal after them.
 * "repeat N" may precede one that has no results.
 * Each answer is a line: "ok" and the results, or "error" and an errno.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <infiniband/verbs.h>

#define MEMORY_LEN	(32 << 20)
#define QUEUE_DEPTH	128
#define MAX_TAGS	256
#define MAX_REGIONS	8
#define MAX_NUMBERS	12
#define SEPARATORS	"\n "

static struct ibv_context *context;
static struct ibv_pd *pds[2];
static struct ibv_cq *cq;
static struct ibv_srq *srq;
static struct ibv_qp *tags[MAX_TAGS];
static struct ibv_mr *regions[MAX_REGIONS];
static struct ibv_mw *window;
static int num_regions, port = 1;
static uint8_t *memory;

struct call {
	unsigned long long n[MAX_NUMBERS];
	const char *hex;
	struct ibv_qp *qp;	/* the tag that n[0] names, for a command that takes one */
};

static bool in_memory(unsigned long long offset, unsigned long long len)
{
	return offset <= MEMORY_LEN && len <= MEMORY_LEN - offset;
}

static int from_hex(uint8_t *to, const char *hex, size_t len)
{
	size_t i;

	if (strlen(hex) != 2 * len || hex[strspn(hex, "0123456789abcdef")])
		return EINVAL;
	for (i = 0; i < len; i++)
		to[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	return 0;
}

/* -> width and speed, as in struct ibv_port_attr */
static int do_port(struct call *call)
{
	struct ibv_port_attr attr;
	int err = ibv_query_port(context, port, &attr);

	if (!err)
		printf("ok %u %u", attr.active_width, attr.active_speed);
	return err;
}

/* GID -> its index */
static int do_gid(struct call *call)
{
	struct ibv_gid_entry entry;
	struct ibv_port_attr attr;
	union ibv_gid gid;
	int i, err = from_hex(gid.raw, call->hex, sizeof(gid));

	err = err ?: ibv_query_port(context, port, &attr);
	for (i = 0; !err && i < attr.gid_tbl_len; i++) {
		if (ibv_query_gid_ex(context, port, i, &entry, 0) ||
		    entry.gid_type != IBV_GID_TYPE_ROCE_V2 ||
		    memcmp(entry.gid.raw, gid.raw, sizeof(gid)) != 0)
			continue;
		printf("ok %d", i);
		return 0;
	}
	return err ?: ENOENT;
}

/* -> the type of the next asynchronous event, if there is one */
static int do_event(struct call *call)
{
	struct ibv_async_event event;

	if (ibv_get_async_event(context, &event))
		return errno;
	printf("ok %d", event.event_type);
	ibv_ack_async_event(&event);
	return 0;
}

/* Destroys everything, and zeroes the memory. */
static int do_reset(struct call *call)
{
	struct ibv_async_event event;
	int i, err = 0;

	for (i = MAX_TAGS; i--; tags[i] = NULL)
		err = (tags[i] ? ibv_destroy_qp(tags[i]) : 0) ?: err;
	err = (window ? ibv_dealloc_mw(window) : 0) ?: err;
	err = (srq ? ibv_destroy_srq(srq) : 0) ?: err;
	err = (cq ? ibv_destroy_cq(cq) : 0) ?: err;
	while (num_regions)
		err = ibv_dereg_mr(regions[--num_regions]) ?: err;
	window = NULL;
	srq = NULL;
	cq = NULL;
	while (!ibv_get_async_event(context, &event))
		ibv_ack_async_event(&event);
	return madvise(memory, MEMORY_LEN, MADV_DONTNEED) ? errno : err;
}

/* CQ entries, SRQ entries or 0 -> the CQ's true size */
static int do_queues(struct call *call)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = call->n[1], .max_sge = 1 } };

	if (cq)
		return EEXIST;
	cq = ibv_create_cq(context, call->n[0], NULL, NULL, 0);
	if (!cq)
		return errno;
	srq = call->n[1] ? ibv_create_srq(pds[0], &attr) : NULL;
	if (call->n[1] && !srq)
		return errno;
	printf("ok %d", cq->cqe);
	return 0;
}

/* tag, in the other PD, on the SRQ -> QP number (section 10.6) */
static int do_create(struct call *call)
{
	uint8_t tag = call->n[0];
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_DRIVER, .sq_sig_all = 1, .send_cq = cq, .recv_cq = cq,
		.srq = call->n[2] ? srq : NULL, .cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pds[!!call->n[1]],
	};

	if (!cq || tags[tag] || (tag && !tags[0]))
		return EBADF;
	if (tag) {
		attr.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
		attr.create_flags = IBV_QP_CREATE_SOURCE_QPN;
		attr.source_qpn = tags[0]->qp_num | (uint32_t)tag << 24;
	}
	tags[tag] = ibv_create_qp_ex(context, &attr);
	if (!tags[tag])
		return errno;
	printf("ok %u", tags[tag]->qp_num);
	return 0;
}

/*
 * tag, mask, state, PSN, MTU, peer's QP, GID index, timeout, retry count,
 * RNR retry count, outstanding reads, hop limit, peer's GID
 */
static int do_modify(struct call *call)
{
	const unsigned long long *n = call->n;
	struct ibv_qp_attr attr = {
		.qp_state = n[2], .rq_psn = n[3], .sq_psn = n[3], .path_mtu = n[4],
		.dest_qp_num = n[5], .timeout = n[7], .retry_cnt = n[8], .rnr_retry = n[9],
		.max_rd_atomic = n[10], .max_dest_rd_atomic = n[10], .min_rnr_timer = 1,
		.port_num = port,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
				   IBV_ACCESS_REMOTE_ATOMIC,
		.ah_attr = { .is_global = 1, .port_num = port,
			     .grh = { .sgid_index = n[6], .hop_limit = n[11] } },
	};

	return from_hex(attr.ah_attr.grh.dgid.raw, call->hex, sizeof(union ibv_gid)) ?:
	       ibv_modify_qp(call->qp, &attr, n[1]);
}

/* tag, first PSN to send, first to expect. Verbs has no call for it, so ours is looked up. */
static int do_restart(struct call *call)
{
	int (*reset_tag)(struct ibv_qp *qp, uint32_t sq_psn, uint32_t rq_psn);
	void *provider = dlopen("libmetaroce.so.1", RTLD_NOW | RTLD_NOLOAD);

	reset_tag = dlsym(RTLD_DEFAULT, "metarocedv_reset_tag");
	if (!reset_tag && provider)
		reset_tag = dlsym(provider, "metarocedv_reset_tag");
	return reset_tag ? reset_tag(call->qp, call->n[1], call->n[2]) : EOPNOTSUPP;
}

/* tag -> state */
static int do_state(struct call *call)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	int err = ibv_query_qp(call->qp, &attr, IBV_QP_STATE, &init);

	if (!err)
		printf("ok %d", attr.qp_state);
	return err;
}

/* length, access -> address, lkey, rkey. Every region starts where the memory does. */
static int do_register(struct call *call)
{
	struct ibv_mr *mr;

	if (num_regions == MAX_REGIONS || !in_memory(0, call->n[0]))
		return ERANGE;
	mr = ibv_reg_mr(pds[0], memory, call->n[0], call->n[1]);
	if (!mr)
		return errno;
	regions[num_regions++] = mr;
	printf("ok %zu %u %u", (size_t)memory, mr->lkey, mr->rkey);
	return 0;
}

/* tag, id -> the key of a writable window on the latest region */
static int do_bind(struct call *call)
{
	struct ibv_send_wr *bad, wr = { .wr_id = call->n[1], .opcode = IBV_WR_BIND_MW };
	struct ibv_mr *mr;
	int err;

	if (window || !num_regions)
		return EBADF;
	window = ibv_alloc_mw(pds[0], IBV_MW_TYPE_2);
	if (!window)
		return errno;
	mr = regions[num_regions - 1];
	wr.bind_mw.mw = window;
	wr.bind_mw.rkey = ibv_inc_rkey(window->rkey);
	wr.bind_mw.bind_info = (struct ibv_mw_bind_info){
		mr, (uintptr_t)mr->addr, mr->length, IBV_ACCESS_REMOTE_WRITE,
	};
	err = ibv_post_send(call->qp, &wr, &bad);
	if (!err)
		printf("ok %u", wr.bind_mw.rkey);
	return err;
}

/* tag, id, offset, length, lkey, opcode, flags, address, rkey, immediate, compare or add, swap */
static int do_send(struct call *call)
{
	const unsigned long long *n = call->n;
	struct ibv_sge sge = { (uintptr_t)memory + n[2], n[3], n[4] };
	struct ibv_send_wr *bad, wr = {
		.wr_id = n[1], .sg_list = &sge, .num_sge = !!n[3], .opcode = n[5],
		.send_flags = n[6], .wr.rdma = { n[7], n[8] }, .imm_data = htonl(n[9]),
	};

	if (wr.opcode == IBV_WR_SEND_WITH_INV)
		wr.invalidate_rkey = n[8];
	if (wr.opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.compare_add = n[10];
		wr.wr.atomic.swap = n[11];
		wr.wr.atomic.rkey = n[8];
	}
	return ibv_post_send(call->qp, &wr, &bad);
}

/* tag, id, offset, length, lkey */
static int do_recv(struct call *call)
{
	struct ibv_sge sge = { (uintptr_t)memory + call->n[2], call->n[3], call->n[4] };
	struct ibv_recv_wr *bad, wr = { .wr_id = call->n[1], .sg_list = &sge, .num_sge = 1 };

	if (call->qp->srq)
		return ibv_post_srq_recv(call->qp->srq, &wr, &bad);
	return ibv_post_recv(call->qp, &wr, &bad);
}

/* -> id, status, vendor error, tag, opcode, length, flags, immediate or invalidated key */
static int do_poll(struct call *call)
{
	struct ibv_wc wc = {};
	int count = cq ? ibv_poll_cq(cq, 1, &wc) : -1;

	if (count <= 0)
		return count ? EIO : EAGAIN;
	printf("ok %llu %d %u %u %d %u %u %u", (unsigned long long)wc.wr_id, wc.status,
	       wc.vendor_err, wc.qp_num >> 24, wc.opcode, wc.byte_len, wc.wc_flags,
	       wc.wc_flags & IBV_WC_WITH_INV ? wc.invalidated_rkey : ntohl(wc.imm_data));
	return 0;
}

/* -> how many of the waiting completions were successes, and how many not */
static int do_drain(struct call *call)
{
	int count[2] = {};
	struct ibv_wc wc;

	while (cq && ibv_poll_cq(cq, 1, &wc) > 0)
		count[wc.status != IBV_WC_SUCCESS]++;
	printf("ok %d %d", count[0], count[1]);
	return 0;
}

/* offset, length, bytes */
static int do_store(struct call *call)
{
	if (!in_memory(call->n[0], call->n[1]))
		return ERANGE;
	return from_hex(memory + call->n[0], call->hex, call->n[1]);
}

/* offset, length -> bytes */
static int do_load(struct call *call)
{
	size_t i;

	if (!in_memory(call->n[0], call->n[1]))
		return ERANGE;
	printf("ok ");
	for (i = 0; i < call->n[1]; i++)
		printf("%02x", memory[call->n[0] + i]);
	return 0;
}

static const struct command {
	const char *name;
	int (*run)(struct call *call);
	int numbers;
	bool takes_tag;
	bool prints;
} commands[] = {
	{ "port", do_port, 0, false, true },
	{ "gid", do_gid, 0, false, true },
	{ "event", do_event, 0, false, true },
	{ "reset", do_reset, 0, false, false },
	{ "queues", do_queues, 2, false, true },
	{ "create", do_create, 3, false, true },
	{ "modify", do_modify, 12, true, false },
	{ "restart", do_restart, 3, true, false },
	{ "state", do_state, 1, true, true },
	{ "register", do_register, 2, false, true },
	{ "bind", do_bind, 2, true, true },
	{ "send", do_send, 12, true, false },
	{ "recv", do_recv, 5, true, false },
	{ "poll", do_poll, 0, false, true },
	{ "drain", do_drain, 0, false, true },
	{ "store", do_store, 2, false, false },
	{ "load", do_load, 2, false, true },
	{}
};

static int run(char *line)
{
	const char *name = strsep(&line, SEPARATORS);
	const struct command *command = commands;
	struct call call = {};
	int i, err = 0, times = 1;

	if (line && !strcmp(name, "repeat")) {
		times = strtol(strsep(&line, SEPARATORS), NULL, 10);
		name = strsep(&line, SEPARATORS) ?: "";
	}
	while (command->name && strcmp(command->name, name) != 0)
		command++;
	if (!command->name || times < 1 || (times > 1 && command->prints))
		return EBADMSG;
	for (i = 0; i < command->numbers; i++) {
		char *end, *word = strsep(&line, SEPARATORS);

		if (!word)
			return EBADMSG;
		call.n[i] = strtoull(word, &end, 10);
		if (end == word || *end)
			return EBADMSG;
	}
	call.hex = strsep(&line, SEPARATORS) ?: "";
	call.qp = call.n[0] < MAX_TAGS ? tags[call.n[0]] : NULL;
	if (command->takes_tag && !call.qp)
		return EBADF;
	while (!err && times--)
		err = command->run(&call);
	if (!err && !command->prints)
		printf("ok");
	return err;
}

static void die(const char *what, const char *name)
{
	fprintf(stderr, "agent: cannot %s %s: %s\n", what, name, strerror(errno));
	exit(1);
}

static void open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;

	while (device && *device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	errno = ENODEV;
	context = device && *device ? ibv_open_device(*device) : NULL;
	if (!context)
		die("open", name);
	ibv_free_device_list(list);

	pds[0] = ibv_alloc_pd(context);
	pds[1] = ibv_alloc_pd(context);
	memory = mmap(NULL, MEMORY_LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!pds[0] || !pds[1] || memory == MAP_FAILED ||
	    fcntl(context->async_fd, F_SETFL, O_NONBLOCK))
		die("set up", name);
}

int main(int argc, char **argv)
{
	char *line = NULL, *end = "";
	size_t size;

	if (argc == 3)
		port = strtol(argv[2], &end, 10);
	if (argc < 2 || argc > 3 || *end || port < 1 || port > 255) {
		fprintf(stderr, "usage: agent DEVICE [PORT]\n");
		return 2;
	}
	open_device(argv[1]);
	while (getline(&line, &size, stdin) > 0) {
		int err = run(line);

		if (err)
			printf("error %d", err);
		printf("\n");
		fflush(stdout);
	}
	free(line);
	return 0;
}
