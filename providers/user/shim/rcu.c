// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Read-copy update, in terms that ThreadSanitizer can follow, which it cannot liburcu's.
 *
 * Each thread counts its entries to read sections and its exits, so the count is odd
 * inside one. Whoever frees an object first waits until every odd count has changed.
 */
#include <sched.h>

#include "nic_shim.h"

struct reader {
	struct list_head link;
	u64 count;
	u32 depth;
	bool listed;
	struct rcu_head *deferred; /* freed inside a read section, to be freed after it */
};

static pthread_mutex_t readers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list_head readers = { &readers, &readers };
static pthread_key_t at_exit;
static __thread struct reader self;

static void forget_reader(void *reader)
{
	pthread_mutex_lock(&readers_lock);
	list_del(&self.link);
	self.listed = false;
	pthread_mutex_unlock(&readers_lock);
}

/* The other threads do not exist in a child, and would never leave their read sections. */
static void forget_other_readers(void)
{
	pthread_mutex_init(&readers_lock, NULL);
	INIT_LIST_HEAD(&readers);
	if (self.listed)
		list_add(&self.link, &readers);
}

static void __attribute__((constructor)) rcu_init(void)
{
	pthread_atfork(NULL, NULL, forget_other_readers);
	pthread_key_create(&at_exit, forget_reader);
}

void synchronize_rcu(void)
{
	struct reader *reader;

	pthread_mutex_lock(&readers_lock);
	list_for_each_entry(reader, &readers, link) {
		/* Not a plain load, so that a later reader sees what we have unlinked. */
		u64 count = __atomic_fetch_add(&reader->count, 0, __ATOMIC_SEQ_CST);

		/* Pairs with rcu_read_unlock(). */
		while ((count & 1) && smp_load_acquire(&reader->count) == count)
			sched_yield();
	}
	pthread_mutex_unlock(&readers_lock);
}

static void free_deferred(void)
{
	synchronize_rcu();
	while (self.deferred) {
		struct rcu_head *head = self.deferred;

		self.deferred = head->next;
		free(head->object);
	}
}

void rcu_read_lock(void)
{
	if (self.depth++)
		return;
	if (unlikely(!self.listed)) {
		self.listed = true;
		pthread_setspecific(at_exit, &self);
		pthread_mutex_lock(&readers_lock);
		list_add(&self.link, &readers);
		pthread_mutex_unlock(&readers_lock);
	}
	__atomic_fetch_add(&self.count, 1, __ATOMIC_SEQ_CST);
}

void rcu_read_unlock(void)
{
	if (--self.depth)
		return;
	/* Pairs with synchronize_rcu(). */
	smp_store_release(&self.count, READ_ONCE(self.count) + 1);
	if (unlikely(self.deferred))
		free_deferred();
}

void shim_free_rcu(void *object, struct rcu_head *head)
{
	*head = (struct rcu_head){ self.deferred, object };
	self.deferred = head;
	if (!self.depth)
		free_deferred();
}
