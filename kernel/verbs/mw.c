// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory windows. A bound one shares its region's pages, and keeps it registered. */
#include "memory.h"

struct mrv_mw {
	struct ib_mw ibmw;
	struct mrv_key *key;
};

static struct mrv_mw *mrv_mw(struct ib_mw *ibmw)
{
	return container_of(ibmw, struct mrv_mw, ibmw);
}

static int alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct mrv_key *key;

	key = mrv_key_create(ibmw->pd, ibmw->type == IB_MW_TYPE_1 ? MRV_KEY_WINDOW_1 :
								    MRV_KEY_WINDOW_2);
	if (IS_ERR(key))
		return PTR_ERR(key);
	mrv_mw(ibmw)->key = key;
	ibmw->rkey = key->value;
	return 0;
}

static int dealloc_mw(struct ib_mw *ibmw)
{
	return mrv_key_destroy(mrv_mw(ibmw)->key);
}

/* Counts the window in its region, and describes what it is to open. */
static struct mrv_key *hold_region(const struct ib_pd *pd, const struct metaroce_sqe *sqe,
				   struct mrv_range *range)
{
	struct mrv_key *region = mrv_key_find(pd, sqe->bind.mr_lkey);
	u32 access = sqe->bind.access, needed = IB_ACCESS_MW_BIND;
	bool allowed;

	if (!region || region->type != MRV_KEY_USER)
		return NULL;
	if (access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;

	read_lock(&region->lock);
	*range = region->range;
	allowed = region->valid && region->value == sqe->bind.mr_lkey &&
		  (range->access & needed) == needed &&
		  mrv_range_contains(range, sqe->bind.addr, sqe->bind.length);
	if (allowed)
		atomic_inc(&region->windows);
	read_unlock(&region->lock);

	range->offset += sqe->bind.addr - range->iova;
	range->iova = access & IB_ZERO_BASED ? 0 : sqe->bind.addr;
	range->length = sqe->bind.length;
	range->access = (access & MRV_ACCESS_REMOTE) | (range->access & IB_ACCESS_RELAXED_ORDERING);
	return allowed ? region : NULL;
}

static bool may_bind(const struct mrv_key *window, const struct metaroce_sqe *sqe)
{
	/* The window may have been destroyed since it was found. */
	if (!window->value)
		return false;
	if (window->type == MRV_KEY_WINDOW_1)
		return !(sqe->bind.access & IB_ZERO_BASED);
	return window->type == MRV_KEY_WINDOW_2 && !window->valid && sqe->bind.length;
}

/* Under RCU. */
static bool bind(const struct mrv_qp *qp, const struct metaroce_sqe *sqe)
{
	struct mrv_key *window = mrv_key_find(qp->ibqp.pd, sqe->rkey);
	struct mrv_key *region = NULL;
	struct mrv_range range = {};
	unsigned long flags;
	bool bound;

	if (!window)
		return false;
	if (sqe->bind.length) {
		region = hold_region(qp->ibqp.pd, sqe, &range);
		if (!region)
			return false;
	}

	write_lock_irqsave(&window->lock, flags);
	bound = may_bind(window, sqe);
	if (bound) {
		mrv_key_close(window);
		/* A bind chooses only the low byte, and programs may give no more. */
		window->value = (window->value & ~MRV_KEY_BYTE) | (sqe->new_rkey & MRV_KEY_BYTE);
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

enum mrt_status mrv_bind_window(const struct mrv_qp *qp, const struct metaroce_sqe *sqe)
{
	bool bound;

	rcu_read_lock();
	bound = bind(qp, sqe);
	rcu_read_unlock();
	return bound ? MRT_OK : MRT_LOCAL_BIND;
}

const struct ib_device_ops mrv_mw_ops = {
	.alloc_mw = alloc_mw,
	.dealloc_mw = dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_mw, mrv_mw, ibmw),
};
