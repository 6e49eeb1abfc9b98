// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Moving bytes between packets and registered memory. */
#include "frame.h"
#include "memory.h"

u64 mrv_sges_len(const struct metaroce_sge *sge, u32 count)
{
	u64 len = 0;

	while (count--)
		len += sge[count].length;
	return len;
}

/* An empty SGE has no key to look up. */
enum mrt_status mrv_sges_check(const struct mrv_qp *qp, const struct ib_pd *pd,
			       const struct metaroce_sge *sge, u32 count, u32 rights)
{
	const struct mrv_access access = { qp, pd, rights };

	for (; count; count--, sge++)
		if (sge->length && mrv_key_access(&access, sge->lkey, sge->addr, sge->length) < 0)
			return MRT_LOCAL_PROTECTION;
	return MRT_OK;
}

static enum mrt_status walk(struct mrv_access *access, const struct metaroce_sge *sge, u32 count,
			    u32 offset, u32 len)
{
	for (; len && count; count--, sge++) {
		u32 n;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		n = min(len, sge->length - offset);
		/* A frame has room for the pages of one SGE, but not of many. */
		if (n < len)
			access->visit_pinned = NULL;
		if (mrv_key_access(access, sge->lkey, sge->addr + offset, n) < 0)
			return MRT_LOCAL_PROTECTION;
		offset = 0;
		len -= n;
	}
	return len ? MRT_LOCAL_LENGTH : MRT_OK;
}

static void place(void *payload, void *memory, u32 len)
{
	mrt_payload_copy(payload, memory, len);
}

enum mrt_status mrv_sges_scatter(const struct mrv_qp *qp, const struct ib_pd *pd,
				 const struct metaroce_sge *sge, u32 count, u32 offset,
				 struct mrt_payload *from, u32 len)
{
	struct mrv_access access = { qp, pd, IB_ACCESS_LOCAL_WRITE, place, from };

	return walk(&access, sge, count, offset, len);
}

/* Appends a request's payload. With @borrow, it is copied only if it must be. */
enum mrt_status mrv_request_gather(const struct mrv_qp *qp, struct mrv_request *req, u32 offset,
				   struct mrv_frame *frame, u32 len, bool borrow)
{
	struct mrv_access access = {
		qp, qp->ibqp.pd, 0, mrv_frame_copy, frame, borrow ? mrv_frame_borrow : NULL,
	};

	if (!req->sqe.inline_length)
		return walk(&access, req->sge, req->sqe.num_sge, offset, len);
	mrv_frame_copy(frame, (u8 *)req->sge + offset, len);
	return MRT_OK;
}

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
	/* No unit may show before those below it. */
	smp_wmb();
	if (size == sizeof(long))
		WRITE_ONCE(*(unsigned long *)to, unit.word);
	else if (size == sizeof(u32))
		WRITE_ONCE(*(u32 *)to, unit.four);
	else if (size == sizeof(u16))
		WRITE_ONCE(*(u16 *)to, unit.two);
	else
		WRITE_ONCE(*(u8 *)to, unit.one);
	return size;
}

static void place_words(unsigned long *to, const unsigned long *from, u32 count)
{
	u32 i;

#pragma GCC unroll 8
	for (i = 0; i < count; i++) {
		/* No word may show before those below it. */
		smp_store_release(&to[i], get_unaligned(&from[i]));
	}
}

/*
 * A visitor for Writes. Programs poll the last word of what they wait for, so
 * stores become visible in ascending order, and an aligned word as a whole.
 * memcpy() promises neither.
 */
void mrv_place_in_order(void *context, void *memory, u32 len)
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
