// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Watches the firmware and the link, once a second and when woken.
 *
 * Every fault has the one remedy: stop the function, and start it again once its
 * firmware runs. The netdev and its RDMA device stay, and see only a lost carrier.
 */
#include <linux/rtnetlink.h>

#include "dsc.h"

#define PERIOD		HZ
/* A start can hold RTNL for seconds, so a card that keeps failing is not tried often. */
#define AFTER_SUCCESS	HZ
#define AFTER_FAILURE	(30 * HZ)

void mrd_monitor_wake(struct mrd_function *fn)
{
	mod_delayed_work(system_long_wq, &fn->monitor, 0);
}

/* From any context. */
void mrd_break(struct mrd_function *fn, const char *reason)
{
	if (READ_ONCE(fn->broken))
		return;
	WRITE_ONCE(fn->broken, true);
	pci_warn(fn->pdev, "%s\n", reason);
	mrd_monitor_wake(fn);
}

static bool has_carrier(const struct mrd_function *fn)
{
	return READ_ONCE(fn->up) && mrd_lif_has_link(fn);
}

void mrd_update_carrier(struct mrd_function *fn)
{
	if (has_carrier(fn))
		netif_carrier_on(fn->netdev);
	else
		netif_carrier_off(fn->netdev);
}

static bool needs_stop(const struct mrd_function *fn, u8 status)
{
	return READ_ONCE(fn->started) &&
	       (READ_ONCE(fn->broken) || status != READ_ONCE(fn->fw_status));
}

static bool may_restart(const struct mrd_function *fn, u8 status)
{
	return !READ_ONCE(fn->started) && !READ_ONCE(fn->held) && mrd_fw_runs(status) &&
	       (status != READ_ONCE(fn->fw_status) || time_is_before_eq_jiffies(fn->restart_after));
}

static bool mode_is_stale(const struct mrd_function *fn)
{
	return READ_ONCE(fn->up) && READ_ONCE(fn->rx_mode) != mrd_lif_wanted_mode(fn);
}

static void stop_after_fault(struct mrd_function *fn, u8 status)
{
	if (status != fn->fw_status)
		mrd_break(fn, PCI_POSSIBLE_ERROR(status) ? "the card reads all ones" :
							   "the firmware has stopped");
	mrd_down(fn);
	if (fn->started)
		mrd_function_stop(fn);
}

static void restart_function(struct mrd_function *fn)
{
	struct net_device *netdev = fn->netdev;
	int err;

	err = mrd_function_identify(fn) ?: mrd_function_start(fn) ?:
	      mrd_lif_set_mac(fn, netdev->dev_addr, fn->pdev->is_virtfn);
	if (!err && netif_running(netdev))
		err = mrd_up(fn);
	fn->restart_after = jiffies + (err ? AFTER_FAILURE : AFTER_SUCCESS);
	if (!err) {
		mrd_count(fn, MRD_C_RESTARTS);
		pci_info(fn->pdev, "restarted\n");
		return;
	}
	pci_err(fn->pdev, "cannot restart: %pe\n", ERR_PTR(err));
	if (fn->started)
		mrd_function_stop(fn);
}

static void repair_function(struct mrd_function *fn)
{
	u8 status = mrd_fw_status(fn);

	if (needs_stop(fn, status))
		stop_after_fault(fn, status);
	if (may_restart(fn, status))
		restart_function(fn);
	if (mode_is_stale(fn))
		mrd_lif_set_mode(fn);
	mrd_update_carrier(fn);
}

static void monitor_work(struct work_struct *work)
{
	struct mrd_function *fn = container_of(work, struct mrd_function, monitor.work);
	u8 status = mrd_fw_status(fn);

	if (needs_stop(fn, status) || may_restart(fn, status) || mode_is_stale(fn) ||
	    has_carrier(fn) != netif_carrier_ok(fn->netdev)) {
		rtnl_lock();
		/* Before and after that, the function belongs to probe and remove. */
		if (fn->netdev->reg_state == NETREG_REGISTERED)
			repair_function(fn);
		rtnl_unlock();
	}
	queue_delayed_work(system_long_wq, &fn->monitor, round_jiffies_relative(PERIOD));
}

void mrd_monitor_init(struct mrd_function *fn)
{
	INIT_DELAYED_WORK(&fn->monitor, monitor_work);
	fn->restart_after = jiffies;
}
