/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The numbers of the verbs ABI that the NIC uses. A host passes them on as they are. */
#ifndef MRN_VALUES_H
#define MRN_VALUES_H

enum mrn_qp_type {
	MRN_QPT_GSI		= 1,
	MRN_QPT_RC		= 2,
	MRN_QPT_UD		= 4,
};

enum mrn_qp_state {
	MRN_QPS_RESET,
	MRN_QPS_INIT,
	MRN_QPS_RTR,
	MRN_QPS_RTS,
	MRN_QPS_SQD,
	MRN_QPS_SQE,
	MRN_QPS_ERR,
};

enum mrn_qp_attr_mask {
	MRN_QP_STATE			= 1 << 0,
	MRN_QP_CUR_STATE		= 1 << 1,
	MRN_QP_ACCESS_FLAGS		= 1 << 3,
	MRN_QP_QKEY			= 1 << 6,
	MRN_QP_AV			= 1 << 7,
	MRN_QP_PATH_MTU			= 1 << 8,
	MRN_QP_TIMEOUT			= 1 << 9,
	MRN_QP_RETRY_CNT		= 1 << 10,
	MRN_QP_RNR_RETRY		= 1 << 11,
	MRN_QP_RQ_PSN			= 1 << 12,
	MRN_QP_MAX_QP_RD_ATOMIC		= 1 << 13,
	MRN_QP_MIN_RNR_TIMER		= 1 << 15,
	MRN_QP_SQ_PSN			= 1 << 16,
	MRN_QP_MAX_DEST_RD_ATOMIC	= 1 << 17,
	MRN_QP_DEST_QPN			= 1 << 20,
};

enum mrn_access_flags {
	MRN_ACCESS_LOCAL_WRITE		= 1 << 0,
	MRN_ACCESS_REMOTE_WRITE		= 1 << 1,
	MRN_ACCESS_REMOTE_READ		= 1 << 2,
	MRN_ACCESS_REMOTE_ATOMIC	= 1 << 3,
	MRN_ACCESS_MW_BIND		= 1 << 4,
	MRN_ACCESS_ZERO_BASED		= 1 << 5,
	MRN_ACCESS_RELAXED		= 1 << 20,
};

enum mrn_event {
	MRN_EVENT_QP_FATAL		= 1,
	MRN_EVENT_QP_REQ_ERR		= 2,
	MRN_EVENT_QP_ACCESS_ERR		= 3,
	MRN_EVENT_COMM_EST		= 4,
	MRN_EVENT_QP_LAST_WQE_REACHED	= 16,
};

/* Of one lane. */
enum mrn_speed {
	MRN_SPEED_SDR			= 1,
	MRN_SPEED_DDR			= 2,
	MRN_SPEED_QDR			= 4,
	MRN_SPEED_EDR			= 32,
	MRN_SPEED_HDR			= 64,
	MRN_SPEED_NDR			= 128,
};

enum mrn_width {
	MRN_WIDTH_1X			= 1,
	MRN_WIDTH_4X			= 2,
	MRN_WIDTH_8X			= 4,
};

enum mrn_wc_status {
	MRN_WC_SUCCESS			= 0,
	MRN_WC_LOC_LEN_ERR		= 1,
	MRN_WC_LOC_QP_OP_ERR		= 2,
	MRN_WC_LOC_PROT_ERR		= 4,
	MRN_WC_WR_FLUSH_ERR		= 5,
	MRN_WC_MW_BIND_ERR		= 6,
	MRN_WC_BAD_RESP_ERR		= 7,
	MRN_WC_LOC_ACCESS_ERR		= 8,
	MRN_WC_REM_INV_REQ_ERR		= 9,
	MRN_WC_REM_ACCESS_ERR		= 10,
	MRN_WC_REM_OP_ERR		= 11,
	MRN_WC_RETRY_EXC_ERR		= 12,
	MRN_WC_RNR_RETRY_EXC_ERR	= 13,
	MRN_WC_RESP_TIMEOUT_ERR		= 20,
};

enum mrn_wc_opcode {
	MRN_WC_SEND,
	MRN_WC_RDMA_WRITE,
	MRN_WC_RDMA_READ,
	MRN_WC_COMP_SWAP,
	MRN_WC_FETCH_ADD,
	MRN_WC_BIND_MW,
	MRN_WC_LOCAL_INV,
	MRN_WC_REG_MR			= 127,	/* ours: the ABI has none */
	MRN_WC_RECV			= 128,
	MRN_WC_RECV_RDMA_WITH_IMM	= 129,
};

#endif /* MRN_VALUES_H */
