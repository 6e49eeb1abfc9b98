// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A kernel device's port, as a verbs program sees it. */
#include <infiniband/verbs.h>

#include "metaroce.h"

/* The table also has the addresses of the host and of its containers, which are not ours. */
static json_object *read_gids(struct ibv_context *context, bool has_netdev_here)
{
	static struct ibv_gid_entry table[1024];
	ssize_t count = ibv_query_gid_table(context, table, ARRAY_SIZE(table), 0);
	json_object *gids = json_object_new_array(), *gid;
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;

	for (ssize_t i = 0; i < count; i++) {
		memcpy(&address, &table[i].gid, sizeof(address));
		if (has_netdev_here && !address_is_on(&address, NULL))
			continue;
		gid = json_object_new_object();
		set_number(gid, "index", table[i].gid_index);
		set_text(gid, "address", address_format(&address, text));
		json_object_array_add(gids, gid);
	}
	return gids;
}

static void read_port(struct ibv_context *context, json_object *device)
{
	bool here = flag_of(device, "shared") || if_nametoindex(text_of(device, "netdev"));
	struct ibv_port_attr port;

	if (!ibv_query_port(context, 1, &port) && port.state == IBV_PORT_ACTIVE)
		set_number(device, "mtu", 128U << port.active_mtu);
	json_object_object_add(device, "gids", read_gids(context, here));
}

const char *ask_verbs(json_object *device)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **at = list;
	static char complaint[128 + IBV_SYSFS_NAME_MAX];
	struct ibv_context *context;

	while (at && *at && strcmp(ibv_get_device_name(*at), text_of(device, "device")) != 0)
		at++;
	context = at && *at ? ibv_open_device(*at) : NULL;
	if (context) {
		read_port(context, device);
		ibv_close_device(context);
	} else if (at && *at) {
		snprintf(complaint, sizeof(complaint), "cannot open /dev/infiniband/%s: %m",
			 (*at)->dev_name);
	} else {
		strscpy(complaint,
			"libibverbs does not list the device; install the provider and load ib_uverbs",
			sizeof(complaint));
	}
	if (list)
		ibv_free_device_list(list);
	return context ? NULL : complaint;
}
