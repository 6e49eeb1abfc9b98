// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module: a NIC on Linux, with verbs, the operator's interface and the soft back end. */
#include <linux/module.h>
#include <rdma/rdma_netlink.h>

#include "admin/admin.h"
#include "host/host.h"
#include "release.h"
#include "soft/soft.h"
#include "verbs/device.h"

static int __init metaroce_init(void)
{
	int err;

	mra_params_init();
	err = mrh_init();
	if (err)
		return err;
	err = mrv_init(&mra_admin);
	if (err)
		goto err_host;
	err = mra_parents_init();
	if (err)
		goto err_verbs;
	err = mra_netlink_init();
	if (err)
		goto err_parents;
	err = mrs_init();
	if (err)
		goto err_netlink;
	mra_bpf_init();
	return 0;

err_netlink:
	mra_netlink_exit();
err_parents:
	mra_parents_exit();
err_verbs:
	mrv_exit();
err_host:
	mrh_exit();
	return err;
}

static void __exit metaroce_exit(void)
{
	mrs_exit();
	mra_netlink_exit();
	mra_parents_exit();
	mrv_exit();
	mrh_exit();
}

module_init(metaroce_init);
module_exit(metaroce_exit);

MODULE_DESCRIPTION("Meta-RoCE software RDMA driver");
MODULE_VERSION(METAROCE_RELEASE);
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_RDMA_LINK("metaroce");
MODULE_SOFTDEP("pre: crc32");
