/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What processes and their hub say to each other. hub/hub.h explains the hub.
 *
 * A process sends requests on its connection, and each gets one answer of the same type.
 * A member of a device also has a second socket, for notices, which get none.
 */
#ifndef MRU_MESSAGE_H
#define MRU_MESSAGE_H

#include <limits.h>
#include <sys/un.h>

#include "config.h"

/* The high byte of a QP number is the slot of the process that has it. Slot 0 is the hub's. */
#define MRU_SLOTS	256
#define MRU_SLOT_SHIFT	16
#define MRU_SLOT_BYTE	(MRN_QPN_OFFSET + 1) /* in a packet of Meta-RoCE, or of RoCEv2 */

#define MRU_HUB_PATIENCE_S 10

#define MRU_ROCE_PORT	4791
#define MRU_MAX_GIDS	64
#define MRU_MAX_PACKET	MRN_MAX_FRAME

/* The ifindex of "lo", in every namespace */
#define MRU_LOOPBACK	1

/* For ibv_get_device_index(). The kernel counts its devices from 0. */
#define MRU_DEVICE_INDEX 0x4d5200

/* In place of an ifindex, DPDK's port n has this plus n. Its addresses are all on the first. */
#define MRU_FIRST_DPDK_PORT (INT_MAX - MRT_MAX_PORTS)

/* A member receives by one socket for each of two ports and two versions of IP. */
#define MRU_LISTENERS	4
#define MRU_MAX_FDS	(1 + MRU_LISTENERS)

struct mru_plane {
	char name[IF_NAMESIZE];
	int ifindex;		/* 0 while there is no such netdev */
	bool up;
};

struct mru_gid {
	struct in6_addr addr;
	int ifindex;		/* 0 if the entry is free */
};

/* A device's netdevs and addresses. */
struct mru_port {
	__be64 guid;
	u32 netdev_mtu;
	u32 gbps;
	struct mru_plane home;	/* the first netdev that has its addresses */
	int vrf;		/* the ifindex of that one's VRF, or 0 */
	bool routed;		/* only @home has its addresses, and need not be a plane */
	bool lacks_loopback;	/* "lo" is down */
	bool caps_hops;		/* the kernel would give IPv6 more than MRN_MAX_HOPS */
	u32 num_planes;
	struct mru_plane planes[MRT_MAX_PORTS];
	struct mrn_subnets subnets;
	struct mru_gid gids[MRU_MAX_GIDS];
};

/* How one or more packets are to be sent: their addresses, source port and plane. */
struct mru_way {
	struct mrn_route route;
	u16 entropy;
	u8 tos;
	u8 plane;
	bool datagram;		/* RoCEv2; its last four bytes are to become the ICRC */
	bool confirmed;
	bool stray;		/* of no connection: mostly an answer to a stranger */
	bool by_plane;		/* see mru_way_on_wire() */
};

/* What the headers of received packets say. */
struct mru_envelope {
	struct in6_addr src;	/* without IP, made from a MAC address; the ports are then 0 */
	struct in6_addr dst;
	int ifindex;
	u16 src_port;
	u16 dst_port;
	u8 tos;
	u8 hop_limit;
	__be16 ipv4_id;		/* a socket does not show it */
	u8 encapsulation;	/* MRN_UDP for RoCEv2 too */
};

enum mru_message_type {
	MRU_ATTACH,	/* @config, for @welcome with the socket for notices and the listeners */
	MRU_SOURCE,	/* @source, for the same with a socket that has that port or another */
	MRU_GROUP,	/* @route.dst, for a socket that receives that multicast group */
	MRU_ROUTE,	/* @route, for the longest frame in @result */
	MRU_HOP,	/* @hop, for the same with its netdev and MAC address */
	MRU_CHANNEL,	/* for the read end of the pipe that is an event channel of rdma_cm */
	MRU_CM,		/* @cm, for the same */
	MRU_PING,	/* @ping, for the same */
	MRU_SURVEY,	/* @survey with a socket for the reports; passed on as a notice */
	MRU_PORT,	/* a notice of a new @port, from the hub or from a member that has DPDK's */
	MRU_LEAVE,	/* a notice that such a member ends; it comes back after the last relays */
	MRU_RELAY,	/* a notice to such a member, of a @relayed packet that it is to send */
	MRU_FORWARD,	/* a notice in either direction, of a @packet for another slot */
	MRU_TOTALS,	/* a notice to the hub, of the @totals to keep if the process ends */
	MRU_REPORT,	/* one part of a survey: a file of JSON */
};

