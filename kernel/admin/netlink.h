/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the commands of the netlink family share. metaroce-netlink.h has the messages. */
#ifndef MRA_NETLINK_H
#define MRA_NETLINK_H

#include <net/genetlink.h>

#include "admin.h"
#include "metaroce-netlink.h"

/* A dump of one device. It goes on from @item and @part, which start at 0. */
struct mra_dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct mrv_device *dev;
	unsigned long item;
	unsigned long part;
	void *header;
};

/* netlink.c */
int mra_dump_begin(struct mra_dump *dump, u8 command);
int mra_dump_end(struct mra_dump *dump, bool overflowed);
int mra_dump(struct sk_buff *skb, struct netlink_callback *cb, int (*fill)(struct mra_dump *dump));
struct mrv_device *mra_device_to_change(struct genl_info *info);
bool mra_put_prefix(struct sk_buff *skb, const struct mrn_prefix *prefix);
int mra_read_prefix(const struct nlattr *nest, struct mrn_prefix *prefix);

/* planes.c */
bool mra_put_plane(struct sk_buff *skb, struct mrv_plane *plane);
int mra_plane_add(struct sk_buff *skb, struct genl_info *info);
int mra_plane_del(struct sk_buff *skb, struct genl_info *info);

/* settings.c */
bool mra_put_setting(struct sk_buff *skb, const struct mrt_setting *setting,
		     const struct mrt_config *values);
const struct mrt_setting *mra_read_setting(const struct nlattr *nest, u32 *value,
					   struct netlink_ext_ack *extack);
int mra_settings_dump(struct sk_buff *skb, struct netlink_callback *cb);
int mra_settings_set(struct sk_buff *skb, struct genl_info *info);

/* keys.c */
int mra_key_change(struct sk_buff *skb, struct genl_info *info);

/* algorithms.c */
bool mra_put_algorithms(struct sk_buff *skb);

/* connections.c */
int mra_conn_dump(struct sk_buff *skb, struct netlink_callback *cb);

/* profiles.c */
int mra_profile_dump(struct sk_buff *skb, struct netlink_callback *cb);
int mra_profile_set(struct sk_buff *skb, struct genl_info *info);
int mra_profile_del(struct sk_buff *skb, struct genl_info *info);

#endif /* MRA_NETLINK_H */
