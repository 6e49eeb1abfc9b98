// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Answers that are made from a packet alone. */
#include "internal.h"

static void reply_to(const struct mrt_pkt *pkt, u8 opcode, struct mrt_pkt *reply)
{
	memset(reply, 0, sizeof(*reply));
	reply->opcode = opcode;
	reply->flow = pkt->flow;
	reply->dest_qp = pkt->src_qp;
	reply->src_qp = pkt->dest_qp;
	reply->tag = pkt->tag;
	reply->timestamp = pkt->timestamp;
	reply->entropy = pkt->entropy;
}

/* Table 8.5: an HRNR or an error NAK of the data packet @pkt. */
void mrt_reply_nak(const struct mrt_pkt *pkt, u8 status, struct mrt_pkt *reply)
{
	reply_to(pkt, MRT_OP_ACK, reply);
	reply->ack.status = status;
	reply->ack.cum_fsn = pkt->data.fsn;
	reply->ack.max_fsn = pkt->data.fsn;
	reply->ack.cdmsn = pkt->data.msn;
	reply->ack.cnp = pkt->ce;
}

/* Makes the HRNR for a packet whose QP does not exist. False if @pkt is not data. */
bool mrt_reply_not_ready(const struct mrt_config *cfg, const struct mrt_pkt *pkt,
			 struct mrt_pkt *reply)
{
	if (!mrt_opcode_is_data(pkt->opcode))
		return false;
	mrt_reply_nak(pkt, MRT_ACK_HRNR | cfg->hrnr_backoff, reply);
	return true;
}

static enum mrt_echo_error echo_error(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	if (!conn || list_empty(&conn->tags))
		return MRT_ECHO_NO_QP;
	if (!mrt_tag_find(conn, pkt->tag))
		return MRT_ECHO_NO_TAG;
	return pkt->flow < conn->cfg.rx_flows ? MRT_ECHO_OK : MRT_ECHO_NO_FLOW;
}

/* Section 8.7.1. The host sends @reply with the request's payload. */
void mrt_reply_echo(const struct mrt_config *cfg, struct mrt_conn *conn,
		    const struct mrt_pkt *pkt, struct mrt_pkt *reply)
{
	reply_to(pkt, MRT_OP_CONTROL, reply);
	reply->len = pkt->len;
	reply->echo.type = MRT_ECHO_RESPONSE;
	reply->echo.id = pkt->echo.id;
	reply->echo.error = echo_error(conn, pkt);
	reply->echo.flows = (conn ? &conn->cfg : cfg)->rx_flows;
}
