// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Every public function of libibverbs and libmetaroce that would call a provider or the
 * kernel. Each serves our device, and hands any other on.
 */
#include <sys/stat.h>

#include "../verbs/verbs.h"
#include "preload.h"

#define LIBIBVERBS	"libibverbs.so.1"
#define LIBMETAROCE	"libmetaroce.so.1"

#define DEFAULT_PKEY	0xffff

/* Of ibv_query_gid_type() */
#define GID_TYPE_ROCE_V1	0
#define GID_TYPE_ROCE_V2	1

/* Of ibv_query_qp_data_in_order(), since rdma-core 47 */
#define IN_ORDER_RETURN_CAPS	BIT(0)
#define IN_ORDER_DEVICE_ONLY	BIT(1)
#define IN_ORDER_CAPS		(BIT(0) | BIT(1))

/* Of ibv_reg_mr_ex(), since rdma-core 59 */
#define MR_HAS_IOVA	BIT(0)
#define MR_HAS_ADDR	BIT(1)

struct mr_request {
	size_t length;
	int access;
	u64 comp_mask;
	u64 iova;
	void *addr;
};

struct device_list {
	struct ibv_device **others;	/* libibverbs' own list, or NULL */
	struct ibv_device *devices[];
};

#define LIST(...) __VA_ARGS__

#define DISPATCH(library, type, function, symbol, context, parameters, arguments, ours, refusal) \
	REPLACE_AS(type, function, symbol, LIST parameters)					\
	{											\
		return !metarocedv_is_supported((context)->device) ?				\
		       ORIGINAL_OF(function, symbol, library)(LIST arguments) :		\
		       mru_is_inherited(context) ? (refusal) : (ours);				\
	}											\
	struct takes_the_semicolon

/* A verb that returns an errno; one that returns -1 and sets errno; one that makes an object. */
#define VERB(name, ...)		DISPATCH(LIBIBVERBS, int, replaced_##name, #name, __VA_ARGS__, EIO)
#define CALL(name, ...)		DISPATCH(LIBIBVERBS, int, replaced_##name, #name, __VA_ARGS__, \
					 fail_with(EIO))
#define MAKER(name, ...)	DISPATCH(LIBIBVERBS, void *, replaced_##name, #name, __VA_ARGS__, \
					 discard(NULL, EIO))
#define UNSUPPORTED		discard(NULL, EOPNOTSUPP)

static int fail_with(int err)
{
	if (err)
		errno = err;
	return err ? -1 : 0;
}

/* Devices */

REPLACE(struct ibv_device **, ibv_get_device_list, int *count)
{
	struct ibv_device **others;
	struct device_list *list;
	int listed = 0;

	mru_netlink_is_plain = true;
	others = ORIGINAL(ibv_get_device_list, LIBIBVERBS)(&listed);
	mru_netlink_is_plain = false;
	list = calloc(1, struct_size(list, devices, listed + 2));
	if (!list)
		return NULL;
	list->others = others;
	if (others)
		memcpy(list->devices, others, flex_array_size(list, devices, listed));
	list->devices[listed] = mru_list_device();
	listed += !!list->devices[listed];
	if (count)
		*count = listed;
	return list->devices;
}

REPLACE(void, ibv_free_device_list, struct ibv_device **devices)
{
	struct device_list *list = container_of(devices, struct device_list, devices);

	if (list->others)
		ORIGINAL(ibv_free_device_list, LIBIBVERBS)(list->others);
	free(list);
}

REPLACE(__be64, ibv_get_device_guid, struct ibv_device *device)
{
	struct mru_member *member;

	if (!metarocedv_is_supported(device))
		return ORIGINAL(ibv_get_device_guid, LIBIBVERBS)(device);
	member = mru_member_behind(device);
	return IS_ERR(member) ? 0 : mru_port_now(member).guid;
}

REPLACE(int, ibv_get_device_index, struct ibv_device *device)
{
	return metarocedv_is_supported(device) ? MRU_DEVICE_INDEX :
	       ORIGINAL(ibv_get_device_index, LIBIBVERBS)(device);
}

REPLACE(struct ibv_context *, ibv_open_device, struct ibv_device *device)
{
	return metarocedv_is_supported(device) ? mru_open_device(device) :
	       ORIGINAL(ibv_open_device, LIBIBVERBS)(device);
}

DISPATCH(LIBIBVERBS, int, replaced_ibv_close_device, "ibv_close_device", context,
	 (struct ibv_context *context), (context), mru_close_device(context), 0);
CALL(ibv_get_async_event, context, (struct ibv_context *context, struct ibv_async_event *event),
	(context, event), mru_get_async_event(context, event));

