// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast groups of UD QPs. A group exists while it has members. */
#include "qp.h"

/* ib_core takes each LID for an attachment of its own, and undoes each. */
struct member {
	struct mrv_engine *engine;
	u32 attachments;
};

struct group {
	struct list_head link;
	struct in6_addr addr;
	struct mrv_address *address;		/* the back end's */
	u32 count;
	struct member members[MRV_MAX_MEMBERS];
};

static struct group *find_group(struct mrv_device *dev, const void *addr)
{
	struct group *group;

	list_for_each_entry(group, &dev->groups, link)
		if (!memcmp(&group->addr, addr, sizeof(group->addr)))
			return group;
	return NULL;
}

/* Returns group->count for an engine that is no member. */
static u32 find_member(const struct group *group, const struct mrv_engine *engine)
{
	u32 i = 0;

	while (i < group->count && group->members[i].engine != engine)
		i++;
	return i;
}

static struct group *create_group(struct mrv_device *dev, const union ib_gid *gid)
{
	struct group *group;
	struct mrv_address *address;
	int err;

	err = mrv_charge(dev, MRV_RES_GROUP);
	if (err)
		return ERR_PTR(err);
	group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	if (group)
		memcpy(&group->addr, gid, sizeof(group->addr));
	address = group ? mrv_address_add(dev, &group->addr, dev->netdev) :
			 ERR_PTR(-ENOMEM);
	if (IS_ERR(address)) {
		kfree(group);
		mrv_uncharge(dev, MRV_RES_GROUP);
		return ERR_CAST(address);
	}

	group->address = address;
	write_lock_bh(&dev->groups_lock);
	list_add_tail(&group->link, &dev->groups);
	write_unlock_bh(&dev->groups_lock);
	return group;
}

static void destroy_group(struct mrv_device *dev, struct group *group)
{
	write_lock_bh(&dev->groups_lock);
	list_del(&group->link);
	write_unlock_bh(&dev->groups_lock);
	mrv_address_del(group->address);
	mrv_uncharge(dev, MRV_RES_GROUP);
	kfree(group);
}

static int add_member(struct mrv_device *dev, struct group *group, struct mrv_engine *engine)
{
	u32 i = find_member(group, engine);

	if (i < group->count) {
		group->members[i].attachments++;
		return 0;
	}
	if (group->count == MRV_MAX_MEMBERS)
		return -ENOMEM;
	write_lock_bh(&dev->groups_lock);
	group->members[group->count++] = (struct member){ engine, 1 };
	write_unlock_bh(&dev->groups_lock);
	return 0;
}

static int remove_member(struct mrv_device *dev, struct group *group, struct mrv_engine *engine)
{
	u32 i = find_member(group, engine);

	if (i == group->count)
		return -EINVAL;
	if (--group->members[i].attachments)
		return 0;
	write_lock_bh(&dev->groups_lock);
	group->members[i] = group->members[--group->count];
	write_unlock_bh(&dev->groups_lock);
	if (!group->count)
		destroy_group(dev, group);
	return 0;
}

static int attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct mrv_device *dev = mrv_device(ibqp->device);
	struct group *group;
	int err;

	mutex_lock(&dev->groups_mutex);
	group = find_group(dev, gid) ?: create_group(dev, gid);
	err = IS_ERR(group) ? PTR_ERR(group) : add_member(dev, group, mrv_qp(ibqp)->engine);
	mutex_unlock(&dev->groups_mutex);
	return err;
}

static int detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct mrv_device *dev = mrv_device(ibqp->device);
	struct group *group;
	int err;

	mutex_lock(&dev->groups_mutex);
	group = find_group(dev, gid);
	err = group ? remove_member(dev, group, mrv_qp(ibqp)->engine) : -EINVAL;
	mutex_unlock(&dev->groups_mutex);
	return err;
}

/* True if any member took the packet. */
bool mrv_multicast_deliver(struct mrv_device *dev, const struct in6_addr *addr,
			   bool (*deliver)(struct mrv_engine *engine, void *packet), void *packet)
{
	bool delivered = false;
	struct group *group;
	u32 i;

	read_lock(&dev->groups_lock);
	group = find_group(dev, addr);
	for (i = 0; group && i < group->count; i++)
		delivered |= deliver(group->members[i].engine, packet);
	read_unlock(&dev->groups_lock);
	return delivered;
}

const struct ib_device_ops mrv_multicast_ops = {
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
};
