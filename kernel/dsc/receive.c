// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receive queues. Each descriptor keeps its pages for the life of the queue:
 * verbs reads Meta-RoCE packets where they lie, and the stack gets copies of the
 * rest. So a shortage of memory can drop a packet, but never empties the ring.
 */
#include <linux/etherdevice.h>

#include "dsc.h"

/* The linear part of the sk_buff that the stack gets. The rest goes in single pages. */
#define MAX_LINEAR 1536

static_assert(MRD_RX_PAGES <= 1 + MRD_LIST_ELEMS);

struct mrd_rx_slot {
	struct page *pages[MRD_RX_PAGES];
	dma_addr_t dma[MRD_RX_PAGES];
};

static struct device *rx_dma_dev(const struct mrd_channel *ch)
{
	return &ch->fn->pdev->dev;
}

/* How much of @len bytes falls in a slot's page number @page. */
static u32 part_of(u32 len, u32 page)
{
	return min_t(u32, len - page * PAGE_SIZE, PAGE_SIZE);
}

static void open_slot(struct mrd_channel *ch, u32 index, struct mrd_packet *packet)
{
	const struct mrd_rx_slot *slot = &ch->rx.slots[index];
	u32 i;

	for (i = 0; i * PAGE_SIZE < packet->len; i++) {
		packet->pieces[i].base = page_address(slot->pages[i]);
		packet->pieces[i].len = part_of(packet->len, i);
		dma_sync_single_for_cpu(rx_dma_dev(ch), slot->dma[i], packet->pieces[i].len,
					DMA_FROM_DEVICE);
	}
}

/* Gives the card every descriptor that it has completed, and rings once. */
static void refill_rx_ring(struct mrd_channel *ch)
{
	struct mrd_queue *q = &ch->rx.q;
	u32 i;

	for (; q->head - q->tail < q->size - 1; q->head++) {
		const struct mrd_rx_slot *slot = &ch->rx.slots[mrd_slot(q, q->head)];

		for (i = 0; i * PAGE_SIZE < ch->rx.room; i++)
			dma_sync_single_for_device(rx_dma_dev(ch), slot->dma[i],
						   part_of(ch->rx.room, i), DMA_FROM_DEVICE);
	}
	mrd_queue_ring(q);
}

static struct sk_buff *copy_to_skb(const struct mrd_packet *packet)
{
	u32 i, linear = min_t(u32, packet->len, MAX_LINEAR), rest = packet->len - linear;
	struct sk_buff *skb;
	int err;

	skb = alloc_skb_with_frags(NET_SKB_PAD + NET_IP_ALIGN + linear, rest, 0, &err,
				   GFP_ATOMIC | __GFP_NOWARN);
	if (unlikely(!skb))
		return NULL;
	skb_reserve(skb, NET_SKB_PAD + NET_IP_ALIGN);
	skb_put(skb, linear);
	skb->data_len = rest;
	skb->len += rest;
	for (i = 0; i * PAGE_SIZE < packet->len; i++)
		skb_store_bits(skb, i * PAGE_SIZE, packet->pieces[i].base, packet->pieces[i].len);
	return skb;
}

static void pass_to_stack(struct mrd_channel *ch, const struct mrd_packet *packet,
			  const struct mrd_rx_comp *comp)
{
	struct net_device *netdev = ch->fn->netdev;
	struct sk_buff *skb = copy_to_skb(packet);

	if (unlikely(!skb)) {
		mrd_count(ch->fn, MRD_C_RX_DROPPED);
		return;
	}
	skb->protocol = eth_type_trans(skb, netdev);
	skb_record_rx_queue(skb, ch->rx.q.index);
	if (netdev->features & NETIF_F_RXCSUM && !(comp->type_color & MRD_RX_TUNNEL) &&
	    comp->csum_flags & (MRD_RX_TCP_OK | MRD_RX_UDP_OK))
		skb->ip_summed = CHECKSUM_UNNECESSARY;
	napi_gro_receive(&ch->napi, skb);
}

static void receive_packet(struct mrd_channel *ch, u32 index, const struct mrd_rx_comp *comp)
{
	struct mrd_packet packet = { .len = le16_to_cpu(comp->len) };
	struct mrd_rxq *rxq = &ch->rx;
	bool direct;

	if (unlikely(comp->status || packet.len < ETH_HLEN || packet.len > rxq->room)) {
		mrd_count(ch->fn, MRD_C_RX_ERRORS);
		return;
	}
	open_slot(ch, index, &packet);
	direct = !(comp->csum_flags & MRD_RX_UDP_BAD) && mrd_steer(ch, &packet);
	if (!direct)
		pass_to_stack(ch, &packet, comp);

	u64_stats_update_begin(&rxq->syncp);
	u64_stats_inc(&rxq->packets);
	u64_stats_add(&rxq->bytes, packet.len);
	u64_stats_add(&rxq->direct, direct);
	u64_stats_update_end(&rxq->syncp);
}

