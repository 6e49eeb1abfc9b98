// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Congestion control by delay, after Swift (Kumar and others, SIGCOMM 2020).
 *
 * The window grows while the round trip is below a target. Above it, the window
 * shrinks in proportion to the excess, at most once a round trip. The target
 * is higher for a small window than for a large one, so senders that share a
 * queue move towards the same window. ECN marks play no part.
 */
#include <metaroce-cc.h>

#define ONE		METAROCE_CC_ONE
#define GAIN		(ONE * 4 / 5)	/* how much of the excess one cut removes */
#define DEEPEST_CUT	(ONE / 2)

enum counter { DELAY_CUTS, LOSS_CUTS, TIMEOUTS };

struct swift {
	__u64 cut_at;
};

/* Rounded down, for @n below 2^18. */
static __u32 square_root(__u32 n)
{
	__u32 root = 0;

	for (__u32 bit = 1 << 8; bit; bit >>= 1)
		if ((root + bit) * (root + bit) <= n)
			root += bit;
	return root;
}

/* The path's own round trip, a little for jitter, and room for a queue. */
static __u64 target_delay(const struct metaroce_cc *cc)
{
	__u64 base = cc->out.base_rtt;

	return base + cc->settings.omega + 2 * base / square_root(cc->in.qwnd + 1);
}

/* Takes @share of ONE off the window. A cut needs a round trip to show its effect. */
static void cut(struct metaroce_cc *cc, __u64 share, enum counter why)
{
	struct swift *swift = METAROCE_CC_STATE(cc, struct swift);

	if (cc->in.now - swift->cut_at < cc->in.srtt)
		return;
	if (share > DEEPEST_CUT)
		share = DEEPEST_CUT;
	swift->cut_at = cc->in.now;
	cc->out.qwnd = cc->in.qwnd * (ONE - share) / ONE;
	cc->counters[why]++;
}

/* The transport's own reactions to marks and losses are turned off. */
METAROCE_CC_HOOK(swift_init, cc)
{
	cc->out.beta = 0;
	cc->out.lambda = 0;
}

METAROCE_CC_HOOK(swift_ack, cc)
{
	__u64 target = target_delay(cc), delay = cc->event.rtt;

	if (delay <= target) {
		cc->out.epsilon = cc->settings.epsilon;
	} else {
		cc->out.epsilon = 0;
		cut(cc, GAIN * (delay - target) / delay, DELAY_CUTS);
	}
}

METAROCE_CC_HOOK(swift_loss, cc)
{
	cut(cc, DEEPEST_CUT, LOSS_CUTS);
}

METAROCE_CC_HOOK(swift_timeout, cc)
{
	cc->counters[TIMEOUTS]++;
}

/* Spreads a window's bursts over the round trip, at twice the rate that the window gives. */
METAROCE_CC_HOOK(swift_round, cc)
{
	__u64 bits = 8ULL * cc->in.qwnd * cc->settings.mtu;

	cc->out.rate_mbps = 2 * 1000 * bits / (cc->in.srtt + 1ULL) + 1;
}

METAROCE_CC_ALGORITHM("swift",
		      .init = swift_init,
		      .ack = swift_ack,
		      .loss = swift_loss,
		      .timeout = swift_timeout,
		      .round = swift_round);
