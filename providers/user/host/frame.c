// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Frames. The kernel copies one before its sender leaves the NIC, so none holds a
 * reference, and memory is lent for no longer than an RCU read section.
 */
#include <isa-l/crc.h>

#include "device.h"

/* Longer than any headers: see mrn_host_crc(). */
#define MAY_BE_LENT 128

struct buffer {
	u8 bytes[MRN_BUFFER_SIZE];
	int references;
};

void *mrn_host_buffer_alloc(struct mrn_engine *engine)
{
	struct buffer *buffer = malloc(sizeof(*buffer));

	if (buffer)
		buffer->references = 1;
	return buffer;
}

void mrn_host_buffer_get(void *buffer)
{
	__atomic_fetch_add(&((struct buffer *)buffer)->references, 1, __ATOMIC_RELAXED);
}

void mrn_host_buffer_put(void *buffer)
{
	if (!__atomic_sub_fetch(&((struct buffer *)buffer)->references, 1, __ATOMIC_ACQ_REL))
		free(buffer);
}

bool mrn_host_buffer_is_shared(const void *buffer)
{
	return __atomic_load_n(&((const struct buffer *)buffer)->references, __ATOMIC_ACQUIRE) > 1;
}

void mrn_host_frame_share(struct mrn_frame *frame, const void *data, u32 len)
{
	struct mrt_piece *next = &frame->pieces[frame->count];

	if (frame->count && next[-1].base + next[-1].len == data) {
		next[-1].len += len;
	} else if (likely(frame->count < MRN_FRAME_PIECES)) {
		*next = (struct mrt_piece){ data, len };
		frame->count++;
	} else {
		frame->failed = true;
		return;
	}
	frame->len += len;
}

void mrn_host_frame_lend(struct mrn_frame *frame, const void *data, u32 len)
{
	mrn_host_frame_share(frame, data, len);
}

u8 *mrn_host_frame_put(struct mrn_frame *frame, u32 len)
{
	u8 *at = mru_frame_room(frame) + frame->len;

	if (unlikely(frame->len + len > MRU_MAX_PACKET))
		frame->failed = true;
	else
		mrn_host_frame_share(frame, at, len);
	return frame->failed ? NULL : at;
}

void mrn_host_frame_copy(struct mrn_frame *frame, const void *data, u32 len)
{
	u8 *to = mrn_host_frame_put(frame, len);

	if (likely(to))
		memcpy(to, data, len);
}

void mrn_host_frame_drop(struct mrn_frame *frame)
{
	frame->count = 0;
	frame->len = 0;
}

static void add_to_crc(void *context, void *memory, u32 len)
{
	u32 *crc = context;

	*crc = crc32_gzip_refl(*crc, memory, len);
}

/* Lent memory that is gone gives a wrong CRC. The retransmission then finds the fault. */
__le32 mrn_host_crc(const void *prefix, u32 prefix_len, struct mrt_payload *at, u32 len)
{
	u32 n, crc = prefix_len ? crc32_gzip_refl(0, prefix, prefix_len) : 0;

	for (; len; len -= n) {
		void *data;

		n = len;
		data = (void *)mrt_payload_next(at, &n);
		if (n < MAY_BE_LENT)
			add_to_crc(&crc, data, n);
		else
			mrn_host_visit(add_to_crc, &crc, data, n);
	}
	return htole32(crc);
}
