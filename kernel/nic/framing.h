/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Framings (section 4.1): what lies around a Meta-RoCE packet. Include host.h for this.
 *
 *	[host's headers] [framing's header] [packet] [padding] [framing's trailer]
 *
 * The host's headers are Ethernet's alone, or those and IP's and UDP's.
 */
#ifndef MRN_FRAMING_H
#define MRN_FRAMING_H

/* The values of the setting "encapsulation" */
enum mrn_encapsulation {
	MRN_UDP,
	MRN_ETHERNET,
	MRN_ESUN,
	MRN_PSP,
	MRN_NUM_ENCAPSULATIONS
};

#define MRN_ENCAPSULATION_NAMES	"udp, ethernet, esun or psp"

#define MRN_ETH_P_RAW		0x88b6
#define MRN_ETH_P_ESUN		0xfc0e
#define MRN_PSP_PORT		1000

/* The longest packet, with the header and trailer of any framing. */
#define MRN_MAX_FRAME		(MRT_MAX_HEADER + MRT_MAX_MTU + 32)

/* The number of the QP that a packet is for lies this far into it. No framing hides it. */
#define MRN_QPN_OFFSET		4

/* A received packet, while its framing is being taken off. */
struct mrn_opening {
	struct mrt_payload packet; /* at first with the framing's header and trailer */
	u32 len;
	struct mrt_pkt *pkt;	/* takes the entropy and the mark, if the framing has its own */
	struct mrn_seal *seal;
};

struct mrn_framing {
	u16 ethertype;		/* 0 if IP and UDP carry it */
	u16 udp_port;		/* 0 if it has none of its own */
	u8 header_len;
	u8 trailer_len;
	u8 least_len;		/* of a packet with its padding */
	bool has_crc;		/* its trailer is the mCRC, which the host computes */
	bool exact_lengths;	/* a data packet must declare all its padding */
	bool encrypts;		/* it changes the payload, and needs keys */

	/* Optional: completes a frame that is about to leave. False if it must be dropped. */
	bool (*close)(struct mrn_frame *frame);
	/* Optional: checks a packet. False if it has been counted as bad, or kept for later. */
	bool (*open)(struct mrn_device *dev, const struct mrn_arrival *arrival,
		     struct mrn_opening *opening);
	/* Optional: shortens a data packet by fill that its padding field does not declare. */
	void (*trim)(struct mrt_pkt *pkt, u32 header_len, u32 len);
};

extern const struct mrn_framing mrn_framings[MRN_NUM_ENCAPSULATIONS];

static inline const char *mrn_encapsulation_name(enum mrn_encapsulation encapsulation)
{
	static const char *const names[] = { "udp", "ethernet", "esun", "psp" };

	return names[encapsulation];
}

static inline const char *mrn_framing_name(const struct mrn_framing *framing)
{
	return mrn_encapsulation_name(framing - mrn_framings);
}

/* Looks a name up. Returns an enum mrn_encapsulation, or -EINVAL. */
static inline int mrn_encapsulation_named(const char *name)
{
	int i;

	for (i = 0; i < MRN_NUM_ENCAPSULATIONS; i++)
		if (!strcmp(mrn_encapsulation_name(i), name))
			return i;
	return -EINVAL;
}

/* Looks an EtherType up. Returns an enum mrn_encapsulation, or -EINVAL. */
static inline int mrn_encapsulation_of(u16 ethertype)
{
	return ethertype == MRN_ETH_P_RAW ? MRN_ETHERNET :
	       ethertype == MRN_ETH_P_ESUN ? MRN_ESUN : -EINVAL;
}

/*
 * The UDP port of @framing, on a device whose setting is @udp_port. The framing's own port
 * applies only while that setting has its default.
 */
static inline u16 mrn_framing_port(const struct mrn_framing *framing, u16 udp_port)
{
	return udp_port == MRT_UDP_PORT && framing->udp_port ? framing->udp_port : udp_port;
}

/*
 * The encapsulation of packets that arrive at UDP port @port, on a device with @framing and the
 * setting @udp_port. Returns an enum mrn_encapsulation, or -EINVAL.
 */
static inline int mrn_encapsulation_at(const struct mrn_framing *framing, u16 udp_port, u16 port)
{
	if (!framing->ethertype && port == mrn_framing_port(framing, udp_port))
		return framing - mrn_framings;
	return port == udp_port ? MRN_UDP : -EINVAL;
}

/* The length of those of the host's headers that count towards a link's MTU. */
static inline u32 mrn_outer_len(const struct mrn_framing *framing, const struct mrn_route *route)
{
	return framing->ethertype ? 0 : mrn_route_overhead(route);
}

/* The length of a frame around a packet of @len bytes that needs no padding. */
static inline u32 mrn_framed_len(const struct mrn_framing *framing, u32 len)
{
	return framing->header_len + len + framing->trailer_len;
}

/*
 * The bytes of a port's MTU that payload cannot use. IP and UDP count under every framing,
 * because UD datagrams always have them.
 */
static inline u32 mrn_port_overhead(const struct mrn_framing *framing)
{
	u32 framed = mrn_framed_len(framing, MRT_MAX_DATA_HEADER);

	return MRN_IPV6_LEN + MRN_UDP_LEN +
	       (framing->ethertype ? MRT_MAX_DATA_HEADER + MRT_CRC_LEN : framed);
}

/*
 * Without IP, a sender is known only by its MAC address. A route then has the link-local
 * address that IPv6 would make of that.
 */
static inline struct in6_addr mrn_mac_to_gid(const u8 *mac)
{
	return (struct in6_addr){ .s6_addr = {
		0xfe, 0x80, [8] = mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5],
	} };
}

/* False if @gid is not made from the MAC address of one station. */
static inline bool mrn_gid_to_mac(const struct in6_addr *gid, u8 *mac)
{
	struct in6_addr made;

	memcpy(mac, &gid->s6_addr[8], 3);
	memcpy(mac + 3, &gid->s6_addr[13], 3);
	mac[0] ^= 2;
	made = mrn_mac_to_gid(mac);
	return !(mac[0] & 1) && ipv6_addr_equal(&made, gid);
}

#endif /* MRN_FRAMING_H */
