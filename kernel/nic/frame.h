/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Building a frame. All of it comes after mrn_host_enter(). */
#ifndef MRN_FRAME_H
#define MRN_FRAME_H

#include "host.h"

static inline void mrn_frame_init(struct mrn_frame *frame, struct mrn_device *dev,
				  const struct mrn_route *route, u8 plane, u16 entropy, u8 tos)
{
	frame->dev = dev;
	frame->count = 0;
	frame->len = 0;
	frame->marks = 0;
	frame->draft = NULL;
	frame->route = *route;
	frame->qpn = 0;
	frame->entropy = entropy;
	frame->queue = 0;
	frame->sequence = 0;
	frame->tos = tos;
	frame->plane = plane;
	frame->control = false;
	frame->confirmed = false;
	frame->vital = false;
	frame->borrowed = false;
	frame->failed = false;
}

/* @trailer is the frame's last @pad + MRT_CRC_LEN bytes. On false, the frame has been dropped. */
static inline bool mrn_frame_close(struct mrn_frame *frame, u8 *trailer, u32 pad)
{
	if (unlikely(frame->failed)) {
		mrn_host_frame_drop(frame);
		return false;
	}
	memset(trailer, 0, MRT_CRC_LEN);
	frame->crc = trailer + pad;
	return true;
}

/* Adds padding and room for the CRC. On false, the frame has been dropped. */
static inline bool mrn_frame_end(struct mrn_frame *frame, u32 pad)
{
	return mrn_frame_close(frame, mrn_host_frame_put(frame, pad + MRT_CRC_LEN), pad);
}

/* Fills in the mCRC, for a host that has not computed it on the way. */
static inline void mrn_frame_seal(struct mrn_frame *frame)
{
	struct mrt_payload start = { .piece = frame->pieces };
	__le32 crc = mrn_host_crc(NULL, 0, &start, frame->len - MRT_CRC_LEN);

	memcpy(frame->crc, &crc, sizeof(crc));
}

#endif /* MRN_FRAME_H */
