// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* h0's card fails while verified transfers are under way. */

#include <fcntl.h>
#include <inttypes.h>

#include "lib/harness.h"

#define MESSAGES	24
#define SIZE		(32 * KIB)
#define IN_H0		"nsenter --net=/run/netns/h0 "

/* Returns the model's answer, which lasts until the next call. */
static const char *tell(const char *request)
{
	static char answer[2048];
	const char *path = getenv("MODEL");
	size_t len = 0;
	int fd;

	require(path);
	fd = open(path, O_RDWR);
	require(fd >= 0 && dprintf(fd, "%s\n", request) > 0);
	do {
		ssize_t n = read(fd, answer + len, sizeof(answer) - 1 - len);

		require(n > 0);
		len += n;
	} while (answer[len - 1] != '\n');
	close(fd);
	answer[len] = '\0';
	if (strncmp(answer, "ok", 2) != 0)
		fail("the model answered '%s' with %s", request, answer);
	return answer;
}

static uint64_t count_starts(void)
{
	const char *at = strstr(tell("0 counters"), " lif_inits=");
	uint64_t count;

	require(at && sscanf(at, " lif_inits=%" SCNu64, &count) == 1);
	return count;
}

static void await_port(const struct end *end, enum ibv_port_state state)
{
	struct patience patience = { .what = "the port's state" };
	struct ibv_port_attr attr;

	for (;;) {
		must(ibv_query_port(end->context, 1, &attr));
		if (attr.state == state)
			return;
		keep_waiting(&patience);
	}
}

/* With no timeout, so that a slow machine cannot use up the retries. */
static void connect_patiently(struct pair *pair)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .rnr_retry = 7, .max_rd_atomic = 1 };
	const struct end *ends[] = { &pair->a, &pair->b };

	pair_open(pair, (struct config){});
	await_port(&pair->a, IBV_PORT_ACTIVE);
	pair_create_qps(pair);
	for (int i = 0; i < 2; i++) {
		end_to_init(ends[i]);
		end_to_rtr(ends[i]);
		must(ibv_modify_qp(ends[i]->qp, &attr,
				   IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				   IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_SQ_PSN));
	}
	exercise(pair);
}

struct traffic {
	struct message messages[MESSAGES];
	uint64_t starts;
};

/* Half of the messages are posted before the model hears @request, and half after. */
static void disturb(const struct pair *pair, struct traffic *traffic, const char *request)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_SEND, IBV_WR_RDMA_READ,
	};
	struct span local = memory_new(pair->a.pd, MESSAGES * SIZE, ACCESS_ALL);
	struct span remote = memory_new(pair->b.pd, MESSAGES * SIZE, ACCESS_ALL);

	traffic->starts = count_starts();
	for (int i = 0; i < MESSAGES; i++) {
		traffic->messages[i] = (struct message){
			i, opcodes[i % 3], 0, slot(local, i, SIZE), slot(remote, i, SIZE),
		};
		if (i == MESSAGES / 2)
			tell(request);
		message_post(pair, &traffic->messages[i]);
	}
}

/* Every message must arrive whole. Returns how often the driver restarted the function. */
static uint64_t complete(const struct pair *pair, const struct traffic *traffic)
{
	for (int i = 0; i < MESSAGES; i++)
		message_complete(pair, &traffic->messages[i]);
	exercise(pair);
	return count_starts() - traffic->starts;
}

static uint64_t survive(struct pair *pair, const char *request)
{
	struct traffic traffic;

	connect_patiently(pair);
	disturb(pair, &traffic, request);
	return complete(pair, &traffic);
}

/* The Send at the end has no receive, so a fast machine cannot finish first. */
static struct span post_endless_work(const struct pair *pair)
{
	struct span local = memory_new(pair->a.pd, MIB, 0);
	struct span remote = memory_new(pair->b.pd, MIB, ACCESS_ALL);

	post_many(pair->a.qp, request(0, IBV_WR_RDMA_WRITE, local, remote), DEFAULT_DEPTH - 1);
	post(pair->a.qp, request(DEFAULT_DEPTH - 1, IBV_WR_SEND, NOTHING, NOTHING));
	return remote;
}

/* All of it must complete, in order. Returns the first error. */
static enum ibv_wc_status await_failure(const struct pair *pair)
{
	enum ibv_wc_status first = IBV_WC_SUCCESS;

	for (int i = 0; i < DEFAULT_DEPTH; i++) {
		struct ibv_wc wc = await_wc(pair->a.send_cq);

		require(wc.wr_id == i && (!first || wc.status == IBV_WC_WR_FLUSH_ERR));
		first = first ?: wc.status;
	}
	return first;
}

PAIR_FIXTURE(card, {});

