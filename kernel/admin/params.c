// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The transport's settings as devlink parameters. New connections copy them. */
#include "../nic/algorithm.h"
#include "admin.h"

#define FIRST_ID (DEVLINK_PARAM_GENERIC_ID_MAX + 1)

/* One for each setting of the transport, and then udp_port and encapsulation. */
static struct devlink_param params[MRT_NUM_SETTINGS + 2];

/* The message for a value out of range. It is static, because an extack keeps only a pointer. */
static char refusals[MRT_NUM_SETTINGS][80];

static struct mrv_device *device_of(struct devlink *devlink)
{
	return mra_of_devlink(devlink)->dev;
}

/* Text that cannot be parsed gives a number that is out of the setting's range. */
u32 mra_setting_parse(const struct mrt_setting *setting, const char *text)
{
	u32 value;

	if (mrn_is_algorithm(setting))
		return mrn_algorithm_find(text);
	return kstrtou32(text, 10, &value) ? U32_MAX : value;
}

void mra_setting_format(const struct mrt_setting *setting, u32 value, char *text, size_t size)
{
	if (mrn_is_algorithm(setting))
		strscpy(text, mra_algorithm_name(value), size);
	else
		snprintf(text, size, "%u", value);
}

void mra_setting_refuse(const struct mrt_setting *setting, struct netlink_ext_ack *extack)
{
	if (extack)
		extack->_msg = refusals[setting - mrt_settings];
}

static u32 to_number(const struct mrt_setting *setting, const union devlink_param_value *value)
{
	return mrn_is_algorithm(setting) ? mra_setting_parse(setting, value->vstr) : value->vu32;
}

static int get_setting(struct devlink *devlink, u32 id, COMPAT_PARAM_GET_ARGS(ctx))
{
	const struct mrt_setting *setting = &mrt_settings[id - FIRST_ID];
	struct mrv_device *dev = device_of(devlink);
	u32 value;

	mutex_lock(&dev->nic.mutex);
	value = mrt_config_get(&dev->nic.config, setting);
	mutex_unlock(&dev->nic.mutex);
	if (mrn_is_algorithm(setting))
		mra_setting_format(setting, value, ctx->val.vstr, sizeof(ctx->val.vstr));
	else
		ctx->val.vu32 = value;
	return 0;
}

static int set_setting(struct devlink *devlink, u32 id, COMPAT_PARAM_SET_ARGS(ctx))
{
	const struct mrt_setting *setting = &mrt_settings[id - FIRST_ID];
	struct mrv_device *dev = device_of(devlink);
	int err;

	mutex_lock(&dev->nic.mutex);
	err = mrn_config_set(&dev->nic.config, setting, to_number(setting, &ctx->val));
	mutex_unlock(&dev->nic.mutex);
	return err;
}

static int validate_setting(struct devlink *devlink, u32 id, COMPAT_PARAM_VALUE(value),
			    struct netlink_ext_ack *extack)
{
	const struct mrt_setting *setting = &mrt_settings[id - FIRST_ID];
	u32 number = to_number(setting, compat_param_value(value));

	if (mrn_is_algorithm(setting) ? number != MRN_NO_ALGORITHM :
					number >= setting->min && number <= setting->max)
		return 0;
	mra_setting_refuse(setting, extack);
	return -ERANGE;
}

static int get_udp_port(struct devlink *devlink, u32 id, COMPAT_PARAM_GET_ARGS(ctx))
{
	ctx->val.vu32 = READ_ONCE(device_of(devlink)->udp_port);
	return 0;
}

static int set_udp_port(struct devlink *devlink, u32 id, COMPAT_PARAM_SET_ARGS(ctx))
{
	return mrv_set_wire(device_of(devlink), -1, ctx->val.vu32);
}

int mra_check_udp_port(u32 port, struct netlink_ext_ack *extack)
{
	if (port && port <= U16_MAX && port != ROCE_V2_UDP_DPORT)
		return 0;
	NL_SET_ERR_MSG_MOD(extack, "udp_port must be from 1 to 65535, and not RoCEv2's 4791");
	return -ERANGE;
}

