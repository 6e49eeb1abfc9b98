// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Commands for the function's one logical interface (LIF) and its filters. */
#include "model.h"

#define ODD_HW_INDEX	5
#define FIRST_FILTER_ID	0x100
#define RSS_TYPES	(2 * IONIC_RSS_TYPE_IPV6_UDP - 1)
#define RX_MODES	(2 * IONIC_RX_MODE_F_ALLMULTI - 1)

struct lif *lif_of(struct function *fn, u16 index)
{
	demand(fn, !index && fn->session.lif.exists, "LIF %u has had no LIF_INIT", index);
	return &fn->session.lif;
}

struct ionic_lif_info *lif_info(struct function *fn)
{
	return dma(fn, fn->session.lif.info, sizeof(struct ionic_lif_info));
}

u8 lif_init(struct function *fn, const void *command, void *completion)
{
	const struct ionic_lif_init_cmd *cmd = command;
	struct ionic_lif_init_comp *comp = completion;
	struct lif *lif = &fn->session.lif;

	demand_reserved(fn, cmd->rsvd);
	demand_reserved(fn, cmd->rsvd2);
	demand(fn, !cmd->index && cmd->type == IONIC_LIF_TYPE_CLASSIC,
	       "there is no LIF %u of type %u", cmd->index, cmd->type);
	demand(fn, fn->session.lif_identified, "LIF_INIT before LIF_IDENTIFY");
	/* The stock driver does not repeat INIT after the firmware restarts. */
	demand(fn, fn->session.initialised || fn->restarted, "LIF_INIT before INIT");
	demand(fn, !lif->exists, "a second LIF_INIT");

	lif->exists = true;
	lif->hw_index = fn->set.odd_ids ? ODD_HW_INDEX : 0;
	lif->info = cmd->info_pa;
	lif->mtu = ETH_DATA_LEN;
	memset(lif_info(fn), 0, sizeof(struct ionic_lif_info));
	link_update(fn);
	comp->hw_index = lif->hw_index;
	fn->count.lif_inits++;
	return IONIC_RC_SUCCESS;
}

u8 lif_reset(struct function *fn, const void *command, void *completion)
{
	const struct ionic_lif_reset_cmd *cmd = command;

	demand_reserved(fn, cmd->rsvd);
	demand_reserved(fn, cmd->rsvd2);
	demand(fn, !cmd->index, "there is no LIF %u", cmd->index);
	memset(&fn->session.lif, 0, sizeof(fn->session.lif));
	return IONIC_RC_SUCCESS;
}

u8 lif_getattr(struct function *fn, const void *command, void *completion)
{
	const struct ionic_lif_getattr_cmd *cmd = command;
	struct ionic_lif_getattr_comp *comp = completion;
	struct lif *lif = lif_of(fn, cmd->index);

	demand_reserved(fn, cmd->rsvd);
	demand(fn, cmd->attr <= IONIC_LIF_ATTR_TXSTAMP, "a LIF has no attribute %u", cmd->attr);
	if (cmd->attr == IONIC_LIF_ATTR_MAC)
		memcpy(comp->mac, fn->mac, ETH_ALEN);
	else if (cmd->attr == IONIC_LIF_ATTR_MTU)
		comp->mtu = lif->mtu;
	else if (cmd->attr == IONIC_LIF_ATTR_FEATURES)
		comp->features = lif->features;
	else
		return IONIC_RC_ENOSUPP;
	return IONIC_RC_SUCCESS;
}

static void set_rss(struct function *fn, struct lif *lif, const struct ionic_lif_setattr_cmd *cmd)
{
	demand_reserved(fn, cmd->rss.rsvd);
	demand(fn, !(cmd->rss.types & ~RSS_TYPES), "RSS types %#x", cmd->rss.types);
	lif->rss_types = cmd->rss.types;
	memcpy(lif->rss_key, cmd->rss.key, sizeof(lif->rss_key));
	memcpy(lif->rss_table, dma(fn, cmd->rss.addr, RSS_ENTRIES), RSS_ENTRIES);
	for (int i = 0; i < RSS_ENTRIES; i++)
		demand(fn, lif->rss_table[i] < MAX_QUEUES, "RSS names queue %u", lif->rss_table[i]);
}

