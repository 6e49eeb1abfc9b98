// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Transmit queues. A descriptor carries an sk_buff, or a frame whose headers lie
 * in the queue's own memory and whose pieces the card reads where they are.
 *
 * Senders move the head, under the lock. The channel's poll moves the tail.
 */
#include "dsc.h"

/* A queue has hung after this many doorbells without a completion: about five seconds. */
#define MAX_STALLS 400

static_assert(MRN_FRAME_PIECES <= MRD_LIST_ELEMS);

struct mrd_tx_slot {
	struct sk_buff *skb;	/* or NULL, and the slot holds a reference to each page */
	u32 count;
	struct {
		struct page *page;
		dma_addr_t dma;
		u32 len;
	} buffers[1 + MRD_LIST_ELEMS];
};

static struct device *tx_dma_dev(const struct mrd_txq *txq)
{
	return &txq->channel->fn->pdev->dev;
}

static bool is_for_stack(const struct mrd_txq *txq)
{
	return txq == &txq->channel->tx[MRD_TX_STACK];
}

static u32 tx_room(const struct mrd_txq *txq)
{
	/* Pairs with the release in retire_tx_slots(): the slots before the tail are free. */
	return txq->q.size - 1 - (READ_ONCE(txq->q.head) - smp_load_acquire(&txq->q.tail));
}

static bool map_buffer(struct mrd_txq *txq, struct mrd_tx_slot *slot, struct page *page, u32 offset,
		       u32 len)
{
	dma_addr_t dma = dma_map_page(tx_dma_dev(txq), page, offset, len, DMA_TO_DEVICE);

	if (unlikely(dma_mapping_error(tx_dma_dev(txq), dma)))
		return false;
	slot->buffers[slot->count].page = page;
	slot->buffers[slot->count].dma = dma;
	slot->buffers[slot->count++].len = len;
	return true;
}

static bool map_bytes(struct mrd_txq *txq, struct mrd_tx_slot *slot, const void *data, u32 len)
{
	return map_buffer(txq, slot, virt_to_page(data), offset_in_page(data), len);
}

static void unmap_slot(struct mrd_txq *txq, struct mrd_tx_slot *slot)
{
	u32 i;

	for (i = 0; i < slot->count; i++)
		dma_unmap_page(tx_dma_dev(txq), slot->buffers[i].dma, slot->buffers[i].len,
			       DMA_TO_DEVICE);
}

static struct mrd_tx_slot *begin_tx_slot(struct mrd_txq *txq, struct sk_buff *skb)
{
	struct mrd_tx_slot *slot = &txq->slots[mrd_slot(&txq->q, txq->q.head)];

	slot->skb = skb;
	slot->count = 0;
	return slot;
}

/*
 * Posts one packet of @len bytes. @desc has the length of its first buffer, which is at @dma.
 * The slot's buffers from number @first on become its gather list.
 */
static void post_tx_desc(struct mrd_txq *txq, struct mrd_tx_desc desc, dma_addr_t dma, u32 first,
			 u32 len)
{
	struct mrd_queue *q = &txq->q;
	u32 i, index = mrd_slot(q, q->head);
	const struct mrd_tx_slot *slot = &txq->slots[index];
	struct mrd_list_elem *elem = q->lists.cpu + index * q->list_size;

	for (i = first; i < slot->count; i++)
		*elem++ = (struct mrd_list_elem){
			.addr = cpu_to_le64(slot->buffers[i].dma),
			.len = cpu_to_le16(slot->buffers[i].len),
		};
	desc.cmd = cpu_to_le64((u64)dma << MRD_TX_ADDR_SHIFT |
			       (slot->count - first) << MRD_TX_ELEMS_SHIFT |
			       (desc.csum_start ? MRD_TX_CSUM : 0));
	((struct mrd_tx_desc *)q->rings.cpu)[index] = desc;
	/* Pairs with the acquire in mrd_tx_poll(), which then reads the slot. */
	smp_store_release(&q->head, q->head + 1);

	u64_stats_update_begin(&txq->syncp);
	u64_stats_inc(&txq->packets);
	u64_stats_add(&txq->bytes, len);
	u64_stats_update_end(&txq->syncp);
}

