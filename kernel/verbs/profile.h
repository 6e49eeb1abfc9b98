/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Congestion profiles (section 10.2): settings that an operator has named. */
#ifndef MRV_PROFILE_H
#define MRV_PROFILE_H

#include "device.h"

#define MRV_MAX_PROFILES	32
#define MRV_MAX_PREFIXES	32	/* of a profile */

/* IPv4 is mapped, so its lengths start at 96. */
struct mrv_prefix {
	struct in6_addr addr;
	u8 len;
};

/* Some settings of a struct mrt_config. */
struct mrv_settings {
	DECLARE_BITMAP(given, MRT_NUM_SETTINGS);
	struct mrt_config values;
};

struct mrv_profile {
	struct list_head link;
	char name[METAROCE_PROFILE_NAME_LEN];
	struct mrv_settings settings;
	u32 num_prefixes;
	struct mrv_prefix prefixes[MRV_MAX_PREFIXES];
};

/* How a connection comes by its settings. Each of these overrides those before it. */
struct mrv_tuning {
	struct mrt_config device;
	char profile[METAROCE_PROFILE_NAME_LEN];
	bool named;		/* the application chose @profile */
	struct mrv_settings own;
};

int mrv_settings_put(struct mrv_settings *settings, const struct mrt_setting *setting, u32 value);
int mrv_profile_set(struct mrv_device *dev, struct mrv_profile *profile);
int mrv_profile_del(struct mrv_device *dev, const char *name);
bool mrv_profile_get(struct mrv_device *dev, u32 n, struct mrv_profile *copy);
void mrv_profiles_exit(struct mrv_device *dev);
int mrv_tune(struct mrv_device *dev, struct mrv_tuning *tuning, const struct in6_addr *dst,
	     struct mrt_config *cfg);

#endif /* MRV_PROFILE_H */
