// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The netlink family, and its commands about a device as a whole. */
#include <linux/platform_device.h>

#include "netlink.h"

#define ADDRESS_POLICY NLA_POLICY_EXACT_LEN(sizeof(struct in6_addr))

static struct genl_family family;

int mra_dump_begin(struct mra_dump *dump, u8 command)
{
	dump->header = genlmsg_put(dump->skb, NETLINK_CB(dump->cb->skb).portid,
				   dump->cb->nlh->nlmsg_seq, &family, NLM_F_MULTI, command);
	return !dump->header ||
	       nla_put_string(dump->skb, METAROCE_A_DEVICE, dump->dev->ibdev.name);
}

int mra_dump_end(struct mra_dump *dump, bool overflowed)
{
	if (overflowed) {
		genlmsg_cancel(dump->skb, dump->header);
		return -EMSGSIZE;
	}
	genlmsg_end(dump->skb, dump->header);
	return 0;
}

/*
 * Calls @fill for each device, in the order of their indices. Between the parts of a dump,
 * cb->args holds the device's index, and the item and the part at which @fill stopped.
 */
int mra_dump(struct sk_buff *skb, struct netlink_callback *cb, int (*fill)(struct mra_dump *dump))
{
	const struct nlattr *name = compat_dump_attrs(cb)[METAROCE_A_DEVICE];
	struct mra_dump dump = { skb, cb };
	int err = 0;

	while (!err) {
		dump.dev = mra_device_get(sock_net(skb->sk), name ? nla_data(name) : NULL,
					  cb->args[0]);
		if (!dump.dev)
			break;
		dump.item = dump.dev->ibdev.index == cb->args[0] ? cb->args[1] : 0;
		dump.part = dump.dev->ibdev.index == cb->args[0] ? cb->args[2] : 0;
		err = fill(&dump);
		cb->args[0] = dump.dev->ibdev.index + !err;
		cb->args[1] = err ? dump.item : 0;
		cb->args[2] = err ? dump.part : 0;
		ib_device_put(&dump.dev->ibdev);
	}
	return err && (err != -EMSGSIZE || !skb->len) ? err : skb->len;
}

/* Returns the device that the request names, which the caller must put, or an ERR_PTR. */
static struct mrv_device *get_named_device(struct genl_info *info)
{
	struct mrv_device *dev;

	if (GENL_REQ_ATTR_CHECK(info, METAROCE_A_DEVICE))
		return ERR_PTR(-EINVAL);
	dev = mra_device_get(genl_info_net(info), nla_data(info->attrs[METAROCE_A_DEVICE]), 0);
	if (!dev)
		GENL_SET_ERR_MSG(info, "this network namespace has no such Meta-RoCE device");
	return dev ?: ERR_PTR(-ENODEV);
}

/* As get_named_device(), but a container must not change a device that it shares with its host. */
struct mrv_device *mra_device_to_change(struct genl_info *info)
{
	struct mrv_device *dev = get_named_device(info);

	if (IS_ERR(dev) || mra_belongs_to(dev, genl_info_net(info)))
		return dev;
	ib_device_put(&dev->ibdev);
	GENL_SET_ERR_MSG(info, "the device belongs to another network namespace");
	return ERR_PTR(-EACCES);
}

bool mra_put_prefix(struct sk_buff *skb, const struct mrn_prefix *prefix)
{
	struct nlattr *nest = nla_nest_start(skb, METAROCE_A_PREFIXES);

	return !nest || nla_put_in6_addr(skb, METAROCE_A_DST, &prefix->addr) ||
	       nla_put_u32(skb, METAROCE_A_PREFIX_LEN, prefix->len) || !nla_nest_end(skb, nest);
}

int mra_read_prefix(const struct nlattr *nest, struct mrn_prefix *prefix)
{
	const struct nlattr *len = nla_find_nested(nest, METAROCE_A_PREFIX_LEN);
	const struct nlattr *dst = nla_find_nested(nest, METAROCE_A_DST);

	if (!len || !dst)
		return -EINVAL;
	prefix->addr = nla_get_in6_addr(dst);
	prefix->len = nla_get_u32(len);
	return 0;
}

