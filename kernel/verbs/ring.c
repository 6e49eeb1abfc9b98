// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The memory of rings, and mapping it. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "qp.h"

/* Owns the memory, which an mmap() in progress may need after the ring is gone. */
struct mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
};

static int offer_for_mmap(struct mrn_ring *ring, size_t size, struct ib_udata *udata,
			  struct metaroce_ring_info *info)
{
	struct mrv_ucontext *context = rdma_udata_to_drv_context(udata, struct mrv_ucontext, ibuc);
	struct mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	int err;

	if (!mapping)
		return -ENOMEM;
	mapping->memory = ring->shared;
	err = rdma_user_mmap_entry_insert(&context->ibuc, &mapping->entry, size);
	if (err) {
		kfree(mapping);
		return err;
	}

	ring->mapping = &mapping->entry;
	*info = (struct metaroce_ring_info){
		.mmap_offset = rdma_user_mmap_get_offset(&mapping->entry),
		.mmap_size = size,
		.entries = ring->entries,
		.entry_size = ring->entry_size,
	};
	return 0;
}

/*
 * @ring has its number and size of entries. With @udata it is a process's, and @info gets what
 * that needs to map it.
 */
int mrv_ring_alloc(struct mrn_ring *ring, struct ib_udata *udata, struct metaroce_ring_info *info)
{
	size_t size = PAGE_ALIGN(mrn_ring_size(ring));
	int err;

	ring->shared = __vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN |
				       __GFP_RETRY_MAYFAIL);
	if (!ring->shared)
		return -ENOMEM;

	err = udata ? offer_for_mmap(ring, size, udata, info) : 0;
	if (err)
		mrv_ring_free(ring);
	return err;
}

/* Also for a ring that is zeroed, or whose mrv_ring_alloc() has failed. */
void mrv_ring_free(struct mrn_ring *ring)
{
	if (ring->mapping)
		rdma_user_mmap_entry_remove(ring->mapping);
	else
		vfree(ring->shared);
	ring->mapping = NULL;
	ring->shared = NULL;
}

/*
 * A resize moves entries in steps, each of which returns -EAGAIN until the last. Should another
 * follow? A process that keeps rewriting its index can make them endless, so it must stay
 * killable.
 */
bool mrv_ring_move_again(int *err)
{
	if (*err == -EAGAIN && fatal_signal_pending(current))
		*err = -EINTR;
	cond_resched();
	return *err == -EAGAIN;
}

/* The mapping holds references to the pages, so it needs no revoking. */
int mrv_ring_mmap(struct ib_ucontext *ibuc, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;
	unsigned long offset;
	void *memory;
	int err = 0;

	entry = rdma_user_mmap_entry_get(ibuc, vma);
	if (!entry)
		return -EINVAL;
	memory = container_of(entry, struct mapping, entry)->memory;
	for (offset = 0; !err && offset < vma->vm_end - vma->vm_start; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset, vmalloc_to_page(memory + offset));
	rdma_user_mmap_entry_put(entry);
	return err;
}

void mrv_ring_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct mapping *mapping = container_of(entry, struct mapping, entry);

	vfree(mapping->memory);
	kfree(mapping);
}
