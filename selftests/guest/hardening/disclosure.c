// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What kernel memory held before must reach neither a ring nor the wire. These
 * fill it with a mark first, and slub_debug marks the slabs with its poison.
 */

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/mman.h>

#include "lib/harness.h"
#include "lib/mappings.h"

#define MARK		0xa5
#define SLAB_POISON	0x6b
#define LARGE		(256 * KIB)

FIXTURE(disclosure)
{
	struct pair pair;
};

FIXTURE_SETUP(disclosure)
{
	void *pages = mmap(NULL, 32 * MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ASSERT_NE(MAP_FAILED, pages);
	memset(pages, MARK, 32 * MIB);
	munmap(pages, 32 * MIB);
	pair_up(PAIR, (struct config){});
}

FIXTURE_TEARDOWN(disclosure)
{
	pair_close(PAIR);
}

/* Three bytes, as a packet's padding has at most. */
static bool is_marked(const void *data, size_t length)
{
	static const uint8_t marks[][3] = {
		{ MARK, MARK, MARK }, { SLAB_POISON, SLAB_POISON, SLAB_POISON },
	};

	return memmem(data, length, marks[0], 3) || memmem(data, length, marks[1], 3);
}

static struct span filled(struct ibv_pd *pd, size_t length, int byte)
{
	struct span span = memory_new(pd, length, ACCESS_ALL);

	memset(span.data, byte, length);
	expect_anything(span);
	return span;
}

/* Every header that a request, a response or an ack can have, around zeroes. */
static void send_each_kind(const struct pair *pair)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ, READ_WITH_IMM,
	};
	struct span local = filled(pair->a.pd, 8, 0), remote = filled(pair->b.pd, 8, 0);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(opcodes); i++)
		transfer(pair, opcodes[i / 2], part(local, 0, i % 2), remote);
	post(pair->a.qp, atomic_request(1, IBV_WR_ATOMIC_FETCH_AND_ADD, local, remote, 0, 0));
	expect_success(pair->a.send_cq, 1);

	post(pair->a.qp, request(2, IBV_WR_SEND, NOTHING, NOTHING));
	host_await_counter(pair->b.host, "tx_brnr", host_counter(pair->b.host, "tx_brnr") + 1);
	post_recv(pair->b.qp, 3, NOTHING);
	expect_success(pair->b.recv_cq, 3);
	expect_success(pair->a.send_cq, 2);

	remote.rkey ^= 1;
	post(pair->a.qp, request(4, IBV_WR_RDMA_WRITE, local, remote));
	expect_wc(pair->a.send_cq, 4, IBV_WC_REM_ACCESS_ERR);
}

static void count_frames(int fd, unsigned int *frames, unsigned int *marked)
{
	static uint8_t frame[128 * KIB];
	ssize_t length;

	*frames = 0;
	*marked = 0;
	while ((length = recv(fd, frame, sizeof(frame), MSG_DONTWAIT)) > 0) {
		++*frames;
		*marked += is_marked(frame, length);
	}
}

TEST_F(disclosure, packets_carry_nothing_of_earlier_ones)
{
	int fd = host_socket(A->host, AF_PACKET, SOCK_RAW), size = 16 * MIB;
	struct sockaddr_ll all = { .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL) };
	unsigned int frames, marked;

	ASSERT_EQ(0, bind(fd, (struct sockaddr *)&all, sizeof(all)));

	/* Read responses are copied into the pages that headers are cut from. */
	transfer(PAIR, IBV_WR_RDMA_READ, filled(A->pd, LARGE, 0), filled(B->pd, LARGE, MARK));
	count_frames(fd, &frames, &marked);
	ASSERT_GT(marked, 0);
	/* Leaves none of them to be sent again. */
	ASSERT_EQ(0, ibv_destroy_qp(A->qp));
	ASSERT_EQ(0, move_qp(B->qp, IBV_QPS_RESET));
	pair_create_qps(PAIR);
	pair_connect(PAIR);
	count_frames(fd, &frames, &marked);

	ASSERT_EQ(0, setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)));
	send_each_kind(PAIR);
	count_frames(fd, &frames, &marked);
	EXPECT_GT(frames, 30);
	EXPECT_EQ(0, marked);
}

TEST_F(disclosure, rings_hold_nothing_of_earlier_pages)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 1000, .max_sge = 1 } };
	struct mapping rings[MAX_MAPPINGS];
	size_t count;

	ASSERT_NE(NULL, ibv_create_srq(A->pd, &attr));
	send_each_kind(PAIR);
	ASSERT_EQ(0, ibv_resize_cq(A->send_cq, 4 * CQ_ENTRIES));

	count = list_mappings(rings);
	EXPECT_EQ(9, count);
	for (size_t i = 0; i < count; i++)
		EXPECT_FALSE(is_marked(rings[i].start, rings[i].length));
}
