// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Messages from peers. Any may be lost, come twice, or be forged by whoever can reach the port. */
#include "cm.h"

#define LISTENER_GRACE_NS (500 * NSEC_PER_MSEC)

/* Our MRA asks the peer to wait 4.096 us << this. We grant a peer's MRA no more than that. */
#define SERVICE_TIMEOUT	24
#define TIMEOUT_UNIT_NS	4096ULL

struct arrival {
	struct hub_device *device;
	struct mrn_route back;
	const struct cm_mad *mad;
};

static void give_data(u8 *to, u8 *to_len, const u8 *data, u8 len)
{
	memcpy(to, data, len);
	*to_len = len;
}

#define GIVE_DATA(param, from) do {							\
	typeof(param) given = (param);							\
											\
	give_data(given->private_data, &given->private_data_len, (from)->data,		\
		  sizeof((from)->data));						\
} while (0)

static void ask_for_time(struct cm_id *id, u8 about)
{
	struct cm_mad mad;

	cm_mad_begin(&mad, CM_MRA, id->transaction, id->handle, id->peer_id);
	mad.mra.about = about << 6;
	mad.mra.timeout = SERVICE_TIMEOUT << 3;
	cm_mad_send(id->device, &id->route, id->tos, &mad);
}

static void repeat_answer(struct cm_id *id, enum cm_kind kind)
{
	if (id->last_sent.kind == htons(kind))
		cm_mad_send(id->device, &id->route, id->tos, &id->last_sent);
}

/* The id that a request of the peer's has made. */
static struct cm_id *find_passive(const struct arrival *arrival)
{
	struct cm_id *id;

	list_for_each_entry(id, &cm_ids, link)
		if (id->passive && id->peer_id == ntohl(arrival->mad->ids[0]) &&
		    ipv6_addr_equal(&id->route.dst, &arrival->back.dst))
			return id;
	return NULL;
}

static bool is_repeated_request(const struct arrival *arrival)
{
	struct cm_id *id = find_passive(arrival);

	if (!id || (id->state > CM_IS_ESTABLISHED && id->state != CM_IS_ENDED))
		return id;
	if (id->state == CM_IS_REQ_RECEIVED && !id->datagram)
		ask_for_time(id, CM_ABOUT_REQ);
	if (id->state == CM_IS_REP_SENT || id->state == CM_IS_ENDED)
		repeat_answer(id, id->datagram ? CM_SIDR_REP :
				  id->state == CM_IS_ENDED ? CM_REJ : CM_REP);
	return true;
}

/* The addresses are the packet's own. The header adds only the peer's port. */
static struct cm_id *find_service(const struct arrival *arrival, const __be32 service[2],
				  const struct cm_ip_header *ip, bool datagram)
{
	struct cm_id *listener;
	union mru_sockaddr own = {};

	if (service[0] || ip->version ||
	    ip->ip_version >> 4 != (mrn_route_is_ipv4(&arrival->back) ? 4 : 6))
		return NULL;
	mru_sockaddr_make(&own, &arrival->back.src, ntohl(service[1]), arrival->back.ifindex);
	listener = cm_find_listener(ntohl(service[1]) >> 16, &own);
	return listener && listener->datagram == datagram ? listener : NULL;
}

/* Returns the listener's event, or NULL if the peer is to try again later. */
static struct cm_event *admit_request(const struct arrival *arrival, struct cm_id *listener,
				      const struct cm_ip_header *ip)
{
	const struct mrn_route *back = &arrival->back;
	struct cm_event *event;
	struct cm_id *id;

	if (cm_requests_waiting(listener) >= listener->backlog)
		return NULL;
	id = cm_id_create(listener->channel, listener->port_space, listener->datagram);
	if (!id)
		return NULL;
	id->state = CM_IS_REQ_RECEIVED;
	id->passive = true;
	id->on_device = true;
	id->route = *back;
	id->peer_id = ntohl(arrival->mad->ids[0]);
	id->transaction = cm_transaction(arrival->mad);
	id->tos = listener->tos;
	mru_sockaddr_make(&id->src, &back->src, cm_port(&listener->src), back->ifindex);
	mru_sockaddr_make(&id->dst, &back->dst, ntohs(ip->src_port), back->ifindex);
	event = cm_event_add(listener, CM_CONNECT_REQUEST, 0);
	event->request = id;
	return event;
}

static void refuse_request(const struct arrival *arrival)
{
	struct cm_mad mad;

	cm_mad_begin(&mad, CM_REJ, cm_transaction(arrival->mad), 0, ntohl(arrival->mad->ids[0]));
	mad.rej.reason = htons(CM_REJ_NO_LISTENER);
	cm_mad_send(arrival->device, &arrival->back, 0, &mad);
}

