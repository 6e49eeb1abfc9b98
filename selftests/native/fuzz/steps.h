/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What can happen to a connection. Each step takes its details from the input. */
#ifndef FUZZ_STEPS_H
#define FUZZ_STEPS_H

#include "input.h"
#include "peer.h"

/* local.c: the application, the operator and the host */
void step_configure(struct input *in);
void step_open(struct input *in);
void step_request(struct input *in);
void step_recv(struct input *in);
void step_wait(struct input *in);
void step_mishap(struct input *in);

/* remote.c: the peer */
void mirror_reset(void);
void step_mirror(struct input *in);
void step_replay(struct input *in);
void step_data(struct input *in);
void step_response(struct input *in);
void step_ack(struct input *in);
void step_nak(struct input *in);
void step_cancel(struct input *in);
void step_bytes(struct input *in);

/* Lengths gather around the multiples of the MTU. */
static inline u32 take_length(struct input *in)
{
	u8 choice = take8(in);
	u32 packets = choice < 0xf0 ? choice % 5 : take8(in) % 96;

	return packets * host.mtu + (choice & 0x80 ? take16(in) % host.mtu : 0);
}

static inline u32 take_key(struct input *in)
{
	u8 choice = take8(in);

	return KEY_ORDERED + (choice < 0xe0 ? choice % 2 : choice % 6);
}

/* From the start of the region, and sometimes across one of its ends. */
static inline s64 take_offset(struct input *in)
{
	u8 choice = take8(in);

	if (choice < 0xf0)
		return choice * 8;
	return (choice & 1 ? REGION_LEN : 0) + (s16)take16(in);
}

#endif /* FUZZ_STEPS_H */
