// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Connecting and disconnecting, as far as a program or a timer starts it. peer.c has the rest. */
#include <infiniband/verbs.h>

#include "cm.h"

/* Linux resends every 4 s, for about a minute. We start sooner, since we expect loss. */
#define FIRST_INTERVAL_NS	(100 * NSEC_PER_MSEC)
#define LONGEST_INTERVAL_NS	(4 * NSEC_PER_SEC)
#define PATIENCE_NS		(64 * NSEC_PER_SEC)
#define TIME_WAIT_NS		NSEC_PER_SEC

/* What we tell the peer: 4.096 us << the first, and how often. */
#define CM_TIMEOUT	20
#define CM_RETRIES	15
#define ACK_DELAY	15

#define MOST_RETRIES	7
#define NO_LID		0xffff

static u64 new_transaction(void)
{
	return (u64)get_random_u32() << 32 | get_random_u32();
}

static struct cm_mad *begin_message(struct cm_id *id, enum cm_kind kind, u64 transaction)
{
	cm_mad_begin(&id->last_sent, kind, transaction, id->handle, id->peer_id);
	return &id->last_sent;
}

static int send_once(struct cm_id *id, enum cm_state state)
{
	id->state = state;
	id->timer_at = 0;
	cm_mad_send(id->device, &id->route, id->tos, &id->last_sent);
	return 0;
}

static int send_until_answered(struct cm_id *id, enum cm_state state)
{
	u64 now = mrn_host_now();
	bool held = state == CM_IS_DREQ_SENT && id->quiet_at > now;

	if (held)
		id->state = state;
	else
		send_once(id, state);
	id->interval = FIRST_INTERVAL_NS;
	id->give_up_at = now + PATIENCE_NS;
	cm_set_timer(id, held ? id->quiet_at - now : id->interval);
	return 0;
}

static void put_addresses(const struct cm_id *id, __be32 service[2], struct cm_ip_header *ip)
{
	bool ipv4 = mrn_route_is_ipv4(&id->route);

	service[1] = htonl(id->port_space << 16 | cm_port(&id->dst));
	*ip = (struct cm_ip_header){
		0, (ipv4 ? 4 : 6) << 4, id->src.v6.sin6_port, id->route.src, id->route.dst,
	};
	if (ipv4) {
		ip->src.s6_addr32[2] = 0;
		ip->dst.s6_addr32[2] = 0;
	}
}

static int send_lookup(struct cm_id *id, const struct rdma_ucm_conn_param *param)
{
	struct cm_sidr_req *req;

	if (param->private_data_len > sizeof(req->data))
		return -EINVAL;
	req = &begin_message(id, CM_SIDR_REQ, new_transaction())->sidr_req;
	req->pkey = 0xffff;
	put_addresses(id, req->service, &req->ip);
	memcpy(req->data, param->private_data, param->private_data_len);
	return send_until_answered(id, CM_IS_REQ_SENT);
}

static void take_own_terms(struct cm_id *id, const struct rdma_ucm_conn_param *param)
{
	id->terms.qpn = param->qp_num & MRN_QPN_MASK;
	id->terms.responder_resources = param->responder_resources;
	id->terms.initiator_depth = param->initiator_depth;
}

int cm_connect(struct cm_id *id, const struct rdma_ucm_conn_param *param)
{
	struct cm_terms *terms = &id->terms;
	struct cm_req *req;

	if (id->state != CM_IS_ROUTE_RESOLVED || !param->valid)
		return -EINVAL;
	if (id->datagram)
		return send_lookup(id, param);
	if (param->private_data_len > sizeof(req->data))
		return -EINVAL;
	take_own_terms(id, param);
	terms->retry_count = min(param->retry_count, MOST_RETRIES);

	id->asked_at = mrn_host_now();
	id->transaction = new_transaction();
	req = &begin_message(id, CM_REQ, id->transaction)->req;
	memcpy(req->guid, &id->device->port.guid, sizeof(req->guid));
	req->qpn_resources = cm_pack24(terms->qpn, terms->responder_resources);
	req->initiator_depth = cm_pack24(0, terms->initiator_depth);
	req->service_type = cm_pack24(0, CM_TIMEOUT << 3 | !!param->flow_control);
	/* Linux names here the PSN that it expects, and not the one that it will send. */
	req->psn_retries = cm_pack24(terms->rq_psn, CM_TIMEOUT << 3 | terms->retry_count);
	req->pkey = 0xffff;
	req->mtu_rnr = terms->mtu << 4 | min(param->rnr_retry_count, MOST_RETRIES);
	req->cm_retries_srq = CM_RETRIES << 4 | !!param->srq << 3;
	req->lids[0] = NO_LID;
	req->lids[1] = NO_LID;
	req->own_gid = id->route.src;
	req->peer_gid = id->route.dst;
	req->traffic_class = id->tos;
	req->hop_limit = id->route.hop_limit;
	req->ack_timeout = terms->ack_timeout << 3;
	put_addresses(id, req->service, &req->ip);
	memcpy(req->data, param->private_data, param->private_data_len);
	return send_until_answered(id, CM_IS_REQ_SENT);
}

