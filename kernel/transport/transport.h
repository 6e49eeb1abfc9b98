/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The Meta-RoCE transport, as its host sees it.
 *
 * The transport does no I/O, and has no lock, timer or clock. The host
 * serialises all calls for one connection, and passes the time in nanoseconds.
 * The transport answers through struct mrt_ops. An operation must not call back
 * into the transport.
 *
 * After any call the host calls mrt_transmit() while mrt_can_transmit(), as
 * fast as its link allows, and arranges for mrt_expire() at conn->deadline.
 *
 * The host embeds struct mrt_conn, mrt_tag, mrt_msg and mrt_recv in its own
 * objects. It writes only the fields marked as its own.
 *
 * Sections, tables and figures are those of the Meta-RoCE specification 1.0. The glossary in
 * Documentation/architecture.md has its terms. The files, along a packet's way:
 *
 *	requester.c, send.c	start requests, and put their packets on flows
 *	receive.c		accepts each FSN once, and makes the acks
 *	responder.c, deliver.c	place messages, and deliver them in order
 *	ack.c, flow.c		retire acked packets, and find the lost ones
 *	timeout.c		measures round trips, and resends what gets no ack
 *	window.c, cc.c		move the windows, and call the algorithm
 *	hint.c			limits the windows to the receiver's rate
 *	conn.c			opens and resets connections, and runs the timer
 */
#ifndef MRT_TRANSPORT_H
#define MRT_TRANSPORT_H

#include "cc.h"
#include "config.h"
#include "counters.h"
#include "payload.h"
#include "wire.h"

#define MRT_NEVER		U64_MAX
#define MRT_MAX_TAGS		256
#define MRT_MAX_RD_ATOMIC	128
#define MRT_RNR_FOREVER		7
#define MRT_MAX_PORTS		16
#define MRT_MAX_PAIRS		64
#define MRT_PEERS		256

/* The messages of a tag that can be under way, at either end. */
#define MRT_MSN_WINDOW		1024

enum mrt_status {
	MRT_OK,
	MRT_FLUSHED,
	MRT_FLUSHED_EXECUTED,	/* "Complete - flushed", section 5.3.3 */
	MRT_LOCAL_LENGTH,
	MRT_LOCAL_PROTECTION,
	MRT_LOCAL_OPERATION,
	MRT_LOCAL_BIND,
	MRT_BAD_RESPONSE,
	MRT_INVALID_REQUEST,
	MRT_REMOTE_ACCESS,
	MRT_REMOTE_OPERATION,
	MRT_RETRY_EXCEEDED,
	MRT_RNR_EXCEEDED,
	MRT_WQE_TIMEOUT,
	MRT_LOCAL_ACCESS,	/* of a receive whose message had a bad key */
	MRT_NUM_STATUSES
};

enum mrt_kind {
	MRT_SEND,
	MRT_WRITE,
	MRT_READ,
	MRT_FETCH_ADD,
	MRT_CMP_SWAP,
	MRT_LOCAL,		/* takes its turn, but sends nothing */
	MRT_READ_RESPONSE,
	MRT_ATOMIC_RESPONSE,
};

enum mrt_msg_flags {
	MRT_MSG_IMM		= 1 << 0,
	MRT_MSG_INVALIDATE	= 1 << 1,
	MRT_MSG_FENCE		= 1 << 2,
	MRT_MSG_COMPLETION_FENCE = 1 << 3,
};

/*
 * A message that we send: a work request, or a response to the peer's.
 *
 * An empty Write without immediate, which the wire forbids, travels as an empty
 * Read. A request that the host hands over with @status set is not sent: it
 * fails its tag once all earlier ones have completed.
 */
struct mrt_msg {
	/* The host's, in a request */
	u8 kind;
	u8 flags;
	u8 status;
	u32 len;		/* at most MRT_MAX_PACKETS * MTU */
	u32 rkey;
	u32 imm;		/* or the key to invalidate */
	u64 addr;
	u64 swap_add;		/* the original data, once an atomic completes */
	u64 compare;

