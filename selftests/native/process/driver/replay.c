// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A driver for selftests/native/process/frames.py. Its port receives each message of the socket whose
 * number is its argument, and sends there. Every buffer has just its size, for ASan's sake.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "../../../../providers/user/ether/driver.h"

#define MTU 1500

static int cable;

static bool replay_open(const char *arguments, struct mru_driver_setup *setup)
{
	cable = strtol(arguments, NULL, 10);
	setup->mtu = MTU;
	setup->num_ports = 1;
	setup->ports[0] = (struct mru_driver_port){ "replay", { 2, 0, 0, 0, 0, 1 } };
	return true;
}

static void replay_close(void)
{
	shutdown(cable, SHUT_RDWR);
}

static bool replay_check_link(uint32_t port, uint32_t *mbps)
{
	*mbps = 0;
	return true;
}

static bool replay_allocate(struct mru_buffer *buffer)
{
	uint8_t *memory = malloc(MRU_DRIVER_HEADROOM + MTU);

	*buffer = (struct mru_buffer){ .handle = memory, .data = memory + MRU_DRIVER_HEADROOM };
	return memory;
}

static void replay_release(const struct mru_buffer *buffers, uint32_t count)
{
	while (count--)
		free(buffers[count].handle);
}

static uint32_t replay_receive(uint32_t port, struct mru_buffer *buffers, uint32_t room)
{
	uint32_t count = 0;
	uint8_t frame[2 * MTU];
	ssize_t len;

	while (count < room && (len = recv(cable, frame, sizeof(frame), MSG_DONTWAIT)) > 0) {
		uint8_t *memory = malloc(len);

		if (!memory)
			abort();
		memcpy(memory, frame, len);
		buffers[count++] = (struct mru_buffer){ memory, memory, len, MRU_CHECKSUM_NONE };
	}
	return count;
}

static uint32_t replay_transmit(uint32_t port, const struct mru_buffer *buffers, uint32_t count)
{
	uint32_t sent = 0;

	while (sent < count &&
	       send(cable, buffers[sent].data, buffers[sent].len, MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
		sent++;
	replay_release(buffers, sent);
	return sent;
}

const struct mru_driver MRU_DRIVER = {
	replay_open, replay_close, replay_check_link, replay_allocate, replay_release,
	replay_receive, replay_transmit,
};
