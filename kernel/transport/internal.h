/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the files of the transport share, and its host does not see. */
#ifndef MRT_INTERNAL_H
#define MRT_INTERNAL_H

#include "transport.h"

/* A flow with a smaller window asks for every ack, and leaves a congested path. */
#define MRT_SMALL_WINDOW 4

enum mrt_packet_state {
	MRT_PACKET_SENT,
	MRT_PACKET_LOST,	/* on its flow's list for retransmission */
	MRT_PACKET_RESENT,	/* as a rule, only a timeout sends it again */
	MRT_PACKET_DEFERRED,	/* the peer had no room for it: see reach.c */
};

/* Why a packet is retransmitted. */
enum mrt_loss {
	MRT_LOSS_SACK,
	MRT_LOSS_TIMEOUT,
	MRT_LOSS_TAIL,
	MRT_LOSS_HRNR,
	MRT_LOSS_FAILOVER,
};

/* The binding of one (flow, FSN) to one (tag, MSN, POSN), until it is acked. */
struct mrt_packet {
	struct list_head link;	/* in flow->packets, tag->refused or tag->moved */
	struct list_head lost;	/* in flow->lost or tag->reach.deferred */
	struct list_head order;	/* in tag->reach.unacked, if it is of a request */
	struct mrt_msg *msg;
	u64 sent_at;
	u32 missed_at;		/* when an ack first showed it as a hole, or 0: see reorder.c */
	u16 fsn;
	u16 posn;
	u16 flow;
	u8 state;
	u8 loss;
	u8 copies;		/* sent again under this FSN, up to U8_MAX */
	u8 rnr_round;
	bool first_in_line;	/* no earlier packet of its tag was unacked when it left */
};

/* Bit n of each vector stands for FSN @nxt + n. */
struct mrt_rx_flow {
	u32 acked[MRT_SACK_WORDS];
	u32 refused[MRT_SACK_WORDS];
	u32 timestamp;
	u16 nxt;
	u16 span;		/* one past the last bit set in either vector */
	u16 entropy;
	u16 queue;		/* of the first packet with @entropy. All answers keep to it. */
	u8 tag;
	u8 marks;
	u8 backoff;
};

/* A message of the peer's, from its first packet until it is delivered. */
struct mrt_inbound {
	struct list_head shelves; /* of early packets, by POSN */
	struct mrt_recv *recv;
	struct mrt_msg *response; /* of a read or an atomic, until it is run */
	u64 addr;
	u32 rkey;
	u32 len;
	u32 imm;
	u32 packets;		/* 0 until the end of a Send is known */
	u32 placed;		/* packets */
	u32 kept;		/* packets in the store */
	u32 highest;		/* one past the highest POSN acked */
	u16 msn;
	u8 kind;
	u8 flags;
	bool consumes;		/* a receive */
	bool ordered;
	bool doubtful;		/* a Send that may or may not end at @highest */
	bool too_long;		/* a Send: a packet did not fit, and will come again */
};

/* What became of a data packet. */
enum mrt_verdict {
	MRT_ACCEPT,
	MRT_ACCEPT_LAST,	/* and its message is whole */
	MRT_DROP,		/* unacked, so it will come again */
	MRT_WITHHOLD,		/* it is taken, but mrt_accept_withheld() or a NAK answers it */
	MRT_FULL,		/* no room in the store: an HRNR without a backoff */
	MRT_REFUSE,		/* BRNR */
	MRT_BUSY,		/* HRNR */
	MRT_NAK,		/* its tag has failed */
};

static inline void mrt_count(struct mrt_conn *conn, enum mrt_counter counter)
{
	conn->counters[counter]++;
}

static inline void mrt_notify(struct mrt_conn *conn, enum mrt_event event,
			      const struct mrt_tx_flow *flow, u8 pair)
{
	if (conn->ops->notify)
		conn->ops->notify(conn, event, flow, pair);
}

static inline void mrt_arm(struct mrt_conn *conn, u64 when)
{
	conn->deadline = min(conn->deadline, when);
}

