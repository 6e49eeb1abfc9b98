// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An operator's echo requests (section 8.7.1), which come from no connection. */
#include <linux/random.h>

#include "conn.h"

/* Unprivileged users of a device share one echo request in this time. */
#define RATION_NS	(5 * NSEC_PER_MSEC)
#define MAX_WAIT_NS	NSEC_PER_SEC

struct waiter {
	struct list_head link;
	struct completion answered;
	struct mrv_ping *ping;
	const struct mrt_pkt *request;
	u64 sent_at;
};

void mrv_ping_answered(struct mrv_device *dev, const struct mrt_pkt *pkt)
{
	struct waiter *waiter;

	spin_lock(&dev->pings_lock);
	list_for_each_entry(waiter, &dev->pings, link) {
		const struct mrt_pkt *request = waiter->request;

		if (pkt->echo.id != request->echo.id || pkt->timestamp != request->timestamp ||
		    pkt->len != request->len)
			continue;
		waiter->ping->rtt = ktime_get_ns() - waiter->sent_at;
		waiter->ping->answer = pkt->echo;
		list_del_init(&waiter->link);
		complete(&waiter->answered);
		break;
	}
	spin_unlock(&dev->pings_lock);
}

static int exchange(struct mrv_device *dev, struct mrv_ping *ping, struct mrt_payload *payload)
{
	struct waiter waiter = { .ping = ping, .sent_at = ktime_get_ns() };
	const struct mrt_pkt request = {
		.opcode = MRT_OP_CONTROL,
		.dest_qp = ping->qpn,
		.src_qp = MRV_PING_QPN,
		.timestamp = waiter.sent_at,
		.len = ping->len,
		.entropy = ping->entropy ?: mrt_next_entropy(&dev->transport),
		.echo = {
			.type = MRT_ECHO_REQUEST,
			.id = get_random_u16(),
			.flows = READ_ONCE(dev->config.tx_flows),
			.ports = mrt_active_ports(&dev->transport),
		},
	};
	long left;

	waiter.request = &request;
	init_completion(&waiter.answered);
	mrv_cpu_enter();
	spin_lock(&dev->pings_lock);
	list_add(&waiter.link, &dev->pings);
	spin_unlock(&dev->pings_lock);
	mrv_send_alone(&dev->planes[ping->plane], &ping->route, &request, payload);
	mrv_flush(dev);
	mrv_route_forget(&ping->route);
	mrv_cpu_leave();

	left = wait_for_completion_interruptible_timeout(&waiter.answered,
							 msecs_to_jiffies(ping->timeout_ms));
	spin_lock_bh(&dev->pings_lock);
	list_del(&waiter.link);
	spin_unlock_bh(&dev->pings_lock);
	if (left < 0)
		return -EINTR;
	return left ? 0 : -ETIMEDOUT;
}

static int await_turn(struct mrv_device *dev)
{
	u64 now = ktime_get_ns();
	ktime_t turn;
	bool refused;

	spin_lock_bh(&dev->pings_lock);
	turn = max(dev->next_ping_at, now);
	refused = turn - now > MAX_WAIT_NS;
	if (!refused)
		dev->next_ping_at = turn + RATION_NS;
	spin_unlock_bh(&dev->pings_lock);
	if (refused)
		return -EBUSY;

	set_current_state(TASK_INTERRUPTIBLE);
	return schedule_hrtimeout(&turn, HRTIMER_MODE_ABS);
}

/* A drained plane is pinged too: that is how an operator finds it fit to restore. */
int mrv_ping(struct mrv_device *dev, struct mrv_ping *ping)
{
	struct mrt_piece piece = { .len = ping->len };
	struct mrt_payload payload = { .piece = &piece };
	struct mrv_address *address;
	struct mrv_plane_info info;
	int room, err;

	if (!mrv_plane_describe(&dev->planes[ping->plane], &info))
		return -ENXIO;
	if (!info.up)
		return -ENETDOWN;

	rcu_read_lock();
	address = mrv_address_find(dev->net, &ping->route.src, dev->netdev->ifindex);
	ping->route.ifindex = address && address->dev == dev ? address->ifindex : 0;
	rcu_read_unlock();
	if (!ping->route.ifindex)
		return -EADDRNOTAVAIL;
	room = mrv_route_room(dev, &ping->route, mrv_tos(READ_ONCE(dev->config.ack_dscp)));
	if (room < 0)
		return room;
	if (room < MRT_DATA_LEN + ping->len)
		return -EINVAL;
	err = ping->rationed ? await_turn(dev) : 0;
	if (err)
		return err;

	piece.base = kzalloc(ping->len, GFP_KERNEL_ACCOUNT);
	if (!piece.base)
		return -ENOMEM;
	err = exchange(dev, ping, &payload);
	kfree(piece.base);
	return err;
}
