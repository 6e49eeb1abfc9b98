// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From a socket's sk_buff to the NIC, which reads the bytes where they lie.
 *
 * The UDP checksum is not verified unless the NIC or GRO has done so: that would
 * be a further pass over bytes that the mCRC or the ICRC protects better.
 */
#include <net/ip.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_pack.h>

#include "soft.h"

#define MAX_PIECES 128

struct pieces {
	struct mrt_piece list[MAX_PIECES];
};

static DEFINE_PER_CPU(struct pieces, scratch);

/* Without high memory, which Kconfig rules out, the addresses outlast skb_seq_read(). */
static bool list_pieces(struct sk_buff *skb, struct mrt_piece *pieces)
{
	struct skb_seq_state state;
	u32 count, done = 0;

	skb_prepare_seq_read(skb, 0, skb->len, &state);
	for (count = 0; count < MAX_PIECES && done < skb->len; count++) {
		pieces[count].len = skb_seq_read(done, &pieces[count].base, &state);
		if (!pieces[count].len)
			return false;
		done += pieces[count].len;
	}
	skb_abort_seq_read(&state);
	return done >= skb->len;
}

/* Returns the index of the netdev that the packet came by. */
static int read_arrival(const struct sk_buff *skb, struct mrn_arrival *arrival)
{
	arrival->entropy = ntohs(udp_hdr(skb)->source);
	arrival->queue = 1 + smp_processor_id();
	if (skb->protocol == htons(ETH_P_IP)) {
		mrs_arrival_from_ipv4(arrival, ip_hdr(skb));
		return skb->skb_iif;
	}
	mrs_arrival_from_ipv6(arrival, ipv6_hdr(skb));
	return IP6CB(skb)->iif;
}

static void receive_datagram(struct mrv_device *dev, const struct mrn_arrival *arrival,
			     const struct sk_buff *skb, struct mrt_payload packet)
{
	u32 len = skb->len - IB_ICRC_BYTES;
	struct mrt_payload at = packet;
	__le32 computed, sent;

	if (skb->len < IB_BTH_BYTES + IB_ICRC_BYTES) {
		mrn_count(&dev->nic, MRT_C_RX_TOO_SHORT);
		return;
	}
	computed = mrs_icrc(skb, &at, len);
	mrt_payload_copy(&at, &sent, sizeof(sent));
	if (computed == sent)
		mrn_receive_datagram(&dev->nic, arrival, packet, len);
	else
		mrn_count(&dev->nic, MRT_C_RX_BAD_CRC);
}

/*
 * Lists @skb's bytes in the CPU's scratch area. The result has no piece if memory ran out. This
 * may linearise @skb, so pointers to its headers must be fetched again.
 */
static struct mrt_payload skb_to_payload(struct mrv_device *dev, struct sk_buff *skb)
{
	struct mrt_piece *pieces = this_cpu_ptr(&scratch)->list;

	if (likely(list_pieces(skb, pieces)) || (!skb_linearize(skb) && list_pieces(skb, pieces)))
		return (struct mrt_payload){ .piece = pieces };
	mrn_count(&dev->nic, MRT_C_NO_MEMORY);
	return (struct mrt_payload){};
}

static void receive_udp(struct mrv_device *dev, struct mrn_arrival *arrival, struct sk_buff *skb)
{
	struct mrt_payload start = skb_to_payload(dev, skb);
	u16 port = ntohs(udp_hdr(skb)->dest);
	int encapsulation = mrv_encapsulation_at(dev, port);

	if (unlikely(!start.piece))
		return;
	arrival->ip_header = skb_network_header(skb);
	if (port == ROCE_V2_UDP_DPORT) {
		receive_datagram(dev, arrival, skb, start);
	} else if (encapsulation >= 0 && !rdma_is_multicast_addr(&arrival->back.src)) {
		arrival->encapsulation = encapsulation;
		mrn_receive(&dev->nic, arrival, start, skb->len,
			    skb_is_gso(skb) ? skb_shinfo(skb)->gso_size : skb->len);
	}
}

/* With bottom halves disabled. @skb starts after the UDP header, and stays the caller's. */
void mrs_receive(const struct sock *sk, struct sk_buff *skb)
{
	struct mrn_arrival arrival = {};
	int ifindex = read_arrival(skb, &arrival);
	struct mrv_device *dev;

	/* IPv6 lets IPv4-mapped addresses through, and the NIC would take them for IPv4. */
	if (skb->protocol != htons(ETH_P_IP) &&
	    (ipv6_addr_v4mapped(&arrival.back.src) || ipv6_addr_v4mapped(&arrival.back.dst)))
		return;

	rcu_read_lock();
	dev = mrs_addressee(skb, sk, ifindex, &arrival);
	if (likely(dev)) {
		mrn_host_enter();
		receive_udp(dev, &arrival, skb);
		mrn_host_leave();
	}
	rcu_read_unlock();
}

/* Likewise for a frame without IP, which starts after the Ethernet header. */
void mrs_receive_frame(struct sk_buff *skb)
{
	struct mrn_arrival arrival = { .queue = 1 + smp_processor_id() };
	struct mrt_payload start;
	struct mrv_device *dev;

	mrs_arrival_from_ethernet(&arrival, eth_hdr(skb), skb->protocol);
	mrn_host_enter();
	dev = mrs_frame_addressee(skb, &arrival);
	if (likely(dev)) {
		start = skb_to_payload(dev, skb);
		if (likely(start.piece))
			mrn_receive(&dev->nic, &arrival, start, skb->len, skb->len);
	}
	mrn_host_leave();
}
