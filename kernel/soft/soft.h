/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The back end that moves packets through the IP stack of any netdev. */
#ifndef MRS_SOFT_H
#define MRS_SOFT_H

#include <linux/netfilter.h>

#include "../host/host.h"
#include "route.h"

/* Our packets in the qdiscs of one plane: see backlog.c. */
struct mrs_backlog {
	struct socket *sock;	/* from the plane's first use until the link's end */
	void (*stock_write_space)(struct sock *sk);
	struct mrh_line line;
	unsigned long moved_at;	/* when a packet was last freed, or came to an empty queue */
	atomic64_t period_start;
	atomic64_t period_bytes;
	atomic64_t cautious_until;
	u32 limit;		/* in bytes */
};

struct mrs_plane {
	struct nf_hook_ops hooks[2]; /* see member.c */
	unsigned int num_hooks;
	unsigned long asked_at;	/* when router.c last asked for the gateway */
	unsigned long answer_is_ours;
	struct mrs_backlog backlog;
};

/* A namespace in which a link has addresses: its own, or a container's. See address.c. */
struct mrs_site {
	struct net *net;
	struct mrs_routes __percpu *routes;
	unsigned int users;
	u32 id;			/* 0 for the link's own */
};

/* The UDP ports of a link: RoCEv2's, Meta-RoCE's in clear, and its framing's (as under PSP). */
#define MRS_PORTS 3

/* The sockets of those ports in one namespace and VRF. All are NULL if any port is taken. */
struct mrs_port_sockets {
	struct mrs_sockets *sockets[MRS_PORTS];
};

struct mrs_link {
	struct mrv_device dev;
	struct mrs_plane planes[MRT_MAX_PORTS];

	/* Under addresses_lock */
	struct mrs_port_sockets bound;	/* holds the ports even without an address */
	struct xarray sites;	/* by id, also under RCU */
	u32 next_site;
	u16 ports[MRS_PORTS];

	/* Under links_lock */
	struct list_head entry;
	bool registered;
	bool orphaned;		/* its netdev has left the namespace */
};

/* How the packets of a route leave by one plane. */
struct mrs_way {
	struct dst_entry *dst;
	struct net *net;
	struct mrn_route route;	/* with the addresses that they have on the wire */
};

static inline struct mrs_link *mrs_link(struct mrv_device *dev)
{
	return container_of(dev, struct mrs_link, dev);
}

static inline struct mrs_plane *mrs_plane(const struct mrv_plane *plane)
{
	return &mrs_link(plane->dev)->planes[plane->index];
}

static inline int mrs_set_option(struct socket *sock, int level, int option, int value)
{
	return sock->ops->setsockopt(sock, level, option, KERNEL_SOCKPTR(&value), sizeof(value));
}

/* link.c */
int mrs_init(void);
void mrs_exit(void);

/* address.c */
int mrs_addresses_open(struct mrs_link *link);
void mrs_addresses_close(struct mrs_link *link);
void mrs_addresses_forget(struct mrs_link *link);
void mrs_addresses_evict(const struct net *net);
void mrs_addresses_follow_vrf(const struct net_device *netdev);
int mrs_listen(struct mrv_device *dev, u16 plain_port, u16 wire_port);
int mrs_site_in(struct mrv_device *dev, const struct net *net);
void *mrs_address_add(struct mrv_device *dev, const struct in6_addr *addr,
		      struct net_device *netdev);
void mrs_address_del(void *handle);
bool mrs_address_lacks_ports(const struct mrv_device *dev, const struct net *net,
			     const struct in6_addr *addr);

/* addressee.c */
struct mrv_device *mrs_addressee(const struct sk_buff *skb, const struct sock *sk, int ifindex,
				 struct mrn_arrival *arrival);
struct mrv_device *mrs_frame_addressee(const struct sk_buff *skb, struct mrn_arrival *arrival);

/* route.c */
struct mrs_routes __percpu *mrs_routes_create(void);
void mrs_routes_destroy(struct mrs_routes __percpu *routes);
const struct mrs_way *mrs_way_get(struct mrv_plane *plane, const struct mrn_frame *frame,
				  u16 dport);
u32 mrs_way_mtu(const struct mrs_way *way);
int mrs_route_room(struct mrv_plane *plane, const struct mrn_route *route, u8 tos);
struct neighbour *mrs_way_neighbour(const struct mrs_way *way);

/* header.c */
void mrs_write_headers(const struct mrn_frame *first, const struct mrs_way *way, void *to,
		       const struct udphdr *udp);
void mrs_seed_checksum(const struct mrn_route *route, struct udphdr *udp);
bool mrs_find_next_hop(struct mrv_plane *plane, bool confirmed, const struct mrs_way *way, u8 *mac);

/* ethernet.c */
struct mrs_hop {
	struct net_device *netdev;
	u8 mac[ETH_ALEN];
	bool local;		/* the peer is the device itself */
};

int mrs_hop_find(struct mrv_plane *plane, const struct mrn_frame *frame, struct mrs_hop *hop);
int mrs_hop_room(struct mrv_plane *plane, const struct mrn_route *route, u8 tos);
void mrs_ethernet_init(void);
void mrs_ethernet_exit(void);

/* socket.c */
struct mrs_sockets *mrs_sockets_get(struct net *net, int vrf, u16 port);
void mrs_sockets_put(struct mrs_sockets *sockets);

/* backlog.c */
void mrs_backlog_init(struct mrs_backlog *backlog);
int mrs_backlog_open(struct mrs_backlog *backlog, struct net *net);
void mrs_backlog_close(struct mrs_backlog *backlog);
bool mrs_has_room(struct mrv_plane *plane, struct mrn_engine *engine);
void mrs_backlog_add(struct mrs_backlog *backlog, struct sk_buff *skb);
void mrs_backlog_overflowed(struct mrs_backlog *backlog);

/* member.c */
int mrs_member_hook(struct mrv_plane *plane, struct net_device *netdev);
void mrs_member_unhook(struct mrv_plane *plane);
u8 mrs_arrival_plane(const struct mrv_device *dev, const struct sk_buff *skb);

/* router.c */
struct mrs_router {
	u8 mac[ETH_ALEN];
	bool known;		/* otherwise the bond's own neighbour entry is used */
	bool must_ask;
};

void mrs_router_find(struct mrv_plane *plane, const struct mrs_way *way, bool confirmed,
		     struct mrs_router *router);
void mrs_router_ask(struct mrv_plane *plane, const struct mrs_way *way);
bool mrs_router_overhear(struct mrv_plane *plane, const struct sk_buff *skb);

/* transmit.c */
void mrs_send(struct mrv_plane *plane, struct mrn_frame *frame);
void mrs_send_datagram(struct mrv_plane *plane, struct mrn_frame *frame);
void mrs_flush(void);
struct mrv_plane *mrs_transmitting_plane(void);
const u8 *mrs_transmitting_to(void);
void mrs_transmit_failed(int err);

/* zerocopy.c */
int mrs_zerocopy_init(void);
void mrs_zerocopy_exit(void);
void mrs_zerocopy_mark(struct sk_buff *skb);

/* receive.c */
void mrs_receive(const struct sock *sk, struct sk_buff *skb);
void mrs_receive_frame(struct sk_buff *skb);

/* icrc.c */
__le32 mrs_icrc(const struct sk_buff *skb, struct mrt_payload *at, u32 len);

#endif /* MRS_SOFT_H */
