// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Nothing pins registered memory, so a program can take it away from under the device. */

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "lib/harness.h"

#define SIZE		MIB
#define IN_FLIGHT	16

enum removal { UNMAP, PROTECT, TRUNCATE };

FIXTURE(gone) { struct pair pair, bystander; };
FIXTURE_VARIANT(gone) { enum removal removal; };
FIXTURE_VARIANT_ADD(gone, unmapped) { UNMAP };
FIXTURE_VARIANT_ADD(gone, protected) { PROTECT };
FIXTURE_VARIANT_ADD(gone, truncated) { TRUNCATE };

FIXTURE_SETUP(gone)
{
	sigset_t all;

	/* As a worker thread would. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	pair_open(PAIR, (struct config){});
	pair_add_connection(&self->bystander, PAIR);
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	if (lab_under_tsan())
		SKIP(return, "TSan does not survive a fault inside its own copies and atomics");
}

FIXTURE_TEARDOWN(gone)
{
	exercise(&self->bystander);
	pair_close(PAIR);
}

static int file;

static struct span map_region(struct ibv_pd *pd)
{
	static struct buffer unmodelled;
	struct ibv_mr *mr;
	uint8_t *data;

	file = memfd_create("region", 0);
	require(file >= 0 && !ftruncate(file, SIZE));
	/* Far from other mappings, so that no later one takes its place. */
	data = mmap((void *)(1UL << 36), SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	require(data != MAP_FAILED);
	mr = ibv_reg_mr(pd, data, SIZE, ACCESS_ALL);
	require(mr);
	return (struct span){ &unmodelled, data, SIZE, mr->lkey, mr->rkey };
}

static void take_away(struct span region, enum removal removal)
{
	if (removal == UNMAP)
		require(!munmap(region.data, SIZE));
	else if (removal == PROTECT)
		require(!mprotect(region.data, SIZE, PROT_NONE));
	else
		require(!ftruncate(file, 0));
}

/* Returns the status of the first request to fail. The last is posted after the removal. */
static enum ibv_wc_status remove_under_traffic(const struct pair *pair, struct request work,
					       struct span region, enum removal removal)
{
	enum ibv_wc_status status = IBV_WC_SUCCESS;

	post_many(pair->a.qp, work, IN_FLIGHT);
	expect_success(pair->a.send_cq, 0);
	take_away(region, removal);
	post(pair->a.qp, work);
	for (int i = 0; i < IN_FLIGHT; i++) {
		struct ibv_wc wc = await_wc(pair->a.send_cq);

		status = status ?: wc.status;
	}
	return status;
}

TEST_F(gone, target_of_writes)
{
	struct span local = memory_new(A->pd, SIZE, 0), region = map_region(B->pd);

	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR,
		  remove_under_traffic(PAIR, request(0, IBV_WR_RDMA_WRITE, local, region), region,
				       variant->removal));
}

TEST_F(gone, source_of_writes)
{
	struct span remote = memory_new(B->pd, SIZE, ACCESS_ALL), region = map_region(A->pd);

	EXPECT_EQ(IBV_WC_LOC_PROT_ERR,
		  remove_under_traffic(PAIR, request(0, IBV_WR_RDMA_WRITE, region, remote), region,
				       variant->removal));
	must(move_qp(B->qp, IBV_QPS_ERR));
	expect_anything(remote);
}

TEST_F(gone, source_of_reads)
{
	struct span local = memory_new(A->pd, SIZE, ACCESS_ALL), region = map_region(B->pd);

	EXPECT_NE(IBV_WC_SUCCESS,
		  remove_under_traffic(PAIR, request(0, IBV_WR_RDMA_READ, local, region), region,
				       variant->removal));
	expect_anything(local);
}

TEST_F(gone, target_of_reads)
{
	struct span remote = memory_new(B->pd, SIZE, ACCESS_ALL), region = map_region(A->pd);

	EXPECT_EQ(IBV_WC_LOC_PROT_ERR,
		  remove_under_traffic(PAIR, request(0, IBV_WR_RDMA_READ, region, remote), region,
				       variant->removal));
}

TEST_F(gone, target_of_atomics)
{
	struct span result = memory_new(A->pd, 8, ACCESS_ALL), region = map_region(B->pd);
	struct request work = atomic_request(0, IBV_WR_ATOMIC_FETCH_AND_ADD, result, region, 1, 0);

	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR,
		  remove_under_traffic(PAIR, work, region, variant->removal));
	expect_anything(result);
}

TEST_F(gone, buffer_of_a_receive)
{
	struct span local = memory_new(A->pd, SIZE, 0), region = map_region(B->pd);

	post_recv(B->qp, 1, region);
	take_away(region, variant->removal);
	post(A->qp, request(2, IBV_WR_SEND, local, NOTHING));
	expect_wc(B->recv_cq, 1, IBV_WC_LOC_PROT_ERR);
	expect_wc(A->send_cq, 2, IBV_WC_REM_OP_ERR);
}

#define HANDLED 42

static void on_fault(int number)
{
	_exit(HANDLED);
}

/* Returns the status of a process that has the device, and then faults by itself. */
static int fault_with(void (*handler)(int))
{
	pid_t child = fork();
	int status;

	if (!child) {
		signal(SIGSEGV, handler);
		host_device(&lab_hosts[0]);
		*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
		_exit(0);
	}
	require(waitpid(child, &status, 0) == child);
	return status;
}

TEST(programs_own_fault_is_its_own)
{
	EXPECT_EQ(HANDLED, WEXITSTATUS(fault_with(on_fault)));
	EXPECT_EQ(SIGSEGV, WTERMSIG(fault_with(SIG_DFL)));
}