/* True once @when has come. Until then, keeps the timer running for it. */
static inline bool mrt_due(struct mrt_conn *conn, u64 when)
{
	if (when <= conn->now)
		return true;
	mrt_arm(conn, when);
	return false;
}

/*
 * Completing a message can fail its tag, which frees packets and messages. So code that
 * walks those only notes that completions are due. It must call mrt_requests_complete()
 * before it returns to the host, and mrt_set_time() checks that it has.
 */
static inline void mrt_tag_unsettle(struct mrt_tag *tag)
{
	tag->conn->unsettled_tags += !tag->owes_settling;
	tag->owes_settling = true;
}

static inline void mrt_tag_settled(struct mrt_tag *tag)
{
	tag->conn->unsettled_tags -= tag->owes_settling;
	tag->owes_settling = false;
}

/* Every call from the host starts here. Time by which the timer is late counts as absence. */
static inline void mrt_set_time(struct mrt_conn *conn, u64 now)
{
	WARN_ON_ONCE(conn->unsettled_tags);
	if (unlikely(now > conn->deadline))
		conn->absence += now - max(conn->deadline, conn->now);
	conn->now = now;
}

/*
 * A clock that stands still while our timer is overdue, as in a guest that is
 * paused. Whatever gives up on the peer goes by it, because the peer has had no
 * chance to answer us in that time.
 */
static inline u64 mrt_running_time(const struct mrt_conn *conn)
{
	return conn->now - conn->absence;
}

/*
 * True once @limit has passed since the running time @since. Until then the
 * timer runs in steps, because only a step that is overdue shows a pause.
 */
static inline bool mrt_waited(struct mrt_conn *conn, u64 since, u64 limit)
{
	u64 waited = mrt_running_time(conn) - since;

	if (waited >= limit)
		return true;
	mrt_arm(conn, conn->now + min(limit - waited, limit / 4 + 1));
	return false;
}

/* Restarts the wait after which the connection gives up on its peer. */
static inline void mrt_progress(struct mrt_conn *conn)
{
	conn->progress_at = mrt_running_time(conn);
	conn->met_hrnr = false;
}

static inline u64 mrt_since_progress(const struct mrt_conn *conn)
{
	return mrt_running_time(conn) - conn->progress_at;
}

/* The time, as our packets carry it. */
static inline u32 mrt_timestamp(const struct mrt_conn *conn)
{
	return conn->now + conn->former.stamp_flip;
}

/* Roughly microseconds, in a word that other connections can read without a lock. */
static inline u32 mrt_peer_time(u64 time)
{
	return time >> 10;
}

/* The bit for @msn in a set of struct mrt_history. */
static inline u64 mrt_msn_bit(u16 msn)
{
	return BIT_ULL(msn / MRT_MSN_WINDOW);
}

static inline u64 mrt_us(u32 us)
{
	return (u64)us * NSEC_PER_USEC;
}

static inline u64 mrt_ms(u32 ms)
{
	return (u64)ms * NSEC_PER_MSEC;
}

/* The cap on a doubling timeout, so that a connection resumes soon after a long outage. */
static inline u64 mrt_longest_backoff(const struct mrt_conn *conn)
{
	return min(mrt_us(conn->cfg.rto_max_us), mrt_ms(500));
}

static inline u32 mrt_packets_in(const struct mrt_conn *conn, u32 len)
{
	return len ? (len - 1) / conn->mtu + 1 : 1;
}

static inline bool mrt_is_response(const struct mrt_msg *msg)
{
	return msg->kind >= MRT_READ_RESPONSE;
}

static inline bool mrt_opcode_is_response(u8 opcode)
{
	return opcode == MRT_OP_READ_RESPONSE || opcode == MRT_OP_ATOMIC_RESPONSE;
}

static inline bool mrt_is_atomic(u8 kind)
{
	return kind == MRT_FETCH_ADD || kind == MRT_CMP_SWAP;
}

static inline bool mrt_is_empty_write(const struct mrt_msg *msg)
{
	return msg->kind == MRT_WRITE && !msg->len && !(msg->flags & MRT_MSG_IMM);
}

static inline bool mrt_consumes_recv(const struct mrt_msg *msg)
{
	return msg->kind == MRT_SEND || (msg->flags & MRT_MSG_IMM);
}

