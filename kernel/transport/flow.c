// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A transmit flow: its packet tracker, round trip and timeout (sections 4.4 to 4.8).
 *
 * The tracker lists only the packets that are still unacked. So the first of them is the UNA,
 * and their number is the data in flight. Each packet has a state, in place of the
 * specification's pointers snd.cur and snd.inflate.
 *
 * A flow takes new data only while it is both OPEN and SETTLED, and it returns to both whenever
 * all its packets are acked. Its state of repair:
 *
 *	      an ack shows that a retransmission is lost
 *	OPEN -------------------------------------------> STALLED
 *	 ^ |  <------------ an ack shows none ----------     |
 *	 | |                                                 |
 *	 | +--- timeout, HRNR or failover ---> PROBING <-----+
 *	 +----- an ack echoes the probe's time ---+
 *
 * PROBING: a timeout resends only a few packets. When an ack echoes the time of that probe, all
 * that was sent earlier and is still unacked must be lost. Acks that were merely late echo
 * earlier times, so after a stall of a host only the probe is resent.
 *
 * STALLED: only a timeout may resend a packet a second time, and each new packet would put that
 * timeout off. The other flows carry on. METAROCE_CC_RESEND_AGAIN lets the ack resend it, and so
 * avoids this state.
 *
 * The state of its path. New packets on a new path could overtake the old ones, which would then
 * look lost, so both other states wait for the flow to drain:
 *
 *	LEAVING <--- ECN mark on a small window --- SETTLED --- other ports ---> MOVED
 *
 * LEAVING: a large window drifts off a congested path, because its other flows grow. A small one
 * has too few flows for that, so the flow takes new entropy once it has drained.
 *
 * Borrowing: heavy loss can close a flow's window while it has packets to resend. Such flows
 * resend within the connection's QWND, ahead of new data. If each could always send one packet,
 * the many flows of an incast would keep the switch's buffer overflowing.
 */
#include "internal.h"

#define MAX_RTO_DOUBLINGS	10
#define HURRIED_TIMEOUTS	3
#define HURRY_RTOS		16
#define QUEUED_RTOS		4
#define PACED_PROBES		2U

struct mrt_packet *mrt_packet_get(struct mrt_conn *conn)
{
	struct mrt_packet *packet;

	packet = list_first_entry_or_null(&conn->spare_packets, struct mrt_packet, link);
	if (!packet)
		return mrt_alloc(conn, sizeof(*packet));
	list_del(&packet->link);
	return packet;
}

void mrt_packet_put(struct mrt_conn *conn, struct mrt_packet *packet)
{
	list_add(&packet->link, &conn->spare_packets);
}

void mrt_packets_free(struct mrt_conn *conn, struct list_head *list)
{
	struct mrt_packet *packet, *next;

	list_for_each_entry_safe(packet, next, list, link)
		conn->ops->free(conn, packet);
	INIT_LIST_HEAD(list);
}

void mrt_flow_new_entropy(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	flow->entropy = mrt_next_entropy(conn->dev);
}

static void change_path(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	mrt_flow_new_entropy(conn, flow);
	if (flow->path == MRT_PATH_LEAVING)
		flow->path = MRT_PATH_SETTLED;
	mrt_count(conn, MRT_C_ENTROPY_CHANGES);
	mrt_notify(conn, MRT_EVENT_ENTROPY, flow, flow->pair);
}

void mrt_flow_init(struct mrt_conn *conn, struct mrt_tx_flow *flow, u16 id)
{
	INIT_LIST_HEAD(&flow->packets);
	INIT_LIST_HEAD(&flow->lost);
	INIT_LIST_HEAD(&flow->ready);
	INIT_LIST_HEAD(&flow->resend);
	INIT_LIST_HEAD(&flow->borrow);
	flow->id = id;
	mrt_flow_new_entropy(conn, flow);
}

/*
 * How many new FSNs fit into the peer's window of MRT_SACK_BITS. A refused FSN holds that window
 * still until a later packet tells the peer our UNA. The last FSN is saved for that packet, and
 * is used only when nothing else is outstanding.
 */
u32 mrt_flow_span_room(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	u16 span = flow->nxt - flow->peer_nxt;

	if (unlikely(flow->parked))
		return 0;
	if ((flow->repair != MRT_FLOW_OPEN || flow->path != MRT_PATH_SETTLED || flow->num_lost) &&
	    !conn->hrnr_until)
		return 0;
	if (span < MRT_SACK_BITS - 1)
		return MRT_SACK_BITS - 1 - span;
	return !flow->outstanding;
}

