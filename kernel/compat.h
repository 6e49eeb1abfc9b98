/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * All that differs between kernels.
 *
 * Distributions backport interfaces, so nothing here goes by a version number.
 * Kbuild has probe.sh read two kinds of line from this file's comments. Each
 * gives a name, one of the kernel's headers, and an extended regular expression
 * that is matched against that header, with all white space made one blank.
 * If it matches, a PROBE line defines the name as a macro. If it does not, a NEED
 * line stops the build and names what is missing.
 *
 *	NEED rdma_link_register rdma/rdma_netlink.h rdma_link_register\(
 *	NEED ib_umem_get rdma/ib_umem.h ib_umem_get(_va)?\(
 *	NEED ib_device_ops.resize_cq rdma/ib_verbs.h \(\*resize_(user_)?cq\)
 *	NEED ib_device_ops.post_send rdma/ib_verbs.h \(\*post_send\)
 *	NEED ib_copy_qp_attr_to_user rdma/ib_marshall.h ib_copy_qp_attr_to_user\(
 *	NEED devlink_alloc_ns net/devlink.h devlink_alloc_ns\(
 *	NEED GENL_REQ_ATTR_CHECK net/genetlink.h define GENL_REQ_ATTR_CHECK
 *	NEED NF_NETDEV_EGRESS uapi/linux/netfilter.h NF_NETDEV_EGRESS
 *	NEED find_nth_bit linux/find.h find_nth_bit\(
 *	NEED skb_fill_page_desc_noacc linux/skbuff.h skb_fill_page_desc_noacc\(
 *	NEED skb_recv_udp net/udp.h skb_recv_udp\(
 *	NEED set_active_memcg linux/sched/mm.h set_active_memcg\(
 */
#ifndef METAROCE_COMPAT_H
#define METAROCE_COMPAT_H

/* PROBE HAVE_LINUX_UNALIGNED linux/unaligned.h get_unaligned */
#ifdef HAVE_LINUX_UNALIGNED
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* Timers */

/* PROBE HAVE_HRTIMER_SETUP linux/hrtimer.h void hrtimer_setup\( */
#ifndef HAVE_HRTIMER_SETUP
#define hrtimer_setup(timer, callback, clock, mode) do {	\
	hrtimer_init(timer, clock, mode);			\
	(timer)->function = (callback);				\
} while (0)
#endif

/* PROBE HAVE_TIMER_DELETE_SYNC linux/timer.h int timer_delete_sync\( */
#ifndef HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync del_timer_sync
#endif

/* ib_core */

/*
 * The last parameter of ib_device_ops.create_cq, and the udata in it.
 * PROBE HAVE_CQ_BUNDLE rdma/ib_verbs.h \(\*create_cq\)\([^;]*uverbs_attr_bundle
 */
#ifdef HAVE_CQ_BUNDLE
#define COMPAT_CQ_ARGS		uverbs_attr_bundle
#define compat_cq_udata(args)	((args) ? &(args)->driver_udata : NULL)
#else
#define COMPAT_CQ_ARGS		ib_udata
#define compat_cq_udata(args)	(args)
#endif

/* PROBE HAVE_RESIZE_USER_CQ rdma/ib_verbs.h \(\*resize_user_cq\) */
#ifdef HAVE_RESIZE_USER_CQ
#define COMPAT_RESIZE_CQ resize_user_cq
#else
#define COMPAT_RESIZE_CQ resize_cq
#endif

/* PROBE HAVE_UNSIGNED_CQE rdma/ib_verbs.h \(\*resize_(user_)?cq\)\([^;]*unsigned int */
#ifdef HAVE_UNSIGNED_CQE
#define COMPAT_CQE unsigned int
#else
#define COMPAT_CQE int
#endif

/*
 * Ends the parameters of ib_device_ops.reg_user_mr. Without alloc_dmah we are given none.
 * PROBE HAVE_DMAH rdma/ib_verbs.h \(\*reg_user_mr\)\([^;]*ib_dmah
 */
#ifdef HAVE_DMAH
#define COMPAT_REG_MR_ARGS(udata) struct ib_dmah *dmah, struct ib_udata *udata
#else
#define COMPAT_REG_MR_ARGS(udata) struct ib_udata *udata
#endif

/* PROBE HAVE_UMEM_GET_VA rdma/ib_umem.h ib_umem_get_va\( */
#ifndef HAVE_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

/*
 * Ends the parameters of ib_device_ops.counter_bind_qp and counter_unbind_qp.
 * PROBE HAVE_COUNTER_PORT rdma/ib_verbs.h \(\*counter_bind_qp\)\([^;]*u32 port
 */
#ifdef HAVE_COUNTER_PORT
#define COMPAT_COUNTER_ARGS(qp) struct ib_qp *qp, u32 port
#else
#define COMPAT_COUNTER_ARGS(qp) struct ib_qp *qp
#endif

/*
 * Operations without which ib_core would allocate a counter of no size, and call NULL.
 * PROBE HAVE_COUNTER_INIT rdma/ib_verbs.h \(\*counter_init\)
 */
#ifdef HAVE_COUNTER_INIT
struct rdma_counter;

static inline void compat_counter_init(struct rdma_counter *counter)
{
}

#define COMPAT_COUNTER_OPS \
	.counter_init = compat_counter_init, .size_rdma_counter = sizeof(struct rdma_counter),
#else
#define COMPAT_COUNTER_OPS
#endif

/*
 * Keeps ib_core from announcing a port's state too. It would not do so for a bond.
 * PROBE HAVE_REPORT_PORT_EVENT rdma/ib_verbs.h \(\*report_port_event\)
 */
#ifdef HAVE_REPORT_PORT_EVENT
struct ib_device;
struct net_device;

static inline void compat_ignore_port_event(struct ib_device *ibdev, struct net_device *netdev,
					    unsigned long event)
{
}

#define COMPAT_PORT_OPS .report_port_event = compat_ignore_port_event,
#else
#define COMPAT_PORT_OPS
#endif

/* devlink and netlink */

/*
 * These end the parameters of devlink_param.get and set.
 * PROBE HAVE_PARAM_GET_EXTACK net/devlink.h \(\*get\)\(struct devlink [^;]*netlink_ext_ack
 * PROBE HAVE_PARAM_SET_EXTACK net/devlink.h \(\*set\)\(struct devlink [^;]*netlink_ext_ack
 */
#ifdef HAVE_PARAM_GET_EXTACK
#define COMPAT_PARAM_GET_ARGS(ctx) \
	struct devlink_param_gset_ctx *ctx, struct netlink_ext_ack *extack
#else
#define COMPAT_PARAM_GET_ARGS(ctx) struct devlink_param_gset_ctx *ctx
#endif

#ifdef HAVE_PARAM_SET_EXTACK
#define COMPAT_PARAM_SET_ARGS(ctx) \
	struct devlink_param_gset_ctx *ctx, struct netlink_ext_ack *extack
#else
#define COMPAT_PARAM_SET_ARGS(ctx) struct devlink_param_gset_ctx *ctx
#endif

/*
 * The value that devlink_param.validate is given, and a pointer to it.
 * PROBE HAVE_PARAM_POINTER net/devlink.h \(\*validate\)\([^;]*devlink_param_value [*]
 */
#ifdef HAVE_PARAM_POINTER
#define COMPAT_PARAM_VALUE(value)	union devlink_param_value *value
#define compat_param_value(value)	(value)
#else
#define COMPAT_PARAM_VALUE(value)	union devlink_param_value value
#define compat_param_value(value)	(&(value))
#endif

/*
 * Defines a devlink instance's operations, and those of its ports, which were once among them.
 * PROBE HAVE_PORT_OPS net/devlink.h struct devlink_port_ops \{[^}]*port_fn_state_get
 */
#ifdef HAVE_PORT_OPS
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

/* PROBE HAVE_GRACE_ARG net/devlink.h devlink_health_reporter_create\([^;]*graceful_period */
#ifdef HAVE_GRACE_ARG
#define compat_health_reporter_create(devlink, ops, priv) \
	devlink_health_reporter_create(devlink, ops, 0, priv)
#else
#define compat_health_reporter_create devlink_health_reporter_create
#endif

/*
 * The attributes of a generic netlink dump's request.
 * PROBE HAVE_GENL_INFO_DUMP net/genetlink.h genl_info_dump\(
 */
#ifdef HAVE_GENL_INFO_DUMP
#define compat_dump_attrs(cb)	(genl_info_dump(cb)->attrs)
#else
#define compat_dump_attrs(cb)	(genl_dumpit_info(cb)->attrs)
#endif

/* BPF */

/*
 * If it is defined, why this kernel cannot take congestion control algorithms.
 * PROBE HAVE_STRUCT_OPS_LINK linux/bpf.h \(\*reg\)\(void \*kdata, struct bpf_link
 */
#ifndef HAVE_STRUCT_OPS_LINK
#define COMPAT_LACKS_FOR_BPF "this kernel lacks BPF struct_ops for modules, as Linux 6.11 has them"
#elif !defined(CONFIG_BPF_SYSCALL) || !defined(CONFIG_BPF_JIT)
#define COMPAT_LACKS_FOR_BPF "this kernel lacks CONFIG_BPF_SYSCALL or CONFIG_BPF_JIT"
#elif !defined(CONFIG_DEBUG_INFO_BTF)
#define COMPAT_LACKS_FOR_BPF "this kernel lacks CONFIG_DEBUG_INFO_BTF"
#elif defined(MODULE) && !defined(CONFIG_DEBUG_INFO_BTF_MODULES)
#define COMPAT_LACKS_FOR_BPF "this kernel lacks CONFIG_DEBUG_INFO_BTF_MODULES"
#endif

/* Sockets and routes */

/* PROBE HAVE_SOCKADDR_UNSIZED linux/net.h kernel_bind\([^;]*sockaddr_unsized */
#ifdef HAVE_SOCKADDR_UNSIZED
#define COMPAT_SOCKADDR sockaddr_unsized
#else
#define COMPAT_SOCKADDR sockaddr
#endif

/*
 * Initialises the DSCP of a struct flowi4 from a TOS byte.
 * PROBE HAVE_FLOWI4_DSCP net/flow.h define flowi4_dscp
 */
#ifdef HAVE_FLOWI4_DSCP
#define COMPAT_FLOWI4_TOS(tos)	.flowi4_dscp = inet_dsfield_to_dscp(tos)
#else
#define COMPAT_FLOWI4_TOS(tos)	.flowi4_tos = (tos) & ~INET_ECN_MASK
#endif

/*
 * While IPv6 can be a module, the stub is what copes with its being disabled.
 * PROBE HAVE_IPV6_STUB net/ipv6_stubs.h ipv6_dst_lookup_flow
 */
#ifdef HAVE_IPV6_STUB
#define compat_ip6_dst_lookup_flow ipv6_stub->ipv6_dst_lookup_flow
#else
#define compat_ip6_dst_lookup_flow ip6_dst_lookup_flow
#endif

/*
 * Does a driver's freeing of a sent packet wait for the CPU that allocated it?
 * PROBE HAVE_DEFERRED_FREE net/hotdata.h skb_defer_nodes
 */
#ifdef HAVE_DEFERRED_FREE
#define COMPAT_DEFERS_FREE		true
#define compat_ubuf_set_ops(ubuf)	((ubuf)->ops = &msg_zerocopy_ubuf_ops)
#else
#define COMPAT_DEFERS_FREE		false
#define compat_ubuf_set_ops(ubuf)	do { } while (0)
#endif

#endif /* METAROCE_COMPAT_H */
