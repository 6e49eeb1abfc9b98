// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* See pair.h. */
#include "pair.h"

#define DELAY		(10 * US)
#define BYTE_TIME	80	/* 100 Gbit/s */

struct flight {
	struct event event;
	struct native_burst *burst;
};

u32 pair_loss_period;
void (*pair_tap)(const struct native_burst *burst);

static u64 link_free[2];
static u32 frames;

void pair_do_psp_work(struct native_device *dev)
{
	while (dev->wants_psp_work) {
		dev->wants_psp_work = false;
		mrn_psp_work(&dev->nic);
	}
}

static void on_arrival(struct event *event)
{
	struct native_burst *burst = container_of(event, struct flight, event)->burst;
	u32 i, first = 0;

	free(event);
	for (i = 0; i <= burst->count; i++) {
		if (i < burst->count && (!pair_loss_period || ++frames % pair_loss_period))
			continue;
		if (i > first)
			native_deliver(burst->from->peer, &burst->frames[first], i - first,
				       burst->datagram, false);
		first = i + 1;
	}
	pair_do_psp_work(burst->from->peer);
	native_burst_free(burst);
}

static void output(struct native_burst *burst)
{
	u64 *free_at = &link_free[burst->from->addr.s6_addr[15]];
	struct flight *flight = must_alloc(sizeof(*flight));

	if (pair_tap)
		pair_tap(burst);
	*free_at = max(*free_at, sim_now) + (u64)burst->count * burst->frames->len * BYTE_TIME;
	*flight = (struct flight){ { on_arrival }, burst };
	event_at(&flight->event, *free_at + DELAY);
}

void pair_start(struct pair *pair)
{
	u32 i;

	random_seed(0);
	virtual_start();
	frames = 0;
	for (i = 0; i < 2; i++) {
		link_free[i] = 0;
		pair->qps[i] = NULL;
		pair->hosts[i] = native_device_create(i, output);
		pair->hosts[i]->nic.transport.link_gbps = 100;
	}
	pair->hosts[0]->peer = pair->hosts[1];
	pair->hosts[1]->peer = pair->hosts[0];
}

void pair_use_framing(struct pair *pair, enum mrn_encapsulation encapsulation, const u8 *key)
{
	u32 i;

	for (i = 0; i < 2; i++) {
		pair->hosts[i]->nic.framing = &mrn_framings[encapsulation];
		native_expect(!key || !mrn_psp_set_key(&pair->hosts[i]->nic, 0, key),
			      "a key is refused");
	}
}

void pair_connect(struct pair *pair)
{
	const struct native_qp_shape shape = { MRN_QPT_RC, STREAM_MAX_DEPTH, STREAM_MAX_SGE };
	u32 i;

	for (i = 0; i < 2; i++)
		pair->qps[i] = native_qp_create(pair->hosts[i], &shape);
	for (i = 0; i < 2; i++)
		native_expect(!native_qp_start(pair->qps[i], pair->qps[!i]->nic.num, PAIR_MTU, 0),
			      "a connection does not open");
}

void pair_run(struct stream *stream, u32 requests)
{
	u32 end = stream->retired + requests;

	while (stream->retired < end) {
		while (stream_post(stream))
			stream_post_recvs(stream);
		native_expect(event_step(U64_MAX), "a stream is stuck");
		stream_poll(stream);
	}
}

void pair_disconnect(struct pair *pair)
{
	u32 i;

	for (i = 0; i < 2; i++) {
		if (pair->qps[i])
			native_qp_destroy(pair->qps[i]);
		pair->qps[i] = NULL;
	}
	for (i = 0; i < 2; i++)
		mrn_conns_reap(&pair->hosts[i]->nic, true);
	while (event_step(U64_MAX))
		;
}

void pair_stop(struct pair *pair)
{
	pair_disconnect(pair);
	native_device_destroy(pair->hosts[0]);
	native_device_destroy(pair->hosts[1]);
	virtual_stop();
}
