// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The CRC of the device in a process, at every length of a packet and every alignment. */
#include <kselftest_harness.h>

#include "../../../../providers/user/crc.h"

#define LONGEST 8300

static uint32_t bit_by_bit(uint32_t crc, const uint8_t *data, size_t len)
{
	crc = ~crc;
	for (size_t bit = 0; bit < 8 * len; bit++)
		crc = crc >> 1 ^ ((crc ^ data[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
	return ~crc;
}

TEST(has_the_published_check_value)
{
	EXPECT_EQ(0xcbf43926, mru_crc(0, "123456789", 9));
}

/* Each buffer ends with its data, so that ASan sees any access beyond. */
TEST(is_right_and_copies_at_every_length)
{
	for (size_t len = 0; len <= LONGEST; len++) {
		size_t from_at = len % 61 + 1, to_at = len % 37 + 1;
		uint8_t *from = malloc(from_at + len), *to = malloc(to_at + len);
		uint32_t before = len % 3 ? len * 0x9e3779b1 : 0, expected;

		for (size_t i = 0; i < from_at + len; i++)
			from[i] = random();
		expected = bit_by_bit(before, from + from_at, len);
		ASSERT_EQ(expected, mru_crc(before, from + from_at, len));
		ASSERT_EQ(expected, mru_crc_copy(before, to + to_at, from + from_at, len));
		ASSERT_EQ(0, memcmp(to + to_at, from + from_at, len));
		free(from);
		free(to);
	}
}

TEST_HARNESS_MAIN
