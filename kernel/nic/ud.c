// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UD and GSI QPs, which speak plain RoCEv2 (section 8.1.1). */
#include "frame.h"
#include "memory.h"

#define PSN_MASK	0xffffff
#define PKEY_PARTITION	0x7fff
#define QKEY_OF_QP	BIT(31)	/* in a request: use the QP's own */

#define PKEY_DEFAULT	0xffff
#define MAD_LEN		256
#define GRH_LEN		40

/* The connection manager's request to disconnect */
#define CLASS_CM	0x07
#define ATTRIBUTE_DREQ	0x0015
#define DREQ_COPIES	3

/* Offsets in IP headers */
#define IPV4_CHECKSUM	10
#define IPV4_ADDRESSES	12
#define IPV6_ADDRESSES	8

#define OP_SEND		0x64
#define OP_SEND_IMM	0x65

#define BTH_SOLICITED	0x80
#define BTH_PAD		0x30
#define BTH_VERSION	0x0f

/* BTH, DETH and ImmDt */
struct ud_header {
	u8 opcode;
	u8 flags;
	__be16 pkey;
	__be32 dest_qp;
	__be32 psn;
	__be32 qkey;
	__be32 src_qp;
	__be32 imm;
};

/* The start of a management datagram */
struct mad_header {
	u8 version;
	u8 class;
	u8 others[14];
	__be16 attribute;
};

struct ud_engine {
	struct mrn_engine engine;

	/* The last datagram that it received */
	struct in6_addr heard_from;
	u64 heard_at;
	u8 heard_by;
};

struct datagram {
	const struct mrn_arrival *arrival;
	struct ud_header header;
	struct mrt_payload payload;
	u32 len;
};

static u32 header_len(u8 opcode)
{
	return opcode == OP_SEND ? offsetof(struct ud_header, imm) : sizeof(struct ud_header);
}

/* Packets of one pair of QPs keep to one path, and so stay in order. */
static u16 entropy_of(const struct mrn_qp *qp, u32 dest_qp)
{
	return MRT_ENTROPY_BASE | ((qp->visible_num << 8) + dest_qp) * 0x9e3779b1 >> 18;
}

static void put_header(struct mrn_frame *frame, struct mrn_qp *qp, const struct mrn_request *req)
{
	const struct metaroce_sqe *sqe = &req->sqe;
	u32 qkey = sqe->ud.qkey & QKEY_OF_QP ? qp->engine->attr.qkey : sqe->ud.qkey;
	const struct ud_header header = {
		.opcode = req->msg.flags & MRT_MSG_IMM ? OP_SEND_IMM : OP_SEND,
		.flags = (sqe->flags & METAROCE_WR_SOLICITED ? BTH_SOLICITED : 0) |
			 FIELD_PREP(BTH_PAD, -req->len & 3),
		.pkey = cpu_to_be16(PKEY_DEFAULT),
		.dest_qp = cpu_to_be32(sqe->ud.qpn & MRN_QPN_MASK),
		.psn = cpu_to_be32(qp->sq_psn),
		.qkey = cpu_to_be32(qkey),
		.src_qp = cpu_to_be32(qp->visible_num),
		.imm = sqe->imm,
	};
	u8 *at = mrn_host_frame_put(frame, header_len(header.opcode));

	if (at)
		memcpy(at, &header, header_len(header.opcode));
	qp->sq_psn = (qp->sq_psn + 1) & PSN_MASK;
}

static struct ud_engine *ud_engine(struct mrn_engine *engine)
{
	return container_of(engine, struct ud_engine, engine);
}

/*
 * Nothing tells a datagram's sender that a plane is dead at the far end. A
 * connection manager, which expects duplicates and is slow to retry, therefore
 * opens on every plane and answers on one that has just worked. Other QPs keep
 * to one plane, and so in order, for a second at a time.
 */
