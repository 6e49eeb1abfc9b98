/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/*
 * All that a congestion control algorithm sees and sets. Section numbers are
 * those of the Meta-RoCE specification 1.0.
 *
 *	#include <metaroce-cc.h>
 *
 *	METAROCE_CC_HOOK(halve, cc)
 *	{
 *		cc->out.qwnd /= 2;
 *	}
 *
 *	METAROCE_CC_ALGORITHM("timid", .timeout = halve);
 *
 * The same file builds for the simulator, for the device in a process and, as
 * BPF, for the kernel. For the last it must call no library, keep no global
 * variable, bound its loops, and use no floating point or signed division.
 *
 * A connection has one window, QWND, which is the sum of those of its flows,
 * FWND. The transport moves them as section 6.1 says, by the parameters in
 * @out. An algorithm changes those parameters, or sets the windows itself.
 * One without any hook is the baseline.
 *
 * Times are in nanoseconds and windows in packets, unless a name says otherwise.
 */
#ifndef METAROCE_CC_H
#define METAROCE_CC_H

#ifdef __bpf__
/* The system's headers do not build for this target without further flags. */
typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;
#else
#include <linux/types.h>
#endif

/* Changes with the layout of any structure here. A host refuses another. */
#define METAROCE_CC_ABI		1

/* 1 in the fixed point of @beta, @lambda and @gamma. */
#define METAROCE_CC_ONE		65536

#define METAROCE_CC_NAME_SIZE	16
#define METAROCE_CC_COUNTERS	64

/* What the operator has set for the connection. Fixed from @init on. */
struct metaroce_cc_settings {
	__u64 default_rtt;
	__u64 rto_min;
	__u32 mtu;		/* bytes of payload in a full packet */
	__u32 qwnd_min;
	__u32 fwnd_max;
	__u32 fwnd_floor;
	__u32 backlog;
	__u32 min_burst;	/* no more than one burst can hold */
	__u32 epsilon;		/* these five are also the first values in @out */
	__u32 beta;
	__u32 lambda;
	__u32 gamma;
	__u32 omega;
	__u32 reserved;
};

/* Packets since the last round ended. */
struct metaroce_cc_counts {
	__u32 delivered;
	__u32 marked;
	__u32 retransmitted;
	__u32 timed_out;	/* retransmissions that a timeout caused */
	__u32 repaired;		/* those that proved to be needed; 0 for a flow */
};

/* The connection has not left fast start, in which windows grow with each packet sent. */
#define METAROCE_CC_IN_FAST_START	(1U << 0)
/* Flows whose windows have closed still have losses to resend, ahead of new data. */
#define METAROCE_CC_IN_REPAIR		(1U << 1)
/* In this round an ack has ended a silence of several timeouts, and shown that it was loss. */
#define METAROCE_CC_AFTER_SILENCE	(1U << 2)
/* In @start and @round: @note holds what a connection to this host has posted. */
#define METAROCE_CC_HAS_NOTE		(1U << 3)

/* The connection, as of now (section 6.2.2). */
struct metaroce_cc_signals {
	__u64 now;
	__u64 elapsed;		/* since the last round ended; at least 1 */
	struct metaroce_cc_counts counts;
	__u32 flags;
	__u32 qwnd;
	__u32 qwnd_max;		/* what the receiver's rate hint allows */
	__u32 in_flight;
	__u32 target_gbps;	/* the hint itself, or 0 */
	__u32 min_rtt;		/* since the last round ended, or ~0 */
	__u32 srtt;		/* 0 until the first ack has been handled */
	__u32 mdev;
	__u32 active_flows;	/* those that have a window */
	/* These two are brought up to date only for @start and @round. */
	__u32 remaining;	/* packets never sent, of the messages in progress */
	__u32 host_rtt;		/* the quickest first answer from this host lately, or ~0 */
};

/* What has just happened. All zero in @init, @start, @timeout, @flow_round and @round. */
struct metaroce_cc_event {
	__u32 acked;		/* in @ack and @mark, as are the next three */
	__u32 marked;
	__u32 rtt;
	__u32 limited;		/* 1 if the flow's window was holding it back */
	__u32 lost;		/* in @loss */
	__u32 reserved;
};

/* The flow that it happened to. All zero in @init, @start and @round. */
struct metaroce_cc_flow {
	__u64 last_sent;	/* when its latest packet left */
	struct metaroce_cc_counts counts;
	__u32 id;
	__u32 fwnd;
	__u32 in_flight;
	__u32 srtt;
	__u32 mdev;
};

/* Every packet asks for an ack, and not only the last of a burst. */
#define METAROCE_CC_ACK_ALL		(1U << 0)
/* After this ack QWND falls to @qwnd_max at once, and not ack by ack (section 6.3.3). */
#define METAROCE_CC_HINT_AT_ONCE	(1U << 1)
/*
 * While the peer still answers, a timeout takes all of its flow's packets for lost,
 * and they wait for the window. Otherwise it first resends a few as a probe.
 */
#define METAROCE_CC_NO_PROBE		(1U << 2)
/* In @round: post @note. The transport then clears this flag. */
#define METAROCE_CC_POST_NOTE		(1U << 3)
/*
 * A retransmission is sent again as soon as the ack of a later packet shows that it was
 * lost, up to 16 copies. Otherwise it waits for a timeout, and its flow with it (section 4.6).
 */
#define METAROCE_CC_RESEND_AGAIN	(1U << 4)

/*
 * The controls (section 6.2.1). A hook finds the values that are in force, and
 * changes those that it likes. The transport then brings each into its range.
 */
