// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A message as a packet: a RoCEv2 datagram from QP 1 to QP 1. */
#include "cm.h"

#define BASE_VERSION	1
#define CLASS_CM	7
#define CLASS_VERSION	2
#define METHOD_SEND	3

#define OP_UD_SEND	0x64

struct gsi_packet {
	u8 opcode;
	u8 flags;
	__be16 pkey;
	__be32 dest_qp;
	__be32 psn;
	__be32 qkey;
	__be32 src_qp;
	struct cm_mad mad;
	__le32 icrc;
};

/* In a request or a lookup, @peer_id is 0. */
void cm_mad_begin(struct cm_mad *mad, enum cm_kind kind, u64 transaction, u32 own_id, u32 peer_id)
{
	memset(mad, 0, sizeof(*mad));
	mad->base_version = BASE_VERSION;
	mad->class = CLASS_CM;
	mad->class_version = CLASS_VERSION;
	mad->method = METHOD_SEND;
	mad->transaction[0] = transaction >> 32;
	mad->transaction[1] = transaction;
	mad->kind = htons(kind);
	mad->ids[0] = htonl(own_id);
	mad->ids[1] = htonl(peer_id);
}

/*
 * Sends a copy by every plane that is up, because nothing tells us which are dead at the far
 * end, and each time by another path. The protocol expects duplicates.
 */
void cm_mad_send(struct hub_device *device, const struct mrn_route *route, u8 tos,
		 const struct cm_mad *mad)
{
	static u32 psn;

	mrn_host_enter();
	for (u32 plane = 0; plane < device->port.num_planes; plane++) {
		struct gsi_packet packet = {
			OP_UD_SEND, 0, 0xffff, htonl(MRN_GSI_QPN), htonl(psn++ & 0xffffff),
			htonl(MRN_GSI_QKEY), htonl(MRN_GSI_QPN), *mad,
		};
		const struct mru_way way = {
			*route, MRT_ENTROPY_BASE | psn % 16, tos, plane, .datagram = true,
		};

		if (!device->port.planes[plane].up)
			continue;
		mrn_count(&device->dev.nic, MRN_C_UD_TX_PACKETS);
		mru_send(&device->dev, &way, (u8 *)&packet, sizeof(packet));
	}
	mrn_host_leave();
}

/* NULL unless it is a message of the CM. It is good until the next call. */
const struct cm_mad *cm_mad_of(const u8 *bytes, u32 len)
{
	static struct gsi_packet packet;

	if (len != sizeof(packet))
		return NULL;
	memcpy(&packet, bytes, len);
	if (packet.opcode != OP_UD_SEND || packet.qkey != htonl(MRN_GSI_QKEY) ||
	    packet.mad.base_version != BASE_VERSION || packet.mad.class != CLASS_CM ||
	    packet.mad.class_version != CLASS_VERSION || packet.mad.method != METHOD_SEND)
		return NULL;
	return &packet.mad;
}
