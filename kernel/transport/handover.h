/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* For a host whose algorithms can go away while connections run them. */
#ifndef MRT_HANDOVER_H
#define MRT_HANDOVER_H

#include "transport.h"

void mrt_hand_over(struct mrt_conn *conn, u64 now);

#endif /* MRT_HANDOVER_H */
