// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Headers, trailers and copied payloads are cut from a page per CPU, one after
 * another. So one packet's trailer and the next one's headers make a single
 * fragment, and a batch of copied packets makes only a few. A packet that borrows
 * its payload cuts its headers and trailer from a page of its request's instead.
 */
#include <linux/mm.h>
#include <net/sock.h>

#include "../transport/wire.h"
#include "frame.h"

/* A copy does not start on less room than this. */
#define LEAST_ROOM 64

static DEFINE_PER_CPU(struct page_frag, stock);

static bool add_piece(struct mrv_frame *frame, const u8 *data, u32 len)
{
	if (unlikely(frame->count == MRV_FRAME_PIECES)) {
		frame->failed = true;
		return false;
	}
	get_page(virt_to_head_page(data));
	frame->pieces[frame->count++] = (struct mrt_piece){ data, len };
	frame->len += len;
	return true;
}

/* Appends the next @len bytes of @frag, which has them. */
static u8 *cut(struct mrv_frame *frame, struct page_frag *frag, u32 len)
{
	u8 *at = page_address(frag->page) + frag->offset;
	struct mrt_piece *last;

	if (unlikely(frame->failed))
		return NULL;
	last = frame->count && frag->offset ? &frame->pieces[frame->count - 1] : NULL;
	if (last && last->base + last->len == at) {
		last->len += len;
		frame->len += len;
	} else if (!add_piece(frame, at, len)) {
		return NULL;
	}
	frag->offset += len;
	return at;
}

/* Appends at least @least and at most *@len contiguous bytes, and says how many. */
static u8 *extend(struct mrv_frame *frame, u32 least, u32 *len)
{
	struct page_frag *frag = this_cpu_ptr(&stock);

	if (unlikely(!skb_page_frag_refill(least, frag, GFP_ATOMIC))) {
		frame->failed = true;
		return NULL;
	}
	*len = min_t(u32, *len, frag->size - frag->offset);
	return cut(frame, frag, *len);
}

/* Returns room for a header, which the caller must fill, or NULL. */
u8 *mrv_frame_put(struct mrv_frame *frame, u32 len)
{
	return frame->stock ? cut(frame, frame->stock, len) : extend(frame, len, &len);
}

void mrv_frame_copy(void *frame, void *data, u32 len)
{
	u32 n;

	for (; len; len -= n, data += n) {
		u8 *to;

		n = len;
		to = extend(frame, min_t(u32, len, LEAST_ROOM), &n);
		if (!to)
			return;
		memcpy(to, data, n);
	}
}

void mrv_frame_zero(struct mrv_frame *frame, u32 len)
{
	u32 n;

	for (; len; len -= n) {
		n = min_t(u32, len, PAGE_SIZE);
		mrv_frame_copy(frame, page_address(ZERO_PAGE(0)), n);
	}
}

void mrv_frame_borrow(void *context, void *data, u32 len)
{
	struct mrv_frame *frame = context;

	frame->borrowed = true;
	add_piece(frame, data, len);
}

/* Adds padding and room for the CRC. On false, the frame has been dropped. */
bool mrv_frame_end(struct mrv_frame *frame, u32 pad)
{
	u8 *trailer = mrv_frame_put(frame, pad + MRT_CRC_LEN);

	if (unlikely(!trailer)) {
		mrv_frame_drop(frame);
		return false;
	}
	put_unaligned(0, (u32 *)trailer);
	frame->crc = trailer + pad;
	return true;
}

void mrv_frame_drop(struct mrv_frame *frame)
{
	while (frame->count)
		put_page(virt_to_head_page(frame->pieces[--frame->count].base));
}
EXPORT_SYMBOL_GPL(mrv_frame_drop);

void mrv_frames_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu(stock, cpu).page)
			put_page(per_cpu(stock, cpu).page);
}
