// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The addresses and gateways of a device on DPDK's ports: reading them, and routing by them. */
#include <arpa/inet.h>

#include "config.h"

#define MAPPING_BITS	96
#define LEAST_MTU	576
#define LEAST_IPV6_MTU	1280
#define MOST_MTU	9216

static bool parse_unicast(const char *text, struct in6_addr *addr)
{
	*addr = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
	if (inet_pton(AF_INET, text, &addr->s6_addr32[3]) == 1)
		return addr->s6_addr[12] && addr->s6_addr[12] < 224;
	return inet_pton(AF_INET6, text, addr) == 1 && !ipv6_addr_v4mapped(addr) &&
	       !IN6_IS_ADDR_UNSPECIFIED(addr) && !IN6_IS_ADDR_MULTICAST(addr);
}

/* Our address in the subnet of @dst. With @any_subnet, our first of its version of IP. */
static const struct in6_addr *own_address_for(const struct mru_ether_config *config,
					      const struct in6_addr *dst, bool any_subnet)
{
	for (u32 i = 0; i < config->num_addresses; i++) {
		const struct mrn_prefix *own = &config->addresses[i];

		if (ipv6_addr_v4mapped(&own->addr) == ipv6_addr_v4mapped(dst) &&
		    (any_subnet || ipv6_prefix_equal(&own->addr, dst, own->len)))
			return &own->addr;
	}
	return NULL;
}

static bool is_on_link(const struct mru_ether_config *config, const struct in6_addr *dst)
{
	return IN6_IS_ADDR_LINKLOCAL(dst) || own_address_for(config, dst, false);
}

const struct in6_addr *mru_next_hop(const struct mru_ether_config *config,
				    const struct in6_addr *dst)
{
	const struct in6_addr *gateway = &config->gateways[ipv6_addr_v4mapped(dst)];

	if (is_on_link(config, dst))
		return dst;
	return IN6_IS_ADDR_UNSPECIFIED(gateway) ? NULL : gateway;
}

const struct in6_addr *mru_source_for(const struct mru_ether_config *config,
				      const struct in6_addr *dst)
{
	const struct in6_addr *hop = mru_next_hop(config, dst);

	return !hop ? NULL : own_address_for(config, hop, false) ?:
			     own_address_for(config, hop, true);
}

static bool read_address(struct mru_config *config, char *text, struct mru_complaint *complaint)
{
	struct mru_ether_config *ether = &config->ether;
	struct mrn_prefix own;
	char *prefix = text;
	u32 unused;

	strsep(&prefix, "/");
	if (!parse_unicast(text, &own.addr))
		return mru_complain(complaint, "'%s' is not the IP address of a host", text);
	unused = ipv6_addr_v4mapped(&own.addr) ? MAPPING_BITS : 0;
	if (!prefix || *mru_read_digits(prefix, &own.len) || own.len > 128 - unused)
		return mru_complain(complaint, "%s needs a prefix length of up to %u, as in %s/%u",
				    text, 128 - unused, text, unused ? 24 : 64);
	own.len += unused;
	for (u32 i = 0; i < ether->num_addresses; i++)
		if (ipv6_addr_equal(&ether->addresses[i].addr, &own.addr))
			return mru_complain(complaint, "the address %s is given twice", text);
	if (ether->num_addresses == MRU_MAX_ADDRESSES)
		return mru_complain(complaint, "a device has at most %d addresses",
				    MRU_MAX_ADDRESSES);
	if (!unused && ether->mtu && ether->mtu < LEAST_IPV6_MTU)
		return mru_complain(complaint, "IPv6 needs an MTU of at least %d", LEAST_IPV6_MTU);
	ether->addresses[ether->num_addresses++] = own;
	return true;
}

static bool read_gateway(struct mru_config *config, char *text, struct mru_complaint *complaint)
{
	struct mru_ether_config *ether = &config->ether;
	struct in6_addr addr;

	if (!parse_unicast(text, &addr))
		return mru_complain(complaint, "the gateway '%s' is not the IP address of a host",
				    text);
	if (!is_on_link(ether, &addr))
		return mru_complain(complaint, "the gateway %s is in the subnet of no --address",
				    text);
	if (!IN6_IS_ADDR_UNSPECIFIED(&ether->gateways[ipv6_addr_v4mapped(&addr)]))
		return mru_complain(complaint, "a device has one gateway for each version of IP");
	ether->gateways[ipv6_addr_v4mapped(&addr)] = addr;
	return true;
}

static bool read_mtu(struct mru_config *config, char *text, struct mru_complaint *complaint)
{
	u32 *mtu = &config->ether.mtu;

	return (!*mru_read_digits(text, mtu) && *mtu >= LEAST_MTU && *mtu <= MOST_MTU) ||
	       mru_complain(complaint, "the MTU must be from %d to %d", LEAST_MTU, MOST_MTU);
}

bool mru_config_read_ether(struct mru_config *config, struct mru_complaint *complaint)
{
	struct mru_ether_config *ether = &config->ether;

	if (strscpy(ether->dpdk, getenv(MRU_ENV_DPDK) ?: "", sizeof(ether->dpdk)) < 0)
		return mru_complain(complaint, "the arguments for DPDK have more than %zu bytes",
				    sizeof(ether->dpdk) - 1);
	if (!mru_config_read_list(config, getenv(MRU_ENV_MTU), read_mtu, complaint) ||
	    !mru_config_read_list(config, getenv(MRU_ENV_ADDRESSES), read_address, complaint) ||
	    !mru_config_read_list(config, getenv(MRU_ENV_GATEWAYS), read_gateway, complaint))
		return false;
	if (!mru_is_on_dpdk(config) &&
	    (ether->num_addresses || ether->mtu || *(getenv(MRU_ENV_GATEWAYS) ?: "")))
		return mru_complain(complaint,
				    "--address, --gateway and --mtu are only for --dpdk");
	if (!mru_is_on_dpdk(config))
		return true;
	if (config->netdevs[0][0])
		return mru_complain(complaint, "a device has either --netdev or --dpdk");
	return ether->num_addresses || mru_complain(complaint, "--dpdk needs an --address");
}
