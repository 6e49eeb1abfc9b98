// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sharing a UDP port: a group of sockets with SO_REUSEPORT, and a program in classic BPF
 * that chooses one by the packet's slot. The first is the hub's, and gets all the rest.
 * An EtherType is shared in the same way, by a fanout group of packet sockets.
 */
#include <linux/filter.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hub.h"

struct shared_port {
	struct hub_watch own;
	struct list_head link;
	struct mru_endpoint endpoint;
	int vrf;
	u32 count;
	/* In the order of binding, which is how the kernel numbers them. Slot 0 stands for none. */
	struct {
		int fd;
		u32 slot;
	} sockets[MRU_SLOTS];
};

static struct list_head ports = { &ports, &ports };
static struct mru_inbox *inbox;

static int steer_by_slot(const struct shared_port *port)
{
	struct sock_filter code[2 * MRU_SLOTS] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, mru_slot_byte(port->endpoint.encapsulation)),
	};
	bool frames = port->endpoint.family == AF_PACKET;
	struct sock_fprog program = { 1, code };

	for (u32 i = 1; i < port->count; i++) {
		if (!port->sockets[i].slot)
			continue;
		code[program.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
								   port->sockets[i].slot, 0, 1);
		code[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, i);
	}
	code[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0);
	return setsockopt(port->own.fd, frames ? SOL_PACKET : SOL_SOCKET,
			  frames ? PACKET_FANOUT_DATA : SO_ATTACH_REUSEPORT_CBPF, &program,
			  sizeof(program)) ? -errno : 0;
}

static void take_batch(void *unused, const struct mru_packets *packets)
{
	mru_sort_by_slot(packets, 0, hub_take_packets, hub_forward, NULL);
}

static void port_ready(struct hub_watch *watch, u32 events)
{
	const struct mru_endpoint *at = &container_of(watch, struct shared_port, own)->endpoint;

	mru_inbox_read(inbox, watch->fd, at->port, at->encapsulation, take_batch, NULL);
}

static struct shared_port *open_port(const struct mru_endpoint *endpoint, int vrf)
{
	struct shared_port *port;
	int err, alone;

	/*
	 * First bind without SO_REUSEPORT, to see that the port is free. Otherwise we could join
	 * the group of another program of this user.
	 */
	alone = hub_open_listener(endpoint, vrf, false);
	if (alone < 0)
		return ERR_PTR(alone);
	close(alone);

	inbox = inbox ?: mru_inbox_create();
	port = inbox ? calloc(1, sizeof(*port)) : NULL;
	if (!port)
		return ERR_PTR(-ENOMEM);
	port->own = (struct hub_watch){ hub_open_listener(endpoint, vrf, true), port_ready };
	err = port->own.fd < 0 ? port->own.fd : hub_watch(&port->own, EPOLLIN);
	if (err) {
		free(port);
		return ERR_PTR(err);
	}
	port->endpoint = *endpoint;
	port->vrf = vrf;
	port->count = 1;
	list_add(&port->link, &ports);
	return port;
}

static bool is_at(const struct shared_port *port, const struct mru_endpoint *endpoint, int vrf)
{
	return port->endpoint.family == endpoint->family && port->endpoint.port == endpoint->port &&
	       port->endpoint.encapsulation == endpoint->encapsulation &&
	       (port->vrf == vrf || endpoint->family == AF_PACKET);
}

static struct shared_port *get_shared_port(const struct mru_endpoint *endpoint, int vrf)
{
	struct shared_port *port;

	list_for_each_entry(port, &ports, link)
		if (is_at(port, endpoint, vrf))
			return port;
	return open_port(endpoint, vrf);
}

/*
 * Where Meta-RoCE arrives in plain UDP. Under another framing the hub listens there too, only to
 * count such packets as wrongly framed.
 */
static struct mru_endpoint plain_endpoint(const struct hub_device *device, int family)
{
	return (struct mru_endpoint){ family, device->dev.udp_port, MRN_UDP };
}

static void drain_socket(int fd)
{
	while (recv(fd, NULL, 0, MSG_DONTWAIT) >= 0)
		;
}