/*
 * Has @pkt the @expected payload? Section 5.2.5 forgives padding to a whole word
 * that the sender did not declare. What it did declare is authoritative.
 */
static inline bool mrt_length_fits(const struct mrt_conn *conn, const struct mrt_pkt *pkt,
				   u32 expected)
{
	return pkt->len == expected ||
	       (!conn->exact_lengths && pkt->len == ((expected + MRT_MAX_PAD) & ~MRT_MAX_PAD));
}

static inline bool mrt_inbound_whole(const struct mrt_inbound *in)
{
	return in->packets && in->placed >= in->packets;
}

/* Is the ack of the packet at tag->gate_fsn held back? */
static inline bool mrt_is_withholding(const struct mrt_tag *tag)
{
	return tag->turn == MRT_TURN_DRAINING || tag->turn == MRT_TURN_LENT ||
	       tag->turn == MRT_TURN_FAILING;
}

/*
 * The last CSN that an RNR-Cancel can promise a receive for, when @waiting are posted that
 * the transport has not taken. A shared queue promises only the next CSN (section 4.10.1).
 */
static inline u16 mrt_posted_csn(const struct mrt_tag *tag, u32 waiting)
{
	if (tag->shared_recv)
		return tag->rx_csn;
	return tag->taken_csn - 1 + min_t(u32, waiting, MRT_MSN_WINDOW);
}

/* Must packet @posn of the Write @in wait in the store? */
static inline bool mrt_inbound_is_early(const struct mrt_tag *tag, const struct mrt_inbound *in,
					u32 posn)
{
	return in->ordered &&
	       (in->msn != tag->rx_msn || posn != in->placed || mrt_is_withholding(tag));
}

/* How many of @count packets from @posn on have a full MTU within @len bytes? */
static inline u32 mrt_full_packets(u32 len, u32 mtu, u32 posn, u32 count)
{
	return posn < len / mtu ? min(count, len / mtu - posn) : 0;
}

/* The payload of packet @posn of a Write. */
static inline u32 mrt_inbound_len_at(const struct mrt_conn *conn, const struct mrt_inbound *in,
				     u32 posn)
{
	return min(in->len - posn * conn->mtu, conn->mtu);
}

static inline u16 mrt_flow_una(const struct mrt_tx_flow *flow)
{
	if (list_empty(&flow->packets))
		return flow->nxt;
	return list_first_entry(&flow->packets, struct mrt_packet, link)->fsn;
}

static inline bool mrt_flow_is_probing(const struct mrt_tx_flow *flow)
{
	return flow->repair == MRT_FLOW_PROBING;
}

/* The packets for which an ack can be expected. */
static inline u32 mrt_flow_in_network(const struct mrt_tx_flow *flow)
{
	return flow->outstanding - flow->num_lost - flow->num_deferred;
}

/*
 * Does the flow resend within QWND, for want of a window of its own? Never during an HRNR: the
 * held packets count as travelling, and would leave it no room.
 */
static inline bool mrt_flow_borrows(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	return flow->num_lost && !flow->fwnd && !mrt_flow_is_probing(flow) && !conn->hrnr_until;
}

/* The smoothed round trip, or the configured guess before there is a sample. */
static inline u32 mrt_estimated_rtt(const struct mrt_conn *conn)
{
	return conn->rtt.srtt ?: mrt_us(conn->cfg.default_rtt_us);
}

static inline bool mrt_is_paced(const struct mrt_conn *conn)
{
	return conn->window.gap || conn->pace.silent;
}

static inline bool mrt_ports_changed(const struct mrt_conn *conn)
{
	return conn->ports.local != READ_ONCE(conn->dev->ready_ports) ||
	       conn->ports.present != READ_ONCE(conn->dev->present_ports);
}

/* cc.c */
void mrt_cc_open(struct mrt_conn *conn);
void mrt_cc_close(struct mrt_conn *conn);
void mrt_cc_start(struct mrt_conn *conn);
void mrt_cc_call(struct mrt_conn *conn, void (*hook)(struct metaroce_cc *cc),
		 struct mrt_tx_flow *flow, const struct metaroce_cc_event *event);
