// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of keys, and the one way from a key to memory. */
#include "memory.h"

static bool is_window(enum mrn_key_type type)
{
	return type == MRN_KEY_WINDOW_1 || type == MRN_KEY_WINDOW_2;
}

static enum mrn_resource resource_of(enum mrn_key_type type)
{
	return is_window(type) ? MRN_RES_MW : MRN_RES_MR;
}

/* The key opens nothing, until it is made valid under its lock. */
struct mrn_key *mrn_key_create(const struct mrn_pd *pd, enum mrn_key_type type)
{
	struct mrn_device *dev = pd->dev;
	struct mrn_key *key;
	u32 index;
	int err;

	err = mrn_charge(dev, resource_of(type));
	if (err)
		return ERR_PTR(err);
	key = kzalloc(sizeof(*key), GFP_KERNEL_ACCOUNT);
	if (!key || xa_alloc_cyclic(&dev->keys, &index, NULL, XA_LIMIT(1, MRN_MAX_KEY_INDEX),
				    &dev->next_key, GFP_KERNEL) < 0) {
		kfree(key);
		mrn_uncharge(dev, resource_of(type));
		return ERR_PTR(-ENOMEM);
	}

	rwlock_init(&key->lock);
	key->type = type;
	key->pd = pd;
	key->value = index << MRN_KEY_SHIFT | (u8)get_random_u32();
	xa_store(&dev->keys, index, key, GFP_KERNEL);
	return key;
}

void mrn_key_open(struct mrn_key *key, const struct mrn_range *range)
{
	write_lock_irq(&key->lock);
	key->range = *range;
	key->valid = true;
	write_unlock_irq(&key->lock);
}

void mrn_key_close(struct mrn_key *key)
{
	lockdep_assert_held_write(&key->lock);
	key->valid = false;
	if (key->region)
		atomic_dec(&key->region->windows);
	key->region = NULL;
}

int mrn_key_destroy(struct mrn_key *key)
{
	struct mrn_device *dev = key->pd->dev;
	bool busy;
	u32 index;

	write_lock_irq(&key->lock);
	index = key->value >> MRN_KEY_SHIFT;
	busy = atomic_read(&key->windows);
	if (!busy) {
		mrn_key_close(key);
		/* No index is 0, so one who has just found the key cannot open it again. */
		key->value = 0;
	}
	write_unlock_irq(&key->lock);
	if (busy)
		return -EBUSY;

	xa_erase(&dev->keys, index);
	mrn_uncharge(dev, resource_of(key->type));
	kfree_rcu(key, rcu);
	return 0;
}

/* Under RCU. Goes by the index alone, so the caller checks the value under the lock. */
struct mrn_key *mrn_key_find(const struct mrn_pd *pd, u32 value)
{
	struct mrn_key *key = xa_load(&pd->dev->keys, value >> MRN_KEY_SHIFT);

	return key && key->pd == pd ? key : NULL;
}

static bool key_permits(const struct mrn_key *key, const struct mrn_access *access, u32 value)
{
	if (!key->valid || key->value != value ||
	    (key->range.access & access->rights) != access->rights)
		return false;
	if (!is_window(key->type))
		return true;
	return (access->rights & MRN_ACCESS_REMOTE) &&
	       (key->type == MRN_KEY_WINDOW_1 || key->qp_id == access->qp_id);
}

static bool visit_key_range(const struct mrn_key *key, const struct mrn_access *access, u64 addr,
			    u32 len)
{
	mrn_visitor visitor = access->visit;
	const struct mrn_range *range = &key->range;
	u32 n, block_size = 1U << range->block_shift;
	u64 offset = addr - range->iova + range->offset;

	if (key->type == MRN_KEY_USER && access->visit_pinned)
		visitor = access->visit_pinned;
	if (!range->blocks)
		return mrn_host_visit(visitor, access->context, (void *)(uintptr_t)offset, len);
	for (; len; len -= n, offset += n) {
		u32 within = offset & (block_size - 1);

		n = min(len, block_size - within);
		visitor(access->context, (u8 *)range->blocks[offset >> range->block_shift] + within,
			n);
	}
	return true;
}

/*
 * UCX learns that its Writes have landed by reading 8 bytes at address 0, with a key
 * that it can make only on mlx5. Elsewhere it sends this one, which stands for "none",
 * and never recovers from the error. No key of ours has index 0, so let it read zeros.
 */
#define UCX_FLUSH_KEY 0xff

static int access_flush_key(const struct mrn_access *access, u64 addr, u32 len)
{
	u64 zero = 0;

	if (access->rights != MRN_ACCESS_REMOTE_READ || addr || len != sizeof(zero))
		return -EACCES;
	if (access->visit)
		access->visit(access->context, &zero, len);
	return MRN_ACCESS_REMOTE_READ;
}

/**
 * mrn_key_access() - Check a use of memory, and make it
 * @access: who uses it, and how
 * @value: an lkey or an rkey
 * @addr: the first address
 * @len: how many bytes
 *
 * Return: the key's access flags, or -EACCES. Then nothing has been visited, unless
 * memory that is not pinned turned out to be gone.
 */
int mrn_key_access(const struct mrn_access *access, u32 value, u64 addr, u32 len)
{
	struct mrn_key *key;
	int ret = -EACCES;

	rcu_read_lock();
	key = mrn_key_find(access->pd, value);
	if (likely(key)) {
		read_lock(&key->lock);
		if (key_permits(key, access, value) && mrn_range_contains(&key->range, addr, len) &&
		    (!access->visit || visit_key_range(key, access, addr, len)))
			ret = key->range.access;
		read_unlock(&key->lock);
	} else if (value == UCX_FLUSH_KEY) {
		ret = access_flush_key(access, addr, len);
	}
	rcu_read_unlock();
	return ret;
}

static bool may_invalidate(const struct mrn_key *key, const struct mrn_qp *qp, u32 value,
			   bool remote)
{
	if (key->type != MRN_KEY_FAST && key->type != MRN_KEY_WINDOW_2)
		return false;
	/* Its owner may close a key again, and may have chosen the next value already. */
	if (!remote)
		return !key->valid || key->value == value;
	return key->value == value && (key->range.access & MRN_ACCESS_REMOTE) &&
	       (key->type == MRN_KEY_FAST || key->qp_id == qp->id);
}

bool mrn_key_invalidate(const struct mrn_qp *qp, u32 value, bool remote)
{
	struct mrn_key *key;
	unsigned long flags;
	bool done = false;

	rcu_read_lock();
	key = mrn_key_find(qp->pd, value);
	if (key) {
		write_lock_irqsave(&key->lock, flags);
		done = may_invalidate(key, qp, value, remote);
		if (done)
			mrn_key_close(key);
		write_unlock_irqrestore(&key->lock, flags);
	}
	rcu_read_unlock();
	return done;
}
