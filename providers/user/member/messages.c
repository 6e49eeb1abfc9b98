// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What a member and the hub say to each other. Any thread may make a request, and waits for the
 * answer. Notices go both ways on a second socket, and nobody waits for them.
 */
#include <sys/socket.h>

#include <infiniband/verbs.h>

#include "../ether/ether.h"
#include "../sockets/sockets.h"

/* Sends @message to the hub, and replaces it with the answer. Returns the answer's result. */
int mru_member_request(struct mru_member *member, struct mru_message *message)
{
	int cancel_state, result;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	spin_lock(&member->hub_lock);
	result = mru_message_exchange(member->hub, message);
	spin_unlock(&member->hub_lock);
	pthread_setcancelstate(cancel_state, NULL);
	return result == -EPIPE ? -EIO : result;
}

static int request_source(struct mru_device *dev, struct mru_source *source)
{
	struct mru_message message = { .type = MRU_SOURCE, .source = *source };
	int err = mru_member_request(mru_member(&dev->nic), &message);

	*source = message.source;
	return err ?: message.fds[0];
}

static int request_room(struct mru_device *dev, const struct mrn_route *route)
{
	struct mru_message message = { .type = MRU_ROUTE, .route = *route };

	return mru_member_request(mru_member(&dev->nic), &message);
}

static int request_hop(struct mru_device *dev, struct mru_hop *hop)
{
	struct mru_message message = { .type = MRU_HOP, .hop = *hop };
	int err = mru_member_request(mru_member(&dev->nic), &message);

	*hop = message.hop;
	return err;
}

static void wake_thread(struct mru_device *dev)
{
	mru_progress_wake(&mru_member(&dev->nic)->progress);
}

static void wake_by(struct mru_device *dev, u64 at)
{
	mru_progress_need(&mru_member(&dev->nic)->progress, at);
}

static int pass_to_hub(struct mru_device *dev, struct mru_message *notice)
{
	return mru_message_send(mru_member(&dev->nic)->notices, notice, MSG_DONTWAIT);
}

const struct mru_role mru_member_role = {
	request_source, request_room, request_hop, pass_to_hub, wake_thread, wake_by, mru_hold_ack,
};

static void follow_port(struct mru_member *member, const struct mru_port *port)
{
	const struct mru_port *old = &member->dev.port->port;
	bool gids_changed = memcmp(old->gids, port->gids, sizeof(port->gids));
	bool was_up = mru_port_is_up(old);

	if (mru_device_set_port(&member->dev, port))
		return;
	if (was_up != mru_port_is_up(port))
		mru_contexts_notify(member, was_up ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
	if (gids_changed)
		mru_contexts_notify(member, IBV_EVENT_GID_CHANGE);
}

static void take_packet(struct mru_member *member, const struct mru_packet *packet)
{
	const struct mru_packets packets = {
		packet->envelope, packet->bytes, packet->len, packet->len,
	};

	mrn_host_enter();
	mru_deliver(&member->dev, &packets);
	mrn_host_leave();
}

static void send_relayed(struct mru_member *member, struct mru_relayed *packet)
{
	mrn_host_enter();
	member->dev.outlet->transmit(&member->dev, &packet->way, packet->bytes, packet->len,
				     packet->flip);
	mrn_host_leave();
}

/* Without the hub's sockets, the kernel no longer knows whose packet is whose. */
static void lose_hub(struct mru_member *member)
{
	fputs(MRU_DEVICE_NAME ": metaroce-hub has ended, and with it the device\n", stderr);
	WRITE_ONCE(member->state, MRU_MEMBER_ORPHANED);
	pthread_mutex_lock(&member->progress.lock);
	mru_member_stop_intake(member);
	pthread_mutex_unlock(&member->progress.lock);
	mru_contexts_notify(member, IBV_EVENT_DEVICE_FATAL);
	mrn_fail_user_qps(&member->dev.nic);
}

static void close_ports(struct mru_member *member)
{
	mru_ether_close(member->dev.ether);
	WRITE_ONCE(member->state, MRU_MEMBER_RETIRED);
}

/* Handles all that the hub has sent. Only the device's thread calls this. */
void mru_member_take_notices(struct mru_member *member)
{
	struct mru_message notice;
	int err;

	while (!(err = mru_message_receive(member->notices, &notice, MSG_DONTWAIT))) {
		if (notice.type == MRU_PORT)
			follow_port(member, &notice.port);
		else if (notice.type == MRU_FORWARD)
			take_packet(member, &notice.packet);
		else if (notice.type == MRU_RELAY)
			send_relayed(member, &notice.relayed);
		else if (notice.type == MRU_SURVEY)
			mru_answer_survey(&member->dev, &notice.survey, notice.fds[0], false);
		else if (notice.type == MRU_LEAVE)
			close_ports(member);
		if (notice.type == MRU_SURVEY)
			explicit_bzero(notice.survey.key, sizeof(notice.survey.key));
		mru_message_close_fds(&notice);
	}
	if (err == -EPIPE)
		lose_hub(member);
}

/*
 * Only the device's thread calls this, even at exit: the thread that exits may be in a signal
 * handler, and hold any lock.
 */
void mru_member_send_totals(struct mru_member *member)
{
	struct mru_message notice = { .type = MRU_TOTALS };

	mrn_device_totals(&member->dev.nic, &notice.totals.device);
	for (u32 i = 0; i < MRT_MAX_PORTS; i++)
		mrn_plane_read(&member->dev.nic, i, &notice.totals.planes[i]);
	mru_message_send(member->notices, &notice, MSG_DONTWAIT);
}

/*
 * Called by the device's thread as the process ends. DPDK's ports end with the process, so the
 * hub must send its last disconnections now.
 */
void mru_member_retire(struct mru_member *member)
{
	struct mru_message notice = { .type = MRU_LEAVE };
	bool leaves = member->dev.ether &&
		      !mru_message_send(member->notices, &notice, MSG_DONTWAIT);

	WRITE_ONCE(member->state, leaves ? MRU_MEMBER_LEAVING : MRU_MEMBER_RETIRED);
}
