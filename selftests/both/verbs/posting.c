// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What posting refuses, and what it costs in system calls. */

#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "lib/harness.h"

static unsigned long commands;
static int command_error;
static const struct host *doomed;	/* is deleted just before the next command */

/* libibverbs issues every command through this. */
int ioctl(int fd, unsigned long code, ...)
{
	va_list args;
	void *argument;

	va_start(args, code);
	argument = va_arg(args, void *);
	va_end(args);

	commands++;
	if (doomed)
		lab_remove_device(doomed);
	doomed = NULL;
	if (command_error) {
		errno = command_error;
		return -1;
	}
	return syscall(SYS_ioctl, fd, code, argument);
}

static struct ibv_qp_cap capacity(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(ibv_query_qp(qp, &attr, IBV_QP_CAP, &init));
	return attr.cap;
}

PAIR_FIXTURE(posting, pair_up(PAIR, (struct config){ .depth = 10 }));

/* The peer has no receive, so nothing completes meanwhile. */
TEST_F(posting, full_send_queue_refuses_until_a_completion)
{
	uint32_t depth = capacity(A->qp).max_send_wr;

	ASSERT_GE(depth, 10);
	for (uint32_t i = 0; i < depth; i++)
		ASSERT_EQ(0, try_post(A->qp, request(i, IBV_WR_SEND, NOTHING, NOTHING)));

	for (uint32_t i = 0; i < 3 * depth; i++) {
		struct request next = request(depth + i, IBV_WR_SEND, NOTHING, NOTHING);

		ASSERT_EQ(ENOMEM, try_post(A->qp, next));
		post_recv(B->qp, i, NOTHING);
		expect_success(A->send_cq, i);
		ASSERT_EQ(0, try_post(A->qp, next));
		expect_success(B->recv_cq, i);
	}
	ASSERT_EQ(0, move_qp(A->qp, IBV_QPS_RESET));
}

TEST_F(posting, full_receive_queue_refuses_until_a_completion)
{
	uint32_t depth = capacity(B->qp).max_recv_wr;

	ASSERT_GE(depth, 10);
	for (uint32_t i = 0; i < depth; i++)
		ASSERT_EQ(0, try_post_recv(B->qp, i, NOTHING));

	for (uint32_t i = 0; i < 3 * depth; i++) {
		ASSERT_EQ(ENOMEM, try_post_recv(B->qp, depth + i, NOTHING));
		post(A->qp, request(i, IBV_WR_SEND, NOTHING, NOTHING));
		expect_success(B->recv_cq, i);
		ASSERT_EQ(0, try_post_recv(B->qp, depth + i, NOTHING));
		expect_success(A->send_cq, i);
	}
}

TEST_F(posting, malformed_requests_are_refused_and_leave_the_qp_working)
{
	struct ibv_qp_cap cap = capacity(A->qp);
	struct span local = memory_new(A->pd, cap.max_inline_data + 1, ACCESS_ALL);
	struct ibv_sge list[cap.max_send_sge + cap.max_recv_sge + 1];
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_SEND, .sg_list = list };
	struct ibv_recv_wr *bad_recv, recv = { .sg_list = list };
	struct request work;

	memset(list, 0, sizeof(list));
	wr.num_sge = cap.max_send_sge + 1;
	EXPECT_EQ(EINVAL, ibv_post_send(A->qp, &wr, &bad));
	wr.num_sge = -1;
	EXPECT_EQ(EINVAL, ibv_post_send(A->qp, &wr, &bad));
	recv.num_sge = cap.max_recv_sge + 1;
	EXPECT_EQ(EINVAL, ibv_post_recv(A->qp, &recv, &bad_recv));
	recv.num_sge = -1;
	EXPECT_EQ(EINVAL, ibv_post_recv(A->qp, &recv, &bad_recv));

	work = request(1, IBV_WR_SEND, local, NOTHING);
	work.wr.send_flags |= IBV_SEND_INLINE;
	EXPECT_EQ(EINVAL, try_post(A->qp, work));
	work = request(1, IBV_WR_RDMA_READ, part(local, 0, 8), NOTHING);
	work.wr.send_flags |= IBV_SEND_INLINE;
	EXPECT_EQ(EINVAL, try_post(A->qp, work));
	work = request(1, IBV_WR_SEND, NOTHING, NOTHING);
	work.wr.send_flags |= IBV_SEND_IP_CSUM;
	EXPECT_EQ(EINVAL, try_post(A->qp, work));

	EXPECT_EQ(EINVAL, try_post(A->qp, request(1, IBV_WR_TSO, NOTHING, NOTHING)));
	EXPECT_EQ(EINVAL, try_post(A->qp, request(1, 32 + IBV_WR_SEND, NOTHING, NOTHING)));
	EXPECT_EQ(EINVAL, try_post(A->qp, request(1, IBV_WR_BIND_MW, NOTHING, NOTHING)));
	exercise(PAIR);
}

