/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Building a frame. All of it comes after mrn_host_enter(). */
#ifndef MRN_FRAME_H
#define MRN_FRAME_H

#include "device.h"

static inline void mrn_frame_init(struct mrn_frame *frame, struct mrn_device *dev,
				  const struct mrn_route *route, u8 plane, u16 entropy, u8 tos)
{
	frame->dev = dev;
	frame->framing = READ_ONCE(dev->framing);
	frame->keyring = NULL;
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

/* Starts with room for its framing's header and @len more bytes. Returns those, or NULL. */
static inline u8 *mrn_frame_begin(struct mrn_frame *frame, u32 len)
{
	frame->header = mrn_host_frame_put(frame, frame->framing->header_len + len);
	return likely(frame->header) ? frame->header + frame->framing->header_len : NULL;
}

/* Zeroes @pad bytes at @tail, which the trailer follows. False if the frame has been dropped. */
static inline bool mrn_frame_close(struct mrn_frame *frame, u8 *tail, u32 pad)
{
	if (unlikely(frame->failed)) {
		mrn_host_frame_drop(frame);
		return false;
	}
	if (pad)
		memset(tail, 0, pad);
	frame->trailer = tail + pad;
	return true;
}

/* Adds padding and room for the trailer. On false, the frame has been dropped. */
static inline bool mrn_frame_end(struct mrn_frame *frame, u32 pad)
{
	u32 len = pad + frame->framing->trailer_len;

	return mrn_frame_close(frame, len ? mrn_host_frame_put(frame, len) : frame->header, pad);
}

/* Fills in the mCRC if it has one, for a host that has not computed that on the way. */
static inline void mrn_frame_seal(struct mrn_frame *frame)
{
	struct mrt_payload start = { frame->pieces, frame->framing->header_len };
	__le32 crc;

	if (!frame->framing->has_crc)
		return;
	crc = mrn_host_crc(NULL, 0, &start, frame->len - start.offset - MRT_CRC_LEN);
	memcpy(frame->trailer, &crc, sizeof(crc));
}

#endif /* MRN_FRAME_H */
