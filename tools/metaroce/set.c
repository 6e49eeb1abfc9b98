// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "set" and "impair". */
#include "metaroce.h"

static void set_in_kernel(const struct options *options)
{
	struct mru_config config = {};
	struct mru_complaint complaint;
	struct nlmsghdr *request;
	json_object *device;
	int error;

	device = the_device(options->device);
	request = netlink_request(METAROCE_CMD_SETTINGS_SET, false, text_of(device, "device"));
	json_object_put(device);
	for (int i = 0; i < options->argc; i++) {
		char *value = options->argv[i], *name;

		if (!strchr(value, '=') || strpbrk(value, ", ") || strlen(value) > 63)
			errx(EXIT_USAGE, "'%s' is not SETTING=VALUE", value);
		if (!strncmp(value, "udp_port=", strlen("udp_port="))) {
			if (!mru_config_set(&config, value, &complaint))
				errx(EXIT_FAILURE, "%s", complaint.text);
			mnl_attr_put_u32(request, METAROCE_A_UDP_PORT, config.udp_port);
			continue;
		}
		name = strsep(&value, "=");
		if (!strcmp(name, "encapsulation")) {
			mnl_attr_put_strz(request, METAROCE_A_ENCAPSULATION, value);
			continue;
		}
		if (!mrt_setting_find(name))
			errx(EXIT_FAILURE, "there is no setting '%s'", name);
		netlink_put_setting(request, name, value);
	}
	error = netlink_exchange(request, NULL);
	if (error)
		errx(EXIT_FAILURE, "%s", netlink_error(error));
}

int run_set(const struct options *options)
{
	if (!options->argc)
		errx(EXIT_USAGE, "set needs SETTING=VALUE");
	if (hub_change(false, options))
		return EXIT_SUCCESS;
	if (netlink_open())
		errx(EXIT_FAILURE, "set needs a kernel device, or programs under 'metaroce run'");
	set_in_kernel(options);
	return EXIT_SUCCESS;
}

int run_impair(const struct options *options)
{
	if (!hub_change(true, options))
		errx(EXIT_FAILURE,
		     "impair is for programs under 'metaroce run'; a kernel device has tc's netem");
	return EXIT_SUCCESS;
}
