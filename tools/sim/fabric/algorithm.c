// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <dlfcn.h>

#include "algorithm.h"
#include "options.h"

static const struct metaroce_cc_ops *loaded[MRT_MAX_ALGORITHMS];
static u32 next_number = MRT_NUM_ALGORITHMS;

u32 algorithm_find(const char *flag, const char *text)
{
	const char *suffix = strrchr(text, '.');
	const struct metaroce_cc_ops *ops;
	void *library;
	u32 i;

	for (i = 0; i < MRT_NUM_ALGORITHMS; i++)
		if (!strcmp(mrt_algorithms[i]->name, text))
			return i;
	/* tools/sim/sim has built the user's FILE.c into this. */
	if (!suffix || strcmp(suffix, ".so") != 0)
		bad_flag(flag, "'%s' is not baseline, adaptive or a FILE.c", text);
	if (next_number == MRT_MAX_ALGORITHMS)
		bad_flag(flag, "it is given too often");
	library = dlopen(text, RTLD_NOW);
	if (!library)
		bad_flag(flag, "%s", dlerror());
	ops = dlsym(library, "metaroce_cc_algorithm");
	if (!ops)
		bad_flag(flag, "the file has no METAROCE_CC_ALGORITHM()");
	if (ops->abi != METAROCE_CC_ABI)
		bad_flag(flag, "the file was built with another version of metaroce-cc.h");
	loaded[next_number] = ops;
	return next_number++;
}

const struct metaroce_cc_ops *algorithm_get(struct mrt_conn *conn, u32 number)
{
	return loaded[number];
}