void mrt_cc_round(struct mrt_conn *conn);

/* conn.c */
void *mrt_alloc(struct mrt_conn *conn, size_t size);
void mrt_tag_fail(struct mrt_tag *tag, enum mrt_status unreported);
void mrt_tag_give_up(struct mrt_tag *tag);
void mrt_conn_fail(struct mrt_conn *conn, enum mrt_status status);
void mrt_wake_all(struct mrt_conn *conn);

/* flow.c */
void mrt_flow_init(struct mrt_conn *conn, struct mrt_tx_flow *flow, u16 id);
void mrt_flow_new_entropy(struct mrt_conn *conn, struct mrt_tx_flow *flow);
void mrt_flow_change_path(struct mrt_conn *conn, struct mrt_tx_flow *flow);
bool mrt_flow_limited(const struct mrt_conn *conn, const struct mrt_tx_flow *flow);
u32 mrt_flow_room(const struct mrt_conn *conn, const struct mrt_tx_flow *flow);
u32 mrt_flow_span_room(const struct mrt_conn *conn, const struct mrt_tx_flow *flow);
u32 mrt_flow_resend_room(const struct mrt_conn *conn, const struct mrt_tx_flow *flow);
void mrt_flow_schedule(struct mrt_conn *conn, struct mrt_tx_flow *flow);
bool mrt_flow_take_turn(struct mrt_conn *conn, struct mrt_tx_flow *flow);
void mrt_flow_bind(struct mrt_conn *conn, struct mrt_tx_flow *flow, struct mrt_packet *packet);
void mrt_flow_unbind(struct mrt_conn *conn, struct mrt_tx_flow *flow, struct mrt_packet *packet);
void mrt_flow_lose(struct mrt_tx_flow *flow, struct mrt_packet *packet, enum mrt_loss loss);
void mrt_flow_set_state(struct mrt_tx_flow *flow, struct mrt_packet *packet,
			enum mrt_packet_state state);
void mrt_flows_abandon(struct mrt_tag *tag);
struct mrt_packet *mrt_packet_get(struct mrt_conn *conn);
void mrt_packet_put(struct mrt_conn *conn, struct mrt_packet *packet);
void mrt_packets_free(struct mrt_conn *conn, struct list_head *list);

/* timeout.c */
void mrt_flow_sent(struct mrt_conn *conn, struct mrt_tx_flow *flow);
void mrt_flow_undefer(struct mrt_conn *conn, struct mrt_packet *packet);
void mrt_flows_hurry(struct mrt_conn *conn);
void mrt_flow_measure(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 sample);
u64 mrt_flow_max_ack_age(const struct mrt_conn *conn, const struct mrt_tx_flow *flow);
u32 mrt_flow_probe(struct mrt_conn *conn, struct mrt_tx_flow *flow, enum mrt_loss cause);
void mrt_flow_resume(struct mrt_conn *conn, struct mrt_tx_flow *flow);
void mrt_flow_expire(struct mrt_conn *conn, struct mrt_tx_flow *flow);

/* former.c */
void mrt_former_close(struct mrt_conn *conn);
void mrt_former_open(struct mrt_conn *conn);
bool mrt_former_data(const struct mrt_conn *conn, const struct mrt_pkt *pkt);
bool mrt_former_ack(struct mrt_conn *conn, const struct mrt_tx_flow *flow,
		    const struct mrt_pkt *pkt, u32 rtt);

/* grade.c */
void mrt_grade_acked(struct mrt_conn *conn, u32 pair, u32 acked, u32 resent, u32 rtt);
void mrt_grade_answered(struct mrt_conn *conn, u32 pair, u32 rtt);
void mrt_grade_try_shunned(struct mrt_conn *conn, u64 interval);

/* hint.c */
u32 mrt_packets_remaining(const struct mrt_conn *conn, u32 enough);
void mrt_window_update(struct mrt_conn *conn, u32 target_gbps);
u32 mrt_desired_rate(struct mrt_conn *conn);

