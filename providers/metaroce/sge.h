/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef METAROCE_SGE_H
#define METAROCE_SGE_H

#include "metaroce.h"

/* Lists are mostly of one element, for which this beats a call of memcpy(). */
static inline void copy_sges(void *entry_tail, const struct ibv_sge *list, size_t count)
{
	struct metaroce_sge *sge = entry_tail;

	for (size_t i = 0; i < count; i++)
		sge[i] = (struct metaroce_sge){
			.addr = list[i].addr,
			.length = list[i].length,
			.lkey = list[i].lkey,
		};
}

#endif /* METAROCE_SGE_H */