static unsigned long choose_planes(struct mrn_qp *qp, const struct mrn_route *route, u16 entropy)
{
	struct ud_engine *ud = ud_engine(qp->engine);
	struct mrn_device *dev = qp->engine->dev;
	unsigned long ready = READ_ONCE(dev->transport.ready_ports);
	u32 second = div_u64(qp->engine->now, NSEC_PER_SEC);

	if (hweight_long(ready) < 2)
		return ready ?: 1;
	if (qp->type != MRN_QPT_GSI)
		return BIT(find_nth_bit(&ready, MRT_MAX_PORTS,
					(entropy + second) % hweight_long(ready)));
	if (qp->engine->now < ud->heard_at + NSEC_PER_SEC && (ready & BIT(ud->heard_by)) &&
	    ipv6_addr_equal(&ud->heard_from, &route->dst))
		return BIT(ud->heard_by);
	return ready;
}

static enum mrt_status send_on_plane(u8 plane, struct mrn_qp *qp, struct mrn_request *req,
				     const struct mrn_av *av)
{
	struct mrn_device *dev = qp->engine->dev;
	struct mrn_frame frame;
	enum mrt_status status;

	mrn_frame_init(&frame, dev, &av->route, plane, entropy_of(qp, req->sqe.ud.qpn),
		       av->traffic_class);
	frame.framing = &mrn_framings[MRN_UDP];
	frame.vital = !qp->user;
	put_header(&frame, qp, req);
	status = mrn_request_gather(qp, req, 0, &frame, req->len);
	if (status) {
		mrn_host_frame_drop(&frame);
	} else if (mrn_frame_end(&frame, -req->len & 3)) {
		mrn_count(dev, MRN_C_UD_TX_PACKETS);
		mrn_host_send_datagram(dev, &frame);
	} else {
		mrn_count(dev, MRT_C_TX_DROPPED);
	}
	return status;
}

/*
 * ib_cm stops repeating a request to disconnect when its program exits, which many do at
 * once. If the only copy were lost, the peer would stay connected for ever.
 */
static u32 copies_to_send(const struct mrn_qp *qp, struct mrn_request *req)
{
	struct mad_header mad;

	if (qp->type == MRN_QPT_GSI && req->len == MAD_LEN &&
	    !mrn_request_peek(qp, req, &mad, sizeof(mad)) && mad.class == CLASS_CM &&
	    mad.attribute == cpu_to_be16(ATTRIBUTE_DREQ))
		return DREQ_COPIES;
	return 1;
}

static enum mrt_status send_datagram(struct mrn_qp *qp, struct mrn_request *req)
{
	enum mrt_status status = MRT_OK;
	unsigned long planes, left;
	struct mrn_av av;
	u32 copies;

	if (req->len > mrn_host_port_mtu(qp->engine->dev))
		return MRT_LOCAL_LENGTH;
	if (!mrn_ah_find(qp->pd, req->sqe.ud.ah_num, &av))
		return MRT_LOCAL_OPERATION;

	planes = choose_planes(qp, &av.route, entropy_of(qp, req->sqe.ud.qpn));
	for (copies = copies_to_send(qp, req); copies; copies--)
		for (left = planes; left && !status; left &= left - 1)
			status = send_on_plane(__ffs(left), qp, req, &av);
	return status;
}

static struct mrn_qp *qp_of(struct mrn_engine *engine)
{
	return list_first_entry_or_null(&engine->qps, struct mrn_qp, link);
}

static bool ud_work(struct mrn_engine *engine)
{
	struct mrn_qp *qp = qp_of(engine);
	struct mrn_request *req;
	enum mrt_status status;
	u32 sent;

	for (sent = 0; qp && qp->state == MRN_QPS_RTS && !mrn_sq_is_dry(&qp->sq); sent++) {
		if (sent == MRN_BUDGET)
			return true;
		req = mrn_sq_fetch(qp);
		if (!req)
			break;
		status = req->msg.status ?: send_datagram(qp, req);
		mrn_sq_complete(qp, req, status);
		/* Every connection manager of the device depends on the GSI QP. */
		if (status && qp->type != MRN_QPT_GSI)
			mrn_qp_fail(qp, mrn_status_text(status));
	}
	return false;
}

