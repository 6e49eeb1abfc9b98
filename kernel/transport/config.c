// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Settings by name, for devlink, applications and the simulator alike. */
#include "config.h"

#define SETTING(name, def, least, most, scope) \
	{ #name, offsetof(struct mrt_config, name), def, least, most, scope }

const struct mrt_setting mrt_settings[MRT_NUM_SETTINGS] = {
	SETTING(tx_flows, 16, 1, MRT_MAX_FLOWS, MRT_QP),
	SETTING(rx_flows, MRT_MAX_FLOWS, 1, MRT_MAX_FLOWS, MRT_QP),
	SETTING(burst, MRT_MAX_BURST, 1, MRT_MAX_BURST, MRT_QP),
	SETTING(min_burst, 15, 1, MRT_MAX_BURST, MRT_QP),
	SETTING(algorithm, MRT_CC_ADAPTIVE, 0, MRT_NUM_ALGORITHMS - 1, MRT_QP),
	SETTING(backlog, 32, 1, MRT_MAX_QWND, MRT_QP),
	SETTING(epsilon, 2, 1, 100, MRT_QP),
	SETTING(beta_permille, 500, 125, 1000, MRT_QP),
	SETTING(lambda_permille, 1000, 125, 1000, MRT_QP),
	SETTING(gamma_permille, 1000, 1000, 2000, MRT_QP),
	SETTING(omega_us, 1000, 0, 100000, MRT_QP),
	SETTING(qwnd_min, 2, 1, 256, MRT_QP),
	SETTING(fwnd_max, 128, 1, 256, MRT_QP),
	SETTING(fwnd_floor, 2, 1, 256, MRT_QP),
	SETTING(average_window, 8, 1, 256, MRT_QP),
	SETTING(skip_slow_flows, 1, 0, 1, MRT_QP),
	SETTING(fast_start_qwnd, 120, 1, MRT_MAX_QWND, MRT_QP),
	SETTING(fast_start_burst, 15, 1, 256, MRT_QP),
	SETTING(fast_start_idle_ms, 0, 0, 3600000, MRT_QP),
	SETTING(default_rtt_us, 5000, 1, 1000000, MRT_QP),
	SETTING(rtt_shift, 3, 0, 8, MRT_QP),
	SETTING(flow_rtt_shift, 3, 0, 8, MRT_QP),
	SETTING(rto_min_us, 5000, 10, 1000000, MRT_QP),
	SETTING(rto_max_us, 2000000, 1000, 2000000, MRT_QP),
	SETTING(rto_offset_us, 1000, 0, 100000, MRT_QP),
	SETTING(rto_burst, 2, 1, 256, MRT_QP),
	SETTING(rto_linear_retries, 4, 0, 255, MRT_QP),
	SETTING(rto_entropy_retries, 0, 0, 255, MRT_QP),
	SETTING(port_migration_limit, 2, 0, 254, MRT_QP),
	SETTING(port_debounce_us, 5000, 0, 10000000, MRT_QP),
	SETTING(port_probe_us, 20000, 10, 10000000, MRT_QP),
	SETTING(max_ack_age, 64, 2, 127, MRT_QP),
	SETTING(sack_retransmit, 1, 0, 1, MRT_QP),
	SETTING(sack_tolerance_permille, 0, 0, 1000, MRT_QP),
	SETTING(eager_tail, 1, 0, 1, MRT_QP),
	SETTING(min_timeout_ms, 4000, 1, 3600000, MRT_QP),
	SETTING(wqe_timeout_ms, 0, 0, 3600000, MRT_QP),
	SETTING(send_last, 1, 0, 1, MRT_QP),
	SETTING(ordered_placement, 1, 0, 1, MRT_QP),
	SETTING(brnr_backoff, 10, 0, 15, MRT_DEVICE),
	SETTING(hrnr_backoff, 10, 0, 15, MRT_DEVICE),
	SETTING(max_responses, 256, 1, 1024, MRT_DEVICE),
	SETTING(qp_store_kib, 1048576, 0, 1048576, MRT_DEVICE),
	SETTING(store_kib, 262144, 0, 1048576, MRT_DEVICE),
	SETTING(data_dscp, 24, 0, 63, MRT_PROFILE),
	SETTING(ack_dscp, 46, 0, 63, MRT_PROFILE),
	SETTING(max_target_gbps, 0, 0, 65535, MRT_DEVICE),
	SETTING(undeclared_padding, 0, 0, 1, MRT_QP),
	SETTING(store_timeout_ms, 30000, 1, 3600000, MRT_DEVICE),
	SETTING(reorder_max_permille, 1000, 0, 4000, MRT_QP),
	SETTING(shun_ports, 1, 0, 1, MRT_QP),
	SETTING(psp_version, 0, 0, 1, MRT_DEVICE),
	SETTING(hrnr_timeout_ms, 5000, 1, 3600000, MRT_QP),
	SETTING(first_msn, 0, 0, 1, MRT_QP),
	SETTING(cautious_cdmsn, 0, 0, 1, MRT_QP),
};

const struct mrt_setting *mrt_setting_find(const char *name)
{
	u32 i;

	for (i = 0; i < MRT_NUM_SETTINGS; i++)
		if (!strcmp(mrt_settings[i].name, name))
			return &mrt_settings[i];
	return NULL;
}

u32 mrt_config_get(const struct mrt_config *cfg, const struct mrt_setting *setting)
{
	return *(const u32 *)((const u8 *)cfg + setting->offset);
}

int mrt_config_set(struct mrt_config *cfg, const struct mrt_setting *setting, u32 value)
{
	if (value < setting->min || value > setting->max)
		return -ERANGE;
	*(u32 *)((u8 *)cfg + setting->offset) = value;
	return 0;
}

void mrt_config_defaults(struct mrt_config *cfg)
{
	u32 i;

	for (i = 0; i < MRT_NUM_SETTINGS; i++)
		mrt_config_set(cfg, &mrt_settings[i], mrt_settings[i].def);
}
