// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A process that writes what it likes into its rings, uses keys as it likes, and gets
 * datagrams from a peer that sends what it likes. The network changes frames, of any framing,
 * and plays them again.
 *
 * Each region is an allocation of its own, and is freed when its key goes. So the
 * sanitizer sees any access that a key does not allow for.
 */
#include <stdio.h>

#include "input.h"
#include "pair.h"

#define KEYS		6
#define DEPTH		8
#define MAX_SGE		2
#define MAX_STEPS	200

/* QPs 0 and 1 are connected, and 2 and 3 are UD. Even ones are on host 0, and 1 has an SRQ. */
#define QPS		4

struct region {
	struct mrn_key *key;	/* or NULL */
	u8 *memory;		/* NULL for a window */
	u32 value;		/* that the key has had */
	u64 addr;
	u32 len;
};

struct sent_frame {
	struct mrn_arrival arrival;
	u32 len;
	u8 bytes[MRN_MAX_FRAME];
};

static struct pair pair;
static struct sent_frame last_sent[2];
static struct native_qp *qps[QPS];
static struct region regions[2][KEYS];
static struct mrn_srq srq;
static struct mrn_ah ahs[2];
static const struct in6_addr group = { .s6_addr = { 0xff, 0x0e } };
static u32 attachments[2];
static u64 statuses[256], opcodes[256];

/* For short.sh, which wants to know that the search gets somewhere. */
static void __attribute__((destructor)) show_landmarks(void)
{
	u32 i;

	for (i = 0; i < 256; i++) {
		if (statuses[i])
			fprintf(stderr, "counter status_%u %lu\n", i, statuses[i]);
		if (opcodes[i])
			fprintf(stderr, "counter opcode_%u %lu\n", i, opcodes[i]);
	}
}

static void drop_key(struct region *region)
{
	if (!region->key || native_deregister(region->key))
		return;
	free(region->memory);
	region->key = NULL;
}

static void make_key(u32 host, struct region *region, u8 kind, u32 len, u32 access)
{
	struct native_device *dev = pair.hosts[host];

	if (region->key)
		return;
	*region = (struct region){ .len = len };
	if (kind >= 2) {
		region->key = mrn_key_create(&dev->pd, kind == 2 ? MRN_KEY_WINDOW_1 : MRN_KEY_WINDOW_2);
	} else {
		region->memory = calloc(1, len);
		region->key = native_register(dev, region->memory, len, access, kind ? 12 : 0);
	}
	region->value = region->key->value;
	region->addr = (uintptr_t)region->memory;
}

static struct region *take_region(struct input *in, u32 host)
{
	return &regions[host][take8(in) % KEYS];
}

/* Mostly within the region. */
static struct metaroce_sge take_sge(struct input *in, const struct region *region)
{
	u32 offset = take8(in) % 4 ? take8(in) & ~7 : take16(in);
	u32 len = take8(in) < 240 ? take16(in) % (region->len + 1) : take32(in);

	return (struct metaroce_sge){
		region->addr + offset, len > offset ? len - offset : len,
		take8(in) < 248 ? region->value : region->value ^ take16(in),
	};
}

static bool is_full(struct mrn_ring *ring)
{
	return mrn_ring_producer(ring) - mrn_ring_consumer(ring) >= ring->depth;
}

static void post_send(struct input *in, u32 number)
{
	struct metaroce_sqe sqe = { .opcode = take8(in) % 12, .flags = METAROCE_WR_SIGNALED };
	u32 i, host = number % 2;
	struct region *window = take_region(in, host), *local = take_region(in, host);
	struct metaroce_sge sge[MAX_SGE], remote = take_sge(in, take_region(in, !host));

	sqe.opcode += sqe.opcode > METAROCE_WR_SEND_WITH_INV ? METAROCE_WR_READ_WITH_IMM - 10 : 0;
	sqe.num_sge = take8(in) % (MAX_SGE + 1);
	for (i = 0; i < MAX_SGE; i++)
		sge[i] = take_sge(in, local);
	sqe.rkey = remote.lkey;
	sqe.rdma.addr = remote.addr;
	sqe.invalidate_rkey = sqe.opcode == METAROCE_WR_LOCAL_INV ? window->value : remote.lkey;
	if (number >= 2) {
		sqe.opcode = take8(in) < 240 ? METAROCE_WR_SEND + sqe.opcode % 2 : sqe.opcode;
		sqe.ud.ah_num = take_near(in, 0) + ahs[host].num;
		sqe.ud.qpn = take_near(in, 0) + qps[number ^ 1]->nic.num;
		sqe.ud.qkey = take_near(in, 0);
	} else if (sqe.opcode == METAROCE_WR_BIND_MW) {
		sqe.rkey = window->value;
		sqe.new_rkey = window->value;
		sqe.bind.addr = sge->addr;
		sqe.bind.length = sge->length;
		sqe.bind.mr_lkey = sge->lkey;
		sqe.bind.access = take8(in);
		if (!window->memory) {
			window->addr = sqe.bind.access & MRN_ACCESS_ZERO_BASED ? 0 : sge->addr;
			window->len = sge->length % SZ_64K;
		}
	}
	if (!is_full(&qps[number]->nic.sq.ring))
		native_post_send(qps[number], &sqe, sge);
}

