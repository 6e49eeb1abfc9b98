/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What recorder.c keeps of each call to a hook, and replay.c reads. */
#ifndef RECORD_H
#define RECORD_H

#include <metaroce-cc.h>

#define MOST_CALLS	4096

/* All of struct metaroce_cc, up to the counters that the example does not use. */
#define KEPT_BYTES	__builtin_offsetof(struct metaroce_cc, counters[4])

#define HOOKS(X) X(init) X(start) X(ack) X(mark) X(loss) X(timeout) X(flow_round) X(round)
#define HOOK_NUMBER(name) HOOK_##name,

enum hook { HOOKS(HOOK_NUMBER) NUM_HOOKS };

struct call {
	__u32 hook;
	__u32 before[KEPT_BYTES / sizeof(__u32)];
	__u32 after[KEPT_BYTES / sizeof(__u32)];
};

struct record {
	__u64 count;
	struct call calls[MOST_CALLS];
};

#endif /* RECORD_H */
