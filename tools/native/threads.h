/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A scheduler of real threads, in real time. Each worker is a CPU: it receives the
 * flows that hash to it, and has the timers and the polling of some engines.
 */
#ifndef NATIVE_THREADS_H
#define NATIVE_THREADS_H

#include "native.h"

/* Any worker may receive any flow. Set it before threads_start(). */
extern bool threads_spraying;

/* Also makes the caller a CPU. The wire loses so many frames in a thousand. */
void threads_start(u32 loss_permille);
/* Returns how many bursts arrived while another was being received. No engine is left. */
u64 threads_stop(void);
/* For native_device_create(). */
void threads_output(struct native_burst *burst);

#endif /* NATIVE_THREADS_H */