struct metaroce_cc_controls {
	/*
	 * QWND stays at @qwnd_min or more, and cannot be raised above @qwnd_max. The transport
	 * spreads a change over the flows. Neither window can be set in fast start.
	 */
	__u32 qwnd;
	__u32 fwnd;		/* of @flow, up to @fwnd_max; QWND follows unless also set */

	/* Zero turns each of these three reactions off. */
	__u32 epsilon;		/* packets of growth in a round trip, up to 32,768 */
	__u32 beta;		/* packets that a mark costs, up to 8 */
	__u32 lambda;		/* packets that a loss costs, up to 8 */
	__u32 qwnd_floor;	/* marks and losses take QWND no lower; up to @qwnd_max */

	/* @qwnd_max is @gamma x the hinted rate x (a round trip + @omega), in packets. */
	__u32 gamma;		/* from 1/4 to 4 */
	__u32 omega;		/* up to the setting or @srtt, whichever is more */
	__u32 hint_rtt;		/* that round trip, but @base_rtt at most; 0 for @srtt */
	__u32 protected_flows;	/* the hint leaves this many flows their @fwnd_floor */

	/*
	 * The shortest round trip so far, or ~0. After a change of route an algorithm may
	 * raise it, up to @min_rtt.
	 */
	__u32 base_rtt;

	__u32 min_burst;	/* a busy flow waits for room for so many packets; 1 to 64 */
	/*
	 * The rate limit, which spreads out the bursts of a window; 0 for none. It never
	 * holds a burst back for longer than @srtt.
	 */
	__u32 rate_mbps;
	/*
	 * For less than a packet a round trip: packets leave one at a time, this far apart
	 * on average, and each ack ends a round. 0 for none; at most 2 s, and 32 times the
	 * longest round trip so far. Only @start and @round can change it.
	 */
	__u32 gap;
	__u32 flags;
	__u32 reserved;
};

/* What the connections of one device to one host, with one algorithm, can tell each other. */
struct metaroce_cc_note {
	__u64 lifetime;		/* of a note that is posted, up to 10 s; 0 withdraws it */
	__u32 words[4];		/* read without a lock, so they can be of different posts */
};

struct metaroce_cc {
	/* To read. The transport never looks at these again. */
	struct metaroce_cc_settings settings;
	struct metaroce_cc_signals in;
	struct metaroce_cc_event event;
	struct metaroce_cc_flow flow;

	/* To read and write, from here to the end. */
	struct metaroce_cc_controls out;
	struct metaroce_cc_note note;
	__u64 state[16];	/* private, and zero at @init: see METAROCE_CC_STATE() */
	__u64 counters[METAROCE_CC_COUNTERS]; /* the operator sees each one's sum over a device */
};

/*
 * Every hook is optional. Those of a connection never run at the same time, and
 * must not block. For one ack the order is:
 *
 *	@ack, @mark, the transport's reaction to both,
 *	@loss, its reaction to that,
 *	new values of @srtt and @qwnd_max,
 *	@flow_round for each flow, @round.
 */
struct metaroce_cc_ops {
	char name[METAROCE_CC_NAME_SIZE];
	__u32 abi;
	/* The connection opens. */
	void (*init)(struct metaroce_cc *cc);
	/* It is about to send its first packet. This comes again if it has to wait. */
	void (*start)(struct metaroce_cc *cc);
	void (*ack)(struct metaroce_cc *cc);
	/* The ack reports ECN marks. */
	void (*mark)(struct metaroce_cc *cc);
	/* An ack or a timeout has shown packets to be lost. */
	void (*loss)(struct metaroce_cc *cc);
	/* A flow's timer has run out. @loss follows. */
	void (*timeout)(struct metaroce_cc *cc);
	/* A round ends with the first ack that comes @srtt or more after the last one ended. */
	void (*flow_round)(struct metaroce_cc *cc);
	void (*round)(struct metaroce_cc *cc);
};

/* @cc's private state, as a pointer to @type. */
#define METAROCE_CC_STATE(cc, type) ({						\
	_Static_assert(sizeof(type) <= sizeof((cc)->state), "the state is too large");	\
	(type *)(cc)->state;							\
})

#ifdef __bpf__

/* The kernel passes a BPF program an array of the arguments, and not the first of them. */
#define METAROCE_CC_HOOK(hook, cc)						\
	static inline __attribute__((always_inline))				\
	void hook##_body(struct metaroce_cc *cc);				\
	__attribute__((section("struct_ops/" #hook), used))			\
	void hook(struct metaroce_cc *arguments)				\
	{									\
		hook##_body(*(struct metaroce_cc **)arguments);			\
	}									\
	static inline void hook##_body(struct metaroce_cc *cc)

#define METAROCE_CC_LINKAGE							\
	__attribute__((section("license"), used)) char metaroce_cc_license[] = "GPL";	\
	__attribute__((section(".struct_ops.link"), used))

#else

/* NOLINTNEXTLINE(bugprone-macro-parentheses): @cc is the name of a parameter. */
#define METAROCE_CC_HOOK(hook, cc) static void hook(struct metaroce_cc *cc)
#define METAROCE_CC_LINKAGE __attribute__((visibility("default"))) const

#endif

/* Once in a file: the algorithm's name, and its hooks as in ".ack = on_ack". */
#define METAROCE_CC_ALGORITHM(text, ...)					\
	METAROCE_CC_LINKAGE struct metaroce_cc_ops metaroce_cc_algorithm = {	\
		.name = text, .abi = METAROCE_CC_ABI, __VA_ARGS__		\
	}

#endif /* METAROCE_CC_H */
