// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Packets made by hand, from a plain UDP socket of h0 to a connected QP of h1. */

#include <arpa/inet.h>
#include <endian.h>
#include <netinet/udp.h>

#include "lib/harness.h"

#define UDP_PORT	2766
#define OPCODE_WRITE	0xc6
#define ACK_REQUEST	0x80

/* Base header, METH and RETH (chapter 8), for a Write of one packet. */
struct packet {
	uint8_t opcode, reserved;
	__be16 version_flow;
	__be32 dest_qp, src_qp;
	__be16 fsn, una;
	uint8_t tag, flags;
	__be16 posn, csn, msn;
	__be32 rate, timestamp;
	__be64 addr;
	__be32 rkey, length;
	uint8_t payload[16];
} __attribute__((packed));

FIXTURE(malformed)
{
	struct pair pair;
	struct span source, target;
	struct packet packet;
	int fd;
};

FIXTURE_SETUP(malformed)
{
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_port = htons(UDP_PORT) };

	if (both_ends_share_a_dpdk_port())
		SKIP(return, "a socket cannot reach its own host's DPDK port");
	pair_up(PAIR, (struct config){});
	self->source = memory_new(A->pd, sizeof(self->packet.payload), 0);
	self->target = memory_new(B->pd, sizeof(self->packet.payload), ACCESS_ALL);
	self->packet = (struct packet){
		.opcode = OPCODE_WRITE,
		.dest_qp = htobe32(B->qp->qp_num),
		.src_qp = htobe32(A->qp->qp_num),
		.flags = ACK_REQUEST,
		.addr = htobe64((uintptr_t)self->target.data),
		.rkey = htobe32(self->target.rkey),
		.length = htobe32(self->target.length),
	};
	memcpy(self->packet.payload, self->source.data, self->source.length);

	self->fd = host_socket(A->host, AF_INET, SOCK_DGRAM);
	ASSERT_EQ(1, inet_pton(AF_INET, B->host->ip4, &to.sin_addr));
	ASSERT_EQ(0, connect(self->fd, (struct sockaddr *)&to, sizeof(to)));

	/* The kernel beside a packet socket hears our packets too, and would refuse them. */
	if (host_is_on_dpdk(B->host))
		ASSERT_EQ(0, bind(host_socket(B->host, AF_INET, SOCK_DGRAM),
				  (struct sockaddr *)&to, sizeof(to)));
}

FIXTURE_TEARDOWN(malformed)
{
	pair_close(PAIR);
}

static uint32_t crc32(const uint8_t *data, size_t length)
{
	uint32_t crc = ~0U;

	while (length--) {
		crc ^= *data++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return ~crc;
}

static void send_packet(int fd, const struct packet *packet, size_t length, uint32_t crc_error)
{
	uint32_t crc = htole32(crc32((const uint8_t *)packet, length) ^ crc_error);
	uint8_t datagram[sizeof(*packet) + sizeof(crc)];

	memcpy(datagram, packet, length);
	memcpy(datagram + length, &crc, sizeof(crc));
	require(send(fd, datagram, length + sizeof(crc), 0) > 0);
}

/* The connection then shows that the packet took no FSN or MSN of it. */
static void expect_counted(const struct pair *pair, const char *counter, uint64_t total)
{
	host_await_counter(pair->b.host, counter, total);
	exercise(pair);
	require(host_counter(pair->b.host, counter) == total);
}

#define expect_drop(length, crc_error, counter) do {			\
	uint64_t before = host_counter(B->host, counter);		\
									\
	send_packet(self->fd, &self->packet, length, crc_error);	\
	expect_counted(PAIR, counter, before + 1);			\
} while (0)

/* Without this, the others might be dropped for a fault that they did not mean. */
TEST_F(malformed, unspoilt_packet_is_placed_even_without_a_udp_checksum)
{
	struct patience patience = { .what = "the Write" };
	int on = 1;

	ASSERT_EQ(0, setsockopt(self->fd, SOL_SOCKET, SO_NO_CHECK, &on, sizeof(on)));
	expect_copy(self->target, self->source);
	send_packet(self->fd, &self->packet, sizeof(self->packet), 0);
	while (!span_as_expected(self->target))
		keep_waiting(&patience);
}

