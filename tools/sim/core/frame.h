/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A packet on its way: real headers, and a payload only where a test needs one. */
#ifndef SIM_FRAME_H
#define SIM_FRAME_H

#include "util.h"
#include "wire.h"

/* The mCRC, UDP, IPv6, and Ethernet with its preamble and gap. */
#define FRAME_OVERHEAD (MRT_CRC_LEN + 8 + 40 + 38)

struct frame {
	struct list_head link;
	u64 arrival;
	u32 src;		/* hosts */
	u32 dst;
	u32 len;		/* headers, payload and padding */
	u16 entropy;
	u8 plane;
	bool ce;
	bool control;		/* in the traffic class of acks */
	u8 *payload;		/* owned, or NULL */
	void *note;		/* from the sender's application to the receiver's */
	u8 head[MRT_MAX_HEADER];
};

struct frame *frame_new(const struct mrt_pkt *pkt, u32 src, u32 dst);
struct frame *frame_clone(const struct frame *frame, u32 payload_len);
void frame_free(struct frame *frame);
void frames_free(struct list_head *list);

static inline u32 frame_wire_bytes(const struct frame *frame)
{
	return frame->len + FRAME_OVERHEAD;
}

static inline struct frame *frame_take(struct list_head *list)
{
	struct frame *frame = list_first_entry_or_null(list, struct frame, link);

	if (frame)
		list_del(&frame->link);
	return frame;
}

#endif /* SIM_FRAME_H */
