// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From frames to sk_buffs, without a copy.
 *
 * A frame is one packet of the NIC's, as a list of pieces of pages. Frames of one flow and size
 * gather in a UDP GSO batch, of which each CPU has one open. A frame that does not fit, or
 * mrs_flush(), sends it down the IP stack. Every flow has a source port of its own, and no
 * socket, so the IP and UDP headers are built here.
 *
 * While the batch is in the stack, the hooks of member.c and the receive paths recognise it by
 * mrs_transmitting_plane(). Framings without IP skip the IP stack, one frame at a time.
 */
#include <linux/etherdevice.h>
#include <linux/jhash.h>
#include <net/ip.h>
#include <net/sch_generic.h>
#include <net/udp.h>

#include "soft.h"

#define MAX_SEGMENTS	64
#define MAX_BATCH_LEN	(IP_MAX_MTU - sizeof(struct ipv6hdr) - sizeof(struct udphdr))

struct batch {
	struct sk_buff *head;	/* or NULL */
	struct sk_buff *tail;	/* takes the fragments: @head, or the last of its frag_list */
	struct mrv_plane *plane;
	struct mrn_frame first;	/* its pieces are stale; only the last frame may be shorter */
	struct mrs_way way;	/* @head holds its dst */
	const u8 *router;	/* the MAC address that a bond's member is to send it to, or NULL */
	u32 count;
	u32 max_count;
	u16 port;
	bool may_chain;
	bool on_virtual;	/* its netdev takes chains whole, as only virtual ones do */
	bool counted;		/* in the plane's backlog */
	struct task_struct *transmitter; /* under PREEMPT_RT, others can run on the CPU meanwhile */
};

static DEFINE_PER_CPU(struct batch, batches);

/* NULL unless the caller is inside the IP stack with a batch. */
struct mrv_plane *mrs_transmitting_plane(void)
{
	return this_cpu_read(batches.transmitter) == current ? this_cpu_read(batches.plane) : NULL;
}

const u8 *mrs_transmitting_to(void)
{
	return this_cpu_read(batches.router);
}

/* Does @piece start where the last fragment ends, in the same folio? */
static bool continues_last_frag(const struct sk_buff *skb, const struct mrt_piece *piece)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);
	const skb_frag_t *last;

	if (!shinfo->nr_frags)
		return false;
	last = &shinfo->frags[shinfo->nr_frags - 1];
	return skb_frag_address(last) + skb_frag_size(last) == piece->base &&
	       compound_head(skb_frag_page(last)) == virt_to_head_page(piece->base);
}

static void add_fragments(struct batch *batch, struct mrn_frame *frame)
{
	struct skb_shared_info *shinfo = skb_shinfo(batch->tail);
	struct sk_buff *skb = batch->tail;
	u32 i;

	for (i = 0; i < frame->count; i++) {
		const struct mrt_piece *piece = &frame->pieces[i];
		/* Not the head of a huge page, from which an offset can exceed 32 bits. */
		struct page *page = virt_to_page(piece->base);

		if (continues_last_frag(skb, piece)) {
			skb_frag_size_add(&shinfo->frags[shinfo->nr_frags - 1], piece->len);
			put_page(page);
		} else {
			skb_fill_page_desc_noacc(skb, shinfo->nr_frags, page,
						 offset_in_page(piece->base), piece->len);
		}
	}
	if (frame->borrowed) {
		shinfo->flags |= SKBFL_SHARED_FRAG;
		skb_shinfo(batch->head)->flags |= SKBFL_SHARED_FRAG;
		if (!batch->on_virtual)
			mrs_zerocopy_mark(skb);
	}
	skb_len_add(skb, frame->len);
	if (skb != batch->head)
		skb_len_add(batch->head, frame->len);
	batch->count++;
}

static bool skb_fits_frame(const struct sk_buff *skb, const struct mrn_frame *frame)
{
	return skb_shinfo(skb)->nr_frags + frame->count - continues_last_frag(skb, frame->pieces) <=
	       MAX_SKB_FRAGS;
}

/*
 * Starts another sk_buff on the frag_list, when the last has no fragments left. This happens
 * only between frames, because segmentation needs each member to start with a packet.
 */
