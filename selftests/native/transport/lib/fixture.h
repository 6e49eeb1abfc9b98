/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The fixture "unit": a connection that is yet to be opened, checked for leaks at the end. */
#ifndef UNIT_FIXTURE_H
#define UNIT_FIXTURE_H

#include <kselftest_harness.h>

#include "peer.h"
#include "rules.h"

FIXTURE(unit) {
};

FIXTURE_SETUP(unit)
{
	host_create();
}

FIXTURE_TEARDOWN(unit)
{
	host_destroy();
}

/* For a test that runs several cases. */
static inline void start_afresh(void)
{
	host_destroy();
	peer_reset();
	host_create();
}

static inline void reopen_with_mtu(u32 mtu)
{
	start_afresh();
	host.mtu = mtu;
	host_open();
}

/* Opens with the settings that a user gets. */
static inline void open_with_defaults(void)
{
	struct mrt_config cfg;
	u32 i;

	mrt_config_defaults(&cfg);
	mrt_conn_init(&conn, &device, OUR_QPN, &cfg);
	for (i = 0; i < NUM_TAGS; i++)
		mrt_tag_add(&conn, &tags[i], i);
	host_open();
}

/* The first sample, on flow 0. It takes FSN 0, and MSN 0 of tag 0. */
static inline void measure_rtt(u64 rtt)
{
	post_packets(1);
	host.now += rtt;
	peer_ack_all();
}

/*
 * Leaves @flows flows with a full window of @fwnd each, and endless data behind
 * them. One ack has ended fast start and measured RTT, and moved no window.
 */
static inline void saturate(u32 flows, u32 fwnd)
{
	u32 epsilon;

	conn.cfg.tx_flows = max(conn.cfg.tx_flows, flows);
	conn.cfg.fast_start_burst = fwnd;
	conn.cfg.fast_start_qwnd = flows * fwnd;
	host_open();
	post_packets(MRT_MAX_PACKETS);
	epsilon = conn.window.epsilon;
	conn.window.epsilon = 0;
	peer_ack_next(0);
	conn.window.epsilon = epsilon;
}

/* Does the latest ack say that @fsn was delivered? */
static inline bool is_acked(u16 fsn)
{
	u16 bit = fsn - ack(-1)->ack.cum_fsn - 1;

	return is_cumulative(ack(-1)) &&
	       (bit >= 0x8000 || (bit < MRT_SACK_BITS && mrt_test_bit(ack(-1)->ack.sack, bit)));
}

/* Does the latest ack name @fsn in its RNR vector? */
static inline bool is_refused(u16 fsn)
{
	u16 bit = fsn - ack(-1)->ack.cum_fsn - 1;

	return bit < MRT_SACK_BITS && mrt_test_bit(ack(-1)->ack.rnr, bit);
}

static inline u8 last_status(void)
{
	return ack(-1)->ack.status;
}

static inline u64 *word_at(u32 offset)
{
	return (u64 *)&host.memory[offset];
}

static inline bool is_hrnr(const struct mrt_pkt *pkt)
{
	return (pkt->ack.status & MRT_ACK_CLASS) == MRT_ACK_HRNR;
}

static inline bool is_resent(const struct mrt_pkt *pkt)
{
	return pkt->data.flags & MRT_F_RETRANSMIT;
}

static inline u32 failed_tags(void)
{
	u32 i, count = 0;

	for (i = 0; i < MRT_MAX_TAGS; i++)
		count += !!host.failure[i];
	return count;
}

#endif /* UNIT_FIXTURE_H */
