// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UD and GSI QPs, which speak plain RoCEv2 (section 8.1.1). */
#include <linux/bitfield.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pack.h>

#include "frame.h"
#include "memory.h"

#define GSI_QPN		1
#define QPN_MASK	0xffffff
#define PSN_MASK	0xffffff
#define PKEY_PARTITION	0x7fff
#define QKEY_OF_QP	BIT(31)	/* in a request: use the QP's own */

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

struct ud_engine {
	struct mrv_engine engine;

	/* The last datagram that it received */
	struct in6_addr heard_from;
	unsigned long heard_at;
	u8 heard_by;
};

struct datagram {
	const struct mrv_arrival *arrival;
	struct ud_header header;
	struct mrt_payload payload;
	u32 len;
};

static u32 header_len(u8 opcode)
{
	return opcode == IB_OPCODE_UD_SEND_ONLY ? offsetof(struct ud_header, imm) :
						  sizeof(struct ud_header);
}

/* Packets of one pair of QPs keep to one path, and so stay in order. */
static u16 entropy_of(const struct mrv_qp *qp, u32 dest_qp)
{
	return rdma_flow_label_to_udp_sport(rdma_calc_flow_label(qp->visible_num, dest_qp));
}

static void put_header(struct mrv_frame *frame, struct mrv_qp *qp, const struct mrv_request *req)
{
	const struct metaroce_sqe *sqe = &req->sqe;
	u32 qkey = sqe->ud.qkey & QKEY_OF_QP ? qp->engine->attr.qkey : sqe->ud.qkey;
	const struct ud_header header = {
		.opcode = req->msg.flags & MRT_MSG_IMM ? IB_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE :
							 IB_OPCODE_UD_SEND_ONLY,
		.flags = (sqe->flags & METAROCE_WR_SOLICITED ? BTH_SOLICITED : 0) |
			 FIELD_PREP(BTH_PAD, -req->len & 3),
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.dest_qp = cpu_to_be32(sqe->ud.qpn & QPN_MASK),
		.psn = cpu_to_be32(qp->sq_psn),
		.qkey = cpu_to_be32(qkey),
		.src_qp = cpu_to_be32(qp->visible_num),
		.imm = sqe->imm,
	};
	u8 *at = mrv_frame_put(frame, header_len(header.opcode));

	if (at)
		memcpy(at, &header, header_len(header.opcode));
	qp->sq_psn = (qp->sq_psn + 1) & PSN_MASK;
}

static struct ud_engine *ud_engine(struct mrv_engine *engine)
{
	return container_of(engine, struct ud_engine, engine);
}

/*
 * Nothing tells a datagram's sender that a plane is dead at the far end. A
 * connection manager, which expects duplicates and is slow to retry, therefore
 * opens on every plane and answers on one that has just worked. Other QPs keep
 * to one plane, and so in order, for a second at a time.
 */
static unsigned long choose_planes(struct mrv_qp *qp, const struct mrv_route *route, u16 entropy)
{
	struct ud_engine *ud = ud_engine(qp->engine);
	struct mrv_device *dev = qp->engine->dev;
	unsigned long ready = READ_ONCE(dev->transport.ready_ports);

	if (hweight_long(ready) < 2)
		return ready ?: 1;
	if (qp->ibqp.qp_type != IB_QPT_GSI)
		return BIT(find_nth_bit(&ready, MRT_MAX_PORTS,
					(entropy + jiffies / HZ) % hweight_long(ready)));
	if (time_is_after_jiffies(ud->heard_at + HZ) && (ready & BIT(ud->heard_by)) &&
	    ipv6_addr_equal(&ud->heard_from, &route->dst))
		return BIT(ud->heard_by);
	return ready;
}

static enum mrt_status send_by(struct mrv_plane *plane, struct mrv_qp *qp, struct mrv_request *req,
			       struct mrv_route *route, u8 tos)
{
	struct mrv_device *dev = plane->dev;
	struct mrv_frame frame;
	enum mrt_status status;

