// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * bare-loop SIZE PORT SERVER|- [DRIVER EAL-ARGUMENTS]
 *
 * The limit of the device in a process: its calls of the kernel or of DPDK, its CRC at both
 * ends and one copy into place, but no protocol, and so no ack. The server, which is given "-",
 * sends messages of SIZE bytes. Its client prints how many it has placed each second.
 */
#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../../../providers/user/crc.h"
#include "loop.h"

#define MTU		4096
#define WARM_UP_S	0.1
#define MEASURE_S	1.0
#define PATIENCE_S	20
#define ROUNDS		64	/* between looks at the clock, or at the other end */

static uint8_t *next_payload(struct loop *loop)
{
	uint8_t *at = loop->memory + loop->offset;

	loop->offset = loop->offset + loop->payload < loop->size ? loop->offset + loop->payload : 0;
	return at;
}

void loop_build(struct loop *loop, uint8_t *packet)
{
	const uint8_t *payload = next_payload(loop);
	uint32_t crc;

	memset(packet, 0, HEADER_LEN);
	if (loop->payload == MTU) {
		crc = mru_crc_copy(mru_crc(0, packet, HEADER_LEN), packet + HEADER_LEN, payload,
				   MTU);
	} else {
		memcpy(packet + HEADER_LEN, payload, loop->payload);
		crc = mru_crc(0, packet, HEADER_LEN + loop->payload);
	}
	memcpy(packet + HEADER_LEN + loop->payload, &crc, CRC_LEN);
}

void loop_place(struct loop *loop, const uint8_t *packet)
{
	uint32_t crc = mru_crc(0, packet, HEADER_LEN + loop->payload);

	loop->spoilt += memcmp(&crc, packet + HEADER_LEN + loop->payload, CRC_LEN) != 0;
	memcpy(next_payload(loop), packet + HEADER_LEN, loop->payload);
	loop->placed++;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec * 1e-9;
}

static int meet_other_end(const char *server, int port)
{
	struct sockaddr_in address = { AF_INET, htons(port) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (server && inet_pton(AF_INET, server, &address.sin_addr) != 1)
		errx(2, "'%s' is no IPv4 address", server);
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (server ? connect(fd, (void *)&address, sizeof(address)) :
		     bind(fd, (void *)&address, sizeof(address)) || listen(fd, 1))
		err(EXIT_FAILURE, "port %d", port);
	return server ? fd : accept(fd, NULL, NULL);
}

/* Returns the packets a second. */
static double receive_for(struct loop *loop, const struct carrier *carrier, double duration)
{
	double now, start = seconds();

	loop->placed = 0;
	do {
		for (int i = 0; i < ROUNDS; i++)
			carrier->receive(loop);
		now = seconds();
	} while (now < start + duration);
	return loop->placed / (now - start);
}

static void measure(struct loop *loop, const struct carrier *carrier)
{
	double rate = 0;

	for (int i = 0; !rate && i < PATIENCE_S / WARM_UP_S; i++)
		rate = receive_for(loop, carrier, WARM_UP_S);
	rate = receive_for(loop, carrier, MEASURE_S);
	if (!rate || loop->spoilt)
		errx(EXIT_FAILURE, rate ? "packets had a wrong CRC" : "nothing has arrived");
	printf("%.1f messages a second\n", rate * loop->payload / loop->size);
}

int main(int argc, char **argv)
{
	const struct carrier *carrier = argc == 6 ? &on_dpdk : &on_sockets;
	long size = argc == 4 || argc == 6 ? strtol(argv[1], NULL, 0) : 0;
	struct loop loop = { .size = size, .payload = size < MTU ? size : MTU };
	bool sends;

	if (size < 1 || size > 1 << 30 || size % loop.payload)
		errx(2, "usage: bare-loop SIZE PORT SERVER|- [DRIVER EAL-ARGUMENTS]");
	sends = !strcmp(argv[3], "-");
	loop.packet = HEADER_LEN + loop.payload + CRC_LEN;
	loop.memory = aligned_alloc(MTU, size < MTU ? MTU : size);
	if (!loop.memory)
		err(EXIT_FAILURE, "memory");
	arc4random_buf(loop.memory, size);
	loop.control = meet_other_end(sends ? NULL : argv[3], strtol(argv[2], NULL, 0));
	carrier->open(&loop, sends, argv + 4);
	if (!sends)
		measure(&loop, carrier);
	while (sends && !poll(&(struct pollfd){ loop.control, POLLIN }, 1, 0))
		for (int i = 0; i < ROUNDS; i++)
			carrier->send(&loop);
	if (carrier->close)
		carrier->close(&loop, sends);
	free(loop.memory);
	return EXIT_SUCCESS;
}
