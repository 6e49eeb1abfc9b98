/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Congestion profiles (section 10.2): settings that an operator has named. */
#ifndef MRN_PROFILE_H
#define MRN_PROFILE_H

#include "device.h"

#define MRN_MAX_PROFILES	32
#define MRN_MAX_PREFIXES	32	/* of a profile */

/* Some settings of a struct mrt_config. */
struct mrn_settings {
	DECLARE_BITMAP(given, MRT_NUM_SETTINGS);
	struct mrt_config values;
};

struct mrn_profile {
	struct list_head link;
	char name[METAROCE_PROFILE_NAME_LEN];
	struct mrn_settings settings;
	u32 num_prefixes;
	struct mrn_prefix prefixes[MRN_MAX_PREFIXES];
};

/* How a connection comes by its settings. Each of these overrides those before it. */
struct mrn_tuning {
	struct mrt_config device;
	char profile[METAROCE_PROFILE_NAME_LEN];
	bool named;		/* the application chose @profile */
	struct mrn_settings own;
};

int mrn_settings_put(struct mrn_settings *settings, const struct mrt_setting *setting, u32 value);
int mrn_settings_take(struct mrn_settings *settings, const struct metaroce_setting *wanted);
int mrn_profile_set(struct mrn_device *dev, struct mrn_profile *profile);
int mrn_profile_del(struct mrn_device *dev, const char *name);
bool mrn_profile_get(struct mrn_device *dev, u32 n, struct mrn_profile *copy);
void mrn_profiles_exit(struct mrn_device *dev);
int mrn_tune(struct mrn_device *dev, struct mrn_tuning *tuning, const struct in6_addr *dst,
	     struct mrt_config *cfg);

#endif /* MRN_PROFILE_H */
