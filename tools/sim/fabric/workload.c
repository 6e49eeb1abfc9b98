// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <math.h>
#include <stdlib.h>

#include "stream.h"
#include "topology.h"
#include "workload.h"

static u64 unless_timed(u64 bytes)
{
	return opt.time == UNSET ? bytes : ENDLESS;
}

static void exchange(u32 *a, u32 *b)
{
	u32 was_a = *a;

	*a = *b;
	*b = was_a;
}

/* Partners are on different leaves, unless one leaf has most of the hosts. */
static bool apart(u32 a, u32 b)
{
	return 2 * opt.leaf_size <= opt.nodes ? leaf_of(a) != leaf_of(b) : a != b;
}

static void start_permutation(void)
{
	u32 *partner = must_alloc(opt.nodes * sizeof(*partner));
	u32 i, other;

	for (i = 0; i < opt.nodes; i++) {
		partner[i] = i;
		exchange(&partner[i], &partner[random_in(0, i)]);
	}
	for (i = 0; i < opt.nodes; i++) {
		while (!apart(i, partner[i])) {
			other = random_in(0, opt.nodes - 1);
			if (apart(other, partner[i]))
				exchange(&partner[i], &partner[other]);
		}
	}
	for (i = 0; i < opt.senders * opt.connections; i++)
		stream_start(qp_connect(i % opt.senders, partner[i % opt.senders]),
			     unless_timed(opt.size), ENDLESS);
	free(partner);
}

/* The ring visits the leaves in turn, so that every hop crosses a spine. */
static u32 next_in_ring(u32 host)
{
	if (host + opt.leaf_size < opt.nodes)
		return host + opt.leaf_size;
	return (host % opt.leaf_size + 1) % min(opt.leaf_size, opt.nodes);
}

/* A host starts with its own chunk, and passes on each message as it completes. */
static void start_allreduce(void)
{
	u64 chunk = opt.size / opt.nodes, total = unless_timed(2 * (opt.nodes - 1) * chunk);
	struct stream *first = stream_start(qp_connect(0, next_in_ring(0)), total, chunk);
	struct stream *last = first;
	u32 host;

	for (host = next_in_ring(0); host; host = next_in_ring(host)) {
		last->feeds = stream_start(qp_connect(host, next_in_ring(host)), total, chunk);
		last = last->feeds;
	}
	last->feeds = first;
}

static void start_alltoall(void)
{
	u64 total = unless_timed(opt.size / opt.nodes);
	u32 a, b;

	for (a = 0; a < opt.nodes; a++) {
		for (b = 0; b < a; b++) {
			struct qp *qp = qp_connect(a, b);

			stream_start(qp, total, ENDLESS);
			stream_start(qp->remote, total, ENDLESS);
		}
	}
}

static void start_incast(void)
{
	u32 i;

	for (i = 1; i <= opt.senders; i++)
		stream_start(qp_connect(i, 0), unless_timed(opt.size), ENDLESS);
}

void workload_start(void)
{
	static void (*const starts[])(void) = {
		[PERMUTATION] = start_permutation,
		[ALLREDUCE] = start_allreduce,
		[ALLTOALL] = start_alltoall,
		[INCAST] = start_incast,
	};

	starts[opt.workload]();
}

u32 workload_packet_bytes(void)
{
	struct mrt_pkt pkt = {
		.opcode = opt.operation == OP_READ ? MRT_OP_READ_RESPONSE : MRT_OP_WRITE,
	};

	return mrt_header_len(&pkt) + opt.mtu + FRAME_OVERHEAD;
}

/* The most streams that leave, or enter, any one group of @size hosts. */
static u32 busiest(u32 size)
{
	u32 *leaving = must_alloc(opt.nodes * sizeof(u32));
	u32 *entering = must_alloc(opt.nodes * sizeof(u32));
	struct stream *stream;
	u32 most = 0;

	for_each_stream(stream) {
		u32 from = host_of(stream->from) / size, to = host_of(stream->to) / size;

		if (from == to)
			continue;
		leaving[from]++;
		entering[to]++;
		most = max(most, max(leaving[from], entering[to]));
	}
	free(leaving);
	free(entering);
	return most;
}

/* A pod has as many uplinks as its leaves have, so it is never the narrowest cut. */
double workload_ideal_rate(void)
{
	double rate = topology_host_capacity() / busiest(1);
	u32 crossing = busiest(opt.leaf_size);

	if (crossing)
		rate = fmin(rate, topology_leaf_capacity() / crossing);
	return rate * opt.mtu / workload_packet_bytes();
}