TEST_F(posting, list_is_posted_up_to_its_first_bad_request)
{
	struct ibv_send_wr *bad, sends[4];
	struct ibv_recv_wr *bad_recv, recvs[4];

	for (int i = 0; i < 4; i++) {
		sends[i] = request(i, IBV_WR_SEND, NOTHING, NOTHING).wr;
		sends[i].next = i < 3 ? &sends[i + 1] : NULL;
		recvs[i] = (struct ibv_recv_wr){ .wr_id = i, .next = i < 3 ? &recvs[i + 1] : NULL };
	}
	sends[2].num_sge = -1;
	recvs[2].num_sge = -1;

	EXPECT_EQ(EINVAL, ibv_post_recv(B->qp, recvs, &bad_recv));
	EXPECT_EQ(&recvs[2], bad_recv);
	EXPECT_EQ(EINVAL, ibv_post_send(A->qp, sends, &bad));
	EXPECT_EQ(&sends[2], bad);
	for (int i = 0; i < 2; i++) {
		expect_success(A->send_cq, i);
		expect_success(B->recv_cq, i);
	}
	exercise(PAIR);
}

TEST_F(posting, receiving_and_polling_make_no_system_call)
{
	KERNEL_ONLY("it counts doorbells");
	for (int i = 0; i < 10; i++) {
		unsigned long before = commands;

		post_recv(B->qp, i, NOTHING);
		EXPECT_EQ(before, commands);

		post(A->qp, request(i, IBV_WR_SEND, NOTHING, NOTHING));
		if (!i)
			EXPECT_EQ(before + 1, commands);

		before = commands;
		expect_success(B->recv_cq, i);
		expect_success(A->send_cq, i);
		EXPECT_EQ(before, commands);
	}
}

/* A sender that is held looks at its ring again when the hold ends. */
TEST_F(posting, sends_behind_a_held_one_need_no_doorbell)
{
	unsigned long before;

	KERNEL_ONLY("it counts doorbells");
	post(A->qp, request(0, IBV_WR_SEND, NOTHING, NOTHING));
	host_await_counter(A->host, "tx_brnr_probes", host_counter(A->host, "tx_brnr_probes") + 1);

	before = commands;
	for (int i = 1; i < 10; i++)
		post(A->qp, request(i, IBV_WR_SEND, NOTHING, NOTHING));
	EXPECT_LE(commands - before, 2);

	for (int i = 0; i < 10; i++) {
		post_recv(B->qp, i, NOTHING);
		expect_success(B->recv_cq, i);
		expect_success(A->send_cq, i);
	}
}

/* Some are left to a poller, which must also ask for the next doorbell. */
TEST_F(posting, long_writes_on_one_connection_after_another_all_arrive)
{
	struct request works[8];
	struct pair others[8];

	for (int i = 0; i < 8; i++)
		pair_add_connection(&others[i], PAIR);
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 8; i++) {
			struct span local = memory_new(A->pd, 64 * KIB, 0);
			struct span remote = memory_new(B->pd, 64 * KIB, ACCESS_ALL);

			expect_copy(remote, local);
			works[i] = request(round, IBV_WR_RDMA_WRITE, local, remote);
		}
		for (int i = 0; i < 8; i++)
			post(others[i].a.qp, works[i]);
		for (int i = 0; i < 8; i++)
			expect_success(A->send_cq, round);
	}
}

TEST_F(posting, failed_doorbell_is_reported)
{
	KERNEL_ONLY("it makes a system call fail");
	command_error = EIO;
	EXPECT_EQ(EIO, try_post(A->qp, request(1, IBV_WR_SEND, NOTHING, NOTHING)));
	command_error = 0;
}

/* A caller that saw both an error and a completion would free its buffer twice. */
TEST(request_that_a_removal_flushes_before_its_doorbell_was_posted)
{
	KERNEL_ONLY("it deletes a link");
	for (int receive = 0; receive < 2; receive++) {
		struct host host = lab_add_control_device(0);
		struct pair pair;

		pair_up(&pair, (struct config){ .hosts = { &host }, .same_host = true });
		if (receive) {
			/* A receive needs a doorbell only if a Send waits for it. */
			post(pair.b.qp, request(2, IBV_WR_SEND, NOTHING, NOTHING));
			host_await_counter(&host, "tx_brnr", 1);
			doomed = &host;
			post_recv(pair.a.qp, 1, NOTHING);
		} else {
			doomed = &host;
			post(pair.a.qp, request(1, IBV_WR_SEND, NOTHING, NOTHING));
		}
		ASSERT_EQ(NULL, doomed);
		ASSERT_EQ(1, await_wc(receive ? pair.a.recv_cq : pair.a.send_cq).wr_id);
	}
}
