// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * PSP's packets.
 *
 * Our base header stays in clear, though authenticated, so that a packet finds its process
 * and its connection before it is decrypted. The connection has the cipher ready. Setting one
 * up may sleep, so any other packet is held for mrn_psp_work(): a greeting, an operator's
 * echo, or a forgery.
 */
#include "conn.h"
#include "scratch.h"

/* The first word of the header. The SPI and the IV follow it, and are the nonce. */
#define NEXT_HEADER	0xff000000
#define EXTENSION	0x00ff0000
#define CRYPT_OFFSET	0x00003f00
#define VERSION		0x0000003c
#define HAS_COOKIE	0x00000002
#define ALWAYS		0x00000001

#define NONCE_OFFSET	4
#define CLEAR_LEN	(MRN_PSP_HEADER_LEN + MRT_BASE_LEN)

/* No protocol number stands for Meta-RoCE, so we use one for experiments, and accept any. */
#define OUR_NEXT_HEADER	253

#define FIXED_BITS	(EXTENSION | CRYPT_OFFSET | HAS_COOKIE | ALWAYS)
#define OUR_BITS	(FIELD_PREP(EXTENSION, 1) | FIELD_PREP(CRYPT_OFFSET, MRT_BASE_LEN / 4) | \
			 ALWAYS)

#define MOST_HELD_BYTES	(4 * SZ_1M)

/* Chooses the key and IV for a packet of no connection. The device has an SPI for those. */
void mrn_psp_stamp_alone(struct mrn_frame *frame)
{
	u32 version = READ_ONCE(frame->dev->config.psp_version);
	struct mrn_psp *psp = &frame->dev->psp;
	/* Pairs with prepare_alone(). */
	const struct mrn_session *session = smp_load_acquire(&psp->alone[version]);

	frame->keyring = session ? &session->out : NULL;
	frame->iv = atomic64_inc_return(&psp->alone_iv) | MRN_IV_LONE;
}

/* Writes PSP's header and encrypts @frame in place. False without a key or a session. */
bool mrn_psp_encrypt(struct mrn_frame *frame)
{
	const struct mrn_keyring *keyring = frame->keyring;
	u32 slot = READ_ONCE(frame->dev->psp.sending);
	struct mrn_host_cipher *cipher;
	u8 *header = frame->header;

	/* Pairs with derive_keyring(). */
	cipher = keyring ? smp_load_acquire(&keyring->ciphers[slot]) : NULL;
	if (unlikely(!cipher))
		return false;
	put_unaligned_be32(FIELD_PREP(NEXT_HEADER, (u32)OUR_NEXT_HEADER) | OUR_BITS |
			   FIELD_PREP(VERSION, keyring->version), header);
	put_unaligned_be32(slot << MRN_SLOT_SHIFT | keyring->token, header + 4);
	put_unaligned_be32(frame->iv >> 32, header + 8);
	put_unaligned_be32(frame->iv, header + 12);
	return mrn_host_encrypt(cipher, header + NONCE_OFFSET, frame, CLEAR_LEN);
}

/* Returns PSP's version, or -1 for a header that we do not support. */
static int read_psp_header(const u8 *header, struct mrn_seal *seal)
{
	u32 word = get_unaligned_be32(header);

	seal->spi = get_unaligned_be32(header + 4);
	seal->iv = (u64)get_unaligned_be32(header + 8) << 32 | get_unaligned_be32(header + 12);
	if ((word & FIXED_BITS) != OUR_BITS || FIELD_GET(VERSION, word) >= MRN_PSP_VERSIONS ||
	    !(seal->spi & MRN_TOKEN_MASK))
		return -1;
	return FIELD_GET(VERSION, word);
}

/* The ready cipher of the connection that @packet names, or NULL. Under RCU. */
static struct mrn_host_cipher *find_cipher(struct mrn_device *dev, const u8 *packet, u32 spi,
					   u8 version)
{
	u32 qpn = get_unaligned_be32(packet + MRN_PSP_HEADER_LEN + MRN_QPN_OFFSET);
	struct mrn_conn *conn = mrn_conn_find(dev, qpn);
	/* Pairs with replace_session() in greeting.c. */
	struct mrn_session *session = conn ? smp_load_acquire(&conn->handshake.session) : NULL;

	if (!session || session->in.token != (spi & MRN_TOKEN_MASK) ||
	    session->in.version != version)
		return NULL;
	/* Pairs with derive_keyring(). */
	return smp_load_acquire(&session->in.ciphers[spi >> MRN_SLOT_SHIFT]);
}

