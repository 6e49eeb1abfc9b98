/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A process as a member of a device. It has a NIC of its own, and from the hub a range of
 * QP numbers and the sockets at which their packets arrive.
 *
 * Lock order, around that of the NIC:
 *
 *	members_lock, or contexts_lock
 *	  progress->lock
 *	    the NIC's locks, then held_ack->lock, and then the outlet's
 *	      hub_lock, loads_lock and then schedule->lock, or the lock of an event queue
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
	MRU_MEMBER_LEAVING,	/* and sends the last of the hub's packets by its ports */
	MRU_MEMBER_RETIRED,	/* the hub has its counters */
	MRU_MEMBER_ORPHANED,	/* the hub has been killed */
	MRU_MEMBER_INHERITED,	/* without its descriptors, as in the child of a fork */
};

struct mrn_host_engine {
	struct mrn_engine *engine;

	/* Under the schedule's lock */
	struct list_head turn;
	struct list_head waiting;
	u64 timer_at;
	u32 position;		/* in the heap, or NO_TIMER */
	bool stopped;

	/* Under the lock of the loads. The engine's own lock will do for reading @share. */
	struct list_head in_line;
	struct mru_load *load;	/* that it has last counted in */
	u32 share;

	struct rcu_head rcu;
};

/* What all connections to one host have in the network: see load.c. */
struct mru_load {
	u32 key;		/* of that host; this and the next four are also read unlocked */
	u32 packets;
	u32 limit;
	u32 waiting;		/* in @line, or called */
	struct mrn_host_engine *called; /* from @line, and has not had its turn yet */
	struct list_head line;
	u64 used_at;
};

/* Engines that wait for a time or for a turn. */
struct mru_schedule {
	spinlock_t lock;	/* all of this */
	struct list_head turns;
	u32 num_turns;
	struct list_head waiting[MRT_MAX_PORTS]; /* for room in the port */
	struct mrn_host_engine **timers; /* a heap, with room for every engine */
	u32 num_timers;
	u32 num_engines;
	u32 capacity;
};

struct mru_member;

/* How packets arrive. An int is 0 or a negative errno. */
struct mru_intake {
	/*
	 * In a pass: takes what has arrived, and returns its bytes. Unless it is @thorough, it
	 * may skip sources that are seldom used.
	 */
	u32 (*receive)(struct mru_member *member, u64 now, bool thorough);
	/* The next three are optional. */
	int (*join)(struct mru_member *member, struct mrn_host_group *group);
	void (*part)(struct mru_member *member, struct mrn_host_group *group);
	/* Lets go of UDP ports, without a lock. */
	void (*stop)(struct mru_member *member);
	/* Only for an intake that cannot wake the thread: should the next pass come soon? */
	bool (*is_busy)(struct mru_member *member);
};

/* A multicast group that the device has joined. */
struct mrn_host_group {
	struct list_head link;
	struct in6_addr addr;
	int fd;
};

/* See train.c. */
struct mru_train {
	struct mru_member *member;
	struct mru_envelope envelope;
	u32 size;		/* of each packet but the last */
	u32 len;
	u32 count;
	struct mrt_piece pieces[MRN_INBOX_SIZE];
};

/* See answer.c. */
struct mru_held_ack {
	spinlock_t lock;	/* held while it is kept or sent */
	struct mru_way way;
	u8 packet[MRT_MAX_HEADER + MRT_CRC_LEN];
	u32 len;		/* 0 if none is held; this and the next are also read unlocked */
	u64 made_at;		/* the last ack that could have been held; 0 once it is answered */
	int credit;
};

/* See progress.c. Fields that the lock does not cover need READ_ONCE() and WRITE_ONCE(). */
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
	u64 posted_at;
	u32 forestalled;	/* how often it has taken packets before the thread could */
	bool waiting;		/* its last poll found nothing */
	bool working;		/* it is in a pass, or sends what it has posted */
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

	const struct mru_intake *intake;
	struct mru_schedule schedule;
	spinlock_t loads_lock;
	struct mru_load loads[MRT_PEERS]; /* by a hash of the key */
	struct mru_progress progress;
	struct mru_held_ack held_ack;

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

static inline void mru_member_stop_intake(struct mru_member *member)
{
	if (member->intake && member->intake->stop)
		member->intake->stop(member);
}

/* member.c */
extern __thread bool mru_thread_shuns_device;
struct mru_member *mru_member_get(void);
bool mru_member_has_descriptors(struct mru_member *member);
u64 mru_member_quiet_at(struct mru_member *member);

/* messages.c */
extern const struct mru_role mru_member_role;
int mru_member_request(struct mru_member *member, struct mru_message *message);
void mru_member_take_notices(struct mru_member *member);
void mru_member_send_totals(struct mru_member *member);
void mru_member_retire(struct mru_member *member);

/* schedule.c. mru_schedule_run() comes after mrn_host_enter(), and returns when it is next due. */
void mru_schedule_init(struct mru_schedule *schedule);
u64 mru_schedule_run(struct mru_member *member, u64 now);

/* load.c. mru_load_admits() needs the engine's lock. */
void mru_loads_init(struct mru_member *member);
bool mru_load_admits(struct mrn_engine *engine);
void mru_load_forget(struct mrn_engine *engine);

/* progress.c */
int mru_progress_init(struct mru_progress *progress);
int mru_progress_pass(struct mru_member *member, u64 now, bool thorough);
void mru_progress_catch_up(struct mru_member *member);
void mru_progress_need(struct mru_progress *progress, u64 at);
void mru_progress_wake(struct mru_progress *progress);

/* train.c: in a pass. The bytes of what is added must stay until it has been delivered. */
void mru_train_init(struct mru_train *train, struct mru_member *member);
void mru_train_add(void *train, const struct mru_packets *packets);
void mru_train_deliver(struct mru_train *train);

/* answer.c */
extern __thread bool mru_delivering_lone_packet;
bool mru_hold_ack(struct mru_device *dev, const struct mru_way *way, const u8 *packet, u32 len);
void mru_note_answer(struct mru_member *member, u64 at);
u64 mru_release_ack(struct mru_member *member, u64 now);

/* ../sockets/intake.c: takes the @listeners, also if it fails. */
int mru_sockets_start(struct mru_member *member, const int *listeners, u32 count);

/* thread.c */
int mru_thread_create(pthread_t *thread, void *(*run)(void *argument), void *argument);
int mru_thread_start(struct mru_member *member);
void mru_program_polls(struct mru_member *member, bool found);
void mru_program_posts(struct mru_member *member, struct mrn_qp *qp);
void mru_program_may_sleep(struct mru_member *member);

static inline void mru_program_has_polled(struct mru_member *member, bool found)
{
	WRITE_ONCE(member->progress.waiting, !found);
}

/* verbs/context.c: an enum ibv_event_type, for every context. */
void mru_contexts_notify(struct mru_member *member, int type);

#endif /* MRU_MEMBER_H */
