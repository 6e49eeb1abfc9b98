// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ISA-L computes the CRC, with the widest instructions that it knows for the CPU. But it
 * multiplies either 128 or 512 bits at once, so CPUs that can do 256 and no more, such as
 * Zen 3 and Alder Lake, would run at half their speed. Nor can it copy while it
 * computes, which costs nothing. In both cases we first fold the data ourselves.
 *
 * A CRC is a remainder of polynomials. So 16 bytes can be taken out of a message, if their
 * product with x^(8n) mod P is added to the 16 bytes that lie n further on. Doing that again
 * and again leaves 16 bytes with the CRC of the whole.
 */
#include <isa-l/crc.h>
#include <stdbool.h>
#include <string.h>

#include "crc.h"

#ifdef __x86_64__
#include <immintrin.h>

#define WIDE		__attribute__((target("avx2,pclmul,vpclmulqdq")))
#define POLYNOMIAL	0xedb88320	/* with x^0 in the highest bit, like all that follow */
#define LANES		4
#define STRIDE		(LANES * sizeof(__m256i))
#define LEAST_FOLDED	(2 * STRIDE)

static bool can_fold, isal_is_wider;

/* The factors that move 16 bytes on by a stride, by 32 bytes and by 16. */
static __m128i by_stride, by_32, by_16;

static uint32_t power_of_x(unsigned int exponent)
{
	uint32_t power = 1U << 31;

	while (exponent--)
		power = power >> 1 ^ (power & 1 ? POLYNOMIAL : 0);
	return power;
}

/*
 * The two factors that move 16 bytes on by @bytes, one for each half. A carry-less product comes
 * out 33 bits further on than its factor says.
 */
static __m128i factors_for(unsigned int bytes)
{
	return _mm_set_epi64x(power_of_x(8 * bytes - 33), power_of_x(8 * bytes + 64 - 33));
}

static void __attribute__((constructor)) choose_crc(void)
{
	by_stride = factors_for(STRIDE);
	by_32 = factors_for(32);
	by_16 = factors_for(16);
	__builtin_cpu_init();
	can_fold = __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx2");
	isal_is_wider = __builtin_cpu_supports("avx512f");
}

static inline WIDE __m256i fold_onto(__m256i sum, __m128i factors, __m256i next)
{
	__m256i both = _mm256_broadcastsi128_si256(factors);

	return _mm256_clmulepi64_epi128(sum, both, 0x00) ^ next ^
	       _mm256_clmulepi64_epi128(sum, both, 0x11);
}

static inline WIDE __m256i take_block(uint8_t *to, const uint8_t *from, size_t at)
{
	__m256i block = _mm256_loadu_si256((const __m256i *)(from + at));

	if (to)
		_mm256_storeu_si256((__m256i *)(to + at), block);
	return block;
}

/* @len is a multiple of 32, and at least a stride. @to may be NULL. */
static inline WIDE __attribute__((always_inline)) uint32_t
fold(uint32_t crc, uint8_t *to, const uint8_t *from, size_t len)
{
	const __m128i factors = by_stride;
	__m256i sums[LANES];
	size_t at = 0;
	__m128i rest;

#pragma GCC unroll 4
	for (int i = 0; i < LANES; i++, at += 32)
		sums[i] = take_block(to, from, at);
	sums[0] ^= _mm256_set_epi64x(0, 0, 0, ~crc);
	while (at + STRIDE <= len) {
#pragma GCC unroll 4
		for (int i = 0; i < LANES; i++, at += 32)
			sums[i] = fold_onto(sums[i], factors, take_block(to, from, at));
	}
#pragma GCC unroll 4
	for (int i = 1; i < LANES; i++)
		sums[0] = fold_onto(sums[0], by_32, sums[i]);
	for (; at < len; at += 32)
		sums[0] = fold_onto(sums[0], by_32, take_block(to, from, at));

	rest = _mm256_castsi256_si128(sums[0]);
	rest = _mm_clmulepi64_si128(rest, by_16, 0x00) ^ _mm_clmulepi64_si128(rest, by_16, 0x11) ^
	       _mm256_extracti128_si256(sums[0], 1);
	return crc32_gzip_refl(~0U, (const uint8_t *)&rest, sizeof(rest));
}

static WIDE uint32_t fold_only(uint32_t crc, const void *from, size_t len)
{
	return fold(crc, NULL, from, len);
}

static WIDE __attribute__((nonnull)) uint32_t fold_and_copy(uint32_t crc, void *to,
							    const void *from, size_t len)
{
	return fold(crc, to, from, len);
}

/* How many of @len bytes to fold. */
static size_t foldable(size_t len)
{
	return can_fold && len >= LEAST_FOLDED ? len - len % 32 : 0;
}
#else
#define isal_is_wider				true
#define foldable(len)				0
#define fold_only(crc, from, len)		0
#define fold_and_copy(crc, to, from, len)	0
#endif

uint32_t mru_crc(uint32_t crc, const void *data, size_t len)
{
	size_t done = isal_is_wider ? 0 : foldable(len);

	if (done)
		crc = fold_only(crc, data, done);
	return done < len ? crc32_gzip_refl(crc, data + done, len - done) : crc;
}

uint32_t mru_crc_copy(uint32_t crc, void *to, const void *from, size_t len)
{
	size_t done = foldable(len);

	if (done)
		crc = fold_and_copy(crc, to, from, done);
	if (done == len)
		return crc;
	return crc32_gzip_refl(crc, memcpy(to + done, from + done, len - done), len - done);
}
