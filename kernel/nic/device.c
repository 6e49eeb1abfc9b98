// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a NIC, and its limits. */
#include "conn.h"

static const int limits[MRN_NUM_RESOURCES] = {
	[MRN_RES_PD] = MRN_MAX_PD,
	[MRN_RES_CQ] = MRN_MAX_CQ,
	[MRN_RES_QP] = MRN_MAX_QP,
	[MRN_RES_SRQ] = MRN_MAX_SRQ,
	[MRN_RES_MR] = MRN_MAX_MR,
	[MRN_RES_MW] = MRN_MAX_MW,
	[MRN_RES_AH] = MRN_MAX_AH,
	[MRN_RES_GROUP] = MRN_MAX_GROUPS,
};

int mrn_charge(struct mrn_device *dev, enum mrn_resource resource)
{
	return atomic_add_unless(&dev->resources[resource], 1, limits[resource]) ? 0 : -ENOMEM;
}

void mrn_uncharge(struct mrn_device *dev, enum mrn_resource resource)
{
	atomic_dec(&dev->resources[resource]);
}

/* The highest rate that verbs can express, and that does not exceed @gbps. */
const struct mrn_rate *mrn_rate_below(u32 gbps)
{
	static const struct mrn_rate rates[] = {
		{ 800, MRN_SPEED_NDR, MRN_WIDTH_8X }, { 400, MRN_SPEED_NDR, MRN_WIDTH_4X },
		{ 200, MRN_SPEED_HDR, MRN_WIDTH_4X }, { 100, MRN_SPEED_EDR, MRN_WIDTH_4X },
		{ 50, MRN_SPEED_HDR, MRN_WIDTH_1X }, { 40, MRN_SPEED_QDR, MRN_WIDTH_4X },
		{ 25, MRN_SPEED_EDR, MRN_WIDTH_1X }, { 10, MRN_SPEED_QDR, MRN_WIDTH_1X },
		{ 5, MRN_SPEED_DDR, MRN_WIDTH_1X }, { 0, MRN_SPEED_SDR, MRN_WIDTH_1X },
	};
	const struct mrn_rate *rate = rates;

	while (gbps < rate->gbps)
		rate++;
	return rate;
}

/* @plane if it may transmit, or else another, which @hash chooses. */
u8 mrn_plane_or_other(struct mrn_device *dev, u8 plane, u32 hash)
{
	unsigned long ready = READ_ONCE(dev->transport.ready_ports);

	if (likely(!ready || (ready & BIT(plane))))
		return plane;
	return find_nth_bit(&ready, MRT_MAX_PORTS, hash % hweight_long(ready));
}

/* @dev is zeroed. */
void mrn_device_init(struct mrn_device *dev, const char *name)
{
	static struct lock_class_key ahs_class;

	dev->name = name;
	dev->framing = &mrn_framings[MRN_UDP];
	mrn_psp_init(dev);
	dev->transport.ops = &mrn_transport_ops;
	dev->transport.seed = get_random_u32();
	atomic_set(&dev->transport.entropy, (u16)get_random_u32());

	xa_init_flags(&dev->engines, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	xa_init_flags(&dev->keys, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	xa_init_flags(&dev->ahs, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT | XA_FLAGS_LOCK_IRQ);
	/* The three xarrays would share a lockdep class, but only this one's lock is IRQ-safe. */
	lockdep_set_class(&dev->ahs.xa_lock, &ahs_class);
	dev->qpns = XA_LIMIT(MRN_MIN_QPN, MRN_MAX_QPN);
	/* Start at random, so that packets for an earlier device match no new QP or key. */
	dev->next_qpn = get_random_u32() % (MRN_MAX_QPN / 2);
	dev->next_key = get_random_u32() % (MRN_MAX_KEY_INDEX / 2);

	mutex_init(&dev->mutex);
	mrt_config_defaults(&dev->config);
	INIT_LIST_HEAD(&dev->conns);
	INIT_LIST_HEAD(&dev->lingering);
	mutex_init(&dev->groups_mutex);
	rwlock_init(&dev->groups_lock);
	INIT_LIST_HEAD(&dev->groups);
	spin_lock_init(&dev->profiles_lock);
	INIT_LIST_HEAD(&dev->profiles);
}

/* Every object is gone, mrn_conns_reap() has taken all, and no packet can come. */
void mrn_device_exit(struct mrn_device *dev)
{
	WARN_ON_ONCE(!list_empty(&dev->conns) || atomic_read(&dev->spare_bytes));
	mrn_profiles_exit(dev);
	mrn_psp_exit(dev);
	xa_destroy(&dev->engines);
	xa_destroy(&dev->keys);
	xa_destroy(&dev->ahs);
	mutex_destroy(&dev->groups_mutex);
	mutex_destroy(&dev->mutex);
}
