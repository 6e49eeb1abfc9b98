// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The memory of rings, and mapping it. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "ring.h"

/* The bytes that one call of mrv_ring_move() copies. */
#define MOVE_STEP SZ_32K

/* Owns the memory, which an mmap() in progress may need after the ring is gone. */
struct mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
};

static int offer(struct mrv_ring *ring, size_t size, struct ib_udata *udata,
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

/* With @udata the ring is for a process, and @info tells it how to map it. */
int mrv_ring_init(struct mrv_ring *ring, u32 depth, u32 entry_size, struct ib_udata *udata,
		  struct metaroce_ring_info *info)
{
	size_t size;
	int err;

	*ring = (struct mrv_ring){
		.entries = roundup_pow_of_two(max(depth, 1U)),
		.entry_size = entry_size,
		.depth = depth,
	};
	size = PAGE_ALIGN(struct_size(ring->shared, entries, (size_t)ring->entries * entry_size));
	ring->shared = __vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN |
				       __GFP_RETRY_MAYFAIL);
	if (!ring->shared)
		return -ENOMEM;

	err = udata ? offer(ring, size, udata, info) : 0;
	if (err)
		mrv_ring_destroy(ring);
	return err;
}

/* Also for a ring that is zeroed, or whose mrv_ring_init() has failed. */
void mrv_ring_destroy(struct mrv_ring *ring)
{
	if (ring->mapping)
		rdma_user_mmap_entry_remove(ring->mapping);
	else
		vfree(ring->shared);
	ring->mapping = NULL;
	ring->shared = NULL;
}

void mrv_ring_reset(struct mrv_ring *ring)
{
	ring->index = 0;
	ring->wakeup = false;
	WRITE_ONCE(ring->shared->flags, 0);
	WRITE_ONCE(ring->shared->producer, 0);
	WRITE_ONCE(ring->shared->consumer, 0);
}

/**
 * mrv_ring_move() - Take one step towards replacing a ring
 * @ring: the ring in use, whose lock the caller holds
 * @other: its replacement
 * @first: the first entry that is in use now
 * @end: one past the last
 *
 * The lock keeps interrupts off, so a step copies only a few entries. Between
 * steps the caller drops the lock, and the ring goes on being used.
 *
 * Return: 0 once the two rings are exchanged, -EAGAIN if another step must
 * follow, or -EINVAL if the entries do not fit.
 */
int mrv_ring_move(struct mrv_ring *ring, struct mrv_ring *other, u32 first, u32 end)
{
	u32 left;

	if (end - first > min(ring->depth, other->depth))
		return -EINVAL;
	/* The consumer may have overtaken the copy. */
	if (!other->filling || other->index - first > end - first)
		other->index = first;
	for (left = MOVE_STEP / ring->entry_size; left && other->index != end; left--) {
		memcpy(mrv_ring_entry(other, other->index), mrv_ring_entry(ring, other->index),
		       ring->entry_size);
		other->index++;
	}
	other->filling = other->index != end;
	if (other->filling)
		return -EAGAIN;

	other->index = ring->index;
	mrv_ring_consume(other, first);
	mrv_ring_produce(other, end);
	swap(*ring, *other);
	return 0;
}

/*
 * Should another step follow the one that returned *@err? A process that keeps
 * rewriting its index can make the steps endless, so it must stay killable.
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