static bool is_probing(const struct mrt_tx_flow *flow)
{
	return flow->repair == MRT_FLOW_PROBING;
}

/* Requests that an HRNR holds have left the network, and must not keep out responses. */
static u32 flow_in_flight(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	return conn->hrnr_until ? flow->responses : flow->outstanding;
}

/* Does the flow's window keep it from sending a burst? */
bool mrt_flow_limited(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	u32 burst = min_t(u32, conn->window.min_burst, flow->fwnd) ?: 1;

	return flow_in_flight(conn, flow) + burst > flow->fwnd;
}

/* How many new packets the flow may send now: the specification's AWND. */
u32 mrt_flow_room(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	if (mrt_flow_limited(conn, flow))
		return 0;
	return min(flow->fwnd - flow_in_flight(conn, flow), mrt_flow_span_room(conn, flow));
}

/*
 * Does the flow resend within QWND, for want of a window of its own? Never during an HRNR: the
 * held packets count as travelling, and would leave it no room.
 */
static bool flow_borrows(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	return flow->num_lost && !flow->fwnd && !is_probing(flow) && !conn->hrnr_until;
}

/* How many lost packets the flow may resend now: as many as have left its window. */
u32 mrt_flow_resend_room(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	int room = max_t(int, flow->fwnd, 1) - flow->travelling;

	if (flow_borrows(conn, flow))
		room = conn->window.qwnd - conn->travelling;
	return is_probing(flow) ? flow->num_lost : clamp_t(int, room, 0, flow->num_lost);
}

/* The packets for which an ack can be expected. */
static u32 in_network(const struct mrt_tx_flow *flow)
{
	return flow->outstanding - flow->num_lost - flow->num_deferred;
}

static void list_if(bool wanted, struct list_head *item, struct list_head *list)
{
	if (!wanted)
		list_del_init(item);
	else if (list_empty(item))
		list_add_tail(item, list);
}

/* Call after any change to the flow's window or packets. */
void mrt_flow_schedule(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	bool borrowing;

	if (!flow->outstanding) {
		if (flow->path == MRT_PATH_LEAVING)
			change_path(conn, flow);
		flow->repair = MRT_FLOW_OPEN;
		flow->path = MRT_PATH_SETTLED;
	}
	conn->travelling -= flow->travelling;
	flow->travelling = is_probing(flow) ? 0 : in_network(flow);
	conn->travelling += flow->travelling;

	borrowing = flow_borrows(conn, flow);
	list_if(mrt_flow_room(conn, flow), &flow->ready, &conn->ready_flows);
	list_if(borrowing && !flow->parked, &flow->borrow, &conn->borrowing_flows);
	list_if(!borrowing && !flow->parked && mrt_flow_resend_room(conn, flow), &flow->resend,
		&conn->resend_flows);
}

/* Asks the host whether @flow may send a burst now. If not, the flow waits for mrt_unpark(). */
bool mrt_flow_take_turn(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	if (!conn->ops->may_send || likely(conn->ops->may_send(conn, flow)))
		return true;
	WARN_ON_ONCE(flow->parked);
	flow->parked = true;
	conn->parked_flows++;
	mrt_flow_schedule(conn, flow);
	return false;
}

/* Lets the flows that may_send() has refused ask again. */
void mrt_unpark(struct mrt_conn *conn)
{
	struct mrt_tx_flow *flow;

	for (flow = conn->flows; conn->parked_flows; flow++) {
		if (!flow->parked)
			continue;
		flow->parked = false;
		conn->parked_flows--;
		mrt_flow_schedule(conn, flow);
	}
}

void mrt_flow_bind(struct mrt_conn *conn, struct mrt_tx_flow *flow, struct mrt_packet *packet)
{
	if (!conn->outstanding++)
		mrt_progress(conn);
	flow->outstanding++;
	flow->responses += mrt_is_response(packet->msg);
	flow->tail_sent = false;
	packet->copies = 0;
	packet->missed_at = 0;
	packet->flow = flow->id;
	packet->fsn = flow->nxt++;
	packet->state = MRT_PACKET_SENT;
	list_add_tail(&packet->link, &flow->packets);
}

/* Keeps the flow's list and counts in step. The caller lists a packet that it defers. */
void mrt_flow_set_state(struct mrt_tx_flow *flow, struct mrt_packet *packet,
			enum mrt_packet_state state)
{
	if (packet->state == MRT_PACKET_LOST) {
		list_del(&packet->lost);
		flow->num_lost--;
	} else if (unlikely(packet->state == MRT_PACKET_DEFERRED)) {
		list_del(&packet->lost);
		flow->num_deferred--;
	}
	flow->num_deferred += state == MRT_PACKET_DEFERRED;
	if (state == MRT_PACKET_LOST) {
		list_add_tail(&packet->lost, &flow->lost);
		flow->num_lost++;
	}
	packet->state = state;
}

