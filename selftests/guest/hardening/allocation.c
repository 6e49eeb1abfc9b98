// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each set-up path is taken again and again, with its nth allocation failing. */

#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/syscall.h>

#include "lib/harness.h"
#include "metaroce-netlink.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	1800

static int fail_nth;
static unsigned int nth, failures;

/* A test may leave its first allocations alone, and try only some of the rest. */
static unsigned int spared;
static bool sampled;

static void arm(unsigned int n)
{
	char text[16];

	require(pwrite(fail_nth, text, snprintf(text, sizeof(text), "%u", n), 0) > 0);
}

static unsigned int until_failure(void)
{
	char left[16] = {};

	require(pread(fail_nth, left, sizeof(left) - 1, 0) > 0);
	return strtoul(left, NULL, 10);
}

/* False once an attempt has made fewer than @nth allocations. */
static bool disarm(bool succeeded)
{
	bool struck = !until_failure();

	arm(0);
	require(succeeded || (struck && nth));
	failures += !succeeded;
	require(struck || failures);
	return struck;
}

#define NOTHING_TO_UNDO	((void)0)

/* @attempt is true on success, and @undo then follows. The first pass fails nothing. */
#define sweep(attempt, undo) do {					\
	bool more = true;						\
									\
	failures = 0;							\
	for (nth = 0; more; nth += sampled ? 1 + nth / 2 : 1) {		\
		bool succeeded;						\
									\
		arm(nth ? spared + nth : 0);				\
		succeeded = (attempt);					\
		more = disarm(succeeded);				\
		if (succeeded)						\
			({ undo; });					\
	}								\
	printf("# %u failures in %u allocations\n", failures, nth);	\
	fflush(stdout);							\
} while (0)

static void open_fail_nth(void)
{
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	require(fail_nth >= 0);
}

FIXTURE(setup)
{
	struct pair pair;
	void *object;
};

FIXTURE_SETUP(setup)
{
	open_fail_nth();
	pair_up(PAIR, (struct config){ .depth = 4 });
}

FIXTURE_TEARDOWN(setup)
{
	exercise(PAIR);
	pair_close(PAIR);
}

static bool keep(void **slot, void *object)
{
	*slot = object;
	return object;
}

#define sweep_object(create, destroy) \
	sweep(keep(&self->object, create), must(destroy(self->object)))

TEST_F(setup, context_and_pd)
{
	sweep_object(ibv_open_device(A->host->device), ibv_close_device);
	sweep_object(ibv_alloc_pd(A->context), ibv_dealloc_pd);
}

TEST_F(setup, regions_and_windows)
{
	struct span span = memory_new(A->pd, 64 * KIB, 0);
	struct ibv_mr *mr = span.buffer->mr;

	sweep_object(ibv_reg_mr(A->pd, span.data, span.length, ACCESS_ALL), ibv_dereg_mr);
	sweep_object(ibv_alloc_mw(A->pd, IBV_MW_TYPE_2), ibv_dealloc_mw);
	sweep(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL),
	      NOTHING_TO_UNDO);
	sweep(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, span.data, KIB, 0),
	      NOTHING_TO_UNDO);
}

TEST_F(setup, completion_and_shared_queues)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 200, .max_sge = 1 } };
	struct ibv_cq *cq = ibv_create_cq(A->context, 1, NULL, NULL, 0);
	struct ibv_srq *srq = ibv_create_srq(A->pd, &attr);

	ASSERT_TRUE(cq && srq);
	sweep_object(ibv_create_cq(A->context, 200, NULL, A->channel, 0), ibv_destroy_cq);
	sweep_object(ibv_create_srq(A->pd, &attr), ibv_destroy_srq);
	sweep(!ibv_resize_cq(cq, 200), NOTHING_TO_UNDO);
	sweep(!ibv_modify_srq(srq, &attr.attr, IBV_SRQ_MAX_WR), NOTHING_TO_UNDO);
}

TEST_F(setup, connections_and_tags)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_for(A);

	sweep_object(ibv_create_qp_ex(A->context, &attr), ibv_destroy_qp);
	attr.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	attr.create_flags = IBV_QP_CREATE_SOURCE_QPN;
	attr.source_qpn = metarocedv_tag_qpn(end_create_qp(A)->qp_num, 200);
	sweep_object(ibv_create_qp_ex(A->context, &attr), ibv_destroy_qp);
}

static void back_to_init(const struct end *end)
{
	must(move_qp(end->qp, IBV_QPS_RESET));
	end_to_init(end);
}

TEST_F(setup, connecting)
{
	back_to_init(A);
	sweep(!try_rtr(A), back_to_init(A));
	end_to_rtr(A);
	end_to_rts(A);
}

TEST_F(setup, datagrams)
{
	const union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };
	struct ibv_qp_init_attr_ex attr = qp_attr_for(A);
	struct ibv_ah_attr address = peer_address(A);
	struct ibv_qp *qp;

	attr.qp_type = IBV_QPT_UD;
	sweep_object(ibv_create_qp_ex(A->context, &attr), ibv_destroy_qp);
	sweep_object(ibv_create_ah(A->pd, &address), ibv_destroy_ah);
	qp = ibv_create_qp_ex(A->context, &attr);
	ASSERT_NE(NULL, qp);
	sweep(!ibv_attach_mcast(qp, &group, 0), must(ibv_detach_mcast(qp, &group, 0)));
}

