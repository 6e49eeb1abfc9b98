// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Every size, offset and number in kernel/dsc/hw.h is that of the kernel's own headers. */

#include <linux/io.h>
#include <stdio.h>

#include <ionic_if.h>
#include <ionic_regs.h>

#include "../../../kernel/dsc/hw.h"

static int tests, failures;

static void same(const char *name, u64 ours, u64 theirs)
{
	if (ours != theirs) {
		printf("# %s is %llu, and should be %llu\n", name, (unsigned long long)ours,
		       (unsigned long long)theirs);
		failures++;
	}
}

#define SIZE_OF(type, field)	sizeof(((type *)0)->field)
#define SAME(ours, theirs)	same(#ours, ours, theirs)
#define SIZE(ours, theirs)	SAME(sizeof(struct mrd_##ours), sizeof(theirs))
#define FIELD(ours, a, theirs, b) do {					\
	SAME(offsetof(struct mrd_##ours, a), offsetof(theirs, b));	\
	SAME(SIZE_OF(struct mrd_##ours, a), SIZE_OF(theirs, b));	\
} while (0)
#define CMD(a, name, b)		FIELD(cmd, a, struct ionic_##name##_cmd, b)
#define COMP(a, name, b)	FIELD(comp, a, struct ionic_##name##_comp, b)
#define REG(name, field)	SAME(MRD_REG_##name, offsetof(union ionic_dev_regs, field))
#define OP(name)		SAME(MRD_OP_##name, IONIC_CMD_##name)

static void registers(void)
{
	struct ionic_doorbell bell = { .p_index = 0x1234, .qid_lo = 0xef, .qid_hi = 0xabcd };
	u64 word;

	SAME(MRD_DMA_BITS, IONIC_ADDR_LEN);
	SAME(MRD_REGS_SIZE, IONIC_BAR0_SIZE);
	REG(SIGNATURE, info.signature);
	REG(FW_STATUS, info.fw_status);
	REG(FW_VERSION, info.fw_version);
	REG(CMD_DOORBELL, devcmd.doorbell);
	REG(CMD_DONE, devcmd.done);
	REG(CMD, devcmd.cmd);
	REG(CMD_COMP, devcmd.comp);
	REG(CMD_DATA, devcmd.data);
	SAME(MRD_REG_VECTORS, IONIC_BAR0_INTR_CTRL_OFFSET);
	SAME(MRD_SIGNATURE, IONIC_DEV_INFO_SIGNATURE);
	SAME(MRD_FW_VERSION_LEN, IONIC_DEVINFO_FWVERS_BUFLEN);
	SAME(MRD_FW_RUNNING, IONIC_FW_STS_F_RUNNING);
	SAME(MRD_CMD_DONE, IONIC_DEV_CMD_DONE);
	SAME(MRD_CMD_DATA_SIZE, SIZE_OF(union ionic_dev_cmd_regs, data));

	SIZE(vector_regs, struct ionic_intr);
	FIELD(vector_regs, coalesce, struct ionic_intr, coal_init);
	FIELD(vector_regs, mask, struct ionic_intr, mask);
	FIELD(vector_regs, credits, struct ionic_intr, credits);
	FIELD(vector_regs, mask_on_assert, struct ionic_intr, mask_assert);
	SAME(MRD_COALESCE_MAX, IONIC_INTR_CTRL_COAL_MAX);
	SAME(MRD_CREDITS_MASK, IONIC_INTR_CRED_COUNT_SIGNED);
	SAME(MRD_CREDITS_UNMASK, IONIC_INTR_CRED_UNMASK);
	SAME(MRD_CREDITS_RESTART, IONIC_INTR_CRED_RESET_COALESCE);

	memcpy(&word, &bell, sizeof(word));
	SAME(0xabcdefULL << MRD_DOORBELL_ID_SHIFT | 0x1234, word);
	SAME(MRD_DOORBELL_ID_MAX, IONIC_DBELL_QID_MASK);
}

static void opcodes(void)
{
	OP(IDENTIFY);
	OP(INIT);
	OP(RESET);
	OP(PORT_IDENTIFY);
	OP(PORT_INIT);
	OP(PORT_RESET);
	OP(PORT_SETATTR);
	OP(LIF_IDENTIFY);
	OP(LIF_INIT);
	OP(LIF_RESET);
	OP(LIF_GETATTR);
	OP(LIF_SETATTR);
	OP(RX_MODE_SET);
	OP(RX_FILTER_ADD);
	OP(RX_FILTER_DEL);
	OP(Q_IDENTIFY);
	OP(Q_INIT);
	OP(Q_CONTROL);
	SAME(MRD_STATUS_AGAIN, IONIC_RC_EAGAIN);
	SAME(MRD_STATUS_EXISTS, IONIC_RC_EEXIST);
}

static void arguments(void)
{
	SAME(MRD_Q_ADMIN, IONIC_QTYPE_ADMINQ);
	SAME(MRD_Q_NOTIFY, IONIC_QTYPE_NOTIFYQ);
	SAME(MRD_Q_RX, IONIC_QTYPE_RXQ);
	SAME(MRD_Q_TX, IONIC_QTYPE_TXQ);
	SAME(MRD_LIF_STATE, IONIC_LIF_ATTR_STATE);
	SAME(MRD_LIF_MTU, IONIC_LIF_ATTR_MTU);
	SAME(MRD_LIF_MAC, IONIC_LIF_ATTR_MAC);
	SAME(MRD_LIF_FEATURES, IONIC_LIF_ATTR_FEATURES);
	SAME(MRD_LIF_RSS, IONIC_LIF_ATTR_RSS);
	SAME(MRD_DEVICE_ID_VERSION, IONIC_DEV_IDENTITY_VERSION_2);
	SAME(MRD_LIF_ID_VERSION, IONIC_IDENTITY_VERSION_1);
	SAME(MRD_OS_LINUX, IONIC_OS_TYPE_LINUX);
	SAME(MRD_PORT_STATE, IONIC_PORT_ATTR_STATE);
	SAME(MRD_PORT_UP, IONIC_PORT_ADMIN_STATE_UP);
	SAME(MRD_LIF_QUIESCE, IONIC_LIF_QUIESCE);
	SAME(MRD_LINK_UP, IONIC_PORT_OPER_STATUS_UP);
	SAME(MRD_MATCH_MAC, IONIC_RX_FILTER_MATCH_MAC);
	SAME(MRD_F_RX_HASH, IONIC_ETH_HW_RX_HASH);
	SAME(MRD_F_RX_CSUM, IONIC_ETH_HW_RX_CSUM);
	SAME(MRD_F_TX_SG, IONIC_ETH_HW_TX_SG);
	SAME(MRD_F_TX_CSUM, IONIC_ETH_HW_TX_CSUM);
	SAME(MRD_RSS_KEY_SIZE, IONIC_RSS_HASH_KEY_SIZE);
	SAME(MRD_RSS_ALL_TYPES,
	     IONIC_RSS_TYPE_IPV4 | IONIC_RSS_TYPE_IPV4_TCP | IONIC_RSS_TYPE_IPV4_UDP |
	     IONIC_RSS_TYPE_IPV6 | IONIC_RSS_TYPE_IPV6_TCP | IONIC_RSS_TYPE_IPV6_UDP);
	SAME(MRD_MODE_UNICAST, IONIC_RX_MODE_F_UNICAST);
	SAME(MRD_MODE_MULTICAST, IONIC_RX_MODE_F_MULTICAST);
	SAME(MRD_MODE_BROADCAST, IONIC_RX_MODE_F_BROADCAST);
	SAME(MRD_MODE_PROMISC, IONIC_RX_MODE_F_PROMISC);
	SAME(MRD_MODE_ALLMULTI, IONIC_RX_MODE_F_ALLMULTI);
	SAME(MRD_QF_IRQ, IONIC_QINIT_F_IRQ);
	SAME(MRD_QF_ENABLE, IONIC_QINIT_F_ENA);
	SAME(MRD_QF_SG, IONIC_QINIT_F_SG);
	SAME(MRD_Q_DISABLE, IONIC_Q_DISABLE);
	SAME(MRD_Q_ENABLE, IONIC_Q_ENABLE);
}

static void commands(void)
{
	SIZE(cmd, union ionic_dev_cmd);
	SIZE(cmd, union ionic_adminq_cmd);
	CMD(opcode, admin, opcode);
	CMD(identify.version, dev_identify, ver);
	CMD(lif_identify.type, lif_identify, type);
	CMD(lif_identify.version, lif_identify, ver);
	CMD(init.info, port_init, info_pa);
	CMD(init.info, lif_init, info_pa);
	CMD(port_attr.port, port_setattr, index);
	CMD(port_attr.attr, port_setattr, attr);
	CMD(port_attr.state, port_setattr, state);
	CMD(lif_attr.attr, lif_getattr, attr);
	CMD(lif_attr.attr, lif_setattr, attr);
	CMD(lif_attr.lif, lif_setattr, index);
	CMD(lif_attr.state, lif_setattr, state);
	CMD(lif_attr.mtu, lif_setattr, mtu);
	CMD(lif_attr.mac, lif_setattr, mac);
	CMD(lif_attr.features, lif_setattr, features);
	CMD(lif_attr.rss.types, lif_setattr, rss.types);
	CMD(lif_attr.rss.key, lif_setattr, rss.key);
	CMD(lif_attr.rss.table, lif_setattr, rss.addr);
	CMD(rx_mode.mode, rx_mode_set, rx_mode);
	CMD(filter_add.match, rx_filter_add, match);
	CMD(filter_add.mac, rx_filter_add, mac.addr);
	CMD(filter_del.id, rx_filter_del, filter_id);
	CMD(q_identify.type, q_identify, type);
	CMD(q_identify.version, q_identify, ver);
	CMD(q_init.type, q_init, type);
	CMD(q_init.version, q_init, ver);
	CMD(q_init.index, q_init, index);
	CMD(q_init.page, q_init, pid);
	CMD(q_init.vector, q_init, intr_index);
	CMD(q_init.flags, q_init, flags);
	CMD(q_init.cos, q_init, cos);
	CMD(q_init.order, q_init, ring_size);
	CMD(q_init.descs, q_init, ring_base);
	CMD(q_init.comps, q_init, cq_ring_base);
	CMD(q_init.lists, q_init, sg_ring_base);
	CMD(q_control.type, q_control, type);
	CMD(q_control.lif, q_control, lif_index);
	CMD(q_control.index, q_control, index);
	CMD(q_control.operation, q_control, oper);
}

static void completions(void)
{
	SIZE(comp, union ionic_dev_cmd_comp);
	SIZE(comp, union ionic_adminq_comp);
	SAME(MRD_COLOR, IONIC_COMP_COLOR_MASK);
	COMP(status, admin, status);
	COMP(index, admin, comp_index);
	COMP(color, admin, color);
	COMP(lif_hw_index, lif_init, hw_index);
	COMP(mac, lif_getattr, mac);
	COMP(features, lif_setattr, features);
	COMP(filter_id, rx_filter_add, filter_id);
	COMP(queue.hw_index, q_init, hw_index);
	COMP(queue.hw_type, q_init, hw_type);
}

static void identities(void)
{
	FIELD(driver_id, os, union ionic_drv_identity, os_type);
	FIELD(driver_id, version, union ionic_drv_identity, driver_ver_str);
	FIELD(device_id, vectors, union ionic_dev_identity, nintrs);
	FIELD(device_id, pages_per_lif, union ionic_dev_identity, ndbpgs_per_lif);
	FIELD(device_id, coalesce_mult, union ionic_dev_identity, intr_coal_mult);
	FIELD(device_id, coalesce_div, union ionic_dev_identity, intr_coal_div);
	FIELD(lif_id, rss_entries, union ionic_lif_identity, eth.rss_ind_tbl_sz);
	FIELD(lif_id, min_frame, union ionic_lif_identity, eth.min_frame_size);
	FIELD(lif_id, max_frame, union ionic_lif_identity, eth.max_frame_size);
	FIELD(lif_id, queues[MRD_Q_TX], union ionic_lif_identity,
	      eth.config.queue_count[IONIC_QTYPE_TXQ]);
	FIELD(port_id, config, union ionic_port_identity, config);
	FIELD(queue_id, version, union ionic_q_identity, version);
	FIELD(queue_id, list_size, union ionic_q_identity, sg_desc_sz);
	FIELD(queue_id, list_elems, union ionic_q_identity, max_sg_elems);
}

static void status_and_events(void)
{
	SAME(MRD_PORT_INFO_SIZE, DIV_ROUND_UP(sizeof(struct ionic_port_info), 4096) * 4096);
	SIZE(lif_info, struct ionic_lif_info);
	FIELD(lif_info, link_status, struct ionic_lif_info, status.link_status);
	FIELD(lif_info, link_mbps, struct ionic_lif_info, status.link_speed);
	FIELD(lif_info, rx_queue_disabled, struct ionic_lif_info, stats.rx_queue_disabled);
	FIELD(lif_info, rx_queue_empty, struct ionic_lif_info, stats.rx_queue_empty);
	SAME(MRD_NOTIFY_DESC_SIZE, sizeof(struct ionic_notifyq_cmd));
	SAME(MRD_EVENT_RESET, IONIC_EVENT_RESET);
	SIZE(event, union ionic_notifyq_comp);
	FIELD(event, id, struct ionic_notifyq_event, eid);
	FIELD(event, code, struct ionic_notifyq_event, ecode);
}

static void transmit_rings(void)
{
	const size_t list = MRD_LIST_ELEMS * sizeof(struct mrd_list_elem);

	SIZE(tx_desc, struct ionic_txq_desc);
	FIELD(tx_desc, cmd, struct ionic_txq_desc, cmd);
	FIELD(tx_desc, len, struct ionic_txq_desc, len);
	FIELD(tx_desc, vlan, struct ionic_txq_desc, vlan_tci);
	FIELD(tx_desc, csum_start, struct ionic_txq_desc, csum_start);
	FIELD(tx_desc, csum_offset, struct ionic_txq_desc, csum_offset);
	SAME(0xfedcba9876543ULL << MRD_TX_ADDR_SHIFT | 7 << MRD_TX_ELEMS_SHIFT | MRD_TX_CSUM,
	     encode_txq_desc_cmd(IONIC_TXQ_DESC_OPCODE_CSUM_PARTIAL, 0, 7, 0xfedcba9876543));
	FIELD(list_elem, addr, struct ionic_txq_sg_elem, addr);
	FIELD(list_elem, len, struct ionic_txq_sg_elem, len);
	SAME(list, sizeof(struct ionic_txq_sg_desc));
	SAME(list << MRD_TX_VERSION, sizeof(struct ionic_txq_sg_desc_v1));
	SIZE(comp, struct ionic_txq_comp);
	COMP(status, txq, status);
	COMP(index, txq, comp_index);
	COMP(color, txq, color);
}

static void receive_rings(void)
{
	SIZE(rx_desc, struct ionic_rxq_desc);
	FIELD(rx_desc, opcode, struct ionic_rxq_desc, opcode);
	FIELD(rx_desc, len, struct ionic_rxq_desc, len);
	FIELD(rx_desc, addr, struct ionic_rxq_desc, addr);
	SAME(MRD_RX_SCATTER, IONIC_RXQ_DESC_OPCODE_SG);
	FIELD(list_elem, addr, struct ionic_rxq_sg_elem, addr);
	FIELD(list_elem, len, struct ionic_rxq_sg_elem, len);
	SAME(MRD_LIST_ELEMS * sizeof(struct mrd_list_elem), sizeof(struct ionic_rxq_sg_desc));
	SIZE(rx_comp, struct ionic_rxq_comp);
	FIELD(rx_comp, status, struct ionic_rxq_comp, status);
	FIELD(rx_comp, elems, struct ionic_rxq_comp, num_sg_elems);
	FIELD(rx_comp, index, struct ionic_rxq_comp, comp_index);
	FIELD(rx_comp, hash, struct ionic_rxq_comp, rss_hash);
	FIELD(rx_comp, csum, struct ionic_rxq_comp, csum);
	FIELD(rx_comp, vlan, struct ionic_rxq_comp, vlan_tci);
	FIELD(rx_comp, len, struct ionic_rxq_comp, len);
	FIELD(rx_comp, csum_flags, struct ionic_rxq_comp, csum_flags);
	FIELD(rx_comp, type_color, struct ionic_rxq_comp, pkt_type_color);
	SAME(MRD_RX_TCP_OK, IONIC_RXQ_COMP_CSUM_F_TCP_OK);
	SAME(MRD_RX_UDP_OK, IONIC_RXQ_COMP_CSUM_F_UDP_OK);
	SAME(MRD_RX_UDP_BAD, IONIC_RXQ_COMP_CSUM_F_UDP_BAD);
	SAME(MRD_RX_TUNNEL, IONIC_PKT_TYPE_ENCAP_NON_IP);
}

static void run(const char *name, void (*group)(void))
{
	int before = failures;

	group();
	printf("%sok %d %s\n", failures > before ? "not " : "", ++tests, name);
}

#define RUN(group) run(#group, group)

int main(void)
{
	printf("TAP version 13\n");
	RUN(registers);
	RUN(opcodes);
	RUN(arguments);
	RUN(commands);
	RUN(completions);
	RUN(identities);
	RUN(status_and_events);
	RUN(transmit_rings);
	RUN(receive_rings);
	printf("1..%d\n", tests);
	return failures > 0;
}
