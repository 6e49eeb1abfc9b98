// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink commands for PSP's master keys. METAROCE_CMD_KEY_SET without a key empties a slot. */
#include "../nic/psp.h"
#include "netlink.h"

static int change_key(struct genl_info *info, const u8 *key)
{
	struct mrv_device *dev;
	u32 slot;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, METAROCE_A_KEY_SLOT))
		return -EINVAL;
	slot = array_index_nospec(nla_get_u32(info->attrs[METAROCE_A_KEY_SLOT]), MRN_KEY_SLOTS);
	dev = mra_device_to_change(info);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	err = info->genlhdr->cmd == METAROCE_CMD_KEY_USE ? mrn_psp_use_key(&dev->nic, slot) :
							   mrn_psp_set_key(&dev->nic, slot, key);
	ib_device_put(&dev->ibdev);
	if (err == -ENOKEY)
		GENL_SET_ERR_MSG(info, "that slot has no key");
	else if (err == -ENOENT)
		GENL_SET_ERR_MSG(info, "the kernel lacks CONFIG_CRYPTO_GCM, _CMAC or _AES");
	return err;
}

int mra_key_change(struct sk_buff *skb, struct genl_info *info)
{
	struct nlattr *key = info->attrs[METAROCE_A_KEY];
	int err = change_key(info, key ? nla_data(key) : NULL);

	/* Wipe the request: its sk_buff is freed as it is, and an error's answer quotes it. */
	if (key)
		memzero_explicit(nla_data(key), nla_len(key));
	return err;
}
