// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* More connections on one link than its queue has places for packets. */

#include "lib/harness.h"

#define CONNECTIONS	400
#define SIZE		(32 * KIB)
#define WRITES_EACH	6	/* on average, where they go on */

static struct pair pairs[CONNECTIONS];
static unsigned int completed[CONNECTIONS];

FIXTURE(crowd) { struct pair pair; };

FIXTURE_SETUP(crowd)
{
	struct config config = { .depth = 2 };

	/* The default timer would fire before that kernel has got round to acking the crowd. */
	if (lab_on_debug_kernel())
		config.setting = (struct metarocedv_setting){ "rto_min_us", 500000 };
	pair_open(PAIR, config);
	for (int i = 0; i < CONNECTIONS; i++)
		pair_add_connection(&pairs[i], PAIR);
	if (!lab_in_process()) {
		lab_shell("\"$LAB\" impair --delay 500us --rate 20mbit --limit 200");
		return;
	}
	/* The host's own kernel may lack netem. */
	lab_set_delay("500us");
	lab_shell("tc -n switch qdisc add dev h1 root tbf rate 20mbit burst 4400 limit 840000");
}

FIXTURE_TEARDOWN(crowd)
{
	if (lab_in_process())
		lab_shell("tc -n switch qdisc del dev h1 root");
	lab_set_delay(NULL);
	pair_close(PAIR);
}

/*
 * Posts a Write on every connection, and then @more on those that complete.
 * Returns the percentage of packets that were retransmissions.
 */
static double write_from_all(const struct pair *pair, unsigned int more)
{
	struct span local = memory_new(pair->a.pd, CONNECTIONS * SIZE, 0);
	struct span remote = memory_new(pair->b.pd, CONNECTIONS * SIZE, ACCESS_ALL);
	uint64_t sent = lab_counter("tx_packets"), resent = lab_counter("tx_retransmits");
	struct request requests[CONNECTIONS];

	expect_copy(remote, local);
	for (int i = 0; i < CONNECTIONS; i++) {
		requests[i] = request(i, IBV_WR_RDMA_WRITE, slot(local, i, SIZE),
				      slot(remote, i, SIZE));
		post(pairs[i].a.qp, requests[i]);
	}
	for (unsigned int left = CONNECTIONS + more; left; left--) {
		struct ibv_wc wc = await_wc(pair->a.send_cq);

		if (wc.status != IBV_WC_SUCCESS)
			fail("with %u Writes to go: %s", left, ibv_wc_status_str(wc.status));
		completed[wc.wr_id]++;
		if (left > CONNECTIONS)
			post(pairs[wc.wr_id].a.qp, requests[wc.wr_id]);
	}
	return 100.0 * (lab_counter("tx_retransmits") - resent) /
	       (lab_counter("tx_packets") - sent);
}

TEST_F(crowd, starts_without_drowning_itself)
{
	double resent = write_from_all(PAIR, 0);

	TH_LOG("%.1f%% resent", resent);
	EXPECT_TRUE(resent < 20);
}

TEST_F(crowd, shares_the_link)
{
	double resent, squares = 0, sum = CONNECTIONS * WRITES_EACH;

	if (!getenv("SELFTEST_FULL"))
		SKIP(return, "it takes 40 s; --full runs it");
	resent = write_from_all(PAIR, sum - CONNECTIONS);
	for (int i = 0; i < CONNECTIONS; i++)
		squares += completed[i] * completed[i];
	TH_LOG("%.1f%% resent, Jain's index %.3f", resent, sum * sum / CONNECTIONS / squares);
	EXPECT_TRUE(resent < 20);
	EXPECT_TRUE(sum * sum / CONNECTIONS / squares >= 0.9);
}
