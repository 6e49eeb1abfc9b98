/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device's packets on UDP sockets. The hub makes those: see hub/sockets.c and hub/ports.c. */
#ifndef MRU_SOCKETS_H
#define MRU_SOCKETS_H

#include "../host/device.h"

/* The sockets that a device sends by, for each version of IP. */
#define MRU_SOURCES 256

struct mru_sender {
	spinlock_t lock;	/* the fields below; held while it sends */
	int fd;			/* -1 until it is first used */
	int ifindex;		/* that it is bound to, or 0 */
	u16 entropy;		/* that it was opened for */
	u16 port;
	u64 used_at;
};

struct mru_senders {
	spinlock_t lock;	/* makes changes one at a time; taken before a sender's */
	u32 open;
	u32 hand;		/* the next sender to check for being idle */
	bool unsegmented;	/* some netdev has refused a batch; only the first has this */
	u8 by_entropy[MRT_MAX_PORTS][U16_MAX + 1]; /* by plane too, for those that are bound */
	struct mru_sender senders[MRU_SOURCES];
};

/* The next hop to one peer by one plane, as the hub has last told it. */
struct mru_known_hop {
	struct mru_hop hop;
	u64 expires;
	bool found;
};

/* For a framing without IP. */
struct mru_frames {
	spinlock_t lock;	/* all of this; held while it sends */
	int fd;			/* a packet socket; -1 until it is first used */
	struct mru_known_hop hops[256];
};

/* Where packets arrive. */
struct mru_endpoint {
	int family;
	u16 port;		/* 0 with AF_PACKET */
	u8 encapsulation;
};

/*
 * What a member's listener number @index receives: 0 and 1 are Meta-RoCE and RoCEv2 over IPv4,
 * and 2 and 3 the same over IPv6. For a framing without IP, 0 is a packet socket.
 */
static inline struct mru_endpoint mru_listener_endpoint(const struct mru_device *dev, u32 index)
{
	int family = index < 2 ? AF_INET : AF_INET6;

	if (index % 2)
		return (struct mru_endpoint){ family, MRU_ROCE_PORT, MRN_UDP };
	if (!dev->nic.framing->ethertype)
		return (struct mru_endpoint){ family, dev->wire_port, mru_encapsulation(dev) };
	return index ? (struct mru_endpoint){ family, dev->udp_port, MRN_UDP } :
		       (struct mru_endpoint){ AF_PACKET, 0, mru_encapsulation(dev) };
}

/* frames.c */
bool mru_frame_post(struct mru_device *dev, const struct mru_way *way, const u8 *packet, u32 len);

/* sender.c */
int mru_senders_create(struct mru_device *dev);
void mru_senders_close(struct mru_device *dev);
struct mru_sender *mru_sender_lock(struct mru_device *dev, const struct mru_way *way);

/* transmit.c */
extern const struct mru_outlet mru_socket_outlet;

/* inbox.c */
struct mru_inbox *mru_inbox_create(void);
u32 mru_inbox_read(struct mru_inbox *inbox, int fd, u16 port, u8 encapsulation,
		   void (*take)(void *context, const struct mru_packets *packets), void *context);

#endif /* MRU_SOCKETS_H */
