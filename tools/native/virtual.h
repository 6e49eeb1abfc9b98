/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A scheduler in the simulator's virtual time. One thread plays several CPUs: where the
 * NIC is about to take a lock and holds none, another CPU may do some work first.
 * Link with -Wl,--wrap=spin_lock.
 */
#ifndef NATIVE_VIRTUAL_H
#define NATIVE_VIRTUAL_H

#include "../sim/core/event.h"
#include "native.h"

extern double virtual_overtaking;	/* how likely that is at each such point */
extern u64 virtual_overtakes;
extern void (*virtual_interloper)(void); /* optional: the first thing that such a CPU does */
extern void (*virtual_locked)(spinlock_t *lock); /* optional: follows each spin_lock() */

/* For whoever has the linker wrap one of these. */
void __real_spin_lock(spinlock_t *lock);
void __real_spin_unlock(spinlock_t *lock);
void __real_mrn_host_enter(void);
void __real_mrn_host_leave(void);

void virtual_start(void);
void virtual_stop(void);

#endif /* NATIVE_VIRTUAL_H */
