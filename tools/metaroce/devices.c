// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The devices of this network namespace: the kernel's, and those inside processes. */
#include "metaroce.h"

/* From lists of objects to ["10.0.0.0/8"], {"epsilon": "8"} and {"tx_bytes": 0}. */
void tidy_answer(json_object *answer)
{
	json_object *tidy, *item;
	char text[PREFIX_TEXT];

	if (member(answer, "prefixes")) {
		tidy = json_object_new_array();
		for_each(item, member(answer, "prefixes")) {
			struct mrn_prefix prefix = { .len = number_of(item, "length") };

			address_parse(text_of(item, "destination"), &prefix.addr);
			json_object_array_add(tidy,
					      json_object_new_string(prefix_format(&prefix, text)));
		}
		json_object_object_add(answer, "prefixes", tidy);
	}
	if (json_object_is_type(member(answer, "settings"), json_type_array)) {
		tidy = json_object_new_object();
		for_each(item, member(answer, "settings"))
			set_text(tidy, text_of(item, "name"), text_of(item, "value"));
		json_object_object_add(answer, "settings", tidy);
	}
	if (member(answer, "plane_counters")) {
		tidy = json_object_new_object();
		for_each(item, member(answer, "plane_counters"))
			if (item_n < ARRAY_SIZE(plane_counter_names))
				set_number(tidy, plane_counter_names[item_n],
					   json_object_get_uint64(item));
		json_object_object_add(answer, "counters", tidy);
		json_object_object_del(answer, "plane_counters");
	}
}

static json_object *tidy_answers(json_object *answers)
{
	json_object *answer, *plane;

	for_each(answer, answers) {
		tidy_answer(answer);
		for_each(plane, member(answer, "planes"))
			tidy_answer(plane);
	}
	return answers;
}

static json_object *dump_both(uint8_t command, const char *device)
{
	json_object *answers = json_object_new_array();

	if (!hub_dump(command, device, answers) || !netlink_open())
		netlink_dump(command, device, answers);
	return tidy_answers(answers);
}

/* There are none while the module is not loaded. */
json_object *kernel_devices(uint8_t command, const char *name)
{
	json_object *answers = json_object_new_array();

	if (!netlink_open())
		netlink_dump(command, name, answers);
	return tidy_answers(answers);
}

/*
 * Without a name, there must be just one. Of those in processes, the last one opened counts.
 * A container's own device goes before the one that it shares with its host.
 */
json_object *the_device(const char *name)
{
	json_object *devices = dump_both(METAROCE_CMD_DEVICE_GET, name), *device = NULL, *other;

	for_each(other, devices)
		if (!device || (flag_of(device, "shared") && !flag_of(other, "shared")))
			device = other;
	if (!device)
		errx(EXIT_FAILURE, "this network namespace has no Meta-RoCE device%s%s",
		     name ? " " : "", name ?: "");
	for_each(other, devices)
		if (other != device && !flag_of(other, "in_process") &&
		    flag_of(other, "shared") == flag_of(device, "shared"))
			errx(EXIT_USAGE, "there are several devices; choose one with -d");
	json_object_get(device);
	json_object_put(devices);
	return device;
}

/* The same, but a device in a process ends the program with the advice @otherwise. */
json_object *kernel_device(const char *name, const char *otherwise)
{
	json_object *device = the_device(name);

	if (flag_of(device, "in_process"))
		errx(EXIT_FAILURE, "%s is inside programs; %s", text_of(device, "device"), otherwise);
	return device;
}

json_object *dump_all(uint8_t command, const char *device)
{
	if (device)
		json_object_put(the_device(device));
	return dump_both(command, device);
}

/* An older module has only UDP, and does not say so. */
enum mrn_encapsulation encapsulation_of(json_object *device)
{
	return max(mrn_encapsulation_named(text_of(device, "encapsulation")), 0);
}

/* The UDP port that its Meta-RoCE packets go to, if UDP carries them. */
unsigned int wire_port_of(json_object *device)
{
	const struct mrn_framing own = {
		.udp_port = encapsulation_of(device) == MRN_PSP ? MRN_PSP_PORT : 0,
	};

	return mrn_framing_port(&own, number_of(device, "udp_port"));
}
