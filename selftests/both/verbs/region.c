// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Registering memory, and registering it again. */

#include "lib/harness.h"

#define SIZE	(9 * KIB)

PAIR_FIXTURE(region, pair_up(PAIR, (struct config){}));

/* @span, with the keys that @mr has now. */
static struct span keyed(struct span span, const struct ibv_mr *mr)
{
	span.lkey = mr->lkey;
	span.rkey = mr->rkey;
	return span;
}

static void expect_denied_write(const struct pair *pair, struct span remote)
{
	post(pair->a.qp, request(1, IBV_WR_RDMA_WRITE, memory_new(pair->a.pd, SIZE, 0), remote));
	expect_wc(pair->a.send_cq, 1, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(region, iova_is_the_address_that_peers_use)
{
	struct span local = memory_new(A->pd, SIZE - 8, 0);
	struct span remote = memory_new(B->pd, SIZE, 0);
	/* ib_core wants the same offset within a page. */
	uint64_t iova = 0x7700000000 + (uintptr_t)remote.data % getpagesize();
	struct ibv_mr *mr = ibv_reg_mr_iova2(B->pd, remote.data, SIZE, iova, ACCESS_ALL);
	struct request write;

	ASSERT_NE(NULL, mr);
	write = request(1, IBV_WR_RDMA_WRITE, local, keyed(remote, mr));
	write.wr.wr.rdma.remote_addr = iova + 8;
	expect_copy(part(remote, 8, 0), local);
	post(A->qp, write);
	expect_success(A->send_cq, 1);

	expect_denied_write(PAIR, keyed(remote, mr));
}

TEST_F(region, unmapped_or_read_only_memory_cannot_be_made_writable)
{
	void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(MAP_FAILED, page);
	EXPECT_REFUSAL(EFAULT, ibv_reg_mr(A->pd, page, 4096, IBV_ACCESS_LOCAL_WRITE));
	EXPECT_REFUSAL(EINVAL, ibv_reg_mr(A->pd, page, 4096, IBV_ACCESS_REMOTE_WRITE));
	ASSERT_EQ(0, munmap(page, 4096));
	EXPECT_REFUSAL(EFAULT, ibv_reg_mr(A->pd, page, 4096, 0));
}

TEST_F(region, rereg_cannot_make_read_only_memory_writable)
{
	void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr;

	ASSERT_NE(MAP_FAILED, page);
	mr = ibv_reg_mr(A->pd, page, 4096, IBV_ACCESS_REMOTE_READ);
	ASSERT_NE(NULL, mr);
	EXPECT_EQ(IBV_REREG_MR_ERR_CMD,
		  ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL));
}

TEST_F(region, rereg_grants_and_revokes_access)
{
	struct span remote = memory_new(B->pd, SIZE, IBV_ACCESS_REMOTE_READ);
	struct ibv_mr *mr = remote.buffer->mr;

	ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL));
	transfer(PAIR, IBV_WR_RDMA_WRITE, memory_new(A->pd, SIZE, 0), keyed(remote, mr));

	ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				  IBV_ACCESS_REMOTE_READ));
	transfer(PAIR, IBV_WR_RDMA_READ, memory_new(A->pd, SIZE, ACCESS_ALL), keyed(remote, mr));
	expect_denied_write(PAIR, keyed(remote, mr));
}

TEST_F(region, rereg_moves_to_other_memory)
{
	struct span old = memory_new(B->pd, SIZE, ACCESS_ALL);
	struct span new = memory_new(B->pd, 2 * SIZE, 0);
	struct ibv_mr *mr = old.buffer->mr;

	ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, new.data, new.length,
				  0));
	transfer(PAIR, IBV_WR_RDMA_WRITE, memory_new(A->pd, 2 * SIZE, 0), keyed(new, mr));
	expect_denied_write(PAIR, keyed(old, mr));
}

TEST_F(region, rereg_moves_to_another_pd)
{
	struct ibv_pd *other = ibv_alloc_pd(B->context);
	struct span remote;
	struct ibv_mr *mr;

	ASSERT_NE(NULL, other);
	remote = memory_new(other, SIZE, ACCESS_ALL);
	mr = remote.buffer->mr;

	ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, B->pd, NULL, 0, 0));
	transfer(PAIR, IBV_WR_RDMA_WRITE, memory_new(A->pd, SIZE, 0), keyed(remote, mr));

	ASSERT_EQ(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0));
	expect_denied_write(PAIR, keyed(remote, mr));
	EXPECT_EQ(EBUSY, ibv_dealloc_pd(other));
}

LOSSY_FIXTURE(revoked);

/* Whenever the last ack is lost, the responder retransmits from a region that is gone. */
TEST_F(revoked, region_can_go_as_soon_as_the_reader_has_its_data)
{
	struct span local;

	pair_up(PAIR, (struct config){ .lossy = true });
	local = memory_new(A->pd, 100, ACCESS_ALL);
	for (int i = 0; i < 200; i++) {
		struct span remote = memory_new(B->pd, local.length, ACCESS_ALL);

		transfer(PAIR, IBV_WR_RDMA_READ, local, remote);
		memory_free(remote);
	}
	EXPECT_EQ(IBV_QPS_RTS, qp_state(B->qp));
}
