/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Small requests, one at a time, on a connection of their own beside the first stream. */
#ifndef SIM_PING_H
#define SIM_PING_H

/* These do nothing without --ping. */
void ping_start(void);
void ping_report(void);

#endif /* SIM_PING_H */
