// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From frames to system calls. A burst of one flow leaves as one batch, by UDP GSO. */
#include <netinet/udp.h>
#include <sys/socket.h>

#include "sockets.h"

/* What one system call may carry. */
#define BATCH_BYTES (U16_MAX - MRN_IPV6_LEN - MRN_UDP_LEN)

struct parcel {
	struct msghdr header;
	union mru_sockaddr to;
	u8 options[CMSG_SPACE(sizeof(struct in6_pktinfo)) +
		   3 * CMSG_SPACE(sizeof(int))] __aligned(sizeof(size_t));
};

static void add_option(struct parcel *parcel, int level, int type, const void *value, size_t len)
{
	struct cmsghdr *option = (void *)(parcel->options + parcel->header.msg_controllen);

	*option = (struct cmsghdr){ CMSG_LEN(len), level, type };
	memcpy(CMSG_DATA(option), value, len);
	parcel->header.msg_controllen += CMSG_SPACE(len);
}

/*
 * The netdev to name in a packet, or 0 to let the routes choose. In a VRF it is always named,
 * because that is how the kernel chooses the VRF's table.
 */
static int outgoing_ifindex(struct mru_device *dev, const struct mru_way *way)
{
	const struct mru_port *port = mru_port(dev);

	if (way->by_plane)
		return port->planes[way->plane].ifindex;
	return port->vrf || mru_is_multicast(&way->route.dst) ? way->route.ifindex : 0;
}

static void address_parcel(struct parcel *parcel, struct mru_device *dev, const struct mru_way *way)
{
	int tos = way->tos, hop_limit = way->route.hop_limit, ifindex = outgoing_ifindex(dev, way);
	bool ipv4 = mrn_route_is_ipv4(&way->route);
	int level = ipv4 ? IPPROTO_IP : IPPROTO_IPV6;

	*parcel = (struct parcel){ { .msg_name = &parcel->to, .msg_control = parcel->options } };
	parcel->header.msg_namelen = mru_sockaddr_make(&parcel->to, &way->route.dst,
						       way->datagram ? MRU_ROCE_PORT :
								       dev->wire_port,
						       way->route.ifindex);
	if (ipv4) {
		struct in_pktinfo from = { ifindex, { way->route.src.s6_addr32[3] } };

		add_option(parcel, level, IP_PKTINFO, &from, sizeof(from));
	} else {
		struct in6_pktinfo from = { way->route.src, ifindex };

		add_option(parcel, level, IPV6_PKTINFO, &from, sizeof(from));
	}
	add_option(parcel, level, ipv4 ? IP_TOS : IPV6_TCLASS, &tos, sizeof(tos));
	if (!ipv4 && !way->datagram && mru_port(dev)->caps_hops)
		hop_limit = MRN_MAX_HOPS;
	if (hop_limit)
		add_option(parcel, level, ipv4 ? IP_TTL : IPV6_HOPLIMIT, &hop_limit,
			   sizeof(hop_limit));
}

static bool post_parcel(struct parcel *parcel, struct mru_sender *sender, const struct mru_way *way,
			struct iovec *pieces, u32 count)
{
	int flags = MSG_DONTWAIT | (way->confirmed ? MSG_CONFIRM : 0);

	parcel->header.msg_iov = pieces;
	parcel->header.msg_iovlen = count;
	return sendmsg(sender->fd, &parcel->header, flags) >= 0;
}

/* While "lo" is down, no socket reaches this host. The hub then carries each packet. */
static bool needs_hub(struct mru_device *dev, const struct mrn_route *route)
{
	const struct mru_port *port = mru_port(dev);

	return unlikely(port->lacks_loopback) && mru_port_find(port, &route->dst, 0) >= 0;
}

static bool post_to_hub(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len,
			u32 flip)
{
	struct mru_message notice = { .type = MRU_FORWARD, .packet.len = len };

	notice.packet.envelope = (struct mru_envelope){
		way->route.src, way->route.dst, way->route.ifindex, way->entropy,
		way->datagram ? MRU_ROCE_PORT : dev->wire_port, way->tos, way->route.hop_limit,
		.encapsulation = mru_framing(dev, way) - mrn_framings,
	};
	mru_finish_packet(way, way->entropy, packet, len, flip);
	memcpy(notice.packet.bytes, packet, len);
	return !dev->role->loop_back(dev, &notice);
}

