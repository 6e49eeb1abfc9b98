// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Counters for "rdma statistic", whose answer must fit in one page.
 *
 * ib_core adds the counters that QPs are bound to, past and present, to those of
 * the port. So what has gone into any of them is left out of the port's own.
 * A connection counts towards the counter of its tag 0.
 */
#include "../nic/conn.h"
#include "../verbs/qp.h"
#include "admin.h"

#define DESCRIPTOR(id, counter) { .name = #counter },

static const struct rdma_stat_desc descriptors[] = {
	MRT_COUNTERS(DESCRIPTOR)
	MRN_COUNTERS(DESCRIPTOR)
};

/*
 * A connection that is bound to a counter. It is named by its QP number and not by a pointer,
 * because ib_core can bind a QP that is being destroyed.
 */
struct binding {
	struct list_head link;
	struct rdma_counter *counter;
	u32 qpn;
	u64 seen[MRT_NUM_COUNTERS];
};

static struct mra_device *mra_of(struct ib_device *ibdev)
{
	return mrv_device(ibdev)->admin;
}

/*
 * Adds to the binding's counter what its connection has counted since the last call. Without a
 * counter yet, this only notes the values to start from.
 */
static void collect_binding(struct mra_device *mra, struct binding *binding)
{
	struct mrn_conn *conn;
	unsigned int i;

	rcu_read_lock();
	conn = mrn_conn_find(&mra->dev->nic, binding->qpn);
	for (i = 0; conn && i < MRT_NUM_COUNTERS; i++) {
		/* Unlocked: an increment that this misses is collected the next time. */
		u64 more = data_race(conn->transport.counters[i]) - binding->seen[i];

		binding->seen[i] += more;
		if (!binding->counter)
			continue;
		binding->counter->stats->value[i] += more;
		mra->in_bound_counters[i] += more;
	}
	rcu_read_unlock();
}

static struct rdma_hw_stats *alloc_hw_port_stats(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(descriptors, ARRAY_SIZE(descriptors), 0);
}

static int get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct mra_device *mra = mra_of(ibdev);
	struct mrn_totals totals;
	struct binding *binding;
	unsigned int i;

	mutex_lock(&mra->bindings_lock);
	list_for_each_entry(binding, &mra->bindings, link)
		collect_binding(mra, binding);
	mrn_device_totals(&mra->dev->nic, &totals);
	for (i = 0; i < MRT_NUM_COUNTERS; i++)
		totals.counters[i] -= mra->in_bound_counters[i];
	mutex_unlock(&mra->bindings_lock);
	memcpy(stats->value, totals.counters, sizeof(totals.counters));
	return ARRAY_SIZE(descriptors);
}

static struct rdma_hw_stats *counter_alloc_stats(struct rdma_counter *counter)
{
	return alloc_hw_port_stats(counter->device, counter->port);
}

static int counter_update_stats(struct rdma_counter *counter)
{
	struct mra_device *mra = mra_of(counter->device);
	struct binding *binding;

	mutex_lock(&mra->bindings_lock);
	list_for_each_entry(binding, &mra->bindings, link)
		if (binding->counter == counter)
			collect_binding(mra, binding);
	mutex_unlock(&mra->bindings_lock);
	return 0;
}

static int counter_bind_qp(struct rdma_counter *counter, COMPAT_COUNTER_ARGS(ibqp))
{
	struct mra_device *mra = mra_of(ibqp->device);
	struct mrn_qp *qp = mrv_nic_qp(ibqp);
	struct binding *binding = NULL;

	if (!mrn_is_datagram(qp) && !qp->tag.id) {
		binding = kzalloc(sizeof(*binding), GFP_KERNEL_ACCOUNT);
		if (!binding)
			return -ENOMEM;
		binding->qpn = ibqp->qp_num;
		collect_binding(mra, binding);
		binding->counter = counter;
	}

	mutex_lock(&mra->bindings_lock);
	if (!counter->id)
		counter->id = ++mra->last_counter_id;
	ibqp->counter = counter;
	if (binding)
		list_add(&binding->link, &mra->bindings);
	mutex_unlock(&mra->bindings_lock);
	return 0;
}

static int counter_unbind_qp(COMPAT_COUNTER_ARGS(ibqp))
{
	struct mra_device *mra = mra_of(ibqp->device);
	struct binding *binding;

	mutex_lock(&mra->bindings_lock);
	list_for_each_entry(binding, &mra->bindings, link) {
		if (binding->qpn == ibqp->qp_num) {
			collect_binding(mra, binding);
			list_del(&binding->link);
			kfree(binding);
			break;
		}
	}
	ibqp->counter = NULL;
	mutex_unlock(&mra->bindings_lock);
	return 0;
}

static int counter_dealloc(struct rdma_counter *counter)
{
	return 0;
}

const struct ib_device_ops mra_counter_ops = {
	.alloc_hw_port_stats = alloc_hw_port_stats,
	.counter_alloc_stats = counter_alloc_stats,
	.counter_bind_qp = counter_bind_qp,
	.counter_dealloc = counter_dealloc,
	.counter_unbind_qp = counter_unbind_qp,
	.counter_update_stats = counter_update_stats,
	.get_hw_stats = get_hw_stats,
	COMPAT_COUNTER_OPS
};
