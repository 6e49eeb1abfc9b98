// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Headers, trailers and copied payloads are cut from a page per CPU, one after
 * another. So one packet's trailer and the next one's headers make a single
 * fragment, and a batch of copied packets makes only a few. Each piece of a
 * frame holds a reference to its page.
 */
#include <linux/mm.h>
#include <net/sock.h>

#include "host.h"

/* A copy starts on a new page if less than this is left, so as not to waste a fragment. */
#define LEAST_ROOM 64

static DEFINE_PER_CPU(struct page_frag, stock);

static bool add_piece(struct mrn_frame *frame, const u8 *data, u32 len)
{
	if (unlikely(frame->count == MRN_FRAME_PIECES)) {
		frame->failed = true;
		return false;
	}
	get_page(virt_to_head_page(data));
	frame->pieces[frame->count++] = (struct mrt_piece){ data, len };
	frame->len += len;
	return true;
}

/* Appends the next @len bytes of @frag, which has them. */
static u8 *cut_from_page(struct mrn_frame *frame, struct page_frag *frag, u32 len)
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

/* Appends from @least to *@len contiguous bytes, and sets *@len to their number. */
static u8 *extend_frame(struct mrn_frame *frame, u32 least, u32 *len)
{
	struct page_frag *frag = this_cpu_ptr(&stock);

	if (unlikely(!skb_page_frag_refill(least, frag, mrh_gfp(frame->vital)))) {
		frame->failed = true;
		return NULL;
	}
	*len = min_t(u32, *len, frag->size - frag->offset);
	return cut_from_page(frame, frag, *len);
}

u8 *mrn_host_frame_put(struct mrn_frame *frame, u32 len)
{
	return extend_frame(frame, len, &len);
}

void mrn_host_frame_copy(struct mrn_frame *frame, const void *data, u32 len)
{
	u32 n;

	for (; len; len -= n, data += n) {
		u8 *to;

		n = len;
		to = extend_frame(frame, min_t(u32, len, LEAST_ROOM), &n);
		if (!to)
			return;
		memcpy(to, data, n);
	}
}

void mrn_host_frame_share(struct mrn_frame *frame, const void *data, u32 len)
{
	add_piece(frame, data, len);
}

void mrn_host_frame_lend(struct mrn_frame *frame, const void *data, u32 len)
{
	add_piece(frame, data, len);
}

void mrn_host_frame_drop(struct mrn_frame *frame)
{
	while (frame->count)
		put_page(virt_to_head_page(frame->pieces[--frame->count].base));
	frame->len = 0;
}
EXPORT_SYMBOL_GPL(mrn_host_frame_drop);

void mrh_frames_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu(stock, cpu).page)
			put_page(per_cpu(stock, cpu).page);
}
