// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast groups of UD QPs. A group exists while it has members. */
#include "engine.h"

/* ib_core attaches and detaches once for each LID, so a member counts its attachments. */
struct member {
	struct mrn_engine *engine;
	u32 attachments;
};

struct group {
	struct list_head link;
	struct in6_addr addr;
	struct mrn_host_group *membership;
	u32 count;
	struct member members[MRN_MAX_MEMBERS];
};

static struct group *find_group(struct mrn_device *dev, const void *addr)
{
	struct group *group;

	list_for_each_entry(group, &dev->groups, link)
		if (!memcmp(&group->addr, addr, sizeof(group->addr)))
			return group;
	return NULL;
}

/* Returns group->count for an engine that is no member. */
static u32 find_member(const struct group *group, const struct mrn_engine *engine)
{
	u32 i = 0;

	while (i < group->count && group->members[i].engine != engine)
		i++;
	return i;
}

static struct group *create_group(struct mrn_device *dev, const struct in6_addr *addr)
{
	struct mrn_host_group *membership;
	struct group *group;
	int err;

	err = mrn_charge(dev, MRN_RES_GROUP);
	if (err)
		return ERR_PTR(err);
	group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	membership = group ? mrn_host_join(dev, addr) : ERR_PTR(-ENOMEM);
	if (!group || IS_ERR(membership)) {
		kfree(group);
		mrn_uncharge(dev, MRN_RES_GROUP);
		return ERR_CAST(membership);
	}

	group->addr = *addr;
	group->membership = membership;
	write_lock_bh(&dev->groups_lock);
	list_add_tail(&group->link, &dev->groups);
	write_unlock_bh(&dev->groups_lock);
	return group;
}

static void destroy_group(struct mrn_device *dev, struct group *group)
{
	write_lock_bh(&dev->groups_lock);
	list_del(&group->link);
	write_unlock_bh(&dev->groups_lock);
	mrn_host_part(dev, group->membership);
	mrn_uncharge(dev, MRN_RES_GROUP);
	kfree(group);
}

static int add_member(struct mrn_device *dev, struct group *group, struct mrn_engine *engine)
{
	u32 i = find_member(group, engine);

	if (i < group->count) {
		group->members[i].attachments++;
		return 0;
	}
	if (group->count == MRN_MAX_MEMBERS)
		return -ENOMEM;
	write_lock_bh(&dev->groups_lock);
	group->members[group->count++] = (struct member){ engine, 1 };
	write_unlock_bh(&dev->groups_lock);
	return 0;
}

static int remove_member(struct mrn_device *dev, struct group *group, struct mrn_engine *engine)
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

int mrn_multicast_attach(struct mrn_engine *engine, const struct in6_addr *addr)
{
	struct mrn_device *dev = engine->dev;
	struct group *group;
	int err;

	mutex_lock(&dev->groups_mutex);
	group = find_group(dev, addr) ?: create_group(dev, addr);
	err = IS_ERR(group) ? PTR_ERR(group) : add_member(dev, group, engine);
	mutex_unlock(&dev->groups_mutex);
	return err;
}

int mrn_multicast_detach(struct mrn_engine *engine, const struct in6_addr *addr)
{
	struct mrn_device *dev = engine->dev;
	struct group *group;
	int err;

	mutex_lock(&dev->groups_mutex);
	group = find_group(dev, addr);
	err = group ? remove_member(dev, group, engine) : -EINVAL;
	mutex_unlock(&dev->groups_mutex);
	return err;
}

/* True if any member took the packet. */
bool mrn_multicast_deliver(struct mrn_device *dev, const struct in6_addr *addr,
			   bool (*deliver)(struct mrn_engine *engine, void *packet), void *packet)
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
