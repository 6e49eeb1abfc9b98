// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory windows. */
#include "../nic/memory.h"
#include "device.h"

struct mrv_mw {
	struct ib_mw ibmw;
	struct mrn_key *key;
};

static struct mrv_mw *mrv_mw(struct ib_mw *ibmw)
{
	return container_of(ibmw, struct mrv_mw, ibmw);
}

static int mrv_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	enum mrn_key_type type = ibmw->type == IB_MW_TYPE_1 ? MRN_KEY_WINDOW_1 : MRN_KEY_WINDOW_2;
	struct mrn_key *key = mrn_key_create(mrv_nic_pd(ibmw->pd), type);

	if (IS_ERR(key))
		return PTR_ERR(key);
	mrv_mw(ibmw)->key = key;
	ibmw->rkey = key->value;
	return 0;
}

static int mrv_dealloc_mw(struct ib_mw *ibmw)
{
	return mrn_key_destroy(mrv_mw(ibmw)->key);
}

const struct ib_device_ops mrv_mw_ops = {
	.alloc_mw = mrv_alloc_mw,
	.dealloc_mw = mrv_dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_mw, mrv_mw, ibmw),
};
