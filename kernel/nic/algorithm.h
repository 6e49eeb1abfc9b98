/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Congestion control algorithms by name and by number. The setting "algorithm" holds
 * the number. The transport's own come first, and the host gives out the others.
 */
#ifndef MRN_ALGORITHM_H
#define MRN_ALGORITHM_H

#include "device.h"

#define MRN_NO_ALGORITHM U32_MAX

static inline bool mrn_is_algorithm(const struct mrt_setting *setting)
{
	return setting->offset == offsetof(struct mrt_config, algorithm);
}

/**
 * mrn_algorithm_check() - Can a host offer an algorithm that a user has written?
 * @ops: the algorithm
 *
 * Return: 0, -EPROTO if it was built with another metaroce-cc.h, -EINVAL if
 * its name would not fit into a list of settings, or -EEXIST if that is a built-in one's.
 */
static inline int mrn_algorithm_check(const struct metaroce_cc_ops *ops)
{
	size_t len = strnlen(ops->name, sizeof(ops->name));
	u32 i;

	if (ops->abi != METAROCE_CC_ABI)
		return -EPROTO;
	if (!len || len == sizeof(ops->name) ||
	    strspn(ops->name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != len)
		return -EINVAL;
	for (i = 0; i < MRT_NUM_ALGORITHMS; i++)
		if (!strcmp(mrt_algorithms[i]->name, ops->name))
			return -EEXIST;
	return 0;
}

const struct metaroce_cc_ops *mrn_algorithm(u32 number);
u32 mrn_algorithm_find(const char *name);
int mrn_config_set(struct mrt_config *cfg, const struct mrt_setting *setting, u32 value);
const char *mrn_algorithm_of(const struct mrt_conn *conn);
void mrn_algorithm_withdraw(struct mrn_device *dev, const struct metaroce_cc_ops *ops);

#endif /* MRN_ALGORITHM_H */
