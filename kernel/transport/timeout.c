// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A transmit flow's round trip, and the timer that resends what no ack can show to be lost
 * (sections 4.5 and 4.7).
 *
 * The timer runs for the earliest of:
 *
 *  - the retransmission timeout, which as a rule resends a few packets as a probe (flow.c has
 *    the diagram), and takes new entropy if it keeps recurring;
 *  - the eager retransmission of the flow's last packet;
 *  - the time for which a hole is put down to reordering: see reorder.c.
 */
#include "internal.h"

#define MAX_RTO_DOUBLINGS	10
#define HURRIED_TIMEOUTS	3
#define HURRY_RTOS		16
#define QUEUED_RTOS		4
#define PACED_PROBES		2U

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
	return mrt_is_paced(conn) && !mrt_flow_is_probing(flow) && mrt_flow_in_network(flow) > 1 &&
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

/* Queues a deferred packet for resending. A flow with only such packets has had no timer. */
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
	       !flow->ack_too_old && mrt_flow_in_network(flow) &&
	       mrt_since_progress(conn) < 2 * flow_rto(conn, flow);
}

static u32 lose_all_packets(struct mrt_tx_flow *flow)
{
	u32 lost = mrt_flow_in_network(flow);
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
			mrt_flow_change_path(conn, flow);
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
	    (mrt_flow_borrows(conn, flow) && !flow->travelling))
		return false;
	if (!mrt_is_paced(conn) || !flow->num_lost)
		return true;
	return !mrt_flow_is_probing(flow) && mrt_flow_in_network(flow);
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