/* pace.c */
u64 mrt_vary(const struct mrt_conn *conn, u64 time);
bool mrt_pace_allows(const struct mrt_conn *conn);
void mrt_pace_sent(struct mrt_conn *conn);
void mrt_pace_silence(struct mrt_conn *conn);
void mrt_pace_set(struct mrt_conn *conn, u32 gap);
void mrt_pace_charge(struct mrt_conn *conn, u32 bytes);
void mrt_pace_expire(struct mrt_conn *conn);

/* peer.c */
bool mrt_newcomer_admit(struct mrt_conn *conn);
void mrt_newcomer_sent(struct mrt_conn *conn, u32 packets);
void mrt_newcomer_leave(struct mrt_conn *conn);
void mrt_newcomer_answered(struct mrt_conn *conn, u64 echoed);
bool mrt_newcomer_is_queued(const struct mrt_conn *conn, u64 sent, u64 lately);
u32 mrt_peer_least_rtt(const struct mrt_conn *conn);
bool mrt_peer_fetch_note(const struct mrt_conn *conn, struct metaroce_cc_note *to);
void mrt_peer_post_note(struct mrt_conn *conn, const struct metaroce_cc_note *from);

/* reach.c */
bool mrt_reach_admits(struct mrt_tag *tag, const struct mrt_msg *msg);
void mrt_reach_acked(struct mrt_packet *packet);
void mrt_reach_exceeded(struct mrt_packet *packet);
void mrt_reach_release_all(struct mrt_tag *tag);

/* reorder.c */
u32 mrt_reorder_allowance(const struct mrt_conn *conn);
bool mrt_reorder_is_loss(struct mrt_conn *conn, struct mrt_tx_flow *flow,
			 struct mrt_packet *packet);
void mrt_reorder_hole_filled(struct mrt_conn *conn, const struct mrt_packet *packet, u64 echoed);
void mrt_reorder_expire(struct mrt_conn *conn, struct mrt_tx_flow *flow);

/* ports.c */
void mrt_ports_init(struct mrt_conn *conn);
void mrt_ports_place_flows(struct mrt_conn *conn);
void mrt_ports_probe(struct mrt_conn *conn, u32 pair);
void mrt_ports_refresh(struct mrt_conn *conn);
void mrt_ports_learn(struct mrt_conn *conn, u16 active);
void mrt_ports_timed_out(struct mrt_conn *conn, struct mrt_tx_flow *flow);
void mrt_handle_echo(struct mrt_conn *conn, const struct mrt_pkt *pkt);

/* ack.c */
void mrt_handle_ack(struct mrt_conn *conn, const struct mrt_pkt *pkt);

/* rnr.c */
void mrt_rnr_requeue(struct mrt_packet *packet);
void mrt_rnr_refused(struct mrt_packet *packet, u32 backoff);
void mrt_rnr_acked(struct mrt_packet *packet);
bool mrt_rnr_admits(const struct mrt_tag *tag);
void mrt_rnr_sent(struct mrt_tag *tag, struct mrt_packet *packet);
void mrt_rnr_expire(struct mrt_tag *tag);
void mrt_hrnr_hold(struct mrt_conn *conn, u32 backoff);
void mrt_hrnr_release(struct mrt_conn *conn);
void mrt_handle_cancel(struct mrt_conn *conn, const struct mrt_pkt *pkt);

/* send.c */
u32 mrt_full_burst(const struct mrt_conn *conn);
bool mrt_tag_has_more(struct mrt_tag *tag);

/* requester.c */
struct mrt_msg *mrt_request_peek(struct mrt_tag *tag);
struct mrt_msg *mrt_request_next(struct mrt_tag *tag);
void mrt_request_acked(struct mrt_msg *msg);
void mrt_request_fail(struct mrt_msg *msg, enum mrt_status status);
struct mrt_msg *mrt_request_find(struct mrt_tag *tag, u16 msn);
void mrt_requests_complete(struct mrt_tag *tag);
bool mrt_requests_blame(struct mrt_tag *tag, enum mrt_status status);
void mrt_requests_flush(struct mrt_tag *tag);
void mrt_requests_expire(struct mrt_tag *tag);
enum mrt_verdict mrt_handle_response(struct mrt_tag *tag, const struct mrt_pkt *pkt,
				     struct mrt_payload *payload);
