/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The few kernel interfaces that kernel/transport/ uses, for ordinary programs. */
#ifndef KERNEL_SHIM_H
#define KERNEL_SHIM_H

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define U8_MAX		UINT8_MAX
#define U16_MAX		UINT16_MAX
#define U32_MAX		UINT32_MAX
#define U64_MAX		UINT64_MAX
#define NSEC_PER_USEC	1000L
#define NSEC_PER_MSEC	1000000L

#define BIT(n)			(1UL << (n))
#define BIT_ULL(n)		(1ULL << (n))
#define READ_ONCE(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value)	__atomic_store_n(&(x), value, __ATOMIC_RELAXED)
#define DIV_ROUND_UP(n, d)	(((n) + (d) - 1) / (d))
#define memset_startat(obj, v, member) \
	memset((u8 *)(obj) + offsetof(typeof(*(obj)), member), v, \
	       sizeof(*(obj)) - offsetof(typeof(*(obj)), member))
#define struct_group(name, ...)	union { struct { __VA_ARGS__ }; struct { __VA_ARGS__ } name; }
#define WARN_ON_ONCE(condition)	({ assert(!(condition)); false; })
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(a)		(sizeof(a) / sizeof((a)[0]))
#endif
#define BUILD_BUG_ON(condition)	_Static_assert(!(condition), #condition)
#define likely(x)		__builtin_expect(!!(x), 1)
#define unlikely(x)		__builtin_expect(!!(x), 0)
#define container_of(ptr, type, member) \
	((type *)((char *)(ptr) - offsetof(type, member)))

#define min(a, b) ({ __auto_type min_a = (a) + 0; __auto_type min_b = (b) + 0; \
		     min_a < min_b ? min_a : min_b; })
#define max(a, b) ({ __auto_type max_a = (a) + 0; __auto_type max_b = (b) + 0; \
		     max_a > max_b ? max_a : max_b; })
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define clamp_t(type, v, lo, hi) min_t(type, max_t(type, v, lo), hi)

static inline u64 div_u64(u64 n, u32 d)
{
	return n / d;
}

static inline u64 div64_u64(u64 n, u64 d)
{
	return n / d;
}

static inline unsigned int hweight64(u64 x)
{
	return __builtin_popcountll(x);
}

static inline int fls(u32 x)
{
	return x ? 32 - __builtin_clz(x) : 0;
}

static inline unsigned long __ffs(unsigned long x)
{
	return __builtin_ctzl(x);
}

static inline bool is_power_of_2(unsigned long n)
{
	return n && !(n & (n - 1));
}

static inline u32 roundup_pow_of_two(u32 n)
{
	return 1U << fls(n - 1);
}

static inline u32 get_unaligned_be32(const void *p)
{
	const u8 *b = p;

	return (u32)b[0] << 24 | b[1] << 16 | b[2] << 8 | b[3];
}

static inline void put_unaligned_be32(u32 v, void *p)
{
	u8 *b = p;

	b[0] = v >> 24;
	b[1] = v >> 16;
	b[2] = v >> 8;
	b[3] = v;
}

typedef struct {
	int value;
} atomic_t;

static inline int atomic_read(const atomic_t *a)
{
	return READ_ONCE(a->value);
}

static inline int atomic_add_return(int n, atomic_t *a)
{
	return __atomic_add_fetch(&a->value, n, __ATOMIC_SEQ_CST);
}

#define atomic_add(n, a)	((void)atomic_add_return(n, a))
#define atomic_sub(n, a)	atomic_add(-(int)(n), a)
#define atomic_inc_return(a)	atomic_add_return(1, a)

struct list_head {
	struct list_head *next, *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	head->next = head;
	head->prev = head;
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline bool list_is_first(const struct list_head *item,
				 const struct list_head *head)
{
	return item->prev == head;
}

static inline void list_add(struct list_head *item, struct list_head *after)
{
	item->prev = after;
	item->next = after->next;
	after->next->prev = item;
	after->next = item;
}

static inline void list_add_tail(struct list_head *item, struct list_head *head)
{
	list_add(item, head->prev);
}

static inline void list_del(struct list_head *item)
{
	item->prev->next = item->next;
	item->next->prev = item->prev;
	item->next = NULL;
	item->prev = NULL;
}

static inline void list_del_init(struct list_head *item)
{
	list_del(item);
	INIT_LIST_HEAD(item);
}

#define list_entry(ptr, type, member)	container_of(ptr, type, member)
#define list_first_entry(head, type, member) \
	list_entry((head)->next, type, member)
#define list_last_entry(head, type, member) \
	list_entry((head)->prev, type, member)
#define list_first_entry_or_null(head, type, member) \
	(list_empty(head) ? NULL : list_first_entry(head, type, member))
#define list_next_entry(pos, member) \
	list_entry((pos)->member.next, typeof(*(pos)), member)

/* The walks compare links, so that no entry is made of the head. */
#define __list_step(pos, link, head, member) \
	((link) != (head) && ((pos) = list_entry(link, typeof(*(pos)), member), true))
#define list_for_each_entry(pos, head, member)			\
	for (struct list_head *pos##_at = (head)->next;		\
	     __list_step(pos, pos##_at, head, member);		\
	     pos##_at = pos##_at->next)
#define list_for_each_entry_safe(pos, tmp, head, member)			\
	for (struct list_head *pos##_at = (head)->next, *tmp##_at;		\
	     (void)&(tmp), tmp##_at = pos##_at->next,				\
	     __list_step(pos, pos##_at, head, member);				\
	     pos##_at = tmp##_at)

#endif /* KERNEL_SHIM_H */