static bool chain_skb(struct batch *batch)
{
	struct sk_buff *skb = batch->may_chain ? alloc_skb(0, mrh_gfp(false)) : NULL;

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

static bool is_same_flow(const struct mrn_frame *a, const struct mrn_frame *b)
{
	return a->entropy == b->entropy && a->qpn == b->qpn && a->tos == b->tos &&
	       a->control == b->control && a->route.hop_limit == b->route.hop_limit &&
	       mrn_same_ends(&a->route, &b->route);
}

static bool frame_extends_batch(struct batch *batch, struct mrv_plane *plane,
				const struct mrn_frame *frame)
{
	u32 size = batch->first.len;

	return batch->head && plane == batch->plane && is_same_flow(frame, &batch->first) &&
	       frame->len <= size && batch->count < batch->max_count &&
	       batch->head->len == batch->count * size &&
	       (skb_fits_frame(batch->tail, frame) || chain_skb(batch));
}

static bool begin_batch(struct batch *batch, struct mrv_plane *plane, struct mrn_frame *frame,
			u16 port)
{
	const struct mrs_way *way = mrs_way_get(plane, frame, port);
	struct net_device *netdev;
	struct dst_entry *dst;
	u32 headroom, longest;
	struct sk_buff *skb;

	if (unlikely(!way))
		goto drop;
	dst = way->dst;
	netdev = READ_ONCE(dst->dev);
	headroom = LL_RESERVED_SPACE(netdev) + dst->header_len + mrn_route_overhead(&frame->route);
	skb = alloc_skb(headroom, mrh_gfp(frame->vital));
	if (unlikely(!skb))
		goto drop;
	skb_reserve(skb, headroom);
	skb_dst_set(skb, dst_clone(dst));

	longest = min_t(u32, READ_ONCE(netdev->gso_max_size) - MAX_HEADER, MAX_BATCH_LEN);
	batch->head = skb;
	batch->tail = skb;
	batch->plane = plane;
	batch->first = *frame;
	batch->way = *way;
	batch->count = 0;
	/* IPsec does not segment UDP. */
	batch->max_count = dst_xfrm(dst) ? 1 : min_t(u32, longest / frame->len, MAX_SEGMENTS);
	batch->port = port;
	batch->on_virtual = netdev->features & NETIF_F_FRAGLIST;
	/*
	 * The stack would segment a frag_list in software before a card could. So chain only if
	 * the netdev takes it whole, or has no UDP segmentation to lose.
	 */
	batch->may_chain = batch->on_virtual || !(netdev->features & NETIF_F_GSO_UDP_L4);
	batch->counted = false;
	add_fragments(batch, frame);
	return true;

drop:
	mrn_count(&plane->dev->nic, MRT_C_TX_DROPPED);
	mrn_host_frame_drop(frame);
	return false;
}

static void push_headers(const struct batch *batch)
{
	const struct mrn_frame *first = &batch->first;
	u32 overhead = mrn_route_overhead(&first->route);
	struct sk_buff *skb = batch->head;
	const struct udphdr udp = {
		.source = htons(first->entropy),
		.dest = htons(batch->port),
		.len = htons(sizeof(udp) + skb->len),
	};

	mrs_write_headers(first, &batch->way, skb_push(skb, overhead), &udp);
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, overhead - sizeof(udp));
	skb->protocol = mrn_route_is_ipv4(&first->route) ? htons(ETH_P_IP) : htons(ETH_P_IPV6);
}

static void set_offloads(const struct batch *batch)
{
	struct sk_buff *skb = batch->head;

	mrs_seed_checksum(&batch->way.route, udp_hdr(skb));
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);

	if (batch->count > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = batch->first.len;
		skb_shinfo(skb)->gso_segs = batch->count;
	}
}

/*
 * XPS chooses a transmit queue by the CPU that an sk_buff names as its sender. Any CPU
 * can send a flow, so each flow names one CPU for good. Without XPS the hash chooses.
 *
 * Acks name the CPU on which their flow arrives. A tap, like a card's flow director, moves
 * a flow to the queue that answers it, and would reorder what is already in the old one.
 */
static void set_queue_hints(const struct batch *batch)
{
	const struct mrn_frame *first = &batch->first;
	struct sk_buff *skb = batch->head;
	u32 hash = jhash_2words(first->qpn, first->entropy, first->control) | 1;

	skb_set_hash(skb, hash, PKT_HASH_TYPE_L4);
#ifdef CONFIG_XPS
	skb->sender_cpu = first->queue ?: 1 + reciprocal_scale(hash, num_online_cpus());
#endif
	if (first->control)
		skb->priority = TC_PRIO_CONTROL;
	skb_set_dst_pending_confirm(skb, first->confirmed);
}

