// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The CRC-32 of the mCRC and the ICRC. Only the crypto API has the CPU's fastest. */
#include <crypto/hash.h>
#include <linux/crc32.h>

#include "host.h"

/* Below this, a call through the crypto API costs more than it saves. */
#define SHORT_LEN 256

static struct crypto_shash *tfm;

static noinline_for_stack __le32 crc_long(const void *prefix, u32 prefix_len,
					  struct mrt_payload *at, u32 len)
{
	SHASH_DESC_ON_STACK(desc, tfm);
	__le32 crc;
	u32 n;

	desc->tfm = tfm;
	crypto_shash_init(desc);
	if (prefix_len)
		crypto_shash_update(desc, prefix, prefix_len);
	for (; len; len -= n) {
		const u8 *data;

		n = len;
		data = mrt_payload_next(at, &n);
		crypto_shash_update(desc, data, n);
	}
	crypto_shash_final(desc, (u8 *)&crc);
	return ~crc;
}

__le32 mrn_host_crc(const void *prefix, u32 prefix_len, struct mrt_payload *at, u32 len)
{
	u32 n, crc = ~0U;

	if (len >= SHORT_LEN)
		return crc_long(prefix, prefix_len, at, len);

	if (prefix_len)
		crc = crc32_le(crc, prefix, prefix_len);
	for (; len; len -= n) {
		const u8 *data;

		n = len;
		data = mrt_payload_next(at, &n);
		crc = crc32_le(crc, data, n);
	}
	return cpu_to_le32(~crc);
}

int mrh_crc_init(void)
{
	static const u8 seed[] = { 0xff, 0xff, 0xff, 0xff };
	int err;

	tfm = crypto_alloc_shash("crc32", 0, 0);
	if (IS_ERR(tfm)) {
		pr_err("metaroce: the kernel lacks CONFIG_CRYPTO_CRC32\n");
		return PTR_ERR(tfm);
	}
	err = crypto_shash_setkey(tfm, seed, sizeof(seed));
	if (err)
		crypto_free_shash(tfm);
	return err;
}

void mrh_crc_exit(void)
{
	crypto_free_shash(tfm);
}
