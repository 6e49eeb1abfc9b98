// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "link.h"
#include "options.h"

struct link_totals link_totals;

static void arm(struct lane *lane)
{
	if (!list_empty(&lane->frames))
		event_at(&lane->event, list_first_entry(&lane->frames, struct frame, link)->arrival);
}

static void on_arrival(struct event *event)
{
	struct lane *lane = container_of(event, struct lane, event);
	struct frame *frame = frame_take(&lane->frames);

	arm(lane);
	lane->link->arrive(lane->link, frame);
}

void link_set_rate(struct link *link, double rate)
{
	link->byte_time = rate ? byte_time_at(rate) : 0;
}

void link_init(struct link *link, double rate)
{
	struct lane *lane;

	link_set_rate(link, rate);
	for (lane = link->lanes; lane < link->lanes + ARRAY_SIZE(link->lanes); lane++) {
		lane->event.fire = on_arrival;
		lane->link = link;
		INIT_LIST_HEAD(&lane->frames);
	}
}

/* RED, on the queue as it is. */
static bool marks(u64 queue)
{
	if (!opt.ecn || queue <= opt.ecn_min)
		return false;
	return queue >= opt.ecn_max || random_in(opt.ecn_min, opt.ecn_max) < queue;
}

static bool admit(struct link *link, struct frame *frame, u64 wait)
{
	u64 queue = wait / link->byte_time;

	if (!link->from_host && queue + frame_wire_bytes(frame) > opt.buffer) {
		link_totals.dropped++;
		return false;
	}
	link_totals.longest_queue = max(link_totals.longest_queue, queue);
	if (!frame->control && !frame->ce && marks(queue)) {
		link_totals.marked++;
		frame->ce = true;
	}
	return true;
}

void link_send(struct link *link, struct frame *frame)
{
	bool overtakes = frame->control && opt.ack_priority;
	u64 start = max(link->busy_until, sim_now);
	u64 length = frame_wire_bytes(frame) * link->byte_time;
	struct lane *lane = &link->lanes[overtakes];

	if (!link->byte_time || (!overtakes && !admit(link, frame, start - sim_now))) {
		frame_free(frame);
		return;
	}
	link->busy_until = start + length;
	frame->arrival = (overtakes ? sim_now : start) + length + link->delay;
	list_add_tail(&frame->link, &lane->frames);
	if (!event_pending(&lane->event))
		arm(lane);
}
