// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What monitoring tools expect in the sysfs of any RDMA device: a type, a firmware version
 * and InfiniBand's port counters. ib_core fetches those by a management datagram.
 */
#include <rdma/ib_pma.h>

#include "release.h"
#include "device.h"

#define TEXT_ATTRIBUTE(name, text)							\
	static ssize_t name##_show(struct device *device, struct device_attribute *attr,\
				   char *buf)						\
	{										\
		return sysfs_emit(buf, text "\n");					\
	}										\
	static DEVICE_ATTR_RO(name)

TEXT_ATTRIBUTE(hca_type, "MetaRoCE");
TEXT_ATTRIBUTE(board_id, KBUILD_MODNAME);
TEXT_ATTRIBUTE(hw_rev, "0");

static struct attribute *attributes[] = {
	&dev_attr_hca_type.attr, &dev_attr_board_id.attr, &dev_attr_hw_rev.attr, NULL,
};

static const struct attribute_group group = { .attrs = attributes };

/* The driver stands in for firmware. Its release has three numbers, of 16 bits each. */
u64 mrv_firmware_version(void)
{
	u16 major, minor, patch;

	if (sscanf(METAROCE_RELEASE, "%hu.%hu.%hu", &major, &minor, &patch) != 3)
		return 0;
	return (u64)major << 32 | (u32)minor << 16 | patch;
}

static void mrv_get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	strscpy(text, METAROCE_RELEASE, IB_FW_VERSION_NAME_MAX);
}

/* Data is counted in words of four bytes. */
static void fill_traffic(struct mrn_device *nic, struct ib_pma_portcounters_ext *to)
{
	struct mrn_totals totals;

	mrn_device_totals(nic, &totals);
	to->port_xmit_data = cpu_to_be64(totals.counters[MRT_C_TX_BYTES] / 4);
	to->port_rcv_data = cpu_to_be64(totals.counters[MRT_C_RX_BYTES] / 4);
	to->port_xmit_packets = cpu_to_be64(totals.counters[MRT_C_TX_PACKETS]);
	to->port_rcv_packets = cpu_to_be64(totals.counters[MRT_C_RX_PACKETS]);
}

/*
 * InfiniBand's error counters are narrow, and saturate. These events belong to no connection, so
 * the device's own counters have them all.
 */
static void fill_errors(struct mrv_device *dev, struct ib_pma_portcounters *to)
{
	const atomic64_t *counters = dev->nic.counters;

	to->link_downed_counter = min_t(u32, READ_ONCE(dev->times_down), U8_MAX);
	to->port_rcv_errors = cpu_to_be16(min_t(u64, atomic64_read(&counters[MRT_C_RX_BAD_CRC]),
						U16_MAX));
	to->port_xmit_discards = cpu_to_be16(min_t(u64, atomic64_read(&counters[MRT_C_TX_DROPPED]),
						   U16_MAX));
}

/*
 * Answers only ib_core's own queries, for sysfs. A datagram from the network has a @wc, and is
 * left to the MAD layer.
 */
static int mrv_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
			   const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			   size_t *out_size, u16 *out_pkey_index)
{
	void *data = ((struct ib_pma_mad *)out)->data;

	if (wc || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    in->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;

	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO)
		((struct ib_class_port_info *)data)->capability_mask =
			IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF;
	else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT)
		fill_traffic(mrv_nic(ibdev), data);
	else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS)
		fill_errors(mrv_device(ibdev), data);
	else
		return IB_MAD_RESULT_SUCCESS;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops mrv_monitor_ops = {
	.device_group = &group,
	.get_dev_fw_str = mrv_get_dev_fw_str,
	.process_mad = mrv_process_mad,
};
