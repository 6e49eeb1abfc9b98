/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One connection between two devices in virtual time, on a wire that only delays. */
#ifndef NATIVE_PAIR_H
#define NATIVE_PAIR_H

#include "stream.h"
#include "virtual.h"

#define PAIR_MTU 4096

struct pair {
	struct native_device *hosts[2];
	struct native_qp *qps[2];
};

/* Every frame whose number is a multiple of this is lost. 0 for none. */
extern u32 pair_loss_period;
/* Unless it is NULL, this is shown all that is sent. */
extern void (*pair_tap)(const struct native_burst *burst);

void pair_start(struct pair *pair);
/* Before the connection. @key may be NULL. */
void pair_use_framing(struct pair *pair, enum mrn_encapsulation encapsulation, const u8 *key);
/* The wire does this after each arrival. */
void pair_do_psp_work(struct native_device *dev);
void pair_connect(struct pair *pair);
/* Keeps the stream full until so many more requests are over. */
void pair_run(struct stream *stream, u32 requests);
/* Destroys the QPs, and waits until the wire is empty. */
void pair_disconnect(struct pair *pair);
void pair_stop(struct pair *pair);

#endif /* NATIVE_PAIR_H */
