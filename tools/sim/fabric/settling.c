// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <math.h>

#include "internal.h"
#include "link.h"
#include "settling.h"
#include "stream.h"
#include "topology.h"
#include "workload.h"

#define ROUND_TRIPS 2

struct sender {
	struct mrt_conn *conn;
	struct event early_reading;
	u64 unloaded_rtt;
	u64 burst_end;		/* on its own clock, as is the next */
	u32 round_start;
	u32 rounds;
	bool burst_over;
	bool burst_settled;
};

struct settling settling;

/* By host: in an incast each has one connection. */
static struct sender *senders;

static double window_error(const struct sender *sender)
{
	double fair = workload_ideal_rate() * sender->unloaded_rtt / SECOND / 8 / opt.mtu;

	return fabs(sender->conn->window.qwnd - fair);
}

static void on_early_reading(struct event *event)
{
	struct sender *sender = container_of(event, struct sender, early_reading);

	settling.worst_early_error = fmax(settling.worst_early_error, window_error(sender));
}

static bool burst_in_doubt(const struct sender *sender)
{
	const struct mrt_conn *conn = sender->conn;
	const struct mrt_packet *packet;
	u32 i;

	for (i = 0; i < conn->num_flows; i++)
		list_for_each_entry(packet, &conn->flows[i].packets, link)
			if (packet->state == MRT_PACKET_SENT && packet->sent_at <= sender->burst_end)
				return true;
	return false;
}

static void watch_burst(struct sender *sender, u32 now)
{
	if (mrt_in_fast_start(&sender->conn->window))
		return;
	if (!sender->burst_over)
		sender->burst_end = sender->conn->last_tx;
	sender->burst_over = true;
	if (burst_in_doubt(sender))
		return;
	sender->burst_settled = true;
	sender->round_start = now;
	event_at(&sender->early_reading, sim_now + ROUND_TRIPS * sender->unloaded_rtt);
}

static void observe(struct mrt_conn *conn)
{
	struct nic *nic = endpoint_of(conn)->nic;
	struct sender *sender = &senders[nic->id];
	u32 now = nic_clock(nic);

	if (!sender->burst_settled) {
		watch_burst(sender, now);
		return;
	}
	/* Has an ack just come, for a packet of this round? */
	if (conn->progress_at + conn->absence != nic_clock(nic) || !conn->rtt.last ||
	    (s32)(now - conn->rtt.last - sender->round_start) < 0)
		return;
	sender->round_start = now;
	if (++sender->rounds < ROUND_TRIPS)
		return;
	settling.worst_error = fmax(settling.worst_error, window_error(sender));
	settling.last_at = sim_now;
	settling.senders++;
	nic->observe = NULL;
}

void settling_watch(void)
{
	struct stream *stream;

	senders = must_alloc(opt.nodes * sizeof(*senders));
	for_each_stream(stream) {
		u32 host = host_of(stream->from);
		struct sender *sender = &senders[host];

		sender->conn = &stream->from->ep.conn;
		sender->early_reading.fire = on_early_reading;
		sender->unloaded_rtt = topology_rtt(host, host_of(stream->to),
						    workload_packet_bytes());
		nics[host].observe = observe;
	}
}
