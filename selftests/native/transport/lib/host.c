// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The operations that the transport calls, the work queues, and the clock. */
#include <stdio.h>
#include <stdlib.h>
#include <malloc.h>

#include "rules.h"

#define LOG_LEN		4096
#define MAX_BUFFER	(1024 * 1024)
#define MAX_STEPS	1000000

/* Freed on completion, so that ASan sees any later use by the transport. */
struct work {
	struct list_head link;
	u32 id;
	u8 *buffer;
	struct mrt_msg msg;
	struct mrt_recv recv;
};

struct host host;
struct mrt_device device;
struct mrt_conn conn;
struct mrt_tag *tags;

static struct list_head send_queues[MRT_MAX_TAGS], recv_queues[MRT_MAX_TAGS], shared_queue;
static struct mrt_pkt sent_log[LOG_LEN], ack_log[LOG_LEN], cancel_log[LOG_LEN];
static struct completion request_log[LOG_LEN], recv_log[LOG_LEN];
static u32 write_log[LOG_LEN];
static u16 next_fsns[MRT_MAX_FLOWS];
static u32 work_taken;

void host_abort(const char *where, const char *what)
{
	fprintf(stderr, "# %s: not true: %s\n", where, what);
	abort();
}

static u32 slot(int n, u32 count)
{
	u32 at = n < 0 ? count + n : n;

	require(at < count && count - at <= LOG_LEN);
	return at % LOG_LEN;
}

const struct mrt_pkt *sent(int n)
{
	return &sent_log[slot(n, host.sent)];
}

const struct mrt_pkt *ack(int n)
{
	return &ack_log[slot(n, host.acks)];
}

const struct mrt_pkt *cancel(int n)
{
	return &cancel_log[slot(n, host.cancels)];
}

const struct completion *request_done(int n)
{
	return &request_log[slot(n, host.requests_done)];
}

const struct completion *recv_done(int n)
{
	return &recv_log[slot(n, host.recvs_done)];
}

u32 written_at(int n)
{
	return write_log[slot(n, host.writes)];
}

const struct mrt_pkt *find_sent(u16 flow, u16 fsn)
{
	int n;

	for (n = 1; n <= min_t(u32, host.sent, LOG_LEN); n++)
		if (sent(-n)->flow == flow && sent(-n)->data.fsn == fsn)
			return sent(-n);
	return NULL;
}

u16 next_fsn(u16 flow)
{
	return next_fsns[flow];
}

static void *op_alloc(struct mrt_conn *c, size_t size)
{
	void *ptr;

	if (++host.allocs == host.failing_alloc || host.no_memory)
		return NULL;
	ptr = calloc(1, size);
	host.bytes_held += malloc_usable_size(ptr);
	return ptr;
}

static void op_free(struct mrt_conn *c, void *ptr)
{
	host.bytes_held -= malloc_usable_size(ptr);
	free(ptr);
}

static bool within(u64 offset, u32 len, u64 size)
{
	return offset <= size && len <= size - offset;
}

/* Keeps only what the peer would see. */
static const struct mrt_pkt *record(struct mrt_pkt *seen, const struct mrt_pkt *pkt)
{
	u8 head[MRT_MAX_HEADER];
	u32 len = mrt_build(pkt, head) + pkt->len + mrt_pad_len(pkt);

	memset(seen, 0, sizeof(*seen));
	require(mrt_parse(seen, head, len) > 0);
	seen->entropy = pkt->entropy;
	seen->queue = pkt->queue;
	seen->pair = pkt->pair;
	return seen;
}

static enum mrt_status op_send_data(struct mrt_conn *c, const struct mrt_pkt *pkt,
				    struct mrt_msg *msg, u32 offset)
{
	require(offset == pkt->data.posn * host.mtu && within(offset, pkt->len, msg->len));
	if (msg->kind == MRT_READ_RESPONSE && msg->len)
		require(within(msg->addr - REGION, msg->len, REGION_LEN));
	check_data(pkt);
	record(&sent_log[host.sent++ % LOG_LEN], pkt);
	if (!(pkt->data.flags & MRT_F_RETRANSMIT))
		next_fsns[pkt->flow]++;
	return pkt->len && msg->len == host.unreadable_len ? MRT_LOCAL_PROTECTION : MRT_OK;
}

