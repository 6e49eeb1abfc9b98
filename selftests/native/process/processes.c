// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What becomes of a process harms no other, and its peers are told. */

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <rdma/rdma_user_cm.h>

#include "lib/harness.h"

#define SIZE		(256 * KIB)
#define IN_FLIGHT	8

/* A process on h1 that offers memory, and then calls no verb. Our end is pair.a. */
struct target {
	pid_t pid;
	int channel;
	struct pair pair;
	struct ibv_qp qp;
	struct span local, remote;
};

enum order { ORDER_EXIT, ORDER_EXEC };

/* Replaces @data with the other process's. */
static void swap_with_peer(const struct target *target, void *data, size_t length)
{
	require(send(target->channel, data, length, 0) == length);
	require(recv(target->channel, data, length, MSG_WAITALL) == length);
}

static void connect_processes(struct target *target, const struct host *host)
{
	struct pair *pair = &target->pair;

	pair_open(pair, (struct config){ .hosts = { host }, .same_host = true });
	pair->a.qp = end_create_qp(&pair->a);
	pair->b.qp = &target->qp;
	target->qp.qp_num = pair->a.qp->qp_num;
	target->local = memory_new(pair->a.pd, SIZE, ACCESS_ALL);
	target->remote = target->local;
	swap_with_peer(target, &target->qp.qp_num, sizeof(target->qp.qp_num));
	swap_with_peer(target, &pair->b.gid, sizeof(pair->b.gid));
	end_to_init(&pair->a);
	end_to_rtr(&pair->a);
	end_to_rts(&pair->a);
	swap_with_peer(target, &target->remote, sizeof(target->remote));
}

static void __attribute__((noreturn)) be_the_target(struct target *target)
{
	enum order order = ORDER_EXIT;

	connect_processes(target, &lab_hosts[1]);
	if (recv(target->channel, &order, sizeof(order), 0) > 0 && order == ORDER_EXEC)
		execlp("sleep", "sleep", "600", NULL);
	_exit(0);
}

static void start_target(struct target *target)
{
	int ends[2];

	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	target->pid = fork();
	target->channel = ends[!target->pid];
	close(ends[!!target->pid]);
	if (!target->pid)
		be_the_target(target);
}

static void end_target(const struct target *target)
{
	kill(target->pid, SIGKILL);
	waitpid(target->pid, NULL, 0);
}

/* What is Written comes back by a Read. */
static void exercise_target(const struct target *target)
{
	const struct end *end = &target->pair.a;
	struct span echo = memory_new(end->pd, SIZE, ACCESS_ALL);

	refill(target->local);
	expect_copy(echo, target->local);
	post_both(end->qp, request(1, IBV_WR_RDMA_WRITE, target->local, target->remote),
		  request(2, IBV_WR_RDMA_READ, echo, target->remote));
	expect_success(end->send_cq, 1);
	expect_success(end->send_cq, 2);
	require(memory_as_expected());
	memory_free(echo);
}

static void post_writes(const struct target *target, int count)
{
	post_many(target->pair.a.qp, request(0, IBV_WR_RDMA_WRITE, target->local, target->remote),
		  count);
}

/* Keeps Writes flowing to @victim until one fails, and uses @bystander all the while. */
static enum ibv_wc_status write_until_failure(const struct target *victim,
					      const struct target *bystander)
{
	struct patience patience = { .what = "an error" };
	struct ibv_wc wc;

	for (;; keep_waiting(&patience)) {
		exercise_target(bystander);
		while (ibv_poll_cq(victim->pair.a.send_cq, 1, &wc) > 0) {
			if (wc.status != IBV_WC_SUCCESS)
				return wc.status;
			post_writes(victim, 1);
		}
		/* The error takes seconds to come, and other tests want the CPU. */
		usleep(20000);
	}
}

FIXTURE(targets) { struct target victim, bystander; };

FIXTURE_SETUP(targets)
{
	start_target(&self->victim);
	start_target(&self->bystander);
	connect_processes(&self->victim, &lab_hosts[0]);
	connect_processes(&self->bystander, &lab_hosts[0]);
	exercise_target(&self->victim);
	post_writes(&self->victim, IN_FLIGHT);
}

FIXTURE_TEARDOWN(targets)
{
	exercise_target(&self->bystander);
	end_target(&self->victim);
	end_target(&self->bystander);
}

TEST_F(targets, killed_one_gives_its_peer_an_error)
{
	ASSERT_EQ(0, kill(self->victim.pid, SIGKILL));
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, write_until_failure(&self->victim, &self->bystander));
}

TEST_F(targets, stopped_one_gives_its_peer_an_error)
{
	ASSERT_EQ(0, kill(self->victim.pid, SIGSTOP));
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, write_until_failure(&self->victim, &self->bystander));
}

TEST_F(targets, one_that_execs_gives_its_peer_an_error)
{
	enum order order = ORDER_EXEC;

	ASSERT_EQ(sizeof(order), send(self->victim.channel, &order, sizeof(order), 0));
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, write_until_failure(&self->victim, &self->bystander));
	EXPECT_EQ(0, waitpid(self->victim.pid, NULL, WNOHANG));
}

TEST_F(targets, one_that_is_stopped_for_a_moment_loses_nothing)
{
	ASSERT_EQ(0, kill(self->victim.pid, SIGSTOP));
	ASSERT_EQ(self->victim.pid, waitpid(self->victim.pid, NULL, WUNTRACED));
	post_writes(&self->victim, IN_FLIGHT);
	exercise_target(&self->bystander);
	ASSERT_EQ(0, kill(self->victim.pid, SIGCONT));
	for (int i = 0; i < 2 * IN_FLIGHT; i++)
		expect_success(self->victim.pair.a.send_cq, i % IN_FLIGHT);
	exercise_target(&self->victim);
}

