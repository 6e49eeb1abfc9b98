// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reading batches from a socket. */
#include <net/ethernet.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include "sockets.h"

/*
 * How many messages one recvmmsg() takes. With GRO each is a large batch, and a few are enough:
 * more would push the first out of the cache. Without GRO each is one packet, and reading many
 * lets them share an ack.
 */
#define FEW_READS	4
#define READS		32

struct mru_inbox {
	u32 wanted;
	struct mmsghdr headers[READS];
	struct {
		struct iovec space;
		union mru_sockaddr from;
		u8 options[CMSG_SPACE(sizeof(struct in6_pktinfo)) +
			   3 * CMSG_SPACE(sizeof(int))] __aligned(sizeof(size_t));
	} reads[READS];
	u8 bytes[READS][SZ_64K + 4224]; /* so that short packets fall into different cache sets */
};

static void prepare_read(struct mru_inbox *inbox, u32 i)
{
	typeof(*inbox->reads) *read = &inbox->reads[i];

	read->space = (struct iovec){ inbox->bytes[i], SZ_64K };
	inbox->headers[i].msg_hdr = (struct msghdr){
		&read->from, sizeof(read->from), &read->space, 1,
		read->options, sizeof(read->options),
	};
}

/* For free(). */
struct mru_inbox *mru_inbox_create(void)
{
	struct mru_inbox *inbox = malloc(sizeof(*inbox));

	if (!inbox)
		return NULL;
	inbox->wanted = FEW_READS;
	for (u32 i = 0; i < READS; i++)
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

/* These two fill in the envelope, and return false for a packet that must be dropped. */
static bool describe_udp(struct mru_packets *packets, struct msghdr *header,
			 const union mru_sockaddr *from)
{
	struct mru_envelope *envelope = &packets->envelope;

	envelope->src = mru_sockaddr_addr(from);
	envelope->src_port = ntohs(from->v4.sin_port);
	for (struct cmsghdr *at = CMSG_FIRSTHDR(header); at; at = CMSG_NXTHDR(header, at))
		take_option(packets, at);
	/* IPv6 does not filter mapped addresses, and they would pass for IPv4. */
	return from->any.sa_family == AF_INET ||
	       !(ipv6_addr_v4mapped(&envelope->src) || ipv6_addr_v4mapped(&envelope->dst));
}

static bool describe_frame(struct mru_envelope *envelope, const struct sockaddr_ll *from)
{
	envelope->src = mrn_mac_to_gid(from->sll_addr);
	envelope->ifindex = from->sll_ifindex;
	return from->sll_pkttype == PACKET_HOST && from->sll_halen == ETH_ALEN;
}

/*
 * Reads @fd once, and gives each batch to @take. @port is its UDP port, or 0 for a packet
 * socket. Returns the number of bytes, which stay in @inbox until the next call.
 */
u32 mru_inbox_read(struct mru_inbox *inbox, int fd, u16 port, u8 encapsulation,
		   void (*take)(void *context, const struct mru_packets *packets), void *context)
{
	int count = recvmmsg(fd, inbox->headers, inbox->wanted, MSG_DONTWAIT, NULL);
	u32 bytes = 0;

	for (int i = 0; i < count; i++) {
		const union mru_sockaddr *from = &inbox->reads[i].from;
		struct msghdr *header = &inbox->headers[i].msg_hdr;
		u32 len = inbox->headers[i].msg_len;
		struct mru_packets packets = {
			{ .dst_port = port, .encapsulation = encapsulation },
			inbox->bytes[i], len, len,
		};

		if (port ? describe_udp(&packets, header, from) :
			   describe_frame(&packets.envelope, &from->link))
			take(context, &packets);
		prepare_read(inbox, i);
		bytes += max(len, 1U);
	}
	if (count > 0)
		inbox->wanted = bytes / count < SZ_16K ? READS : FEW_READS;
	return bytes;
}