/* ud_work() goes by the state of the send queue. */
static void ud_sends_posted(struct mrn_qp *qp)
{
}

static const struct mrn_engine_ops ud_ops = {
	.sends_posted = ud_sends_posted,
	.fail = mrn_qp_failed,
	.work = ud_work,
};

struct mrn_engine *mrn_ud_create(struct mrn_device *dev, bool gsi, bool for_process)
{
	struct ud_engine *ud = kzalloc(sizeof(*ud), GFP_KERNEL_ACCOUNT);
	struct mrn_engine *engine;
	int err;

	if (!ud)
		return ERR_PTR(-ENOMEM);
	engine = &ud->engine;
	engine->qpn = MRN_GSI_QPN;
	err = gsi ? xa_insert(&dev->engines, MRN_GSI_QPN, NULL, GFP_KERNEL) :
		    mrn_qpn_alloc(dev, &engine->qpn);
	if (!err)
		err = mrn_engine_init(engine, dev, &ud_ops, for_process);
	if (err) {
		kfree(ud);
		return ERR_PTR(err);
	}
	mrn_engine_publish(engine);
	return engine;
}

void mrn_ud_destroy(struct mrn_engine *engine)
{
	struct ud_engine *ud = ud_engine(engine);

	mrn_engine_retire(engine);
	kfree_rcu(ud, engine.rcu);
}

/* An IPv4 header takes the second half. Its addresses are the named ones: see subnet.c. */
static void make_grh(u8 *grh, const struct mrn_arrival *arrival)
{
	const struct mrn_route *back = &arrival->back;
	u8 *ip = grh + GRH_LEN - MRN_IPV4_LEN;
	u32 i, sum = 0;

	if (!mrn_route_is_ipv4(back)) {
		memcpy(grh, arrival->ip_header, IPV6_ADDRESSES);
		memcpy(grh + IPV6_ADDRESSES, &back->dst, sizeof(back->dst));
		memcpy(grh + IPV6_ADDRESSES + sizeof(back->dst), &back->src, sizeof(back->src));
		return;
	}
	memcpy(ip, arrival->ip_header, IPV4_CHECKSUM);
	memcpy(ip + IPV4_ADDRESSES, &back->dst.s6_addr32[3], sizeof(__be32));
	memcpy(ip + IPV4_ADDRESSES + sizeof(__be32), &back->src.s6_addr32[3], sizeof(__be32));
	for (i = 0; i < MRN_IPV4_LEN; i += 2)
		sum += ip[i] << 8 | ip[i + 1];
	sum = (sum & 0xffff) + (sum >> 16);
	sum = ~(sum + (sum >> 16));
	ip[IPV4_CHECKSUM] = sum >> 8;
	ip[IPV4_CHECKSUM + 1] = sum;
}

static enum mrt_status place_datagram(struct mrn_qp *qp, struct mrn_recv *recv,
				      const struct datagram *dgram)
{
	u8 grh[GRH_LEN] = {};
	struct mrt_piece piece = { grh, sizeof(grh) };
	struct mrt_payload from = { .piece = &piece };
	struct mrt_payload payload = dgram->payload;

	if (recv->fault)
		return recv->fault;
	if (sizeof(grh) + dgram->len > recv->recv.capacity)
		return MRT_LOCAL_LENGTH;

	make_grh(grh, dgram->arrival);
	return mrn_sges_scatter(qp, mrn_recv_pd(qp), recv->sge, recv->num_sge, 0, &from,
				sizeof(grh)) ?:
	       mrn_sges_scatter(qp, mrn_recv_pd(qp), recv->sge, recv->num_sge, sizeof(grh),
				&payload, dgram->len);
}

