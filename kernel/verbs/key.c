// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of keys, and the one way from a key to memory. */
#include <linux/random.h>

#include "memory.h"

static bool is_window(enum mrv_key_type type)
{
	return type == MRV_KEY_WINDOW_1 || type == MRV_KEY_WINDOW_2;
}

static enum mrv_resource resource_of(enum mrv_key_type type)
{
	return is_window(type) ? MRV_RES_MW : MRV_RES_MR;
}

/* The key opens nothing, until it is made valid under its lock. */
struct mrv_key *mrv_key_create(struct ib_pd *pd, enum mrv_key_type type)
{
	struct mrv_device *dev = mrv_device(pd->device);
	struct mrv_key *key;
	u32 index;
	int err;

	err = mrv_charge(dev, resource_of(type));
	if (err)
		return ERR_PTR(err);
	key = kzalloc(sizeof(*key), GFP_KERNEL_ACCOUNT);
	if (!key || xa_alloc_cyclic(&dev->keys, &index, NULL, XA_LIMIT(1, MRV_MAX_KEY_INDEX),
				    &dev->next_key, GFP_KERNEL) < 0) {
		kfree(key);
		mrv_uncharge(dev, resource_of(type));
		return ERR_PTR(-ENOMEM);
	}

	rwlock_init(&key->lock);
	key->type = type;
	key->pd = pd;
	key->value = index << MRV_KEY_SHIFT | (u8)get_random_u32();
	xa_store(&dev->keys, index, key, GFP_KERNEL);
	return key;
}

/* Under the write lock. */
void mrv_key_close(struct mrv_key *key)
{
	key->valid = false;
	if (key->region)
		atomic_dec(&key->region->windows);
	key->region = NULL;
}

int mrv_key_destroy(struct mrv_key *key)
{
	struct mrv_device *dev = mrv_device(key->pd->device);
	bool busy;
	u32 index;

	write_lock_irq(&key->lock);
	index = key->value >> MRV_KEY_SHIFT;
	busy = atomic_read(&key->windows);
	if (!busy) {
		mrv_key_close(key);
		/* No index is 0, so one who has just found the key cannot open it again. */
		key->value = 0;
	}
	write_unlock_irq(&key->lock);
	if (busy)
		return -EBUSY;

	xa_erase(&dev->keys, index);
	mrv_uncharge(dev, resource_of(key->type));
	kfree_rcu(key, rcu);
	return 0;
}

/* Under RCU. Goes by the index alone, so the caller checks the value under the lock. */
struct mrv_key *mrv_key_find(const struct ib_pd *pd, u32 value)
{
	struct mrv_key *key = xa_load(&mrv_device(pd->device)->keys, value >> MRV_KEY_SHIFT);

	return key && key->pd == pd ? key : NULL;
}

static bool permits(const struct mrv_key *key, const struct mrv_access *access, u32 value)
{
	if (!key->valid || key->value != value ||
	    (key->range.access & access->rights) != access->rights)
		return false;
	if (!is_window(key->type))
		return true;
	return (access->rights & MRV_ACCESS_REMOTE) &&
	       (key->type == MRV_KEY_WINDOW_1 || key->qp_id == access->qp->id);
}

static void visit(const struct mrv_key *key, const struct mrv_access *access, u64 addr, u32 len)
{
	mrv_visitor visitor = access->visit;
	const struct mrv_range *range = &key->range;
	u32 n, page_size = 1U << range->page_shift;
	u64 offset = addr - range->iova + range->offset;

	if (key->type == MRV_KEY_DMA) {
		visitor(access->context, (void *)(uintptr_t)addr, len);
		return;
	}
	if (key->type == MRV_KEY_USER && access->visit_pinned)
		visitor = access->visit_pinned;
	for (; len; len -= n, offset += n) {
		u32 within = offset & (page_size - 1);

		n = min(len, page_size - within);
		visitor(access->context, range->pages[offset >> range->page_shift] + within, n);
	}
}

/*
 * UCX learns that its Writes have landed by reading 8 bytes at address 0, with a key
 * that it can make only on mlx5. Elsewhere it sends this one, which stands for "none",
 * and never recovers from the error. No key of ours has index 0, so let it read zeros.
 */
#define UCX_FLUSH_KEY 0xff

static int access_flush_key(const struct mrv_access *access, u64 addr, u32 len)
{
	u64 zero = 0;

	if (access->rights != IB_ACCESS_REMOTE_READ || addr || len != sizeof(zero))
		return -EACCES;
	if (access->visit)
		access->visit(access->context, &zero, len);
	return IB_ACCESS_REMOTE_READ;
}

/**
 * mrv_key_access() - Check a use of memory, and make it
 * @access: who uses it, and how
 * @value: an lkey or an rkey
 * @addr: the first address
 * @len: how many bytes
 *
 * Return: the key's access flags, or -EACCES with nothing visited.
 */
int mrv_key_access(const struct mrv_access *access, u32 value, u64 addr, u32 len)
{
	struct mrv_key *key;
	int ret = -EACCES;

	rcu_read_lock();
	key = mrv_key_find(access->pd, value);
	if (likely(key)) {
		read_lock(&key->lock);
		if (permits(key, access, value) && mrv_range_contains(&key->range, addr, len)) {
			ret = key->range.access;
			if (access->visit)
				visit(key, access, addr, len);
		}
		read_unlock(&key->lock);
	} else if (value == UCX_FLUSH_KEY) {
		ret = access_flush_key(access, addr, len);
	}
	rcu_read_unlock();
	return ret;
}

static bool may_invalidate(const struct mrv_key *key, const struct mrv_qp *qp, u32 value,
			   bool remote)
{
	if (key->type != MRV_KEY_FAST && key->type != MRV_KEY_WINDOW_2)
		return false;
	/* Its owner may close a key again, and may have chosen the next value already. */
	if (!remote)
		return !key->valid || key->value == value;
	return key->value == value && (key->range.access & MRV_ACCESS_REMOTE) &&
	       (key->type == MRV_KEY_FAST || key->qp_id == qp->id);
}

bool mrv_key_invalidate(const struct mrv_qp *qp, u32 value, bool remote)
{
	struct mrv_key *key;
	unsigned long flags;
	bool done = false;

	rcu_read_lock();
	key = mrv_key_find(qp->ibqp.pd, value);
	if (key) {
		write_lock_irqsave(&key->lock, flags);
		done = may_invalidate(key, qp, value, remote);
		if (done)
			mrv_key_close(key);
		write_unlock_irqrestore(&key->lock, flags);
	}
	rcu_read_unlock();
	return done;
}