static void op_send_control(struct mrt_conn *c, const struct mrt_pkt *pkt)
{
	if (pkt->opcode == MRT_OP_ACK)
		check_ack(record(&ack_log[host.acks++ % LOG_LEN], pkt));
	else if (pkt->opcode == MRT_OP_CONTROL)
		record(&host.probe, pkt);
	else
		check_cancel(record(&cancel_log[host.cancels++ % LOG_LEN], pkt));
}

static void op_notify(struct mrt_conn *c, enum mrt_event event, const struct mrt_tx_flow *flow,
		      u8 pair)
{
	require(!flow == (event >= MRT_EVENT_SILENCE) && pair < c->ports.count);
	host.events[event]++;
}

static struct list_head *recv_queue(u8 tag)
{
	return tags[tag].shared_recv ? &shared_queue : &recv_queues[tag];
}

static struct work *take_work(struct list_head *queue)
{
	struct work *work = list_first_entry_or_null(queue, struct work, link);

	if (work) {
		list_del(&work->link);
		work_taken++;
	}
	return work;
}

static struct mrt_msg *op_next_request(struct mrt_tag *tag)
{
	struct work *work = take_work(&send_queues[tag->id]);

	return work ? &work->msg : NULL;
}

static struct mrt_recv *op_next_recv(struct mrt_tag *tag)
{
	struct work *work = take_work(recv_queue(tag->id));

	return work ? &work->recv : NULL;
}

static u32 op_recvs_waiting(struct mrt_tag *tag)
{
	return recvs_waiting(tag->id);
}

static void finish(struct completion *entry, struct work *work, struct completion result)
{
	free(entry->buffer);
	*entry = result;
	entry->id = work->id;
	entry->buffer = work->buffer;
	work_taken--;
	free(work);
}

static void op_complete_request(struct mrt_msg *msg)
{
	finish(&request_log[host.requests_done++ % LOG_LEN], container_of(msg, struct work, msg),
	       (struct completion){ .tag = msg->tag->id, .kind = msg->kind, .len = msg->len,
				    .status = msg->status });
}

static void op_complete_recv(struct mrt_tag *tag, struct mrt_recv *recv)
{
	if (!recv->status && recv->kind == MRT_SEND)
		require(recv->len <= recv->capacity);
	finish(&recv_log[host.recvs_done++ % LOG_LEN], container_of(recv, struct work, recv),
	       (struct completion){ .tag = tag->id, .kind = recv->kind, .len = recv->len,
				    .status = recv->status, .flags = recv->flags,
				    .imm = recv->imm });
}

static enum mrt_status op_run_local(struct mrt_msg *msg)
{
	host.locals++;
	return host.memory_fault;
}

static enum mrt_status place(u8 *buffer, u32 size, u64 offset, struct mrt_payload *payload, u32 len)
{
	require(len && within(offset, len, size));
	if (!host.memory_fault)
		mrt_payload_copy(payload, buffer + offset, len);
	return host.memory_fault;
}

static enum mrt_status op_place_response(struct mrt_msg *msg, u32 offset,
					 struct mrt_payload *payload, u32 len)
{
	require(msg->kind != MRT_SEND && msg->kind != MRT_WRITE);
	return place(container_of(msg, struct work, msg)->buffer, msg->len, offset, payload, len);
}

static enum mrt_status op_place_send(struct mrt_tag *tag, struct mrt_recv *recv, u32 offset,
				     struct mrt_payload *payload, u32 len)
{
	return place(container_of(recv, struct work, recv)->buffer, recv->capacity, offset,
		     payload, len);
}

static enum mrt_access op_check_access(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey,
				       u64 addr, u32 len)
{
	if (rkey < KEY_ORDERED || rkey >= KEY_UNKNOWN || !within(addr - REGION, len, REGION_LEN) ||
	    rkey == (kind == MRT_READ ? KEY_WRITE_ONLY : KEY_READ_ONLY))
		return MRT_ACCESS_DENIED;
	return rkey == KEY_RELAXED ? MRT_ACCESS_RELAXED : MRT_ACCESS_ORDERED;
}

static enum mrt_status op_place_write(struct mrt_tag *tag, u32 rkey, u64 addr,
				      struct mrt_payload *payload, u32 len)
{
	require(op_check_access(tag, MRT_WRITE, rkey, addr, len) != MRT_ACCESS_DENIED);
	if (!host.memory_fault)
		write_log[host.writes++ % LOG_LEN] = addr - REGION;
	return place(host.memory, REGION_LEN, addr - REGION, payload, len);
}

