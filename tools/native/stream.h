/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Requests from one QP to another, drawn from a seed, whose every effect is checked. */
#ifndef NATIVE_STREAM_H
#define NATIVE_STREAM_H

#include "native.h"

#define STREAM_MAX_DEPTH	16
#define STREAM_MAX_SGE		3

enum stream_kind {
	STREAM_SEND,
	STREAM_WRITE,
	STREAM_WRITE_IMM,
	STREAM_READ,
	STREAM_FETCH_ADD,
	STREAM_KINDS
};

/* Each but the last two has a slot for every request that can be under way. */
enum stream_region {
	STREAM_LOCAL,		/* the requester's only one */
	STREAM_TARGET,		/* of Writes */
	STREAM_INBOX,		/* of receives */
	STREAM_LIBRARY,		/* that Reads come from */
	STREAM_COUNTER,
	STREAM_REGIONS
};

struct stream_op {
	enum stream_kind kind;
	u32 offset;		/* in each of its slots */
	u32 len;
	u64 salt;
	bool sending;		/* has not completed */
	bool receiving;		/* has a receive that has not completed */
	bool seen;		/* a Write whose bytes have been checked */
	bool doubtful;		/* a Write that failed, and may yet land */
};

struct stream {
	/* The caller's, before stream_open() */
	struct native_qp *from;
	struct native_qp *to;	/* which receives from no other stream, and sends nothing */
	u64 random;
	u32 kinds;		/* a bit for each */
	u32 depth;
	u32 least_len;
	u32 most_len;
	u32 block_shift;
	bool relaxed;
	bool whole;		/* no request or receive has several SGEs */

	bool may_fail;		/* the caller has broken something */
	bool failed;
	u32 posted;
	u32 completed;
	u32 recvs_posted;	/* all requests before this have had theirs */
	u32 recvs_completed;
	u32 retired;		/* all before this are over at both ends */
	u64 sum;		/* that the counter has reached */
	u64 succeeded[STREAM_KINDS];
	u32 slot_size;
	u8 *memory[STREAM_REGIONS];
	struct mrn_key *keys[STREAM_REGIONS];
	u32 key_values[STREAM_REGIONS];
	struct stream_op ops[STREAM_MAX_DEPTH];
};

void stream_open(struct stream *stream);
bool stream_post(struct stream *stream);
void stream_post_recvs(struct stream *stream);
bool stream_poll(struct stream *stream);
void stream_watch(struct stream *stream);
void stream_revoke(struct stream *stream, enum stream_region region);
void stream_close(struct stream *stream);

#endif /* NATIVE_STREAM_H */