void mrd_tx_flush(struct mrd_txq *txq)
{
	spin_lock(&txq->lock);
	if (txq->rung != txq->q.head) {
		txq->rung = txq->q.head;
		mrd_queue_ring(&txq->q);
		mrd_expect_progress(txq->channel);
		u64_stats_update_begin(&txq->syncp);
		u64_stats_inc(&txq->doorbells);
		u64_stats_update_end(&txq->syncp);
	}
	spin_unlock(&txq->lock);
}

static bool post_frame(struct mrd_txq *txq, const void *header, u32 len,
		       const struct mrn_frame *frame)
{
	u32 i, offset = mrd_slot(&txq->q, txq->q.head) * MRD_HEADER_ROOM;
	struct mrd_tx_desc desc = { .len = cpu_to_le16(len) };
	struct mrd_tx_slot *slot = begin_tx_slot(txq, NULL);

	if (!frame->framing->ethertype) {
		desc.csum_start = cpu_to_le16(len - sizeof(struct udphdr));
		desc.csum_offset = cpu_to_le16(offsetof(struct udphdr, check));
	}
	for (i = 0; i < frame->count; i++) {
		if (unlikely(!map_bytes(txq, slot, frame->pieces[i].base, frame->pieces[i].len))) {
			unmap_slot(txq, slot);
			return false;
		}
	}
	memcpy(txq->headers.cpu + offset, header, len);
	post_tx_desc(txq, desc, txq->headers.dma + offset, 0, len + frame->len);
	return true;
}

/*
 * If @header ends with a UDP header, the card completes its checksum. On true, the
 * queue has taken the frame's references, and mrd_tx_flush() must follow.
 */
bool mrd_tx_frame(struct mrd_txq *txq, const void *header, u32 len, struct mrn_frame *frame)
{
	bool posted;

	spin_lock(&txq->lock);
	posted = tx_room(txq) && post_frame(txq, header, len, frame);
	spin_unlock(&txq->lock);
	return posted;
}

static bool post_skb(struct mrd_txq *txq, struct sk_buff *skb)
{
	struct mrd_tx_desc desc = { .len = cpu_to_le16(skb_headlen(skb)) };
	struct mrd_tx_slot *slot = begin_tx_slot(txq, skb);
	bool mapped = map_bytes(txq, slot, skb->data, skb_headlen(skb));
	u32 i;

	for (i = 0; mapped && i < skb_shinfo(skb)->nr_frags; i++) {
		const skb_frag_t *frag = &skb_shinfo(skb)->frags[i];

		if (skb_frag_size(frag))
			mapped = map_buffer(txq, slot, skb_frag_page(frag), skb_frag_off(frag),
					    skb_frag_size(frag));
	}
	if (unlikely(!mapped)) {
		unmap_slot(txq, slot);
		return false;
	}
	if (skb->ip_summed == CHECKSUM_PARTIAL) {
		desc.csum_start = cpu_to_le16(skb_checksum_start_offset(skb));
		desc.csum_offset = cpu_to_le16(skb->csum_offset);
	}
	skb_tx_timestamp(skb);
	post_tx_desc(txq, desc, slot->buffers[0].dma, 1, skb->len);
	return true;
}

static bool make_sendable(struct mrd_function *fn, struct sk_buff *skb)
{
	if (skb->len > fn->limits.max_mtu + VLAN_ETH_HLEN || !pskb_may_pull(skb, ETH_HLEN))
		return false;
	return skb_shinfo(skb)->nr_frags <= MRD_LIST_ELEMS || !skb_linearize(skb);
}

