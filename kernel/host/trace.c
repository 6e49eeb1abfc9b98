// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the NIC tells an operator who traces it. */
#define CREATE_TRACE_POINTS
#include "trace.h"

void mrn_host_trace_failure(const struct mrn_qp *qp, const char *reason)
{
	trace_metaroce_qp_failed(qp, reason);
	pr_debug("metaroce: %s: QP %u fails: %s\n", qp->engine->dev->name, qp->num, reason);
}

void mrn_host_trace_retransmit(const struct mrn_conn *conn, const struct mrt_pkt *pkt)
{
	trace_metaroce_retransmit(conn, pkt);
}

void mrn_host_trace_path(const struct mrn_conn *conn, enum mrt_event event,
			 const struct mrt_tx_flow *flow, u8 from)
{
	if (event == MRT_EVENT_ENTROPY)
		trace_metaroce_entropy_change(conn, flow, from);
	else
		trace_metaroce_failover(conn, flow, from);
}