u8 lif_setattr(struct function *fn, const void *command, void *completion)
{
	const struct ionic_lif_setattr_cmd *cmd = command;
	struct ionic_lif_setattr_comp *comp = completion;
	struct lif *lif = lif_of(fn, cmd->index);
	size_t used;

	switch (cmd->attr) {
	case IONIC_LIF_ATTR_STATE:
		/* Nothing is ever half done here, so there is nothing to quiesce. */
		demand(fn, cmd->state <= IONIC_LIF_DISABLE, "a LIF has no state %u", cmd->state);
		used = sizeof(cmd->state);
		break;
	case IONIC_LIF_ATTR_NAME:
		used = sizeof(cmd->name);
		break;
	case IONIC_LIF_ATTR_MTU:
		demand(fn, cmd->mtu >= ETH_ZLEN && cmd->mtu <= MAX_FRAME - ETH_HLEN - VLAN_TAG_LEN,
		       "an MTU of %u", cmd->mtu);
		lif->mtu = cmd->mtu;
		used = sizeof(cmd->mtu);
		break;
	case IONIC_LIF_ATTR_MAC:
		memcpy(fn->mac, cmd->mac, ETH_ALEN);
		used = sizeof(cmd->mac);
		break;
	case IONIC_LIF_ATTR_FEATURES:
		demand(fn, cmd->features < 2 * IONIC_ETH_HW_TIMESTAMP, "an unknown feature");
		lif->features = cmd->features & OFFERED_FEATURES;
		comp->features = lif->features;
		used = sizeof(cmd->features);
		break;
	case IONIC_LIF_ATTR_RSS:
		set_rss(fn, lif, cmd);
		return IONIC_RC_SUCCESS;
	case IONIC_LIF_ATTR_STATS_CTRL:
	case IONIC_LIF_ATTR_TXSTAMP:
		return IONIC_RC_ENOSUPP;
	default:
		violation(fn, "a LIF has no attribute %u", cmd->attr);
	}
	demand_zero(fn, cmd->rsvd + used, sizeof(cmd->rsvd) - used, "the end of LIF_SETATTR");
	return IONIC_RC_SUCCESS;
}

u8 rx_mode_set(struct function *fn, const void *command, void *completion)
{
	const struct ionic_rx_mode_set_cmd *cmd = command;

	demand_reserved(fn, cmd->rsvd);
	demand_reserved(fn, cmd->rsvd2);
	demand(fn, !(cmd->rx_mode & ~RX_MODES), "receive mode %#x", cmd->rx_mode);
	lif_of(fn, cmd->lif_index)->rx_mode = cmd->rx_mode;
	return IONIC_RC_SUCCESS;
}

u8 rx_filter_add(struct function *fn, const void *command, void *completion)
{
	const struct ionic_rx_filter_add_cmd *cmd = command;
	struct filter *filters = lif_of(fn, cmd->lif_index)->filters, *vacant = NULL;
	struct ionic_rx_filter_add_comp *comp = completion;

	demand(fn, cmd->match == IONIC_RX_FILTER_MATCH_MAC,
	       "a filter of kind %u, whose feature was not granted", cmd->match);
	demand_zero(fn, cmd->rsvd + ETH_ALEN, sizeof(cmd->rsvd) - ETH_ALEN, "the end of a filter");
	for (struct filter *filter = filters; filter < filters + MAX_FILTERS; filter++) {
		if (!filter->used)
			vacant = filter;
		else if (!memcmp(filter->mac, cmd->mac.addr, ETH_ALEN))
			return IONIC_RC_EEXIST;
	}
	if (!vacant)
		return IONIC_RC_ENOSPC;
	vacant->used = true;
	memcpy(vacant->mac, cmd->mac.addr, ETH_ALEN);
	comp->filter_id = FIRST_FILTER_ID + (vacant - filters);
	return IONIC_RC_SUCCESS;
}

u8 rx_filter_del(struct function *fn, const void *command, void *completion)
{
	const struct ionic_rx_filter_del_cmd *cmd = command;
	struct filter *filters = lif_of(fn, cmd->lif_index)->filters;
	u32 index = cmd->filter_id - FIRST_FILTER_ID;

	demand_reserved(fn, cmd->rsvd);
	demand_reserved(fn, cmd->rsvd2);
	if (index >= MAX_FILTERS || !filters[index].used)
		return IONIC_RC_ENOENT;
	filters[index].used = false;
	return IONIC_RC_SUCCESS;
}
