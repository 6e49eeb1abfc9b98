/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* DPDK's ports as a driver for ../ether/. Each has one queue in either direction. */
#ifndef MRU_DPDK_H
#define MRU_DPDK_H

#include <rte_ethdev.h>

#include "../ether/driver.h"

struct dpdk_port {
	uint16_t id;
	bool is_memif;
	bool is_packet_socket;
	bool started;
	bool sums_udp;		/* in hardware */
	uint32_t checks_down;	/* in a row */
};

extern struct dpdk_port dpdk_ports[MRU_DRIVER_PORTS];
extern struct rte_mempool *dpdk_pool;

/* setup.c */
bool dpdk_open(const char *arguments, struct mru_driver_setup *setup);
void dpdk_close(void);
bool dpdk_check_link(uint32_t index, uint32_t *mbps);

#endif /* MRU_DPDK_H */
