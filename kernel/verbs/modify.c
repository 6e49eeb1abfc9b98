// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The attributes of a QP, between ib_core's form and the NIC's. */
#include <rdma/ib_cache.h>

#include "qp.h"

#define UNSUPPORTED (~IB_QP_ATTR_STANDARD_BITS | IB_QP_ALT_PATH | IB_QP_CAP)

bool mrn_host_may_move(const struct mrn_qp *qp, enum mrn_qp_state state, u32 mask)
{
	return ib_modify_qp_is_ok((u32)qp->state, (u32)state, (u32)qp->type, mask);
}

static int resolve_address(struct mrv_device *dev, const struct metaroce_address *from,
			   struct mrn_end *end)
{
	const struct ib_gid_attr *gid;
	int err;

	if (from->kind > METAROCE_ADDRESS_DESTINATION || memchr_inv(from->reserved, 0,
								    sizeof(from->reserved)))
		return -EOPNOTSUPP;
	end->kind = from->kind;
	memcpy(&end->route.dst, from->dgid, sizeof(end->route.dst));
	if (from->kind == METAROCE_ADDRESS_DESTINATION)
		return 0;

	gid = rdma_get_gid_attr(&dev->ibdev, MRV_PORT, min_t(u32, from->sgid_index, INT_MAX));
	if (IS_ERR(gid))
		return -EINVAL;
	err = mrv_route_set_source(dev, &end->route, gid, true);
	rdma_put_gid_attr(gid);
	return err;
}

/* Leaves *@ends for kfree(), also on failure. Adds what the flags ask for to *@mask. */
static int read_addresses(struct mrv_device *dev, struct ib_udata *udata, struct mrn_end **ends,
			  u32 *count, int *mask)
{
	const struct metaroce_address __user *list;
	struct metaroce_address address;
	struct metaroce_modify_qp cmd;
	int err;

	err = mrv_read_command(udata, &cmd, sizeof(cmd));
	if (err || cmd.flags & ~METAROCE_MODIFY_RESET_TAG)
		return err ?: -EOPNOTSUPP;
	if (cmd.flags)
		*mask |= MRN_QP_RESET_TAG;
	if (cmd.num_addresses > 2 * METAROCE_MAX_ADDRESSES)
		return -ENOSPC;
	*ends = kcalloc(cmd.num_addresses, sizeof(**ends), GFP_KERNEL);
	if (!*ends)
		return -ENOMEM;

	list = u64_to_user_ptr(cmd.addresses);
	for (*count = 0; !err && *count < cmd.num_addresses; ++*count) {
		if (copy_from_user(&address, &list[*count], sizeof(address)))
			return -EFAULT;
		err = resolve_address(dev, &address, &(*ends)[*count]);
	}
	return err;
}

int mrv_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct mrv_device *dev = mrv_device(ibqp->device);
	struct mrn_qp_attr wanted = {};
	struct mrn_end *ends = NULL;
	u32 count = 0;
	int err;

	if (mask & UNSUPPORTED)
		return -EOPNOTSUPP;
	if ((mask & IB_QP_PKEY_INDEX) && attr->pkey_index)
		return -EINVAL;
	MRN_COPY_QP_ATTR(&wanted, attr);
	err = udata ? read_addresses(dev, udata, &ends, &count, &mask) : 0;
	if (!err && (mask & IB_QP_AV))
		err = mrv_av_from_attr(dev, &wanted.av, &attr->ah_attr, udata);
	if (!err)
		err = mrn_qp_modify(mrv_nic_qp(ibqp), &wanted, mask, ends, count);
	kfree(ends);
	return err;
}

int mrv_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_qp_init_attr *init)
{
	struct mrn_qp *qp = mrv_nic_qp(ibqp);
	struct mrn_qp_attr present;

	mrn_qp_query(qp, &present);
	*attr = (struct ib_qp_attr){
		.port_num = MRV_PORT,
		.cap.max_send_wr = qp->sq.ring.depth,
		.cap.max_recv_wr = qp->rq.ring.depth,
		.cap.max_send_sge = qp->sq.max_sge,
		.cap.max_recv_sge = qp->rq.max_sge,
		.cap.max_inline_data = qp->sq.max_inline,
	};
	MRN_COPY_QP_ATTR(attr, &present);
	mrv_av_to_attr(&present.av, &attr->ah_attr);
	*init = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->sq.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = MRV_PORT,
	};
	return 0;
}