/* Gives @slot a socket of the port, a spare one if there is any, and returns a copy of it. */
static int lend_socket(u32 slot, const struct mru_endpoint *endpoint, int vrf)
{
	struct shared_port *port = get_shared_port(endpoint, vrf);
	u32 i = 1;
	int fd;

	if (IS_ERR(port))
		return PTR_ERR(port);
	while (i < port->count && port->sockets[i].slot)
		i++;
	if (i == port->count) {
		fd = hub_open_listener(endpoint, vrf, true);
		if (fd < 0)
			return fd;
		port->sockets[port->count++].fd = fd;
	}
	port->sockets[i].slot = slot;
	fd = steer_by_slot(port) ? -1 : fcntl(port->sockets[i].fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

static void complain_of_port(struct mru_complaint *complaint, u16 number, int err)
{
	if (!number)
		mru_complain(complaint, "ethernet and esun need CAP_NET_RAW, or DPDK: %s",
			     strerror(-err));
	else if (err == -EACCES)
		mru_complain(complaint,
			     "UDP port %u needs CAP_NET_BIND_SERVICE; or choose another with udp_port",
			     number);
	else if (err != -EADDRINUSE)
		mru_complain(complaint, "cannot use UDP port %u: %s", number, strerror(-err));
	else if (!access("/sys/module/metaroce", F_OK) || !access("/sys/module/rdma_rxe", F_OK))
		mru_complain(complaint,
			     "UDP port %u is in use, by the kernel device if 'rdma link' shows one here; use that, or delete it",
			     number);
	else
		mru_complain(complaint, "UDP port %u is in use; 'ss -uap' shows by what", number);
}

/* Fills @fds as mru_listener_endpoint() says, and returns how many. */
int hub_ports_lend(u32 slot, const struct hub_device *device, int *fds,
		   struct mru_complaint *complaint)
{
	for (int count = 0; count < MRU_LISTENERS; count++) {
		const struct mru_endpoint endpoint = mru_listener_endpoint(&device->dev, count);
		const struct mru_endpoint plain = plain_endpoint(device, count ? AF_INET6 : AF_INET);
		int fd = lend_socket(slot, &endpoint, device->port.vrf);

		if (fd >= 0 && !(count % 2))
			get_shared_port(&plain, device->port.vrf);
		fds[count] = fd;
		if (fd == -EAFNOSUPPORT && count == 2)
			return count;
		if (fd >= 0)
			continue;
		complain_of_port(complaint, endpoint.port, fd);
		while (count--)
			close(fds[count]);
		hub_ports_reclaim(slot);
		return fd;
	}
	return MRU_LISTENERS;
}

void hub_ports_reclaim(u32 slot)
{
	struct shared_port *port;

	list_for_each_entry(port, &ports, link) {
		for (u32 i = 1; i < port->count; i++) {
			if (port->sockets[i].slot != slot)
				continue;
			port->sockets[i].slot = 0;
			/* If steering fails, the slot's packets still come here, and go unread. */
			if (!steer_by_slot(port))
				drain_socket(port->sockets[i].fd);
		}
	}
}

static bool is_used(const struct shared_port *port)
{
	struct hub_device *device;

	list_for_each_entry(device, &hub_devices, link) {
		const struct mru_endpoint plain = plain_endpoint(device, port->endpoint.family);

		for (u32 i = 0; i < MRU_LISTENERS && !mru_is_on_dpdk(&device->config); i++) {
			const struct mru_endpoint endpoint = mru_listener_endpoint(&device->dev, i);

			if (is_at(port, &endpoint, device->port.vrf) ||
			    is_at(port, &plain, device->port.vrf))
				return true;
		}
	}
	return false;
}

void hub_ports_close_unused(void)
{
	struct shared_port *port, *next;

	list_for_each_entry_safe(port, next, &ports, link) {
		if (is_used(port))
			continue;
		while (--port->count)
			close(port->sockets[port->count].fd);
		hub_unwatch(&port->own);
		list_del(&port->link);
		free(port);
	}
}