static bool has_qdisc(const struct net_device *netdev)
{
	return netdev && rcu_dereference(netdev_get_tx_queue(netdev, 0)->qdisc)->enqueue;
}

/*
 * Is the next hop resolved? If not, the packet may wait for seconds. It must then neither count
 * in the backlog, which would block the whole plane, nor borrow pages, which would hold up a
 * completion.
 */
static bool has_neighbour(const struct batch *batch)
{
	struct neighbour *neighbour;
	bool valid;

	if (batch->first.confirmed)
		return true;
	neighbour = mrs_way_neighbour(&batch->way);
	if (!neighbour)
		return false;
	valid = READ_ONCE(neighbour->nud_state) & NUD_VALID;
	neigh_release(neighbour);
	return valid;
}

/*
 * Makes the plane's socket the owner of the batch, in two cases. Data that goes to a qdisc is
 * charged to it: see backlog.c. And the stack would drop a packet that exceeds a learnt path
 * MTU, which may be another path's (see mrs_way_mtu()), unless its owner probes the MTU as that
 * socket does. A packet that exceeds the route's own MTU gets no owner, so that it is dropped.
 */
static void choose_skb_owner(struct batch *batch)
{
	struct net_device *netdev = rcu_dereference(batch->plane->netdev);
	struct mrs_backlog *backlog = &mrs_plane(batch->plane)->backlog;
	const struct mrn_route *route = &batch->first.route;
	u32 len = mrn_route_overhead(route) + batch->first.len;
	struct sk_buff *skb = batch->head;
	struct dst_entry *dst = skb_dst(skb);
	bool exceeds = len > dst_mtu(dst);

	if (!netdev || (unlikely(exceeds) && len > mrs_way_mtu(&batch->way)))
		return;
	batch->counted = !batch->first.control && batch->port != ROCE_V2_UDP_DPORT &&
			 (has_qdisc(netdev) || has_qdisc(READ_ONCE(dst->dev))) &&
			 has_neighbour(batch);
	if (batch->counted) {
		mrs_backlog_add(backlog, skb);
	} else if (unlikely(exceeds)) {
		sock_hold(backlog->sock->sk);
		skb->sk = backlog->sock->sk;
		skb->destructor = sock_efree;
	}
}

/* The batch that is on its way down has met @err, an errno or a NET_XMIT code. */
void mrs_transmit_failed(int err)
{
	struct batch *batch = this_cpu_ptr(&batches);

	if (batch->counted && (err > 0 || err == -ENOBUFS))
		mrs_backlog_overflowed(&mrs_plane(batch->plane)->backlog);
	if (net_xmit_eval(err))
		mrn_count_many(&batch->plane->dev->nic, MRT_C_TX_DROPPED, batch->count);
}

/* Delivers to this host without the loopback netdev, which a container may leave down. */
static int loop_back_batch(const struct batch *batch, struct sk_buff *skb)
{
	struct net *net = batch->way.net;
	bool ipv4 = skb->protocol == htons(ETH_P_IP);

	skb->dev = dev_get_by_index_rcu(net, batch->way.route.ifindex);
	if (!skb->dev) {
		kfree_skb(skb);
		return -ENODEV;
	}
	if (ipv4)
		ip_send_check(ip_hdr(skb));
	return NF_HOOK(ipv4 ? NFPROTO_IPV4 : NFPROTO_IPV6, NF_INET_LOCAL_OUT, net, skb->sk, skb,
		       NULL, net->loopback_dev, dev_loopback_xmit);
}

static int pass_to_ip_stack(const struct batch *batch, struct sk_buff *skb)
{
	const struct net_device *netdev = READ_ONCE(batch->way.dst->dev);

	if (unlikely(netdev->flags & IFF_LOOPBACK) && !netif_running(netdev))
		return loop_back_batch(batch, skb);
	if (skb->protocol == htons(ETH_P_IP))
		return ip_local_out(batch->way.net, skb->sk, skb);
	return ip6_local_out(batch->way.net, skb->sk, skb);
}

