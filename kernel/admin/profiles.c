// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink commands for congestion profiles. */
#include "../nic/profile.h"
#include "netlink.h"

static int fill_profile(struct mra_dump *dump, const struct mrn_profile *profile)
{
	unsigned int i;
	bool full;

	full = mra_dump_begin(dump, METAROCE_CMD_PROFILE_GET) ||
	       nla_put_string(dump->skb, METAROCE_A_PROFILE, profile->name);
	for (i = 0; i < profile->num_prefixes; i++)
		full = full || mra_put_prefix(dump->skb, &profile->prefixes[i]);
	for_each_set_bit(i, profile->settings.given, MRT_NUM_SETTINGS)
		full = full ||
		       mra_put_setting(dump->skb, &mrt_settings[i], &profile->settings.values);
	return mra_dump_end(dump, full);
}

static int fill_profiles(struct mra_dump *dump)
{
	struct mrn_profile *profile = kmalloc(sizeof(*profile), GFP_KERNEL);
	int err = profile ? 0 : -ENOMEM;

	while (!err && mrn_profile_get(&dump->dev->nic, dump->item, profile)) {
		err = fill_profile(dump, profile);
		dump->item += !err;
	}
	kfree(profile);
	return err;
}

int mra_profile_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return mra_dump(skb, cb, fill_profiles);
}

static int read_prefix(struct mrn_profile *profile, const struct nlattr *nest,
		       struct netlink_ext_ack *extack)
{
	struct mrn_prefix *prefix, given;

	if (mra_read_prefix(nest, &given))
		return -EINVAL;
	if (profile->num_prefixes == MRN_MAX_PREFIXES) {
		NL_SET_ERR_MSG(extack, "a profile has at most " __stringify(MRN_MAX_PREFIXES)
			       " prefixes");
		return -ENOSPC;
	}
	prefix = &profile->prefixes[profile->num_prefixes++];
	prefix->len = given.len;
	ipv6_addr_prefix(&prefix->addr, &given.addr, prefix->len);
	return 0;
}

static int read_profile_setting(struct mrn_profile *profile, const struct nlattr *nest,
				struct netlink_ext_ack *extack)
{
	const struct mrt_setting *setting;
	int err = -EPERM;
	u32 value;

	setting = mra_read_setting(nest, &value, extack);
	if (!setting)
		return -EINVAL;
	/*
	 * A program learns whether placement is ordered when it creates a QP. A profile is
	 * chosen later, by the destination, and so must not change that.
	 */
	if (setting->offset != offsetof(struct mrt_config, ordered_placement))
		err = mrn_settings_put(&profile->settings, setting, value);
	if (err == -EPERM)
		NL_SET_ERR_MSG_ATTR(extack, nla_find_nested(nest, METAROCE_A_NAME),
				    "a profile cannot hold this setting");
	else if (err)
		mra_setting_refuse(setting, extack);
	return err ? -EINVAL : 0;
}

static int read_profile(struct mrn_profile *profile, struct genl_info *info)
{
	const struct nlattr *attr;
	int left, err = 0;

	if (GENL_REQ_ATTR_CHECK(info, METAROCE_A_PROFILE) ||
	    nla_strscpy(profile->name, info->attrs[METAROCE_A_PROFILE], sizeof(profile->name)) <= 0)
		return -EINVAL;
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (nla_type(attr) == METAROCE_A_PREFIXES)
			err = read_prefix(profile, attr, info->extack);
		else if (nla_type(attr) == METAROCE_A_SETTINGS)
			err = read_profile_setting(profile, attr, info->extack);
		if (err)
			break;
	}
	return err;
}

static int install_profile(struct mrn_profile *profile, struct genl_info *info)
{
	struct mrv_device *dev = mra_device_to_change(info);
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);
	err = mrn_profile_set(&dev->nic, profile);
	ib_device_put(&dev->ibdev);
	if (err == -EEXIST)
		GENL_SET_ERR_MSG(info, "another profile has one of these prefixes");
	else if (err == -ENOSPC)
		GENL_SET_ERR_MSG(info, "a device has at most " __stringify(MRN_MAX_PROFILES)
				 " profiles");
	return err;
}

int mra_profile_set(struct sk_buff *skb, struct genl_info *info)
{
	struct mrn_profile *profile = kzalloc(sizeof(*profile), GFP_KERNEL);
	int err;

	if (!profile)
		return -ENOMEM;
	err = read_profile(profile, info) ?: install_profile(profile, info);
	if (err)
		kfree(profile);
	return err;
}

int mra_profile_del(struct sk_buff *skb, struct genl_info *info)
{
	struct mrv_device *dev;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, METAROCE_A_PROFILE))
		return -EINVAL;
	dev = mra_device_to_change(info);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	err = mrn_profile_del(&dev->nic, nla_data(info->attrs[METAROCE_A_PROFILE]));
	ib_device_put(&dev->ibdev);
	if (err)
		GENL_SET_ERR_MSG(info, "no such profile");
	return err;
}
