// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Commands to the firmware, one at a time: through the window in the registers,
 * or on the admin queue. Either kind can be told to try again.
 */
#include <linux/delay.h>

#include "dsc.h"

#define TIMEOUT		(5 * HZ)
#define RETRY_MS	20

u8 mrd_fw_status(struct mrd_function *fn)
{
	return ioread8(fn->regs + MRD_REG_FW_STATUS);
}

bool mrd_fw_runs(u8 status)
{
	return !PCI_POSSIBLE_ERROR(status) && status & MRD_FW_RUNNING;
}

/* Is this still the firmware that we started with? */
static bool firmware_is_ours(struct mrd_function *fn)
{
	return mrd_fw_runs(fn->fw_status) && mrd_fw_status(fn) == fn->fw_status;
}

static bool try_again(const struct mrd_comp *comp, unsigned long deadline)
{
	if (comp->status != MRD_STATUS_AGAIN || time_is_before_jiffies(deadline))
		return false;
	msleep(RETRY_MS);
	return true;
}

static int command_result(struct mrd_function *fn, const struct mrd_cmd *cmd,
			  const struct mrd_comp *comp, int err)
{
	if (err == -ETIMEDOUT)
		pci_err(fn->pdev, "command %u timed out\n", cmd->opcode);
	if (err || !comp->status)
		return err;
	if (comp->status == MRD_STATUS_EXISTS)
		return -EEXIST;
	pci_err(fn->pdev, "command %u failed with status %u\n", cmd->opcode, comp->status);
	return -EIO;
}

static int await_window(struct mrd_function *fn, struct mrd_comp *comp)
{
	unsigned long deadline = jiffies + TIMEOUT;

	for (;;) {
		bool late = time_is_before_jiffies(deadline);
		bool done = ioread32(fn->regs + MRD_REG_CMD_DONE) & MRD_CMD_DONE;

		if (done)
			memcpy_fromio(comp, fn->regs + MRD_REG_CMD_COMP, sizeof(*comp));
		if (!firmware_is_ours(fn))
			return -ENXIO;
		if (done)
			return 0;
		if (late)
			return -ETIMEDOUT;
		usleep_range(100, 200);
	}
}

/* @data goes to the window's data area, where the caller finds any longer answer. */
int mrd_window_command(struct mrd_function *fn, const struct mrd_cmd *cmd, struct mrd_comp *comp,
		       const void *data, size_t len)
{
	unsigned long deadline = jiffies + TIMEOUT;
	int err;

	if (!firmware_is_ours(fn))
		return -ENXIO;
	do {
		if (data) {
			memcpy_toio(fn->regs + MRD_REG_CMD_DATA, data, len);
			memset_io(fn->regs + MRD_REG_CMD_DATA + len, 0, MRD_CMD_DATA_SIZE - len);
		}
		memcpy_toio(fn->regs + MRD_REG_CMD, cmd, sizeof(*cmd));
		iowrite32(0, fn->regs + MRD_REG_CMD_DONE);
		iowrite32(1, fn->regs + MRD_REG_CMD_DOORBELL);
		err = await_window(fn, comp);
	} while (!err && try_again(comp, deadline));

	iowrite32(0, fn->regs + MRD_REG_CMD_DOORBELL);
	return command_result(fn, cmd, comp, err);
}

static int post_admin(struct mrd_function *fn, const struct mrd_cmd *cmd, struct mrd_comp *comp)
{
	unsigned long deadline = jiffies + TIMEOUT;
	struct mrd_queue *q = &fn->admin;
	struct mrd_cmd *ring = q->rings.cpu;

	ring[mrd_slot(q, q->head++)] = *cmd;
	for (;;) {
		bool late = time_is_before_jiffies(deadline);

		if (!firmware_is_ours(fn))
			return -ENXIO;
		mrd_queue_ring(q);
		if (wait_event_timeout(fn->admin_wait, mrd_queue_take(q, comp), MRD_DOORBELL_DELAY))
			return le16_to_cpu(comp->index) == mrd_slot(q, q->tail++) ? 0 : -EPROTO;
		if (late)
			return -ETIMEDOUT;
	}
}

/* @comp may be NULL. */
int mrd_admin_command(struct mrd_function *fn, const struct mrd_cmd *cmd, struct mrd_comp *comp)
{
	unsigned long deadline = jiffies + TIMEOUT;
	struct mrd_comp unwanted;
	int err;

	if (!fn->started || READ_ONCE(fn->broken))
		return -ENXIO;
	comp = comp ?: &unwanted;
	do {
		err = post_admin(fn, cmd, comp);
	} while (!err && try_again(comp, deadline));

	if (err)
		mrd_break(fn, "the admin queue has failed");
	return command_result(fn, cmd, comp, err);
}
