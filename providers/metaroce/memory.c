// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection domains, memory regions and memory windows. */

#include "metaroce.h"

struct ibv_pd *metaroce_alloc_pd(struct ibv_context *context)
{
	VERBS_RESPONSE(alloc_pd) resp = {};
	VERBS_REQUEST(alloc_pd) req = {};
	struct ibv_pd *pd;
	int err;

	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;

	err = ibv_cmd_alloc_pd(context, pd, &req, sizeof(req), &resp, sizeof(resp));
	return err ? discard(pd, err) : pd;
}

int metaroce_dealloc_pd(struct ibv_pd *pd)
{
	int err = ibv_cmd_dealloc_pd(pd);

	if (!err)
		free(pd);
	return err;
}

struct ibv_mr *metaroce_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			       int access)
{
	VERBS_RESPONSE(reg_mr) resp = {};
	VERBS_REQUEST(reg_mr) req = {};
	struct verbs_mr *mr;
	int err;

	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return NULL;

	err = ibv_cmd_reg_mr(pd, addr, length, iova, access, mr,
			     &req, sizeof(req), &resp, sizeof(resp));
	return err ? discard(mr, err) : &mr->mr;
}

int metaroce_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr,
		      size_t length, int access)
{
	VERBS_RESPONSE(rereg_mr) resp = {};
	VERBS_REQUEST(rereg_mr) req = {};

	return ibv_cmd_rereg_mr(mr, flags, addr, length, (uintptr_t)addr, access, pd,
				&req, sizeof(req), &resp, sizeof(resp));
}

int metaroce_dereg_mr(struct verbs_mr *mr)
{
	int err = ibv_cmd_dereg_mr(mr);

	if (!err)
		free(mr);
	return err;
}

struct ibv_mw *metaroce_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	VERBS_RESPONSE(alloc_mw) resp = {};
	VERBS_REQUEST(alloc_mw) req = {};
	struct ibv_mw *mw;
	int err;

	mw = calloc(1, sizeof(*mw));
	if (!mw)
		return NULL;

	err = ibv_cmd_alloc_mw(pd, type, mw, &req, sizeof(req), &resp, sizeof(resp));
	return err ? discard(mw, err) : mw;
}

int metaroce_dealloc_mw(struct ibv_mw *mw)
{
	int err = ibv_cmd_dealloc_mw(mw);

	if (!err)
		free(mw);
	return err;
}
