/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The part of libibverbs' provider interface that we use.
 *
 * Distributions export these entry points but install no header for them.
 * This file describes rdma-core 39 to 65, and describe-abi refuses any other.
 * It goes by RDMA_CORE_RELEASE, because layouts have changed under one number of
 * the ABI. Compare an addition with libibverbs/driver.h over that whole range.
 */
#ifndef METAROCE_PRIVATE_ABI_H
#define METAROCE_PRIVATE_ABI_H

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include "rdma-core.h"

struct verbs_sysfs_dev;

#define VERBS_MATCH_DRIVER_ID	3

/* A table of these ends with a zeroed one. */
struct verbs_match_ent {
	void *unused_data;
	uint64_t driver_id;
	uint16_t unused_pci_id[2];
	uint8_t kind;
};

/* What follows @ops belongs to libibverbs. */
struct verbs_device {
	struct ibv_device device;
	const struct verbs_device_ops *ops;
	int references;
	void *links[3];
	uint64_t core_support;
};

struct verbs_device_ops {
	const char *name;
	uint32_t match_min_abi_version;
	uint32_t match_max_abi_version;
	const struct verbs_match_ent *match_table;
	void *static_providers, *match_device;
	struct verbs_context *(*alloc_context)(struct ibv_device *device, int fd, void *data);
	void *import_context;
	struct verbs_device *(*alloc_device)(struct verbs_sysfs_dev *sysfs);
	void (*uninit_device)(struct verbs_device *device);
};

struct verbs_mr {
	struct ibv_mr mr;
	int type;
	int access;
};

#define VERBS_QP_EX		(1U << 1)

/*
 * ibv_qp_to_qp_ex() tests @comp_mask. struct ibv_qp_ex has grown within this
 * ABI, so the provider must be built against the release that loads it.
 */
struct verbs_qp {
	union {
		struct ibv_qp qp;
		struct ibv_qp_ex qp_ex;
	};
	uint32_t comp_mask;
	void *xrcd;
};

/*
 * The untyped members are verbs that we lack, to which libibverbs gives EOPNOTSUPP.
 * Only their number matters.
 */
