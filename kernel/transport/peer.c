// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What the connections of one device to one host tell each other.
 *
 * Each connection has its own window, and sends its first burst before it knows the path.
 * Hundreds that start together would lose nearly all of those packets, and then time out long
 * before the queue that they have built lets an ack through. So until its first answer a
 * connection is a newcomer, and the packets of all newcomers are bounded together. One that
 * finds no room looks again a little later.
 *
 * A connection that starts late meets that queue, and would take it for the path's length. So
 * the first ones record the round trip that they saw.
 *
 * An algorithm can also post a note, for the other connections that run it.
 *
 * Connections have different locks, and all of this is only advice: a race loses an update, and
 * hosts whose keys collide share a bound.
 */
#include "internal.h"

/* A route can change, so a round trip is evidence for only this long. */
#define QUICKEST_MS	10000
#define LONGEST_NOTE_MS	10000

static struct mrt_peer *peer_of(const struct mrt_conn *conn)
{
	return &conn->dev->peers[(conn->peer_key * 0x9e3779b1 >> 16) % MRT_PEERS];
}

/* A @time of 0 stands for never. */
static bool is_recent(const struct mrt_conn *conn, u32 time, u64 limit)
{
	return time && mrt_peer_time(conn->now) - time <= mrt_peer_time(limit);
}

/*
 * For a newcomer with nothing outstanding: may it start? It stops waiting for a
 * host that answers nobody, so that it fails no later than by its own timeout.
 */
bool mrt_newcomer_admit(struct mrt_conn *conn)
{
	struct mrt_peer *peer = peer_of(conn);
	u64 longest = mrt_longest_backoff(conn), waited;

	if (conn->window.gap)
		return true;
	mrt_cc_start(conn);
	if (conn->window.gap)
		return false;
	if (!conn->newcomer.waiting_since)
		conn->newcomer.waiting_since = conn->now;
	waited = conn->now - conn->newcomer.waiting_since;
	if (atomic_read(&peer->newcomer_packets) < conn->cfg.fast_start_qwnd ||
	    (waited >= longest && !is_recent(conn, READ_ONCE(peer->answered_at), longest)))
		return true;
	conn->newcomer.wait_until = conn->now + mrt_vary(conn, clamp_t(u64, waited / 2,
						mrt_us(conn->cfg.default_rtt_us) / 4, longest));
	mrt_arm(conn, conn->newcomer.wait_until);
	return false;
}

void mrt_newcomer_sent(struct mrt_conn *conn, u32 packets)
{
	conn->newcomer.packets += packets;
	atomic_add(packets, &peer_of(conn)->newcomer_packets);
}

/* Ends a connection's time as a newcomer: it has an answer, is reset, or has given up. */
void mrt_newcomer_leave(struct mrt_conn *conn)
{
	atomic_sub(conn->newcomer.packets, &peer_of(conn)->newcomer_packets);
	memset(&conn->newcomer, 0, sizeof(conn->newcomer));
}

/* The least round trip that a newcomer to this host has had lately, or U32_MAX. */
u32 mrt_peer_least_rtt(const struct mrt_conn *conn)
{
	const struct mrt_peer *peer = peer_of(conn);

	if (READ_ONCE(peer->quickest.key) != conn->peer_key ||
	    !is_recent(conn, READ_ONCE(peer->quickest.at), mrt_ms(QUICKEST_MS)))
		return U32_MAX;
	return READ_ONCE(peer->quickest.rtt);
}

/* A newcomer has its first answer, to a packet that was sent at @echoed. */
void mrt_newcomer_answered(struct mrt_conn *conn, u64 echoed)
{
	struct mrt_peer *peer = peer_of(conn);

	if (conn->now - echoed < mrt_peer_least_rtt(conn)) {
		WRITE_ONCE(peer->quickest.key, conn->peer_key);
		WRITE_ONCE(peer->quickest.rtt, conn->now - echoed);
		WRITE_ONCE(peer->quickest.at, mrt_peer_time(conn->now));
	}
	WRITE_ONCE(peer->answered_at, mrt_peer_time(conn->now));
	WRITE_ONCE(peer->echoed, mrt_peer_time(echoed));
	mrt_newcomer_leave(conn);
}

/*
 * Is a packet that left at @sent probably still in a queue, and not lost? It is if other
 * newcomers have had answers in the last @lately ns, but only to earlier packets.
 */
bool mrt_newcomer_is_queued(const struct mrt_conn *conn, u64 sent, u64 lately)
{
	const struct mrt_peer *peer = peer_of(conn);

	return is_recent(conn, READ_ONCE(peer->answered_at), lately) &&
	       (s32)(mrt_peer_time(sent) - READ_ONCE(peer->echoed)) >= 0;
}

static bool has_note(const struct mrt_conn *conn, const struct mrt_note *note)
{
	u32 lifetime = READ_ONCE(note->lifetime);

	return lifetime && mrt_peer_time(conn->now) - READ_ONCE(note->posted_at) <= lifetime;
}

static bool note_is_ours(const struct mrt_conn *conn, const struct mrt_note *note)
{
	return READ_ONCE(note->key) == conn->peer_key &&
	       READ_ONCE(note->algorithm) == conn->algorithm;
}

/* False, with @to left alone, if there is no note for this connection. */
bool mrt_peer_fetch_note(const struct mrt_conn *conn, struct metaroce_cc_note *to)
{
	const struct mrt_note *note = &peer_of(conn)->note;
	u32 i;

	if (!has_note(conn, note) || !note_is_ours(conn, note))
		return false;
	for (i = 0; i < ARRAY_SIZE(note->words); i++)
		to->words[i] = READ_ONCE(note->words[i]);
	return true;
}

/* A slot holds one note. That of another host or algorithm stays until it expires. */
void mrt_peer_post_note(struct mrt_conn *conn, const struct metaroce_cc_note *from)
{
	struct mrt_note *note = &peer_of(conn)->note;
	u32 i;

	if (!note_is_ours(conn, note) && has_note(conn, note))
		return;
	WRITE_ONCE(note->key, conn->peer_key);
	WRITE_ONCE(note->algorithm, conn->algorithm);
	WRITE_ONCE(note->posted_at, mrt_peer_time(conn->now));
	WRITE_ONCE(note->lifetime,
		   mrt_peer_time(min_t(u64, from->lifetime, mrt_ms(LONGEST_NOTE_MS))));
	for (i = 0; i < ARRAY_SIZE(note->words); i++)
		WRITE_ONCE(note->words[i], from->words[i]);
}
