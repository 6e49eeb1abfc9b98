// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * PSP's cryptography, by the kernel's crypto API: AES-CMAC derives keys, and AES-GCM protects
 * packets.
 *
 * Packets are handled with bottom halves off and cannot wait for a callback, so only synchronous
 * implementations are asked for. Each cipher has one request, allocated in advance, so a packet
 * needs no memory, and CPUs that share a cipher take turns.
 */
#include <crypto/aead.h>
#include <crypto/hash.h>
#include <linux/scatterlist.h>

#include "host.h"

struct mrn_host_cipher {
	struct crypto_aead *tfm;
	spinlock_t lock;	/* the request, its list and its nonce */
	struct aead_request *request;
	struct scatterlist list[MRN_FRAME_PIECES];
	u8 nonce[MRN_NONCE_LEN];
};

int mrn_host_cmac(const u8 master[MRN_MASTER_LEN], const u8 block[16], u8 result[16])
{
	struct crypto_shash *tfm = crypto_alloc_shash("cmac(aes)", 0, 0);
	int err;

	if (IS_ERR(tfm))
		return PTR_ERR(tfm);
	err = crypto_shash_setkey(tfm, master, MRN_MASTER_LEN) ?:
	      crypto_shash_tfm_digest(tfm, block, 16, result);
	crypto_free_shash(tfm);
	return err;
}

struct mrn_host_cipher *mrn_host_cipher_create(const u8 *key, u32 len)
{
	struct crypto_aead *tfm = crypto_alloc_aead("gcm(aes)", 0, CRYPTO_ALG_ASYNC);
	struct mrn_host_cipher *cipher;
	int err = -ENOMEM;

	if (IS_ERR(tfm))
		return ERR_CAST(tfm);
	cipher = kzalloc(sizeof(*cipher), GFP_KERNEL);
	if (!cipher) {
		crypto_free_aead(tfm);
		return ERR_PTR(err);
	}
	cipher->tfm = tfm;
	spin_lock_init(&cipher->lock);
	cipher->request = aead_request_alloc(tfm, GFP_KERNEL);
	if (cipher->request)
		err = crypto_aead_setkey(tfm, key, len) ?:
		      crypto_aead_setauthsize(tfm, MRN_ICV_LEN);
	if (!err)
		return cipher;
	mrn_host_cipher_destroy(cipher);
	return ERR_PTR(err);
}

void mrn_host_cipher_destroy(struct mrn_host_cipher *cipher)
{
	aead_request_free(cipher->request);
	crypto_free_aead(cipher->tfm);
	kfree(cipher);
}

/* Under the cipher's lock. The request works in place, on the first @len bytes of @pieces. */
static struct aead_request *prepare_aead_request(struct mrn_host_cipher *cipher, const u8 *nonce,
						 const struct mrt_piece *pieces, u32 count,
						 u32 clear_len, u32 len)
{
	struct aead_request *request = cipher->request;
	u32 i;

	sg_init_table(cipher->list, count);
	for (i = 0; i < count; i++)
		sg_set_buf(&cipher->list[i], pieces[i].base, pieces[i].len);
	memcpy(cipher->nonce, nonce, sizeof(cipher->nonce));
	aead_request_set_callback(request, 0, NULL, NULL);
	aead_request_set_ad(request, clear_len);
	aead_request_set_crypt(request, cipher->list, cipher->list, len - clear_len, cipher->nonce);
	return request;
}

bool mrn_host_encrypt(struct mrn_host_cipher *cipher, const u8 *nonce, struct mrn_frame *frame,
		      u32 clear_len)
{
	int err;

	spin_lock(&cipher->lock);
	err = crypto_aead_encrypt(prepare_aead_request(cipher, nonce, frame->pieces, frame->count,
						       clear_len, frame->len - MRN_ICV_LEN));
	spin_unlock(&cipher->lock);
	return !err;
}

bool mrn_host_decrypt(struct mrn_host_cipher *cipher, const u8 *nonce, u8 *packet, u32 clear_len,
		      u32 len)
{
	const struct mrt_piece piece = { packet, len };
	int err;

	spin_lock(&cipher->lock);
	err = crypto_aead_decrypt(prepare_aead_request(cipher, nonce, &piece, 1, clear_len, len));
	spin_unlock(&cipher->lock);
	return !err;
}
