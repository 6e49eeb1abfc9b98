// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Eight paths between two hosts, each keeping its order unless told not to. */
#include <stdio.h>
#include <stdlib.h>

#include "world.h"

#define SLOW_DELAY	(700 * US)
#define FREEZE_TIME	(3 * SECOND)

struct flight {
	struct event event;
	struct frame *frame;
};

static void trace_frame(const char *fate, const struct frame *frame)
{
	struct mrt_pkt pkt;
	char what[32];

	if (!tracing || mrt_parse(&pkt, frame->head, frame->len) < 0)
		return;
	snprintf(what, sizeof(what), "plane %u %s", frame->plane, fate);
	if (pkt.opcode == MRT_OP_ACK)
		trace("%u>%u qp %u %s ack %02x flow %u tag %u cum %u max %u cdmsn %u sack %x rnr %x",
		      frame->src, frame->dst, pkt.dest_qp, what, pkt.ack.status, pkt.flow, pkt.tag,
		      pkt.ack.cum_fsn, pkt.ack.max_fsn, pkt.ack.cdmsn, pkt.ack.sack[0],
		      pkt.ack.rnr[0]);
	else if (pkt.opcode == MRT_OP_RNR_CANCEL)
		trace("%u>%u qp %u %s cancel tag %u csn %u", frame->src, frame->dst, pkt.dest_qp,
		      what, pkt.tag, pkt.cancel.posted_csn);
	else if (pkt.opcode == MRT_OP_CONTROL)
		trace("%u>%u qp %u %s echo %u", frame->src, frame->dst, pkt.dest_qp, what,
		      pkt.echo.type);
	else
		trace("%u>%u qp %u %s op %02x flow %u tag %u fsn %u una %u msn %u posn %u flags %02x",
		      frame->src, frame->dst, pkt.dest_qp, what, pkt.opcode, pkt.flow, pkt.tag,
		      pkt.data.fsn, pkt.data.una, pkt.data.msn, pkt.data.posn, pkt.data.flags);
}

static void on_arrival(struct event *event)
{
	struct flight *flight = container_of(event, struct flight, event);
	struct frame *frame = flight->frame;

	free(flight);
	trace_frame("arrives", frame);
	nic_receive(&world.hosts[frame->dst].nic, frame);
}

static bool is_lost(const struct weather *weather, u32 path, u32 plane)
{
	expect(plane < weather->planes, "a packet leaves by port %u, which is not there", plane);
	if (plane == weather->cut_plane && sim_now >= weather->cut_from &&
	    sim_now < weather->cut_until)
		return true;
	return chance(weather->loss) || path + 1 == weather->dead_path ||
	       (sim_now >= weather->outage_from && sim_now < weather->outage_until);
}

static void arrive_at(struct frame *frame, u64 when)
{
	struct flight *flight = must_alloc(sizeof(*flight));

	flight->event.fire = on_arrival;
	flight->frame = frame;
	event_at(&flight->event, when);
}

static void launch(struct frame *frame)
{
	const struct weather *weather = &world.weather;
	struct host *host = &world.hosts[frame->src];
	u32 path = scramble(frame->plane << 16 | frame->entropy) % ARRAY_SIZE(host->last_arrival);
	u64 when = sim_now + weather->delay + path * weather->path_skew;

	if (is_lost(weather, path, frame->plane)) {
		trace_frame("lost", frame);
		frame_free(frame);
		return;
	}
	trace_frame("leaves", frame);
	if (sim_now >= weather->slow_from)
		when += SLOW_DELAY;
	when = max(when, host->last_arrival[path] + 1);
	if (chance(weather->reordering))
		when += random_in(0, weather->delay * (chance(0.1) ? 50 : 2));
	else
		host->last_arrival[path] = when;
	frame->ce = !frame->control && chance(weather->marking);
	arrive_at(frame, when);
}

static u64 output(struct nic *nic, struct frame *frame)
{
	u64 done = sim_now + frame_wire_bytes(frame) * world.weather.byte_time;
	struct mrt_pkt pkt;

	expect(mrt_parse(&pkt, frame->head, frame->len) > 0, "a packet does not parse");
	if (chance(world.weather.duplication))
		launch(frame_clone(frame, pkt.len));
	/* A copy that arrives in the first round trips after the next reset. */
	if (world.resets_left && chance(world.weather.stragglers))
		arrive_at(frame_clone(frame, pkt.len),
			  max(world.reset_at, sim_now) + random_in(1, 3 * world.weather.delay));
	launch(frame);
	return done;
}

static void on_stall(struct event *event)
{
	struct host *host = container_of(event, struct host, stall);
	u64 duration = random_in(0, world.weather.longest_stall);

	trace("host %u stalls for %llu ns", host->nic.id, duration / NS);
	nic_stall(&host->nic, duration);
	if (--host->stalls)
		event_at(event, sim_now + duration + random_in(0, 300 * US));
}

static void on_freeze(struct event *event)
{
	trace("both hosts freeze");
	nic_stall(&world.hosts[0].nic, FREEZE_TIME);
	nic_stall(&world.hosts[1].nic, FREEZE_TIME);
}

static void on_link_change(struct event *event)
{
	struct host *host = container_of(event, struct host, link_change);

	host->nic.dev.ready_ports ^= BIT(world.weather.cut_plane);
	trace("host %u has ports %x", host->nic.id, host->nic.dev.ready_ports);
	if (sim_now < world.weather.cut_until)
		event_at(event, world.weather.cut_until);
}

void network_start(void)
{
	u32 i;

	world.freeze.fire = on_freeze;
	if (world.weather.freeze_at)
		event_at(&world.freeze, world.weather.freeze_at);
	for (i = 0; i < ARRAY_SIZE(world.hosts); i++) {
		struct host *host = &world.hosts[i];

		host->nic.output = output;
		host->stall.fire = on_stall;
		host->stalls = random_in(1, 6);
		if (world.weather.longest_stall)
			event_at(&host->stall, random_in(0, 100 * US));
		host->link_change.fire = on_link_change;
		if (world.weather.cut_seen_by & BIT(i))
			event_at(&host->link_change, world.weather.cut_from);
	}
}
