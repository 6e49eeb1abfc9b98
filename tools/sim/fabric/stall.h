/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Busy hosts. Each stops at random, and then sends nothing, takes no packet and
 * runs no timer. Both the stalls and the gaps between them are exponential.
 */
#ifndef SIM_STALL_H
#define SIM_STALL_H

void stalls_start(void);

#endif /* SIM_STALL_H */
