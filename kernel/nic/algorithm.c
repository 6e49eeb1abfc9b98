// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finding a congestion control algorithm, and taking one away from its connections. */
#include "../transport/handover.h"
#include "algorithm.h"
#include "conn.h"

/* NULL if there is none with that number now. */
const struct metaroce_cc_ops *mrn_algorithm(u32 number)
{
	if (number < MRT_NUM_ALGORITHMS)
		return mrt_algorithms[array_index_nospec(number, MRT_NUM_ALGORITHMS)];
	return number < MRT_MAX_ALGORITHMS ? mrn_host_algorithm(number) : NULL;
}

/* Returns its number, or MRN_NO_ALGORITHM. */
u32 mrn_algorithm_find(const char *name)
{
	const struct metaroce_cc_ops *ops;
	u32 number;

	for (number = 0; number < MRT_MAX_ALGORITHMS; number++) {
		ops = mrn_algorithm(number);
		if (ops && !strcmp(ops->name, name))
			return number;
	}
	return MRN_NO_ALGORITHM;
}

/* As mrt_config_set(), but also accepts the number of an algorithm that the host has loaded. */
int mrn_config_set(struct mrt_config *cfg, const struct mrt_setting *setting, u32 value)
{
	if (!mrn_is_algorithm(setting) || value >= MRT_MAX_ALGORITHMS)
		return mrt_config_set(cfg, setting, value);
	cfg->algorithm = value;
	return 0;
}

/* The name of the algorithm that @conn runs, or would run if it opened now. */
const char *mrn_algorithm_of(const struct mrt_conn *conn)
{
	const struct metaroce_cc_ops *ops = READ_ONCE(conn->algorithm);

	return (ops ?: mrn_algorithm(conn->cfg.algorithm) ?: mrt_algorithms[MRT_CC_ADAPTIVE])->name;
}

/**
 * mrn_algorithm_withdraw() - Move the connections that run an algorithm to the default
 * @dev: their device
 * @ops: the algorithm, which mrn_host_algorithm() no longer gives out
 *
 * Hooks run under their connection's lock. So once this has returned, none of
 * @ops is running on @dev, and none will. May sleep.
 */
void mrn_algorithm_withdraw(struct mrn_device *dev, const struct metaroce_cc_ops *ops)
{
	struct mrn_conn *conn;

	mutex_lock(&dev->mutex);
	list_for_each_entry(conn, &dev->conns, link) {
		mrn_engine_lock(&conn->engine);
		if (conn->transport.algorithm == ops)
			mrt_hand_over(&conn->transport, conn->engine.now);
		mrn_engine_unlock(&conn->engine);
		cond_resched();
	}
	mutex_unlock(&dev->mutex);
}
