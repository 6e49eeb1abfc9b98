/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The NIC's host in user space. Both a process and the hub have such a device: the process's has
 * the QPs (see member/member.h), and the hub's answers for those that no process has. What
 * differs between the two is the device's "role".
 *
 * Packets leave by its "outlet": UDP sockets (../sockets/), or Ethernet ports of its own
 * (../ether/). Each is first built in a "draft" (frame.c).
 */
#ifndef MRU_DEVICE_H
#define MRU_DEVICE_H

#include <linux/if_packet.h>
#include <stdio.h>

#include "../../../kernel/nic/conn.h"
#include "../../../kernel/nic/scratch.h"
#include "../crc.h"
#include "../ether/driver.h"
#include "../message.h"

#define MRU_BTH_LEN	12

struct mru_device;
struct mru_ether;
struct mru_frames;
struct mru_senders;

/* Where a process and the hub differ. */
struct mru_role {
	/* Returns a socket, and sets the port that it has instead if the wanted one is taken. */
	int (*open_source)(struct mru_device *dev, struct mru_source *source);
	int (*route_room)(struct mru_device *dev, const struct mrn_route *route);
	/* Completes @hop. Returns -EAGAIN while the kernel asks for the MAC address. */
	int (*find_hop)(struct mru_device *dev, struct mru_hop *hop);
	/* Has the hub deliver a notice of type MRU_FORWARD, later. */
	int (*loop_back)(struct mru_device *dev, struct mru_message *notice);
	/* Optional: has the device's thread call mru_device_work(). The hub always does. */
	void (*wake)(struct mru_device *dev);
	/* Optional: mru_impair_release() must be called by @at. */
	void (*wake_by)(struct mru_device *dev, u64 at);
	/* Optional: sees each ack or NAK of a connection. True if it has kept a copy to send. */
	bool (*hold_ack)(struct mru_device *dev, const struct mru_way *way, const u8 *packet,
			 u32 len);
	/* Optional: takes a packet for QP 1, whose ICRC was good. */
	void (*receive_mad)(struct mru_device *dev, const struct mrn_arrival *arrival,
			    const u8 *packet, u32 len);
	/* Optional: writes the addresses at which rdma_cm listens, each after a space. */
	void (*list_listeners)(struct mru_device *dev, FILE *to);
	/* Optional, as mrn_host_echo_answered(). */
	void (*echo_answered)(const struct mrt_pkt *pkt);
};

/* The memory in which one frame is built, and stays until it has been sent. */
struct mru_draft {
	u8 *start;
	u32 room;
	u32 len;
	u32 summed;		/* the bytes that @crc covers */
	u32 crc;
	void *buffer;		/* the outlet's, until that takes it back */
};

/* How packets leave. All of it comes after mrn_host_enter(). */
struct mru_outlet {
	/* Optional, both or neither: lend a buffer for a frame, and take back one not sent. */
	bool (*lend_room)(struct mru_device *dev, struct mru_draft *draft);
	void (*reclaim_room)(struct mru_device *dev, void *buffer);
	/* Takes a frame that has its mCRC, and may hold it until a flush. */
	void (*send)(struct mru_device *dev, const struct mrn_frame *frame,
		     struct mru_draft *draft);
	void (*flush)(struct mru_device *dev); /* optional */
	/* Sends one packet at once, after mru_finish_packet(). */
	void (*transmit)(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len,
			 u32 flip);
	/* Optional: would a burst have to wait? */
	bool (*is_full)(struct mru_device *dev, u8 plane);
};

struct mru_port_copy {
	struct mru_port port;
	struct rcu_head rcu;
};

struct mru_device {
	struct mrn_device nic;
	const struct mru_role *role;
	const struct mru_outlet *outlet;
	u32 id;			/* the hub's name for it */
	u16 udp_port;
	u16 wire_port;		/* that of its framing, which may be the same */
	bool has_psp_work;
	struct mru_port_copy *port; /* under RCU */
	struct mru_senders *senders; /* on sockets */
	struct mru_frames *frames; /* likewise, for a framing without IP */
	struct mru_ether *ether; /* on ports of its own */

	struct mru_algorithm algorithm;
	struct mru_impairment impairment; /* this and @impaired change without a lock */
	bool impaired;
	spinlock_t delayed_lock; /* the next two */
	u32 num_delayed;
	struct list_head delayed; /* packets, by the time at which they are due */
};

/* A thread's drafts: one for each entry of its outbox, and a last one for a datagram. */
struct mru_drafts {
	struct mru_draft of[MRN_OUTBOX_SIZE + 1];
	u32 lent;		/* how many of them have an outlet's buffer */
	const struct mru_draft *last; /* of those in @arena, or NULL */
	u8 datagram[MRU_MAX_PACKET];
	u8 arena[(MRN_OUTBOX_SIZE + 1) * MRU_MAX_PACKET];
};

/* Frames of one way, which an outlet holds for a thread until its flush. */
struct mru_batch {
	struct mru_way way;
	u32 qpn;
	u32 packets;
	u32 size;		/* of the first */
	u32 len;
	u32 count;
	struct iovec pieces[MRT_MAX_BURST];
	struct mru_buffer buffers[MRT_MAX_BURST];
};

