// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From the wire to receive descriptors: filters, RSS and scatter lists. */
#include "model.h"

static bool is_wanted(const struct lif *lif, const u8 *mac)
{
	static const u8 broadcast[ETH_ALEN] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff };
	bool group = mac[0] & 1;

	if (lif->rx_mode & IONIC_RX_MODE_F_PROMISC)
		return true;
	if (!memcmp(mac, broadcast, ETH_ALEN))
		return lif->rx_mode & IONIC_RX_MODE_F_BROADCAST;
	if (group && lif->rx_mode & IONIC_RX_MODE_F_ALLMULTI)
		return true;
	if (!(lif->rx_mode & (group ? IONIC_RX_MODE_F_MULTICAST : IONIC_RX_MODE_F_UNICAST)))
		return false;
	for (int i = 0; i < MAX_FILTERS; i++)
		if (lif->filters[i].used && !memcmp(lif->filters[i].mac, mac, ETH_ALEN))
			return true;
	return false;
}

/* Returns how much of @frame is then in memory. */
static u32 place(struct function *fn, const struct frame *frame, u32 done, u64 address, u32 room)
{
	u32 len = min(room, frame->len - done);

	memcpy(dma(fn, address, room), frame->data + done, len);
	return done + len;
}

static bool fill_buffers(struct function *fn, const struct queue *q, const struct frame *frame,
			 struct ionic_rxq_comp *comp)
{
	const struct ionic_rxq_sg_elem *elem;
	struct ionic_rxq_desc desc;
	u32 done;

	memcpy(&desc, dma(fn, q->ring + q->tail * sizeof(desc), sizeof(desc)), sizeof(desc));
	demand_reserved(fn, desc.rsvd);
	demand(fn, desc.opcode <= IONIC_RXQ_DESC_OPCODE_SG, "receive opcode %u", desc.opcode);
	demand(fn, desc.len, "an empty receive buffer");
	done = place(fn, frame, 0, desc.addr, desc.len);
	if (desc.opcode == IONIC_RXQ_DESC_OPCODE_SIMPLE)
		return done == frame->len;

	demand(fn, q->flags & IONIC_QINIT_F_SG, "a scatter list on a queue that has none");
	elem = dma(fn, q->sg_ring + q->tail * sizeof(struct ionic_rxq_sg_desc),
		   sizeof(struct ionic_rxq_sg_desc));
	for (; done < frame->len && comp->num_sg_elems < IONIC_RX_MAX_SG_ELEMS && elem->len;
	     elem++, comp->num_sg_elems++) {
		demand_reserved(fn, elem->rsvd);
		done = place(fn, frame, done, elem->addr, elem->len);
	}
	fn->count.rx_scattered += comp->num_sg_elems > 0;
	return done == frame->len;
}

static void describe(const struct lif *lif, const struct frame *frame, struct ionic_rxq_comp *comp)
{
	struct packet packet;

	packet_parse(&packet, frame);
	comp->len = frame->len;
	comp->pkt_type_color = packet.type;
	if (lif->features & IONIC_ETH_HW_RX_HASH)
		comp->rss_hash = packet_hash(&packet, lif->rss_types, lif->rss_key);
	if (lif->features & IONIC_ETH_HW_RX_CSUM) {
		comp->csum = ones_sum(frame->data + ETH_HLEN, frame->len - ETH_HLEN, 0);
		comp->csum_flags = packet.csum_flags | IONIC_RXQ_COMP_CSUM_F_CALC;
	}
}

static void falsify(struct function *fn, struct ionic_rxq_comp *comp)
{
	if (fn->set.bad_rx_index) {
		fn->set.bad_rx_index--;
		comp->comp_index = U16_MAX;
	} else if (fn->set.bad_rx_length) {
		comp->len = --fn->set.bad_rx_length % 2 ? 1 : U16_MAX;
	}
}

void receive(struct function *fn, const struct frame *frame)
{
	struct lif *lif = &fn->session.lif;
	struct ionic_rxq_comp comp = {};
	struct ionic_lif_stats *stats;
	struct queue *q;

	if (!lif->exists || !function_works(fn) || !is_wanted(lif, frame->data))
		return;
	stats = &lif_info(fn)->stats;
	describe(lif, frame, &comp);
	q = &lif->queues[IONIC_QTYPE_RXQ][lif->rss_table[comp.rss_hash % RSS_ENTRIES]];

	if (frame->len > lif->mtu + ETH_HLEN + VLAN_TAG_LEN) {
		stats->rx_ucast_drop_packets++;
	} else if (!q->enabled) {
		stats->rx_queue_disabled++;
	} else if (q->tail == q->head) {
		stats->rx_queue_empty++;
		fn->count.rx_ring_empty++;
	} else {
		if (!fill_buffers(fn, q, frame, &comp))
			comp.status = IONIC_RC_ERANGE;
		comp.comp_index = q->tail;
		q->tail = queue_next(q, q->tail);
		q->frames++;
		q->bytes += frame->len;
		stats->rx_ucast_packets++;
		stats->rx_ucast_bytes += frame->len;
		falsify(fn, &comp);
		queue_complete(fn, q, &comp);
	}
}
