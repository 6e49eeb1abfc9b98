// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of connections and tags, and the one timer.
 *
 * conn->deadline only ever moves earlier between two calls of mrt_expire(),
 * which works out the next one afresh from:
 *
 *  - each flow's retransmission timeout, eager tail retransmission and holes,
 *  - each tag's BRNR backoff, WQE timeout and doubt about the end of a Send,
 *  - each tag's kept packets, when many are to be placed or their sender is gone,
 *  - tags that have yet to fail with their connection,
 *  - the HRNR backoff, the rate limit, the gap between paced packets, and a newcomer's wait,
 *  - the bound on time without progress (section 10.4),
 *  - a retry after a failed allocation,
 *  - the moment when the connection counts as idle, and returns its memory.
 *
 * An idle connection has no deadline.
 */
#include "internal.h"

/*
 * A connection is idle after so many timeouts. With fewer, a peer that is only waiting to
 * retransmit would drop out of dev->senders.
 */
#define IDLE_RTOS 16

/* No further tag fails in one call once so many requests and receives have been flushed. */
#define FLUSH_BUDGET 1024

void *mrt_alloc(struct mrt_conn *conn, size_t size)
{
	void *ptr = conn->ops->alloc(conn, size);

	if (!ptr)
		mrt_count(conn, MRT_C_NO_MEMORY);
	return ptr;
}

static void conn_clear(struct mrt_conn *conn)
{
	memset(&conn->life, 0, sizeof(conn->life));
	conn->deadline = MRT_NEVER;
	INIT_LIST_HEAD(&conn->ready_tags);
	INIT_LIST_HEAD(&conn->ready_flows);
	INIT_LIST_HEAD(&conn->resend_flows);
	INIT_LIST_HEAD(&conn->borrowing_flows);
	INIT_LIST_HEAD(&conn->spare_packets);
	INIT_LIST_HEAD(&conn->drains);
}

static void tag_clear(struct mrt_tag *tag)
{
	memset(&tag->life, 0, sizeof(tag->life));
	INIT_LIST_HEAD(&tag->ready);
	INIT_LIST_HEAD(&tag->requests);
	INIT_LIST_HEAD(&tag->reads);
	INIT_LIST_HEAD(&tag->refused);
	INIT_LIST_HEAD(&tag->reach.unacked);
	INIT_LIST_HEAD(&tag->reach.deferred);
	INIT_LIST_HEAD(&tag->recvs);
	INIT_LIST_HEAD(&tag->completing);
	INIT_LIST_HEAD(&tag->responses);
	INIT_LIST_HEAD(&tag->moved);
	INIT_LIST_HEAD(&tag->drain);
}

void mrt_conn_init(struct mrt_conn *conn, struct mrt_device *dev, u32 qpn,
		   const struct mrt_config *cfg)
{
	memset(conn, 0, sizeof(*conn));
	conn->cfg = *cfg;
	conn->timeout = mrt_ms(cfg->min_timeout_ms);
	conn->first_rto = MRT_NEVER;
	conn->max_rd_atomic = MRT_MAX_RD_ATOMIC;
	conn->dev = dev;
	conn->ops = dev->ops;
	conn->qpn = qpn;
	INIT_LIST_HEAD(&conn->tags);
	conn_clear(conn);
}

/* Starts receiving: RTR. Each tag has had its mrt_tag_expect(). */
int mrt_conn_open(struct mrt_conn *conn, u32 peer_qpn, u32 mtu, u64 now)
{
	u32 i;

	conn->flows = mrt_alloc(conn, conn->cfg.tx_flows * sizeof(*conn->flows));
	if (!conn->flows)
		return -ENOMEM;
	mrt_set_time(conn, now);
	conn->peer_qpn = peer_qpn;
	conn->mtu = mtu;
	conn->num_flows = conn->cfg.tx_flows;
	conn->open = true;
	conn->newcomer.active = true;
	mrt_former_open(conn);
	for (i = 0; i < conn->num_flows; i++)
		mrt_flow_init(conn, &conn->flows[i], i);
	mrt_window_init(conn);
	mrt_ports_init(conn);
	mrt_cancel_hrnr(conn);
	return 0;
}

/*
 * Flushes every tag and returns to the state after mrt_conn_init(), with the
 * tags still in place. The connection then holds no memory, and remembers only
 * what it needs to tell this life's packets from those of the next.
 */
