// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "plane": the routed planes of a device. */
#include "metaroce.h"

#define NAME_OF(id, name) #name,

static const char usage[] = "usage: plane [show] | add NETDEV [prefix PREFIX]... | del NETDEV";

const char *const plane_counter_names[MRN_NUM_PLANE_COUNTERS] = { MRN_PLANE_COUNTERS(NAME_OF) };

/* One line, without its end. */
void print_plane(json_object *plane)
{
	json_object *prefix;

	printf("plane %llu  %s  %s%s%s%s%s", number_of(plane, "plane"), text_of(plane, "netdev"),
	       flag_of(plane, "up") ? "up" : "down", flag_of(plane, "drained") ? ", drained" : "",
	       flag_of(plane, "silent") ? ", silent" : "",
	       flag_of(plane, "degraded") ? ", degraded" : "",
	       flag_of(plane, "direct") ? ", on the card's queues" : "");
	for_each(prefix, member(plane, "prefixes"))
		printf("  prefix %s", json_object_get_string(prefix));
}

static int show_planes(const struct options *options)
{
	json_object *devices = dump_all(METAROCE_CMD_DEVICE_GET, options->device);
	json_object *planes = json_object_new_array(), *device, *plane;

	for_each(device, devices) {
		for_each(plane, member(device, "planes")) {
			set_text(plane, "device", text_of(device, "device"));
			json_object_array_add(planes, json_object_get(plane));
		}
	}
	if (options->json) {
		print_json(planes);
	} else {
		for_each(plane, planes) {
			printf("%s: ", text_of(plane, "device"));
			print_plane(plane);
			putchar('\n');
		}
	}
	json_object_put(planes);
	json_object_put(devices);
	return EXIT_SUCCESS;
}

/* @number may be NOT_GIVEN, and either prefix empty. */
int plane_add(const char *device, const char *netdev, long number,
	      const struct mrn_prefix prefixes[2])
{
	struct nlmsghdr *request = netlink_request(METAROCE_CMD_PLANE_ADD, false, device);

	mnl_attr_put_strz(request, METAROCE_A_NETDEV, netdev);
	if (number != NOT_GIVEN)
		mnl_attr_put_u32(request, METAROCE_A_PLANE, number);
	for (int i = 0; i < 2; i++)
		if (prefixes[i].len)
			netlink_put_prefix(request, &prefixes[i]);
	return netlink_exchange(request, NULL);
}

int plane_del(const char *device, const char *netdev)
{
	struct nlmsghdr *request = netlink_request(METAROCE_CMD_PLANE_DEL, false, device);

	mnl_attr_put_strz(request, METAROCE_A_NETDEV, netdev);
	return netlink_exchange(request, NULL);
}

static void read_prefixes(int argc, char **argv, struct mrn_prefix prefixes[2])
{
	const struct mrn_subnets none = {};
	struct mrn_prefix prefix;

	for (; argc; argc -= 2, argv += 2) {
		if (argc < 2 || strcmp(argv[0], "prefix") != 0)
			errx(EXIT_USAGE, "%s", usage);
		if (!mru_parse_prefix(argv[1], &prefix))
			errx(EXIT_USAGE, "'%s' is not a prefix such as 10.10.0.0/16", argv[1]);
		if (mrn_subnets_refuse(&none, &prefix))
			errx(EXIT_USAGE, "%s: %s", argv[1], mrn_subnets_refuse(&none, &prefix));
		if (prefixes[!!ipv6_addr_v4mapped(&prefix.addr)].len)
			errx(EXIT_USAGE, "a plane has one prefix for each version of IP");
		prefixes[!!ipv6_addr_v4mapped(&prefix.addr)] = prefix;
	}
}

int run_plane(const struct options *options)
{
	const char *verb = options->argc ? options->argv[0] : "show", *netdev, *name;
	bool adds = !strcmp(verb, "add") && options->argc >= 2;
	struct mrn_prefix prefixes[2] = {};
	json_object *device;
	int error;

	if (options->plane != NOT_GIVEN && !adds)
		errx(EXIT_USAGE, "only 'plane add' has the option --plane");
	if (!strcmp(verb, "show") && options->argc <= 1)
		return show_planes(options);
	if (!adds && (strcmp(verb, "del") != 0 || options->argc != 2))
		errx(EXIT_USAGE, "%s", usage);
	netdev = options->argv[1];
	if (strlen(netdev) >= MAX_NETDEV_NAME)
		errx(EXIT_USAGE, "the netdev's name is too long");
	read_prefixes(options->argc - 2, options->argv + 2, prefixes);

	device = kernel_device(options->device, "give it planes by 'metaroce run --plane'");
	name = text_of(device, "device");
	error = adds ? plane_add(name, netdev, options->plane, prefixes) : plane_del(name, netdev);
	if (error)
		errx(EXIT_FAILURE, "%s: %s", netdev, netlink_error(error));
	json_object_put(device);
	return EXIT_SUCCESS;
}
