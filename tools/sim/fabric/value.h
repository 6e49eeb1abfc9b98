/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The values of flags: numbers with units, and words. */
#ifndef SIM_VALUE_H
#define SIM_VALUE_H

#include "util.h"

struct unit {
	const char *suffix;
	u64 scale;
};

/* It has either @units or @words, which end with NULL. A word's value is its index. */
struct value_type {
	const char *expected;
	const struct unit *units;
	const char *const *words;
};

extern const struct value_type count_type, bytes_type, rate_type, time_type, share_type;

bool value_parse(const struct value_type *type, const char *text, u64 *value);

#endif /* SIM_VALUE_H */
