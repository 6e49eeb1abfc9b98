// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "profile": congestion profiles (section 10.2). */
#include "metaroce.h"

#define MAX_WORD	63
#define MAX_NAME	31

static void add_missing_members(json_object *profile)
{
	if (!member(profile, "prefixes"))
		json_object_object_add(profile, "prefixes", json_object_new_array());
	if (!member(profile, "settings"))
		json_object_object_add(profile, "settings", json_object_new_object());
}

bool is_profile_name(const char *name)
{
	return *name && strlen(name) <= MAX_NAME && !strpbrk(name, "=/: \t\n");
}

/* After the device, a line is what "profile set" takes. */
static void print_profile(json_object *profile)
{
	json_object *prefix;

	printf("%s: %s", text_of(profile, "device"), text_of(profile, "profile"));
	for_each(prefix, member(profile, "prefixes"))
		printf(" %s", json_object_get_string(prefix));
	json_object_object_foreach(member(profile, "settings"), name, value)
		printf(" %s=%s", name, json_object_get_string(value));
	putchar('\n');
}

static int show(const struct options *options)
{
	json_object *profiles = dump_all(METAROCE_CMD_PROFILE_GET, options->device);
	json_object *profile;

	for_each(profile, profiles) {
		add_missing_members(profile);
		if (!options->json)
			print_profile(profile);
	}
	if (options->json)
		print_json(profiles);
	json_object_put(profiles);
	return EXIT_SUCCESS;
}

static void put_word(struct nlmsghdr *request, const char *given)
{
	char word[MAX_WORD + 1], *value;
	struct mrn_prefix prefix;

	if (snprintf(word, sizeof(word), "%s", given) > MAX_WORD)
		errx(EXIT_USAGE, "'%s' is too long", given);
	value = strchr(word, '=');
	if (value) {
		*value++ = 0;
		netlink_put_setting(request, word, value);
	} else if (mru_parse_prefix(word, &prefix)) {
		netlink_put_prefix(request, &prefix);
	} else {
		errx(EXIT_USAGE, "'%s' is neither a prefix nor SETTING=VALUE", given);
	}
}

static int change(const struct options *options, uint8_t command)
{
	const char *name = options->argc > 1 ? options->argv[1] : "";
	const struct nlattr *culprit;
	struct nlmsghdr *request;
	json_object *device;
	int error;

	if (!is_profile_name(name))
		errx(EXIT_USAGE, "profile %s needs a name of up to %d characters, without = / : or spaces",
		     options->argv[0], MAX_NAME);
	device = the_device(options->device);
	request = netlink_request(command, false, text_of(device, "device"));
	json_object_put(device);
	mnl_attr_put_strz(request, METAROCE_A_PROFILE, name);
	for (int i = 2; i < options->argc; i++)
		put_word(request, options->argv[i]);

	error = netlink_exchange(request, NULL);
	culprit = netlink_culprit();
	if (error == EPERM)
		errx(EXIT_FAILURE, "changing a profile needs CAP_NET_ADMIN");
	if (error && culprit && mnl_attr_get_type(culprit) == METAROCE_A_NAME)
		errx(EXIT_FAILURE, "%s: %s", mnl_attr_get_str(culprit), netlink_error(error));
	if (error)
		errx(EXIT_FAILURE, "%s", netlink_error(error));
	return EXIT_SUCCESS;
}

int run_profile(const struct options *options)
{
	const char *verb = options->argc ? options->argv[0] : "show";

	if (!strcmp(verb, "show") && options->argc <= 1)
		return show(options);
	if (!strcmp(verb, "set"))
		return change(options, METAROCE_CMD_PROFILE_SET);
	if (!strcmp(verb, "del") && options->argc <= 2)
		return change(options, METAROCE_CMD_PROFILE_DEL);
	errx(EXIT_USAGE, "usage: profile [show] | set NAME [PREFIX...] [SETTING=VALUE...] | del NAME");
}
