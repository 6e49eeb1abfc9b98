// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The function's netdev, for addresses, neighbours and all traffic but Meta-RoCE's. */
#include <linux/etherdevice.h>

#include "dsc.h"

/* While the function is stopped, settings are only noted. Its next start applies them. */
static int mrd_open(struct net_device *netdev)
{
	struct mrd_function *fn = netdev_priv(netdev);

	return fn->started ? mrd_up(fn) : 0;
}

static int mrd_stop(struct net_device *netdev)
{
	mrd_down(netdev_priv(netdev));
	return 0;
}

static void swap_sizes(struct mrd_function *fn, u32 *mtu, u32 *tx_ring, u32 *rx_ring)
{
	u32 old = fn->netdev->mtu;

	WRITE_ONCE(fn->netdev->mtu, *mtu);
	*mtu = old;
	swap(fn->tx_ring, *tx_ring);
	swap(fn->rx_ring, *rx_ring);
}

int mrd_reconfigure(struct mrd_function *fn, u32 mtu, u32 tx_ring, u32 rx_ring)
{
	bool was_up = fn->up;
	int err;

	mrd_down(fn);
	swap_sizes(fn, &mtu, &tx_ring, &rx_ring);
	err = was_up ? mrd_open(fn->netdev) : 0;
	if (err) {
		swap_sizes(fn, &mtu, &tx_ring, &rx_ring);
		if (mrd_open(fn->netdev))
			mrd_break(fn, "cannot bring the queues back");
	}
	return err;
}

static int mrd_change_mtu(struct net_device *netdev, int mtu)
{
	struct mrd_function *fn = netdev_priv(netdev);

	return mrd_reconfigure(fn, mtu, fn->tx_ring, fn->rx_ring);
}

static int mrd_set_mac_address(struct net_device *netdev, void *data)
{
	struct mrd_function *fn = netdev_priv(netdev);
	const struct sockaddr *addr = data;
	int err;

	err = eth_prepare_mac_addr_change(netdev, data);
	if (!err && fn->started && memcmp(addr->sa_data, netdev->dev_addr, ETH_ALEN))
		err = mrd_lif_set_mac(fn, addr->sa_data, fn->pdev->is_virtfn);
	if (!err)
		eth_commit_mac_addr_change(netdev, data);
	return err;
}

static void mrd_set_rx_mode(struct net_device *netdev)
{
	mrd_monitor_wake(netdev_priv(netdev));
}

static void add_traffic(const struct u64_stats_sync *syncp, const u64_stats_t *packets,
			const u64_stats_t *bytes, u64 *total_packets, u64 *total_bytes)
{
	unsigned int start;
	u64 p, b;

	do {
		start = u64_stats_fetch_begin(syncp);
		p = u64_stats_read(packets);
		b = u64_stats_read(bytes);
	} while (u64_stats_fetch_retry(syncp, start));
	*total_packets += p;
	*total_bytes += b;
}

static void mrd_get_stats64(struct net_device *netdev, struct rtnl_link_stats64 *stats)
{
	struct mrd_function *fn = netdev_priv(netdev);
	struct mrd_channel *ch;
	struct mrd_txq *txq;

	for (ch = fn->channels; ch < fn->channels + fn->channel_count; ch++) {
		add_traffic(&ch->rx.syncp, &ch->rx.packets, &ch->rx.bytes,
			    &stats->rx_packets, &stats->rx_bytes);
		for (txq = ch->tx; txq < ch->tx + ch->tx_count; txq++)
			add_traffic(&txq->syncp, &txq->packets, &txq->bytes,
				    &stats->tx_packets, &stats->tx_bytes);
	}
	stats->tx_dropped = atomic_long_read(&fn->counters[MRD_C_TX_DROPPED]);
	stats->tx_errors = atomic_long_read(&fn->counters[MRD_C_TX_ERRORS]);
	stats->rx_dropped = atomic_long_read(&fn->counters[MRD_C_RX_DROPPED]);
	stats->rx_errors = atomic_long_read(&fn->counters[MRD_C_RX_ERRORS]);
	stats->rx_missed_errors = mrd_lif_missed(fn);
}

static const struct net_device_ops netdev_ops = {
	.ndo_open = mrd_open,
	.ndo_stop = mrd_stop,
	.ndo_start_xmit = mrd_start_xmit,
	.ndo_change_mtu = mrd_change_mtu,
	.ndo_set_mac_address = mrd_set_mac_address,
	.ndo_validate_addr = eth_validate_addr,
	.ndo_set_rx_mode = mrd_set_rx_mode,
	.ndo_get_stats64 = mrd_get_stats64,
};

/* NULL if it is another driver's. */
struct mrd_function *mrd_function_of(struct net_device *netdev)
{
	return netdev->netdev_ops == &netdev_ops ? netdev_priv(netdev) : NULL;
}

/* The function has started, and the netdev is not yet registered. */
int mrd_netdev_setup(struct mrd_function *fn)
{
	struct net_device *netdev = fn->netdev;
	u8 mac[ETH_ALEN];
	bool has_mac;
	int err;

	netdev->netdev_ops = &netdev_ops;
	netdev->ethtool_ops = &mrd_ethtool_ops;
	netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE | IFF_DISABLE_NETPOLL;
	netdev->min_mtu = fn->limits.min_mtu;
	netdev->max_mtu = fn->limits.max_mtu;
	netdev->hw_features = NETIF_F_SG | NETIF_F_HW_CSUM;
	if (fn->limits.features & MRD_F_RX_CSUM)
		netdev->hw_features |= NETIF_F_RXCSUM;
	netdev->features = netdev->hw_features | NETIF_F_HIGHDMA;
	netdev->vlan_features = netdev->features;
	netif_carrier_off(netdev);
	netif_tx_stop_all_queues(netdev);

	err = netif_set_real_num_rx_queues(netdev, fn->channel_count) ?: mrd_lif_get_mac(fn, mac);
	if (err)
		return err;
	has_mac = is_valid_ether_addr(mac);
	if (has_mac)
		eth_hw_addr_set(netdev, mac);
	else
		eth_hw_addr_random(netdev);
	return mrd_lif_set_mac(fn, netdev->dev_addr, !has_mac);
}