/* Queries */

static int query_gid(struct ibv_context *context, u8 port, int index, union ibv_gid *gid, int *type)
{
	struct ibv_gid_entry entry;
	int err = mru_query_gid(context, port, index, &entry);

	if (err == EINVAL)
		return fail_with(err);
	*gid = entry.gid;
	*type = err ? GID_TYPE_ROCE_V1 : GID_TYPE_ROCE_V2;
	return 0;
}

static int query_pkey(u8 port, int index, __be16 *pkey)
{
	*pkey = DEFAULT_PKEY;
	return fail_with(port == MRU_PORT_NUM && !index ? 0 : EINVAL);
}

/* In units of 100 Mbit/s. */
static int query_speed(struct ibv_context *context, u32 port, u64 *speed)
{
	*speed = 10 * mru_port_now(mru_member_of(context)).gbps;
	return port == MRU_PORT_NUM ? 0 : EINVAL;
}

VERB(ibv_query_device, context, (struct ibv_context *context, void *attr), (context, attr),
	mru_query_device(context, NULL, attr, sizeof(struct ibv_device_attr)));
VERB(ibv_query_port, context, (struct ibv_context *context, u8 port, void *attr),
	(context, port, attr),
	mru_query_port(context, port, attr, offsetof(struct ibv_port_attr, port_cap_flags2)));
VERB(ibv_query_port_speed, context, (struct ibv_context *context, u32 port, u64 *speed),
	(context, port, speed), query_speed(context, port, speed));
CALL(ibv_query_gid, context, (struct ibv_context *context, u8 port, int index, union ibv_gid *gid),
	(context, port, index, gid), query_gid(context, port, index, gid, &(int){ 0 }));
CALL(ibv_query_gid_type, context, (struct ibv_context *context, u8 port, u32 index, int *type),
	(context, port, index, type), query_gid(context, port, index, &(union ibv_gid){}, type));
VERB(_ibv_query_gid_ex, context,
	(struct ibv_context *context, u32 port, u32 index, struct ibv_gid_entry *entry, u32 flags,
	size_t size), (context, port, index, entry, flags, size),
	flags || size < sizeof(*entry) ? EINVAL : mru_query_gid(context, port, index, entry));
DISPATCH(LIBIBVERBS, ssize_t, replaced_query_gid_table, "_ibv_query_gid_table", context,
	 (struct ibv_context *context, void *entries, size_t room, u32 flags, size_t size),
	 (context, entries, room, flags, size),
	 flags ? -EINVAL : mru_query_gid_table(context, entries, room, size), -EIO);
CALL(ibv_query_pkey, context, (struct ibv_context *context, u8 port, int index, __be16 *pkey),
	(context, port, index, pkey), query_pkey(port, index, pkey));
CALL(ibv_get_pkey_index, context, (struct ibv_context *context, u8 port, __be16 pkey),
	(context, port, pkey),
	fail_with(port == MRU_PORT_NUM && pkey == DEFAULT_PKEY ? 0 : EINVAL));

/* Memory */

static struct ibv_mr *register_requested(struct ibv_pd *pd, const struct mr_request *request)
{
	if ((request->comp_mask | MR_HAS_IOVA) != (MR_HAS_IOVA | MR_HAS_ADDR))
		return UNSUPPORTED;
	return mru_reg_mr(pd, request->addr, request->length,
			  request->comp_mask & MR_HAS_IOVA ? request->iova :
			  (uintptr_t)request->addr,
			  request->access);
}

MAKER(ibv_alloc_pd, context, (struct ibv_context *context), (context), mru_alloc_pd(context));
VERB(ibv_dealloc_pd, pd->context, (struct ibv_pd *pd), (pd), mru_dealloc_pd(pd));
MAKER(ibv_reg_mr, pd->context, (struct ibv_pd *pd, void *addr, size_t length, int access),
	(pd, addr, length, access), mru_reg_mr(pd, addr, length, (uintptr_t)addr, access));
MAKER(ibv_reg_mr_iova, pd->context,
	(struct ibv_pd *pd, void *addr, size_t length, u64 iova, int access),
	(pd, addr, length, iova, access), mru_reg_mr(pd, addr, length, iova, access));
MAKER(ibv_reg_mr_iova2, pd->context,
	(struct ibv_pd *pd, void *addr, size_t length, u64 iova, u32 access),
	(pd, addr, length, iova, access), mru_reg_mr(pd, addr, length, iova, access));
