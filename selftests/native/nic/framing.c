// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The NIC on each framing, in virtual time, and PSP against a recording of its own packets. */
#include <kselftest_harness.h>

#include "../../../kernel/nic/frame.h"
#include "pair.h"

#define ALL_KINDS	(BIT(STREAM_KINDS) - 1)
#define MOST_RECORDED	4096

/* The test keys of PSP's specification */
static const u8 published[MRN_KEY_SLOTS][MRN_MASTER_LEN] = {
	"\x34\x44\x8a\x06\x42\x92\x60\x1b\x11\xa0\x97\x8f\x56\xa2\xd3\x4c"
	"\xf3\xfc\x35\xed\xe1\xa6\xbc\x04\xf8\xdb\x3e\x52\x43\xa2\xb0\xca",
	"\x56\x39\x52\x56\x5d\x3a\x78\xae\x77\x3e\xc1\xb7\x79\xf2\xf2\xd9"
	"\x9f\x4a\x7f\x53\xa6\xfb\xb9\xb0\x7d\x5b\x71\xf3\x93\x64\xd7\x39",
};

static const u8 third_key[MRN_MASTER_LEN] = { 3 };

/* What host 0 has sent */
static struct recorded {
	struct mrn_arrival arrival;
	u32 len;
	u8 bytes[MRN_MAX_FRAME];
} recording[MOST_RECORDED];
static u32 recorded, shortest;

static void record(const struct native_burst *burst)
{
	for (const struct mrn_frame *frame = burst->frames; frame < burst->frames + burst->count;
	     frame++) {
		struct recorded *entry = &recording[recorded];

		shortest = min(shortest, frame->len);
		if (burst->from->addr.s6_addr[15] || recorded == MOST_RECORDED)
			continue;
		entry->arrival = native_arrival(frame);
		entry->len = frame->len;
		mrt_payload_copy(&(struct mrt_payload){ frame->pieces }, entry->bytes, frame->len);
		recorded++;
	}
}

static struct pair pair;
static struct stream stream;

static void play(const struct recorded *entry)
{
	const struct mrt_piece piece = { entry->bytes, entry->len };

	mrn_receive(&pair.hosts[1]->nic, &entry->arrival, (struct mrt_payload){ &piece }, entry->len,
		    entry->len);
	pair_do_psp_work(pair.hosts[1]);
}

static void play_recording(void)
{
	pair_tap = NULL;
	for (u32 i = 0; i < recorded; i++)
		play(&recording[i]);
}

static u64 counted(unsigned int counter)
{
	return native_counter(pair.hosts[1], counter);
}

static void begin(enum mrn_encapsulation encapsulation, u32 kinds, u32 least_len, u32 most_len)
{
	pair_tap = record;
	shortest = U32_MAX;
	pair_start(&pair);
	pair_use_framing(&pair, encapsulation, published[0]);
	pair_connect(&pair);
	stream = (struct stream){ pair.qps[0], pair.qps[1], 1, kinds, 8, least_len, most_len, 12 };
	stream_open(&stream);
}

static void settle(void)
{
	u64 until = sim_now + 10 * MS;

	while (event_step(until))
		stream_poll(&stream);
}

static void end(void)
{
	pair_disconnect(&pair);
	stream_close(&stream);
	pair_stop(&pair);
}

FIXTURE(framing) {};
FIXTURE_VARIANT(framing) { enum mrn_encapsulation encapsulation; };
FIXTURE_VARIANT_ADD(framing, ethernet) { MRN_ETHERNET };
FIXTURE_VARIANT_ADD(framing, esun) { MRN_ESUN };
FIXTURE_VARIANT_ADD(framing, psp) { MRN_PSP };
FIXTURE_SETUP(framing) {}
FIXTURE_TEARDOWN(framing) {}

