// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection domains, regions and windows. A region is a range of addresses, and pins nothing. */
#include <sys/mman.h>
#include <unistd.h>

#include "verbs.h"

#define WRITABLE	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)
#define KNOWN_ACCESS	(WRITABLE | MRN_ACCESS_REMOTE | IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB)
#define REREG_FLAGS	(IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_PD | \
			 IBV_REREG_MR_CHANGE_ACCESS)

/* A region or a window. */
struct keyed {
	union {
		struct ibv_mr mr;
		struct ibv_mw mw;
	};
	struct mru_object object;
	struct mrn_key *key;
};

struct ibv_pd *mru_alloc_pd(struct ibv_context *context)
{
	struct mru_pd *pd = calloc(1, sizeof(*pd));
	int err = pd ? -mrn_charge(mru_nic_of(context), MRN_RES_PD) : ENOMEM;

	if (err)
		return discard(pd, err);
	pd->nic.dev = mru_nic_of(context);
	pd->ibv.context = context;
	err = mru_object_add(&pd->object, MRU_PD, context, &pd->ibv);
	if (err) {
		mru_dealloc_pd(&pd->ibv);
		return discard(NULL, err);
	}
	pd->ibv.handle = pd->object.handle;
	return &pd->ibv;
}

int mru_dealloc_pd(struct ibv_pd *ibv)
{
	struct mru_pd *pd = mru_pd(ibv);

	if (atomic_read(&pd->object.users))
		return EBUSY;
	mru_object_del(&pd->object);
	mrn_uncharge(pd->nic.dev, MRN_RES_PD);
	mru_free_view(ibv->context, pd);
	return 0;
}

/* Sets errno if it fails. */
static struct keyed *create_keyed(struct ibv_pd *pd, enum mru_kind kind, enum mrn_key_type type)
{
	struct keyed *keyed = calloc(1, sizeof(*keyed));
	int err = keyed ? mru_object_add(&keyed->object, kind, pd->context, keyed) : ENOMEM;

	if (err)
		return discard(keyed, err);
	keyed->key = mrn_key_create(&mru_pd(pd)->nic, type);
	if (IS_ERR(keyed->key)) {
		mru_object_del(&keyed->object);
		return discard(keyed, -PTR_ERR(keyed->key));
	}
	atomic_inc(&mru_pd(pd)->object.users);
	return keyed;
}

/* Freeing the key waits for an RCU grace period, and so for any sender that has borrowed by it. */
static int destroy_keyed(struct keyed *keyed, struct ibv_pd *pd)
{
	int err = -mrn_key_destroy(keyed->key);

	if (err)
		return err;
	mru_object_del(&keyed->object);
	atomic_dec(&mru_pd(pd)->object.users);
	mru_free_view(pd->context, keyed);
	return 0;
}

/* Faults the pages in, as pinning would, so that no packet has to wait for that. */
static int populate_pages(void *addr, size_t length, u32 access)
{
	int advice = access & WRITABLE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
	size_t offset = (uintptr_t)addr % getpagesize();

	if (!madvise((u8 *)addr - offset, offset + length, advice))
		return 0;
	/*
	 * If an empty range fails too, the kernel is older than 5.14 and lacks this advice. A
	 * bad address then shows only when it is used.
	 */
	return madvise(NULL, 0, advice) ? 0 : EFAULT;
}

static int describe_range(struct mrn_range *range, void *addr, size_t length, u64 iova, u32 access)
{
	if (access & IBV_ACCESS_ON_DEMAND)
		return EOPNOTSUPP;
	if (access & ~(KNOWN_ACCESS | IBV_ACCESS_OPTIONAL_RANGE) ||
	    (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
	     !(access & IBV_ACCESS_LOCAL_WRITE)))
		return EINVAL;
	if (((uintptr_t)addr ^ iova) % getpagesize() || (uintptr_t)addr + length < (uintptr_t)addr)
		return EINVAL;
	if (access & IBV_ACCESS_ZERO_BASED)
		iova = 0;
	if (length && iova + (length - 1) < iova)
		return EINVAL;
	*range = (struct mrn_range){
		iova, length, (uintptr_t)addr,
		.access = access & (KNOWN_ACCESS | IBV_ACCESS_RELAXED_ORDERING),
	};
	return length ? populate_pages(addr, length, access) : 0;
}

