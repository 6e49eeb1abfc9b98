/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Congestion control algorithms: the transport's own, and those of shared objects. */
#ifndef SIM_ALGORITHM_H
#define SIM_ALGORITHM_H

#include "transport.h"

/* The number for a name or a path. Ends the program, naming @flag, if there is none. */
u32 algorithm_find(const char *flag, const char *text);

/* For struct mrt_ops. */
const struct metaroce_cc_ops *algorithm_get(struct mrt_conn *conn, u32 number);

#endif /* SIM_ALGORITHM_H */
