// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From frames to sk_buffs, without a copy.
 *
 * Frames of one flow and size gather in a UDP GSO batch, one per CPU. Every flow
 * has a source port of its own, and no socket, so the IP and UDP headers are
 * built here.
 */
#include <net/ip.h>
#include <net/udp.h>

#include "soft.h"

#define MAX_SEGMENTS	64
#define MAX_BATCH_LEN	(IP_MAX_MTU - sizeof(struct ipv6hdr) - sizeof(struct udphdr))

struct batch {
	struct sk_buff *head;	/* or NULL */
	struct sk_buff *tail;	/* takes the fragments: @head, or the last of its frag_list */
	struct mrv_plane *plane;
	const void *route_id;
	struct mrv_route route;	/* a copy, whose cache is not ours */
	u32 size;		/* of each packet but the last */
	u32 count;
	u32 max_count;
	u16 entropy;
	u16 port;
	u8 tos;
	bool may_chain;
	struct task_struct *transmitter; /* under PREEMPT_RT, others can run on the CPU meanwhile */
};

static DEFINE_PER_CPU(struct batch, batches);

/* NULL unless the caller is inside the IP stack with a batch. */
struct mrv_plane *mrs_transmitting_plane(void)
{
	return this_cpu_read(batches.transmitter) == current ? this_cpu_read(batches.plane) : NULL;
}

static void add_fragments(struct batch *batch, struct mrv_frame *frame)
{
	struct skb_shared_info *shinfo = skb_shinfo(batch->tail);
	struct sk_buff *skb = batch->tail;
	u32 i;

	for (i = 0; i < frame->count; i++) {
		const struct mrt_piece *piece = &frame->pieces[i];
		struct page *page = virt_to_head_page(piece->base);
		u32 offset = piece->base - (const u8 *)page_address(page);

		if (skb_can_coalesce(skb, shinfo->nr_frags, page, offset)) {
			skb_frag_size_add(&shinfo->frags[shinfo->nr_frags - 1], piece->len);
			put_page(page);
		} else {
			skb_fill_page_desc_noacc(skb, shinfo->nr_frags, page, offset, piece->len);
		}
	}
	if (frame->borrowed) {
		shinfo->flags |= SKBFL_SHARED_FRAG;
		skb_shinfo(batch->head)->flags |= SKBFL_SHARED_FRAG;
		/* Netdevs that take chains are virtual ones, where a mark would cost a copy. */
		if (!batch->may_chain)
			mrs_zerocopy_mark(skb);
	}
	skb_len_add(skb, frame->len);
	if (skb != batch->head)
		skb_len_add(batch->head, frame->len);
	batch->count++;
}

static bool has_room(const struct sk_buff *skb, const struct mrv_frame *frame)
{
	struct page *page = virt_to_head_page(frame->pieces[0].base);
	u32 offset = frame->pieces[0].base - (const u8 *)page_address(page);
	u32 used = skb_shinfo(skb)->nr_frags;

	return used + frame->count - skb_can_coalesce((struct sk_buff *)skb, used, page, offset) <=
	       MAX_SKB_FRAGS;
}

/* Segmentation needs each member of a frag_list to start with a packet. */
static bool chain(struct batch *batch)
{
	struct sk_buff *skb = batch->may_chain ? alloc_skb(0, GFP_ATOMIC | __GFP_NOWARN) : NULL;

	if (!skb)
		return false;
	if (batch->tail == batch->head)
		skb_shinfo(batch->head)->frag_list = skb;
	else
		batch->tail->next = skb;
	batch->tail = skb;
	batch->head->truesize += skb->truesize;
	return true;
}

static bool extends(struct batch *batch, struct mrv_plane *plane, const struct mrv_route *route,
		    const struct mrv_frame *frame)
{
	return batch->head && plane == batch->plane && route == batch->route_id &&
	       frame->entropy == batch->entropy && frame->tos == batch->tos &&
	       frame->len <= batch->size &&
	       batch->count < batch->max_count && batch->head->len == batch->count * batch->size &&
	       (has_room(batch->tail, frame) || chain(batch));
}

static bool begin(struct batch *batch, struct mrv_plane *plane, struct mrv_route *route,
		  struct mrv_frame *frame, u16 port)
{
	struct dst_entry *dst = mrv_route_get(plane->dev, route, frame, port);
	u32 headroom, longest;
	struct net_device *netdev;
	struct sk_buff *skb;

	if (unlikely(!dst))
		goto drop;
	netdev = READ_ONCE(dst->dev);
	headroom = LL_RESERVED_SPACE(netdev) + dst->header_len + mrv_route_overhead(route);
	skb = alloc_skb(headroom, GFP_ATOMIC | __GFP_NOWARN);
	if (unlikely(!skb))
		goto drop;
	skb_reserve(skb, headroom);
	skb_dst_set(skb, dst_clone(dst));

