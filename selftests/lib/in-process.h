/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What lab.c needs for devices that are inside this process. */
#ifndef VERBS_IN_PROCESS_H
#define VERBS_IN_PROCESS_H

#include "lab.h"

/*
 * The test runs as the user in $SELFTEST_USER, if that is set. Its thread becomes root again only
 * to enter a host's namespace or to change the lab.
 */
void act_as_root(void);
void act_as_user(void);

uint64_t own_counter(const struct host *host, const char *name);

#endif /* VERBS_IN_PROCESS_H */
