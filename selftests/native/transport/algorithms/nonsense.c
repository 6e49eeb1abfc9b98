// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An algorithm whose every hook writes extreme and random values over all that it can reach. */
#include <metaroce-cc.h>

static __u32 draw(__u64 *seed)
{
	__u32 bits;

	*seed = *seed * 6364136223846793005ULL + 1;
	bits = *seed >> 32;
	switch (bits >> 30) {
	case 0:
		return 0;
	case 1:
		return ~0U;
	default:
		return bits << 7 >> (bits & 31);
	}
}

METAROCE_CC_HOOK(scribble, cc)
{
	__u64 seed = cc->state[0] + cc->in.now;
	__u32 *word = (__u32 *)cc;

	for (__u32 i = 0; i < __builtin_offsetof(struct metaroce_cc, state) / sizeof(*word); i++)
		word[i] = draw(&seed);
	cc->state[0] = seed;
	cc->counters[METAROCE_CC_COUNTERS - 1]++;
}

METAROCE_CC_ALGORITHM("nonsense",
		      .init = scribble,
		      .start = scribble,
		      .ack = scribble,
		      .mark = scribble,
		      .loss = scribble,
		      .timeout = scribble,
		      .flow_round = scribble,
		      .round = scribble);
