// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the runs must have met, to show that the test is not idle. */
#include "world.h"

#define MET_COUNTER(id) met(#id, coverage.counters[MRT_C_##id])
#define MET_STATUS(id) met(#id, coverage.statuses[MRT_##id])
#define MET_KIND(id) met(#id, coverage.kinds[MRT_##id])

void report_coverage(void)
{
	report(MET_KIND(SEND) && MET_KIND(WRITE) && MET_KIND(READ) && MET_KIND(FETCH_ADD) &&
	       MET_KIND(CMP_SWAP) && MET_KIND(LOCAL) &&
	       met("early completions", coverage.early_completions) &&
	       met("early receives", coverage.early_receives), "every kind of request completed");
	report(MET_COUNTER(TX_RETRANSMITS_SACK) && MET_COUNTER(TX_RETRANSMITS_TIMEOUT) &&
	       MET_COUNTER(TX_RETRANSMITS_TAIL) && MET_COUNTER(RX_DUPLICATE) &&
	       MET_COUNTER(ACK_TOO_OLD) && MET_COUNTER(RCN_REDUCTIONS) && MET_COUNTER(RX_KEPT) &&
	       MET_COUNTER(RX_STORE_FULL) && MET_COUNTER(TX_BRNR_PROBES) && MET_COUNTER(RX_HRNR) &&
	       MET_COUNTER(RX_RNR_CANCEL) && MET_COUNTER(RX_NAK_FLOW) && MET_COUNTER(NO_MEMORY) &&
	       MET_COUNTER(PORT_FAILOVERS) && MET_COUNTER(TX_PORT_PROBES) &&
	       MET_COUNTER(RX_BEFORE_RESET),
	       "every kind of recovery ran");
	report(MET_STATUS(FLUSHED) && MET_STATUS(FLUSHED_EXECUTED) && MET_STATUS(LOCAL_PROTECTION) &&
	       MET_STATUS(INVALID_REQUEST) && MET_STATUS(REMOTE_ACCESS) &&
	       MET_STATUS(REMOTE_OPERATION) && MET_STATUS(RETRY_EXCEEDED) &&
	       MET_STATUS(RNR_EXCEEDED) &&
	       met("receives too short", coverage.recv_statuses[MRT_LOCAL_LENGTH]) &&
	       met("receives of a bad key", coverage.recv_statuses[MRT_LOCAL_ACCESS]),
	       "tags failed in every way");
	report(met("FSN wraps", coverage.fsn_wraps) && met("MSN wraps", coverage.msn_wraps) &&
	       met("CSN wraps", coverage.csn_wraps), "every sequence number wrapped");
}