	struct_group(progress,	/* the transport clears these when it takes a request */
		struct mrt_tag *tag;
		struct list_head link;	/* in tag->requests or tag->responses */
		struct list_head reading; /* in tag->reads */
		struct mrt_recv *recv;	/* of the Read with immediate that it answers */
		u64 started;		/* in running time */
		u32 first_place;	/* of its first packet: see reach.c */
		u32 packets;
		u32 next_posn;		/* the first that has never been sent */
		u32 unacked;		/* packets, sent or not */
		u32 awaited;		/* packets of its response */
		u16 msn;
		u16 csn;
	);
};

/* A receive work request. */
struct mrt_recv {
	/* The host's */
	u32 capacity;
	bool fence;		/* completes in order, even in unordered mode */

	/* Up to @imm, it tells the host what has arrived. */
	struct_group(result,	/* the transport clears these */
		u8 kind;
		u8 flags;
		u8 status;
		u32 len;
		u32 imm;		/* or the key that was invalidated */

		struct list_head link;	/* in tag->recvs or tag->completing */
		u16 csn;
		bool ready;
	);
};

enum mrt_access {
	MRT_ACCESS_DENIED,
	MRT_ACCESS_ORDERED,
	MRT_ACCESS_RELAXED,
};

enum mrt_event {
	MRT_EVENT_ENTROPY,	/* a timeout or a mark has changed the flow's */
	MRT_EVENT_FAILOVER,	/* the flow has left the pair */
	MRT_EVENT_SILENCE,	/* the pair stays silent while others work; no flow */
	MRT_EVENT_DEGRADED,	/* it has proved much worse than the others; no flow */
	MRT_EVENT_RESTORED,	/* a degraded pair is as good as the others again; no flow */
};

struct mrt_conn;
struct mrt_tag;
struct mrt_tx_flow;

/* Where an operation returns an enum mrt_status, an error fails the tag. */
struct mrt_ops {
	/* Zeroed memory, or NULL. The transport recovers from NULL. */
	void *(*alloc)(struct mrt_conn *conn, size_t size);
	void (*free)(struct mrt_conn *conn, void *ptr);
	/* Optional, as a pair: a copy of a payload for the store, or NULL. */
	u8 *(*keep)(struct mrt_conn *conn, struct mrt_payload *payload, u32 len);
	void (*free_kept)(struct mrt_conn *conn, u8 *data, u32 len);

	/* The payload is pkt->len bytes of @msg from @offset. */
	enum mrt_status (*send_data)(struct mrt_conn *conn, const struct mrt_pkt *pkt,
				     struct mrt_msg *msg, u32 offset);
	/*
	 * An ack or an RNR-Cancel, which leaves by the port that the last data
	 * came by, or an echo request for pkt->pair.
	 */
	void (*send_control)(struct mrt_conn *conn, const struct mrt_pkt *pkt);
	/* Optional. After false, @flow sends nothing until mrt_unpark(). */
	bool (*may_send)(struct mrt_conn *conn, const struct mrt_tx_flow *flow);

	/* After NULL, the transport does not ask again until mrt_tag_wake(). */
	struct mrt_msg *(*next_request)(struct mrt_tag *tag);
	enum mrt_status (*run_local)(struct mrt_msg *msg);
	enum mrt_status (*place_response)(struct mrt_msg *msg, u32 offset,
					  struct mrt_payload *payload, u32 len);
	/* These two give the object back to the host. */
	void (*complete_request)(struct mrt_msg *msg);
	void (*complete_recv)(struct mrt_tag *tag, struct mrt_recv *recv);

