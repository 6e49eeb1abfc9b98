/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The counters of section 9.1, and ours. Scripts depend on their names. */
#ifndef MRT_COUNTERS_H
#define MRT_COUNTERS_H

#define MRT_COUNTERS(X)							\
	X(TX_PACKETS, tx_packets)					\
	X(TX_BYTES, tx_bytes)						\
	X(TX_DROPPED, tx_dropped)					\
	X(RX_PACKETS, rx_packets)					\
	X(RX_BYTES, rx_bytes)						\
	X(RX_ECN_MARKED, rx_ecn_marked)					\
	X(RX_OUT_OF_ORDER, rx_out_of_order)				\
	X(RX_DUPLICATE, rx_duplicate)					\
	X(RX_OUT_OF_WINDOW, rx_out_of_window)				\
	X(RX_POSTPONED, rx_postponed)					\
	X(RX_KEPT, rx_kept)						\
	X(RX_STORE_FULL, rx_store_full)					\
	X(RX_BAD_CRC, rx_bad_crc)					\
	X(RX_TOO_SHORT, rx_too_short)					\
	X(RX_BAD_VERSION, rx_bad_version)				\
	X(RX_BAD_OPCODE, rx_bad_opcode)					\
	X(RX_BAD_LENGTH, rx_bad_length)					\
	X(RX_ZERO_LENGTH, rx_zero_length)				\
	X(RX_UNKNOWN_QP, rx_unknown_qp)					\
	X(RX_SRC_QP_MISMATCH, rx_src_qp_mismatch)			\
	X(RX_BAD_MSN, rx_bad_msn)					\
	X(TX_ACKS, tx_acks)						\
	X(TX_ACKS_CNP, tx_acks_cnp)					\
	X(TX_ACKS_SACK, tx_acks_sack)					\
	X(RX_ACKS, rx_acks)						\
	X(RX_ACKS_CNP, rx_acks_cnp)					\
	X(ACK_BAD_CUM_FSN, ack_bad_cum_fsn)				\
	X(ACK_BAD_MAX_FSN, ack_bad_max_fsn)				\
	X(ACK_BAD_CDMSN, ack_bad_cdmsn)					\
	X(ACK_TOO_OLD, ack_too_old)					\
	X(TX_RETRANSMITS, tx_retransmits)				\
	X(TX_RETRANSMITS_SACK, tx_retransmits_sack)			\
	X(TX_RETRANSMITS_TIMEOUT, tx_retransmits_timeout)		\
	X(TX_RETRANSMITS_TAIL, tx_retransmits_tail)			\
	X(RX_RETRANSMITS_NEEDED, rx_retransmits_needed)			\
	X(RX_RETRANSMITS_SPURIOUS, rx_retransmits_spurious)		\
	X(RX_TIMEOUTS_NEEDED, rx_timeouts_needed)			\
	X(RX_TIMEOUTS_SPURIOUS, rx_timeouts_spurious)			\
	X(ENTROPY_CHANGES, entropy_changes)				\
	X(PORT_FAILOVERS, port_failovers)				\
	X(TX_PORT_PROBES, tx_port_probes)				\
	X(RETRY_EXCEEDED, retry_exceeded)				\
	X(TX_BRNR, tx_brnr)						\
	X(TX_BRNR_PROBES, tx_brnr_probes)				\
	X(RX_BRNR_BITS, rx_brnr_bits)					\
	X(TX_HRNR, tx_hrnr)						\
	X(RX_HRNR, rx_hrnr)						\
	X(TX_RNR_CANCEL, tx_rnr_cancel)					\
	X(RX_RNR_CANCEL, rx_rnr_cancel)					\
	/* Both runs of NAKs are in the order of their codes. */	\
	X(TX_NAK_FLOW, tx_nak_flow)					\
	X(TX_NAK_INVALID, tx_nak_invalid)				\
	X(TX_NAK_ACCESS, tx_nak_access)					\
	X(TX_NAK_OPERATION, tx_nak_operation)				\
	X(RX_NAK_FLOW, rx_nak_flow)					\
	X(RX_NAK_INVALID, rx_nak_invalid)				\
	X(RX_NAK_ACCESS, rx_nak_access)					\
	X(RX_NAK_OPERATION, rx_nak_operation)				\
	X(RX_NAK_RESERVED, rx_nak_reserved)				\
	X(RX_ECHO, rx_echo)						\
	X(QWND_AT_MIN, qwnd_at_min)					\
	X(QWND_AT_MAX, qwnd_at_max)					\
	X(RCN_REDUCTIONS, rcn_reductions)				\
	X(RCN_FLOWS_CLOSED, rcn_flows_closed)				\
	/* Section 6.2.3: the algorithm gives these their meaning. */	\
	X(CC_0, cc_0)							\
	X(CC_1, cc_1)							\
	X(CC_2, cc_2)							\
	X(CC_3, cc_3)							\
	X(NO_MEMORY, no_memory)						\
	X(RX_BEFORE_RESET, rx_before_reset)				\
	X(RX_STORE_EXPIRED, rx_store_expired)

#define MRT_COUNTER_ID(id, name) MRT_C_##id,

enum mrt_counter {
	MRT_COUNTERS(MRT_COUNTER_ID)
	MRT_NUM_COUNTERS
};

/* Bucket n holds round trips below 4096 << 2n ns, and the last one the rest. */
#define MRT_RTT_BUCKETS 8

#endif /* MRT_COUNTERS_H */
