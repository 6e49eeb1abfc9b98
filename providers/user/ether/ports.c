// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Opening the ports, following their links, and closing them. */
#include <dlfcn.h>
#include <sys/socket.h>

#include "ether.h"

#define UPKEEP_NS (100 * NSEC_PER_MSEC)

/* How long to wait before closing the ports, which drops the frames still in their rings. */
#define LAST_FRAMES_MS 20

static_assert(MRU_DRIVER_PORTS <= MRT_MAX_PORTS, "each port is a plane");

struct opening {
	const struct mru_driver *driver;
	const char *arguments;
	struct mru_driver_setup setup;
};

static void *open_driver(void *argument)
{
	struct opening *opening = argument;

	mru_thread_shuns_device = true;
	return opening->driver->open(opening->arguments, &opening->setup) ? opening : NULL;
}

/* In a thread of its own, so that the program's keeps its affinity, and gets all its signals. */
static bool open_aside(struct opening *opening)
{
	void *opened = NULL;
	pthread_t thread;
	int err = mru_thread_create(&thread, open_driver, opening);

	if (err)
		strscpy(opening->setup.complaint, strerror(err), sizeof(opening->setup.complaint));
	else
		pthread_join(thread, &opened);
	return opened;
}

/* A program may look for the device many times, but DPDK can be started only once. */
static bool load_driver(struct opening *opening, const char *directory,
			struct mru_complaint *complaint)
{
	static struct mru_complaint first_failure;
	char path[PATH_MAX];
	void *library;

	if (!first_failure.text[0]) {
		snprintf(path, sizeof(path), "%s/" MRU_DPDK_DRIVER, directory);
		library = dlopen(path, RTLD_NOW);
		opening->driver = library ? dlsym(library, MRU_DRIVER_NAME) : NULL;
		if (opening->driver && open_aside(opening))
			return true;
		mru_complain(&first_failure, "%s",
			     opening->driver ? opening->setup.complaint : dlerror());
	}
	*complaint = first_failure;
	return false;
}

static void add_gids(struct mru_port *port, const struct mru_ether_config *config, const u8 *mac)
{
	u32 count = 0;

	/* Programs take GID 0 unless they are told otherwise, so it is IPv4's, as on sockets. */
	for (int ipv4 = true; ipv4 >= 0; ipv4--)
		for (u32 i = 0; i < config->num_addresses; i++)
			if (ipv6_addr_v4mapped(&config->addresses[i].addr) == ipv4)
				port->gids[count++] = (struct mru_gid){
					config->addresses[i].addr, MRU_FIRST_DPDK_PORT,
				};
	port->gids[count] = (struct mru_gid){ mrn_mac_to_gid(mac), MRU_FIRST_DPDK_PORT };
}

/* A neighbour may still know our addresses by the MAC of their last owner. */
static void announce_addresses(struct ether_plane *plane)
{
	for (const struct mru_gid *gid = plane->ether->port.gids; gid->ifindex; gid++)
		if (IN6_IS_ADDR_LINKLOCAL(&gid->addr))
			ether_announce(plane, &gid->addr);
	for (u32 i = 0; i < plane->config.num_addresses; i++)
		ether_announce(plane, &plane->config.addresses[i].addr);
}

/* Reads the state and speed of each link. Returns whether anything has changed. */
static bool check_links(struct mru_ether *ether)
{
	struct mru_port *port = &ether->port;
	u32 mbps, all_mbps = 0, gbps = port->gbps;
	bool changed = false;

	for (u32 i = 0; i < ether->num_planes; i++) {
		struct ether_plane *plane = &ether->planes[i];
		bool up;

		spin_lock(&plane->lock);
		up = ether->driver.check_link(i, &mbps);
		if (up && !port->planes[i].up)
			announce_addresses(plane);
		spin_unlock(&plane->lock);
		changed |= up != port->planes[i].up;
		port->planes[i].up = up;
		all_mbps += up ? mbps : 0;
	}
	port->gbps = DIV_ROUND_UP(all_mbps, 1000);
	return changed || port->gbps != gbps;
}

static void move_into_subnet(const struct mrn_subnets *subnets, u8 plane, struct in6_addr *addr)
{
	struct mrn_route route = { *addr, *addr };

	mrn_route_onto_plane(subnets, plane, &route);
	*addr = route.src;
}

