// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Placing payloads without the engine's lock.
 *
 * Under the lock, the transport only says where a run of packets belongs. The CPU claims
 * that memory, pauses, and copies. Only then does the transport get the packets, so it
 * cannot ack them, complete their message or place a later ordered Write too soon. Early
 * packets are copied for the store in the same way, and from it when their turn comes.
 *
 * Two things must not happen during the pause. A second copy of a claimed packet must
 * not be placed, because a program that polls would see the message twice: it is dropped.
 * And the memory must not go back to its owner: whatever ends a receive, a Read or a QP
 * first recalls its claims, which waits for a copy that has begun.
 */
#include "conn.h"
#include "scratch.h"

/* Fewer bytes are copied sooner than the lock is dropped and taken again. */
#define LEAST_BYTES	4096

/* One turn places no more from the store. */
#define DRAIN_BUDGET	256

/* Payloads of @each bytes, but for the last, as they go to one range of one key. */
struct transfer {
	struct mrn_access access;
	u32 key;
	u64 addr;
	u32 len;

	mrn_visitor place;
	const struct mrt_payload *next;
	struct mrt_payload from;
	u32 each;
	u32 left;		/* at @from */
};

static void place_payloads(void *context, void *memory, u32 len)
{
	struct transfer *transfer = context;
	u32 n;

	for (; len; len -= n, memory += n) {
		if (!transfer->left) {
			transfer->from = *transfer->next++;
			transfer->left = transfer->each;
		}
		n = min(len, transfer->left);
		transfer->place(&transfer->from, memory, n);
		transfer->left -= n;
	}
}

static void aim_at_key(struct transfer *transfer, const struct mrt_forecast *to)
{
	const struct mrn_qp *qp = mrn_tag_qp(to->tag);

	transfer->access = (struct mrn_access){ qp->id, qp->pd, MRN_ACCESS_REMOTE_WRITE };
	transfer->key = to->rkey;
	transfer->addr = to->addr;
	transfer->place = mrn_place_in_order;
}

/* Returns how many bytes follow @offset in the same SGE. */
static u32 aim_at_sges(struct transfer *transfer, const struct mrn_pd *pd,
		       const struct metaroce_sge *list, u32 count, u32 offset)
{
	const struct metaroce_sge *sge = mrn_sges_seek(list, count, &offset);

	if (!sge)
		return 0;
	transfer->access = (struct mrn_access){ .pd = pd, .rights = MRN_ACCESS_LOCAL_WRITE };
	transfer->key = sge->lkey;
	transfer->addr = sge->addr + offset;
	transfer->place = mrn_place;
	return sge->length - offset;
}

/* Returns how many bytes one transfer can take, from @offset in the message. */
static u32 aim_transfer(struct transfer *transfer, const struct mrt_forecast *to, u32 offset)
{
	const struct mrn_qp *qp = mrn_tag_qp(to->tag);
	const struct mrn_request *req;
	const struct mrn_recv *recv;

	switch (to->fate) {
	case MRT_TO_RECV:
		recv = mrn_recv(to->recv);
		return recv->fault ? 0 : aim_at_sges(transfer, mrn_recv_pd(qp), recv->sge,
						     recv->num_sge, offset);
	case MRT_TO_REQUEST:
		req = mrn_request(to->msg);
		return aim_at_sges(transfer, qp->pd, req->sge, req->sqe.num_sge,
				   req->offset + offset);
	default:
		aim_at_key(transfer, to);
		return U32_MAX;
	}
}

/* Drops the lock, and sends pending control packets so that the copy does not delay them. */
static void pause_conn(struct mrn_conn *conn)
{
	conn->back = NULL;
	mrn_engine_pause(&conn->engine);
	mrn_outbox_send_control(conn->engine.dev);
}

/* Copies with the lock dropped. After false, nothing was written unless @claim is recalled. */
static bool run_claim(struct mrn_conn *conn, struct mrn_claim *claim, struct transfer *transfer)
{
	bool placed;

	transfer->access.visit = place_payloads;
	transfer->access.context = transfer;
	transfer->left = 0;
	claim->recalled = false;
	list_add(&claim->link, &conn->claims);

	pause_conn(conn);
	spin_lock(&claim->lock);
	placed = !claim->recalled && mrn_key_access(&transfer->access, transfer->key,
						    transfer->addr, transfer->len) >= 0;
	spin_unlock(&claim->lock);
	mrn_engine_resume(&conn->engine);

	list_del(&claim->link);
	return placed && !claim->recalled;
}

static void claim_run(struct mrn_conn *conn, struct mrn_run *run, const struct mrt_forecast *to)
{
	struct mrn_claim *claim = &mrn_host_scratch()->claim;
	u32 mtu = conn->transport.mtu, room;
	struct transfer transfer;

	room = aim_transfer(&transfer, to, run->first->data.posn * mtu);
	run->count = min(run->count, room / mtu);
	if (run->count * mtu < LEAST_BYTES) {
		run->count = 0;
		return;
	}
	transfer.next = run->payloads;
	transfer.each = mtu;
	transfer.len = run->count * mtu;
	claim->qp = mrn_tag_qp(to->tag);
	claim->owner = to->fate == MRT_TO_RECV ? (void *)to->recv :
		       to->fate == MRT_TO_REQUEST ? (void *)to->msg : NULL;
	claim->first = run->first;
	claim->count = run->count;
	if (run_claim(conn, claim, &transfer))
		run->progress = MRN_RUN_PLACED;
	else
		run->progress = claim->recalled ? MRN_RUN_RECALLED : MRN_RUN_UNTOUCHED;
}

