// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of address handles. A consumer in the kernel may use it from any context. */
#include "device.h"

static int insert_ah(struct mrn_device *dev, struct mrn_ah *ah, bool may_sleep)
{
	unsigned long flags;
	int err;

	if (may_sleep)
		return xa_alloc_cyclic_irq(&dev->ahs, &ah->num, ah, xa_limit_31b, &dev->next_ah,
					   GFP_KERNEL);
	xa_lock_irqsave(&dev->ahs, flags);
	err = __xa_alloc_cyclic(&dev->ahs, &ah->num, ah, xa_limit_31b, &dev->next_ah, GFP_ATOMIC);
	xa_unlock_irqrestore(&dev->ahs, flags);
	return err;
}

/* The caller has filled in all but the number. */
int mrn_ah_add(struct mrn_ah *ah, bool may_sleep)
{
	struct mrn_device *dev = ah->pd->dev;
	int err = mrn_charge(dev, MRN_RES_AH);

	if (err)
		return err;
	err = insert_ah(dev, ah, may_sleep);
	if (err < 0)
		mrn_uncharge(dev, MRN_RES_AH);
	return min(err, 0);
}

void mrn_ah_del(struct mrn_ah *ah)
{
	struct mrn_device *dev = ah->pd->dev;
	unsigned long flags;

	xa_lock_irqsave(&dev->ahs, flags);
	__xa_erase(&dev->ahs, ah->num);
	xa_unlock_irqrestore(&dev->ahs, flags);
	mrn_uncharge(dev, MRN_RES_AH);
}

bool mrn_ah_find(const struct mrn_pd *pd, u32 num, struct mrn_av *av)
{
	struct xarray *ahs = &pd->dev->ahs;
	unsigned long flags;
	struct mrn_ah *ah;
	bool found;

	xa_lock_irqsave(ahs, flags);
	ah = xa_load(ahs, num);
	found = ah && ah->pd == pd;
	if (found)
		*av = ah->av;
	xa_unlock_irqrestore(ahs, flags);
	return found;
}