static enum mrt_status op_run_atomic(struct mrt_tag *tag, enum mrt_kind kind, u32 rkey,
				     u64 addr, u64 compare, u64 *swap_add)
{
	u64 *word, original;

	require(!(addr % 8) && op_check_access(tag, kind, rkey, addr, 8) != MRT_ACCESS_DENIED);
	if (host.memory_fault)
		return host.memory_fault;
	word = (u64 *)&host.memory[addr - REGION];
	original = *word;
	if (kind == MRT_FETCH_ADD)
		*word += *swap_add;
	else if (original == compare)
		*word = *swap_add;
	*swap_add = original;
	return MRT_OK;
}

static enum mrt_status op_invalidate(struct mrt_tag *tag, u32 rkey)
{
	host.invalidated = rkey;
	return host.invalidate_fault;
}

static void op_tag_failed(struct mrt_tag *tag, enum mrt_status unreported)
{
	require(unreported && !host.failure[tag->id]);
	host.failure[tag->id] = unreported;
}

static const struct metaroce_cc_ops *op_get_algorithm(struct mrt_conn *c, u32 number)
{
	require(number >= MRT_NUM_ALGORITHMS);
	host.algorithms_held += !!host.algorithm;
	return host.algorithm;
}

static void op_put_algorithm(struct mrt_conn *c, const struct metaroce_cc_ops *algorithm)
{
	require(host.algorithms_held);
	host.algorithms_held--;
}

static const struct mrt_ops ops = {
	.alloc = op_alloc,
	.free = op_free,
	.send_data = op_send_data,
	.send_control = op_send_control,
	.next_request = op_next_request,
	.run_local = op_run_local,
	.place_response = op_place_response,
	.complete_request = op_complete_request,
	.complete_recv = op_complete_recv,
	.next_recv = op_next_recv,
	.recvs_waiting = op_recvs_waiting,
	.place_send = op_place_send,
	.check_access = op_check_access,
	.place_write = op_place_write,
	.run_atomic = op_run_atomic,
	.invalidate = op_invalidate,
	.tag_failed = op_tag_failed,
	.get_algorithm = op_get_algorithm,
	.put_algorithm = op_put_algorithm,
	.notify = op_notify,
};

/* Round numbers, one flow and no optimisation, whatever the defaults become. */
static void plain_profile(struct mrt_config *cfg)
{
	mrt_config_defaults(cfg);
	cfg->algorithm = MRT_CC_BASELINE;
	cfg->tx_flows = 1;
	cfg->rx_flows = 64;
	cfg->burst = 16;
	cfg->min_burst = 1;
	cfg->backlog = 8;
	cfg->epsilon = 1;
	cfg->beta_permille = 500;
	cfg->lambda_permille = 1000;
	cfg->gamma_permille = 1000;
	cfg->omega_us = 0;
	cfg->qwnd_min = 1;
	cfg->fwnd_max = 128;
	cfg->fwnd_floor = 2;
	cfg->average_window = 256;
	cfg->skip_slow_flows = 0;
	cfg->fast_start_qwnd = 64;
	cfg->fast_start_burst = 4;
	cfg->fast_start_idle_ms = 0;
	cfg->default_rtt_us = 100;
	cfg->rtt_shift = 3;
	cfg->flow_rtt_shift = 3;
	cfg->rto_min_us = 1000;
	cfg->rto_max_us = 100000;
	cfg->rto_offset_us = 0;
	cfg->rto_burst = 1;
	cfg->rto_linear_retries = 255;
	cfg->rto_entropy_retries = 0;
	cfg->max_ack_age = 64;
	cfg->sack_retransmit = 1;
	cfg->sack_tolerance_permille = 0;
	cfg->eager_tail = 0;
	cfg->min_timeout_ms = 4000;
	cfg->wqe_timeout_ms = 0;
	cfg->send_last = 1;
	cfg->ordered_placement = 1;
	cfg->brnr_backoff = 9;
	cfg->hrnr_backoff = 8;
	cfg->max_responses = 16;
	cfg->qp_store_kib = 1024;
	cfg->store_kib = 4096;
}

