/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Keys, and the memory behind them.
 *
 * Nothing holds on to a key. It is looked up and checked for every packet, and
 * memory is touched only under its read lock. So once a key has been revoked
 * under the write lock, no access is under way and none can follow.
 */
#ifndef MRV_MEMORY_H
#define MRV_MEMORY_H

#include "qp.h"

/* A key is an index and, below it, a byte that its owner may change. */
#define MRV_KEY_SHIFT		8
#define MRV_KEY_BYTE		0xffU
#define MRV_MAX_KEY_INDEX	0xffffff

#define MRV_ACCESS_REMOTE	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
				 IB_ACCESS_REMOTE_ATOMIC)

enum mrv_key_type {
	MRV_KEY_USER,
	MRV_KEY_DMA,		/* an address is a kernel pointer */
	MRV_KEY_FAST,
	MRV_KEY_WINDOW_1,
	MRV_KEY_WINDOW_2,
};

/* What a key opens. */
struct mrv_range {
	u64 iova;
	u64 length;
	u64 offset;		/* of @iova, from the start of the first page */
	void **pages;
	u32 page_shift;
	u32 access;
};

struct mrv_key {
	enum mrv_key_type type;
	const struct ib_pd *pd;

	rwlock_t lock;		/* the fields below, and the memory */
	u32 value;
	bool valid;
	struct mrv_range range;
	struct mrv_key *region;	/* that a window is bound to */
	u64 qp_id;		/* that a window of type 2 is bound to */
	atomic_t windows;	/* that are bound to this region */

	struct rcu_head rcu;
};

/* Is shown contiguous memory, piece by piece, in ascending order. */
typedef void (*mrv_visitor)(void *context, void *memory, u32 len);

/* One use of a key. */
struct mrv_access {
	const struct mrv_qp *qp;
	const struct ib_pd *pd;
	u32 rights;		/* any of MRV_ACCESS_REMOTE makes it the peer's */
	mrv_visitor visit;	/* or NULL, only to check */
	void *context;
	mrv_visitor visit_pinned; /* if set, replaces @visit in a user region */
};

static inline bool mrv_range_contains(const struct mrv_range *range, u64 addr, u64 len)
{
	return addr >= range->iova && len <= range->length &&
	       addr - range->iova <= range->length - len;
}

/* False for a key that has been destroyed. */
static inline bool mrv_same_index(u32 key_value, u32 value)
{
	return key_value && !((key_value ^ value) >> MRV_KEY_SHIFT);
}

/* key.c */
struct mrv_key *mrv_key_create(struct ib_pd *pd, enum mrv_key_type type);
int mrv_key_destroy(struct mrv_key *key);
struct mrv_key *mrv_key_find(const struct ib_pd *pd, u32 value);
int mrv_key_access(const struct mrv_access *access, u32 value, u64 addr, u32 len);
void mrv_key_close(struct mrv_key *key);
bool mrv_key_invalidate(const struct mrv_qp *qp, u32 value, bool remote);

/* copy.c */
u64 mrv_sges_len(const struct metaroce_sge *sge, u32 count);
enum mrt_status mrv_sges_check(const struct mrv_qp *qp, const struct ib_pd *pd,
			       const struct metaroce_sge *sge, u32 count, u32 rights);
enum mrt_status mrv_sges_scatter(const struct mrv_qp *qp, const struct ib_pd *pd,
				 const struct metaroce_sge *sge, u32 count, u32 offset,
				 struct mrt_payload *from, u32 len);
enum mrt_status mrv_request_gather(const struct mrv_qp *qp, struct mrv_request *req, u32 offset,
				   struct mrv_frame *frame, u32 len, bool borrow);
void mrv_place_in_order(void *payload, void *memory, u32 len);

/* mr.c */
extern const struct ib_device_ops mrv_mr_ops;
enum mrt_status mrv_fast_register(const struct mrv_qp *qp, const struct metaroce_sqe *sqe);

/* mw.c */
extern const struct ib_device_ops mrv_mw_ops;
enum mrt_status mrv_bind_window(const struct mrv_qp *qp, const struct metaroce_sqe *sqe);

#endif /* MRV_MEMORY_H */
