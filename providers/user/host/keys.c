// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* PSP's master keys. The hub reads them, and hands them to each process that joins. */
#include "device.h"

int mru_keys_load(struct mru_device *dev, const struct mru_config *config,
		  struct mru_complaint *complaint)
{
	u8 key[MRN_MASTER_LEN];
	int err = 0;

	for (u32 slot = 0; slot < MRN_KEY_SLOTS && !err && *config->key_files[slot]; slot++)
		err = mru_key_read(config->key_files[slot], key, complaint) ?
		      mrn_psp_set_key(&dev->nic, slot, key) : -ENOKEY;
	explicit_bzero(key, sizeof(key));
	return err;
}

/* Copies the keys for a process that joins. It takes no lock: the hub has only one thread. */
void mru_keys_get(const struct mru_device *dev, struct mru_keys *keys)
{
	memcpy(keys->masters, dev->nic.psp.masters, sizeof(keys->masters));
	keys->present = dev->nic.psp.present;
	keys->sending = dev->nic.psp.sending;
}

/* Installs the keys that the hub has sent, and wipes @keys. */
int mru_keys_take(struct mru_device *dev, struct mru_keys *keys)
{
	int err = 0;

	for (u32 slot = 0; slot < MRN_KEY_SLOTS && !err; slot++)
		if (keys->present & BIT(slot))
			err = mrn_psp_set_key(&dev->nic, slot, keys->masters[slot]);
	if (!err && keys->present)
		err = mrn_psp_use_key(&dev->nic, keys->sending);
	explicit_bzero(keys, sizeof(*keys));
	return err;
}

/* Does nothing for a survey that is not about keys. */
int mru_keys_change(struct mru_device *dev, const struct mru_survey *survey)
{
	switch (survey->question) {
	case MRU_ASK_TO_SET_KEY:
		return mrn_psp_set_key(&dev->nic, survey->slot, survey->key);
	case MRU_ASK_TO_DROP_KEY:
		return mrn_psp_set_key(&dev->nic, survey->slot, NULL);
	case MRU_ASK_TO_USE_KEY:
		return mrn_psp_use_key(&dev->nic, survey->slot);
	default:
		return 0;
	}
}
