/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A position in received bytes, which may lie in several pieces. */
#ifndef MRT_PAYLOAD_H
#define MRT_PAYLOAD_H

#include "env.h"

struct mrt_piece {
	const u8 *base;
	u32 len;
};

/* A position in a list of pieces. It has no length: its user must know how many bytes follow. */
struct mrt_payload {
	const struct mrt_piece *piece;
	u32 offset;
};

/* Moves on to the piece that holds the next byte, of which there must be one. */
static inline void mrt_payload_settle(struct mrt_payload *payload)
{
	while (payload->offset >= payload->piece->len) {
		payload->offset -= payload->piece->len;
		payload->piece++;
	}
}

/* Steps over at most *@len > 0 contiguous bytes. Says where, and how many. */
static inline const u8 *mrt_payload_next(struct mrt_payload *payload, u32 *len)
{
	const u8 *at;

	mrt_payload_settle(payload);
	at = payload->piece->base + payload->offset;
	*len = min(*len, payload->piece->len - payload->offset);
	payload->offset += *len;
	return at;
}

static inline void mrt_payload_copy(struct mrt_payload *payload, void *to, u32 len)
{
	u32 done, n;

	for (done = 0; done < len; done += n) {
		const u8 *from;

		n = len - done;
		from = mrt_payload_next(payload, &n);
		memcpy((u8 *)to + done, from, n);
	}
}

#endif /* MRT_PAYLOAD_H */
