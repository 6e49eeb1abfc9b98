// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Passing an open connection from one congestion control algorithm to another. */
#include "handover.h"
#include "internal.h"

/**
 * mrt_hand_over() - Put a connection's algorithm back, and ask the host for it anew
 * @conn: an open connection
 * @now: the time
 *
 * If the host no longer has it, the default takes over. The windows and the measured
 * round trips stay, and all else that the old algorithm had set is undone.
 */
void mrt_hand_over(struct mrt_conn *conn, u64 now)
{
	struct mrt_window *win = &conn->window;
	u32 base_rtt = win->base_rtt;

	conn->now = now;
	mrt_cc_close(conn);
	/* A connection that opens has these at 0 already. */
	win->qwnd_floor = 0;
	win->hint_rtt = 0;
	win->rate_mbps = 0;
	win->flags = 0;
	mrt_pace_set(conn, 0);
	mrt_cc_open(conn);
	win->base_rtt = base_rtt;
}
