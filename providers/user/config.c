// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reading a device's configuration from text. */
#include <stdarg.h>
#include <stdio.h>

#include "config.h"

#define MAX_ITEM	72
#define MAX_DELAY_US	10000000
#define ROCE_PORT	4791

bool mru_complain(struct mru_complaint *complaint, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(complaint->text, sizeof(complaint->text), format, arguments);
	va_end(arguments);
	return false;
}

static bool read_netdev(struct mru_config *config, char *name, struct mru_complaint *complaint)
{
	if (strlen(name) >= IF_NAMESIZE)
		return mru_complain(complaint, "'%s' is too long for the name of a netdev", name);
	for (u32 i = 0; i < MRT_MAX_PORTS; i++) {
		if (!strcmp(config->netdevs[i], name))
			return mru_complain(complaint, "the netdev %s is given twice", name);
		if (!config->netdevs[i][0])
			return strscpy(config->netdevs[i], name, IF_NAMESIZE) > 0;
	}
	return mru_complain(complaint, "a device has at most %d planes", MRT_MAX_PORTS);
}

/* Splits NAME=VALUE, and returns the value, which may be empty. */
static const char *split_off_value(char *item)
{
	strsep(&item, "=");
	return item ?: "";
}

/* Returns what follows the digits. Without any, or with too many, *@number is U32_MAX. */
const char *mru_read_digits(const char *text, u32 *number)
{
	size_t digits = strspn(text, "0123456789");

	*number = digits && digits < 10 ? strtoul(text, NULL, 10) : U32_MAX;
	return text + digits;
}

static bool read_algorithm(struct mru_config *config, const char *name,
			   struct mru_complaint *complaint)
{
	const char *own = config->algorithm.name;

	if (*own && !strcmp(own, name)) {
		config->settings.algorithm = MRU_OWN_ALGORITHM;
		return true;
	}
	for (u32 i = 0; i < MRT_NUM_ALGORITHMS; i++) {
		if (!strcmp(mrt_algorithms[i]->name, name)) {
			config->settings.algorithm = i;
			return true;
		}
	}
	return mru_complain(complaint, "algorithm must be %s or %s%s%s",
			    mrt_algorithms[MRT_CC_BASELINE]->name,
			    mrt_algorithms[MRT_CC_ADAPTIVE]->name, *own ? " or " : "", own);
}

static bool read_setting(struct mru_config *config, char *name, struct mru_complaint *complaint)
{
	const char *value = split_off_value(name);
	const struct mrt_setting *setting = mrt_setting_find(name);
	u32 number;

	if (*mru_read_digits(value, &number))
		number = U32_MAX;
	if (!strcmp(name, "algorithm"))
		return read_algorithm(config, value, complaint);
	if (!strcmp(name, "encapsulation")) {
		config->encapsulation = mrn_encapsulation_named(value);
		return config->encapsulation < MRN_NUM_ENCAPSULATIONS ||
		       mru_complain(complaint, "encapsulation must be " MRN_ENCAPSULATION_NAMES);
	}
	if (!strcmp(name, "udp_port")) {
		config->udp_port = number;
		return (number && number <= U16_MAX && number != ROCE_PORT) ||
		       mru_complain(complaint, "udp_port must be from 1 to 65535, and not 4791");
	}
	if (!setting)
		return mru_complain(complaint, "there is no setting '%s'", name);
	return !mrt_config_set(&config->settings, setting, number) ||
	       mru_complain(complaint, "%s must be from %u to %u", name, setting->min,
			    setting->max);
}

/* A decimal fraction, in millionths. strtod() would go by the program's locale. */
static const char *read_millionths(const char *text, u64 *millionths)
{
	u32 whole = 0, weight = 1000000;

	if (text[0] != '.' || !text[1])
		text = mru_read_digits(text, &whole);
	*millionths = (u64)whole * weight;
	if (*text != '.')
		return text;
	for (text++; *text >= '0' && *text <= '9'; text++) {
		weight /= 10;
		*millionths += (*text - '0') * weight;
	}
	return text;
}

static bool read_delay(u32 *delay_us, const char *value, struct mru_complaint *complaint)
{
	u64 number;
	const char *unit = read_millionths(value, &number);
	u32 divisor = !strcmp(unit, "s") ? 1 : !strcmp(unit, "ms") ? 1000 :
		      !strcmp(unit, "us") ? 1000000 : 0;

	if (!divisor || unit == value || number / divisor > MAX_DELAY_US)
		return mru_complain(complaint,
				    "delay must be a time of up to 10s, such as 500us or 2ms");
	*delay_us = number / divisor;
	return true;
}

static bool read_impairment(struct mru_config *config, char *name, struct mru_complaint *complaint)
{
	struct mru_impairment *impairment = &config->impairment;
	const char *unit, *value = split_off_value(name);
	u32 *chance = !strcmp(name, "loss") ? &impairment->loss :
		      !strcmp(name, "reorder") ? &impairment->reorder :
		      !strcmp(name, "duplicate") ? &impairment->duplicate :
		      !strcmp(name, "corrupt") ? &impairment->corrupt : NULL;
	u64 number;

	if (!strcmp(name, "delay"))
		return read_delay(&impairment->delay_us, value, complaint);
	if (!chance)
		return mru_complain(complaint,
				    "'%s' is none of loss, delay, reorder, duplicate and corrupt",
				    name);
	unit = read_millionths(value, &number);
	if ((*unit && strcmp(unit, "%") != 0) || number / 100 > MRU_CERTAIN)
		return mru_complain(complaint, "%s must be a percentage from 0 to 100", name);
	*chance = number / 100;
	return true;
}

bool mru_config_read_list(struct mru_config *config, const char *list, mru_item_reader reader,
			  struct mru_complaint *complaint)
{
	while (list && *(list += strspn(list, ", "))) {
		size_t len = strcspn(list, ", ");
		char item[MAX_ITEM] = {};

		if (len >= sizeof(item))
			return mru_complain(complaint, "'%.20s...' is too long", list);
		memcpy(item, list, len);
		if (!reader(config, item, complaint))
			return false;
		list += len;
	}
	return true;
}

/* A failure can leave some of @list applied. */
bool mru_config_set(struct mru_config *config, const char *list, struct mru_complaint *complaint)
{
	return mru_config_read_list(config, list, read_setting, complaint);
}

/* Replaces the impairment: a fault that @list does not name is turned off. */
bool mru_config_impair(struct mru_config *config, const char *list, struct mru_complaint *complaint)
{
	config->impairment = (struct mru_impairment){};
	return mru_config_read_list(config, list, read_impairment, complaint);
}

bool mru_config_read(struct mru_config *config, struct mru_complaint *complaint)
{
	*config = (struct mru_config){ .udp_port = MRT_UDP_PORT };
	mrt_config_defaults(&config->settings);
	return mru_config_read_list(config, getenv(MRU_ENV_NETDEVS), read_netdev, complaint) &&
	       mru_config_read_algorithm(config, complaint) &&
	       mru_config_set(config, getenv(MRU_ENV_SETTINGS), complaint) &&
	       mru_config_impair(config, getenv(MRU_ENV_IMPAIR), complaint) &&
	       mru_config_read_keys(config, complaint) &&
	       mru_config_read_ether(config, complaint) &&
	       mru_config_read_planes(config, complaint);
}
