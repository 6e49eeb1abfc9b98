/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the bare loop does with each packet, whichever way that travels. */
#ifndef LOOP_H
#define LOOP_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#define HEADER_LEN	48	/* of a Write */
#define CRC_LEN		4

struct loop {
	int control;		/* a TCP connection to the other end */
	uint8_t *memory;	/* one message */
	uint32_t size;
	uint32_t payload;	/* of each packet */
	uint32_t packet;	/* with its header and its CRC */
	uint32_t offset;	/* of the next payload */
	uint64_t placed;	/* packets */
	uint64_t spoilt;
};

/* How packets travel. send() and receive() each move a few bursts, or none. */
struct carrier {
	void (*open)(struct loop *loop, bool sends, char **arguments);
	void (*send)(struct loop *loop);
	void (*receive)(struct loop *loop);
	void (*close)(struct loop *loop, bool sends); /* optional */
};

extern const struct carrier on_sockets, on_dpdk;

void loop_build(struct loop *loop, uint8_t *packet);
void loop_place(struct loop *loop, const uint8_t *packet);

#endif /* LOOP_H */
