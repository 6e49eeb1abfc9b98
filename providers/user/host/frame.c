// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Frames. Each is built in one piece, and a payload gets its CRC while it is copied there.
 *
 * Unless the outlet has memory of its own, a thread's frames follow each other in its arena.
 * A burst is then one piece too, which the kernel takes faster than many. So it gains
 * nothing to lend a program's memory to a socket, and we never do.
 */
#include "device.h"

/*
 * From this length on, a payload's CRC is computed while it is copied. For a shorter one, a
 * single pass over headers and payload is faster.
 */
#define LEAST_FUSED 512

static bool begin_draft(struct mrn_frame *frame)
{
	const struct mrn_outgoing *entries = mrn_host_scratch()->outbox.entries;
	size_t index = ((uintptr_t)frame - (uintptr_t)entries) / sizeof(*entries);
	struct mru_drafts *drafts = mru_thread_drafts();
	struct mru_draft *draft = &drafts->of[min_t(size_t, index, MRN_OUTBOX_SIZE)];
	struct mru_device *dev = mru_device(frame->dev);

	frame->draft = draft;
	draft->summed = frame->framing->header_len;
	draft->crc = 0;
	if (index >= MRN_OUTBOX_SIZE) {
		draft->start = drafts->datagram;
		draft->room = sizeof(drafts->datagram);
	} else if (!dev->outlet->lend_room) {
		/* No frame is begun while another is still being built. */
		draft->start = drafts->last ? drafts->last->start + drafts->last->len :
					      drafts->arena;
		draft->room = min_t(size_t, drafts->arena + sizeof(drafts->arena) - draft->start,
				    MRU_MAX_PACKET);
		drafts->last = draft;
	} else if (!draft->buffer) {
		if (!dev->outlet->lend_room(dev, draft))
			return false;
		drafts->lent++;
	}
	draft->len = 0;
	return true;
}

u8 *mrn_host_frame_put(struct mrn_frame *frame, u32 len)
{
	struct mru_draft *draft;

	if (!frame->len && !frame->failed && unlikely(!begin_draft(frame)))
		frame->failed = true;
	draft = frame->draft;
	if (unlikely(frame->failed || len > draft->room - frame->len)) {
		frame->failed = true;
		return NULL;
	}
	frame->len += len;
	draft->len = frame->len;
	frame->pieces[0] = (struct mrt_piece){ draft->start, frame->len };
	return draft->start + frame->len - len;
}

static void sum_up_to(struct mru_draft *draft, const u8 *end)
{
	draft->crc = mru_crc(draft->crc, draft->start + draft->summed,
			     end - draft->start - draft->summed);
}

void mrn_host_frame_copy(struct mrn_frame *frame, const void *data, u32 len)
{
	u8 *to = mrn_host_frame_put(frame, len);
	struct mru_draft *draft = frame->draft;

	if (unlikely(!to))
		return;
	if (len < LEAST_FUSED || !frame->framing->has_crc) {
		memcpy(to, data, len);
		return;
	}
	sum_up_to(draft, to);
	draft->crc = mru_crc_copy(draft->crc, to, data, len);
	draft->summed = frame->len;
}

void mrn_host_frame_drop(struct mrn_frame *frame)
{
	frame->len = 0;
}

/* The outlet takes back the buffer that it lent to @draft, to send or to release it. */
void *mru_draft_take_buffer(struct mru_draft *draft)
{
	void *buffer = draft->buffer;

	draft->buffer = NULL;
	mru_thread_drafts()->lent--;
	return buffer;
}

void mru_frame_seal(struct mrn_frame *frame, struct mru_draft *draft)
{
	__le32 crc;

	if (!frame->framing->has_crc)
		return;
	sum_up_to(draft, frame->trailer);
	crc = htole32(draft->crc);
	memcpy(frame->trailer, &crc, sizeof(crc));
}

/* After a flush: frees the memory of all frames, unless one is still to be sent. */
void mru_drafts_recycle(struct mru_device *dev)
{
	const struct mrn_outbox *outbox = &mrn_host_scratch()->outbox;
	struct mru_drafts *drafts = mru_thread_drafts();

	for (u32 i = 0; i < outbox->count; i++)
		if (outbox->entries[i].state == MRN_OUT_BUILT)
			return;
	drafts->last = NULL;
	for (struct mru_draft *draft = drafts->of; drafts->lent; draft++)
		if (draft->buffer)
			dev->outlet->reclaim_room(dev, mru_draft_take_buffer(draft));
}

__le32 mrn_host_crc(const void *prefix, u32 prefix_len, struct mrt_payload *at, u32 len)
{
	u32 n, crc = prefix_len ? mru_crc(0, prefix, prefix_len) : 0;

	for (; len; len -= n) {
		const u8 *data;

		n = len;
		data = mrt_payload_next(at, &n);
		crc = mru_crc(crc, data, n);
	}
	return htole32(crc);
}

/* The NIC calls the rest only with MRN_HOST_LENDS. */

void *mrn_host_buffer_alloc(struct mrn_engine *engine)
{
	abort();
}

void mrn_host_buffer_get(void *buffer)
{
	abort();
}

void mrn_host_buffer_put(void *buffer)
{
	abort();
}

bool mrn_host_buffer_is_shared(const void *buffer)
{
	abort();
}

void mrn_host_frame_share(struct mrn_frame *frame, const void *data, u32 len)
{
	abort();
}

void mrn_host_frame_lend(struct mrn_frame *frame, const void *data, u32 len)
{
	abort();
}
