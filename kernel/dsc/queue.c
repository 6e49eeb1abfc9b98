// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What all queues share: rings, doorbells, completions and interrupt vectors. */
#include "dsc.h"

static_assert(sizeof(struct mrd_rx_comp) == sizeof(struct mrd_comp));

static const struct {
	u8 desc_size;
	u8 comp_size;
	u8 flags;
} kinds[MRD_Q_TYPES] = {
	[MRD_Q_ADMIN] = { sizeof(struct mrd_cmd), sizeof(struct mrd_comp), MRD_QF_ENABLE },
	[MRD_Q_NOTIFY] = { MRD_NOTIFY_DESC_SIZE, sizeof(struct mrd_event), MRD_QF_ENABLE },
	[MRD_Q_RX] = { sizeof(struct mrd_rx_desc), sizeof(struct mrd_rx_comp), MRD_QF_SG },
	[MRD_Q_TX] = { sizeof(struct mrd_tx_desc), sizeof(struct mrd_comp), MRD_QF_SG },
};

int mrd_memory_alloc(struct mrd_function *fn, struct mrd_memory *memory, size_t size)
{
	memory->size = size;
	memory->cpu = dma_alloc_coherent(&fn->pdev->dev, size, &memory->dma, GFP_KERNEL);
	return memory->cpu ? 0 : -ENOMEM;
}

void mrd_memory_free(struct mrd_function *fn, struct mrd_memory *memory)
{
	if (memory->cpu)
		dma_free_coherent(&fn->pdev->dev, memory->size, memory->cpu, memory->dma);
	*memory = (struct mrd_memory){};
}

static int announce_queue(struct mrd_function *fn, struct mrd_queue *q)
{
	struct mrd_cmd cmd = { .opcode = MRD_OP_Q_INIT };
	struct mrd_comp comp;
	u32 id;
	int err;

	cmd.q_init.type = q->type;
	cmd.q_init.version = q->type == MRD_Q_TX ? fn->limits.tx_version : 0;
	cmd.q_init.index = cpu_to_le32(q->index);
	cmd.q_init.vector = cpu_to_le16(q->vector);
	cmd.q_init.flags = cpu_to_le16(MRD_QF_IRQ | kinds[q->type].flags);
	cmd.q_init.order = ilog2(q->size);
	cmd.q_init.descs = cpu_to_le64(q->rings.dma);
	if (q->type != MRD_Q_NOTIFY)
		cmd.q_init.comps = cpu_to_le64(q->rings.dma + (q->comps - q->rings.cpu));
	cmd.q_init.lists = cpu_to_le64(q->lists.dma);

	if (q->type == MRD_Q_ADMIN)
		err = mrd_window_command(fn, &cmd, &comp, NULL, 0);
	else
		err = mrd_admin_command(fn, &cmd, &comp);
	if (err)
		return err;

	id = le32_to_cpu(comp.queue.hw_index);
	if (id > MRD_DOORBELL_ID_MAX)
		return -EPROTO;
	/* A page has room for a doorbell of every type that a byte can name. */
	q->doorbell = fn->doorbells + comp.queue.hw_type * sizeof(u64);
	q->doorbell_id = (u64)id << MRD_DOORBELL_ID_SHIFT;
	return 0;
}

/* The caller has set the type, index, vector and list size, and frees @q even after an error. */
int mrd_queue_create(struct mrd_function *fn, struct mrd_queue *q, u32 size)
{
	size_t descs = PAGE_ALIGN(size * kinds[q->type].desc_size);
	int err;

	q->size = size;
	q->head = 0;
	q->tail = 0;
	q->seen = 0;
	q->checked = 0;
	err = mrd_memory_alloc(fn, &q->rings, descs + size * kinds[q->type].comp_size);
	if (!err && q->list_size)
		err = mrd_memory_alloc(fn, &q->lists, size * q->list_size);
	if (err)
		return err;
	q->comps = q->rings.cpu + descs;
	return announce_queue(fn, q);
}

/* The card must have stopped using it. */
void mrd_queue_free(struct mrd_function *fn, struct mrd_queue *q)
{
	q->enabled = false;
	mrd_memory_free(fn, &q->lists);
	mrd_memory_free(fn, &q->rings);
}

/* After an error the queue counts as enabled, because it may be. */
int mrd_queue_enable(struct mrd_function *fn, struct mrd_queue *q, bool enable)
{
	struct mrd_cmd cmd = { .opcode = MRD_OP_Q_CONTROL };
	int err;

	if (q->enabled == enable)
		return 0;
	cmd.q_control.type = q->type;
	cmd.q_control.index = cpu_to_le32(q->index);
	cmd.q_control.operation = enable ? MRD_Q_ENABLE : MRD_Q_DISABLE;
	err = mrd_admin_command(fn, &cmd, NULL);
	q->enabled = enable || err;
	return err;
}

/* writeq() comes after earlier writes to the descriptors. */
void mrd_queue_ring(struct mrd_queue *q)
{
	writeq(q->doorbell_id | mrd_slot(q, q->head), q->doorbell);
}

/* Copies the next completion, if the card has written it. */
bool mrd_queue_take(struct mrd_queue *q, void *comp)
{
	const struct mrd_comp *next = (struct mrd_comp *)q->comps + mrd_slot(q, q->seen);
	bool odd_lap = q->seen & q->size;

	if (!!(READ_ONCE(next->color) & MRD_COLOR) == odd_lap)
		return false;
	dma_rmb();
	memcpy(comp, next, sizeof(*next));
	barrier();
	q->seen++;
	return true;
}

/* Drops old credits. The vector will mask itself each time that it asserts. */
void mrd_vector_arm(struct mrd_function *fn, u16 index, u32 coalesce)
{
	struct mrd_vector_regs __iomem *vector = mrd_vector(fn, index);
	u32 credits = ioread32(&vector->credits) & MRD_CREDITS_MASK;

	iowrite32(coalesce, &vector->coalesce);
	iowrite32(1, &vector->mask_on_assert);
	iowrite32(credits | MRD_CREDITS_RESTART | MRD_CREDITS_UNMASK, &vector->credits);
}