TEST_F(card, a_link_flap_loses_nothing)
{
	struct traffic traffic;

	connect_patiently(PAIR);
	disturb(PAIR, &traffic, "0 unplug");
	await_event(A, IBV_EVENT_PORT_ERR);
	tell("0 plug");
	await_event(A, IBV_EVENT_PORT_ACTIVE);
	EXPECT_EQ(0, complete(PAIR, &traffic));
}

TEST_F(card, a_firmware_restart_loses_nothing)
{
	struct traffic traffic;

	connect_patiently(PAIR);
	disturb(PAIR, &traffic, "0 warn stop");
	await_port(A, IBV_PORT_DOWN);
	tell("0 start");
	EXPECT_EQ(1, complete(PAIR, &traffic));
}

TEST_F(card, a_restart_that_shows_only_in_the_generation_is_noticed)
{
	EXPECT_EQ(1, survive(PAIR, "0 stop start"));
}

TEST_F(card, a_transmit_completion_for_no_descriptor_restarts_the_function)
{
	EXPECT_EQ(1, survive(PAIR, "0 bad_tx_index=1"));
}

TEST_F(card, a_receive_completion_out_of_turn_restarts_the_function)
{
	EXPECT_EQ(1, survive(PAIR, "0 bad_rx_index=1"));
}

TEST_F(card, impossible_lengths_are_dropped_and_counted)
{
	EXPECT_EQ(0, survive(PAIR, "0 bad_rx_length=4"));
	lab_shell(IN_H0 "grep -Eq '^ *eth0: *[0-9]+ +[0-9]+ +4 ' /proc/net/dev");
}

TEST_F(card, a_hung_transmit_queue_restarts_the_function)
{
	EXPECT_EQ(1, survive(PAIR, "0 hang=1"));
}

TEST_F(card, a_pci_reset_loses_nothing)
{
	struct traffic traffic;

	connect_patiently(PAIR);
	disturb(PAIR, &traffic, "0 hang=1");
	lab_shell("echo 1 >/sys/bus/pci/devices/$H0_PCI/reset");
	EXPECT_LE(1, complete(PAIR, &traffic));
}

TEST_F(card, new_rings_lose_nothing)
{
	struct traffic traffic;

	connect_patiently(PAIR);
	disturb(PAIR, &traffic, "0 unplug");
	lab_shell(IN_H0 "ethtool -G eth0 rx 256 tx 16");
	tell("0 plug");
	EXPECT_EQ(0, complete(PAIR, &traffic));
}

TEST_F(card, a_card_that_reads_all_ones_gives_error_completions)
{
	struct span target;
	struct pair second;

	pair_up(PAIR, (struct config){});
	exercise(PAIR);
	target = post_endless_work(PAIR);
	tell("0 all_ones=1");
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, await_failure(PAIR));
	await_port(A, IBV_PORT_DOWN);
	must(move_qp(B->qp, IBV_QPS_ERR));
	expect_anything(target);

	tell("0 all_ones=0");
	/* A new link drops its first ARP request, and ib_core does not wait for a second. */
	await_port(A, IBV_PORT_ACTIVE);
	lab_shell(IN_H0 "sh -c 'until ping -c 1 -W 1 %s; do :; done' >/dev/null", B->host->ip4);
	connect_patiently(&second);
}

/* It leaves no device, so it comes last. */
FIXTURE(unbound)
{
	struct pair pair;
};

FIXTURE_SETUP(unbound)
{
	pair_up(PAIR, (struct config){});
	exercise(PAIR);
}

FIXTURE_TEARDOWN(unbound)
{
	EXPECT_EQ(0, ibv_close_device(A->context));
	EXPECT_EQ(0, ibv_close_device(B->context));
}

TEST_F(unbound, unbinding_under_traffic_gives_error_completions)
{
	post_endless_work(PAIR);
	lab_shell("echo $H0_PCI >/sys/bus/pci/drivers/metaroce_dsc/unbind");
	EXPECT_NE(IBV_WC_SUCCESS, await_failure(PAIR));
	await_event(A, IBV_EVENT_DEVICE_FATAL);
	EXPECT_NE(NULL, strstr(tell("0 counters"), " lifs=0 ports=0"));
}

/* For a lab of two planes. Function 2 is h0's second. */
PAIR_FIXTURE(planes, {});

TEST_F(planes, one_plane_carries_on_while_the_firmware_of_the_other_is_down)
{
	EXPECT_EQ(0, survive(PAIR, "2 warn stop"));
	tell("2 start");
}

TEST_F(planes, one_plane_carries_on_when_the_other_is_unbound)
{
	struct traffic traffic;

	connect_patiently(PAIR);
	disturb(PAIR, &traffic, "2 hang=1");
	lab_shell("echo 0000:00:12.0 >/sys/bus/pci/drivers/metaroce_dsc/unbind");
	lab_shell("ip -n h0 neighbour flush dev eth0");
	EXPECT_EQ(0, complete(PAIR, &traffic));
}
