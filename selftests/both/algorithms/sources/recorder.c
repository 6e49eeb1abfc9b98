// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The example algorithm as BPF, with a record of what each hook was given and
 * what it left. It is for one connection.
 */
#include "record.h"

/* Here the example's hooks become plain functions, and its algorithm a table of them. */
#pragma push_macro("METAROCE_CC_HOOK")
#pragma push_macro("METAROCE_CC_ALGORITHM")
#undef METAROCE_CC_HOOK
#undef METAROCE_CC_ALGORITHM
#define METAROCE_CC_HOOK(hook, cc) static void hook(struct metaroce_cc *cc)
#define METAROCE_CC_ALGORITHM(text, ...) static const struct metaroce_cc_ops example = { __VA_ARGS__ }
#include "../../../../Documentation/examples/swift.c" /* NOLINT(bugprone-suspicious-include) */
#pragma pop_macro("METAROCE_CC_HOOK")
#pragma pop_macro("METAROCE_CC_ALGORITHM")

struct record record;

/* The verifier refuses a load that spans two fields, as a compiler's own copy would make. */
static void keep(__u32 *to, const struct metaroce_cc *cc)
{
	const volatile __u32 *from = (const __u32 *)cc;

	for (__u32 i = 0; i < KEPT_BYTES / sizeof(*to); i++)
		to[i] = from[i];
}

/* These two stay apart from the hook, or the compiler would merge their stores with its own. */
static __attribute__((noinline)) void begin_call(const struct metaroce_cc *cc, enum hook number)
{
	__u64 count = record.count;

	if (count >= MOST_CALLS)
		return;
	record.calls[count].hook = number;
	keep(record.calls[count].before, cc);
}

static __attribute__((noinline)) void end_call(const struct metaroce_cc *cc)
{
	__u64 count = record.count;

	if (count >= MOST_CALLS)
		return;
	keep(record.calls[count].after, cc);
	record.count = count + 1;
}

#define DEFINE_HOOK(name)				\
	METAROCE_CC_HOOK(record_##name, cc)		\
	{						\
		if (!example.name)			\
			return;				\
		begin_call(cc, HOOK_##name);		\
		example.name(cc);			\
		end_call(cc);				\
	}
#define NAME_HOOK(name) .name = record_##name,

HOOKS(DEFINE_HOOK)

METAROCE_CC_ALGORITHM("recorder", HOOKS(NAME_HOOK));
