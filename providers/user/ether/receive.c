// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From Ethernet frames to the NIC. Nothing in a frame is trusted. */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "ether.h"

/* The bursts that one pass takes from a port. */
#define BURSTS 4

static bool has_joined(const struct mru_member *member, const struct in6_addr *addr)
{
	const struct mrn_host_group *group;

	list_for_each_entry(group, &member->progress.groups, link)
		if (ipv6_addr_equal(&group->addr, addr))
			return true;
	return false;
}

/* @len is what IP says that it carries, and the frame has that much. */
static void take_udp(struct mru_train *train, struct mru_envelope *envelope, const u8 *at, u32 len)
{
	struct mru_member *member = train->member;
	const struct ether_plane *plane =
		&member->dev.ether->planes[envelope->ifindex - MRU_FIRST_DPDK_PORT];
	struct mru_packets packets;
	struct udphdr udp;
	int encapsulation;

	if (len < sizeof(udp))
		return;
	memcpy(&udp, at, sizeof(udp));
	if (ntohs(udp.len) != len || mru_is_multicast(&envelope->src))
		return;
	at += sizeof(udp);
	len -= sizeof(udp);
	envelope->src_port = ntohs(udp.source);
	envelope->dst_port = ntohs(udp.dest);
	encapsulation = envelope->dst_port == MRU_ROCE_PORT ? MRN_UDP :
			mrn_encapsulation_at(member->dev.nic.framing, member->dev.udp_port,
					     envelope->dst_port);
	if (encapsulation < 0)
		return;
	envelope->encapsulation = encapsulation;
	packets = (struct mru_packets){ *envelope, at, len, len };
	if (likely(ether_plane_owns(plane, &envelope->dst)))
		mru_train_add(train, &packets);
	else if (has_joined(member, &envelope->dst))
		mru_deliver(&member->dev, &packets);
}

static void take_ipv4(struct mru_train *train, struct mru_envelope *envelope, const u8 *at, u32 len)
{
	struct iphdr ip;

	if (len < sizeof(ip))
		return;
	memcpy(&ip, at, sizeof(ip));
	if (ip.version != IPVERSION || ip.ihl != sizeof(ip) / 4 || ip.protocol != IPPROTO_UDP ||
	    ip.frag_off & htons(IP_MF | IP_OFFMASK) || ntohs(ip.tot_len) > len ||
	    ntohs(ip.tot_len) < sizeof(ip) || mru_checksum(0, &ip, sizeof(ip)))
		return;
	envelope->src = mru_map_ipv4((struct in_addr){ ip.saddr });
	envelope->dst = mru_map_ipv4((struct in_addr){ ip.daddr });
	envelope->tos = ip.tos;
	envelope->hop_limit = ip.ttl;
	envelope->ipv4_id = ip.id;
	take_udp(train, envelope, at + sizeof(ip), ntohs(ip.tot_len) - sizeof(ip));
}

static void take_ipv6(struct mru_train *train, struct ether_plane *plane,
		      struct mru_envelope *envelope, const u8 *at, u32 len)
{
	struct ip6_hdr ip;

	if (len < sizeof(ip))
		return;
	memcpy(&ip, at, sizeof(ip));
	/* Mapped addresses would pass for IPv4. */
	if (ip.ip6_vfc >> 4 != 6 || ntohs(ip.ip6_plen) > len - sizeof(ip) ||
	    ipv6_addr_v4mapped(&ip.ip6_src) || ipv6_addr_v4mapped(&ip.ip6_dst))
		return;
	envelope->src = ip.ip6_src;
	envelope->dst = ip.ip6_dst;
	envelope->tos = ntohl(ip.ip6_flow) >> 20;
	envelope->hop_limit = ip.ip6_hlim;
	if (ip.ip6_nxt == IPPROTO_UDP) {
		take_udp(train, envelope, at + sizeof(ip), ntohs(ip.ip6_plen));
	} else if (ip.ip6_nxt == IPPROTO_ICMPV6) {
		spin_lock(&plane->lock);
		ether_take_icmpv6(plane, at - ETH_HLEN, ETH_HLEN + sizeof(ip) + ntohs(ip.ip6_plen));
		spin_unlock(&plane->lock);
	}
}

