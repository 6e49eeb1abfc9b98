/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Who sends how much to whom, and the most that the fabric could carry of it. */
#ifndef SIM_WORKLOAD_H
#define SIM_WORKLOAD_H

#include "util.h"

void workload_start(void);
/* The wire bytes of a full packet. */
u32 workload_packet_bytes(void);
/* The bit/s of payload that every stream could have at once. */
double workload_ideal_rate(void);

#endif /* SIM_WORKLOAD_H */