/* Received packets with one envelope, all but the last of one size. */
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

static inline u32 mru_slot_byte(u8 encapsulation)
{
	return mrn_framings[encapsulation % MRN_NUM_ENCAPSULATIONS].header_len + MRU_SLOT_BYTE;
}

static inline u32 mru_slot_of(const struct mru_envelope *envelope, const u8 *packet, u32 len)
{
	u32 at = mru_slot_byte(envelope->encapsulation);

	return len > at ? packet[at] : 0;
}

static inline u8 mru_encapsulation(const struct mru_device *dev)
{
	return dev->nic.framing - mrn_framings;
}

/* The framing of a packet. UD datagrams are RoCEv2 in UDP, whatever the device's framing. */
static inline const struct mrn_framing *mru_framing(const struct mru_device *dev,
						    const struct mru_way *way)
{
	return way->datagram ? &mrn_framings[MRN_UDP] : dev->nic.framing;
}

/*
 * Did it come to one of the device's Meta-RoCE ports, or without IP? Its framing may still be
 * the wrong one, which the NIC counts.
 */
static inline bool mru_is_meta_roce(const struct mru_device *dev,
				    const struct mru_envelope *envelope)
{
	return envelope->dst_port == dev->wire_port || envelope->dst_port == dev->udp_port ||
	       !envelope->dst_port;
}

/* device.c */
void mru_device_init(struct mru_device *dev, const struct mru_role *role,
		     const struct mru_config *config);
void mru_device_exit(struct mru_device *dev);
void mru_device_work(struct mru_device *dev);
int mru_device_set_port(struct mru_device *dev, const struct mru_port *port);
int mru_port_find(const struct mru_port *port, const struct in6_addr *addr, int ifindex);
u32 mru_port_payload(const struct mru_device *dev, const struct mru_port *port);
bool mru_port_is_up(const struct mru_port *port);

/* keys.c. An int is 0 or a negative errno. */
int mru_keys_load(struct mru_device *dev, const struct mru_config *config,
		  struct mru_complaint *complaint);
void mru_keys_get(const struct mru_device *dev, struct mru_keys *keys);
int mru_keys_take(struct mru_device *dev, struct mru_keys *keys);
int mru_keys_change(struct mru_device *dev, const struct mru_survey *survey);

/* address.c. Addresses are as in GIDs, and ports in host order. */
union mru_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_ll link;
};

socklen_t mru_sockaddr_make(union mru_sockaddr *to, const struct in6_addr *addr, u16 port,
			    int ifindex);
struct in6_addr mru_sockaddr_addr(const union mru_sockaddr *from);
struct in6_addr mru_map_ipv4(struct in_addr addr);
bool mru_is_multicast(const struct in6_addr *addr);
__be64 mru_guid_of(const u8 *mac);

/* cpu.c */
struct mru_drafts *mru_thread_drafts(void);
struct mru_batch *mru_thread_batch(void);

/* frame.c */
void *mru_draft_take_buffer(struct mru_draft *draft);
void mru_frame_seal(struct mrn_frame *frame, struct mru_draft *draft);
void mru_drafts_recycle(struct mru_device *dev);

/* guard.c */
void mru_guard_install(void);
void mru_guard_thread(void);
bool mru_guard_all(void (*function)(void *context), void *context);

/* transmit.c: after mrn_host_enter(). */
struct mru_way mru_way_of(const struct mrn_frame *frame);
struct mru_way mru_way_on_wire(const struct mru_port *port, const struct mru_way *way);
bool mru_goes_by(const struct mrn_frame *frame, const struct mru_way *way);
void mru_finish_packet(const struct mru_way *way, u16 src_port, u8 *packet, u32 len, u32 flip);
void mru_send(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len);

/*
 * impair.c. mru_impair() and mru_impair_release() need mrn_host_enter(). The latter returns the
 * time at which to call it again.
 */
#define MRU_INTACT U32_MAX
void mru_impair_set(struct mru_device *dev, const struct mru_impairment *impairment);
bool mru_impair(struct mru_device *dev, const struct mru_way *way, const u8 *packet, u32 len);
u64 mru_impair_release(struct mru_device *dev, u64 now);

/* icrc.c */
u16 mru_checksum(u32 sum, const void *data, u32 len);
void mru_ip_header(u8 *to, const struct mru_envelope *envelope, u32 len);
__le32 mru_icrc(const struct mru_envelope *envelope, const u8 *packet, u32 len);

/* receive.c */
bool mru_port_accepts(const struct mru_port *port, const struct mru_envelope *envelope,
		      struct mrn_arrival *arrival);
void mru_deliver_pieces(struct mru_device *dev, const struct mru_envelope *envelope,
			const struct mrt_piece *pieces, u32 len, u32 size);
void mru_deliver(struct mru_device *dev, const struct mru_packets *packets);
void mru_sort_by_slot(const struct mru_packets *packets, u32 slot,
		      void (*own)(void *context, const struct mru_packets *packets),
		      void (*foreign)(void *context, struct mru_message *notice), void *context);

/* report.c */
void mru_answer_survey(struct mru_device *dev, const struct mru_survey *survey, int to,
		       bool describe);

#endif /* MRU_DEVICE_H */
