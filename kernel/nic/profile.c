// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A device's profiles, and the choice of one for a connection. */
#include "algorithm.h"
#include "profile.h"

/* Every device has this profile. An operator's of the same name adds to it. */
#define REFERENCE_PROFILE "libsoftmetaroce"

int mrn_settings_put(struct mrn_settings *settings, const struct mrt_setting *setting, u32 value)
{
	int err;

	if (setting->scope == MRT_DEVICE)
		return -EPERM;
	err = mrn_config_set(&settings->values, setting, value);
	if (!err)
		__set_bit(setting - mrt_settings, settings->given);
	return err;
}

static int take_algorithm(struct mrn_settings *settings, u32 number)
{
	return mrn_algorithm(number) ?
	       mrn_settings_put(settings, mrt_setting_find("algorithm"), number) : -EINVAL;
}

/* The same for a setting that an application names. It may also say "algorithm=NAME". */
int mrn_settings_take(struct mrn_settings *settings, const struct metaroce_setting *wanted)
{
	static const char by_name[] = "algorithm=";
	const struct mrt_setting *setting;
	size_t len = sizeof(by_name) - 1;
	int err;

	if (!memchr(wanted->name, 0, sizeof(wanted->name)))
		return -EINVAL;
	if (!strncmp(wanted->name, by_name, len) && !wanted->value)
		return take_algorithm(settings, mrn_algorithm_find(wanted->name + len));
	if (!strcmp(wanted->name, "algorithm"))
		return take_algorithm(settings, wanted->value);
	setting = mrt_setting_find(wanted->name);
	if (setting && setting->scope != MRT_QP)
		return -EPERM;
	err = setting ? mrn_settings_put(settings, setting, wanted->value) : -EINVAL;
	return err == -ERANGE ? -EINVAL : err;
}

static void apply_settings(const struct mrn_settings *settings, struct mrt_config *cfg)
{
	unsigned int i;

	for_each_set_bit(i, settings->given, MRT_NUM_SETTINGS)
		mrn_config_set(cfg, &mrt_settings[i],
			       mrt_config_get(&settings->values, &mrt_settings[i]));
}

static struct mrn_profile *profile_by_name(struct mrn_device *dev, const char *name)
{
	struct mrn_profile *profile;

	list_for_each_entry(profile, &dev->profiles, link)
		if (!strcmp(profile->name, name))
			return profile;
	return NULL;
}

/* An IPv6 prefix, however short, does not cover IPv4. */
static bool prefix_covers(const struct mrn_prefix *prefix, const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped(&prefix->addr) == ipv6_addr_v4mapped(addr) &&
	       ipv6_prefix_equal(&prefix->addr, addr, prefix->len);
}

static struct mrn_profile *profile_by_prefix(struct mrn_device *dev, const struct in6_addr *addr)
{
	struct mrn_profile *profile, *best = NULL;
	u32 i, longest = 0;

	list_for_each_entry(profile, &dev->profiles, link) {
		for (i = 0; i < profile->num_prefixes; i++) {
			const struct mrn_prefix *prefix = &profile->prefixes[i];

			if ((!best || prefix->len > longest) && prefix_covers(prefix, addr)) {
				longest = prefix->len;
				best = profile;
			}
		}
	}
	return best;
}

static bool share_a_prefix(const struct mrn_profile *a, const struct mrn_profile *b)
{
	u32 i, j;

	for (i = 0; i < a->num_prefixes; i++)
		for (j = 0; j < b->num_prefixes; j++)
			if (a->prefixes[i].len == b->prefixes[j].len &&
			    prefix_covers(&a->prefixes[i], &b->prefixes[j].addr))
				return true;
	return false;
}

/* Takes @profile, in place of any of its name, unless it fails. */
int mrn_profile_set(struct mrn_device *dev, struct mrn_profile *profile)
{
	struct mrn_profile *old, *other;
	int err = 0, others = 0;

	spin_lock_bh(&dev->profiles_lock);
	old = profile_by_name(dev, profile->name);
	list_for_each_entry(other, &dev->profiles, link) {
		if (other == old)
			continue;
		if (share_a_prefix(profile, other))
			err = -EEXIST;
		else if (++others == MRN_MAX_PROFILES)
			err = -ENOSPC;
	}
	if (!err && old)
		list_replace(&old->link, &profile->link);
	else if (!err)
		list_add_tail(&profile->link, &dev->profiles);
	spin_unlock_bh(&dev->profiles_lock);
	if (!err)
		kfree(old);
	return err;
}

int mrn_profile_del(struct mrn_device *dev, const char *name)
{
	struct mrn_profile *profile;
	int err = -ENOENT;

	spin_lock_bh(&dev->profiles_lock);
	profile = profile_by_name(dev, name);
	if (profile) {
		list_del(&profile->link);
		kfree(profile);
		err = 0;
	}
	spin_unlock_bh(&dev->profiles_lock);
	return err;
}

/* Copies the @nth, if there are so many. */
bool mrn_profile_get(struct mrn_device *dev, u32 n, struct mrn_profile *copy)
{
	struct mrn_profile *profile;
	bool found = false;

	spin_lock_bh(&dev->profiles_lock);
	list_for_each_entry(profile, &dev->profiles, link) {
		found = !n--;
		if (found) {
			*copy = *profile;
			break;
		}
	}
	spin_unlock_bh(&dev->profiles_lock);
	return found;
}

void mrn_profiles_exit(struct mrn_device *dev)
{
	struct mrn_profile *profile, *next;

	list_for_each_entry_safe(profile, next, &dev->profiles, link)
		kfree(profile);
}

/**
 * mrn_tune() - Work out a connection's settings
 * @dev: the device
 * @tuning: where they come from
 * @dst: the peer, or NULL when the connection is created
 * @cfg: takes them
 *
 * A profile that the application names is copied at once, and one that goes by
 * the destination when that is known. Later changes to either do not apply.
 *
 * Return: 0, or -ENOENT if the named profile does not exist.
 */
int mrn_tune(struct mrn_device *dev, struct mrn_tuning *tuning, const struct in6_addr *dst,
	     struct mrt_config *cfg)
{
	struct mrn_profile *profile = NULL;
	bool built_in;

	if (dst && tuning->named)
		return 0;
	*cfg = tuning->device;

	spin_lock_bh(&dev->profiles_lock);
	if (tuning->named)
		profile = profile_by_name(dev, tuning->profile);
	else if (dst)
		profile = profile_by_prefix(dev, dst);
	if (!tuning->named)
		strscpy(tuning->profile, profile ? profile->name : "", sizeof(tuning->profile));
	built_in = !strcmp(tuning->profile, REFERENCE_PROFILE);
	if (built_in) {
		cfg->first_msn = 1;
		cfg->cautious_cdmsn = 1;
	}
	if (profile)
		apply_settings(&profile->settings, cfg);
	spin_unlock_bh(&dev->profiles_lock);

	apply_settings(&tuning->own, cfg);
	return tuning->named && !profile && !built_in ? -ENOENT : 0;
}