void mrt_flow_unbind(struct mrt_conn *conn, struct mrt_tx_flow *flow, struct mrt_packet *packet)
{
	mrt_flow_set_state(flow, packet, MRT_PACKET_SENT);
	list_del(&packet->link);
	flow->outstanding--;
	flow->responses -= mrt_is_response(packet->msg);
	conn->outstanding--;
}

void mrt_flow_lose(struct mrt_tx_flow *flow, struct mrt_packet *packet, enum mrt_loss loss)
{
	mrt_flow_set_state(flow, packet, MRT_PACKET_LOST);
	packet->loss = loss;
}

static bool is_doomed(const struct mrt_packet *packet, const struct mrt_tag *tag)
{
	const struct mrt_msg *msg = packet->msg;

	if (msg->tag != tag)
		return false;
	return tag->failed || (!mrt_is_response(msg) && !mrt_before(msg->msn, tag->halt_msn));
}

/*
 * Abandons all packets of a failed tag, or those of a halted one's requests that
 * will be flushed. Our UNA will tell the peer to skip their FSNs.
 */
void mrt_flows_abandon(struct mrt_tag *tag)
{
	struct mrt_conn *conn = tag->conn;
	struct mrt_packet *packet, *next;
	u32 i;

	for (i = 0; i < conn->num_flows; i++) {
		struct mrt_tx_flow *flow = &conn->flows[i];

		list_for_each_entry_safe(packet, next, &flow->packets, link) {
			if (!is_doomed(packet, tag))
				continue;
			mrt_flow_unbind(conn, flow, packet);
			list_del(&packet->order);
			conn->ops->free(conn, packet);
		}
		mrt_flow_schedule(conn, flow);
	}
	list_for_each_entry_safe(packet, next, &tag->refused, link) {
		if (!is_doomed(packet, tag))
			continue;
		list_del(&packet->link);
		list_del(&packet->order);
		conn->ops->free(conn, packet);
	}
	if (tag->failed)
		mrt_packets_free(conn, &tag->moved);
}

static const struct mrt_rtt *best_rtt(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	return flow->rtt.srtt ? &flow->rtt : &conn->rtt;
}

/* The retransmission timeout (section 4.5.2), which doubles after rto_linear_retries. */
static u64 flow_rto(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	const struct mrt_rtt *rtt = best_rtt(conn, flow);
	const struct mrt_config *cfg = &conn->cfg;
	u64 rto;

	if (rtt->srtt)
		rto = max_t(u64, rtt->srtt + 4ULL * rtt->mdev + mrt_us(cfg->rto_offset_us),
			    rtt->last);
	else
		rto = min(3 * mrt_us(cfg->default_rtt_us), conn->first_rto);
	rto = max(rto, mrt_us(cfg->rto_min_us));
	if (unlikely(conn->now < conn->hurry_until) && rtt->srtt &&
	    flow->timeouts < HURRIED_TIMEOUTS)
		rto = min(rto, 2ULL * max(rtt->srtt, conn->rtt.srtt) + 4ULL * rtt->mdev);
	if (flow->timeouts > cfg->rto_linear_retries) {
		u32 shift = min_t(u32, flow->timeouts - cfg->rto_linear_retries, MAX_RTO_DOUBLINGS);

		rto = max(rto, min(rto << shift, mrt_longest_backoff(conn)));
	}
	return min(rto, mrt_us(cfg->rto_max_us));
}

/*
 * When to resend the flow's last packet, whose loss no later ack could show (section 4.7). That
 * is later than the round trip, and sooner than the timeout.
 */
static u64 tail_time(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	const struct mrt_rtt *rtt = best_rtt(conn, flow);

	if (!conn->cfg.eager_tail || !rtt->srtt || flow->tail_sent || conn->window.gap)
		return MRT_NEVER;
	return flow->last_tx + max_t(u64, 2ULL * rtt->srtt, mrt_us(conn->cfg.rto_min_us) / 2);
}

/*
 * Paced packets can follow each other for longer than the connection may last. If
 * each put the timer off, a flow on a dead path would never time out and leave it.
 */
static bool keeps_timer(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	return mrt_is_paced(conn) && !is_probing(flow) && in_network(flow) > 1 &&
	       mrt_since_progress(conn) > flow_rto(conn, flow);
}

