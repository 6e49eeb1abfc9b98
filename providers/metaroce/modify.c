// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Changing a QP. The tags of a connection share its state, so a transition made through one
 * updates ibv_qp.state in all.
 *
 * A program can add addresses to a connection, by address vectors in which all ones stand for
 * "no source" or "no destination" (section 10.8). ib_core would refuse those, so they travel in
 * the driver data.
 */

#include "metaroce.h"

struct modify_request {
	VERBS_REQUEST(modify_qp) core;
	struct metaroce_modify_qp driver;
};

static void follow_transition(struct ibv_qp *ibqp, enum ibv_qp_state state)
{
	struct metaroce_context *context = to_context(ibqp->context);
	struct metaroce_qp *tag;

	/* A tag other than 0 fails alone (section 5.3.3). */
	if (state == IBV_QPS_ERR && tag_of(ibqp->qp_num))
		return;

	pthread_mutex_lock(&context->qp_lock);
	LIST_FOREACH(tag, &to_qp(ibqp)->connection->tags, link) {
		if (state == IBV_QPS_RESET)
			metaroce_purge_completions(&tag->verbs.qp);
		if (state == IBV_QPS_RESET || tag->verbs.qp.state != IBV_QPS_ERR)
			tag->verbs.qp.state = state;
	}
	pthread_mutex_unlock(&context->qp_lock);
}

static int modify_with_addresses(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
				 const struct metaroce_address *addresses, uint32_t count)
{
	struct modify_request req = {
		.driver = { .addresses = (uintptr_t)addresses, .num_addresses = count },
	};

	return ibv_cmd_modify_qp(ibqp, attr, mask, &req, sizeof(req));
}

static uint8_t address_kind_of(const struct ibv_ah_attr *vector)
{
	const union ibv_gid *dgid = &vector->grh.dgid;

	if (vector->port_num == UINT8_MAX && vector->grh.sgid_index == UINT8_MAX)
		return METAROCE_ADDRESS_DESTINATION;
	if ((dgid->global.subnet_prefix & dgid->global.interface_id) == UINT64_MAX)
		return METAROCE_ADDRESS_SOURCE;
	return METAROCE_ADDRESS_PAIR;
}

int metaroce_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	bool to_rtr = mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RTR;
	struct metaroce_address address = {};
	struct ibv_qp_attr untagged = *attr;
	uint32_t count = 0;
	int err;

	/*
	 * A tag talks to the same tag of its peer. The wire has a field of its own for that, so
	 * the kernel gets only the connection's number.
	 */
	if (mask & IBV_QP_DEST_QPN && tag_of(attr->dest_qp_num) == tag_of(ibqp->qp_num))
		untagged.dest_qp_num &= QPN_MASK;

	if (mask & IBV_QP_AV) {
		address.kind = address_kind_of(&attr->ah_attr);
		count = !to_rtr || address.kind != METAROCE_ADDRESS_PAIR;
	}
	if (count) {
		if (address.kind != METAROCE_ADDRESS_DESTINATION && attr->ah_attr.port_num != 1)
			return EINVAL;
		address.sgid_index = attr->ah_attr.grh.sgid_index;
		memcpy(address.dgid, &attr->ah_attr.grh.dgid, sizeof(address.dgid));
		mask &= ~IBV_QP_AV;
	}

	err = modify_with_addresses(ibqp, &untagged, mask, &address, count);
	if (!err && mask & IBV_QP_STATE)
		follow_transition(ibqp, attr->qp_state);
	return err;
}

int metarocedv_add_addresses(struct ibv_qp *qp, const struct metarocedv_address *addresses,
			     uint32_t count)
{
	struct metaroce_address list[2 * METAROCE_MAX_ADDRESSES] = {};
	struct ibv_qp_attr attr = {};

	if (!metarocedv_is_supported(qp->context->device))
		return EOPNOTSUPP;
	if (!count || !addresses)
		return EINVAL;
	if (count > sizeof(list) / sizeof(*list))
		return ENOSPC;

	for (uint32_t i = 0; i < count; i++) {
		if (addresses[i].kind > METAROCEDV_ADDRESS_DESTINATION)
			return EINVAL;
		list[i].kind = addresses[i].kind;
		list[i].sgid_index = addresses[i].sgid_index;
		memcpy(list[i].dgid, &addresses[i].dgid, sizeof(list[i].dgid));
	}
	return modify_with_addresses(qp, &attr, 0, list, count);
}

int metarocedv_reset_tag(struct ibv_qp *qp, uint32_t sq_psn, uint32_t rq_psn)
{
	struct modify_request req = { .driver.flags = METAROCE_MODIFY_RESET_TAG };
	struct ibv_qp_attr attr = { .sq_psn = sq_psn, .rq_psn = rq_psn };
	int err;

	if (!metarocedv_is_supported(qp->context->device))
		return EOPNOTSUPP;
	err = ibv_cmd_modify_qp(qp, &attr, IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &req, sizeof(req));
	if (err)
		return err;
	metaroce_purge_completions(qp);
	qp->state = IBV_QPS_RTS;
	return 0;
}
