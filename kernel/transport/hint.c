// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The sender's side of the rate hint (section 6.3).
 *
 * Each data packet says what rate its sender would like. Each ack answers with the share of the
 * receiver's link that the sender may have, which becomes qwnd_max here. window.c then reduces
 * the windows towards that limit, as packets are acked.
 */
#include "internal.h"

static u32 unsent_packets(const struct mrt_msg *msg)
{
	return msg ? msg->packets - msg->next_posn : 0;
}

/* What the ready tags have yet to send of their current messages, up to @enough. */
u32 mrt_packets_remaining(const struct mrt_conn *conn, u32 enough)
{
	const struct mrt_tag *tag;
	u32 packets = 0;

	list_for_each_entry(tag, &conn->ready_tags, ready) {
		packets += unsent_packets(tag->current_request) +
			   unsent_packets(tag->current_response);
		if (packets >= enough)
			break;
	}
	return packets;
}

static u32 rtt_for_hint(const struct mrt_conn *conn)
{
	const struct mrt_window *win = &conn->window;

	return win->hint_rtt && conn->rtt.srtt ? min(win->hint_rtt, win->base_rtt) :
						 mrt_estimated_rtt(conn);
}

/* Cuts QWND to qwnd_max at once, and closes the highest flows first. */
static void cut_to_hint(struct mrt_conn *conn)
{
	struct mrt_window *win = &conn->window;
	u32 i = conn->num_flows;

	while (i-- && win->qwnd > win->qwnd_max) {
		struct mrt_tx_flow *flow = &conn->flows[i];
		u32 cut = min_t(u32, flow->fwnd, win->qwnd - win->qwnd_max);

		conn->counters[MRT_C_RCN_REDUCTIONS] += cut;
		if (cut && cut == flow->fwnd)
			mrt_count(conn, MRT_C_RCN_FLOWS_CLOSED);
		mrt_window_set(conn, flow, flow->fwnd - cut);
	}
}

/*
 * Turns the receiver's rate hint into qwnd_max (section 6.3.2), and ends the round if that is
 * due. A @target_gbps of 0 leaves the last hint in force.
 */
void mrt_window_update(struct mrt_conn *conn, u32 target_gbps)
{
	struct mrt_window *win = &conn->window;
	u32 link = conn->dev->link_gbps;
	u64 most = MRT_MAX_QWND;

	if (target_gbps)
		win->target_gbps = link ? min(target_gbps, link) : target_gbps;
	if (win->target_gbps) {
		u64 bits = win->target_gbps * ((u64)rtt_for_hint(conn) + win->omega);

		most = div_u64(bits / 256 * win->gamma / (MRT_ONE / 32), conn->mtu);
	}
	win->qwnd_max = clamp_t(u64, most, conn->cfg.qwnd_min, MRT_MAX_QWND);
	if (unlikely(win->flags & METAROCE_CC_HINT_AT_ONCE))
		cut_to_hint(conn);
	mrt_cc_round(conn);
}

/* Is less than a window left to send? */
static bool near_the_end(struct mrt_conn *conn)
{
	u32 qwnd = conn->window.qwnd;
	struct mrt_tag *tag;

	if (list_empty(&conn->ready_tags))
		return true;
	if (mrt_packets_remaining(conn, qwnd) >= qwnd)
		return false;
	list_for_each_entry(tag, &conn->ready_tags, ready)
		if (mrt_tag_has_more(tag))
			return false;
	return true;
}

/*
 * The rate in Gbit/s that our data packets ask for (section 8.2.1). 0 tells the receiver that we
 * are about to finish, so that it can give our share to others.
 */
u32 mrt_desired_rate(struct mrt_conn *conn)
{
	u32 link = conn->dev->link_gbps ?: U16_MAX;

	if (near_the_end(conn))
		return 0;
	if (mrt_in_fast_start(&conn->window) && conn->dev->link_gbps)
		return link;
	return clamp_t(u64,
		       div_u64((u64)conn->window.qwnd * conn->mtu * 8, mrt_estimated_rtt(conn)),
		       1, link);
}
