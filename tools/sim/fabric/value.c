// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <math.h>
#include <stdlib.h>

#include "options.h"
#include "value.h"

#define UNITS(...) ((const struct unit[]){ __VA_ARGS__, { NULL, 0 } })

/* A double holds every whole number up to here. */
#define LARGEST 0x1p53

const struct value_type count_type = {
	.expected = "a whole number",
	.units = UNITS({ "", 1 }),
};

const struct value_type bytes_type = {
	.expected = "a size such as 4096, 64KiB, 4MiB or 1GiB",
	.units = UNITS({ "", 1 }, { "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { "GiB", 1 << 30 }),
};

const struct value_type rate_type = {
	.expected = "a rate in bit/s such as 100M or 400G",
	.units = UNITS({ "M", 1000000 }, { "G", 1000000000 }),
};

const struct value_type time_type = {
	.expected = "a time such as 500ns, 10us, 2ms or 1s",
	.units = UNITS({ "ns", NS }, { "us", US }, { "ms", MS }, { "s", SECOND }),
};

const struct value_type share_type = {
	.expected = "a percentage such as 1 or 0.01%",
	.units = UNITS({ "", WHOLE / 100 }, { "%", WHOLE / 100 }),
};

static bool parse_word(const char *const *words, const char *text, u64 *value)
{
	for (*value = 0; words[*value]; ++*value)
		if (!strcmp(words[*value], text))
			return true;
	return false;
}

bool value_parse(const struct value_type *type, const char *text, u64 *value)
{
	const char *suffix = text + strspn(text, "0123456789.");
	const struct unit *unit;
	double number;
	char *end;

	if (type->words)
		return parse_word(type->words, text, value);
	number = strtod(text, &end);
	if (end == text || end != suffix)
		return false;
	for (unit = type->units; unit->suffix; unit++) {
		if (strcmp(unit->suffix, suffix) != 0 && (number || *suffix))
			continue;
		*value = llround(fmin(number * unit->scale, LARGEST));
		return unit->scale > 1 || number == floor(number);
	}
	return false;
}
