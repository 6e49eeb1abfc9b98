/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a file of /etc/metaroce describes. Each part knows its line, for complaints. */
#ifndef DESCRIPTION_H
#define DESCRIPTION_H

#include "../../kernel/nic/profile.h"
#include "metaroce.h"

#define MOST_LINKS 64

/* The parser keeps 49 characters of a section's title. */
#define MAX_LINK_NAME 44

struct profile {
	char name[METAROCE_PROFILE_NAME_LEN];
	int line;
	u32 num_prefixes;
	struct mrn_prefix prefixes[MRN_MAX_PREFIXES];
	json_object *settings;	/* their values as text */
};

/* A name that is empty stands for none. */
struct named_netdev {
	char name[MAX_NETDEV_NAME];
	int line;
};

struct named_key {
	u8 bytes[MRN_MASTER_LEN];
	int line;		/* 0 if the file leaves this slot as it is */
};

struct link {
	char name[MAX_LINK_NAME + 1];
	int line;
	struct named_netdev netdev;
	struct named_netdev planes[MRT_MAX_PORTS];
	struct mrn_subnets subnets;
	u32 udp_port;
	struct named_key keys[MRN_KEY_SLOTS];
	json_object *settings;
	u32 num_profiles;
	struct profile profiles[MRN_MAX_PROFILES];
};

struct description {
	const char *path;
	u32 num_links;
	struct link links[MOST_LINKS];
};

/* Both end the program on a mistake. */
void description_read(struct description *description, FILE *file);
void mistake(const struct description *description, int line, const char *format, ...)
	__attribute__((noreturn, format(printf, 3, 4)));

#endif /* DESCRIPTION_H */