	/* After NULL, the host owes mrt_recv_posted() unless the queue is shared. */
	struct mrt_recv *(*next_recv)(struct mrt_tag *tag);
	/* Optional: how many it would give from a private queue, for an RNR-Cancel. */
	u32 (*recvs_waiting)(struct mrt_tag *tag);
	enum mrt_status (*place_send)(struct mrt_tag *tag, struct mrt_recv *recv, u32 offset,
				      struct mrt_payload *payload, u32 len);
	/* May the peer do @kind to this range? The next two check again. */
	enum mrt_access (*check_access)(struct mrt_tag *tag, enum mrt_kind kind,
					u32 rkey, u64 addr, u32 len);
	enum mrt_status (*place_write)(struct mrt_tag *tag, u32 rkey, u64 addr,
				       struct mrt_payload *payload, u32 len);
	/* Leaves the original data in *@swap_add. */
	enum mrt_status (*run_atomic)(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey,
				      u64 addr, u64 compare, u64 *swap_add);
	enum mrt_status (*invalidate)(struct mrt_tag *tag, u32 rkey);

	/* Optional: the tag is about to flush, and to free what mrt_drain_lend() has shown. */
	void (*tag_failing)(struct mrt_tag *tag);
	/*
	 * The tag is in error, and has completed all that it held. @unreported
	 * is the cause, or MRT_FLUSHED if a completion or the host has told it.
	 */
	void (*tag_failed)(struct mrt_tag *tag, enum mrt_status unreported);

	/*
	 * Optional: the algorithm with a @number from MRT_NUM_ALGORITHMS up, for a connection
	 * that opens. It must stay usable until put_algorithm(), which comes with the reset.
	 * After NULL the connection runs the default.
	 */
	const struct metaroce_cc_ops *(*get_algorithm)(struct mrt_conn *conn, u32 number);
	void (*put_algorithm)(struct mrt_conn *conn, const struct metaroce_cc_ops *ops);

	/* Optional, and only for the operator's information. */
	void (*notify)(struct mrt_conn *conn, enum mrt_event event,
		       const struct mrt_tx_flow *flow, u8 pair);
};

/* A struct metaroce_cc_note as it is kept. Times are those of mrt_peer_time(). */
struct mrt_note {
	const struct metaroce_cc_ops *algorithm; /* only to compare: it may be gone */
	u32 key;		/* of the host that it is about */
	u32 posted_at;
	u32 lifetime;
	u32 words[4];
};

/* What the connections of one device to one host share: see peer.c. */
struct mrt_peer {
	atomic_t newcomer_packets;
	u32 answered_at;	/* when a newcomer last got its answer */
	u32 echoed;		/* when the packet that drew that answer was sent */
	struct mrt_note note;
	struct {		/* the quickest first answer lately */
		u32 key;	/* of the host that gave it */
		u32 rtt;
		u32 at;
	} quickest;
};

/* What the connections of one device share. */
struct mrt_device {
	/* The host's */
	const struct mrt_ops *ops;
	u32 link_gbps;		/* of all ready ports; 0 if unknown */
	u32 seed;		/* random; spreads connections over the ports */
	u16 present_ports;	/* both can change at any time; 0 stands for one port */
	u16 ready_ports;

	atomic_t entropy;	/* the last source port that a flow was given */
	atomic_t senders;	/* peers that share the link, for the rate hint */
	atomic_t kept_bytes;
	struct mrt_peer peers[MRT_PEERS]; /* by conn->peer_key */
};

/* rnr.c has the diagram. */
enum mrt_rnr_state {
	MRT_RNR_OPEN,
	MRT_RNR_HELD,		/* until @rnr_until */
	MRT_RNR_PROBE,		/* one packet may go */
	MRT_RNR_PROBING,	/* that packet has gone, and awaits its ack */
	MRT_RNR_CANCELLED,	/* open up to @posted_csn, and then a probe */
};

/* How far a tag's Writes may run ahead of its oldest unacked packet: see reach.c. */
struct mrt_reach {
	struct list_head unacked; /* the packets of its requests, by place */
	struct list_head deferred; /* those for which the peer had no room, by place */
	u64 cut_at;		/* when @limit was last cut anew */
	u32 next_place;
	u32 limit;		/* in packets; 0 for none */
	u32 floor;		/* the least that @limit can be cut to in this round trip */
	u32 credit;		/* packets acked since @limit last grew */
	bool blocked;		/* a new packet waits for @limit */
};