	mrv_frame_init(&frame, entropy_of(qp, req->sqe.ud.qpn), tos);
	put_header(&frame, qp, req);
	status = mrv_request_gather(qp, req, 0, &frame, req->len, false);
	if (status) {
		mrv_frame_drop(&frame);
	} else if (mrv_frame_end(&frame, -req->len & 3)) {
		mrv_count(dev, MRV_C_UD_TX_PACKETS);
		dev->backend->send_datagram(plane, route, &frame);
	} else {
		mrv_count(dev, MRT_C_TX_DROPPED);
	}
	return status;
}

static enum mrt_status send_one(struct mrv_qp *qp, struct mrv_request *req)
{
	struct mrv_device *dev = qp->engine->dev;
	enum mrt_status status = MRT_OK;
	struct mrv_route route;
	unsigned long planes;
	u8 tos;

	if (req->len > mrv_port_mtu(dev))
		return MRT_LOCAL_LENGTH;
	if (!mrv_ah_find(qp->ibqp.pd, req->sqe.ud.ah_num, &route, &tos))
		return MRT_LOCAL_OPERATION;

	planes = choose_planes(qp, &route, entropy_of(qp, req->sqe.ud.qpn));
	for (; planes && !status; planes &= planes - 1)
		status = send_by(&dev->planes[__ffs(planes)], qp, req, &route, tos);
	mrv_route_forget(&route);
	return status;
}

static struct mrv_qp *qp_of(struct mrv_engine *engine)
{
	return list_first_entry_or_null(&engine->qps, struct mrv_qp, link);
}

static bool work(struct mrv_engine *engine)
{
	struct mrv_qp *qp = qp_of(engine);
	struct mrv_request *req;
	enum mrt_status status;
	u32 sent;

	for (sent = 0; qp && qp->state == IB_QPS_RTS && !qp->sq.dry; sent++) {
		if (sent == MRV_BUDGET)
			return true;
		req = mrv_sq_fetch(qp);
		if (!req)
			break;
		status = req->msg.status ?: send_one(qp, req);
		mrv_sq_complete(qp, req, status);
		/* Every connection manager of the device depends on the GSI QP. */
		if (status && qp->ibqp.qp_type != IB_QPT_GSI)
			mrv_qp_failed(qp);
	}
	return false;
}

/* work() goes by sq.dry. */
static void sends_posted(struct mrv_qp *qp)
{
}

static const struct mrv_engine_ops ud_ops = {
	.sends_posted = sends_posted,
	.fail = mrv_qp_failed,
	.work = work,
};

struct mrv_engine *mrv_ud_create(struct mrv_device *dev, bool gsi)
{
	struct ud_engine *ud = kzalloc(sizeof(*ud), GFP_KERNEL_ACCOUNT);
	struct mrv_engine *engine;
	int err;

	if (!ud)
		return ERR_PTR(-ENOMEM);
	engine = &ud->engine;
	engine->qpn = GSI_QPN;
	err = gsi ? xa_insert(&dev->engines, GSI_QPN, NULL, GFP_KERNEL) :
		    mrv_qpn_alloc(dev, &engine->qpn);
	if (err) {
		kfree(ud);
		return ERR_PTR(err);
	}
	mrv_engine_init(engine, dev, &ud_ops);
	mrv_engine_publish(engine);
	return engine;
}

void mrv_ud_destroy(struct mrv_engine *engine)
{
	mrv_engine_retire(engine);
	kfree_rcu(ud_engine(engine), engine.rcu);
}

static enum mrt_status place(struct mrv_qp *qp, struct mrv_recv *recv, const struct datagram *dgram)
{
	const struct mrv_arrival *arrival = dgram->arrival;
	union rdma_network_hdr grh = {};
	struct mrt_piece piece = { (const u8 *)&grh, sizeof(grh) };
	struct mrt_payload from = { .piece = &piece };
	struct mrt_payload payload = dgram->payload;

	if (recv->fault)
		return recv->fault;
	if (sizeof(grh) + dgram->len > recv->recv.capacity)
		return MRT_LOCAL_LENGTH;

	if (mrv_route_is_ipv4(&arrival->back))
		memcpy(&grh.roce4grh, arrival->ip_header, sizeof(grh.roce4grh));
	else
		memcpy(&grh.ibgrh, arrival->ip_header, sizeof(grh.ibgrh));
	return mrv_sges_scatter(qp, mrv_recv_pd(qp), recv->sge, recv->num_sge, 0, &from,
				sizeof(grh)) ?:
	       mrv_sges_scatter(qp, mrv_recv_pd(qp), recv->sge, recv->num_sge, sizeof(grh),
				&payload, dgram->len);
}