/* A stream checks every byte and every length. */
TEST_F(framing, carries_long_messages_under_loss)
{
	pair_loss_period = 13;
	begin(variant->encapsulation, ALL_KINDS, 1, 100000);
	pair_run(&stream, 300);
	EXPECT_LT(0, native_counter(pair.hosts[0], MRT_C_TX_RETRANSMITS));
	EXPECT_EQ(0, counted(MRT_C_RX_BAD_CRC) + counted(MRN_C_RX_PSP_BAD));
	end();
}

TEST_F(framing, fills_short_frames_and_keeps_their_lengths)
{
	begin(variant->encapsulation, ALL_KINDS, 0, 20);
	pair_run(&stream, 1000);
	EXPECT_LE(46, shortest);
	end();
}

TEST_F(framing, counts_packets_in_clear_and_takes_none)
{
	begin(MRN_UDP, BIT(STREAM_WRITE), 100, 100);
	pair_run(&stream, 10);
	settle();
	u64 before = counted(MRT_C_RX_PACKETS) + counted(MRT_C_RX_DUPLICATE);

	pair.hosts[1]->nic.framing = &mrn_framings[variant->encapsulation];
	play_recording();
	EXPECT_EQ(recorded, counted(MRN_C_RX_WRONG_FRAMING));
	EXPECT_EQ(before, counted(MRT_C_RX_PACKETS) + counted(MRT_C_RX_DUPLICATE));
	end();
}

/* Do the derived key and the published one give the same ICV? */
static bool derives(u32 spi, u8 version, const char *expected)
{
	struct mrn_device *dev = &pair.hosts[0]->nic;
	struct mrn_host_cipher *cipher = mrn_host_cipher_create((u8 *)expected, version ? 32 : 16);
	u8 nonce[MRN_NONCE_LEN] = { 1 }, packet[64] = { 2 };
	struct mrn_frame frame = {
		{ { packet, sizeof(packet) } }, 1, sizeof(packet),
		.trailer = packet + sizeof(packet) - MRN_ICV_LEN,
	};
	bool same;

	mutex_lock(&dev->psp.mutex);
	same = mrn_host_encrypt(cipher, nonce, &frame, 16) &&
	       mrn_host_decrypt(mrn_psp_visitor(dev, spi, version), nonce, packet, 16, frame.len);
	mutex_unlock(&dev->psp.mutex);
	mrn_host_cipher_destroy(cipher);
	return same;
}

TEST(psp_derives_the_published_keys)
{
	const char *first = "\x96\xc2\x2d\xc7\x99\x19\x80\x90\xb7\x4b\x70\xae\x46\x8e\x4e\x30";

	begin(MRN_PSP, ALL_KINDS, 1, 1);
	ASSERT_EQ(0, mrn_psp_set_key(&pair.hosts[0]->nic, 1, published[1]));
	EXPECT_TRUE(derives(0x12345678, 0, first));
	EXPECT_TRUE(derives(0x9a345678, 0,
			    "\x39\x46\xda\x25\x54\xea\xe4\x6a\xd1\xef\x77\xa6\x43\x72\xed\xc4"));
	EXPECT_TRUE(derives(0x12345678, 1,
			    "\x2b\x7d\x72\x07\x4e\x42\xca\x33\x44\x87\xf2\x99\x0e\x3f\x8c\x40"
			    "\x37\xe4\x36\xf3\x82\x83\x44\x9b\x76\x46\x3e\x9b\x7f\xb2\xe3\xde"));
	EXPECT_FALSE(derives(0x12345679, 0, first));
	end();
}

TEST(psp_starts_without_losing_a_packet)
{
	begin(MRN_PSP, ALL_KINDS, 1, 100000);
	pair_run(&stream, 50);
	EXPECT_EQ(0, native_counter(pair.hosts[0], MRT_C_TX_RETRANSMITS));
	end();
}