static void describe_datagram(const struct datagram *dgram, struct mrn_wc *wc)
{
	const struct mrn_arrival *arrival = dgram->arrival;

	*wc = (struct mrn_wc){
		.cqe.opcode = MRN_WC_RECV,
		.cqe.byte_len = GRH_LEN + dgram->len,
		.cqe.src_qp = be32_to_cpu(dgram->header.src_qp) & MRN_QPN_MASK,
		.cqe.wc_flags = METAROCE_WC_GRH,
		.cqe.sl = mrn_route_is_ipv4(&arrival->back) ? MRN_SL_IPV4 : MRN_SL_IPV6,
		.vlan_id = arrival->vlan_id,
	};
	if (dgram->header.opcode == OP_SEND_IMM) {
		wc->cqe.wc_flags |= METAROCE_WC_WITH_IMM;
		wc->cqe.imm = dgram->header.imm;
	}
}

static bool accepts_datagram(const struct mrn_qp *qp, const struct datagram *dgram)
{
	u32 qkey = be32_to_cpu(dgram->header.qkey);

	if (qp->state != MRN_QPS_RTR && qp->state != MRN_QPS_RTS)
		return false;
	/* Linux's MAD layer does not post a receive again that has ended in an error. */
	if (qp->type == MRN_QPT_GSI)
		return qkey == MRN_GSI_QKEY && dgram->len == MAD_LEN;
	return qkey == qp->engine->attr.qkey;
}

/* Anyone can send a datagram that is too long, so that costs a receive but not the QP. */
static bool deliver_datagram(struct mrn_engine *engine, void *packet)
{
	struct ud_engine *ud = ud_engine(engine);
	const struct datagram *dgram = packet;
	struct mrn_recv *recv = NULL;
	enum mrt_status status;
	struct mrn_qp *qp;
	struct mrn_wc wc;

	mrn_engine_lock(engine);
	qp = qp_of(engine);
	if (qp && accepts_datagram(qp, dgram))
		recv = mrn_recv_fetch(qp);
	if (recv) {
		ud->heard_from = dgram->arrival->back.dst;
		ud->heard_by = dgram->arrival->plane;
		ud->heard_at = engine->now;
		status = place_datagram(qp, recv, dgram);
		describe_datagram(dgram, &wc);
		mrn_recv_complete(qp, recv, status, &wc, dgram->header.flags & BTH_SOLICITED);
		if (status && status != MRT_LOCAL_LENGTH)
			mrn_qp_fail(qp, mrn_status_text(status));
	}
	mrn_engine_unlock(engine);
	return recv;
}

static bool parse_datagram(struct datagram *dgram, u32 len)
{
	struct ud_header *header = &dgram->header;
	struct mrt_payload start = dgram->payload;
	u32 overhead;

	mrt_payload_copy(&start, header, min_t(u32, len, sizeof(*header)));
	if (header->opcode != OP_SEND && header->opcode != OP_SEND_IMM)
		return false;
	overhead = header_len(header->opcode) + FIELD_GET(BTH_PAD, header->flags);
	dgram->payload.offset += header_len(header->opcode);
	dgram->len = len - overhead;
	return len >= overhead && !(header->flags & BTH_VERSION) &&
	       (be16_to_cpu(header->pkey) & PKEY_PARTITION) == PKEY_PARTITION;
}

static bool dispatch_datagram(struct mrn_device *dev, struct datagram *dgram)
{
	u32 qpn = be32_to_cpu(dgram->header.dest_qp) & MRN_QPN_MASK;
	struct mrn_engine *engine;

	if (qpn == MRN_MULTICAST_QPN)
		return mrn_multicast_deliver(dev, &dgram->arrival->back.src, deliver_datagram,
					     dgram);
	engine = xa_load(&dev->engines, qpn);
	return engine && engine->ops == &ud_ops && deliver_datagram(engine, dgram);
}

void mrn_receive_datagram(struct mrn_device *dev, const struct mrn_arrival *arrival,
			  struct mrt_payload packet, u32 len)
{
	struct datagram dgram = { .arrival = arrival, .payload = packet };
	bool delivered = parse_datagram(&dgram, len) && dispatch_datagram(dev, &dgram);

	mrn_count(dev, delivered ? MRN_C_UD_RX_PACKETS : MRN_C_UD_RX_DROPPED);
}
