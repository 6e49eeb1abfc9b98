/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel interfaces that kernel/nic/ uses beyond the transport's, for ordinary programs. */
#ifndef NIC_SHIM_H
#define NIC_SHIM_H

#include <endian.h>
#include <kernel_shim.h>
#include <linux/types.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>

#define SZ_16K		(16 << 10)
#define SZ_32K		(32 << 10)
#define SZ_64K		(64 << 10)
#define SZ_256K		(256 << 10)
#define SZ_1M		(1 << 20)
#define SZ_32M		(32 << 20)
#define SZ_2G		(2U << 30)
#define NSEC_PER_SEC	1000000000L

/* What only sparse, lockdep or a kernel's scheduler would heed */
#define __acquires(lock)
#define __releases(lock)
#define __acquire(lock)			((void)0)
#define __release(lock)			((void)0)
#define noinline_for_stack
#define lockdep_set_class(lock, key)	((void)(key))
#define cond_resched()			((void)0)
#define cond_resched_rcu()		((void)0)
#define array_index_nospec(index, size)	(index)

#define __aligned(bytes)		__attribute__((aligned(bytes)))

/* For a counter that is read without its lock, on purpose. */
#define data_race(counter) shim_read_racily(&(counter))

static inline __attribute__((no_sanitize("thread"))) u64 shim_read_racily(const u64 *counter)
{
	return *(const volatile u64 *)counter;
}

struct lock_class_key {
	char unused;
};

/* Arithmetic and bytes */

#define IS_ALIGNED(x, a)		(!((x) & ((a) - 1)))
#define round_down(x, a)		((x) & ~(typeof(x))((a) - 1))
#define rounddown_pow_of_two(n)		(1U << (fls(n) - 1))
#define hweight_long(x)			hweight64(x)
#define FIELD_GET(mask, x)		(((x) & (mask)) >> __builtin_ctz(mask))
#define FIELD_PREP(mask, x)		(((x) << __builtin_ctz(mask)) & (mask))
#define flex_array_size(p, member, n)	(sizeof((p)->member[0]) * (n))
#define struct_size(p, member, n)	(sizeof(*(p)) + flex_array_size(p, member, n))
#define swap(a, b)	do { typeof(a) swapped = (a); (a) = (b); (b) = swapped; } while (0)
#define get_unaligned(p) \
	(((const struct { typeof(*(p)) value; } __attribute__((packed)) *)(const void *)(p))->value)
#define cpu_to_be16			htobe16
#define cpu_to_be32			htobe32
#define be16_to_cpu			be16toh
#define be32_to_cpu			be32toh

#define ERR_PTR(err)	((void *)(long)(err))
#define PTR_ERR(ptr)	((long)(ptr))
#define ERR_CAST(ptr)	((void *)(ptr))
#define IS_ERR(ptr)	((unsigned long)(ptr) >= -4095UL)

static inline void *memchr_inv(const void *start, int c, size_t len)
{
	const u8 *at = start;

	for (; len; len--, at++)
		if (*at != c)
			return (void *)at;
	return NULL;
}

static inline long strscpy(char *to, const char *from, size_t size)
{
	size_t len = strnlen(from, size);

	memcpy(to, from, min(len, size - 1));
	to[min(len, size - 1)] = 0;
	return len < size ? (long)len : -E2BIG;
}

#define DECLARE_BITMAP(name, bits)	unsigned long name[DIV_ROUND_UP(bits, 64)]
#define __set_bit(n, map)		((map)[(n) / 64] |= BIT((n) % 64))
#define for_each_set_bit(n, map, bits) \
	for ((n) = shim_next_bit(map, bits, 0); (n) < (bits); \
	     (n) = shim_next_bit(map, bits, (n) + 1))

static inline u32 shim_next_bit(const unsigned long *map, u32 bits, u32 n)
{
	while (n < bits && !(map[n / 64] & BIT(n % 64)))
		n++;
	return n;
}

/* Only for a map of one word, in which more than @n bits are set. */
static inline unsigned long find_nth_bit(const unsigned long *map, u32 bits, u32 n)
{
	unsigned long word = *map;

	while (n--)
		word &= word - 1;
	return __ffs(word);
}

static inline void list_replace(struct list_head *old, struct list_head *new)
{
	list_add(new, old);
	list_del(old);
}

static inline void list_splice_tail(struct list_head *list, struct list_head *head)
{
	if (list_empty(list))
		return;
	list->next->prev = head->prev;
	head->prev->next = list->next;
	list->prev->next = head;
	head->prev = list->prev;
}

