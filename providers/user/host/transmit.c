// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From the NIC to the device's outlet. */
#include "device.h"

struct mru_way mru_way_of(const struct mrn_frame *frame)
{
	return (struct mru_way){
		frame->route, frame->entropy, frame->tos, frame->plane,
		.confirmed = frame->confirmed, .stray = !frame->qpn,
	};
}

/*
 * Returns @way as its packets have it on the wire. If they are to leave by their plane's netdev,
 * @by_plane is set, and they have that plane's addresses. Otherwise the routes choose, which
 * alone know the way to this host or to one outside the planes' subnets.
 */
struct mru_way mru_way_on_wire(const struct mru_port *port, const struct mru_way *way)
{
	const struct in6_addr *dst = &way->route.dst;
	struct mru_way wire = *way;

	wire.by_plane = (port->routed ? !IN6_IS_ADDR_LINKLOCAL(dst) : port->num_planes > 1) &&
			!mru_is_multicast(dst) && mru_port_find(port, dst, 0) < 0 &&
			mrn_route_onto_plane(&port->subnets, way->plane, &wire.route);
	return wire;
}

bool mru_goes_by(const struct mrn_frame *frame, const struct mru_way *way)
{
	return frame->entropy == way->entropy && frame->plane == way->plane &&
	       frame->tos == way->tos && mrn_same_ends(&frame->route, &way->route);
}

/* Gives a datagram its ICRC. Then corrupts bit number @flip, unless that is MRU_INTACT. */
void mru_finish_packet(const struct mru_way *way, u16 src_port, u8 *packet, u32 len, u32 flip)
{
	if (way->datagram) {
		const struct mru_envelope envelope = {
			way->route.src, way->route.dst, 0, src_port, MRU_ROCE_PORT,
		};
		__le32 icrc = mru_icrc(&envelope, packet, len);

		memcpy(packet + len - sizeof(icrc), &icrc, sizeof(icrc));
	}
	if (flip / 8 < len)
		packet[flip / 8] ^= BIT(flip % 8);
}

/* Sends one packet, subject to impairment. */
void mru_send(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len)
{
	if (!READ_ONCE(dev->impaired) || !mru_impair(dev, way, packet, len))
		dev->outlet->transmit(dev, way, packet, len, MRU_INTACT);
}

/* True if the frame has been taken: held behind an answer, or dropped or delayed on purpose. */
static bool divert_frame(struct mru_device *dev, const struct mrn_frame *frame, const u8 *packet)
{
	const struct mru_way way = mru_way_of(frame);

	if (frame->control && frame->qpn && dev->role->hold_ack &&
	    dev->role->hold_ack(dev, &way, packet, frame->len))
		return true;
	return READ_ONCE(dev->impaired) && mru_impair(dev, &way, packet, frame->len);
}

void mrn_host_send(struct mrn_device *nic, struct mrn_frame *frame)
{
	struct mru_draft *draft = frame->draft;
	struct mru_device *dev = mru_device(nic);

	mru_frame_seal(frame, draft);
	if ((frame->control || unlikely(READ_ONCE(dev->impaired))) &&
	    divert_frame(dev, frame, draft->start))
		return;
	dev->outlet->send(dev, frame, draft);
}

void mrn_host_flush(struct mrn_device *nic)
{
	struct mru_device *dev = mru_device(nic);

	if (dev->outlet->flush)
		dev->outlet->flush(dev);
	mru_drafts_recycle(dev);
}

void mrn_host_send_datagram(struct mrn_device *nic, struct mrn_frame *frame)
{
	const struct mru_draft *draft = frame->draft;
	struct mru_way way = mru_way_of(frame);

	way.datagram = true;
	way.stray = false;
	mru_send(mru_device(nic), &way, draft->start, frame->len);
}
