// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Starting and stopping a PCI function: its port, its logical interface (LIF), and the admin and
 * notify queues.
 */
#include <linux/interrupt.h>

#include "dsc.h"

#define ADMIN_VECTOR	0
#define ADMIN_RING	16
#define NOTIFY_RING	64

static int bare_command(struct mrd_function *fn, enum mrd_opcode opcode)
{
	struct mrd_cmd cmd = { .opcode = opcode };
	struct mrd_comp comp;

	return mrd_window_command(fn, &cmd, &comp, NULL, 0);
}

/* The link's state is read from the LIF's status, so most events only wake the monitor. */
static void read_events(struct mrd_function *fn)
{
	struct mrd_queue *q = &fn->notify;
	u32 budget;

	for (budget = NOTIFY_RING; budget; budget--, q->seen++) {
		const struct mrd_event *event = (struct mrd_event *)q->comps + mrd_slot(q, q->seen);
		u64 id = le64_to_cpu(READ_ONCE(event->id));

		if ((s64)(id - fn->last_event) <= 0)
			return;
		fn->last_event = id;
		dma_rmb();
		if (le16_to_cpu(READ_ONCE(event->code)) == MRD_EVENT_RESET)
			mrd_break(fn, "the firmware announced a reset");
		else
			mrd_monitor_wake(fn);
	}
}

/* Only the credits read here are returned, so a later completion interrupts again. */
static irqreturn_t admin_interrupt(int irq, void *data)
{
	struct mrd_function *fn = data;
	u32 __iomem *credits = &mrd_vector(fn, ADMIN_VECTOR)->credits;
	u32 count = ioread32(credits) & MRD_CREDITS_MASK;

	/* Pairs with the release in start_queues(). */
	if (smp_load_acquire(&fn->notify.enabled))
		read_events(fn);
	wake_up(&fn->admin_wait);
	iowrite32(count | MRD_CREDITS_RESTART | MRD_CREDITS_UNMASK, credits);
	return IRQ_HANDLED;
}

static int start_port(struct mrd_function *fn)
{
	struct mrd_cmd init = { .opcode = MRD_OP_PORT_INIT };
	struct mrd_cmd up = { .opcode = MRD_OP_PORT_SETATTR };
	struct mrd_port_config config;
	struct mrd_comp comp;
	int err;

	err = bare_command(fn, MRD_OP_PORT_IDENTIFY);
	if (err)
		return err;
	memcpy_fromio(&config, fn->regs + MRD_REG_CMD_DATA + offsetof(struct mrd_port_id, config),
		      sizeof(config));
	init.init.info = cpu_to_le64(fn->port_info.dma);
	err = mrd_window_command(fn, &init, &comp, &config, sizeof(config));
	if (err)
		return err;

	/* A function that does not own the port may be refused, and still have a link. */
	up.port_attr.attr = MRD_PORT_STATE;
	up.port_attr.state = MRD_PORT_UP;
	err = mrd_window_command(fn, &up, &comp, NULL, 0);
	return err == -EIO ? 0 : err;
}

static int start_lif(struct mrd_function *fn)
{
	struct mrd_cmd cmd = { .opcode = MRD_OP_LIF_INIT };
	struct mrd_comp comp;
	u64 page;
	int err;

	cmd.init.info = cpu_to_le64(fn->lif_info.dma);
	err = mrd_window_command(fn, &cmd, &comp, NULL, 0);
	if (err)
		return err;
	page = (u64)le16_to_cpu(comp.lif_hw_index) * fn->limits.pages_per_lif;
	if (page >= pci_resource_len(fn->pdev, fn->doorbell_bar) >> PAGE_SHIFT)
		return -EPROTO;
	fn->doorbells = pci_iomap_range(fn->pdev, fn->doorbell_bar, page << PAGE_SHIFT, PAGE_SIZE);
	return fn->doorbells ? 0 : -ENOMEM;
}

static int start_queues(struct mrd_function *fn)
{
	int err;

	fn->admin.type = MRD_Q_ADMIN;
	fn->notify.type = MRD_Q_NOTIFY;
	fn->last_event = 0;
	err = mrd_queue_create(fn, &fn->admin, ADMIN_RING) ?:
	      pci_request_irq(fn->pdev, ADMIN_VECTOR, admin_interrupt, NULL, fn, "mrdsc-%s-admin",
			      pci_name(fn->pdev));
	if (err)
		return err;
	mrd_vector_arm(fn, ADMIN_VECTOR, 0);
	fn->started = true;

	err = mrd_queue_create(fn, &fn->notify, NOTIFY_RING);
	/* The interrupt handler may now read the ring. */
	smp_store_release(&fn->notify.enabled, !err);
	return err;
}

/* Bus mastering is still off, so nothing that the last driver left running can do harm. */
int mrd_function_identify(struct mrd_function *fn)
{
	WRITE_ONCE(fn->fw_status, mrd_fw_status(fn));
	WRITE_ONCE(fn->broken, false);
	return bare_command(fn, MRD_OP_RESET) ?: mrd_identify(fn);
}

/* Follows mrd_function_identify(). */
int mrd_function_start(struct mrd_function *fn)
{
	int err;

	pci_set_master(fn->pdev);
	err = bare_command(fn, MRD_OP_INIT) ?: start_port(fn) ?: start_lif(fn) ?:
	      start_queues(fn) ?: mrd_lif_set_features(fn);
	if (err)
		mrd_function_stop(fn);
	return err;
}

/* Afterwards the card cannot reach memory, whether or not its firmware answered. */
void mrd_function_stop(struct mrd_function *fn)
{
	if (fn->started) {
		iowrite32(1, &mrd_vector(fn, ADMIN_VECTOR)->mask);
		pci_free_irq(fn->pdev, ADMIN_VECTOR, fn);
	}
	WRITE_ONCE(fn->started, false);
	if (bare_command(fn, MRD_OP_LIF_RESET) != -ETIMEDOUT) {
		bare_command(fn, MRD_OP_PORT_RESET);
		bare_command(fn, MRD_OP_RESET);
	}
	pci_clear_master(fn->pdev);
	pci_wait_for_pending_transaction(fn->pdev);

	mrd_queue_free(fn, &fn->notify);
	mrd_queue_free(fn, &fn->admin);
	if (fn->doorbells)
		pci_iounmap(fn->pdev, fn->doorbells);
	fn->doorbells = NULL;
	fn->has_filter = false;
	WRITE_ONCE(fn->rx_mode, 0);
	WRITE_ONCE(fn->missed, mrd_lif_missed(fn));
	memset(fn->lif_info.cpu, 0, fn->lif_info.size);
}
