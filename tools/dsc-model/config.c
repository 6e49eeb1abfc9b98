// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* PCI configuration space: two 32-bit BARs, MSI-X and function-level reset. */
#include "model.h"

#define VENDOR_PENSANDO	0x1dd8
#define DEVICE_ETH_PF	0x1002
#define CLASS_ETHERNET	0x0200
#define MSIX		0x40
#define ADVANCED	0x50

static void put(u8 *space, u32 offset, u32 len, u32 value)
{
	memcpy(space + offset, &value, len);
}

static u32 get(const u8 *space, u32 offset, u32 len)
{
	u32 value = 0;

	memcpy(&value, space + offset, len);
	return value;
}

void config_reset(struct function *fn)
{
	memset(fn->config, 0, sizeof(fn->config));
	put(fn->config, PCI_VENDOR_ID, 2, VENDOR_PENSANDO);
	put(fn->config, PCI_DEVICE_ID, 2, DEVICE_ETH_PF);
	put(fn->config, PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
	put(fn->config, PCI_CLASS_DEVICE, 2, CLASS_ETHERNET);
	put(fn->config, PCI_SUBSYSTEM_VENDOR_ID, 2, VENDOR_PENSANDO);
	put(fn->config, PCI_CAPABILITY_LIST, 1, MSIX);
	put(fn->config, MSIX + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_MSIX);
	put(fn->config, MSIX + PCI_MSIX_FLAGS, 2, VECTORS - 1);
	put(fn->config, MSIX + PCI_MSIX_TABLE, 4, MSIX_TABLE);
	put(fn->config, MSIX + PCI_MSIX_PBA, 4, MSIX_PENDING);
	put(fn->config, MSIX + PCI_CAP_LIST_NEXT, 1, ADVANCED);
	put(fn->config, ADVANCED + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_AF);
	put(fn->config, ADVANCED + PCI_AF_LENGTH, 1, PCI_CAP_AF_SIZEOF);
	put(fn->config, ADVANCED + PCI_AF_CAP, 1, PCI_AF_CAP_TP | PCI_AF_CAP_FLR);
}

static void check_access(const struct function *fn, u32 offset, u32 len)
{
	demand(fn, len <= 4 && offset <= PCI_CFG_SPACE_SIZE - len,
	       "%u bytes at %#x of configuration space", len, offset);
}

u32 config_read(struct function *fn, u32 offset, u32 len)
{
	check_access(fn, offset, len);
	return fn->set.all_ones ? U32_MAX >> (32 - 8 * len) : get(fn->config, offset, len);
}

/* Writes land even while reads give all ones, because QEMU acts on its own copy of them. */
void config_write(struct function *fn, u32 offset, u32 len, u32 value)
{
	u8 writable[PCI_CFG_SPACE_SIZE] = {};
	u32 mask;

	put(writable, PCI_COMMAND, 2,
	    PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
	put(writable, PCI_BASE_ADDRESS_0, 4, -IONIC_BAR0_SIZE);
	put(writable, PCI_BASE_ADDRESS_0 + 4 * DOORBELL_BAR, 4, -DOORBELL_SIZE);
	put(writable, MSIX + PCI_MSIX_FLAGS, 2, PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);

	check_access(fn, offset, len);
	mask = get(writable, offset, len);
	put(fn->config, offset, len, (get(fn->config, offset, len) & ~mask) | (value & mask));
	if (offset == ADVANCED + PCI_AF_CTRL && value & PCI_AF_CTRL_FLR)
		function_reset_all(fn);
}

u32 config_bar(const struct function *fn, int bar)
{
	return get(fn->config, PCI_BASE_ADDRESS_0 + 4 * bar, 4);
}

u16 config_msix_flags(const struct function *fn)
{
	return get(fn->config, MSIX + PCI_MSIX_FLAGS, 2);
}

bool config_is_master(const struct function *fn)
{
	return get(fn->config, PCI_COMMAND, 2) & PCI_COMMAND_MASTER;
}
