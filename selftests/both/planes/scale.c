// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Many connections at once: 4,000 with SELFTEST_FULL, and otherwise 200. */

#include "planes.h"

#define MESSAGE		(6 * KIB)
#define MOST_MEMORY	(16 * KIB)

struct crowd {
	struct pair pair;
	struct pair *connections;
	struct span local, remote;
	unsigned int count;
	uint64_t slab;
};

static void gather(struct crowd *self)
{
	self->count = getenv("SELFTEST_FULL") ? 4000 : 200;
	self->connections = calloc(self->count, sizeof(*self->connections));
	require(self->connections);
	pair_open(PAIR, (struct config){ .depth = 2 });
	must(ibv_resize_cq(A->send_cq, (int)self->count));
	self->local = memory_new(A->pd, self->count * MESSAGE, ACCESS_ALL);
	self->remote = memory_new(B->pd, self->count * MESSAGE, ACCESS_ALL);

	self->slab = kernel_slab_bytes();
	for (unsigned int i = 0; i < self->count; i++)
		pair_add_connection(&self->connections[i], PAIR);
}

static void post_on_all(const struct crowd *self, enum ibv_wr_opcode opcode)
{
	refill(is_read(opcode) ? self->remote : self->local);
	if (is_read(opcode))
		expect_copy(self->local, self->remote);
	else
		expect_copy(self->remote, self->local);
	for (unsigned int i = 0; i < self->count; i++)
		post(self->connections[i].a.qp, request(i, opcode, slot(self->local, i, MESSAGE),
							slot(self->remote, i, MESSAGE)));
}

static void complete_all(const struct crowd *self)
{
	for (unsigned int i = 0; i < self->count; i++) {
		struct ibv_wc wc = await_wc(A->send_cq);

		if (wc.status)
			fail("connection %lu: %s", wc.wr_id, ibv_wc_status_str(wc.status));
	}
	require(memory_as_expected());
}

TEST(many_connections_survive_a_cut_and_then_idle_in_little_memory)
{
	struct meter meter = meter_start(&lab_hosts[0]);
	static struct crowd crowd;
	struct crowd *self = &crowd;
	uint64_t failovers, each;

	gather(self);
	post_on_all(self, IBV_WR_RDMA_WRITE);
	complete_all(self);
	EXPECT_EQ(ALL_PLANES, meter_read(&meter, IDLE_BYTES));

	failovers = lab_counter("port_failovers");
	lab_shell("tc -n switch2 qdisc add dev h1 root netem loss 100");
	post_on_all(self, IBV_WR_RDMA_WRITE);
	complete_all(self);
	lab_shell("tc -n switch2 qdisc del dev h1 root");
	EXPECT_GT(lab_counter("port_failovers"), failovers);

	post_on_all(self, IBV_WR_RDMA_READ);
	lab_shell("ip -n h1 link set plane1 down");
	complete_all(self);
	post_on_all(self, IBV_WR_RDMA_READ);
	complete_all(self);
	lab_shell("ip -n h1 link set plane1 up");

	if (lab_on_debug_kernel()) {
		pair_close(PAIR);
		SKIP(return, "the data arrived, but KASAN and lockdep inflate the memory");
	}

	/* Rings are not slab. All else is, with ib_core's objects and the mappings. */
	sleep(2);
	each = (kernel_slab_bytes() - self->slab) / (2UL * self->count);
	printf("# %u connections, each end with %lu bytes of slab\n", self->count, each);
	EXPECT_GT(each, KIB);
	EXPECT_LE(each, MOST_MEMORY);
	pair_close(PAIR);
}