u32 mrt_forecast_response(struct mrt_tag *tag, const struct mrt_pkt *pkt, u32 count,
			  struct mrt_forecast *to);

/* receive.c */
void mrt_send_cancel(struct mrt_conn *conn, u8 tag, u16 posted_csn, u16 entropy);
void mrt_cancel_hrnr(struct mrt_conn *conn);
void mrt_peer_sending(struct mrt_conn *conn, bool sending);
void mrt_expect_data(struct mrt_conn *conn);
void mrt_accept_withheld(struct mrt_tag *tag);

/* reply.c */
void mrt_reply_nak(const struct mrt_pkt *pkt, u8 status, struct mrt_pkt *reply);

/* responder.c */
enum mrt_verdict mrt_handle_request(struct mrt_tag *tag, const struct mrt_pkt *pkt,
				    struct mrt_payload *payload, u8 *backoff);
u32 mrt_forecast_request(struct mrt_tag *tag, const struct mrt_pkt *pkt, u32 count,
			 struct mrt_forecast *to);

/* doubt.c */
void mrt_doubt_expire(struct mrt_tag *tag);

/* deliver.c */
struct mrt_inbound *mrt_inbound_find(struct mrt_tag *tag, u16 msn);
struct mrt_inbound *mrt_inbound_new(struct mrt_tag *tag, u16 msn);
void mrt_inbound_add(struct mrt_tag *tag, struct mrt_inbound *in);
void mrt_inbound_free(struct mrt_tag *tag, struct mrt_inbound *in);
enum mrt_status mrt_inbound_place(struct mrt_tag *tag, struct mrt_inbound *in, u32 posn,
				  struct mrt_payload *payload);
void mrt_inbound_arrived(struct mrt_tag *tag, struct mrt_inbound *in);
void mrt_inbound_fail(struct mrt_tag *tag, struct mrt_inbound *in, enum mrt_status status);
bool mrt_owes_earlier_response(const struct mrt_tag *tag);
void mrt_deliver(struct mrt_tag *tag);
bool mrt_deliver_unblocked(struct mrt_tag *tag, const struct mrt_pkt *pkt, enum mrt_kind kind);
void mrt_drain_expire(struct mrt_tag *tag);
void mrt_response_acked(struct mrt_msg *msg);
void mrt_responder_flush(struct mrt_tag *tag);
void mrt_responder_trim(struct mrt_tag *tag);

/* store.c */
bool mrt_store_could_hold(const struct mrt_conn *conn, u32 len);
bool mrt_store_has_room(const struct mrt_conn *conn, u32 len);
enum mrt_verdict mrt_store_keep(struct mrt_tag *tag, struct mrt_inbound *in, u16 posn,
				struct mrt_payload *payload);
bool mrt_store_has_next(const struct mrt_inbound *in);
enum mrt_status mrt_store_place_next(struct mrt_tag *tag, struct mrt_inbound *in);
u32 mrt_store_peek(const struct mrt_conn *conn, const struct mrt_inbound *in,
		   struct mrt_piece *pieces, u32 most);
void mrt_store_skip_next(struct mrt_tag *tag, struct mrt_inbound *in);
void mrt_store_discard(struct mrt_tag *tag, struct mrt_inbound *in);
void mrt_store_expire(struct mrt_tag *tag);

/* window.c */
void mrt_window_init(struct mrt_conn *conn);
struct mrt_tx_flow *mrt_window_pick(struct mrt_conn *conn, u32 *room);
void mrt_window_sent(struct mrt_conn *conn, struct mrt_tx_flow *flow);
void mrt_window_acked(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 acked,
		      u32 marked, bool limited, u32 rtt);
void mrt_window_lost(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 lost);
void mrt_window_set(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 fwnd);
void mrt_window_close_flow(struct mrt_conn *conn, struct mrt_tx_flow *flow);
void mrt_window_resize(struct mrt_conn *conn, u32 qwnd);
void mrt_window_resize_flow(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 fwnd);

#endif /* MRT_INTERNAL_H */