TEST(psp_starts_whichever_greeting_is_lost)
{
	for (u32 period = 1; period < 7; period++) {
		pair_loss_period = period;
		begin(MRN_PSP, BIT(STREAM_SEND), 1, 100);
		settle();
		pair_loss_period = 0;
		pair_run(&stream, 3);
		EXPECT_LE(3, stream.succeeded[STREAM_SEND]);
		end();
	}
}

TEST(psp_hides_the_payload)
{
	u32 seen = 0;

	for (u32 hidden = 0; hidden < 2; hidden++) {
		recorded = 0;
		seen = 0;
		begin(hidden ? MRN_PSP : MRN_UDP, BIT(STREAM_WRITE), 4096, 4096);
		stream_post(&stream);
		for (u64 until = sim_now + MS; event_step(until);)
			;
		for (u32 i = 0; i < recorded; i++)
			seen += !!memmem(recording[i].bytes, recording[i].len,
					 stream.memory[STREAM_LOCAL] + 2048, 16);
		EXPECT_EQ(!hidden, seen);
		settle();
		end();
	}
}

TEST(psp_drops_a_packet_with_any_bit_changed)
{
	begin(MRN_PSP, BIT(STREAM_WRITE), 16, 16);
	pair_run(&stream, 1);
	settle();
	struct recorded *last = &recording[recorded - 1];
	u64 duplicates = counted(MRT_C_RX_DUPLICATE), acks = counted(MRT_C_TX_ACKS);

	for (u32 bit = 0; bit < 8 * last->len; bit++) {
		last->bytes[bit / 8] ^= BIT(bit % 8);
		play(last);
		last->bytes[bit / 8] ^= BIT(bit % 8);
	}
	EXPECT_EQ(8 * last->len, counted(MRN_C_RX_PSP_BAD));
	EXPECT_EQ(acks, counted(MRT_C_TX_ACKS));
	play(last);
	EXPECT_EQ(duplicates + 1, counted(MRT_C_RX_DUPLICATE));
	end();
}

static void reconnect_receiver(void)
{
	native_qp_move(pair.qps[1], MRN_QPS_RESET);
	native_qp_start(pair.qps[1], pair.qps[0]->nic.num, PAIR_MTU, 0);
}

/* The receiver reconnects first, and so agrees on a session with the sender's old life. */
TEST(psp_restarts_one_end_after_the_other_whichever_greeting_is_lost)
{
	for (u32 period = 1; period < 5; period++) {
		begin(MRN_PSP, BIT(STREAM_WRITE), 1, 100);
		settle();
		reconnect_receiver();
		settle();
		pair_loss_period = period;
		native_qp_move(pair.qps[0], MRN_QPS_RESET);
		native_qp_start(pair.qps[0], pair.qps[1]->nic.num, PAIR_MTU, 0);
		settle();
		pair_loss_period = 0;
		pair_run(&stream, 3);
		EXPECT_LE(3, stream.succeeded[STREAM_WRITE]);
		end();
	}
}

/* The same QP, PSN and rkey. The sender is gone, and the recording has its greetings too. */
TEST(psp_places_nothing_of_an_earlier_life)
{
	begin(MRN_PSP, BIT(STREAM_WRITE), 20000, 20000);
	pair_run(&stream, 8);
	settle();
	size_t len = (size_t)stream.slot_size * stream.depth;
	u64 received = counted(MRT_C_RX_PACKETS);

	native_qp_move(pair.qps[0], MRN_QPS_RESET);
	reconnect_receiver();
	memset(stream.memory[STREAM_TARGET], 0, len);
	play_recording();
	EXPECT_EQ(NULL, memchr_inv(stream.memory[STREAM_TARGET], 0, len));
	EXPECT_EQ(received, counted(MRT_C_RX_PACKETS));
	EXPECT_EQ(received, counted(MRN_C_RX_PSP_STALE));
	end();
}

