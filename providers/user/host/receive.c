// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From UDP payloads to the NIC. */
#include <netinet/ip.h>

#include "device.h"

/**
 * mru_sort_by_slot() - Take apart a batch that has come to the socket of one slot
 * @packets: the batch
 * @slot: that slot
 * @own: gets each run of the packets that are for it
 * @foreign: gets each other packet, in a notice
 * @context: for both
 *
 * The kernel chooses the socket by a batch's first packet, but GRO can join the packets of
 * two connections whose flows happen to have the same source port.
 */
void mru_sort_by_slot(const struct mru_packets *packets, u32 slot,
		      void (*own)(void *context, const struct mru_packets *packets),
		      void (*foreign)(void *context, struct mru_message *notice), void *context)
{
	const u8 *at = packets->bytes, *end = at + packets->len;
	struct mru_packets run = *packets;

	for (u32 len; at < end; at += len) {
		len = min_t(size_t, end - at, packets->size);
		if (likely(mru_slot_of(&run.envelope, at, len) == slot) || len > MRU_MAX_PACKET)
			continue;
		run.len = at - run.bytes;
		if (run.len)
			own(context, &run);
		run.bytes = at + len;

		struct mru_message notice = { .type = MRU_FORWARD,
					      .packet = { run.envelope, len } };

		memcpy(notice.packet.bytes, at, len);
		foreign(context, &notice);
	}
	run.len = end - run.bytes;
	if (run.len || !packets->len)
		own(context, &run);
}

static void take_rocev2_packet(struct mru_device *dev, struct mrn_arrival arrival,
			       const struct mru_envelope *envelope, const u8 *packet, u32 len)
{
	struct mrt_piece piece = { packet, len };
	u8 ip_header[MRN_IPV6_LEN] __aligned(4);
	__le32 icrc;

	if (len < MRU_BTH_LEN + sizeof(icrc)) {
		mrn_count(&dev->nic, MRT_C_RX_TOO_SHORT);
		return;
	}
	icrc = mru_icrc(envelope, packet, len);
	if (memcmp(&icrc, packet + len - sizeof(icrc), sizeof(icrc)) != 0) {
		mrn_count(&dev->nic, MRT_C_RX_BAD_CRC);
		return;
	}
	mru_ip_header(ip_header, envelope, len);
	arrival.ip_header = ip_header;
	if (dev->role->receive_mad &&
	    (get_unaligned_be32(packet + MRN_QPN_OFFSET) & MRN_QPN_MASK) == MRN_GSI_QPN)
		dev->role->receive_mad(dev, &arrival, packet, len);
	else
		mrn_receive_datagram(&dev->nic, &arrival, (struct mrt_payload){ &piece },
				     len - sizeof(icrc));
}

static u8 plane_of_ifindex(const struct mru_port *port, int ifindex)
{
	for (u32 i = 1; i < port->num_planes; i++)
		if (port->planes[i].ifindex == ifindex)
			return i;
	return 0;
}

/*
 * A frame without IP has no address to check, so it is ours if it came by one of our planes, or
 * by "lo", as frames between devices of this host do.
 */
static bool has_netdev(const struct mru_port *port, int ifindex)
{
	return port->planes[plane_of_ifindex(port, ifindex)].ifindex == ifindex ||
	       ifindex == MRU_LOOPBACK;
}

/*
 * Fills in @arrival. Returns whether the packet is for one of the port's addresses, or for what
 * such an address is in the subnet of the plane that it came by.
 */
bool mru_port_accepts(const struct mru_port *port, const struct mru_envelope *envelope,
		      struct mrn_arrival *arrival)
{
	int gid = mru_port_find(port, &envelope->dst, envelope->ifindex);

	*arrival = (struct mrn_arrival){
		.back = {
			envelope->dst, envelope->src,
			gid < 0 ? envelope->ifindex : port->gids[gid].ifindex,
		},
		.entropy = envelope->src_port,
		.vlan_id = MRN_NO_VLAN,
		.plane = plane_of_ifindex(port, envelope->ifindex),
		.encapsulation = envelope->encapsulation % MRN_NUM_ENCAPSULATIONS,
		.ce = IPTOS_ECN(envelope->tos) == IPTOS_ECN_CE,
	};
	if (!envelope->dst_port)
		return has_netdev(port, envelope->ifindex);
	for (u32 i = 0; gid < 0 && port->routed && i < MRU_MAX_GIDS; i++) {
		if (port->gids[i].ifindex && mrn_route_from_plane(&port->subnets, arrival->plane,
								  &port->gids[i].addr,
								  &arrival->back)) {
			arrival->back.ifindex = port->gids[i].ifindex;
			return true;
		}
	}
	return gid >= 0;
}

/* After mrn_host_enter(). For Meta-RoCE's packets, of @size bytes each and @len in all. */
void mru_deliver_pieces(struct mru_device *dev, const struct mru_envelope *envelope,
			const struct mrt_piece *pieces, u32 len, u32 size)
{
	struct mrn_arrival arrival;

	if (likely(mru_port_accepts(mru_port(dev), envelope, &arrival)))
		mrn_receive(&dev->nic, &arrival, (struct mrt_payload){ pieces }, len, size);
}

/*
 * After mrn_host_enter(), for Meta-RoCE and RoCEv2 alike. The sockets are bound to the wildcard,
 * so packets for addresses that are not the device's are dropped here.
 */
void mru_deliver(struct mru_device *dev, const struct mru_packets *packets)
{
	const struct mru_envelope *envelope = &packets->envelope;
	struct mrt_piece piece = { packets->bytes, packets->len };
	struct mrn_arrival arrival;

	if (likely(mru_is_meta_roce(dev, envelope)))
		mru_deliver_pieces(dev, envelope, &piece, packets->len, packets->size);
	else if (envelope->dst_port == MRU_ROCE_PORT &&
		 (mru_port_accepts(mru_port(dev), envelope, &arrival) ||
		  mru_is_multicast(&envelope->dst)))
		for (u32 done = 0; done < packets->len; done += packets->size)
			take_rocev2_packet(dev, arrival, envelope, packets->bytes + done,
					   min(packets->size, packets->len - done));
}
