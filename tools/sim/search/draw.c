// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Draws a network and a connection's settings. Each hardship is absent from most
 * runs, so that one does not hide the faults that only another would show.
 */
#include "search.h"

double rate(double share_of_runs, double most)
{
	return chance(share_of_runs) ? most * (double)random_in(1, 100) / 100 : 0;
}

void plan_weather(struct weather *weather)
{
	weather->loss = chance(0.15) ? rate(1, 0.3) : rate(0.7, 0.1);
	weather->duplication = rate(0.4, 0.1);
	weather->stragglers = chance(0.5) ? 0.5 : 0;
	weather->reordering = rate(0.5, 0.3);
	weather->marking = rate(0.3, 1);
	weather->no_memory = rate(0.25, 0.2);
	weather->byte_time = pick(20, 20, 200, 2000);
	weather->delay = pick(1, 5, 5, 20) * US;
	weather->path_skew = pick(0, 1, 5) * US;
	weather->longest_stall = pick(0, 0, 50, 3000) * US;
	weather->dead_path = chance(0.15) ? random_in(1, 8) : 0;
	weather->slow_from = chance(0.05) ? random_in(0, 200 * US) : U64_MAX;
	if (chance(0.15)) {
		weather->outage_from = random_in(0, 200 * US);
		weather->outage_until = weather->outage_from + random_in(0, 5 * MS);
	}
}

void plan_planes(struct weather *weather)
{
	weather->planes = pick(1, 1, 1, 2, 4, MRT_MAX_PORTS);
	if (weather->planes == 1 || chance(0.2))
		return;
	weather->cut_plane = random_in(0, weather->planes - 1);
	weather->cut_from = random_in(0, 200 * US);
	weather->cut_until = weather->cut_from + random_in(1, pick(100, 5000, 5000000) * US);
	weather->cut_seen_by = pick(0, 0, 1, 2, 3);
}

static void plan_windows(struct mrt_config *cfg)
{
	cfg->tx_flows = chance(0.02) ? MRT_MAX_FLOWS : pick(1, 2, 4, 8, 16);
	cfg->rx_flows = chance(0.2) ? random_in(1, 5) : MRT_MAX_FLOWS;
	cfg->burst = pick(1, 4, 16, 64);
	cfg->min_burst = pick(1, 4, 15);
	cfg->backlog = pick(1, 32);
	cfg->algorithm = random_in(0, MRT_NUM_ALGORITHMS - 1);
	cfg->epsilon = pick(1, 2, 100);
	cfg->beta_permille = pick(125, 500, 1000);
	cfg->lambda_permille = pick(125, 1000);
	cfg->omega_us = pick(0, 1, 200);
	cfg->qwnd_min = pick(1, 2, 2, 8, 200);
	cfg->fwnd_max = pick(1, 4, 64, 128, 256);
	cfg->fwnd_floor = pick(1, 2, 4);
	cfg->average_window = pick(1, 4, 16);
	cfg->skip_slow_flows = chance(0.5);
	cfg->fast_start_qwnd = pick(1, 8, 64, 1024);
	cfg->fast_start_burst = pick(1, 4, 16, 256);
	cfg->fast_start_idle_ms = chance(0.3);
}

void plan_config(struct mrt_config *cfg)
{
	mrt_config_defaults(cfg);
	plan_windows(cfg);
	cfg->default_rtt_us = pick(5, 20, 200);
	cfg->rto_min_us = pick(10, 50, 500);
	cfg->rto_max_us = pick(2000, 10000);
	cfg->rto_offset_us = pick(0, 5);
	cfg->rto_burst = pick(1, 2, 256);
	cfg->rto_linear_retries = pick(0, 4);
	cfg->rto_entropy_retries = pick(0, 0, 2);
	cfg->port_migration_limit = pick(0, 2);
	cfg->port_debounce_us = pick(0, 1000);
	cfg->port_probe_us = pick(10, 1000);
	cfg->max_ack_age = pick(4, 64, 64);
	cfg->sack_retransmit = chance(0.9);
	cfg->sack_tolerance_permille = pick(0, 0, 250, 1000);
	cfg->reorder_max_permille = pick(0, 1000, 1000, 4000);
	cfg->eager_tail = chance(0.7);
	cfg->min_timeout_ms = 2000;
	cfg->send_last = chance(0.85);
	cfg->brnr_backoff = pick(1, 4, 8);
	cfg->hrnr_backoff = pick(0, 1, 4, 8);
	cfg->max_responses = pick(1, 3, 256, 256);
	cfg->qp_store_kib = pick(0, 4, 32, 8192, 8192);
	cfg->store_kib = pick(16, 262144, 262144);
}
