/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Keys, and the memory behind them.
 *
 * Nothing holds on to a key. It is looked up and checked for every run of packets, and
 * memory is touched only under its read lock. So once a key has been revoked
 * under the write lock, no access is under way and none can follow.
 */
#ifndef MRN_MEMORY_H
#define MRN_MEMORY_H

#include "qp.h"

/* A key is an index and, below it, a byte that its owner may change. */
#define MRN_KEY_SHIFT		8
#define MRN_KEY_BYTE		0xffU

#define MRN_ACCESS_REMOTE	(MRN_ACCESS_REMOTE_READ | MRN_ACCESS_REMOTE_WRITE | \
				 MRN_ACCESS_REMOTE_ATOMIC)

enum mrn_key_type {
	MRN_KEY_USER,
	MRN_KEY_DMA,		/* an address is a kernel pointer */
	MRN_KEY_FAST,
	MRN_KEY_WINDOW_1,
	MRN_KEY_WINDOW_2,
};

/* What a key opens. */
struct mrn_range {
	u64 iova;
	u64 length;
	u64 offset;		/* of @iova from the first block's start, or else its pointer */
	void **blocks;		/* NULL for contiguous memory */
	u32 block_shift;
	u32 access;
};

struct mrn_key {
	enum mrn_key_type type;
	const struct mrn_pd *pd;

	rwlock_t lock;		/* the fields below, and the memory */
	u32 value;
	bool valid;
	struct mrn_range range;
	struct mrn_key *region;	/* that a window is bound to */
	u64 qp_id;		/* that a window of type 2 is bound to */
	atomic_t windows;	/* that are bound to this region */

	struct rcu_head rcu;
};

/* One use of a key. */
struct mrn_access {
	u64 qp_id;
	const struct mrn_pd *pd;
	u32 rights;		/* any of MRN_ACCESS_REMOTE makes it the peer's */
	mrn_visitor visit;	/* or NULL, only to check */
	void *context;
	mrn_visitor visit_pinned; /* if set, replaces @visit in a user region */
};

static inline bool mrn_range_contains(const struct mrn_range *range, u64 addr, u64 len)
{
	return addr >= range->iova && len <= range->length &&
	       addr - range->iova <= range->length - len;
}

/* False for a key that has been destroyed. */
static inline bool mrn_same_index(u32 key_value, u32 value)
{
	return key_value && !((key_value ^ value) >> MRN_KEY_SHIFT);
}

/* key.c */
struct mrn_key *mrn_key_create(const struct mrn_pd *pd, enum mrn_key_type type);
int mrn_key_destroy(struct mrn_key *key);
struct mrn_key *mrn_key_find(const struct mrn_pd *pd, u32 value);
int mrn_key_access(const struct mrn_access *access, u32 value, u64 addr, u32 len);
void mrn_key_open(struct mrn_key *key, const struct mrn_range *range);
void mrn_key_close(struct mrn_key *key);
bool mrn_key_invalidate(const struct mrn_qp *qp, u32 value, bool remote);

/* copy.c */
u64 mrn_sges_len(const struct metaroce_sge *sge, u32 count);
enum mrt_status mrn_sges_check(const struct mrn_qp *qp, const struct mrn_pd *pd,
			       const struct metaroce_sge *sge, u32 count, u32 rights);
enum mrt_status mrn_sges_scatter(const struct mrn_qp *qp, const struct mrn_pd *pd,
				 const struct metaroce_sge *sge, u32 count, u32 offset,
				 struct mrt_payload *from, u32 len);
enum mrt_status mrn_request_gather(const struct mrn_qp *qp, struct mrn_request *req, u32 offset,
				   struct mrn_frame *frame, u32 len);
enum mrt_status mrn_request_peek(const struct mrn_qp *qp, struct mrn_request *req, void *to,
				 u32 len);
const struct metaroce_sge *mrn_sges_seek(const struct metaroce_sge *sge, u32 count, u32 *offset);

/* Visitors. The context is a frame for the first, and a payload for the others. */
void mrn_copy_to_frame(void *frame, void *memory, u32 len);
void mrn_place(void *payload, void *memory, u32 len);
void mrn_place_in_order(void *payload, void *memory, u32 len);

/* bind.c */
enum mrt_status mrn_fast_register(const struct mrn_qp *qp, const struct metaroce_sqe *sqe);
enum mrt_status mrn_bind_window(const struct mrn_qp *qp, const struct metaroce_sqe *sqe);

#endif /* MRN_MEMORY_H */
