// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a function says about itself, in the data area of the command window. */
#include "model.h"

#define COALESCE_UNIT_US 10

u32 queues_offered(u8 type)
{
	if (type >= QUEUE_TYPES)
		return 0;
	return type == IONIC_QTYPE_RXQ || type == IONIC_QTYPE_TXQ ? MAX_QUEUES : 1;
}

/* Version 1 of a transmit queue has the longer scatter-gather list. */
u8 newest_version(const struct function *fn, u8 type)
{
	return type == IONIC_QTYPE_TXQ && !fn->set.old_queues;
}

static void *answer(struct function *fn)
{
	u8 *data = (u8 *)&fn->regs + offsetof(union ionic_dev_regs, devcmd.data);

	return memset(data, 0, sizeof(fn->regs.devcmd.data));
}

u8 identify(struct function *fn, const void *command, void *completion)
{
	const struct ionic_dev_identify_cmd *cmd = command;
	struct ionic_dev_identify_comp *comp = completion;
	u32 os_type = fn->regs.devcmd.data[0];
	union ionic_dev_identity *id;

	demand_reserved(fn, cmd->rsvd);
	demand(fn, cmd->ver && cmd->ver <= IONIC_DEV_IDENTITY_VERSION_2,
	       "IDENTIFY of version %u", cmd->ver);
	demand(fn, os_type && os_type <= IONIC_OS_TYPE_ESXI,
	       "IDENTIFY without the driver's identity");

	id = answer(fn);
	id->version = cmd->ver;
	id->nports = 1;
	id->nlifs = 1;
	id->nintrs = VECTORS;
	id->ndbpgs_per_lif = PAGES_PER_LIF;
	id->intr_coal_mult = 1;
	id->intr_coal_div = COALESCE_UNIT_US;
	comp->ver = cmd->ver;
	fn->session.identified = true;
	return IONIC_RC_SUCCESS;
}

u8 port_identify(struct function *fn, const void *command, void *completion)
{
	const struct ionic_port_identify_cmd *cmd = command;
	union ionic_port_identity *id = answer(fn);

	demand_reserved(fn, cmd->rsvd);
	demand(fn, !cmd->index, "there is no port %u", cmd->index);
	id->version = IONIC_IDENTITY_VERSION_1;
	id->type = IONIC_PORT_TYPE_ETH;
	id->num_lanes = 4;
	id->min_frame_size = ETH_ZLEN;
	id->max_frame_size = MAX_FRAME;
	id->speeds[0] = LINK_MBPS;
	id->config.speed = LINK_MBPS;
	id->config.mtu = MAX_FRAME;
	return IONIC_RC_SUCCESS;
}

u8 lif_identify(struct function *fn, const void *command, void *completion)
{
	const struct ionic_lif_identify_cmd *cmd = command;
	struct ionic_lif_identify_comp *comp = completion;
	union ionic_lif_identity *id = answer(fn);

	demand_reserved(fn, cmd->rsvd);
	demand(fn, cmd->type == IONIC_LIF_TYPE_CLASSIC && cmd->ver == IONIC_IDENTITY_VERSION_1,
	       "LIF_IDENTIFY of type %u, version %u", cmd->type, cmd->ver);
	id->capabilities = IONIC_LIF_CAP_ETH;
	id->eth.version = IONIC_IDENTITY_VERSION_1;
	id->eth.max_ucast_filters = MAX_FILTERS;
	id->eth.max_mcast_filters = MAX_FILTERS;
	id->eth.rss_ind_tbl_sz = RSS_ENTRIES;
	id->eth.min_frame_size = ETH_ZLEN;
	id->eth.max_frame_size = MAX_FRAME;
	id->eth.config.mtu = ETH_DATA_LEN;
	id->eth.config.features = OFFERED_FEATURES;
	memcpy(id->eth.config.mac, fn->mac, ETH_ALEN);
	for (int type = 0; type < QUEUE_TYPES; type++)
		id->eth.config.queue_count[type] = queues_offered(type);
	comp->ver = IONIC_IDENTITY_VERSION_1;
	fn->session.lif_identified = true;
	return IONIC_RC_SUCCESS;
}

u8 q_identify(struct function *fn, const void *command, void *completion)
{
	static const u16 sizes[QUEUE_TYPES][2] = {
		{ sizeof(struct ionic_admin_cmd), sizeof(struct ionic_admin_comp) },
		{ sizeof(struct ionic_notifyq_cmd), sizeof(union ionic_notifyq_comp) },
		{ sizeof(struct ionic_rxq_desc), sizeof(struct ionic_rxq_comp) },
		{ sizeof(struct ionic_txq_desc), sizeof(struct ionic_txq_comp) },
	};
	const struct ionic_q_identify_cmd *cmd = command;
	struct ionic_q_identify_comp *comp = completion;
	union ionic_q_identity *id = answer(fn);

	demand_reserved(fn, cmd->rsvd);
	demand_reserved(fn, cmd->rsvd2);
	demand(fn, cmd->lif_type == IONIC_LIF_TYPE_CLASSIC, "a LIF of type %u", cmd->lif_type);
	if (!queues_offered(cmd->type))
		return IONIC_RC_EINVAL;

	id->version = min(cmd->ver, newest_version(fn, cmd->type));
	id->supported = BIT(newest_version(fn, cmd->type) + 1) - 1;
	id->features = IONIC_QIDENT_F_CQ;
	id->desc_sz = sizes[cmd->type][0];
	id->comp_sz = sizes[cmd->type][1];
	if (cmd->type == IONIC_QTYPE_RXQ || cmd->type == IONIC_QTYPE_TXQ) {
		id->features |= IONIC_QIDENT_F_SG;
		id->max_sg_elems = id->version ? IONIC_TX_MAX_SG_ELEMS_V1 : IONIC_TX_MAX_SG_ELEMS;
		id->sg_desc_stride = sg_stride(&(struct queue){ .version = id->version });
		id->sg_desc_sz = id->sg_desc_stride * sizeof(struct ionic_txq_sg_elem);
	}
	comp->ver = id->version;
	return IONIC_RC_SUCCESS;
}