static bool post_alone(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len,
		       u32 flip)
{
	struct mru_sender *sender = mru_sender_lock(dev, way);
	struct parcel parcel;
	bool sent;

	if (unlikely(!sender))
		return false;
	mru_finish_packet(way, sender->port, packet, len, flip);
	address_parcel(&parcel, dev, way);
	sent = post_parcel(&parcel, sender, way, &(struct iovec){ packet, len }, 1);
	spin_unlock(&sender->lock);
	return sent;
}

static void transmit_alone(struct mru_device *dev, const struct mru_way *way, u8 *packet, u32 len,
			   u32 flip)
{
	const struct mru_way wire = mru_way_on_wire(mru_port(dev), way);
	bool sent;

	if (needs_hub(dev, &way->route)) {
		sent = post_to_hub(dev, way, packet, len, flip);
	} else if (mru_framing(dev, way)->ethertype) {
		mru_finish_packet(way, 0, packet, len, flip);
		sent = mru_frame_post(dev, way, packet, len);
	} else {
		sent = post_alone(dev, &wire, packet, len, flip);
	}
	if (unlikely(!sent))
		mrn_count(&dev->nic, MRT_C_TX_DROPPED);
}

static void post_batch(struct mru_device *dev)
{
	struct mru_batch *batch = mru_thread_batch();
	struct mru_sender *sender;
	struct parcel parcel;
	u16 size = batch->size;
	bool sent = false;

	if (!batch->packets)
		return;
	batch->way = mru_way_on_wire(mru_port(dev), &batch->way);
	address_parcel(&parcel, dev, &batch->way);
	if (batch->packets > 1)
		add_option(&parcel, SOL_UDP, UDP_SEGMENT, &size, sizeof(size));
	sender = mru_sender_lock(dev, &batch->way);
	if (likely(sender)) {
		sent = post_parcel(&parcel, sender, &batch->way, batch->pieces, batch->count);
		/* GSO is refused under IPsec, and before Linux 6.11 without checksum offload. */
		if (unlikely(!sent) && errno == EIO)
			WRITE_ONCE(dev->senders->unsegmented, true);
		spin_unlock(&sender->lock);
	}
	if (unlikely(!sent))
		mrn_count_many(&dev->nic, MRT_C_TX_DROPPED, batch->packets);
	batch->packets = 0;
}

/* A batch reaches one process, so it keeps to one connection, and to one slot at the peer. */
static bool extends_gso_batch(const struct mru_batch *batch, const struct mru_device *dev,
			      const struct mrn_frame *frame)
{
	return frame->qpn == batch->qpn && frame->qpn && mru_goes_by(frame, &batch->way) &&
	       frame->len <= batch->size && batch->len == batch->packets * batch->size &&
	       batch->packets < MRT_MAX_BURST && batch->len + frame->len <= BATCH_BYTES &&
	       !READ_ONCE(dev->senders->unsegmented);
}

static void add_to_batch(struct mru_device *dev, const struct mrn_frame *frame,
			 struct mru_draft *draft)
{
	struct mru_batch *batch = mru_thread_batch();
	struct iovec *next;

	if (needs_hub(dev, &frame->route) || frame->framing->ethertype) {
		const struct mru_way way = mru_way_of(frame);

		transmit_alone(dev, &way, draft->start, frame->len, MRU_INTACT);
		return;
	}
	if (!batch->packets || !extends_gso_batch(batch, dev, frame)) {
		post_batch(dev);
		batch->way = mru_way_of(frame);
		batch->qpn = frame->qpn;
		batch->size = frame->len;
		batch->len = 0;
		batch->count = 0;
	}
	next = &batch->pieces[batch->count];
	if (batch->count && (u8 *)next[-1].iov_base + next[-1].iov_len == draft->start) {
		next[-1].iov_len += frame->len;
	} else {
		*next = (struct iovec){ draft->start, frame->len };
		batch->count++;
	}
	batch->packets++;
	batch->len += frame->len;
}

/* It is never full: a socket's buffer bounds what waits in a qdisc, and the rest is resent. */
const struct mru_outlet mru_socket_outlet = {
	.send = add_to_batch,
	.flush = post_batch,
	.transmit = transmit_alone,
};
