// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The wire between two functions: its state, and the harm that it can do. */
#include "model.h"

/* As if through a switch, so that one end's restart does not take the other's link. */
static bool link_is_up(const struct function *fn)
{
	return fn->peer && fn->session.port_up && !fn->unplugged;
}

void link_update(struct function *fn)
{
	u16 state = link_is_up(fn) ? IONIC_PORT_OPER_STATUS_UP : IONIC_PORT_OPER_STATUS_DOWN;
	u32 speed = link_is_up(fn) ? LINK_MBPS : 0;
	struct ionic_lif_status *status;

	if (!function_works(fn))
		return;
	if (fn->session.port_info) {
		struct ionic_port_info *port = dma(fn, fn->session.port_info, sizeof(*port));

		port->status.status = state;
		port->status.speed = speed;
		port->status.xcvr.phy = IONIC_PHY_TYPE_COPPER;
	}
	if (!fn->session.lif.exists)
		return;
	status = &lif_info(fn)->status;
	if (status->link_status == state)
		return;
	status->link_down_count += status->link_status == IONIC_PORT_OPER_STATUS_UP;
	status->link_speed = speed;
	status->link_status = state;
	notify(fn, &(union ionic_notifyq_comp){
		.link_change.ecode = IONIC_EVENT_LINK_CHANGE,
		.link_change.link_status = state,
		.link_change.link_speed = speed,
	});
}

static void carry(struct function *fn, const struct frame *frame)
{
	if (link_is_up(fn) && link_is_up(fn->peer))
		receive(fn->peer, frame);
}

static bool happens(struct function *fn, u32 percent)
{
	return percent && random_below(fn, 100) < percent;
}

/* Delivers the frame that was kept back to be overtaken. */
void wire_release(struct function *fn)
{
	if (fn->overtaken.len)
		carry(fn, &fn->overtaken);
	fn->overtaken.len = 0;
}

void wire_send(struct function *fn, struct frame *frame)
{
	while (frame->len < ETH_ZLEN)
		frame->data[frame->len++] = 0;

	if (happens(fn, fn->set.loss))
		return;
	if (happens(fn, fn->set.corrupt))
		frame->data[random_below(fn, frame->len)] ^= BIT(random_below(fn, 8));
	if (happens(fn, fn->set.duplicate))
		carry(fn, frame);
	if (!fn->overtaken.len && happens(fn, fn->set.reorder)) {
		fn->overtaken = *frame;
		return;
	}
	carry(fn, frame);
	wire_release(fn);
}