static void transmit_batch(struct batch *batch)
{
	struct sk_buff *skb = batch->head;
	struct mrs_router router;
	int err;

	set_queue_hints(batch);
	if (skb_has_shared_frag(skb) && unlikely(!has_neighbour(batch)) && skb_linearize(skb)) {
		batch->head = NULL;
		kfree_skb(skb);
		mrs_transmit_failed(-ENOMEM);
		return;
	}
	choose_skb_owner(batch);
	mrs_router_find(batch->plane, &batch->way, batch->first.confirmed, &router);
	batch->head = NULL;
	batch->transmitter = current;
	if (unlikely(router.must_ask))
		mrs_router_ask(batch->plane, &batch->way);
	batch->router = router.known ? router.mac : NULL;
	err = pass_to_ip_stack(batch, skb);
	batch->router = NULL;
	batch->transmitter = NULL;
	if (unlikely(err))
		mrs_transmit_failed(err);
}

void mrs_flush(void)
{
	struct batch *batch = this_cpu_ptr(&batches);

	if (!batch->head)
		return;
	push_headers(batch);
	set_offloads(batch);
	transmit_batch(batch);
}

static int pass_to_link(struct batch *batch, struct sk_buff *skb, const struct mrs_hop *hop)
{
	struct net_device *member = rcu_dereference(batch->plane->netdev);
	int err;

	if (hop->local) {
		skb->protocol = eth_type_trans(skb, hop->netdev);
		return netif_rx(skb) == NET_RX_SUCCESS ? 0 : -ENOBUFS;
	}
	batch->counted = member && !batch->first.control &&
			 (has_qdisc(member) || has_qdisc(hop->netdev));
	if (batch->counted)
		mrs_backlog_add(&mrs_plane(batch->plane)->backlog, skb);
	batch->transmitter = current;
	err = dev_queue_xmit(skb);
	batch->transmitter = NULL;
	return err;
}

/* GSO cannot segment frames without IP, so each is a batch of its own. */
static void send_without_ip(struct batch *batch, struct mrv_plane *plane, struct mrn_frame *frame)
{
	u16 type = frame->framing->ethertype;
	struct sk_buff *skb = NULL;
	struct mrs_hop hop;
	int err;

	if (likely(!mrs_hop_find(plane, frame, &hop) && frame->len <= READ_ONCE(hop.netdev->mtu)))
		skb = alloc_skb(LL_RESERVED_SPACE(hop.netdev), mrh_gfp(frame->vital));
	if (unlikely(!skb)) {
		mrn_count(&plane->dev->nic, MRT_C_TX_DROPPED);
		mrn_host_frame_drop(frame);
		return;
	}
	skb_reserve(skb, LL_RESERVED_SPACE(hop.netdev));
	skb->dev = hop.netdev;
	skb->protocol = htons(type);
	skb_reset_network_header(skb);
	*batch = (struct batch){
		.head = skb, .tail = skb, .plane = plane, .first = *frame,
		.on_virtual = hop.local || hop.netdev->features & NETIF_F_FRAGLIST,
	};
	add_fragments(batch, frame);
	set_queue_hints(batch);
	batch->head = NULL;
	if (unlikely(dev_hard_header(skb, hop.netdev, type, hop.mac, NULL, skb->len) < 0)) {
		kfree_skb(skb);
		err = -EINVAL;
	} else {
		err = pass_to_link(batch, skb, &hop);
	}
	if (unlikely(err))
		mrs_transmit_failed(err);
}

void mrs_send(struct mrv_plane *plane, struct mrn_frame *frame)
{
	struct batch *batch = this_cpu_ptr(&batches);

	if (frame->framing->ethertype) {
		mrs_flush();
		send_without_ip(batch, plane, frame);
		return;
	}
	if (frame_extends_batch(batch, plane, frame)) {
		add_fragments(batch, frame);
		return;
	}
	mrs_flush();
	begin_batch(batch, plane, frame, mrv_wire_port(plane->dev));
}

void mrs_send_datagram(struct mrv_plane *plane, struct mrn_frame *frame)
{
	struct mrt_payload start = { .piece = frame->pieces };
	struct batch *batch = this_cpu_ptr(&batches);

	mrs_flush();
	if (!begin_batch(batch, plane, frame, ROCE_V2_UDP_DPORT))
		return;
	push_headers(batch);
	put_unaligned(mrs_icrc(batch->head, &start, frame->len - MRT_CRC_LEN),
		      (__le32 *)frame->trailer);
	transmit_batch(batch);
}
