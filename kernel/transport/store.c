// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The store: packets of ordered Writes that arrived before their turn.
 *
 * They are copies, because a packet's pages can be its sender's own. The limits
 * count memory rather than payload, so that small packets cannot exceed them.
 *
 * A connection needs what its path delivers while a loss is repaired, which can
 * be next to nothing or hundreds of megabytes. Its allowance starts small, and
 * grows by every byte that it places in order. It never takes the last of the
 * device's memory, so that a connection that comes later finds some.
 */
#include "internal.h"

#define FIRST_ALLOWANCE	(8 << 20)

/* A connection holds at most so many times what the device has left. */
#define SHARE_OF_FREE	4

#define LEAST_CHARGE	1024
#define SHELF_SLOTS	60	/* which make a shelf 512 bytes */

/* The kept packets among SHELF_SLOTS POSNs in a row. It exists while it has any. */
struct mrt_shelf {
	struct list_head link;
	u32 first_posn;
	u32 count;
	u8 *data[];
};

static u32 packet_charge(u32 len)
{
	return max_t(u32, roundup_pow_of_two(len), LEAST_CHARGE);
}

static u32 shelf_size(const struct mrt_inbound *in)
{
	return sizeof(struct mrt_shelf) + min_t(u32, in->packets, SHELF_SLOTS) * sizeof(u8 *);
}

/* The most that @conn may hold, while the whole device holds @device bytes. */
static u64 store_allowance(const struct mrt_conn *conn, u32 device)
{
	u32 total = conn->cfg.store_kib * 1024, others = device - conn->kept_bytes;
	u64 most = min_t(u64, conn->cfg.qp_store_kib * 1024, FIRST_ALLOWANCE + conn->store_earned);

	if (others >= total)
		return 0;
	return min_t(u64, most, (total - others) / (SHARE_OF_FREE + 1) * SHARE_OF_FREE);
}

static bool fits_in_half(const struct mrt_conn *conn, u32 held, u32 len)
{
	u64 charge = (u64)mrt_packets_in(conn, len) * packet_charge(min(len, conn->mtu));

	return held + charge <= store_allowance(conn, atomic_read(&conn->dev->kept_bytes)) / 2;
}

/* Would a message of @len > 0 bytes leave half of the allowance free, if it were alone? */
bool mrt_store_could_hold(const struct mrt_conn *conn, u32 len)
{
	return fits_in_half(conn, 0, len);
}

/* Would a message of @len > 0 bytes leave half of the allowance free, beside what is kept? */
bool mrt_store_has_room(const struct mrt_conn *conn, u32 len)
{
	return fits_in_half(conn, conn->kept_bytes, len);
}

static void store_uncharge(struct mrt_conn *conn, u32 bytes)
{
	conn->kept_bytes -= bytes;
	atomic_sub(bytes, &conn->dev->kept_bytes);
}

static bool store_charge(struct mrt_conn *conn, u32 bytes)
{
	u32 device = atomic_add_return(bytes, &conn->dev->kept_bytes);

	conn->kept_bytes += bytes;
	if (conn->kept_bytes <= store_allowance(conn, device))
		return true;
	store_uncharge(conn, bytes);
	mrt_count(conn, MRT_C_RX_STORE_FULL);
	return false;
}

static struct mrt_shelf *to_shelf(struct list_head *link)
{
	return list_entry(link, struct mrt_shelf, link);
}

static u8 *copy_packet(struct mrt_conn *conn, struct mrt_payload *payload, u32 len)
{
	u8 *data;

	if (conn->ops->keep) {
		data = conn->ops->keep(conn, payload, len);
		conn->counters[MRT_C_NO_MEMORY] += !data;
		return data;
	}
	data = mrt_alloc(conn, len);
	if (data)
		mrt_payload_copy(payload, data, len);
	return data;
}

static void free_packet(struct mrt_conn *conn, u8 *data, u32 len)
{
	if (conn->ops->free_kept)
		conn->ops->free_kept(conn, data, len);
	else
		conn->ops->free(conn, data);
}

/* Copies packet @posn of the Write @in. Returns MRT_ACCEPT, MRT_FULL, or MRT_DROP for no memory. */
enum mrt_verdict mrt_store_keep(struct mrt_tag *tag, struct mrt_inbound *in, u16 posn,
				struct mrt_payload *payload)
{
	struct mrt_conn *conn = tag->conn;
	u32 len = mrt_inbound_len_at(conn, in, posn), slot = posn % SHELF_SLOTS, bytes;
	struct list_head *after = in->shelves.prev;
	struct mrt_shelf *shelf = NULL;
	u8 *data;

	while (after != &in->shelves && to_shelf(after)->first_posn > posn)
		after = after->prev;
	if (after != &in->shelves && to_shelf(after)->first_posn == posn - slot)
		shelf = to_shelf(after);
	/* Only a faulty sender repeats a POSN. */
	if (posn < in->placed || (shelf && shelf->data[slot]))
		return MRT_ACCEPT;

