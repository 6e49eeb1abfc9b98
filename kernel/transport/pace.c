// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The rate limiter of section 6.2.1, which spreads out bursts, and pacing, for less than
 * one packet a round trip.
 *
 * A window cannot fall below one packet. When a link has more senders than its
 * queue has places, they would overflow it for ever. So an algorithm may set a
 * gap, and packets then leave one at a time, that far apart on average. The gaps
 * vary at random, or senders that collide once would do so again and again.
 *
 * A connection that has heard nothing for several timeouts is paced too, whatever
 * its algorithm. Its flows would otherwise each go on probing, and the probes of
 * a crowd can fill a link by themselves.
 *
 * The peer's silence is timed from the packet that it should answer, and not from
 * the start of our own pause. A packet that goes unanswered is tried again soon
 * enough for many tries to fit into the connection's timeout.
 */
#include "internal.h"

#define TRIES_PER_TIMEOUT 16

/* Returns a pseudo-random time from three quarters to five quarters of @time. */
u64 mrt_vary(const struct mrt_conn *conn, u64 time)
{
	u32 seed = ((u32)conn->now ^ conn->qpn << 20 ^ conn->dev->seed) * 0x9e3779b1;

	seed = (seed ^ seed >> 15) * 0x9e3779b1;
	return time - time / 4 + (time * (seed >> 22) >> 11);
}

static u64 gap_within(const struct mrt_conn *conn, u64 most)
{
	u64 gap = conn->window.gap;

	if (conn->pace.silent)
		gap = max(gap, min(mrt_since_progress(conn) / 2, mrt_longest_backoff(conn)));
	return mrt_vary(conn, min(gap, most));
}

/* While it is paced: may a packet leave now? */
bool mrt_pace_allows(const struct mrt_conn *conn)
{
	const struct mrt_pace *pace = &conn->pace;

	if (conn->now >= pace->next_at)
		return true;
	return pace->unanswered && (pace->silent || !conn->travelling) &&
	       conn->now >= pace->retry_at;
}

/* While it is paced: a packet has left. */
void mrt_pace_sent(struct mrt_conn *conn)
{
	struct mrt_pace *pace = &conn->pace;

	if (!pace->unanswered)
		mrt_progress(conn);
	pace->unanswered = true;
	pace->next_at = conn->now + gap_within(conn, conn->timeout / 2);
	pace->retry_at = conn->now + gap_within(conn, conn->timeout / TRIES_PER_TIMEOUT);
	mrt_pace_expire(conn);
}

/* The peer has been silent for several timeouts. Paces the connection until the next ack. */
void mrt_pace_silence(struct mrt_conn *conn)
{
	conn->pace.silent = true;
	conn->pace.unanswered = true;
	mrt_pace_expire(conn);
}

/* For the algorithm, on an ack or before the first packet. A @gap of 0 ends pacing. */
void mrt_pace_set(struct mrt_conn *conn, u32 gap)
{
	bool starts = gap && !conn->window.gap;

	conn->window.gap = gap;
	if (!starts)
		return;
	conn->pace.unanswered = false;
	conn->pace.next_at = conn->now + gap_within(conn, conn->timeout / 2);
	mrt_pace_expire(conn);
}

/*
 * Charges a burst of @bytes against the rate limit. If it left late, the next may leave that
 * much sooner, but no credit builds up beyond this one burst.
 */
void mrt_pace_charge(struct mrt_conn *conn, u32 bytes)
{
	u64 time = min_t(u64, div_u64(8000ULL * bytes, conn->window.rate_mbps), conn->rtt.srtt);

	conn->pace.rate_at = max(conn->pace.rate_at + time, conn->now);
	mrt_due(conn, conn->pace.rate_at);
}

/* Keeps the timer running for the next packet's turn. */
void mrt_pace_expire(struct mrt_conn *conn)
{
	mrt_due(conn, conn->pace.rate_at);
	if (!mrt_is_paced(conn))
		return;
	mrt_due(conn, conn->pace.next_at);
	mrt_due(conn, conn->pace.retry_at);
}
