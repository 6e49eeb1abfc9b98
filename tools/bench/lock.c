// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What part of its time on a packet does the NIC hold the connection's lock?
 *
 * One thread runs both ends, and reads the clock around each stay in the NIC and each
 * holding of an engine's lock. A stay counts for the end whose lock it took. The second
 * table also writes each burst to a UDP socket on loopback, as one GSO batch. In the first,
 * transmission costs nothing at all.
 */
#include <netinet/udp.h>
#include <stdio.h>
#include <time.h>

#include "pair.h"

#define WARM_UP	50
#define BYTES	(2ULL << 30)

struct account {
	u64 inside;
	u64 locked;
};

static struct pair pair;
static struct account accounts[2], *last_account;
static u64 entered_at, locked_at;
static u32 depth;
static int udp_socket = -1;
static void (*pair_output)(struct native_burst *burst);

static u64 real_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static struct account *account_of(const spinlock_t *lock)
{
	u32 i;

	for (i = 0; i < 2; i++)
		if (pair.qps[i] && pair.qps[i]->nic.engine && lock == &pair.qps[i]->nic.engine->lock)
			return &accounts[i];
	return NULL;
}

void __wrap_mrn_host_enter(void)
{
	if (!depth++)
		entered_at = real_time();
	__real_mrn_host_enter();
}

void __wrap_mrn_host_leave(void)
{
	__real_mrn_host_leave();
	if (!--depth && last_account)
		last_account->inside += real_time() - entered_at;
}

static void note_locking(spinlock_t *lock)
{
	if (!account_of(lock))
		return;
	last_account = account_of(lock);
	locked_at = real_time();
}

void __wrap_spin_unlock(spinlock_t *lock)
{
	if (account_of(lock))
		account_of(lock)->locked += real_time() - locked_at;
	__real_spin_unlock(lock);
}

/* It is connected to itself, and never read. */
static void open_socket(void)
{
	struct sockaddr_in addr = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t len = sizeof(addr);
	int on = 1;

	udp_socket = socket(AF_INET, SOCK_DGRAM, 0);
	native_expect(udp_socket >= 0 && !setsockopt(udp_socket, SOL_UDP, UDP_GRO, &on, sizeof(on)) &&
		      !bind(udp_socket, (struct sockaddr *)&addr, len) &&
		      !getsockname(udp_socket, (struct sockaddr *)&addr, &len) &&
		      !connect(udp_socket, (struct sockaddr *)&addr, len), "no socket: %m");
}

static void write_to_socket(struct native_burst *burst)
{
	struct iovec pieces[NATIVE_BURST * MRN_FRAME_PIECES];
	char control[CMSG_SPACE(sizeof(u16))] __attribute__((aligned)) = {};
	struct msghdr msg = { .msg_iov = pieces, .msg_control = control, sizeof(control) };
	const struct mrn_frame *frame;
	u32 i;

	*CMSG_FIRSTHDR(&msg) = (struct cmsghdr){ CMSG_LEN(sizeof(u16)), SOL_UDP, UDP_SEGMENT };
	memcpy(CMSG_DATA((struct cmsghdr *)control), &(u16){ burst->frames->len }, sizeof(u16));
	for (frame = burst->frames; frame < burst->frames + burst->count; frame++)
		for (i = 0; i < frame->count; i++)
			pieces[msg.msg_iovlen++] = (struct iovec){
				(void *)frame->pieces[i].base, frame->pieces[i].len,
			};
	native_expect(sendmsg(udp_socket, &msg, 0) > 0, "cannot send: %m");
	pair_output(burst);
}

static void measure(const char *name, enum stream_kind kind, u32 len, u32 loss_period)
{
	double packets = (double)BYTES / PAIR_MTU;
	struct stream stream;
	u32 i;

	pair_loss_period = loss_period;
	pair_start(&pair);
	pair_output = pair.hosts[0]->output;
	for (i = 0; udp_socket >= 0 && i < 2; i++)
		pair.hosts[i]->output = write_to_socket;
	pair_connect(&pair);
	stream = (struct stream){ pair.qps[0], pair.qps[1], 0, BIT(kind), 8, len, len, 12 };
	stream.whole = true;
	stream_open(&stream);
	pair_run(&stream, WARM_UP);
	memset(accounts, 0, sizeof(accounts));
	pair_run(&stream, BYTES / len);

	printf("| %s | %u KiB |", name, len / 1024);
	for (i = 0; i < 2; i++) {
		const struct account *account = &accounts[i ^ (kind == STREAM_READ)];

		printf(" %.0f of %.0f ns, %.0f%% |", (double)account->locked / packets,
		       (double)account->inside / packets,
		       100.0 * (double)account->locked / (double)account->inside);
	}
	putchar('\n');
	pair_disconnect(&pair);
	stream_close(&stream);
	pair_stop(&pair);
}

static void measure_all(const char *title)
{
	printf("%s\n\n| Request | Length | Locked, sending a packet | Locked, receiving it |\n", title);
	puts("|---|---|---|---|");
	measure("Write", STREAM_WRITE, SZ_1M, 0);
	measure("Send", STREAM_SEND, SZ_1M, 0);
	measure("Read", STREAM_READ, SZ_1M, 0);
	measure("Write", STREAM_WRITE, SZ_64K, 0);
	measure("Write, 1% lost", STREAM_WRITE, SZ_1M, 100);
}

int main(void)
{
	virtual_locked = note_locking;
	measure_all("With no transmission:");
	open_socket();
	measure_all("\nThrough a UDP socket:");
	return 0;
}
