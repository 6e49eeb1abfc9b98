// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The devices of this network namespace: the kernel's, and those inside processes. */
#include "metaroce.h"

static json_object *dump_both(uint8_t command, const char *device)
{
	json_object *answers = json_object_new_array();

	if (!hub_dump(command, device, answers) || !netlink_open())
		netlink_dump(command, device, answers);
	return answers;
}

/* Without a name, there must be just one. Of those in processes, the last one opened counts. */
json_object *the_device(const char *name)
{
	json_object *devices = dump_both(METAROCE_CMD_DEVICE_GET, name), *other;
	json_object *device = json_object_get(json_object_array_get_idx(devices, 0));

	if (!device)
		errx(EXIT_FAILURE, "this network namespace has no Meta-RoCE device%s%s",
		     name ? " " : "", name ?: "");
	for_each(other, devices)
		if (other != device && !flag_of(other, "in_process"))
			errx(EXIT_USAGE, "there are several devices; choose one with -d");
	json_object_put(devices);
	return device;
}

json_object *dump_all(uint8_t command, const char *device)
{
	if (device)
		json_object_put(the_device(device));
	return dump_both(command, device);
}
