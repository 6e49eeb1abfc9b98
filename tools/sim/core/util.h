/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Memory that is there or ends the program, and the one source of randomness. */
#ifndef SIM_UTIL_H
#define SIM_UTIL_H

#include <kernel_shim.h>

void *must_alloc(size_t size);
void *must_resize(void *ptr, size_t size);

extern u64 random_state;

/* The finaliser of SplitMix64. */
static inline u64 scramble(u64 x)
{
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

static inline void random_seed(u64 seed)
{
	random_state = scramble(seed + 1);
}

static inline u64 random_u64(void)
{
	random_state += 0x9e3779b97f4a7c15;
	return scramble(random_state);
}

/* Both ends are included. */
static inline u64 random_in(u64 least, u64 most)
{
	return least + random_u64() % (most - least + 1);
}

static inline bool chance(double probability)
{
	return probability > 0 && (double)(random_u64() >> 11) * 0x1p-53 < probability;
}

#endif /* SIM_UTIL_H */
