// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of framings, and all of them but PSP. */
#include "psp.h"

/* Ethernet's shortest payload */
#define ETHERNET_LEAST	46

#define ESUN_LEN	4
#define ESUN_LEAST	(ETHERNET_LEAST - ESUN_LEN - MRT_CRC_LEN)

/* ESUN's header, as one big-endian word. We send revision 0, and accept any. */
#define ESUN_HAS_LABEL	0x20000000
#define ESUN_CLASS	0x1c000000
#define ESUN_ECN	0x03000000
#define ESUN_LABEL	0x00ffff00
#define ESUN_TTL	0x000000f0

#define ESUN_OUR_TTL	7
#define ECN_CE		3

static bool check_crc(struct mrn_device *dev, const struct mrn_arrival *arrival,
		      struct mrn_opening *opening)
{
	struct mrt_payload at = opening->packet;
	__le32 computed, sent;

	opening->len -= MRT_CRC_LEN;
	computed = mrn_host_crc(NULL, 0, &at, opening->len);
	mrt_payload_copy(&at, &sent, sizeof(sent));
	if (unlikely(computed != sent))
		mrn_count(dev, MRT_C_RX_BAD_CRC);
	return computed == sent;
}

/* ESUN's traffic class is the upper three bits of the DSCP. */
static bool close_esun(struct mrn_frame *frame)
{
	put_unaligned_be32(ESUN_HAS_LABEL | FIELD_PREP(ESUN_CLASS, frame->tos >> 5) |
			   FIELD_PREP(ESUN_ECN, frame->tos & ECN_CE) |
			   FIELD_PREP(ESUN_LABEL, frame->entropy) |
			   FIELD_PREP(ESUN_TTL, ESUN_OUR_TTL), frame->header);
	return true;
}

static bool open_esun(struct mrn_device *dev, const struct mrn_arrival *arrival,
		      struct mrn_opening *opening)
{
	u8 bytes[ESUN_LEN];
	u32 header;

	mrt_payload_copy(&opening->packet, bytes, sizeof(bytes));
	opening->len -= ESUN_LEN;
	header = get_unaligned_be32(bytes);
	opening->pkt->entropy = header & ESUN_HAS_LABEL ? FIELD_GET(ESUN_LABEL, header) : 0;
	opening->pkt->ce = FIELD_GET(ESUN_ECN, header) == ECN_CE;
	return check_crc(dev, arrival, opening);
}

/*
 * libsoftmetaroce pads a packet to whole words, and then fills it up to ESUN_LEAST without
 * declaring that fill. Our own short packets are rounded up to a whole word, so a packet of
 * exactly ESUN_LEAST bytes is always theirs, and loses its last two here. Their empty payload
 * looks the same as one of four zero bytes, and is taken for that.
 */
static void trim_esun(struct mrt_pkt *pkt, u32 header_len, u32 len)
{
	u32 declared = len - header_len - pkt->len;

	if (len == ESUN_LEAST && declared <= MRT_MAX_PAD)
		pkt->len -= min_t(u32, pkt->len, ESUN_LEAST % 4);
}

const struct mrn_framing mrn_framings[MRN_NUM_ENCAPSULATIONS] = {
	[MRN_UDP] = {
		.trailer_len = MRT_CRC_LEN,
		.has_crc = true,
		.open = check_crc,
	},
	[MRN_ETHERNET] = {
		.ethertype = MRN_ETH_P_RAW,
		.least_len = ETHERNET_LEAST,
		.exact_lengths = true,
	},
	[MRN_ESUN] = {
		.ethertype = MRN_ETH_P_ESUN,
		.header_len = ESUN_LEN,
		.trailer_len = MRT_CRC_LEN,
		.least_len = ESUN_LEAST + ESUN_LEAST % 4,
		.has_crc = true,
		.close = close_esun,
		.open = open_esun,
		.trim = trim_esun,
	},
	[MRN_PSP] = {
		.udp_port = MRN_PSP_PORT,
		.header_len = MRN_PSP_HEADER_LEN,
		.trailer_len = MRN_ICV_LEN,
		.encrypts = true,
		.close = mrn_psp_encrypt,
		.open = mrn_psp_decrypt,
	},
};
