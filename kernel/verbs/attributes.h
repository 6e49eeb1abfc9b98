/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a query of the device answers, in the kernel and in a process alike. */
#ifndef MRV_ATTRIBUTES_H
#define MRV_ATTRIBUTES_H

/* Programs choose their quirks by the vendor id. No vendor has this locally administered OUI. */
#define MRV_VENDOR_ID 0x024d52

/* Initialises the members that struct ib_device_attr and struct ibv_device_attr both have. */
#define MRV_DEVICE_LIMITS						\
	.vendor_id = MRV_VENDOR_ID,					\
	.max_mr_size = U64_MAX,						\
	.max_qp = MRN_MAX_QP,						\
	.max_qp_wr = MRN_MAX_WR,					\
	.max_sge_rd = METAROCE_MAX_SGE,					\
	.max_cq = MRN_MAX_CQ,						\
	.max_cqe = MRN_MAX_CQE,						\
	.max_mr = MRN_MAX_MR,						\
	.max_mw = MRN_MAX_MW,						\
	.max_pd = MRN_MAX_PD,						\
	.max_qp_rd_atom = MRT_MAX_RD_ATOMIC,				\
	.max_qp_init_rd_atom = MRT_MAX_RD_ATOMIC,			\
	.max_res_rd_atom = MRT_MAX_RD_ATOMIC * MRN_MAX_QP,		\
	.max_mcast_grp = MRN_MAX_GROUPS,				\
	.max_mcast_qp_attach = MRN_MAX_MEMBERS,				\
	.max_total_mcast_qp_attach = MRN_MAX_GROUPS * MRN_MAX_MEMBERS,	\
	.max_ah = MRN_MAX_AH,						\
	.max_srq = MRN_MAX_SRQ,						\
	.max_srq_wr = MRN_MAX_SRQ_WR,					\
	.max_srq_sge = METAROCE_MAX_SGE,				\
	.max_pkeys = 1,							\
	.local_ca_ack_delay = 15

#endif /* MRV_ATTRIBUTES_H */
