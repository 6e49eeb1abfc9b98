// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An algorithm with one mistake, which the build chooses by defining one of these. */
#include <metaroce-cc.h>

#ifndef NAME
#define NAME "stray"
#endif

/* The offset of the word that it writes. */
#ifndef OFFSET
#define OFFSET __builtin_offsetof(struct metaroce_cc, out)
#endif

#ifdef OTHER_ABI
#undef METAROCE_CC_ABI
#define METAROCE_CC_ABI 0
#endif

METAROCE_CC_HOOK(stray_ack, cc)
{
	*(__u32 *)((char *)cc + OFFSET) = 1;
}

METAROCE_CC_ALGORITHM(NAME, .ack = stray_ack);
