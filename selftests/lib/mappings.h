/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The rings that this process has mapped. */
#ifndef VERBS_MAPPINGS_H
#define VERBS_MAPPINGS_H

#include <stddef.h>

#define MAX_MAPPINGS 64

struct mapping {
	void *start;
	size_t length;
};

/* Fills @list, which has room for MAX_MAPPINGS, and returns how many there are. */
size_t list_mappings(struct mapping *list);

#endif /* VERBS_MAPPINGS_H */
