// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The algorithm of "metaroce run --algorithm": a library that the metaroce program has
 * compiled. Each process loads it. The hub runs no connection, and knows only its name.
 */
#include <dlfcn.h>

#include "../../kernel/nic/algorithm.h"
#include "config.h"

static const struct metaroce_cc_ops *loaded;

const struct metaroce_cc_ops *mrn_host_algorithm(u32 number)
{
	return number == MRU_OWN_ALGORITHM ? READ_ONCE(loaded) : NULL;
}

static bool check_algorithm(const struct metaroce_cc_ops *ops, struct mru_complaint *complaint)
{
	switch (mrn_algorithm_check(ops)) {
	case 0:
		return true;
	case -EPROTO:
		return mru_complain(complaint,
				    "the algorithm was built with the metaroce-cc.h of another release");
	case -EEXIST:
		return mru_complain(complaint, "there is an algorithm '%s' already", ops->name);
	default:
		return mru_complain(complaint, MRU_BAD_ALGORITHM_NAME, ops->name);
	}
}

/* Loads the library that the environment names, if any, and makes it the device's choice. */
bool mru_config_read_algorithm(struct mru_config *config, struct mru_complaint *complaint)
{
	const char *path = getenv(MRU_ENV_ALGORITHM);
	const struct metaroce_cc_ops *ops;
	void *library;

	if (!path || !*path)
		return true;
	if (strscpy(config->algorithm.library, path, sizeof(config->algorithm.library)) < 0)
		return mru_complain(complaint, "the algorithm's path is too long; shorten TMPDIR");
	library = dlopen(path, RTLD_NOW);
	if (!library)
		return mru_complain(complaint, "%s", dlerror());
	ops = dlsym(library, "metaroce_cc_algorithm");
	if (!ops)
		mru_complain(complaint, "the algorithm's file has no METAROCE_CC_ALGORITHM()");
	if (!ops || !check_algorithm(ops, complaint)) {
		dlclose(library);
		return false;
	}
	strscpy(config->algorithm.name, ops->name, sizeof(config->algorithm.name));
	config->settings.algorithm = MRU_OWN_ALGORITHM;
	WRITE_ONCE(loaded, ops);
	return true;
}
