// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Exclusive use of a CPU's packet state, from mrn_host_enter() to mrn_host_leave(). That state
 * is its scratch area, its stock of pages, its open batch, its cached routes and the doorbells
 * that it has yet to ring.
 *
 * Disabling bottom halves is enough, except under PREEMPT_RT, where another task can still run.
 * There a local lock does it. Sections nest, because a received packet leads to an engine, which
 * sends.
 */
#include <linux/irqflags.h>
#include <linux/local_lock.h>

#include "../nic/scratch.h"
#include "host.h"

struct cpu_state {
	local_lock_t lock;
	struct task_struct *owner;
	unsigned int depth;
	struct mrn_scratch *scratch; /* too large for a module's per-CPU area */
};

static DEFINE_PER_CPU(struct cpu_state, state) = { .lock = INIT_LOCAL_LOCK(lock) };

void mrn_host_enter(void)
{
	rcu_read_lock();
	/* Hide the read section from sparse, or every caller would need an annotation. */
	__release(RCU);
	local_bh_disable();
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		return;
	if (this_cpu_read(state.owner) != current) {
		local_lock(&state.lock);
		this_cpu_write(state.owner, current);
	}
	this_cpu_inc(state.depth);
}

void mrn_host_leave(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !this_cpu_dec_return(state.depth)) {
		this_cpu_write(state.owner, NULL);
		local_unlock(&state.lock);
	}
	local_bh_enable();
	__acquire(RCU);
	rcu_read_unlock();
}

struct mrn_scratch *mrn_host_scratch(void)
{
	return __this_cpu_read(state.scratch);
}

static void free_scratches(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct mrn_scratch *scratch = per_cpu(state, cpu).scratch;

		if (scratch)
			kfree_sensitive(scratch->plain);
		kvfree(scratch);
	}
}

static int alloc_scratches(void)
{
	struct mrn_scratch *scratch;
	int cpu;

	for_each_possible_cpu(cpu) {
		scratch = kvzalloc_node(sizeof(*scratch), GFP_KERNEL, cpu_to_node(cpu));
		if (!scratch)
			return -ENOMEM;
		per_cpu(state, cpu).scratch = scratch;
		/* PSP decrypts here, by a scatterlist, which cannot point into vmalloc(). */
		mrn_scratch_init(scratch,
				 kmalloc_node(MRN_PLAIN_SIZE, GFP_KERNEL, cpu_to_node(cpu)));
		if (!scratch->plain)
			return -ENOMEM;
	}
	return 0;
}

int mrh_init(void)
{
	int err = alloc_scratches() ?: mrh_crc_init();

	if (err)
		goto err_scratches;
	err = mrh_pollers_init();
	if (err)
		goto err_crc;
	return 0;

err_crc:
	mrh_crc_exit();
err_scratches:
	free_scratches();
	return err;
}

void mrh_exit(void)
{
	mrh_pollers_exit();
	mrh_frames_exit();
	mrh_crc_exit();
	free_scratches();
}