void host_create(void)
{
	struct mrt_config cfg;
	u32 i;

	host = (struct host){ .now = 1000 * MS, .mtu = MTU };
	device = (struct mrt_device){ .ops = &ops };
	free(tags);
	tags = calloc(MRT_MAX_TAGS, sizeof(*tags));
	require(tags);
	memset(next_fsns, 0, sizeof(next_fsns));
	plain_profile(&cfg);
	mrt_conn_init(&conn, &device, OUR_QPN, &cfg);

	INIT_LIST_HEAD(&shared_queue);
	for (i = 0; i < MRT_MAX_TAGS; i++) {
		INIT_LIST_HEAD(&send_queues[i]);
		INIT_LIST_HEAD(&recv_queues[i]);
		tags[i].rnr_retry = MRT_RNR_FOREVER;
		tags[i].rnr_backoff = 7;
	}
	for (i = 0; i < NUM_TAGS; i++)
		require(!mrt_tag_add(&conn, &tags[i], i));
}

void host_open_at(u16 msn, u16 csn)
{
	u32 i;

	for (i = 0; i < MRT_MAX_TAGS && tags[i].conn; i++)
		mrt_tag_expect(&tags[i], msn, csn);
	require(!mrt_conn_open(&conn, PEER_QPN, host.mtu, host.now));
	while (i--)
		mrt_tag_start(&tags[i], msn, csn);
}

void host_open(void)
{
	host_open_at(0, 0);
}

static void drain(struct list_head *queue)
{
	struct work *work, *next;

	list_for_each_entry_safe(work, next, queue, link) {
		free(work->buffer);
		free(work);
	}
	INIT_LIST_HEAD(queue);
}

/* Whatever state a test ends in, a reset must give everything back. */
void host_destroy(void)
{
	u32 i;

	mrt_conn_reset(&conn);
	require(!host.bytes_held);
	require(!work_taken && !host.algorithms_held);
	require(!atomic_read(&device.kept_bytes) && !atomic_read(&device.senders));
	require(!atomic_read(&device.peers[0].newcomer_packets));
	require(conn.deadline == MRT_NEVER);

	drain(&shared_queue);
	for (i = 0; i < MRT_MAX_TAGS; i++) {
		drain(&send_queues[i]);
		drain(&recv_queues[i]);
	}
	memset(host.failure, 0, sizeof(host.failure));
	memset(next_fsns, 0, sizeof(next_fsns));
}

void transmit(void)
{
	u32 steps = 0;

	while (!host.link_busy && mrt_can_transmit(&conn)) {
		require(mrt_transmit(&conn, MRT_MAX_BURST, host.now) <= conn.cfg.burst);
		require(++steps < MAX_STEPS);
	}
	check_windows();
}

/* The timer fires exactly at each deadline on the way. */
void advance(u64 ns)
{
	u64 end = host.now + ns;
	u32 steps = 0;

	while (conn.deadline <= end) {
		host.now = max(host.now, conn.deadline);
		mrt_expire(&conn, host.now);
		transmit();
		require(++steps < MAX_STEPS);
	}
	host.now = end;
}

static struct work *new_work(struct list_head *queue, u32 id, u32 len)
{
	struct work *work = calloc(1, sizeof(*work));

	require(work && len <= MAX_BUFFER);
	work->id = id;
	work->buffer = len ? calloc(1, len) : NULL;
	list_add_tail(&work->link, queue);
	return work;
}

void post_request(u8 tag, const struct mrt_msg *msg)
{
	u32 response_len = msg->kind == MRT_SEND || msg->kind == MRT_WRITE ? 0 : msg->len;

	new_work(&send_queues[tag], host.requests_posted++, response_len)->msg = *msg;
	mrt_tag_wake(&tags[tag]);
	transmit();
}

/* One Write of @count full packets, on tag 0. */
void post_packets(u32 count)
{
	post(0, .kind = MRT_WRITE, .len = count * host.mtu);
}

u32 recvs_waiting(u8 tag)
{
	struct list_head *queue = recv_queue(tag), *at;
	u32 count = 0;

	for (at = queue->next; at != queue; at = at->next)
		count++;
	return count;
}

static struct mrt_recv *queue_recv(u8 tag, u32 capacity)
{
	struct work *work = new_work(recv_queue(tag), host.recvs_posted++, capacity);

	work->recv.capacity = capacity;
	return &work->recv;
}

static void announce_recvs(u8 tag)
{
	if (!tags[tag].shared_recv)
		mrt_recv_posted(&tags[tag], recvs_waiting(tag));
}

struct mrt_recv *post_recv(u8 tag, u32 capacity)
{
	struct mrt_recv *recv = queue_recv(tag, capacity);

	announce_recvs(tag);
	return recv;
}

/* A list of receives of four packets each. */
void post_recvs(u8 tag, u32 count)
{
	while (count--)
		queue_recv(tag, 4 * host.mtu);
	announce_recvs(tag);
}
