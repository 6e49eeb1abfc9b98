// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The settings that section 9.1 requires, by name. */
#include "lib/fixture.h"

TEST_F(unit, each_required_range_is_accepted)
{
	static const struct {
		const char *name;
		u32 least, most;
		bool per_qp;
	} required[] = {
		{ "rto_min_us", 10, 5000, true },
		{ "rto_max_us", 1000, 100000, true },
		{ "rto_offset_us", 0, 100, true },
		{ "rto_burst", 1, 256, true },
		{ "default_rtt_us", 10, 10000, true },
		{ "max_ack_age", 32, 127 },
		{ "rtt_shift", 1, 4 },
		{ "sack_retransmit", 0, 1 },
		{ "sack_tolerance_permille", 0, 500 },
		{ "ack_dscp", 0, 63 },
		{ "brnr_backoff", 0, 15 },
		{ "hrnr_backoff", 0, 15 },
		{ "wqe_timeout_ms", 1, 10000, true },
		{ "epsilon", 1, 100, true },
		{ "beta_permille", 125, 1000, true },
		{ "lambda_permille", 125, 1000, true },
		{ "qwnd_min", 1, 4 },
		{ "fwnd_max", 64, 256, true },
		{ "skip_slow_flows", 0, 1 },
		{ "fast_start_qwnd", 1, 1000, true },
		{ "fast_start_burst", 1, 100, true },
		{ "fwnd_floor", 1, 4 },
		{ "gamma_permille", 1000, 2000 },
		{ "omega_us", 0, 100, true },
		{ "tx_flows", 1, 256, true },
		{ "rx_flows", 1, 256, true },
		{ "send_last", 0, 1, true },
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(required); i++) {
		const struct mrt_setting *setting = mrt_setting_find(required[i].name);

		ASSERT_TRUE(setting)
			TH_LOG("no %s", required[i].name);
		EXPECT_TRUE(!mrt_config_set(&conn.cfg, setting, required[i].least) &&
			    !mrt_config_set(&conn.cfg, setting, required[i].most) &&
			    mrt_config_get(&conn.cfg, setting) == required[i].most &&
			    (!required[i].per_qp || setting->scope == MRT_QP))
			TH_LOG("%s", setting->name);
	}
}

TEST_F(unit, values_that_would_break_the_protocol_are_refused)
{
	struct mrt_config before = conn.cfg;

	EXPECT_EQ(-ERANGE, mrt_config_set(&conn.cfg, mrt_setting_find("tx_flows"), 0));
	EXPECT_EQ(-ERANGE, mrt_config_set(&conn.cfg, mrt_setting_find("rx_flows"), 0));
	EXPECT_EQ(-ERANGE, mrt_config_set(&conn.cfg, mrt_setting_find("qwnd_min"), 0));
	EXPECT_EQ(-ERANGE, mrt_config_set(&conn.cfg, mrt_setting_find("brnr_backoff"), 16));
	EXPECT_EQ(0, memcmp(&before, &conn.cfg, sizeof(before)));
	EXPECT_FALSE(mrt_setting_find("tx_flow"));
}

/* Section 4.2.3 */
TEST_F(unit, fsn_cannot_wrap_within_any_max_ack_age)
{
	EXPECT_GT(32768, mrt_setting_find("max_ack_age")->max * mrt_setting_find("fwnd_max")->max);
	EXPECT_EQ(64, mrt_setting_find("max_ack_age")->def);
}

TEST_F(unit, every_default_is_within_its_range)
{
	u32 i;

	for (i = 0; i < MRT_NUM_SETTINGS; i++)
		EXPECT_EQ(0, mrt_config_set(&conn.cfg, &mrt_settings[i], mrt_settings[i].def));
}

TEST(every_field_has_its_row)
{
	u32 i;

	for (i = 0; i < MRT_NUM_SETTINGS; i++) {
		ASSERT_NE(NULL, mrt_settings[i].name);
		EXPECT_EQ(i * sizeof(u32), mrt_settings[i].offset);
	}
}

TEST_HARNESS_MAIN
