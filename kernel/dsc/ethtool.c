// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ethtool: the link, the sizes of the rings, and each queue's counters. */
#include <linux/ethtool.h>

#include "dsc.h"

static const char counter_names[MRD_NUM_COUNTERS][ETH_GSTRING_LEN] = {
	[MRD_C_TX_DROPPED] = "tx_dropped",
	[MRD_C_TX_ERRORS] = "tx_errors",
	[MRD_C_RX_DROPPED] = "rx_dropped",
	[MRD_C_RX_ERRORS] = "rx_errors",
	[MRD_C_DOORBELLS_REPEATED] = "doorbells_repeated",
	[MRD_C_RESTARTS] = "restarts",
};

static const char *const tx_names[MRD_TX_KINDS] = { "data", "ack", "stack" };

static void get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	struct mrd_function *fn = netdev_priv(netdev);

	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
	strscpy(info->bus_info, pci_name(fn->pdev), sizeof(info->bus_info));
	if (mrd_fw_runs(mrd_fw_status(fn)))
		memcpy_fromio(info->fw_version, fn->regs + MRD_REG_FW_VERSION,
			      min_t(size_t, MRD_FW_VERSION_LEN, sizeof(info->fw_version) - 1));
}

static int get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *settings)
{
	u32 mbps = netif_carrier_ok(netdev) ? mrd_lif_link_mbps(netdev_priv(netdev)) : 0;

	settings->base.speed = mbps && mbps <= INT_MAX ? mbps : SPEED_UNKNOWN;
	settings->base.duplex = mbps ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	settings->base.port = PORT_OTHER;
	return 0;
}

static void get_ringparam(struct net_device *netdev, struct ethtool_ringparam *ring,
			  struct kernel_ethtool_ringparam *more, struct netlink_ext_ack *extack)
{
	struct mrd_function *fn = netdev_priv(netdev);

	ring->tx_max_pending = MRD_MAX_RING;
	ring->rx_max_pending = MRD_MAX_RING;
	ring->tx_pending = fn->tx_ring;
	ring->rx_pending = fn->rx_ring;
}

static bool is_ring_size(u32 size)
{
	return size >= MRD_MIN_RING && is_power_of_2(size);
}

static int set_ringparam(struct net_device *netdev, struct ethtool_ringparam *ring,
			 struct kernel_ethtool_ringparam *more, struct netlink_ext_ack *extack)
{
	if (!is_ring_size(ring->tx_pending) || !is_ring_size(ring->rx_pending)) {
		NL_SET_ERR_MSG_MOD(extack, "a ring's size is a power of two, and at least "
				   __stringify(MRD_MIN_RING));
		return -EINVAL;
	}
	return mrd_reconfigure(netdev_priv(netdev), netdev->mtu, ring->tx_pending,
			       ring->rx_pending);
}

static void get_channels(struct net_device *netdev, struct ethtool_channels *channels)
{
	struct mrd_function *fn = netdev_priv(netdev);

	channels->max_combined = fn->channel_count;
	channels->combined_count = fn->channel_count;
}

static int get_sset_count(struct net_device *netdev, int set)
{
	struct mrd_function *fn = netdev_priv(netdev);
	int count = MRD_NUM_COUNTERS;
	struct mrd_channel *ch;

	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	for (ch = fn->channels; ch < fn->channels + fn->channel_count; ch++)
		count += 2 + 2 * ch->tx_count;
	return count;
}

static void get_strings(struct net_device *netdev, u32 set, u8 *names)
{
	struct mrd_function *fn = netdev_priv(netdev);
	struct mrd_channel *ch;
	u32 i;

	memcpy(names, counter_names, sizeof(counter_names));
	names += sizeof(counter_names);
	for (ch = fn->channels; ch < fn->channels + fn->channel_count; ch++) {
		u16 index = ch->rx.q.index;

		ethtool_sprintf(&names, "rx%u_packets", index);
		ethtool_sprintf(&names, "rx%u_direct", index);
		for (i = 0; i < ch->tx_count; i++) {
			ethtool_sprintf(&names, "%s%u_packets", tx_names[i], index);
			ethtool_sprintf(&names, "%s%u_doorbells", tx_names[i], index);
		}
	}
}

/* The module is only for 64-bit kernels, where one counter needs no retry loop. */
static void get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *values)
{
	struct mrd_function *fn = netdev_priv(netdev);
	struct mrd_channel *ch;
	struct mrd_txq *txq;
	u32 i;

	for (i = 0; i < MRD_NUM_COUNTERS; i++)
		*values++ = atomic_long_read(&fn->counters[i]);
	for (ch = fn->channels; ch < fn->channels + fn->channel_count; ch++) {
		*values++ = u64_stats_read(&ch->rx.packets);
		*values++ = u64_stats_read(&ch->rx.direct);
		for (txq = ch->tx; txq < ch->tx + ch->tx_count; txq++) {
			*values++ = u64_stats_read(&txq->packets);
			*values++ = u64_stats_read(&txq->doorbells);
		}
	}
}

const struct ethtool_ops mrd_ethtool_ops = {
	.get_drvinfo = get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = get_link_ksettings,
	.get_ringparam = get_ringparam,
	.set_ringparam = set_ringparam,
	.get_channels = get_channels,
	.get_sset_count = get_sset_count,
	.get_strings = get_strings,
	.get_ethtool_stats = get_ethtool_stats,
};
