// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * instructions CONNECTIONS FLOWS: a load for callgrind.
 *
 * Connections stream 64 KiB Writes over a perfect network, a window at a time.
 * The host does next to nothing: no payload is read or placed. Each phase is a
 * function of its own, which callgrind is told to count.
 */
#include <stdio.h>
#include <stdlib.h>

#include "transport.h"

#define MTU		4096
#define MESSAGE		(64 * 1024)
#define FWND		15
#define ROUND_TRIP	100000		/* ns */
#define WARM_ROUNDS	3
#define PACKETS		400000		/* at least */
#define MAX_QUEUE	(MRT_MAX_FLOWS * FWND)

#define PHASE __attribute__((noipa))

struct queue {
	struct mrt_pkt packets[MAX_QUEUE];
	u32 count;
};

struct pair {
	struct mrt_conn sender, receiver;
	struct mrt_tag send_tag, receive_tag;
};

static struct queue data, acks;
static struct list_head spare_messages;
static u64 now = ROUND_TRIP;

static void *allocate(struct mrt_conn *conn, size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		abort();
	return memory;
}

static void release(struct mrt_conn *conn, void *memory)
{
	free(memory);
}

static enum mrt_status send_data(struct mrt_conn *conn, const struct mrt_pkt *pkt,
				 struct mrt_msg *msg, u32 offset)
{
	data.packets[data.count++] = *pkt;
	return MRT_OK;
}

static void send_control(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	acks.packets[acks.count++] = *pkt;
}

static struct mrt_msg *next_request(struct mrt_tag *tag)
{
	struct mrt_msg *msg = list_first_entry_or_null(&spare_messages, struct mrt_msg, link);

	if (msg)
		list_del(&msg->link);
	else
		msg = allocate(NULL, sizeof(*msg));
	*msg = (struct mrt_msg){ .kind = MRT_WRITE, .len = MESSAGE };
	return msg;
}

static void complete_request(struct mrt_msg *msg)
{
	if (msg->status)
		abort();
	list_add(&msg->link, &spare_messages);
}

static enum mrt_access check_access(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey, u64 addr,
				    u32 len)
{
	return MRT_ACCESS_RELAXED;
}

static enum mrt_status place_write(struct mrt_tag *tag, u32 rkey, u64 addr,
				   struct mrt_payload *payload, u32 len)
{
	return MRT_OK;
}

static const struct mrt_ops ops = {
	.alloc = allocate,
	.free = release,
	.send_data = send_data,
	.send_control = send_control,
	.next_request = next_request,
	.complete_request = complete_request,
	.check_access = check_access,
	.place_write = place_write,
};

static void send_window(struct pair *pair)
{
	data.count = 0;
	while (mrt_can_transmit(&pair->sender))
		mrt_transmit(&pair->sender, MRT_MAX_BURST, now);
}

/* A burst arrives as one batch. */
static void receive_window(struct pair *pair)
{
	struct mrt_payload payload = {};

	acks.count = 0;
	for (u32 i = 0; i < data.count; i++)
		mrt_receive(&pair->receiver, &data.packets[i], &payload, now);
	mrt_receive_done(&pair->receiver);
}

static void take_acks(struct pair *pair)
{
	for (u32 i = 0; i < acks.count; i++)
		mrt_receive(&pair->sender, &acks.packets[i], NULL, now + ROUND_TRIP);
}

static PHASE void phase_sent(struct pair *pair)
{
	send_window(pair);
}

static PHASE void phase_received(struct pair *pair)
{
	receive_window(pair);
}

static PHASE void phase_acked(struct pair *pair)
{
	take_acks(pair);
}

static void open_end(struct mrt_conn *conn, struct mrt_tag *tag, const struct mrt_config *cfg)
{
	static struct mrt_device device = { .ops = &ops };

	mrt_conn_init(conn, &device, 1, cfg);
	mrt_tag_add(conn, tag, 0);
	mrt_tag_expect(tag, 0, 0);
	mrt_conn_open(conn, 1, MTU, now);
	mrt_tag_start(tag, 0, 0);
}

static u64 round_trip(struct pair *pairs, u32 count, bool counted)
{
	u64 packets = 0;

	for (struct pair *pair = pairs; pair < pairs + count; pair++) {
		(counted ? phase_sent : send_window)(pair);
		(counted ? phase_received : receive_window)(pair);
		(counted ? phase_acked : take_acks)(pair);
		if (!data.count || pair->sender.outstanding)
			abort();
		packets += data.count;
	}
	now += ROUND_TRIP;
	return packets;
}

/* Prints how many packets went through each phase. */
int main(int argc, char **argv)
{
	u32 count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	u32 flows = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	static struct pair *pairs;
	struct mrt_config cfg;
	u64 packets = 0;

	if (!count || !flows || flows > MRT_MAX_FLOWS) {
		fprintf(stderr, "usage: instructions CONNECTIONS FLOWS\n");
		return 2;
	}
	INIT_LIST_HEAD(&spare_messages);
	mrt_config_defaults(&cfg);
	cfg.tx_flows = flows;
	cfg.fwnd_max = FWND;
	cfg.fast_start_qwnd = flows * FWND;

	pairs = allocate(NULL, count * sizeof(*pairs));
	for (struct pair *pair = pairs; pair < pairs + count; pair++) {
		open_end(&pair->sender, &pair->send_tag, &cfg);
		open_end(&pair->receiver, &pair->receive_tag, &cfg);
		mrt_tag_wake(&pair->send_tag);
	}
	for (u32 i = 0; i < WARM_ROUNDS; i++)
		round_trip(pairs, count, false);
	while (packets < PACKETS)
		packets += round_trip(pairs, count, true);
	printf("%llu\n", (unsigned long long)packets);
	return 0;
}