void mrt_flow_sent(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	conn->last_tx = conn->now;
	flow->last_tx = conn->now;
	flow->sent_pair = flow->pair;
	if (likely(!keeps_timer(conn, flow)) || flow->rto_at == MRT_NEVER)
		flow->rto_at = conn->now + flow_rto(conn, flow);
	mrt_arm(conn, min(flow->rto_at, tail_time(conn, flow)));
}

/* Has a deferred packet sent again. Its flow may have had no timer meanwhile. */
void mrt_flow_undefer(struct mrt_conn *conn, struct mrt_packet *packet)
{
	struct mrt_tx_flow *flow = &conn->flows[packet->flow];

	if (flow->num_deferred == flow->outstanding) {
		flow->rto_at = conn->now + flow_rto(conn, flow);
		mrt_arm(conn, flow->rto_at);
	}
	mrt_flow_lose(flow, packet, MRT_LOSS_HRNR);
	mrt_flow_schedule(conn, flow);
}

/* Brings the timeout forward if the RTO has shrunk. Only a transmission puts it off. */
static void hasten_timeout(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	if (!flow->outstanding)
		return;
	flow->rto_at = min(flow->rto_at, flow->last_tx + flow_rto(conn, flow));
	mrt_arm(conn, flow->rto_at);
}

/*
 * The peer's store is filling up, or full, behind a packet that only a timeout
 * can repair. For a while, a flow's first timeouts go by the round trip alone,
 * without the floor and the offset that allow for stalls of a host.
 */
void mrt_flows_hurry(struct mrt_conn *conn)
{
	bool hurrying = conn->now < conn->hurry_until;
	u32 i;

	conn->hurry_until = conn->now + HURRY_RTOS * mrt_us(conn->cfg.rto_min_us);
	for (i = 0; !hurrying && i < conn->num_flows; i++)
		hasten_timeout(conn, &conn->flows[i]);
}

static void smooth_rtt(struct mrt_rtt *rtt, u32 sample, u32 shift)
{
	s64 error = (s64)sample - rtt->srtt;

	rtt->last = sample;
	if (!rtt->srtt) {
		rtt->srtt = sample;
		rtt->mdev = sample / 2;
		return;
	}
	rtt->mdev += ((error < 0 ? -error : error) - rtt->mdev) >> 2;
	rtt->srtt += error >> shift;
}

/* @sample is at least 1, and comes from an ack that was accepted. */
void mrt_flow_measure(struct mrt_conn *conn, struct mrt_tx_flow *flow, u32 sample)
{
	u32 bucket = (fls(sample >> 12) + 1) / 2;

	conn->rtt_histogram[min_t(u32, bucket, MRT_RTT_BUCKETS - 1)]++;
	smooth_rtt(&flow->rtt, sample, conn->cfg.flow_rtt_shift);
	smooth_rtt(&conn->rtt, sample, conn->cfg.rtt_shift);
	flow->ack_too_old = false;
	hasten_timeout(conn, flow);
}

/*
 * The age beyond which an ack is discarded, because FSNs may have wrapped since (section 4.2.3).
 * They do not advance while the peer is silent, so that time is added to the limit.
 */
u64 mrt_flow_max_ack_age(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	u64 most = 2 * mrt_us(conn->cfg.rto_max_us);
	u64 age = conn->cfg.max_ack_age * ((u64)flow->rtt.srtt + flow->rtt.mdev);

	if (!flow->rtt.srtt)
		return most;
	return min(most, age + (conn->pace.silent ? mrt_since_progress(conn) : 0));
}

/*
 * An ack that is too old is discarded with its timestamp, so a round trip that
 * has grown for good could never be measured again. A timeout that follows
 * such acks widens the deviation until they are believed.
 */
static void doubt_rtt(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	u64 mdev = max(2ULL * flow->rtt.mdev, flow_rto(conn, flow) / 8);

	flow->rtt.mdev = min(mdev, mrt_us(conn->cfg.rto_max_us));
	flow->ack_too_old = false;
}

/* Marks the first few packets for resending as a probe. Returns how many. */
u32 mrt_flow_probe(struct mrt_conn *conn, struct mrt_tx_flow *flow, enum mrt_loss cause)
{
	u32 most = min(conn->cfg.rto_burst, conn->pace.silent ? PACED_PROBES : U32_MAX), lost = 0;
	struct mrt_packet *packet;

	list_for_each_entry(packet, &flow->packets, link) {
		if (packet->state == MRT_PACKET_DEFERRED ||
		    (conn->hrnr_until && !mrt_is_response(packet->msg)))
			continue;
		if (lost < most) {
			mrt_flow_lose(flow, packet, cause);
			lost++;
		} else {
			mrt_flow_set_state(flow, packet, MRT_PACKET_SENT);
		}
	}
	if (lost) {
		flow->repair = MRT_FLOW_PROBING;
		flow->tail_sent = true;
		flow->probe_time = conn->now;
		flow->probe_cause = cause;
		flow->rto_at = conn->now + flow_rto(conn, flow);
		mrt_arm(conn, flow->rto_at);
	}
	return lost;
}

