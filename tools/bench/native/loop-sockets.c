// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The bare loop on a UDP socket: GSO out, and GRO in. */
#include <err.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "loop.h"

#define BATCH_BYTES	65000
#define BATCH_PACKETS	64
#define READS		4
#define BUFFER_BYTES	(32 << 20)

static int udp;
static struct sockaddr_in receiver;
static uint32_t batch_len;
static uint8_t batches[READS][1 << 16];
static struct iovec spaces[READS];
static struct mmsghdr reads[READS];

static void set_option(int level, int name, int value)
{
	if (setsockopt(udp, level, name, &value, sizeof(value)))
		err(EXIT_FAILURE, "setsockopt");
}

/* The receiver has the address and the port of its end of the TCP connection. */
static void open_socket(struct loop *loop, bool sends, char **arguments)
{
	uint32_t packets = BATCH_BYTES / loop->packet;
	socklen_t len = sizeof(receiver);

	udp = socket(AF_INET, SOCK_DGRAM, 0);
	set_option(SOL_SOCKET, sends ? SO_SNDBUF : SO_RCVBUF, BUFFER_BYTES);
	set_option(SOL_UDP, sends ? UDP_SEGMENT : UDP_GRO, sends ? loop->packet : 1);
	if (sends ? getpeername(loop->control, (void *)&receiver, &len) :
		    getsockname(loop->control, (void *)&receiver, &len) ||
		    bind(udp, (void *)&receiver, len))
		err(EXIT_FAILURE, "the receiver's address");
	batch_len = loop->packet * (packets < BATCH_PACKETS ? packets : BATCH_PACKETS);
	for (int i = 0; i < READS; i++) {
		spaces[i] = (struct iovec){ batches[i], sizeof(batches[i]) };
		reads[i].msg_hdr = (struct msghdr){ .msg_iov = &spaces[i], .msg_iovlen = 1 };
	}
}

static void send_batch(struct loop *loop)
{
	for (uint32_t at = 0; at < batch_len; at += loop->packet)
		loop_build(loop, batches[0] + at);
	if (sendto(udp, batches[0], batch_len, 0, (void *)&receiver, sizeof(receiver)) < 0)
		err(EXIT_FAILURE, "sendto");
}

static void receive_batches(struct loop *loop)
{
	int count = recvmmsg(udp, reads, READS, MSG_DONTWAIT, NULL);

	for (int i = 0; i < count; i++)
		for (uint32_t at = 0; at + loop->packet <= reads[i].msg_len; at += loop->packet)
			loop_place(loop, batches[i] + at);
}

const struct carrier on_sockets = { open_socket, send_batch, receive_batches };
