// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the card's parser learns from a frame: its type, its checksums and its RSS hash. */
#include <netinet/in.h>

#include "model.h"

#define IPV4_LEN	20
#define IPV6_LEN	40
#define UDP_LEN		8
#define TCP_LEN		20
#define PORTS_LEN	4

static u16 be16_at(const u8 *at)
{
	return at[0] << 8 | at[1];
}

/* The Internet checksum, not inverted, in the byte order of @data. */
u16 ones_sum(const u8 *data, u32 len, u32 sum)
{
	for (u32 i = 0; i + 1 < len; i += 2)
		sum += data[i] | data[i + 1] << 8;
	if (len % 2)
		sum += data[len - 1];
	while (sum > U16_MAX)
		sum = (sum & U16_MAX) + (sum >> 16);
	return sum;
}

static void parse_transport(struct packet *packet, u8 protocol, const u8 *at, u32 len)
{
	bool ipv4 = packet->type == IONIC_PKT_TYPE_IPV4, good;

	if (!(protocol == IPPROTO_TCP && len >= TCP_LEN) &&
	    !(protocol == IPPROTO_UDP && len >= UDP_LEN))
		return;
	memcpy(packet->tuple + packet->address_len, at, PORTS_LEN);
	good = ones_sum(at, len, ones_sum(packet->tuple, packet->address_len,
					  htons(protocol) + htons(len))) == U16_MAX;

	if (protocol == IPPROTO_TCP) {
		packet->type = ipv4 ? IONIC_PKT_TYPE_IPV4_TCP : IONIC_PKT_TYPE_IPV6_TCP;
		packet->csum_flags |= good ? IONIC_RXQ_COMP_CSUM_F_TCP_OK :
					     IONIC_RXQ_COMP_CSUM_F_TCP_BAD;
		return;
	}
	packet->type = ipv4 ? IONIC_PKT_TYPE_IPV4_UDP : IONIC_PKT_TYPE_IPV6_UDP;
	if (be16_at(at + 6))
		packet->csum_flags |= good ? IONIC_RXQ_COMP_CSUM_F_UDP_OK :
					     IONIC_RXQ_COMP_CSUM_F_UDP_BAD;
}

static void parse_ipv4(struct packet *packet, const u8 *ip, u32 len)
{
	u32 header = (ip[0] & 0xf) * 4, total = be16_at(ip + 2);
	bool fragment = be16_at(ip + 6) & 0x3fff;

	if (header < IPV4_LEN || total < header || total > len)
		return;
	packet->type = IONIC_PKT_TYPE_IPV4;
	packet->csum_flags = ones_sum(ip, header, 0) == U16_MAX ? IONIC_RXQ_COMP_CSUM_F_IP_OK :
								  IONIC_RXQ_COMP_CSUM_F_IP_BAD;
	packet->address_len = 2 * sizeof(struct in_addr);
	memcpy(packet->tuple, ip + 12, packet->address_len);
	if (!fragment)
		parse_transport(packet, ip[9], ip + header, total - header);
}

static void parse_ipv6(struct packet *packet, const u8 *ip, u32 len)
{
	if (be16_at(ip + 4) > len - IPV6_LEN)
		return;
	packet->type = IONIC_PKT_TYPE_IPV6;
	packet->address_len = 2 * sizeof(struct in6_addr);
	memcpy(packet->tuple, ip + 8, packet->address_len);
	parse_transport(packet, ip[6], ip + IPV6_LEN, be16_at(ip + 4));
}

/* The wire has padded @frame, so it has room for a tag and an IP header. */
void packet_parse(struct packet *packet, const struct frame *frame)
{
	u32 start = ETH_HLEN;
	u16 protocol;

	if (be16_at(frame->data + start - 2) == ETH_P_8021Q)
		start += VLAN_TAG_LEN;
	protocol = be16_at(frame->data + start - 2);

	*packet = (struct packet){ .type = IONIC_PKT_TYPE_NON_IP };
	if (protocol == ETH_P_IP)
		parse_ipv4(packet, frame->data + start, frame->len - start);
	else if (protocol == ETH_P_IPV6)
		parse_ipv6(packet, frame->data + start, frame->len - start);
}

static u32 toeplitz(const u8 *key, const u8 *input, u32 len)
{
	u64 window = get_unaligned_be32(key);
	u32 hash = 0;

	for (u32 i = 0; i < len; i++) {
		window = window << 8 | key[i + 4];
		for (int bit = 0; bit < 8; bit++)
			if (input[i] & 0x80 >> bit)
				hash ^= window >> (8 - bit);
	}
	return hash;
}

u32 packet_hash(const struct packet *packet, u16 types, const u8 *key)
{
	static const u16 with_ports[] = {
		[IONIC_PKT_TYPE_IPV4_TCP] = IONIC_RSS_TYPE_IPV4_TCP,
		[IONIC_PKT_TYPE_IPV4_UDP] = IONIC_RSS_TYPE_IPV4_UDP,
		[IONIC_PKT_TYPE_IPV6_TCP] = IONIC_RSS_TYPE_IPV6_TCP,
		[IONIC_PKT_TYPE_IPV6_UDP] = IONIC_RSS_TYPE_IPV6_UDP,
	};

	if (types & with_ports[packet->type])
		return toeplitz(key, packet->tuple, packet->address_len + PORTS_LEN);
	if (types & (packet->type & IONIC_PKT_TYPE_IPV4 ? IONIC_RSS_TYPE_IPV4 :
							  IONIC_RSS_TYPE_IPV6))
		return toeplitz(key, packet->tuple, packet->address_len);
	return 0;
}
