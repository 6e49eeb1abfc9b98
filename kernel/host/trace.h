/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Tracepoints. trace.c creates them. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM metaroce

#if !defined(MRH_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define MRH_TRACE_H

#include <linux/tracepoint.h>

#include "../nic/conn.h"

#define MRH_NAME_LEN	64
#define MRH_REASON_LEN	64

TRACE_EVENT(metaroce_qp_failed,
	    TP_PROTO(const struct mrn_qp *qp, const char *reason),
	    TP_ARGS(qp, reason),
	    TP_STRUCT__entry(__array(char, dev, MRH_NAME_LEN)
			     __array(char, reason, MRH_REASON_LEN)
			     __field(u32, qpn)
			     __field(u8, tag)),
	    TP_fast_assign(strscpy(__entry->dev, qp->engine->dev->name, MRH_NAME_LEN);
			   strscpy(__entry->reason, reason, MRH_REASON_LEN);
			   __entry->qpn = qp->engine->qpn;
			   __entry->tag = qp->tag.id;),
	    TP_printk("dev=%s qpn=%u tag=%u reason=%s", __entry->dev, __entry->qpn, __entry->tag,
		      __entry->reason));

#define MRH_TRACE_CONN_FIELDS				\
	__array(char, dev, MRH_NAME_LEN)		\
	__field(u32, qpn)				\
	__field(u16, flow)				\
	__field(u16, sport)				\
	__field(u8, plane)

TRACE_EVENT(metaroce_retransmit,
	    TP_PROTO(const struct mrn_conn *conn, const struct mrt_pkt *pkt),
	    TP_ARGS(conn, pkt),
	    TP_STRUCT__entry(MRH_TRACE_CONN_FIELDS
			     __field(u16, fsn)
			     __field(u16, msn)
			     __field(u8, tag)
			     __field(bool, timeout)),
	    TP_fast_assign(strscpy(__entry->dev, conn->engine.dev->name, MRH_NAME_LEN);
			   __entry->qpn = conn->engine.qpn;
			   __entry->flow = pkt->flow;
			   __entry->sport = pkt->entropy;
			   __entry->plane = mrn_conn_plane(conn, pkt->pair);
			   __entry->fsn = pkt->data.fsn;
			   __entry->msn = pkt->data.msn;
			   __entry->tag = pkt->tag;
			   __entry->timeout = pkt->data.flags & MRT_F_TIMEOUT;),
	    TP_printk("dev=%s qpn=%u flow=%u plane=%u sport=%u fsn=%u tag=%u msn=%u timeout=%d",
		      __entry->dev, __entry->qpn, __entry->flow, __entry->plane, __entry->sport,
		      __entry->fsn, __entry->tag, __entry->msn, __entry->timeout));

DECLARE_EVENT_CLASS(metaroce_flow,
		    TP_PROTO(const struct mrn_conn *conn, const struct mrt_tx_flow *flow, u8 from),
		    TP_ARGS(conn, flow, from),
		    TP_STRUCT__entry(MRH_TRACE_CONN_FIELDS
				     __field(u8, from)
				     __field(u16, timeouts)),
		    TP_fast_assign(strscpy(__entry->dev, conn->engine.dev->name, MRH_NAME_LEN);
				   __entry->qpn = conn->engine.qpn;
				   __entry->flow = flow->id;
				   __entry->sport = flow->entropy;
				   __entry->plane = mrn_conn_plane(conn, flow->pair);
				   __entry->from = mrn_conn_plane(conn, from);
				   __entry->timeouts = flow->timeouts;),
		    TP_printk("dev=%s qpn=%u flow=%u plane=%u sport=%u old_plane=%u timeouts=%u",
			      __entry->dev, __entry->qpn, __entry->flow, __entry->plane,
			      __entry->sport, __entry->from, __entry->timeouts));

DEFINE_EVENT(metaroce_flow, metaroce_entropy_change,
	     TP_PROTO(const struct mrn_conn *conn, const struct mrt_tx_flow *flow, u8 from),
	     TP_ARGS(conn, flow, from));

DEFINE_EVENT(metaroce_flow, metaroce_failover,
	     TP_PROTO(const struct mrn_conn *conn, const struct mrt_tx_flow *flow, u8 from),
	     TP_ARGS(conn, flow, from));

#endif /* MRH_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH host
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
