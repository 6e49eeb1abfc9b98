// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From sockets to the NIC. */
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include "device.h"

/* The batches that one system call takes. */
#define READS 8

#define GSI_QPN 1

struct mru_inbox {
	struct mmsghdr headers[READS];
	struct {
		struct iovec space;
		union mru_sockaddr from;
		u8 options[CMSG_SPACE(sizeof(struct in6_pktinfo)) +
			   3 * CMSG_SPACE(sizeof(int))] __aligned(sizeof(size_t));
	} reads[READS];
	u8 bytes[READS][SZ_64K];
};

static void prepare_read(struct mru_inbox *inbox, u32 i)
{
	typeof(*inbox->reads) *read = &inbox->reads[i];

	read->space = (struct iovec){ inbox->bytes[i], sizeof(inbox->bytes[i]) };
	inbox->headers[i].msg_hdr = (struct msghdr){
		&read->from, sizeof(read->from), &read->space, 1,
		read->options, sizeof(read->options),
	};
}

/* For free(). */
struct mru_inbox *mru_inbox_create(void)
{
	struct mru_inbox *inbox = malloc(sizeof(*inbox));

	for (u32 i = 0; inbox && i < READS; i++)
		prepare_read(inbox, i);
	return inbox;
}

#define OPTION(level, type) ((level) << 8 | (type))

static void take_option(struct mru_packets *packets, const struct cmsghdr *option)
{
	struct mru_envelope *envelope = &packets->envelope;
	const struct in6_pktinfo *to6 = (const void *)CMSG_DATA(option);
	const struct in_pktinfo *to4 = (const void *)CMSG_DATA(option);
	const int *number = (const void *)CMSG_DATA(option);

	switch (OPTION(option->cmsg_level, option->cmsg_type)) {
	case OPTION(IPPROTO_IP, IP_PKTINFO):
		envelope->dst = mru_map_ipv4(to4->ipi_addr);
		envelope->ifindex = to4->ipi_ifindex;
		break;
	case OPTION(IPPROTO_IPV6, IPV6_PKTINFO):
		envelope->dst = to6->ipi6_addr;
		envelope->ifindex = to6->ipi6_ifindex;
		break;
	case OPTION(IPPROTO_IP, IP_TOS):
		envelope->tos = *CMSG_DATA(option);
		break;
	case OPTION(IPPROTO_IPV6, IPV6_TCLASS):
		envelope->tos = *number;
		break;
	case OPTION(IPPROTO_IP, IP_TTL):
	case OPTION(IPPROTO_IPV6, IPV6_HOPLIMIT):
		envelope->hop_limit = *number;
		break;
	case OPTION(SOL_UDP, UDP_GRO):
		packets->size = *number;
		break;
	}
}

/* Takes what waits at @fd, whose UDP port is @port, as far as one call goes. Returns its bytes. */
u32 mru_inbox_read(struct mru_inbox *inbox, int fd, u16 port,
		   void (*take)(void *context, const struct mru_packets *packets), void *context)
{
	int count = recvmmsg(fd, inbox->headers, READS, MSG_DONTWAIT, NULL);
	u32 bytes = 0;

	for (int i = 0; i < count; i++) {
		const union mru_sockaddr *from = &inbox->reads[i].from;
		struct msghdr *header = &inbox->headers[i].msg_hdr;
		u32 len = inbox->headers[i].msg_len;
		struct mru_packets packets = {
			{ mru_sockaddr_addr(from), .src_port = ntohs(from->v4.sin_port), port },
			inbox->bytes[i], len, len,
		};

		for (struct cmsghdr *at = CMSG_FIRSTHDR(header); at; at = CMSG_NXTHDR(header, at))
			take_option(&packets, at);
		/* IPv6 does not filter mapped addresses, and they would pass for IPv4. */
		if (from->any.sa_family == AF_INET || !(ipv6_addr_v4mapped(&packets.envelope.src) ||
							ipv6_addr_v4mapped(&packets.envelope.dst)))
			take(context, &packets);
		prepare_read(inbox, i);
		bytes += max(len, 1U);
	}
	return bytes;
}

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
		if (likely(mru_slot_of(at, len) == slot) || len > MRU_MAX_PACKET)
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

static void deliver_datagram(struct mru_device *dev, struct mrn_arrival arrival,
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
	if (dev->role->receive_mad && (get_unaligned_be32(packet + 4) & 0xffffff) == GSI_QPN)
		dev->role->receive_mad(dev, &arrival, packet, len);
	else
		mrn_receive_datagram(&dev->nic, &arrival, (struct mrt_payload){ &piece },
				     len - sizeof(icrc));
}

static u8 plane_of(const struct mru_port *port, int ifindex)
{
	for (u32 i = 1; i < port->num_planes; i++)
		if (port->planes[i].ifindex == ifindex)
			return i;
	return 0;
}

/* After mrn_host_enter(). The sockets have every address, and the device only some. */
void mru_deliver(struct mru_device *dev, const struct mru_packets *packets)
{
	const struct mru_envelope *envelope = &packets->envelope;
	const struct mru_port *port = mru_port(dev);
	int gid = mru_port_find(port, &envelope->dst, envelope->ifindex);
	struct mrt_piece piece = { packets->bytes, packets->len };
	const struct mrn_arrival arrival = {
		.back = {
			envelope->dst, envelope->src,
			gid < 0 ? envelope->ifindex : port->gids[gid].ifindex,
		},
		.entropy = envelope->src_port,
		.vlan_id = MRN_NO_VLAN,
		.plane = plane_of(port, envelope->ifindex),
		.ce = IPTOS_ECN(envelope->tos) == IPTOS_ECN_CE,
	};

	if (likely(gid >= 0 && envelope->dst_port == dev->udp_port))
		mrn_receive(&dev->nic, &arrival, (struct mrt_payload){ &piece }, packets->len,
			    packets->size);
	else if (envelope->dst_port == MRU_ROCE_PORT &&
		 (gid >= 0 || mru_is_multicast(&envelope->dst)))
		for (u32 done = 0; done < packets->len; done += packets->size)
			deliver_datagram(dev, arrival, envelope, packets->bytes + done,
					 min(packets->size, packets->len - done));
}
