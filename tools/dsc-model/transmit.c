// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From transmit descriptors to the wire. Segmentation and VLAN tags are not offered. */
#include "model.h"

static void append(struct function *fn, struct frame *frame, u64 address, u32 len)
{
	demand(fn, len, "an empty transmit buffer");
	demand(fn, len <= MAX_FRAME - frame->len, "a frame of more than %u bytes", MAX_FRAME);
	memcpy(frame->data + frame->len, dma(fn, address, len), len);
	frame->len += len;
}

static void read_list(struct function *fn, const struct queue *q, struct frame *frame, u32 count)
{
	const struct ionic_txq_sg_elem *elems;

	demand(fn, q->flags & IONIC_QINIT_F_SG && fn->session.lif.features & IONIC_ETH_HW_TX_SG,
	       "a gather list, whose feature was not granted");
	demand(fn, count <= (q->version ? IONIC_TX_MAX_SG_ELEMS_V1 : IONIC_TX_MAX_SG_ELEMS),
	       "a gather list of %u elements", count);
	elems = dma(fn, q->sg_ring + q->tail * sg_stride(q) * sizeof(*elems),
		    count * sizeof(*elems));
	for (const struct ionic_txq_sg_elem *elem = elems; elem < elems + count; elem++) {
		demand_reserved(fn, elem->rsvd);
		append(fn, frame, elem->addr, elem->len);
	}
	fn->count.tx_gathered++;
}

static void insert_checksum(struct function *fn, struct frame *frame, u32 start, u32 offset)
{
	u16 sum;

	demand(fn, fn->session.lif.features & IONIC_ETH_HW_TX_CSUM,
	       "a checksum, whose feature was not granted");
	demand(fn, start >= ETH_HLEN && start + offset + sizeof(sum) <= frame->len,
	       "a checksum outside the frame");
	sum = (u16)~ones_sum(frame->data + start, frame->len - start, 0) ?: U16_MAX;
	memcpy(frame->data + start + offset, &sum, sizeof(sum));
}

static void fetch(struct function *fn, const struct queue *q, struct frame *frame)
{
	struct ionic_txq_desc desc;
	u8 opcode, flags, count;
	u64 address;

	memcpy(&desc, dma(fn, q->ring + q->tail * sizeof(desc), sizeof(desc)), sizeof(desc));
	decode_txq_desc_cmd(desc.cmd, &opcode, &flags, &count, &address);
	demand(fn, opcode <= IONIC_TXQ_DESC_OPCODE_CSUM_PARTIAL && !desc.vlan_tci &&
	       !(flags & ~IONIC_TXQ_DESC_FLAG_ENCAP),
	       "transmit opcode %u with flags %#x, whose feature was not granted", opcode, flags);

	frame->len = 0;
	append(fn, frame, address, desc.len);
	if (count)
		read_list(fn, q, frame, count);
	demand(fn, frame->len >= ETH_HLEN, "a frame of %u bytes", frame->len);
	if (opcode == IONIC_TXQ_DESC_OPCODE_CSUM_PARTIAL)
		insert_checksum(fn, frame, desc.csum_start, desc.csum_offset);
	else
		demand(fn, !desc.csum_start && !desc.csum_offset, "offsets without a checksum");
}

/* Of the @count descriptors that end with @index. A false one repeats the one before. */
static void complete(struct function *fn, struct queue *q, u32 index, u32 count)
{
	struct ionic_txq_comp comp = { .comp_index = index };

	if (fn->set.bad_tx_index) {
		fn->set.bad_tx_index--;
		comp.comp_index = (index - count) % q->size;
	}
	queue_complete(fn, q, &comp);
}

void transmit_run(struct function *fn, struct queue *q)
{
	static struct frame frame;
	u32 unreported = 0;

	while (q->enabled && q->tail != q->head && !fn->set.hang) {
		struct ionic_lif_stats *stats = &lif_info(fn)->stats;
		u32 index = q->tail;

		fetch(fn, q, &frame);
		q->tail = queue_next(q, index);
		q->frames++;
		q->bytes += frame.len;
		stats->tx_ucast_packets++;
		stats->tx_ucast_bytes += frame.len;
		wire_send(fn, &frame);

		if (++unreported < fn->set.merge && q->tail != q->head) {
			fn->count.merged++;
		} else {
			complete(fn, q, index, unreported);
			unreported = 0;
		}
	}
}
