// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "metaroce ping". The answer to an echo request is for QP 0, and so comes to the hub. */
#include "hub.h"

static void finish_ping(struct hub_client *client, int result)
{
	struct mru_message answer = { .result = result, .type = MRU_PING, .ping = client->ping };
	struct hub_device *device;

	list_for_each_entry(device, &hub_devices, link)
		if (device->dev.id == client->ping.device_id)
			mrn_plane_echoed(&device->dev.nic, client->ping.plane,
					 result ? 0 : client->ping.rtt);
	client->echo_deadline = 0;
	hub_answer(client, &answer);
}

void hub_echo_answered(const struct mrt_pkt *pkt)
{
	struct hub_client *client;

	list_for_each_entry(client, &hub_clients, link) {
		const struct mrt_pkt *request = &client->echo;

		if (!client->echo_deadline || pkt->echo.id != request->echo.id ||
		    pkt->timestamp != request->timestamp || pkt->len < request->len)
			continue;
		client->ping.rtt = mrn_host_now() - client->ping.rtt;
		client->ping.answer = pkt->echo;
		finish_ping(client, 0);
	}
}

u64 hub_pings_run(u64 now)
{
	struct hub_client *client;
	u64 next = MRT_NEVER;

	list_for_each_entry(client, &hub_clients, link) {
		if (client->echo_deadline > now)
			next = min(next, client->echo_deadline);
		else if (client->echo_deadline)
			finish_ping(client, -ETIMEDOUT);
	}
	return next;
}

static int check_ping(struct hub_device *device, struct mru_ping *ping,
		      struct mru_complaint *complaint)
{
	int err, room, gid = mru_port_find(&device->port, &ping->route.src, 0);

	if (ping->plane >= device->port.num_planes)
		return -ENXIO;
	if (!device->port.planes[ping->plane].up)
		return -ENETDOWN;
	if (gid < 0) {
		mru_complain(complaint, "the source address is not one of the device's");
		return -EADDRNOTAVAIL;
	}
	ping->route.ifindex = device->port.gids[gid].ifindex;
	room = ipv6_addr_v4mapped(&ping->route.src) == mrn_route_is_ipv4(&ping->route) ?
	       hub_plane_room(device, &ping->route, ping->plane) : 0;
	if (room < 0)
		return room;
	err = mrn_echo_check(&device->dev.nic, room, ping->len);
	if (err == -ENOKEY)
		mru_complain(complaint, "PSP has no key");
	else if (ping->len % 4)
		mru_complain(complaint, "the size must be a multiple of 4");
	else if (err)
		mru_complain(complaint, "too long for the route's MTU, or mixed IP versions");
	return complaint->text[0] ? -EINVAL : 0;
}

static void send_echo(struct hub_client *client, struct mrn_device *nic)
{
	static const u8 zeros[MRT_MAX_MTU];
	struct mrt_piece piece = { zeros, sizeof(zeros) };
	struct mru_ping *ping = &client->ping;

	/* Until the answer comes, this is the time of sending. */
	ping->rtt = mrn_host_now();
	client->echo = mrn_echo_request(nic, ping->qpn, ping->len, ping->entropy, ping->rtt);
	client->echo_deadline = ping->rtt + (u64)ping->timeout_ms * NSEC_PER_MSEC;
	mrn_host_enter();
	mrn_send_alone(nic, ping->plane, &ping->route, &client->echo,
		       &(struct mrt_payload){ &piece });
	mrn_outbox_send_control(nic);
	mrn_host_leave();
}

/* Returns -EINPROGRESS once the request has left. */
int hub_ping(struct hub_client *client, struct mru_message *request)
{
	struct hub_device *device;
	int err;

	list_for_each_entry(device, &hub_devices, link) {
		if (device->dev.id != request->ping.device_id)
			continue;
		client->ping = request->ping;
		err = check_ping(device, &client->ping, &request->complaint);
		if (!err)
			send_echo(client, &device->dev.nic);
		return err ?: -EINPROGRESS;
	}
	return -ENODEV;
}