MAKER(ibv_reg_mr_ex, pd->context, (struct ibv_pd *pd, struct mr_request *request), (pd, request),
	register_requested(pd, request));
CALL(ibv_rereg_mr, mr->context,
	(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access),
	(mr, flags, pd, addr, length, access), mru_rereg_mr(mr, flags, pd, addr, length, access));
VERB(ibv_dereg_mr, mr->context, (struct ibv_mr *mr), (mr), mru_dereg_mr(mr));

/* Completions */

MAKER(ibv_create_comp_channel, context, (struct ibv_context *context), (context),
	mru_create_comp_channel(context));
VERB(ibv_destroy_comp_channel, channel->context, (struct ibv_comp_channel *channel), (channel),
	mru_destroy_comp_channel(channel));
CALL(ibv_get_cq_event, channel->context,
	(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context),
	(channel, cq, cq_context), mru_get_cq_event(channel, cq, cq_context));
MAKER(ibv_create_cq, context,
	(struct ibv_context *context, int entries, void *cq_context, void *channel, int vector),
	(context, entries, cq_context, channel, vector),
	mru_create_cq(context, entries, cq_context, channel, vector));
VERB(ibv_resize_cq, cq->context, (struct ibv_cq *cq, int entries), (cq, entries),
	metaroce_resize_cq(cq, entries));
VERB(ibv_destroy_cq, cq->context, (struct ibv_cq *cq), (cq), metaroce_destroy_cq(cq));

/* Queues */

static int query_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, u32 flags)
{
	if (flags & ~(IN_ORDER_RETURN_CAPS | IN_ORDER_DEVICE_ONLY) ||
	    !metaroce_query_qp_data_in_order(qp, opcode, flags))
		return 0;
	return flags & IN_ORDER_RETURN_CAPS ? IN_ORDER_CAPS : 1;
}

MAKER(ibv_create_srq, pd->context, (struct ibv_pd *pd, struct ibv_srq_init_attr *attr), (pd, attr),
	metaroce_create_srq(pd, attr));
VERB(ibv_modify_srq, srq->context, (struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask),
	(srq, attr, mask), metaroce_modify_srq(srq, attr, mask));
VERB(ibv_query_srq, srq->context, (struct ibv_srq *srq, struct ibv_srq_attr *attr), (srq, attr),
	metaroce_query_srq(srq, attr));
VERB(ibv_destroy_srq, srq->context, (struct ibv_srq *srq), (srq), metaroce_destroy_srq(srq));
MAKER(ibv_create_qp, pd->context, (struct ibv_pd *pd, struct ibv_qp_init_attr *attr), (pd, attr),
	metaroce_create_qp(pd, attr));
VERB(ibv_modify_qp, qp->context, (struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask),
	(qp, attr, mask), mru_modify_qp(qp, attr, mask));
VERB(ibv_query_qp, qp->context,
	(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init),
	(qp, attr, mask, init), metaroce_query_qp(qp, attr, mask, init));
DISPATCH(LIBIBVERBS, int, replaced_query_order, "ibv_query_qp_data_in_order", qp->context,
	 (struct ibv_qp *qp, enum ibv_wr_opcode opcode, u32 flags), (qp, opcode, flags),
	 query_order(qp, opcode, flags), 0);
MAKER(ibv_qp_to_qp_ex, qp->context, (struct ibv_qp *qp), (qp),
	to_qp(qp)->verbs.comp_mask & VERBS_QP_EX ? &to_qp(qp)->verbs.qp_ex : NULL);
VERB(ibv_destroy_qp, qp->context, (struct ibv_qp *qp), (qp), metaroce_destroy_qp(qp));

/* Datagrams */

static struct ibv_ah *create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
					u8 port)
{
	struct ibv_ah_attr attr;

	if (mru_init_ah_from_wc(pd->context, port, wc, grh, &attr))
		return NULL;
	return mru_create_ah(pd, &attr);
}

MAKER(ibv_create_ah, pd->context, (struct ibv_pd *pd, struct ibv_ah_attr *attr), (pd, attr),
	mru_create_ah(pd, attr));
CALL(ibv_init_ah_from_wc, context,
	(struct ibv_context *context, u8 port, struct ibv_wc *wc, void *grh, void *attr),
	(context, port, wc, grh, attr), mru_init_ah_from_wc(context, port, wc, grh, attr));
MAKER(ibv_create_ah_from_wc, pd->context,
	(struct ibv_pd *pd, struct ibv_wc *wc, void *grh, u8 port),
	(pd, wc, grh, port), create_ah_from_wc(pd, wc, grh, port));
