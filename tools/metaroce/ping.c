// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "ping": echo requests (section 8.7.1), plane by plane. */
#include "metaroce.h"

static int kernel_echo(const struct echo *echo, json_object **answer)
{
	struct nlmsghdr *request = netlink_request(METAROCE_CMD_PING, false,
						   text_of(echo->device, "device"));
	json_object *answers = json_object_new_array();
	int error;

	mnl_attr_put(request, METAROCE_A_SRC, sizeof(echo->source), &echo->source);
	mnl_attr_put(request, METAROCE_A_DST, sizeof(echo->destination), &echo->destination);
	mnl_attr_put_u32(request, METAROCE_A_PLANE, echo->plane);
	mnl_attr_put_u32(request, METAROCE_A_QPN, echo->qpn);
	mnl_attr_put_u32(request, METAROCE_A_SIZE, echo->size);
	mnl_attr_put_u32(request, METAROCE_A_TIMEOUT_MS, echo->timeout_ms);
	if (echo->source_port)
		mnl_attr_put_u32(request, METAROCE_A_SRC_PORT, echo->source_port);
	error = netlink_exchange(request, answers);
	*answer = json_object_get(json_object_array_get_idx(answers, 0)) ?: json_object_new_object();
	json_object_put(answers);
	return error;
}

/* Leaves an object in *@answer even if it fails. */
int echo_send(const struct echo *echo, json_object **answer)
{
	int error;

	if (flag_of(echo->device, "in_process")) {
		*answer = json_object_new_object();
		error = hub_echo(echo, *answer);
	} else {
		error = kernel_echo(echo, answer);
	}
	set_number(*answer, "plane", echo->plane);
	if (error == ETIMEDOUT || error == ENETDOWN)
		set_text(*answer, "failure", error == ENETDOWN ? "link down" : "no answer");
	else if ((error == ENETUNREACH || error == EHOSTUNREACH) && flag_of(echo->device, "routed"))
		set_text(*answer, "failure", "no route");
	return error;
}

const char *echo_error(const struct echo *echo, int error)
{
	return flag_of(echo->device, "in_process") ? hub_error(error) : netlink_error(error);
}

/* Table 8.6 */
static const char *error_state(uint64_t code)
{
	switch (code) {
	case 0:
		return "ready";
	case 1:
		return "does not exist";
	case 3:
		return "lacks the tag";
	case 4:
		return "has another peer";
	case 5:
		return "is at another address";
	case 6:
		return "lacks the flow";
	default:
		return "reports an error";
	}
}

static void print_answer(const struct options *options, json_object *answer, json_object *plane)
{
	printf("plane %llu (%s): ", number_of(plane, "plane"), text_of(plane, "netdev"));
	if (member(answer, "failure")) {
		puts(text_of(answer, "failure"));
		return;
	}
	printf("%s", duration(number_of(answer, "rtt_ns")));
	if (number_of(answer, "peer_ports"))
		printf(", peer's active ports %#llx", number_of(answer, "peer_ports"));
	if (options->qpn != NOT_GIVEN)
		printf(", QP %ld %s (state %llu)", options->qpn,
		       error_state(number_of(answer, "error_state")),
		       number_of(answer, "error_state"));
	putchar('\n');
}

static void find_addresses(const struct options *options, json_object *device, struct echo *echo)
{
	int error;

	if (!address_parse(options->argv[0], &echo->destination))
		errx(EXIT_USAGE, "'%s' is not an IP address", options->argv[0]);
	if (options->source) {
		if (!address_parse(options->source, &echo->source))
			errx(EXIT_USAGE, "--source: '%s' is not an IP address", options->source);
		return;
	}
	error = address_source_for(&echo->destination, device, &echo->source);
	if (error)
		errx(EXIT_FAILURE, "%s: %s", options->argv[0], strerror(error));
}

/* Returns how many went unanswered. */
static int ping_planes(const struct options *options, json_object *planes, struct echo *echo,
		       json_object *answers)
{
	json_object *plane, *answer;
	int error, lost = 0;

	for_each(plane, planes) {
		echo->plane = number_of(plane, "plane");
		if (options->plane != NOT_GIVEN && options->plane != echo->plane)
			continue;
		error = echo_send(echo, &answer);
		if (error && !member(answer, "failure"))
			errx(EXIT_FAILURE, "%s", echo_error(echo, error));
		lost += !!error;
		json_object_array_add(answers, answer);
		if (!options->json)
			print_answer(options, answer, plane);
	}
	if (!json_object_array_length(answers))
		errx(EXIT_FAILURE, "%s has no plane %ld", text_of(echo->device, "device"),
		     options->plane);
	return lost;
}

int run_ping(const struct options *options)
{
	json_object *device = the_device(options->device);
	json_object *answers = json_object_new_array();
	struct echo echo = {
		.device = device,
		.qpn = options->qpn == NOT_GIVEN ? 0 : options->qpn,
		.size = options->size,
		.timeout_ms = options->timeout_ms,
	};
	int lost = 0;

	if (!member(device, "planes"))
		errx(EXIT_FAILURE, "%s has no planes", text_of(device, "device"));
	find_addresses(options, device, &echo);
	for (long round = 0; round < (options->count ?: 1); round++) {
		if (round)
			sleep_ms(options->interval_ms);
		lost += ping_planes(options, member(device, "planes"), &echo, answers);
	}
	if (options->json)
		print_json(answers);
	else
		printf("%zu sent, %d lost\n", json_object_array_length(answers), lost);
	json_object_put(answers);
	json_object_put(device);
	return lost ? EXIT_FAILURE : EXIT_SUCCESS;
}
