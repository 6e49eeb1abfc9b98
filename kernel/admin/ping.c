// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An operator's echo requests (section 8.7.1), which come from no connection. */
#include <rdma/ib_cache.h>

#include "../nic/conn.h"
#include "../nic/scratch.h"
#include "admin.h"

/* All unprivileged users of a device together may send one echo request in this time. */
#define RATION_NS	(5 * NSEC_PER_MSEC)
#define MAX_WAIT_NS	NSEC_PER_SEC

struct waiter {
	struct list_head link;
	struct completion answered;
	struct mra_ping *ping;
	const struct mrt_pkt *request;
	u64 sent_at;
};

/* One list for all devices, because an answer can arrive at another that has the same address. */
static DEFINE_SPINLOCK(pings_lock);
static LIST_HEAD(pings);

void mrn_host_echo_answered(struct mrn_device *nic, const struct mrt_pkt *pkt)
{
	struct waiter *waiter;

	spin_lock(&pings_lock);
	list_for_each_entry(waiter, &pings, link) {
		const struct mrt_pkt *request = waiter->request;

		if (pkt->echo.id != request->echo.id || pkt->timestamp != request->timestamp ||
		    pkt->len < request->len)
			continue;
		waiter->ping->rtt = ktime_get_ns() - waiter->sent_at;
		waiter->ping->answer = pkt->echo;
		list_del_init(&waiter->link);
		complete(&waiter->answered);
		break;
	}
	spin_unlock(&pings_lock);
}

static int exchange_echo(struct mrv_device *dev, struct mra_ping *ping, struct mrt_payload *payload)
{
	struct waiter waiter = { .ping = ping, .sent_at = ktime_get_ns() };
	const struct mrt_pkt request = mrn_echo_request(&dev->nic, ping->qpn, ping->len,
							ping->entropy, waiter.sent_at);
	long left;

	waiter.request = &request;
	init_completion(&waiter.answered);
	mrn_host_enter();
	spin_lock(&pings_lock);
	list_add(&waiter.link, &pings);
	spin_unlock(&pings_lock);
	mrn_send_alone(&dev->nic, ping->plane, &ping->route, &request, payload);
	mrn_outbox_send_control(&dev->nic);
	mrn_host_leave();

	left = wait_for_completion_interruptible_timeout(&waiter.answered,
							 msecs_to_jiffies(ping->timeout_ms));
	spin_lock_bh(&pings_lock);
	list_del(&waiter.link);
	spin_unlock_bh(&pings_lock);
	if (left < 0)
		return -EINTR;
	mrn_plane_echoed(&dev->nic, ping->plane, left ? ping->rtt : 0);
	return left ? 0 : -ETIMEDOUT;
}

static int await_ping_turn(struct mra_device *mra)
{
	u64 now = ktime_get_ns();
	ktime_t turn;
	bool refused;

	spin_lock_bh(&pings_lock);
	turn = max(mra->next_ping_at, now);
	refused = turn - now > MAX_WAIT_NS;
	if (!refused)
		mra->next_ping_at = turn + RATION_NS;
	spin_unlock_bh(&pings_lock);
	if (refused)
		return -EBUSY;

	set_current_state(TASK_INTERRUPTIBLE);
	return schedule_hrtimeout(&turn, HRTIMER_MODE_ABS);
}

static bool gid_is_in_net(const struct ib_gid_attr *attr, const struct net *net)
{
	const struct net_device *netdev;
	bool found;

	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(attr);
	found = !IS_ERR(netdev) && net_eq(dev_net(netdev), net);
	rcu_read_unlock();
	return found;
}

/* A VLAN can have the same link-local address as the device's own netdev, which comes first. */
static int find_source_gid(struct mrv_device *dev, const struct net *net, struct mrn_route *route)
{
	const struct ib_gid_attr *attr;
	int i, err = -EADDRNOTAVAIL;

	for (i = 0; i < MRV_MAX_GIDS && err; i++) {
		attr = rdma_get_gid_attr(&dev->ibdev, MRV_PORT, i);
		if (IS_ERR(attr))
			continue;
		if (!memcmp(&attr->gid, &route->src, sizeof(attr->gid)) && gid_is_in_net(attr, net))
			err = mrv_route_set_source(dev, route, attr, false);
		rdma_put_gid_attr(attr);
	}
	return err;
}

/* A drained plane is pinged too: that is how an operator finds it fit to restore. */
int mra_ping(struct mrv_device *dev, struct mra_ping *ping)
{
	struct mrt_piece piece = { .len = ping->len };
	struct mrt_payload payload = { .piece = &piece };
	struct mrv_plane_info info;
	int room, err;

	if (!mrv_plane_describe(&dev->planes[ping->plane], &info))
		return -ENXIO;
	if (!info.up)
		return -ENETDOWN;

	if (find_source_gid(dev, ping->net, &ping->route) &&
	    (!mra_belongs_to(dev, ping->net) || find_source_gid(dev, dev->net, &ping->route)))
		return -EADDRNOTAVAIL;
	room = dev->backend->route_room(&dev->planes[ping->plane], &ping->route,
					mrn_tos(READ_ONCE(dev->nic.config.ack_dscp)));
	if (room < 0)
		return room;
	err = mrn_echo_check(&dev->nic, room, ping->len);
	if (err)
		return err;
	err = ping->rationed ? await_ping_turn(dev->admin) : 0;
	if (err)
		return err;

	piece.base = kzalloc(ping->len, GFP_KERNEL_ACCOUNT);
	if (!piece.base)
		return -ENOMEM;
	err = exchange_echo(dev, ping, &payload);
	kfree(piece.base);
	return err;
}
