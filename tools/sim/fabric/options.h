/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the flags have asked for. Times are in picoseconds, and rates in bit/s. */
#ifndef SIM_OPTIONS_H
#define SIM_OPTIONS_H

#include "config.h"
#include "event.h"

enum workload {
	PERMUTATION,
	ALLREDUCE,
	ALLTOALL,
	INCAST,
};

enum operation {
	OP_WRITE,
	OP_READ,
};

enum memory {
	MEMORY_ORDERED,
	MEMORY_RELAXED,
};

enum cut {
	CUT_NONE,
	CUT_DOWN,
	CUT_SILENT,
};

enum profile {
	PROFILE_NIC,
	PROFILE_HOST,
};

/* Where the user gave no value, and there is no constant default. */
#define UNSET U64_MAX

/* Shares are in parts of WHOLE. */
#define WHOLE 1000000000ULL

struct options {
	u64 nodes;
	u64 leaf_size;
	u64 spines;
	u64 pod_size;
	u64 planes;
	u64 rate;
	u64 uplink_rate;
	u64 downlink_rate;
	u64 rtt;
	u64 skew;
	u64 buffer;
	u64 ecn;
	u64 ecn_min;
	u64 ecn_max;
	u64 ack_priority;
	u64 loss;
	u64 spine_speed;
	u64 cut;
	u64 new_rtt;
	u64 fault_at;
	u64 stall;
	u64 busy;

	u64 workload;
	u64 operation;
	u64 memory;
	u64 senders;
	u64 connections;
	u64 size;
	u64 message;
	u64 depth;
	u64 ping;
	u64 time;
	u64 warmup;
	u64 seed;

	u64 profile;
	u64 mtu;
	u64 algorithm;
	u64 rival;
	struct mrt_config cfg;

	/* For tools/sim/sim, which keeps them from the user. */
	const char *timeline;	/* a CSV file to write */
	const char *progress;	/* what the progress line starts with */
	bool dry_run;
};

extern struct options opt;

/* Ends the program, with status 2, at a flag that is wrong. */
void options_parse(int argc, char **argv);
_Noreturn void bad_flag(const char *flag, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif /* SIM_OPTIONS_H */
