// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Telling reordering from loss, by time, as TCP's RACK does (RFC 8985).
 *
 * A flow keeps to one path, so a hole in a selective ack is at first taken for loss
 * at once. Where a switch sprays packets, the first copy then turns up after all,
 * and the ack that covers it echoes a time before the retransmission. That tells
 * how long the hole lasted, and from then on the connection allows holes somewhat
 * longer than that. The allowance shrinks again while holes keep proving to be loss.
 */
#include "internal.h"

/* The allowance is halved after so many losses in a row. */
#define LOSSES_TO_FORGET 64

u32 mrt_reorder_allowance(const struct mrt_conn *conn)
{
	u64 most;

	if (likely(!conn->reorder.allowance))
		return 0;
	most = div_u64((u64)conn->rtt.srtt * conn->cfg.reorder_max_permille, 1000);
	return min_t(u64, conn->reorder.allowance, most);
}

static u32 age_of_hole(const struct mrt_conn *conn, const struct mrt_packet *packet)
{
	return ((u32)conn->now | 1) - packet->missed_at;
}

/* @packet is a hole. If it has not been one for long enough, the timer will look again. */
bool mrt_reorder_is_loss(struct mrt_conn *conn, struct mrt_tx_flow *flow,
			 struct mrt_packet *packet)
{
	u32 age, allowance = mrt_reorder_allowance(conn);

	if (!packet->missed_at)
		packet->missed_at = (u32)conn->now | 1;
	age = age_of_hole(conn, packet);
	if (age >= allowance)
		return true;
	flow->holes_at = min(flow->holes_at ?: MRT_NEVER, conn->now + allowance - age);
	mrt_arm(conn, flow->holes_at);
	return false;
}

/* An ack, which answers a packet that left at @echoed, covers @packet. That was a hole. */
void mrt_reorder_hole_filled(struct mrt_conn *conn, const struct mrt_packet *packet, u64 echoed)
{
	struct mrt_reorder *reorder = &conn->reorder;
	u64 age = age_of_hole(conn, packet);

	if (packet->copies && echoed >= packet->sent_at) {
		if (++reorder->losses % LOSSES_TO_FORGET == 0)
			reorder->allowance /= 2;
		return;
	}
	reorder->losses = 0;
	reorder->allowance = clamp_t(u64, age + age / 2, reorder->allowance, U32_MAX);
}

/* Gives up the holes of @flow that have outlasted the allowance. */
void mrt_reorder_expire(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	struct mrt_packet *packet;
	u32 lost = 0;

	if (!mrt_due(conn, flow->holes_at))
		return;
	flow->holes_at = 0;
	list_for_each_entry(packet, &flow->packets, link) {
		if (packet->missed_at && packet->state == MRT_PACKET_SENT && !packet->copies &&
		    mrt_reorder_is_loss(conn, flow, packet)) {
			mrt_flow_lose(flow, packet, MRT_LOSS_SACK);
			lost++;
		}
	}
	if (lost)
		mrt_window_lost(conn, flow, lost);
	mrt_flow_schedule(conn, flow);
}
