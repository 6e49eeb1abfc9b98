// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The settings and the status of the function's logical interface (LIF). */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>

#include "dsc.h"

#define NEEDED_FEATURES (MRD_F_TX_SG | MRD_F_TX_CSUM)

static struct mrd_cmd setattr_cmd(enum mrd_lif_attr attr)
{
	struct mrd_cmd cmd = { .opcode = MRD_OP_LIF_SETATTR };

	cmd.lif_attr.attr = attr;
	return cmd;
}

int mrd_lif_set_features(struct mrd_function *fn)
{
	u64 wanted = NEEDED_FEATURES | MRD_F_RX_CSUM | (fn->channel_count > 1 ? MRD_F_RX_HASH : 0);
	struct mrd_cmd cmd = setattr_cmd(MRD_LIF_FEATURES);
	struct mrd_comp comp;
	int err;

	cmd.lif_attr.features = cpu_to_le64(wanted);
	err = mrd_admin_command(fn, &cmd, &comp);
	if (err)
		return err;
	fn->limits.features = wanted & le64_to_cpu(comp.features);
	if (NEEDED_FEATURES & ~fn->limits.features) {
		pci_err(fn->pdev, "the function lacks gather lists or transmit checksums\n");
		return -EOPNOTSUPP;
	}
	return 0;
}

int mrd_lif_get_mac(struct mrd_function *fn, u8 *mac)
{
	struct mrd_cmd cmd = { .opcode = MRD_OP_LIF_GETATTR };
	struct mrd_comp comp;
	int err;

	cmd.lif_attr.attr = MRD_LIF_MAC;
	err = mrd_admin_command(fn, &cmd, &comp);
	if (!err)
		memcpy(mac, comp.mac, ETH_ALEN);
	return err;
}

/* Receives on @mac, and no longer on the address before. @as_own tells the firmware too. */
int mrd_lif_set_mac(struct mrd_function *fn, const u8 *mac, bool as_own)
{
	struct mrd_cmd add = { .opcode = MRD_OP_RX_FILTER_ADD };
	struct mrd_cmd del = { .opcode = MRD_OP_RX_FILTER_DEL };
	struct mrd_cmd own = setattr_cmd(MRD_LIF_MAC);
	struct mrd_comp comp;
	int err;

	memcpy(own.lif_attr.mac, mac, ETH_ALEN);
	err = as_own ? mrd_admin_command(fn, &own, NULL) : 0;
	if (err)
		return err;

	add.filter_add.match = cpu_to_le16(MRD_MATCH_MAC);
	memcpy(add.filter_add.mac, mac, ETH_ALEN);
	err = mrd_admin_command(fn, &add, &comp);
	if (err && err != -EEXIST)
		return err;

	/* If the old filter stays, the stack drops what it lets in. */
	del.filter_del.id = fn->filter_id;
	if (fn->has_filter)
		mrd_admin_command(fn, &del, NULL);
	fn->has_filter = !err;
	fn->filter_id = comp.filter_id;
	return 0;
}

/* We install only one unicast filter. For a second address the stack turns promiscuous. */
u16 mrd_lif_wanted_mode(const struct mrd_function *fn)
{
	return MRD_MODE_UNICAST | MRD_MODE_MULTICAST | MRD_MODE_BROADCAST | MRD_MODE_ALLMULTI |
	       (READ_ONCE(fn->netdev->flags) & IFF_PROMISC ? MRD_MODE_PROMISC : 0);
}

/* A mode that was refused is not asked for again. */
int mrd_lif_set_mode(struct mrd_function *fn)
{
	struct mrd_cmd cmd = { .opcode = MRD_OP_RX_MODE_SET };

	WRITE_ONCE(fn->rx_mode, mrd_lif_wanted_mode(fn));
	cmd.rx_mode.mode = cpu_to_le16(fn->rx_mode);
	return mrd_admin_command(fn, &cmd, NULL);
}

static int set_mtu(struct mrd_function *fn)
{
	struct mrd_cmd cmd = setattr_cmd(MRD_LIF_MTU);

	cmd.lif_attr.mtu = cpu_to_le32(fn->netdev->mtu);
	return mrd_admin_command(fn, &cmd, NULL);
}

/* Flows differ in their UDP source ports, so one connection reaches every channel. */
static int set_rss(struct mrd_function *fn)
{
	struct mrd_cmd cmd = setattr_cmd(MRD_LIF_RSS);
	u8 *table = fn->rss_table.cpu;
	u32 i;

	if (!(fn->limits.features & MRD_F_RX_HASH))
		return 0;
	for (i = 0; i < fn->limits.rss_entries; i++)
		table[i] = ethtool_rxfh_indir_default(i, fn->channel_count);
	cmd.lif_attr.rss.types = cpu_to_le16(MRD_RSS_ALL_TYPES);
	netdev_rss_key_fill(cmd.lif_attr.rss.key, MRD_RSS_KEY_SIZE);
	cmd.lif_attr.rss.table = cpu_to_le64(fn->rss_table.dma);
	return mrd_admin_command(fn, &cmd, NULL);
}

/* Between creating the channels' queues and enabling them. */
int mrd_lif_prepare(struct mrd_function *fn)
{
	return set_mtu(fn) ?: set_rss(fn) ?: mrd_lif_set_mode(fn);
}

/* Waits for the DMA that disabled queues had already begun. */
int mrd_lif_quiesce(struct mrd_function *fn)
{
	struct mrd_cmd cmd = setattr_cmd(MRD_LIF_STATE);

	cmd.lif_attr.state = MRD_LIF_QUIESCE;
	return mrd_admin_command(fn, &cmd, NULL);
}

bool mrd_lif_has_link(const struct mrd_function *fn)
{
	const struct mrd_lif_info *info = fn->lif_info.cpu;

	return le16_to_cpu(READ_ONCE(info->link_status)) == MRD_LINK_UP;
}

u32 mrd_lif_link_mbps(const struct mrd_function *fn)
{
	const struct mrd_lif_info *info = fn->lif_info.cpu;

	return le32_to_cpu(READ_ONCE(info->link_mbps));
}

u64 mrd_lif_missed(const struct mrd_function *fn)
{
	const struct mrd_lif_info *info = fn->lif_info.cpu;

	return READ_ONCE(fn->missed) + le64_to_cpu(READ_ONCE(info->rx_queue_empty)) +
	       le64_to_cpu(READ_ONCE(info->rx_queue_disabled));
}
