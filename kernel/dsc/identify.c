// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asks the firmware what the function has, and refuses one that we cannot work with. */
#include <linux/utsname.h>

#include "dsc.h"

#define COALESCE_US 8

static int ask_firmware(struct mrd_function *fn, const struct mrd_cmd *cmd,
			const struct mrd_driver_id *us, void *answer, size_t len)
{
	struct mrd_comp comp;
	int err;

	err = mrd_window_command(fn, cmd, &comp, us, sizeof(*us));
	if (!err)
		memcpy_fromio(answer, fn->regs + MRD_REG_CMD_DATA, len);
	return err;
}

static int refuse_function(struct mrd_function *fn, const char *lack)
{
	pci_err(fn->pdev, "the function lacks %s\n", lack);
	return -EOPNOTSUPP;
}

static int identify_device(struct mrd_function *fn, struct mrd_limits *limits)
{
	struct mrd_driver_id us = { .os = cpu_to_le32(MRD_OS_LINUX) };
	struct mrd_cmd cmd = { .opcode = MRD_OP_IDENTIFY };
	struct mrd_device_id id;
	u64 ticks;
	int err;

	strscpy(us.version, init_utsname()->release, sizeof(us.version));
	cmd.identify.version = MRD_DEVICE_ID_VERSION;
	err = ask_firmware(fn, &cmd, &us, &id, sizeof(id));
	if (err)
		return err;
	if (le32_to_cpu(id.vectors) < 2 || !id.pages_per_lif)
		return refuse_function(fn, "two interrupt vectors or a doorbell page");

	limits->channels = le32_to_cpu(id.vectors) - 1;
	limits->pages_per_lif = le32_to_cpu(id.pages_per_lif);
	ticks = (u64)COALESCE_US * le32_to_cpu(id.coalesce_mult);
	ticks = id.coalesce_div ? div_u64(ticks, le32_to_cpu(id.coalesce_div)) : 0;
	limits->coalesce = min_t(u64, ticks, MRD_COALESCE_MAX);
	return 0;
}

static int identify_lif(struct mrd_function *fn, struct mrd_limits *limits)
{
	struct mrd_cmd cmd = { .opcode = MRD_OP_LIF_IDENTIFY };
	u32 rx, tx, frame;
	struct mrd_lif_id id;
	int err;

	cmd.lif_identify.version = MRD_LIF_ID_VERSION;
	err = ask_firmware(fn, &cmd, NULL, &id, sizeof(id));
	if (err)
		return err;
	rx = le32_to_cpu(id.queues[MRD_Q_RX]);
	tx = le32_to_cpu(id.queues[MRD_Q_TX]);
	if (!id.queues[MRD_Q_NOTIFY] || !rx || tx < MRD_TX_KINDS)
		return refuse_function(fn,
				       "a notify queue, a receive queue or three transmit queues");
	frame = min_t(u32, le32_to_cpu(id.max_frame), MRD_MAX_FRAME);
	if (frame < VLAN_ETH_FRAME_LEN)
		return refuse_function(fn, "room for an Ethernet frame");

	limits->rss_entries = le16_to_cpu(id.rss_entries);
	limits->channels = limits->rss_entries ? min3(limits->channels, rx, (tx - 1) / 2) : 1;
	limits->min_mtu = clamp_t(u32, le32_to_cpu(id.min_frame), ETH_MIN_MTU, ETH_DATA_LEN);
	limits->max_mtu = frame - VLAN_ETH_HLEN;
	return 0;
}

static int identify_transmit_queues(struct mrd_function *fn, struct mrd_limits *limits)
{
	struct mrd_cmd cmd = { .opcode = MRD_OP_Q_IDENTIFY };
	struct mrd_queue_id id;
	int err;

	cmd.q_identify.type = MRD_Q_TX;
	cmd.q_identify.version = MRD_TX_VERSION;
	err = ask_firmware(fn, &cmd, NULL, &id, sizeof(id));
	if (err)
		return err;
	limits->tx_version = id.version;
	limits->tx_list_size = le16_to_cpu(id.list_size);
	if (id.version > MRD_TX_VERSION || le16_to_cpu(id.list_elems) < MRD_LIST_ELEMS ||
	    limits->tx_list_size != (MRD_LIST_ELEMS * sizeof(struct mrd_list_elem) << id.version))
		return refuse_function(fn, "a transmit queue of a version that we know");
	return 0;
}

/* New firmware can answer differently, so each start asks again. */
int mrd_identify(struct mrd_function *fn)
{
	struct mrd_limits limits = {};
	int err;

	err = identify_device(fn, &limits) ?: identify_lif(fn, &limits) ?:
	      identify_transmit_queues(fn, &limits);
	if (err)
		return err;
	if (limits.channels < fn->channel_count || limits.max_mtu < fn->netdev->mtu ||
	    (fn->rss_table.cpu && limits.rss_entries > fn->rss_table.size))
		return refuse_function(fn, "what it had before; bind it again");
	fn->limits = limits;
	return 0;
}
