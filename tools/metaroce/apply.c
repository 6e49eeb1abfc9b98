// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * "apply": making the kernel's devices as a file describes them.
 *
 * It first checks the file against the host. Then it removes whatever must go, from all links,
 * because another may want it. Last it adds what is missing. What is right already stays as it
 * is, so connections go on. A netdev that does not exist yet is left for the next run.
 */
#include <sys/file.h>

#include "description.h"

#define DEFAULT_PATH "/etc/metaroce/metaroce.conf"

static struct description description;
static bool failed;

static bool succeeds(int error, const char *why, int line)
{
	if (error)
		warnx("%s:%d: %s", description.path, line, why);
	failed |= error;
	return !error;
}

static bool module_agrees(int error, int line)
{
	return succeeds(error, netlink_error(error), line);
}

static bool is_same_netdev(const char *present, const struct named_netdev *wanted)
{
	int ifindex = wanted->line ? netdev_named(wanted->name).ifindex : 0;

	return ifindex && ifindex == netdev_named(present).ifindex;
}

static json_object *find_device(json_object *devices, const char *name)
{
	json_object *device;

	for_each(device, devices)
		if (!strcmp(text_of(device, "device"), name) && !flag_of(device, "shared"))
			return device;
	return NULL;
}

static bool is_described(json_object *device)
{
	for (u32 i = 0; i < description.num_links; i++)
		if (!strcmp(description.links[i].name, text_of(device, "device")))
			return true;
	return false;
}

/* A link that the file does not name is left alone, with all that it has. */
static void check_against_stranger(const struct link *link, json_object *device)
{
	const char *name = text_of(device, "device");
	json_object *plane;

	if (is_same_netdev(text_of(device, "netdev"), &link->netdev))
		mistake(&description, link->netdev.line, "%s has the link %s; delete or rename that",
			link->netdev.name, name);
	for_each(plane, member(device, "planes"))
		for (u32 i = 0; flag_of(device, "routed") && i < MRT_MAX_PORTS; i++)
			if (is_same_netdev(text_of(plane, "netdev"), &link->planes[i]))
				mistake(&description, link->planes[i].line, "%s is a plane of %s",
					link->planes[i].name, name);
}

static void check_against_host(const struct link *link, json_object *devices)
{
	const struct netdev netdev = netdev_named(link->netdev.name);
	json_object *device;

	if (!find_device(devices, link->name) && rdma_index_of(link->name) >= 0)
		mistake(&description, link->line, "another RDMA device has the name %s", link->name);
	if (!strcmp(netdev.kind, "vlan"))
		mistake(&description, link->netdev.line,
			"%s is a VLAN; name the netdev under it, whose link serves its VLANs too",
			link->netdev.name);
	for (const struct named_netdev *at = link->planes; at < link->planes + MRT_MAX_PORTS; at++) {
		const struct netdev plane = at->line ? netdev_named(at->name) : (struct netdev){};

		if (at->line && !strcmp(netdev.kind, "bond"))
			mistake(&description, at->line, "the planes of a bond are its members");
		if (plane.flags & (IFF_LOOPBACK | IFF_SLAVE) &&
		    strcmp(plane.kind_of_master, "vrf") != 0)
			mistake(&description, at->line, "%s has no routes of its own", at->name);
	}
	for_each(device, devices)
		if (!flag_of(device, "shared") && !is_described(device))
			check_against_stranger(link, device);
}

/* @prefixes may have empty ones. @present are those of the kernel, which has cleared their hosts. */
static bool are_same_prefixes(json_object *present, const struct mrn_prefix *prefixes, u32 count)
{
	struct mrn_prefix prefix;
	u32 wanted = 0, found = 0;
	json_object *text;

	for (const struct mrn_prefix *at = prefixes; at < prefixes + count; at++) {
		wanted += !!at->len;
		for_each(text, present) {
			if (at->len && mru_parse_prefix(json_object_get_string(text), &prefix) &&
			    prefix.len == at->len && ipv6_prefix_equal(&prefix.addr, &at->addr, at->len)) {
				found++;
				break;
			}
		}
	}
	return found == wanted && wanted == length_of(present);
}

static bool is_wanted_plane(const struct link *link, json_object *plane)
{
	u32 number = number_of(plane, "plane") % MRT_MAX_PORTS;

	return is_same_netdev(text_of(plane, "netdev"), &link->planes[number]) &&
	       are_same_prefixes(member(plane, "prefixes"), link->subnets.of[number], 2);
}

/* One that keeps its prefixes is replaced in one step, so no new connection misses it. */
static bool is_wanted_profile(const struct link *link, json_object *present)
{
	for (const struct profile *at = link->profiles; at < link->profiles + link->num_profiles; at++)
		if (!strcmp(at->name, text_of(present, "profile")))
			return are_same_prefixes(member(present, "prefixes"), at->prefixes,
						 at->num_prefixes);
	return false;
}

