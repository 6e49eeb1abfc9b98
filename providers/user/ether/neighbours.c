// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The MAC addresses of a plane's next hops.
 *
 * Frames for one that is not known yet wait while we ask for it. One that is known is asked
 * for again when we have long had no sign that it hears us, and is used meanwhile.
 */
#include "ether.h"

#define ASK_NS		(20 * NSEC_PER_MSEC)
#define DOUBT_NS	NSEC_PER_SEC
#define GIVE_UP_NS	(3 * NSEC_PER_SEC)
#define UNUSED_NS	(300 * NSEC_PER_SEC)

/* So that strangers can take neither all our memory nor the driver's buffers. */
#define MOST_NEIGHBOURS	65536
#define MOST_WAITING	128
#define MOST_WAITING_IN_ALL 1024

struct ether_neighbour {
	struct ether_neighbour *next;
	struct in6_addr addr;
	struct in6_addr own;	/* that we ask from */
	u8 mac[ETH_ALEN];
	bool is_known;
	u64 used_at;
	u64 asked_at;
	u64 confirmed_at;	/* or, while it is not known, when it was first wanted */
	u32 num_waiting;
	struct mru_buffer *waiting;
};

static struct ether_neighbour **bucket_of(struct ether_plane *plane, const struct in6_addr *addr)
{
	return &plane->neighbours[(ipv6_addr_hash(addr) * 0x9e3779b1ULL >> 22) % ETHER_BUCKETS];
}

static struct ether_neighbour *find_neighbour(struct ether_plane *plane,
					      const struct in6_addr *addr, bool create, u64 now)
{
	struct ether_neighbour **bucket = bucket_of(plane, addr), *neighbour = *bucket;

	while (neighbour && !ipv6_addr_equal(&neighbour->addr, addr))
		neighbour = neighbour->next;
	if (neighbour || !create || plane->num_neighbours == MOST_NEIGHBOURS)
		return neighbour;
	neighbour = malloc(sizeof(*neighbour));
	if (!neighbour)
		return NULL;
	*neighbour = (struct ether_neighbour){
		*bucket, *addr, .used_at = now, .confirmed_at = now,
	};
	*bucket = neighbour;
	plane->num_neighbours++;
	return neighbour;
}

static void put_out_for(struct ether_plane *plane, const u8 mac[ETH_ALEN],
			const struct mru_buffer *buffers, u32 count)
{
	for (u32 i = 0; i < count; i++)
		memcpy(buffers[i].data, mac, ETH_ALEN);
	ether_put_out(plane, buffers, count);
}

static void hold_frames(struct ether_plane *plane, struct ether_neighbour *neighbour,
			const struct mru_buffer *buffers, u32 count)
{
	u32 kept = min(MOST_WAITING - neighbour->num_waiting,
		       MOST_WAITING_IN_ALL - plane->num_waiting);

	if (!neighbour->waiting)
		neighbour->waiting = calloc(MOST_WAITING, sizeof(*buffers));
	kept = neighbour->waiting ? min(kept, count) : 0;
	for (u32 i = 0; i < kept; i++)
		neighbour->waiting[neighbour->num_waiting++] = buffers[i];
	plane->num_waiting += kept;
	ether_drop(plane->ether, buffers + kept, count - kept);
}

/* Sends the frames that wait for @neighbour if it is known by now, and otherwise drops them. */
static void end_waiting(struct ether_plane *plane, struct ether_neighbour *neighbour)
{
	for (u32 done = 0, count; done < neighbour->num_waiting; done += count) {
		count = min_t(u32, neighbour->num_waiting - done, MRU_DRIVER_BURST);
		if (neighbour->is_known)
			put_out_for(plane, neighbour->mac, neighbour->waiting + done, count);
		else
			ether_drop(plane->ether, neighbour->waiting + done, count);
	}
	plane->num_waiting -= neighbour->num_waiting;
	neighbour->num_waiting = 0;
	free(neighbour->waiting);
	neighbour->waiting = NULL;
}

static void ask_for(struct ether_plane *plane, struct ether_neighbour *neighbour, u64 now)
{
	if (now < neighbour->asked_at + (neighbour->is_known ? DOUBT_NS : ASK_NS))
		return;
	neighbour->asked_at = now;
	ether_solicit(plane, &neighbour->own, &neighbour->addr);
}

/* Takes the @buffers, whose frames lack only their destination. */
void ether_send_to(struct ether_plane *plane, const struct mru_way *way, struct mru_buffer *buffers,
		   u32 count)
{
	const struct in6_addr *hop = mru_next_hop(&plane->config, &way->route.dst);
	u64 now = READ_ONCE(plane->ether->passed_at);
	struct ether_neighbour *neighbour;
	u8 mac[ETH_ALEN];

	if (unlikely(mru_is_multicast(&way->route.dst))) {
		ether_multicast_mac(&way->route.dst, mac);
		put_out_for(plane, mac, buffers, count);
		return;
	}
	if (mru_framing(&plane->ether->member->dev, way)->ethertype &&
	    mrn_gid_to_mac(&way->route.dst, mac)) {
		put_out_for(plane, mac, buffers, count);
		return;
	}
	neighbour = hop ? find_neighbour(plane, hop, true, now) : NULL;
	if (unlikely(!neighbour)) {
		ether_drop(plane->ether, buffers, count);
		return;
	}
	neighbour->used_at = now;
	neighbour->own = way->route.src;
	if (likely(neighbour->is_known)) {
		put_out_for(plane, neighbour->mac, buffers, count);
		if (way->confirmed)
			neighbour->confirmed_at = now;
		if (now < neighbour->confirmed_at + DOUBT_NS)
			return;
	} else {
		hold_frames(plane, neighbour, buffers, count);
	}
	ask_for(plane, neighbour, now);
}

/* A neighbour that we do not have is added only if it @is_wanted: it has asked for us. */
void ether_learn(struct ether_plane *plane, const struct in6_addr *addr, const u8 mac[ETH_ALEN],
		 bool is_wanted)
{
	u64 now = READ_ONCE(plane->ether->passed_at);
	struct ether_neighbour *neighbour;

	/* Strangers get only half the table, so that the neighbours we send to find room. */
	is_wanted &= plane->num_neighbours < MOST_NEIGHBOURS / 2;
	neighbour = mac[0] & 1 ? NULL : find_neighbour(plane, addr, is_wanted, now);
	if (!neighbour)
		return;
	memcpy(neighbour->mac, mac, ETH_ALEN);
	neighbour->is_known = true;
	neighbour->confirmed_at = now;
	end_waiting(plane, neighbour);
}

void ether_age_neighbours(struct ether_plane *plane, u64 now)
{
	for (u32 i = 0; plane->num_neighbours && i < ETHER_BUCKETS; i++) {
		struct ether_neighbour **link = &plane->neighbours[i], *neighbour;

		while ((neighbour = *link)) {
			if (neighbour->is_known ? now < neighbour->used_at + UNUSED_NS :
						  now < neighbour->confirmed_at + GIVE_UP_NS) {
				if (!neighbour->is_known)
					ask_for(plane, neighbour, now);
				link = &neighbour->next;
				continue;
			}
			*link = neighbour->next;
			plane->num_neighbours--;
			end_waiting(plane, neighbour);
			free(neighbour);
		}
	}
}
