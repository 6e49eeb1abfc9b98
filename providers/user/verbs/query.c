// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the device and its port say of themselves. */
#include "../../../kernel/verbs/attributes.h"
#include "verbs.h"

struct mru_port mru_port_now(struct mru_member *member)
{
	struct mru_port port;

	rcu_read_lock();
	port = *mru_port(&member->dev);
	rcu_read_unlock();
	return port;
}

/* The program's structure may be of an older or a newer release than ours. */
static int copy_attr(void *to, size_t room, const void *from, size_t len)
{
	memset(to, 0, room);
	memcpy(to, from, min(room, len));
	return 0;
}

int mru_query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		     struct ibv_device_attr_ex *attr, size_t size)
{
	const u32 capabilities = IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_PORT_ACTIVE_EVENT |
				 IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
				 IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_MEM_MGT_EXTENSIONS |
				 IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B;
	__be64 guid = mru_port_now(mru_member_of(context)).guid;
	const struct ibv_device_attr_ex ours = {
		.orig_attr = {
			MRV_DEVICE_LIMITS,
			.fw_ver = RELEASE,
			.node_guid = guid,
			.sys_image_guid = guid,
			.page_size_cap = 0x7ffff000,
			.device_cap_flags = capabilities,
			.max_sge = METAROCE_MAX_SGE,
			.atomic_cap = IBV_ATOMIC_HCA,
			.phys_port_cnt = 1,
		},
		.device_cap_flags_ex = capabilities,
		.phys_port_cnt_ex = 1,
	};

	if ((input && input->comp_mask) || size < sizeof(ours.orig_attr))
		return EINVAL;
	return copy_attr(attr, size, &ours, sizeof(ours));
}

int mru_query_port(struct ibv_context *context, u8 number, struct ibv_port_attr *attr, size_t size)
{
	const struct mru_port port = mru_port_now(mru_member_of(context));
	const struct mrn_rate *rate = mrn_rate_below(port.gbps);
	bool up = mru_port_is_up(&port);
	const struct ibv_port_attr ours = {
		.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN,
		.phys_state = up ? MRU_PHYS_LINK_UP : MRU_PHYS_DISABLED,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = fls(mru_port_payload(&mru_member_of(context)->dev, &port)) - 8,
		.gid_tbl_len = MRU_MAX_GIDS,
		.port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
		.max_msg_sz = MRN_MAX_MESSAGE,
		.pkey_tbl_len = 1,
		.max_vl_num = 1,
		.active_width = rate->width,
		.active_speed = rate->speed,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = IBV_QPF_GRH_REQUIRED,
	};

	return number == MRU_PORT_NUM ? copy_attr(attr, size, &ours, sizeof(ours)) : EINVAL;
}

/* ENODATA for a free entry, whose GID is then zero. */
int mru_query_gid(struct ibv_context *context, u32 port, u32 index, struct ibv_gid_entry *entry)
{
	struct mru_gid gid;

	if (port != MRU_PORT_NUM || index >= MRU_MAX_GIDS)
		return EINVAL;
	rcu_read_lock();
	gid = mru_port(&mru_member_of(context)->dev)->gids[index];
	rcu_read_unlock();
	*entry = (struct ibv_gid_entry){
		.gid_index = index,
		.port_num = port,
		.gid_type = IBV_GID_TYPE_ROCE_V2,
		.ndev_ifindex = gid.ifindex,
	};
	memcpy(&entry->gid, &gid.addr, sizeof(entry->gid));
	return gid.ifindex ? 0 : ENODATA;
}

/* Returns how many there are, or a negative errno. */
ssize_t mru_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t room,
			    size_t entry_size)
{
	struct ibv_gid_entry entry;
	size_t count = 0;

	for (u32 index = 0; index < MRU_MAX_GIDS; index++) {
		if (mru_query_gid(context, MRU_PORT_NUM, index, &entry))
			continue;
		if (count == room)
			return -EINVAL;
		copy_attr((u8 *)entries + count++ * entry_size, entry_size, &entry, sizeof(entry));
	}
	return count;
}