static void remove_unwanted(const struct link *link, json_object *device)
{
	json_object *profiles, *item;
	struct nlmsghdr *request;
	int error;

	if (!is_same_netdev(text_of(device, "netdev"), &link->netdev)) {
		error = netdev_named(link->netdev.name).ifindex ? rdma_link_delete(link->name) : 0;
		succeeds(error, strerror(error), link->line);
		return;
	}
	for_each(item, member(device, "planes"))
		if (flag_of(device, "routed") && !is_wanted_plane(link, item))
			module_agrees(plane_del(link->name, text_of(item, "netdev")), link->line);
	profiles = kernel_devices(METAROCE_CMD_PROFILE_GET, link->name);
	for_each(item, profiles) {
		if (is_wanted_profile(link, item))
			continue;
		request = netlink_request(METAROCE_CMD_PROFILE_DEL, false, link->name);
		mnl_attr_put_strz(request, METAROCE_A_PROFILE, text_of(item, "profile"));
		module_agrees(netlink_exchange(request, NULL), link->line);
	}
	json_object_put(profiles);
}

static bool exists(const struct named_netdev *netdev)
{
	bool found = netdev_named(netdev->name).ifindex;

	if (!found)
		warnx("%s:%d: there is no %s yet", description.path, netdev->line, netdev->name);
	return found;
}

/* Whatever the file does not set goes back to its default. */
static void put_settings(const struct link *link)
{
	struct nlmsghdr *request = netlink_request(METAROCE_CMD_SETTINGS_SET, false, link->name);
	char text[16];

	mnl_attr_put_u32(request, METAROCE_A_UDP_PORT, link->udp_port);
	mnl_attr_put_strz(request, METAROCE_A_ENCAPSULATION,
			  member(link->settings, "encapsulation") ?
			  text_of(link->settings, "encapsulation") : mrn_encapsulation_name(MRN_UDP));
	for (const struct mrt_setting *at = mrt_settings; at < mrt_settings + MRT_NUM_SETTINGS; at++) {
		const char *value = text;

		snprintf(text, sizeof(text), "%u", at->def);
		if (member(link->settings, at->name))
			value = text_of(link->settings, at->name);
		else if (!strcmp(at->name, "algorithm"))
			value = mrt_algorithms[at->def]->name;
		netlink_put_setting(request, at->name, value);
	}
	module_agrees(netlink_exchange(request, NULL), link->line);
}

static void put_profile(const struct link *link, const struct profile *profile)
{
	struct nlmsghdr *request = netlink_request(METAROCE_CMD_PROFILE_SET, false, link->name);

	mnl_attr_put_strz(request, METAROCE_A_PROFILE, profile->name);
	for (u32 i = 0; i < profile->num_prefixes; i++)
		netlink_put_prefix(request, &profile->prefixes[i]);
	json_object_object_foreach(profile->settings, name, value)
		netlink_put_setting(request, name, json_object_get_string(value));
	module_agrees(netlink_exchange(request, NULL), profile->line);
}

static bool has_plane(json_object *device, u32 number)
{
	json_object *plane;

	for_each(plane, member(device, "planes"))
		if (flag_of(device, "routed") && number_of(plane, "plane") == number)
			return true;
	return false;
}

/* @device is NULL if there is none yet. */
static void add_missing(const struct link *link, json_object *device)
{
	char name[IF_NAMESIZE] = "";
	int error;

	if (!exists(&link->netdev))
		return;
	if_indextoname(netdev_named(link->netdev.name).ifindex, name);
	error = device ? 0 : rdma_link_add(link->name, name);
	if (!succeeds(error, error == EINVAL || error == EPROTONOSUPPORT ?
			     "the module metaroce cannot be loaded" : strerror(error), link->line))
		return;
	for (u32 slot = 0; slot < MRN_KEY_SLOTS; slot++)
		if (link->keys[slot].line)
			module_agrees(key_change_in_kernel(link->name, slot, link->keys[slot].bytes,
							   false), link->keys[slot].line);
	put_settings(link);
	for (u32 i = 0; i < link->num_profiles; i++)
		put_profile(link, &link->profiles[i]);
	for (u32 i = 0; i < MRT_MAX_PORTS; i++)
		if (link->planes[i].line && !has_plane(device, i) && exists(&link->planes[i]))
			module_agrees(plane_add(link->name, link->planes[i].name, i,
						link->subnets.of[i]), link->planes[i].line);
}

int run_apply(const struct options *options)
{
	const struct link *link, *end;
	json_object *devices;
	FILE *file;

	if (options->device || options->json)
		errx(EXIT_USAGE, "apply takes only a file");
	description.path = options->argc ? options->argv[0] : DEFAULT_PATH;
	file = fopen(description.path, "re");
	/* udev starts one of us for each netdev, and they take turns. */
	if (!file || flock(fileno(file), LOCK_EX))
		err(EXIT_FAILURE, "%s", description.path);
	description_read(&description, file);
	end = description.links + description.num_links;

	devices = kernel_devices(METAROCE_CMD_DEVICE_GET, NULL);
	for (link = description.links; link < end; link++)
		check_against_host(link, devices);
	for (link = description.links; link < end; link++)
		if (find_device(devices, link->name))
			remove_unwanted(link, find_device(devices, link->name));
	json_object_put(devices);

	devices = kernel_devices(METAROCE_CMD_DEVICE_GET, NULL);
	for (link = description.links; link < end; link++)
		add_missing(link, find_device(devices, link->name));
	json_object_put(devices);
	fclose(file);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
