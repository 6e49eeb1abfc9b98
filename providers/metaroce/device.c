// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Registration with libibverbs, and device contexts. */

#include <stdio.h>

#include "metaroce.h"

static int metaroce_query_device(struct ibv_context *context,
				 const struct ibv_query_device_ex_input *input,
				 struct ibv_device_attr_ex *attr, size_t attr_size)
{
	struct ib_uverbs_ex_query_device_resp resp = {};
	size_t resp_size = sizeof(resp);
	uint64_t version;
	int err;

	err = ibv_cmd_query_device_any(context, input, attr, attr_size, &resp, &resp_size);
	if (err)
		return err;

	version = resp.base.fw_ver;
	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.%u.%u",
		 (uint16_t)(version >> 32), (uint16_t)(version >> 16), (uint16_t)version);
	return 0;
}

static int metaroce_query_port(struct ibv_context *context, uint8_t port,
			       struct ibv_port_attr *attr)
{
	VERBS_REQUEST(query_port) req = {};

	return ibv_cmd_query_port(context, port, attr, &req, sizeof(req));
}

static void metaroce_free_context(struct ibv_context *ibcontext)
{
	struct metaroce_context *context = to_context(ibcontext);

	verbs_uninit_context(&context->verbs);
	pthread_mutex_destroy(&context->qp_lock);
	free(context);
}

static const struct verbs_context_ops metaroce_context_ops = {
	.alloc_mw = metaroce_alloc_mw,
	.alloc_pd = metaroce_alloc_pd,
	.attach_mcast = ibv_cmd_attach_mcast,
	.bind_mw = metaroce_bind_mw,
	.create_ah = metaroce_create_ah,
	.create_cq = metaroce_create_cq,
	.create_cq_ex = metaroce_create_cq_ex,
	.create_qp = metaroce_create_qp,
	.create_qp_ex = metaroce_create_qp_ex,
	.create_srq = metaroce_create_srq,
	.dealloc_mw = metaroce_dealloc_mw,
	.dealloc_pd = metaroce_dealloc_pd,
	.dereg_mr = metaroce_dereg_mr,
	.destroy_ah = metaroce_destroy_ah,
	.destroy_cq = metaroce_destroy_cq,
	.destroy_qp = metaroce_destroy_qp,
	.destroy_srq = metaroce_destroy_srq,
	.detach_mcast = ibv_cmd_detach_mcast,
	.free_context = metaroce_free_context,
	.modify_qp = metaroce_modify_qp,
	.modify_srq = metaroce_modify_srq,
	.poll_cq = metaroce_poll_cq,
	.post_recv = metaroce_post_recv,
	.post_send = metaroce_post_send,
	.post_srq_recv = metaroce_post_srq_recv,
	.query_device_ex = metaroce_query_device,
	.query_port = metaroce_query_port,
	.query_qp = metaroce_query_qp,
	.query_qp_data_in_order = metaroce_query_qp_data_in_order,
	.query_srq = metaroce_query_srq,
	.reg_mr = metaroce_reg_mr,
	.req_notify_cq = ibv_cmd_req_notify_cq,
	.rereg_mr = metaroce_rereg_mr,
	.resize_cq = metaroce_resize_cq,
};

static struct verbs_context *metaroce_alloc_context(struct ibv_device *device, int fd, void *data)
{
	VERBS_RESPONSE(get_context) resp = {};
	VERBS_REQUEST(get_context) req = {};
	struct metaroce_context *context;
	int err;

	context = _verbs_init_and_alloc_context(device, fd, sizeof(*context), NULL,
						METAROCE_DRIVER_ID);
	if (!context)
		return NULL;

	err = ibv_cmd_get_context(&context->verbs, &req, sizeof(req), &resp, sizeof(resp));
	if (err) {
		verbs_uninit_context(&context->verbs);
		return discard(context, err);
	}

	pthread_mutex_init(&context->qp_lock, NULL);
	LIST_INIT(&context->connections);
	verbs_set_ops(&context->verbs, &metaroce_context_ops);
	return &context->verbs;
}

static struct verbs_device *metaroce_alloc_device(struct verbs_sysfs_dev *sysfs)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void metaroce_free_device(struct verbs_device *device)
{
	free(device);
}

static const struct verbs_match_ent metaroce_match_table[] = {
	{ .kind = VERBS_MATCH_DRIVER_ID, .driver_id = METAROCE_DRIVER_ID },
	{},
};

static const struct verbs_device_ops metaroce_device_ops = {
	.name = "metaroce",
	.match_min_abi_version = METAROCE_ABI_VERSION,
	.match_max_abi_version = METAROCE_ABI_VERSION,
	.match_table = metaroce_match_table,
	.alloc_context = metaroce_alloc_context,
	.alloc_device = metaroce_alloc_device,
	.uninit_device = metaroce_free_device,
};

bool metarocedv_is_supported(struct ibv_device *device)
{
	return container_of(device, struct verbs_device, device)->ops == &metaroce_device_ops;
}

static __attribute__((constructor)) void metaroce_register(void)
{
	verbs_register_driver(&metaroce_device_ops);
}