void mrt_conn_reset(struct mrt_conn *conn)
{
	struct mrt_tag *tag;

	list_for_each_entry(tag, &conn->tags, link)
		mrt_tag_fail(tag, MRT_FLUSHED);
	list_for_each_entry(tag, &conn->tags, link)
		tag_clear(tag);
	mrt_peer_sending(conn, false);
	mrt_packets_free(conn, &conn->spare_packets);
	conn->ops->free(conn, conn->flows);
	conn->ops->free(conn, conn->rx_flows);
	conn->ops->free(conn, conn->ports.grades);
	conn->ops->free(conn, conn->spare_inbound);
	mrt_cc_close(conn);
	mrt_newcomer_leave(conn);
	mrt_former_close(conn);
	conn_clear(conn);
}

struct mrt_tag *mrt_tag_find(struct mrt_conn *conn, u8 id)
{
	struct mrt_tag *tag = conn->last_tag;

	if (tag && tag->id == id)
		return tag;
	list_for_each_entry(tag, &conn->tags, link) {
		if (tag->id == id) {
			conn->last_tag = tag;
			return tag;
		}
	}
	return NULL;
}

int mrt_tag_add(struct mrt_conn *conn, struct mrt_tag *tag, u8 id)
{
	if (mrt_tag_find(conn, id))
		return -EEXIST;
	tag->conn = conn;
	tag->id = id;
	tag_clear(tag);
	list_add_tail(&tag->link, &conn->tags);
	return 0;
}

void mrt_tag_remove(struct mrt_tag *tag, u64 now)
{
	mrt_tag_abort(tag, now);
	tag->conn->absent_msn[tag->id] = tag->rx_msn;
	list_del(&tag->link);
	tag->conn->last_tag = NULL;
}

void mrt_tag_expect(struct mrt_tag *tag, u16 msn, u16 csn)
{
	struct mrt_conn *conn = tag->conn;

	tag->rx_msn = msn;
	tag->rx_unseen_msn = msn;
	tag->rx_csn = csn;
	tag->taken_csn = csn;
	conn->history.request_msns |= mrt_msn_bit(msn);
	if (mrt_test_bit(conn->missed_tags, tag->id)) {
		conn->missed_tags[tag->id / 32] &= ~BIT(tag->id % 32);
		mrt_send_cancel(conn, tag->id, csn - 1, conn->missed_entropy);
	}
}

/*
 * Section 5.3.3: flushes one tag, and has it start afresh while the others go on. The caller
 * then gives it sequence numbers, far from its old ones.
 */
void mrt_tag_reset(struct mrt_tag *tag, u64 now)
{
	mrt_tag_abort(tag, now);
	tag_clear(tag);
}

/* Starts sending requests: RTS. */
void mrt_tag_start(struct mrt_tag *tag, u16 msn, u16 csn)
{
	tag->first_msn = msn;
	tag->next_msn = msn;
	tag->next_csn = csn;
	tag->sending = true;
}

/* Moves a tag to the error state. This frees its messages, so the caller must hold none. */
void mrt_tag_fail(struct mrt_tag *tag, enum mrt_status unreported)
{
	struct mrt_conn *conn = tag->conn;

	if (tag->failed)
		return;
	tag->failed = true;
	if (conn->ops->tag_failing)
		conn->ops->tag_failing(tag);
	mrt_tag_settled(tag);
	list_del_init(&tag->ready);
	mrt_flows_abandon(tag);
	mrt_requests_flush(tag);
	mrt_responder_flush(tag);
	if (conn->newcomer.packets && !conn->outstanding)
		mrt_newcomer_leave(conn);
	conn->ops->tag_failed(tag, unreported);
}

void mrt_tag_abort(struct mrt_tag *tag, u64 now)
{
	mrt_set_time(tag->conn, now);
	mrt_tag_fail(tag, MRT_FLUSHED);
}

/* Fails a tag whose peer is silent. Its oldest request reports that, or else an event. */
void mrt_tag_give_up(struct mrt_tag *tag)
{
	mrt_tag_fail(tag, mrt_requests_blame(tag, MRT_RETRY_EXCEEDED) ? MRT_FLUSHED :
								      MRT_RETRY_EXCEEDED);
}

/* Estimates the work of failing @tag, which also walks the packets of all other tags. */
static u32 flush_cost(struct mrt_tag *tag)
{
	struct mrt_msg *oldest = list_first_entry_or_null(&tag->requests, struct mrt_msg, link);

	return (oldest ? (u16)(tag->next_msn - oldest->msn) : 0) + tag->kept +
	       (u16)(tag->taken_csn - tag->rx_csn) + tag->conn->outstanding / 16;
}