	bytes = packet_charge(len) + (shelf ? 0 : shelf_size(in));
	if (!store_charge(conn, bytes))
		return MRT_FULL;
	data = copy_packet(conn, payload, len);
	if (data && !shelf) {
		shelf = mrt_alloc(conn, shelf_size(in));
		if (shelf) {
			shelf->first_posn = posn - slot;
			list_add(&shelf->link, after);
		}
	}
	if (!data || !shelf) {
		if (data)
			free_packet(conn, data, len);
		store_uncharge(conn, bytes);
		return MRT_DROP;
	}

	shelf->data[slot] = data;
	shelf->count++;
	in->kept++;
	tag->kept++;
	mrt_count(conn, MRT_C_RX_KEPT);
	return MRT_ACCEPT;
}

/* Frees one packet, and its shelf if that was the last. */
static void release_kept_packet(struct mrt_tag *tag, struct mrt_inbound *in,
				struct mrt_shelf *shelf, u32 slot)
{
	struct mrt_conn *conn = tag->conn;
	u32 len = mrt_inbound_len_at(conn, in, shelf->first_posn + slot);

	store_uncharge(conn, packet_charge(len));
	free_packet(conn, shelf->data[slot], len);
	shelf->data[slot] = NULL;
	in->kept--;
	tag->kept--;
	if (--shelf->count)
		return;
	store_uncharge(conn, shelf_size(in));
	list_del(&shelf->link);
	conn->ops->free(conn, shelf);
}

/* Is the packet here that follows on from what is in memory? */
bool mrt_store_has_next(const struct mrt_inbound *in)
{
	const struct mrt_shelf *shelf;

	if (likely(!in->kept))
		return false;
	shelf = to_shelf(in->shelves.next);
	return shelf->first_posn <= in->placed && shelf->data[in->placed % SHELF_SLOTS];
}

/* Places the packet that mrt_store_has_next() has found. It is @in's turn. */
enum mrt_status mrt_store_place_next(struct mrt_tag *tag, struct mrt_inbound *in)
{
	struct mrt_shelf *shelf = to_shelf(in->shelves.next);
	u32 slot = in->placed % SHELF_SLOTS, len = mrt_inbound_len_at(tag->conn, in, in->placed);
	struct mrt_piece piece = { shelf->data[slot], len };
	struct mrt_payload payload = { .piece = &piece };
	enum mrt_status status = mrt_inbound_place(tag, in, in->placed, &payload);

	release_kept_packet(tag, in, shelf, slot);
	return status;
}

/* Lists the next packet, which must exist, and those that follow it on its shelf. */
u32 mrt_store_peek(const struct mrt_conn *conn, const struct mrt_inbound *in,
		   struct mrt_piece *pieces, u32 most)
{
	const struct mrt_shelf *shelf = to_shelf(in->shelves.next);
	u32 count, slot = in->placed % SHELF_SLOTS;

	most = min(min(most, SHELF_SLOTS - slot), in->packets - in->placed);
	for (count = 0; count < most && shelf->data[slot + count]; count++) {
		pieces[count].base = shelf->data[slot + count];
		pieces[count].len = mrt_inbound_len_at(conn, in, in->placed + count);
	}
	return count;
}

/* As mrt_store_place_next(), for a packet that the host has placed. */
void mrt_store_skip_next(struct mrt_tag *tag, struct mrt_inbound *in)
{
	tag->conn->store_earned += mrt_inbound_len_at(tag->conn, in, in->placed);
	release_kept_packet(tag, in, to_shelf(in->shelves.next), in->placed++ % SHELF_SLOTS);
}

void mrt_store_discard(struct mrt_tag *tag, struct mrt_inbound *in)
{
	while (in->kept) {
		struct mrt_shelf *shelf = to_shelf(in->shelves.next);
		u32 slot, left = shelf->count;

		for (slot = 0; left; slot++) {
			if (shelf->data[slot]) {
				release_kept_packet(tag, in, shelf, slot);
				left--;
			}
		}
	}
}

/*
 * Kept packets have been acked, and will not come again. So those of a peer that
 * has died can be dropped only by failing their tag.
 */
void mrt_store_expire(struct mrt_tag *tag)
{
	struct mrt_conn *conn = tag->conn;
	u64 limit = mrt_ms(conn->cfg.store_timeout_ms);

	if (conn->timeout != MRT_NEVER)
		limit = max(limit, conn->timeout);
	if (!tag->kept || !mrt_waited(conn, tag->heard_at, limit))
		return;
	mrt_count(conn, MRT_C_RX_STORE_EXPIRED);
	mrt_tag_give_up(tag);
}
