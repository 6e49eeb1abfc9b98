// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The UDP sockets of one port, which the links of a namespace share. They only
 * receive, though transmit.c names one to make the stack ignore a path MTU.
 *
 * They are plain sockets, because the stack splits a batch before it gives it to
 * a tunnel's. Each packet is taken off the queue again by the softirq that put
 * it there.
 */
#include <net/udp.h>

#include "soft.h"

/* The stack takes a slower path once a socket's buffer is half full. */
#define BUFFER_SIZE SZ_64M

static const u16 families[] = { AF_INET, AF_INET6 };

struct listener {
	struct socket *sock;
	struct work_struct work;
};

struct mrs_sockets {
	struct list_head entry;
	struct net *net;
	unsigned int users;
	u16 port;
	struct listener listeners[ARRAY_SIZE(families)];
};

static DEFINE_MUTEX(sockets_lock);
static LIST_HEAD(all_sockets);

static bool receive_one(struct sock *sk)
{
	struct sk_buff *skb;
	int err;

	/* A pending error comes out in place of a packet, once. */
	do {
		skb = skb_recv_udp(sk, MSG_DONTWAIT, &err);
	} while (unlikely(!skb) && err != -EAGAIN);
	if (!skb)
		return false;
	mrs_receive(sock_net(sk), skb);
	consume_skb(skb);
	return true;
}

static void drain(struct work_struct *work)
{
	struct listener *listener = container_of(work, struct listener, work);
	bool more;

	do {
		local_bh_disable();
		more = receive_one(listener->sock->sk);
		local_bh_enable();
		cond_resched();
	} while (more);
}

static void data_ready(struct sock *sk)
{
	struct listener *listener = rcu_dereference_sk_user_data(sk);

	if (!listener)
		return;
	/* A tc action can turn a packet round while its sender holds an engine's lock. */
	if (unlikely(mrs_transmitting_plane()))
		schedule_work(&listener->work);
	else
		receive_one(sk);
}

static int set_option(struct socket *sock, int level, int option, int value)
{
	return sock->ops->setsockopt(sock, level, option, KERNEL_SOCKPTR(&value), sizeof(value));
}

static int configure(struct socket *sock, u16 family, u16 port)
{
	sock_set_rcvbuf(sock->sk, BUFFER_SIZE);
#ifdef CONFIG_NET_RX_BUSY_POLL
	sock->sk->sk_ll_usec = 0;
#endif
	/* The ICRC covers the IP header, which GRO keeps for only one packet. */
	if (port != ROCE_V2_UDP_DPORT && set_option(sock, SOL_UDP, UDP_GRO, 1))
		return -EOPNOTSUPP;
	if (family == AF_INET)
		return set_option(sock, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
	return set_option(sock, SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE) ?:
	       set_option(sock, SOL_IPV6, IPV6_V6ONLY, 1) ?:
	       set_option(sock, SOL_UDP, UDP_NO_CHECK6_RX, 1);
}

static int start_listener(struct listener *listener, struct net *net, u16 family, u16 port)
{
	/* With the wildcard address, a sockaddr_in is the start of this. */
	struct sockaddr_in6 any = {
		.sin6_family = family,
		.sin6_port = htons(port),
	};
	struct socket *sock;
	int err;

	INIT_WORK(&listener->work, drain);
	err = sock_create_kern(net, family, SOCK_DGRAM, IPPROTO_UDP, &sock);
	if (err)
		return err == -EAFNOSUPPORT && family == AF_INET6 ? 0 : err;
	listener->sock = sock;
	rcu_assign_sk_user_data(sock->sk, listener);
	sock->sk->sk_data_ready = data_ready;

	err = configure(sock, family, port) ?:
	      kernel_bind(sock, (struct COMPAT_SOCKADDR *)&any, sizeof(any));
	if (err == -EADDRINUSE)
		pr_err("metaroce: UDP port %u is in use%s\n", port,
		       port != ROCE_V2_UDP_DPORT ? "" :
		       "; rdma_rxe holds it in the initial namespace while it is loaded");
	return err;
}

static void destroy(struct mrs_sockets *sockets)
{
	struct listener *listener, *end = sockets->listeners + ARRAY_SIZE(families);

	for (listener = sockets->listeners; listener < end; listener++)
		if (listener->sock)
			rcu_assign_sk_user_data(listener->sock->sk, NULL);
	synchronize_net();
	for (listener = sockets->listeners; listener < end; listener++) {
		if (listener->sock) {
			cancel_work_sync(&listener->work);
			sock_release(listener->sock);
		}
	}
	/* The last packets to find a socket call data_ready(), which is in this module. */
	synchronize_net();
	kfree(sockets);
}

static struct mrs_sockets *find_or_create(struct net *net, u16 port)
{
	struct mrs_sockets *sockets;
	unsigned int i;
	int err;

	list_for_each_entry(sockets, &all_sockets, entry)
		if (net_eq(sockets->net, net) && sockets->port == port)
			return sockets;

	sockets = kzalloc(sizeof(*sockets), GFP_KERNEL);
	if (!sockets)
		return ERR_PTR(-ENOMEM);
	for (i = 0; i < ARRAY_SIZE(families); i++) {
		err = start_listener(&sockets->listeners[i], net, families[i], port);
		if (err) {
			destroy(sockets);
			return ERR_PTR(err);
		}
	}
	sockets->net = net;
	sockets->port = port;
	list_add(&sockets->entry, &all_sockets);
	return sockets;
}

struct mrs_sockets *mrs_sockets_get(struct net *net, u16 port)
{
	struct mrs_sockets *sockets;

	mutex_lock(&sockets_lock);
	sockets = find_or_create(net, port);
	if (!IS_ERR(sockets))
		sockets->users++;
	mutex_unlock(&sockets_lock);
	return sockets;
}

struct sock *mrs_sockets_sock(struct mrs_sockets *sockets, bool ipv4)
{
	struct socket *sock = sockets->listeners[ipv4 ? 0 : 1].sock;

	return sock ? sock->sk : NULL;
}

void mrs_sockets_put(struct mrs_sockets *sockets)
{
	mutex_lock(&sockets_lock);
	if (!--sockets->users) {
		list_del(&sockets->entry);
		destroy(sockets);
	}
	mutex_unlock(&sockets_lock);
}
