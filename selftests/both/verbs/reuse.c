// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Once a request has ended, its memory is the program's again, and no packet may still
 * read it. The mCRC is computed when a packet is built, so one that does arrives corrupt.
 */

#include "lib/harness.h"

#define SIZE		(64 * KIB)
#define SEGMENTATION	"tx-udp-segmentation"
#define CHAINS		"tx-scatter-gather-fraglist"
#define ALL_OFFLOADS	SEGMENTATION " on " CHAINS " on"

FIXTURE_VARIANT(reuse)
{
	const char *namespace, *netdev;	/* where packets wait */
	const char *offloads;		/* of the sender's netdev */
};

FIXTURE(reuse)
{
	struct pair pair;
	struct span local, remote;
	uint64_t corrupt;
};

FIXTURE_VARIANT_ADD(reuse, batch_in_our_queue) { "h0", "eth0", ALL_OFFLOADS };
FIXTURE_VARIANT_ADD(reuse, batch_for_a_real_card) { "h0", "eth0", CHAINS " off" };
FIXTURE_VARIANT_ADD(reuse, packets_in_the_switch) { "switch", "h1", SEGMENTATION " off" };

#define QDISC(verb, rest) \
	lab_shell("tc -n %s qdisc " verb " dev %s root " rest, variant->namespace, variant->netdev)

static void set_offloads(const char *offloads)
{
	lab_shell("nsenter --net=/run/netns/h0 ethtool -K eth0 %s", offloads);
}

/* Leaves request 1 with its first transmission in the queue. */
FIXTURE_SETUP(reuse)
{
	uint64_t sent;

	pair_up(PAIR, (struct config){ .setting = { "min_timeout_ms", 60000 } });
	self->local = memory_new(A->pd, SIZE, 0);
	self->remote = memory_new(B->pd, SIZE, ACCESS_ALL);
	self->corrupt = host_counter(B->host, "rx_bad_crc");
	set_offloads(variant->offloads);
	QDISC("replace", "netem delay 1500ms");

	sent = host_counter(A->host, "tx_packets");
	post(A->qp, request(1, IBV_WR_RDMA_WRITE, self->local, self->remote));
	host_await_counter(A->host, "tx_packets", sent + 1);
}

FIXTURE_TEARDOWN(reuse)
{
	struct pair other;

	refill(self->local);
	lab_shell("until tc -n %s -s qdisc show dev %s | grep -q 'backlog 0b'; do sleep 0.1; done",
		  variant->namespace, variant->netdev);
	QDISC("del", "");
	set_offloads(ALL_OFFLOADS);
	pair_add_connection(&other, PAIR);
	exercise(&other);

	expect_anything(self->remote);
	pair_close(PAIR);
	require(host_counter(B->host, "rx_bad_crc") == self->corrupt);
}

TEST_F(reuse, after_a_retransmission_has_overtaken_the_packet)
{
	post(A->qp, request(2, IBV_WR_RDMA_WRITE, NOTHING, NOTHING));
	QDISC("change", "netem delay 0ms");
	expect_success(A->send_cq, 1);
	expect_copy(self->remote, self->local);
	EXPECT_TRUE(span_as_expected(self->remote));
	expect_success(A->send_cq, 2);
}

TEST_F(reuse, after_a_flush)
{
	must(move_qp(A->qp, IBV_QPS_ERR));
	post(A->qp, request(2, IBV_WR_SEND, NOTHING, NOTHING));
	expect_wc(A->send_cq, 1, IBV_WC_WR_FLUSH_ERR);
	expect_wc(A->send_cq, 2, IBV_WC_WR_FLUSH_ERR);
}

TEST_F(reuse, after_a_reset)
{
	must(move_qp(A->qp, IBV_QPS_RESET));
}

TEST_F(reuse, after_a_flush_and_a_destroy)
{
	must(move_qp(A->qp, IBV_QPS_ERR));
	must(ibv_destroy_qp(A->qp));
}
