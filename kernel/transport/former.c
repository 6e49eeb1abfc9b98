// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keeps the packets of a connection's former lives out of its present one.
 *
 * A QP that is reset and connected again keeps its number, and its flows start
 * from FSN 0 once more. So nothing in a header says which life a packet belongs
 * to. Old data that was accepted would take the FSN of a new packet, which would
 * then be acked as a duplicate without ever being placed.
 *
 * An ack echoes our own clock, so an old one is easy to tell. Data is taken to be
 * of this life if any of these holds, and otherwise gets an HRNR:
 *
 *  - No former life had this peer, or came near this MSN. A new PSN usually
 *    settles it.
 *  - The peer's timestamps have jumped by half their range since the last life.
 *    We make ours do so at every reset, which is no concern of any other peer:
 *    a timestamp has no fixed origin.
 *  - This life has lasted longer than a packet can stay in the network.
 */
#include "internal.h"

#define HALF_TURN	0x80000000U
#define QUARTER_TURN	0x40000000

/* Over a longer time, the two hosts' clocks could drift far enough to look like a jump. */
#define CLOCKS_AGREE_MS	600000

/* Section 4.2.3 takes twice the longest timeout for a packet's lifetime. */
static u64 packet_lifetime(const struct mrt_conn *conn)
{
	return 2 * mrt_longest_backoff(conn);
}

/* The peer can have sent a window of messages beyond the last that we knew of. */
static u64 with_next_window(u64 msns)
{
	return msns | msns << 1 | msns >> 63;
}

/* The connection is being reset. */
void mrt_former_close(struct mrt_conn *conn)
{
	struct mrt_history seen = conn->history;
	struct mrt_former *former = &conn->former;
	bool overlaps = former->exists && (!conn->open || conn->now < former->until);

	if (!conn->open && !seen.request_msns)
		return;
	seen.request_msns = with_next_window(seen.request_msns);
	if (overlaps) {
		seen.request_msns |= former->seen.request_msns;
		seen.response_msns |= former->seen.response_msns;
	}
	former->any_peer = !conn->open ||
			   (overlaps && (former->any_peer || former->peer_qpn != conn->peer_qpn));
	former->seen = seen;
	former->peer_qpn = conn->peer_qpn;
	former->stamp_flip ^= conn->open ? HALF_TURN : 0;
	former->exists = true;
	former->until = 0;
}

void mrt_former_open(struct mrt_conn *conn)
{
	struct mrt_former *former = &conn->former;

	if (!former->exists)
		return;
	former->peer_confirmed = false;
	former->opened_at = conn->now;
	former->until = conn->now + packet_lifetime(conn);
}

/*
 * Have the peer's timestamps jumped since the former life? Two jumps cancel out, so packets of
 * the life before that would pass too. The last test excludes them, because they were sent
 * before the last packet that we saw.
 */
static bool clock_has_jumped(const struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	const struct mrt_history *seen = &conn->former.seen;
	u64 elapsed = conn->now - seen->heard_at;
	s32 lead = pkt->timestamp - seen->timestamp - (u32)elapsed - HALF_TURN;

	if (!seen->heard_at || elapsed > mrt_ms(CLOCKS_AGREE_MS) ||
	    conn->former.peer_qpn != conn->peer_qpn)
		return false;
	return lead > -QUARTER_TURN && lead < QUARTER_TURN && lead + (s64)elapsed > 0;
}

/* Could this data packet be from a former life? Only before conn->former.until. */
bool mrt_former_data(const struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	const struct mrt_former *former = &conn->former;
	u64 msns = mrt_opcode_is_response(pkt->opcode) ? former->seen.response_msns :
							 former->seen.request_msns;

	return (former->any_peer || former->peer_qpn == conn->peer_qpn) &&
	       (msns & mrt_msn_bit(pkt->data.msn)) && !clock_has_jumped(conn, pkt);
}

/*
 * Is this ack about a former life? A peer that has yet to be reset takes our new
 * packets for duplicates of old ones, and acks them. Its CDMSN gives it away.
 */
bool mrt_former_ack(struct mrt_conn *conn, const struct mrt_tx_flow *flow,
		    const struct mrt_pkt *pkt, u32 rtt)
{
	struct mrt_former *former = &conn->former;
	const struct mrt_ack_hdr *ack = &pkt->ack;
	const struct mrt_tag *tag;
	bool delivers;

	if (rtt > conn->now - former->opened_at)
		return true;
	if (likely(former->peer_confirmed))
		return false;

	delivers = ack->status <= MRT_ACK_SELECTIVE ||
		   (mrt_is_brnr(ack->status) &&
		    !mrt_before(ack->cum_fsn, flow->peer_nxt));
	tag = mrt_tag_find(conn, pkt->tag);
	if (!delivers || !tag || !tag->sending)
		return false;
	former->peer_confirmed = (u16)(ack->cdmsn + 1 - tag->first_msn) <=
				 (u16)(tag->next_msn - tag->first_msn);
	return !former->peer_confirmed;
}
