/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Verbs on the NIC in a process.
 *
 * The kernel device's provider is compiled into this library too, so that posting,
 * polling, tags and <infiniband/metarocedv.h> are the same code on both devices. This
 * directory is what lies around it there: above it libibverbs, and below it, behind the
 * ibv_cmd_*() calls, ib_core and kernel/verbs/.
 *
 * As in libibverbs, an int is 0 or a positive errno unless it says otherwise.
 */
#ifndef MRU_VERBS_H
#define MRU_VERBS_H

#include "../member/member.h"

#include "../../metaroce/metaroce.h"

#define MRU_PORT_NUM	1

/* The values of ibv_port_attr.phys_state */
#define MRU_PHYS_DISABLED	3
#define MRU_PHYS_LINK_UP	5

/* An object depends only on those of later kinds. */
enum mru_kind {
	MRU_QP,
	MRU_AH,
	MRU_MW,
	MRU_MR,
	MRU_SRQ,
	MRU_CQ,
	MRU_PD,
	MRU_KINDS
};

struct mru_object {
	struct list_head link;	/* in its context */
	struct ibv_context *context;
	void *ibv;		/* the program's view of it */
	u32 handle;
	atomic_t users;		/* objects that depend on it */

	/* Events that the program has taken, and must acknowledge; under their queue's lock */
	u32 async_events;
	u32 completion_events;
};

/* The events behind async_fd or a completion channel. @fd is readable while there are any. */
struct mru_events {
	spinlock_t lock;
	struct list_head list;
	int fd;
};

struct mru_context {
	struct metaroce_context provider;
	struct mru_member *member;
	struct list_head link;
	struct list_head objects[MRU_KINDS];
	struct mru_events async;
	bool closing;		/* with objects left in it */
};

struct mru_channel {
	struct ibv_comp_channel ibv;
	struct mru_events events;
};

struct mru_pd {
	struct ibv_pd ibv;
	struct mru_object object;
	struct mrn_pd nic;
};

struct mru_cq {
	struct mru_object object;
	struct mrn_cq nic;
};

struct mru_srq {
	struct mru_object object;
	struct mrn_srq nic;
};

struct mru_qp {
	struct mru_object object;
	struct mrn_qp nic;
	struct list_head groups; /* that it is attached to; under contexts_lock */
};

/* What follows the core part of one of the provider's requests or responses. */
#define MRU_DRIVER_PART(type, whole, size) ((type *)((u8 *)(whole) + (size) - sizeof(type)))

static inline struct mru_context *mru_context(struct ibv_context *context)
{
	return container_of(context, struct mru_context, provider.verbs.context);
}

static inline struct mru_member *mru_member_of(struct ibv_context *context)
{
	return mru_context(context)->member;
}

static inline struct mrn_device *mru_nic_of(struct ibv_context *context)
{
	return &mru_member_of(context)->dev.nic;
}

static inline bool mru_is_inherited(struct ibv_context *context)
{
	return READ_ONCE(mru_member_of(context)->state) == MRU_MEMBER_INHERITED;
}

/* For an object of ours that begins with the program's view of it: see mru_close_device(). */
static inline void mru_free_view(struct ibv_context *context, void *object)
{
	if (!mru_context(context)->closing)
		free(object);
}

static inline struct mru_pd *mru_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct mru_pd, ibv);
}

/* The program's CQs, SRQs and QPs are the provider's objects. This finds ours by the handle. */
#define MRU_BEHIND(kind, ibv) \
	((struct mru_##kind *)xa_load(&mru_member_of((ibv)->context)->objects, (ibv)->handle))

/* context.c */
struct ibv_device *mru_list_device(void);
struct mru_member *mru_member_behind(struct ibv_device *device);
struct ibv_context *mru_open_device(struct ibv_device *device);
int mru_close_device(struct ibv_context *context);
int mru_object_add(struct mru_object *object, enum mru_kind kind, struct ibv_context *context,
		   void *ibv);
void mru_object_del(struct mru_object *object);

/* events.c */
int mru_events_init(struct mru_events *events);
void mru_events_exit(struct mru_events *events);
void mru_events_push(struct mru_events *events, struct mru_object *about, int type);
void mru_events_purge(struct mru_events *events, const struct mru_object *about);
void mru_await_acks(const struct mru_object *object, pthread_mutex_t *mutex, pthread_cond_t *cond,
		    const u32 *acked, u32 taken);
int mru_get_async_event(struct ibv_context *context, struct ibv_async_event *event);
struct ibv_comp_channel *mru_create_comp_channel(struct ibv_context *context);
int mru_destroy_comp_channel(struct ibv_comp_channel *channel);
int mru_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context);

/* query.c */
struct mru_port mru_port_now(struct mru_member *member);
int mru_query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		     struct ibv_device_attr_ex *attr, size_t size);
int mru_query_port(struct ibv_context *context, u8 port, struct ibv_port_attr *attr, size_t size);
int mru_query_gid(struct ibv_context *context, u32 port, u32 index, struct ibv_gid_entry *entry);
ssize_t mru_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t room,
			    size_t entry_size);

/* memory.c. mru_rereg_mr() returns as ibv_rereg_mr(). */
struct ibv_pd *mru_alloc_pd(struct ibv_context *context);
int mru_dealloc_pd(struct ibv_pd *pd);
struct ibv_mr *mru_reg_mr(struct ibv_pd *pd, void *addr, size_t length, u64 iova, u32 access);
int mru_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access);
int mru_dereg_mr(struct ibv_mr *mr);
struct ibv_mw *mru_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int mru_dealloc_mw(struct ibv_mw *mw);

/* ah.c */
int mru_route_set_source(struct ibv_context *context, struct mrn_route *route, u32 sgid_index);
int mru_av_from_attr(struct ibv_context *context, struct mrn_av *av,
		     const struct ibv_ah_attr *attr);
void mru_av_to_attr(const struct mrn_av *av, struct ibv_ah_attr *attr);
struct ibv_ah *mru_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int mru_destroy_ah(struct ibv_ah *ah);
int mru_init_ah_from_wc(struct ibv_context *context, u8 port, struct ibv_wc *wc,
			struct ibv_grh *grh, struct ibv_ah_attr *attr);

/* ring.c */
int mru_ring_alloc(struct mrn_ring *ring, struct metaroce_ring_info *info);
void mru_ring_free(struct mrn_ring *ring);

/* cq.c */
struct ibv_cq *mru_create_cq(struct ibv_context *context, int entries, void *cq_context,
			     struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *mru_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
int mru_poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc);

/* srq.c */
struct ibv_srq *mru_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);

/* qp.c */
void mru_detach_all_groups(struct ibv_qp *qp);

/* modify.c */
int mru_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);

#endif /* MRU_VERBS_H */