TEST(psp_drops_an_old_packet_before_fsns_wrap)
{
	begin(MRN_PSP, BIT(STREAM_WRITE), 8, 8);
	pair_run(&stream, 30000);
	play(&recording[10]);
	EXPECT_EQ(0, counted(MRN_C_RX_PSP_STALE));
	pair_run(&stream, 3000);
	play(&recording[10]);
	EXPECT_EQ(1, counted(MRN_C_RX_PSP_STALE));
	end();
}

static int by_nonce(const void *a, const void *b)
{
	return memcmp(((const struct recorded *)a)->bytes + 4,
		      ((const struct recorded *)b)->bytes + 4, MRN_NONCE_LEN);
}

TEST(psp_repeats_no_nonce_in_retransmissions_or_later_lives)
{
	pair_loss_period = 7;
	for (u32 life = 0; life < 4; life++) {
		begin(MRN_PSP, ALL_KINDS, 1, 20000);
		pair_run(&stream, 50);
		end();
	}
	ASSERT_LT(500, recorded);
	qsort(recording, recorded, sizeof(*recording), by_nonce);
	for (u32 i = 1; i < recorded; i++)
		ASSERT_NE(0, by_nonce(&recording[i - 1], &recording[i]));
}

/* One host after the other, with traffic between. */
static void on_each_host(int (*change)(struct mrn_device *dev, u32 slot), u32 slot)
{
	for (u32 i = 0; i < 2; i++) {
		native_expect(!change(&pair.hosts[i]->nic, slot), "a key does not change");
		pair_run(&stream, 20);
	}
}

static int add_key(struct mrn_device *dev, u32 slot)
{
	return mrn_psp_set_key(dev, slot, slot ? published[1] : third_key);
}

static int drop_key(struct mrn_device *dev, u32 slot)
{
	return mrn_psp_set_key(dev, slot, NULL);
}

TEST(psp_rotates_keys_without_losing_a_packet)
{
	begin(MRN_PSP, ALL_KINDS, 1, 30000);
	pair_run(&stream, 20);
	for (int slot = 1; slot >= 0; slot--) {
		on_each_host(add_key, slot);
		on_each_host(mrn_psp_use_key, slot);
		on_each_host(drop_key, !slot);
		EXPECT_EQ(NULL, memchr_inv(pair.hosts[0]->nic.psp.masters[!slot], 0, MRN_MASTER_LEN));
		EXPECT_EQ(slot, recording[recorded - 1].bytes[4] >> 7);
	}
	EXPECT_EQ(0, native_counter(pair.hosts[0], MRT_C_TX_RETRANSMITS));
	EXPECT_EQ(0, counted(MRN_C_RX_PSP_BAD));
	play(&recording[10]);
	EXPECT_EQ(1, counted(MRN_C_RX_PSP_BAD));
	end();
}

TEST(psp_ends_may_differ_in_version)
{
	pair_tap = record;
	pair_start(&pair);
	pair_use_framing(&pair, MRN_PSP, published[0]);
	pair.hosts[0]->nic.config.psp_version = 1;
	pair_connect(&pair);
	stream = (struct stream){ pair.qps[0], pair.qps[1], 1, ALL_KINDS, 8, 1, 30000, 12 };
	stream_open(&stream);
	pair_run(&stream, 50);
	EXPECT_EQ(1 << 2 | 1, recording[recorded - 1].bytes[3]);
	end();
}

TEST(psp_without_a_key_opens_no_connection)
{
	pair_start(&pair);
	pair_use_framing(&pair, MRN_PSP, NULL);
	pair.qps[0] = native_qp_create(pair.hosts[0], &(struct native_qp_shape){ MRN_QPT_RC, 1, 1 });
	EXPECT_EQ(-ENOKEY, native_qp_start(pair.qps[0], 5, PAIR_MTU, 0));
	EXPECT_EQ(-ENOKEY, mrn_psp_use_key(&pair.hosts[0]->nic, 1));
	pair_stop(&pair);
}

TEST_HARNESS_MAIN