static struct mrn_ring *recv_ring(struct native_qp *qp)
{
	return qp->nic.srq ? &srq.rq.ring : &qp->nic.rq.ring;
}

static void post_recv(struct input *in, u32 number)
{
	struct metaroce_sge sge[MAX_SGE];
	u32 i;

	for (i = 0; i < MAX_SGE; i++)
		sge[i] = take_sge(in, take_region(in, number % 2));
	if (!is_full(recv_ring(qps[number])))
		native_post_recv(qps[number], 0, sge, take8(in) % (MAX_SGE + 1));
}

/* Changes a byte of an index, of the flags or of an entry. */
static void scribble(struct input *in, struct native_qp *qp)
{
	struct mrn_ring *rings[] = { &qp->nic.sq.ring, recv_ring(qp), &qp->cq.ring };
	struct mrn_ring *ring = rings[take8(in) % ARRAY_SIZE(rings)];
	struct metaroce_ring *shared = ring->shared;
	u8 *targets[] = { (u8 *)&shared->producer, (u8 *)&shared->consumer, (u8 *)&shared->flags };
	u32 choice = take8(in) % 8, at = take16(in);

	if (choice < ARRAY_SIZE(targets))
		targets[choice][at % 8 < 4 ? 0 : at % 4] += take8(in);
	else
		shared->entries[at % (ring->entries * ring->entry_size)] = take8(in);
}

static void receive_datagram(struct input *in, u32 number)
{
	struct mrn_frame frame = { .route = ahs[number % 2].av.route };
	struct mrn_arrival arrival = native_arrival(&frame);
	u32 i, len = take8(in), cut = take8(in) % (len + 1);
	u8 *bytes = calloc(1, len ?: 1);
	struct mrt_piece pieces[] = { { bytes, cut }, { bytes + cut, len - cut } };
	bool multicast = take8(in) < 64;
	u8 header[12] = { 0x64 + take8(in) % 2, 0, 0xff, 0xff };

	put_unaligned_be32(multicast ? 0xffffff : qps[number]->nic.num, header + 4);
	memcpy(bytes, header, min(len, sizeof(header)));
	for (i = take8(in) % 4; i && len; i--)
		bytes[take8(in) % len] = take8(in);
	if (multicast)
		arrival.back.src = group;
	mrn_host_enter();
	mrn_receive_datagram(&pair.hosts[number % 2]->nic, &arrival, (struct mrt_payload){ pieces },
			     len);
	mrn_host_leave();
	free(bytes);
}

static void remember_frame(const struct native_burst *burst)
{
	struct sent_frame *sent = &last_sent[burst->from->addr.s6_addr[15]];
	const struct mrn_frame *frame = burst->frames;

	if (burst->datagram)
		return;
	sent->arrival = native_arrival(frame);
	sent->len = frame->len;
	mrt_payload_copy(&(struct mrt_payload){ frame->pieces }, sent->bytes, frame->len);
}

/* The last frame for @host comes again, cut and changed, and mostly with an mCRC that fits. */
static void receive_frame(struct input *in, u32 host)
{
	const struct sent_frame *sent = &last_sent[!host];
	const struct mrn_framing *framing = &mrn_framings[sent->arrival.encapsulation];
	u32 i, len = take8(in) < 192 ? sent->len : take8(in) % (sent->len + 1);
	u32 cut = take8(in) % (len + 1);
	u8 *bytes = malloc(len ?: 1);
	struct mrt_piece pieces[] = { { bytes, cut }, { bytes + cut, len - cut } };
	struct mrt_payload at = { pieces, framing->header_len };
	__le32 crc;

	memcpy(bytes, sent->bytes, len);
	for (i = take8(in) % 4; i && len; i--)
		bytes[take8(in) % len] ^= take8(in);
	if (framing->has_crc && len > mrn_framed_len(framing, 0) && take8(in) < 240) {
		crc = mrn_host_crc(NULL, 0, &at, len - mrn_framed_len(framing, 0));
		memcpy(bytes + len - sizeof(crc), &crc, sizeof(crc));
	}
	mrn_receive(&pair.hosts[host]->nic, &sent->arrival, (struct mrt_payload){ pieces }, len, len);
	pair_do_psp_work(pair.hosts[host]);
	free(bytes);
}

static void start_qp(u32 number)
{
	native_qp_start(qps[number], qps[number ^ 1]->nic.num, 1024, 0);
}