/* responder.c has the diagrams of mrt_turn and mrt_refusal, and doubt.c that of mrt_send_style. */
enum mrt_turn {
	MRT_TURN_ARRIVING,
	MRT_TURN_IN_DOUBT,
	MRT_TURN_DRAINING,
	MRT_TURN_LENT,
	MRT_TURN_FAILING,
};

enum mrt_refusal {
	MRT_ACCEPTING,
	MRT_REFUSING,
	MRT_REFUSING_NO_RECV,
};

enum mrt_send_style {
	MRT_STYLE_UNKNOWN,
	MRT_STYLE_OMITS_LAST,
	MRT_STYLE_MARKS_LAST,
};

/* One stream of messages in each direction: a verbs QP. */
struct mrt_tag {
	/* The host's */
	bool unordered_send;
	bool unordered_recv;
	bool shared_recv;
	u8 rnr_retry;		/* up to MRT_RNR_FOREVER */
	u8 rnr_backoff;		/* that we ask for: Table 8.4 */

	struct mrt_conn *conn;
	struct list_head link;	/* in conn->tags */
	u8 id;

	struct_group(life,	/* a reset clears these */
		struct list_head ready;	/* in conn->ready_tags */
		bool sending;		/* may take requests */
		bool owes_settling;	/* see mrt_tag_unsettle() */
		bool failed;
		u8 doom;		/* the enum mrt_status that it will fail with, or 0 */
		u8 nak_status;		/* once failed: 0, or the NAK for @nak_msn */
		u16 nak_msn;

		/* As requester */
		struct list_head requests; /* started and not completed, in order */
		struct list_head reads;	/* those that await a response */
		struct list_head refused; /* packets that need a new FSN, in order */
		struct mrt_msg *pending; /* taken from the host, and not started */
		struct mrt_msg *current_request; /* has packets that were never sent */
		struct mrt_reach reach;
		u64 rnr_until;
		u16 first_msn;
		u16 next_msn;
		u16 next_csn;
		u16 posted_csn;
		u16 probe_msn;
		u16 halt_msn;		/* of the first request in error, if @halted */
		u8 rnr_state;
		u8 rnr_round;
		u8 rnr_count;
		bool halted;		/* a started request is in error */
		bool abandoning;	/* packets from @halt_msn on are still out */
		bool response_turn;

		/* As responder */
		struct mrt_inbound **inbound; /* by MSN, modulo @inbound_size */
		struct list_head recvs;	/* taken from the host for a CSN still to come */
		struct list_head completing; /* delivered, behind a Read with immediate */
		struct list_head responses; /* not fully acked; those still to send last */
		struct list_head drain;	/* in conn->drains */
		struct list_head moved;	/* response packets that need a new FSN */
		struct mrt_msg *current_response;
		u64 accepted_at;	/* when we last took a packet of a request */
		u64 heard_at;		/* when one last came, in running time */
		u64 doubt_since;	/* in running time */
		u32 kept;		/* its packets in the store */
		u16 gate_flow;		/* with @gate_fsn: the packet whose ack is withheld */
		u16 gate_fsn;
		u16 inbound_size;
		u16 inbound_count;
		u16 rx_msn;		/* CDMSN + 1 */
		u16 rx_unseen_msn;	/* all before it have had a packet acked */
		u16 rx_csn;		/* of the next message to consume a receive */
		u16 taken_csn;		/* of the next receive to take from the host */
		u16 refused_msn;	/* the last that we refused, unless MRT_ACCEPTING */
		u16 cancel_entropy;	/* 0 unless we owe an RNR-Cancel */
		bool has_had_request;
		u8 fault;		/* an mrt_status, with MRT_TURN_FAILING */
		enum mrt_turn turn;	/* of the message @rx_msn */
		enum mrt_refusal refusal;
	);
};

/* A smoothed round trip (section 4.5.1), in ns. @srtt is 0 before the first sample. */
struct mrt_rtt {
	u32 srtt;
	u32 mdev;
	u32 last;
};

/* flow.c has the diagrams of mrt_flow_repair and mrt_flow_path. */
enum mrt_flow_repair {
	MRT_FLOW_OPEN,
	MRT_FLOW_STALLED,
	MRT_FLOW_PROBING,
};

