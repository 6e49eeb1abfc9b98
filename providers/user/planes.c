// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reading "--plane": the routed planes of a device, and their prefixes. */
#include <arpa/inet.h>

#include "config.h"

#define MAPPING_BITS 96

bool mru_parse_prefix(const char *text, struct mrn_prefix *prefix)
{
	size_t len = strcspn(text, "/");
	u32 unused = memchr(text, ':', len) ? 0 : MAPPING_BITS;
	char address[INET6_ADDRSTRLEN] = {};

	if (len >= sizeof(address))
		return false;
	memcpy(address, text, len);
	*prefix = (struct mrn_prefix){ { .s6_addr = { [10] = 0xff, [11] = 0xff } }, 128 - unused };
	if (text[len] && (*mru_read_digits(text + len + 1, &prefix->len) ||
			  prefix->len > 128 - unused))
		return false;
	prefix->len += unused;
	return (unused ? inet_pton(AF_INET, address, &prefix->addr.s6_addr32[3]) :
			 inet_pton(AF_INET6, address, &prefix->addr)) == 1;
}

/* Returns its number, or MRT_MAX_PORTS. DPDK's ports have no netdevs, and go by their numbers. */
static u32 find_or_add_plane(struct mru_config *config, const char *name)
{
	u32 i = 0;

	if (mru_is_on_dpdk(config) && (*mru_read_digits(name, &i) || i >= MRT_MAX_PORTS))
		return MRT_MAX_PORTS;
	while (i < MRT_MAX_PORTS && config->planes[i][0] && strcmp(config->planes[i], name) != 0)
		i++;
	if (i < MRT_MAX_PORTS && strscpy(config->planes[i], name, IF_NAMESIZE) <= 0)
		return MRT_MAX_PORTS;
	return i;
}

/* NAME or NAME=PREFIX. A name comes twice for the two versions of IP. */
static bool read_plane(struct mru_config *config, char *name, struct mru_complaint *complaint)
{
	struct mrn_prefix prefix;
	const char *refusal;
	char *text = name;
	u32 plane;

	strsep(&text, "=");
	plane = find_or_add_plane(config, name);
	if (plane == MRT_MAX_PORTS)
		return mru_complain(complaint, "'%s' is not %s, or there are more than %d planes",
				    name, mru_is_on_dpdk(config) ? "a port's number" :
								   "a netdev's name", MRT_MAX_PORTS);
	if (!text)
		return true;
	if (!mru_parse_prefix(text, &prefix))
		return mru_complain(complaint, "'%s' is not a prefix such as 10.10.0.0/16", text);
	refusal = config->subnets.of[plane][!!ipv6_addr_v4mapped(&prefix.addr)].len ?
		  "a plane has one prefix for each version of IP" :
		  mrn_subnets_refuse(&config->subnets, &prefix);
	if (refusal)
		return mru_complain(complaint, "%s: %s", text, refusal);
	mrn_subnets_add(&config->subnets, plane, &prefix);
	return true;
}

bool mru_config_read_planes(struct mru_config *config, struct mru_complaint *complaint)
{
	if (!mru_config_read_list(config, getenv(MRU_ENV_PLANES), read_plane, complaint))
		return false;
	if (config->planes[0][0] && config->netdevs[1][0])
		return mru_complain(complaint, "with --plane, one --netdev has the addresses");
	return true;
}
