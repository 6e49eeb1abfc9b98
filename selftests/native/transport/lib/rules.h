/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef UNIT_RULES_H
#define UNIT_RULES_H

#include "host.h"

bool is_cumulative(const struct mrt_pkt *ack);
void check_data(const struct mrt_pkt *pkt);
void check_ack(const struct mrt_pkt *pkt);
void check_cancel(const struct mrt_pkt *pkt);
void check_windows(void);

#endif /* UNIT_RULES_H */
