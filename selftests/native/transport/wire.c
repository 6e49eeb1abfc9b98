// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Packets to and from bytes. The bytes are written out from the figures of
 * chapter 8, or were sent by libsoftmetaroce, the reference implementation.
 */
#include <kselftest_harness.h>

#include "wire.h"

struct bytes {
	u8 at[640];
	u32 len;
};

static void append(struct bytes *b, const char *hex)
{
	for (; *hex; hex++) {
		if (*hex == ' ')
			continue;
		b->at[b->len++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
		hex++;
	}
}

static struct bytes from_hex(const char *hex)
{
	struct bytes b = {};

	append(&b, hex);
	return b;
}

/* The CRC-32 of zlib and Ethernet, least significant byte first. */
static void append_crc(struct bytes *b)
{
	u32 i, bit, crc = ~0U;

	for (i = 0; i < b->len; i++) {
		crc ^= b->at[i];
		for (bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	for (bit = 0; bit < 32; bit += 8)
		b->at[b->len++] = ~crc >> bit;
}

/* The parser gets only the bytes that it is promised, so ASan sees an overrun. */
static int parse(struct mrt_pkt *pkt, const struct bytes *b, u32 len)
{
	u32 promised = min_t(u32, len, MRT_MAX_HEADER);
	u8 *head = malloc(promised + 1);
	int ret;

	memcpy(head + 1, b->at, promised);
	memset(pkt, 0, sizeof(*pkt));
	ret = mrt_parse(pkt, head + 1, len);
	free(head);
	return ret;
}

/* With a payload of zeroes, and its padding. */
static struct bytes build(const struct mrt_pkt *pkt)
{
	struct bytes b = {};

	b.len = mrt_build(pkt, b.at);
	b.len += pkt->len + mrt_pad_len(pkt);
	return b;
}

static bool same_bytes(const struct bytes *a, const struct bytes *b)
{
	return a->len == b->len && !memcmp(a->at, b->at, a->len);
}

static bool same_pkt(const struct mrt_pkt *a, const struct mrt_pkt *b)
{
#define SAME(field) (a->field == b->field)
	if (!(SAME(opcode) && SAME(tag) && SAME(flow) && SAME(dest_qp) && SAME(src_qp) &&
	      SAME(timestamp) && SAME(rate) && SAME(len)))
		return false;

	switch (a->opcode) {
	case 0xd0:
		return SAME(cancel.posted_csn) && SAME(cancel.flows);
	case 0xd1:
		return SAME(ack.cum_fsn) && SAME(ack.max_fsn) && SAME(ack.cdmsn) &&
		       SAME(ack.ports) && SAME(ack.cnp) && SAME(ack.status) &&
		       !memcmp(a->ack.sack, b->ack.sack, sizeof(a->ack.sack)) &&
		       !memcmp(a->ack.rnr, b->ack.rnr, sizeof(a->ack.rnr));
	case 0xdf:
		return SAME(echo.type) && SAME(echo.id) && SAME(echo.flows) &&
		       SAME(echo.ports) && SAME(echo.error);
	default:
		return SAME(data.fsn) && SAME(data.una) && SAME(data.posn) && SAME(data.csn) &&
		       SAME(data.msn) && SAME(data.flags) && SAME(data.imm) && SAME(data.rkey) &&
		       SAME(data.length) && SAME(data.addr) && SAME(data.swap_add) &&
		       SAME(data.compare);
	}
#undef SAME
}

TEST(reference_ack_is_parsed_and_built)
{
	struct bytes wire =
		from_hex("d1000004 000000a0 000000a0 00000003 00030000 00050000 00000000 693b77e5");
	struct mrt_pkt got, want = {
		.opcode = MRT_OP_ACK, .flow = 4, .dest_qp = 0xa0, .src_qp = 0xa0,
		.timestamp = 0x693b77e5, .ack = { .cum_fsn = 3, .max_fsn = 3, .cdmsn = 5 },
	};
	struct bytes built = build(&want);

	append(&wire, "46818868");
	EXPECT_EQ(32, parse(&got, &wire, wire.len - MRT_CRC_LEN));
	EXPECT_TRUE(same_pkt(&want, &got));
	append_crc(&built);
	EXPECT_TRUE(same_bytes(&wire, &built));
}

TEST(reference_send_is_parsed_and_built)
{
	struct bytes wire =
		from_hex("c0000000 7e5b5be5 61189fd1 00000000 6b800000 00000000 0000d400 00000000");
	struct mrt_pkt got, want = {
		.opcode = MRT_OP_SEND, .dest_qp = 0x7e5b5be5, .src_qp = 0x61189fd1, .tag = 0x6b,
		.rate = 0xd400, .len = 512, .data.flags = MRT_F_ACK_REQ,
	};
	struct bytes built = build(&want);

	wire.len += 512;
	append(&wire, "2909b1e1");
	EXPECT_EQ(32, parse(&got, &wire, wire.len - MRT_CRC_LEN));
	EXPECT_TRUE(same_pkt(&want, &got));
	append_crc(&built);
	EXPECT_TRUE(same_bytes(&wire, &built));
}

TEST(reference_send_of_version_1_is_discarded)
{
	struct bytes wire =
		from_hex("c0001000 00000000 00000000 00000000 00800000 00000000 00000000 6072804b");
	struct mrt_pkt got, want = {
		.opcode = MRT_OP_SEND, .timestamp = 0x6072804b, .len = 1,
		.data.flags = MRT_F_ACK_REQ,
	};
	struct bytes built = build(&want);

	append(&wire, "00 e2c860cb");
	EXPECT_EQ(-MRT_PARSE_VERSION, parse(&got, &wire, wire.len - MRT_CRC_LEN));

	/* Ours differs in the version and the padding, and in nothing else. */
	built.at[2] |= 0x10;
	built.at[17] &= 0xf0;
	built.len -= 3;
	append_crc(&built);
	EXPECT_TRUE(same_bytes(&wire, &built));

	wire.at[2] = 0;
	EXPECT_EQ(32, parse(&got, &wire, wire.len - MRT_CRC_LEN));
	EXPECT_TRUE(same_pkt(&want, &got));
}

/* No two fields have the same value, so none can stand in for another. */
#define BASE_HEX	"000abc 81828384 91929394"
#define BASE(op)	.opcode = (op), .flow = 0xabc, .dest_qp = 0x81828384, \
			.src_qp = 0x91929394, .tag = 0xa5
#define METH_HEX	BASE_HEX "a1a2a3a4 a5e0a6a7 b1b2b3b4 c1c2c3c4 d1d2d3d4"
#define METH(op)	BASE(op), .rate = 0xc1c2c3c4, .timestamp = 0xd1d2d3d4, \
			.data.fsn = 0xa1a2, .data.una = 0xa3a4, .data.posn = 0xa6a7, \
			.data.csn = 0xb1b2, .data.msn = 0xb3b4, \
			.data.flags = MRT_F_ACK_REQ | MRT_F_RETRANSMIT | MRT_F_TIMEOUT
#define TARGET_HEX	"e1e2e3e4 e5e6e7e8 f1f2f3f4"
#define TARGET		.data.addr = 0xe1e2e3e4e5e6e7e8, .data.rkey = 0xf1f2f3f4
#define RETH_HEX	TARGET_HEX "f5f6f7f8"
#define RETH		TARGET, .data.length = 0xf5f6f7f8
#define IMM_HEX		"89abcdef"
#define IMM		.data.imm = 0x89abcdef
#define OPERAND_HEX	"8899aabb ccddeeff"
#define OPERAND		.data.swap_add = 0x8899aabbccddeeff
#define COMPARE_HEX	"f0e0d0c0 b0a09080"
#define COMPARE		.data.compare = 0xf0e0d0c0b0a09080
#define ACK_HEX(code)	"d1" BASE_HEX "09a5b1b2 b3b4" code "00 c1c2c3c4 0000c5c6 d1d2d3d4"
#define ACK(code)	BASE(MRT_OP_ACK), .rate = 0xc5c6, .timestamp = 0xd1d2d3d4, \
			.ack.cnp = 9, .ack.cum_fsn = 0xb1b2, .ack.max_fsn = 0xb3b4, \
			.ack.status = (code), .ack.cdmsn = 0xc1c2, .ack.ports = 0xc3c4
#define SACK_HEX	"00000002 00000100 00000000 00000000 00000000 00000000 00000000 80000000"
#define SACK		.ack.sack = { 2, 0x100, [7] = 0x80000000 }
#define RNR_HEX		"00000001 00000000 00030000 00000000 00000000 00000000 00000000 40000000"
#define RNR		.ack.rnr = { 1, 0, 0x30000, [7] = 0x40000000 }

/* The bits that the figures mark as reserved. */
#define BASE_RESERVED	"00ff0000 00000000 00000000"
#define METH_RESERVED	BASE_RESERVED "00000000 00100000"
#define ACK_RESERVED	BASE_RESERVED "f0000000 000000ff 00000000 ffff0000"

FIXTURE(layout) {
	struct bytes wire;
};

FIXTURE_VARIANT(layout) {
	const char *hex;
	const char *reserved;
	struct mrt_pkt pkt;
	u32 vectors;		/* bytes that a valid packet may leave out */
};

FIXTURE_VARIANT_ADD(layout, send) {
	"c0" METH_HEX, METH_RESERVED, { METH(MRT_OP_SEND) },
};

FIXTURE_VARIANT_ADD(layout, send_imm) {
	"c1" METH_HEX IMM_HEX, METH_RESERVED, { METH(MRT_OP_SEND_IMM), IMM },
};

FIXTURE_VARIANT_ADD(layout, write_imm_last) {
	"c2" METH_HEX RETH_HEX IMM_HEX, METH_RESERVED,
	{ METH(MRT_OP_WRITE_IMM_LAST), RETH, IMM },
};

FIXTURE_VARIANT_ADD(layout, send_invalidate) {
	"c3" METH_HEX IMM_HEX, METH_RESERVED, { METH(MRT_OP_SEND_INV), IMM },
};

FIXTURE_VARIANT_ADD(layout, send_last) {
	"c4" METH_HEX, METH_RESERVED, { METH(MRT_OP_SEND_LAST) },
};

FIXTURE_VARIANT_ADD(layout, write) {
	"c6" METH_HEX RETH_HEX, METH_RESERVED, { METH(MRT_OP_WRITE), RETH },
};

FIXTURE_VARIANT_ADD(layout, write_imm) {
	"c7" METH_HEX RETH_HEX, METH_RESERVED, { METH(MRT_OP_WRITE_IMM), RETH },
};

FIXTURE_VARIANT_ADD(layout, read) {
	"cc" METH_HEX RETH_HEX, METH_RESERVED, { METH(MRT_OP_READ), RETH },
};

FIXTURE_VARIANT_ADD(layout, read_imm) {
	"cd" METH_HEX RETH_HEX IMM_HEX, METH_RESERVED, { METH(MRT_OP_READ_IMM), RETH, IMM },
};

FIXTURE_VARIANT_ADD(layout, read_response) {
	"cf" METH_HEX, METH_RESERVED, { METH(MRT_OP_READ_RESPONSE) },
};

/* Figures 8.9 and 8.10 leave out the METH that Table 8.1 requires. */
FIXTURE_VARIANT_ADD(layout, atomic_response) {
	"d2" METH_HEX OPERAND_HEX, METH_RESERVED, { METH(MRT_OP_ATOMIC_RESPONSE), OPERAND },
};

FIXTURE_VARIANT_ADD(layout, fetch_add) {
	"d4" METH_HEX TARGET_HEX OPERAND_HEX "00000000 00000000", METH_RESERVED,
	{ METH(MRT_OP_FETCH_ADD), TARGET, OPERAND },
};

FIXTURE_VARIANT_ADD(layout, cmp_swap) {
	"d5" METH_HEX TARGET_HEX OPERAND_HEX COMPARE_HEX, METH_RESERVED,
	{ METH(MRT_OP_CMP_SWAP), TARGET, OPERAND, COMPARE },
};

FIXTURE_VARIANT_ADD(layout, ack) {
	ACK_HEX("00"), ACK_RESERVED, { ACK(MRT_ACK_IN_ORDER) },
};

FIXTURE_VARIANT_ADD(layout, sack) {
	ACK_HEX("01") SACK_HEX, ACK_RESERVED, { ACK(MRT_ACK_SELECTIVE), SACK }, .vectors = 32,
};

FIXTURE_VARIANT_ADD(layout, hrnr) {
	ACK_HEX("2a"), ACK_RESERVED, { ACK(MRT_ACK_HRNR | 10) },
};

FIXTURE_VARIANT_ADD(layout, brnr) {
	ACK_HEX("4a") SACK_HEX RNR_HEX, ACK_RESERVED,
	{ ACK(MRT_ACK_BRNR | 10), SACK, RNR }, .vectors = 64,
};

FIXTURE_VARIANT_ADD(layout, nak_flow) {
	ACK_HEX("60"), ACK_RESERVED, { ACK(MRT_NAK_FLOW) },
};

FIXTURE_VARIANT_ADD(layout, nak_invalid) {
	ACK_HEX("61"), ACK_RESERVED, { ACK(MRT_NAK_INVALID) },
};

FIXTURE_VARIANT_ADD(layout, nak_access) {
	ACK_HEX("62"), ACK_RESERVED, { ACK(MRT_NAK_ACCESS) },
};

FIXTURE_VARIANT_ADD(layout, nak_operation) {
	ACK_HEX("63"), ACK_RESERVED, { ACK(MRT_NAK_OPERATION) },
};

FIXTURE_VARIANT_ADD(layout, rnr_cancel) {
	.hex = "d0" BASE_HEX "b1a5b2b3 0000c1c2",
	.reserved = BASE_RESERVED "00000000 ffff0000",
	.pkt = {
		BASE(MRT_OP_RNR_CANCEL), .rate = 0xc1c2,
		.cancel = { .flows = 0xb1, .posted_csn = 0xb2b3 },
	},
};

FIXTURE_VARIANT_ADD(layout, echo) {
	.hex = "df" BASE_HEX "0001b1b2 d1d2d3d4 a506c1c2 0000c3c4",
	.reserved = BASE_RESERVED "00000000 00000000 00000000 ffff0000",
	.pkt = {
		BASE(MRT_OP_CONTROL), .timestamp = 0xd1d2d3d4,
		.echo = { .type = MRT_ECHO_RESPONSE, .id = 0xb1b2, .error = MRT_ECHO_NO_FLOW,
			  .flows = 0xc1c2, .ports = 0xc3c4 },
	},
};

FIXTURE_SETUP(layout)
{
	self->wire = from_hex(variant->hex);
}

FIXTURE_TEARDOWN(layout)
{
}

TEST_F(layout, matches_its_figure)
{
	struct bytes built = build(&variant->pkt);
	struct mrt_pkt got;

	EXPECT_TRUE(same_bytes(&self->wire, &built));
	EXPECT_EQ(self->wire.len, mrt_header_len(&variant->pkt));
	EXPECT_LE(self->wire.len, MRT_MAX_HEADER);
	ASSERT_EQ(self->wire.len - variant->vectors, parse(&got, &self->wire, self->wire.len));
	EXPECT_TRUE(same_pkt(&variant->pkt, &got));
}

TEST_F(layout, ignores_reserved_bits)
{
	struct bytes reserved = from_hex(variant->reserved);
	struct mrt_pkt got;
	u32 i;

	for (i = 0; i < reserved.len; i++)
		self->wire.at[i] |= reserved.at[i];
	ASSERT_LT(0, parse(&got, &self->wire, self->wire.len));
	EXPECT_TRUE(same_pkt(&variant->pkt, &got));
}

TEST_F(layout, is_discarded_when_cut_short)
{
	struct mrt_pkt got;
	u32 len;

	for (len = 0; len < self->wire.len - variant->vectors; len++)
		EXPECT_EQ(-MRT_PARSE_SHORT, parse(&got, &self->wire, len));
	for (; len <= self->wire.len; len++)
		EXPECT_LT(0, parse(&got, &self->wire, len));
}

TEST(each_flag_has_its_own_bit)
{
	static const u8 flags[] = { MRT_F_ACK_REQ, MRT_F_RETRANSMIT, MRT_F_TIMEOUT };
	u32 i;

	for (i = 0; i < ARRAY_SIZE(flags); i++) {
		struct mrt_pkt pkt = { .opcode = MRT_OP_SEND, .data.flags = flags[i] };

		EXPECT_EQ(0x80 >> i, build(&pkt).at[17]);
	}
}

TEST(other_transports_are_foreign)
{
	struct bytes wire = { .len = 128 };
	struct mrt_pkt got;
	u32 opcode;

	for (opcode = 0; opcode < 256; opcode++) {
		wire.at[0] = opcode;
		EXPECT_EQ(opcode >> 5 != 6, parse(&got, &wire, wire.len) == -MRT_PARSE_FOREIGN);
	}
}

TEST(every_version_but_0_is_discarded)
{
	struct bytes wire = { .len = 128 };
	u32 opcode, version;
	struct mrt_pkt got;

	for (opcode = 0xc0; opcode < 0xe0; opcode++) {
		for (version = 1; version < 16; version++) {
			wire.at[0] = opcode;
			wire.at[2] = version << 4;
			EXPECT_EQ(-MRT_PARSE_VERSION, parse(&got, &wire, wire.len));
		}
	}
}

/* Section 5.5.2 owes it a NAK, which needs both QP numbers. */
TEST(undefined_opcode_yields_its_base_header)
{
	struct bytes wire = from_hex("c5" BASE_HEX);
	struct mrt_pkt got;

	ASSERT_EQ(12, parse(&got, &wire, wire.len));
	EXPECT_EQ(0xabc, got.flow);
	EXPECT_EQ(0x81828384, got.dest_qp);
	EXPECT_EQ(0x91929394, got.src_qp);
	EXPECT_FALSE(mrt_opcode_is_data(got.opcode));
}

TEST(payload_is_padded_to_a_word_and_says_so)
{
	static const u8 pads[] = { 0, 3, 2, 1, 0, 3, 2, 1, 0 };
	struct mrt_pkt pkt = { .opcode = MRT_OP_SEND };

	for (pkt.len = 0; pkt.len < ARRAY_SIZE(pads); pkt.len++) {
		EXPECT_EQ(pads[pkt.len], mrt_pad_len(&pkt));
		EXPECT_EQ(pads[pkt.len], build(&pkt).at[17]);
	}
}

TEST(declared_padding_is_not_payload)
{
	struct bytes wire = from_hex("c0" METH_HEX);
	struct mrt_pkt got;
	u32 pad;

	for (pad = 0; pad < 16; pad++) {
		wire.at[17] = pad;
		ASSERT_EQ(32, parse(&got, &wire, 32 + 15));
		EXPECT_EQ(15 - pad, got.len);
		EXPECT_EQ(0, got.data.flags);
	}
}

TEST(padding_longer_than_the_packet_is_discarded)
{
	struct bytes wire = from_hex("c0" METH_HEX);
	struct mrt_pkt got;

	wire.at[17] = 5;
	EXPECT_EQ(-MRT_PARSE_SHORT, parse(&got, &wire, 32 + 4));
}

/* Section 8.5.9 */
TEST(vector_bit_0_is_in_the_last_byte_of_the_first_word)
{
	u32 bit;

	for (bit = 0; bit < 256; bit++) {
		struct mrt_pkt pkt = { .opcode = MRT_OP_ACK, .ack.status = MRT_ACK_SELECTIVE };
		struct bytes wire;

		mrt_set_bit(pkt.ack.sack, bit);
		wire = build(&pkt);
		EXPECT_EQ(1 << bit % 8, wire.at[32 + bit / 32 * 4 + 3 - bit % 32 / 8]);
		ASSERT_EQ(32, parse(&pkt, &wire, wire.len));
		EXPECT_TRUE(mrt_test_bit(pkt.ack.sack, bit));
	}
}

TEST(abbreviated_sack_vector_keeps_the_words_it_has)
{
	struct bytes wire = from_hex(ACK_HEX("01") SACK_HEX);
	struct mrt_pkt got, want = { ACK(MRT_ACK_SELECTIVE), .ack.sack = { 2, 0x100 } };

	ASSERT_EQ(32, parse(&got, &wire, 32 + 8));
	EXPECT_TRUE(same_pkt(&want, &got));
	EXPECT_EQ(64, got.ack.sack_bits);
}

TEST(abbreviated_rnr_vector_reads_as_zeroes)
{
	struct bytes wire = from_hex(ACK_HEX("40") SACK_HEX RNR_HEX);
	struct mrt_pkt got, want = { ACK(MRT_ACK_BRNR), SACK };

	ASSERT_EQ(32, parse(&got, &wire, 64));
	EXPECT_TRUE(same_pkt(&want, &got));
	want.ack.rnr[0] = 1;
	ASSERT_EQ(32, parse(&got, &wire, 64 + 4));
	EXPECT_TRUE(same_pkt(&want, &got));
}

TEST(brnr_without_a_whole_sack_vector_keeps_only_its_header)
{
	struct bytes wire = from_hex(ACK_HEX("40") SACK_HEX);
	struct mrt_pkt got, want = { ACK(MRT_ACK_BRNR) };

	ASSERT_EQ(32, parse(&got, &wire, 32 + 28));
	EXPECT_TRUE(same_pkt(&want, &got));
	EXPECT_EQ(0, got.ack.sack_bits);
}

TEST(vectors_that_the_status_does_not_call_for_are_ignored)
{
	struct bytes wire = from_hex(ACK_HEX("00") SACK_HEX RNR_HEX);
	struct mrt_pkt got, plain = { ACK(0) }, sack = { ACK(1), SACK }, hrnr = { ACK(0x20) };

	ASSERT_EQ(32, parse(&got, &wire, wire.len));
	EXPECT_TRUE(same_pkt(&plain, &got));
	wire.at[18] = 0x01;
	ASSERT_EQ(32, parse(&got, &wire, wire.len + 100));
	EXPECT_TRUE(same_pkt(&sack, &got));
	wire.at[18] = 0x20;
	ASSERT_EQ(32, parse(&got, &wire, wire.len));
	EXPECT_TRUE(same_pkt(&hrnr, &got));
}

TEST(echo_payload_follows_its_header)
{
	struct bytes wire = from_hex("df" BASE_HEX "0000b1b2 d1d2d3d4 a5000008 00000000 010203");
	struct mrt_pkt got;

	ASSERT_EQ(28, parse(&got, &wire, wire.len));
	EXPECT_EQ(MRT_ECHO_REQUEST, got.echo.type);
	EXPECT_EQ(3, got.len);
}

TEST(control_packet_of_another_type_needs_no_echo_header)
{
	struct bytes wire = from_hex("df" BASE_HEX "0007b1b2 d1d2d3d4");
	struct mrt_pkt got;

	ASSERT_EQ(20, parse(&got, &wire, wire.len));
	EXPECT_EQ(7, got.echo.type);
}

TEST(payload_never_extends_past_the_packet)
{
	u32 opcode, len, fill;
	struct mrt_pkt got;
	struct bytes wire;
	int offset;

	for (fill = 0; fill < 256; fill += 5) {
		memset(wire.at, fill, sizeof(wire.at));
		wire.at[2] = 0;
		for (opcode = 0xc0; opcode < 0xe0; opcode++) {
			wire.at[0] = opcode;
			for (len = 0; len < 128; len++) {
				offset = parse(&got, &wire, len);
				EXPECT_TRUE(offset < 0 || (u64)offset + got.len <= len);
			}
		}
	}
}

/* Table 8.4 */
TEST(backoff_doubles_from_10_us)
{
	EXPECT_EQ(0, mrt_backoff_ns(MRT_ACK_BRNR));
	EXPECT_EQ(10000, mrt_backoff_ns(MRT_ACK_BRNR | 1));
	EXPECT_EQ(640000, mrt_backoff_ns(MRT_ACK_HRNR | 7));
	EXPECT_EQ(163840000, mrt_backoff_ns(MRT_ACK_BRNR | 15));
	EXPECT_GE(163840000, mrt_backoff_ns(MRT_ACK_BRNR | 31));
}

TEST_HARNESS_MAIN
