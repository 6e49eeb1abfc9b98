// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keys that a work request opens: memory windows and fast registrations. A bound
 * window shares its region's memory, and keeps it registered.
 */
#include "memory.h"

/* Counts the window in its region, and describes what it is to open. */
static struct mrn_key *hold_region(const struct mrn_pd *pd, const struct metaroce_sqe *sqe,
				   struct mrn_range *range)
{
	struct mrn_key *region = mrn_key_find(pd, sqe->bind.mr_lkey);
	u32 access = sqe->bind.access, needed = MRN_ACCESS_MW_BIND;
	bool allowed;

	if (!region || region->type != MRN_KEY_USER)
		return NULL;
	if (access & (MRN_ACCESS_REMOTE_WRITE | MRN_ACCESS_REMOTE_ATOMIC))
		needed |= MRN_ACCESS_LOCAL_WRITE;

	read_lock(&region->lock);
	*range = region->range;
	allowed = region->valid && region->value == sqe->bind.mr_lkey &&
		  (range->access & needed) == needed &&
		  mrn_range_contains(range, sqe->bind.addr, sqe->bind.length);
	if (allowed)
		atomic_inc(&region->windows);
	read_unlock(&region->lock);

	range->offset += sqe->bind.addr - range->iova;
	range->iova = access & MRN_ACCESS_ZERO_BASED ? 0 : sqe->bind.addr;
	range->length = sqe->bind.length;
	range->access = (access & MRN_ACCESS_REMOTE) | (range->access & MRN_ACCESS_RELAXED);
	return allowed ? region : NULL;
}

static bool may_bind(const struct mrn_key *window, const struct metaroce_sqe *sqe)
{
	/* The window may have been destroyed since it was found. */
	if (!window->value)
		return false;
	if (window->type == MRN_KEY_WINDOW_1)
		return !(sqe->bind.access & MRN_ACCESS_ZERO_BASED);
	return window->type == MRN_KEY_WINDOW_2 && !window->valid && sqe->bind.length;
}

/* Under RCU. */
static bool bind_window(const struct mrn_qp *qp, const struct metaroce_sqe *sqe)
{
	struct mrn_key *window = mrn_key_find(qp->pd, sqe->rkey);
	struct mrn_key *region = NULL;
	struct mrn_range range = {};
	unsigned long flags;
	bool bound;

	if (!window)
		return false;
	if (sqe->bind.length) {
		region = hold_region(qp->pd, sqe, &range);
		if (!region)
			return false;
	}

	write_lock_irqsave(&window->lock, flags);
	bound = may_bind(window, sqe);
	if (bound) {
		mrn_key_close(window);
		/* A bind chooses only the low byte, and programs may give no more. */
		window->value = (window->value & ~MRN_KEY_BYTE) | (sqe->new_rkey & MRN_KEY_BYTE);
		window->range = range;
		window->region = region;
		window->qp_id = qp->id;
		window->valid = region;
	} else if (region) {
		atomic_dec(&region->windows);
	}
	write_unlock_irqrestore(&window->lock, flags);
	return bound;
}

enum mrt_status mrn_bind_window(const struct mrn_qp *qp, const struct metaroce_sqe *sqe)
{
	bool bound;

	rcu_read_lock();
	bound = bind_window(qp, sqe);
	rcu_read_unlock();
	return bound ? MRT_OK : MRT_LOCAL_BIND;
}

/* The region's address is the consumer's choice, and must not be used as a pointer. */
enum mrt_status mrn_fast_register(const struct mrn_qp *qp, const struct metaroce_sqe *sqe)
{
	enum mrt_status status = MRT_LOCAL_BIND;
	struct mrn_key *key;
	unsigned long flags;

	rcu_read_lock();
	key = mrn_key_find(qp->pd, sqe->rkey);
	if (key && key->type == MRN_KEY_FAST) {
		write_lock_irqsave(&key->lock, flags);
		if (mrn_same_index(key->value, sqe->new_rkey) && key->range.blocks &&
		    sqe->bind.length <= key->range.length) {
			key->value = sqe->new_rkey;
			key->range.iova = sqe->bind.addr;
			key->range.length = sqe->bind.length;
			key->range.access = sqe->bind.access;
			key->valid = true;
			status = MRT_OK;
		}
		write_unlock_irqrestore(&key->lock, flags);
	}
	rcu_read_unlock();
	return status;
}