/* Addresses */

#define ipv6_addr_v4mapped	IN6_IS_ADDR_V4MAPPED
#define ipv6_addr_equal		IN6_ARE_ADDR_EQUAL

static inline u32 ipv6_addr_hash(const struct in6_addr *a)
{
	return a->s6_addr32[0] ^ a->s6_addr32[1] ^ a->s6_addr32[2] ^ a->s6_addr32[3];
}

static inline bool ipv6_prefix_equal(const struct in6_addr *a, const struct in6_addr *b, u32 len)
{
	return !memcmp(a, b, len / 8) &&
	       !(len % 8 && (a->s6_addr[len / 8] ^ b->s6_addr[len / 8]) >> (8 - len % 8));
}

/* Atomics */

#define barrier()			__atomic_signal_fence(__ATOMIC_SEQ_CST)
/* Each use of these three says what it pairs with. */
#define smp_load_acquire(p)		__atomic_load_n(p, __ATOMIC_ACQUIRE) /* one way */
#define smp_store_release(p, value)	__atomic_store_n(p, value, __ATOMIC_RELEASE) /* the other */
#define smp_mb()			__sync_synchronize() /* both */

typedef struct {
	u64 value;
} atomic64_t;

#define atomic_set(a, n)		WRITE_ONCE((a)->value, n)
#define atomic_inc(a)			atomic_add(1, a)
#define atomic_dec(a)			atomic_sub(1, a)
#define atomic64_read(a)		READ_ONCE((a)->value)
#define atomic64_set(a, n)		WRITE_ONCE((a)->value, n)
#define atomic64_add(n, a)		((void)atomic64_fetch_add(n, a))
#define atomic64_inc_return(a)		(atomic64_fetch_add(1, a) + 1)
#define test_and_set_bit(n, word)	(__atomic_fetch_or(word, BIT(n), __ATOMIC_SEQ_CST) & BIT(n))
#define clear_bit(n, word)		((void)test_and_clear_bit(n, word))
#define test_and_clear_bit(n, word) (__atomic_fetch_and(word, ~BIT(n), __ATOMIC_SEQ_CST) & BIT(n))

static inline u64 atomic64_fetch_add(u64 n, atomic64_t *a)
{
	return __atomic_fetch_add(&a->value, n, __ATOMIC_SEQ_CST);
}

static inline u64 atomic64_cmpxchg(atomic64_t *a, u64 old, u64 new)
{
	return __sync_val_compare_and_swap(&a->value, old, new);
}

static inline bool atomic_add_unless(atomic_t *a, int n, int unless)
{
	int old;

	do {
		old = atomic_read(a);
	} while (old != unless && !__sync_bool_compare_and_swap(&a->value, old, old + n));
	return old != unless;
}

/* locks.c. A thread can be preempted, so a "spinlock" sleeps after a short while. */

typedef struct {
	pthread_mutex_t mutex;
	const void *owner;
} spinlock_t;

typedef struct {
	pthread_rwlock_t rwlock;
	const void *owner;	/* if it is held for writing */
} rwlock_t;

struct mutex {
	spinlock_t lock;
};

void spin_lock_init(spinlock_t *lock);
void spin_lock(spinlock_t *lock);
void spin_unlock(spinlock_t *lock);
void rwlock_init(rwlock_t *lock);
void read_lock(rwlock_t *lock);
void read_unlock(rwlock_t *lock);
void write_lock(rwlock_t *lock);
void write_unlock(rwlock_t *lock);

/* How many of the above this thread holds. Its address names the thread. */
extern __thread unsigned int shim_locks_held;

/* A struct mutex starts with its lock. */
#define lockdep_assert_held(lock) \
	assert(READ_ONCE(((spinlock_t *)(lock))->owner) == &shim_locks_held)
#define lockdep_assert_held_write(lock)	assert(READ_ONCE((lock)->owner) == &shim_locks_held)

#define spin_lock_bh				spin_lock
#define spin_lock_irq				spin_lock
#define spin_lock_irqsave(lock, flags)		((flags) = 0, spin_lock(lock))
#define spin_unlock_bh				spin_unlock
#define spin_unlock_irq				spin_unlock
#define spin_unlock_irqrestore(lock, flags)	((void)(flags), spin_unlock(lock))
#define write_lock_bh				write_lock
#define write_lock_irq				write_lock
#define write_lock_irqsave(lock, flags)		((flags) = 0, write_lock(lock))
#define write_unlock_bh				write_unlock
#define write_unlock_irq			write_unlock
#define write_unlock_irqrestore(lock, flags)	((void)(flags), write_unlock(lock))
#define mutex_init(m)				spin_lock_init(&(m)->lock)
#define mutex_lock(m)				spin_lock(&(m)->lock)
#define mutex_unlock(m)				spin_unlock(&(m)->lock)
#define mutex_destroy(m)			pthread_mutex_destroy(&(m)->lock.mutex)