static int fill_device(struct mra_dump *dump)
{
	struct mrv_device *dev = dump->dev;
	struct mra_device *mra = dev->admin;
	struct sk_buff *skb = dump->skb;
	struct mrn_totals totals;
	struct mrv_plane *plane;
	bool full;

	mrn_device_totals(&dev->nic, &totals);
	full = mra_dump_begin(dump, METAROCE_CMD_DEVICE_GET) ||
	       nla_put_string(skb, METAROCE_A_DEVLINK, dev_name(&mra->pdev->dev)) ||
	       nla_put_string(skb, METAROCE_A_NETDEV, dev->netdev->name) ||
	       (READ_ONCE(dev->routed) && nla_put_flag(skb, METAROCE_A_ROUTED)) ||
	       (!mra_belongs_to(dev, sock_net(skb->sk)) && nla_put_flag(skb, METAROCE_A_SHARED)) ||
	       nla_put_u32(skb, METAROCE_A_UDP_PORT, READ_ONCE(dev->udp_port)) ||
	       nla_put_string(skb, METAROCE_A_ENCAPSULATION,
			      mrn_framing_name(READ_ONCE(dev->nic.framing))) ||
	       nla_put_u32(skb, METAROCE_A_KEYS, READ_ONCE(dev->nic.psp.present)) ||
	       nla_put_u32(skb, METAROCE_A_KEY_SLOT, READ_ONCE(dev->nic.psp.sending)) ||
	       nla_put_string(skb, METAROCE_A_ALGORITHM,
			      mra_algorithm_name(READ_ONCE(dev->nic.config.algorithm))) ||
	       nla_put(skb, METAROCE_A_RTT_HISTOGRAM, sizeof(totals.rtt_histogram),
		       totals.rtt_histogram) ||
	       nla_put(skb, METAROCE_A_CC_COUNTERS, sizeof(totals.cc_counters), totals.cc_counters);
	mrv_for_each_plane(plane, dev)
		full = full || mra_put_plane(skb, plane);
	return mra_dump_end(dump, full);
}

static int device_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	return mra_dump(skb, cb, fill_device);
}

static u32 u32_attr_or(const struct genl_info *info, int attribute, u32 otherwise)
{
	return info->attrs[attribute] ? nla_get_u32(info->attrs[attribute]) : otherwise;
}

static int reply_to_ping(struct genl_info *info, const struct mra_ping *ping)
{
	struct sk_buff *skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &family, 0, METAROCE_CMD_PING);
	if (!header ||
	    nla_put_string(skb, METAROCE_A_DEVICE, nla_data(info->attrs[METAROCE_A_DEVICE])) ||
	    nla_put_u64_64bit(skb, METAROCE_A_RTT, ping->rtt, METAROCE_A_PAD) ||
	    nla_put_u32(skb, METAROCE_A_ECHO_ERROR, ping->answer.error) ||
	    nla_put_u32(skb, METAROCE_A_PEER_FLOWS, ping->answer.flows) ||
	    nla_put_u32(skb, METAROCE_A_PEER_PORTS, ping->answer.ports)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static int ping_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct mra_ping ping = {
		.net = genl_info_net(info),
		.plane = u32_attr_or(info, METAROCE_A_PLANE, 0),
		.qpn = u32_attr_or(info, METAROCE_A_QPN, 0),
		.len = u32_attr_or(info, METAROCE_A_SIZE, 0),
		.timeout_ms = u32_attr_or(info, METAROCE_A_TIMEOUT_MS, MSEC_PER_SEC),
		.rationed = !netlink_net_capable(skb, CAP_NET_ADMIN),
	};
	u32 port = u32_attr_or(info, METAROCE_A_SRC_PORT, 0);
	struct mrv_device *dev;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, METAROCE_A_SRC) || GENL_REQ_ATTR_CHECK(info, METAROCE_A_DST))
		return -EINVAL;
	if (ping.len % 4) {
		GENL_SET_ERR_MSG(info, "the size must be a multiple of 4");
		return -EINVAL;
	}
	if (port && (port < MRT_ENTROPY_BASE || port > U16_MAX)) {
		GENL_SET_ERR_MSG(info, "the source port must be from 49152 to 65535");
		return -EINVAL;
	}
	ping.entropy = port;
	ping.route.src = nla_get_in6_addr(info->attrs[METAROCE_A_SRC]);
	ping.route.dst = nla_get_in6_addr(info->attrs[METAROCE_A_DST]);
	dev = get_named_device(info);
	if (IS_ERR(dev))
		return PTR_ERR(dev);
	err = mra_ping(dev, &ping);
	ib_device_put(&dev->ibdev);

	if (err == -EADDRNOTAVAIL)
		GENL_SET_ERR_MSG(info, "the source address is not one of the device's");
	else if (err == -EINVAL)
		GENL_SET_ERR_MSG(info, "too long for the route's MTU, or mixed IP versions");
	else if (err == -EADDRINUSE)
		GENL_SET_ERR_MSG(info, "a program had the device's UDP ports in this namespace");
	else if (err == -ENOKEY)
		GENL_SET_ERR_MSG(info, "PSP has no key");
	else if (err == -EBUSY)
		GENL_SET_ERR_MSG(info, "too many echo requests of unprivileged users are waiting");
	return err ?: reply_to_ping(info, &ping);
}

