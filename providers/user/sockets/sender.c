// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The sockets that a device sends by. Each flow has a UDP source port of its own, its entropy,
 * and a packet's source port is that of its socket. So each entropy needs a socket.
 *
 * A process has few descriptors to spare. A socket that has been idle is replaced by one for new
 * entropy. When all are busy, flows share them, and with them their paths.
 */
#include <unistd.h>

#include "sockets.h"

#define FAMILIES 2		/* by mrn_route_is_ipv4() */

#define IDLE_NS (100 * NSEC_PER_MSEC)

/* With this many sockets open, an idle one is replaced before another is added. */
#define AMPLE 64

int mru_senders_create(struct mru_device *dev)
{
	dev->outlet = &mru_socket_outlet;
	dev->senders = calloc(FAMILIES, sizeof(*dev->senders));
	dev->frames = calloc(1, sizeof(*dev->frames));
	if (!dev->senders || !dev->frames) {
		free(dev->senders);
		free(dev->frames);
		dev->senders = NULL;
		dev->frames = NULL;
		return -ENOMEM;
	}
	spin_lock_init(&dev->frames->lock);
	dev->frames->fd = -1;
	for (struct mru_senders *at = dev->senders; at < dev->senders + FAMILIES; at++) {
		spin_lock_init(&at->lock);
		for (u32 i = 0; i < MRU_SOURCES; i++) {
			spin_lock_init(&at->senders[i].lock);
			at->senders[i].fd = -1;
		}
	}
	return 0;
}

/* It takes no lock, so that the child of a fork can call it. free() may follow. */
void mru_senders_close(struct mru_device *dev)
{
	for (u32 i = 0; dev->senders && i < FAMILIES * MRU_SOURCES; i++) {
		struct mru_sender *sender = &dev->senders[i % FAMILIES].senders[i / FAMILIES];

		if (sender->fd >= 0)
			close(sender->fd);
		sender->fd = -1;
	}
	if (dev->frames && dev->frames->fd >= 0) {
		close(dev->frames->fd);
		dev->frames->fd = -1;
	}
}

static bool is_idle(struct mru_sender *sender, u64 now)
{
	return READ_ONCE(sender->used_at) + IDLE_NS < now;
}

/* Returns a sender for new entropy: an idle one, or else an unused one, or else NULL. */
static struct mru_sender *find_spare(struct mru_senders *senders, const struct mru_way *way,
				     u64 now)
{
	struct mru_sender *sender;

	if (senders->open >= AMPLE) {
		sender = &senders->senders[senders->hand++ % senders->open];
		if (is_idle(sender, now))
			return sender;
		/* An answer's port is its asker's choice, so strangers must get no new socket. */
		if (way->stray)
			return NULL;
	}
	return senders->open < MRU_SOURCES ? &senders->senders[senders->open] : NULL;
}

/* IPv4 obeys the netdev that a packet names. IPv6 keeps to one only if its socket is bound to it. */
static int binding_for(struct mru_device *dev, const struct mru_way *way)
{
	return way->by_plane && !mrn_route_is_ipv4(&way->route) ?
	       mru_port(dev)->planes[way->plane].ifindex : 0;
}

static u8 *index_of(struct mru_senders *senders, const struct mru_way *way, int ifindex)
{
	return &senders->by_entropy[ifindex ? way->plane : 0][way->entropy];
}

static struct mru_sender *find_shared(struct mru_senders *senders, u16 entropy, int ifindex)
{
	for (u32 i = 0; i < senders->open; i++) {
		struct mru_sender *sender = &senders->senders[(entropy + i) % senders->open];

		if (sender->ifindex == ifindex)
			return sender;
	}
	return NULL;
}

static bool reopen_sender(struct mru_device *dev, struct mru_sender *sender,
			  const struct mru_way *way)
{
	struct mru_source source = {
		mrn_route_is_ipv4(&way->route) ? AF_INET : AF_INET6, way->entropy,
		binding_for(dev, way),
	};
	int fd = dev->role->open_source(dev, &source);

	if (fd < 0)
		return false;
	spin_lock(&sender->lock);
	swap(sender->fd, fd);
	sender->entropy = way->entropy;
	sender->ifindex = source.ifindex;
	sender->port = source.port;
	spin_unlock(&sender->lock);
	if (fd >= 0)
		close(fd);
	return true;
}

static struct mru_sender *assign_sender(struct mru_device *dev, struct mru_senders *senders,
					const struct mru_way *way, u64 now)
{
	struct mru_sender *sender;

	spin_lock(&senders->lock);
	sender = find_spare(senders, way, now);
	if (sender && reopen_sender(dev, sender, way)) {
		WRITE_ONCE(*index_of(senders, way, sender->ifindex), sender - senders->senders);
		senders->open += sender == &senders->senders[senders->open];
	} else {
		sender = find_shared(senders, way->entropy, binding_for(dev, way));
	}
	if (sender)
		spin_lock(&sender->lock);
	spin_unlock(&senders->lock);
	return sender;
}

/* Returns NULL if no socket at all can be had. The caller unlocks. */
struct mru_sender *mru_sender_lock(struct mru_device *dev, const struct mru_way *way)
{
	struct mru_senders *senders = &dev->senders[mrn_route_is_ipv4(&way->route)];
	int ifindex = binding_for(dev, way);
	struct mru_sender *sender = &senders->senders[READ_ONCE(*index_of(senders, way, ifindex))];
	u64 now = mrn_host_now();

	spin_lock(&sender->lock);
	if (unlikely(sender->fd < 0 || sender->entropy != way->entropy ||
		     sender->ifindex != ifindex)) {
		spin_unlock(&sender->lock);
		sender = assign_sender(dev, senders, way, now);
	}
	if (likely(sender))
		WRITE_ONCE(sender->used_at, now);
	return sender;
}