/* rcu.c */

struct rcu_head {
	struct rcu_head *next;
	void *object;
};

void rcu_read_lock(void);
void rcu_read_unlock(void);
void synchronize_rcu(void);
void shim_free_rcu(void *object, struct rcu_head *head);
#define kfree_rcu(object, member) shim_free_rcu(object, &(object)->member)

/* xarray.c */

#define XA_BRANCHES 1024

struct xarray {
	spinlock_t xa_lock;
	struct xa_slot *branches[XA_BRANCHES];
};

struct xa_limit {
	u32 min;
	u32 max;
};

int shim_xa_alloc(struct xarray *xa, u32 *index, void *entry, struct xa_limit limit, u32 *next);
int shim_xa_insert(struct xarray *xa, u32 index, void *entry);
void shim_xa_store(struct xarray *xa, u32 index, void *entry);
void __xa_erase(struct xarray *xa, u32 index);
void *xa_load(struct xarray *xa, u32 index);
void *shim_xa_next(struct xarray *xa, u32 *position, unsigned long *index);
void xa_destroy(struct xarray *xa);

#define XA_LIMIT(least, most)		((struct xa_limit){ least, most })
#define xa_limit_31b			XA_LIMIT(0, INT32_MAX)
#define xa_init_flags(xa, flags)	spin_lock_init(&(xa)->xa_lock)
#define xa_lock_irqsave(xa, flags)	spin_lock_irqsave(&(xa)->xa_lock, flags)
#define xa_unlock_irqrestore(xa, flags)	spin_unlock_irqrestore(&(xa)->xa_lock, flags)
#define shim_xa_locked(xa, call) \
	({ spin_lock(&(xa)->xa_lock); int result = (call); spin_unlock(&(xa)->xa_lock); result; })
#define __xa_alloc_cyclic(xa, index, entry, limit, next, gfp) \
	shim_xa_alloc(xa, index, entry, limit, next)
#define xa_alloc_cyclic(xa, index, entry, limit, next, gfp) \
	shim_xa_locked(xa, shim_xa_alloc(xa, index, entry, limit, next))
#define xa_alloc_cyclic_irq		xa_alloc_cyclic
#define xa_insert(xa, index, entry, gfp) shim_xa_locked(xa, shim_xa_insert(xa, index, entry))
#define xa_store(xa, index, entry, gfp)	shim_xa_locked(xa, (shim_xa_store(xa, index, entry), 0))
#define xa_erase(xa, index)		shim_xa_locked(xa, (__xa_erase(xa, index), 0))
#define xa_for_each(xa, index, entry) \
	for (u32 position = 0; ((entry) = shim_xa_next(xa, &position, &(index)));)

/* What each host defines for itself */

/* An x86 CPU shows its stores in order, and one with AVX shows 16 aligned bytes all at once. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define mrn_host_place_words mrn_host_place_words

static inline u32 mrn_host_place_words(unsigned long *to, const unsigned long *from, u32 count)
{
	unsigned long pair __attribute__((vector_size(16)));
	size_t i = 0;

	if (!count || !__builtin_cpu_supports("avx"))
		return 0;
	if (!IS_ALIGNED((uintptr_t)to, sizeof(pair))) {
		WRITE_ONCE(*to, get_unaligned(from));
		i++;
	}
#pragma GCC unroll 8
	for (size_t left = (count - i) / 2; left; left--, i += 2) {
		memcpy(&pair, (const u8 *)from + i * sizeof(*from), sizeof(pair));
		*(volatile typeof(pair) *)&to[i] = pair;
	}
	return i;
}
#endif

void *shim_zalloc(size_t size);
u32 get_random_u32(void);
void msleep(unsigned int ms);

/* arc4random() asks the kernel each time, so a child of fork() gets other bytes. */
#define get_random_bytes	arc4random_buf
#define memzero_explicit	explicit_bzero

/* cipher.c */
int crypto_memneq(const void *a, const void *b, size_t len);

#define kzalloc(size, gfp)	shim_zalloc(size)
#define kcalloc(n, size, gfp)	shim_zalloc((size_t)(n) * (size))
#define kfree			free

#endif /* NIC_SHIM_H */
