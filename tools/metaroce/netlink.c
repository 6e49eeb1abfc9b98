// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Requests to the module, and its answers as JSON. */
#include <linux/genetlink.h>

#include "metaroce.h"

#define BUFFER_SIZE 32768

enum type { NONE, U32, U64, U64_ARRAY, STRING, ADDRESS, FLAG, LIST };

static const struct {
	const char *name;
	enum type type;
} attributes[METAROCE_A_COUNT] = {
	[METAROCE_A_DEVICE] = { "device", STRING },
	[METAROCE_A_DEVLINK] = { "devlink", STRING },
	[METAROCE_A_NETDEV] = { "netdev", STRING },
	[METAROCE_A_UDP_PORT] = { "udp_port", U32 },
	[METAROCE_A_ALGORITHM] = { "algorithm", STRING },
	[METAROCE_A_RTT_HISTOGRAM] = { "rtt_histogram", U64_ARRAY },
	[METAROCE_A_CC_COUNTERS] = { "cc_counters", U64_ARRAY },
	[METAROCE_A_PLANES] = { "planes", LIST },
	[METAROCE_A_PLANE_UP] = { "up", FLAG },
	[METAROCE_A_PLANE_DRAINED] = { "drained", FLAG },
	[METAROCE_A_PLANE_SILENT] = { "silent", FLAG },
	[METAROCE_A_PLANE_DIRECT] = { "direct", FLAG },
	[METAROCE_A_QPN] = { "qpn", U32 },
	[METAROCE_A_PEER_QPN] = { "peer_qpn", U32 },
	[METAROCE_A_SRC] = { "source", ADDRESS },
	[METAROCE_A_DST] = { "destination", ADDRESS },
	[METAROCE_A_MTU] = { "mtu", U32 },
	[METAROCE_A_TAGS] = { "tags", U32 },
	[METAROCE_A_PROFILE] = { "profile", STRING },
	[METAROCE_A_WINDOW] = { "window", U32 },
	[METAROCE_A_IN_FLIGHT] = { "in_flight", U32 },
	[METAROCE_A_RTT] = { "rtt_ns", U64 },
	[METAROCE_A_RATE_HINT] = { "rate_hint_gbps", U32 },
	[METAROCE_A_FLOW] = { "flow", U32 },
	[METAROCE_A_PLANE] = { "plane", U32 },
	[METAROCE_A_SRC_PORT] = { "source_port", U32 },
	[METAROCE_A_DELIVERED] = { "delivered", U32 },
	[METAROCE_A_MARKED] = { "marked", U32 },
	[METAROCE_A_RETRANSMITTED] = { "retransmitted", U32 },
	[METAROCE_A_TIMED_OUT] = { "timed_out", U32 },
	[METAROCE_A_ECHO_ERROR] = { "error_state", U32 },
	[METAROCE_A_PEER_FLOWS] = { "peer_flows", U32 },
	[METAROCE_A_PEER_PORTS] = { "peer_ports", U32 },
	[METAROCE_A_PREFIXES] = { "prefixes", LIST },
	[METAROCE_A_PREFIX_LEN] = { "length", U32 },
	[METAROCE_A_SETTINGS] = { "settings", LIST },
	[METAROCE_A_NAME] = { "name", STRING },
	[METAROCE_A_VALUE] = { "value", STRING },
	[METAROCE_A_ROUTED] = { "routed", FLAG },
	[METAROCE_A_SHARED] = { "shared", FLAG },
	[METAROCE_A_PLANE_DEGRADED] = { "degraded", FLAG },
	[METAROCE_A_PLANE_COUNTERS] = { "plane_counters", U64_ARRAY },
	[METAROCE_A_PID] = { "pid", U32 },
	[METAROCE_A_CONSUMER] = { "consumer", STRING },
	[METAROCE_A_ALGORITHMS] = { "algorithms", LIST },
	[METAROCE_A_LOADED] = { "loaded", FLAG },
	[METAROCE_A_BPF_LACKS] = { "bpf_lacks", STRING },
	[METAROCE_A_ENCAPSULATION] = { "encapsulation", STRING },
	[METAROCE_A_KEYS] = { "keys", U32 },
	[METAROCE_A_KEY_SLOT] = { "key_slot", U32 },
};

static struct mnl_socket *sock;
static uint16_t family;
static char request_buffer[BUFFER_SIZE];
static char complaint[256];
static uint32_t culprit;

static json_object *numbers(const struct nlattr *attr)
{
	json_object *array = json_object_new_array();
	const char *bytes = mnl_attr_get_payload(attr);
	uint64_t value;

	for (size_t at = 0; at + sizeof(value) <= mnl_attr_get_payload_len(attr); at += sizeof(value)) {
		memcpy(&value, bytes + at, sizeof(value));
		json_object_array_add(array, json_object_new_uint64(value));
	}
	return array;
}

/* One that a later module has added is passed over. */
static int decode(const struct nlattr *attr, void *object)
{
	uint16_t id = mnl_attr_get_type(attr);
	const char *name = id < METAROCE_A_COUNT ? attributes[id].name : NULL;
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;
	json_object *item;

	switch (name ? attributes[id].type : NONE) {
	case U32:
		set_number(object, name, mnl_attr_get_u32(attr));
		break;
	case U64:
		set_number(object, name, mnl_attr_get_u64(attr));
		break;
	case U64_ARRAY:
		json_object_object_add(object, name, numbers(attr));
		break;
	case STRING:
		set_text(object, name, mnl_attr_get_str(attr));
		break;
	case ADDRESS:
		memcpy(&address, mnl_attr_get_payload(attr), sizeof(address));
		set_text(object, name, address_format(&address, text));
		break;
	case FLAG:
		json_object_object_add(object, name, json_object_new_boolean(true));
		break;
	case LIST:
		if (!member(object, name))
			json_object_object_add(object, name, json_object_new_array());
		item = json_object_new_object();
		json_object_array_add(member(object, name), item);
		return mnl_attr_parse_nested(attr, decode, item);
	case NONE:
		break;
	}
	return MNL_CB_OK;
}

