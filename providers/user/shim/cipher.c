// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The NIC's cryptography in an ordinary program. All of it is OpenSSL's. */
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "../../../kernel/nic/host.h"

struct mrn_host_cipher {
	spinlock_t lock;	/* @context */
	EVP_CIPHER_CTX *context;
};

int crypto_memneq(const void *a, const void *b, size_t len)
{
	return CRYPTO_memcmp(a, b, len);
}

int mrn_host_cmac(const u8 master[MRN_MASTER_LEN], const u8 block[16], u8 result[16])
{
	/* OpenSSL must not clean up at exit: the device still acks its peers after that. */
	OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
	return EVP_Q_mac(NULL, "CMAC", NULL, "AES-256-CBC", NULL, master, MRN_MASTER_LEN, block, 16,
			 result, 16, NULL) ? 0 : -ENOMEM;
}

struct mrn_host_cipher *mrn_host_cipher_create(const u8 *key, u32 len)
{
	struct mrn_host_cipher *cipher = calloc(1, sizeof(*cipher));

	if (!cipher)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&cipher->lock);
	cipher->context = EVP_CIPHER_CTX_new();
	if (cipher->context &&
	    EVP_EncryptInit(cipher->context, len == 16 ? EVP_aes_128_gcm() : EVP_aes_256_gcm(), key,
			    NULL))
		return cipher;
	mrn_host_cipher_destroy(cipher);
	return ERR_PTR(-ENOMEM);
}

void mrn_host_cipher_destroy(struct mrn_host_cipher *cipher)
{
	EVP_CIPHER_CTX_free(cipher->context);
	free(cipher);
}

/* Feeds @len bytes at @at to the cipher, in place. @clear ones are only authenticated. */
static bool pass_bytes(EVP_CIPHER_CTX *context, struct mrt_payload *at, u32 len, bool clear)
{
	int done;

	for (u32 n; len; len -= n) {
		u8 *data;

		n = len;
		data = (u8 *)mrt_payload_next(at, &n);
		if (!EVP_CipherUpdate(context, clear ? NULL : data, &done, data, n))
			return false;
	}
	return true;
}

static bool apply_cipher(struct mrn_host_cipher *cipher, bool encrypts, const u8 *nonce,
			 const struct mrt_piece *pieces, u32 clear_len, u32 len, u8 *icv)
{
	EVP_CIPHER_CTX *context = cipher->context;
	struct mrt_payload at = { pieces };
	bool good;
	int done;

	spin_lock(&cipher->lock);
	good = EVP_CipherInit_ex(context, NULL, NULL, NULL, nonce, encrypts) &&
	       pass_bytes(context, &at, clear_len, true) &&
	       pass_bytes(context, &at, len - clear_len - MRN_ICV_LEN, false) &&
	       (encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, MRN_ICV_LEN, icv)) &&
	       EVP_CipherFinal_ex(context, icv, &done) &&
	       (!encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, MRN_ICV_LEN, icv));
	spin_unlock(&cipher->lock);
	return good;
}

bool mrn_host_encrypt(struct mrn_host_cipher *cipher, const u8 *nonce, struct mrn_frame *frame,
		      u32 clear_len)
{
	return apply_cipher(cipher, true, nonce, frame->pieces, clear_len, frame->len,
			    frame->trailer);
}

bool mrn_host_decrypt(struct mrn_host_cipher *cipher, const u8 *nonce, u8 *packet, u32 clear_len,
		      u32 len)
{
	u8 *icv = packet + len - MRN_ICV_LEN;
	const struct mrt_piece pieces[] = {
		{ packet, clear_len },
		{ packet + clear_len, len - clear_len - MRN_ICV_LEN },
	};

	return apply_cipher(cipher, false, nonce, pieces, clear_len, len, icv);
}
