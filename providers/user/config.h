/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What "metaroce run" asks for. It reaches the programs through their environment. */
#ifndef MRU_CONFIG_H
#define MRU_CONFIG_H

#include <net/if.h>

#include "../../kernel/nic/device.h"

#define MRU_DEVICE_NAME		"mru0"

/* Each holds a list with commas between its items. */
#define MRU_ENV_NETDEVS		"METAROCE_NETDEVS"
#define MRU_ENV_SETTINGS	"METAROCE_SETTINGS"
#define MRU_ENV_IMPAIR		"METAROCE_IMPAIR"

#define MRU_CERTAIN		1000000

/* What happens to the packets that a device sends. Chances are in parts of MRU_CERTAIN. */
struct mru_impairment {
	u32 loss;
	u32 reorder;
	u32 duplicate;
	u32 corrupt;
	u32 delay_us;
};

/* It has no padding: processes share a device if theirs are the same, byte for byte. */
struct mru_config {
	char netdevs[MRT_MAX_PORTS][IF_NAMESIZE]; /* none for that of the default route */
	struct mrt_config settings;
	struct mru_impairment impairment;
	u32 udp_port;
};

/* Words for the user about something that has failed. */
struct mru_complaint {
	char text[256];
};

/* Returns false, as the others do when they complain. */
bool mru_complain(struct mru_complaint *complaint, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
bool mru_config_set(struct mru_config *config, const char *list, struct mru_complaint *complaint);
bool mru_config_impair(struct mru_config *config, const char *list,
		       struct mru_complaint *complaint);
bool mru_config_read(struct mru_config *config, struct mru_complaint *complaint);

#endif /* MRU_CONFIG_H */