static int answer_lookup(struct cm_id *id, u8 status, u32 qpn, u32 qkey, const u8 *data, u32 len)
{
	struct cm_sidr_rep *rep = &id->last_sent.sidr_rep;

	if (len > sizeof(rep->data))
		return -EINVAL;
	cm_mad_begin(&id->last_sent, CM_SIDR_REP, id->transaction, id->peer_id, 0);
	rep->status = status;
	rep->qpn = cm_pack24(qpn, 0);
	rep->service[1] = htonl(id->port_space << 16 | cm_port(&id->src));
	rep->qkey = htonl(qkey);
	if (len)
		memcpy(rep->data, data, len);
	return send_once(id, CM_IS_ENDED);
}

/* At the active end, this says that the QP is ready. */
int cm_accept(struct cm_id *id, const struct rdma_ucm_conn_param *param)
{
	struct cm_rep *rep;

	if (id->state == CM_IS_REP_RECEIVED) {
		begin_message(id, CM_RTU, id->transaction);
		return send_once(id, CM_IS_ESTABLISHED);
	}
	if (id->state != CM_IS_REQ_RECEIVED || !param->valid)
		return -EINVAL;
	if (id->datagram)
		return answer_lookup(id, 0, param->qp_num, param->qkey ?: CM_UDP_QKEY,
				     param->private_data, param->private_data_len);
	if (param->private_data_len > sizeof(rep->data))
		return -EINVAL;
	take_own_terms(id, param);

	rep = &begin_message(id, CM_REP, id->transaction)->rep;
	rep->qpn = cm_pack24(id->terms.qpn, 0);
	rep->psn = cm_pack24(id->terms.rq_psn, 0);
	rep->responder_resources = param->responder_resources;
	rep->initiator_depth = param->initiator_depth;
	rep->delay_flow = ACK_DELAY << 3 | !!param->flow_control;
	rep->rnr_srq = min(param->rnr_retry_count, MOST_RETRIES) << 5 | !!param->srq << 4;
	memcpy(rep->guid, &id->device->port.guid, sizeof(rep->guid));
	memcpy(rep->data, param->private_data, param->private_data_len);
	return send_until_answered(id, CM_IS_REP_SENT);
}

int cm_reject(struct cm_id *id, u16 reason, const u8 *data, u32 len)
{
	u8 about = id->state == CM_IS_REQ_RECEIVED ? CM_ABOUT_REQ :
		   id->state == CM_IS_REP_RECEIVED ? CM_ABOUT_REP : CM_ABOUT_OTHER;
	struct cm_rej *rej;

	if (id->datagram && id->state == CM_IS_REQ_RECEIVED)
		return answer_lookup(id, CM_SIDR_REJECTED, 0, 0, data, len);
	if (id->datagram || id->state < CM_IS_REQ_SENT || id->state > CM_IS_REP_RECEIVED ||
	    len > sizeof(rej->data))
		return -EINVAL;
	rej = &begin_message(id, CM_REJ, id->transaction)->rej;
	rej->about = about << 6;
	rej->reason = htons(reason);
	/* The peer may not have told us its id, and finds ours by this. */
	if (reason == CM_REJ_TIMEOUT) {
		rej->info_len = sizeof(__be64) << 1;
		memcpy(rej->info, &id->device->port.guid, sizeof(__be64));
	}
	if (len)
		memcpy(rej->data, data, len);
	return send_once(id, CM_IS_ENDED);
}

void cm_enter_time_wait(struct cm_id *id)
{
	id->state = CM_IS_TIME_WAIT;
	cm_set_timer(id, TIME_WAIT_NS);
}

int cm_disconnect(struct cm_id *id)
{
	if (id->datagram || id->state < CM_IS_REQ_SENT)
		return -EINVAL;
	if (id->state == CM_IS_ESTABLISHED) {
		begin_message(id, CM_DREQ, new_transaction())->dreq.peer_qpn =
			cm_pack24(id->terms.peer_qpn, 0);
		return send_until_answered(id, CM_IS_DREQ_SENT);
	}
	if (id->state == CM_IS_DREQ_RECEIVED) {
		begin_message(id, CM_DREP, id->transaction);
		send_once(id, CM_IS_TIME_WAIT);
		cm_enter_time_wait(id);
	}
	return 0;
}

