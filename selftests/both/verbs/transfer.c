// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Every byte of every operation arrives, whatever the size and the network. */

#include "lib/harness.h"

/* The first four can be inline. */
static const enum ibv_wr_opcode opcodes[] = {
	IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
	IBV_WR_RDMA_READ, READ_WITH_IMM,
};

PAIR_FIXTURE(transfers, {});

FIXTURE_VARIANT(transfers)
{
	struct config config;
	int access;
	size_t largest;
};

FIXTURE_VARIANT_ADD(transfers, ipv4) { {}, ACCESS_ALL, 16 * MIB };
FIXTURE_VARIANT_ADD(transfers, ipv6) { { .ipv6 = true, .mtu = IBV_MTU_1024 }, ACCESS_ALL, MIB };
FIXTURE_VARIANT_ADD(transfers, same_host) { { .same_host = true }, ACCESS_RELAXED, MIB };
FIXTURE_VARIANT_ADD(transfers, mtu_256) { { .mtu = IBV_MTU_256 }, ACCESS_ALL, 128 * KIB };
FIXTURE_VARIANT_ADD(transfers, mtu_8192) {
	{ .mtu = METAROCEDV_MTU_8192, .type = IBV_QPT_DRIVER }, ACCESS_RELAXED, MIB
};

FIXTURE_VARIANT_ADD(transfers, lossy) { { .lossy = true }, ACCESS_ALL, 16 * MIB };
FIXTURE_VARIANT_ADD(transfers, lossy_ipv6) {
	{ .lossy = true, .ipv6 = true, .mtu = IBV_MTU_1024 }, ACCESS_RELAXED, 512 * KIB
};

struct faults {
	uint64_t lost, reordered, duplicated, corrupted;
};

static struct faults count_faults(void)
{
	return (struct faults){
		.lost = lab_counter("rx_retransmits_needed") + lab_counter("rx_timeouts_needed"),
		.reordered = lab_counter("rx_out_of_order"),
		.duplicated = lab_counter("rx_duplicate"),
		.corrupted = lab_counter("rx_bad_crc") + lab_counter("rx_psp_bad") +
			     host_udp_checksum_errors(&lab_hosts[0]) +
			     host_udp_checksum_errors(&lab_hosts[1]),
	};
}

static bool met_every_fault_since(struct faults before)
{
	struct faults now = count_faults();

	return now.lost > before.lost && now.reordered > before.reordered &&
	       now.duplicated > before.duplicated &&
	       (now.corrupted > before.corrupted || !lab_corrupts());
}

/* The two sides are aligned differently, and both regions go on past the message. */
static void transfer_size(const struct pair *pair, enum ibv_wr_opcode opcode, size_t size,
			  int access)
{
	struct span local = memory_new(pair->a.pd, size + 64, access);
	struct span remote = memory_new(pair->b.pd, size + 64, access);

	transfer(pair, opcode, part(local, 3, size), part(remote, 5, size + 32));
	require(memory_as_expected());
	memory_free(local);
	memory_free(remote);
}

/* Faults fall by chance, so a test can miss the rarest. It then goes on until it meets that. */
static void meet_every_fault(const struct pair *pair, enum ibv_wr_opcode opcode, int access,
			     struct faults before)
{
	for (int extra = 0; !met_every_fault_since(before); extra++) {
		require(extra < 100);
		transfer_size(pair, opcode, 64 * mtu_bytes(pair), access);
	}
}