/* Copies early packets for the store. Nobody else has the buffers, so they need no claim. */
static void copy_run(struct mrn_conn *conn, struct mrn_run *run)
{
	u32 i, mtu = conn->transport.mtu;

	for (i = 0; i < run->count; i++) {
		run->copies[i] = mrn_pool_get_packet(&conn->engine, mtu);
		if (!run->copies[i])
			break;
	}
	run->count = i;
	run->progress = MRN_RUN_COPIED;

	pause_conn(conn);
	for (i = 0; i < run->count; i++) {
		struct mrt_payload from = run->payloads[i];

		mrt_payload_copy(&from, run->copies[i], mtu);
	}
	mrn_engine_resume(&conn->engine);
}

/* Gives back the copies that the store has not taken. */
void mrn_run_release(struct mrn_conn *conn, struct mrn_run *run)
{
	u32 i;

	for (i = 0; run->progress == MRN_RUN_COPIED && i < run->count; i++)
		if (run->copies[i])
			mrn_pool_put_packet(&conn->engine, run->copies[i], run->first->len);
	run->progress = MRN_RUN_UNTOUCHED;
}

static bool claim_overlaps(const struct mrn_claim *claim, const struct mrt_pkt *pkt, u32 count)
{
	const struct mrt_pkt *first = claim->first;

	return first && first->tag == pkt->tag && first->data.msn == pkt->data.msn &&
	       (first->opcode == MRT_OP_READ_RESPONSE) == (pkt->opcode == MRT_OP_READ_RESPONSE) &&
	       pkt->data.posn < first->data.posn + claim->count &&
	       first->data.posn < pkt->data.posn + count;
}

/* Is another CPU placing one of the @count data packets from @pkt on? */
bool mrn_is_claimed(const struct mrn_conn *conn, const struct mrt_pkt *pkt, u32 count)
{
	const struct mrn_claim *claim;

	list_for_each_entry(claim, &conn->claims, link)
		if (!claim->recalled && claim_overlaps(claim, pkt, count))
			return true;
	return false;
}

static u32 forecast_run(struct mrn_conn *conn, const struct mrn_run *run, struct mrt_forecast *to)
{
	u32 count = mrt_forecast(&conn->transport, run->first, run->count, to);

	if (count * run->first->len < LEAST_BYTES || mrn_is_claimed(conn, run->first, count))
		return 0;
	return count;
}

/**
 * mrn_run_prepare() - Move the bytes of some packets, before the transport gets them
 * @conn: the connection, whose engine may pause
 * @run: the packets. Its count falls to those that its progress is true of, or to 0.
 */
void mrn_run_prepare(struct mrn_conn *conn, struct mrn_run *run)
{
	struct mrt_forecast to;
	u32 count;

	lockdep_assert_held(&conn->engine.lock);
	run->progress = MRN_RUN_UNTOUCHED;
	run->count = forecast_run(conn, run, &to);
	if (run->count && to.fate == MRT_TO_STORE) {
		copy_run(conn, run);
		/* Their turn may have come meanwhile, and the store would then not take them. */
		count = forecast_run(conn, run, &to);
		if (!count || to.fate == MRT_TO_STORE)
			return;
		mrn_run_release(conn, run);
		run->count = count;
	}
	if (run->count)
		claim_run(conn, run, &to);
}

static u32 drain_once(struct mrn_conn *conn)
{
	struct mrn_scratch *scratch = mrn_host_scratch();
	struct mrn_claim *claim = &scratch->claim;
	struct mrt_payload all = { scratch->kept };
	struct transfer transfer;
	struct mrt_forecast to;
	u32 i, count;
	bool placed;

	count = mrt_drain_lend(&conn->transport, &to, scratch->kept, ARRAY_SIZE(scratch->kept));
	aim_at_key(&transfer, &to);
	transfer.next = &all;
	transfer.len = 0;
	for (i = 0; i < count; i++)
		transfer.len += scratch->kept[i].len;
	transfer.each = transfer.len;
	claim->qp = mrn_tag_qp(to.tag);
	claim->owner = NULL;
	claim->first = NULL;

	placed = run_claim(conn, claim, &transfer);
	/* A recall means that the tag has failed, and it may have been freed. */
	if (!claim->recalled)
		mrt_drain_return(to.tag, placed ? count : 0, conn->engine.now);
	return count;
}

/* Places kept packets whose turn has come, up to a budget. The engine pauses for that. */
void mrn_drain(struct mrn_conn *conn)
{
	u32 spent = 0;

	lockdep_assert_held(&conn->engine.lock);
	while (spent < DRAIN_BUDGET && mrt_must_drain(&conn->transport))
		spent += drain_once(conn);
}

/* Ends the claims on the memory of @owner, or with NULL all those of @qp. */
void mrn_claims_recall(struct mrn_conn *conn, const struct mrn_qp *qp, const void *owner)
{
	struct mrn_claim *claim;

	lockdep_assert_held(&conn->engine.lock);
	list_for_each_entry(claim, &conn->claims, link) {
		if (claim->qp != qp || (owner && claim->owner != owner))
			continue;
		spin_lock(&claim->lock);
		claim->recalled = true;
		spin_unlock(&claim->lock);
	}
}
