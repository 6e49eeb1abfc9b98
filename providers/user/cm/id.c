// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of an id, and its timer. */
#include "cm.h"

/* The most ids of a hub, so that requests from the network cannot take all its memory. */
#define MAX_IDS SZ_256K

struct list_head cm_ids = { &cm_ids, &cm_ids };

static struct xarray by_handle;
static u32 num_ids, next_handle;
static u64 next_timer = MRT_NEVER;

static void __attribute__((constructor)) ids_init(void)
{
	xa_init_flags(&by_handle, 0);
	/* A peer may still know the ids of an earlier hub. */
	next_handle = get_random_u32() >> 1;
}

struct cm_id *cm_id_create(struct cm_channel *channel, u16 port_space, bool datagram)
{
	struct cm_id *id = num_ids < MAX_IDS ? malloc(sizeof(*id)) : NULL;

	if (!id)
		return NULL;
	*id = (struct cm_id){
		.device = channel->device,
		.channel = channel,
		.twin = CM_NO_TWIN,
		.port_space = port_space,
		.datagram = datagram,
		.terms.rq_psn = get_random_u32() & 0xffffff,
	};
	if (xa_alloc_cyclic(&by_handle, &id->handle, id, XA_LIMIT(1, INT32_MAX), &next_handle, 0)) {
		free(id);
		return NULL;
	}
	INIT_LIST_HEAD(&id->groups);
	list_add_tail(&id->link, &cm_ids);
	id->device->users++;
	num_ids++;
	return id;
}

struct cm_id *cm_id_find(u32 handle)
{
	return xa_load(&by_handle, handle);
}

void cm_set_timer(struct cm_id *id, u64 delay)
{
	id->timer_at = mrn_host_now() + delay;
	next_timer = min(next_timer, id->timer_at);
}

/* Returns how many events it has dropped. cm_run() frees the id, once its timer has stopped. */
u32 cm_id_destroy(struct cm_id *id)
{
	u32 dropped = cm_events_drop(id, NULL);
	struct cm_group *group, *next;

	list_for_each_entry_safe(group, next, &id->groups, link)
		free(group);
	cm_twin_destroy(id);
	id->channel = NULL;
	id->holds_port = false;
	cm_abandon(id);
	next_timer = 0;
	return dropped;
}

static void free_id(struct cm_id *id)
{
	xa_erase(&by_handle, id->handle);
	hub_device_put(id->device);
	list_del(&id->link);
	num_ids--;
	free(id);
}

u64 cm_run(u64 now)
{
	struct cm_id *id, *following;

	if (now < next_timer)
		return next_timer;
	next_timer = MRT_NEVER;
	list_for_each_entry_safe(id, following, &cm_ids, link) {
		if (id->timer_at && id->timer_at <= now) {
			id->timer_at = 0;
			cm_expire(id, now);
		}
		if (id->timer_at)
			next_timer = min(next_timer, id->timer_at);
		else if (!id->channel)
			free_id(id);
	}
	return next_timer;
}