static void take_req(const struct arrival *arrival)
{
	const struct cm_req *req = &arrival->mad->req;
	struct cm_id *listener = find_service(arrival, req->service, &req->ip, false);
	struct rdma_ucm_conn_param *param;
	struct cm_event *event;
	struct cm_terms *terms;

	if (!listener || cm_low8(req->service_type) >> 1 & 3) {
		refuse_request(arrival);
		return;
	}
	event = admit_request(arrival, listener, &req->ip);
	if (!event)
		return;
	event->request->tos = listener->tos ?: req->traffic_class;
	terms = &event->request->terms;
	terms->peer_qpn = cm_high24(req->qpn_resources);
	terms->sq_psn = cm_high24(req->psn_retries);
	terms->mtu = req->mtu_rnr >> 4;
	terms->ack_timeout = req->ack_timeout >> 3;
	terms->responder_resources = cm_low8(req->initiator_depth);
	terms->initiator_depth = cm_low8(req->qpn_resources);
	terms->retry_count = cm_low8(req->psn_retries) & 7;
	terms->rnr_retry_count = req->mtu_rnr & 7;

	param = &event->body.param.conn;
	*param = (struct rdma_ucm_conn_param){
		.qp_num = terms->peer_qpn,
		.srq = req->cm_retries_srq >> 3 & 1,
		.responder_resources = terms->responder_resources,
		.initiator_depth = terms->initiator_depth,
		.flow_control = cm_low8(req->service_type) & 1,
		.retry_count = terms->retry_count,
		.rnr_retry_count = terms->rnr_retry_count,
	};
	GIVE_DATA(param, req);
}

static void take_lookup(const struct arrival *arrival)
{
	const struct cm_sidr_req *req = &arrival->mad->sidr_req;
	struct cm_id *listener = find_service(arrival, req->service, &req->ip, true);
	struct cm_event *event = listener ? admit_request(arrival, listener, &req->ip) : NULL;
	struct cm_mad mad;

	if (event)
		GIVE_DATA(&event->body.param.ud, req);
	if (listener)
		return;
	cm_mad_begin(&mad, CM_SIDR_REP, cm_transaction(arrival->mad), ntohl(req->own_id), 0);
	mad.sidr_rep.status = CM_SIDR_NO_LISTENER;
	cm_mad_send(arrival->device, &arrival->back, 0, &mad);
}

static void take_lookup_answer(struct cm_id *id, const struct cm_sidr_rep *rep)
{
	struct rdma_ucm_ud_param *param;

	if (id->state != CM_IS_REQ_SENT)
		return;
	id->state = CM_IS_ENDED;
	id->timer_at = 0;
	param = &cm_event_add(id, rep->status ? CM_UNREACHABLE : CM_ESTABLISHED,
			      rep->status)->body.param.ud;
	param->qp_num = cm_high24(rep->qpn);
	param->qkey = ntohl(rep->qkey);
	cm_describe_vector(id, &id->route.dst, &param->ah_attr);
	GIVE_DATA(param, rep);
}

static void take_rep(struct cm_id *id, const struct cm_rep *rep)
{
	struct rdma_ucm_conn_param *param;
	struct cm_terms *terms = &id->terms;

	if (id->state == CM_IS_REP_RECEIVED)
		ask_for_time(id, CM_ABOUT_REP);
	else if (id->state != CM_IS_REQ_SENT)
		repeat_answer(id, id->state == CM_IS_ENDED ? CM_REJ : CM_RTU);
	if (id->state != CM_IS_REQ_SENT)
		return;
	id->state = CM_IS_REP_RECEIVED;
	id->timer_at = 0;
	id->peer_id = ntohl(rep->ids[0]);
	terms->peer_qpn = cm_high24(rep->qpn);
	terms->sq_psn = cm_high24(rep->psn);
	terms->responder_resources = rep->initiator_depth;
	terms->initiator_depth = rep->responder_resources;
	terms->rnr_retry_count = rep->rnr_srq >> 5;

	param = &cm_event_add(id, CM_CONNECT_RESPONSE, 0)->body.param.conn;
	*param = (struct rdma_ucm_conn_param){
		.qp_num = terms->peer_qpn,
		.srq = rep->rnr_srq >> 4 & 1,
		.responder_resources = terms->responder_resources,
		.initiator_depth = terms->initiator_depth,
		.flow_control = rep->delay_flow & 1,
		.rnr_retry_count = terms->rnr_retry_count,
	};
	GIVE_DATA(param, rep);
}

/*
 * qperf and perftest tell their clients to connect before they listen, and a busy server loses
 * that race. So a REQ that finds no listener is sent again for a while.
 */