/*
 * Fails the doomed tags, up to a budget. All tags together can hold half a million requests and
 * receives, which is too many for one call, so the timer continues with the rest.
 */
static void fail_doomed_tags(struct mrt_conn *conn)
{
	struct mrt_tag *tag;
	u32 spent = 0;

	list_for_each_entry(tag, &conn->tags, link) {
		if (!tag->doom || tag->failed)
			continue;
		if (spent >= FLUSH_BUDGET) {
			mrt_arm(conn, conn->now);
			return;
		}
		spent += flush_cost(tag);
		if (tag->doom == MRT_RETRY_EXCEEDED)
			mrt_tag_give_up(tag);
		else
			mrt_tag_fail(tag, tag->doom);
	}
}

/* Fails every tag with @status (section 5.3.4), some of them perhaps later. */
void mrt_conn_fail(struct mrt_conn *conn, enum mrt_status status)
{
	struct mrt_tag *tag;

	list_for_each_entry(tag, &conn->tags, link)
		tag->doom = tag->doom ?: status;
	fail_doomed_tags(conn);
}

void mrt_wake_all(struct mrt_conn *conn)
{
	struct mrt_tag *tag;

	list_for_each_entry(tag, &conn->tags, link)
		mrt_tag_wake(tag);
}

/*
 * The wait for progress has run out. With packets unacked the peer is gone, and all tags fail.
 * Otherwise only responses are missing, and only the tags that await them fail.
 */
static void doom_waiting_tags(struct mrt_conn *conn)
{
	struct mrt_tag *tag;

	mrt_count(conn, MRT_C_RETRY_EXCEEDED);
	mrt_progress(conn);
	list_for_each_entry(tag, &conn->tags, link)
		if (!tag->doom && (conn->outstanding || !list_empty(&tag->reads)))
			tag->doom = MRT_RETRY_EXCEEDED;
}

/* A paced connection waits twice as long: it makes fewer tries, and loses more of them. */
static u64 progress_timeout(const struct mrt_conn *conn)
{
	return conn->window.gap ? 2 * conn->timeout : conn->timeout;
}

/*
 * Is it time to give up on the peer (section 10.4)? An HRNR shows that the peer is alive, and
 * suspends the usual bound. A run of them has a limit of its own, which is no shorter.
 */
static bool has_waited_too_long(struct mrt_conn *conn)
{
	u64 limit = progress_timeout(conn);

	if (likely(!conn->met_hrnr))
		return mrt_waited(conn, conn->progress_at, limit);
	return mrt_waited(conn, conn->first_hrnr_at,
			  max(limit, mrt_ms(conn->cfg.hrnr_timeout_ms))) ||
	       (!conn->hrnr_until && mrt_waited(conn, conn->hrnr_ended_at, limit));
}

static void expire_idle(struct mrt_conn *conn)
{
	u64 quiet = IDLE_RTOS * max_t(u64, mrt_us(conn->cfg.rto_min_us), conn->rtt.srtt);
	struct mrt_tag *tag;

	if (!conn->outstanding && mrt_due(conn, conn->last_tx + quiet))
		mrt_packets_free(conn, &conn->spare_packets);
	if (!mrt_due(conn, conn->last_rx + quiet))
		return;
	mrt_peer_sending(conn, false);
	list_for_each_entry(tag, &conn->tags, link)
		mrt_responder_trim(tag);
}

void mrt_expire(struct mrt_conn *conn, u64 now)
{
	struct mrt_tag *tag;
	u32 i;

	mrt_set_time(conn, now);
	conn->deadline = MRT_NEVER;
	if (!conn->open)
		return;

	if (conn->hrnr_until && mrt_due(conn, conn->hrnr_until))
		mrt_hrnr_release(conn);
	if ((conn->outstanding || conn->reads) && conn->timeout != MRT_NEVER &&
	    has_waited_too_long(conn))
		doom_waiting_tags(conn);
	fail_doomed_tags(conn);
	if (conn->retry_at && mrt_due(conn, conn->retry_at)) {
		conn->retry_at = 0;
		mrt_wake_all(conn);
	}
	mrt_due(conn, conn->newcomer.wait_until);
	mrt_pace_expire(conn);
	for (i = 0; i < conn->num_flows; i++)
		mrt_flow_expire(conn, &conn->flows[i]);
	list_for_each_entry(tag, &conn->tags, link) {
		mrt_rnr_expire(tag);
		mrt_requests_expire(tag);
		mrt_drain_expire(tag);
		mrt_doubt_expire(tag);
		mrt_store_expire(tag);
	}
	expire_idle(conn);
}