static int algorithm_get(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &family, 0, METAROCE_CMD_ALGORITHM_GET);
	if (!header || mra_put_algorithms(skb)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static const struct nla_policy prefix_policy[METAROCE_A_COUNT] = {
	[METAROCE_A_DST] = ADDRESS_POLICY,
	[METAROCE_A_PREFIX_LEN] = NLA_POLICY_MAX(NLA_U32, 128),
};

static const struct nla_policy setting_policy[METAROCE_A_COUNT] = {
	[METAROCE_A_NAME] = { .type = NLA_NUL_STRING },
	[METAROCE_A_VALUE] = { .type = NLA_NUL_STRING },
};

static const struct nla_policy policy[METAROCE_A_COUNT] = {
	[METAROCE_A_DEVICE] = { .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 },
	[METAROCE_A_NETDEV] = { .type = NLA_NUL_STRING, .len = ALTIFNAMSIZ - 1 },
	[METAROCE_A_UDP_PORT] = { .type = NLA_U32 },
	[METAROCE_A_QPN] = { .type = NLA_U32 },
	[METAROCE_A_SRC] = ADDRESS_POLICY,
	[METAROCE_A_DST] = ADDRESS_POLICY,
	[METAROCE_A_PLANE] = NLA_POLICY_MAX(NLA_U32, MRT_MAX_PORTS - 1),
	[METAROCE_A_SRC_PORT] = { .type = NLA_U32 },
	[METAROCE_A_SIZE] = NLA_POLICY_MAX(NLA_U32, MRT_MAX_MTU),
	[METAROCE_A_TIMEOUT_MS] = NLA_POLICY_RANGE(NLA_U32, 1, METAROCE_MAX_PING_TIMEOUT_MS),
	[METAROCE_A_PROFILE] = { .type = NLA_NUL_STRING, .len = METAROCE_PROFILE_NAME_LEN - 1 },
	[METAROCE_A_PREFIXES] = NLA_POLICY_NESTED(prefix_policy),
	[METAROCE_A_SETTINGS] = NLA_POLICY_NESTED(setting_policy),
	[METAROCE_A_ENCAPSULATION] = { .type = NLA_NUL_STRING },
	[METAROCE_A_KEY_SLOT] = NLA_POLICY_MAX(NLA_U32, MRN_KEY_SLOTS - 1),
	[METAROCE_A_KEY] = NLA_POLICY_EXACT_LEN(MRN_MASTER_LEN),
};

static const struct genl_small_ops ops[] = {
	{ .cmd = METAROCE_CMD_DEVICE_GET, .dumpit = device_dump },
	{ .cmd = METAROCE_CMD_CONN_GET, .dumpit = mra_conn_dump },
	{ .cmd = METAROCE_CMD_PING, .doit = ping_doit },
	{ .cmd = METAROCE_CMD_PROFILE_GET, .dumpit = mra_profile_dump },
	{ .cmd = METAROCE_CMD_PROFILE_SET, .doit = mra_profile_set, .flags = GENL_ADMIN_PERM },
	{ .cmd = METAROCE_CMD_PROFILE_DEL, .doit = mra_profile_del, .flags = GENL_ADMIN_PERM },
	{ .cmd = METAROCE_CMD_PLANE_ADD, .doit = mra_plane_add, .flags = GENL_ADMIN_PERM },
	{ .cmd = METAROCE_CMD_PLANE_DEL, .doit = mra_plane_del, .flags = GENL_ADMIN_PERM },
	{ .cmd = METAROCE_CMD_SETTINGS_GET, .dumpit = mra_settings_dump },
	{ .cmd = METAROCE_CMD_SETTINGS_SET, .doit = mra_settings_set, .flags = GENL_ADMIN_PERM },
	{ .cmd = METAROCE_CMD_ALGORITHM_GET, .doit = algorithm_get },
	{ .cmd = METAROCE_CMD_KEY_SET, .doit = mra_key_change, .flags = GENL_ADMIN_PERM },
	{ .cmd = METAROCE_CMD_KEY_USE, .doit = mra_key_change, .flags = GENL_ADMIN_PERM },
};

static struct genl_family family = {
	.name = METAROCE_GENL_NAME,
	.version = METAROCE_GENL_VERSION,
	.maxattr = METAROCE_A_COUNT - 1,
	.policy = policy,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.small_ops = ops,
	.n_small_ops = ARRAY_SIZE(ops),
};

int mra_netlink_init(void)
{
	return genl_register_family(&family);
}

void mra_netlink_exit(void)
{
	genl_unregister_family(&family);
}
