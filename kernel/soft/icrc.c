// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RoCEv2's invariant CRC. Fields that a router may change count as all ones. */
#include <rdma/ib_pack.h>

#include "soft.h"

#define LRH_LEN		8
#define MAX_IP_LEN	60
#define BTH_VARIANT	4	/* the byte with the congestion bits */

static u32 mask_ip(u8 *to, const struct sk_buff *skb)
{
	struct iphdr *ip = (struct iphdr *)to;
	struct ipv6hdr *ip6 = (struct ipv6hdr *)to;

	if (skb->protocol == htons(ETH_P_IP)) {
		memcpy(ip, ip_hdr(skb), ip_hdr(skb)->ihl * 4);
		ip->tos = 0xff;
		ip->ttl = 0xff;
		ip->check = (__force __sum16)0xffff;
		return ip_hdr(skb)->ihl * 4;
	}
	memcpy(ip6, ipv6_hdr(skb), sizeof(*ip6));
	ip6_flow_hdr(ip6, 0xff, IPV6_FLOWLABEL_MASK);
	ip6->hop_limit = 0xff;
	return sizeof(*ip6);
}

/* @skb has the IP and UDP headers. @at steps over the @len bytes that follow, a BTH at least. */
__le32 mrs_icrc(const struct sk_buff *skb, struct mrt_payload *at, u32 len)
{
	u8 masked[LRH_LEN + MAX_IP_LEN + IB_UDP_BYTES + IB_BTH_BYTES] __aligned(4);
	struct udphdr *udp;
	u8 *bth;

	memset(masked, 0xff, LRH_LEN);
	udp = (struct udphdr *)(masked + LRH_LEN + mask_ip(masked + LRH_LEN, skb));
	*udp = *udp_hdr(skb);
	udp->check = (__force __sum16)0xffff;
	bth = (u8 *)(udp + 1);
	mrt_payload_copy(at, bth, IB_BTH_BYTES);
	bth[BTH_VARIANT] = 0xff;
	return mrn_host_crc(masked, bth + IB_BTH_BYTES - masked, at, len - IB_BTH_BYTES);
}
