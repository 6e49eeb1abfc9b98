// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Decodes accesses to the BARs. */
#include <inttypes.h>
#include <time.h>

#include "model.h"

#define REGISTER(field)	offsetof(union ionic_dev_regs, field)
#define TOUCHES(field)	\
	within(offset, len, REGISTER(field), sizeof(((union ionic_dev_regs *)0)->field))

static bool within(u64 offset, u32 len, u64 start, u64 size)
{
	return offset >= start && offset + len <= start + size;
}

static bool is_interrupt_control(u64 offset, u32 len)
{
	return len == 4 && within(offset, len, IONIC_BAR0_INTR_CTRL_OFFSET,
				  VECTORS * sizeof(struct ionic_intr));
}

static u32 *msix_word(struct function *fn, u64 offset, u32 len)
{
	if (len != 4 || !within(offset, len, MSIX_TABLE, VECTORS * PCI_MSIX_ENTRY_SIZE))
		return NULL;
	offset -= MSIX_TABLE;
	return &fn->vectors[offset / PCI_MSIX_ENTRY_SIZE].message[offset % PCI_MSIX_ENTRY_SIZE / 4];
}

static u64 pending_bits(const struct function *fn)
{
	u64 bits = 0;

	for (int i = 0; i < VECTORS; i++)
		bits |= (u64)fn->vectors[i].pending << i;
	return bits;
}

u64 bar_read(struct function *fn, u64 address, u32 len)
{
	u64 offset = address - config_bar(fn, 0), value = 0;
	const u32 *word;

	demand(fn, offset < IONIC_BAR0_SIZE, "a read of the doorbell BAR");
	demand(fn, !(offset % len), "an unaligned read at %#" PRIx64, offset);
	if (fn->set.all_ones)
		return U64_MAX >> (64 - 8 * len);

	if (within(offset, len, 0, sizeof(fn->regs))) {
		if (firmware_runs(fn))
			fn->regs.info.fw_heartbeat = time(NULL);
		memcpy(&value, (u8 *)&fn->regs + offset, len);
		return value;
	}
	if (is_interrupt_control(offset, len))
		return interrupt_read(fn, offset - IONIC_BAR0_INTR_CTRL_OFFSET);
	if (offset == MSIX_PENDING)
		return pending_bits(fn);

	word = msix_word(fn, offset, len);
	demand(fn, word, "a read of %u bytes at %#" PRIx64 ", which is no register", len, offset);
	/* Linux masks a vector and reads it back, to be sure that no message is under way. */
	qtest_flush();
	return *word;
}

static void window_write(struct function *fn, u64 offset, u32 len, u64 value)
{
	if (offset == REGISTER(devcmd.doorbell) && len == 4) {
		demand(fn, value <= 1, "%#" PRIx64 " in the command doorbell", value);
		if (value && firmware_runs(fn))
			window_run(fn);
		return;
	}
	if (offset == REGISTER(devcmd.done) && len == 4)
		demand(fn, !value, "the driver set 'done' itself");
	else
		demand(fn, TOUCHES(devcmd.cmd) || TOUCHES(devcmd.data),
		       "a write of %u bytes at %#" PRIx64 ", which is not writable", len, offset);
	memcpy((u8 *)&fn->regs + offset, &value, len);
}

void bar_write(struct function *fn, u64 address, u32 len, u64 value)
{
	u64 offset = address - config_bar(fn, 0);
	u32 *word = msix_word(fn, offset, len);

	if (fn->set.all_ones)
		return;
	demand(fn, !(address % len), "an unaligned write at %#" PRIx64, address);
	if (offset >= IONIC_BAR0_SIZE) {
		demand(fn, len == sizeof(struct ionic_doorbell), "a doorbell of %u bytes", len);
		doorbell_write(fn, address - config_bar(fn, DOORBELL_BAR), value);
	} else if (is_interrupt_control(offset, len)) {
		interrupt_write(fn, offset - IONIC_BAR0_INTR_CTRL_OFFSET, value);
	} else if (word) {
		*word = value;
	} else {
		window_write(fn, offset, len, value);
	}
}