enum mrt_flow_path {
	MRT_PATH_SETTLED,
	MRT_PATH_LEAVING,
	MRT_PATH_MOVED,
};

struct mrt_tx_flow {
	struct list_head packets; /* outstanding, by FSN */
	struct list_head lost;	/* those of them that await retransmission */
	struct list_head ready;	/* in conn->ready_flows */
	struct list_head resend; /* in conn->resend_flows */
	struct list_head borrow; /* in conn->borrowing_flows */
	u64 last_tx;
	u64 rto_at;
	u64 probe_time;		/* in MRT_FLOW_PROBING */
	u64 holes_at;		/* when a hole will have outlasted the allowance, or 0 */
	struct mrt_rtt rtt;
	struct mrt_cc_counts counts;
	struct mrt_cc_counts past_counts; /* of earlier evaluations, for the operator */
	u16 id;
	u16 entropy;
	u16 nxt;
	u16 peer_nxt;		/* one past the peer's CumulativeFSN */
	u16 fwnd;
	u16 outstanding;
	u16 responses;		/* those of them that are Read or atomic responses */
	u16 num_lost;
	u16 num_deferred;
	u16 travelling;		/* its part of conn->travelling */
	u16 timeouts;		/* in a row, without an ack */
	u8 pair;		/* of ports: see ports.c */
	u8 sent_pair;		/* that its last packet took */
	u8 failures;		/* timeouts in a row on @pair */
	enum mrt_flow_repair repair;
	u8 probe_cause;		/* the enum mrt_loss of what a probe shows to be lost */
	enum mrt_flow_path path;
	bool parked;		/* the host has refused it a turn: see mrt_unpark() */
	bool tail_sent;		/* its last packet has had its eager retransmission */
	bool ack_too_old;	/* an ack was discarded for its age, and none taken since */
};

struct mrt_pair {
	u8 local;
	u8 remote;
};

/*
 * The pairs of ports that a connection can use: see ports.c. Each u64 set has a bit for each
 * pair, and each u16 set one for each port.
 */
struct mrt_ports {
	u64 usable;
	u64 silent;
	u64 suspect;		/* a flow has timed out on them, and no ack has come since */
	u64 unproven;		/* a probe has tested them, and has had no answer */
	u64 shunned;		/* see grade.c */
	struct mrt_grade *grades; /* of each pair, from the first ack on; or NULL */
	u64 probe_at;
	u64 trial_at;
	u64 steady_at;		/* no remote port becomes ready before this */
	u16 present;		/* the device's two sets, as last seen */
	u16 local;
	u16 remote;
	u16 base;
	u8 count;		/* of pairs */
	u8 refuge;		/* where the last flow that failed over went */
	u8 probes;
	u8 trials;		/* failed in a row; each doubles the wait for the next */
	u8 trial_step;
};

/* Until a connection's first answer: see peer.c. */
struct mrt_newcomer {
	u64 waiting_since;
	u64 wait_until;
	u32 packets;		/* its part of peer->newcomer_packets */
	bool active;
};

/* How long a hole may last before it counts as loss: see reorder.c. */
struct mrt_reorder {
	u32 allowance;		/* ns */
	u32 losses;		/* found by selective acks since the last sign of reordering */
};

/* See pace.c. */
struct mrt_pace {
	u64 rate_at;		/* the rate limit lets no burst leave before this */
	u64 next_at;
	u64 retry_at;
	bool unanswered;	/* nothing has been acked since the last packet left */
	bool silent;		/* nothing has been acked for several timeouts */
};

/*
 * What a life of a connection, from its opening to its reset, has seen of the
 * peer's data. Bit n of a set stands for the MSNs from n * MRT_MSN_WINDOW on.
 */
struct mrt_history {
	u64 request_msns;
	u64 response_msns;
	u64 heard_at;		/* when the last packet came, or 0 */
	u32 timestamp;		/* of that packet */
};