static int take_family(const struct nlattr *attr, void *unused)
{
	if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
		family = mnl_attr_get_u16(attr);
	return MNL_CB_OK;
}

static int take_answer(const struct nlmsghdr *message, void *answers)
{
	json_object *object;

	if (message->nlmsg_type == GENL_ID_CTRL)
		return mnl_attr_parse(message, GENL_HDRLEN, take_family, NULL);
	object = json_object_new_object();
	json_object_array_add(answers, object);
	return mnl_attr_parse(message, GENL_HDRLEN, decode, object);
}

static int take_complaint(const struct nlattr *attr, void *unused)
{
	static const char prefix[] = METAROCE_GENL_NAME ": ";
	const char *text = mnl_attr_get_str(attr);

	if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG)
		snprintf(complaint, sizeof(complaint), "%s",
			 text + (strncmp(text, prefix, strlen(prefix)) ? 0 : strlen(prefix)));
	else if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_OFFS)
		culprit = mnl_attr_get_u32(attr);
	return MNL_CB_OK;
}

/* An acknowledgment and the end of a dump both start with an error code. */
static int take_end(const struct nlmsghdr *message, void *unused)
{
	const int *error = mnl_nlmsg_get_payload(message);

	if (message->nlmsg_type == NLMSG_ERROR && message->nlmsg_flags & NLM_F_ACK_TLVS)
		mnl_attr_parse(message, sizeof(struct nlmsgerr), take_complaint, NULL);
	errno = -*error;
	return *error ? MNL_CB_ERROR : MNL_CB_STOP;
}

static struct nlmsghdr *begin(uint16_t type, uint8_t command, uint16_t flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(request_buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	header->cmd = command;
	header->version = METAROCE_GENL_VERSION;
	return request;
}

int netlink_exchange(struct nlmsghdr *request, json_object *answers)
{
	static mnl_cb_t ends[] = { [NLMSG_ERROR] = take_end, [NLMSG_DONE] = take_end };
	static char buffer[BUFFER_SIZE];
	ssize_t result;

	complaint[0] = 0;
	culprit = 0;
	result = mnl_socket_sendto(sock, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(sock, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run2(buffer, result, 0, 0, take_answer, answers, ends,
					     ARRAY_SIZE(ends));
	}
	return result ? errno : 0;
}

const char *netlink_error(int error)
{
	if (complaint[0])
		return complaint;
	return error == EPERM ? "that needs CAP_NET_ADMIN" : strerror(error);
}

/* The attribute of the request that the last error was about, or NULL. */
const void *netlink_culprit(void)
{
	return culprit && culprit < BUFFER_SIZE ? request_buffer + culprit : NULL;
}

/* ENOENT if the module is not loaded. */
int netlink_open(void)
{
	struct nlmsghdr *request;
	int on = 1;

	if (family)
		return 0;
	sock = sock ?: mnl_socket_open(NETLINK_GENERIC);
	if (!sock ||
	    mnl_socket_setsockopt(sock, NETLINK_CAP_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(sock, NETLINK_EXT_ACK, &on, sizeof(on)))
		err(EXIT_FAILURE, "netlink");
	request = begin(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, METAROCE_GENL_NAME);
	return netlink_exchange(request, NULL);
}

struct nlmsghdr *netlink_request(uint8_t command, bool dump, const char *device)
{
	struct nlmsghdr *request;

	if (netlink_open())
		errx(EXIT_FAILURE, "the module is not loaded; try 'metaroce doctor'");
	if (device && strlen(device) > 63)
		errx(EXIT_USAGE, "the device's name is too long");
	request = begin(family, command, dump ? NLM_F_DUMP : NLM_F_ACK);
	if (device)
		mnl_attr_put_strz(request, METAROCE_A_DEVICE, device);
	return request;
}

void netlink_put_prefix(struct nlmsghdr *request, const struct mrn_prefix *prefix)
{
	struct nlattr *nest = mnl_attr_nest_start(request, METAROCE_A_PREFIXES);

	mnl_attr_put(request, METAROCE_A_DST, sizeof(prefix->addr), &prefix->addr);
	mnl_attr_put_u32(request, METAROCE_A_PREFIX_LEN, prefix->len);
	mnl_attr_nest_end(request, nest);
}

void netlink_put_setting(struct nlmsghdr *request, const char *name, const char *value)
{
	struct nlattr *nest = mnl_attr_nest_start(request, METAROCE_A_SETTINGS);

	mnl_attr_put_strz(request, METAROCE_A_NAME, name);
	mnl_attr_put_strz(request, METAROCE_A_VALUE, value);
	mnl_attr_nest_end(request, nest);
}

/* Adds to @answers, or ends the program. */
void netlink_dump(uint8_t command, const char *device, json_object *answers)
{
	int error = netlink_exchange(netlink_request(command, true, device), answers);

	if (error)
		errx(EXIT_FAILURE, "%s", netlink_error(error));
}
