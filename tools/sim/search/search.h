/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the randomised tests share: random/ runs the transport alone, and nic/ the whole NIC. */
#ifndef SIM_SEARCH_H
#define SIM_SEARCH_H

#include "event.h"
#include "transport.h"

#define pick(...) ({							\
	static const u64 choices[] = { __VA_ARGS__ };			\
	choices[random_in(0, ARRAY_SIZE(choices) - 1)];			\
})

struct weather {
	double loss;
	double duplication;
	double stragglers;
	double reordering;
	double marking;
	double no_memory;
	u64 byte_time;
	u64 delay;
	u64 path_skew;
	u64 longest_stall;
	u64 outage_from;
	u64 outage_until;
	u64 freeze_at;		/* both hosts stop for longer than any timeout; 0 for never */
	u64 slow_from;		/* the round trip grows for good */
	u32 dead_path;		/* plus 1 */
	u32 planes;
	u32 cut_plane;
	u64 cut_from;
	u64 cut_until;		/* 0 without a cut */
	u32 cut_seen_by;	/* a bit for each host whose link goes down */
};

/* Each test has these three. run_seed() returns NULL, or what went wrong. */
extern const u32 default_seeds;
const char *run_seed(u64 seed);
void report_coverage(void);

/* main.c */
extern bool tracing;
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));
void report(bool ok, const char *name);
bool met(const char *what, u64 times);

/* draw.c */
double rate(double share_of_runs, double most);
void plan_weather(struct weather *weather);
void plan_planes(struct weather *weather);
void plan_config(struct mrt_config *cfg);

#endif /* SIM_SEARCH_H */
