/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The NIC on UDP sockets. Both a process and the hub have such a device: the process's
 * has the QPs (see member.h), and the hub's answers for those that no process has.
 */
#ifndef MRU_DEVICE_H
#define MRU_DEVICE_H

#include <stdio.h>

#include "../../../kernel/nic/conn.h"
#include "../../../kernel/nic/scratch.h"
#include "../message.h"

/* The sockets that a device sends by, for each version of IP. */
#define MRU_SOURCES	256

/* What one system call may carry, with segmentation offload. */
#define MRU_BATCH_PACKETS	64
#define MRU_BATCH_BYTES		(U16_MAX - MRN_IPV6_LEN - MRN_UDP_LEN)

#define MRU_BTH_LEN	12

struct mru_device;

/* Where a process and the hub differ. */
struct mru_role {
	/* Returns a socket, and sets the port that it has instead if the wanted one is taken. */
	int (*open_source)(struct mru_device *dev, struct mru_source *source);
	int (*route_room)(struct mru_device *dev, const struct mrn_route *route);
	/* Optional: mru_impair_release() must be called by @at. */
	void (*wake_by)(struct mru_device *dev, u64 at);
	/* Optional: takes a packet for QP 1, whose ICRC was good. */
	void (*receive_mad)(struct mru_device *dev, const struct mrn_arrival *arrival,
			    const u8 *packet, u32 len);
	/* Optional: writes the addresses at which rdma_cm listens, each after a space. */
	void (*list_listeners)(struct mru_device *dev, FILE *to);
	/* Optional, as mrn_host_echo_answered(). */
	void (*echo_answered)(const struct mrt_pkt *pkt);
};

struct mru_sender {
	spinlock_t lock;	/* the fields below; held while it sends */
	int fd;			/* -1 until it is first used */
	u16 entropy;		/* that it was opened for */
	u16 port;
	u64 used_at;
};

struct mru_senders {
	spinlock_t lock;	/* makes changes one at a time; taken before a sender's */
	u32 open;
	u32 hand;		/* the next to be given to other entropy */
	u8 by_entropy[U16_MAX + 1];
	struct mru_sender senders[MRU_SOURCES];
};

struct mru_port_copy {
	struct mru_port port;
	struct rcu_head rcu;
};

struct mru_device {
	struct mrn_device nic;
	const struct mru_role *role;
	u32 id;			/* the hub's name for it */
	u16 udp_port;
	bool unsegmented;	/* some netdev has refused a batch */
	struct mru_port_copy *port; /* under RCU */
	struct mru_senders senders[2]; /* by mrn_route_is_ipv4() */

	struct mru_impairment impairment; /* each field, and the next, is read once */
	bool impaired;
	spinlock_t delayed_lock; /* the next two */
	u32 num_delayed;
	struct list_head delayed; /* packets, by the time at which they are due */
};

/* The way of one or more packets. */
struct mru_way {
	struct mrn_route route;
	u16 entropy;
	u8 tos;
	u8 plane;
	bool datagram;		/* RoCEv2, whose last four bytes are to become its ICRC */
	bool confirmed;
	bool stray;		/* of no connection: mostly an answer to a stranger */
};

/* Packets of one way, all but the last of one size. */
struct mru_batch {
	struct mru_device *dev;
	struct mru_way way;
	u32 qpn;
	u32 packets;
	u32 size;
	u32 len;
	u32 count;
	struct iovec pieces[MRU_BATCH_PACKETS * MRN_FRAME_PIECES];
};

/* Likewise, as they have been received. */
struct mru_packets {
	struct mru_envelope envelope;
	const u8 *bytes;
	u32 len;
	u32 size;
};

static inline struct mru_device *mru_device(struct mrn_device *nic)
{
	return container_of(nic, struct mru_device, nic);
}

/* In an RCU read section. */
static inline const struct mru_port *mru_port(const struct mru_device *dev)
{
	/* Pairs with mru_device_set_port(). */
	return &smp_load_acquire(&dev->port)->port;
}

static inline u32 mru_slot_of(const u8 *packet, u32 len)
{
	return len > MRU_SLOT_BYTE ? packet[MRU_SLOT_BYTE] : 0;
}

/* device.c */
int mru_device_init(struct mru_device *dev, const struct mru_role *role,
		    const struct mru_config *config, const struct mru_port *port);
void mru_device_exit(struct mru_device *dev);
int mru_device_set_port(struct mru_device *dev, const struct mru_port *port);
int mru_port_find(const struct mru_port *port, const struct in6_addr *addr, int ifindex);
u32 mru_port_payload(const struct mru_port *port);
bool mru_port_is_up(const struct mru_port *port);

/* address.c. Addresses are as in GIDs, and ports in host order. */
union mru_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

socklen_t mru_sockaddr_make(union mru_sockaddr *to, const struct in6_addr *addr, u16 port,
			    int ifindex);
struct in6_addr mru_sockaddr_addr(const union mru_sockaddr *from);
struct in6_addr mru_map_ipv4(struct in_addr addr);
bool mru_is_multicast(const struct in6_addr *addr);

/* cpu.c */
struct mru_batch *mru_thread_batch(void);
u8 *mru_frame_room(const struct mrn_frame *frame);

/* guard.c */
void mru_guard_install(void);
void mru_guard_thread(void);

/* sender.c */
void mru_senders_init(struct mru_senders *senders);
void mru_senders_close(struct mru_senders *senders);
struct mru_sender *mru_sender_lock(struct mru_device *dev, const struct mru_way *way);

/* transmit.c: after mrn_host_enter(). */
void mru_transmit(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len, u32 flip);
void mru_send(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len);

/* impair.c. The last two come after mrn_host_enter(); the last returns when it is next needed. */
#define MRU_INTACT U32_MAX
void mru_impair_set(struct mru_device *dev, const struct mru_impairment *impairment);
bool mru_impair(struct mru_device *dev, const struct mru_way *way, const struct mrt_piece *pieces,
		u32 len);
u64 mru_impair_release(struct mru_device *dev, u64 now);

/* icrc.c */
void mru_ip_header(u8 *to, const struct mru_envelope *envelope, u32 len);
__le32 mru_icrc(const struct mru_envelope *envelope, const u8 *packet, u32 len);

/* receive.c */
struct mru_inbox *mru_inbox_create(void);
u32 mru_inbox_read(struct mru_inbox *inbox, int fd, u16 port,
		   void (*take)(void *context, const struct mru_packets *packets), void *context);
void mru_deliver(struct mru_device *dev, const struct mru_packets *packets);
void mru_sort_by_slot(const struct mru_packets *packets, u32 slot,
		      void (*own)(void *context, const struct mru_packets *packets),
		      void (*foreign)(void *context, struct mru_message *notice), void *context);

/* report.c */
void mru_answer_survey(struct mru_device *dev, const struct mru_survey *survey, int to,
		       bool describe);

#endif /* MRU_DEVICE_H */
