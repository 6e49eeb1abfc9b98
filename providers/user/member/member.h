/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A process as a member of a device. It has a NIC of its own, and from the hub a range of
 * QP numbers and the sockets at which their packets arrive.
 *
 * Lock order, around that of the NIC:
 *
 *	members_lock, or contexts_lock
 *	  progress->lock
 *	    the NIC's locks, and then those of senders
 *	      hub_lock, schedule->lock, or the lock of an event queue
 */
#ifndef MRU_MEMBER_H
#define MRU_MEMBER_H

#include <poll.h>

#include "../host/device.h"

/* The longest that a process waits for its peers when it exits. */
#define MRU_LINGER_S 2

enum mru_member_state {
	MRU_MEMBER_ALIVE,
	MRU_MEMBER_RETIRING,	/* the process is ending */
	MRU_MEMBER_RETIRED,	/* and the hub has its counters */
	MRU_MEMBER_ORPHANED,	/* the hub has been killed */
	MRU_MEMBER_INHERITED,	/* without its descriptors, as in the child of a fork */
};

/* Engines that wait for a time or for a turn. */
struct mru_schedule {
	spinlock_t lock;	/* all of this, and of each struct mrn_host_engine */
	struct list_head turns;
	struct mrn_host_engine **timers; /* a heap, with room for every engine */
	u32 num_timers;
	u32 num_engines;
	u32 capacity;
};

/* See progress.c. Fields outside the lock are read and written once. */
struct mru_progress {
	pthread_mutex_t lock;	/* the turn to make progress, and the next five */
	struct mru_inbox *inbox;
	struct pollfd sockets[MRU_LISTENERS + 1]; /* the last is an epoll of multicast groups */
	struct list_head groups;
	u32 last_heard;		/* the index of the socket */
	u32 passes;

	u64 heard_at;
	u64 due_at;		/* when a timer, a turn or a delayed packet next needs a pass */
	u64 reap_at;
	u64 asleep_until;	/* the device's thread; 0 if it needs no waking */
	int wakeup;		/* an eventfd */

	/* What the program has lately done */
	u64 polled_at;
	bool waiting;		/* its last poll found nothing */
	bool posting;
	bool standing_by;	/* the device's thread leaves the work to it */
};

struct mru_member {
	struct mru_device dev;
	struct list_head link;
	ino_t netns;
	enum mru_member_state state;
	u32 slot;
	char sysfs[PATH_MAX];

	spinlock_t hub_lock;	/* one request at a time */
	int hub;
	ino_t hub_inode;
	int notices;

	struct mru_schedule schedule;
	struct mru_progress progress;

	struct ibv_device *listed; /* what verbs shows of it, once that has been asked for */
	struct xarray objects;	/* of verbs, by their handles */
	u32 next_handle;
	struct mutex contexts_lock; /* @contexts, and the objects of each */
	struct list_head contexts;
};

static inline struct mru_member *mru_member(struct mrn_device *nic)
{
	return container_of(nic, struct mru_member, dev.nic);
}

/* member.c */
struct mru_member *mru_member_get(void);
int mru_member_request(struct mru_member *member, struct mru_message *message);
bool mru_member_has_descriptors(struct mru_member *member);
void mru_member_take_notices(struct mru_member *member);
void mru_member_send_totals(struct mru_member *member);
u64 mru_member_quiet_at(struct mru_member *member);

/* schedule.c. mru_schedule_run() comes after mrn_host_enter(), and returns when it is next due. */
void mru_schedule_init(struct mru_schedule *schedule);
u64 mru_schedule_run(struct mru_schedule *schedule, u64 now);

/* progress.c */
int mru_progress_init(struct mru_member *member, const int *listeners, u32 count);
void mru_progress_stop_listening(struct mru_progress *progress);
void mru_progress_close(struct mru_progress *progress);
int mru_progress_pass(struct mru_member *member, u64 now, bool thorough);
void mru_progress_catch_up(struct mru_member *member);
void mru_progress_need(struct mru_progress *progress, u64 at);
void mru_progress_wake(struct mru_progress *progress);

/* thread.c */
int mru_thread_start(struct mru_member *member);
void mru_program_polls(struct mru_member *member);
void mru_program_may_sleep(struct mru_member *member);

static inline void mru_program_has_polled(struct mru_member *member, bool found)
{
	WRITE_ONCE(member->progress.waiting, !found);
}

/* verbs/context.c: an enum ibv_event_type, for every context. */
void mru_contexts_notify(struct mru_member *member, int type);

#endif /* MRU_MEMBER_H */