static void take_frame(struct mru_train *train, struct ether_plane *plane, const u8 *frame, u32 len)
{
	struct mru_envelope envelope = { .ifindex = MRU_FIRST_DPDK_PORT + plane->index };
	u16 type = ntohs(((const struct ether_header *)frame)->ether_type);

	switch (type) {
	case MRN_ETH_P_RAW:
	case MRN_ETH_P_ESUN:
		envelope.src = mrn_mac_to_gid(frame + ETH_ALEN);
		envelope.encapsulation = mrn_encapsulation_of(type);
		len -= ETH_HLEN;
		mru_train_add(train, &(struct mru_packets){ envelope, frame + ETH_HLEN, len, len });
		break;
	case ETH_P_IP:
		take_ipv4(train, &envelope, frame + ETH_HLEN, len - ETH_HLEN);
		break;
	case ETH_P_IPV6:
		take_ipv6(train, plane, &envelope, frame + ETH_HLEN, len - ETH_HLEN);
		break;
	case ETH_P_ARP:
		spin_lock(&plane->lock);
		ether_take_arp(plane, frame + ETH_HLEN, len - ETH_HLEN);
		spin_unlock(&plane->lock);
		break;
	}
}

static bool is_for_us(const struct ether_plane *plane, const u8 *frame)
{
	u16 type = ntohs(((const struct ether_header *)frame)->ether_type);

	if (!(frame[0] & 1))
		return !memcmp(frame, plane->mac, ETH_ALEN);
	/* Meta-RoCE is unicast, and without IP the MAC address is all that says whom it is for. */
	if (mrn_encapsulation_of(type) >= 0)
		return false;
	/* A packet socket also shows us what the kernel sends by the same netdev. */
	return memcmp(frame + ETH_ALEN, plane->mac, ETH_ALEN) != 0;
}

/* Releases the @buffers, and returns their bytes. */
static u32 take_frames(struct ether_plane *plane, const struct mru_buffer *buffers, u32 count,
		       bool looped)
{
	struct mru_train train;
	u32 bytes = 0;

	mru_train_init(&train, plane->ether->member);
	for (const struct mru_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
		if (buffer->len < ETH_HLEN || !(looped || is_for_us(plane, buffer->data)))
			continue;
		take_frame(&train, plane, buffer->data, buffer->len);
		bytes += buffer->len;
	}
	mru_train_deliver(&train);
	plane->ether->driver.release(buffers, count);
	return bytes;
}

/* In place of a destination, each frame starts with the number of its plane. */
static u32 take_looped(struct mru_ether *ether)
{
	struct mru_buffer buffers[MRU_DRIVER_BURST];
	u32 count, bytes = 0;

	spin_lock(&ether->looped_lock);
	count = ether_queue_take(&ether->looped, buffers);
	spin_unlock(&ether->looped_lock);
	for (u32 first = 0, end; first < count; first = end) {
		u32 plane = buffers[first].data[0];

		for (end = first + 1; end < count && buffers[end].data[0] == plane; end++)
			;
		bytes += take_frames(&ether->planes[plane], buffers + first, end - first, true);
	}
	return bytes;
}

static u32 serve_port(struct ether_plane *plane)
{
	struct mru_buffer buffers[MRU_DRIVER_BURST];
	u32 count = MRU_DRIVER_BURST, bytes = 0;

	if (unlikely(READ_ONCE(plane->backlog.count))) {
		spin_lock(&plane->lock);
		ether_push_backlog(plane);
		spin_unlock(&plane->lock);
	}
	for (u32 i = 0; i < BURSTS && count == MRU_DRIVER_BURST; i++) {
		count = ether_take_in(plane, buffers);
		bytes += count ? take_frames(plane, buffers, count, false) : 0;
	}
	return bytes;
}

static u32 serve_ports(struct mru_member *member, u64 now, bool thorough)
{
	struct mru_ether *ether = member->dev.ether;
	u32 bytes = 0;

	if (unlikely(ether->closed))
		return 0;
	WRITE_ONCE(ether->passed_at, now);
	if (unlikely(now >= ether->upkeep_at))
		ether_upkeep(ether, now);
	for (u32 i = 0; i < ether->num_planes; i++)
		bytes += serve_port(&ether->planes[i]);
	return bytes + (READ_ONCE(ether->looped.count) ? take_looped(ether) : 0);
}

static bool has_frames_waiting(struct mru_member *member)
{
	struct mru_ether *ether = member->dev.ether;

	for (u32 i = 0; i < ether->num_planes; i++)
		if (READ_ONCE(ether->planes[i].backlog.count))
			return true;
	return READ_ONCE(ether->looped.count);
}

const struct mru_intake mru_ether_intake = { serve_ports, .is_busy = has_frames_waiting };