/* The lives before this one, whose packets can still be in the network: see former.c. */
struct mrt_former {
	struct mrt_history seen;
	u64 opened_at;		/* of this life */
	u64 until;		/* none of their packets can come after this */
	u32 peer_qpn;
	u32 stamp_flip;		/* added to our clock in timestamps */
	bool exists;
	bool any_peer;		/* they had several peers, or an unknown one */
	bool peer_confirmed;	/* an ack has shown that the peer is in its new life too */
};

/* One reliable connection: the specification's QP. */
struct mrt_conn {
	/* The host's fields. The first four are fixed from mrt_conn_open() on. */
	struct mrt_config cfg;
	const struct mrt_pair *pairs; /* NULL for planes, where pair n is port n at both ends */
	u32 num_pairs;
	u32 peer_key;		/* a hash of the peer's address */
	u64 timeout;		/* the longest wait without progress, or MRT_NEVER */
	u64 first_rto;		/* an upper bound, before any round trip is known */
	u32 max_rd_atomic;
	bool host_drains;	/* it answers mrt_must_drain() */
	bool exact_lengths;	/* the framing has all padding declared: section 5.2.5 */

	u64 deadline;
	u64 counters[MRT_NUM_COUNTERS];
	u64 rtt_histogram[MRT_RTT_BUCKETS];

	struct mrt_device *dev;
	const struct mrt_ops *ops;
	struct list_head tags;
	struct mrt_tag *last_tag; /* a cache for mrt_tag_find() */
	struct mrt_former former;
	u64 now;
	u64 absence;		/* see mrt_running_time() */
	u32 qpn;

	struct_group(life,	/* a reset clears these */
		u32 peer_qpn;
		u32 mtu;
		bool open;

		/* Sending */
		struct mrt_tx_flow *flows;
		struct list_head ready_tags;
		struct list_head ready_flows;
		struct list_head resend_flows;
		struct list_head borrowing_flows;
		struct list_head spare_packets;
		const struct metaroce_cc_ops *algorithm;
		struct mrt_window window;
		struct mrt_newcomer newcomer;
		struct mrt_pace pace;
		struct mrt_ports ports;
		struct mrt_reorder reorder;
		struct mrt_rtt rtt;
		u64 last_tx;
		u64 progress_at;	/* in running time */
		u64 hrnr_until;		/* 0 unless requests are held */
		u64 first_hrnr_at;	/* these two in running time, if @met_hrnr */
		u64 hrnr_ended_at;
		bool met_hrnr;		/* since the last progress */
		u64 hurry_until;	/* see mrt_flows_hurry() */
		u64 retry_at;		/* after an allocation failed, or 0 */
		u32 outstanding;	/* packets, on all flows */
		u32 travelling;		/* those of them that are not lost, deferred or timed out */
		u16 num_flows;		/* that the peer accepts */
		u16 reads;		/* Reads and atomics that await a response */
		u16 empty_reads;	/* those of them that stand for a Write */
		u16 parked_flows;
		u16 unsettled_tags;
		bool read_slot_wanted;
		bool algorithm_is_hosts; /* it came from get_algorithm() */

		/* Receiving */
		struct mrt_rx_flow *rx_flows;
		struct mrt_rx_flow *ack_due;
		struct mrt_inbound *spare_inbound;
		struct list_head drains; /* the tags that wait for mrt_drain_lend() */
		struct mrt_history history;
		u64 last_rx;
		u64 store_earned;	/* see store.c */
		u32 missed_tags[MRT_MAX_TAGS / 32]; /* refused because they did not exist */
		u32 kept_bytes;
		u16 absent_msn[MRT_MAX_TAGS]; /* @rx_msn for a tag that does not exist */
		u16 missed_entropy;
		u16 num_rx_flows;
		u16 responses;		/* not fully acked */
		u16 waiting_reads;	/* the peer's Reads and atomics that await their turn */
		u16 hrnr_entropy;	/* 0 unless we owe an RNR-Cancel for an HRNR */
		bool peer_sending;	/* counted in dev->senders */
		bool mtu_confirmed;	/* the peer has sent a packet of our full MTU */
		enum mrt_send_style peer_style;
	);