/*
 * May a timeout take all packets for lost, without a probe? Only if the algorithm asks for that,
 * and the peer still answers on other flows.
 */
static bool surely_lost(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	return (conn->window.flags & METAROCE_CC_NO_PROBE) && conn->rtt.srtt && !conn->hrnr_until &&
	       !flow->ack_too_old && in_network(flow) &&
	       mrt_since_progress(conn) < 2 * flow_rto(conn, flow);
}

static u32 lose_all_packets(struct mrt_tx_flow *flow)
{
	u32 lost = in_network(flow);
	struct mrt_packet *packet;

	list_for_each_entry(packet, &flow->packets, link)
		if (packet->state != MRT_PACKET_DEFERRED)
			mrt_flow_lose(flow, packet, MRT_LOSS_TIMEOUT);
	flow->repair = MRT_FLOW_OPEN;
	flow->tail_sent = true;
	return lost;
}

static void flow_time_out(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	bool paced = conn->window.gap && !conn->hrnr_until;
	u32 lost, nth = flow->timeouts + 1;

	if (!conn->hrnr_until && nth > conn->cfg.rto_linear_retries &&
	    mrt_since_progress(conn) > nth * mrt_us(conn->cfg.rto_min_us))
		mrt_pace_silence(conn);
	if (conn->algorithm->timeout && !conn->hrnr_until)
		mrt_cc_call(conn, conn->algorithm->timeout, flow, NULL);
	lost = paced || surely_lost(conn, flow) ? lose_all_packets(flow) :
						  mrt_flow_probe(conn, flow, MRT_LOSS_TIMEOUT);
	if (lost) {
		if (flow->ack_too_old)
			doubt_rtt(conn, flow);
		if (flow->timeouts < U16_MAX)
			flow->timeouts++;
		if (!(flow->timeouts % (conn->cfg.rto_entropy_retries + 1)))
			change_path(conn, flow);
		mrt_window_lost(conn, flow, lost);
		if (conn->ports.count > 1)
			mrt_ports_timed_out(conn, flow);
	}
	flow->rto_at = lost ? conn->now + flow_rto(conn, flow) : MRT_NEVER;
	mrt_arm(conn, flow->rto_at);
}

/* An HRNR has ended. Restarts a timer that ran out while the flow's packets were held. */
void mrt_flow_resume(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	if (flow->outstanding && flow->rto_at == MRT_NEVER) {
		flow->rto_at = conn->now + (flow->num_lost ? flow_rto(conn, flow) : 0);
		mrt_arm(conn, flow->rto_at);
	}
	mrt_flow_schedule(conn, flow);
}

static void resend_tail(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	struct mrt_packet *last = list_last_entry(&flow->packets, struct mrt_packet, link);

	flow->tail_sent = true;
	if (last->state != MRT_PACKET_SENT || conn->hrnr_until || !list_empty(&conn->ready_tags))
		return;
	mrt_flow_lose(flow, last, MRT_LOSS_TAIL);
}

/* Can the flow time out? Not while all of its packets are only waiting to be resent. */
static bool awaits_ack(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	if (flow->outstanding == flow->num_deferred ||
	    (flow_borrows(conn, flow) && !flow->travelling))
		return false;
	if (!mrt_is_paced(conn) || !flow->num_lost)
		return true;
	return !is_probing(flow) && in_network(flow);
}

void mrt_flow_expire(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	if (unlikely(flow->holes_at))
		mrt_reorder_expire(conn, flow);
	if (!awaits_ack(conn, flow))
		return;
	if (conn->newcomer.active && flow->rto_at <= conn->now &&
	    mrt_newcomer_is_queued(conn, flow->last_tx, QUEUED_RTOS * flow_rto(conn, flow)))
		flow->rto_at = conn->now + flow_rto(conn, flow);
	if (mrt_due(conn, flow->rto_at))
		flow_time_out(conn, flow);
	else if (mrt_due(conn, tail_time(conn, flow)))
		resend_tail(conn, flow);
	mrt_flow_schedule(conn, flow);
}
