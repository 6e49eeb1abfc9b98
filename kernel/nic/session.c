// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * PSP's master keys, and the ciphers that are derived from them.
 *
 * Every session is on its device's list, so a key that comes reaches all of them at once,
 * and one that goes leaves nothing behind that was made from it.
 */
#include "psp.h"

/* Ended sessions gather for this long, and then share one RCU grace period. */
#define REAP_MS 100

/* PSP's key derivation: AES-CMAC over a counter, a label, the SPI and the key's length. */
static struct mrn_host_cipher *derive_cipher(const u8 *master, u32 spi, u8 version)
{
	u32 i, len = version ? 32 : 16;
	u8 block[16] = { [4] = 'P', 'v', '0' + version };
	struct mrn_host_cipher *cipher;
	u8 key[32];
	int err = 0;

	put_unaligned_be32(spi, block + 8);
	put_unaligned_be32(8 * len, block + 12);
	for (i = 0; i < len && !err; i += sizeof(block)) {
		put_unaligned_be32(1 + i / sizeof(block), block);
		err = mrn_host_cmac(master, block, key + i);
	}
	cipher = err ? ERR_PTR(err) : mrn_host_cipher_create(key, len);
	memzero_explicit(key, sizeof(key));
	return cipher;
}

static int derive_keyring(struct mrn_psp *psp, struct mrn_keyring *keyring, u32 slot)
{
	struct mrn_host_cipher *cipher;

	if (!keyring->token)
		return 0;
	cipher = derive_cipher(psp->masters[slot], slot << MRN_SLOT_SHIFT | keyring->token,
			       keyring->version);
	if (IS_ERR(cipher))
		return PTR_ERR(cipher);
	/* Pairs with the loads in psp.c. */
	smp_store_release(&keyring->ciphers[slot], cipher);
	return 0;
}

static int derive_session(struct mrn_psp *psp, struct mrn_session *session, u32 slot)
{
	return derive_keyring(psp, &session->in, slot) ?: derive_keyring(psp, &session->out, slot);
}

static void destroy_cipher(struct mrn_host_cipher **cipher)
{
	if (*cipher)
		mrn_host_cipher_destroy(*cipher);
	*cipher = NULL;
}

/* @session was never published, or an RCU grace period has passed since it ended. */
static void destroy_session(struct mrn_session *session)
{
	u32 slot;

	for (slot = 0; slot < MRN_KEY_SLOTS; slot++) {
		destroy_cipher(&session->in.ciphers[slot]);
		destroy_cipher(&session->out.ciphers[slot]);
	}
	kfree(session);
}

static struct mrn_session *add_session(struct mrn_psp *psp, const struct mrn_keyring *in,
				       const struct mrn_keyring *out)
{
	struct mrn_session *session = kzalloc(sizeof(*session), GFP_KERNEL);
	u32 slot;

	if (!session)
		return NULL;
	session->in = *in;
	session->out = *out;
	for (slot = 0; slot < MRN_KEY_SLOTS; slot++) {
		if ((psp->present & BIT(slot)) && derive_session(psp, session, slot)) {
			destroy_session(session);
			return NULL;
		}
	}
	list_add_tail(&session->link, &psp->sessions);
	return session;
}

/*
 * Creates a session that receives under @own_token in @own_version, which the peer has chosen,
 * and sends under @peer_token in the device's version. Returns NULL without memory.
 */
struct mrn_session *mrn_session_create(struct mrn_device *dev, u32 own_token, u8 own_version,
				       u32 peer_token)
{
	const struct mrn_keyring in = { .token = own_token, .version = own_version };
	const struct mrn_keyring out = {
		.token = peer_token,
		.version = READ_ONCE(dev->config.psp_version),
	};
	struct mrn_session *session;

	mutex_lock(&dev->psp.mutex);
	session = add_session(&dev->psp, &in, &out);
	mutex_unlock(&dev->psp.mutex);
	return session;
}

/* Marks @session for freeing. No connection may point to it any more. */
void mrn_session_end(struct mrn_device *dev, struct mrn_session *session)
{
	/* Pairs with mrn_sessions_reap(), which then frees it. */
	smp_store_release(&session->ended, true);
	mrn_host_reap_later(dev, REAP_MS);
}

void mrn_sessions_reap(struct mrn_device *dev)
{
	struct mrn_session *session, *next;
	struct mrn_psp *psp = &dev->psp;
	struct list_head ended;

	INIT_LIST_HEAD(&ended);
	mutex_lock(&psp->mutex);
	list_for_each_entry_safe(session, next, &psp->sessions, link) {
		/* Pairs with mrn_session_end(). */
		if (smp_load_acquire(&session->ended)) {
			list_del(&session->link);
			list_add(&session->link, &ended);
		}
	}
	mutex_unlock(&psp->mutex);
	if (!list_empty(&ended))
		synchronize_rcu();
	list_for_each_entry_safe(session, next, &ended, link)
		destroy_session(session);
}

/*
 * Derives the cipher for a packet that no session has one for, or returns NULL. The caller holds
 * psp->mutex, and may use the cipher until it unlocks or calls again.
 */
struct mrn_host_cipher *mrn_psp_visitor(struct mrn_device *dev, u32 spi, u8 version)
{
	struct mrn_psp *psp = &dev->psp;
	u32 slot = spi >> MRN_SLOT_SHIFT;
	struct mrn_host_cipher *cipher;

