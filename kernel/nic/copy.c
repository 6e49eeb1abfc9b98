// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Moving bytes between packets and registered memory. */
#include "memory.h"

u64 mrn_sges_len(const struct metaroce_sge *sge, u32 count)
{
	u64 len = 0;

	while (count--)
		len += sge[count].length;
	return len;
}

/* An empty SGE has no key to look up. */
enum mrt_status mrn_sges_check(const struct mrn_qp *qp, const struct mrn_pd *pd,
			       const struct metaroce_sge *sge, u32 count, u32 rights)
{
	const struct mrn_access access = { qp->id, pd, rights };

	for (; count; count--, sge++)
		if (sge->length && mrn_key_access(&access, sge->lkey, sge->addr, sge->length) < 0)
			return MRT_LOCAL_PROTECTION;
	return MRT_OK;
}

/* Returns the SGE that holds byte *@offset, and makes that relative to it; or NULL. */
const struct metaroce_sge *mrn_sges_seek(const struct metaroce_sge *sge, u32 count, u32 *offset)
{
	for (; count; count--, sge++) {
		if (*offset < sge->length)
			return sge;
		*offset -= sge->length;
	}
	return NULL;
}

static enum mrt_status walk_sges(const struct mrn_access *access, const struct metaroce_sge *sge,
				 u32 count, u32 offset, u32 len)
{
	for (; len && count; count--, sge++) {
		u32 n;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		n = min(len, sge->length - offset);
		if (mrn_key_access(access, sge->lkey, sge->addr + offset, n) < 0)
			return MRT_LOCAL_PROTECTION;
		offset = 0;
		len -= n;
	}
	return len ? MRT_LOCAL_LENGTH : MRT_OK;
}

void mrn_place(void *payload, void *memory, u32 len)
{
	mrt_payload_copy(payload, memory, len);
}

enum mrt_status mrn_sges_scatter(const struct mrn_qp *qp, const struct mrn_pd *pd,
				 const struct metaroce_sge *sge, u32 count, u32 offset,
				 struct mrt_payload *from, u32 len)
{
	struct mrn_access access = { qp->id, pd, MRN_ACCESS_LOCAL_WRITE, mrn_place, from };

	return walk_sges(&access, sge, count, offset, len);
}

void mrn_copy_to_frame(void *frame, void *memory, u32 len)
{
	mrn_host_frame_copy(frame, memory, len);
}

/* Appends a copy of a request's payload. */
enum mrt_status mrn_request_gather(const struct mrn_qp *qp, struct mrn_request *req, u32 offset,
				   struct mrn_frame *frame, u32 len)
{
	const struct mrn_access access = { qp->id, qp->pd, 0, mrn_copy_to_frame, frame };

	if (!req->sqe.inline_length)
		return walk_sges(&access, req->sge, req->sqe.num_sge, offset, len);
	mrn_host_frame_copy(frame, (u8 *)req->sge + offset, len);
	return MRT_OK;
}

static void copy_to_cursor(void *context, void *memory, u32 len)
{
	u8 **cursor = context;

	memcpy(*cursor, memory, len);
	*cursor += len;
}

/* Copies the first @len bytes of a request's payload, which must have so many. */
enum mrt_status mrn_request_peek(const struct mrn_qp *qp, struct mrn_request *req, void *to,
				 u32 len)
{
	u8 *cursor = to;
	const struct mrn_access access = { qp->id, qp->pd, 0, copy_to_cursor, &cursor };

	if (!req->sqe.inline_length)
		return walk_sges(&access, req->sge, req->sqe.num_sge, 0, len);
	memcpy(to, req->sge, len);
	return MRT_OK;
}

/* No store may show before those below it. */
#define store_in_order(to, value) smp_store_release(to, value)

/* Stores the widest aligned unit that fits, wherever its bytes lie. Returns its size. */
static u32 place_unit(struct mrt_payload *payload, void *to, u32 len)
{
	u32 size = 1U << __ffs((uintptr_t)to | rounddown_pow_of_two(len) | sizeof(long));
	union {
		unsigned long word;
		u32 four;
		u16 two;
		u8 one;
	} unit;

	mrt_payload_copy(payload, &unit, size);
	if (size == sizeof(long))
		store_in_order((unsigned long *)to, unit.word);
	else if (size == sizeof(u32))
		store_in_order((u32 *)to, unit.four);
	else if (size == sizeof(u16))
		store_in_order((u16 *)to, unit.two);
	else
		store_in_order((u8 *)to, unit.one);
	return size;
}

static void place_words(unsigned long *to, const unsigned long *from, u32 count)
{
	u32 i = mrn_host_place_words(to, from, count);

#pragma GCC unroll 8
	for (; i < count; i++)
		store_in_order(&to[i], get_unaligned(&from[i]));
}

/*
 * A visitor for Writes. Programs poll the last word of what they wait for, so
 * stores become visible in ascending order, and an aligned word as a whole.
 * memcpy() promises neither.
 */
void mrn_place_in_order(void *context, void *memory, u32 len)
{
	struct mrt_payload *payload = context;
	u32 n;

	for (; len; len -= n, memory += n) {
		const u8 *from;

		n = len;
		from = mrt_payload_next(payload, &n);
		payload->offset -= n;
		if (n < sizeof(long) || !IS_ALIGNED((uintptr_t)memory, sizeof(long))) {
			n = place_unit(payload, memory, len);
		} else {
			n = round_down(n, sizeof(long));
			place_words(memory, (const unsigned long *)from, n / sizeof(long));
			payload->offset += n;
		}
	}
}
