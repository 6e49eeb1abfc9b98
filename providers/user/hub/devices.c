// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The hub's devices: one for each configuration that some process has asked for. */
#include "hub.h"

/* A device outlives its last user by this much, so that a script's next program finds it. */
#define UNUSED_NS (200 * NSEC_PER_MSEC)

struct list_head hub_devices = { &hub_devices, &hub_devices };

static const struct mru_role hub_role = {
	.open_source = hub_open_source,
	.route_room = hub_route_room,
	.find_hop = hub_find_hop,
	.loop_back = hub_loop_back,
	.receive_mad = cm_receive,
	.list_listeners = cm_list_listeners,
	.echo_answered = hub_echo_answered,
};

static int require_netdev(const struct mru_plane *netdev, struct mru_complaint *complaint)
{
	return netdev->ifindex || mru_complain(complaint, "there is no netdev %s", netdev->name) ?
	       0 : -ENODEV;
}

static int name_planes(struct hub_device *device, struct mru_complaint *complaint)
{
	const struct mru_config *config = &device->config;
	struct mru_port *port = &device->port;
	const char (*names)[IF_NAMESIZE];
	int err;

	port->routed = *config->planes[0];
	port->subnets = config->subnets;
	names = port->routed ? config->planes : config->netdevs;
	for (; port->num_planes < MRT_MAX_PORTS && *names[port->num_planes]; port->num_planes++)
		strscpy(port->planes[port->num_planes].name, names[port->num_planes], IF_NAMESIZE);
	if (!port->num_planes)
		hub_default_netdev(port->planes[port->num_planes++].name);
	strscpy(port->home.name, *config->netdevs[0] ? config->netdevs[0] : port->planes[0].name,
		IF_NAMESIZE);

	err = hub_port_read(port) ?: require_netdev(&port->home, complaint);
	for (u32 i = 0; i < port->num_planes && !err; i++)
		err = require_netdev(&port->planes[i], complaint);
	port->vrf = err ? 0 : hub_vrf_of(port->home.ifindex);
	return err;
}

static void free_device(struct hub_device *device)
{
	mru_device_exit(&device->dev);
	mru_senders_close(&device->dev);
	free(device->dev.senders);
	free(device->dev.frames);
	free(device);
}

static struct hub_device *create_device(const struct mru_config *config,
					struct mru_complaint *complaint)
{
	struct hub_device *device = calloc(1, sizeof(*device));
	static u32 last_id;
	int err = 0;

	if (!device)
		return ERR_PTR(-ENOMEM);
	device->config = *config;
	mru_device_init(&device->dev, &hub_role, config);
	if (mru_is_on_dpdk(config))
		hub_relay_init(device);
	else
		err = name_planes(device, complaint) ?: mru_senders_create(&device->dev);
	err = err ?: mru_keys_load(&device->dev, config, complaint) ?:
	      mru_device_set_port(&device->dev, &device->port) ?:
	      hub_sysfs_create(device, complaint);
	if (err) {
		free_device(device);
		return ERR_PTR(err);
	}
	device->dev.id = ++last_id;
	INIT_LIST_HEAD(&device->link);
	return device;
}

static struct hub_device *find_device(const struct mru_config *config)
{
	struct hub_device *device;

	list_for_each_entry(device, &hub_devices, link)
		if (!memcmp(&device->config, config, sizeof(*config)))
			return device;
	return NULL;
}

/* Returns an ERR_PTR if it fails. */
struct hub_device *hub_device_get(const struct mru_config *config, struct mru_complaint *complaint)
{
	struct hub_device *device = find_device(config) ?: create_device(config, complaint);

	if (IS_ERR(device))
		return device;
	list_del(&device->link);
	list_add(&device->link, &hub_devices);
	device->users++;
	return device;
}

void hub_device_put(struct hub_device *device)
{
	if (!--device->users)
		device->unused_since = mrn_host_now();
}

static void destroy_device(struct hub_device *device)
{
	list_del(&device->link);
	hub_ports_close_unused();
	hub_sysfs_remove(device);
	free_device(device);
}

u64 hub_devices_run(u64 now)
{
	struct hub_device *device, *following;
	u64 next = MRT_NEVER;

	list_for_each_entry_safe(device, following, &hub_devices, link) {
		mru_device_work(&device->dev);
		if (device->dev.has_psp_work)
			next = now;
		mrn_host_enter();
		next = min(next, mru_impair_release(&device->dev, now));
		mrn_host_leave();
		if (device->users)
			continue;
		if (now >= device->unused_since + UNUSED_NS)
			destroy_device(device);
		else
			next = min(next, device->unused_since + UNUSED_NS);
	}
	return next;
}

int hub_device_set_port(struct hub_device *device, const struct mru_port *port)
{
	int err = mru_device_set_port(&device->dev, port);

	if (err)
		return err;
	memcpy(&device->port, port, sizeof(*port));
	hub_sysfs_update(device);
	hub_announce_port(device);
	return 0;
}

void hub_devices_follow_netdevs(void)
{
	struct hub_device *device;
	struct mru_port port;

	list_for_each_entry(device, &hub_devices, link) {
		if (mru_is_on_dpdk(&device->config))
			continue;
		memcpy(&port, &device->port, sizeof(port));
		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): padding is copied too. */
		if (!hub_port_read(&port) && memcmp(&port, &device->port, sizeof(port)) != 0)
			hub_device_set_port(device, &port);
	}
}

/* Of several devices with one address, one with the packets' framing comes first. */
static struct hub_device *find_addressed_device(const struct mru_envelope *envelope)
{
	bool datagram = envelope->dst_port == MRU_ROCE_PORT;
	struct hub_device *device, *other = NULL;
	struct mrn_arrival arrival;

	list_for_each_entry(device, &hub_devices, link) {
		if ((!datagram && !mru_is_meta_roce(&device->dev, envelope)) ||
		    mru_is_on_dpdk(&device->config) ||
		    !mru_port_accepts(&device->port, envelope, &arrival))
			continue;
		if (datagram || envelope->encapsulation == mru_encapsulation(&device->dev))
			return device;
		other = other ?: device;
	}
	return other;
}

/* Packets for no process: the connection manager's, echoes, and those for QPs that are gone. */
void hub_take_packets(void *unused, const struct mru_packets *packets)
{
	struct hub_device *device = find_addressed_device(&packets->envelope);

	if (!device)
		return;
	mrn_host_enter();
	mru_deliver(&device->dev, packets);
	mrn_host_leave();
}
