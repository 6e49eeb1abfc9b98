/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The hub: what the processes of one user in one network namespace share.
 *
 * All of them receive at the same two UDP ports. The hub binds a socket there for each, and
 * has the kernel choose among those by a byte of the destination QP number. It keeps every
 * socket open, because closing one would renumber the others. No data passes through it.
 *
 * It also does what ib_core does for a kernel device: it follows netdevs and addresses,
 * keeps the files of sysfs, and is the connection manager (../cm/). So when a process is
 * killed, there is somebody left to tell its peers.
 *
 * A device on DPDK's ports has one member, which owns them, and no sockets. There the roles
 * are reversed: the member tells us of the port, and passes our packets on in both directions.
 *
 * The first process that wants a device starts it, and it ends soon after the last. It has
 * one thread, and never waits for a process, since that may have been stopped.
 */
#ifndef HUB_H
#define HUB_H

#include "../sockets/sockets.h"

/* An int is 0 or a negative errno, unless it says otherwise. */

struct hub_watch {
	int fd;
	void (*ready)(struct hub_watch *watch, u32 events);
};

/* What the processes with one configuration have in common. */
struct hub_device {
	struct mru_device dev;
	struct list_head link;	/* the one that was last joined comes first */
	struct mru_config config;
	struct mru_port port;
	char sysfs[PATH_MAX];
	struct hub_client *owner; /* of DPDK's ports, or NULL */
	u32 users;		/* members, and rdma_cm's channels and ids */
	u64 unused_since;
};

/* A connection to the hub. */
struct hub_client {
	struct hub_watch requests;
	struct list_head link;
	bool may_attach;	/* otherwise it is root's, who may only look and set */

	/* Once it is a member */
	struct hub_device *device;
	struct hub_watch notices;
	u32 slot;
	struct mru_totals totals; /* as it last told them */

	/* While it waits for an echo */
	struct mru_ping ping;
	struct mrt_pkt echo;
	u64 echo_deadline;
};

extern struct list_head hub_clients;
extern struct list_head hub_devices;

static inline struct hub_device *hub_device(struct mru_device *dev)
{
	return container_of(dev, struct hub_device, dev);
}

/* main.c. One event is handled at a time, so a handler may free any watch that it has closed. */
int hub_watch(struct hub_watch *watch, u32 events);
void hub_rewatch(struct hub_watch *watch, u32 events);
void hub_unwatch(struct hub_watch *watch);

/* clients.c */
void hub_accept(struct hub_watch *listener, u32 events);
void hub_answer(struct hub_client *client, struct mru_message *message);
bool hub_client_has_hung_up(const struct hub_client *client);
void hub_client_drop(struct hub_client *client);

/* members.c */
int hub_member_attach(struct hub_client *client, struct mru_message *message);
void hub_member_detach(struct hub_client *client);
void hub_forward(void *unused, struct mru_message *notice);
int hub_loop_back(struct mru_device *dev, struct mru_message *notice);
void hub_announce_port(struct hub_device *device);

/* devices.c. Each *_run() in this file returns the time at which to call it again. */
struct hub_device *hub_device_get(const struct mru_config *config, struct mru_complaint *complaint);
void hub_device_put(struct hub_device *device);
void hub_devices_follow_netdevs(void);
int hub_device_set_port(struct hub_device *device, const struct mru_port *port);
void hub_take_packets(void *unused, const struct mru_packets *packets);
u64 hub_devices_run(u64 now);

/* relay.c: hub_route_room(), hub_route_source() and the rest, for a device on DPDK's ports. */
int hub_relay_room(const struct hub_device *device, const struct mrn_route *route);
int hub_relay_source(const struct hub_device *device, const union mru_sockaddr *destination,
		     union mru_sockaddr *source);
void hub_relay_init(struct hub_device *device);
int hub_relay_set_port(struct hub_device *device, struct mru_port *port);
void hub_relay_lose_owner(struct hub_device *device);
void hub_relay_notice(struct hub_client *owner, struct mru_message *notice);

/* ports.c */
int hub_ports_lend(u32 slot, const struct hub_device *device, int *fds,
		   struct mru_complaint *complaint);
void hub_ports_reclaim(u32 slot);
void hub_ports_close_unused(void);

/* sockets.c: each returns a socket. */
int hub_open_listener(const struct mru_endpoint *endpoint, int vrf, bool shared);
int hub_open_source(struct mru_device *dev, struct mru_source *source);
int hub_open_group(const struct hub_device *device, const struct in6_addr *group);

/* netdevs.c */
int hub_netdevs_watch(void);
int hub_port_read(struct mru_port *port);

/* routes.c */
void hub_default_netdev(char name[IF_NAMESIZE]);
int hub_vrf_of(int ifindex);
int hub_find_hop(struct mru_device *dev, struct mru_hop *hop);
int hub_plane_room(struct hub_device *device, const struct mrn_route *route, u8 plane);
int hub_route_room(struct mru_device *dev, const struct mrn_route *route);
int hub_route_source(const struct hub_device *device, const union mru_sockaddr *destination,
		     union mru_sockaddr *source);

/* sysfs.c */
int hub_sysfs_create(struct hub_device *device, struct mru_complaint *complaint);
void hub_sysfs_update(const struct hub_device *device);
void hub_sysfs_remove(const struct hub_device *device);

/* ping.c */
int hub_ping(struct hub_client *client, struct mru_message *request);
void hub_echo_answered(const struct mrt_pkt *pkt);
u64 hub_pings_run(u64 now);

/* ../cm/. cm_open_channel() returns the read end of its pipe. */
int cm_open_channel(struct hub_device *device);
int cm_command(struct mru_cm_command *command);
void cm_receive(struct mru_device *dev, const struct mrn_arrival *arrival, const u8 *packet,
		u32 len);
void cm_list_listeners(struct mru_device *dev, FILE *to);
void cm_disconnect_all(const struct hub_device *device);
u64 cm_run(u64 now);

#endif /* HUB_H */
