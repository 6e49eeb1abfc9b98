// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Starting the EAL and its ports. */
#include <stdarg.h>
#include <unistd.h>

#include <rte_devargs.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_kvargs.h>
#include <rte_string_fns.h>

#include "dpdk.h"

#define MAX_ARGUMENTS	128
#define DESCRIPTORS	1024
#define MBUFS_A_PORT	4096		/* AF_XDP keeps 2048 for arrivals, whatever we ask for */
#define SPARE_MBUFS	2048
#define THREAD_CACHE	128
#define MEMIF_MTU	4200
#define MEMIF_PATIENCE	5		/* checks of its link */
#define LINK_WAIT_MS	10000

/*
 * A program is no DPDK application, and should leave none of its files and messages behind.
 * Without huge pages the EAL would have only 64 MiB. The user's arguments come later, and prevail.
 */
#define QUIETLY		"metaroce --no-shconf --no-telemetry --log-level=*:error "
#define MORE_MEMORY	"-m 1024 "

struct dpdk_port dpdk_ports[MRU_DRIVER_PORTS];
struct rte_mempool *dpdk_pool;
static uint32_t num_ports;

static bool __attribute__((format(printf, 2, 3)))
complain(struct mru_driver_setup *setup, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(setup->complaint, sizeof(setup->complaint), format, arguments);
	va_end(arguments);
	return false;
}

/* A memif spoils frames that span several of its buffers, whenever its ring runs full. */
static char *widen_memif(char *word, uint32_t mtu)
{
	char *wider;

	if (!strstr(word, "net_memif") || strstr(word, "bsize=") ||
	    asprintf(&wider, "%s,bsize=%u", word, RTE_ALIGN(RTE_ETHER_HDR_LEN + mtu, 256)) < 0)
		return word;
	return wider;
}

/* The EAL keeps pointers into its arguments. */
static bool start_eal(const char *arguments, struct mru_driver_setup *setup)
{
	static char *words[MAX_ARGUMENTS + 1], *line;
	char *rest;
	int count = 0;

	if (asprintf(&line, QUIETLY "%s%s", strstr(arguments, "--no-huge") ? MORE_MEMORY : "",
		     arguments) < 0)
		return complain(setup, "out of memory");
	for (char *word = strtok_r(line, " \t\r\n", &rest); word;
	     word = strtok_r(NULL, " \t\r\n", &rest)) {
		if (count == MAX_ARGUMENTS)
			return complain(setup, "DPDK has more than %d arguments", MAX_ARGUMENTS);
		words[count++] = widen_memif(word, setup->mtu ?: MEMIF_MTU);
	}
	rte_openlog_stream(stderr);
	switch (rte_eal_init(count, words) < 0 ? rte_errno : 0) {
	case 0:
		return true;
	case EALREADY:
		return complain(setup, "this process, or its parent, has started DPDK already");
	default:
		return complain(setup, "DPDK cannot start with '%.160s': %s", arguments,
				rte_strerror(rte_errno));
	}
}

/* memif and af_packet carry any frame that fits their buffers, but refuse a larger MTU. */
static bool ignores_mtu(const struct dpdk_port *port)
{
	return port->is_memif || port->is_packet_socket;
}

static uint32_t port_mtu(const struct dpdk_port *port)
{
	uint16_t mtu = RTE_ETHER_MTU;

	rte_eth_dev_get_mtu(port->id, &mtu);
	return port->is_memif ? MEMIF_MTU : mtu;
}

static bool find_ports(struct mru_driver_setup *setup)
{
	uint32_t least_mtu = UINT32_MAX;
	uint16_t id;

	RTE_ETH_FOREACH_DEV(id) {
		struct dpdk_port *port = &dpdk_ports[num_ports];
		char name[RTE_ETH_NAME_MAX_LEN];
		struct rte_eth_dev_info info;

		if (num_ports == MRU_DRIVER_PORTS)
			return complain(setup, "DPDK has more than %d ports; choose some with -a",
					MRU_DRIVER_PORTS);
		if (rte_eth_dev_info_get(id, &info) || rte_eth_dev_get_name_by_port(id, name))
			return complain(setup, "DPDK cannot describe its port %u", id);
		*port = (struct dpdk_port){
			id, !strcmp(info.driver_name, "net_memif"),
			!strcmp(info.driver_name, "net_af_packet"),
		};
		rte_strscpy(setup->ports[num_ports++].name, name, sizeof(setup->ports->name));
		setup->may_fault |= port->is_memif;
		least_mtu = RTE_MIN(least_mtu, port_mtu(port));
	}
	setup->num_ports = num_ports;
	setup->mtu = setup->mtu ?: least_mtu;
	return num_ports ||
	       complain(setup, "DPDK has no port; bind one to vfio-pci, or make one with --vdev");
}

static bool create_pool(struct mru_driver_setup *setup)
{
	uint32_t room = RTE_MAX(MRU_DRIVER_HEADROOM + setup->mtu, RTE_MBUF_DEFAULT_DATAROOM);

	/* A packet socket insists on room for a frame of its ring, which is a power of two. */
	for (uint32_t i = 0; i < num_ports; i++)
		if (dpdk_ports[i].is_packet_socket)
			room = rte_align32pow2(room);
	dpdk_pool = rte_pktmbuf_pool_create("metaroce", num_ports * MBUFS_A_PORT + SPARE_MBUFS,
					    THREAD_CACHE, 0,
					    RTE_PKTMBUF_HEADROOM + RTE_ALIGN(room, 64),
					    rte_eth_dev_socket_id(dpdk_ports[0].id));
	return dpdk_pool ||
	       complain(setup, "DPDK has no memory for packets (%s); give it more huge pages",
			rte_strerror(rte_errno));
}