/* For a device that will not be able to send again. */
void cm_disconnect_all(const struct hub_device *device)
{
	struct cm_id *id;

	list_for_each_entry(id, &cm_ids, link) {
		if (id->device != device)
			continue;
		id->quiet_at = 0;
		if (id->state == CM_IS_DREQ_SENT)
			cm_mad_send(id->device, &id->route, id->tos, &id->last_sent);
		else
			cm_disconnect(id);
	}
}

/* The peer's RTU has come, or something else that shows that it has our REP. */
int cm_establish(struct cm_id *id)
{
	if (id->state != CM_IS_REP_SENT)
		return id->state == CM_IS_ESTABLISHED ? -EISCONN : -EINVAL;
	id->state = CM_IS_ESTABLISHED;
	id->timer_at = 0;
	cm_event_add(id, CM_ESTABLISHED, 0);
	return 0;
}

/* Its program has destroyed it, or has ended. The peer is told, though not for long. */
void cm_abandon(struct cm_id *id)
{
	if (id->state < CM_IS_REQ_SENT || id->state == CM_IS_KERNELS) {
		id->state = CM_IS_ENDED;
		return;
	}
	if (id->state <= CM_IS_REP_RECEIVED)
		cm_reject(id, id->state == CM_IS_REQ_SENT ? CM_REJ_TIMEOUT : CM_REJ_CONSUMER, NULL,
			  0);
	else
		cm_disconnect(id);
	id->give_up_at = mrn_host_now() + TIME_WAIT_NS;
	if (id->state != CM_IS_DREQ_SENT)
		id->state = CM_IS_ENDED;
	cm_set_timer(id, id->state == CM_IS_ENDED ? TIME_WAIT_NS : FIRST_INTERVAL_NS);
}

void cm_expire(struct cm_id *id, u64 now)
{
	if (id->state == CM_IS_TIME_WAIT || id->state == CM_IS_ENDED) {
		cm_event_add(id, CM_TIMEWAIT_EXIT, 0);
		id->state = CM_IS_ENDED;
	} else if (now < id->give_up_at) {
		cm_mad_send(id->device, &id->route, id->tos, &id->last_sent);
		id->interval = min_t(u64, 2 * id->interval, LONGEST_INTERVAL_NS);
		cm_set_timer(id, min(id->interval, id->give_up_at - now));
	} else {
		cm_event_add(id, id->state == CM_IS_DREQ_SENT ? CM_DISCONNECTED : CM_UNREACHABLE,
			     -ETIMEDOUT);
		id->state = CM_IS_ENDED;
	}
}

static void describe_init(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			      (id->datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	attr->port_num = 1;
	attr->qkey = CM_UDP_QKEY;
	if (id->state < CM_IS_REQ_SENT)
		return;
	attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (id->terms.responder_resources)
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
}

/* The attributes for moving the id's QP to @state. */
int cm_describe_qp(const struct cm_id *id, u32 state, struct ib_uverbs_qp_attr *attr)
{
	const struct cm_terms *terms = &id->terms;

	if (!id->on_device || state < IBV_QPS_INIT || state > IBV_QPS_RTS)
		return -EINVAL;
	attr->qp_state = state;
	attr->qp_attr_mask = IBV_QP_STATE;
	if (state == IBV_QPS_INIT || id->datagram) {
		describe_init(id, attr);
		return 0;
	}
	if (id->state < CM_IS_REQ_RECEIVED || id->state > CM_IS_ESTABLISHED)
		return -EINVAL;
	if (state == IBV_QPS_RTR) {
		attr->qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				      IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				      IBV_QP_MIN_RNR_TIMER;
		cm_describe_vector(id, &id->route.dst, &attr->ah_attr);
		attr->path_mtu = terms->mtu;
		attr->dest_qp_num = terms->peer_qpn;
		attr->rq_psn = terms->rq_psn;
		attr->max_dest_rd_atomic = terms->responder_resources;
		return 0;
	}
	attr->qp_attr_mask |= IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			      IBV_QP_MAX_QP_RD_ATOMIC;
	attr->sq_psn = terms->sq_psn;
	attr->timeout = terms->ack_timeout;
	attr->retry_cnt = terms->retry_count;
	attr->rnr_retry = terms->rnr_retry_count;
	attr->max_rd_atomic = terms->initiator_depth;
	return 0;
}
