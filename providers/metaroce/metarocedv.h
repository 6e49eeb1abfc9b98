/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What Meta-RoCE offers beyond verbs. Link with -lmetaroce -libverbs.
 * Documentation/extensions.md is the manual.
 */
#ifndef METAROCEDV_H
#define METAROCEDV_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For ibv_qp_attr.path_mtu. */
#define METAROCEDV_MTU_8192			((enum ibv_mtu)6)

/* A Read that also consumes a receive at the responder, and that receive's opcode. */
#define METAROCEDV_WR_RDMA_READ_WITH_IMM	IBV_WR_DRIVER1
#define METAROCEDV_WC_RECV_RDMA_READ_WITH_IMM	IBV_WC_DRIVER1

/*
 * On a queue with unordered completions, complete this request only after all
 * earlier ones. For ibv_send_wr.send_flags, ibv_qp_ex.wr_flags and
 * metarocedv_post_recv().
 */
#define METAROCEDV_COMPLETION_FENCE		(1U << 7)

enum metarocedv_qp_flags {
	METAROCEDV_QP_UNORDERED_SEND	= 1 << 0,
	METAROCEDV_QP_UNORDERED_RECV	= 1 << 1,
};

/* Overrides the device's devlink parameter @name for one connection. */
struct metarocedv_setting {
	const char *name;
	uint32_t value;
};

struct metarocedv_qp_init_attr {
	uint64_t comp_mask;	/* must be 0 */
	uint32_t flags;		/* enum metarocedv_qp_flags */
	uint32_t num_settings;
	const struct metarocedv_setting *settings;
	const char *profile;	/* NULL: chosen by the destination */
};

/* A connection has pairs, or else a pool of sources and one of destinations. */
enum metarocedv_address_kind {
	METAROCEDV_ADDRESS_PAIR,
	METAROCEDV_ADDRESS_SOURCE,	/* @dgid is not used */
	METAROCEDV_ADDRESS_DESTINATION,	/* @sgid_index is not used */
};

struct metarocedv_address {
	union ibv_gid dgid;
	uint32_t sgid_index;
	uint32_t kind;		/* enum metarocedv_address_kind */
};

bool metarocedv_is_supported(struct ibv_device *device);

/* As ibv_create_qp_ex(): a failure returns NULL and sets errno. */
struct ibv_qp *metarocedv_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
				    const struct metarocedv_qp_init_attr *dv_attr);

/* Adds all of @addresses to a QP in INIT, or none. Returns 0 or an errno. */
int metarocedv_add_addresses(struct ibv_qp *qp, const struct metarocedv_address *addresses,
			     uint32_t count);

/*
 * Resets one tag of a connection in RTS, and returns it to RTS with new PSNs. Their MSNs must be
 * at least 8192 away from where the tag has got to. Returns 0 or an errno.
 */
int metarocedv_reset_tag(struct ibv_qp *qp, uint32_t sq_psn, uint32_t rq_psn);

/* As ibv_post_recv(), with @flags on every request of the list. */
int metarocedv_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, unsigned int flags,
			 struct ibv_recv_wr **bad_wr);

/* As ibv_wr_rdma_read(), with an immediate. @qp must be a Meta-RoCE device's. */
void metarocedv_wr_rdma_read_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
				 __be32 imm_data);

/* For ibv_qp_init_attr_ex.source_qpn: tag @tag of the connection that has QP @qp_num. */
static inline uint32_t metarocedv_tag_qpn(uint32_t qp_num, uint8_t tag)
{
	return (qp_num & 0xffffff) | (uint32_t)tag << 24;
}

#ifdef __cplusplus
}
#endif

#endif /* METAROCEDV_H */