PAIR_FIXTURE(own, pair_up(PAIR, (struct config){}));

static void __attribute__((noreturn)) be_the_child(const struct pair *inherited)
{
	struct ibv_wc wc;
	struct pair own;

	require(ibv_poll_cq(inherited->a.send_cq, 1, &wc) < 0);
	require(ibv_destroy_qp(inherited->a.qp) == EIO);
	require(!ibv_close_device(inherited->b.context));
	pair_up(&own, (struct config){});
	transfer(&own, IBV_WR_SEND, memory_new(own.a.pd, SIZE, 0),
		 memory_new(own.b.pd, SIZE, ACCESS_ALL));
	exit(0);
}

TEST_F(own, child_of_a_fork_has_a_device_of_its_own)
{
	struct span local = memory_new(A->pd, SIZE, 0);
	struct span remote = memory_new(B->pd, SIZE, ACCESS_ALL);
	int status = -1;

	if (getenv("SELFTEST_FLAVOUR"))
		SKIP(return, "a sanitizer's malloc() can stay locked in the child of a fork");
	expect_copy(remote, local);
	for (int round = 0; round < 10; round++) {
		pid_t child;

		post_many(A->qp, request(0, IBV_WR_RDMA_WRITE, local, remote), IN_FLIGHT);
		fflush(NULL);
		child = fork();
		if (!child)
			be_the_child(PAIR);
		for (int i = 0; i < IN_FLIGHT; i++)
			expect_success(A->send_cq, i);
		while (!waitpid(child, &status, WNOHANG))
			transfer(PAIR, IBV_WR_RDMA_WRITE, local, remote);
		ASSERT_EQ(0, status);
	}
}

static void __attribute__((noreturn)) close_all_and_exit(const char *path)
{
	struct ibv_context *context = ibv_open_device(host_device(&lab_hosts[0]));

	require(context);
	closefrom(STDERR_FILENO + 1);
	for (int i = 0; i < 64; i++)
		require(open(path, O_RDWR) >= 0);
	for (struct patience patience = { .what = "EIO" }; ibv_alloc_pd(context);)
		keep_waiting(&patience);
	require(errno == EIO && ibv_open_device(host_device(&lab_hosts[0])));
	exit(0);
}

TEST(program_that_closes_all_descriptors_keeps_its_files_whole)
{
	char path[] = "/run/tmp/own-XXXXXX";
	int status, file = mkstemp(path);
	pid_t child;

	if (lab_under_tsan())
		SKIP(return, "TSan takes the closing for a race");
	ASSERT_GE(file, 0);
	fflush(NULL);
	child = fork();
	if (!child)
		close_all_and_exit(path);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
	EXPECT_EQ(0, lseek(file, 0, SEEK_END));
	unlink(path);
}

/* It asks as librdmacm does, to destroy an id that does not exist. */
TEST(child_cannot_use_its_parents_rdma_cm_channel)
{
	const struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_destroy_id body;
	} request = { { RDMA_USER_CM_CMD_DESTROY_ID, sizeof(request.body), 0 }, {} };
	int channel, status;
	pid_t child;

	host_enter(&lab_hosts[0]);
	channel = open("/dev/infiniband/rdma_cm", O_RDWR);
	ASSERT_EQ(0, fstat(channel, &(struct stat){}));
	ASSERT_EQ(-1, write(channel, &request, sizeof(request)));
	ASSERT_EQ(ENOENT, errno);
	child = fork();
	if (!child)
		_exit(write(channel, &request, sizeof(request)) < 0 ? errno : 0);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(EIO, WEXITSTATUS(status));
}

/* pyverbs does this, when Python collects a context before what is in it. */
TEST(objects_of_a_closed_context_give_errors)
{
	struct ibv_mr *mr;
	struct pair pair;

	pair_up(&pair, (struct config){});
	mr = memory_new(pair.a.pd, KIB, 0).buffer->mr;
	ASSERT_EQ(0, ibv_close_device(pair.a.context));
	EXPECT_EQ(EIO, ibv_destroy_qp(pair.a.qp));
	EXPECT_EQ(EIO, ibv_destroy_cq(pair.a.send_cq));
	EXPECT_EQ(EIO, ibv_dereg_mr(mr));
	EXPECT_EQ(EIO, ibv_dealloc_pd(pair.a.pd));
}

static long wakeups(void)
{
	struct rusage all, mine;

	require(!getrusage(RUSAGE_SELF, &all) && !getrusage(RUSAGE_THREAD, &mine));
	return all.ru_nvcsw + all.ru_nivcsw - mine.ru_nvcsw - mine.ru_nivcsw;
}

static long cpu_us(void)
{
	struct rusage all;

	require(!getrusage(RUSAGE_SELF, &all));
	return (all.ru_utime.tv_sec + all.ru_stime.tv_sec) * 1000000 + all.ru_utime.tv_usec +
	       all.ru_stime.tv_usec;
}

/* Its threads neither wake up nor spin. */
TEST_F(own, idle_device_uses_no_cpu)
{
	struct patience patience = { .what = "the device to fall idle" };
	long woken, used;

	if (lab_under_tsan())
		SKIP(return, "TSan has a thread of its own");
	exercise(PAIR);
	do {
		keep_waiting(&patience);
		woken = wakeups();
		used = cpu_us();
		sleep(2);
	} while (wakeups() != woken || cpu_us() > used + 10000);
	exercise(PAIR);
}
