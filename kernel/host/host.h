/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Linux as the host of a NIC: CPUs, memory, timers and pollers. The files of this
 * directory define the parts of nic/host.h that need neither verbs nor a network.
 */
#ifndef MRH_HOST_H
#define MRH_HOST_H

#include <linux/hrtimer.h>

#include "../nic/engine.h"

/* Engines that wait their turn for something that they share: see line.c. */
struct mrh_line {
	spinlock_t lock;	/* @engines */
	struct list_head engines;
	/* Has the shared queue room for the first engine in line? */
	bool (*is_ready)(struct mrh_line *line);
};

/* Freed through RCU. */
struct mrn_host_engine {
	struct mrn_engine *engine;
	struct mem_cgroup *memcg; /* charged for its memory, or NULL */
	struct hrtimer timer;

	struct mrh_poller *poller;
	struct list_head scheduled; /* this and @stopped are under the poller's lock */
	bool stopped;

	struct mrh_line *line;	/* that it has last joined; changes under the engine's lock */
	struct list_head waiting; /* this and @called are under that line's lock */
	bool called;

	struct rcu_head rcu;
};

/* cpu.c */
int mrh_init(void);
void mrh_exit(void);

/* crc.c */
int mrh_crc_init(void);
void mrh_crc_exit(void);

/* frame.c */
void mrh_frames_exit(void);

/* line.c */
void mrh_line_init(struct mrh_line *line, bool (*is_ready)(struct mrh_line *line));
bool mrh_line_is_empty(const struct mrh_line *line);
bool mrh_line_take_turn(struct mrh_line *line, struct mrn_engine *engine);
void mrh_line_join(struct mrh_line *line, struct mrn_engine *engine);
void mrh_line_advance(struct mrh_line *line);
void mrh_line_end_turn(struct mrn_host_engine *host);
void mrh_line_leave(struct mrn_host_engine *host);

/* poller.c */
int mrh_pollers_init(void);
void mrh_pollers_exit(void);
void mrh_poller_assign(struct mrn_host_engine *host);
void mrh_poller_schedule(struct mrn_host_engine *host);
void mrh_poller_remove(struct mrn_host_engine *host);

/*
 * @vital is for a consumer in the kernel. Reclaim may depend on it to write pages back, so it
 * may use the memory reserves.
 */
static inline gfp_t mrh_gfp(bool vital)
{
	return GFP_ATOMIC | __GFP_NOWARN | (vital ? __GFP_MEMALLOC : 0);
}

#endif /* MRH_HOST_H */