static void describe(const struct datagram *dgram, struct ib_wc *wc)
{
	const struct mrv_arrival *arrival = dgram->arrival;
	bool ipv4 = mrv_route_is_ipv4(&arrival->back);

	*wc = (struct ib_wc){
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(struct ib_grh) + dgram->len,
		.src_qp = be32_to_cpu(dgram->header.src_qp) & QPN_MASK,
		.wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE,
		.network_hdr_type = ipv4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6,
		/* Ethernet has no service level, and UCX finds the IP version here. */
		.sl = ipv4 ? 2 : 0,
		.vlan_id = arrival->vlan_id,
	};
	if (arrival->vlan_id != MRV_NO_VLAN)
		wc->wc_flags |= IB_WC_WITH_VLAN;
	if (dgram->header.opcode != IB_OPCODE_UD_SEND_ONLY) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = dgram->header.imm;
	}
}

static bool accepts(const struct mrv_qp *qp, const struct datagram *dgram)
{
	u32 qkey = be32_to_cpu(dgram->header.qkey);

	if (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS)
		return false;
	/* ib_mad does not post a receive again that has ended in an error. */
	if (qp->ibqp.qp_type == IB_QPT_GSI)
		return qkey == IB_QP1_QKEY && dgram->len == IB_MGMT_MAD_SIZE;
	return qkey == qp->engine->attr.qkey;
}

/* Anyone can send a datagram that is too long, so that costs a receive but not the QP. */
static bool deliver(struct mrv_engine *engine, void *packet)
{
	struct ud_engine *ud = ud_engine(engine);
	const struct datagram *dgram = packet;
	struct mrv_recv *recv = NULL;
	enum mrt_status status;
	struct mrv_qp *qp;
	struct ib_wc wc;

	mrv_engine_lock(engine);
	qp = qp_of(engine);
	if (qp && accepts(qp, dgram))
		recv = mrv_recv_fetch(qp);
	if (recv) {
		ud->heard_from = dgram->arrival->back.dst;
		ud->heard_by = dgram->arrival->plane;
		ud->heard_at = jiffies;
		status = place(qp, recv, dgram);
		describe(dgram, &wc);
		mrv_recv_complete(qp, recv, status, &wc, dgram->header.flags & BTH_SOLICITED);
		if (status && status != MRT_LOCAL_LENGTH)
			mrv_qp_failed(qp);
	}
	mrv_engine_unlock(engine);
	return recv;
}

static bool parse(struct datagram *dgram, u32 len)
{
	struct ud_header *header = &dgram->header;
	struct mrt_payload start = dgram->payload;
	u32 overhead;

	mrt_payload_copy(&start, header, min_t(u32, len, sizeof(*header)));
	if (header->opcode != IB_OPCODE_UD_SEND_ONLY &&
	    header->opcode != IB_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE)
		return false;
	overhead = header_len(header->opcode) + FIELD_GET(BTH_PAD, header->flags);
	dgram->payload.offset += header_len(header->opcode);
	dgram->len = len - overhead;
	return len >= overhead && !(header->flags & BTH_VERSION) &&
	       (be16_to_cpu(header->pkey) & PKEY_PARTITION) == PKEY_PARTITION;
}

static bool dispatch(struct mrv_device *dev, struct datagram *dgram)
{
	u32 qpn = be32_to_cpu(dgram->header.dest_qp) & QPN_MASK;
	struct mrv_engine *engine;

	if (qpn == IB_MULTICAST_QPN)
		return mrv_multicast_deliver(dev, &dgram->arrival->back.src, deliver, dgram);
	engine = xa_load(&dev->engines, qpn);
	return engine && engine->ops == &ud_ops && deliver(engine, dgram);
}

void mrv_receive_datagram(struct mrv_device *dev, const struct mrv_arrival *arrival,
			  struct mrt_payload packet, u32 len)
{
	struct datagram dgram = { .arrival = arrival, .payload = packet };
	bool delivered = parse(&dgram, len) && dispatch(dev, &dgram);

	mrv_count(dev, delivered ? MRV_C_UD_RX_PACKETS : MRV_C_UD_RX_DROPPED);
}