/* PSP's master keys */
struct mru_keys {
	u8 masters[MRN_KEY_SLOTS][MRN_MASTER_LEN];
	u8 present;
	u8 sending;
};

/* Where a frame without IP goes. */
struct mru_hop {
	struct mrn_route route;
	u32 plane;

	int ifindex;
	u8 mac[6];
};

struct mru_welcome {
	u32 slot;
	u32 device_id;
	struct mrt_config settings;
	struct mru_impairment impairment;
	struct mru_port port;
	char sysfs[PATH_MAX];	/* what stands in for /sys/class/infiniband */
	struct mru_keys keys;
};

struct mru_source {
	int family;
	u16 port;
	int ifindex;		/* to bind it to, or 0 */
};

/* A command of our own: the hub tops the channel's pipe up to one byte for each event. */
#define MRU_CM_REFILL 0x10000

#define MRU_CM_WORDS 128

/* A command of <rdma/rdma_user_cm.h>, and then its response. */
struct mru_cm_command {
	u64 channel;		/* the inode of the pipe */
	u64 former_channel;	/* of an id that migrates */
	u64 quiet_at;		/* see mru_member_quiet_at() */
	u32 stale;		/* in the answer: bytes in the pipe whose events are gone */
	u32 command;
	u32 in;
	u32 out;
	u8 option[512];		/* what SET_OPTION points to */
	u64 bytes[MRU_CM_WORDS];
};

struct mru_ping {
	u32 device_id;
	struct mrn_route route;
	u32 plane;
	u32 qpn;
	u32 len;
	u32 timeout_ms;
	u16 entropy;		/* 0 for any */

	u64 rtt;
	struct mrt_echo_hdr answer;
};

enum mru_question {
	MRU_ASK_DEVICES,
	MRU_ASK_CONNECTIONS,
	MRU_ASK_TO_SET,
	MRU_ASK_TO_IMPAIR,
	MRU_ASK_TO_SET_KEY,
	MRU_ASK_TO_DROP_KEY,
	MRU_ASK_TO_USE_KEY,
};

struct mru_survey {
	u32 question;
	char settings[4096];	/* as for mru_config_set() or mru_config_impair() */
	u32 slot;
	u8 key[MRN_MASTER_LEN];
};

struct mru_packet {
	struct mru_envelope envelope;
	u32 len;
	u8 bytes[MRU_MAX_PACKET];
};

struct mru_relayed {
	struct mru_way way;
	u32 flip;		/* see mru_finish_packet() */
	u32 len;
	u8 bytes[MRU_MAX_PACKET];
};

struct mru_totals {
	struct mrn_totals device;
	struct mrn_plane_totals planes[MRT_MAX_PORTS];
};

struct mru_message {
	/* These three never move, so that another release can still read a refusal. */
	u32 version;
	int result;		/* a negative errno, for which there may be a @complaint */
	struct mru_complaint complaint;

	u32 type;
	union {
		struct mru_config config;
		struct mru_welcome welcome;
		struct mru_source source;
		struct mrn_route route;
		struct mru_hop hop;
		struct mru_cm_command cm;
		struct mru_ping ping;
		struct mru_survey survey;
		struct mru_port port;
		struct mru_packet packet;
		struct mru_relayed relayed;
		struct mru_totals totals;
	};

	/* Not sent as bytes: the descriptors travel as SCM_RIGHTS. */
	u32 num_fds;
	int fds[MRU_MAX_FDS];
};

/* An int is 0 or a negative errno, unless it says otherwise. */
socklen_t mru_hub_address(struct sockaddr_un *address);
int mru_hub_connect(uid_t *owner);
int mru_hub_attach(const char *directory, struct mru_message *message);
int mru_message_send(int fd, struct mru_message *message, int flags);
int mru_message_receive(int fd, struct mru_message *message, int flags);
int mru_message_exchange(int fd, struct mru_message *message);
void mru_message_close_fds(struct mru_message *message);

#endif /* MRU_MESSAGE_H */