netdev_tx_t mrd_start_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct mrd_function *fn = netdev_priv(netdev);
	struct mrd_txq *txq = &fn->channels[0].tx[MRD_TX_STACK];
	bool posted = make_sendable(fn, skb), full;

	spin_lock(&txq->lock);
	posted = posted && tx_room(txq) && post_skb(txq, skb);
	full = !tx_room(txq);
	if (full)
		netif_stop_queue(netdev);
	spin_unlock(&txq->lock);

	if (unlikely(!posted)) {
		mrd_count(fn, MRD_C_TX_DROPPED);
		dev_kfree_skb_any(skb);
	}
	if (full || !netdev_xmit_more())
		mrd_tx_flush(txq);
	return NETDEV_TX_OK;
}

static void retire_tx_slots(struct mrd_txq *txq, u32 count)
{
	u32 i, tail = txq->q.tail;

	for (; count; count--, tail++) {
		struct mrd_tx_slot *slot = &txq->slots[mrd_slot(&txq->q, tail)];

		unmap_slot(txq, slot);
		if (slot->skb)
			dev_consume_skb_any(slot->skb);
		else
			for (i = 0; i < slot->count; i++)
				put_page(slot->buffers[i].page);
	}
	/* Pairs with the acquire in tx_room(). */
	smp_store_release(&txq->q.tail, tail);
}

/* Returns how many completions it read. Each can stand for many descriptors. */
u32 mrd_tx_poll(struct mrd_txq *txq, u32 budget)
{
	struct mrd_function *fn = txq->channel->fn;
	struct mrd_queue *q = &txq->q;
	struct mrd_comp comp;
	u32 done;

	for (done = 0; done < budget && !READ_ONCE(fn->broken) && mrd_queue_take(q, &comp);
	     done++) {
		u32 index = le16_to_cpu(comp.index), count = mrd_slot(q, index - q->tail) + 1;

		/* Pairs with the release in post_tx_desc(). */
		if (unlikely(index >= q->size || count > smp_load_acquire(&q->head) - q->tail)) {
			mrd_break(fn, "a transmit completion names no descriptor");
			break;
		}
		if (unlikely(comp.status))
			mrd_count(fn, MRD_C_TX_ERRORS);
		retire_tx_slots(txq, count);
	}

	if (done && is_for_stack(txq)) {
		spin_lock(&txq->lock);
		if (netif_queue_stopped(fn->netdev) && tx_room(txq) >= q->size / 4)
			netif_wake_queue(fn->netdev);
		spin_unlock(&txq->lock);
	}
	return done;
}

/* Rings again if nothing has completed since the last call. Returns whether work is left. */
bool mrd_tx_check(struct mrd_txq *txq)
{
	struct mrd_function *fn = txq->channel->fn;
	struct mrd_queue *q = &txq->q;
	bool busy;

	spin_lock(&txq->lock);
	busy = q->head != q->tail;
	if (busy && q->tail == q->checked) {
		mrd_queue_ring(q);
		mrd_count(fn, MRD_C_DOORBELLS_REPEATED);
		if (netif_carrier_ok(fn->netdev) && ++txq->stalls == MAX_STALLS)
			mrd_break(fn, "a transmit queue has hung");
	} else {
		txq->stalls = 0;
	}
	q->checked = q->tail;
	spin_unlock(&txq->lock);
	return busy;
}

int mrd_tx_create(struct mrd_txq *txq)
{
	struct mrd_function *fn = txq->channel->fn;

	txq->rung = 0;
	txq->stalls = 0;
	txq->q.list_size = fn->limits.tx_list_size;
	txq->slots = kvcalloc(fn->tx_ring, sizeof(*txq->slots), GFP_KERNEL);
	if (!txq->slots)
		return -ENOMEM;
	if (!is_for_stack(txq) &&
	    mrd_memory_alloc(fn, &txq->headers, fn->tx_ring * MRD_HEADER_ROOM))
		return -ENOMEM;
	return mrd_queue_create(fn, &txq->q, fn->tx_ring);
}

void mrd_tx_free(struct mrd_txq *txq)
{
	struct mrd_function *fn = txq->channel->fn;

	retire_tx_slots(txq, txq->q.head - txq->q.tail);
	mrd_queue_free(fn, &txq->q);
	mrd_memory_free(fn, &txq->headers);
	kvfree(txq->slots);
	txq->slots = NULL;
}
