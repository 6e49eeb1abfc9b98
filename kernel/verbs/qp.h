/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The NIC's queues as objects of ib_core. */
#ifndef MRV_QP_H
#define MRV_QP_H

#include "../nic/qp.h"
#include "device.h"

struct mrv_cq {
	struct ib_cq ibcq;
	struct mrn_cq nic;
	spinlock_t handler_lock; /* ib_core promises one handler at a time */
};

struct mrv_srq {
	struct ib_srq ibsrq;
	struct mrn_srq nic;
};

struct mrv_qp {
	struct ib_qp ibqp;
	struct mrn_qp nic;
	spinlock_t post_lock;	/* a kernel consumer's end of both rings */
};

static inline struct mrv_qp *mrv_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct mrv_qp, ibqp);
}

static inline struct ib_qp *mrv_ibqp(struct mrn_qp *qp)
{
	return &container_of(qp, struct mrv_qp, nic)->ibqp;
}

static inline struct mrn_qp *mrv_nic_qp(struct ib_qp *ibqp)
{
	return &mrv_qp(ibqp)->nic;
}

static inline struct mrn_srq *mrv_nic_srq(struct ib_srq *ibsrq)
{
	return &container_of(ibsrq, struct mrv_srq, ibsrq)->nic;
}

static inline struct mrn_cq *mrv_nic_cq(struct ib_cq *ibcq)
{
	return &container_of(ibcq, struct mrv_cq, ibcq)->nic;
}

extern const struct ib_device_ops mrv_cq_ops;
extern const struct ib_device_ops mrv_post_ops;
extern const struct ib_device_ops mrv_qp_ops;
extern const struct ib_device_ops mrv_srq_ops;

/* modify.c */
int mrv_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int mrv_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_qp_init_attr *init);

/* ring.c */
int mrv_ring_alloc(struct mrn_ring *ring, struct ib_udata *udata, struct metaroce_ring_info *info);
void mrv_ring_free(struct mrn_ring *ring);
bool mrv_ring_move_again(int *err);
int mrv_ring_mmap(struct ib_ucontext *ibuc, struct vm_area_struct *vma);
void mrv_ring_mmap_free(struct rdma_user_mmap_entry *entry);

#endif /* MRV_QP_H */
