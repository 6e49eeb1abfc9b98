// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Several threads drive one connection: a program for each of its tags, and four
 * workers that receive, poll and run timers. Built once with ASan and once with TSan.
 */
#include <stdio.h>
#include <unistd.h>

#include "stream.h"
#include "threads.h"

#define TAGS		3
#define MTU		4096
#define IDLE_US		100
#define PATIENCE_NS	(120 * NSEC_PER_SEC)

struct scene {
	const char *name;
	u32 rounds;
	u32 requests;		/* of each tag, in each round */
	u32 loss_permille;
	bool relaxed;
	bool sprayed;		/* for one round only */
	/* What the program of each tag does once it has posted them, instead of waiting */
	void (*interrupt)(struct stream *stream);
};

static const struct scene *scene;
static struct native_device *hosts[2];

/* A sender of acks is slow here, so that another CPU has time to overtake it. */
static void check_acks(struct native_burst *burst)
{
	static u16 cumulative[2][MRT_MAX_FLOWS];
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	const struct mrn_frame *frame;
	struct mrt_pkt pkt;
	u16 *last;

	if (burst->frames->control && get_random_u32() % 2)
		usleep(200);
	pthread_mutex_lock(&lock);
	for (frame = burst->frames; frame < burst->frames + burst->count; frame++) {
		if (!frame->control ||
		    mrt_parse(&pkt, frame->pieces->base, frame->len - MRT_CRC_LEN) < 0 ||
		    pkt.opcode != MRT_OP_ACK || pkt.ack.status > MRT_ACK_SELECTIVE)
			continue;
		last = &cumulative[burst->from == hosts[1]][pkt.flow];
		native_expect(!*last || (s16)(pkt.ack.cum_fsn - *last) >= 0, "an ack is overtaken");
		*last = pkt.ack.cum_fsn;
	}
	pthread_mutex_unlock(&lock);
	threads_output(burst);
}

static void *run_program(void *argument)
{
	u64 end = mrn_host_now() + PATIENCE_NS;
	struct stream *stream = argument;

	native_cpu = native_cpu_create();
	while (scene->interrupt ? stream->posted < scene->requests :
				  stream->retired < scene->requests) {
		bool posted = stream->posted < scene->requests && stream_post(stream);

		stream_post_recvs(stream);
		stream_watch(stream);
		if (!stream_poll(stream) && !posted)
			usleep(IDLE_US);
		native_expect(mrn_host_now() < end, "a stream is stuck");
	}
	if (scene->interrupt)
		scene->interrupt(stream);
	while (stream->from && stream->completed != stream->posted) {
		stream_poll(stream);
		usleep(IDLE_US);
		native_expect(mrn_host_now() < end, "a request never completes");
	}
	native_cpu_destroy(native_cpu);
	return NULL;
}

static void revoke_keys(struct stream *stream)
{
	stream_revoke(stream, STREAM_TARGET);
	stream_revoke(stream, STREAM_LIBRARY);
}

static void fail_requester(struct stream *stream)
{
	stream->may_fail = true;
	native_qp_move(stream->from, MRN_QPS_ERR);
}

static void fail_responder(struct stream *stream)
{
	stream->may_fail = true;
	native_qp_move(stream->to, MRN_QPS_ERR);
}

/* Its memory is freed at once. */
static void destroy_qps(struct stream *stream)
{
	native_qp_destroy(stream->to);
	native_qp_destroy(stream->from);
	stream->from = NULL;
	stream_close(stream);
}

/* Tag 0, whose failure would be that of all, only holds the connection. */
static void run_round(u64 seed)
{
	struct native_qp_shape shape = { MRN_QPT_RC, STREAM_MAX_DEPTH, STREAM_MAX_SGE };
	struct native_qp *first[2], *ends[2];
	struct stream streams[TAGS];
	pthread_t programs[TAGS];
	u32 i, host;

	for (host = 0; host < 2; host++)
		first[host] = native_qp_create(hosts[host], &shape);
	for (i = 0; i < TAGS; i++) {
		for (host = 0; host < 2; host++) {
			shape.cmd = (struct metaroce_create_qp){
				METAROCE_QP_TAG, first[host]->nic.num, i + 1,
			};
			ends[host] = native_qp_create(hosts[host], &shape);
		}
		streams[i] = (struct stream){
			ends[i % 2], ends[!(i % 2)], (seed * TAGS + i) << 32,
			.kinds = BIT(STREAM_KINDS) - 1, .depth = 8, .most_len = 24 * MTU,
			.block_shift = 12, .relaxed = scene->relaxed,
		};
		stream_open(&streams[i]);
	}
	for (host = 0; host < 2; host++)
		native_expect(!native_qp_start(first[host], first[!host]->nic.num, MTU, 0),
			      "a connection does not open");

	for (i = 0; i < TAGS; i++)
		native_expect(!pthread_create(&programs[i], NULL, run_program, &streams[i]),
			      "no thread");
	for (i = 0; i < TAGS; i++) {
		pthread_join(programs[i], NULL);
		if (streams[i].from)
			destroy_qps(&streams[i]);
	}
	for (host = 0; host < 2; host++)
		native_qp_destroy(first[host]);
}

static u64 play_scene(void)
{
	u64 overlaps;
	u32 i;

	threads_spraying = scene->sprayed;
	threads_start(scene->loss_permille);
	for (i = 0; i < 2; i++) {
		hosts[i] = native_device_create(i, scene->sprayed ? check_acks : threads_output);
		hosts[i]->nic.config.rto_min_us = 2000;
	}
	hosts[0]->peer = hosts[1];
	hosts[1]->peer = hosts[0];
	for (i = 0; i < scene->rounds; i++)
		run_round(i);
	for (i = 0; i < 2; i++)
		mrn_conns_reap(&hosts[i]->nic, true);
	overlaps = threads_stop();
	for (i = 0; i < 2; i++) {
		native_expect(!native_counter(hosts[i], MRT_C_RX_BAD_CRC), "an mCRC was bad");
		native_device_destroy(hosts[i]);
	}
	return overlaps;
}

int main(void)
{
	static const struct scene scenes[] = {
		{ "ordered memory", 1, 60 },
		{ "ordered memory under loss", 1, 40, 20 },
		{ "relaxed memory under loss", 1, 40, 20, .relaxed = true },
		{ "keys are revoked under traffic", 4, 12, 10, .interrupt = revoke_keys },
		{ "requesters fail under traffic", 4, 12, 10, .interrupt = fail_requester },
		{ "responders fail under traffic", 4, 12, 10, .interrupt = fail_responder },
		{ "QPs are destroyed under traffic", 4, 12, 10, .interrupt = destroy_qps },
		{ "acks stay in order when all threads share a flow", 1, 100, .sprayed = true },
	};
	u64 overlaps = 0;
	u32 tests = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("TAP version 13\n1..%zu\n", ARRAY_SIZE(scenes) + 1);
	for (scene = scenes; scene < scenes + ARRAY_SIZE(scenes); scene++) {
		overlaps += play_scene();
		printf("ok %u - %s\n", ++tests, scene->name);
	}
	printf("%sok %u - threads received at the same time\n", overlaps ? "" : "not ", ++tests);
	return !overlaps;
}
