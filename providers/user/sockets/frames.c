// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sending frames without IP, by a packet socket. The hub finds their MAC addresses. */
#include <net/ethernet.h>
#include <sys/socket.h>

#include "sockets.h"

/* For how long the hub's answer about a next hop is cached. */
#define FOUND_NS	NSEC_PER_SEC
#define NOT_FOUND_NS	NSEC_PER_MSEC

static const struct mru_hop *find_hop(struct mru_device *dev, const struct mru_way *way)
{
	u32 hash = (ipv6_addr_hash(&way->route.dst) + way->plane) * 0x9e3779b1U >> 24;
	struct mru_known_hop *known = &dev->frames->hops[hash];
	u64 now = mrn_host_now();

	if (now >= known->expires || known->hop.plane != way->plane ||
	    !mrn_same_ends(&known->hop.route, &way->route)) {
		known->hop = (struct mru_hop){ way->route, way->plane };
		known->found = !dev->role->find_hop(dev, &known->hop);
		known->expires = now + (known->found ? FOUND_NS : NOT_FOUND_NS);
	}
	return known->found ? &known->hop : NULL;
}

bool mru_frame_post(struct mru_device *dev, const struct mru_way *way, const u8 *packet, u32 len)
{
	struct sockaddr_ll to = { AF_PACKET, htons(dev->nic.framing->ethertype) };
	struct mru_frames *frames = dev->frames;
	const struct mru_hop *hop;
	bool sent = false;

	spin_lock(&frames->lock);
	if (unlikely(frames->fd < 0))
		frames->fd = dev->role->open_source(dev, &(struct mru_source){ AF_PACKET });
	hop = find_hop(dev, way);
	if (likely(hop && frames->fd >= 0)) {
		to.sll_ifindex = hop->ifindex;
		to.sll_halen = ETH_ALEN;
		memcpy(to.sll_addr, hop->mac, ETH_ALEN);
		sent = sendto(frames->fd, packet, len, MSG_DONTWAIT, (struct sockaddr *)&to,
			      sizeof(to)) >= 0;
	}
	spin_unlock(&frames->lock);
	return sent;
}
