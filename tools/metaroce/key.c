// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "key": PSP's master keys. */
#include <fcntl.h>
#include <unistd.h>

#include "metaroce.h"

#include "../../providers/user/message.h"

#define USAGE "usage: key [show] | key new [FILE] | key set 0|1 FILE | key use 0|1 | key del 0|1"

/* A key that is lost cuts a host off, so no file is overwritten. */
static int make_key(const char *path)
{
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_EXCL, 0600) : STDOUT_FILENO;
	u8 key[MRN_MASTER_LEN];
	bool written;

	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	if (isatty(fd))
		errx(EXIT_USAGE, "a key is not for a terminal; name a file");
	arc4random_buf(key, sizeof(key));
	written = write(fd, key, sizeof(key)) == sizeof(key) && (!path || !fsync(fd));
	explicit_bzero(key, sizeof(key));
	if (written)
		return EXIT_SUCCESS;
	warn("%s", path ?: "standard output");
	if (path)
		unlink(path);
	return EXIT_FAILURE;
}

static int show_keys(const struct options *options)
{
	json_object *devices = dump_all(METAROCE_CMD_DEVICE_GET, options->device), *device;
	json_object *slots = json_object_new_array();

	for_each(device, devices) {
		for (u32 slot = 0; slot < MRN_KEY_SLOTS; slot++) {
			const char *state = !(number_of(device, "keys") & BIT(slot)) ? "empty" :
					    number_of(device, "key_slot") == slot ? "sending" :
										    "accepted";
			json_object *entry = json_object_new_object();

			set_text(entry, "device", text_of(device, "device"));
			set_number(entry, "slot", slot);
			set_text(entry, "state", state);
			json_object_array_add(slots, entry);
			if (!options->json)
				printf("%s  key %u  %s\n", text_of(device, "device"), slot, state);
		}
	}
	if (options->json)
		print_json(slots);
	json_object_put(slots);
	json_object_put(devices);
	return EXIT_SUCCESS;
}

/* @key is NULL to empty the slot, or to @use it. Returns as netlink_exchange(). */
int key_change_in_kernel(const char *device, uint32_t slot, const uint8_t *key, bool use)
{
	struct nlmsghdr *request = netlink_request(use ? METAROCE_CMD_KEY_USE : METAROCE_CMD_KEY_SET,
						   false, device);
	int error;

	mnl_attr_put_u32(request, METAROCE_A_KEY_SLOT, slot);
	if (key)
		mnl_attr_put(request, METAROCE_A_KEY, MRN_MASTER_LEN, key);
	error = netlink_exchange(request, NULL);
	explicit_bzero(request, request->nlmsg_len);
	return error;
}

static int change_key(const struct options *options, enum mru_question question)
{
	const char *slot = options->argv[1];
	struct mru_survey survey = { question, .slot = *slot - '0' };
	bool sets = question == MRU_ASK_TO_SET_KEY, uses = question == MRU_ASK_TO_USE_KEY;
	struct mru_complaint complaint;
	json_object *device;
	int error = 0;

	if (strlen(slot) != 1 || survey.slot >= MRN_KEY_SLOTS)
		errx(EXIT_USAGE, "a key's slot is 0 or 1, not '%s'", slot);
	device = the_device(options->device);
	if (uses && !(number_of(device, "keys") & BIT(survey.slot)))
		errx(EXIT_FAILURE, "that slot has no key");
	if (sets && !mru_key_read(options->argv[2], survey.key, &complaint))
		errx(EXIT_FAILURE, "%s", complaint.text);
	if (flag_of(device, "in_process"))
		hub_change_key(&survey);
	else
		error = key_change_in_kernel(text_of(device, "device"), survey.slot,
					     sets ? survey.key : NULL, uses);
	explicit_bzero(survey.key, sizeof(survey.key));
	json_object_put(device);
	if (error)
		errx(EXIT_FAILURE, "%s", netlink_error(error));
	return EXIT_SUCCESS;
}

int run_key(const struct options *options)
{
	const char *verb = options->argc ? options->argv[0] : "show";

	if (!strcmp(verb, "show") && options->argc <= 1)
		return show_keys(options);
	if (!strcmp(verb, "new") && options->argc <= 2)
		return make_key(options->argc == 2 ? options->argv[1] : NULL);
	if (!strcmp(verb, "set") && options->argc == 3)
		return change_key(options, MRU_ASK_TO_SET_KEY);
	if (!strcmp(verb, "use") && options->argc == 2)
		return change_key(options, MRU_ASK_TO_USE_KEY);
	if (!strcmp(verb, "del") && options->argc == 2)
		return change_key(options, MRU_ASK_TO_DROP_KEY);
	errx(EXIT_USAGE, USAGE);
}
