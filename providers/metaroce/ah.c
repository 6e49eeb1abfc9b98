// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles. A send ring names one by the number that the kernel gave it. */

#include "metaroce.h"

struct ibv_ah *metaroce_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct {
		VERBS_RESPONSE(create_ah) core;
		struct metaroce_create_ah_resp driver;
	} resp = {};
	struct metaroce_ah *ah;
	int err;

	ah = calloc(1, sizeof(*ah));
	if (!ah)
		return NULL;

	err = ibv_cmd_create_ah(pd, &ah->ibv, attr, &resp, sizeof(resp));
	if (err)
		return discard(ah, err);

	ah->ah_num = resp.driver.ah_num;
	return &ah->ibv;
}

int metaroce_destroy_ah(struct ibv_ah *ibah)
{
	int err = ibv_cmd_destroy_ah(ibah);

	if (!err)
		free(to_ah(ibah));
	return err;
}
