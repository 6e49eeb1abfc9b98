// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The clients that have attached to a device. Each has a slot, which is its range of QP numbers,
 * and a socket for notices: packets that are passed on, changes of the port, and its counters.
 */
#include <sys/epoll.h>
#include <sys/socket.h>

#include "hub.h"

/* The send buffer of a socket for notices. The kernel caps it at net.core.wmem_max. */
#define NOTICE_BUFFER (4 * SZ_1M)

static struct hub_client *members[MRU_SLOTS];

void hub_forward(void *unused, struct mru_message *notice)
{
	const struct mru_packet *packet = &notice->packet;
	u32 slot = mru_slot_of(&packet->envelope, packet->bytes, packet->len);
	struct hub_client *member = members[slot];

	if (member && member != member->device->owner)
		mru_message_send(member->notices.fd, notice, MSG_DONTWAIT);
	else if (packet->len && packet->len <= sizeof(packet->bytes))
		hub_take_packets(NULL, &(struct mru_packets){
			packet->envelope, packet->bytes, packet->len, packet->len,
		});
}

static void looped_ready(struct hub_watch *watch, u32 events)
{
	struct mru_message notice;

	if (!mru_message_receive(watch->fd, &notice, MSG_DONTWAIT))
		hub_forward(NULL, &notice);
}

/*
 * Delivers the hub's own packet to this host. It is queued in a socket, because the sender may
 * be in the middle of handling another packet.
 */
int hub_loop_back(struct mru_device *dev, struct mru_message *notice)
{
	static int ends[2] = { -1, -1 };
	static struct hub_watch looped;

	if (ends[0] < 0) {
		if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
			return -errno;
		looped = (struct hub_watch){ ends[0], looped_ready };
		hub_watch(&looped, EPOLLIN);
	}
	return mru_message_send(ends[1], notice, MSG_DONTWAIT);
}

static void tell_port(struct hub_client *member)
{
	struct mru_message notice = { .type = MRU_PORT, .port = member->device->port };
	bool owed = mru_message_send(member->notices.fd, &notice, MSG_DONTWAIT) == -EAGAIN;

	hub_rewatch(&member->notices, EPOLLIN | (owed ? EPOLLOUT : 0));
}

void hub_announce_port(struct hub_device *device)
{
	struct hub_client *client;

	list_for_each_entry(client, &hub_clients, link)
		if (client->device == device)
			tell_port(client);
}

/*
 * Adds the counters of a process that has ended. If it used the plane, its view of the plane's
 * round trip and health is the latest, and replaces the hub's.
 */
static void keep_plane(struct mrn_device *nic, u8 plane, const struct mrn_plane_totals *totals)
{
	for (u32 i = 0; i < MRN_NUM_PLANE_COUNTERS; i++)
		mrn_plane_count(&nic->planes[plane], i, totals->counters[i]);
	if (!totals->counters[MRN_P_TX_PACKETS])
		return;
	nic->planes[plane].rtt = totals->rtt ?: nic->planes[plane].rtt;
	mrn_plane_set_degraded(nic, plane, totals->degraded);
}

static void keep_totals(struct hub_device *device, const struct mru_totals *totals)
{
	struct mrn_totals *retired = &device->dev.nic.retired;

	for (u32 i = 0; i < MRN_NUM_COUNTERS; i++)
		retired->counters[i] += totals->device.counters[i];
	for (u32 i = 0; i < MRT_RTT_BUCKETS; i++)
		retired->rtt_histogram[i] += totals->device.rtt_histogram[i];
	for (u32 i = 0; i < METAROCE_CC_COUNTERS; i++)
		retired->cc_counters[i] += totals->device.cc_counters[i];
	for (u32 i = 0; i < MRT_MAX_PORTS; i++)
		keep_plane(&device->dev.nic, i, &totals->planes[i]);
}

static int take_notice(struct hub_client *member)
{
	struct mru_message notice;
	int err = mru_message_receive(member->notices.fd, &notice, MSG_DONTWAIT);

	mru_message_close_fds(&notice);
	if (err)
		return err;
	if (notice.type == MRU_TOTALS)
		member->totals = notice.totals;
	else if (member == member->device->owner)
		hub_relay_notice(member, &notice);
	else if (notice.type == MRU_FORWARD)
		hub_forward(NULL, &notice);
	return 0;
}

void hub_member_detach(struct hub_client *client)
{
	while (!take_notice(client))
		;
	keep_totals(client->device, &client->totals);
	members[client->slot] = NULL;
	if (client->device->owner == client)
		hub_relay_lose_owner(client->device);
	hub_ports_reclaim(client->slot);
	hub_unwatch(&client->notices);
	hub_device_put(client->device);
}

static void notices_ready(struct hub_watch *watch, u32 events)
{
	struct hub_client *member = container_of(watch, struct hub_client, notices);

	if (events & EPOLLOUT)
		tell_port(member);
	if (take_notice(member) == -EPIPE)
		hub_client_drop(member);
}

/*
 * Returns a free slot, or 0. They go round from a random start, so that a QP number is not soon
 * used again.
 */
static u32 find_free_slot(void)
{
	static u32 next;

	next = next ?: get_random_u32();
	for (u32 tries = 0; tries < MRU_SLOTS; tries++) {
		u32 slot = ++next % MRU_SLOTS;

		if (slot && !members[slot])
			return slot;
	}
	return 0;
}

/* Makes the pair of sockets for notices, and adds the process's one to @message. */
static int open_notices(struct hub_client *client, struct mru_message *message)
{
	int ends[2], size = NOTICE_BUFFER;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
	message->fds[message->num_fds++] = ends[1];
	client->notices = (struct hub_watch){ ends[0], notices_ready };
	return hub_watch(&client->notices, EPOLLIN);
}

/*
 * Only one process can have DPDK's ports. "metaroce run" owns them until it executes the
 * program, and we may not have noticed yet that it has hung up.
 */
static int claim_ports(struct hub_device *device, struct mru_complaint *complaint)
{
	if (device->owner && hub_client_has_hung_up(device->owner))
		hub_client_drop(device->owner);
	if (!device->owner)
		return 0;
	mru_complain(complaint, "another process has these DPDK ports; only one at a time can");
	return -EBUSY;
}

int hub_member_attach(struct hub_client *client, struct mru_message *message)
{
	struct hub_device *device;
	u32 slot = find_free_slot();
	int count;

	if (!slot) {
		mru_complain(&message->complaint,
			     "%d processes have the device open, which is the most", MRU_SLOTS - 1);
		return -EUSERS;
	}
	device = hub_device_get(&message->config, &message->complaint);
	if (IS_ERR(device))
		return PTR_ERR(device);
	if (mru_is_on_dpdk(&device->config))
		count = claim_ports(device, &message->complaint) ?: open_notices(client, message);
	else
		count = open_notices(client, message) ?:
			hub_ports_lend(slot, device, message->fds + 1, &message->complaint);
	if (count < 0) {
		hub_unwatch(&client->notices);
		hub_device_put(device);
		mru_message_close_fds(message);
		return count;
	}
	message->num_fds += count;
	message->welcome = (struct mru_welcome){
		slot, device->dev.id, device->dev.nic.config, device->dev.impairment, device->port,
	};
	strscpy(message->welcome.sysfs, device->sysfs, sizeof(message->welcome.sysfs));
	mru_keys_get(&device->dev, &message->welcome.keys);
	client->device = device;
	client->slot = slot;
	members[slot] = client;
	device->owner = mru_is_on_dpdk(&device->config) ? client : NULL;
	return 0;
}
