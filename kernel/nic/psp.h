/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * PSP: packets that are encrypted under two master keys, which all hosts share.
 *
 *	psp.c		encrypts and decrypts packets
 *	session.c	keeps the master keys, and the ciphers that are derived from them
 *	greeting.c	has two ends agree on a session, and turns away what is not of it
 *
 * Documentation/psp.md has the formats, and the argument that no nonce repeats.
 *
 *	token		31 random bits that a receiver draws, and expects in the SPI
 *	session		the ciphers for both directions of one life of a connection
 *	alone		of a packet: sent by the device, and under no connection's session
 *	held		of a packet: waiting for the worker, because no cipher is ready for it
 *	visitor		the cipher that the worker has derived for a held packet
 */
#ifndef MRN_PSP_H
#define MRN_PSP_H

#include "device.h"

#define MRN_PSP_HEADER_LEN	16

/* An SPI is a token, and in its top bit the slot of a master key. */
#define MRN_TOKEN_MASK		0x7fffffffU
#define MRN_SLOT_SHIFT		31

/* Set in the IV of a packet that is sent alone, and clear in that of a connection's. */
#define MRN_IV_LONE		BIT_ULL(63)

struct mrn_conn;

/* The ciphers for one SPI under each master key. */
struct mrn_keyring {
	struct mrn_host_cipher *ciphers[MRN_KEY_SLOTS]; /* under RCU; NULL without that key */
	struct mrn_host_cipher *withdrawn; /* taken out by drop_key(), and not yet freed */
	u32 token;		/* 0 if it is not used */
	u8 version;		/* PSP's: 0 for AES-128, 1 for AES-256 */
};

/* What one life of a connection encrypts with. It is freed by mrn_sessions_reap(). */
struct mrn_session {
	struct list_head link;	/* under the mutex of the keys */
	struct mrn_keyring in;
	struct mrn_keyring out;
	bool ended;
};

/* A connection's state under PSP. The connection's lock protects it. */
struct mrn_handshake {
	struct mrn_session *session; /* also under RCU; NULL until the peer has answered */
	u32 token;		/* ours; 0 while it is closed, and under other framings */
	u64 next_iv;
	u64 highest_iv;		/* that the peer has used in this session */
	u64 wait_until;		/* when data stops waiting for @session, or 0 */
	u64 greeted_at;
	u8 greetings;
	bool settled;		/* a packet of @session has come, so no other replaces it */
};

/* A packet that waits for mrn_psp_work(). */
struct mrn_held {
	struct list_head link;
	struct mrn_arrival arrival;
	struct mrn_session *offer; /* for the connection to take, if it is a greeting */
	u32 len;
	u8 bytes[];
};

static inline bool mrn_psp_has_key(const struct mrn_device *dev)
{
	return READ_ONCE(dev->psp.present);
}

/* psp.c */
bool mrn_psp_encrypt(struct mrn_frame *frame);
bool mrn_psp_decrypt(struct mrn_device *dev, const struct mrn_arrival *arrival,
		     struct mrn_opening *opening);
void mrn_psp_stamp_alone(struct mrn_frame *frame);
void mrn_psp_work(struct mrn_device *dev);

/* session.c. All of these may sleep, except mrn_session_end(). */
void mrn_psp_init(struct mrn_device *dev);
void mrn_psp_exit(struct mrn_device *dev);
int mrn_psp_set_key(struct mrn_device *dev, u32 slot, const u8 *key);
int mrn_psp_use_key(struct mrn_device *dev, u32 slot);
struct mrn_host_cipher *mrn_psp_visitor(struct mrn_device *dev, u32 spi, u8 version);
struct mrn_session *mrn_session_create(struct mrn_device *dev, u32 own_token, u8 own_version,
				       u32 peer_token);
void mrn_sessions_reap(struct mrn_device *dev);
void mrn_session_end(struct mrn_device *dev, struct mrn_session *session);

/* greeting.c: the first three need no lock, and the others the connection's. */
u32 mrn_token_draw(void);
bool mrn_is_greeting(const struct mrt_pkt *pkt, struct mrt_payload payload);
struct mrn_session *mrn_greeting_prepare(struct mrn_device *dev, const u8 *packet, u32 len,
					 u8 version);
void mrn_handshake_begin(struct mrn_conn *conn);
void mrn_handshake_end(struct mrn_conn *conn);
bool mrn_handshake_lets_send(struct mrn_conn *conn);
void mrn_handshake_stamp(struct mrn_conn *conn, struct mrn_frame *frame);
void mrn_handshake_retry(struct mrn_conn *conn);
bool mrn_handshake_is_fresh(const struct mrn_conn *conn, const struct mrn_seal *seal);
bool mrn_handshake_admits(struct mrn_conn *conn, const struct mrn_arrival *arrival,
			  const struct mrt_pkt *pkt, struct mrt_payload payload,
			  const struct mrn_seal *seal);

#endif /* MRN_PSP_H */
