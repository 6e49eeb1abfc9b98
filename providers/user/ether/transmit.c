// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From the NIC's packets to Ethernet frames. They are built in the driver's buffers. */
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "ether.h"

#define HEADERS (ETH_HLEN + MRN_IPV6_LEN + MRN_UDP_LEN)

static_assert(HEADERS <= MRU_DRIVER_HEADROOM && MRT_MAX_BURST <= MRU_DRIVER_BURST, "too small");

void ether_multicast_mac(const struct in6_addr *group, u8 mac[ETH_ALEN])
{
	const u8 *low = &group->s6_addr[12];

	if (ipv6_addr_v4mapped(group))
		memcpy(mac, (u8[]){ 0x01, 0x00, 0x5e, low[1] & 0x7f, low[2], low[3] }, ETH_ALEN);
	else
		memcpy(mac, (u8[]){ 0x33, 0x33, low[0], low[1], low[2], low[3] }, ETH_ALEN);
}

/* Returns their length. The destination's MAC address is left for later. */
static u32 make_headers(u8 *to, const struct ether_plane *plane, const struct mru_way *way, u32 len)
{
	const struct mru_envelope envelope = {
		way->route.src, way->route.dst, .tos = way->tos,
		.hop_limit = way->route.hop_limit ?: IPDEFTTL,
	};
	const struct udphdr udp = {
		.source = htons(way->entropy),
		.dest = htons(way->datagram ? MRU_ROCE_PORT : plane->ether->member->dev.wire_port),
		.len = htons(MRN_UDP_LEN + len),
	};
	u32 ip_len = mrn_route_overhead(&way->route) - MRN_UDP_LEN;
	struct ether_header ethernet = {
		.ether_type = htons(mrn_route_is_ipv4(&way->route) ? ETH_P_IP : ETH_P_IPV6),
	};
	u8 ip[MRN_IPV6_LEN] __aligned(4);

	memcpy(ethernet.ether_shost, plane->mac, ETH_ALEN);
	mru_ip_header(ip, &envelope, len);
	memcpy(mempcpy(mempcpy(to, &ethernet, ETH_HLEN), ip, ip_len), &udp, sizeof(udp));
	return ETH_HLEN + ip_len + MRN_UDP_LEN;
}

static void prepend_ethernet(const struct ether_plane *plane, u16 type, struct mru_buffer *buffers,
			     u32 count)
{
	struct ether_header ethernet = { .ether_type = htons(type) };

	memcpy(ethernet.ether_shost, plane->mac, ETH_ALEN);
	for (struct mru_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
		buffer->data -= ETH_HLEN;
		buffer->len += ETH_HLEN;
		buffer->checksum = MRU_CHECKSUM_NONE;
		memcpy(buffer->data, &ethernet, ETH_HLEN);
	}
}

/* A burst is mostly of one length, and its headers are then the same. */
static void prepend_headers(const struct ether_plane *plane, const struct mru_way *way,
			    struct mru_buffer *buffers, u32 count)
{
	u32 len = 0, payload_len = U32_MAX;
	u8 headers[HEADERS];

	for (struct mru_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
		if (buffer->len != payload_len) {
			payload_len = buffer->len;
			len = make_headers(headers, plane, way, payload_len);
		}
		buffer->data -= len;
		buffer->len += len;
		buffer->checksum = len < HEADERS ? MRU_CHECKSUM_UDP_IPV4 : MRU_CHECKSUM_UDP_IPV6;
		memcpy(buffer->data, headers, len);
	}
}

static void loop_back_frames(struct ether_plane *plane, const struct mru_buffer *buffers, u32 count)
{
	struct mru_ether *ether = plane->ether;

	/*
	 * The destination's first byte carries the plane. The source becomes the first plane's
	 * MAC address: without IP the answer goes there, and only that one is among our GIDs.
	 */
	for (u32 i = 0; i < count; i++) {
		buffers[i].data[0] = plane->index;
		memcpy(buffers[i].data + ETH_ALEN, ether->planes->mac, ETH_ALEN);
	}
	spin_lock(&ether->looped_lock);
	ether_queue_add(ether, &ether->looped, buffers, count);
	spin_unlock(&ether->looped_lock);
	mru_progress_need(&ether->member->progress, 0);
}

/* Takes the @buffers, which hold what follows the headers of UDP, or of Ethernet alone. */
static void route_packets(struct mru_ether *ether, const struct mru_way *way,
			  struct mru_buffer *buffers, u32 count, bool to_self)
{
	struct ether_plane *plane = &ether->planes[way->plane];
	u16 type = mru_framing(&ether->member->dev, way)->ethertype;