static void open_region(struct keyed *region, struct ibv_pd *pd, const struct mrn_range *range)
{
	mrn_key_open(region->key, range);
	region->mr = (struct ibv_mr){
		pd->context, pd, (void *)(uintptr_t)range->offset, range->length,
		region->object.handle, region->key->value, region->key->value,
	};
}

struct ibv_mr *mru_reg_mr(struct ibv_pd *pd, void *addr, size_t length, u64 iova, u32 access)
{
	struct mrn_range range;
	struct keyed *region;
	int err;

	err = describe_range(&range, addr, length, iova, access);
	if (err)
		return discard(NULL, err);
	region = create_keyed(pd, MRU_MR, MRN_KEY_USER);
	if (!region)
		return NULL;
	open_region(region, pd, &range);
	return &region->mr;
}

/* Changes the access in place, so that peers can go on using the key. */
static int change_access(struct mrn_key *key, u32 access)
{
	bool busy;

	write_lock(&key->lock);
	busy = atomic_read(&key->windows);
	if (!busy)
		key->range.access = access;
	write_unlock(&key->lock);
	return busy ? EBUSY : 0;
}

static int replace_key(struct keyed *region, struct ibv_pd *pd, const struct mrn_range *range)
{
	struct mrn_key *key = mrn_key_create(&mru_pd(pd)->nic, MRN_KEY_USER);
	int err = IS_ERR(key) ? -PTR_ERR(key) : -mrn_key_destroy(region->key);

	if (err) {
		if (!IS_ERR(key))
			mrn_key_destroy(key);
		return err;
	}
	atomic_inc(&mru_pd(pd)->object.users);
	atomic_dec(&mru_pd(region->mr.pd)->object.users);
	region->key = key;
	open_region(region, pd, range);
	return 0;
}

int mru_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access)
{
	struct keyed *region = container_of(mr, struct keyed, mr);
	const struct mrn_range *old = &region->key->range;
	struct mrn_range range = {};
	u64 iova = (uintptr_t)addr;

	errno = EINVAL;
	if (flags & ~REREG_FLAGS || (access && !(flags & IBV_REREG_MR_CHANGE_ACCESS)) ||
	    (flags & IBV_REREG_MR_CHANGE_TRANSLATION && (!length || !addr)) ||
	    (flags & IBV_REREG_MR_CHANGE_PD && (!pd || pd->context != mr->context)))
		return IBV_REREG_MR_ERR_INPUT;
	if (!(flags & IBV_REREG_MR_CHANGE_TRANSLATION)) {
		addr = mr->addr;
		length = mr->length;
		iova = old->access & IBV_ACCESS_ZERO_BASED ? (uintptr_t)addr : old->iova;
	}
	errno = describe_range(&range, addr, length, iova,
			       flags & IBV_REREG_MR_CHANGE_ACCESS ? access : old->access);
	if (errno)
		return IBV_REREG_MR_ERR_CMD;
	if (flags == IBV_REREG_MR_CHANGE_ACCESS && range.iova == old->iova)
		errno = change_access(region->key, range.access);
	else
		errno = replace_key(region, flags & IBV_REREG_MR_CHANGE_PD ? pd : mr->pd, &range);
	return errno ? IBV_REREG_MR_ERR_CMD : 0;
}

int mru_dereg_mr(struct ibv_mr *mr)
{
	return destroy_keyed(container_of(mr, struct keyed, mr), mr->pd);
}

struct ibv_mw *mru_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct keyed *window;

	if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
		return discard(NULL, EINVAL);
	window = create_keyed(pd, MRU_MW,
			      type == IBV_MW_TYPE_1 ? MRN_KEY_WINDOW_1 : MRN_KEY_WINDOW_2);
	if (!window)
		return NULL;
	window->mw = (struct ibv_mw){
		pd->context, pd, window->key->value, window->object.handle, type,
	};
	return &window->mw;
}

int mru_dealloc_mw(struct ibv_mw *mw)
{
	if (mru_is_inherited(mw->context))
		return EIO;
	return destroy_keyed(container_of(mw, struct keyed, mw), mw->pd);
}