	struct metaroce_cc cc;	/* the algorithm's view. Its counters outlive a reset. */
};

enum mrt_fate {
	MRT_TO_MEMORY,		/* at @addr, by @rkey */
	MRT_TO_RECV,		/* into @recv, at the POSN's offset */
	MRT_TO_REQUEST,		/* likewise into the Read @msg */
	MRT_TO_STORE,		/* through keep() */
};

/* Where a run of payloads belongs. */
struct mrt_forecast {
	struct mrt_tag *tag;
	enum mrt_fate fate;
	u32 rkey;
	u64 addr;
	struct mrt_recv *recv;
	struct mrt_msg *msg;
};

/* With conn->host_drains: do kept packets wait for mrt_drain_lend()? */
static inline bool mrt_must_drain(const struct mrt_conn *conn)
{
	return !list_empty(&conn->drains);
}

/* The ready ports, as acks report them. 0 for a device with a single port (section 8.5.7). */
static inline u16 mrt_active_ports(const struct mrt_device *dev)
{
	return READ_ONCE(dev->present_ports) > 1 ? READ_ONCE(dev->ready_ports) : 0;
}

static inline u16 mrt_next_entropy(struct mrt_device *dev)
{
	return MRT_ENTROPY_BASE | atomic_inc_return(&dev->entropy);
}

/* conn.c */
void mrt_conn_init(struct mrt_conn *conn, struct mrt_device *dev, u32 qpn,
		   const struct mrt_config *cfg);
int mrt_conn_open(struct mrt_conn *conn, u32 peer_qpn, u32 mtu, u64 now);
void mrt_conn_reset(struct mrt_conn *conn);
int mrt_tag_add(struct mrt_conn *conn, struct mrt_tag *tag, u8 id);
void mrt_tag_remove(struct mrt_tag *tag, u64 now);
struct mrt_tag *mrt_tag_find(struct mrt_conn *conn, u8 id);
void mrt_tag_expect(struct mrt_tag *tag, u16 msn, u16 csn);
void mrt_tag_start(struct mrt_tag *tag, u16 msn, u16 csn);
void mrt_tag_reset(struct mrt_tag *tag, u64 now);
void mrt_tag_abort(struct mrt_tag *tag, u64 now);
void mrt_expire(struct mrt_conn *conn, u64 now);

/* send.c */
void mrt_tag_wake(struct mrt_tag *tag);
u32 mrt_tag_next_payload(struct mrt_tag *tag);
bool mrt_can_transmit(const struct mrt_conn *conn);
u32 mrt_transmit(struct mrt_conn *conn, u32 budget, u64 now);
void mrt_send_failed(struct mrt_tag *tag, struct mrt_msg *request, enum mrt_status status);

/* flow.c */
void mrt_unpark(struct mrt_conn *conn);

/* receive.c. A batch of mrt_receive() calls ends with mrt_receive_done(). */
void mrt_receive(struct mrt_conn *conn, const struct mrt_pkt *pkt,
		 struct mrt_payload *payload, u64 now);
void mrt_receive_done(struct mrt_conn *conn);
u32 mrt_forecast(struct mrt_conn *conn, const struct mrt_pkt *pkt, u32 count,
		 struct mrt_forecast *to);

/* deliver.c */
u32 mrt_drain_lend(struct mrt_conn *conn, struct mrt_forecast *to, struct mrt_piece *pieces,
		   u32 most);
void mrt_drain_return(struct mrt_tag *tag, u32 placed, u64 now);

/* responder.c */
void mrt_recv_posted(struct mrt_tag *tag, u32 available);

/*
 * reply.c: answers that need no open connection. @conn may be NULL. The host
 * fills in their active port set.
 */
bool mrt_reply_not_ready(const struct mrt_config *cfg, const struct mrt_pkt *pkt,
			 struct mrt_pkt *reply);
void mrt_reply_echo(const struct mrt_config *cfg, struct mrt_conn *conn,
		    const struct mrt_pkt *pkt, struct mrt_pkt *reply);

#endif /* MRT_TRANSPORT_H */
