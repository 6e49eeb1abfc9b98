// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asking the devices inside processes, by way of their hub. */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "metaroce.h"

#include "../../providers/user/message.h"

/* For the next report. A process that takes longer has probably been stopped. */
#define PATIENCE_MS 2000

static struct mru_message message;

/* A kernel device holds the UDP ports, so whoever has the hub's name beside one is no hub. */
static bool kernel_has_device(void)
{
	json_object *devices = json_object_new_array();
	bool found;

	if (!netlink_open())
		netlink_dump(METAROCE_CMD_DEVICE_GET, NULL, devices);
	found = json_object_array_length(devices);
	json_object_put(devices);
	return found;
}

/* Returns a connection, or -1 if there is no hub that we may ask. */
static int connect_to_hub(void)
{
	const struct timeval patience = { MRU_HUB_PATIENCE_S };
	struct ibv_device **devices;
	uid_t owner;
	int fd;

	/* Under "metaroce run", this gives us the device that a program would have. */
	devices = getenv(MRU_ENV_NETDEVS) ? ibv_get_device_list(NULL) : NULL;
	if (devices)
		ibv_free_device_list(devices);
	fd = kernel_has_device() ? -1 : mru_hub_connect(&owner);
	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (owner == geteuid() || !geteuid())
		return fd;
	warnx("user %u runs a device in processes here, which only that user and root can see",
	      owner);
	close(fd);
	return -1;
}

const char *hub_error(int error)
{
	return error == EPROTO ? "the hub is of another release" :
	       error == EAGAIN ? "the hub does not answer" :
	       message.complaint.text[0] ? message.complaint.text : strerror(error);
}

/* Root also hears the hubs of other users, which may say anything. */
static bool is_well_formed(json_object *entry, enum mru_question question)
{
	static const char *const arrays[] = {
		"rtt_histogram", "cc_counters", "plane_totals", "planes", "gids",
	};
	size_t count = member(entry, "pid") ? 3 : ARRAY_SIZE(arrays);
	json_object *plane;

	if (!json_object_is_type(entry, json_type_object))
		return false;
	if (question == MRU_ASK_CONNECTIONS)
		return true;
	for (size_t i = 0; i < count; i++)
		if (!json_object_is_type(member(entry, arrays[i]), json_type_array))
			return false;
	for_each(plane, member(entry, "plane_totals"))
		if (!json_object_is_type(member(plane, "plane_counters"), json_type_array))
			return false;
	for_each(plane, member(entry, "planes"))
		if (!json_object_is_type(plane, json_type_object))
			return false;
	return json_object_is_type(member(entry, "counters"), json_type_object);
}

static void collect_reports(int fd, enum mru_question question, json_object *reports)
{
	json_object *part, *entry;

	while (poll(&(struct pollfd){ fd, POLLIN }, 1, PATIENCE_MS) > 0) {
		if (mru_message_receive(fd, &message, 0) || !message.num_fds)
			return;
		lseek(message.fds[0], 0, SEEK_SET);
		part = json_object_from_fd(message.fds[0]);
		mru_message_close_fds(&message);
		if (json_object_is_type(part, json_type_array))
			for_each(entry, part)
				if (is_well_formed(entry, question))
					json_object_array_add(reports, json_object_get(entry));
		json_object_put(part);
	}
	warnx("some process does not answer, and is left out; has it been stopped?");
}

/* Returns whether there is a hub. */
static bool send_survey(int hub, const struct mru_survey *request, json_object *reports)
{
	int result, ends[2], room = 4 * SZ_1M;

	if (hub < 0)
		return false;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		err(EXIT_FAILURE, "socketpair");
	setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
	message = (struct mru_message){
		.type = MRU_SURVEY, .survey = *request, .num_fds = 1, .fds = { ends[1] },
	};
	result = mru_message_exchange(hub, &message);
	close(hub);
	if (result && result != -EPIPE)
		errx(EXIT_FAILURE, "%s", hub_error(-result));
	collect_reports(ends[0], request->question, reports);
	close(ends[0]);
	return !result;
}

static bool survey(enum mru_question question, const char *settings, json_object *reports)
{
	struct mru_survey request = { question };

	strscpy(request.settings, settings, sizeof(request.settings));
	return send_survey(connect_to_hub(), &request, reports);
}

/* Any user can take the hub's name, so not even root gives a key to another's. */
void hub_change_key(const struct mru_survey *change)
{
	json_object *reports = json_object_new_array();
	uid_t owner;
	int hub = mru_hub_connect(&owner);

	if (hub >= 0 && owner != geteuid())
		errx(EXIT_FAILURE, "only user %u can change the keys of that user's programs", owner);
	if (!send_survey(hub, change, reports))
		errx(EXIT_FAILURE, "the device has gone");
	explicit_bzero(&message, sizeof(message));
	json_object_put(reports);
}

