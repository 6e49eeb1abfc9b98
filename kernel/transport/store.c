// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The store: packets of ordered Writes that arrived before their turn.
 *
 * They are copies, because a packet's pages can be its sender's own. The limits
 * count memory rather than payload, so that small packets cannot exceed them.
 */
#include "internal.h"

struct mrt_kept {
	struct list_head link;
	u8 *data;
	u32 len;
	u16 posn;
};

/* Also bounds the number of packets, and so the walk to insert one. */
#define LEAST_CHARGE 1024

static u32 charge_for(u32 len)
{
	return max_t(u32, roundup_pow_of_two(len), LEAST_CHARGE) + sizeof(struct mrt_kept);
}

/* Would a message of @len bytes leave half of the store free? */
bool mrt_store_has_room(const struct mrt_conn *conn, u32 len)
{
	u64 charge = (u64)mrt_packets_in(conn, len) * charge_for(clamp_t(u32, len, 1, conn->mtu));

	return conn->kept_bytes + charge <= conn->cfg.qp_store_kib * 512ULL &&
	       atomic_read(&conn->dev->kept_bytes) + charge <= conn->cfg.store_kib * 512ULL;
}

static void uncharge(struct mrt_conn *conn, u32 len)
{
	conn->kept_bytes -= charge_for(len);
	atomic_sub(charge_for(len), &conn->dev->kept_bytes);
}

static bool charge(struct mrt_conn *conn, u32 len)
{
	u32 device = atomic_add_return(charge_for(len), &conn->dev->kept_bytes);

	conn->kept_bytes += charge_for(len);
	if (conn->kept_bytes <= conn->cfg.qp_store_kib * 1024 &&
	    device <= conn->cfg.store_kib * 1024)
		return true;
	uncharge(conn, len);
	mrt_count(conn, MRT_C_RX_STORE_FULL);
	return false;
}

static void release(struct mrt_conn *conn, struct mrt_kept *kept)
{
	uncharge(conn, kept->len);
	conn->ops->free(conn, kept->data);
	conn->ops->free(conn, kept);
}

/* Copies a packet of @len > 0 bytes. False if there is no room. */
bool mrt_store_keep(struct mrt_conn *conn, struct mrt_inbound *in, u16 posn,
		    struct mrt_payload *payload, u32 len)
{
	struct list_head *after = in->kept.prev;
	struct mrt_kept *kept;

	if (!charge(conn, len))
		return false;
	kept = mrt_alloc(conn, sizeof(*kept));
	if (!kept) {
		uncharge(conn, len);
		return false;
	}
	kept->len = len;
	kept->posn = posn;
	kept->data = mrt_alloc(conn, len);
	if (!kept->data) {
		release(conn, kept);
		return false;
	}
	mrt_payload_copy(payload, kept->data, len);

	while (after != &in->kept && list_entry(after, struct mrt_kept, link)->posn > posn)
		after = after->prev;
	list_add(&kept->link, after);
	mrt_count(conn, MRT_C_RX_KEPT);
	return true;
}

/* Places the packets that follow on from what is in memory. It is @in's turn. */
enum mrt_status mrt_store_place(struct mrt_tag *tag, struct mrt_inbound *in)
{
	struct mrt_conn *conn = tag->conn;
	enum mrt_status status = MRT_OK;
	struct mrt_kept *kept, *next;

	list_for_each_entry_safe(kept, next, &in->kept, link) {
		struct mrt_piece piece = { kept->data, kept->len };
		struct mrt_payload payload = { .piece = &piece };

		if (status || kept->posn > in->placed)
			break;
		/* Only a faulty sender repeats a POSN. */
		if (kept->posn == in->placed) {
			status = conn->ops->place_write(tag, in->rkey,
							in->addr + kept->posn * conn->mtu,
							&payload, kept->len);
			in->placed++;
		}
		list_del(&kept->link);
		release(conn, kept);
	}
	return status;
}

void mrt_store_discard(struct mrt_conn *conn, struct mrt_inbound *in)
{
	struct mrt_kept *kept, *next;

	list_for_each_entry_safe(kept, next, &in->kept, link)
		release(conn, kept);
	INIT_LIST_HEAD(&in->kept);
}