static int configure_port(struct dpdk_port *port, uint32_t mtu)
{
	uint16_t rx = DESCRIPTORS, tx = DESCRIPTORS;
	int node = rte_eth_dev_socket_id(port->id);
	struct rte_eth_conf conf = {};
	struct rte_eth_dev_info info;
	int err = rte_eth_dev_info_get(port->id, &info);

	if (err)
		return err;
	conf.rxmode.mtu = ignores_mtu(port) ? 0 : mtu;
	conf.rxmode.offloads = info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_IPV4_CKSUM;
	conf.txmode.offloads = info.tx_offload_capa &
			       (RTE_ETH_TX_OFFLOAD_UDP_CKSUM | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE);
	port->sums_udp = conf.txmode.offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	err = rte_eth_dev_configure(port->id, 1, 1, &conf);
	/* A virtual port passes the MTU on to its netdev only from this call. */
	if (!err && !ignores_mtu(port) && mtu != RTE_ETHER_MTU)
		rte_eth_dev_set_mtu(port->id, mtu);
	return err ?: rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &rx, &tx) ?:
	       rte_eth_rx_queue_setup(port->id, 0, rx, node, NULL, dpdk_pool) ?:
	       rte_eth_tx_queue_setup(port->id, 0, tx, node, NULL);
}

/* Neighbour discovery needs multicast. A port that cannot filter it passes it anyway. */
static int start_port(struct dpdk_port *port)
{
	int err = rte_eth_dev_start(port->id);

	if (err)
		return err;
	rte_eth_allmulticast_enable(port->id);
	__atomic_store_n(&port->started, true, __ATOMIC_RELEASE);
	return 0;
}

/* A cable takes seconds to come up, and most programs give up on a port that is down. */
static void await_links(void)
{
	uint32_t mbps, up = 0;

	for (uint32_t waited = 0; up < num_ports && waited < LINK_WAIT_MS;) {
		if (dpdk_check_link(up, &mbps)) {
			up++;
		} else {
			usleep(10000);
			waited += 10;
		}
	}
}

bool dpdk_open(const char *arguments, struct mru_driver_setup *setup)
{
	if (!start_eal(arguments, setup) || !find_ports(setup) || !create_pool(setup))
		return false;
	for (uint32_t i = 0; i < num_ports; i++) {
		struct dpdk_port *port = &dpdk_ports[i];
		int err = configure_port(port, setup->mtu);

		/* A memif client starts once its server is there: see dpdk_check_link(). */
		if (!err && !port->is_memif)
			err = start_port(port);
		err = err ?: rte_eth_macaddr_get(port->id, (void *)setup->ports[i].mac);
		if (err) {
			dpdk_close();
			return complain(setup, "DPDK cannot start %s with an MTU of %u: %s",
					setup->ports[i].name, setup->mtu, rte_strerror(abs(err)));
		}
	}
	await_links();
	return true;
}

static const char *arguments_of(const struct dpdk_port *port)
{
	const struct rte_devargs *arguments;
	struct rte_eth_dev_info info;

	arguments = rte_eth_dev_info_get(port->id, &info) ? NULL : rte_dev_devargs(info.device);
	return arguments && arguments->args ? arguments->args : "";
}

static bool is_memif_server(const struct dpdk_port *port)
{
	return strstr(arguments_of(port), "role=server");
}

/*
 * To close a memif while its peer hangs up would free its channel twice. The end of the
 * process does all that it would, but for removing the server's socket.
 */
static void remove_memif_socket(const struct dpdk_port *port)
{
	struct rte_kvargs *list = rte_kvargs_parse(arguments_of(port), NULL);

	if (is_memif_server(port) && strstr(arguments_of(port), "socket-abstract=no"))
		unlink(rte_kvargs_get(list, "socket") ?: "/run/memif.sock");
	rte_kvargs_free(list);
}

void dpdk_close(void)
{
	for (const struct dpdk_port *port = dpdk_ports; port < dpdk_ports + num_ports; port++) {
		if (port->is_memif) {
			remove_memif_socket(port);
			continue;
		}
		if (port->started)
			rte_eth_dev_stop(port->id);
		rte_eth_dev_close(port->id);
	}
}

/* A client tries only once to reach its server, which may not be ready yet, or be a later one. */
static void keep_memif_connected(struct dpdk_port *port, bool connected)
{
	port->checks_down = connected ? 0 : port->checks_down + 1;
	if (port->started && port->checks_down > MEMIF_PATIENCE && !is_memif_server(port) &&
	    !rte_eth_dev_stop(port->id))
		__atomic_store_n(&port->started, false, __ATOMIC_RELEASE);
	if (port->started)
		return;
	port->checks_down = 0;
	/* It is enough to say once that there is no server. */
	if (start_port(port))
		rte_log_set_level_pattern("pmd.net.memif", RTE_LOG_CRIT);
}

/*
 * A memif counts as a cable to a switch, which is up with or without a peer. A server could
 * otherwise not open its device before its client had.
 */
bool dpdk_check_link(uint32_t index, uint32_t *mbps)
{
	struct dpdk_port *port = &dpdk_ports[index];
	struct rte_eth_link link;

	*mbps = 0;
	if (rte_eth_link_get_nowait(port->id, &link))
		return false;
	if (port->is_memif) {
		keep_memif_connected(port, link.link_status == RTE_ETH_LINK_UP);
		return true;
	}
	if (link.link_speed != RTE_ETH_SPEED_NUM_UNKNOWN)
		*mbps = link.link_speed;
	return link.link_status == RTE_ETH_LINK_UP;
}
