// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdlib.h>

#include "frame.h"

struct frame *frame_new(const struct mrt_pkt *pkt, u32 src, u32 dst)
{
	struct frame *frame = must_resize(NULL, sizeof(*frame));

	frame->src = src;
	frame->dst = dst;
	frame->len = mrt_build(pkt, frame->head) + pkt->len + mrt_pad_len(pkt);
	frame->entropy = pkt->entropy;
	frame->plane = pkt->pair;
	frame->ce = false;
	frame->control = !mrt_opcode_is_data(pkt->opcode);
	frame->payload = NULL;
	frame->note = NULL;
	return frame;
}

struct frame *frame_clone(const struct frame *frame, u32 payload_len)
{
	struct frame *clone = must_alloc(sizeof(*clone));

	*clone = *frame;
	if (frame->payload)
		clone->payload = memcpy(must_alloc(payload_len), frame->payload, payload_len);
	return clone;
}

void frame_free(struct frame *frame)
{
	free(frame->payload);
	free(frame);
}

void frames_free(struct list_head *list)
{
	struct frame *frame, *next;

	list_for_each_entry_safe(frame, next, list, link)
		frame_free(frame);
	INIT_LIST_HEAD(list);
}
