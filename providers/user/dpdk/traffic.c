// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Packets to and from the ports. */
#include <pthread.h>

#include <rte_ip.h>
#include <rte_lcore.h>
#include <rte_udp.h>

#include "dpdk.h"

static pthread_key_t at_exit;
static __thread bool is_introduced;

static void forget_thread(void *unused)
{
	struct rte_mempool_cache *cache = rte_mempool_default_cache(dpdk_pool, rte_lcore_id());

	if (cache)
		rte_mempool_cache_flush(cache, dpdk_pool);
	rte_thread_unregister();
}

static void __attribute__((constructor)) traffic_init(void)
{
	pthread_key_create(&at_exit, forget_thread);
}

/* Only a thread that DPDK knows has a cache of mbufs. Any other still works, but slowly. */
static void introduce_thread(void)
{
	if (likely(is_introduced))
		return;
	is_introduced = true;
	if (!rte_thread_register())
		pthread_setspecific(at_exit, &at_exit);
}

static bool dpdk_allocate(struct mru_buffer *buffer)
{
	struct rte_mbuf *mbuf;

	introduce_thread();
	mbuf = rte_pktmbuf_alloc(dpdk_pool);
	if (unlikely(!mbuf))
		return false;
	*buffer = (struct mru_buffer){
		mbuf, rte_pktmbuf_mtod_offset(mbuf, uint8_t *, MRU_DRIVER_HEADROOM),
	};
	return true;
}

static void dpdk_release(const struct mru_buffer *buffers, uint32_t count)
{
	struct rte_mbuf *mbufs[MRU_DRIVER_BURST];

	for (uint32_t i = 0; i < count; i++)
		mbufs[i] = buffers[i].handle;
	rte_pktmbuf_free_bulk(mbufs, count);
}

static bool is_started(const struct dpdk_port *port)
{
	return __atomic_load_n(&port->started, __ATOMIC_ACQUIRE);
}

/* UDP's checksum is of no interest: the mCRC or the ICRC covers its payload. */
static bool is_good(const struct rte_mbuf *mbuf)
{
	return mbuf->nb_segs == 1 &&
	       (mbuf->ol_flags & RTE_MBUF_F_RX_IP_CKSUM_MASK) != RTE_MBUF_F_RX_IP_CKSUM_BAD;
}

static uint32_t dpdk_receive(uint32_t index, struct mru_buffer *buffers, uint32_t room)
{
	struct rte_mbuf *mbufs[MRU_DRIVER_BURST];
	uint32_t count;

	if (unlikely(!is_started(&dpdk_ports[index])))
		return 0;
	introduce_thread();
	count = rte_eth_rx_burst(dpdk_ports[index].id, 0, mbufs, room);
	for (uint32_t i = 0; i < count; i++)
		buffers[i] = (struct mru_buffer){
			mbufs[i], rte_pktmbuf_mtod(mbufs[i], uint8_t *),
			is_good(mbufs[i]) ? mbufs[i]->data_len : 0,
		};
	return count;
}

static void sum_udp(const struct dpdk_port *port, struct rte_mbuf *mbuf, bool ipv4)
{
	uint32_t ip_len = ipv4 ? sizeof(struct rte_ipv4_hdr) : sizeof(struct rte_ipv6_hdr);
	void *ip = rte_pktmbuf_mtod_offset(mbuf, void *, RTE_ETHER_HDR_LEN);
	struct rte_udp_hdr *udp = ip + ip_len;

	udp->dgram_cksum = 0;
	if (!port->sums_udp) {
		udp->dgram_cksum = ipv4 ? 0 : rte_ipv6_udptcp_cksum(ip, udp);
		return;
	}
	mbuf->l2_len = RTE_ETHER_HDR_LEN;
	mbuf->l3_len = ip_len;
	mbuf->l4_len = sizeof(*udp);
	mbuf->ol_flags = RTE_MBUF_F_TX_UDP_CKSUM | (ipv4 ? RTE_MBUF_F_TX_IPV4 : RTE_MBUF_F_TX_IPV6);
	udp->dgram_cksum = ipv4 ? rte_ipv4_phdr_cksum(ip, 0) : rte_ipv6_phdr_cksum(ip, 0);
}

static uint32_t dpdk_transmit(uint32_t index, const struct mru_buffer *buffers, uint32_t count)
{
	const struct dpdk_port *port = &dpdk_ports[index];
	struct rte_mbuf *mbufs[MRU_DRIVER_BURST];

	if (unlikely(!is_started(port)))
		return 0;
	for (uint32_t i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = buffers[i].handle;

		mbuf->data_off = buffers[i].data - (uint8_t *)mbuf->buf_addr;
		mbuf->data_len = buffers[i].len;
		mbuf->pkt_len = buffers[i].len;
		if (buffers[i].checksum)
			sum_udp(port, mbuf, buffers[i].checksum == MRU_CHECKSUM_UDP_IPV4);
		mbufs[i] = mbuf;
	}
	if (port->sums_udp)
		count = rte_eth_tx_prepare(port->id, 0, mbufs, count);
	return rte_eth_tx_burst(port->id, 0, mbufs, count);
}

__attribute__((visibility("default"))) const struct mru_driver MRU_DRIVER = {
	dpdk_open, dpdk_close, dpdk_check_link, dpdk_allocate, dpdk_release, dpdk_receive,
	dpdk_transmit,
};
