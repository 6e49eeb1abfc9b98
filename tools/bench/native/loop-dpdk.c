// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The bare loop on a DPDK port, by the device's own driver. The lower headers are left blank. */
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../../providers/user/ether/driver.h"
#include "loop.h"

#define LOWER_HEADERS	42	/* Ethernet's, IPv4's and UDP's */
#define BURST_BYTES	65000

static const struct mru_driver *driver;
static struct mru_buffer buffers[MRU_DRIVER_BURST];
static uint32_t burst, unsent;

static void signal_other_end(struct loop *loop)
{
	if (write(loop->control, "", 1) != 1)
		err(EXIT_FAILURE, "the other end");
}

static void await_other_end(struct loop *loop)
{
	char byte;

	if (read(loop->control, &byte, 1) != 1)
		errx(EXIT_FAILURE, "the other end has gone");
}

/* The sender is memif's server, and so goes first. */
static void open_port(struct loop *loop, bool sends, char **arguments)
{
	void *library = dlopen(arguments[0], RTLD_NOW);
	struct mru_driver_setup setup = {};

	driver = library ? dlsym(library, MRU_DRIVER_NAME) : NULL;
	if (!driver)
		errx(EXIT_FAILURE, "%s", dlerror());
	if (!sends)
		await_other_end(loop);
	if (!driver->open(arguments[1], &setup))
		errx(EXIT_FAILURE, "%s", setup.complaint);
	if (sends)
		signal_other_end(loop);
	burst = BURST_BYTES / loop->packet;
	burst = burst < MRU_DRIVER_BURST ? burst : MRU_DRIVER_BURST;
}

static void send_burst(struct loop *loop)
{
	for (struct mru_buffer *buffer = buffers; !unsent && buffer < buffers + burst; buffer++) {
		if (!driver->allocate(buffer))
			errx(EXIT_FAILURE, "DPDK has no buffer");
		loop_build(loop, buffer->data);
		buffer->data -= LOWER_HEADERS;
		buffer->len = LOWER_HEADERS + loop->packet;
	}
	unsent = unsent ?: burst;
	unsent -= driver->transmit(0, buffers + burst - unsent, unsent);
}

static void receive_burst(struct loop *loop)
{
	uint32_t count = driver->receive(0, buffers, MRU_DRIVER_BURST);

	for (uint32_t i = 0; i < count; i++)
		if (buffers[i].len == LOWER_HEADERS + loop->packet)
			loop_place(loop, buffers[i].data + LOWER_HEADERS);
	driver->release(buffers, count);
}

/* Neither may end while the other still uses the port. */
static void leave_port(struct loop *loop, bool sends)
{
	signal_other_end(loop);
	await_other_end(loop);
}

const struct carrier on_dpdk = { open_port, send_burst, receive_burst, leave_port };
