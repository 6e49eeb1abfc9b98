// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "save": the kernel's devices, in the form that "apply" takes. */
#include "description.h"

static void print_settings(json_object *settings)
{
	if (!settings)
		return;
	json_object_object_foreach(settings, name, value)
		printf("%s = %s\n", name, json_object_get_string(value));
}

static void print_planes(json_object *device)
{
	json_object *plane, *prefix;

	for_each(plane, member(device, "planes")) {
		printf("plane%llu = %s", number_of(plane, "plane"), text_of(plane, "netdev"));
		for_each(prefix, member(plane, "prefixes"))
			printf(" %s", json_object_get_string(prefix));
		putchar('\n');
	}
}

/* "rdma" and "profile set" allow more than a section's title can hold. */
static void print_title(const char *kind, const char *name)
{
	if (strlen(name) > MAX_LINK_NAME || strpbrk(name, "] \t\n/") || strchr("#;", *name))
		errx(EXIT_FAILURE, "a file cannot name the %s '%s'; rename it", kind, name);
	printf("[%s %s]\n", kind, name);
}

static void print_profile(json_object *profile)
{
	json_object *prefix;

	putchar('\n');
	print_title("profile", text_of(profile, "profile"));
	for_each(prefix, member(profile, "prefixes"))
		printf("prefix = %s\n", json_object_get_string(prefix));
	/* No section may be empty. */
	if (!member(profile, "prefixes") && !member(profile, "settings"))
		puts("prefix =");
	print_settings(member(profile, "settings"));
}

static void print_link(json_object *device)
{
	const char *name = text_of(device, "device");
	json_object *settings = kernel_devices(METAROCE_CMD_SETTINGS_GET, name);
	json_object *profiles = kernel_devices(METAROCE_CMD_PROFILE_GET, name), *item;

	print_title("link", name);
	printf("netdev = %s\n", text_of(device, "netdev"));
	if (flag_of(device, "routed"))
		print_planes(device);
	if (number_of(device, "udp_port") != MRT_UDP_PORT)
		printf("udp_port = %llu\n", number_of(device, "udp_port"));
	if (encapsulation_of(device) != MRN_UDP)
		printf("encapsulation = %s\n", text_of(device, "encapsulation"));
	for (u32 slot = 0; slot < MRN_KEY_SLOTS; slot++)
		if (number_of(device, "keys") & BIT(slot))
			printf("# key%u = FILE: it has this key, but does not know from where\n", slot);
	for_each(item, settings)
		print_settings(member(item, "settings"));
	for_each(item, profiles)
		print_profile(item);
	json_object_put(settings);
	json_object_put(profiles);
}

int run_save(const struct options *options)
{
	json_object *devices, *device;
	bool first = true;

	if (options->json)
		errx(EXIT_USAGE, "save has no option --json");
	if (options->device)
		json_object_put(kernel_device(options->device, "only the kernel's can be saved"));
	devices = kernel_devices(METAROCE_CMD_DEVICE_GET, options->device);
	for_each(device, devices) {
		if (flag_of(device, "shared"))
			continue;
		if (!first)
			putchar('\n');
		print_link(device);
		first = false;
	}
	json_object_put(devices);
	return EXIT_SUCCESS;
}
