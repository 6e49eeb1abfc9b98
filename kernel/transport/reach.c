// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keeps a tag's Writes from overrunning the peer's store.
 *
 * While one packet of an ordered Write is missing, the peer keeps all that follow
 * it, and acks them. The windows count only unacked packets, and so do not bound
 * that. What does is the tag's reach: how far beyond its oldest unacked packet it
 * may send. Distances are between places, which number the packets of all the
 * tag's requests in a row.
 *
 * The wire has no field for the size of the store. There is no limit until the
 * peer answers a packet with an HRNR that asks for no backoff, which is how it
 * says that the store is full. The limit then falls to just short of that packet,
 * and grows slowly for as long as it holds the tag back.
 *
 * The packet is deferred: it keeps its FSN, counts neither as lost nor as
 * travelling, and is sent again once it is within reach. The oldest always is.
 */
#include "internal.h"

/* The limit grows by one for so many packets of progress. */
#define GROWTH_PERIOD	32
#define MOST_PACKETS	0x1000000U

/*
 * A tag this far past its oldest unacked packet, both in packets and in windows, is filling the
 * peer's store. Its flows then time out sooner.
 */
#define FAR_AHEAD	2048
#define FAR_WINDOWS	4

static u32 place_of(const struct mrt_packet *packet)
{
	return packet->msg->first_place + packet->posn;
}

/* There must be an unacked packet. */
static u32 oldest_place(const struct mrt_reach *reach)
{
	return place_of(list_first_entry(&reach->unacked, struct mrt_packet, order));
}

static u32 distance_to(const struct mrt_reach *reach, u32 place)
{
	return place - oldest_place(reach);
}

/* May the next packet of @msg, the tag's current request, be sent for the first time? */
bool mrt_reach_admits(struct mrt_tag *tag, const struct mrt_msg *msg)
{
	struct mrt_reach *reach = &tag->reach;
	u32 distance;

	if (msg->kind != MRT_WRITE || list_empty(&reach->unacked))
		return true;
	distance = distance_to(reach, msg->first_place + msg->next_posn);
	reach->blocked = reach->limit && distance >= reach->limit;
	if (unlikely(reach->blocked ||
		     (distance >= FAR_AHEAD && distance / FAR_WINDOWS >= tag->conn->window.qwnd)))
		mrt_flows_hurry(tag->conn);
	return !reach->blocked;
}

static void release_within(struct mrt_tag *tag, u32 limit)
{
	struct mrt_packet *packet, *next;

	list_for_each_entry_safe(packet, next, &tag->reach.deferred, lost) {
		if (distance_to(&tag->reach, place_of(packet)) >= limit)
			break;
		mrt_flow_undefer(tag->conn, packet);
	}
}

/*
 * Resends all deferred packets, after the peer has refused an earlier one. They hold room in the
 * windows that the refused packet may need, and give it up only once they are refused too.
 */
void mrt_reach_release_all(struct mrt_tag *tag)
{
	release_within(tag, U32_MAX);
}

static void grow_reach(struct mrt_reach *reach, u32 progress)
{
	reach->credit += progress;
	reach->limit += reach->credit / GROWTH_PERIOD;
	reach->credit %= GROWTH_PERIOD;
	reach->limit = min(reach->limit, MOST_PACKETS);
}

/* @packet has been acked, and is bound to no flow. */
void mrt_reach_acked(struct mrt_packet *packet)
{
	struct mrt_tag *tag = packet->msg->tag;
	struct mrt_reach *reach = &tag->reach;
	bool oldest = list_is_first(&packet->order, &reach->unacked);

	list_del(&packet->order);
	if (likely(!reach->limit) || !oldest)
		return;
	if (reach->blocked) {
		grow_reach(reach, list_empty(&reach->unacked) ? reach->limit :
				  oldest_place(reach) - place_of(packet));
		mrt_tag_wake(tag);
	}
	release_within(tag, reach->limit);
}

/*
 * Lowers the limit to just short of @packet. Acks that came after it left make it look nearer
 * than it was, so the packets of one round trip together at most halve the limit.
 */
static void cut_reach(struct mrt_reach *reach, const struct mrt_packet *packet, u64 now)
{
	u32 distance = distance_to(reach, place_of(packet));
	const struct mrt_packet *newest;

	if (!reach->limit || packet->sent_at >= reach->cut_at) {
		newest = list_last_entry(&reach->unacked, struct mrt_packet, order);
		reach->limit = min(reach->limit ?: U32_MAX,
				   distance_to(reach, place_of(newest)) + 1);
		reach->floor = DIV_ROUND_UP(reach->limit, 2);
		reach->cut_at = now;
	}
	reach->limit = max(min(reach->limit, distance - distance / 8), reach->floor);
}

/* The peer had no room for @packet, of a Write. */
void mrt_reach_exceeded(struct mrt_packet *packet)
{
	struct mrt_tag *tag = packet->msg->tag;
	struct mrt_reach *reach = &tag->reach;
	struct list_head *after = reach->deferred.prev;

	/* With an earlier packet refused, it must come again for the peer to refuse it too. */
	if (packet->state == MRT_PACKET_DEFERRED || !list_empty(&tag->refused))
		return;
	cut_reach(reach, packet, tag->conn->now);
	mrt_flows_hurry(tag->conn);
	while (after != &reach->deferred &&
	       (s32)(place_of(list_entry(after, struct mrt_packet, lost)) - place_of(packet)) > 0)
		after = after->prev;
	mrt_flow_set_state(&tag->conn->flows[packet->flow], packet, MRT_PACKET_DEFERRED);
	list_add(&packet->lost, after);
	release_within(tag, reach->limit);
}
