// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions. The device has no DMA, so a DMA address is a kernel pointer. */
#include <rdma/ib_umem.h>

#include "../nic/memory.h"
#include "device.h"

#define USER_ACCESS (IB_ACCESS_LOCAL_WRITE | MRN_ACCESS_REMOTE | IB_ACCESS_MW_BIND | \
		     IB_ZERO_BASED | IB_ACCESS_HUGETLB)

struct mrv_mr {
	struct ib_mr ibmr;
	struct mrn_key *key;
	struct ib_umem *umem;
	void **pages;
	u32 max_pages;		/* these two if it is for fast registration */
	u32 num_pages;
};

static struct mrv_mr *mrv_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct mrv_mr, ibmr);
}

static struct mrv_mr *mr_create(struct ib_pd *pd, enum mrn_key_type type)
{
	struct mrv_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	struct mrn_key *key;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	key = mrn_key_create(mrv_nic_pd(pd), type);
	if (IS_ERR(key)) {
		kfree(mr);
		return ERR_CAST(key);
	}
	mr->key = key;
	mr->ibmr.lkey = key->value;
	mr->ibmr.rkey = key->value;
	return mr;
}

static int mrv_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mrv_mr *mr = mrv_mr(ibmr);
	int err = mrn_key_destroy(mr->key);

	if (err)
		return err;
	ib_umem_release(mr->umem);
	kvfree(mr->pages);
	kfree(mr);
	return 0;
}

static struct ib_mr *mr_abort(struct mrv_mr *mr, int err)
{
	mrv_dereg_mr(&mr->ibmr, NULL);
	return ERR_PTR(err);
}

static struct ib_mr *mr_open(struct mrv_mr *mr, const struct mrn_range *range)
{
	mrn_key_open(mr->key, range);
	return &mr->ibmr;
}

/* A DMA MR covers all kernel addresses, so it never gets remote access. */
static struct ib_mr *mrv_get_dma_mr(struct ib_pd *pd, int access)
{
	struct mrv_mr *mr;

	if (access & ~IB_ACCESS_LOCAL_WRITE)
		return ERR_PTR(-EOPNOTSUPP);
	mr = mr_create(pd, MRN_KEY_DMA);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	return mr_open(mr, &(struct mrn_range){ .length = U64_MAX, .access = access });
}

static int mr_pin(struct mrv_mr *mr, struct ib_pd *pd, u64 start, u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(pd->device, start, length, access);
	struct sg_page_iter iter;
	size_t i = 0;

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;
	mr->pages = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*mr->pages),
				   GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!mr->pages)
		return -ENOMEM;
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		mr->pages[i++] = page_address(sg_page_iter_page(&iter));
	return 0;
}

static struct ib_mr *user_mr_create(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access)
{
	struct mrv_mr *mr;
	int err;

	if (access & ~(USER_ACCESS | IB_ACCESS_OPTIONAL))
		return ERR_PTR(-EOPNOTSUPP);
	if (access & IB_ZERO_BASED)
		iova = 0;
	if (length && iova + (length - 1) < iova)
		return ERR_PTR(-EINVAL);
	mr = mr_create(pd, MRN_KEY_USER);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	err = mr_pin(mr, pd, start, length, access);
	if (err)
		return mr_abort(mr, err);

	mr->ibmr.iova = iova;
	mr->ibmr.length = length;
	return mr_open(mr, &(struct mrn_range){
		.iova = iova,
		.length = length,
		.offset = ib_umem_offset(mr->umem),
		.blocks = mr->pages,
		.block_shift = PAGE_SHIFT,
		.access = access & (USER_ACCESS | IB_ACCESS_RELAXED_ORDERING),
	});
}

static struct ib_mr *mrv_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				     COMPAT_REG_MR_ARGS(udata))
{
	return user_mr_create(pd, start, length, iova, access);
}

/*
 * Changes the access in place, so that peers can go on using the key. The pages are pinned
 * again, because they may now be written.
 */
