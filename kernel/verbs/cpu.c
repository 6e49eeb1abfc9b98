// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Having the CPU's packet state to oneself: its stock of pages, its open batch,
 * its list of received pieces and the doorbells that it owes.
 *
 * Disabling bottom halves is enough, except under PREEMPT_RT, where another task
 * can still run. There a local lock does it. Sections nest, because a received
 * packet leads to an engine, which sends.
 */
#include <linux/local_lock.h>

#include "device.h"

struct cpu_state {
	local_lock_t lock;
	struct task_struct *owner;
	unsigned int depth;
};

static DEFINE_PER_CPU(struct cpu_state, state) = { .lock = INIT_LOCAL_LOCK(lock) };

void mrv_cpu_enter(void)
{
	local_bh_disable();
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		return;
	if (this_cpu_read(state.owner) != current) {
		local_lock(&state.lock);
		this_cpu_write(state.owner, current);
	}
	this_cpu_inc(state.depth);
}

void mrv_cpu_leave(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !this_cpu_dec_return(state.depth)) {
		this_cpu_write(state.owner, NULL);
		local_unlock(&state.lock);
	}
	local_bh_enable();
}
