// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An engine keeps what it frees and uses it again, so that a stream that is under way
 * allocates nothing. A connection empties its pool when it falls idle.
 */
#include "engine.h"

#define LEAST_CLASS_BITS 6

/* Spare packets count against no store's limit, so they have limits of their own. */
#define MOST_PACKETS	256
#define MOST_DEVICE_BYTES SZ_32M

/* Precedes an object, and lies in the first bytes of a spare packet. */
struct mrn_spare {
	union {
		struct mrn_spare *next;
		u64 class;	/* while the object is in use */
	};
};

static u32 class_size(u32 class)
{
	return 1U << (LEAST_CLASS_BITS + class);
}

static bool shelve_spare(struct mrn_spare **list, struct mrn_spare *spare, u32 size)
{
	if (!mrn_host_shelve(spare + 1, size - sizeof(*spare)))
		return false;
	spare->next = *list;
	*list = spare;
	return true;
}

static struct mrn_spare *unshelve_spare(struct mrn_spare **list, u32 size)
{
	struct mrn_spare *spare = *list;

	*list = spare->next;
	mrn_host_unshelve(spare + 1, size - sizeof(*spare));
	return spare;
}

/* Returns memory that is not zeroed, or NULL. */
void *mrn_pool_get(struct mrn_engine *engine, size_t size)
{
	u32 class = fls((size + sizeof(struct mrn_spare) - 1) >> LEAST_CLASS_BITS);
	struct mrn_spare *spare;

	lockdep_assert_held(&engine->lock);
	if (class >= MRN_POOL_CLASSES)
		spare = mrn_host_alloc(engine, sizeof(*spare) + size);
	else if (engine->pool.objects[class])
		spare = unshelve_spare(&engine->pool.objects[class], class_size(class));
	else
		spare = mrn_host_alloc(engine, class_size(class));
	if (unlikely(!spare))
		return NULL;
	spare->class = class;
	return spare + 1;
}

void mrn_pool_put(struct mrn_engine *engine, void *object)
{
	struct mrn_spare *spare;
	u32 class;

	lockdep_assert_held(&engine->lock);
	if (!object)
		return;
	spare = (struct mrn_spare *)object - 1;
	class = spare->class;
	if (class >= MRN_POOL_CLASSES || engine->pool.closed ||
	    !shelve_spare(&engine->pool.objects[class], spare, class_size(class)))
		kfree(spare);
}

/* A buffer for a payload. It has no header, which would push it into the next size of slab. */
u8 *mrn_pool_get_packet(struct mrn_engine *engine, u32 len)
{
	struct mrn_pool *pool = &engine->pool;

	lockdep_assert_held(&engine->lock);
	if (len != pool->packet_len || !pool->packets)
		return mrn_host_alloc(engine, len);
	pool->num_packets--;
	atomic_sub(len, &engine->dev->spare_bytes);
	return (u8 *)unshelve_spare(&pool->packets, len);
}

void mrn_pool_put_packet(struct mrn_engine *engine, u8 *packet, u32 len)
{
	struct mrn_pool *pool = &engine->pool;

	lockdep_assert_held(&engine->lock);
	if (len != pool->packet_len || pool->num_packets == MOST_PACKETS ||
	    atomic_read(&engine->dev->spare_bytes) >= MOST_DEVICE_BYTES ||
	    !shelve_spare(&pool->packets, (struct mrn_spare *)packet, len)) {
		kfree(packet);
		return;
	}
	pool->num_packets++;
	atomic_add(len, &engine->dev->spare_bytes);
}

/* A pooled buffer may still be held by an acked packet, so only the oldest is tried. */
struct mrn_loan *mrn_pool_get_loan(struct mrn_engine *engine)
{
	struct mrn_loan *loan;

	lockdep_assert_held(&engine->lock);
	loan = list_first_entry_or_null(&engine->pool.loans, struct mrn_loan, link);
	if (loan) {
		list_del(&loan->link);
		if (!mrn_host_buffer_is_shared(loan))
			return loan;
		/* It gets another chance, behind the others. */
		list_add_tail(&loan->link, &engine->pool.loans);
	}
	return mrn_host_buffer_alloc(engine);
}

void mrn_pool_put_loan(struct mrn_engine *engine, struct mrn_loan *loan)
{
	lockdep_assert_held(&engine->lock);
	list_add_tail(&loan->link, &engine->pool.loans);
}

void mrn_pool_empty(struct mrn_engine *engine)
{
	struct mrn_pool *pool = &engine->pool;
	struct mrn_loan *loan, *next;
	u32 class;

	lockdep_assert_held(&engine->lock);
	for (class = 0; class < MRN_POOL_CLASSES; class++)
		while (pool->objects[class])
			kfree(unshelve_spare(&pool->objects[class], class_size(class)));
	while (pool->packets)
		kfree(mrn_pool_get_packet(engine, pool->packet_len));
	list_for_each_entry_safe(loan, next, &pool->loans, link)
		mrn_host_buffer_put(loan);
	INIT_LIST_HEAD(&pool->loans);
}
