/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What "metaroce run" asks for. It reaches the programs through their environment. */
#ifndef MRU_CONFIG_H
#define MRU_CONFIG_H

#include <net/if.h>

#include "../../kernel/nic/device.h"
#include "../../kernel/nic/subnet.h"

#define MRU_DEVICE_NAME		"mru0"

/* Each holds a list with commas between its items. */
#define MRU_ENV_NETDEVS		"METAROCE_NETDEVS"
#define MRU_ENV_PLANES		"METAROCE_PLANES"
#define MRU_ENV_SETTINGS	"METAROCE_SETTINGS"
#define MRU_ENV_IMPAIR		"METAROCE_IMPAIR"
#define MRU_ENV_ADDRESSES	"METAROCE_ADDRESSES"
#define MRU_ENV_GATEWAYS	"METAROCE_GATEWAYS"
#define MRU_ENV_MTU		"METAROCE_MTU"

/* The paths of the files with PSP's master keys, each on a line of its own. */
#define MRU_ENV_KEYS		"METAROCE_KEYS"

/* Arguments for DPDK's EAL, with spaces between them. */
#define MRU_ENV_DPDK		"METAROCE_DPDK"

/* The path of a library with a congestion control algorithm, and the number that it gets. */
#define MRU_ENV_ALGORITHM	"METAROCE_ALGORITHM"
#define MRU_OWN_ALGORITHM	MRT_NUM_ALGORITHMS
#define MRU_BAD_ALGORITHM_NAME \
	"'%.16s' is no name for an algorithm; use 1 to 15 of a-z, 0-9, - and _"

#define MRU_DPDK_DRIVER		"libmetaroce-dpdk.so"
#define MRU_MAX_ADDRESSES	8

#define MRU_CERTAIN		1000000

/* What happens to the packets that a device sends. Chances are in parts of MRU_CERTAIN. */
struct mru_impairment {
	u32 loss;
	u32 reorder;
	u32 duplicate;
	u32 corrupt;
	u32 delay_us;
};

/* For a device on DPDK's ports, which no kernel knows of. */
struct mru_ether_config {
	char dpdk[1024];	/* empty for a device on sockets */
	struct mrn_prefix addresses[MRU_MAX_ADDRESSES];
	u32 num_addresses;
	struct in6_addr gateways[2]; /* by ipv6_addr_v4mapped(); unspecified for none */
	u32 mtu;		/* 0 for the ports' own */
};

/* The algorithm of "metaroce run --algorithm". Both strings are empty if there is none. */
struct mru_algorithm {
	char name[METAROCE_CC_NAME_SIZE];
	char library[512];
};

/* It has no padding: processes share a device if theirs are the same, byte for byte. */
struct mru_config {
	char netdevs[MRT_MAX_PORTS][IF_NAMESIZE]; /* none for that of the default route */
	char planes[MRT_MAX_PORTS][IF_NAMESIZE]; /* none if those netdevs are the planes */
	struct mrn_subnets subnets;
	struct mrt_config settings;
	struct mru_impairment impairment;
	u32 udp_port;
	u32 encapsulation;
	char key_files[MRN_KEY_SLOTS][512];
	struct mru_ether_config ether;
	struct mru_algorithm algorithm;
};

static inline bool mru_is_on_dpdk(const struct mru_config *config)
{
	return config->ether.dpdk[0];
}

/* Words for the user about something that has failed. */
struct mru_complaint {
	char text[256];
};

typedef bool (*mru_item_reader)(struct mru_config *config, char *item,
				struct mru_complaint *complaint);

/* Writes the complaint, and returns false. The functions below return false when they complain. */
bool mru_complain(struct mru_complaint *complaint, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
bool mru_config_read_list(struct mru_config *config, const char *list, mru_item_reader reader,
			  struct mru_complaint *complaint);
const char *mru_read_digits(const char *text, u32 *number);
bool mru_config_set(struct mru_config *config, const char *list, struct mru_complaint *complaint);
bool mru_config_impair(struct mru_config *config, const char *list,
		       struct mru_complaint *complaint);
bool mru_config_read(struct mru_config *config, struct mru_complaint *complaint);

/* algorithm.c */
bool mru_config_read_algorithm(struct mru_config *config, struct mru_complaint *complaint);

/* keys.c */
bool mru_config_read_keys(struct mru_config *config, struct mru_complaint *complaint);
bool mru_key_read(const char *path, u8 key[MRN_MASTER_LEN], struct mru_complaint *complaint);

/* planes.c. To mru_parse_prefix(), an address without a length is a prefix of one host. */
bool mru_config_read_planes(struct mru_config *config, struct mru_complaint *complaint);
bool mru_parse_prefix(const char *text, struct mrn_prefix *prefix);

/* subnets.c. mru_next_hop() and mru_source_for() return NULL if there is no route to @dst. */
bool mru_config_read_ether(struct mru_config *config, struct mru_complaint *complaint);
const struct in6_addr *mru_next_hop(const struct mru_ether_config *config,
				    const struct in6_addr *dst);
const struct in6_addr *mru_source_for(const struct mru_ether_config *config,
				      const struct in6_addr *dst);

#endif /* MRU_CONFIG_H */
