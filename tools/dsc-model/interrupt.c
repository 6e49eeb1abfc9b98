// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Interrupts. Each completion is a credit, and a vector that has credits and is
 * not masked asserts. MSI-X then has masks of its own. Nothing is coalesced.
 */
#include "model.h"

#define FIELD(name) offsetof(struct ionic_intr, name)

void interrupt_reset(struct function *fn)
{
	for (int i = 0; i < VECTORS; i++)
		fn->vectors[i] = (struct vector){
			.control.mask = IONIC_INTR_MASK_SET,
			.message[PCI_MSIX_ENTRY_VECTOR_CTRL / 4] = PCI_MSIX_ENTRY_CTRL_MASKBIT,
		};
}

static void add_credits(struct vector *vector, int credits)
{
	struct ionic_intr *control = &vector->control;

	control->credits = (control->credits + credits) & IONIC_INTR_CRED_COUNT_SIGNED;
}

static void assert_if_due(struct vector *vector)
{
	if (vector->control.mask || (s16)vector->control.credits <= 0)
		return;
	vector->pending = true;
	vector->control.mask = vector->control.mask_assert;
}

void interrupt_credit(struct function *fn, u32 index)
{
	add_credits(&fn->vectors[index], 1);
	assert_if_due(&fn->vectors[index]);
}

void interrupt_deliver(struct function *fn)
{
	u16 flags = config_msix_flags(fn);

	if (!(flags & PCI_MSIX_FLAGS_ENABLE) || flags & PCI_MSIX_FLAGS_MASKALL ||
	    !config_is_master(fn) || fn->set.all_ones)
		return;

	for (struct vector *vector = fn->vectors; vector < fn->vectors + VECTORS; vector++) {
		const u32 *message = vector->message;

		if (!vector->pending ||
		    message[PCI_MSIX_ENTRY_VECTOR_CTRL / 4] & PCI_MSIX_ENTRY_CTRL_MASKBIT)
			continue;
		vector->pending = false;
		fn->count.interrupts++;
		qtest_write((u64)message[PCI_MSIX_ENTRY_UPPER_ADDR / 4] << 32 |
			    message[PCI_MSIX_ENTRY_LOWER_ADDR / 4],
			    message[PCI_MSIX_ENTRY_DATA / 4]);
	}
}

u32 interrupt_read(struct function *fn, u32 offset)
{
	const u32 *words = (u32 *)&fn->vectors[offset / sizeof(struct ionic_intr)].control;

	offset %= sizeof(struct ionic_intr);
	demand(fn, offset < FIELD(rsvd), "a read of a reserved interrupt register");
	return words[offset / 4];
}

void interrupt_write(struct function *fn, u32 offset, u32 value)
{
	struct vector *vector = &fn->vectors[offset / sizeof(struct ionic_intr)];

	switch (offset % sizeof(struct ionic_intr)) {
	case FIELD(coal_init):
		demand(fn, value <= IONIC_INTR_CTRL_COAL_MAX, "a coalescing time of %u", value);
		vector->control.coal_init = value;
		return;
	case FIELD(mask_assert):
		demand(fn, value <= IONIC_INTR_MASK_SET, "%#x in mask_assert", value);
		vector->control.mask_assert = value;
		return;
	case FIELD(mask):
		demand(fn, value <= IONIC_INTR_MASK_SET, "%#x in an interrupt mask", value);
		vector->control.mask = value;
		break;
	case FIELD(credits):
		demand(fn, !(value & ~(IONIC_INTR_CRED_COUNT_SIGNED | IONIC_INTR_CRED_REARM)),
		       "%#x in the credits", value);
		add_credits(vector, -(s16)value);
		if (value & IONIC_INTR_CRED_UNMASK)
			vector->control.mask = IONIC_INTR_MASK_CLEAR;
		break;
	default:
		violation(fn, "a write to an interrupt register that is not writable");
	}
	assert_if_due(vector);
}