struct verbs_context_ops {
	void *advise_mr;
#if RDMA_CORE_RELEASE >= 64
	void *alloc_buf;
#endif
	void *alloc_dm;
#if RDMA_CORE_RELEASE >= 59
	void *alloc_dmah;
#endif
	struct ibv_mw *(*alloc_mw)(struct ibv_pd *pd, enum ibv_mw_type type);
	void *alloc_null_mr, *alloc_parent_domain;
	struct ibv_pd *(*alloc_pd)(struct ibv_context *context);
	void *alloc_td, *async_event, *attach_counters_point_flow;
	int (*attach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
	int (*bind_mw)(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
	void *close_xrcd, *cq_event;
	struct ibv_ah *(*create_ah)(struct ibv_pd *pd, struct ibv_ah_attr *attr);
#if RDMA_CORE_RELEASE >= 65
	void *create_comp_cntr;
#endif
	void *create_counters;
	struct ibv_cq *(*create_cq)(struct ibv_context *context, int entries,
				    struct ibv_comp_channel *channel, int vector);
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *context,
					  struct ibv_cq_init_attr_ex *attr);
	void *create_flow, *create_flow_action_esp;
	struct ibv_qp *(*create_qp)(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *context,
				       struct ibv_qp_init_attr_ex *attr);
	void *create_rwq_ind_table;
	struct ibv_srq *(*create_srq)(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
	void *create_srq_ex, *create_wq;
#if RDMA_CORE_RELEASE >= 59
	void *dealloc_dmah;
#endif
	int (*dealloc_mw)(struct ibv_mw *mw);
	int (*dealloc_pd)(struct ibv_pd *pd);
	void *dealloc_td;
	int (*dereg_mr)(struct verbs_mr *mr);
	int (*destroy_ah)(struct ibv_ah *ah);
#if RDMA_CORE_RELEASE >= 65
	void *destroy_comp_cntr;
#endif
	void *destroy_counters;
	int (*destroy_cq)(struct ibv_cq *cq);
	void *destroy_flow, *destroy_flow_action;
	int (*destroy_qp)(struct ibv_qp *qp);
	void *destroy_rwq_ind_table;
	int (*destroy_srq)(struct ibv_srq *srq);
	void *destroy_wq;
	int (*detach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
#if RDMA_CORE_RELEASE >= 62
	void *dm_export_dmabuf_fd;
#endif
#if RDMA_CORE_RELEASE >= 64
	void *free_buf;
#endif
	void (*free_context)(struct ibv_context *context);
	void *free_dm, *get_srq_num, *import_dm, *import_mr, *import_pd;
#if RDMA_CORE_RELEASE >= 65
	void *inc_comp_cntr, *inc_err_comp_cntr;
#endif
	void *modify_cq, *modify_flow_action_esp;
	int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
	void *modify_qp_rate_limit;
	int (*modify_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
	void *modify_wq, *open_qp, *open_xrcd;
	int (*poll_cq)(struct ibv_cq *cq, int room, struct ibv_wc *wc);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
	void *post_srq_ops;
	int (*post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad);
#if RDMA_CORE_RELEASE >= 65
	void *qp_attach_comp_cntr, *query_comp_cntr_caps;
#endif
	int (*query_device_ex)(struct ibv_context *context,
			       const struct ibv_query_device_ex_input *input,
			       struct ibv_device_attr_ex *attr, size_t attr_size);
	void *query_ece;
	int (*query_port)(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);
#if RDMA_CORE_RELEASE >= 62
	void *query_port_speed;
#endif
	int (*query_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init);
	int (*query_qp_data_in_order)(struct ibv_qp *qp, enum ibv_wr_opcode opcode,
				      uint32_t flags);
	void *query_rt_values;
	int (*query_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr);
#if RDMA_CORE_RELEASE >= 65
	void *read_comp_cntr, *read_err_comp_cntr;
#endif
	void *read_counters, *reg_dm_mr, *reg_dmabuf_mr;
	struct ibv_mr *(*reg_mr)(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				 int access);
#if RDMA_CORE_RELEASE >= 59
	void *reg_mr_ex;
#endif
	int (*req_notify_cq)(struct ibv_cq *cq, int solicited_only);
	int (*rereg_mr)(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr,
			size_t length, int access);
	int (*resize_cq)(struct ibv_cq *cq, int entries);
#if RDMA_CORE_RELEASE >= 65
	void *set_comp_cntr, *set_err_comp_cntr;
#endif
	void *set_ece, *unimport_dm, *unimport_mr, *unimport_pd;
};

#define VERBS_PASTE(name, abi)	name##abi
#define VERBS_OF_ABI(name, abi)	VERBS_PASTE(name, abi)
#define verbs_register_driver	VERBS_OF_ABI(verbs_register_driver_, RDMA_CORE_ABI)

void verbs_register_driver(const struct verbs_device_ops *ops);

/* Allocates @size zeroed bytes, with the context @offset into them. Owns @fd. */
void *_verbs_init_and_alloc_context(struct ibv_device *device, int fd, size_t size,
				    void *offset, uint32_t driver_id);
void verbs_uninit_context(struct verbs_context *context);
void verbs_set_ops(struct verbs_context *context, const struct verbs_context_ops *ops);

/*
 * A command's request and response each start with a core part, which only
 * libibverbs reads and writes. Driver data follows without padding.
 */
#define VERBS_CORE_PART(type, size)	\
	struct { _Alignas(type) unsigned char bytes[size]; }
#define VERBS_REQUEST(name)		\
	VERBS_CORE_PART(struct ib_uverbs_##name,	\
			sizeof(struct ib_uverbs_cmd_hdr) + sizeof(struct ib_uverbs_##name))
#define VERBS_RESPONSE(name)		\
	VERBS_CORE_PART(struct ib_uverbs_##name##_resp, sizeof(struct ib_uverbs_##name##_resp))

/* These return 0 or a positive errno. */
#if RDMA_CORE_RELEASE >= 57
int ibv_cmd_get_context(struct verbs_context *context, void *req, size_t req_size,
			void *capabilities, void *resp, size_t resp_size);
#define ibv_cmd_get_context(context, req, req_size, resp, resp_size) \
	ibv_cmd_get_context(context, req, req_size, NULL, resp, resp_size)
#else
int ibv_cmd_get_context(struct verbs_context *context,
			void *req, size_t req_size, void *resp, size_t resp_size);
#endif
int ibv_cmd_query_device_any(struct ibv_context *context,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t attr_size,
			     struct ib_uverbs_ex_query_device_resp *resp, size_t *resp_size);
int ibv_cmd_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		       void *req, size_t req_size);

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd,
		     void *req, size_t req_size, void *resp, size_t resp_size);
int ibv_cmd_dealloc_pd(struct ibv_pd *pd);
int ibv_cmd_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access,
		   struct verbs_mr *mr, void *req, size_t req_size, void *resp, size_t resp_size);
int ibv_cmd_rereg_mr(struct verbs_mr *mr, uint32_t flags, void *addr, size_t length,
		     uint64_t iova, int access, struct ibv_pd *pd,
		     void *req, size_t req_size, void *resp, size_t resp_size);
int ibv_cmd_dereg_mr(struct verbs_mr *mr);
int ibv_cmd_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type, struct ibv_mw *mw,
		     void *req, size_t req_size, void *resp, size_t resp_size);
int ibv_cmd_dealloc_mw(struct ibv_mw *mw);

int ibv_cmd_create_cq(struct ibv_context *context, int entries, struct ibv_comp_channel *channel,
		      int vector, struct ibv_cq *cq,
		      void *req, size_t req_size, void *resp, size_t resp_size);
int ibv_cmd_resize_cq(struct ibv_cq *cq, int entries,
		      void *req, size_t req_size, void *resp, size_t resp_size);
int ibv_cmd_req_notify_cq(struct ibv_cq *cq, int solicited_only);
int ibv_cmd_destroy_cq(struct ibv_cq *cq);

int ibv_cmd_create_srq(struct ibv_pd *pd, struct ibv_srq *srq, struct ibv_srq_init_attr *attr,
		       void *req, size_t req_size, void *resp, size_t resp_size);
int ibv_cmd_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask,
		       void *req, size_t req_size);
int ibv_cmd_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, void *req, size_t req_size);
int ibv_cmd_destroy_srq(struct ibv_srq *srq);

int ibv_cmd_create_qp(struct ibv_pd *pd, struct ibv_qp *qp, struct ibv_qp_init_attr *attr,
		      void *req, size_t req_size, void *resp, size_t resp_size);
int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		      void *req, size_t req_size);
int ibv_cmd_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init, void *req, size_t req_size);
int ibv_cmd_destroy_qp(struct ibv_qp *qp);
int ibv_cmd_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int ibv_cmd_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int ibv_cmd_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

int ibv_cmd_create_ah(struct ibv_pd *pd, struct ibv_ah *ah, struct ibv_ah_attr *attr,
		      void *resp, size_t resp_size);
int ibv_cmd_destroy_ah(struct ibv_ah *ah);
int ibv_cmd_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
int ibv_cmd_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);

#endif /* METAROCE_PRIVATE_ABI_H */