static int mr_change_access(struct mrv_mr *mr, int access)
{
	struct mrn_key *key = mr->key;
	struct mrv_mr spare = {};
	int err;

	if (access & ~(USER_ACCESS | IB_ACCESS_OPTIONAL))
		return -EOPNOTSUPP;
	err = mr_pin(&spare, mr->ibmr.pd, mr->umem->address, key->range.length, access);

	write_lock_irq(&key->lock);
	if (!err && atomic_read(&key->windows))
		err = -EBUSY;
	if (!err) {
		swap(mr->umem, spare.umem);
		swap(mr->pages, spare.pages);
		key->range.blocks = mr->pages;
		key->range.access = access & (USER_ACCESS | IB_ACCESS_RELAXED_ORDERING);
	}
	write_unlock_irq(&key->lock);

	ib_umem_release(spare.umem);
	kvfree(spare.pages);
	return err;
}

/*
 * For new addresses or another PD this makes a new region, and ib_core then
 * destroys the old one. That must not fail, so the old key is closed here,
 * before a window can be bound to it.
 */
static struct ib_mr *mrv_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length,
				       u64 iova, int access, struct ib_pd *pd,
				       struct ib_udata *udata)
{
	struct mrv_mr *old = mrv_mr(ibmr);
	struct mrn_key *key = old->key;
	struct ib_mr *new;
	bool busy;

	if (!(flags & IB_MR_REREG_TRANS)) {
		/* A child of the owner would find other memory at that address. */
		if (old->umem->owning_mm != current->mm)
			return ERR_PTR(-EPERM);
		start = old->umem->address;
		length = key->range.length;
		iova = key->range.iova;
	}
	if (!(flags & IB_MR_REREG_ACCESS))
		access = key->range.access;
	if (flags == IB_MR_REREG_ACCESS && !((access ^ key->range.access) & IB_ZERO_BASED))
		return ERR_PTR(mr_change_access(old, access));
	new = user_mr_create(pd, start, length, iova, access);
	if (IS_ERR(new))
		return new;

	write_lock_irq(&key->lock);
	busy = atomic_read(&key->windows);
	if (!busy)
		mrn_key_close(key);
	write_unlock_irq(&key->lock);
	return busy ? mr_abort(mrv_mr(new), -EBUSY) : new;
}

static struct ib_mr *mrv_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct mrv_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (max_pages > MRV_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);
	mr = mr_create(pd, MRN_KEY_FAST);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	mr->max_pages = max_pages;
	mr->pages = kcalloc(max_pages, sizeof(*mr->pages), GFP_KERNEL);
	return mr->pages ? &mr->ibmr : mr_abort(mr, -ENOMEM);
}

static int set_page(struct ib_mr *ibmr, u64 addr)
{
	struct mrv_mr *mr = mrv_mr(ibmr);

	if (mr->num_pages == mr->max_pages)
		return -ENOMEM;
	mr->pages[mr->num_pages++] = (void *)(uintptr_t)addr;
	return 0;
}

/* The MR has one list of pages, so its key is invalid from here until the next IB_WR_REG_MR. */
static int mrv_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents,
			 unsigned int *sg_offset)
{
	struct mrv_mr *mr = mrv_mr(ibmr);
	struct mrn_key *key = mr->key;
	unsigned long flags;
	int mapped;

	if (key->type != MRN_KEY_FAST)
		return -EINVAL;
	write_lock_irqsave(&key->lock, flags);
	mrn_key_close(key);
	mr->num_pages = 0;
	mapped = ib_sg_to_pages(ibmr, sg, nents, sg_offset, set_page);
	key->range.blocks = mr->pages;
	key->range.block_shift = ilog2(ibmr->page_size);
	key->range.offset = ibmr->iova & (ibmr->page_size - 1);
	key->range.length = mapped < 0 ? 0 : ibmr->length;
	write_unlock_irqrestore(&key->lock, flags);
	return mapped;
}

const struct ib_device_ops mrv_mr_ops = {
	.alloc_mr = mrv_alloc_mr,
	.dereg_mr = mrv_dereg_mr,
	.get_dma_mr = mrv_get_dma_mr,
	.map_mr_sg = mrv_map_mr_sg,
	.reg_user_mr = mrv_reg_user_mr,
	.rereg_user_mr = mrv_rereg_user_mr,
};