static void resize(struct input *in, struct native_qp *qp)
{
	u32 depth = 1 + take8(in) % (4 * DEPTH);
	struct mrn_rq other;

	if (qp->nic.srq)
		mrn_rq_shape(&other, depth, MAX_SGE);
	else
		mrn_cq_shape(&qp->cq, &other.ring, depth);
	native_ring_alloc(&other.ring);
	while ((qp->nic.srq ? mrn_srq_modify_step(&srq, &other.ring, NULL) :
			      mrn_cq_resize_step(&qp->cq, &other.ring)) == -EAGAIN)
		;
	free(other.ring.shared);
}

static void poll_cq(struct native_qp *qp)
{
	struct metaroce_cqe cqe;
	u32 i;

	for (i = 0; i < 2 * DEPTH && native_poll(qp, &cqe); i++) {
		statuses[cqe.status]++;
		opcodes[cqe.opcode] += !cqe.status;
	}
}

static void let_run(u64 time)
{
	u64 until = sim_now + time;

	while (event_step(until))
		;
}

static void step(struct input *in)
{
	u32 choice = take8(in), number = choice % QPS, host = number % 2;
	struct native_qp *qp = qps[number];

	switch (choice / QPS % 16) {
	case 0 ... 3:
		post_send(in, number);
		break;
	case 4 ... 5:
		post_recv(in, number);
		break;
	case 6 ... 7:
		let_run((1 + take8(in)) * US);
		poll_cq(qp);
		break;
	case 8:
		scribble(in, qp);
		break;
	case 9:
		mrn_send_doorbell(&qp->nic);
		mrn_recv_doorbell(&qp->nic);
		break;
	case 10:
		/* A kernel pins pages for as long as packets borrow them. Here they must leave. */
		let_run(100 * US);
		drop_key(take_region(in, host));
		break;
	case 11:
		make_key(host, take_region(in, host), take8(in) % 4, 1 + take16(in), take8(in));
		break;
	case 12:
		receive_datagram(in, number);
		break;
	case 13:
		native_qp_move(qp, take8(in) % (MRN_QPS_ERR + 1));
		start_qp(number);
		break;
	case 14:
		resize(in, qp);
		break;
	default:
		if (number < 2)
			receive_frame(in, host);
		else if (take8(in) % 2)
			attachments[host] += !mrn_multicast_attach(qp->nic.engine, &group);
		else
			attachments[host] -= !mrn_multicast_detach(qp->nic.engine, &group);
	}
}

static void set_up(enum mrn_encapsulation encapsulation)
{
	static const u8 key[MRN_MASTER_LEN];
	u32 i, host;

	pair_start(&pair);
	pair_use_framing(&pair, encapsulation, encapsulation == MRN_PSP ? key : NULL);
	pair_tap = remember_frame;
	memset(last_sent, 0, sizeof(last_sent));
	memset(regions, 0, sizeof(regions));
	memset(&srq, 0, sizeof(srq));
	mrn_srq_init(&srq, &pair.hosts[1]->pd, DEPTH, MAX_SGE);
	native_ring_alloc(&srq.rq.ring);
	for (host = 0; host < 2; host++) {
		struct native_device *dev = pair.hosts[host];

		ahs[host] = (struct mrn_ah){ &dev->pd, { { dev->addr, dev->peer->addr, 1 } } };
		mrn_ah_add(&ahs[host], true);
		for (i = 0; i < KEYS; i++)
			make_key(host, &regions[host][i], i < 4 ? i % 2 : i - 2, i < 2 ? 40000 : 300, 0x1f);
	}
	for (i = 0; i < QPS; i++)
		qps[i] = native_qp_create(pair.hosts[i % 2], &(struct native_qp_shape){
			i < 2 ? MRN_QPT_RC : MRN_QPT_UD, DEPTH, MAX_SGE, i == 1 ? &srq : NULL,
		});
	for (i = 0; i < QPS; i++)
		start_qp(i);
}

static void tear_down(void)
{
	u32 i, host;

	for (host = 0; host < 2; host++)
		for (; attachments[host]; attachments[host]--)
			mrn_multicast_detach(qps[2 + host]->nic.engine, &group);
	for (i = 0; i < QPS; i++)
		native_qp_destroy(qps[i]);
	pair_disconnect(&pair);
	for (host = 0; host < 2; host++) {
		mrn_ah_del(&ahs[host]);
		/* A region goes only after its windows. */
		for (i = 0; i < 2 * KEYS; i++)
			drop_key(&regions[host][i % KEYS]);
	}
	free(srq.rq.ring.shared);
	pair_stop(&pair);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input in = { data, size };
	u32 i;

	set_up(take8(&in) % MRN_NUM_ENCAPSULATIONS);
	for (i = 0; i < MAX_STEPS && in.left; i++)
		step(&in);
	let_run(MS);
	for (i = 0; i < QPS; i++)
		poll_cq(qps[i]);
	tear_down();
	return 0;
}
