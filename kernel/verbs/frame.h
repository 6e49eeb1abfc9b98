/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Building a packet for the back end. All of it comes after mrv_cpu_enter(). */
#ifndef MRV_FRAME_H
#define MRV_FRAME_H

#include "backend.h"

static inline void mrv_frame_init(struct mrv_frame *frame, u16 entropy, u8 tos)
{
	frame->count = 0;
	frame->len = 0;
	frame->stock = NULL;
	frame->entropy = entropy;
	frame->tos = tos;
	frame->control = false;
	frame->borrowed = false;
	frame->failed = false;
}

u8 *mrv_frame_put(struct mrv_frame *frame, u32 len);
void mrv_frame_zero(struct mrv_frame *frame, u32 len);
bool mrv_frame_end(struct mrv_frame *frame, u32 pad);

/* Visitors (memory.h). Only the pages of a user region can be borrowed. */
void mrv_frame_copy(void *frame, void *data, u32 len);
void mrv_frame_borrow(void *frame, void *data, u32 len);

void mrv_frames_exit(void);

#endif /* MRV_FRAME_H */