static bool may_be_too_early(const struct cm_id *id, const struct cm_rej *rej)
{
	return id->state == CM_IS_REQ_SENT && rej->reason == htons(CM_REJ_NO_LISTENER) &&
	       mrn_host_now() < id->asked_at + LISTENER_GRACE_NS;
}

static void take_rej(struct cm_id *id, const struct cm_rej *rej)
{
	if (id->state < CM_IS_REQ_SENT || id->state > CM_IS_DREQ_SENT || may_be_too_early(id, rej))
		return;
	id->state = CM_IS_ENDED;
	id->timer_at = 0;
	GIVE_DATA(&cm_event_add(id, CM_REJECTED, ntohs(rej->reason))->body.param.conn, rej);
}

static void take_mra(struct cm_id *id, const struct cm_mra *mra)
{
	if (id->state == CM_IS_REQ_SENT || id->state == CM_IS_REP_SENT)
		id->give_up_at = max(id->give_up_at, mrn_host_now() +
				     (TIMEOUT_UNIT_NS << min(mra->timeout >> 3, SERVICE_TIMEOUT)));
}

/* The answer waits for the program's own disconnect. Whoever is not connected answers at once. */
static void take_dreq(const struct arrival *arrival, struct cm_id *id)
{
	const struct cm_mad *mad = arrival->mad;
	struct cm_mad answer;

	if (id && id->state == CM_IS_DREQ_RECEIVED)
		return;
	if (!id || id->state < CM_IS_REP_SENT || id->state > CM_IS_DREQ_SENT) {
		cm_mad_begin(&answer, CM_DREP, cm_transaction(mad), ntohl(mad->ids[1]),
			     ntohl(mad->ids[0]));
		cm_mad_send(arrival->device, &arrival->back, 0, &answer);
		return;
	}
	if (cm_high24(mad->dreq.peer_qpn) != id->terms.qpn)
		return;
	cm_establish(id);
	cm_event_add(id, CM_DISCONNECTED, 0);
	id->transaction = cm_transaction(mad);
	id->timer_at = 0;
	if (id->state == CM_IS_DREQ_SENT) {
		id->state = CM_IS_DREQ_RECEIVED;
		cm_disconnect(id);
	} else {
		id->state = CM_IS_DREQ_RECEIVED;
	}
}

static void take_drep(struct cm_id *id)
{
	if (id->state != CM_IS_DREQ_SENT)
		return;
	cm_event_add(id, CM_DISCONNECTED, 0);
	cm_enter_time_wait(id);
}

/* The id that a message is for, if it comes from that id's peer. */
static struct cm_id *find_addressed_id(const struct arrival *arrival, enum cm_kind kind)
{
	const __be32 *ids = arrival->mad->ids;
	struct cm_id *id = cm_id_find(ntohl(ids[kind != CM_SIDR_REP]));

	/* A peer that gives up before our REP has come does not know our id. */
	if (kind == CM_REJ && !ids[1])
		id = find_passive(arrival);
	if (!id || id->state == CM_IS_KERNELS || id->datagram != (kind == CM_SIDR_REP) ||
	    !ipv6_addr_equal(&id->route.dst, &arrival->back.dst))
		return NULL;
	return id->datagram || !id->peer_id || id->peer_id == ntohl(ids[0]) ? id : NULL;
}

void cm_receive(struct mru_device *dev, const struct mrn_arrival *from, const u8 *packet, u32 len)
{
	struct arrival arrival = { hub_device(dev), from->back, cm_mad_of(packet, len) };
	const struct cm_mad *mad = arrival.mad;
	enum cm_kind kind = mad ? ntohs(mad->kind) : 0;
	struct cm_id *id;

	mrn_count(&dev->nic, mad ? MRN_C_UD_RX_PACKETS : MRN_C_UD_RX_DROPPED);
	arrival.back.hop_limit = CM_HOP_LIMIT;
	if (kind == CM_REQ && !is_repeated_request(&arrival))
		take_req(&arrival);
	else if (kind == CM_SIDR_REQ && !is_repeated_request(&arrival))
		take_lookup(&arrival);
	if (!mad || kind == CM_REQ || kind == CM_SIDR_REQ)
		return;

	id = find_addressed_id(&arrival, kind);
	if (kind == CM_DREQ)
		take_dreq(&arrival, id);
	else if (id && kind == CM_REP)
		take_rep(id, &mad->rep);
	else if (id && kind == CM_RTU)
		cm_establish(id);
	else if (id && kind == CM_REJ)
		take_rej(id, &mad->rej);
	else if (id && kind == CM_MRA)
		take_mra(id, &mad->mra);
	else if (id && kind == CM_DREP)
		take_drep(id);
	else if (id && kind == CM_SIDR_REP)
		take_lookup_answer(id, &mad->sidr_rep);
}