	lockdep_assert_held(&psp->mutex);
	if (psp->visitor && psp->visitor_spi == spi && psp->visitor_version == version)
		return psp->visitor;
	destroy_cipher(&psp->visitor);
	cipher = psp->present & BIT(slot) ? derive_cipher(psp->masters[slot], spi, version) : NULL;
	psp->visitor = IS_ERR(cipher) ? NULL : cipher;
	psp->visitor_spi = spi;
	psp->visitor_version = version;
	return psp->visitor;
}

static void withdraw_cipher(struct mrn_keyring *keyring, u32 slot)
{
	keyring->withdrawn = keyring->ciphers[slot];
	WRITE_ONCE(keyring->ciphers[slot], NULL);
}

static void drop_key(struct mrn_psp *psp, u32 slot)
{
	struct mrn_session *session;

	WRITE_ONCE(psp->present, psp->present & ~BIT(slot));
	if (psp->present && psp->sending == slot) {
		WRITE_ONCE(psp->sending, !slot);
		/* Senders that have already read the old slot must still find its cipher. */
		synchronize_rcu();
	}
	list_for_each_entry(session, &psp->sessions, link) {
		withdraw_cipher(&session->in, slot);
		withdraw_cipher(&session->out, slot);
	}
	synchronize_rcu();
	list_for_each_entry(session, &psp->sessions, link) {
		destroy_cipher(&session->in.withdrawn);
		destroy_cipher(&session->out.withdrawn);
	}
	destroy_cipher(&psp->visitor);
	memzero_explicit(psp->masters[slot], MRN_MASTER_LEN);
}

static int add_key(struct mrn_psp *psp, u32 slot, const u8 *key)
{
	struct mrn_session *session;
	int err;

	memcpy(psp->masters[slot], key, MRN_MASTER_LEN);
	list_for_each_entry(session, &psp->sessions, link) {
		err = derive_session(psp, session, slot);
		if (err) {
			drop_key(psp, slot);
			return err;
		}
		cond_resched();
	}
	if (!psp->present)
		WRITE_ONCE(psp->sending, slot);
	WRITE_ONCE(psp->present, psp->present | BIT(slot));
	return 0;
}

/* Gives the device a sending SPI in each version, for its packets of no connection. */
static int prepare_alone(struct mrn_psp *psp)
{
	static const struct mrn_keyring none;
	u8 version;

	for (version = 0; version < MRN_PSP_VERSIONS; version++) {
		const struct mrn_keyring out = { .token = mrn_token_draw(), .version = version };
		struct mrn_session *session = psp->alone[version] ?: add_session(psp, &none, &out);

		if (!session)
			return -ENOMEM;
		/* Pairs with mrn_psp_stamp_alone(). */
		smp_store_release(&psp->alone[version], session);
	}
	return 0;
}

/**
 * mrn_psp_set_key() - Put a master key into a slot, or empty that
 * @dev: the device
 * @slot: 0 or 1
 * @key: MRN_MASTER_LEN bytes, or NULL
 *
 * Packets are accepted under both keys, and sent under the one that came first. If that
 * is replaced or dropped, the other takes over.
 *
 * Return: 0, or an error, after which the slot is empty.
 */
int mrn_psp_set_key(struct mrn_device *dev, u32 slot, const u8 *key)
{
	struct mrn_psp *psp = &dev->psp;
	bool present;
	int err = 0;

	mutex_lock(&psp->mutex);
	present = psp->present & BIT(slot);
	if (!present || !key || crypto_memneq(psp->masters[slot], key, MRN_MASTER_LEN)) {
		if (present)
			drop_key(psp, slot);
		if (key)
			err = prepare_alone(psp) ?: add_key(psp, slot, key);
	}
	mutex_unlock(&psp->mutex);
	mrn_sessions_reap(dev);
	return err;
}

/* Sends under the key in @slot from now on. Returns -ENOKEY if there is none. */
int mrn_psp_use_key(struct mrn_device *dev, u32 slot)
{
	struct mrn_psp *psp = &dev->psp;
	int err = -ENOKEY;

	mutex_lock(&psp->mutex);
	if (psp->present & BIT(slot)) {
		WRITE_ONCE(psp->sending, slot);
		err = 0;
	}
	mutex_unlock(&psp->mutex);
	return err;
}

void mrn_psp_init(struct mrn_device *dev)
{
	struct mrn_psp *psp = &dev->psp;
	u64 iv;

	mutex_init(&psp->mutex);
	INIT_LIST_HEAD(&psp->sessions);
	spin_lock_init(&psp->held_lock);
	INIT_LIST_HEAD(&psp->held);
	get_random_bytes(&iv, sizeof(iv));
	atomic64_set(&psp->alone_iv, iv);
}

/* No packet can come, and mrn_psp_work() is not called again. */
void mrn_psp_exit(struct mrn_device *dev)
{
	struct mrn_session *session, *next_session;
	struct mrn_psp *psp = &dev->psp;
	struct mrn_held *held, *next;

	list_for_each_entry_safe(held, next, &psp->held, link)
		kfree(held);
	list_for_each_entry_safe(session, next_session, &psp->sessions, link)
		destroy_session(session);
	destroy_cipher(&psp->visitor);
	memzero_explicit(psp->masters, sizeof(psp->masters));
	mutex_destroy(&psp->mutex);
}
