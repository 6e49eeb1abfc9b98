/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the device needs of a driver of Ethernet ports. DPDK's is a library of its own, so that
 * only those who ask for it load DPDK. A process has one driver, and opens it once.
 *
 * Any thread may allocate and release. Only one at a time receives, and one sends by each port.
 */
#ifndef MRU_DRIVER_H
#define MRU_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The library's one symbol. Raise its number with each change to the interface in this file. */
#define MRU_DRIVER		mru_driver_1
#define MRU_DRIVER_NAME		"mru_driver_1"

#define MRU_DRIVER_PORTS	16
#define MRU_DRIVER_BURST	64	/* the most buffers in one call */

/* Before a buffer's data there is room for this much: Ethernet's, IPv6's and UDP's headers. */
#define MRU_DRIVER_HEADROOM	64

/* What a driver must do about the checksum of a frame that it sends. */
enum mru_checksum {
	MRU_CHECKSUM_NONE,
	MRU_CHECKSUM_UDP_IPV4,	/* it may stay zero */
	MRU_CHECKSUM_UDP_IPV6,
};

struct mru_buffer {
	void *handle;
	uint8_t *data;
	uint32_t len;
	enum mru_checksum checksum;
};

struct mru_driver_port {
	char name[16];
	uint8_t mac[6];
};

struct mru_driver_setup {
	uint32_t mtu;		/* in: the wish, or 0; out: the MTU that is in use */
	uint32_t num_ports;
	struct mru_driver_port ports[MRU_DRIVER_PORTS];
	bool may_fault;		/* another thread can unmap what receive() and transmit() use */
	char complaint[256];
};

struct mru_driver {
	/* It may change the calling thread's affinity, and start threads that inherit from it. */
	bool (*open)(const char *arguments, struct mru_driver_setup *setup);
	void (*close)(void);
	/* Whether the link is up. *@mbps is 0 if its speed is unknown. Call it now and then. */
	bool (*check_link)(uint32_t port, uint32_t *mbps);

	/* Sets the handle, and the data, which has room for the MTU. */
	bool (*allocate)(struct mru_buffer *buffer);
	void (*release)(const struct mru_buffer *buffers, uint32_t count);
	/* Each returns how many buffers it has done. A received frame that is bad is empty. */
	uint32_t (*receive)(uint32_t port, struct mru_buffer *buffers, uint32_t room);
	uint32_t (*transmit)(uint32_t port, const struct mru_buffer *buffers, uint32_t count);
};

#endif /* MRU_DRIVER_H */