/* Queues a copy for mrn_psp_work(). It is not authenticated yet, so the queue is bounded. */
static void hold_packet(struct mrn_device *dev, const struct mrn_arrival *arrival,
			const u8 *packet, u32 len)
{
	struct mrn_held *held = kzalloc(struct_size(held, bytes, len), GFP_ATOMIC | __GFP_NOWARN);
	struct mrn_psp *psp = &dev->psp;
	bool fits;

	if (!held) {
		mrn_count(dev, MRT_C_NO_MEMORY);
		return;
	}
	held->arrival = *arrival;
	held->arrival.ip_header = NULL;
	held->arrival.held = held;
	held->len = len;
	memcpy(held->bytes, packet, len);

	spin_lock(&psp->held_lock);
	fits = psp->held_bytes + sizeof(*held) + len <= MOST_HELD_BYTES;
	if (fits) {
		psp->held_bytes += sizeof(*held) + len;
		list_add_tail(&held->link, &psp->held);
	}
	spin_unlock(&psp->held_lock);
	if (fits) {
		mrn_host_psp_work_soon(dev);
	} else {
		mrn_count(dev, MRT_C_NO_MEMORY);
		kfree(held);
	}
}

static void strip_psp(struct mrn_opening *opening)
{
	opening->packet.offset += MRN_PSP_HEADER_LEN;
	opening->len -= MRN_PSP_HEADER_LEN + MRN_ICV_LEN;
}

/*
 * Decrypts into the CPU's scratch area, because a capture or a sender on this host may share the
 * packet's own pages. A held packet comes here a second time, already decrypted.
 */
bool mrn_psp_decrypt(struct mrn_device *dev, const struct mrn_arrival *arrival,
		     struct mrn_opening *opening)
{
	struct mrn_scratch *scratch = mrn_host_scratch();
	struct mrn_inbox *inbox = &scratch->inbox;
	u8 *copy = scratch->plain + inbox->plain_len;
	struct mrn_host_cipher *cipher;
	u32 len = opening->len;
	int version;

	if (arrival->held) {
		read_psp_header(arrival->held->bytes, opening->seal);
		strip_psp(opening);
		return true;
	}
	if (len > MRN_MAX_FRAME)
		goto bad;
	mrt_payload_copy(&opening->packet, copy, len);
	version = read_psp_header(copy, opening->seal);
	if (version < 0 ||
	    !(READ_ONCE(dev->psp.present) & BIT(opening->seal->spi >> MRN_SLOT_SHIFT)))
		goto bad;
	cipher = find_cipher(dev, copy, opening->seal->spi, version);
	if (!cipher) {
		hold_packet(dev, arrival, copy, len);
		return false;
	}
	if (!mrn_host_decrypt(cipher, copy + NONCE_OFFSET, copy, CLEAR_LEN, len))
		goto bad;

	inbox->plain_len += round_down(len + 7, 8);
	inbox->plain[inbox->count] = (struct mrt_piece){ copy, len };
	opening->packet = (struct mrt_payload){ &inbox->plain[inbox->count] };
	strip_psp(opening);
	return true;

bad:
	mrn_count(dev, MRN_C_RX_PSP_BAD);
	return false;
}

/* Derives a held packet's cipher, and receives the packet if it is authentic. */
static void open_held(struct mrn_device *dev, struct mrn_held *held)
{
	const struct mrt_piece piece = { held->bytes, held->len };
	struct mrn_host_cipher *cipher;
	struct mrn_seal seal;
	bool authentic;
	u8 version;

	version = read_psp_header(held->bytes, &seal);
	mutex_lock(&dev->psp.mutex);
	cipher = mrn_psp_visitor(dev, seal.spi, version);
	mrn_host_enter();
	authentic = cipher && mrn_host_decrypt(cipher, held->bytes + NONCE_OFFSET, held->bytes,
					       CLEAR_LEN, held->len);
	mrn_host_leave();
	mutex_unlock(&dev->psp.mutex);
	if (!authentic) {
		mrn_count(dev, MRN_C_RX_PSP_BAD);
		return;
	}

	held->offer = mrn_greeting_prepare(dev, held->bytes + MRN_PSP_HEADER_LEN,
					   held->len - MRN_PSP_HEADER_LEN - MRN_ICV_LEN, version);
	mrn_receive(dev, &held->arrival, (struct mrt_payload){ &piece }, held->len, held->len);
	if (held->offer)
		mrn_session_end(dev, held->offer);
}

static struct mrn_held *take_held(struct mrn_psp *psp)
{
	struct mrn_held *held;

	spin_lock_bh(&psp->held_lock);
	held = list_first_entry_or_null(&psp->held, struct mrn_held, link);
	if (held) {
		list_del(&held->link);
		psp->held_bytes -= sizeof(*held) + held->len;
	}
	spin_unlock_bh(&psp->held_lock);
	return held;
}

/* Receives up to MRN_BUDGET held packets, and asks to be called again for more. May sleep. */
void mrn_psp_work(struct mrn_device *dev)
{
	struct mrn_held *held;
	u32 i;

	for (i = 0; i < MRN_BUDGET; i++) {
		held = take_held(&dev->psp);
		if (!held)
			return;
		open_held(dev, held);
		kfree(held);
	}
	mrn_host_psp_work_soon(dev);
}