	longest = min_t(u32, READ_ONCE(netdev->gso_max_size) - MAX_HEADER, MAX_BATCH_LEN);
	*batch = (struct batch){
		.head = skb,
		.tail = skb,
		.plane = plane,
		.route_id = route,
		.route = *route,
		.size = frame->len,
		/* IPsec does not segment UDP. */
		.max_count = dst_xfrm(dst) ? 1 : min_t(u32, longest / frame->len, MAX_SEGMENTS),
		.entropy = frame->entropy,
		.port = port,
		.tos = frame->tos,
		.may_chain = netdev->features & NETIF_F_FRAGLIST,
	};
	add_fragments(batch, frame);
	return true;

drop:
	mrv_count(plane->dev, MRT_C_TX_DROPPED);
	mrv_frame_drop(frame);
	return false;
}

static void push_headers(const struct batch *batch)
{
	const struct mrv_route *route = &batch->route;
	u32 overhead = mrv_route_overhead(route);
	struct sk_buff *skb = batch->head;
	const struct udphdr udp = {
		.source = htons(batch->entropy),
		.dest = htons(batch->port),
		.len = htons(sizeof(udp) + skb->len),
	};

	mrv_route_write(route, skb_dst(skb), skb_push(skb, overhead), batch->tos, &udp);
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, overhead - sizeof(udp));
	skb->protocol = mrv_route_is_ipv4(route) ? htons(ETH_P_IP) : htons(ETH_P_IPV6);
}

static void offload(const struct batch *batch)
{
	struct sk_buff *skb = batch->head;

	mrv_route_seed_checksum(&batch->route, udp_hdr(skb));
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);

	if (batch->count > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = batch->size;
		skb_shinfo(skb)->gso_segs = batch->count;
	}
}

/*
 * The stack drops what exceeds the path MTU that it has learnt, which may be another
 * path's (see mrv_route_mtu()), unless the packet belongs to a socket that probes.
 */
static void override_path_mtu(const struct batch *batch)
{
	u32 len = mrv_route_overhead(&batch->route) + batch->size;
	struct sk_buff *skb = batch->head;
	struct sock *sk;

	if (likely(len <= dst_mtu(skb_dst(skb))) ||
	    len > mrv_route_mtu(&batch->route, skb_dst(skb)))
		return;
	sk = mrs_link_sock(batch->plane->dev, mrv_route_is_ipv4(&batch->route));
	if (!sk)
		return;
	sock_hold(sk);
	skb->sk = sk;
	skb->destructor = sock_efree;
}

static void transmit(struct batch *batch)
{
	struct mrv_device *dev = batch->plane->dev;
	struct sk_buff *skb = batch->head;
	int err;

	override_path_mtu(batch);
	batch->head = NULL;
	batch->transmitter = current;
	if (skb->protocol == htons(ETH_P_IP))
		err = ip_local_out(dev->net, skb->sk, skb);
	else
		err = ip6_local_out(dev->net, skb->sk, skb);
	batch->transmitter = NULL;
	if (unlikely(net_xmit_eval(err)))
		mrv_count_many(dev, MRT_C_TX_DROPPED, batch->count);
}

void mrs_flush(void)
{
	struct batch *batch = this_cpu_ptr(&batches);

	if (!batch->head)
		return;
	rcu_read_lock();
	push_headers(batch);
	offload(batch);
	transmit(batch);
	rcu_read_unlock();
}

void mrs_send(struct mrv_plane *plane, struct mrv_route *route, struct mrv_frame *frame)
{
	struct batch *batch = this_cpu_ptr(&batches);

	if (extends(batch, plane, route, frame)) {
		add_fragments(batch, frame);
		return;
	}
	mrs_flush();
	rcu_read_lock();
	begin(batch, plane, route, frame, READ_ONCE(plane->dev->udp_port));
	rcu_read_unlock();
}

void mrs_send_datagram(struct mrv_plane *plane, struct mrv_route *route, struct mrv_frame *frame)
{
	struct mrt_payload start = { .piece = frame->pieces };
	struct batch *batch = this_cpu_ptr(&batches);

	mrs_flush();
	rcu_read_lock();
	if (begin(batch, plane, route, frame, ROCE_V2_UDP_DPORT)) {
		push_headers(batch);
		put_unaligned(mrs_icrc(batch->head, &start, frame->len - MRT_CRC_LEN),
			      (__le32 *)frame->crc);
		transmit(batch);
	}
	rcu_read_unlock();
}
