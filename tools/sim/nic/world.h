/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The randomised test through the whole NIC: rings, keys, real bytes and mCRCs, on CPUs
 * that overtake each other wherever an engine's lock is dropped.
 *
 *   wire.c  queues bursts, and then loses, delays, copies and marks their frames
 *   run.c   draws connections and streams, breaks some, and checks the end
 */
#ifndef SIM_NIC_WORLD_H
#define SIM_NIC_WORLD_H

#include "../../native/stream.h"
#include "../../native/virtual.h"
#include "search.h"

extern struct weather weather;
extern u64 refusals;		/* for want of room */

/* wire.c */
void wire_start(void);
void wire_output(struct native_burst *burst);
bool wire_has_room(struct mrn_engine *engine, u8 plane);

#endif /* SIM_NIC_WORLD_H */
