// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * RoCEv2's invariant CRC covers the IP header, which a socket neither takes nor shows.
 * So we write it again as it must have been. Under IPv4 that is with "don't fragment"
 * and, from a socket, the id 0, as all our devices send it.
 */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "device.h"

#define LRH_LEN		8
#define BTH_VARIANT	4	/* the byte with the congestion bits */

/* The Internet checksum of an even number of bytes, and of the words that make up @sum. */
u16 mru_checksum(u32 sum, const void *data, u32 len)
{
	u16 word;

	for (u32 i = 0; i < len; i += sizeof(word)) {
		memcpy(&word, data + i, sizeof(word));
		sum += word;
	}
	sum = (sum >> 16) + (sum & 0xffff);
	return ~(sum + (sum >> 16));
}

/* Of a packet with @len bytes of UDP payload. @to is aligned, and has room for IPv6's. */
void mru_ip_header(u8 *to, const struct mru_envelope *envelope, u32 len)
{
	struct iphdr *ip = (struct iphdr *)to;

	if (!ipv6_addr_v4mapped(&envelope->dst)) {
		*(struct ip6_hdr *)to = (struct ip6_hdr){
			.ip6_flow = htonl(6 << 28 | envelope->tos << 20),
			.ip6_plen = htons(MRN_UDP_LEN + len),
			.ip6_nxt = IPPROTO_UDP,
			.ip6_hlim = envelope->hop_limit,
			.ip6_src = envelope->src,
			.ip6_dst = envelope->dst,
		};
		return;
	}
	*ip = (struct iphdr){
		.version = IPVERSION,
		.ihl = sizeof(*ip) / 4,
		.tos = envelope->tos,
		.tot_len = htons(sizeof(*ip) + MRN_UDP_LEN + len),
		.id = envelope->ipv4_id,
		.frag_off = htons(IP_DF),
		.ttl = envelope->hop_limit,
		.protocol = IPPROTO_UDP,
		.saddr = envelope->src.s6_addr32[3],
		.daddr = envelope->dst.s6_addr32[3],
	};
	ip->check = mru_checksum(0, ip, sizeof(*ip));
}

/* @len counts the ICRC too, and a BTH at least. What a router may change counts as all ones. */
__le32 mru_icrc(const struct mru_envelope *envelope, const u8 *packet, u32 len)
{
	u8 masked[LRH_LEN + MRN_IPV6_LEN + MRN_UDP_LEN + MRU_BTH_LEN] __aligned(4);
	struct mru_envelope invariant = *envelope;
	u8 *at = masked + LRH_LEN;
	u32 crc;

	memset(masked, 0xff, LRH_LEN);
	invariant.tos = 0xff;
	invariant.hop_limit = 0xff;
	mru_ip_header(at, &invariant, len);
	if (ipv6_addr_v4mapped(&envelope->dst)) {
		((struct iphdr *)at)->check = 0xffff;
		at += MRN_IPV4_LEN;
	} else {
		((struct ip6_hdr *)at)->ip6_flow |= htonl(0xfffff);
		at += MRN_IPV6_LEN;
	}
	*(struct udphdr *)at = (struct udphdr){
		.source = htons(envelope->src_port),
		.dest = htons(envelope->dst_port),
		.len = htons(MRN_UDP_LEN + len),
		.check = 0xffff,
	};
	at += MRN_UDP_LEN;
	memcpy(at, packet, MRU_BTH_LEN);
	at[BTH_VARIANT] = 0xff;
	crc = mru_crc(0, masked, at + MRU_BTH_LEN - masked);
	return htole32(mru_crc(crc, packet + MRU_BTH_LEN, len - MRU_BTH_LEN - MRT_CRC_LEN));
}