static void address_plane(struct ether_plane *plane, const struct mru_config *config)
{
	struct mru_ether_config *own = &plane->config;

	*own = config->ether;
	for (u32 i = 0; i < own->num_addresses; i++)
		move_into_subnet(&config->subnets, plane->index, &own->addresses[i].addr);
	for (u32 i = 0; i < ARRAY_SIZE(own->gateways); i++)
		move_into_subnet(&config->subnets, plane->index, &own->gateways[i]);
}

static void describe_ports(struct mru_ether *ether, const struct mru_config *config,
			   const struct mru_driver_setup *setup)
{
	struct mru_port *port = &ether->port;

	port->guid = mru_guid_of(setup->ports[0].mac);
	port->netdev_mtu = setup->mtu;
	port->num_planes = setup->num_ports;
	port->subnets = config->subnets;
	for (u32 i = 0; i < MRT_MAX_PORTS; i++)
		port->routed |= *config->planes[i] != 0;
	add_gids(port, &config->ether, setup->ports[0].mac);
	for (u32 i = 0; i < setup->num_ports; i++) {
		struct ether_plane *plane = &ether->planes[i];

		plane->ether = ether;
		plane->index = i;
		address_plane(plane, config);
		memcpy(plane->mac, setup->ports[i].mac, ETH_ALEN);
		spin_lock_init(&plane->lock);
		strscpy(port->planes[i].name, setup->ports[i].name, IF_NAMESIZE);
		port->planes[i].ifindex = MRU_FIRST_DPDK_PORT + i;
	}
	check_links(ether);
	port->home = port->planes[0];
}

int mru_ether_start(struct mru_member *member, const struct mru_config *config,
		    const char *directory, struct mru_port *port, struct mru_complaint *complaint)
{
	struct opening opening = { .arguments = config->ether.dpdk, .setup.mtu = config->ether.mtu };
	struct mru_message request = { .type = MRU_PORT };
	struct mru_ether *ether;

	if (!load_driver(&opening, directory, complaint))
		return -ENODEV;
	ether = calloc(1, struct_size(ether, planes, opening.setup.num_ports));
	if (!ether)
		return -ENOMEM;
	ether->member = member;
	ether->driver = *opening.driver;
	ether->mtu = opening.setup.mtu;
	ether->num_planes = opening.setup.num_ports;
	ether->may_fault = opening.setup.may_fault;
	ether->passed_at = mrn_host_now();
	spin_lock_init(&ether->looped_lock);
	member->dev.ether = ether;
	member->dev.outlet = &mru_ether_outlet;
	member->intake = &mru_ether_intake;
	describe_ports(ether, config, &opening.setup);
	*port = ether->port;
	request.port = ether->port;
	return mru_member_request(member, &request);
}

/* Frames for a port that takes none, such as a memif without its peer, would wait for ever. */
static void drop_stuck_frames(struct ether_plane *plane)
{
	struct mru_buffer buffers[MRU_DRIVER_BURST];
	u32 count;

	while (!plane->has_moved && (count = ether_queue_take(&plane->backlog, buffers)))
		ether_drop(plane->ether, buffers, count);
	plane->has_moved = !plane->backlog.count;
}

/*
 * Checks the links and ages the neighbours, in a pass. A change goes to the hub, which sends it
 * back to the device's thread as it would for any port.
 */
void ether_upkeep(struct mru_ether *ether, u64 now)
{
	ether->upkeep_at = now + UPKEEP_NS;
	if (check_links(ether)) {
		struct mru_message notice = { .type = MRU_PORT, .port = ether->port };

		mru_message_send(ether->member->notices, &notice, MSG_DONTWAIT);
	}
	for (u32 i = 0; i < ether->num_planes; i++) {
		spin_lock(&ether->planes[i].lock);
		drop_stuck_frames(&ether->planes[i]);
		ether_age_neighbours(&ether->planes[i], now);
		spin_unlock(&ether->planes[i].lock);
	}
}

/* Other threads may go on calling the device, and then find the ports gone. */
void mru_ether_close(struct mru_ether *ether)
{
	msleep(LAST_FRAMES_MS);
	pthread_mutex_lock(&ether->member->progress.lock);
	for (u32 i = 0; i < ether->num_planes; i++)
		spin_lock(&ether->planes[i].lock);
	ether->closed = true;
	ether->driver.close();
	for (u32 i = 0; i < ether->num_planes; i++)
		spin_unlock(&ether->planes[i].lock);
	pthread_mutex_unlock(&ether->member->progress.lock);
}