TEST_F(malformed, bad_mcrc_is_dropped_and_counted)
{
	expect_drop(sizeof(self->packet), 1U << 17, "rx_bad_crc");
}

TEST_F(malformed, truncated_headers_are_dropped_and_counted)
{
	static const size_t lengths[] = { 0, 4, 11, 12, 32, offsetof(struct packet, payload) - 1 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		expect_drop(lengths[i], 0, "rx_too_short");
}

TEST_F(malformed, datagram_shorter_than_an_mcrc_is_dropped_and_counted)
{
	uint64_t before = host_counter(B->host, "rx_too_short");

	for (int length = 0; length < 4; length++)
		ASSERT_EQ(length, send(self->fd, &self->packet, length, 0));
	expect_counted(PAIR, "rx_too_short", before + 4);
}

TEST_F(malformed, bad_version_is_dropped_and_counted)
{
	self->packet.version_flow = htobe16(1 << 12);
	expect_drop(sizeof(self->packet), 0, "rx_bad_version");
}

TEST_F(malformed, opcode_of_another_transport_is_dropped_and_counted)
{
	self->packet.opcode = 0x0a;
	expect_drop(sizeof(self->packet), 0, "rx_bad_opcode");
}

TEST_F(malformed, wrong_source_qp_is_dropped_and_counted)
{
	self->packet.src_qp ^= htobe32(1);
	expect_drop(sizeof(self->packet), 0, "rx_src_qp_mismatch");
}

TEST_F(malformed, unknown_destination_qp_is_dropped_and_counted)
{
	self->packet.dest_qp ^= htobe32(1U << 31);
	expect_drop(sizeof(self->packet), 0, "rx_unknown_qp");
}

/* 200 in each 100 ms. Batches make a flood of it, however slow the machine. */
TEST_F(malformed, answers_to_strangers_are_rationed)
{
	uint64_t heard = host_counter(B->host, "rx_unknown_qp");
	uint64_t answered = host_counter(B->host, "tx_hrnr");
	struct {
		struct packet packet;
		uint32_t crc;
	} __attribute__((packed)) batch[64];
	int size = sizeof(*batch);
	time_t started = time(NULL);

	self->packet.dest_qp ^= htobe32(1U << 31);
	for (size_t i = 0; i < ARRAY_SIZE(batch); i++) {
		batch[i].packet = self->packet;
		batch[i].crc = htole32(crc32((uint8_t *)&self->packet, sizeof(self->packet)));
	}
	ASSERT_EQ(0, setsockopt(self->fd, SOL_UDP, UDP_SEGMENT, &size, sizeof(size)));
	for (int i = 0; i < 400; i++)
		ASSERT_EQ(sizeof(batch), send(self->fd, batch, sizeof(batch), 0));
	exercise(PAIR);

	heard = host_counter(B->host, "rx_unknown_qp") - heard;
	answered = host_counter(B->host, "tx_hrnr") - answered;
	EXPECT_GT(answered, 0);
	EXPECT_LT(answered, heard);
	EXPECT_LE(answered, 2000 * (time(NULL) - started + 1) + 200);
}

/* Section 5.5.2 */
TEST_F(malformed, undefined_opcode_of_our_transport_fails_the_qp)
{
	uint64_t before = host_counter(B->host, "tx_nak_invalid");

	self->packet.opcode = 0xde;
	send_packet(self->fd, &self->packet, sizeof(self->packet), 0);
	EXPECT_EQ(B->qp, await_event(B, IBV_EVENT_QP_REQ_ERR).element.qp);
	EXPECT_EQ(IBV_QPS_ERR, qp_state(B->qp));
	host_await_counter(B->host, "tx_nak_invalid", before + 1);
}
