// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queues: making them, their doorbells, and their completions. */
#include <inttypes.h>

#include "model.h"

#define COMPLETION_SIZE	sizeof(struct ionic_admin_comp)
#define EVENT_SIZE	sizeof(union ionic_notifyq_comp)
#define ALLOWED_FLAGS	(IONIC_QINIT_F_IRQ | IONIC_QINIT_F_ENA | IONIC_QINIT_F_SG)

/* With odd_ids. A wrong guess at one type then finds another, and no index fits 16 bits. */
#define ODD_TYPE(type)		(QUEUE_TYPES - (type))
#define ODD_INDEX(index)	(0x30507 - 3 * (index))

static struct queue *queue_of(struct function *fn, u16 lif, u8 type, u32 index)
{
	demand(fn, index < queues_offered(type), "there is no queue %u of type %u", index, type);
	return &lif_of(fn, lif)->queues[type][index];
}

/* In elements. Receive queues and version 0 of transmit queues agree. */
u32 sg_stride(const struct queue *q)
{
	return q->version ? IONIC_TX_SG_DESC_STRIDE_V1 : IONIC_TX_SG_DESC_STRIDE;
}

static void *ring_at(struct function *fn, u64 address, u64 len)
{
	demand(fn, !(address % PAGE), "a ring at %#" PRIx64 " does not start a page", address);
	return dma(fn, address, len);
}

static void check_rings(struct function *fn, struct queue *q)
{
	u64 len = q->size * COMPLETION_SIZE;
	const u8 *completions;

	switch (q->type) {
	case IONIC_QTYPE_ADMINQ:
		ring_at(fn, q->ring, q->size * sizeof(struct ionic_admin_cmd));
		break;
	case IONIC_QTYPE_NOTIFYQ:
		/* Its events start on the page after its unused descriptors. */
		len = q->size * sizeof(struct ionic_notifyq_cmd);
		ring_at(fn, q->ring, len);
		q->completions = q->ring + DIV_ROUND_UP(len, PAGE) * PAGE;
		len = q->size * EVENT_SIZE;
		break;
	default:
		ring_at(fn, q->ring, q->size * sizeof(struct ionic_txq_desc));
	}
	if (q->flags & IONIC_QINIT_F_SG)
		ring_at(fn, q->sg_ring, q->size * sg_stride(q) * sizeof(struct ionic_txq_sg_elem));

	completions = ring_at(fn, q->completions, len);
	for (u64 i = 0; i < len; i++)
		demand(fn, !completions[i], "a new queue has stale completions");
}

u8 q_init(struct function *fn, const void *command, void *completion)
{
	const struct ionic_q_init_cmd *cmd = command;
	struct queue *q = queue_of(fn, cmd->lif_index, cmd->type, cmd->index);
	struct ionic_q_init_comp *comp = completion;

	demand_reserved(fn, cmd->rsvd);
	demand_reserved(fn, cmd->rsvd1);
	demand_reserved(fn, cmd->rsvd2);
	demand(fn, !q->enabled, "Q_INIT of a queue that is enabled");
	demand(fn, cmd->ver <= newest_version(fn, cmd->type), "a queue of version %u", cmd->ver);
	demand(fn, !(cmd->flags & ~ALLOWED_FLAGS) && !cmd->features && !cmd->cos,
	       "Q_INIT asks for what was not offered");
	demand(fn, cmd->ring_size >= 2 && cmd->ring_size <= 16, "a ring of order %u",
	       cmd->ring_size);
	demand(fn, cmd->pid < PAGES_PER_LIF, "there is no doorbell page %u", cmd->pid);
	demand(fn, !(cmd->flags & IONIC_QINIT_F_IRQ) || cmd->intr_index < VECTORS,
	       "there is no interrupt %u", cmd->intr_index);

	*q = (struct queue){
		.exists = true,
		.enabled = cmd->flags & IONIC_QINIT_F_ENA,
		.type = cmd->type,
		.version = cmd->ver,
		.hw_type = fn->set.odd_ids ? ODD_TYPE(cmd->type) : cmd->type,
		.hw_index = fn->set.odd_ids ? ODD_INDEX(cmd->index) : cmd->index,
		.pid = cmd->pid,
		.flags = cmd->flags,
		.vector = cmd->intr_index,
		.size = 1U << cmd->ring_size,
		.ring = cmd->ring_base,
		.completions = cmd->cq_ring_base,
		.sg_ring = cmd->sg_ring_base,
	};
	check_rings(fn, q);
	comp->hw_type = q->hw_type;
	comp->hw_index = q->hw_index;
	return IONIC_RC_SUCCESS;
}

