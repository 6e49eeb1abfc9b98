/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The back end that moves packets through the IP stack of any netdev. */
#ifndef MRS_SOFT_H
#define MRS_SOFT_H

#include "../verbs/device.h"

/* link.c */
int mrs_init(void);
void mrs_exit(void);
struct sock *mrs_link_sock(struct mrv_device *dev, bool ipv4);

/* socket.c */
struct mrs_sockets;
struct mrs_sockets *mrs_sockets_get(struct net *net, u16 port);
void mrs_sockets_put(struct mrs_sockets *sockets);
struct sock *mrs_sockets_sock(struct mrs_sockets *sockets, bool ipv4);

/* bond.c */
int mrs_add_plane(struct mrv_plane *plane, struct net_device *netdev);
void mrs_del_plane(struct mrv_plane *plane);
u8 mrs_arrival_plane(const struct mrv_device *dev);

/* transmit.c */
void mrs_send(struct mrv_plane *plane, struct mrv_route *route, struct mrv_frame *frame);
void mrs_send_datagram(struct mrv_plane *plane, struct mrv_route *route, struct mrv_frame *frame);
void mrs_flush(void);
struct mrv_plane *mrs_transmitting_plane(void);

/* zerocopy.c */
int mrs_zerocopy_init(void);
void mrs_zerocopy_exit(void);
void mrs_zerocopy_mark(struct sk_buff *skb);

/* receive.c */
void mrs_receive(const struct net *net, struct sk_buff *skb);

/* icrc.c */
__le32 mrs_icrc(const struct sk_buff *skb, struct mrt_payload *at, u32 len);

#endif /* MRS_SOFT_H */
