// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An algorithm whose every hook fills the controls and the note with extreme and random values. */
#include "record.h"

#define FIRST_WORD	(__builtin_offsetof(struct metaroce_cc, out) / sizeof(__u32))
#define END_WORD	(__builtin_offsetof(struct metaroce_cc, state) / sizeof(__u32))

/* Without a branch, or the verifier would try every outcome. Half of the values are 0 or ~0. */
static __u32 draw(__u64 *seed)
{
	__u32 bits;

	*seed = *seed * 6364136223846793005ULL + 1;
	bits = *seed >> 32;
	return ((bits << 8 >> (bits & 31)) & -(bits >> 31)) ^ -(bits >> 30 & 1);
}

static void scribble(struct metaroce_cc *cc)
{
	__u64 seed = cc->state[0] + cc->in.now;

	for (__u32 i = FIRST_WORD; i < END_WORD; i++)
		((__u32 *)cc)[i] = draw(&seed);
	cc->state[0] = seed;
	cc->counters[METAROCE_CC_COUNTERS - 1]++;
}

#define DEFINE_HOOK(name)			\
	METAROCE_CC_HOOK(scribble_##name, cc)	\
	{					\
		scribble(cc);			\
	}
#define NAME_HOOK(name) .name = scribble_##name,

HOOKS(DEFINE_HOOK)

METAROCE_CC_ALGORITHM("nonsense", HOOKS(NAME_HOOK));
