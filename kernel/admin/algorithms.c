// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The congestion control algorithms that have been loaded, for all devices.
 *
 * A name keeps its number for as long as the module lasts. So a setting or a profile
 * that has chosen an algorithm never comes to mean another, and applies again when
 * a new version is loaded. Until then, its connections run the default.
 */
#include "../nic/algorithm.h"
#include "netlink.h"

#define NUM_SLOTS (MRT_MAX_ALGORITHMS - MRT_NUM_ALGORITHMS)

/* Readers take no lock. They can always read a name, but call hooks only while @loaded. */
static struct slot {
	struct metaroce_cc_ops ops;
	bool loaded;
} slots[NUM_SLOTS];

/* Makes changes to the slots one at a time. */
static DEFINE_MUTEX(slots_lock);

static struct slot *slot_by_number(u32 number)
{
	return &slots[array_index_nospec(number - MRT_NUM_ALGORITHMS, NUM_SLOTS)];
}

const struct metaroce_cc_ops *mrn_host_algorithm(u32 number)
{
	struct slot *slot = slot_by_number(number);

	/* Pairs with mra_algorithm_add(). */
	return smp_load_acquire(&slot->loaded) ? &slot->ops : NULL;
}

/* @number is, or was, the value of a setting. Its algorithm need not be loaded any more. */
const char *mra_algorithm_name(u32 number)
{
	if (number < MRT_NUM_ALGORITHMS)
		return mrt_algorithms[number]->name;
	return slot_by_number(number)->ops.name;
}

/* Returns the slot that has @name, or else the first unused one, or else NULL. */
static struct slot *slot_by_name(const char *name)
{
	struct slot *slot;

	lockdep_assert_held(&slots_lock);
	for (slot = slots; slot < slots + NUM_SLOTS; slot++)
		if (!slot->ops.name[0] || !strcmp(slot->ops.name, name))
			return slot;
	return NULL;
}

/* Returns 0, -EEXIST, -ENOSPC, or what mrn_algorithm_check() does. */
int mra_algorithm_add(const struct metaroce_cc_ops *ops)
{
	int err = mrn_algorithm_check(ops);
	struct slot *slot;

	if (err)
		return err;
	mutex_lock(&slots_lock);
	slot = slot_by_name(ops->name);
	if (!slot) {
		err = -ENOSPC;
	} else if (slot->loaded) {
		err = -EEXIST;
	} else {
		slot->ops = *ops;
		/* Pairs with mrn_host_algorithm(). */
		smp_store_release(&slot->loaded, true);
	}
	mutex_unlock(&slots_lock);
	return err;
}

/* @ops must have been added. Afterwards none of its hooks is running, or will be called. */
void mra_algorithm_remove(const struct metaroce_cc_ops *ops)
{
	struct slot *slot;

	mutex_lock(&slots_lock);
	slot = slot_by_name(ops->name);
	WRITE_ONCE(slot->loaded, false);
	mra_devices_withdraw(&slot->ops);
	mutex_unlock(&slots_lock);
}

/* Fills in the answer to METAROCE_CMD_ALGORITHM_GET. True if @skb is full. */
bool mra_put_algorithms(struct sk_buff *skb)
{
	const char *lacks = mra_bpf_lacks();
	const struct metaroce_cc_ops *ops;
	struct nlattr *nest;
	u32 number;

	for (number = 0; number < MRT_MAX_ALGORITHMS; number++) {
		ops = mrn_algorithm(number);
		if (!ops)
			continue;
		nest = nla_nest_start(skb, METAROCE_A_ALGORITHMS);
		if (!nest || nla_put_string(skb, METAROCE_A_NAME, ops->name) ||
		    (number >= MRT_NUM_ALGORITHMS && nla_put_flag(skb, METAROCE_A_LOADED)))
			return true;
		nla_nest_end(skb, nest);
	}
	return lacks && nla_put_string(skb, METAROCE_A_BPF_LACKS, lacks);
}
