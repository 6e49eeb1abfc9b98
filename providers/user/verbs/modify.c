// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The attributes of a QP, between the form of verbs and the NIC's. */
#include "verbs.h"

#define STANDARD_BITS	(BIT(21) - 1)
#define UNSUPPORTED	(~STANDARD_BITS | IBV_QP_ALT_PATH | IBV_QP_CAP)

/* The attributes that a change of state must have, and those that it may. */
struct transition {
	bool exists;
	u32 rc_needs, rc_takes;
	u32 ud_needs, ud_takes;
};

#define INIT_RC		(IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define INIT_UD		(IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY)
#define RUNNING_RC	(IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | \
			 IBV_QP_PATH_MIG_STATE)
#define RUNNING_UD	(IBV_QP_CUR_STATE | IBV_QP_QKEY)

/* Besides those to RESET and to ERR, which take none. The NIC refuses SQD itself. */
static const struct transition transitions[IBV_QPS_ERR + 1][IBV_QPS_ERR + 1] = {
	[IBV_QPS_RESET][IBV_QPS_INIT] = { true, INIT_RC, 0, INIT_UD, 0 },
	[IBV_QPS_INIT][IBV_QPS_INIT] = { true, 0, INIT_RC, 0, INIT_UD },
	[IBV_QPS_INIT][IBV_QPS_RTR] = {
		true,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX,
		0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY,
	},
	[IBV_QPS_RTR][IBV_QPS_RTS] = {
		true,
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
		IBV_QP_MAX_QP_RD_ATOMIC,
		RUNNING_RC, IBV_QP_SQ_PSN, RUNNING_UD,
	},
	[IBV_QPS_RTS][IBV_QPS_RTS] = { true, 0, RUNNING_RC, 0, RUNNING_UD },
	[IBV_QPS_RTS][IBV_QPS_SQD] = {
		true, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY,
	},
};

bool mrn_host_may_move(const struct mrn_qp *qp, enum mrn_qp_state state, u32 mask)
{
	const struct transition *transition;
	u32 needs, takes;

	if ((u32)state > MRN_QPS_ERR)
		return false;
	mask &= ~IBV_QP_STATE;
	if (state == MRN_QPS_RESET || state == MRN_QPS_ERR)
		return !mask && (state == MRN_QPS_RESET || qp->state != MRN_QPS_RESET);
	transition = &transitions[qp->state][state];
	needs = mrn_is_datagram(qp) ? transition->ud_needs : transition->rc_needs;
	takes = mrn_is_datagram(qp) ? transition->ud_takes : transition->rc_takes;
	return transition->exists && (mask & ~takes) == needs;
}

static int resolve_ends(struct ibv_context *context, const struct metaroce_modify_qp *cmd,
			struct mrn_end *ends)
{
	const struct metaroce_address *list = (const void *)(uintptr_t)cmd->addresses;

	for (u32 i = 0; i < cmd->num_addresses; i++) {
		ends[i].kind = list[i].kind;
		memcpy(&ends[i].route.dst, list[i].dgid, sizeof(list[i].dgid));
		if (list[i].kind != METAROCE_ADDRESS_DESTINATION &&
		    mru_route_set_source(context, &ends[i].route, list[i].sgid_index))
			return EINVAL;
	}
	return 0;
}

int ibv_cmd_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask, void *req,
		      size_t req_size)
{
	const struct metaroce_modify_qp *cmd = MRU_DRIVER_PART(typeof(*cmd), req, req_size);
	struct mrn_end ends[2 * METAROCE_MAX_ADDRESSES] = {};
	struct mrn_qp_attr wanted = {};
	int err;

	if (mask & UNSUPPORTED)
		return EOPNOTSUPP;
	if ((mask & IBV_QP_PKEY_INDEX && attr->pkey_index) ||
	    (mask & IBV_QP_PORT && attr->port_num != MRU_PORT_NUM))
		return EINVAL;
	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_ERR)
		mru_progress_catch_up(mru_member_of(ibv->context));
	MRN_COPY_QP_ATTR(&wanted, attr);
	err = resolve_ends(ibv->context, cmd, ends);
	if (!err && mask & IBV_QP_AV)
		err = mru_av_from_attr(ibv->context, &wanted.av, &attr->ah_attr);
	if (cmd->flags & METAROCE_MODIFY_RESET_TAG)
		mask |= MRN_QP_RESET_TAG;
	return err ?: -mrn_qp_modify(&MRU_BEHIND(qp, ibv)->nic, &wanted, mask, ends,
				     cmd->num_addresses);
}

int mru_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	int err = metaroce_modify_qp(qp, attr, mask);

	if (!err && mask & IBV_QP_STATE)
		qp->state = attr->qp_state;
	return err;
}

int ibv_cmd_query_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init, void *req, size_t req_size)
{
	struct mrn_qp *qp = &MRU_BEHIND(qp, ibv)->nic;
	struct mrn_qp_attr present;

	if ((u32)mask >= 2 * IBV_QP_RATE_LIMIT)
		return EOPNOTSUPP;
	mrn_qp_query(qp, &present);
	*attr = (struct ibv_qp_attr){
		.port_num = MRU_PORT_NUM,
		.cap = {
			qp->sq.ring.depth, qp->rq.ring.depth, qp->sq.max_sge, qp->rq.max_sge,
			qp->sq.max_inline,
		},
	};
	MRN_COPY_QP_ATTR(attr, &present);
	mru_av_to_attr(&present.av, &attr->ah_attr);
	*init = (struct ibv_qp_init_attr){
		ibv->qp_context, ibv->send_cq, ibv->recv_cq, ibv->srq, attr->cap, ibv->qp_type,
		qp->sq.signal_all,
	};
	if (mask & IBV_QP_STATE)
		ibv->state = attr->qp_state;
	return 0;
}