VERB(ibv_destroy_ah, ah->context, (struct ibv_ah *ah), (ah), mru_destroy_ah(ah));
VERB(ibv_attach_mcast, qp->context, (struct ibv_qp *qp, const union ibv_gid *gid, u16 lid),
	(qp, gid, lid), ibv_cmd_attach_mcast(qp, gid, lid));
VERB(ibv_detach_mcast, qp->context, (struct ibv_qp *qp, const union ibv_gid *gid, u16 lid),
	(qp, gid, lid), ibv_cmd_detach_mcast(qp, gid, lid));

/* What the kernel device lacks too, and sharing objects between processes */

MAKER(ibv_reg_dmabuf_mr, pd->context,
	(struct ibv_pd *pd, u64 offset, size_t length, u64 iova, int fd, int access),
	(pd, offset, length, iova, fd, access), UNSUPPORTED);
MAKER(ibv_alloc_buf, pd->context, (struct ibv_pd *pd, size_t size, void *buffer),
	(pd, size, buffer), UNSUPPORTED);
MAKER(ibv_alloc_dmah, context, (struct ibv_context *context, void *attr), (context, attr),
	UNSUPPORTED);
MAKER(ibv_create_comp_cntr, context, (struct ibv_context *context, void *attr), (context, attr),
	UNSUPPORTED);
VERB(_ibv_query_comp_cntr_caps, context, (struct ibv_context *context, void *caps, size_t size),
	(context, caps, size), EOPNOTSUPP);
VERB(ibv_query_ece, qp->context, (struct ibv_qp *qp, void *ece), (qp, ece), EOPNOTSUPP);
VERB(ibv_set_ece, qp->context, (struct ibv_qp *qp, void *ece), (qp, ece), EOPNOTSUPP);
MAKER(ibv_import_pd, context, (struct ibv_context *context, u32 handle), (context, handle),
	UNSUPPORTED);
MAKER(ibv_import_dm, context, (struct ibv_context *context, u32 handle), (context, handle),
	UNSUPPORTED);
MAKER(ibv_import_mr, pd->context, (struct ibv_pd *pd, u32 handle), (pd, handle), UNSUPPORTED);

/* A kernel device's descriptor is a character device, and ours is not. */
REPLACE(struct ibv_context *, ibv_import_device, int cmd_fd)
{
	struct stat status;

	if (!fstat(cmd_fd, &status) && !S_ISCHR(status.st_mode))
		return UNSUPPORTED;
	return ORIGINAL(ibv_import_device, LIBIBVERBS)(cmd_fd);
}

/* <infiniband/metarocedv.h>. In this library the plain names are macros for our own copies. */

REPLACE_AS(bool, replaced_is_supported, "metarocedv_is_supported", struct ibv_device *device)
{
	return metarocedv_is_supported(device) ||
	       ORIGINAL_OF(replaced_is_supported, "metarocedv_is_supported", LIBMETAROCE)(device);
}

DISPATCH(LIBMETAROCE, void *, replaced_dv_create_qp, "metarocedv_create_qp", context,
	 (struct ibv_context *context, void *attr, const void *dv_attr), (context, attr, dv_attr),
	 metarocedv_create_qp(context, attr, dv_attr), discard(NULL, EIO));
DISPATCH(LIBMETAROCE, int, replaced_dv_add_addresses, "metarocedv_add_addresses", qp->context,
	 (struct ibv_qp *qp, const void *addresses, u32 count), (qp, addresses, count),
	 metarocedv_add_addresses(qp, addresses, count), EIO);
DISPATCH(LIBMETAROCE, int, replaced_dv_reset_tag, "metarocedv_reset_tag", qp->context,
	 (struct ibv_qp *qp, u32 sq_psn, u32 rq_psn), (qp, sq_psn, rq_psn),
	 metarocedv_reset_tag(qp, sq_psn, rq_psn), EIO);
DISPATCH(LIBMETAROCE, int, replaced_dv_post_recv, "metarocedv_post_recv", qp->context,
	 (struct ibv_qp *qp, struct ibv_recv_wr *wr, u32 flags, struct ibv_recv_wr **bad),
	 (qp, wr, flags, bad), metarocedv_post_recv(qp, wr, flags, bad), (*bad = wr, EIO));
DISPATCH(LIBMETAROCE, void, replaced_dv_read_imm, "metarocedv_wr_rdma_read_imm",
	 qp->qp_base.context, (struct ibv_qp_ex *qp, u32 rkey, u64 addr, __be32 imm),
	 (qp, rkey, addr, imm), metarocedv_wr_rdma_read_imm(qp, rkey, addr, imm), (void)0);
