/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* All that differs between the kernels that we support, which Kbuild names. */
#ifndef METAROCE_COMPAT_H
#define METAROCE_COMPAT_H

#include <generated/uapi/linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* The last parameter of ib_device_ops.create_cq, and the udata in it. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
#define COMPAT_CQ_ARGS		uverbs_attr_bundle
#define compat_cq_udata(args)	((args) ? &(args)->driver_udata : NULL)
#else
#define COMPAT_CQ_ARGS		ib_udata
#define compat_cq_udata(args)	(args)
#endif

/* Ends the parameters of devlink_param.set. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0)
#define COMPAT_PARAM_SET_ARGS(ctx) \
	struct devlink_param_gset_ctx *ctx, struct netlink_ext_ack *extack
#else
#define COMPAT_PARAM_SET_ARGS(ctx) struct devlink_param_gset_ctx *ctx
#endif

/* Defines a devlink instance's operations, and those of its ports, which were once among them. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 5, 0)
#define COMPAT_DEVLINK_OPS(ops, port_ops, ...)	\
	static const struct devlink_ops ops;	\
	static const struct devlink_port_ops port_ops = { __VA_ARGS__ }
#define compat_devlink_port_register(devlink, port, index, port_ops) \
	devlink_port_register_with_ops(devlink, port, index, &(port_ops))
#else
#define COMPAT_DEVLINK_OPS(ops, port_ops, ...) \
	static const struct devlink_ops ops = { __VA_ARGS__ }
#define compat_devlink_port_register(devlink, port, index, port_ops) \
	devlink_port_register(devlink, port, index)
#endif

/* The attributes of a generic netlink dump's request. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 6, 0)
#define compat_dump_attrs(cb)	(genl_info_dump(cb)->attrs)
#else
#define compat_dump_attrs(cb)	(genl_dumpit_info(cb)->attrs)
#endif

#endif /* METAROCE_COMPAT_H */