u32 mrd_rx_poll(struct mrd_channel *ch, u32 budget)
{
	struct mrd_queue *q = &ch->rx.q;
	struct mrd_rx_comp comp;
	u32 done;

	rcu_read_lock();
	for (done = 0; done < budget && !READ_ONCE(ch->fn->broken) && mrd_queue_take(q, &comp);
	     done++) {
		if (unlikely(q->tail == q->head ||
			     le16_to_cpu(comp.index) != mrd_slot(q, q->tail))) {
			mrd_break(ch->fn, "a receive completion is out of turn");
			break;
		}
		receive_packet(ch, mrd_slot(q, q->tail++), &comp);
	}
	mrd_steer_flush(ch);
	rcu_read_unlock();

	if (done)
		refill_rx_ring(ch);
	return done;
}

/* Rings again if nothing has arrived since the last call. */
void mrd_rx_check(struct mrd_channel *ch)
{
	struct mrd_queue *q = &ch->rx.q;

	if (q->tail == q->checked)
		mrd_queue_ring(q);
	q->checked = q->tail;
}

/* The pages start clear, because a wrong length from the card would show what they held. */
static int fill_slot(struct mrd_channel *ch, struct mrd_rx_slot *slot)
{
	struct device *dev = rx_dma_dev(ch);
	u32 i;

	for (i = 0; i * PAGE_SIZE < ch->rx.room; i++) {
		struct page *page = alloc_pages_node(dev_to_node(dev), GFP_KERNEL | __GFP_ZERO, 0);

		if (!page)
			return -ENOMEM;
		slot->dma[i] = dma_map_page(dev, page, 0, PAGE_SIZE, DMA_FROM_DEVICE);
		if (dma_mapping_error(dev, slot->dma[i])) {
			__free_page(page);
			return -ENOMEM;
		}
		slot->pages[i] = page;
	}
	return 0;
}

/* The card's scatter list ends at the first element that is zero. */
static void write_rx_desc(struct mrd_rxq *rxq, u32 index)
{
	struct mrd_list_elem *elem = rxq->q.lists.cpu + index * rxq->q.list_size;
	struct mrd_rx_desc *desc = (struct mrd_rx_desc *)rxq->q.rings.cpu + index;
	const struct mrd_rx_slot *slot = &rxq->slots[index];
	u32 i;

	desc->opcode = rxq->room > PAGE_SIZE ? MRD_RX_SCATTER : 0;
	desc->addr = cpu_to_le64(slot->dma[0]);
	desc->len = cpu_to_le16(part_of(rxq->room, 0));
	for (i = 1; i * PAGE_SIZE < rxq->room; i++, elem++) {
		elem->addr = cpu_to_le64(slot->dma[i]);
		elem->len = cpu_to_le16(part_of(rxq->room, i));
	}
}

int mrd_rx_create(struct mrd_channel *ch)
{
	struct mrd_function *fn = ch->fn;
	struct mrd_rxq *rxq = &ch->rx;
	int err;
	u32 i;

	rxq->room = fn->netdev->mtu + VLAN_ETH_HLEN;
	rxq->q.list_size = MRD_LIST_ELEMS * sizeof(struct mrd_list_elem);
	err = mrd_queue_create(fn, &rxq->q, fn->rx_ring);
	if (err)
		return err;
	rxq->slots = kvcalloc(rxq->q.size, sizeof(*rxq->slots), GFP_KERNEL);
	if (!rxq->slots)
		return -ENOMEM;
	for (i = 0; i < rxq->q.size; i++) {
		err = fill_slot(ch, &rxq->slots[i]);
		if (err)
			return err;
		write_rx_desc(rxq, i);
	}
	refill_rx_ring(ch);
	return 0;
}

void mrd_rx_free(struct mrd_channel *ch)
{
	struct mrd_rxq *rxq = &ch->rx;
	u32 i, page;

	for (i = 0; rxq->slots && i < rxq->q.size; i++) {
		const struct mrd_rx_slot *slot = &rxq->slots[i];

		for (page = 0; page < MRD_RX_PAGES && slot->pages[page]; page++) {
			dma_unmap_page(rx_dma_dev(ch), slot->dma[page], PAGE_SIZE, DMA_FROM_DEVICE);
			__free_page(slot->pages[page]);
		}
	}
	kvfree(rxq->slots);
	rxq->slots = NULL;
	mrd_queue_free(ch->fn, &rxq->q);
}