static int validate_udp_port(struct devlink *devlink, u32 id, COMPAT_PARAM_VALUE(value),
			     struct netlink_ext_ack *extack)
{
	return mra_check_udp_port(compat_param_value(value)->vu32, extack);
}

static int get_encapsulation(struct devlink *devlink, u32 id, COMPAT_PARAM_GET_ARGS(ctx))
{
	strscpy(ctx->val.vstr, mrn_framing_name(READ_ONCE(device_of(devlink)->nic.framing)),
		sizeof(ctx->val.vstr));
	return 0;
}

static int set_encapsulation(struct devlink *devlink, u32 id, COMPAT_PARAM_SET_ARGS(ctx))
{
	return mrv_set_wire(device_of(devlink), mrn_encapsulation_named(ctx->val.vstr), 0);
}

/* Returns an enum mrn_encapsulation, or an error. */
int mra_read_encapsulation(const char *name, struct netlink_ext_ack *extack)
{
	int encapsulation = mrn_encapsulation_named(name);

	if (encapsulation < 0)
		NL_SET_ERR_MSG_MOD(extack, "encapsulation must be " MRN_ENCAPSULATION_NAMES);
	return encapsulation;
}

static int validate_encapsulation(struct devlink *devlink, u32 id, COMPAT_PARAM_VALUE(value),
				  struct netlink_ext_ack *extack)
{
	int encapsulation = mra_read_encapsulation(compat_param_value(value)->vstr, extack);

	return min(encapsulation, 0);
}

static void write_refusal(char *text, size_t size, const struct mrt_setting *setting)
{
	size_t len = scnprintf(text, size, KBUILD_MODNAME ": %s must be", setting->name);
	u32 i;

	if (!mrn_is_algorithm(setting)) {
		scnprintf(text + len, size - len, " from %u to %u", setting->min, setting->max);
		return;
	}
	for (i = 0; i < MRT_NUM_ALGORITHMS; i++)
		len += scnprintf(text + len, size - len, "%s %s", i ? " or" : "",
				 mrt_algorithms[i]->name);
	scnprintf(text + len, size - len, ", or one that is loaded");
}

void mra_params_init(void)
{
	u32 i;

	for (i = 0; i < MRT_NUM_SETTINGS; i++) {
		const struct mrt_setting *setting = &mrt_settings[i];
		enum devlink_param_type type = mrn_is_algorithm(setting) ?
					       DEVLINK_PARAM_TYPE_STRING : DEVLINK_PARAM_TYPE_U32;

		params[i] = (struct devlink_param)
			DEVLINK_PARAM_DRIVER(FIRST_ID + i, setting->name, type,
					     BIT(DEVLINK_PARAM_CMODE_RUNTIME), get_setting,
					     set_setting, validate_setting);
		write_refusal(refusals[i], sizeof(refusals[i]), setting);
	}
	params[i] = (struct devlink_param)
		DEVLINK_PARAM_DRIVER(FIRST_ID + i, "udp_port", DEVLINK_PARAM_TYPE_U32,
				     BIT(DEVLINK_PARAM_CMODE_RUNTIME), get_udp_port, set_udp_port,
				     validate_udp_port);
	i++;
	params[i] = (struct devlink_param)
		DEVLINK_PARAM_DRIVER(FIRST_ID + i, "encapsulation", DEVLINK_PARAM_TYPE_STRING,
				     BIT(DEVLINK_PARAM_CMODE_RUNTIME), get_encapsulation,
				     set_encapsulation, validate_encapsulation);
}

int mra_params_register(struct devlink *devlink)
{
	return devlink_params_register(devlink, params, ARRAY_SIZE(params));
}

void mra_params_unregister(struct devlink *devlink)
{
	devlink_params_unregister(devlink, params, ARRAY_SIZE(params));
}
