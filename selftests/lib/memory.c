// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <stdlib.h>
#include <sys/mman.h>

#include "memory.h"
#include "require.h"

/* All but the smallest buffers cross a page boundary. */
#define GUARD	(4096 - 40)

static LIST_HEAD(, buffer) buffers;

/* xorshift64, from the same seed in every test. */
uint64_t noise(void)
{
	static uint64_t state = 0x4d657461526f4345;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

static void fill(uint8_t *data, size_t length)
{
	size_t i;

	for (i = 0; i + 8 <= length; i += 8) {
		uint64_t word = noise();

		memcpy(data + i, &word, 8);
	}
	for (; i < length; i++)
		data[i] = noise();
}

static uint8_t *map_guarded(size_t length)
{
	uint8_t *start = mmap(NULL, length + 2 * GUARD, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	require(start != MAP_FAILED);
	return start + GUARD;
}

static uint8_t *model_of(struct span span)
{
	return span.buffer->model + (span.data - span.buffer->data);
}

struct span memory_new(struct ibv_pd *pd, size_t length, int access)
{
	struct buffer *buffer = malloc(sizeof(*buffer));
	struct span span;

	require(buffer);
	buffer->length = length;
	buffer->data = map_guarded(length);
	buffer->model = map_guarded(length);
	LIST_INSERT_HEAD(&buffers, buffer, link);

	span = (struct span){ buffer, buffer->data - GUARD, length + 2 * GUARD, 0, 0 };
	refill(span);

	buffer->mr = ibv_reg_mr(pd, buffer->data, length, access);
	require(buffer->mr);
	return (struct span){ buffer, buffer->data, length, buffer->mr->lkey, buffer->mr->rkey };
}

void memory_deregister(struct span span)
{
	must(ibv_dereg_mr(span.buffer->mr));
	span.buffer->mr = NULL;
}

void memory_free(struct span span)
{
	struct buffer *buffer = span.buffer;

	if (buffer->mr)
		memory_deregister(span);
	munmap(buffer->data - GUARD, buffer->length + 2 * GUARD);
	munmap(buffer->model - GUARD, buffer->length + 2 * GUARD);
	LIST_REMOVE(buffer, link);
	free(buffer);
}

bool span_as_expected(struct span span)
{
	return !memcmp(span.data, model_of(span), span.length);
}

static void show_difference(const struct buffer *buffer)
{
	long first = 0, last = 0, count = 0;

	for (long i = -GUARD; i < (long)buffer->length + GUARD; i++) {
		if (buffer->data[i] == buffer->model[i])
			continue;
		if (!count++)
			first = i;
		last = i;
	}
	fprintf(stderr, "# a buffer of %zu bytes has %ld wrong ones, from offset %ld to %ld\n",
		buffer->length, count, first, last);
}

bool memory_as_expected(void)
{
	struct buffer *buffer;
	bool good = true;

	LIST_FOREACH(buffer, &buffers, link) {
		if (!memcmp(buffer->data - GUARD, buffer->model - GUARD, buffer->length + 2 * GUARD))
			continue;
		show_difference(buffer);
		good = false;
	}
	return good;
}

void expect_copy(struct span to, struct span from)
{
	if (from.length)
		memcpy(model_of(to), model_of(from), from.length);
}

void expect_word(struct span to, uint64_t value)
{
	memcpy(model_of(to), &value, sizeof(value));
}

void expect_anything(struct span span)
{
	memcpy(model_of(span), span.data, span.length);
}

void refill(struct span span)
{
	fill(span.data, span.length);
	expect_anything(span);
}

void store_word(struct span to, uint64_t value)
{
	memcpy(to.data, &value, sizeof(value));
	expect_word(to, value);
}

uint64_t load_word(struct span from)
{
	return __atomic_load_n((uint64_t *)from.data, __ATOMIC_ACQUIRE);
}