static void sweep(struct pair *pair, struct config config, enum ibv_wr_opcode opcode, int access,
		  size_t largest)
{
	struct faults before = count_faults();
	size_t mtu;

	pair_up(pair, config);
	mtu = mtu_bytes(pair);
	if (lab_on_debug_kernel() && largest > 2 * MIB)
		largest = 2 * MIB;

	const size_t sizes[] = {
		0, 1, 2, 3, 4, 5, 13, 14, 15, 128, mtu / 2, mtu - 1, mtu, mtu + 1,
		2 * mtu - 1, 2 * mtu, 2 * mtu + 1, 64 * KIB - 1, 64 * KIB + 1, largest,
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		transfer_size(pair, opcode, sizes[i], access);
	if (config.lossy)
		meet_every_fault(pair, opcode, access, before);
}

TEST_F(transfers, send_of_each_size)
{
	sweep(PAIR, variant->config, IBV_WR_SEND, variant->access, variant->largest);
}

TEST_F(transfers, send_with_imm_of_each_size)
{
	sweep(PAIR, variant->config, IBV_WR_SEND_WITH_IMM, variant->access, variant->largest);
}

TEST_F(transfers, write_of_each_size)
{
	sweep(PAIR, variant->config, IBV_WR_RDMA_WRITE, variant->access, variant->largest);
}

TEST_F(transfers, write_with_imm_of_each_size)
{
	sweep(PAIR, variant->config, IBV_WR_RDMA_WRITE_WITH_IMM, variant->access, variant->largest);
}

TEST_F(transfers, read_of_each_size)
{
	sweep(PAIR, variant->config, IBV_WR_RDMA_READ, variant->access, variant->largest);
}

TEST_F(transfers, read_with_imm_of_each_size)
{
	sweep(PAIR, variant->config, READ_WITH_IMM, variant->access, variant->largest);
}

TEST_F(transfers, mixed_operations_complete_in_order)
{
	struct faults before = count_faults();

	pair_up(PAIR, variant->config);
	stream(PAIR, 400, 3 * mtu_bytes(PAIR), opcodes, ARRAY_SIZE(opcodes), variant->access);
	if (variant->config.lossy)
		meet_every_fault(PAIR, IBV_WR_SEND, variant->access, before);
}

TEST_F(transfers, send_that_exactly_fills_its_receive)
{
	pair_up(PAIR, variant->config);
	for (size_t size = mtu_bytes(PAIR) - 1; size <= mtu_bytes(PAIR) + 1; size++)
		transfer(PAIR, IBV_WR_SEND, memory_new(A->pd, size, variant->access),
			 memory_new(B->pd, size, variant->access));
}

/* Each piece in a region of its own. Returns their total length. */
static size_t scatter(struct ibv_pd *pd, const size_t *lengths, int access, struct span *pieces,
		      struct ibv_sge *list)
{
	size_t total = 0;

	for (int i = 0; i < MAX_SGE; i++) {
		pieces[i] = part(memory_new(pd, lengths[i] + 16, access), i, lengths[i]);
		list[i] = sge_of(pieces[i]);
		total += lengths[i];
	}
	return total;
}

static void expect_gather(struct span to, const struct span *pieces)
{
	for (size_t i = 0, offset = 0; i < MAX_SGE; offset += pieces[i++].length)
		expect_copy(part(to, offset, 0), pieces[i]);
}

static void expect_scatter(const struct span *pieces, struct span from)
{
	for (size_t i = 0, offset = 0; i < MAX_SGE; offset += pieces[i++].length)
		expect_copy(pieces[i], part(from, offset, pieces[i].length));
}

/* Pieces end before, at and after the ends of packets, and one is empty. */
#define PIECE_LENGTHS(mtu)	{ 1, (mtu) - 1, 7, 0, 2 * (mtu) + 3, (mtu) - 10, (mtu), 5 }

TEST_F(transfers, send_and_write_gather_and_read_scatters)
{
	pair_up(PAIR, variant->config);

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		const size_t lengths[] = PIECE_LENGTHS(mtu_bytes(PAIR));
		struct ibv_sge list[MAX_SGE];
		struct span pieces[MAX_SGE];
		size_t total = scatter(A->pd, lengths, variant->access, pieces, list);
		struct span remote = memory_new(B->pd, total, variant->access);
		struct request work = request(i, opcodes[i], NOTHING, remote);

		if (is_read(opcodes[i]))
			expect_scatter(pieces, remote);
		else
			expect_gather(remote, pieces);

		if (consumes_receive(opcodes[i]))
			post_recv(B->qp, i, is_send(opcodes[i]) ? remote : NOTHING);
		memcpy(work.sge, list, sizeof(list));
		work.wr.num_sge = MAX_SGE;
		post(A->qp, work);

		expect_success(A->send_cq, i);
		if (consumes_receive(opcodes[i]))
			ASSERT_EQ(total, expect_success(B->recv_cq, i).byte_len);
		ASSERT_TRUE(memory_as_expected());
	}
}

TEST_F(transfers, receive_scatters)
{
	struct ibv_sge list[MAX_SGE];
	struct ibv_recv_wr *bad, wr = { .wr_id = 1, .sg_list = list, .num_sge = MAX_SGE };
	struct span local, pieces[MAX_SGE];

	pair_up(PAIR, variant->config);

	const size_t lengths[] = PIECE_LENGTHS(mtu_bytes(PAIR));

	local = memory_new(A->pd, scatter(B->pd, lengths, variant->access, pieces, list), 0);
	expect_scatter(pieces, local);
	ASSERT_EQ(0, ibv_post_recv(B->qp, &wr, &bad));
	post(A->qp, request(2, IBV_WR_SEND, local, NOTHING));

	EXPECT_EQ(local.length, expect_success(B->recv_cq, 1).byte_len);
	expect_success(A->send_cq, 2);
}

/* Under loss, a retransmission that went back to the source would show. */
TEST_F(transfers, inline_data_is_copied_at_posting_and_needs_no_key)
{
	static const size_t sizes[] = { 0, 1, 7, 8, 63, 64, MAX_INLINE - 1, MAX_INLINE };
	struct span local, remote;

	pair_up(PAIR, variant->config);
	local = memory_new(A->pd, MAX_INLINE, 0);
	memory_deregister(local);
	remote = memory_new(B->pd, MAX_INLINE, variant->access);

	for (size_t i = 0; i < 4 * ARRAY_SIZE(sizes); i++) {
		struct message message = {
			i, opcodes[i % 4], IBV_SEND_INLINE, part(local, 0, sizes[i / 4]), remote,
		};

		message_post(PAIR, &message);
		refill(local);
		message_complete(PAIR, &message);
	}
}
