// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink commands for all of a device's settings at once. devlink has them one by one. */
#include "../nic/algorithm.h"
#include "../nic/profile.h"
#include "netlink.h"

/* True if @skb is full. */
bool mra_put_setting(struct sk_buff *skb, const struct mrt_setting *setting,
		     const struct mrt_config *values)
{
	struct nlattr *nest = nla_nest_start(skb, METAROCE_A_SETTINGS);
	char text[32];

	mra_setting_format(setting, mrt_config_get(values, setting), text, sizeof(text));
	return !nest || nla_put_string(skb, METAROCE_A_NAME, setting->name) ||
	       nla_put_string(skb, METAROCE_A_VALUE, text) || !nla_nest_end(skb, nest);
}

static int fill_settings(struct mra_dump *dump)
{
	struct mrn_device *nic = &dump->dev->nic;
	const struct mrt_setting *setting;
	bool full = mra_dump_begin(dump, METAROCE_CMD_SETTINGS_GET);

	mutex_lock(&nic->mutex);
	for (setting = mrt_settings; setting < mrt_settings + MRT_NUM_SETTINGS; setting++)
		if (mrt_config_get(&nic->config, setting) != setting->def)
			full = full || mra_put_setting(dump->skb, setting, &nic->config);
	mutex_unlock(&nic->mutex);
	return mra_dump_end(dump, full);
}

int mra_settings_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return mra_dump(skb, cb, fill_settings);
}

/* Returns the setting that @nest names, or NULL. The caller checks the range of *@value. */
const struct mrt_setting *mra_read_setting(const struct nlattr *nest, u32 *value,
					   struct netlink_ext_ack *extack)
{
	const struct nlattr *text = nla_find_nested(nest, METAROCE_A_VALUE);
	const struct nlattr *name = nla_find_nested(nest, METAROCE_A_NAME);
	const struct mrt_setting *setting;

	if (!name || !text)
		return NULL;
	setting = mrt_setting_find(nla_data(name));
	if (setting)
		*value = mra_setting_parse(setting, nla_data(text));
	else
		NL_SET_ERR_MSG_ATTR(extack, name, "no such setting");
	return setting;
}

static int read_device_setting(struct mrn_settings *settings, const struct nlattr *nest,
			       struct netlink_ext_ack *extack)
{
	const struct mrt_setting *setting;
	u32 value;

	setting = mra_read_setting(nest, &value, extack);
	if (!setting)
		return -EINVAL;
	if (mrn_config_set(&settings->values, setting, value)) {
		mra_setting_refuse(setting, extack);
		return -EINVAL;
	}
	__set_bit(setting - mrt_settings, settings->given);
	return 0;
}

static int change_wire(struct mrv_device *dev, struct genl_info *info)
{
	const struct nlattr *name = info->attrs[METAROCE_A_ENCAPSULATION];
	const struct nlattr *port = info->attrs[METAROCE_A_UDP_PORT];
	int err, encapsulation = name ? mra_read_encapsulation(nla_data(name), info->extack) : -1;

	if (name && encapsulation < 0)
		return encapsulation;
	err = port ? mra_check_udp_port(nla_get_u32(port), info->extack) : 0;
	err = err ?: mrv_set_wire(dev, encapsulation, port ? nla_get_u32(port) : 0);
	if (err == -EBUSY)
		GENL_SET_ERR_MSG(info,
				 "udp_port and encapsulation cannot change while there are connections");
	return err;
}

/* The port and the encapsulation go first: only they can still fail, and then nothing changes. */
static int change_device(struct mrv_device *dev, const struct mrn_settings *settings,
			 struct genl_info *info)
{
	int err = change_wire(dev, info);
	unsigned int i;

	if (err)
		return err;
	mutex_lock(&dev->nic.mutex);
	for_each_set_bit(i, settings->given, MRT_NUM_SETTINGS)
		mrn_config_set(&dev->nic.config, &mrt_settings[i],
			       mrt_config_get(&settings->values, &mrt_settings[i]));
	mutex_unlock(&dev->nic.mutex);
	return 0;
}

int mra_settings_set(struct sk_buff *skb, struct genl_info *info)
{
	struct mrn_settings settings = {};
	const struct nlattr *attr;
	struct mrv_device *dev;
	int left, err;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left)
		if (nla_type(attr) == METAROCE_A_SETTINGS &&
		    read_device_setting(&settings, attr, info->extack))
			return -EINVAL;
	dev = mra_device_to_change(info);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	err = change_device(dev, &settings, info);
	ib_device_put(&dev->ibdev);
	return err;
}
