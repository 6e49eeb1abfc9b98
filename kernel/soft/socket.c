// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The UDP sockets of one port, which the links of a namespace and VRF share. They only receive.
 *
 * They are plain sockets, because the stack splits a batch before it gives it to a
 * tunnel's. Each CPU has its own for each IP version, in one SO_REUSEPORT group, and
 * each packet is taken off the queue again by the softirq that put it there.
 */
#include <linux/filter.h>
#include <net/sock_reuseport.h>
#include <net/udp.h>

#include "soft.h"

/* The stack takes a slower path once a socket's buffer is half full. */
#define BUFFER_SIZE SZ_64M

struct listener {
	struct socket *sock;
	struct work_struct work;
};

struct mrs_sockets {
	struct list_head entry;
	struct net *net;
	int vrf;		/* its ifindex, or 0 */
	unsigned int users;
	u16 port;
	unsigned int count;
	struct listener listeners[];
};

static DEFINE_MUTEX(sockets_lock);
static LIST_HEAD(all_sockets);

static bool receive_one_skb(struct sock *sk)
{
	struct sk_buff *skb;
	int err;

	/* A pending error comes out in place of a packet, once. */
	do {
		skb = skb_recv_udp(sk, MSG_DONTWAIT, &err);
	} while (unlikely(!skb) && err != -EAGAIN);
	if (!skb)
		return false;
	mrs_receive(sk, skb);
	consume_skb(skb);
	return true;
}

static void drain_listener(struct work_struct *work)
{
	struct listener *listener = container_of(work, struct listener, work);
	bool more;

	do {
		local_bh_disable();
		more = receive_one_skb(listener->sock->sk);
		local_bh_enable();
		cond_resched();
	} while (more);
}

static void listener_data_ready(struct sock *sk)
{
	struct listener *listener = rcu_dereference_sk_user_data(sk);

	if (!listener)
		return;
	/*
	 * A tc action can redirect our own packet to ingress while this CPU is still sending it.
	 * Receiving it now would enter the open batch again, so a worker does.
	 */
	if (unlikely(mrs_transmitting_plane()))
		schedule_work(&listener->work);
	else
		receive_one_skb(sk);
}

static int configure_listener(struct socket *sock, u16 family, u16 port)
{
	/* SO_REUSEPORT admits sockets of one uid. No process has this one, so none can join. */
	SOCK_INODE(sock)->i_uid = INVALID_UID;
	sock->sk->sk_uid = INVALID_UID;
	sock_set_reuseport(sock->sk);
	/* Swap may depend on these packets. None stays queued, so they tie up no reserves. */
	sk_set_memalloc(sock->sk);
	sock_set_rcvbuf(sock->sk, BUFFER_SIZE);
#ifdef CONFIG_NET_RX_BUSY_POLL
	sock->sk->sk_ll_usec = 0;
#endif
	/* No GRO for RoCEv2: its ICRC covers each IP header, and GRO keeps only the first. */
	if (port != ROCE_V2_UDP_DPORT && mrs_set_option(sock, SOL_UDP, UDP_GRO, 1))
		return -EOPNOTSUPP;
	if (family == AF_INET)
		return 0;
	return mrs_set_option(sock, SOL_IPV6, IPV6_V6ONLY, 1) ?:
	       mrs_set_option(sock, SOL_UDP, UDP_NO_CHECK6_RX, 1);
}

static int start_listener(struct listener *listener, const struct mrs_sockets *sockets, u16 family)
{
	u16 port = sockets->port;
	/* With the wildcard address, a sockaddr_in is the start of this. */
	struct sockaddr_in6 any = {
		.sin6_family = family,
		.sin6_port = htons(port),
	};
	struct socket *sock;
	int err;

	INIT_WORK(&listener->work, drain_listener);
	err = sock_create_kern(sockets->net, family, SOCK_DGRAM, IPPROTO_UDP, &sock);
	if (err)
		return err;
	listener->sock = sock;
	rcu_assign_sk_user_data(sock->sk, listener);
	sock->sk->sk_data_ready = listener_data_ready;

	err = configure_listener(sock, family, port) ?:
	      sock_bindtoindex(sock->sk, sockets->vrf, true) ?:
	      kernel_bind(sock, (struct COMPAT_SOCKADDR *)&any, sizeof(any));
	if (err == -EADDRINUSE)
		pr_err("metaroce: UDP port %u is in use%s\n", port,
		       port != ROCE_V2_UDP_DPORT ? "" :
		       "; rdma_rxe holds it in the initial namespace while it is loaded");
	return err;
}

/* Has each packet go to the socket whose number is its CPU's. They were bound in that order. */
static int steer_by_cpu(struct sock *sk)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_CPU),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct sock_fprog_kern source = { ARRAY_SIZE(code), code };
	struct bpf_prog *prog;
	int err;

	err = bpf_prog_create(&prog, &source);
	if (err)
		return err;
	err = reuseport_attach_prog(sk, prog);
	if (err)
		bpf_prog_destroy(prog);
	return err;
}

static int start_group(struct mrs_sockets *sockets, u16 family)
{
	struct listener *first = &sockets->listeners[sockets->count];
	int cpu, err = 0;

	for (cpu = 0; cpu < nr_cpu_ids && !err; cpu++)
		err = start_listener(&sockets->listeners[sockets->count++], sockets, family);
	return err ?: steer_by_cpu(first->sock->sk);
}

static void destroy_sockets(struct mrs_sockets *sockets)
{
	struct listener *listener, *end = sockets->listeners + sockets->count;

	for (listener = sockets->listeners; listener < end; listener++)
		if (listener->sock)
			rcu_assign_sk_user_data(listener->sock->sk, NULL);
	synchronize_net();
	for (listener = sockets->listeners; listener < end; listener++) {
		if (listener->sock) {
			cancel_work_sync(&listener->work);
			sk_clear_memalloc(listener->sock->sk);
			sock_release(listener->sock);
		}
	}
	/* The last packets to find a socket call listener_data_ready(), which is in this module. */
	synchronize_net();
	kvfree(sockets);
}

static struct mrs_sockets *find_or_create_sockets(struct net *net, int vrf, u16 port)
{
	struct mrs_sockets *sockets;
	int err;

	list_for_each_entry(sockets, &all_sockets, entry)
		if (net_eq(sockets->net, net) && sockets->vrf == vrf && sockets->port == port)
			return sockets;

	sockets = kvzalloc(struct_size(sockets, listeners, 2 * nr_cpu_ids), GFP_KERNEL);
	if (!sockets)
		return ERR_PTR(-ENOMEM);
	sockets->net = net;
	sockets->vrf = vrf;
	sockets->port = port;
	err = start_group(sockets, AF_INET);
	if (!err && ipv6_mod_enabled())
		err = start_group(sockets, AF_INET6);
	if (err) {
		destroy_sockets(sockets);
		return ERR_PTR(err);
	}
	list_add(&sockets->entry, &all_sockets);
	return sockets;
}

struct mrs_sockets *mrs_sockets_get(struct net *net, int vrf, u16 port)
{
	struct mrs_sockets *sockets;

	mutex_lock(&sockets_lock);
	sockets = find_or_create_sockets(net, vrf, port);
	if (!IS_ERR(sockets))
		sockets->users++;
	mutex_unlock(&sockets_lock);
	return sockets;
}

void mrs_sockets_put(struct mrs_sockets *sockets)
{
	mutex_lock(&sockets_lock);
	if (!--sockets->users) {
		list_del(&sockets->entry);
		destroy_sockets(sockets);
	}
	mutex_unlock(&sockets_lock);
}
