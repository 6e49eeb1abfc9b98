/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The fuzzer's bytes as a series of choices. Past their end, every choice is 0. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include "env.h"

struct input {
	const u8 *at;
	size_t left;
};

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static inline u8 take8(struct input *in)
{
	if (!in->left)
		return 0;
	in->left--;
	return *in->at++;
}

static inline u16 take16(struct input *in)
{
	u16 high = take8(in);

	return high << 8 | take8(in);
}

static inline u32 take32(struct input *in)
{
	u32 high = take16(in);

	return high << 16 | take16(in);
}

/* Usually @expected, often close to it, and sometimes anything. */
static inline u16 take_near(struct input *in, u16 expected)
{
	u8 choice = take8(in);

	if (choice < 176)
		return expected;
	if (choice < 248)
		return expected + choice - 200;
	return expected + take16(in);
}

#endif /* FUZZ_INPUT_H */
