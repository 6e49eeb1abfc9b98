// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink commands for planes. */
#include "netlink.h"

/* A plane's counters go out as an array, so the NIC must number them as the uapi does. */
#define SAME_PLACE(id, name) ((int)MRN_P_##id == (int)METAROCE_PLANE_##id) &&

static_assert(MRN_PLANE_COUNTERS(SAME_PLACE) true);

/* True if @skb is full. */
bool mra_put_plane(struct sk_buff *skb, struct mrv_plane *plane)
{
	struct mrv_plane_info info;
	struct nlattr *nest;

	if (!mrv_plane_describe(plane, &info))
		return false;
	nest = nla_nest_start(skb, METAROCE_A_PLANES);
	return !nest || nla_put_u32(skb, METAROCE_A_PLANE, plane->index) ||
	       nla_put_string(skb, METAROCE_A_NETDEV, info.name) ||
	       (info.up && nla_put_flag(skb, METAROCE_A_PLANE_UP)) ||
	       (info.drained && nla_put_flag(skb, METAROCE_A_PLANE_DRAINED)) ||
	       (info.totals.silent && nla_put_flag(skb, METAROCE_A_PLANE_SILENT)) ||
	       (info.totals.degraded && nla_put_flag(skb, METAROCE_A_PLANE_DEGRADED)) ||
	       (info.direct && nla_put_flag(skb, METAROCE_A_PLANE_DIRECT)) ||
	       (info.prefixes[1].len && mra_put_prefix(skb, &info.prefixes[1])) ||
	       (info.prefixes[0].len && mra_put_prefix(skb, &info.prefixes[0])) ||
	       nla_put_u64_64bit(skb, METAROCE_A_RTT, info.totals.rtt, METAROCE_A_PAD) ||
	       nla_put(skb, METAROCE_A_PLANE_COUNTERS, sizeof(info.totals.counters),
		       info.totals.counters) ||
	       !nla_nest_end(skb, nest);
}

static int read_prefixes(struct genl_info *info, struct mrv_plane_request *request)
{
	const struct nlattr *attr;
	struct mrn_prefix prefix;
	u32 versions = 0;
	int left;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (nla_type(attr) != METAROCE_A_PREFIXES)
			continue;
		if (mra_read_prefix(attr, &prefix))
			return -EINVAL;
		if (versions & BIT(ipv6_addr_v4mapped(&prefix.addr))) {
			GENL_SET_ERR_MSG(info, "a plane has one prefix for each version of IP");
			return -EINVAL;
		}
		versions |= BIT(ipv6_addr_v4mapped(&prefix.addr));
		request->prefixes[request->num_prefixes++] = prefix;
	}
	return 0;
}

int mra_plane_add(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *index = info->attrs[METAROCE_A_PLANE];
	struct mrv_plane_request request = { .index = index ? nla_get_u32(index) : -1 };
	struct mrv_device *dev;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, METAROCE_A_NETDEV) || read_prefixes(info, &request))
		return -EINVAL;
	request.netdev = nla_data(info->attrs[METAROCE_A_NETDEV]);
	dev = mra_device_to_change(info);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	err = mrv_plane_add(dev, &request, info->extack);
	ib_device_put(&dev->ibdev);
	return err;
}

int mra_plane_del(struct sk_buff *skb, struct genl_info *info)
{
	struct mrv_device *dev;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, METAROCE_A_NETDEV))
		return -EINVAL;
	dev = mra_device_to_change(info);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	err = mrv_plane_del(dev, nla_data(info->attrs[METAROCE_A_NETDEV]), info->extack);
	ib_device_put(&dev->ibdev);
	return err;
}
