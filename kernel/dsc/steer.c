// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Picks the plane's Meta-RoCE packets out of a receive queue, and gives the NIC a
 * run of them from one flow as a batch, which it answers with one ack.
 *
 * Only the plainest case is taken. Whatever is in doubt goes to the IP stack,
 * which drops it or brings it to the soft back end.
 */
#include <linux/etherdevice.h>
#include <net/ip.h>

#include "dsc.h"

/* The start of a frame, copied so that the IP header is aligned. */
struct headers {
	u16 pad;
	u8 bytes[MRS_MAX_ENCAPSULATION];
} __aligned(4);

/* Both return the length of the IP payload, which is UDP, or 0. */
static u32 parse_ipv4(const struct iphdr *ip, struct mrn_arrival *arrival)
{
	if (ip->version != IPVERSION || ip->ihl != sizeof(*ip) / 4 || ip_is_fragment(ip) ||
	    ip->protocol != IPPROTO_UDP || ntohs(ip->tot_len) < sizeof(*ip) ||
	    ip_fast_csum(ip, ip->ihl))
		return 0;
	if (ipv4_is_multicast(ip->daddr) || ipv4_is_multicast(ip->saddr) ||
	    ipv4_is_lbcast(ip->saddr) || ipv4_is_zeronet(ip->saddr) ||
	    ipv4_is_loopback(ip->saddr) || ip->saddr == ip->daddr)
		return 0;
	mrs_arrival_from_ipv4(arrival, ip);
	return ntohs(ip->tot_len) - sizeof(*ip);
}

static bool is_plain_unicast(const struct in6_addr *addr)
{
	int type = ipv6_addr_type(addr);

	return type & IPV6_ADDR_UNICAST && !(type & (IPV6_ADDR_MAPPED | IPV6_ADDR_LOOPBACK));
}

static u32 parse_ipv6(const struct ipv6hdr *ip, struct mrn_arrival *arrival)
{
	if (ip->version != 6 || ip->nexthdr != IPPROTO_UDP || !is_plain_unicast(&ip->saddr) ||
	    !is_plain_unicast(&ip->daddr))
		return 0;
	mrs_arrival_from_ipv6(arrival, ip);
	return ntohs(ip->payload_len);
}

/* Returns the length of the Meta-RoCE packet, which starts at *@start, or 0. */
static u32 parse_headers(const struct mrd_function *fn, const struct mrv_device *dev,
			 const struct mrd_packet *packet, struct mrn_arrival *arrival, u32 *start)
{
	struct headers copy = {};
	const struct vlan_ethhdr *eth = (void *)copy.bytes;
	const struct udphdr *udp;
	u32 at = ETH_HLEN, len;
	int encapsulation;
	__be16 protocol;

	memcpy(copy.bytes, packet->pieces[0].base, min_t(u32, packet->len, sizeof(copy.bytes)));
	if (!ether_addr_equal(eth->h_dest, fn->netdev->dev_addr))
		return 0;
	protocol = eth->h_vlan_proto;
	arrival->vlan_id = MRN_NO_VLAN;
	if (protocol == htons(ETH_P_8021Q)) {
		protocol = eth->h_vlan_encapsulated_proto;
		arrival->vlan_id = ntohs(eth->h_vlan_TCI) & VLAN_VID_MASK;
		at = VLAN_ETH_HLEN;
	}

	/* Without IP there is no length field, so any padding goes to the NIC too. */
	if (mrn_encapsulation_of(ntohs(protocol)) >= 0) {
		mrs_arrival_from_ethernet(arrival, (const void *)eth, protocol);
		*start = at;
		return packet->len > at ? packet->len - at : 0;
	}
	if (protocol == htons(ETH_P_IP)) {
		len = parse_ipv4((void *)copy.bytes + at, arrival);
		at += sizeof(struct iphdr);
	} else if (protocol == htons(ETH_P_IPV6)) {
		len = parse_ipv6((void *)copy.bytes + at, arrival);
		at += sizeof(struct ipv6hdr);
	} else {
		return 0;
	}

	udp = (void *)copy.bytes + at;
	encapsulation = mrv_encapsulation_at(dev, ntohs(udp->dest));
	if (len <= sizeof(*udp) || at + len > packet->len || ntohs(udp->len) != len ||
	    encapsulation < 0)
		return 0;
	arrival->encapsulation = encapsulation;
	arrival->entropy = ntohs(udp->source);
	*start = at + sizeof(*udp);
	return len - sizeof(*udp);
}

static bool packet_extends_batch(const struct mrd_batch *batch, const struct mrv_plane *plane,
				 const struct mrn_arrival *arrival, u32 len)
{
	const struct mrn_arrival *first = &batch->arrival;

	return batch->plane == plane && arrival->entropy == first->entropy &&
	       len <= batch->size && batch->len == batch->count * batch->size &&
	       batch->count < MRD_BATCH && arrival->ce == first->ce &&
	       arrival->vlan_id == first->vlan_id &&
	       arrival->encapsulation == first->encapsulation &&
	       ipv6_addr_equal(&arrival->back.src, &first->back.src) &&
	       ipv6_addr_equal(&arrival->back.dst, &first->back.dst);
}

static bool begin_rx_batch(struct mrd_channel *ch, struct mrv_plane *plane,
			   const struct mrn_arrival *arrival, u32 len)
{
	struct mrd_batch *batch = &ch->batch;
	struct mrn_arrival accepted = *arrival;

	if (!mrs_plane_accepts(plane, &accepted))
		return false;

	mrd_steer_flush(ch);
	batch->plane = plane;
	batch->arrival = *arrival;
	batch->back = accepted.back;
	batch->size = len;
	batch->len = 0;
	batch->count = 0;
	batch->piece_count = 0;
	return true;
}

static void append_to_batch(struct mrd_batch *batch, const struct mrd_packet *packet, u32 start,
			    u32 len)
{
	struct mrt_payload from = { packet->pieces, start };

	batch->count++;
	batch->len += len;
	while (len) {
		struct mrt_piece *piece = &batch->pieces[batch->piece_count++];

		piece->len = len;
		piece->base = mrt_payload_next(&from, &piece->len);
		len -= piece->len;
	}
}

/*
 * Returns whether the packet has joined the channel's batch. The caller stays in its RCU read
 * section, and leaves such a packet's bytes in place, until mrd_steer_flush().
 */
bool mrd_steer(struct mrd_channel *ch, const struct mrd_packet *packet)
{
	struct mrv_plane *plane = rcu_dereference(ch->fn->plane);
	struct mrn_arrival arrival = {};
	u32 start, len;

	len = plane ? parse_headers(ch->fn, plane->dev, packet, &arrival, &start) : 0;
	if (!len || !(packet_extends_batch(&ch->batch, plane, &arrival, len) ||
		      begin_rx_batch(ch, plane, &arrival, len)))
		return false;
	append_to_batch(&ch->batch, packet, start, len);
	return true;
}

void mrd_steer_flush(struct mrd_channel *ch)
{
	struct mrd_batch *batch = &ch->batch;

	if (!batch->plane)
		return;
	batch->arrival.back = batch->back;
	mrv_plane_receive(batch->plane, &batch->arrival, (struct mrt_payload){ batch->pieces },
			  batch->len, batch->size);
	batch->plane = NULL;
}
