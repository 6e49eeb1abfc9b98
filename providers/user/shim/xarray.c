// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Enough of an xarray for numbers that it hands out itself.
 *
 * An index has one possible slot, chosen by its low bits, and a number whose slot is
 * taken is skipped. So a lookup needs no lock. Writers hold xa_lock.
 */
#include "nic_shim.h"

#define LEAVES 1024

struct xa_slot {
	u32 index;
	bool taken;
	void *entry;
};

static struct xa_slot *find_slot(struct xarray *xa, u32 index)
{
	/* Pairs with shim_xa_insert(). */
	struct xa_slot *branch = smp_load_acquire(&xa->branches[index / LEAVES % XA_BRANCHES]);

	return branch ? &branch[index % LEAVES] : NULL;
}

void *xa_load(struct xarray *xa, u32 index)
{
	struct xa_slot *slot = find_slot(xa, index);
	/* Pairs with shim_xa_store(). */
	void *entry = slot ? smp_load_acquire(&slot->entry) : NULL;

	return entry && READ_ONCE(slot->index) == index ? entry : NULL;
}

/* @index has been allocated. */
void shim_xa_store(struct xarray *xa, u32 index, void *entry)
{
	/* Pairs with xa_load(). */
	smp_store_release(&find_slot(xa, index)->entry, entry);
}

int shim_xa_insert(struct xarray *xa, u32 index, void *entry)
{
	struct xa_slot *slot = find_slot(xa, index);

	if (!slot) {
		slot = shim_zalloc(LEAVES * sizeof(*slot));
		if (!slot)
			return -ENOMEM;
		/* Pairs with find_slot(). */
		smp_store_release(&xa->branches[index / LEAVES % XA_BRANCHES], slot);
		slot += index % LEAVES;
	}
	if (slot->taken)
		return -EBUSY;
	slot->taken = true;
	WRITE_ONCE(slot->index, index);
	shim_xa_store(xa, index, entry);
	return 0;
}

int shim_xa_alloc(struct xarray *xa, u32 *index, void *entry, struct xa_limit limit, u32 *next)
{
	u32 others = limit.max - limit.min;
	int err;

	do {
		*index = *next < limit.min || *next > limit.max ? limit.min : *next;
		*next = *index + 1;
		err = shim_xa_insert(xa, *index, entry);
	} while (err == -EBUSY && others--);
	return err;
}

void __xa_erase(struct xarray *xa, u32 index)
{
	shim_xa_store(xa, index, NULL);
	find_slot(xa, index)->taken = false;
}

/* Returns the next entry from *@position on, which starts at 0, or NULL. */
void *shim_xa_next(struct xarray *xa, u32 *position, unsigned long *index)
{
	while (*position < XA_BRANCHES * LEAVES) {
		struct xa_slot *slot = find_slot(xa, *position);
		void *entry;

		*position += slot ? 1 : LEAVES;
		*index = slot ? READ_ONCE(slot->index) : 0;
		entry = slot ? xa_load(xa, *index) : NULL;
		if (entry)
			return entry;
	}
	return NULL;
}

void xa_destroy(struct xarray *xa)
{
	u32 i;

	for (i = 0; i < XA_BRANCHES; i++)
		free(xa->branches[i]);
}
