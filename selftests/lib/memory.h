/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Registered memory that knows what it should hold.
 *
 * Each buffer starts as noise of its own, between guards that are not
 * registered, and has a model. A test applies to the model what the device
 * ought to do, so memory_as_expected() sees a missing, misplaced or stray byte.
 */
#ifndef VERBS_MEMORY_H
#define VERBS_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include <infiniband/verbs.h>

#define KIB	1024UL
#define MIB	(1024 * KIB)

#define ACCESS_REMOTE	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_ATOMIC)
#define ACCESS_ALL	(ACCESS_REMOTE | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)
#define ACCESS_RELAXED	(ACCESS_ALL | IBV_ACCESS_RELAXED_ORDERING)

struct buffer {
	uint8_t *data, *model;
	size_t length;
	struct ibv_mr *mr;	/* NULL once a test has deregistered it */

	LIST_ENTRY(buffer) link;
};

/* Bytes of a buffer, and the keys to reach them by. A test may spoil either. */
struct span {
	struct buffer *buffer;
	uint8_t *data;
	size_t length;
	uint32_t lkey, rkey;
};

#define NOTHING	((struct span){})

/* A new buffer, aligned to 8 bytes and not to a page. */
struct span memory_new(struct ibv_pd *pd, size_t length, int access);
void memory_free(struct span span);
void memory_deregister(struct span span);
bool memory_as_expected(void);

static inline struct span part(struct span whole, size_t offset, size_t length)
{
	whole.data += offset;
	whole.length = length;
	return whole;
}

/* Element @index of an array of @size bytes each. */
static inline struct span slot(struct span whole, size_t index, size_t size)
{
	return part(whole, index * size, size);
}

static inline struct ibv_sge sge_of(struct span span)
{
	return (struct ibv_sge){ (uintptr_t)span.data, span.length, span.lkey };
}

/* The device should copy all of @from to the start of @to. */
void expect_copy(struct span to, struct span from);
void expect_word(struct span to, uint64_t value);
/* Verbs leaves the contents of @span open: accept what is there now. */
void expect_anything(struct span span);
bool span_as_expected(struct span span);

/* Changes that the test itself makes. */
void refill(struct span span);
void store_word(struct span to, uint64_t value);

uint64_t load_word(struct span from);
uint64_t noise(void);

#endif /* VERBS_MEMORY_H */