	if (type)
		prepend_ethernet(plane, type, buffers, count);
	else
		prepend_headers(plane, way, buffers, count);
	if (unlikely(to_self)) {
		loop_back_frames(plane, buffers, count);
		return;
	}
	spin_lock(&plane->lock);
	ether_send_to(plane, way, buffers, count);
	spin_unlock(&plane->lock);
}

/* A host outside the planes' subnets can be reached only by the plane that has our source. */
static struct mru_way way_on_wire(struct mru_device *dev, const struct mru_way *way)
{
	const struct mru_port *port = mru_port(dev);
	struct mru_way wire = mru_way_on_wire(port, way);

	for (u32 i = 0; port->routed && !wire.by_plane && i < port->num_planes; i++) {
		const struct mrn_prefix *prefix = &port->subnets.of[i][mrn_route_is_ipv4(&way->route)];

		if (prefix->len && ipv6_prefix_equal(&prefix->addr, &way->route.src, prefix->len))
			wire.plane = i;
	}
	return wire;
}

static bool fits_mtu(struct mru_device *dev, const struct mrn_framing *framing,
		     const struct mrn_route *route, u32 len)
{
	return len + mrn_outer_len(framing, route) <= dev->ether->mtu;
}

static void transmit_copy(struct mru_device *dev, const struct mru_way *way, const u8 *packet,
			  u32 len, bool to_self)
{
	struct mru_buffer buffer;

	if (!fits_mtu(dev, mru_framing(dev, way), &way->route, len) ||
	    !dev->ether->driver.allocate(&buffer)) {
		mrn_count(&dev->nic, MRT_C_TX_DROPPED);
		return;
	}
	memcpy(buffer.data, packet, len);
	buffer.len = len;
	route_packets(dev->ether, way, &buffer, 1, to_self);
}

static void transmit_packet(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len,
			    u32 flip)
{
	const struct mru_way wire = way_on_wire(dev, way);

	mru_finish_packet(&wire, way->entropy, packet, len, flip);
	transmit_copy(dev, &wire, packet, len, ether_owns(dev->ether, &way->route.dst));
	if (unlikely(mru_is_multicast(&way->route.dst)))
		transmit_copy(dev, way, packet, len, true);
}

static bool lend_buffer(struct mru_device *dev, struct mru_draft *draft)
{
	struct mru_buffer buffer;

	if (unlikely(!dev->ether->driver.allocate(&buffer)))
		return false;
	draft->buffer = buffer.handle;
	draft->start = buffer.data;
	draft->room = dev->ether->mtu;
	return true;
}

static void reclaim_buffer(struct mru_device *dev, void *handle)
{
	dev->ether->driver.release(&(struct mru_buffer){ handle }, 1);
}

static void flush_burst(struct mru_device *dev)
{
	struct mru_batch *batch = mru_thread_batch();

	if (!batch->packets)
		return;
	batch->way = way_on_wire(dev, &batch->way);
	route_packets(dev->ether, &batch->way, batch->buffers, batch->packets,
		      ether_owns(dev->ether, &batch->way.route.dst));
	batch->packets = 0;
}

static void add_to_burst(struct mru_device *dev, const struct mrn_frame *frame,
			 struct mru_draft *draft)
{
	struct mru_batch *batch = mru_thread_batch();

	if (unlikely(!fits_mtu(dev, frame->framing, &frame->route, frame->len))) {
		mrn_count(&dev->nic, MRT_C_TX_DROPPED);
		return;
	}
	if (!batch->packets || batch->packets == MRT_MAX_BURST ||
	    !mru_goes_by(frame, &batch->way)) {
		flush_burst(dev);
		batch->way = mru_way_of(frame);
	}
	batch->buffers[batch->packets++] = (struct mru_buffer){
		mru_draft_take_buffer(draft), draft->start, frame->len,
	};
}

static bool has_backlog(struct mru_device *dev, u8 plane)
{
	return READ_ONCE(dev->ether->planes[plane].backlog.count) ||
	       READ_ONCE(dev->ether->looped.count) > ARRAY_SIZE(dev->ether->looped.buffers) / 2;
}

const struct mru_outlet mru_ether_outlet = {
	lend_buffer, reclaim_buffer, add_to_burst, flush_burst, transmit_packet, has_backlog,
};
