// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * verify requester|responder ADDRESS: one end of a connection between two machines.
 * ADDRESS is the responder's.
 *
 * Both ends make both buffers of each transfer, from the same noise, and so each
 * knows every byte that its own should hold afterwards.
 */

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "lib/require.h"
#include "lib/work.h"

#define TCP_PORT 18600

static bool requester;
static int channel;

static void open_channel(const char *address)
{
	struct sockaddr_in at = { .sin_family = AF_INET, .sin_port = htons(TCP_PORT) };
	int on = 1;

	require(inet_pton(AF_INET, address, &at.sin_addr) == 1);
	channel = socket(AF_INET, SOCK_STREAM, 0);
	require(channel >= 0);
	if (requester) {
		/* The other machine may still be booting. */
		while (connect(channel, (struct sockaddr *)&at, sizeof(at))) {
			require(errno == ECONNREFUSED || errno == EHOSTUNREACH);
			usleep(200000);
		}
	} else {
		int listener = channel;

		require(!setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
		require(!bind(listener, (struct sockaddr *)&at, sizeof(at)) && !listen(listener, 1));
		channel = accept(listener, NULL, NULL);
		close(listener);
	}
	require(!setsockopt(channel, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
}

/* Replaces @data with the other end's, and so also waits for that end. */
static void swap_with_peer(void *data, size_t length)
{
	require(send(channel, data, length, 0) == length);
	require(recv(channel, data, length, MSG_WAITALL) == length);
}

static void meet(void)
{
	char byte = 0;

	swap_with_peer(&byte, 1);
}

/* Our end is pair->a. pair->b only stands for the peer. */
static void connect_to_peer(struct pair *pair, bool ipv6)
{
	static struct ibv_qp peer;
	struct ibv_port_attr port;

	pair_open(pair, (struct config){ .same_host = true, .ipv6 = ipv6 });
	must(ibv_query_port(pair->a.context, 1, &port));
	pair->config.mtu = port.active_mtu;
	pair->a.qp = end_create_qp(&pair->a);
	peer.qp_num = pair->a.qp->qp_num;
	pair->b.qp = &peer;
	swap_with_peer(&peer.qp_num, sizeof(peer.qp_num));
	swap_with_peer(&pair->b.gid, sizeof(pair->b.gid));
	end_to_init(&pair->a);
	end_to_rtr(&pair->a);
	end_to_rts(&pair->a);
}

static void transfer_size(const struct end *end, enum ibv_wr_opcode opcode, size_t size)
{
	struct span local = part(memory_new(end->pd, size + 64, ACCESS_ALL), 3, size);
	struct span remote = part(memory_new(end->pd, size + 64, ACCESS_ALL), 5, size);
	bool receives = !requester && consumes_receive(opcode);
	struct span theirs = remote;

	if (requester && is_read(opcode))
		expect_copy(local, remote);
	else if (!requester && !is_read(opcode))
		expect_copy(remote, local);
	if (receives)
		post_recv(end->qp, size, is_send(opcode) ? remote : NOTHING);
	swap_with_peer(&theirs, sizeof(theirs));

	if (requester) {
		post(end->qp, request(size, opcode, local, theirs));
		expect_success(end->send_cq, size);
	} else if (receives) {
		require(expect_success(end->recv_cq, size).byte_len == size);
	}
	meet();
	if (!memory_as_expected())
		fail("after opcode %d with %zu bytes", opcode, size);
	memory_free(local);
	memory_free(remote);
}

static void sweep(bool ipv6, size_t largest)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ, READ_WITH_IMM,
	};
	struct pair pair;
	size_t mtu;

	connect_to_peer(&pair, ipv6);
	mtu = mtu_bytes(&pair);

	const size_t sizes[] = { 0, 1, 13, mtu - 1, mtu, mtu + 1, 2 * mtu, 64 * KIB + 1, largest };

	for (size_t i = 0; i < sizeof(opcodes) / sizeof(*opcodes); i++)
		for (size_t j = 0; j < sizeof(sizes) / sizeof(*sizes); j++)
			transfer_size(&pair.a, opcodes[i], sizes[j]);
	meet();
	pair_close(&pair);
	printf("verified IPv%d with packets of %zu bytes\n", ipv6 ? 6 : 4, mtu);
}

int main(int argc, char **argv)
{
	require(argc == 3);
	requester = !strcmp(argv[1], "requester");
	/* A failure ends the program without flushing. */
	setlinebuf(stdout);
	lab_init();
	open_channel(argv[2]);
	sweep(false, getenv("SELFTEST_FULL") ? 16 * MIB : MIB);
	sweep(true, 256 * KIB);
	return 0;
}