u8 q_control(struct function *fn, const void *command, void *completion)
{
	const struct ionic_q_control_cmd *cmd = command;
	struct queue *q = queue_of(fn, cmd->lif_index, cmd->type, cmd->index);

	demand_reserved(fn, cmd->rsvd);
	demand(fn, q->exists, "Q_CONTROL before Q_INIT");
	demand(fn, cmd->oper <= IONIC_Q_HANG_RESET, "a queue has no operation %u", cmd->oper);
	if (cmd->oper == IONIC_Q_HANG_RESET)
		return IONIC_RC_ENOSUPP;
	q->enabled = cmd->oper == IONIC_Q_ENABLE;
	return IONIC_RC_SUCCESS;
}

static struct queue *find_queue(struct lif *lif, u32 page, u32 hw_type, u32 hw_index)
{
	for (int type = 0; type < QUEUE_TYPES; type++)
		for (struct queue *q = lif->queues[type]; q < lif->queues[type] + MAX_QUEUES; q++)
			if (q->exists && q->hw_type == hw_type && q->hw_index == hw_index &&
			    page == lif->hw_index * PAGES_PER_LIF + q->pid)
				return q;
	return NULL;
}

void doorbell_write(struct function *fn, u32 offset, u64 value)
{
	u32 page = offset / PAGE, hw_type = offset % PAGE / sizeof(value), hw_index;
	struct ionic_doorbell bell;
	struct queue *q;

	/* The driver cannot know at once that its queues have gone. */
	if (fn->unnoticed)
		return;

	memcpy(&bell, &value, sizeof(bell));
	hw_index = bell.qid_hi << 8 | bell.qid_lo;
	q = find_queue(&fn->session.lif, page, hw_type, hw_index);
	demand(fn, q && q->type != IONIC_QTYPE_NOTIFYQ,
	       "a doorbell for no queue: page %u, type %u, index %#x", page, hw_type, hw_index);
	demand_reserved(fn, bell.rsvd2);
	demand(fn, !bell.ring, "a doorbell for ring %u", bell.ring);
	demand(fn, bell.p_index < q->size, "a doorbell beyond the ring");
	demand(fn, (bell.p_index - q->tail) % q->size >= (q->head - q->tail) % q->size,
	       "a doorbell takes descriptors back, or overruns the ring");

	q->doorbells++;
	if (random_below(fn, 100) < fn->set.miss_doorbells)
		fn->count.missed_doorbells++;
	else
		q->head = bell.p_index;
}

static void signal_completion(struct function *fn, struct queue *q)
{
	q->completed++;
	if (q->flags & IONIC_QINIT_F_IRQ)
		interrupt_credit(fn, q->vector);
}

/* The last byte has the colour, so it goes last. */
void queue_complete(struct function *fn, struct queue *q, const void *completion)
{
	u8 *to = dma(fn, q->completions + q->completed % q->size * COMPLETION_SIZE,
		     COMPLETION_SIZE);
	u8 last = ((const u8 *)completion)[COMPLETION_SIZE - 1];

	if (!(q->completed & q->size))
		last |= IONIC_COMP_COLOR_MASK;
	memcpy(to, completion, COMPLETION_SIZE - 1);
	__atomic_store_n(to + COMPLETION_SIZE - 1, last, __ATOMIC_RELEASE);
	signal_completion(fn, q);
}

/* An event is new if its id is, so that goes last. */
void notify(struct function *fn, union ionic_notifyq_comp *event)
{
	struct lif *lif = &fn->session.lif;
	struct queue *q = &lif->queues[IONIC_QTYPE_NOTIFYQ][0];
	union ionic_notifyq_comp *to;

	if (!q->enabled || !function_works(fn))
		return;
	to = dma(fn, q->completions + q->completed % q->size * EVENT_SIZE, EVENT_SIZE);
	event->event.eid = to->event.eid;
	*to = *event;
	lif_info(fn)->status.eid = ++lif->last_event;
	__atomic_store_n(&to->event.eid, lif->last_event, __ATOMIC_RELEASE);
	signal_completion(fn, q);
}
