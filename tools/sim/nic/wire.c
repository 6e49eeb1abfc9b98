// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Eight paths between two hosts. A burst waits in its host's queue, and only as it
 * leaves are its bytes read, as a card would read them.
 */
#include "world.h"

#define PATHS 8

struct departure {
	struct event event;
	struct native_burst *burst;
};

/* Consecutive frames of a burst, with their bytes. */
struct flight {
	struct event event;
	struct native_device *to;
	struct mrn_frame frame;
	struct mrt_piece piece;
	u32 size;
	u8 bytes[];
};

struct weather weather;
u64 refusals;

static u64 path_free[2][PATHS];
static u64 queue_free[2][PATHS];
static double queue_stalls, refusing;

void wire_start(void)
{
	memset(path_free, 0, sizeof(path_free));
	memset(queue_free, 0, sizeof(queue_free));
	queue_stalls = rate(0.5, 0.1);
	refusing = rate(0.3, 0.5);
}

bool wire_has_room(struct mrn_engine *engine, u8 plane)
{
	if (!chance(refusing))
		return true;
	refusals++;
	mrn_host_schedule(engine);
	return false;
}

static void on_arrival(struct event *event)
{
	struct flight *flight = container_of(event, struct flight, event);
	struct mrn_arrival arrival = native_arrival(&flight->frame);

	arrival.ce = !flight->frame.control && chance(weather.marking);
	trace("host %u receives %u bytes in packets of %u from sequence %u, port %u",
	      flight->to->addr.s6_addr[15], flight->piece.len, flight->size, flight->frame.sequence,
	      arrival.entropy);
	mrn_receive(&flight->to->nic, &arrival, (struct mrt_payload){ &flight->piece },
		    flight->piece.len, flight->size);
	free(flight);
}

static u32 path_of(const struct mrn_frame *frame)
{
	return scramble(frame->plane << 16 | frame->entropy) % PATHS;
}

static u32 host_of(const struct native_burst *burst)
{
	return burst->from->addr.s6_addr[15];
}

/* A stream's payloads have no zero byte, and its program zeroes whatever it gets back. */
static void check_payload(const u8 *packet, u32 len)
{
	struct mrt_pkt pkt;
	int offset = mrt_parse(&pkt, packet, len - MRT_CRC_LEN);

	native_expect(offset > 0, "a packet does not parse");
	if (mrt_opcode_is_data(pkt.opcode) && pkt.len > sizeof(u64))
		native_expect(!memchr(packet + offset, 0, pkt.len - 3),
			      "a packet carries memory that was the program's again");
}

static void launch(const struct native_burst *burst, u32 first, u32 end)
{
	const struct mrn_frame *frame = &burst->frames[first];
	struct flight *flight = must_alloc(sizeof(*flight) + (end - first) * frame->len);
	u64 *free_at = &path_free[host_of(burst)][path_of(frame)];
	u64 when = sim_now + weather.delay + path_of(frame) * weather.path_skew;

	*flight = (struct flight){ { on_arrival }, burst->from->peer, *frame, .size = frame->len };
	flight->piece.base = flight->bytes;
	for (; frame < &burst->frames[end]; frame++) {
		struct mrt_payload from = { frame->pieces };

		mrt_payload_copy(&from, flight->bytes + flight->piece.len, frame->len);
		check_payload(flight->bytes + flight->piece.len, frame->len);
		flight->piece.len += frame->len;
	}
	when = max(when, *free_at + 1);
	if (chance(weather.reordering))
		when += random_in(0, weather.delay * (chance(0.1) ? 50 : 2));
	else
		*free_at = when;
	event_at(&flight->event, when);
}

static bool is_lost(const struct mrn_frame *frame)
{
	native_expect(frame->plane < weather.planes, "a frame leaves by a plane that is not there");
	if (frame->plane == weather.cut_plane && sim_now >= weather.cut_from &&
	    sim_now < weather.cut_until)
		return true;
	return chance(weather.loss) || path_of(frame) + 1 == weather.dead_path ||
	       (sim_now >= weather.outage_from && sim_now < weather.outage_until);
}

static void on_departure(struct event *event)
{
	struct departure *departure = container_of(event, struct departure, event);
	struct native_burst *burst = departure->burst;
	u32 i, first = 0;

	for (i = 0; i <= burst->count; i++) {
		if (i < burst->count && !is_lost(&burst->frames[i]))
			continue;
		if (i > first)
			launch(burst, first, i);
		if (i > first && chance(weather.duplication))
			launch(burst, random_in(first, i - 1), i);
		first = i + 1;
	}
	native_burst_free(burst);
	free(departure);
}

/* A queue can stall for longer than it takes a retransmission to get through by another. */
void wire_output(struct native_burst *burst)
{
	u64 *free_at = &queue_free[host_of(burst)][path_of(burst->frames)];
	struct departure *departure = must_alloc(sizeof(*departure));

	*free_at = max(*free_at, sim_now) + burst->count * burst->frames->len * weather.byte_time;
	if (chance(queue_stalls))
		*free_at += random_in(0, 2 * MS);
	*departure = (struct departure){ { on_departure }, burst };
	event_at(&departure->event, *free_at);
}
