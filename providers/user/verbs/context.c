// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The device as verbs lists it, its contexts, and their objects. */
#include <sys/sysinfo.h>

#include "../sysfs.h"
#include "verbs.h"

#define MAX_COMP_VECTORS 64

/* Providers' own libraries take any device for a struct verbs_device, and compare its @ops. */
struct listed_device {
	struct verbs_device verbs;
	struct mru_member *member;
};

static const struct verbs_device_ops our_ops = { .name = MRU_DEVICE_NAME };

static const struct ibv_device device_template = {
	.node_type = IBV_NODE_CA,
	.transport_type = IBV_TRANSPORT_IB,
	.name = MRU_DEVICE_NAME,
	.dev_name = MRU_UVERBS_NAME,
	.dev_path = MRU_SYSFS_DEVICE,
	.ibdev_path = MRU_SYSFS_DEVICE,
};

bool metarocedv_is_supported(struct ibv_device *device)
{
	return container_of(device, struct verbs_device, device)->ops == &our_ops;
}

/* Returns the device of the calling thread's network namespace, or NULL. It is never freed. */
struct ibv_device *mru_list_device(void)
{
	struct mru_member *member = mru_member_get();
	struct listed_device *listed;
	struct ibv_device *device;

	if (IS_ERR(member))
		return NULL;
	mutex_lock(&member->contexts_lock);
	listed = member->listed ? NULL : malloc(sizeof(*listed));
	if (listed) {
		*listed = (struct listed_device){ { device_template, &our_ops }, member };
		member->listed = &listed->verbs.device;
	}
	device = member->listed;
	mutex_unlock(&member->contexts_lock);
	return device;
}

/* A child may open a device that its parent has listed, and then becomes a member itself. */
struct mru_member *mru_member_behind(struct ibv_device *device)
{
	struct mru_member *member =
		container_of(device, struct listed_device, verbs.device)->member;

	return READ_ONCE(member->state) < MRU_MEMBER_ORPHANED ? member : mru_member_get();
}

int mru_object_add(struct mru_object *object, enum mru_kind kind, struct ibv_context *context,
		   void *ibv)
{
	struct mru_member *member = mru_member_of(context);

	object->context = context;
	object->ibv = ibv;
	if (READ_ONCE(member->state) >= MRU_MEMBER_ORPHANED)
		return EIO;
	if (xa_alloc_cyclic(&member->objects, &object->handle, object, xa_limit_31b,
			    &member->next_handle, 0))
		return ENOMEM;
	mutex_lock(&member->contexts_lock);
	list_add(&object->link, &mru_context(context)->objects[kind]);
	mutex_unlock(&member->contexts_lock);
	return 0;
}

/* Also safe after mru_object_add() has failed. The NIC must make no more events for @object. */
void mru_object_del(struct mru_object *object)
{
	struct mru_member *member;

	if (!object->link.next)
		return;
	member = mru_member_of(object->context);
	mru_events_purge(&mru_context(object->context)->async, object);
	xa_erase(&member->objects, object->handle);
	mutex_lock(&member->contexts_lock);
	list_del(&object->link);
	mutex_unlock(&member->contexts_lock);
}

void mru_contexts_notify(struct mru_member *member, int type)
{
	struct mru_context *context;

	mutex_lock(&member->contexts_lock);
	list_for_each_entry(context, &member->contexts, link)
		mru_events_push(&context->async, NULL, type);
	mutex_unlock(&member->contexts_lock);
}

/* The inline verbs of <infiniband/verbs.h> go through these, and refuse what is missing. */
static const struct verbs_context context_template = {
	.query_port = mru_query_port,
	.query_device_ex = mru_query_device,
	.create_cq_ex = mru_create_cq_ex,
	.create_qp_ex = metaroce_create_qp_ex,
	.create_srq_ex = mru_create_srq_ex,
	.sz = sizeof(struct verbs_context),
	.context = {
		.ops = {
			.alloc_mw = mru_alloc_mw,
			.bind_mw = metaroce_bind_mw,
			.dealloc_mw = mru_dealloc_mw,
			.poll_cq = mru_poll_cq,
			.req_notify_cq = ibv_cmd_req_notify_cq,
			.post_srq_recv = metaroce_post_srq_recv,
			.post_send = metaroce_post_send,
			.post_recv = metaroce_post_recv,
		},
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.abi_compat = __VERBS_ABI_IS_EXTENDED,
	},
};

struct ibv_context *mru_open_device(struct ibv_device *device)
{
	struct mru_member *member = mru_member_behind(device);
	struct mru_context *context;
	struct ibv_context *ibv;
	int err;

	if (IS_ERR(member))
		return discard(NULL, -PTR_ERR(member));
	context = calloc(1, sizeof(*context));
	err = context ? mru_events_init(&context->async) : ENOMEM;
	if (err)
		return discard(context, err);

	context->member = member;
	context->provider.verbs = context_template;
	pthread_mutex_init(&context->provider.qp_lock, NULL);
	for (u32 kind = 0; kind < MRU_KINDS; kind++)
		INIT_LIST_HEAD(&context->objects[kind]);
	ibv = &context->provider.verbs.context;
	ibv->device = device;
	ibv->async_fd = context->async.fd;
	/* There are no commands, but programs pass this around: see ibv_import_device(). */
	ibv->cmd_fd = context->async.fd;
	ibv->num_comp_vectors = min(get_nprocs_conf(), MAX_COMP_VECTORS);

	mutex_lock(&member->contexts_lock);
	list_add(&context->link, &member->contexts);
	mutex_unlock(&member->contexts_lock);
	return ibv;
}

static int destroy_object(enum mru_kind kind, void *ibv)
{
	switch (kind) {
	case MRU_QP:
		mru_detach_all_groups(ibv);
		return ibv_cmd_destroy_qp(ibv);
	case MRU_AH:
		return mru_destroy_ah(ibv);
	case MRU_MW:
		return mru_dealloc_mw(ibv);
	case MRU_MR:
		return mru_dereg_mr(ibv);
	case MRU_SRQ:
		return ibv_cmd_destroy_srq(ibv);
	case MRU_CQ:
		return ibv_cmd_destroy_cq(ibv);
	default:
		return mru_dealloc_pd(ibv);
	}
}

/*
 * As the kernel does, this destroys whatever the program has left. And as with libibverbs, the
 * program's views of those objects stay: a garbage collector may still hand them to a verb.
 */
int mru_close_device(struct ibv_context *ibv)
{
	static struct mru_member nobody;
	struct mru_context *context = mru_context(ibv);
	struct mru_object *object, *next;

	if (mru_is_inherited(ibv))
		return 0;
	for (u32 kind = 0; kind < MRU_KINDS; kind++) {
		list_for_each_entry_safe(object, next, &context->objects[kind], link) {
			context->closing = true;
			destroy_object(kind, object->ibv);
		}
	}

	mutex_lock(&context->member->contexts_lock);
	list_del(&context->link);
	mutex_unlock(&context->member->contexts_lock);
	mru_events_exit(&context->async);
	WRITE_ONCE(nobody.state, MRU_MEMBER_INHERITED);
	context->member = &nobody;
	if (!context->closing)
		free(context);
	return 0;
}
