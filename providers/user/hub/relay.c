// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A device on DPDK's ports, as the hub has it: all that it sends and hears passes its owner. */
#include <sys/socket.h>

#include "hub.h"

static void relay_packet(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len,
			 u32 flip)
{
	struct mru_message notice = { .type = MRU_RELAY, .relayed = { *way, flip, len } };
	struct hub_client *owner = hub_device(dev)->owner;

	memcpy(notice.relayed.bytes, packet, len);
	if (!owner || mru_message_send(owner->notices.fd, &notice, MSG_DONTWAIT))
		mrn_count(&dev->nic, MRT_C_TX_DROPPED);
}

static void relay_frame(struct mru_device *dev, const struct mrn_frame *frame,
			struct mru_draft *draft)
{
	const struct mru_way way = mru_way_of(frame);

	relay_packet(dev, &way, draft->start, frame->len, MRU_INTACT);
}

static const struct mru_outlet relay_outlet = { .send = relay_frame, .transmit = relay_packet };

/* Until a process has opened the ports, there is one, which is down. */
void hub_relay_init(struct hub_device *device)
{
	device->dev.outlet = &relay_outlet;
	device->port = (struct mru_port){
		.home = { "dpdk", MRU_FIRST_DPDK_PORT },
		.num_planes = 1, .planes = { { "dpdk", MRU_FIRST_DPDK_PORT } },
	};
}

int hub_relay_set_port(struct hub_device *device, struct mru_port *port)
{
	if (!device->owner || !port->num_planes || port->num_planes > MRT_MAX_PORTS)
		return -EINVAL;
	for (u32 i = 0; i < port->num_planes; i++)
		port->planes[i].name[IF_NAMESIZE - 1] = 0;
	port->home = port->planes[0];
	return hub_device_set_port(device, port);
}

void hub_relay_lose_owner(struct hub_device *device)
{
	struct mru_port port = device->port;

	device->owner = NULL;
	for (u32 i = 0; i < port.num_planes; i++)
		port.planes[i].up = false;
	hub_device_set_port(device, &port);
}

void hub_relay_notice(struct hub_client *owner, struct mru_message *notice)
{
	const struct mru_packet *packet = &notice->packet;
	struct hub_device *device = owner->device;

	if (notice->type == MRU_PORT) {
		hub_relay_set_port(device, &notice->port);
	} else if (notice->type == MRU_LEAVE) {
		cm_disconnect_all(device);
		mru_message_send(owner->notices.fd, notice, MSG_DONTWAIT);
	} else if (notice->type == MRU_FORWARD && packet->len &&
		   packet->len <= sizeof(packet->bytes)) {
		mrn_host_enter();
		mru_deliver(&device->dev, &(struct mru_packets){
			packet->envelope, packet->bytes, packet->len, packet->len,
		});
		mrn_host_leave();
	}
}

int hub_relay_room(const struct hub_device *device, const struct mrn_route *route)
{
	const struct in6_addr *hop = mru_next_hop(&device->config.ether, &route->dst);
	const struct mrn_framing *framing = device->dev.nic.framing;

	if (!hop || (framing->ethertype && !ipv6_addr_equal(hop, &route->dst)))
		return -ENETUNREACH;
	return device->port.netdev_mtu - mrn_outer_len(framing, route);
}

/* The link-local address comes from a port's MAC address, and follows those that were given. */
int hub_relay_source(const struct hub_device *device, const union mru_sockaddr *destination,
		     union mru_sockaddr *source)
{
	const struct in6_addr dst = mru_sockaddr_addr(destination);
	const struct in6_addr given = mru_sockaddr_addr(source);
	const struct mru_ether_config *config = &device->config.ether;
	const struct in6_addr *own = mru_source_for(config, &dst);

	if (mru_is_multicast(&dst) && ipv6_addr_v4mapped(&dst))
		own = ipv6_addr_v4mapped(&device->port.gids[0].addr) ? &device->port.gids[0].addr :
								       NULL;
	else if (mru_is_multicast(&dst) || IN6_IS_ADDR_LINKLOCAL(&dst))
		own = &device->port.gids[config->num_addresses].addr;
	if (!own)
		return -ENETUNREACH;
	if (mru_port_find(&device->port, &given, 0) < 0)
		mru_sockaddr_make(source, own, ntohs(source->v6.sin6_port), MRU_FIRST_DPDK_PORT);
	return 0;
}
