/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * The generic netlink family behind the metaroce program. It has what neither
 * "rdma" nor devlink can show.
 *
 * A socket sees the devices whose netdev is in its own network namespace, and those
 * that have been moved there. It can look at, but not change, one that has an address
 * there. An address is 16 bytes, with IPv4 mapped, so the length of an IPv4 prefix
 * starts at 96. Times are in nanoseconds, and windows in packets.
 */
#ifndef METAROCE_NETLINK_H
#define METAROCE_NETLINK_H

#define METAROCE_GENL_NAME	"metaroce"
#define METAROCE_GENL_VERSION	1

/*
 * Every message names its device in METAROCE_A_DEVICE. In a dump request it is a filter. The
 * commands that set, add or delete something need CAP_NET_ADMIN, and so does KEY_USE.
 */
enum metaroce_command {
	METAROCE_CMD_DEVICE_GET = 1,	/* dump */
	METAROCE_CMD_CONN_GET,		/* dump: each connection, and then its flows */
	METAROCE_CMD_FLOW,		/* in that dump: one that has a window or packets out */
	METAROCE_CMD_PING,		/* answers when the peer has, or fails with ETIMEDOUT */
	METAROCE_CMD_PROFILE_GET,	/* dump */
	METAROCE_CMD_PROFILE_SET,	/* replaces it whole */
	METAROCE_CMD_PROFILE_DEL,	/* PROFILE */
	METAROCE_CMD_PLANE_ADD,		/* NETDEV, and maybe PLANE and PREFIXES */
	METAROCE_CMD_PLANE_DEL,		/* NETDEV */
	METAROCE_CMD_SETTINGS_GET,	/* dump: the SETTINGS that differ from their defaults */
	METAROCE_CMD_SETTINGS_SET,	/* any of SETTINGS, UDP_PORT and ENCAPSULATION */
	METAROCE_CMD_ALGORITHM_GET,	/* of the whole kernel, so it alone names no device */
	METAROCE_CMD_KEY_SET,		/* KEY_SLOT, and KEY unless the slot is to be emptied */
	METAROCE_CMD_KEY_USE,		/* KEY_SLOT: send under that key */
};

enum metaroce_attribute {
	METAROCE_A_PAD = 1,
	METAROCE_A_DEVICE,		/* string */

	/* DEVICE_GET */
	METAROCE_A_DEVLINK,		/* string: the name on the platform bus */
	METAROCE_A_NETDEV,		/* string */
	METAROCE_A_UDP_PORT,		/* u32 */
	METAROCE_A_ALGORITHM,		/* string; of a connection too */
	METAROCE_A_RTT_HISTOGRAM,	/* u64[]: bucket n is below 4096 << 2n, the last open */
	METAROCE_A_CC_COUNTERS,		/* u64[]: the algorithm gives them their meaning */
	METAROCE_A_PLANES,		/* repeated nest: PLANE, NETDEV and these four flags */
	METAROCE_A_PLANE_UP,
	METAROCE_A_PLANE_DRAINED,
	METAROCE_A_PLANE_SILENT,
	METAROCE_A_PLANE_DIRECT,

	/* CONN_GET and FLOW; u32 unless it says otherwise */
	METAROCE_A_QPN,
	METAROCE_A_PEER_QPN,
	METAROCE_A_SRC,			/* address */
	METAROCE_A_DST,			/* address */
	METAROCE_A_MTU,
	METAROCE_A_TAGS,
	METAROCE_A_PROFILE,		/* string */
	METAROCE_A_WINDOW,
	METAROCE_A_IN_FLIGHT,
	METAROCE_A_RTT,			/* u64; smoothed, and 0 if not yet measured */
	METAROCE_A_RATE_HINT,		/* Gbit/s */
	METAROCE_A_FLOW,
	METAROCE_A_PLANE,
	METAROCE_A_SRC_PORT,
	METAROCE_A_DELIVERED,		/* packets; these four wrap */
	METAROCE_A_MARKED,
	METAROCE_A_RETRANSMITTED,
	METAROCE_A_TIMED_OUT,

	/* PING takes SRC, DST, PLANE, QPN and the next two, and gives RTT and the rest; u32 */
	METAROCE_A_SIZE,
	METAROCE_A_TIMEOUT_MS,
	METAROCE_A_ECHO_ERROR,		/* Table 8.6 */
	METAROCE_A_PEER_FLOWS,
	METAROCE_A_PEER_PORTS,

	/* A profile is PROFILE and these */
	METAROCE_A_PREFIXES,		/* repeated nest: DST and PREFIX_LEN */
	METAROCE_A_PREFIX_LEN,		/* u32 */
	METAROCE_A_SETTINGS,		/* repeated nest: NAME and VALUE */
	METAROCE_A_NAME,		/* string */
	METAROCE_A_VALUE,		/* string */

	/* DEVICE_GET */
	METAROCE_A_ROUTED,		/* flag: its planes are those of PLANE_ADD */
	METAROCE_A_SHARED,		/* flag: it is another namespace's, with an address here */

	/* A plane also has its PREFIXES, its RTT, and these */
	METAROCE_A_PLANE_DEGRADED,	/* flag */
	METAROCE_A_PLANE_COUNTERS,	/* u64[], by enum metaroce_plane_counter */

	/* A connection has one of these */
	METAROCE_A_PID,			/* u32 */
	METAROCE_A_CONSUMER,		/* string: the module, for one of the kernel's */

	/* ALGORITHM_GET */
	METAROCE_A_ALGORITHMS,		/* repeated nest: NAME and LOADED */
	METAROCE_A_LOADED,		/* flag: it is BPF, and not built in */
	METAROCE_A_BPF_LACKS,		/* string: why none can be loaded, if that is so */

	/* DEVICE_GET, apart from KEY, which nothing gives out */
	METAROCE_A_ENCAPSULATION,	/* string */
	METAROCE_A_KEYS,		/* u32: a bit for each slot that has a master key of PSP */
	METAROCE_A_KEY_SLOT,		/* u32: 0 or 1; of a device, the one that it sends under */
	METAROCE_A_KEY,			/* 32 bytes */

	METAROCE_A_COUNT
};

/* Of data packets and their payloads. A mark is ECN's. */
enum metaroce_plane_counter {
	METAROCE_PLANE_TX_PACKETS,
	METAROCE_PLANE_TX_BYTES,
	METAROCE_PLANE_TX_RETRANSMITS,
	METAROCE_PLANE_TX_MARKED,
	METAROCE_PLANE_RX_PACKETS,
	METAROCE_PLANE_RX_BYTES,
	METAROCE_PLANE_RX_MARKED,
};

#define METAROCE_MAX_PING_TIMEOUT_MS	5000

#endif /* METAROCE_NETLINK_H */
