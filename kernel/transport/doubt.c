// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sends whose end is in doubt.
 *
 * Section 8.8.3 lets a plain Send packet end its message by filling the buffer, or by being
 * short. But the first is also what a Send that is too long looks like, and the second what a
 * peer with a smaller MTU sends. responder.c marks such a message as doubtful. When its turn
 * comes, it waits a while for a further packet, which would prove it faulty. It does not wait if
 * the peer is known to omit Send Last, which conn->peer_style records:
 *
 *	UNKNOWN -- such a wait has ended --> OMITS_LAST -- a Send Last --> MARKS_LAST
 *	   +------------------------------------------------ a Send Last -----^
 */
#include "internal.h"

/* The wait while the peer's style is unknown, in units of rto_min_us. */
#define DOUBT_RTOS 8

static void resolve_doubt(struct mrt_tag *tag, struct mrt_inbound *in)
{
	if (tag->conn->peer_style == MRT_STYLE_UNKNOWN)
		tag->conn->peer_style = MRT_STYLE_OMITS_LAST;
	tag->turn = MRT_TURN_ARRIVING;
	in->doubtful = false;
	in->packets = in->highest;
	mrt_deliver(tag);
}

static struct mrt_inbound *in_doubt(struct mrt_tag *tag)
{
	struct mrt_inbound *in = mrt_inbound_find(tag, tag->rx_msn);

	/* The error of one that has proved too long may be waiting for earlier responses. */
	return in && in->doubtful && !in->too_long && in->placed >= in->highest ? in : NULL;
}

static bool holds_acked_work(struct mrt_tag *tag)
{
	u32 i;

	for (i = 0; i < tag->inbound_size; i++) {
		const struct mrt_inbound *in = tag->inbound[i];

		if (in && (in->ordered || (in->flags & MRT_MSG_INVALIDATE)))
			return true;
	}
	return false;
}

static u64 doubt_limit(const struct mrt_conn *conn)
{
	if (conn->peer_style == MRT_STYLE_MARKS_LAST)
		return max(2 * mrt_longest_backoff(conn), mrt_ms(conn->cfg.min_timeout_ms) / 4);
	return conn->peer_style == MRT_STYLE_OMITS_LAST ?
	       0 : DOUBT_RTOS * mrt_us(conn->cfg.rto_min_us);
}

/* Starts or ends the wait of a doubtful Send whose turn has come. */
void mrt_doubt_expire(struct mrt_tag *tag)
{
	struct mrt_conn *conn = tag->conn;
	struct mrt_inbound *in;

	while (!mrt_is_withholding(tag) && (in = in_doubt(tag))) {
		if (tag->turn != MRT_TURN_IN_DOUBT)
			tag->doubt_since = mrt_running_time(conn);
		tag->turn = MRT_TURN_IN_DOUBT;
		/* Do not hold back an acked Write or invalidation: its sender completes it. */
		if ((conn->peer_style == MRT_STYLE_MARKS_LAST || !holds_acked_work(tag)) &&
		    !mrt_waited(conn, tag->doubt_since, doubt_limit(conn)))
			break;
		resolve_doubt(tag, in);
	}
}