static void set_knob(const char *name, int value)
{
	lab_shell("echo %d >/sys/kernel/debug/failslab/%s", value, name);
}

/* Only allocations that cannot sleep, which is all of those on the data path. */
TEST_F(setup, data_path_repeats_what_it_could_not_allocate)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
	};
	uint64_t before = lab_counter("no_memory");

	set_knob("ignore-gfp-wait", 1);
	set_knob("times", -1);
	set_knob("probability", 5);
	stream(PAIR, 300, 20 * KIB, opcodes, ARRAY_SIZE(opcodes), ACCESS_ALL);
	set_knob("probability", 0);
	set_knob("ignore-gfp-wait", 0);
	EXPECT_GT(lab_counter("no_memory"), before);
}

static struct nlmsghdr *begin_message(uint16_t type)
{
	static uint32_t buffer[64];
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST;
	return message;
}

/* Returns an errno. No ack is asked for, because it could fail in its turn. */
static int submit(int fd, const struct nlmsghdr *message)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} answer;

	if (send(fd, message, message->nlmsg_len, 0) < 0)
		return errno;
	if (recv(fd, &answer, sizeof(answer), MSG_DONTWAIT) < 0)
		return errno == EAGAIN ? 0 : errno;
	return -answer.body.error;
}

static int netlink_socket(int protocol)
{
	int home = host_enter(&lab_hosts[0]);
	int fd = socket(AF_NETLINK, SOCK_RAW, protocol);

	host_leave(home);
	require(fd >= 0);
	return fd;
}

static struct nlmsghdr *begin_generic(uint16_t family, uint8_t command)
{
	struct nlmsghdr *message = begin_message(family);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	header->cmd = command;
	return message;
}

static uint16_t find_family(int fd)
{
	struct nlmsghdr *message = begin_generic(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	uint32_t answer[256];
	struct nlattr *attr;

	mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, METAROCE_GENL_NAME);
	require(send(fd, message, message->nlmsg_len, 0) > 0);
	require(recv(fd, answer, sizeof(answer), 0) > 0);
	mnl_attr_for_each(attr, (struct nlmsghdr *)answer, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			return mnl_attr_get_u16(attr);
	fail("no netlink family");
}

TEST_F(setup, profile)
{
	int fd = netlink_socket(NETLINK_GENERIC);
	struct nlmsghdr *message = begin_generic(find_family(fd), METAROCE_CMD_PROFILE_SET);

	mnl_attr_put_strz(message, METAROCE_A_DEVICE, ibv_get_device_name(A->host->device));
	mnl_attr_put_strz(message, METAROCE_A_PROFILE, "spare");
	sweep(!submit(fd, message), NOTHING_TO_UNDO);
}

FIXTURE(unloaded) {};

/* Leaves h0's bond without a device, and its namespace without our sockets. */
FIXTURE_SETUP(unloaded)
{
	open_fail_nth();
	lab_shell("[ ! -e /sys/module/metaroce ] || rmmod metaroce");
}

FIXTURE_TEARDOWN(unloaded)
{
	lab_shell("modprobe metaroce");
}

/* The module's own come last. The tracing core warns if one of its earlier ones fails. */
#define MODULE_ALLOCATIONS	128

TEST_F(unloaded, module)
{
	const unsigned int plenty = 1000000;
	int fd = open("/run/vm/metaroce.ko", O_RDONLY);

	ASSERT_LE(0, fd);
	arm(plenty);
	ASSERT_EQ(0, syscall(SYS_finit_module, fd, "", 0));
	spared = plenty - until_failure() - MODULE_ALLOCATIONS;
	arm(0);
	ASSERT_EQ(0, syscall(SYS_delete_module, "metaroce", 0));
	sweep(!syscall(SYS_finit_module, fd, "", 0),
	      require(!syscall(SYS_delete_module, "metaroce", 0)));
}

static void delete_link(void)
{
	lab_shell("rdma link delete spare");
}

TEST_F(unloaded, link_on_a_bond)
{
	struct nlmsghdr *message =
		begin_message(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_NEWLINK));
	int fd = netlink_socket(NETLINK_RDMA);

	mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_DEV_NAME, "spare");
	mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_LINK_TYPE, "metaroce");
	mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_NDEV_NAME, "eth0");
	lab_shell("modprobe metaroce");

	/* A name that is taken stops it where ib_core's thousands of allocations would begin. */
	lab_shell("nsenter --net=/run/netns/h1 rdma link add spare type metaroce netdev eth0");
	sweep(submit(fd, message) == EEXIST, NOTHING_TO_UNDO);
	delete_link();

	spared = nth;
	sampled = true;
	sweep(!submit(fd, message), delete_link());
	lab_shell("[ -z \"$(nsenter --net=/run/netns/h0 ss -Hlun)\" ]");
	lab_shell("! ls /sys/bus/platform/devices | grep metaroce");
}