static void add_number(json_object *sum, json_object *part)
{
	json_object_set_uint64(sum, json_object_get_uint64(sum) + json_object_get_uint64(part));
}

static void add_elements(json_object *sums, json_object *parts)
{
	for (size_t i = 0; i < length_of(sums); i++)
		add_number(json_object_array_get_idx(sums, i), json_object_array_get_idx(parts, i));
}

static void add_plane_totals(json_object *device, json_object *report)
{
	static const char *const flags[] = { "silent", "degraded" };
	json_object *plane;

	for_each(plane, member(device, "planes")) {
		json_object *part = json_object_array_get_idx(member(report, "plane_totals"), plane_n);
		json_object *counters = member(part, "plane_counters");

		if (!part)
			continue;
		if (member(plane, "plane_counters"))
			add_elements(member(plane, "plane_counters"), counters);
		else
			json_object_object_add(plane, "plane_counters", json_object_get(counters));
		if (number_of(part, "rtt_ns") || !member(plane, "rtt_ns"))
			set_number(plane, "rtt_ns", number_of(part, "rtt_ns"));
		for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
			if (flag_of(part, flags[i]))
				json_object_object_add(plane, flags[i], json_object_new_boolean(true));
	}
}

static void add_process(json_object *device, json_object *process)
{
	json_object_array_add(member(device, "processes"), json_object_get(member(process, "pid")));
	add_elements(member(device, "rtt_histogram"), member(process, "rtt_histogram"));
	add_elements(member(device, "cc_counters"), member(process, "cc_counters"));
	json_object_object_foreach(member(device, "counters"), name, sum)
		add_number(sum, member(member(process, "counters"), name));
	add_plane_totals(device, process);
}

/* The hub describes each device, and counts for the processes that have ended. */
static void merge_devices(json_object *reports, json_object *devices)
{
	json_object *device, *process;

	for_each(device, reports) {
		if (member(device, "pid"))
			continue;
		add_plane_totals(device, device);
		json_object_object_add(device, "processes", json_object_new_array());
		for_each(process, reports)
			if (member(process, "pid") &&
			    number_of(process, "id") == number_of(device, "id"))
				add_process(device, process);
		json_object_object_del(device, "plane_totals");
		json_object_array_add(devices, json_object_get(device));
	}
}

bool hub_dump(uint8_t command, const char *device, json_object *answers)
{
	bool wanted = !device || !strcmp(device, MRU_DEVICE_NAME), found;
	json_object *reports = json_object_new_array();

	if (command == METAROCE_CMD_CONN_GET)
		found = survey(MRU_ASK_CONNECTIONS, "", wanted ? answers : reports);
	else
		found = survey(MRU_ASK_DEVICES, "", reports);
	if (command == METAROCE_CMD_DEVICE_GET && wanted)
		merge_devices(reports, answers);
	json_object_put(reports);
	return found;
}

/* Returns 0 or an errno. */
int hub_echo(const struct echo *echo, json_object *answer)
{
	int result, hub = connect_to_hub();

	message = (struct mru_message){
		.type = MRU_PING,
		.ping = {
			number_of(echo->device, "id"), { echo->source, echo->destination },
			echo->plane, echo->qpn, echo->size, echo->timeout_ms, echo->source_port,
		},
	};
	if (hub < 0)
		return ENODEV;
	result = mru_message_exchange(hub, &message);
	close(hub);
	if (result)
		return -result;
	set_text(answer, "device", MRU_DEVICE_NAME);
	set_number(answer, "rtt_ns", message.ping.rtt);
	set_number(answer, "error_state", message.ping.answer.error);
	set_number(answer, "peer_flows", message.ping.answer.flows);
	set_number(answer, "peer_ports", message.ping.answer.ports);
	return 0;
}

/* Passes the arguments on as one list. Returns whether there is a device to take it. */
bool hub_change(bool faults, const struct options *options)
{
	char list[sizeof(message.survey.settings)] = "";
	json_object *reports = json_object_new_array();
	size_t used = 0;
	bool found;

	for (int i = 0; i < options->argc && used < sizeof(list); i++)
		used += snprintf(list + used, sizeof(list) - used, "%s,", options->argv[i]);
	if (used >= sizeof(list))
		errx(EXIT_USAGE, "too many arguments at once");
	found = (!options->device || !strcmp(options->device, MRU_DEVICE_NAME)) &&
		survey(faults ? MRU_ASK_TO_IMPAIR : MRU_ASK_TO_SET, list, reports);
	json_object_put(reports);
	return found;
}
